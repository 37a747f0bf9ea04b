"""Cox regression and the log-rank statistic, as functions of the weights that a jackknife gives the patients."""

import numpy as np
from numpy.typing import NDArray

from slidelight.core.geometry import Reals
from slidelight.tasks.scored.ranks import Weighted

STEPS, TOLERANCE = 25, 1e-4


def weighted_log_ratio(targets: Reals, terms: Reals) -> Weighted:
    """Return Cox's coefficient of the first of the `terms` [patients, terms], with Breslow's ties. It may be NaN."""
    terms, sets = terms - terms.mean(axis=0), _RiskSets(targets)

    def fitted(weights: Reals, start: Reals) -> Reals:
        values, events = np.tile(start, (weights.shape[1], 1)), weights[sets.events]
        for _ in range(STEPS):
            risks = weights * np.exp((terms @ values.T).clip(-100, 100))
            total = sets.sums(risks)
            means = np.array([sets.sums(risks * own[:, None]) / total for own in terms.T])
            shares = events / total
            squares = [[(shares * sets.sums(risks * (a * b)[:, None])).sum(axis=0) for a in terms.T] for b in terms.T]
            curvature = np.transpose(squares) - np.einsum("aer,ber->rab", means * events, means)
            slope = events.T @ terms[sets.events] - (means * events).sum(axis=1).T
            values += (step := (np.linalg.pinv(curvature) @ slope[..., None])[..., 0].clip(-1, 1))
            if np.abs(step).max() < TOLERANCE:
                break
        is_known = (np.linalg.eigvalsh(curvature)[:, 0] > 1e-8) & (np.abs(step).max(axis=1) < TOLERANCE)
        return np.where(is_known[:, None], values, np.nan)

    (whole,) = np.nan_to_num(fitted(np.ones((len(terms), 1)), np.zeros(terms.shape[1])))
    return lambda weights: fitted(weights, whole)[:, 0]


def weighted_log_rank(targets: Reals, inside: NDArray[np.bool_]) -> Weighted:
    """Return a group's events less those expected of it, as a share of all events."""
    sets = _RiskSets(targets)

    def excess(weights: Reals) -> Reals:
        events, expected = weights[sets.events], sets.sums(weights * inside[:, None]) / sets.sums(weights)
        return np.asarray((events * (inside[sets.events, None] - expected)).sum(axis=0) / events.sum(axis=0))

    return excess


class _RiskSets:
    def __init__(self, targets: Reals) -> None:
        self.events, self._order = np.flatnonzero(targets[:, 1]), np.argsort(-targets[:, 0])
        self._last = np.searchsorted(-targets[self._order, 0], -targets[self.events, 0], "right") - 1

    def sums(self, values: Reals) -> Reals:
        """Sum over those at risk at each event. Where nobody is, it is too small to count, yet can divide."""
        return np.asarray(values[self._order].cumsum(axis=0)[self._last] + 1e-200)
