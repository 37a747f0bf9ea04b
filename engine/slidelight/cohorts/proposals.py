"""What each column of a table could be used for, and the task that its heading and its values suggest."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from slidelight.bags.sources import find_sources
from slidelight.cohorts.cohort import label_key
from slidelight.cohorts.columns import MOST_CLASSES, AmbiguousTableError
from slidelight.cohorts.covariates import covariates_of
from slidelight.cohorts.endpoints import Endpoint
from slidelight.cohorts.grades import in_order, is_unassessed
from slidelight.cohorts.headings import rank_of, words_of
from slidelight.cohorts.labelling import Labelling, read_cohort
from slidelight.cohorts.missing import is_missing
from slidelight.cohorts.pictures import named_in
from slidelight.cohorts.tables import read_labels
from slidelight.cohorts.targets import is_censoring, is_event, is_follow_up, is_measurement
from slidelight.core.errors import CohortError
from slidelight.core.numbers import groups_thousands, number_in
from slidelight.core.text import listed
from slidelight.tasks.kinds import TaskName

FEWEST_GRADES = 3
"""Two are as well learnt as classes."""
MOST_ENDINGS = 10
"""Of the ways in which a follow-up can end."""
GRADE_HEADING = re.compile(r"grades?|grading|stage|staging|score|gleason|isup|severity|differentiation|nottingham")
GRADE_VALUE = re.compile(
    r"^(grade|stage|gleason|isup|gg|[cpy]*[gtn]) ?[\div]|\d ?\+|\b(mild|moderate(ly)?|intermediate|medium)\b"
)


@dataclass(frozen=True)
class TableColumn:
    title: str
    values: tuple[str, ...]
    """One for each patient, or slide, that has one."""
    can_join: bool = False
    """It could be a covariate."""
    event_column: str = ""
    """For follow-up times, the column that seems to say how each ended."""
    is_ending: bool = False
    """It is that column, for some times."""

    @cached_property
    def classes(self) -> dict[str, int]:
        """How many have each value, in one spelling, the commonest first."""
        spellings = {label_key(value): value for value in self.values}
        return {spellings[key]: count for key, count in Counter(map(label_key, self.values)).most_common()}

    @cached_property
    def numbers(self) -> list[float]:
        grouped = bool(groups_thousands(self.values))
        return [number for value in self.values if (number := number_in(value, grouped=grouped)) is not None]

    @cached_property
    def order(self) -> tuple[str, ...] | None:
        return in_order([name for name in self.classes if not is_unassessed(name)])

    @cached_property
    def tasks(self) -> tuple[TaskName, ...]:
        """The ways in which it can be read, the proposed one first. It has none if it is constant, or free text."""
        count = len(self.classes)
        if is_measurement(self.title, self.values) or self.event_column:
            return ("survival", "regression") if self.event_column else ("regression", "survival")
        if not 2 <= count <= min(MOST_CLASSES, max(2, len(self.values) // 2)):
            return ()
        if count < FEWEST_GRADES:
            return ("classification",)
        numeric: tuple[TaskName, ...] = ("regression",) if len(self.numbers) == len(self.values) else ()
        # Numbered subtypes have an order too, which means nothing.
        is_graded = any(map(GRADE_HEADING.fullmatch, words_of(self.title))) or any(
            GRADE_VALUE.search(name.casefold()) for name in self.classes
        )
        if is_graded and len(self.order or ()) >= FEWEST_GRADES:
            return "ordinal", "classification", *numeric
        return "classification", "ordinal", *numeric

    @property
    def can_be_event(self) -> bool:
        return len(self.classes) <= MOST_ENDINGS

    def endpoint(self, task: TaskName | None = None) -> Endpoint:
        """By default, for the proposed task."""
        task = task or next(iter(self.tasks), "classification")
        return Endpoint(task=task, column=self.title, event_column=self.event_column * (task == "survival"))

    def summary(self, task: TaskName) -> str:
        """Say in a line what it holds."""
        if task in ("survival", "regression") and self.numbers:
            ending = f", with the event in “{self.event_column}”" if task == "survival" and self.event_column else ""
            return f"{min(self.numbers):,g} to {max(self.numbers):,g}{ending}"
        if task == "ordinal" and self.order:
            return " < ".join(self.order)
        return listed(f"{name} ({count:,})" for name, count in self.classes.items())


def table_columns(path: Path, labelling: Labelling) -> list[TableColumn]:
    """Describe the columns that name no slide, patient or split, by the rows of the inputs at `path`."""
    if not (tables := tuple(filter(None, (labelling.table, labelling.slide_table)))):
        return []
    sources = find_sources(path, None, partial(named_in, tables))
    read = read_labels(path, sources, replace(labelling, has_labels=False))
    taken = {title for role, title in read.columns.chosen.items() if role != "site"}
    columns = []
    for title in (title for title in read.columns.examples if title not in taken):
        cells = dict.fromkeys((sample.patient or sample.source, sample.columns[title]) for sample in read.samples)
        column = TableColumn(title, tuple(cell for _, cell in cells if not is_missing(cell)))
        with suppress(CohortError):
            column = replace(column, can_join=bool(covariates_of([title], read.samples)))
        columns.append(column)
    return _with_follow_ups(columns)


def _with_follow_ups(columns: list[TableColumn]) -> list[TableColumn]:
    """Pair each column of times with its events: `PFI.time` with `PFI`, or else the nearest. Neither is a covariate."""
    endings = [c for c in columns if c.values and c.can_be_event and (is_event(c.title) or is_censoring(c.title))]
    events = {}
    for place, times in enumerate(columns):
        if (others := [own for own in endings if own is not times]) and is_follow_up(times.title, times.values):
            words = set(words_of(times.title))
            fits = {
                own.title: (len(words & set(words_of(own.title))), -abs(columns.index(own) - place)) for own in others
            }
            events[times.title] = max(fits, key=fits.__getitem__)
    return [
        replace(own, can_join=False, event_column=events.get(own.title, ""), is_ending=own.title not in events)
        if own.title in (*events, *events.values())
        else own
        for own in columns
    ]


def on_offer(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Return the columns that could be predicted, survival first."""
    return sorted((own for own in columns if own.tasks and not own.is_ending), key=lambda own: not own.event_column)


def proposed(path: Path, labelling: Labelling, columns: Sequence[TableColumn]) -> Endpoint | None:
    """Return what the labels are plainly for, or None where the user has to say which column to predict."""
    if not (offered := on_offer(columns)):
        return Endpoint()
    ranks = [rank for own in columns if own.values and (rank := rank_of("label", own.title)) is not None]
    if 0 not in ranks and len(offered) > 1 and (offered[0].event_column or len(ranks) > 1):
        return None
    try:
        title = Endpoint().with_columns(read_cohort(path, labelling).columns).column
    except AmbiguousTableError:
        named = [own for own in offered if rank_of("label", own.title) == 0] or offered
        return named[0].endpoint() if len(named) == 1 else None
    return next((own.endpoint() for own in offered if own.title == title and "ordinal" in own.tasks[:1]), Endpoint())
