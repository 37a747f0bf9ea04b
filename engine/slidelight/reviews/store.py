"""The database of reviews. Slides are known by content, so a review follows one that is moved or renamed."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, fields
from datetime import datetime
from pathlib import Path
from typing import Any

import shapely

from slidelight.annotations.outline import Outline
from slidelight.errors import FileError
from slidelight.files import writing
from slidelight.home import data_folder
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.review import Decision, Review

FORMAT_VERSION = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS reviews (
    id INTEGER PRIMARY KEY, slide_fingerprint TEXT NOT NULL, decision TEXT NOT NULL, label TEXT,
    reviewer TEXT NOT NULL, comment TEXT NOT NULL, time TEXT NOT NULL, blinded INTEGER NOT NULL,
    model_identity TEXT, model_name TEXT, prediction TEXT, seen_share REAL, unseen_regions INTEGER
);
CREATE INDEX IF NOT EXISTS reviews_by_slide ON reviews (slide_fingerprint);
CREATE TABLE IF NOT EXISTS marks (
    id INTEGER PRIMARY KEY, slide_fingerprint TEXT NOT NULL, shape BLOB NOT NULL, name TEXT NOT NULL,
    colour TEXT NOT NULL, use TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS marks_by_slide ON marks (slide_fingerprint);
CREATE TABLE IF NOT EXISTS seen (
    slide_fingerprint TEXT NOT NULL, reviewer TEXT NOT NULL, cells BLOB NOT NULL,
    PRIMARY KEY (slide_fingerprint, reviewer)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
REVIEW_COLUMNS = [field.name for field in fields(Review)]


def database_path() -> Path:
    return data_folder("reviews") / "reviews.sqlite"


def record_review(review: Review) -> None:
    """Add a decision to a slide's history. It is on the disk when this returns, and nothing ever removes it."""
    names, places = ", ".join(REVIEW_COLUMNS), ", ".join(f":{name}" for name in REVIEW_COLUMNS)
    with _transaction() as database:
        database.execute(
            f"INSERT INTO reviews ({names}) VALUES ({places})", asdict(review) | {"time": review.time.isoformat()}
        )


def review_history(fingerprint: str) -> tuple[Review, ...]:
    """Return a slide's reviews, oldest first."""
    with _transaction() as database:
        rows = database.execute(
            f"SELECT {', '.join(REVIEW_COLUMNS)} FROM reviews WHERE slide_fingerprint = ? ORDER BY id", [fingerprint]
        )
        return tuple(map(_review, rows))


def save_marks(fingerprint: str, marks: Sequence[Mark], before: Sequence[Mark] = ()) -> None:
    """Put `marks` in the place of those `before`. Any others, which a second window has added since, are kept."""
    with _transaction() as database:
        database.execute("BEGIN IMMEDIATE")
        known = {*before, *marks}
        marks = [*marks, *(mark for mark in _marks(database, fingerprint) if mark not in known)]
        database.execute("DELETE FROM marks WHERE slide_fingerprint = ?", [fingerprint])
        database.executemany(
            "INSERT INTO marks (slide_fingerprint, shape, name, colour, use) VALUES (?, ?, ?, ?, ?)",
            [(fingerprint, m.outline.shape.wkb, m.outline.name, json.dumps(m.outline.colour), m.use) for m in marks],
        )


def stored_marks(fingerprint: str) -> tuple[Mark, ...]:
    with _transaction() as database:
        return _marks(database, fingerprint)


def save_seen(fingerprint: str, reviewer: str, packed: bytes) -> None:
    with _transaction() as database:
        database.execute("INSERT OR REPLACE INTO seen VALUES (?, ?, ?)", [fingerprint, reviewer, packed])


def stored_seen(fingerprint: str) -> dict[str, bytes]:
    """Return each reviewer's packed `Coverage`."""
    with _transaction() as database:
        return dict(database.execute("SELECT reviewer, cells FROM seen WHERE slide_fingerprint = ?", [fingerprint]))


def _marks(database: sqlite3.Connection, fingerprint: str) -> tuple[Mark, ...]:
    rows = database.execute(
        "SELECT shape, name, colour, use FROM marks WHERE slide_fingerprint = ? ORDER BY id", [fingerprint]
    )
    return tuple(
        Mark(Outline(shapely.from_wkb(shape), name, (rgb := json.loads(colour)) and tuple(rgb)), Use(use))
        for shape, name, colour, use in rows
    )


def _review(row: sqlite3.Row) -> Review:
    typed: dict[str, Any] = {
        "decision": Decision(row["decision"]),
        "time": datetime.fromisoformat(row["time"]),
        "blinded": bool(row["blinded"]),
    }
    return Review(**dict(row) | typed)


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
    path = database_path()
    if not path.exists():
        with writing(path):
            path.touch(0o600)
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.row_factory = sqlite3.Row
            database.execute("PRAGMA fullfsync = ON")  # Without it, macOS leaves a commit in the drive's own cache.
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise FileError(path, "a newer version of Slidelight keeps these reviews. Update Slidelight.")
            if not version:
                database.executescript(SCHEMA)
            yield database
    except sqlite3.Error as error:
        raise FileError(path, f"the reviews cannot be read or saved: {error}.") from error
