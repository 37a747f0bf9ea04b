"""Read and save reviews, outlines and seen areas. Slides are known by content, so all follow one that is moved."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from datetime import UTC, datetime
from typing import Any

import shapely

from slidelight.annotations.outline import Outline
from slidelight.core.aliases import known_as, resolved
from slidelight.reviews.backups import require_sound
from slidelight.reviews.coverage import united
from slidelight.reviews.database import ReviewsError, changing_reviews, database_path, decoding, reading_reviews
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question
from slidelight.reviews.review import Decision, Review, new_id
from slidelight.reviews.schema import LOGS, position_after, put_row, question_from, question_text, revision_of
from slidelight.reviews.sign_offs import NO_SIGN_OFFS, SignOffs

REVIEW_COLUMNS = [field.name for field in fields(Review)]

Revisions = dict[str, int]
"""How far each table had come, when it was last read."""


def record_review(review: Review) -> Review:
    """Add an entry to a slide's history. It is on the disk when this returns, and nothing ever removes it."""
    review = replace(review, id=new_id())
    texts = {"time": review.time.isoformat(), "model_question": question_text(review.model_question)}
    with changing_reviews() as database:
        append_entry(database, "reviews", {name: getattr(review, name) for name in REVIEW_COLUMNS} | texts)
    return review


def append_entry(database: sqlite3.Connection, table: str, row: dict[str, Any]) -> None:
    """Add a row to one of the `LOGS`, after all that its slide has there."""
    last = max((known["position"] for known in slide_rows(database, table, row["slide_fingerprint"])), default=0)
    put_row(database, table, row | {"position": position_after(last, datetime.fromisoformat(row["time"]))})


def review_history(fingerprint: str) -> tuple[Review, ...]:
    """Return a slide's entries, oldest first."""
    with reading_reviews() as database, decoding():
        return tuple(review_from(row, fingerprint) for row in slide_rows(database, "reviews", fingerprint))


def stored_sign_offs(fingerprint: str | None, question: Question) -> SignOffs:
    """Return a slide's decisions for an export, which a damaged database must not stop."""
    try:
        return SignOffs.of(review_history(fingerprint), question) if fingerprint else NO_SIGN_OFFS
    except ReviewsError:
        return SignOffs(is_unreadable=True)


def complete_question(model_identity: str, question: Question) -> None:
    """Note the whole question of a model's reviews. Those from version 1 know only some of its classes."""
    text, where = question_text(question), "FROM reviews WHERE model_identity = ? AND model_question != ?"
    with reading_reviews() as database:
        if not database.execute(f"SELECT 1 {where}", [model_identity, text]).fetchone():
            return
    with changing_reviews() as database:
        for row in database.execute(f"SELECT * {where}", [model_identity, text]).fetchall():
            _change(database, "reviews", row, model_question=text)


def save_marks(fingerprint: str, marks: Sequence[Mark], before: Sequence[Mark] = (), author: str | None = None) -> None:
    """Save what changed from `before` to `marks`, and touch no others. `author` drew those that are new."""
    was = {mark.id: mark for mark in before}
    with changing_reviews() as database:
        rows = {row["id"]: row for row in slide_rows(database, "marks", fingerprint)}
        for gone in (was.keys() - {mark.id for mark in marks}) & rows.keys():
            _change_mark(database, dict(rows[gone]) | {"is_deleted": True})
        for mark in marks:
            if was.get(mark.id) != mark:
                row = rows.get(mark.id) or {"slide_fingerprint": fingerprint, "id": mark.id, "author": author}
                _change_mark(database, dict(row) | _columns(mark) | {"is_deleted": False})


def narrow_question(author: str, before: Question, after: Question) -> None:
    """Keep a reviewer's marks, on every slide, with a question of their own from which they have dropped classes.

    One class of two means only "not the other", so it does not outlive the other's marks.
    """
    with changing_reviews() as database, decoding():
        rows = database.execute("SELECT * FROM marks WHERE author = ? AND NOT is_deleted", [author]).fetchall()
        marked = [(row, mark) for row in rows if (mark := mark_from(row)).answers(before)]
        kept = [(row, mark) for row, mark in marked if mark.label_in(before) in after.classes]
        if len(after.classes) > 1 or len(kept) == len(marked):
            for row, mark in kept:
                if mark.question and not (mark.question.is_complete or mark.answers(after)):
                    _change_mark(database, dict(row) | {"question": question_text(after)})


def stored_marks(fingerprint: str) -> tuple[Mark, ...]:
    """Return every reviewer's outlines."""
    with reading_reviews() as database, decoding():
        return tuple(mark_from(row) for row in slide_rows(database, "marks", fingerprint) if not row["is_deleted"])


def save_seen(fingerprint: str, reviewer: str, packed: bytes) -> None:
    """Add to what a reviewer has seen of a slide, in any window."""
    with changing_reviews() as database, decoding():
        row = next((row for row in slide_rows(database, "seen", fingerprint) if row["reviewer"] == reviewer), None)
        cells, new = united(row["cells"], packed) if row else packed, {"slide_fingerprint": fingerprint}
        _change(database, "seen", row or new, reviewer=reviewer, cells=cells, time=datetime.now(UTC).isoformat())


def stored_seen(fingerprint: str) -> dict[str, bytes]:
    """Return each reviewer's packed `Coverage`."""
    seen: dict[str, bytes] = {}
    with reading_reviews() as database, decoding():
        for row in slide_rows(database, "seen", fingerprint):
            seen[row["reviewer"]] = united(seen.get(row["reviewer"], row["cells"]), row["cells"])
    return seen


def database_stamp() -> tuple[int, ...] | None:
    """Return a value that changes when the database's file is written or replaced."""
    with suppress(OSError):
        stat = database_path().stat()
        return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    return None


def check_reviews() -> Revisions:
    """Read the whole database, and raise if any of it is damaged."""
    with reading_reviews() as database:
        require_sound(database)
        return {table: revision_of(database, table) for table in (*LOGS, "marks")}


def changes_since(known: Revisions) -> tuple[Revisions, dict[str, set[str]]]:
    """Return the revisions now and, for each table, the slides that any window has changed since."""
    with reading_reviews() as database:
        now = {table: revision_of(database, table) for table in known}
        query = "SELECT slide_fingerprint FROM {} WHERE revision > ?"
        rows = {table: database.execute(query.format(table), [known[table]]).fetchall() for table in known}
    return now, {table: {name for (slide,) in rows[table] for name in (slide, resolved(slide))} for table in known}


def slide_rows(database: sqlite3.Connection, table: str, fingerprint: str) -> list[sqlite3.Row]:
    """Return a slide's rows, oldest first. They may have been stored under any of the names that it is known by."""
    names, order = known_as(fingerprint), "position, id" if table in LOGS else "number"
    query = f"SELECT * FROM {table} WHERE slide_fingerprint IN ({', '.join('?' * len(names))}) ORDER BY {order}"
    return database.execute(query, names).fetchall()


def _change(database: sqlite3.Connection, table: str, row: sqlite3.Row | dict[str, Any], **values: object) -> None:
    put_row(database, table, dict(row) | values | {"revision": revision_of(database, table) + 1})


def _change_mark(database: sqlite3.Connection, row: dict[str, Any]) -> None:
    versions = f"{row.get('versions', '')} {new_id()[-16:]}".strip()
    _change(database, "marks", row, versions=versions, time=datetime.now(UTC).isoformat())


def mark_from(row: sqlite3.Row) -> Mark:
    outline = Outline(shapely.from_wkb(row["shape"]), row["name"], (rgb := json.loads(row["colour"])) and tuple(rgb))
    time, question = row["made"] and datetime.fromisoformat(row["made"]), question_from(row["question"])
    return Mark(outline, Use(row["use"]), row["id"], row["author"], time, question, row["label"], row["model_identity"])


def _columns(mark: Mark) -> dict[str, object]:
    return {
        "shape": mark.outline.shape.wkb,
        "name": mark.outline.name,
        "colour": json.dumps(mark.outline.colour),
        "use": mark.use,
        "made": mark.time and mark.time.isoformat(),
        "question": question_text(mark.question),
        "label": mark.label,
        "model_identity": mark.model_identity,
    }


def review_from(row: sqlite3.Row, fingerprint: str) -> Review:
    typed: dict[str, Any] = {
        "slide_fingerprint": fingerprint,
        "decision": Decision(row["decision"]),
        "time": datetime.fromisoformat(row["time"]),
        "blinded": bool(row["blinded"]),
        "model_question": question_from(row["model_question"]),
    }
    return Review(**{name: row[name] for name in REVIEW_COLUMNS} | typed)
