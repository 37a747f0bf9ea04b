"""The hazard of one group of patients against that of the rest."""

import numpy as np
from numpy.typing import NDArray

from slidelight.core.geometry import Indices, Reals
from slidelight.tasks.difference import difference_of, jackknifed
from slidelight.tasks.metrics import Estimate

MAX_LOG_RATIO, STEPS = 10, 25


def hazard_ratio(targets: Reals, inside: NDArray[np.bool_], groups: Indices, inflation: float) -> Estimate | None:
    """Return Cox's ratio, with an interval from a jackknife over the `groups`. None where it is not finite."""
    order = np.argsort(targets[:, 0])
    first, events, own = np.searchsorted(targets[order, 0], targets[order, 0]), targets[order, 1:], inside[order, None]

    def log_ratio(weights: Reals) -> Reals:
        weights, value = weights[order], np.zeros(weights.shape[1])
        ours, theirs = ((weights * side)[::-1].cumsum(axis=0)[::-1][first] for side in (own, ~own))
        for _ in range(STEPS):
            share = np.nan_to_num(ours / (ours + theirs * np.exp(-value)))
            slope, curvature = ((weights * events * term).sum(axis=0) for term in (own - share, share * (1 - share)))
            value += (step := (slope / curvature).clip(-1, 1))
            if not (np.abs(step) > 1e-8).any():
                break
        return np.where(np.abs(value) < MAX_LOG_RATIO, value, np.nan)

    figures = jackknifed([log_ratio], groups)
    if (found := difference_of(figures, np.zeros_like(figures), inflation)) is None:
        return None
    return Estimate(value=np.exp(found.value), low=np.exp(found.low), high=np.exp(found.high))
