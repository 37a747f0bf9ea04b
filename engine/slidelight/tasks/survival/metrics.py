"""A survival model's metrics."""

import warnings
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from slidelight.core.geometry import Reals
from slidelight.tasks.bootstrap import Resampling
from slidelight.tasks.difference import difference_of, jackknifed
from slidelight.tasks.metrics import Breakdown, Estimate, Metrics, Skill
from slidelight.tasks.prediction import Prediction
from slidelight.tasks.scored.intervals import Intervals
from slidelight.tasks.scored.ranks import Weighted, weighted_concordance
from slidelight.tasks.survival.risk_sets import weighted_log_rank

RISK_GROUPS = LOWER_RISK, HIGHER_RISK = "lower risk", "higher risk"
CURVE_STEPS = 100
CASES_PER_EVENT = 3
"""By chance alone, a c-index varies as much as a proportion of about this many cases for each event."""
STRONG_C_INDEX = 0.75


class Curve(BaseModel, frozen=True):
    """Kaplan and Meier's estimate for one group. A model's is at evenly spaced times, so holds no patient's own."""

    count: int
    events: int
    times: tuple[float, ...]
    survival: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    at_risk: tuple[int, ...]

    @property
    def median(self) -> float | None:
        """None where it is not reached."""
        return next((time for time, share in zip(self.times, self.survival, strict=True) if share <= 0.5), None)


class SurvivalMetrics(Metrics, frozen=True):
    TITLES: ClassVar = {"c_index": "C-index"}
    events: int
    c_index: Estimate | None
    """Harrell's. None with no pair whose order is known."""
    curves: dict[str, Curve] = Field(default_factory=dict)
    """By risk group. Each patient's group was cut on other patients."""
    log_rank_p: float | None = None

    def plain(self) -> dict[str, object]:
        groups = {name: {"count": curve.count, "events": curve.events} for name, curve in self.curves.items()}
        return super().plain() | {"events": self.events, "risk_groups": groups, "log_rank_p": self.log_rank_p}


class SurvivalBreakdown(Breakdown[SurvivalMetrics], frozen=True):
    @property
    def skill(self) -> Skill | None:
        if (own := self.patients.c_index) is None:
            return None
        in_words = f"Of two test patients, it picked the one with the earlier event {own.value:.0%} of the time"
        return Skill(own, f"{in_words}; guessing gives 50%.", own.low >= STRONG_C_INDEX, self.patients.events, True)


def weighted_c_index(risks: Reals, targets: Reals) -> Weighted:
    return weighted_concordance(-risks, targets[:, 0], targets[:, 1] > 0)


def measure_survival(
    targets: Reals, predictions: Sequence[Prediction], resampling: Resampling, *, brief: bool
) -> SurvivalMetrics:
    risks, events = np.array([own.risk for own in predictions]), targets[:, 1] > 0
    intervals = Intervals({"concordance": weighted_c_index(risks, targets)}, resampling)
    c_index = intervals.share("concordance", CASES_PER_EVENT * len(np.unique(resampling.patients[events])))
    metrics = SurvivalMetrics(count=len(targets), events=int(events.sum()), c_index=c_index)
    if brief or not events.any():
        return metrics
    times, groups = _round_steps(targets[:, 0].max()), np.array([own.prediction for own in predictions])
    curves = {
        name: kaplan_meier(own, times[: np.searchsorted(times, own[:, 0].max()) + 1])
        for name in RISK_GROUPS
        if len(own := targets[groups == name])
    }
    p = _log_rank_p(targets, groups == HIGHER_RISK, resampling, intervals.inflation) if len(curves) == 2 else None
    return metrics.model_copy(update={"curves": curves, "log_rank_p": p})


def _log_rank_p(targets: Reals, higher: NDArray[np.bool_], resampling: Resampling, inflation: float) -> float | None:
    """Where a patient has several rows, or sites are the unit, the variance is a jackknife's over those."""
    from scipy.special import ndtr
    from scipy.stats import CensoredData, logrank

    units = resampling.patients if resampling.groups is None else resampling.groups
    if len(np.unique(units)) < len(units):
        excess = jackknifed([weighted_log_rank(targets, higher)], units)
        found = difference_of(excess, np.zeros_like(excess), inflation)
        return found.p if found else None
    sides = (CensoredData.right_censored(targets[own, 0], targets[own, 1] == 0) for own in (higher, ~higher))
    with np.errstate(invalid="ignore", divide="ignore"):
        z = logrank(*sides).statistic
    return float(2 * ndtr(-abs(z) / np.sqrt(inflation))) if np.isfinite(z) else None


def _round_steps(longest: float) -> Reals:
    """Return 100 to 250 times, a round step apart, that reach the longest."""
    decade = 10 ** np.floor(np.log10(max(longest, 1e-9) / CURVE_STEPS))
    step = max(size * decade for size in (1, 2, 5) if size == 1 or size * decade * CURVE_STEPS <= longest)
    return np.asarray(np.arange(np.ceil(longest / step) + 1) * step)


def kaplan_meier(targets: Reals, times: Reals | None = None) -> Curve:
    """By default, at 0 and at every patient's own time, which no model file may hold."""
    from scipy.stats import CensoredData, ecdf

    times = np.unique([0, *targets[:, 0]]) if times is None else times
    function = ecdf(CensoredData.right_censored(targets[:, 0], targets[:, 1] == 0)).sf
    with warnings.catch_warnings(action="ignore"):  # The interval has no width where the curve is at 0 or 1.
        limits = function.confidence_interval(method="log-log")
    survival = function.evaluate(times)
    low, high = (
        np.where(np.isnan(own := limit.evaluate(times)), survival, own).round(4).tolist()
        for limit in (limits.low, limits.high)
    )
    return Curve(
        count=len(targets),
        events=int(targets[:, 1].sum()),
        times=times.tolist(),
        survival=survival.round(4).tolist(),
        low=low,
        high=high,
        at_risk=(len(targets) - np.searchsorted(np.sort(targets[:, 0]), times)).tolist(),
    )
