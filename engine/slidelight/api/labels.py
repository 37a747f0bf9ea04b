"""The arguments that say how a cohort is labelled."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from slidelight.api.arguments import RecipeArguments, RunArguments, StrPath, optional_path, path_of, sources_of
from slidelight.cohorts.cohort import Cohort, Sample
from slidelight.cohorts.headings import ROLES, SURVIVAL_ROLES
from slidelight.cohorts.labelling import Labelling, patients_of, read_cohort
from slidelight.core.errors import UsageError
from slidelight.models.compatibility import require_covariates
from slidelight.models.model import ModelCard
from slidelight.tasks.kinds import TaskName


class LabelArguments(TypedDict, total=False):
    labels: StrPath | None
    """A table of labels. With none, each subfolder is a class."""
    slide_table: StrPath | None
    """A table of each slide's patient, where `labels` lists patients."""
    patients_from_names: bool
    negative: str | None
    merge: Mapping[str | int | float, str] | None
    """The class that a label becomes, as in `{"2": "high", "3": "high"}`."""
    slide_column: str | int | None
    label_column: str | int | list[str] | tuple[str, ...] | None
    """Only `train` takes several."""
    patient_column: str | int | None
    site_column: str | int | None
    split_column: str | int | None
    columns: Mapping[str, str | int] | None
    """Any of the columns in one dictionary, as in `{"label": "Grade"}`."""
    sheet: str | None
    task: TaskName | None
    order: str | Iterable[str | int | float] | None
    """Ordered classes, lowest first, where their names do not show it."""
    time_column: str | int | None
    event_column: str | int | None
    censored_column: str | int | None
    event_value: str | int | Iterable[str | int] | None
    """What the event's column holds for a patient with the event, where that is not plain."""
    covariates: str | Iterable[str] | None


class PatientArguments(RunArguments, total=False):
    """The keywords of a job that takes patients and covariates, but no labels, from a table."""

    labels: StrPath | None
    slide_table: StrPath | None
    patients_from_names: bool
    slide_column: str | int | None
    patient_column: str | int | None
    sheet: str | None


class CohortArguments(LabelArguments, RunArguments, total=False):
    """The keywords of a job that applies a model to a cohort."""


class TrainingArguments(LabelArguments, RecipeArguments, total=False):
    """The keywords of a job that makes a new model of a cohort."""


def cohort_of(path: StrPath, given: Mapping[str, Any], card: ModelCard | None = None) -> Cohort:
    """Read the cohort that the `LabelArguments` and `slide_mpp` describe, by default as a model's own was read."""
    labelling = labelling_of(given)
    return read_cohort(path_of(path), labelling.like(card.task) if card else labelling, given.get("slide_mpp"))


def samples_of(slides: StrPath | Iterable[StrPath], given: Mapping[str, Any], card: ModelCard) -> list[Sample]:
    """Find the inputs to predict, each with any patient and covariates that the `PatientArguments` give it."""
    sources, labelling = sources_of(slides, given.get("slide_mpp"), card), labelling_of(given)
    root = Path(os.path.commonpath([source.path.absolute().parent for source in sources])) if sources else Path()
    placed = [replace(source, path=source.path.absolute()) for source in sources]
    samples = [replace(one, source=own) for one, own in zip(patients_of(root, placed, labelling), sources, strict=True)]
    require_covariates(card, samples, labelling.table)
    return samples


def names_in(given: object) -> tuple[str, ...]:
    """Return names that were given as a list, with commas between them, or both."""
    parts = given if isinstance(given, Iterable) and not isinstance(given, str) else [] if given is None else [given]
    parts = list(map(str, parts))
    return tuple(filter(None, map(str.strip, parts[0].split(",") if len(parts) == 1 else parts)))


def labelling_of(given: Mapping[str, Any]) -> Labelling:
    roles = (*ROLES, *SURVIVAL_ROLES)
    columns = {role: given.get(f"{role}_column") for role in roles} | dict(given.get("columns") or {})
    if unknown := sorted(columns.keys() - set(roles)):
        raise UsageError(f'There is no column role "{unknown[0]}". The keys of `columns` are {", ".join(roles)}.')
    if isinstance(columns["label"], list | tuple):
        raise UsageError("Only `train` takes more than one column of labels.")
    labelling = Labelling(
        optional_path(given.get("labels")),
        {role: str(name) for role, name in columns.items() if name is not None},
        given.get("sheet"),
        given.get("negative"),
        {str(label): name for label, name in (given.get("merge") or {}).items()},
        optional_path(given.get("slide_table")),
        given.get("patients_from_names", True),
        given.get("task"),
        names_in(given.get("order")),
        names_in(given.get("event_value")),
        names_in(given.get("covariates")),
    )
    if labelling.table is None and (labelling.columns or labelling.sheet or labelling.slide_table):
        raise UsageError("Columns, sheets and a slide table need a table of labels. Give it as `labels` (--labels).")
    return labelling
