"""Repeated cross-validation: the same patients in other folds, so that no one lucky split decides the figures."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from slidelight.core.progress import Progress
from slidelight.tasks.metrics import Estimate
from slidelight.training.differences import Repeats, rival_differences
from slidelight.training.plan import MAX_SEED
from slidelight.training.records import Training
from slidelight.training.scored_slides import ScoredSlide

T = TypeVar("T")


def each_repeat(train: Callable[[int, int, Progress], T], repeats: int, seed: int, progress: Progress) -> list[T]:
    """Call `train` with each repeat's number from 0, its seed and its progress. Only the first reports details."""
    done = []
    for number in range(repeats):
        label = f"Repeat {number + 1} of {repeats}" if number else ""
        part = progress.part(number / repeats, (number + 1) / repeats, label)
        done.append(train(number, (seed + number) % (MAX_SEED + 1), part.without_details() if number else part))
    return done


def aligned(repeats: Repeats) -> list[list[ScoredSlide]]:
    """Return the slides that every repeat scored, in the order of their names."""
    by_name = [{slide.name: slide for slide in slides} for slides in repeats]
    names = sorted(set(by_name[0]).intersection(*by_name))
    return [[slides[name] for name in names] for slides in by_name]


def over_repeats(trainings: Sequence[Training]) -> Training:
    """Give the first repeat's model the mean of every repeat's figures."""
    first, card = trainings[0], trainings[0].model.card
    if len(trainings) == 1:
        return first
    assert card.settings is not None
    validations = [validation for one in trainings if (validation := one.model.card.validation)]
    mean, scored = mean_of(validations), aligned([one.held_out for one in trainings])
    update = {
        "scheme": f"{len(trainings)} repeats of {mean.scheme}" if first.held_out[0].fold else mean.scheme,
        "repeats": tuple(one.headline.chief.value for one in validations if one.headline.chief),
        "differences": rival_differences(card.task, scored, mean.metrics, mean.per_patient),
    }
    settings = replace(card.settings, repeats=len(trainings))
    return replace(first, model=first.model.changed(validation=mean.model_copy(update=update), settings=settings))


def mean_of(repeats: Sequence[T]) -> T:
    """Return the first, with each `Estimate` within it the mean over all of them.

    The ends of the intervals are averaged too. Repeats add no patients, so they make no interval narrower.
    """
    first: Any = repeats[0]
    others: list[Any] = [one for one in repeats if type(one) is type(first)]
    if type(first) is Estimate:
        return cast(T, Estimate(**{end: fmean(getattr(one, end) for one in others) for end in Estimate.model_fields}))
    if isinstance(first, BaseModel) and not isinstance(first, Estimate):
        return cast(T, first.model_copy(update=mean_of([dict(one) for one in others])))
    if isinstance(first, dict):
        return cast(T, {key: mean_of([one[key] for one in others if key in one]) for key in first})
    return repeats[0]
