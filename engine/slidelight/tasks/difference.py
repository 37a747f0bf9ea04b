"""The difference between two figures of the same slides, with its 95% interval and p-value.

Its variance is the jackknife's: each patient, or site, is left out of both figures in turn. For two AUCs that is
DeLong's test in all but name, and it also serves any other figure, and slides that are not independent.
"""

from collections.abc import Callable, Sequence

import numpy as np

from slidelight.core.geometry import Indices, Reals
from slidelight.tasks.bootstrap import TAIL, WEIGHTS_AT_ONCE
from slidelight.tasks.metrics import Estimate

Scorer = Callable[[Reals], Reals]
"""A figure as a function of the slides' weights [slides, resamples]. It is NaN where a resample cannot have it."""

MAX_GROUPS = 2000
"""Past this many patients, a few are left out at a time."""
MIN_GROUPS = 3


class Difference(Estimate, frozen=True):
    """One figure less another."""

    p: float
    """Two-sided. It is below 0.05 exactly when the interval leaves out 0."""

    @property
    def is_clear(self) -> bool:
        return self.p < 2 * TAIL

    @property
    def interval(self) -> str:
        return f"{self.value:+.3f} ({self.low:+.3f} to {self.high:+.3f})".replace("-", "−")

    def __str__(self) -> str:
        return f"{self.interval}, {p_text(self.p)}"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def jackknifed(repeats: Sequence[Scorer], groups: Indices) -> Reals:
    """Return a figure of all the slides, and then without each group in turn.

    It has a scorer for each repeat of a cross-validation. Repeats are averaged, and add no patients.
    """
    numbers = np.unique(groups, return_inverse=True)[1] % MAX_GROUPS
    turns, step = np.arange(-1, numbers.max() + 1), max(16, WEIGHTS_AT_ONCE // len(groups))
    weights = ((numbers[:, None] != turns[at : at + step]).astype(float) for at in range(0, len(turns), step))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.concatenate([np.mean([score(own) for score in repeats], axis=0) for own in weights])


def difference_of(first: Reals, second: Reals, inflation: float = 1) -> Difference | None:
    """Return one `jackknifed` figure less another, or None if there are too few groups to tell.

    Cross-validated figures also vary with the training slides, by `cross_validation_inflation`.
    """
    from scipy.special import stdtr, stdtrit

    differences, freedom = first - second, len(first) - 2
    if freedom < MIN_GROUPS - 1 or not np.isfinite(differences).all():
        return None
    value, error = differences[0], np.sqrt(differences[1:].var() * freedom * inflation)
    if error < 1e-10:
        return Difference(value=0, low=0, high=0, p=1) if abs(value) < 1e-10 else None
    half = -stdtrit(freedom, TAIL) * error
    return Difference(value=value, low=value - half, high=value + half, p=2 * stdtr(freedom, -abs(value) / error))
