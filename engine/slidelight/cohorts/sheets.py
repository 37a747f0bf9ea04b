"""The cells of a CSV, TSV or Excel file, as the text that the user sees in them."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from slidelight.core.errors import FileError
from slidelight.core.files import has_suffix, reading
from slidelight.core.in_memory import InMemory, content_of

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
OTHER_WORKBOOK_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *WORKBOOK_SUFFIXES, *OTHER_WORKBOOK_SUFFIXES)
MAX_ROWS = 200_000
MAX_COLUMNS = 16_384
MAX_LINES = 2**20
"""Empty ones included. This and the columns are what Excel can hold."""
MAX_CELLS = 10_000_000
MAX_BYTES = 100 * 2**20
"""Of a text file, or of a workbook once it is unpacked."""
SEPARATORS = "\t;,|"
SPACE_AFTER_QUOTE = re.compile(rf'" +(?=[{SEPARATORS}\r\n]|$)')
INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
GUARDED = re.compile(r"""'([-=+@\d].*)|="(.*)"$""")
"""How a spreadsheet is told that a formula or a number is only text."""
UNDECODABLE = "\ufffd"
NOT_UNICODE = 'is not in UTF-8, and a guess at its encoding could garble it. Save the table as "CSV UTF-8" or as .xlsx.'
"""Nothing in a file says which legacy code page it has. They all agree on ASCII, so those cells can be trusted."""
FORMULA_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}
"""What a failed look-up leaves in a cell. It is no label and no patient."""


@dataclass(frozen=True, eq=False)
class TableRow:
    number: int
    cells: list[str]

    def __getitem__(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True, eq=False)
class Cells(Mapping[str, str]):
    """A row by its columns' titles, which all the rows share."""

    row: TableRow
    positions: Mapping[str, int]

    def __getitem__(self, title: str) -> str:
        return self.row[self.positions[title]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.positions)

    def __len__(self) -> int:
        return len(self.positions)


def read_sheets(path: Path) -> dict[str, list[TableRow]]:
    """Return the rows that are not empty, by sheet. A text file has one sheet, with no name."""
    if isinstance(rows := content_of(path), list):
        return {"": rows}
    if has_suffix(path, OTHER_WORKBOOK_SUFFIXES):
        raise FileError(path, "this kind of workbook cannot be read. Save it as .xlsx or as CSV.")
    with reading(path):
        _require_size(path, path.stat().st_size)
        data = path.read_bytes()
    sheets = _workbook(path, data) if has_suffix(path, WORKBOOK_SUFFIXES) else {"": _delimited(path, data)}
    if not any(sheets.values()):
        raise FileError(path, "the table is empty.")
    return sheets


def table_in_memory(name: str, header: list[str], lines: Iterable[list[str]]) -> Path:
    """Return what `read_sheets` reads as a file with these cells. The rows count from 0, as a DataFrame's do."""
    return InMemory.of(name, _rows(Path(name), chain([header], lines), first=-1))


def require_named_values(path: Path, header: TableRow, row: TableRow) -> None:
    """Refuse a row of a text file that runs past the header, as one with a stray separator does."""
    if any(row.cells[len(header.cells) :]) and not has_suffix(path, WORKBOOK_SUFFIXES):
        raise FileError(
            path,
            f"row {row.number:,} has more values than the header has names, so they may be in the wrong columns. "
            "Name every column, and put quotation marks around a value that contains the separator.",
        )


def _require_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise FileError(path, f"the table is over the limit of {MAX_BYTES // 2**20} MB. Keep only the columns needed.")


def _rows(path: Path, lines: Iterable[list[str]], first: int = 1) -> list[TableRow]:
    rows: list[TableRow] = []
    cells = widest = 0
    for number, line in enumerate(lines, first):
        if len(rows) > MAX_ROWS or number > MAX_LINES:
            raise FileError(path, f"the table is over the limit of {MAX_ROWS:,} rows.")
        cells += len(line)
        # Short rows count as wide as the widest, since every column is searched from top to bottom.
        if len(line) > MAX_COLUMNS or max(cells, widest * len(rows)) > MAX_CELLS:
            raise FileError(path, f"the table is over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells.")
        if any(line := list(map(_tidy, line))):
            rows.append(TableRow(number, line))
            widest = max(widest, *(column for column, cell in enumerate(line, 1) if cell))
    return rows


@lru_cache(maxsize=4096)
def _tidy(cell: str) -> str:
    cell = " ".join(INVISIBLE.sub("", cell).split())
    if guarded := GUARDED.match(cell):
        return guarded[1] or guarded[2]
    return "" if cell in FORMULA_ERRORS else cell


def _delimited(path: Path, data: bytes) -> list[TableRow]:
    text = SPACE_AFTER_QUOTE.sub('"', data.decode(json.detect_encoding(data), errors="replace"))
    if "\0" in text:
        raise FileError(path, 'it is not a table of text. Save it as "CSV UTF-8" or as .xlsx.')

    def reader(separator: str, *, strict: bool) -> Any:
        return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict)

    def rows_of_equal_width(separator: str) -> int:
        widths = Counter(len(line) for line in islice(reader(separator, strict=False), 200) if len(line) > 1)
        return max(widths.values(), default=0)

    lines = None
    try:
        return _rows(path, lines := reader(max(SEPARATORS, key=rows_of_equal_width), strict=True))
    except csv.Error as error:
        place = f" at or above line {lines.line_num:,}" if lines else ""
        raise FileError(path, f"it is not a table, or a quotation mark{place} is out of place.") from error


def _workbook(path: Path, data: bytes) -> dict[str, list[TableRow]]:
    import openpyxl

    try:
        _require_size(path, sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions that it would not save again.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            return {sheet.title: _rows(path, _lines(sheet)) for sheet in visible}
    except FileError:
        raise
    except Exception as error:  # Parsers raise anything at all on a damaged file.
        raise FileError(path, "the workbook is damaged or has a password. Save it again as .xlsx or CSV.") from error


def _lines(sheet: Any) -> Iterator[list[str]]:
    """Yield a sheet's rows as text. A cell that is merged down a column, such as a patient beside their slides, counts
    in each of its rows.
    """
    from openpyxl.utils import column_index_from_string

    with sheet._get_source() as source:  # Streaming offers no other way to the merged cells.
        spans = re.findall(r'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', source.read().decode())
    starting: dict[int, dict[int, int]] = {}
    for letters, first, last in spans:
        starting.setdefault(int(first), {})[column_index_from_string(letters) - 1] = int(last)
    sheet.reset_dimensions()
    merged: dict[int, tuple[int, str]] = {}
    for number, row in enumerate(sheet.iter_rows(), 1):
        line = [_shown(cell) for cell in row]
        merged = {column: span for column, span in merged.items() if span[0] >= number}
        for column, (_, value) in merged.items():
            line += [""] * (column + 1 - len(line))
            line[column] = value
        merged |= {column: (last, TableRow(number, line)[column]) for column, last in starting.get(number, {}).items()}
        yield line


def _shown(cell: Any) -> str:
    """Keep the zeros of a number whose format shows it as 007 or 12.10."""
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if digits := re.fullmatch(r"0+(?:\.(0+))?", cell.number_format):
        return f"{value:0{len(digits[0])}.{len(digits[1] or '')}f}"
    return str(int(value)) if float(value).is_integer() else str(value)
