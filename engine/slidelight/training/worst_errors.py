"""The slides that a model got most wrong, whatever its task, and what went wrong in words."""

from collections.abc import Sequence

import numpy as np

from slidelight.core.geometry import Reals
from slidelight.tasks.kinds import AnyTask
from slidelight.tasks.numeric.task import values_of
from slidelight.tasks.prediction import percent
from slidelight.tasks.survival.metrics import HIGHER_RISK
from slidelight.training.scored_slides import ScoredSlide, worst_mistakes

FAR_IN_RANK = 0.5
"""A risk is an error where it is out by this share of the cohort."""


def worst_errors(task: AnyTask, slides: Sequence[ScoredSlide]) -> list[ScoredSlide]:
    """Return the wrong answers, the worst first. A number is wrong where the truth lies outside its interval."""
    answered = [slide for slide in slides if slide.prediction is not None]
    if task.kind == "classification" or not answered:
        return worst_mistakes(answered)
    targets = task.targets([slide.label for slide in answered])
    if task.kind == "survival":
        signed = _rank_errors(np.array([slide.risk for slide in answered]), targets)
        errors = np.where([slide.prediction == HIGHER_RISK for slide in answered], signed, -signed)
        wrong = errors >= FAR_IN_RANK
    elif task.kind == "ordinal":
        errors = np.abs(values_of(answered) - targets)
        wrong = np.array([slide.prediction != slide.label for slide in answered])
    else:
        lows, highs = np.array([slide.interval for slide in answered], float).T
        errors, wrong = np.abs(values_of(answered) - targets), (targets < lows) | (targets > highs)
    return [answered[place] for place in np.argsort(-errors, kind="stable") if wrong[place]]


def truth_words(task: AnyTask, label: str) -> str:
    if task.classes:
        return f"labelled {label}"
    (target,) = task.targets([label])
    if task.kind == "survival":
        return f"{'event at' if target[1] else 'no event by'} {target[0]:,g}"
    return f"measured {target:,g}"


def answer_words(task: AnyTask, slide: ScoredSlide) -> str:
    chance = f", {percent(slide.probabilities[slide.prediction or slide.label])}" if task.classes else ""
    verb = "leans to" if slide.uncertain else "predicted" if task.kind == "regression" else "called"
    return f"{verb} {slide.prediction}{chance}"


def _rank_errors(risks: Reals, targets: Reals) -> Reals:
    """Return the share of patients whom each outlasted, by Kaplan and Meier, less the share with a higher risk.

    A censored patient outlasted at least so many, and so cannot have had the event too early.
    """
    times, events = targets[:, 0], targets[:, 1] > 0
    distinct, places, counts = np.unique(times, return_inverse=True, return_counts=True)
    at_risk = counts[::-1].cumsum()[::-1]
    outlasted = 1 - np.cumprod(1 - np.bincount(places, events, len(distinct)) / at_risk)[places]
    errors = outlasted - (1 - np.searchsorted(np.sort(risks), risks, "right") / len(risks))
    return np.asarray(np.where(events, errors, errors.clip(0)))
