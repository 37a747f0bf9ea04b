"""Check the columns of a table that are to join the image, and say how each becomes numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel, FiniteFloat, PositiveFloat

from slidelight.cohorts.cohort import Cohort, Sample, label_key
from slidelight.cohorts.missing import known
from slidelight.cohorts.problems import Problem, warning
from slidelight.core.errors import CohortError, UsageError
from slidelight.core.numbers import groups_thousands, number_in
from slidelight.core.text import counted, listed

MOST_COVARIATES = 50
MOST_LEVELS = 30
MIN_LEVEL_PATIENTS = 5
"""A rarer value is not learnt, and not written into the model, where it could give a patient away."""
FAR = 6
"""In deviations. A number further than this from the training mean is taken for a mistake, such as an age in days."""


class Covariate(BaseModel, frozen=True):
    """A column of numbers or, with `levels`, of categories."""

    name: str
    levels: tuple[str, ...] = ()
    centres: tuple[FiniteFloat, ...]
    spread: PositiveFloat
    grouped: bool = False
    """Its table's commas grouped thousands."""

    def encoded(self, cells: Mapping[str, str]) -> list[float] | None:
        """Return a patient's standardised value, or None if it is missing or unlike any in training."""
        if not (cell := cell_of(cells, self.name)):
            return None
        if self.levels:
            own = [float(label_key(cell) == level) for level in self.levels]
            return (
                [(one - centre) / self.spread for one, centre in zip(own, self.centres, strict=True)]
                if any(own)
                else None
            )
        number = number_in(cell, grouped=self.grouped)
        return None if number is None or abs(z := (number - self.centres[0]) / self.spread) > FAR else [z]


def cell_of(cells: Mapping[str, str], name: str) -> str | None:
    cell = cells.get(name) or next((cells[title] for title in cells if label_key(title) == label_key(name)), "")
    return cell if label_key(cell) == "none" else known(cell)


def covariates_of(names: Sequence[str], samples: Sequence[Sample]) -> tuple[Covariate, ...]:
    """Fit the columns' encodings to these samples, counting each patient once."""
    patients = list({sample.patient or sample.source: sample for sample in samples}.values())
    return tuple(_covariate(name, patients) for name in names)


def covariate_problems(cohort: Cohort) -> list[Problem]:
    """Refuse columns that cannot be covariates, and count the values that are missing."""
    assert cohort.columns is not None
    if len(cohort.covariates) > MOST_COVARIATES:
        raise UsageError(f"There can be at most {MOST_COVARIATES} covariates.")
    taken = {title: role for role, title in cohort.columns.chosen.items() if role != "site"}
    if name := next((name for name in cohort.covariates if name in taken), None):
        raise UsageError(f'"{name}" is the {taken[name]} column, so it cannot also be a covariate.')
    problems = []
    for own in covariates_of(cohort.covariates, cohort.samples):
        if lacking := [sample.source.name for sample in cohort.samples if own.encoded(sample.columns) is None]:
            cause = f'"{own.name}" is missing, rare or far out of range for {counted(len(lacking), "slide")}'
            caveat = f"{cause}, where its average was used."
            problems.append(warning(f"{cause}, so its average stands in: {listed(lacking)}.", lacking, caveat))
    return problems


def _covariate(name: str, patients: Sequence[Sample]) -> Covariate:
    cells = {sample.source.name: cell for sample in patients if (cell := cell_of(sample.columns, name))}
    grouped = bool(groups_thousands(cells.values()))
    numbers = {slide: own for slide, cell in cells.items() if (own := number_in(cell, grouped=grouped)) is not None}
    if len(numbers) > len(cells) / 2 and (len(numbers) == len(cells) or len(set(numbers.values())) > MOST_LEVELS / 3):
        if words := [f"{slide} ({cell})" for slide, cell in cells.items() if slide not in numbers]:
            raise CohortError(f'The covariate "{name}" is a number, but not for {listed(words)}. Correct or empty it.')
        values = np.array(list(numbers.values()))
        low, high = np.quantile(values, [0.05, 0.95])
        values = values[np.abs(values - np.median(values)) <= FAR * (high - low)] if high > low else values
        if values.std() > 0:
            return Covariate(name=name, centres=(values.mean(),), spread=values.std(), grouped=grouped)
    counts = Counter(map(label_key, cells.values()))
    least = min(MIN_LEVEL_PATIENTS, max(len(patients) // 4, 2))
    levels = sorted(level for level, count in counts.items() if count >= least)
    if not 2 <= len(levels) <= MOST_LEVELS:
        raise CohortError(
            f'The covariate "{name}" cannot be learnt from: it needs numbers that vary, or 2 to {MOST_LEVELS} values '
            f"that {least} or more patients each share. It has {listed(counts) or 'none'}."
        )
    total = sum(counts[level] for level in levels)
    shares = tuple(counts[level] / total for level in levels)
    return Covariate(name=name, levels=tuple(levels), centres=shares, spread=0.5**0.5)
