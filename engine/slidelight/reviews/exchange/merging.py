"""Merge the rows of another copy of the reviews into this one. No rule depends on a clock, or on which is first."""

import hashlib
import sqlite3
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from slidelight.reviews.coverage import united
from slidelight.reviews.exchange.rows import LOCAL_COLUMNS, SLIDE, Row
from slidelight.reviews.review import new_id
from slidelight.reviews.schema import LOGS, put_row, question_from

Changes = Counter[str]
"""How many rows were "added" and "changed", and how many outlines were edited on both sides: "conflicts"."""

MAY_DIFFER = ("model_question", "position")
"""In two copies of one entry, since each database was migrated, and had its questions completed, by itself."""
NOT_CONTENT = (*LOCAL_COLUMNS, "id", "versions", "time", "made")


class ContradictionError(Exception):
    """An entry has the id of a different one, and entries never change."""


def merge_table(database: sqlite3.Connection, table: str, rows: Sequence[Row]) -> Changes:
    """Call it in a transaction."""
    if table in LOGS:
        return Counter(_merge_log(database, table, rows))
    slides = defaultdict(list)
    for row in rows:
        slides[row[SLIDE]].append(row)
    changes: Changes = Counter()
    for slide, theirs in slides.items():
        ours = list(map(dict, database.execute(f"SELECT * FROM {table} WHERE {SLIDE} = ?", [slide])))
        changes.update(MERGES[table](database, ours, theirs))
    return changes


def _merge_log(database: sqlite3.Connection, table: str, rows: Sequence[Row]) -> Iterator[str]:
    """Entries are only ever added, so the result is their union."""
    for row in rows:
        if (own := _with_id(database, table, row["id"])) is None:
            _put(database, table, row)
            yield "added"
        elif any(own[name] != value for name, value in row.items() if name not in MAY_DIFFER):
            raise ContradictionError
        elif _completeness(row.get("model_question")) > _completeness(own.get("model_question")):
            _put(database, table, own | {"model_question": row["model_question"]})
            yield "changed"


@lru_cache(256)
def _completeness(text: str | None) -> tuple[object, ...]:
    question = question_from(text)
    return (question.is_complete, len(question.classes), text) if question else ()


def _merge_marks(database: sqlite3.Connection, ours: list[Row], theirs: list[Row]) -> Iterator[str]:
    """An edit or a deletion replaces the version that it was made from. Where both sides changed one, both stay."""
    families = defaultdict(list)
    for own in ours:
        families[_versions(own)[0]].append(own)
    for row in theirs:
        versions = _versions(row)
        family = families[versions[0]]
        if any(versions[-1] in _versions(own) for own in family):
            continue
        rival_count = sum(not own["is_deleted"] for own in family)
        if own := next((own for own in family if _versions(own)[-1] in versions), {}):
            was_shown, rival_count = not own["is_deleted"], 0
            own.update(row | {"id": own["id"]})
        else:
            was_shown = False
            own = row | {"id": new_id() if _with_id(database, "marks", row["id"]) else row["id"]}
            family.append(own)
        _put(database, "marks", own)
        has_twin = _delete_twin(database, own, family)
        if was_shown:
            yield "changed"
        elif not (row["is_deleted"] or has_twin):
            yield from ("added", "conflicts") if rival_count else ("added",)


def _delete_twin(database: sqlite3.Connection, mark: Row, family: list[Row]) -> bool:
    """Keep one outline where both sides made the same edit. Each side deletes the same one, as the same version."""
    content = [name for name in mark if name not in NOT_CONTENT]
    twins = [own for own in family if not own["is_deleted"] and all(own[name] == mark[name] for name in content)]
    for spare in sorted(twins, key=_versions)[1:]:
        deletion = hashlib.sha256(spare["versions"].encode()).hexdigest()[:16]
        spare.update(is_deleted=1, versions=f"{spare['versions']} {deletion}")
        _put(database, "marks", spare)
    return len(twins) > 1


def _versions(mark: Row) -> list[str]:
    return str(mark["versions"]).split()


def _merge_seen(database: sqlite3.Connection, ours: list[Row], theirs: list[Row]) -> Iterator[str]:
    """A reviewer has seen whatever they saw on either computer."""
    reviewers = {own["reviewer"]: own for own in ours}
    for row in theirs:
        if (own := reviewers.setdefault(row["reviewer"], row)) is row:
            _put(database, "seen", row)
            yield "added"
            continue
        cells = united(*sorted((own["cells"], row["cells"]), key=lambda packed: len(zlib.decompress(packed))))
        if zlib.decompress(cells) != zlib.decompress(own["cells"]):
            own.update(cells=cells, time=max(own["time"] or "", row["time"] or "") or None)
            _put(database, "seen", own)
            yield "changed"


MERGES: dict[str, Callable[[sqlite3.Connection, list[Row], list[Row]], Iterator[str]]] = {
    "marks": _merge_marks,
    "seen": _merge_seen,
}
"""For each table whose rows change: how to merge one slide's rows into those that it has here."""


def _with_id(database: sqlite3.Connection, table: str, name: str) -> Row | None:
    row = database.execute(f"SELECT * FROM {table} WHERE id = ?", [name]).fetchone()
    return dict(row) if row else None


def _put(database: sqlite3.Connection, table: str, row: Row) -> None:
    """Store a row under the next revision, and give a new one its `number`."""
    put_row(database, table, {name: value for name, value in row.items() if name != "revision"})
    if "number" not in row:
        row["number"] = database.execute("SELECT last_insert_rowid()").fetchone()[0]
