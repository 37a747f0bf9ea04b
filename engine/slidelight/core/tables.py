"""Write a table as CSV or as an Excel workbook. Users' text stays text in both."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from slidelight.core.errors import UsageError
from slidelight.core.files import has_suffix
from slidelight.core.outputs import DEFAULT_GUARD, Guard, Kind
from slidelight.core.text import printable

WRITTEN_TABLES = (".csv", ".xlsx")
FORMULA = re.compile(r"(?![+-]\d+\Z)\s*[=+\-@]|\t")
"""How a formula starts. A class such as -1 is only a number."""
WIDEST_COLUMN = 60
CELL_MARKUP_BYTES = 100

OWN_HEADER = re.compile(
    r"slide,status,prediction,.*,(code|blinded|disagreement|case|model_involved_share|sized_by)"
    r"|slide,label,patient,site,status,prediction,.*,error"
    r"|patient,status,prediction,.*,notes,slides"
    r"|set,count,auc,.*_high"
    r"|name,.*,fold_\w+_mean,.*,model"
    r"|model,other,difference,.*,p_holm"
    r"|.*\(95% CI\),[^,]+ over folds"
)
"""Of the tables of predictions, of an evaluation and of a comparison, which have no room for a mark."""
HEADER_CHARACTERS = 2**16

Rows = Sequence[Sequence[object]]


def _is_own_table(path: Path) -> bool:
    with suppress(Exception):  # Whatever a parser makes of the file, it is then not one of these.
        if has_suffix(path, (".xlsx",)):
            return bool(OWN_HEADER.fullmatch(_workbook_header(path)))
        with path.open(encoding="utf-8") as file:
            return bool(OWN_HEADER.fullmatch(file.readline(HEADER_CHARACTERS).rstrip()))
    return False


TABLE = Kind("a table of results as Slidelight wrote it", _is_own_table, editable=True)
LABELS = Kind("an earlier output", lambda _: False)
"""Labels are the user's own work, even where Slidelight saved them."""


def write_table(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    guard: Guard = DEFAULT_GUARD,
    kind: Kind = TABLE,
) -> None:
    if not has_suffix(path, WRITTEN_TABLES):
        raise UsageError(f"{path}: a table's name must end in {' or '.join(WRITTEN_TABLES)}.")
    cells = [[printable(cell) if isinstance(cell, str) else cell for cell in row] for row in (header, *rows)]
    with guard.writing(path, kind) as draft:
        (_write_workbook if has_suffix(path, (".xlsx",)) else _write_csv)(draft, cells)


def first_column(path: Path) -> list[str]:
    """Return the texts that `write_table` was given for a CSV's first column, or none if it cannot be read."""
    with suppress(OSError, ValueError, csv.Error), path.open(encoding="utf-8", newline="") as file:
        return [
            row[0][1:] if row[0][:1] == "'" and FORMULA.match(row[0][1:]) else row[0] for row in csv.reader(file) if row
        ][1:]
    return []


def _workbook_header(path: Path) -> str:
    """Return the first row, joined by commas. A workbook that somebody has saved since has none."""
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True)) as book:
        return "" if book.properties.lastModifiedBy else ",".join(next(book.active.values))


def _write_csv(path: Path, rows: Rows) -> None:
    """Write the rows as CSV. An apostrophe keeps a spreadsheet from running a name as a formula."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in row] for row in rows
        )


def _write_workbook(path: Path, rows: Rows) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Font

    workbook = Workbook()
    sheet = workbook.active
    for row in rows:
        sheet.append(row)
    for column in sheet.columns:
        for cell in column:
            if isinstance(cell.value, str):
                cell.data_type, cell.number_format = "s", "@"
            elif isinstance(cell.value, float):
                cell.number_format = "0.000"
        column[0].font = Font(bold=True)
        longest = max(len(cell.value) for cell in column if isinstance(cell.value, str))
        sheet.column_dimensions[column[0].column_letter].width = min(longest + 4, WIDEST_COLUMN)
    sheet.freeze_panes, sheet.auto_filter.ref = "B2", sheet.dimensions
    with tempfile.TemporaryFile() as trial:  # openpyxl drafts the sheet there, and cannot close it on a full disk.
        trial.write(bytes(sum(CELL_MARKUP_BYTES + len(str(cell).encode()) for row in rows for cell in row)))
    workbook.save(content := io.BytesIO())  # On a full disk, a zip file fails again as it is closed.
    path.write_bytes(content.getbuffer())
