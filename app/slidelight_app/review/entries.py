"""The slides of the worklist, and how they are filtered, sorted and grouped into cases. No widget is involved."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from slidelight.bags.sources import Source
from slidelight.core.groups import grouped
from slidelight.reviews.case_grouping import (
    NO_PLACEMENTS,
    Home,
    Placements,
    group_cases,
    homes_by_folder,
    homes_by_name,
)
from slidelight.reviews.question import REVIEWED
from slidelight.tasks.prediction import Prediction, Status
from slidelight_app.review.shown import ListedSlide


@dataclass(eq=False)
class WorklistEntry:
    source: Source
    fingerprint: str | None = None
    prediction: Prediction | None = None
    """Never shown directly, since the reviewer may be blinded: see `Worklist.listed`."""
    error: str | None = None
    is_looked_up: bool = False
    is_copying: bool = False
    """Its files in a watched folder are changing, so it is neither looked up nor analysed."""
    named_home: Home | None = None

    @cached_property
    def name_order(self) -> tuple[str | int, ...]:
        """Puts slide_2 before slide_10."""
        parts = re.split(r"([0-9]+)", self.source.name.casefold())
        return tuple(int(part) if index % 2 else part for index, part in enumerate(parts))

    @cached_property
    def folder_home(self) -> Home:
        return homes_by_folder([self.source])[0]


def name_cases(entries: Sequence[WorklistEntry]) -> None:
    """Work out each entry's case. Call it when the list changes, since the other names help to read each one."""
    for entry, home in zip(entries, homes_by_name([entry.source for entry in entries]), strict=True):
        entry.named_home = home


class Case(NamedTuple):
    name: str
    entries: tuple[WorklistEntry, ...]
    absent: tuple[str, ...] = ()
    """The fingerprints of its slides that are not in the worklist."""
    keys: frozenset[str] = frozenset()
    is_case: bool = True


Line = WorklistEntry | Case


def _has_no_call(slide: ListedSlide) -> bool:
    return slide.prediction is not None and slide.prediction.status != Status.OK


def _suspicion_rank(slide: ListedSlide) -> float:
    """Likely positives come first, then slides with no call, then negatives, then those with no result.

    Of risks, numbers and grades, the highest leads.
    """
    if (prediction := slide.prediction) is None:
        return 3
    if prediction.status == Status.UNFAMILIAR:
        return 0
    if (number := prediction.value if prediction.risk is None else prediction.risk) is not None:
        return math.atan(-number) - math.pi
    if prediction.negative is None:  # There is no class to be suspicious against.
        return 0
    return (-2 if prediction.is_finding else -1 if prediction.uncertain else 2) - prediction.suspicion


FILTERS: dict[str, Callable[[ListedSlide], bool]] = {
    "All slides": lambda _: True,
    "To review": lambda slide: slide.review is None,
    "Signed off": lambda slide: slide.review is not None and slide.review.is_signed,
    "Deferred": lambda slide: slide.review is not None and not slide.review.is_signed,
    "Signed off by nobody": lambda slide: not slide.sign_offs.signed,
    "Reviewers disagree": lambda slide: slide.sign_offs.is_disputed,
    "Reviewer and model differ": lambda slide: any(
        slide.prediction and review.label not in (None, REVIEWED, slide.prediction.prediction)
        for review in slide.sign_offs.reviews
    ),
    "With a finding": lambda slide: slide.prediction is not None and slide.prediction.is_finding,
    "Uncertain or unfamiliar": _has_no_call,
    "Failed": lambda slide: slide.error is not None,
}
SORTS: dict[str, Callable[[ListedSlide], float]] = {
    "Name": lambda _: 0,
    "Most suspicious first": _suspicion_rank,
    "Least certain first": lambda slide: (
        max(slide.prediction.probabilities.values(), default=1) - _has_no_call(slide) if slide.prediction else 2
    ),
    "To review first": lambda slide: 0 if slide.review is None else 2 if slide.review.is_signed else 1,
}
NO_CASES, BY_NAME, BY_FOLDER = GROUPINGS = "No cases", "Cases by name", "Cases by folder"
MODEL_SORTS = ("Most suspicious first", "Least certain first")
"""A blinded reviewer's list is in the order of names instead."""
CLASS_FILTERS = ("Reviewer and model differ", "With a finding")
"""These mean nothing beside a risk or a number."""


@dataclass(frozen=True)
class Arrangement:
    search: str = ""
    filter: str = next(iter(FILTERS))
    sort: str = next(iter(SORTS))
    grouping: str = NO_CASES

    def lines(
        self,
        entries: Iterable[WorklistEntry],
        listed: Callable[[WorklistEntry], ListedSlide],
        keep: WorklistEntry | None,
        placements: Placements = NO_PLACEMENTS,
    ) -> list[Line]:
        """Return the rows. `keep` passes any filter, so that the open slide does not vanish as it is signed off."""
        slides = {entry: listed(entry) for entry in entries}
        words, passes, rank = self.search.casefold().split(), FILTERS[self.filter], SORTS[self.sort]
        shown = [
            entry
            for entry, slide in slides.items()
            if (entry is keep or passes(slide)) and all(word in _searched_text(slide) for word in words)
        ]
        shown.sort(key=lambda entry: (rank(slides[entry]), entry.name_order))
        if self.grouping == NO_CASES:
            return list(shown)
        # A case's summary counts all its slides, so that a filter cannot make it look negative.
        cases = self.cases(list(slides), placements)
        number_of = {entry: number for number, case in enumerate(cases) for entry in case.entries}
        lines: list[Line] = []
        for number, members in grouped((number_of[entry], entry) for entry in shown).items():
            lines += [cases[number], *members]
        return lines

    def cases(self, entries: Sequence[WorklistEntry], placements: Placements = NO_PLACEMENTS) -> list[Case]:
        """Return the cases of all these slides. Where the list shows none, they go by name."""
        homes = [
            entry.folder_home if self.grouping == BY_FOLDER else entry.named_home or entry.folder_home
            for entry in entries
        ]
        return [
            Case(
                group.name,
                tuple(sorted((entries[i] for i in group.members), key=lambda entry: entry.name_order)),
                group.absent,
                group.keys,
                group.is_case,
            )
            for group in group_cases(homes, [entry.fingerprint for entry in entries], placements)
        ]


def _searched_text(slide: ListedSlide) -> str:
    prediction = slide.prediction
    parts = [slide.source.name, prediction.prediction if prediction else None]
    parts += [f"{review.summary} {review.comment}" for review in slide.sign_offs.reviews]
    return " ".join(filter(None, parts)).casefold()
