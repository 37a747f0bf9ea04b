"""The arguments that say how a cohort is labelled."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from slidelight.api.arguments import (
    LearningArguments,
    RecipeArguments,
    RunArguments,
    optional_path,
    path_of,
    sources_of,
)
from slidelight.api.arrays import ARRAYS
from slidelight.api.kinds import DataFrame, Slides, Table
from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import Cohort, Sample
from slidelight.cohorts.headings import ROLES, SURVIVAL_ROLES
from slidelight.cohorts.labelling import Labelling, patients_of, read_cohort
from slidelight.core.errors import UsageError
from slidelight.core.in_memory import InMemory
from slidelight.models.compatibility import require_covariates
from slidelight.models.model import ModelCard
from slidelight.tasks.kinds import TaskName


class LabelArguments(TypedDict, total=False):
    labels: Table | None
    """A table, a dictionary from each slide's name, or a list in their order. With none, each subfolder is a class."""
    slide_table: Table | None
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

    labels: Table | None
    slide_table: Table | None
    patients_from_names: bool
    slide_column: str | int | None
    patient_column: str | int | None
    sheet: str | None


class CohortArguments(LabelArguments, RunArguments, total=False):
    """The keywords of a job that applies a model to a cohort."""


class TrainingArguments(LabelArguments, RecipeArguments, total=False):
    """The keywords of a job that makes a new model of a cohort."""


class StudyArguments(TrainingArguments, LearningArguments, total=False):
    """Those, and how the model learns."""


def cohort_of(slides: Slides, given: Mapping[str, Any], card: ModelCard | None = None) -> Cohort:
    """Read the cohort that the `LabelArguments` and `slide_mpp` describe, by default as a model's own was read."""
    listed, labelling = _listed_and_labelled(slides, given, card)
    if isinstance(slides, str | os.PathLike):
        root = path_of(slides)
    elif not listed:
        raise UsageError("The list of slides is empty.")
    else:
        root, listed = _placed(listed)
    if root == ARRAYS and labelling.table is None:
        raise UsageError("Arrays and bags need `labels`: a list in their order, a dictionary or a DataFrame.")
    cohort = read_cohort(root, labelling.like(card.task) if card else labelling, given.get("slide_mpp"), listed)
    # No command could read it so again. A results folder then holds the table that repeats it.
    is_from_script = listed or any(isinstance(table, InMemory) for table in cohort.tables)
    return replace(cohort, labelling=None) if is_from_script else cohort


def samples_of(slides: Slides, given: Mapping[str, Any], card: ModelCard | None) -> list[Sample]:
    """Find the inputs to predict, each with any patient and covariates that the `PatientArguments` give it."""
    listed, labelling = _listed_and_labelled(slides, given, card)
    sources = sources_of(slides, given.get("slide_mpp"), card) if listed is None else listed
    found = patients_of(*_placed(sources), labelling) if sources else []
    samples = [replace(one, source=own) for one, own in zip(found, sources, strict=True)]
    if card:
        require_covariates(card, samples, labelling.table)
    return samples


def _placed(sources: list[Source]) -> tuple[Path, list[Source]]:
    """Return the folder that holds all the inputs, and them with their whole paths."""
    if isinstance(sources[0].path, InMemory):
        return ARRAYS, sources
    placed = [replace(source, path=Path(os.path.abspath(source.path))) for source in sources]  # noqa: PTH100 - no ".."
    try:
        return Path(os.path.commonpath([source.path.parent for source in placed])), placed
    except ValueError:
        raise UsageError("These slides are on different drives. Link them into one folder, and give that.") from None


def _listed_and_labelled(
    slides: Slides, given: Mapping[str, Any], card: ModelCard | None
) -> tuple[list[Source] | None, Labelling]:
    """Return the inputs that were listed, or None for a path, and how to label them from any tables in memory."""
    given, is_path, mpp = dict(given), isinstance(slides, str | os.PathLike), given.get("slide_mpp")
    held = [key for key in ("labels", "slide_table") if not isinstance(given.get(key), str | os.PathLike | None)]
    if not held and not isinstance(slides, DataFrame):
        return None if is_path else sources_of(slides, mpp, card), labelling_of(given)
    from slidelight.api.frames import Frame  # The command line starts without pandas.

    paired = (
        {"labels": ("patient",), "slide_table": ("slide", "patient")} if given.get("slide_table") is not None else {}
    )
    frames, chosen = {key: Frame(key, given[key], *paired.get(key, ())) for key in held}, _columns_of(given)
    if isinstance(slides, DataFrame) and not (own := Frame("labels", slides)).is_numeric:
        title, slides = own.column_of_files(chosen["slide"])
        if given.get("labels") is None:
            frames["labels"], chosen["slide"] = own, title
    naming = frames.get("slide_table" if paired else "labels")
    names = naming.slide_names(chosen["slide"]) if naming else None
    listed = None if is_path else sources_of(slides, mpp, card, names)
    for key, frame in frames.items():
        given[key], column = (
            frame.for_slides(slides, listed, chosen["slide"]) if frame is naming else (frame.by_name(), None)
        )
        chosen["slide"] = column or chosen["slide"]
    if labels := frames.get("labels"):
        chosen["label"] = labels.lone_column if chosen["label"] is None else chosen["label"]
        if given.get("task") == "ordinal" and not given.get("order") and not given.get("merge"):
            given["order"] = labels.order(chosen["label"])
    return listed, labelling_of({**given, "columns": chosen})


def _columns_of(given: Mapping[str, Any]) -> dict[str, Any]:
    roles = (*ROLES, *SURVIVAL_ROLES)
    columns = {role: given.get(f"{role}_column") for role in roles} | dict(given.get("columns") or {})
    if unknown := sorted(columns.keys() - set(roles)):
        raise UsageError(f'There is no column role "{unknown[0]}". The keys of `columns` are {", ".join(roles)}.')
    if isinstance(columns["label"], list | tuple):
        raise UsageError("Only `train` takes more than one column of labels.")
    return columns


def names_in(given: object) -> tuple[str, ...]:
    """Return names that were given as a list, with commas between them, or both."""
    parts = given if isinstance(given, Iterable) and not isinstance(given, str) else [] if given is None else [given]
    texts = list(map(str, parts))
    return tuple(filter(None, map(str.strip, texts[0].split(",") if len(texts) == 1 else texts)))


def labelling_of(given: Mapping[str, Any]) -> Labelling:
    labelling = Labelling(
        optional_path(given.get("labels")),
        {role: str(name) for role, name in _columns_of(given).items() if name is not None},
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
