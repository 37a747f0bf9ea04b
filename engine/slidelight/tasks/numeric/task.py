"""What numbers and grades share: a score that is the standardised target, learnt by its error."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import FiniteFloat, PositiveFloat

from slidelight.core.geometry import Indices, Reals
from slidelight.mil.network import Array
from slidelight.tasks.prediction import Prediction
from slidelight.tasks.scored.objective import LOGIT_SCALE, ScoreObjective, score_of
from slidelight.tasks.scored.ranks import weighted_concordance
from slidelight.tasks.scored.ridge import ridge
from slidelight.tasks.scored.task import Cost, ScoredTask
from slidelight.tasks.task import NetworkKind

FAR_RANGES = 3
"""A target this many times its 5th to 95th percentile range beyond those is learnt as if it lay there."""


class ErrorLoss(ScoreObjective):
    def loss(self, logits: Array, wanted: Array) -> Array:
        """The pseudo-Huber loss: half the square of a small error, and in proportion to a large one."""
        return (1 + (LOGIT_SCALE * score_of(logits.float()) - wanted[:, 0]) ** 2).sqrt() - 1


class NumericTask(ScoredTask, frozen=True):
    centre: FiniteFloat = 0
    spread: PositiveFloat = 1
    """With the centre, what turns a score into the target's own units."""

    @property
    def quantity(self) -> str:
        return self.question

    def for_population(self, targets: Reals) -> Self:
        return self

    def objective(self, targets: Reals, networks: NetworkKind, train: Indices) -> ErrorLoss:
        return ErrorLoss(networks, _standardised(targets, targets[train]))

    def _linear_weights(self, features: Reals, targets: Reals) -> Reals:
        return ridge(features, _standardised(targets, targets))[0]

    def concordance(self, logits: Reals, targets: Reals) -> float | None:
        (value,) = weighted_concordance(score_of(logits), targets)(np.ones((len(targets), 1)))
        return None if np.isnan(value) else float(value)

    def _cost(self, targets: Reals) -> Cost:
        wanted = _standardised(targets, targets)

        def cost(scores: Reals) -> tuple[float, Reals]:
            errors = scores - wanted
            variance = errors @ errors / len(errors) + 1e-3
            return len(errors) / 2 * float(np.log(variance)), errors / variance

        return cost

    def _scaled(self, targets: Reals) -> Self:
        kept = _tamed(targets, targets)
        return self.model_copy(update={"centre": float(kept.mean()), "spread": float(kept.std()) or 1.0})


def values_of(predictions: Sequence[Prediction]) -> Reals:
    return np.array([own.value for own in predictions], float)


def _tamed(values: Reals, among: Reals) -> Reals:
    """One value that was typed in the wrong unit must not decide the whole model."""
    low, high = np.quantile(among, 0.05, method="higher"), np.quantile(among, 0.95, method="lower")
    return values.clip(low - FAR_RANGES * (high - low), high + FAR_RANGES * (high - low)) if high > low else values


def _standardised(values: Reals, among: Reals) -> Reals:
    kept = _tamed(among, among)
    return np.asarray((_tamed(values, among) - kept.mean()) / (kept.std() or 1))
