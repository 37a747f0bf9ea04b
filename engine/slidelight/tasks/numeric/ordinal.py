"""Ordered classes, such as grades: one score, and proportional odds that turn it into their probabilities."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import FiniteFloat, PositiveFloat, model_validator

from slidelight.core.geometry import Indices, Reals
from slidelight.mil.network import sigmoid
from slidelight.tasks.bootstrap import Resampling
from slidelight.tasks.classification.decision import CLOSE_CALL, excess
from slidelight.tasks.numeric.metrics import OrdinalBreakdown, OrdinalMetrics, measure_grades
from slidelight.tasks.numeric.task import NumericTask
from slidelight.tasks.prediction import Doubt, Prediction, Status
from slidelight.tasks.scored.ranks import Weighted, weighted_kappa

SLOPE_DEVIATION = 6.0
"""The prior on the slope, so that a few slides in perfect order give no certainty."""


class Ordinal(NumericTask, frozen=True):
    """Its classes come lowest first. A prediction's `value` is the expected rank, from 0."""

    BREAKDOWN: ClassVar = OrdinalBreakdown
    kind: Literal["ordinal"] = "ordinal"
    slope: PositiveFloat = 1
    intercepts: tuple[FiniteFloat, ...] = ()
    """The log odds of a class above each but the last are the slope times the score, less these."""
    cuts: tuple[FiniteFloat, ...] = ()
    """The scores between calls. They give each class its share of held-out slides, so a rare one is still called."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.cuts or self.intercepts) and not len(self.cuts) == len(self.intercepts) == len(set(self.classes)) - 1:
            raise ValueError("its cuts do not fit its classes")
        return self

    @property
    def number_columns(self) -> tuple[str, ...]:
        return *super().number_columns, "value"

    @property
    def question(self) -> str:
        return self.target or "the grade"

    @property
    def description(self) -> str:
        return f"The classes are ordered: {' < '.join(self.classes)}."

    def targets(self, labels: Sequence[str]) -> Reals:
        return np.array([self.classes.index(label) for label in labels], float)

    def stratum_names(self, targets: Reals) -> list[str]:
        return [self.classes[int(rank)] for rank in targets]

    def strata(self, targets: Reals) -> Indices:
        return targets.astype(np.int64)

    def scorer(self, targets: Reals, predictions: Sequence[Prediction]) -> Weighted:
        return weighted_kappa(self._calls(predictions), targets)

    def pooled(self, predictions: Sequence[Prediction]) -> Prediction:
        """A patient has the grade of their worst slide."""
        return self._answer(max(map(self._score, predictions)))

    def _calls(self, predictions: Sequence[Prediction]) -> Reals:
        return self.targets([own.prediction or str(self.pooled([own]).prediction) for own in predictions])

    def _answering(self, scores: Reals, targets: Reals, patients: Indices) -> Self:
        from scipy.optimize import minimize

        ranks, count = targets.astype(int), len(self.classes)
        below = np.bincount(ranks, minlength=count).cumsum()[:-1]
        shares = (below + 0.5 * np.arange(1, count)) / (len(ranks) + 0.5 * count)
        start = np.log(shares / (1 - shares))

        def intercepts(values: Reals) -> Reals:
            return np.cumsum([values[1], *np.exp(values[2:])])

        def cost(values: Reals) -> float:
            chances = _probabilities(values[0] * scores, intercepts(values))
            # Half a slide of each class is spread over the cohort, so a class that it lacks keeps a probability.
            fit = np.log(chances[np.arange(len(ranks)), ranks]).sum() + 0.5 * np.log(chances.mean(axis=0)).sum()
            return float((values[0] / SLOPE_DEVIATION) ** 2 / 2 - fit)

        first = np.array([1, start[0], *np.log(np.diff(start))])
        fitted = minimize(cost, first, method="L-BFGS-B", bounds=[(0.05, None), *[(None, None)] * (count - 1)]).x
        ordered = np.pad(np.sort(scores), 1, constant_values=(scores.min() - 1, scores.max() + 1))
        update = {
            "slope": float(fitted[0]),
            "intercepts": tuple(intercepts(fitted).tolist()),
            "cuts": tuple(((ordered[below] + ordered[below + 1]) / 2).tolist()),
        }
        return self._scaled(targets).model_copy(update=update)

    def _answer(self, score: float, scatter: float = 0) -> Prediction:
        """The call is uncertain unless it is clearly the most probable class."""
        (chances,) = _probabilities(np.array([self.slope * score]), np.array(self.intercepts))
        called, logs = int(np.searchsorted(self.cuts, score)), excess(chances, 1)
        close = logs[called] - np.delete(logs, called).max() < CLOSE_CALL
        return Prediction(
            Status.UNCERTAIN if close else Status.OK,
            self.classes[called],
            dict(zip(self.classes, chances.tolist(), strict=True)),
            self.negative,
            doubt=Doubt.CLOSE if close else None,
            value=float(chances @ np.arange(len(chances))),
        )

    def _score(self, prediction: Prediction) -> float:
        """From the cut nearest to even odds, where the probabilities are most precise."""
        chances = np.array([prediction.probabilities[name] for name in self.classes])
        odds = np.log(chances[:0:-1].cumsum()[::-1]) - np.log(chances[:-1].cumsum())
        nearest = int(np.abs(odds).argmin())
        return float(odds[nearest] + self.intercepts[nearest]) / self.slope

    def _patient_target(self, targets: Reals) -> float:
        return float(targets.max())

    def _metrics(
        self, targets: Reals, predictions: Sequence[Prediction], resampling: Resampling, brief: bool
    ) -> OrdinalMetrics:
        return measure_grades(self.classes, targets, self._calls(predictions), predictions, resampling)


def _probabilities(odds: Reals, intercepts: Reals) -> Reals:
    above = np.pad(sigmoid(odds[:, None] - intercepts), ((0, 0), (1, 1)), constant_values=(1, 0))
    return np.asarray(-np.diff(above, axis=1)).clip(1e-12)
