"""Read and save which case a slide is in, the sizes that reviewers give, and the sign-offs of cases."""

import sqlite3
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from slidelight.core.aliases import resolved
from slidelight.core.errors import UsageError
from slidelight.core.groups import grouped
from slidelight.core.text import counted
from slidelight.reviews.case_grouping import NO_PLACEMENTS, Placement, Placements
from slidelight.reviews.database import changing_reviews, decoding, reading_reviews
from slidelight.reviews.review import Decision, Review, new_id
from slidelight.reviews.schema import question_from, question_text
from slidelight.reviews.sizes import Origin, Quantity, Size
from slidelight.reviews.store import append_entry, slide_rows


@dataclass(frozen=True)
class CaseEntry:
    """One entry in a case's history, with what its reviewer had found on each slide."""

    review: Review
    findings: Mapping[str, str]
    """By fingerprint, for those of its slides that are still in the case."""
    slide_count: int

    @property
    def text(self) -> str:
        review = self.review
        if review.decision == Decision.UNDONE:
            return f"Undone: {review.label}" if review.label else "Undone"
        if review.amends is not None:
            return f"Comment: {review.comment}" if review.comment else "Comment changed"
        said = f"Signed off as {review.answer}" if review.is_signed else "Deferred"
        return f"{said}, with {counted(self.slide_count, 'slide')}" + f": {review.comment}" * bool(review.comment)


class PlacementReader:
    """Follows the placements, reading only the rows that are new."""

    def __init__(self) -> None:
        self._rows: dict[str, list[sqlite3.Row]] = {}
        self._last: tuple[int, str] | None = None
        self._placements = NO_PLACEMENTS

    def read(self) -> Placements:
        """Return the same object for as long as nothing has changed."""
        with reading_reviews() as database, decoding():
            query = "SELECT 1 FROM case_slides WHERE revision = ? AND id = ?"
            if self._last and not database.execute(query, self._last).fetchone():  # A backup was restored.
                self._rows, self._last, self._placements = {}, None, NO_PLACEMENTS
            since = self._last[0] if self._last else 0
            new = database.execute("SELECT * FROM case_slides WHERE revision > ? ORDER BY revision", [since]).fetchall()
            if new:
                self._last, by_slide = (new[-1]["revision"], new[-1]["id"]), dict(self._placements.by_slide)
                for slide, rows in grouped((resolved(row["slide_fingerprint"]), row) for row in new).items():
                    self._rows.setdefault(slide, []).extend(rows)
                    by_slide[slide] = _placement(self._rows[slide])
                self._placements = Placements({slide: one for slide, one in by_slide.items() if one.keys})
        return self._placements


def move_slide(
    fingerprint: str, reviewer: str, *, beside: Collection[str] = (), keys: Collection[str] = (), name: str = ""
) -> None:
    """Put a slide in the case of the slides `beside`, which has these `keys`, or in a new case with a typed `name`.

    With neither, it goes back to the case of its own name or folder.
    """
    key = min(keys, default=new_id()) if beside or name else None
    with changing_reviews() as database:
        if key is not None:
            _place(database, set(beside) - {fingerprint}, key, reviewer)
        typed = (_placement(slide_rows(database, "case_slides", slide)).name for slide in beside)
        name = name or next(filter(None, typed), "")
        _append(database, "case_slides", fingerprint, reviewer, case_key=key, case_name=name or None, is_moved=True)


def record_case_review(review: Review, findings: Mapping[str, str], keys: Collection[str]) -> None:
    """Add an entry to the history of the case with these `keys`, and place its slides in it for good."""
    key, entry = min(keys, default=new_id()), new_id()
    values = {name: getattr(review, name) for name in ("amends", "decision", "label", "comment", "blinded")}
    values |= {"entry": entry, "case_key": key, "slide_count": len(findings), "time": review.time.isoformat()}
    values["model_question"] = question_text(review.model_question)
    with changing_reviews() as database:
        _place(database, findings, key, review.reviewer)
        for slide, finding in findings.items():
            _append(database, "case_reviews", slide, review.reviewer, finding=finding, **values)


def case_history(fingerprints: Iterable[str], keys: Collection[str]) -> list[CaseEntry]:
    """Return the entries of the case with these slides and keys, oldest first."""
    with reading_reviews() as database, decoding():
        rows = [(slide, row) for slide in fingerprints for row in slide_rows(database, "case_reviews", slide)]
        rows.sort(key=lambda pair: (pair[1]["position"], pair[1]["entry"]))
        entries = grouped((row["entry"], (slide, row)) for slide, row in rows if row["case_key"] in keys)
        return [
            CaseEntry(case_review_from(first), {slide: row["finding"] for slide, row in its}, first["slide_count"])
            for its in entries.values()
            for _, first in its[:1]
        ]


def record_sizes(fingerprint: str, sizes: Iterable[Size]) -> None:
    with changing_reviews() as database:
        for size in sizes:
            values = {name: getattr(size, name) for name in ("quantity", "value", "origin", "blinded")}
            values |= {"time": size.time.isoformat(), "model_question": question_text(size.question)}
            _append(database, "sizes", fingerprint, size.reviewer, **values)


def size_history(fingerprint: str) -> list[Size]:
    """Return every reviewer's figures for a slide, oldest first."""
    with reading_reviews() as database, decoding():
        return list(map(size_from, slide_rows(database, "sizes", fingerprint)))


def _placement(rows: Iterable[sqlite3.Row]) -> Placement:
    """A move ends all that came before it."""
    keys, name, is_moved = set[str](), None, False
    for row in sorted(rows, key=lambda row: (row["position"], row["id"])):
        if row["is_moved"]:
            keys, name, is_moved = set(), row["case_name"], row["case_key"] is not None
        keys.update(filter(None, [row["case_key"]]))
    return Placement(frozenset(keys), name, is_moved)


def _place(database: sqlite3.Connection, fingerprints: Iterable[str], key: str, reviewer: str) -> None:
    for slide in fingerprints:
        if key not in _placement(slide_rows(database, "case_slides", slide)).keys:
            _append(database, "case_slides", slide, reviewer, case_key=key, is_moved=False)


def _append(database: sqlite3.Connection, table: str, fingerprint: str, reviewer: str, **values: object) -> None:
    row = {"slide_fingerprint": fingerprint, "id": new_id(), "reviewer": reviewer}
    append_entry(database, table, row | {"time": datetime.now(UTC).isoformat()} | values)


def case_review_from(row: sqlite3.Row) -> Review:
    return Review(
        row["case_key"],
        Decision(row["decision"]),
        row["label"],
        row["reviewer"],
        row["comment"],
        datetime.fromisoformat(row["time"]),
        blinded=bool(row["blinded"]),
        model_question=question_from(row["model_question"]),
        id=row["entry"],
        amends=row["amends"],
    )


def size_from(row: sqlite3.Row) -> Size:
    time, question = datetime.fromisoformat(row["time"]), question_from(row["model_question"])
    quantity, origin = Quantity(row["quantity"]), Origin(row["origin"])
    try:
        return Size(quantity, row["value"], origin, row["reviewer"], time, bool(row["blinded"]), question)
    except UsageError as error:
        raise ValueError(str(error)) from error
