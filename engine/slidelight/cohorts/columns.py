"""Work out which columns of a table hold the slide, label, patient, site and split."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from slidelight.cohorts.cohort import MIN_PER_CLASS, NEGATIVE_WORDS, Columns, label_key
from slidelight.cohorts.headings import ENDING, find_header, rank_of, words_of
from slidelight.cohorts.problems import listed
from slidelight.cohorts.sheets import NOT_UNICODE, UNDECODABLE, Row
from slidelight.errors import CohortError, FileError, UsageError

NO_COLUMN = "none"
ID = re.compile(r"[a-z][-_ ]?\d|^\d{5,}$")
MOST_CLASSES = 50


class AmbiguousTableError(CohortError):
    """The user has to choose the column for a `role`, or the sheet, from the `candidates`."""

    def __init__(self, message: str, role: str, candidates: Sequence[str], columns: Columns | None = None) -> None:
        super().__init__(message, role, candidates, columns)
        self.message, self.role, self.candidates, self.columns = message, role, tuple(candidates), columns

    def __str__(self) -> str:
        option = "--sheet" if self.role == "sheet" else f"--{self.role}-column"
        return f"{self.message} Choose one with {option}."


@dataclass(frozen=True)
class Layout:
    rows: list[Row]
    """Those below the header."""
    header: Row | None
    positions: dict[str, int]
    columns: Columns
    rivals: tuple[str, ...]
    """Other columns that could have been the labels."""
    guessed_patients: bool


def find_layout(path: Path, rows: list[Row], names_a_slide: Callable[[str], bool], given: Mapping[str, str]) -> Layout:
    """Take the columns that the user has `given`, then those that their headings or their values make obvious."""
    header = find_header(rows, names_a_slide)
    if header is not None:
        rows = [row for row in rows if row.number > header.number and row.cells != header.cells]
    table = _Table(path, header, rows)
    for role, name in given.items():
        table.positions[role] = table.find(role, name)
    if "slide" not in given:
        table.choose("slide", table.slide_candidates(names_a_slide))
    for role in ("patient", "site", "split"):
        if role not in given:
            table.choose(role, table.best_named(role))
    ids = [] if "patient" in table.positions else table.repeated_ids()
    table.choose("patient", ids[:1])
    rivals = [] if "label" in given else table.choose_label()
    positions = {role: column for role, column in table.positions.items() if column is not None}
    return Layout(rows, header, positions, table.columns(), tuple(table.titles[column] for column in rivals), bool(ids))


class _Table:
    def __init__(self, path: Path, header: Row | None, rows: list[Row]) -> None:
        self.path, self.header, self.rows = path, header, rows
        self.positions: dict[str, int | None] = {}
        filled = sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})
        self.headings = {column: header[column] if header else "" for column in filled}
        repeats = Counter(map(label_key, self.headings.values()))
        self.titles = {
            column: heading
            if heading and repeats[label_key(heading)] == 1
            else f"{heading} column {column + 1}".strip()
            for column, heading in self.headings.items()
        }

    def values(self, column: int) -> list[str]:
        return [label_key(row[column]) for row in self.rows]

    def columns(self) -> Columns:
        examples = {
            title: ", ".join(list(dict.fromkeys(filter(None, (row[column] for row in self.rows[:500]))))[:3])
            for column, title in self.titles.items()
        }
        return Columns(examples, {role: self.titles[c] for role, c in self.positions.items() if c is not None})

    def find(self, role: str, name: str) -> int | None:
        by_name = {str(column + 1): column for column in self.titles}
        by_name |= {label_key(title): column for column, title in self.titles.items()}
        if label_key(name) in by_name or (label_key(name) == NO_COLUMN and role not in ("slide", "label")):
            return by_name.get(label_key(name))
        if not name.isascii() and (garbled := [title for title in self.titles.values() if UNDECODABLE in title]):
            raise FileError(self.path, f'the heading "{garbled[0]}" {NOT_UNICODE}')
        raise UsageError(f'{self.path}: no column "{name}" has values. It has {", ".join(self.titles.values())}.')

    def choose(self, role: str, candidates: list[int]) -> None:
        """Columns that say the same in other words, such as a code and its name, are no choice."""
        same = candidates and all(self._alike(candidates[0], other, role) for other in candidates[1:])
        if candidates and not same:
            raise self._ambiguous(role, candidates, f"more than one column could hold the {role}s")
        if candidates:
            self.positions[role] = candidates[0]

    def best_named(self, role: str) -> list[int]:
        # Where each patient has one slide, one column may name both.
        taken = [column for other, column in self.positions.items() if (other, role) != ("slide", "patient")]
        ranks = {c: rank for c, h in self.headings.items() if c not in taken and (rank := rank_of(role, h)) is not None}
        surest = min(ranks.values(), default=None)
        return [column for column, rank in ranks.items() if rank == surest]

    def slide_candidates(self, names_a_slide: Callable[[str], bool]) -> list[int]:
        scores = {}
        for column, heading in self.headings.items():
            if found := len(set(filter(names_a_slide, (row[column] for row in self.rows)))):
                scores[column] = rank_of("slide", heading) is not None, found, rank_of("patient", heading) is None
        highest = max(scores.values(), default=None)
        best = [column for column, score in scores.items() if score == highest]
        named = self.best_named("slide")
        # Row numbers or labels that happen to be file names must not stand in for the column that says "slide".
        if named and not (best and (best[0] in named or rank_of("patient", self.headings[best[0]]) is not None)):
            return named[:1]
        return best or list(self.titles)[:1]

    def repeated_ids(self) -> list[int]:
        """Return the columns of ids that a few slides share, the coarsest first.

        Such slides are likely to be one patient's, and keeping them together can never flatter the figures.
        """
        distinct = {}
        for column, heading in self.headings.items():
            filled = list(filter(None, self.values(column)))
            values = set(filled)
            unclaimed = column not in self.positions.values() and rank_of("label", heading) is None
            could_be = unclaimed and (not heading or ENDING.search("".join(words_of(heading))))
            few_each = max(2 * MIN_PER_CLASS, len(self.rows) / 5) <= len(values) < len(filled)
            if could_be and few_each and all(map(ID.search, values)):
                distinct[column] = len(values)
        return sorted(distinct, key=distinct.__getitem__)

    def choose_label(self) -> list[int]:
        """Return the other columns that could have been chosen."""
        free = [column for column in self.titles if column not in self.positions.values()]
        most = min(MOST_CLASSES, max(2, len(self.rows) // 2))
        classlike = [column for column in free if 2 <= len(set(self.values(column)) - {""}) <= most]
        with_negative = [column for column in classlike if set(self.values(column)) & set(NEGATIVE_WORDS)]
        named = self.best_named("label")
        promised = any(rank_of("label", heading) == 0 for heading in (self.header.cells if self.header else ()))
        if not free or (promised and not any(rank_of("label", self.headings[column]) == 0 for column in named)):
            raise CohortError(
                f"{self.path}: it has no column of labels, or that column is empty. Put each slide's class in a column "
                "headed label."
            )
        candidates = named or (with_negative if len(with_negative) == 1 else classlike)
        if not candidates and len(free) > 1:
            raise self._ambiguous("label", free, "no column is headed label")
        self.choose("label", candidates or free)
        chosen = (candidates or free)[0]
        rivals = [c for c in classlike if not named or rank_of("label", self.headings[c]) is not None]
        return [] if promised else [column for column in rivals if not self._alike(chosen, column, "label")]

    def _alike(self, one: int, other: int, role: str) -> bool:
        pairs = set(zip(self.values(one), self.values(other), strict=True))
        if role == "slide":
            return all(Path(a).stem in b or Path(b).stem in a for a, b in pairs)
        ones, others = {a for a, _ in pairs}, {b for _, b in pairs}
        return len(pairs) == len(ones) == len(others) and all(a == b or a not in others for a, b in pairs)

    def _ambiguous(self, role: str, candidates: list[int], cause: str) -> AmbiguousTableError:
        columns, titles = self.columns(), [self.titles[column] for column in candidates]
        shown = listed(f'"{title}" ({columns.examples[title]})' for title in titles)
        return AmbiguousTableError(f"{self.path}: {cause}: {shown}.", role, titles, columns)
