"""Paired differences between models that scored the same slides."""

from collections.abc import Sequence

import numpy as np

from slidelight.tasks.bootstrap import cross_validation_inflation
from slidelight.tasks.difference import Difference, Scorer, paired_difference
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
    slides, own = repeats[0], scorers(task, repeats)
    rivals = [name for name in slides[0].rivals if all(name in one.rivals for each in repeats for one in each)]
    found = {name: difference_on(slides, own, scorers(task, repeats, name), [metrics]) for name in rivals}
    return {name: difference for name, difference in found.items() if difference}


def scorers(task: Task, repeats: Repeats, rival: str | None = None) -> list[Scorer]:
    """Return each repeat's chief figure, the model's or a `rival`'s, as a function of the slides' weights."""
    targets = task.targets([slide.label for slide in repeats[0]])
    return [task.scorer(targets, [one.rivals[rival] if rival else one for one in slides]) for slides in repeats]


def difference_on(
    slides: Sequence[ScoredSlide], first: Sequence[Scorer], second: Sequence[Scorer], metrics: Sequence[AnyBreakdown]
) -> Difference | None:
    """Return one figure of these slides less another. `metrics` are those of the models concerned."""
    skills = [own.skill.concordance.value for own in metrics if own.skill]
    inflation = cross_validation_inflation(float(np.mean(skills))) if slides[0].fold and skills else 1
    return paired_difference(first, second, np.array([slide.group for slide in slides]), inflation)
