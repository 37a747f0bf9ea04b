"""A task that is answered from one score, which blends a network's with its linear baseline's."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import FiniteFloat

from slidelight.core.errors import UsageError
from slidelight.core.geometry import Coords, Floats, Indices, Reals
from slidelight.core.groups import grouped
from slidelight.mil.neighbours import Neighbours
from slidelight.mil.network import sigmoid
from slidelight.tasks.bootstrap import Resampling
from slidelight.tasks.metrics import Breakdown
from slidelight.tasks.prediction import Prediction
from slidelight.tasks.scored.objective import score_of
from slidelight.tasks.task import HeldOutScores, NetworkKind, Operation, Targets, Task, stacked

Cost = Callable[[Reals], tuple[float, Reals]]
"""From the slides' scores to their negative log-likelihood, and its slope in each score."""

MIN_WEIGHT = 0.02
"""A model that has learnt nothing is flattened, never turned upside down."""
WEIGHT_DEVIATIONS = (3.0, 1.0)
"""The prior on the sum of the two weights, and on their difference. Very few slides leave the blend an even one, as do
scores that nearly agree: the difference is narrowed by the share of one score that the other does not explain."""
PRIOR_FREEDOM = 3
"""The prior is Student's, whose heavy tails let a score that is plainly useless go."""
MARKED_SHARE = 0.15
"""Of all held-out tiles, this share is marked as raising the answer, and as many as lowering it."""
TYPICAL_LOGIT = 3.0
"""The middle tile lies this far below either threshold, at 5%."""
TILE_QUANTILES = (np.arange(20) + 0.5) / 20
BAND_SIZE = 10


class ScoredTask(Task, frozen=True):
    BREAKDOWN: ClassVar[type[Breakdown[Any]]]
    blend: tuple[FiniteFloat, FiniteFloat] = (1, 0)
    """The weights of the network's score and of the baseline's."""
    offset: FiniteFloat = 0
    tile_limits: tuple[FiniteFloat, FiniteFloat] = (-1, 1)
    """A tile's score lowers the answer below the first, and raises it above the second."""

    @property
    def columns(self) -> tuple[str, ...]:
        return f"lowers {self.quantity}", f"raises {self.quantity}"

    @abstractmethod
    def _linear_weights(self, features: Reals, targets: Targets) -> Reals: ...

    @abstractmethod
    def _cost(self, targets: Targets) -> Cost: ...

    @abstractmethod
    def _answering(self, scores: Reals, targets: Targets, patients: Indices) -> Self:
        """Fit what turns a score into an answer, given held-out slides' scores, whose mean is 0."""

    @abstractmethod
    def _answer(self, score: float, scatter: float = 0) -> Prediction:
        """`scatter` is the deviation of the score among the folds' networks."""

    @abstractmethod
    def _score(self, prediction: Prediction) -> float:
        """Return the score that gave an answer."""

    @abstractmethod
    def _metrics(self, targets: Targets, predictions: Sequence[Prediction], resampling: Resampling, brief: bool) -> Any:
        """A `brief` one has nothing to plot."""

    def strata(self, targets: Targets) -> Indices:
        return np.unique(self.stratum_names(targets), return_inverse=True)[1]

    def fit_baseline(self, means: Reals, targets: Targets) -> tuple[Reals, Reals]:
        """Its scores have a deviation of 1. Folds choose very different penalties, and one blend must suit them all."""
        weights = self._linear_weights(means, targets)
        scores = means @ weights
        deviation = scores.std() or 1
        return weights[None] / deviation, np.array([-scores.mean() / deviation])

    def require_possible(self, operation: Operation) -> None:
        if operation.sensitivity or operation.vote:
            raise UsageError("A sensitivity, or a vote of the folds, can be set only for classes.")

    def calibrated(
        self, held_out: Sequence[HeldOutScores], networks: NetworkKind, operation: Operation, *, whole: bool = True
    ) -> Self:
        task = self._blended(held_out, (True, networks.clinical or not networks.published))
        if not (whole and (summaries := [one.tiles for one in held_out if one.tiles is not None])):
            return task
        low, high = np.quantile(summaries, [MARKED_SHARE, 1 - MARKED_SHARE]).tolist()
        return task.model_copy(update={"tile_limits": (low, max(high, low + 1e-6))})

    def baseline(self, held_out: Sequence[HeldOutScores]) -> Self:
        return self._blended(held_out, (False, True))

    def _blended(self, held_out: Sequence[HeldOutScores], used: tuple[bool, bool]) -> Self:
        from scipy.optimize import minimize

        logits, targets, patients = stacked(held_out, len(self.columns))
        streams, cost = score_of(logits), self._cost(targets)
        centre, deviation = streams.mean(axis=0), streams.std(axis=0)
        live = np.array(used) & (deviation > 1e-9)
        standard = (streams - centre)[:, live] / deviation[live]
        unexplained = max(1 - standard.prod(axis=1).mean() ** 2, 1e-4)
        deviations = np.array(WEIGHT_DEVIATIONS) * (1, np.sqrt(unexplained))
        priors = (np.array([(1, 1), (1, -1)]) / deviations[:, None])[: live.sum(), live]

        def penalised(weights: Reals) -> tuple[float, Reals]:
            value, slopes = cost(standard @ weights)
            moved, short = priors @ weights, max(MIN_WEIGHT - weights.sum(), 0)
            value += (PRIOR_FREEDOM + 1) / 2 * np.log1p(moved**2 / PRIOR_FREEDOM).sum() + 1e5 * short**2
            pull = (PRIOR_FREEDOM + 1) * moved / (PRIOR_FREEDOM + moved**2)
            return value, slopes @ standard + pull @ priors - 2e5 * short

        blend = np.zeros(2)
        if live.any():
            start, bounds = np.full(live.sum(), 0.3), [(0, None)] * live.sum()
            blend[live] = minimize(penalised, start, jac=True, method="L-BFGS-B", bounds=bounds).x / deviation[live]
        task = self.model_copy(update={"blend": tuple(blend.tolist()), "offset": -float(centre @ blend)})
        return task._answering((streams - centre) @ blend, targets, patients)

    def predict(self, logits: Reals, networks: NetworkKind) -> Prediction:
        scores = score_of(logits) @ self.blend + self.offset
        return self._answer(float(scores.mean()), float(scores.std(ddof=1)) if len(scores) > 1 else 0)

    def logits_of(self, prediction: Prediction) -> Reals:
        return np.array([0, self._score(prediction)])

    def pooled(self, predictions: Sequence[Prediction]) -> Prediction:
        return self._answer(float(np.mean([self._score(own) for own in predictions])))

    def notes(self, prediction: Prediction) -> Iterator[str]:
        return iter(())

    def tile_scores(self, logits: Floats, coords: Coords | None, side_px: int | None, networks: NetworkKind) -> Floats:
        scores, (low, high) = _smoothed(logits, coords, side_px), self.tile_limits
        beyond = np.column_stack([low - scores, scores - high]) / (high - low) * 2 * TYPICAL_LOGIT
        return np.asarray(sigmoid(beyond), np.float32)

    def tile_summary(self, logits: Floats, coords: Coords | None, side_px: int | None) -> Reals:
        return np.quantile(_smoothed(logits, coords, side_px), TILE_QUANTILES).astype(float)

    def findings(self, logits: Floats, target: Any) -> tuple[int, Floats] | None:
        return None

    def by_patient(
        self, targets: Targets, predictions: Sequence[Prediction], tasks: Sequence[Self], patients: Indices
    ) -> list[tuple[Indices, Any, Prediction]]:
        return [
            (np.array(own), self._patient_target(targets[own]), tasks[own[0]].pooled([predictions[row] for row in own]))
            for own in grouped((patient, row) for row, patient in enumerate(patients.tolist())).values()
        ]

    def measure(
        self,
        targets: Targets,
        predictions: Sequence[Prediction],
        tasks: Sequence[Self],
        resampling: Resampling,
        sites: Sequence[str | None] = (),
    ) -> Any:
        answers = [own if own.prediction else task.pooled([own]) for task, own in zip(tasks, predictions, strict=True)]
        by_slide = by_patient = self._metrics(targets, answers, resampling, False)
        if len(np.unique(resampling.patients)) < len(answers):
            rows, truth, pooled = zip(*self.by_patient(targets, answers, tasks, resampling.patients), strict=True)
            by_patient = self._metrics(np.array(truth), pooled, _among(resampling, [own[0] for own in rows]), False)
        within = replace(resampling, groups=None, groups_are_sites=False) if resampling.groups_are_sites else resampling
        by_site = grouped((site, row) for row, site in enumerate(sites) if site)
        return self.BREAKDOWN(
            slides=by_slide,
            patients=by_patient,
            sites={
                site: self._metrics(targets[own], [answers[row] for row in own], _among(within, own), True)
                for site, own in sorted(by_site.items())
                if len(by_site) > 1
            },
        )

    def _patient_target(self, targets: Targets) -> Any:
        return targets[0] if (targets == targets[0]).all() else targets.mean(axis=0)


def bands(values: Reals, most: int) -> Indices:
    """Number from 0 up to `most` bands of about equal size. Equal values stay together, unless nearly all are equal."""
    count = min(max(len(values) // BAND_SIZE, 2), most)
    ranks = np.searchsorted(np.sort(values), values) + np.searchsorted(np.sort(values), values, "right")
    numbers = np.unique(ranks * count // (2 * len(values)), return_inverse=True)[1]
    if numbers.any() and np.bincount(numbers).min() >= min(BAND_SIZE / 2, len(values) // 2):
        return numbers
    return np.argsort(np.argsort(values, kind="stable")) * count // len(values)


def _among(resampling: Resampling, rows: list[int]) -> Resampling:
    groups = resampling.groups
    return replace(resampling, patients=resampling.patients[rows], groups=None if groups is None else groups[rows])


def _smoothed(logits: Floats, coords: Coords | None, side_px: int | None) -> Floats:
    scores = score_of(logits)[:, None]
    return np.asarray(scores if coords is None or not side_px else Neighbours(coords / side_px).mean(scores))[:, 0]
