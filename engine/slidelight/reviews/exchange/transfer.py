"""Export the reviews to a file, and import one."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from slidelight.core.aliases import note_aliases, resolved
from slidelight.core.errors import FileError
from slidelight.core.outputs import ADVICE, OR_OVERWRITE, Guard, ProtectedError
from slidelight.core.progress import SILENT, Progress
from slidelight.core.text import counted, listed, printable
from slidelight.reviews.backups import require_sound
from slidelight.reviews.database import changing_reviews, decoding, reading_reviews
from slidelight.reviews.exchange.file import Tables, is_reviews_file, read_reviews_file, write_reviews_file
from slidelight.reviews.exchange.merging import ContradictionError, merge_table
from slidelight.reviews.exchange.rows import ALIASES, SCALES, SLIDE, Row, checked_row, plain_row
from slidelight.reviews.schema import LOGS, TABLES
from slidelight.slides.entered_scales import entered_scales, store_scale


@dataclass(frozen=True)
class ExportedReviews:
    path: Path
    slides: int
    reviews: int
    """Entries in the slides' histories: decisions, and their comments and undoings."""
    outlines: int

    def __str__(self) -> str:
        contents = f"{counted(self.reviews, 'review')} and {counted(self.outlines, 'outline')}"
        return f"Saved {contents}, of {counted(self.slides, 'slide')}, in {self.path}"


@dataclass(frozen=True)
class ImportedReviews:
    reviews_added: int
    reviews_known: int
    """Those that were here already."""
    outlines_added: int
    outlines_changed: int
    """Edited or deleted on the other computer."""
    outlines_in_conflict: int
    """Edited on both computers, so both versions are kept."""
    others_merged: int
    """Case sign-offs, sizes, seen areas, scales and the like."""
    scales_in_conflict: int
    """Slides that were given another scale here, which they keep."""
    reviewers: tuple[str, ...]
    """Everyone who has a review in the file."""

    @property
    def blinded_text(self) -> str:
        """It says who read the slides, and nothing of what they did."""
        return f"Merged.{self._by}"

    @property
    def _by(self) -> str:
        return f" It has reviews by {printable(listed(self.reviewers))}." * bool(self.reviewers)

    def __str__(self) -> str:
        added = (
            f"Added {counted(self.reviews_added, 'review')} and {counted(self.outlines_added, 'outline')}.{self._by}"
        )
        is_news = self.reviews_added or self.outlines_added or self.outlines_changed or self.others_merged
        remarks = {
            f"{counted(self.outlines_changed, 'outline')} changed.": self.outlines_changed,
            f"Both versions are kept of {counted(self.outlines_in_conflict, 'outline')} edited on both computers.": (
                self.outlines_in_conflict
            ),
            f"For {counted(self.scales_in_conflict, 'slide')}, it has another scale than was entered here, "
            "and yours is kept.": self.scales_in_conflict,
        }
        return " ".join([added if is_news else "Nothing in it is new here.", *filter(remarks.get, remarks)])


def write_reviews(path: Path, slides: Collection[str] | None, guard: Guard) -> ExportedReviews:
    """Write all that is kept for the slides with these fingerprints or, given None, for every slide."""
    with reading_reviews() as database:
        database.execute("BEGIN")  # All the tables as they are at one moment.
        require_sound(database)
        stored = {name: list(map(dict, database.execute(f"SELECT * FROM {name} ORDER BY number"))) for name in TABLES}
    if not guard.overwrite:
        _require_nothing_lost(path, stored)
    stored[SCALES] = [{SLIDE: slide, "mpp": mpp} for slide, mpp in entered_scales().items()]
    owners = {name: resolved(name) for name in dict.fromkeys(row[SLIDE] for rows in stored.values() for row in rows)}
    if slides is not None:
        wanted = set(map(resolved, slides))
        owners = {name: owner for name, owner in owners.items() if owner in wanted}
    tables = {table: [row for row in rows if row[SLIDE] in owners] for table, rows in stored.items()}
    tables[ALIASES] = [{SLIDE: owner, "alias": name} for name, owner in owners.items() if name != owner]
    with decoding():  # A file that could not be imported would be no backup.
        for table, rows in tables.items():
            for row in rows:
                checked_row(table, plain_row(table, row))
    write_reviews_file(path, tables, guard)
    outlines = sum(not row["is_deleted"] for row in tables["marks"])
    worked_on = {owners[row[SLIDE]] for table in (*LOGS, "marks") for row in tables[table]}
    return ExportedReviews(path, len(worked_on), len(tables["reviews"]), outlines)


def merge_reviews(path: Path, progress: Progress = SILENT) -> ImportedReviews:
    """Merge a file into the reviews: all of it or, if anything is wrong, none."""
    progress(0, "Checking the file")
    tables = read_reviews_file(path)
    progress(0.5, "Merging")
    try:
        with changing_reviews() as database, decoding():
            changes = {table: merge_table(database, table, tables[table]) for table in TABLES}
            for row in tables[ALIASES]:  # Before the commit, at which an open window looks the slides up.
                if resolved(row["alias"]) == row["alias"] != resolved(row[SLIDE]):
                    note_aliases(row[SLIDE], [row["alias"]])
    except ContradictionError as error:
        raise FileError(path, "it has been altered: one of its entries contradicts the same entry here.") from error
    scales_added, scales_in_conflict = _merge_scales(tables[SCALES])
    reviews, marks = changes.pop("reviews"), changes.pop("marks")
    return ImportedReviews(
        reviews_added=reviews["added"],
        reviews_known=len(tables["reviews"]) - reviews["added"],
        outlines_added=marks["added"],
        outlines_changed=marks["changed"],
        outlines_in_conflict=marks["conflicts"],
        others_merged=scales_added + reviews["changed"] + sum(one.total() for one in changes.values()),
        scales_in_conflict=scales_in_conflict,
        reviewers=tuple(sorted({row["reviewer"] for row in tables["reviews"]})),
    )


def _merge_scales(rows: list[Row]) -> tuple[int, int]:
    """A scale that was entered here stays, since this computer's measurements and results rest on it."""
    known = entered_scales() if rows else {}
    added = differing = 0
    for row in rows:
        if (slide := resolved(row[SLIDE])) not in known:
            store_scale(row[SLIDE], known.setdefault(slide, row["mpp"]))
            added += 1
        differing += known[slide] != row["mpp"]
    return added, differing


def _require_nothing_lost(path: Path, stored: Tables) -> None:
    """An earlier export is replaced unasked only if this computer has all that it holds."""
    if not (path.is_file() and is_reviews_file(path)):
        return
    with suppress(FileError):
        if _changes_in(read_reviews_file(path)) <= _changes_in(stored):
            return
    cause = "the output would replace this file, which may hold reviews that are not on this computer."
    raise ProtectedError(path, f"{cause} Import it first. {ADVICE}{OR_OVERWRITE}.")


def _changes_in(tables: Tables) -> set[str]:
    entries = {row["id"] for table in LOGS for row in tables[table]}
    return entries | {version for row in tables["marks"] for version in row["versions"].split()}
