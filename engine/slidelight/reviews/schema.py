"""The tables of the reviews database, and the migration of its first version."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from dataclasses import asdict

from slidelight.reviews.question import Question

FORMAT_VERSION = 2
TABLES = {
    "reviews": """number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, amends TEXT, decision TEXT NOT NULL, label TEXT,
        reviewer TEXT NOT NULL, comment TEXT NOT NULL, time TEXT NOT NULL, blinded INTEGER NOT NULL,
        model_question TEXT, model_identity TEXT, model_name TEXT, prediction TEXT, seen_share REAL,
        unseen_regions INTEGER""",
    "marks": """number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, author TEXT, time TEXT, shape BLOB NOT NULL,
        name TEXT NOT NULL, colour TEXT NOT NULL, use TEXT NOT NULL, is_deleted INTEGER NOT NULL DEFAULT 0""",
    "seen": "number INTEGER PRIMARY KEY, reviewer TEXT NOT NULL, time TEXT, cells BLOB NOT NULL",
}
"""No row is ever removed. `number` orders the rows of this database, and `id` names a row in any copy of it.

Each table also has `slide_fingerprint` and `revision`, which rises with every row that is added or changed.
"""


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


def question_text(question: Question | None) -> str | None:
    return None if question is None else json.dumps(asdict(question))


def question_from(text: str | None) -> Question | None:
    if text is None:
        return None
    values = json.loads(text)
    return Question(**values | {"classes": tuple(values["classes"])})


def migrate_version_1(database: sqlite3.Connection) -> None:
    """Give reviews their question, outlines their author, and both an id. Call it in a transaction.

    Version 1 named only the model. Its classes are known as far as any review shows them, until that model is opened.
    An outline is its slide's only reviewer's or, if the slide has none, the database's only reviewer's.
    """
    old = {table: list(map(dict, database.execute(f"SELECT * FROM {table} ORDER BY rowid"))) for table in TABLES}
    for table in TABLES:
        database.execute(f"DROP TABLE {table}")
    create_tables(database)
    classes: dict[str, set[str]] = defaultdict(set)
    for row in old["reviews"]:
        classes[row["model_identity"]].update(filter(None, (row["label"], row["prediction"])))
    reviewers: dict[str, set[str]] = defaultdict(set)
    for row in old["reviews"] + old["seen"]:
        reviewers[row["slide_fingerprint"]].add(row["reviewer"])
    everyone = set().union(*reviewers.values())
    for row in old["reviews"]:
        question = Question(tuple(sorted(classes[row["model_identity"]]))) if row["model_identity"] else None
        put_row(database, "reviews", row | {"id": _id_of(row), "model_question": question_text(question)})
    for row in old["marks"]:
        authors = reviewers[row["slide_fingerprint"]] or everyone
        put_row(database, "marks", row | {"id": _id_of(row), "author": min(authors) if len(authors) == 1 else None})
    for row in old["seen"]:
        put_row(database, "seen", row)


def _id_of(row: dict[str, object]) -> str:
    """Two copies of one database give a row the same id."""
    return hashlib.sha256(repr(row).encode()).hexdigest()[:32]


def migrate(database: sqlite3.Connection) -> None:
    """Bring a database of any earlier version up to this one. Call it in a transaction."""
    migrate_version_1(database)
