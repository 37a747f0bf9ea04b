"""How the outcome follows a predicted risk or number: its calibration, hazard ratios and survival curves."""

from collections.abc import Callable, Sequence

import numpy as np

from slidelight.core.geometry import Reals
from slidelight.core.groups import grouped
from slidelight.tasks.difference import Scorer, difference_of, jackknifed
from slidelight.tasks.metrics import Estimate
from slidelight.tasks.numeric.task import values_of
from slidelight.tasks.prediction import Prediction
from slidelight.tasks.survival.metrics import HIGHER_RISK, RISK_GROUPS, Curve, kaplan_meier
from slidelight.tasks.survival.risk_sets import weighted_log_ratio
from slidelight.tasks.task import Task
from slidelight.training.differences import Repeats, groups_of
from slidelight.training.scored_slides import ScoredSlide

Terms = Callable[[Sequence[ScoredSlide]], list[Reals]]
NUDGE = 0.01
"""The share of a patient's weight that is taken away, to find their influence on a fit."""


def of_numbers(targets: Reals, repeats: Repeats, inflation: float) -> dict[str, Estimate | None]:
    """Return the slope of the true values on the predicted ones, and the intercept with that slope held at 1."""

    def slope(values: Reals) -> Scorer:
        values = values - values[0]

        def fitted(weights: Reals) -> Reals:
            x, y, xy, xx = np.array([values, targets, values * targets, values**2]) @ weights / weights.sum(axis=0)
            return np.asarray((xy - x * y) / (xx - x**2))

        return fitted

    def intercept(values: Reals) -> Scorer:
        return lambda weights: (targets - values) @ weights / weights.sum(axis=0)

    return {
        name: _estimate([fit(values_of(slides)) for slides in repeats], repeats, inflation)
        for name, fit in {"calibration_slope": slope, "calibration_intercept": intercept}.items()
    }


def of_risks(targets: Reals, repeats: Repeats, inflation: float, *, by_site: bool) -> dict[str, Estimate | None]:
    """Return Cox's slope on the risk, and the hazard ratios of the higher risk group and of a deviation of the risk.

    With covariates there are also the image's own, alone and adjusted for the risk that the covariates give.

    Leaving out one long survivor can move a Cox fit far beyond its true error, so patients are only nudged, which gives
    the usual robust variance. That is too small for a few large sites, which are left out whole.
    """

    def coefficient(terms: Terms) -> Estimate | None:
        fits = [weighted_log_ratio(targets, np.column_stack(terms(slides))) for slides in repeats]
        return _estimate(fits if by_site else list(map(_linearised, fits)), repeats, inflation)

    def deviations(*rivals: str) -> Terms:
        def terms(slides: Sequence[ScoredSlide]) -> list[Reals]:
            risks = (_risks([one.rivals[name] if name else one for one in slides]) for name in rivals)
            return [own / (own.std() or 1) for own in risks]

        return terms

    ratios: dict[str, Terms] = {
        "higher_risk": lambda slides: [np.array([one.prediction == HIGHER_RISK for one in slides], float)],
        "risk": deviations(""),
    }
    if all({"image", "clinical"} <= one.rivals.keys() for slides in repeats for one in slides):
        ratios |= {"image": deviations("image"), "image_adjusted": deviations("image", "clinical")}
    return {"calibration_slope": coefficient(lambda slides: [_risks(slides)])} | {
        name: (own := coefficient(terms)) and Estimate(**{end: np.exp(min(log, 99)) for end, log in own})
        for name, terms in ratios.items()
    }


def exact_curves(task: Task, slides: Sequence[ScoredSlide]) -> dict[str, Curve]:
    """Return each risk group's Kaplan-Meier curve, with a step at every event."""
    labels = grouped((slide.prediction, slide.label) for slide in slides)
    return {name: kaplan_meier(task.targets(labels[name])) for name in RISK_GROUPS if name in labels}


def _linearised(fit: Scorer) -> Scorer:
    def fitted(weights: Reals) -> Reals:
        whole = fit(np.ones((len(weights), 1)))
        return np.asarray(whole + (fit(1 + NUDGE * (weights - 1)) - whole) / NUDGE)

    return fitted


def _risks(predictions: Sequence[Prediction]) -> Reals:
    return np.array([own.risk for own in predictions], float)


def _estimate(scorers: Sequence[Scorer], repeats: Repeats, inflation: float) -> Estimate | None:
    figures = jackknifed(scorers, groups_of(repeats[0]))
    found = difference_of(figures, np.zeros_like(figures), inflation)
    return found and Estimate(value=found.value, low=found.low, high=found.high)
