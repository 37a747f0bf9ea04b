"""The tables of the reviews database, and the migration of its earlier versions."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from typing import Any

from slidelight.reviews.question import Question

FORMAT_VERSION = 3
TABLES = {
    "reviews": """number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, amends TEXT, decision TEXT NOT NULL, label TEXT,
        reviewer TEXT NOT NULL, comment TEXT NOT NULL, time TEXT NOT NULL, blinded INTEGER NOT NULL,
        model_question TEXT, model_identity TEXT, model_name TEXT, prediction TEXT, seen_share REAL,
        unseen_regions INTEGER, settles TEXT, position INTEGER NOT NULL""",
    "marks": """number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, author TEXT, time TEXT, shape BLOB NOT NULL,
        name TEXT NOT NULL, colour TEXT NOT NULL, use TEXT NOT NULL, is_deleted INTEGER NOT NULL DEFAULT 0,
        made TEXT, question TEXT, label TEXT, model_identity TEXT, versions TEXT NOT NULL""",
    "seen": "number INTEGER PRIMARY KEY, reviewer TEXT NOT NULL, time TEXT, cells BLOB NOT NULL",
    "case_slides": """number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, case_key TEXT, case_name TEXT,
        is_moved INTEGER NOT NULL, reviewer TEXT NOT NULL, time TEXT NOT NULL, position INTEGER NOT NULL""",
    "case_reviews": """number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, entry TEXT NOT NULL, amends TEXT,
        case_key TEXT NOT NULL, slide_count INTEGER NOT NULL, finding TEXT NOT NULL, decision TEXT NOT NULL,
        label TEXT, reviewer TEXT NOT NULL, comment TEXT NOT NULL, time TEXT NOT NULL, blinded INTEGER NOT NULL,
        model_question TEXT, position INTEGER NOT NULL""",
    "sizes": """number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, quantity TEXT NOT NULL, value REAL,
        origin TEXT NOT NULL, reviewer TEXT NOT NULL, time TEXT NOT NULL, blinded INTEGER NOT NULL,
        model_question TEXT, position INTEGER NOT NULL""",
    "model_calls": """number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, model_identity TEXT NOT NULL,
        model_name TEXT NOT NULL, model_question TEXT NOT NULL, prediction TEXT, time TEXT NOT NULL,
        position INTEGER NOT NULL""",
}
"""No row is ever removed. `number` orders the rows of this database, and `id` names a row in any copy of it.

Each table also has `slide_fingerprint` and `revision`, which rises with every row that is added or changed.
A mark's `time` is that of its last change, and `made` is when it was drawn or given its class. Its `versions`
gain a word with each change, which tells a later edit from a conflicting one with no clock.
"""
LOGS = ("reviews", "case_slides", "case_reviews", "sizes", "model_calls")
"""The tables that are only appended to. `position` orders their entries alike in every copy of the database."""


def create_tables(database: sqlite3.Connection) -> None:
    for table, columns in TABLES.items():
        database.execute(f"CREATE TABLE {table} (slide_fingerprint TEXT NOT NULL, {columns}, revision INTEGER)")
        database.execute(f"CREATE INDEX {table}_of_slide ON {table} (slide_fingerprint)")
        database.execute(f"CREATE INDEX {table}_by_revision ON {table} (revision)")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def version_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def revision_of(database: sqlite3.Connection, table: str) -> int:
    return int(database.execute(f"SELECT max(revision) FROM {table}").fetchone()[0] or 0)


def put_row(database: sqlite3.Connection, table: str, row: dict[str, object]) -> None:
    """Add a row, or change the one with its `number`. It gets the next revision, unless it brings its own."""
    row = {"revision": revision_of(database, table) + 1} | row
    names, places = ", ".join(row), ", ".join("?" * len(row))
    updates = ", ".join(f"{name} = excluded.{name}" for name in row)
    database.execute(
        f"INSERT INTO {table} ({names}) VALUES ({places}) ON CONFLICT (number) DO UPDATE SET {updates}",
        list(row.values()),
    )


def position_after(last: int, time: datetime) -> int:
    """Return an entry's time in microseconds, unless a clock that was behind would put it before the `last` one."""
    return max(round(time.timestamp() * 1e6), last + 1)


def question_text(question: Question | None) -> str | None:
    return None if question is None else json.dumps(asdict(question))


def question_from(text: str | None) -> Question | None:
    if text is None:
        return None
    values = json.loads(text)
    return Question(**values | {"classes": tuple(values["classes"])})


def migrate(database: sqlite3.Connection) -> None:
    """Bring a database of any earlier version up to this one. Call it in a transaction."""
    tables = ("reviews", "marks", "seen")
    old = {table: list(map(dict, database.execute(f"SELECT * FROM {table} ORDER BY rowid"))) for table in tables}
    if version_of(database) == 1:
        _complete_version_1(old)
    for row in old["marks"]:
        row.update(made=row.get("time"), versions=_digest(f"{row['id']}{row.get('time')}")[:16])
    position = 0
    for row in old["reviews"]:
        with suppress(ValueError, TypeError):  # A damaged time is reported when its slide is read.
            position = position_after(position, datetime.fromisoformat(row["time"]))
        row["position"] = position
    for table in tables:
        database.execute(f"DROP TABLE {table}")
    create_tables(database)
    for table, rows in old.items():
        for row in rows:
            put_row(database, table, row)


def _complete_version_1(old: dict[str, list[dict[str, Any]]]) -> None:
    """Give reviews their question, outlines their author, and both an id.

    Version 1 named only the model. Its classes are known as far as any review shows them, until that model is opened.
    An outline is its slide's only reviewer's or, if the slide has none, the database's only reviewer's.
    """
    classes: dict[str, set[str]] = defaultdict(set)
    for row in old["reviews"]:
        classes[row["model_identity"]].update(filter(None, (row["label"], row["prediction"])))
    reviewers: dict[str, set[str]] = defaultdict(set)
    for row in old["reviews"] + old["seen"]:
        reviewers[row["slide_fingerprint"]].add(row["reviewer"])
    everyone = set().union(*reviewers.values())
    for row in old["reviews"]:
        question = Question(tuple(sorted(classes[row["model_identity"]]))) if row["model_identity"] else None
        row.update(id=_digest(repr(row)), model_question=question_text(question))
    for row in old["marks"]:
        authors = reviewers[row["slide_fingerprint"]] or everyone
        row.update(id=_digest(repr(row)), author=min(authors) if len(authors) == 1 else None)


def _digest(text: str) -> str:
    """Two copies of one database give a row the same id and version."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]
