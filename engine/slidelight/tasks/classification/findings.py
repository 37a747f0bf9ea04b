"""Measure one finding: its precision and recall, its net benefit, and the slope and intercept of its calibration."""

import numpy as np
from numpy.typing import NDArray

from slidelight.core.geometry import Indices, Reals
from slidelight.mil.network import sigmoid
from slidelight.tasks.bootstrap import TAIL, estimate
from slidelight.tasks.classification.metrics import Finding
from slidelight.tasks.difference import MIN_GROUPS
from slidelight.tasks.metrics import Estimate

CURVE_POINTS = 200
THRESHOLDS = np.arange(1, 100) / 100
LEAST_PROBABILITY = 1e-12


def finding_of(
    chances: Reals,
    present: NDArray[np.bool_],
    sensitivity: Estimate,
    specificity: Estimate,
    groups: Indices,
    cases: int,
    inflation: float,
) -> Finding:
    """`cases` is how many independent positives there are, and `inflation` what cross-validation adds to a variance."""
    from sklearn.metrics import average_precision_score, precision_recall_curve

    precision, recall, _ = precision_recall_curve(present, chances)
    slope, intercept = calibration_line(chances, present, groups, inflation)
    return Finding(
        prevalence=present.mean(),
        sensitivity=sensitivity,
        specificity=specificity,
        average_precision=estimate(
            min(average_precision_score(present, chances), 1), cases / inflation, is_count=False
        ),
        calibration_slope=slope,
        calibration_intercept=intercept,
        precision_recall=curve_points(recall[::-1], precision[::-1]),
        net_benefit=curve_points(THRESHOLDS, net_benefit(chances, present, THRESHOLDS)),
    )


def curve_points(across: Reals, up: Reals) -> tuple[tuple[float, float], ...]:
    """Thin a curve to what a plot can show."""
    kept = np.unique(np.linspace(0, len(across) - 1, CURVE_POINTS).round().astype(int))
    return tuple((x, y) for x, y in np.column_stack([across, up])[kept].round(5).tolist())


def net_benefit(chances: Reals, present: NDArray[np.bool_], thresholds: Reals) -> Reals:
    """Return the true positives per slide at each threshold, less the false ones weighed by its odds."""
    found, mistaken = (side.sum() - np.searchsorted(np.sort(chances[side]), thresholds) for side in (present, ~present))
    return np.asarray((found - mistaken * thresholds / (1 - thresholds)) / len(chances))


def calibration_line(
    chances: Reals, present: NDArray[np.bool_], groups: Indices, inflation: float = 1
) -> tuple[Estimate | None, Estimate | None]:
    """Return the slope of the outcome on the predicted log odds, and the intercept with that slope held at 1."""
    from scipy.optimize import brentq
    from scipy.special import logit
    from sklearn.linear_model import LogisticRegression

    if len(np.unique(groups)) < MIN_GROUPS:
        return None, None
    odds, ones = logit(chances.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)), np.ones(len(chances))
    shift = brentq(lambda shift: sigmoid(odds + shift).mean() - present.mean(), -100, 100)
    intercept = _clustered(shift, ones[:, None], sigmoid(odds + shift), present, groups, inflation)
    if odds[present].min() >= odds[~present].max() or odds[present].max() <= odds[~present].min():
        return None, intercept
    scaled = (odds[:, None] - odds.mean()) / odds.std()
    fit = LogisticRegression(C=np.inf, tol=1e-8, max_iter=1000).fit(scaled, present)
    terms, fitted = np.column_stack([odds - odds.mean(), ones]), fit.predict_proba(scaled)[:, 1]
    return _clustered(fit.coef_[0, 0] / odds.std(), terms, fitted, present, groups, inflation), intercept


def _clustered(
    value: float, terms: Reals, fitted: Reals, present: NDArray[np.bool_], groups: Indices, inflation: float
) -> Estimate:
    """Give a logistic regression's first coefficient its sandwich interval, or the model's own if that is wider."""
    from scipy.special import stdtrit

    inverse = np.linalg.pinv(terms.T * (fitted * (1 - fitted)) @ terms)[0]
    influence = np.bincount(np.unique(groups, return_inverse=True)[1], terms @ inverse * (present - fitted))
    variance = max((influence**2).sum() * len(influence) / (len(influence) - 1), inverse[0]) * inflation
    half = -stdtrit(len(influence) - 1, TAIL) * np.sqrt(variance)
    return Estimate(value=value, low=value - half, high=value + half)
