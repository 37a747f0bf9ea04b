"""Regression: a measurement, with an interval that held-out slides gave."""

import math
from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import FiniteFloat

from slidelight.core.geometry import Indices, Reals
from slidelight.core.numbers import number_text
from slidelight.tasks.bootstrap import Resampling
from slidelight.tasks.numeric.metrics import COVERAGE, RegressionBreakdown, RegressionMetrics, measure_numbers
from slidelight.tasks.numeric.task import NumericTask, values_of
from slidelight.tasks.prediction import Prediction, Status
from slidelight.tasks.scored.ranks import Weighted, weighted_spearman
from slidelight.tasks.scored.task import bands

BAND_NAMES = {2: ("low", "high"), 3: ("low", "middle", "high"), 4: ("lowest", "low", "high", "highest")}


class Regression(NumericTask, frozen=True):
    BREAKDOWN: ClassVar = RegressionBreakdown
    kind: Literal["regression"] = "regression"
    errors: tuple[FiniteFloat, FiniteFloat] = (0, 0)
    """The true value lies this far below and above the answer, or nearer, for `COVERAGE` of new slides."""
    floor: FiniteFloat | None = None
    ceiling: FiniteFloat | None = None
    """Round limits that every training value kept within, as a share does within 0 and 1. So do the answers."""

    @property
    def number_columns(self) -> tuple[str, ...]:
        return "value", "low", "high"

    @property
    def question(self) -> str:
        return self.target or "the value"

    @property
    def description(self) -> str:
        return "The task is regression: each label is a number."

    def targets(self, labels: Sequence[str]) -> Reals:
        return np.array(list(map(float, labels)))

    def stratum_names(self, targets: Reals) -> list[str]:
        numbers = bands(targets, len(BAND_NAMES) + 1) if len(targets) else np.zeros(0, int)
        names = BAND_NAMES[max(int(numbers.max(initial=0)) + 1, 2)]
        return [f"{names[number]} values" for number in numbers]

    def scorer(self, targets: Reals, predictions: Sequence[Prediction]) -> Weighted:
        return weighted_spearman(values_of(predictions), targets)

    def contradicts(self, one: Prediction, other: Prediction) -> bool:
        return abs(self._score(one) - self._score(other)) * self.spread > (self.errors[1] - self.errors[0]) / 2

    def notes(self, prediction: Prediction) -> Iterator[str]:
        if prediction.value in (self.floor, self.ceiling):
            yield f"The model's own estimate was past {prediction.prediction}, which no training slide's value was."

    def _answering(self, scores: Reals, targets: Reals, patients: Indices) -> Self:
        """The interval is a split conformal one: it holds whatever the errors' distribution."""
        task, floor = self._scaled(targets), 0.0 if targets.min() >= 0 else None
        errors = np.sort(targets - task.centre - task.spread * scores)
        beyond = max(math.floor((len(errors) + 1) * (1 - COVERAGE) / 2 + 1e-9), 1)
        whole = (top for top in (1.0, 100.0) if floor == 0 and top / 2 < targets.max() <= top)
        limits = min(float(errors[beyond - 1]), 0), max(float(errors[-beyond]), 0)
        return task.model_copy(update={"errors": limits, "floor": floor, "ceiling": next(whole, None)})

    def _answer(self, score: float, scatter: float = 0) -> Prediction:
        value, low, high = np.clip(
            self.centre + self.spread * score + np.array([0, *self.errors]),
            -np.inf if self.floor is None else self.floor,
            np.inf if self.ceiling is None else self.ceiling,
        ).tolist()
        return Prediction(Status.OK, number_text(value, high - low), value=value, interval=(low, high))

    def _score(self, prediction: Prediction) -> float:
        assert prediction.value is not None
        return (prediction.value - self.centre) / self.spread

    def _metrics(
        self, targets: Reals, predictions: Sequence[Prediction], resampling: Resampling, brief: bool
    ) -> RegressionMetrics:
        return measure_numbers(targets, predictions, resampling, brief=brief)
