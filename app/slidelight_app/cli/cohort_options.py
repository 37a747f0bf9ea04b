"""The options of every command that takes labelled slides."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from slidelight.api.labels import cohort_of
from slidelight.cohorts.cohort import Cohort
from slidelight.core.errors import UsageError
from slidelight.models.model import ModelCard
from slidelight.tasks.kinds import TaskName

GROUP = Group("Labels")
Repeated = Annotated[tuple[str, ...], Parameter(consume_multiple=False)]


@Parameter(name="*", group=GROUP)
@dataclass(frozen=True, kw_only=True)
class PatientTable:
    labels: Annotated[Path | None, Parameter(alias="--table")] = None
    """A CSV, TSV or Excel table with a row for each slide or patient: their labels, and any other columns."""
    slide_table: Path | None = None
    """A second table, with each slide's patient, where --labels lists patients whose ids are not in the file names."""
    no_patients_from_names: bool = False
    """Do not take slides whose names share an accession number or barcode for one patient's."""
    slide_column: str | None = None
    """The name or number of the table's column of slides, where that is not obvious."""
    patient_column: str | None = None
    """The column of patients. "none" ignores a column that looks like one."""
    sheet: str | None = None
    """The sheet of an Excel workbook, where several list slides."""

    @property
    def given(self) -> dict[str, Any]:
        """These options, as the library names them."""
        return vars(self) | {"patients_from_names": not self.no_patients_from_names}


@Parameter(name="*", group=GROUP)
@dataclass(frozen=True, kw_only=True)
class Labels(PatientTable):
    negative: str | None = None
    """The class with nothing to find. By default, the one with a name such as normal, negative, benign or 0."""
    merge: Repeated = ()
    """Make one class of several labels, as in high=2,3. Repeat it for more classes. Unknown=Unknown keeps a class
    whose name would mean that the label is missing."""
    label_column: Repeated = ()
    """The name or number of the column of labels. `train` takes several, and makes a model for each."""
    site_column: str | None = None
    """The column of hospitals or laboratories."""
    split_column: str | None = None
    """The column of your own split: train, validation and test, or the names of folds."""
    task: TaskName | None = None
    """What the labels are: classes, times to an event, numbers or ordered classes. By default, classes."""
    order: Repeated = ()
    """Ordered classes, lowest first, as in mild,moderate,severe, where their names do not show it."""
    time_column: str | None = None
    """For survival, the column of times to the event or to the end of the follow-up."""
    event_column: str | None = None
    """The column that says who had the event: 1, yes or dead, say."""
    censored_column: str | None = None
    """Instead of --event-column: the column that says who did not."""
    event_value: Repeated = ()
    """What that column holds for a patient with the event, where that is not plain."""
    covariates: Repeated = ()
    """Columns that join the image, as in age,sex."""

    @property
    def given(self) -> dict[str, Any]:
        return super().given | {"merge": self._merges()}

    def cohort(self, path: Path, slide_mpp: float | None = None, card: ModelCard | None = None) -> Cohort:
        """By default, the labels for a model with this `card` are read as its own were."""
        return cohort_of(path, self.for_one_model(slide_mpp), card)

    def for_one_model(self, slide_mpp: float | None) -> dict[str, Any]:
        if len(self.label_column) > 1:
            raise UsageError("Only `train` takes more than one --label-column.")
        return self.given | {"slide_mpp": slide_mpp, "label_column": next(iter(self.label_column), None)}

    def _merges(self) -> dict[str, str]:
        merges: dict[str, str] = {}
        for merge in self.merge:
            name, _, labels = (part.strip() for part in merge.partition("="))
            if not name or not labels:
                raise UsageError(f"--merge {merge}: give the new class, then its labels, as in high=2,3.")
            for label in labels.split(","):
                if merges.setdefault(label.strip(), name) != name:
                    raise UsageError(f'--merge puts "{label.strip()}" in two classes.')
        return merges


DEFAULT_LABELS, NO_TABLE = Labels(), PatientTable()
