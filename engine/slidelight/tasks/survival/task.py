"""Survival: the risk of an event, learnt from times of which some are censored."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import FiniteFloat

from slidelight.core.geometry import Indices, Reals
from slidelight.tasks.bootstrap import Resampling
from slidelight.tasks.prediction import Doubt, Prediction, Status
from slidelight.tasks.scored.objective import score_of
from slidelight.tasks.scored.ranks import Weighted
from slidelight.tasks.scored.task import BAND_SIZE, Cost, ScoredTask, bands
from slidelight.tasks.survival.cox import HazardLoss, partial_likelihood, ridge_cox
from slidelight.tasks.survival.metrics import (
    HIGHER_RISK,
    LOWER_RISK,
    SurvivalBreakdown,
    SurvivalMetrics,
    measure_survival,
    weighted_c_index,
)
from slidelight.tasks.task import NetworkKind

CENSORED_MARK = "+"
"""A label is a time, with this after it where the follow-up ended without the event."""
CLOSE_RISK = float(np.log(1.1))
"""A hazard within a tenth of the cut between the groups is too close to call."""
DEVIATIONS = 2


class Survival(ScoredTask, frozen=True):
    """A risk is the logarithm of a hazard against the average training patient's. `target` is the column of times."""

    BREAKDOWN: ClassVar = SurvivalBreakdown
    kind: Literal["survival"] = "survival"
    event_column: str = ""
    event_values: tuple[str, ...] = ()
    """What that column held for a patient with the event."""
    cut: FiniteFloat = 0
    """Between the risk groups: the median of held-out patients."""

    @property
    def quantity(self) -> str:
        return "risk"

    @property
    def number_columns(self) -> tuple[str, ...]:
        return "risk", "low", "high"

    @property
    def question(self) -> str:
        return f"survival ({self.target})" if self.target else "survival"

    @property
    def description(self) -> str:
        values = " or ".join(f'"{value}"' for value in self.event_values)
        return (
            f'The task is survival. The times are from "{self.target}". The event is {values} in '
            f'"{self.event_column}", and the other patients are censored.'
        )

    def targets(self, labels: Sequence[str]) -> Reals:
        rows = [(float(label.removesuffix(CENSORED_MARK)), not label.endswith(CENSORED_MARK)) for label in labels]
        return np.array(rows, float).reshape(-1, 2)

    def stratum_names(self, targets: Reals) -> list[str]:
        names, events = np.full(len(targets), "event", object), targets[:, 1] > 0
        if (~events).sum() >= BAND_SIZE / 2 or events.sum() < BAND_SIZE / 2:
            names[~events] = "censored"
        if (own := names == "event").sum() >= 2 * BAND_SIZE or (len(own) and own.all()):
            names[own] = np.array(["early event", "late event"])[bands(targets[own, 0], 2)]
        return list(map(str, names))

    def for_population(self, targets: Reals) -> Self:
        return self

    def objective(self, targets: Reals, networks: NetworkKind, train: Indices) -> HazardLoss:
        return HazardLoss(networks, targets, train)

    def _linear_weights(self, features: Reals, targets: Reals) -> Reals:
        return ridge_cox(features, targets)

    def concordance(self, logits: Reals, targets: Reals) -> float | None:
        (value,) = weighted_c_index(score_of(logits), targets)(np.ones((len(targets), 1)))
        return None if np.isnan(value) else float(value)

    def scorer(self, targets: Reals, predictions: Sequence[Prediction]) -> Weighted:
        return weighted_c_index(np.array([own.risk for own in predictions]), targets)

    def _cost(self, targets: Reals) -> Cost:
        return partial_likelihood(targets)

    def _answering(self, scores: Reals, targets: Reals, patients: Indices) -> Self:
        return self.model_copy(update={"cut": float(np.median(scores))})

    def _answer(self, score: float, scatter: float = 0) -> Prediction:
        close = abs(score - self.cut) < max(CLOSE_RISK, scatter)
        return Prediction(
            Status.UNCERTAIN if close else Status.OK,
            HIGHER_RISK if score > self.cut else LOWER_RISK,
            doubt=Doubt.CLOSE if close else None,
            risk=score,
            interval=(score - DEVIATIONS * scatter, score + DEVIATIONS * scatter) if scatter else None,
        )

    def _score(self, prediction: Prediction) -> float:
        assert prediction.risk is not None
        return prediction.risk

    def _patient_target(self, targets: Reals) -> Reals:
        return np.asarray(targets[targets[:, 0].argmax()])

    def _metrics(
        self, targets: Reals, predictions: Sequence[Prediction], resampling: Resampling, brief: bool
    ) -> SurvivalMetrics:
        return measure_survival(targets, predictions, resampling, brief=brief)
