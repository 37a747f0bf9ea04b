"""Make one model of several that were cross-validated on the same folds, each with its own scale and encoder."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from slidelight.cohorts.cohort import Cohort
from slidelight.tasks.task import HeldOutScores
from slidelight.tasks.verdict import CHANCE
from slidelight.training.plan import FoldPlan
from slidelight.training.recipe_choice import AS_GOOD, chosen_members, concordance_of, lesions_are_small
from slidelight.training.records import Fitted
from slidelight.training.validation import Judged, assess, cross_fitted

SMALL_LESIONS = "The finding is small, so each tile is judged together with its neighbours."


def averaged(cohort: Cohort, plan: FoldPlan, candidates: Sequence[Fitted]) -> Fitted:
    """Average the good candidates, which come finest first. Each fold is judged on those that the other folds chose."""
    first = candidates[0].model.card
    assert first.settings is not None
    question, operation = cohort.task.for_population(plan.targets[plan.developed_on]), first.settings.operation
    usual = len(candidates)
    mpps = [recipe.tiles.mpp if (recipe := one.model.card.recipe) else None for one in candidates]
    finest = range(mpps.count(mpps[0]) if question.negative is not None else 1)
    candidates = [*candidates, *(candidates[number].for_small_lesions or candidates[number] for number in finest)]
    card, by_candidate = first.model_copy(update={"task": question}), [one.scores for one in candidates]

    def chosen(scores: Sequence[Sequence[HeldOutScores]]) -> list[int]:
        """The finest scale leads, with its first encoder unless another is clearly better there."""
        forms = [usual + n if lesions_are_small(question, scores[n], scores[usual + n]) else n for n in finest]
        estimates = [concordance_of(question, scores[form]) for form in forms]
        better = [n for n, own in enumerate(estimates) if own.low > CHANCE and own.value > estimates[0].value + AS_GOOD]
        lead = max(better, key=lambda number: estimates[number].value, default=0)
        numbers = [forms[lead], *(number for number in range(usual) if number != lead)]
        return [numbers[place] for place in chosen_members(question, [scores[number] for number in numbers])]

    def joined(scores: Sequence[Sequence[HeldOutScores]], members: Sequence[int]) -> list[HeldOutScores]:
        return [
            replace(own[0], logits=np.concatenate([one.logits for one in own]), members=len(members))
            for own in zip(*(scores[member] for member in members), strict=True)
        ]

    members = chosen(by_candidate)
    held_out = joined(by_candidate, members)
    tested = joined([one.test_scores for one in candidates], members)
    task = question.calibrated(held_out, card.network_kind, operation)
    if plan.test is None:
        judged = []
        for fold in range(len(plan.folds)):
            own = {one.patient for one in held_out if one.fold == fold}
            others = [[one for one in scores if one.patient not in own] for scores in by_candidate]
            judged += cross_fitted(question, card.network_kind, joined(by_candidate, chosen(others)), operation, [fold])
    else:
        baseline = question.baseline(held_out)
        judged = [Judged(one, task, baseline) for one in tested]
    validation, slides = assess(cohort, card, judged, plan.independent, first.seed or 0, plan.bags, **plan.facts)
    main, *others_kept = (candidates[member] for member in members)
    model = main.model.changed(task=task, validation=validation).with_members([one.model for one in others_kept])
    if model.card.small_lesions:
        model = model.changed(choice=SMALL_LESIONS)
    return Fitted(model, slides, main.problems, tuple(held_out), tuple(tested))
