"""A row of the reviews database as plain JSON values, and the checks on one that comes from outside."""

import base64
import io
import json
import math
import re
import sqlite3
import struct
import zlib
from collections.abc import Callable, Mapping
from contextlib import closing
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple, cast

import numpy as np
import shapely
from shapely.errors import ShapelyError

from slidelight.reviews.case_store import size_from
from slidelight.reviews.coverage import CELLS_ALONG
from slidelight.reviews.marks import Use
from slidelight.reviews.review import Decision
from slidelight.reviews.schema import TABLES, create_tables, question_from
from slidelight.slides.scale import COARSEST_MPP, FINEST_MPP

Row = dict[str, Any]

SLIDE = "slide_fingerprint"
LOCAL_COLUMNS = ("number", "revision")
SCALES, ALIASES = "scales", "aliases"
"""These travel as tables too, though they are kept beside the database."""
MAX_INTEGER = 2**62
MAX_COORDINATE_PX = 1e9
WKB_POINT, WKB_LINE, WKB_POLYGON, *WKB_COLLECTIONS = range(1, 8)
MAX_NESTING = 16
YEARS = range(1970, 3000)


class Column(NamedTuple):
    type: str
    is_required: bool = True


@cache
def columns() -> dict[str, dict[str, Column]]:
    """Return the columns that travel, for each table."""
    with closing(sqlite3.connect(":memory:")) as database:
        create_tables(database)
        described = {table: database.execute(f"PRAGMA table_info({table})").fetchall() for table in TABLES}
    return {
        table: {name: Column(kind, bool(needed)) for _, name, kind, needed, *_ in found if name not in LOCAL_COLUMNS}
        for table, found in described.items()
    } | {
        SCALES: {SLIDE: Column("TEXT"), "mpp": Column("REAL")},
        ALIASES: {SLIDE: Column("TEXT"), "alias": Column("TEXT")},
    }


def plain_row(table: str, row: Mapping[str, Any]) -> Row:
    values = {name: row[name] for name in columns()[table] if row[name] is not None}
    return {name: base64.b64encode(one).decode() if isinstance(one, bytes) else one for name, one in values.items()}


def checked_row(table: str, plain: Row) -> Row:
    """Return the row to store, or raise a ValueError that names what Slidelight would never have written."""
    if table not in columns() or plain.keys() - columns()[table].keys():
        raise ValueError("an unknown table or column")
    row: Row = {}
    for name, column in columns()[table].items():
        try:
            row[name] = value = _typed(plain.get(name), column)
            check = CHECKS.get(f"{table}.{name}") or CHECKS.get(name)
            is_valid = value is None or check is None or check(value)
        except (ValueError, TypeError, KeyError, RecursionError, ShapelyError, struct.error, zlib.error):
            is_valid = False
        if not is_valid:
            raise ValueError(f"a wrong “{name}”")
    if table == "sizes":
        try:
            size_from(cast(sqlite3.Row, row))
        except ValueError as error:
            raise ValueError("an impossible size") from error
    return row


def _typed(value: object, column: Column) -> object:
    match column.type, value:
        case _, None if not column.is_required:
            return None
        case "TEXT", str(text):
            text.encode()  # JSON can spell half a character, which SQLite cannot store.
            return text
        case "BLOB", str(text):
            return base64.b64decode(text, validate=True)
        case "INTEGER", int(number) if 0 <= number < MAX_INTEGER:
            return number
        case "REAL", int(number) | float(number) if abs(number) < MAX_INTEGER and math.isfinite(number):
            return float(number)
    raise TypeError


def _is_time(text: str) -> bool:
    return datetime.fromisoformat(text).year in YEARS


@lru_cache(256)
def _is_question(text: str) -> bool:
    question = question_from(text)
    assert question is not None
    "".join((question.target, *question.classes)).encode()
    return isinstance(json.loads(text)["classes"], list) and isinstance(question.is_complete, bool)


def _is_shallow(wkb: bytes) -> bool:
    """Whether WKB holds only plain shapes, a few collections deep. GEOS reads by recursion, and crashes on more."""
    stream, unread = io.BytesIO(wkb), [1]

    def number() -> int:
        return int(struct.unpack(f"{order}I", stream.read(4))[0])

    while unread and len(unread) <= MAX_NESTING:
        unread[-1] -= 1
        order = "<" if stream.read(1) == b"\x01" else ">"
        flags, kind = divmod(number(), 2**30)  # The flags are for a third and a fourth coordinate.
        point_bytes = 8 * (2 + flags.bit_count())
        if kind in (WKB_POINT, WKB_LINE, WKB_POLYGON):
            for _ in range(number() if kind == WKB_POLYGON else 1):
                stream.seek(point_bytes * (1 if kind == WKB_POINT else number()), io.SEEK_CUR)
        elif kind in WKB_COLLECTIONS:
            unread.append(number())
        else:
            return False
        while unread and not unread[-1]:
            unread.pop()
    return not unread


def _is_shape(wkb: bytes) -> bool:
    if not _is_shallow(wkb):
        return False
    with np.errstate(invalid="ignore"):
        return bool((np.abs(shapely.get_coordinates(shapely.from_wkb(wkb))) < MAX_COORDINATE_PX).all())


def _is_colour(text: str) -> bool:
    rgb = json.loads(text)
    return rgb is None or (len(rgb) == 3 and all(type(part) is int and 0 <= part <= 255 for part in rgb))


def _is_coverage(packed: bytes) -> bool:
    unpacking = zlib.decompressobj()
    return bool(unpacking.decompress(packed, CELLS_ALONG**2 // 8 + 1)) and unpacking.eof


def _is_flag(value: int) -> bool:
    return value in (0, 1)


CHECKS: dict[str, Callable[[Any], object]] = {
    SLIDE: bool,
    "scales.slide_fingerprint": re.compile("[0-9A-Za-z]{1,128}").fullmatch,  # It names a file.
    "mpp": lambda mpp: FINEST_MPP <= mpp <= COARSEST_MPP,
    "id": re.compile(r"\S+").fullmatch,
    "versions": re.compile(r"\w+( \w+)*").fullmatch,
    "time": _is_time,
    "made": _is_time,
    "model_question": _is_question,
    "question": _is_question,
    "decision": Decision,
    "use": Use,
    "blinded": _is_flag,
    "is_deleted": _is_flag,
    "is_moved": _is_flag,
    "seen_share": lambda share: 0 <= share <= 1,
    "shape": _is_shape,
    "colour": _is_colour,
    "cells": _is_coverage,
}
"""Whether a value is valid, by `table.column` or, for every table, by column."""
