"""An endpoint is what one model is to predict: a column of the table, or the subfolders, and how to read it."""

from collections import Counter
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from slidelight.cohorts.cohort import Cohort, Columns
from slidelight.cohorts.labelling import Labelling
from slidelight.core.text import counted
from slidelight.tasks.kinds import TaskName


class Endpoint(BaseModel, frozen=True):
    """Whatever is left empty is worked out from the table."""

    task: TaskName = "classification"
    column: str = ""
    """That of the labels or, in survival, of the times."""
    event_column: str = ""
    event_values: tuple[str, ...] = ()
    order: tuple[str, ...] = ()

    def applied_to(self, labelling: Labelling) -> Labelling:
        survival = self.task == "survival"
        roles = {"time": self.column, "event": self.event_column} if survival else {"label": self.column}
        return replace(
            labelling,
            task=None if self.task == "classification" else self.task,
            columns={**labelling.columns, **{role: title for role, title in roles.items() if title}},
            event_values=self.event_values,
            order=self.order or labelling.order,
        )

    def with_columns(self, columns: Columns | None) -> "Endpoint":
        """Fill in the columns that reading the table settled."""
        chosen, survival = columns.chosen if columns else {}, self.task == "survival"
        found = {"column": "time", "event_column": "label"} if survival else {"column": "label"}
        return self.model_copy(update={field: chosen[role] for field, role in found.items() if role in chosen})


def one_for_each_patient(cohort: Cohort) -> Cohort:
    """Keep what the model counts once: a slide or, where the labels are the patients', a patient's first."""
    firsts = {(m.patient or m.source) if cohort.per_patient else m.source: m for m in reversed(cohort.samples)}
    return replace(cohort, samples=tuple(reversed(firsts.values())))


def event_counts(cohort: Cohort, column: str) -> dict[str, int]:
    """Count each value of the event's column."""
    return dict(sorted(Counter(sample.columns[column] for sample in one_for_each_patient(cohort).samples).items()))


def reading_words(cohort: Cohort) -> str:
    """Say what times or numbers came to, so that a misreading is plain."""
    if cohort.classes or not cohort.samples:
        return ""
    targets, unit = one_for_each_patient(cohort).targets, "patient" if cohort.per_patient else "slide"
    low, middle, high = np.quantile(targets[:, 0] if targets.ndim == 2 else targets, [0, 0.5, 1])
    spread = f"from {low:,g} to {high:,g}, with a median of {middle:,g}"
    if cohort.task.kind != "survival":
        return f"The values of {counted(len(targets), unit)} run {spread}."
    events = int(targets[:, 1].sum())
    return (
        f"{counted(events, unit)} had the event, and {len(targets) - events:,} were followed without it. "
        f"The times run {spread}."
    )
