"""Read a table's numbers and survival times as labels, and name the column and the rows of any that cannot be."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from slidelight.cohorts.cohort import label_key
from slidelight.cohorts.columns import AmbiguousTableError, TableLayout
from slidelight.cohorts.grades import is_unassessed
from slidelight.cohorts.headings import words_of
from slidelight.cohorts.missing import known
from slidelight.cohorts.problems import Problem, warning
from slidelight.cohorts.sheets import TableRow
from slidelight.cohorts.targets import death_and_last_seen, is_censoring
from slidelight.core.errors import CohortError, UsageError
from slidelight.core.numbers import groups_thousands, may_point_thousands, number_in
from slidelight.core.text import listed
from slidelight.tasks.survival.task import CENSORED_MARK, Survival
from slidelight.tasks.task import Task

YES, NO = re.compile(r"1(\.0*)?|true|t|yes|y"), re.compile(r"0(\.0*)?|false|f|no|n")
HAPPENED = re.compile(
    r"dead|died|death|deceased|event|relapsed?|recurred|recurrence|progressed|progression|dod|expired"
)
DID_NOT = re.compile(r"alive|living|censored|censor|cens|lost|ned|awd|free|diseasefree|no|not|non|none")
SURVIVED = re.compile(r"surviv(ed|es|or|ing)")
FEW_GAPS = 0.1
"""Where only events are left, a greater share of rows with a gap are taken to be the censored patients."""


@dataclass
class Outcomes:
    """The label of each row that names a slide. It is empty where the row has none."""

    table: Path
    layout: TableLayout
    rows: Sequence[TableRow]
    labels: dict[TableRow, str] = field(default_factory=dict)
    """A row that is not here has its cell for a label."""
    problems: list[Problem] = field(default_factory=list)
    event_values: tuple[str, ...] = ()

    def read_grades(self, kept: Iterable[str]) -> None:
        column, wanted = self.layout.positions["label"], set(map(label_key, kept))
        lacking = (row for row in self.rows if is_unassessed(row[column]) and label_key(row[column]) not in wanted)
        self.labels = dict.fromkeys(lacking, "")
        self._require_variety("label", {row: label_key(row[column]) for row in self._stated("label")})

    def read_numbers(self) -> None:
        numbers = self._numbers("label")
        self._require_variety("label", {row: _text(number) for row, number in numbers.items()})
        self.labels = {row: _text(numbers[row]) if row in numbers else "" for row in self.rows}

    def read_survival(self, event_values: Sequence[str], usual: Task | None) -> None:
        pair = death_and_last_seen(self.layout.titles)
        if pair and self.layout.columns.chosen["time"] in pair:
            events = self._events(event_values, usual)
            times = self._times_by_ending(events, pair) or self._times()
        else:
            times, events = self._times(), self._events(event_values, usual)
        whole = [row for row in times if row in events]
        if not any(events[row] for row in whole):
            raise CohortError(
                f"{self._where('label', whole or self.rows, 'no event')} Every patient would be censored, and survival "
                "cannot be learnt or measured without events. If that column says who was censored, give it as "
                "--censored-column."
            )
        if all(events[row] for row in whole):
            self._require_censored(events, times)
        self._require_variety("time", {row: _text(times[row]) for row in whole})
        self.labels = dict.fromkeys(self.rows, "")
        self.labels |= {row: _text(times[row]) + CENSORED_MARK * (not events[row]) for row in whole}

    def _times(self) -> dict[TableRow, float]:
        times = self._numbers("time")
        if negative := [row for row, time in times.items() if time < 0]:
            raise CohortError(
                f"{self._where('time', negative, 'a negative time')} Correct it, or empty it to leave the patient out."
            )
        return times

    def _times_by_ending(self, events: Mapping[TableRow, bool], titles: tuple[str, str]) -> dict[TableRow, float]:
        """Return the times of a table that has a column for those who died and another for the rest, if it is one."""
        layout, times = self.layout, dict[TableRow, float]()
        died, others = ([row for row in events if events[row] == ending] for ending in (True, False))
        has_death = [bool(known(row[layout.titles[titles[0]]])) for row in (*died, *others)]
        if not others or any(has_death[len(died) :]) or sum(has_death) <= len(died) / 2:
            return times
        for title, rows in zip(titles, (died, others), strict=True):
            columns = replace(layout.columns, chosen=layout.columns.chosen | {"time": title})
            own = replace(layout, positions=layout.positions | {"time": layout.titles[title]}, columns=columns)
            times |= replace(self, layout=own, rows=rows)._times()
        read = f'the times are from "{titles[0]}" for those with the event, and from "{titles[1]}" for the others.'
        self.problems.append(warning(f"{self.table.name}: {read}"))
        return times

    def _require_censored(self, events: Mapping[TableRow, bool], times: Mapping[TableRow, float]) -> None:
        """Refuse gaps that would leave out just the patients without the event."""
        untimed, unended = [row for row in events if not events[row]], [row for row in times if row not in events]
        for role, rows, advice in (
            ("time", untimed, "Those are all the patients without the event. Give the time of their last follow-up."),
            ("label", unended, "All the others had the event. Where the event did not happen, write no."),
        ):
            if len(rows) > max(FEW_GAPS * len(self.rows), 1):
                raise CohortError(f"{self._where(role, rows, 'no value')} {advice}")

    def _stated(self, role: str) -> list[TableRow]:
        return [row for row in self.rows if known(row[self.layout.positions[role]])]

    def _noting_gaps(self, role: str, stated: Sequence[TableRow]) -> None:
        if not stated:
            raise CohortError(self._where(role, self.rows, "no value"))
        filled = set(stated)
        if gaps := [row for row in self.rows if row not in filled]:
            self.problems.append(warning(f"{self._where(role, gaps, 'no value')} Their slides are left out."))

    def _numbers(self, role: str) -> dict[TableRow, float]:
        column = self.layout.positions[role]
        self._noting_gaps(role, rows := self._stated(role))
        cells = [row[column] for row in rows]
        if (grouped := groups_thousands(cells)) is None or may_point_thousands(cells):
            mark, name = (",", "a comma") if grouped is None else (".", "a point")
            where = self._where(role, [row for row in rows if mark in row[column]], name)
            raise CohortError(f"{where} It could mark decimals or thousands. Save the numbers without it.")
        numbers = {row: number for row in rows if (number := number_in(row[column], grouped=grouped)) is not None}
        if words := [row for row in rows if row not in numbers]:
            raise CohortError(
                f"{self._where(role, words, 'text that is no number')} Keep only the number, or empty it."
            )
        if limits := [row for row in rows if row[column].lstrip().startswith(tuple("<>≤≥"))]:
            self.problems.append(warning(f"{self._where(role, limits, 'a limit')} It is taken as the value itself."))
        bare = [row for row in rows if "%" not in row[column] and numbers[row]]
        if any("%" in row[column] for row in rows) and bare and all(abs(numbers[row]) <= 1 for row in bare):
            raise CohortError(
                f"{self._where(role, bare, 'a fraction')} The others are percentages. Use one or the other."
            )
        return numbers

    def _events(self, event_values: Sequence[str], usual: Task | None) -> dict[TableRow, bool]:
        column, title = self.layout.positions["label"], self.layout.columns.chosen["label"]
        rows = [row for row in self.rows if known(row[column]) or label_key(row[column]) == "none"]
        self._noting_gaps("label", rows)
        cells = sorted({row[column] for row in rows})
        is_inverse = "censored" in self.layout.positions
        meanings = {cell: _meaning(cell, title, is_inverse=is_inverse) for cell in cells}
        if (
            isinstance(usual, Survival)
            and label_key(usual.event_column) == label_key(title)
            and None in meanings.values()
        ):
            event_values = event_values or [cell for cell in cells if _key(cell) in map(_key, usual.event_values)]
        if event_values:
            meanings = {cell: _key(cell) in map(_key, event_values) for cell in cells}
            if not any(meanings.values()) and len(cells) > 1:
                raise UsageError(f'{self.table}: "{title}" has no value "{event_values[0]}". It has {listed(cells)}.')
        if unclear := [row for row in rows if meanings[row[column]] is None]:
            cause = self._where("label", unclear, "a value that could mean either the event or censoring")
            raise AmbiguousTableError(
                f"{cause} Which of {listed(cells)} is the event?", "event_value", cells, self.layout.columns
            )
        self.event_values = tuple(cell for cell in cells if meanings[cell])
        return {row: bool(meanings[row[column]]) for row in rows}

    def _require_variety(self, role: str, values: Mapping[TableRow, str]) -> None:
        if len(values) > 1 and len(set(values.values())) == 1:
            where = self._where(role, list(values), "the same value")
            raise CohortError(f"{where} A constant target leaves nothing to learn or to measure.")

    def _where(self, role: str, rows: Sequence[TableRow], what: str) -> str:
        positions, title = self.layout.positions, self.layout.columns.chosen[role]
        shown = listed(
            f"{row.number} ({': '.join(filter(None, (row[positions['slide']], row[positions[role]][:40])))})"
            for row in rows
        )
        return f'{self.table.name}: "{title}" has {what} in row{"s" * (len(rows) > 1)} {shown}.'


def _meaning(cell: str, heading: str, *, is_inverse: bool) -> bool | None:
    """Say whether a cell means the event. Words speak for themselves, and a yes depends on what was asked."""
    key, words = label_key(cell), re.findall(r"[a-z]+", label_key(cell))
    if YES.fullmatch(key) or NO.fullmatch(key):
        return None if _asks_who_was_spared(heading) and not is_inverse else bool(YES.fullmatch(key)) != is_inverse
    happened, did_not = (any(map(pattern.fullmatch, words)) for pattern in (HAPPENED, DID_NOT))
    negated = bool({"no", "not", "non", "free"} & set(words)) and not {"dead", "died", "deceased", "censored"} & set(
        words
    )
    return False if negated else happened if happened != did_not and "not" not in words else None


def _asks_who_was_spared(heading: str) -> bool:
    """`Survived` and `Relapse free` do, and `Relapse-free survival` does not."""
    words = words_of(heading)
    said = (DID_NOT.fullmatch(word) or SURVIVED.fullmatch(word) for word in words if word != "free")
    return is_censoring(heading) or any(said) or words[-1:] == ["free"]


def _key(cell: str) -> object:
    return label_key(cell) if (number := number_in(cell)) is None else number


def _text(number: float) -> str:
    return f"{number:z.12g}"
