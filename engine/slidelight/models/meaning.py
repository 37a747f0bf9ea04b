"""What a risk group, a number or a grade meant for the patients that a model was tested on, in plain words."""

import math
import re

import numpy as np

from slidelight.core.text import listed
from slidelight.models.model import ModelCard
from slidelight.tasks.numeric.metrics import OrdinalMetrics, RegressionMetrics
from slidelight.tasks.prediction import Prediction, percent
from slidelight.tasks.survival.metrics import Curve, SurvivalMetrics
from slidelight.tasks.survival.task import Survival

FOLLOWED_SHARE = 0.25
"""Survival is quoted at a time to which this share of each group was followed, since a curve's tail is guesswork."""
UNITS_IN_A_YEAR = {"day": 365.25, "week": 52.18, "month": 12, "year": 1}
YEARS = (10, 5, 3, 2, 1)


def uses_covariates(card: ModelCard, prediction: Prediction) -> bool:
    return card.clinical is not None and card.clinical.image_alone not in prediction.notes


def question_text(card: ModelCard, prediction: Prediction) -> str:
    """Say what an answer is of, and from what. It is empty where the classes say it all."""
    if card.clinical and uses_covariates(card, prediction):
        return f"{card.task.question}, from the image with {listed(card.clinical.names)}"
    return card.task.question if card.task.quantity else ""


def meaning_of(card: ModelCard, prediction: Prediction) -> str:
    """It is empty for classes, and where there is no answer."""
    if (validation := card.validation) is None or prediction.prediction is None:
        return ""
    metrics = validation.metrics if uses_covariates(card, prediction) else validation.image or validation.metrics
    match metrics.patients if card.task.kind == "survival" else validation.headline_of(metrics):
        case SurvivalMetrics(curves=curves) if isinstance(card.task, Survival) and prediction.prediction in curves:
            return _of_risk_group(card.task, prediction.prediction, curves)
        case RegressionMetrics(coverage=coverage):
            return f"In the model’s tests, the true value lay within such a range {coverage:.0%} of the time."
        case OrdinalMetrics(accuracy=accuracy) if accuracy:
            return f"In the model’s tests, it gave exactly the right answer {accuracy.value:.0%} of the time."
    return ""


def _of_risk_group(task: Survival, group: str, curves: dict[str, Curve]) -> str:
    followed = min(
        max(time for time, left in zip(own.times, own.at_risk, strict=True) if left >= FOLLOWED_SHARE * own.count)
        for own in curves.values()
    )
    if not followed:
        return ""
    time, when = _landmark(task.target, followed)
    free = {
        name: percent(own.survival[int(np.searchsorted(own.times, time, "right")) - 1]) for name, own in curves.items()
    }
    others = "".join(f", against {share} at {name}" for name, share in free.items() if name != group)
    return (
        f"In the model’s tests, {free[group]} of {curves[group].count:,} patients at {group} were free of the event "
        f"({task.event_column}: {' or '.join(task.event_values)}) {when}{others}."
    )


def _landmark(column: str, latest: float) -> tuple[float, str]:
    """Return a round time no later than `latest`, and its words. Only the column's name can tell its unit."""
    units = [unit for unit in UNITS_IN_A_YEAR if re.search(f"(?<![a-z]){unit}s?(?![a-z])", column.casefold())]
    decade = 10 ** math.floor(math.log10(latest))
    time = max(step * decade for step in (1, 2, 3, 5) if step == 1 or step * decade <= latest)
    if len(units) != 1:
        return time, f"at {time:,g} in “{column}”"
    year = UNITS_IN_A_YEAR[units[0]]
    if years := next((years for years in YEARS if years * year <= latest), None):
        return years * year, f"after {years} year{'s' * (years > 1)}"
    return time, f"after {time:g} {units[0]}{'s' * (time != 1)}"
