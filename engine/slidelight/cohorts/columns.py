"""Work out which columns of a table hold the slide, label, patient, site and split."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import MIN_PER_CLASS, NEGATIVE_WORDS, Columns, label_key
from slidelight.cohorts.headings import ENDING, find_header, is_generic_label, names_ids, rank_of, words_of
from slidelight.cohorts.matching import Matcher, is_sample
from slidelight.cohorts.missing import is_missing, known
from slidelight.cohorts.sheets import NOT_UNICODE, UNDECODABLE, TableRow
from slidelight.cohorts.targets import is_censoring, is_event, is_follow_up, is_measurement
from slidelight.core.errors import CohortError, FileError, UsageError
from slidelight.core.numbers import number_in
from slidelight.core.text import listed
from slidelight.tasks.kinds import TaskName

NO_COLUMN = "none"
ID = re.compile(r"[a-z][-_ ]?\d|^\d{5,}$")
MOST_CLASSES = 50


class AmbiguousTableError(CohortError):
    """The user has to choose the column for a `role`, the sheet or the event's value, from the `candidates`.

    Where the table holds survival or measurements, `proposal` has the task and the columns that would read it so.
    """

    def __init__(
        self,
        message: str,
        role: str,
        candidates: Sequence[str],
        columns: Columns | None = None,
        proposal: tuple[TaskName, dict[str, str]] | None = None,
    ) -> None:
        super().__init__(message, role, candidates, columns, proposal)
        self.message, self.role, self.candidates, self.columns = message, role, tuple(candidates), columns
        self.proposal = proposal

    def __str__(self) -> str:
        option = {"sheet": "--sheet", "event_value": "--event-value"}.get(self.role, f"--{self.role}-column")
        text = f"{self.message} Choose one with {option}." if self.candidates else self.message
        if self.proposal is None:
            return text
        task, columns = self.proposal
        options = " ".join(f"--{role}-column {shlex.quote(title)}" for role, title in columns.items())
        return f"{text} To learn it as {'a number' if task == 'regression' else task}, give --task {task} {options}."


@dataclass(frozen=True)
class TableLayout:
    rows: list[TableRow]
    """Those below the header."""
    header: TableRow | None
    positions: dict[str, int]
    columns: Columns
    alternatives: tuple[str, ...]
    """Other columns that could have been the labels."""
    guessed_patients: bool
    by_id: Mapping[str, list[Source]]
    """Where the rows are patients, the slides whose names or folders hold each one's id."""
    follow_up: str | None
    """The column of follow-up times, if the user has chosen how the follow-up ended for the labels."""
    titles: dict[str, int]
    """The position of every column."""


def find_layout(
    path: Path,
    rows: list[TableRow],
    matcher: Matcher,
    given: Mapping[str, str],
    merged: Collection[str] = (),
    task: TaskName | None = "classification",
    usual: Mapping[str, str] | None = None,
) -> TableLayout | None:
    """Take the columns that the user has `given`, then any `usual` ones, then those that are obvious.

    Labels that the user has `merged` are classes, whatever they look like. With no `task`, no labels are
    looked for. In survival, the label's column is the event's. None means that no row names a slide.
    """
    table = _Table(path, _header(rows, matcher), rows, matcher)
    if not table.names_slides(given):
        return None
    at_hand = set(map(label_key, table.titles.values()))
    given = {role: name for role, name in (usual or {}).items() if label_key(name) in at_hand} | dict(given)
    for role, name in given.items():
        table.positions[role] = table.find(role, name)
    if "slide" not in given:
        table.choose("slide", table.slide_candidates())
    for role in ("patient", "site", "split"):
        if role not in given:
            named = table.best_named(role)
            table.choose(role, [key] if (key := table.positions["slide"]) in named else named)
    ids = [] if "patient" in table.positions else table.repeated_ids()
    table.choose("patient", ids[:1])
    if task == "survival":
        table.choose_survival()
    elif task == "regression" and "label" not in given:
        table.choose_measurement()
    alternatives = table.choose_label() if task and "label" not in table.positions else []
    positions = {role: column for role, column in table.positions.items() if column is not None}
    if task in ("classification", "ordinal"):
        table.require_classes(positions["label"], merged)
    return TableLayout(
        table.rows,
        table.header,
        positions,
        table.columns(),
        tuple(table.titles[column] for column in alternatives),
        bool(ids),
        table.by_id(positions["slide"]),
        table.follow_up(positions["label"]) if task == "classification" else None,
        {title: column for column, title in table.titles.items()},
    )


def _header(rows: list[TableRow], matcher: Matcher) -> TableRow | None:
    if any(any(map(matcher.knows, row.cells)) for row in rows):
        return find_header(rows, matcher.knows)
    ids = matcher.by_id((cell for row in rows for cell in row.cells), short_ids=False)
    return find_header(rows, ids.__contains__)


class _Table:
    def __init__(self, path: Path, header: TableRow | None, rows: list[TableRow], matcher: Matcher) -> None:
        if header is not None:
            rows = [row for row in rows if row.number > header.number and row.cells != header.cells]
        self.path, self.header, self.rows, self._matcher = path, header, rows, matcher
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

    def filled(self, column: int) -> list[str]:
        values = self.values(column)
        missing = set(filter(is_missing, set(values)))
        return [value for value in values if value not in missing]

    def by_id(self, column: int) -> dict[str, list[Source]]:
        """Look for a column's ids inside the slides' names, unless it is a column of file names."""
        heading, cells = self.headings[column], [row[column] for row in self.rows]
        of_patients = self.positions.get("patient") == column or rank_of("patient", heading) is not None
        is_claimed = any(rank_of(role, heading) is not None for role in ("slide", "label", "site", "split"))
        if not of_patients and (is_claimed or any(map(self._matcher.namesakes, cells))):
            return {}
        short_ids = of_patients or self.positions.get("slide") == column or names_ids(heading)
        return self._matcher.by_id(filter(known, cells), short_ids=short_ids)

    def names_slides(self, given: Mapping[str, str]) -> bool:
        if any(any(map(self._matcher.knows, row.cells)) for row in self.rows):
            return True
        return bool(self.titles) and (bool({"slide", "patient"} & set(given)) or any(map(self.by_id, self.titles)))

    def columns(self) -> Columns:
        values = {title: [row[c] for row in self.rows[:500] if row[c]] for c, title in self.titles.items()}
        examples = {title: ", ".join(sorted(dict.fromkeys(own), key=is_missing)[:3]) for title, own in values.items()}
        chosen = {role: column for role, column in self.positions.items() if column is not None}
        heading = self.headings[chosen.get("time", chosen["label"])] if "label" in chosen else ""
        target = "" if is_generic_label(heading) else heading
        return Columns(examples, {role: self.titles[column] for role, column in chosen.items()}, target)

    def find(self, role: str, name: str) -> int | None:
        by_name = {str(column + 1): column for column in self.titles}
        by_name |= {label_key(title): column for column, title in self.titles.items()}
        if label_key(name) in by_name or (label_key(name) == NO_COLUMN and role in ("patient", "site", "split")):
            return by_name.get(label_key(name))
        if not name.isascii() and (garbled := [title for title in self.titles.values() if UNDECODABLE in title]):
            raise FileError(self.path, f'the heading "{garbled[0]}" {NOT_UNICODE}')
        raise UsageError(f'{self.path}: no column "{name}" has values. It has {", ".join(self.titles.values())}.')

    def choose(self, role: str, candidates: list[int]) -> None:
        """Give a role its one candidate column, or ask the user. Columns that say the same in other words, such as a
        code and its name, are no choice.
        """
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

    def slide_candidates(self) -> list[int]:
        scores = {}
        for column, heading in self.headings.items():
            cells = set(filter(self._matcher.knows, (row[column] for row in self.rows)))
            of_patients = rank_of("patient", heading) is not None or self.positions.get("patient") == column
            if found := len(cells.union(self.by_id(column) if of_patients or not cells else ())):
                # Ages and counts can pass for numbered cases, so a heading or whole file names weigh more.
                has_files = any(map(self._matcher.namesakes, cells))
                is_sure = has_files or of_patients or names_ids(heading)
                is_named = rank_of("slide", heading) is not None
                has_samples = any(map(is_sample, cells))
                scores[column] = is_named, is_sure, has_samples, found, has_files and not of_patients, of_patients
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
            filled = self.filled(column)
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
        classlike = self._classlike()
        with_negative = [column for column in classlike if set(self.values(column)) & set(NEGATIVE_WORDS)]
        named = self.best_named("label")
        promised = any(rank_of("label", heading) == 0 for heading in (self.header.cells if self.header else ()))
        if not free or (promised and not any(rank_of("label", self.headings[column]) == 0 for column in named)):
            raise CohortError(
                f"{self.path}: it has no column of labels, or that column is empty. Put each slide's class in a column "
                "headed label."
            )
        if len(named) > 1:  # "Age at diagnosis" and an empty "grade" do not compete with "diagnosis".
            usable = [column for column in named if self.filled(column) and not self._is_measurement(column)]
            named = sorted(usable or named, key=lambda column: column not in classlike)
        candidates = named or (with_negative if len(with_negative) == 1 else classlike)
        if candidates and all(self.follow_up(c) or is_censoring(self.headings[c]) for c in candidates):
            raise self._survival(candidates[0])
        if not candidates and len(free) > 1:
            for column in free if all(map(self._is_measurement, free)) else ():
                self.require_classes(column, ())
            raise self._ambiguous("label", free, "no column is headed label")
        self.choose("label", candidates or free)
        chosen = (candidates or free)[0]
        alternatives = [c for c in classlike if not named or rank_of("label", self.headings[c]) is not None]
        return [] if promised else [column for column in alternatives if not self._alike(chosen, column, "label")]

    def choose_measurement(self) -> None:
        free = [c for c in self.titles if c not in self.positions.values() and self.filled(c)]
        numeric = [c for c in free if all(number_in(value) is not None for value in self.filled(c)[:100])]
        named = [column for column in self.best_named("label") if column in numeric]
        self.choose("label", named or [column for column in numeric if self._is_measurement(column)] or numeric)

    def choose_survival(self) -> None:
        ends = [role for role in ("event", "censored", "label") if role in self.positions]
        if len({self.positions[role] for role in ends}) > 1 or {"event", "censored"} <= set(ends):
            raise UsageError("Survival takes one column for how each follow-up ended: the event's, or the censoring's.")
        if "time" not in self.positions:
            times = [c for c, heading in self.headings.items() if is_follow_up(heading, self.filled(c))]
            self.choose("time", [c for c in times if c not in self.positions.values()])
        if not ends:
            self.choose("event", [c for c in self._classlike() if is_event(h := self.headings[c]) or is_censoring(h)])
        for role in ("time", *["event"] * (not ends)):
            if role not in self.positions:
                free = [column for column in self.titles if column not in self.positions.values()]
                raise self._ambiguous(role, free, f"no column is plainly the {role} of each follow-up")
        self.positions["label"] = self.positions[(ends or ["event"])[0]]
        if self.positions["label"] == self.positions["time"]:
            raise UsageError("The times and the events of survival are two columns.")

    def follow_up(self, column: int) -> str | None:
        """Return the title of the follow-up times, if the table has some and this column says how they ended."""
        if not is_event(self.headings[column]) and not is_censoring(self.headings[column]):
            return None
        times = (c for c, heading in self.headings.items() if c != column and is_follow_up(heading, self.filled(c)))
        return next((self.titles[c] for c in times), None)

    def require_classes(self, column: int, merged: Collection[str]) -> None:
        named = set(map(label_key, merged))
        values = [value for value in self.filled(column) if value not in named]
        if is_measurement(self.headings[column], values):
            what = "survival times" if is_follow_up(self.headings[column], values) else "continuous numbers"
            what = "percentages" if "%" in self.headings[column] + values[0] else what
            events = (c for c in self._classlike() if self.follow_up(c) == self.titles[column])
            event = next(events, None) if what == "survival times" else None
            raise self._no_classes(
                f'"{self.titles[column]}" ({self.columns().examples[self.titles[column]]}) holds {what}, and not '
                f"classes: its {len(set(values)):,} values would be as many classes, in no order.",
                ("regression", {"label": self.titles[column]}) if event is None else self._survival(event).proposal,
            )

    def _survival(self, event: int) -> AmbiguousTableError:
        time, role = self.follow_up(event), "censored" if is_censoring(self.headings[event]) else "event"
        return self._no_classes(
            f'it is a table of survival: "{self.titles[event]}" says whether each follow-up ended in an event or was '
            "censored" + (f', and "{time}" how long it was' if time else "") + ". A model of that column alone would "
            "learn who was followed for long enough.",
            ("survival", {"time": time, role: self.titles[event]}) if time else None,
        )

    def _no_classes(self, cause: str, proposal: tuple[TaskName, dict[str, str]] | None) -> AmbiguousTableError:
        self.positions.pop("label", None)
        others = [
            self.titles[c] for c in self._classlike() if not (self.follow_up(c) or is_censoring(self.headings[c]))
        ]
        offer = f" Columns that could be classes: {listed(others)}." if others else ""
        return AmbiguousTableError(f"{self.path}: {cause}{offer}", "label", others, self.columns(), proposal)

    def _is_measurement(self, column: int) -> bool:
        return is_measurement(self.headings[column], self.filled(column))

    def _classlike(self) -> list[int]:
        most = min(MOST_CLASSES, max(2, len(self.rows) // 2))
        free = [column for column in self.titles if column not in self.positions.values()]
        return [c for c in free if 2 <= len(set(self.filled(c))) <= most and not self._is_measurement(c)]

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
