"""Paired differences between models that scored the same slides."""

from collections.abc import Sequence

import numpy as np

from slidelight.core.geometry import Indices
from slidelight.tasks.bootstrap import cross_validation_inflation
from slidelight.tasks.difference import Difference, Scorer, difference_of, jackknifed
from slidelight.tasks.kinds import AnyBreakdown
from slidelight.tasks.task import Task
from slidelight.training.patient_answers import headline_slides
from slidelight.training.scored_slides import ScoredSlide

Repeats = Sequence[Sequence[ScoredSlide]]
"""The same slides in the same order, once for each repeat of a cross-validation."""


def rival_differences(
    task: Task, repeats: Repeats, metrics: AnyBreakdown, per_patient: bool = False
) -> dict[str, Difference]:
    """Return the model's chief figure less that of each rival, such as its baseline. `metrics` are the model's."""
    repeats = [headline_slides(slides, per_patient) for slides in repeats]
    slides, groups = repeats[0], groups_of(repeats[0])
    rivals = [name for name in slides[0].rivals if all(name in one.rivals for each in repeats for one in each)]
    own, inflation = jackknifed(scorers(task, repeats), groups), inflation_of(slides, [metrics])
    found = {name: difference_of(own, jackknifed(scorers(task, repeats, name), groups), inflation) for name in rivals}
    return {name: difference for name, difference in found.items() if difference}


def scorers(task: Task, repeats: Repeats, rival: str | None = None) -> list[Scorer]:
    """Return each repeat's chief figure, the model's or a `rival`'s, as a function of the slides' weights."""
    targets = task.targets([slide.label for slide in repeats[0]])
    return [task.scorer(targets, [one.rivals[rival] if rival else one for one in slides]) for slides in repeats]


def groups_of(slides: Sequence[ScoredSlide]) -> Indices:
    return np.array([slide.group for slide in slides])


def inflation_of(slides: Sequence[ScoredSlide], metrics: Sequence[AnyBreakdown]) -> float:
    """Return what cross-validation adds to the variance of a difference between models with these `metrics`."""
    skills = [own.skill.concordance.value for own in metrics if own.skill]
    return cross_validation_inflation(float(np.mean(skills))) if slides[0].fold and skills else 1
