"""The record of a training or an evaluation, from which its results folder is written. It names slides and patients."""

import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from slidelight.cohorts.cohort import Cohort, Sample
from slidelight.cohorts.description import columns_text, event_text
from slidelight.cohorts.grouping import KNOWN_SHARE, SplitBy
from slidelight.cohorts.problems import Problem, Severity
from slidelight.core.errors import FileError
from slidelight.core.text import without_folder
from slidelight.core.versions import versions_of
from slidelight.models.model import ModelCard
from slidelight.tasks.prediction import Status
from slidelight.training.command import Command, own_columns
from slidelight.training.differences import Repeats
from slidelight.training.patient_answers import headline_slides
from slidelight.training.scored_slides import ScoredSlide

PACKAGES = ("slidelight", "torch", "timm", "openvino", "numpy", "scipy", "scikit-learn", "openslide-python")
COUNTED = (Status.OK, Status.UNCERTAIN)
UNLISTED, UNUSABLE, SITE = "not_in_table", "unusable", "site"


class Member(BaseModel, frozen=True):
    """A slide that was found, whether or not it took part."""

    name: str
    label: str = ""
    patient: str | None = None
    site: str | None = None
    split: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    left_out: str = ""
    """Why: a key of `Cohort.left_out`, `UNLISTED`, `UNUSABLE`, or the `Status` that kept it from being counted."""
    error: str = ""
    folds: tuple[int | None, ...] = ()
    """In each repeat, the fold that held it out. None for a test slide."""


class Study(BaseModel, frozen=True):
    version: Literal[1] = 1
    day: date
    versions: dict[str, str]
    command: Command
    seed: int
    per_patient: bool
    """Each slide carries its patient's answer."""
    own_columns: dict[str, str]
    """The heading of each role in any tables that the command needs."""
    columns: str
    """The table's column for each role, in words."""
    event: str = ""
    """For survival, which of the table's values were the event, in words."""
    members: tuple[Member, ...]
    absent: tuple[str, ...]
    """The rows of the table that have no slide."""
    scored: tuple[tuple[ScoredSlide, ...], ...]
    """The same slides in the same order, for each repeat."""
    warnings: tuple[str, ...]
    outlined: int = 0
    """How many slides taught by their outlines too."""

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        card: ModelCard,
        scored: Repeats,
        failures: Iterable[FileError],
        problems: Iterable[Problem],
        command: Command,
        seed: int,
        folds: Mapping[str, tuple[int | None, ...]] | None = None,
    ) -> "Study":
        """`cohort` is as it was given. A training has the `folds` of each slide that it used, by name."""
        return cls(
            day=date.today(),
            versions={"Python": platform.python_version(), **versions_of(PACKAGES), "system": platform.platform()},
            command=command,
            seed=seed,
            per_patient=card.per_patient,
            own_columns=own_columns(cohort),
            columns=columns_text(cohort),
            event=event_text(cohort),
            members=tuple(_members(cohort, scored[0], failures, folds or {})),
            absent=cohort.absent,
            scored=tuple(map(tuple, scored)),
            warnings=tuple(dict.fromkeys(own.message for own in problems if own.severity == Severity.WARNING)),
        )

    @property
    def counted(self) -> list[list[ScoredSlide]]:
        """What the headline figures come from: slides, or one slide for each patient."""
        called = ([slide for slide in slides if slide.status in COUNTED] for slides in self.scored)
        return [headline_slides(slides, self.per_patient) for slides in called]

    @property
    def unit(self) -> SplitBy:
        """What the intervals take to be independent."""
        slides = [slide for slide in self.scored[0] if slide.group is not None]
        if len({own.group for own in slides}) >= KNOWN_SHARE * len({own.patient or own.name for own in slides}):
            return "patient"
        sites = {own.site for own in slides}
        return "site" if any(sites) and len({(own.site, own.group) for own in slides}) == len(sites) else "likeness"

    @property
    def headings(self) -> list[str]:
        """Of the columns that figures can be given by."""
        return list(dict.fromkeys(heading for member in self.members for heading in member.columns))


def columns_of(sample: Sample) -> dict[str, str]:
    """Return the cells of a slide's row, and its site, which may have come from its name."""
    has_site = any(heading.casefold() == SITE for heading in sample.columns)
    return {**sample.columns, **({SITE: sample.site} if sample.site and not has_site else {})}


def _members(
    cohort: Cohort,
    scored: Sequence[ScoredSlide],
    failures: Iterable[FileError],
    folds: Mapping[str, tuple[int | None, ...]],
) -> Iterator[Member]:
    def member(sample: Sample, left_out: str) -> Member:
        name, error = sample.source.name, errors.get(sample.source.path) if left_out == UNUSABLE else None
        return Member(
            name=name,
            label=sample.label,
            patient=sample.patient,
            site=sample.site,
            split=sample.split,
            columns=columns_of(sample),
            left_out=left_out,
            error=without_folder(error.cause, error.path) if error else "",
            folds=folds.get(name, ()),
        )

    errors, statuses = {error.path: error for error in failures}, {slide.name: slide.status for slide in scored}
    yield from (Member(name=name, left_out=UNLISTED) for name in cohort.unlisted)
    yield from (member(sample, cause) for cause, samples in cohort.left_out.items() for sample in samples)
    for sample in cohort.samples:
        status = Status.OK if sample.source.name in folds else statuses.get(sample.source.name, Status.FAILED)
        yield member(sample, "" if status in COUNTED else UNUSABLE if status == Status.FAILED else status.value)
