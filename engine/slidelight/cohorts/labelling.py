"""Where a cohort's labels come from: its folders, or a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from slidelight.bags.sources import Source, find_sources
from slidelight.cohorts.cohort import Cohort, Columns, Sample, identified, label_key
from slidelight.cohorts.covariates import covariate_problems
from slidelight.cohorts.folders import cohort_from_folders
from slidelight.cohorts.grades import in_order
from slidelight.cohorts.headings import SURVIVAL_ROLES
from slidelight.cohorts.pictures import named_in
from slidelight.cohorts.problems import Severity
from slidelight.cohorts.sheets import TABLE_SUFFIXES
from slidelight.cohorts.tables import TableLabels, read_labels
from slidelight.core.errors import CohortError, UsageError
from slidelight.core.files import has_suffix
from slidelight.core.text import listed
from slidelight.slides.formats import visible_entries
from slidelight.tasks.kinds import AnyTask, TaskName
from slidelight.tasks.numeric.ordinal import Ordinal
from slidelight.tasks.numeric.regression import Regression
from slidelight.tasks.survival.task import Survival


@dataclass(frozen=True)
class Labelling:
    table: Path | None = None
    """With none, each subfolder is a class."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The name or number of the column for "slide", "label", "patient", "site" or "split", where it is not obvious.
    Survival has "time", and "event" or "censored"."""
    sheet: str | None = None
    negative: str | None = None
    merges: Mapping[str, str] = field(default_factory=dict)
    """The class that each of these labels becomes."""
    slide_table: Path | None = None
    """Gives each slide's patient, where `table` lists patients."""
    patients_from_names: bool = True
    task: TaskName | None = None
    """By default survival where a column of it is given, ordinal with an `order`, and otherwise classification."""
    order: tuple[str, ...] = ()
    """Ordered classes, lowest first, where their names do not show it."""
    event_values: tuple[str, ...] = ()
    """What the event's column holds for a patient with the event, where that is not plain."""
    covariates: tuple[str, ...] = ()
    has_labels: bool = True
    """False where the table serves only to give slides their patients and covariates."""
    usual: AnyTask | None = None
    """A model's task. Where the table has the columns that it was read from, they are read the same way."""

    @property
    def usual_columns(self) -> dict[str, str]:
        if isinstance(self.usual, Survival):
            ends = {"event", "censored", "label"} & set(self.columns)
            return {"time": self.usual.target} | ({} if ends else {"label": self.usual.event_column})
        return {"label": self.usual.target} if self.usual else {}

    @property
    def task_name(self) -> TaskName | None:
        of_survival = bool(set(SURVIVAL_ROLES) & set(self.columns) or self.event_values)
        task = self.task or ("survival" if of_survival else "ordinal" if self.order else "classification")
        if (of_survival and task != "survival") or (self.order and task != "ordinal"):
            raise UsageError(
                f"Times and events are for survival, and an order for ordinal classes, but not for {task}."
            )
        if task in ("survival", "regression") and (self.negative or self.merges):
            raise UsageError(f"A negative class and merges are for classes, and not for {task}.")
        return task if self.has_labels else None

    def like(self, task: AnyTask) -> "Labelling":
        """Read new slides' labels as a model's own were, unless this says otherwise."""
        if task.kind == "classification" or self.task:
            return self
        order = self.order or task.classes
        return replace(self, task=task.kind, order=order, usual=task)


def read_cohort(
    path: Path, labelling: Labelling | None = None, slide_mpp: float | None = None, only: list[Source] | None = None
) -> Cohort:
    """Label the inputs at `path`: all that are found there, or `only` these. No slide is opened."""
    labelling = labelling or Labelling()
    table, negative, merges = labelling.table, labelling.negative, labelling.merges
    from_names, task = labelling.patients_from_names, labelling.task_name
    if table is None:
        if task in ("survival", "regression") or labelling.covariates:
            raise UsageError("Survival, numbers and covariates come from a table. Give it as `labels` (--labels).")
        cohort = cohort_from_folders(path, negative, slide_mpp, merges, patients_from_names=from_names, only=only)
        return replace(_in_order(cohort, labelling) if task == "ordinal" else cohort, labelling=labelling)
    tables = tuple(filter(None, (table, labelling.slide_table)))
    read = read_labels(path, only or find_sources(path, slide_mpp, partial(named_in, tables)), labelling)
    cohort = Cohort.of(
        path, read.samples, negative, read.problems, merges, tables=tables, patients_from_names=from_names
    )
    normal = (*cohort.left_out["normal_tissue"], *identified(read.normal_tissue, patients_from_names=from_names))
    cohort = cohort.leaving_out({**cohort.left_out, "normal_tissue": normal})
    if not cohort.samples:
        raise CohortError(" ".join(problem.message for problem in cohort.problems))
    cohort = replace(
        cohort,
        columns=read.columns,
        task=_task(cohort, read, task),
        per_patient=read.per_patient or (task in ("survival", "regression") and _is_one_for_each_patient(cohort)),
        covariates=tuple(dict.fromkeys(_title(name, read.columns, table) for name in labelling.covariates)),
        labelling=labelling,
        unlisted=read.unlisted,
        absent=read.absent,
    )
    cohort = _in_order(cohort, labelling) if task == "ordinal" else cohort
    return replace(cohort, problems=(*cohort.problems, *covariate_problems(cohort)))


def patients_of(root: Path, sources: list[Source], labelling: Labelling) -> list[Sample]:
    """Return each input with the patient and the cells that its name and any table give it, but no label."""
    found = {}
    if labelling.table is not None:
        read = read_labels(root, sources, replace(labelling, has_labels=False))
        if fatal := [problem.message for problem in read.problems if problem.severity == Severity.FATAL]:
            raise CohortError("\n".join(fatal))
        found = {sample.source: sample for sample in read.samples}
    samples = [found.get(source) or Sample(source, "") for source in sources]
    return identified(samples, patients_from_names=labelling.patients_from_names)


def _task(cohort: Cohort, read: TableLabels, name: TaskName | None) -> AnyTask:
    chosen = read.columns.chosen
    if name == "survival":
        return Survival(target=chosen["time"], event_column=chosen["label"], event_values=read.event_values)
    if name == "regression":
        return Regression(target=read.columns.target)
    return cohort.task.model_copy(update={"target": read.columns.target})


def _in_order(cohort: Cohort, labelling: Labelling) -> Cohort:
    places = {label_key(name): place for place, name in enumerate(labelling.order)}
    if unplaced := [name for name in cohort.classes if places and label_key(name) not in places]:
        raise CohortError(
            f"{cohort.path}: {listed(unplaced)} has no place in the order {' < '.join(labelling.order)}. Give it one, "
            "merge it into a class that has, or empty those labels."
        )
    classes = (
        tuple(sorted(cohort.classes, key=lambda name: places[label_key(name)])) if places else in_order(cohort.classes)
    )
    if classes is None:
        raise UnorderedError(cohort.path, cohort.classes)
    negative = cohort.negative if cohort.negative == classes[0] else None
    return replace(cohort, task=Ordinal(target=cohort.task.target, classes=classes, negative=negative))


class UnorderedError(CohortError):
    """The user has to put the `classes` in order."""

    def __init__(self, path: Path, classes: tuple[str, ...]) -> None:
        super().__init__(path, classes)
        self.path, self.classes = path, classes

    def __str__(self) -> str:
        return (
            f"{self.path}: the names {listed(self.classes)} do not show which is the lowest. Give them lowest first, "
            "with --order."
        )


def _is_one_for_each_patient(cohort: Cohort) -> bool:
    known = {(label_key(sample.patient), sample.label) for sample in cohort.samples if sample.patient}
    return bool(known) and len(known) == len(dict(known))


def _title(name: str, columns: Columns, table: Path) -> str:
    if title := next((title for title in columns.examples if label_key(title) == label_key(name)), None):
        return title
    raise UsageError(f'{table}: no column "{name}" has values. It has {", ".join(columns.examples)}.')


def table_within(folder: Path) -> Path | None:
    """Return the one table in a folder that has no two subfolders to be classes: it is likely to hold the labels."""
    try:
        entries = visible_entries(folder)
    except OSError:
        return None
    tables = [entry for entry in entries if has_suffix(entry, TABLE_SUFFIXES) and entry.suffix.lower() != ".txt"]
    return tables[0] if len(tables) == 1 and sum(entry.is_dir() for entry in entries) < 2 else None
