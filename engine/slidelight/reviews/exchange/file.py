"""The reviews file: gzipped lines of JSON. The first names the format, and each of the others is one row."""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from slidelight.core.errors import FileError
from slidelight.core.files import reading
from slidelight.core.outputs import Guard, Kind
from slidelight.reviews.exchange.rows import Row, checked_row, columns, plain_row

FORMAT = "slidelight-reviews"
FORMAT_VERSION = 1
REVIEWS_SUFFIX = ".slidelight-reviews"
MAX_BYTES = 512 * 2**20
"""Unpacked. It is about a million reviews."""
MAX_ROW_BYTES = 128 * 2**20
MAX_HEADER_BYTES = 1024
UNPACKING_ERRORS = (gzip.BadGzipFile, zlib.error, EOFError)
TOO_LARGE = f"it is larger than a reviews file may be ({MAX_BYTES // 2**20} MB, unpacked)"

Tables = dict[str, list[Row]]


def is_reviews_file(path: Path) -> bool:
    """Whether a file begins as one does, whatever its name or version."""
    with suppress(OSError, *UNPACKING_ERRORS), gzip.open(path) as file:
        return _header(file.readline(MAX_HEADER_BYTES)) is not None
    return False


REVIEWS_FILE = Kind("a reviews file", is_reviews_file)


def write_reviews_file(path: Path, tables: Tables, guard: Guard) -> None:
    header = {"format": FORMAT, "version": FORMAT_VERSION, "rows": sum(map(len, tables.values()))}
    with (
        guard.writing(path, REVIEWS_FILE) as draft,
        draft.open("wb") as raw,
        gzip.GzipFile("", "wb", 6, raw, mtime=0) as file,  # With no name, or gzip would keep it.
    ):
        file.write(_line(header))
        for table, rows in tables.items():
            for row in rows:
                if file.write(_line({"table": table} | plain_row(table, row))) > MAX_ROW_BYTES:
                    raise FileError(path, "an outline is too large for a reviews file.")
                if file.tell() > MAX_BYTES:
                    raise FileError(path, f"{TOO_LARGE}. Export fewer slides at a time.")


def read_reviews_file(path: Path) -> Tables:
    """Return every row, once all have been checked."""
    with reading(path):
        if path.exists() and not path.is_file():
            raise FileError(path, "it is not a reviews file, but a folder or a device.")
        try:
            with gzip.open(path) as file:
                count = _stated_rows(path, file)
                return _tables(_lines(path, file), count)
        except (*UNPACKING_ERRORS, ValueError) as error:
            flaw = error if isinstance(error, ValueError) else "cut short or changed"
            raise FileError(path, f"this reviews file is damaged ({flaw}). Copy or export it again.") from error


def _line(values: Row) -> bytes:
    return json.dumps(values, separators=(",", ":")).encode() + b"\n"


def _parsed(line: bytes) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(values := json.loads(line), dict):
            return values
    return None


def _header(line: bytes) -> dict[str, Any] | None:
    return values if (values := _parsed(line)) and values.get("format") == FORMAT else None


def _stated_rows(path: Path, file: gzip.GzipFile) -> int:
    header = None
    with suppress(gzip.BadGzipFile):
        header = _header(file.readline(MAX_HEADER_BYTES))
    if header is None:
        is_database = path.suffix == ".sqlite"
        advice = "To go back to a copy of the database, run: slidelight reviews restore FILE" if is_database else ""
        raise FileError(path, f"it is not a reviews file that Slidelight exported. {advice}".strip())
    version, count = header.get("version"), header.get("rows")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise FileError(path, "a newer version of Slidelight wrote these reviews. Update Slidelight to import them.")
    if version != FORMAT_VERSION or not isinstance(count, int):
        raise ValueError("its first line is wrong")
    return count


def _lines(path: Path, file: gzip.GzipFile) -> Iterator[bytes]:
    while line := file.readline(MAX_ROW_BYTES + 1):
        if len(line) > MAX_ROW_BYTES or file.tell() > MAX_BYTES:
            raise FileError(path, f"{TOO_LARGE}.")
        yield line


def _tables(lines: Iterator[bytes], count: int) -> Tables:
    tables: Tables = {table: [] for table in columns()}
    ids, number = set(), 0
    for number, line in enumerate(lines, 1):
        if (plain := _parsed(line)) is None or number > count:
            raise ValueError(f"entry {number:,} cannot be read")
        table = str(plain.pop("table", ""))
        try:
            row = checked_row(table, plain)
        except ValueError as error:
            raise ValueError(f"entry {number:,} has {error}") from error
        if (name := (table, row.get("id", number))) in ids:
            raise ValueError(f"entry {number:,} repeats an earlier one")
        ids.add(name)
        tables[table].append(row)
    if number < count:
        raise ValueError(f"it has {number:,} of its {count:,} entries")
    return tables
