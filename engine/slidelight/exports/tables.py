"""Write a table as CSV or as an Excel workbook. Users' text stays text in both."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from slidelight.errors import UsageError
from slidelight.exports.naming import printable
from slidelight.files import replacing
from slidelight.slides.formats import has_suffix

WRITTEN_TABLES = (".csv", ".xlsx")
FORMULA = re.compile(r"(?![+-]\d+\Z)\s*[=+\-@]|\t")
"""How a formula starts. A class such as -1 is only a number."""
WIDEST_COLUMN = 60

Rows = Sequence[Sequence[object]]


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if not has_suffix(path, WRITTEN_TABLES):
        raise UsageError(f"{path}: a table's name must end in {' or '.join(WRITTEN_TABLES)}.")
    cells = [[printable(cell) if isinstance(cell, str) else cell for cell in row] for row in (header, *rows)]
    with replacing(path) as draft:
        (_write_workbook if has_suffix(path, (".xlsx",)) else _write_csv)(draft, cells)


def _write_csv(path: Path, rows: Rows) -> None:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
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
    workbook.save(path)
