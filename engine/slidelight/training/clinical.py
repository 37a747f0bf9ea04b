"""Join a cohort's covariates to a model of its slides, and measure each alone and both together on the same folds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from slidelight.cohorts.cohort import Cohort
from slidelight.cohorts.covariates import covariates_of
from slidelight.core.geometry import Reals
from slidelight.models.clinical import ClinicalModel, encoded
from slidelight.models.ensemble import answer
from slidelight.tasks.task import HeldOutScores, Task
from slidelight.training.differences import rival_differences
from slidelight.training.plan import FoldPlan
from slidelight.training.records import Fitted
from slidelight.training.validation import Judged, assess, cross_fitted


def with_covariates(cohort: Cohort, plan: FoldPlan, fitted: Fitted) -> Fitted:
    """Return the model with its clinical part, and with the figures of both as its own."""
    card, image = fitted.model.card, fitted.model.card.validation
    if not cohort.covariates:
        return fitted
    assert card.settings is not None
    assert image is not None
    question, operation = cohort.task.for_population(plan.targets[plan.developed_on]), card.settings.operation
    bare, kind = card.model_copy(update={"task": question}), replace(card.network_kind, clinical=True)
    covariates = covariates_of(cohort.covariates, [cohort.samples[slide] for slide in plan.developed_on])
    values = np.array([encoded(covariates, sample.columns) for sample in cohort.samples])
    weights = []
    for fold in plan.of_bags().folds:
        layer = np.column_stack(question.fit_baseline(values[fold.train, :-1], plan.targets[fold.train]))
        weights.append(np.pad(layer, ((len(question.columns) - len(layer), 0), (0, 0))))
    averaged: Reals = np.mean(weights, axis=0)
    first = {one.scores.fold: one for one in cross_fitted(question, card.network_kind, fitted.scores, operation)}

    def joined(slides: Sequence[HeldOutScores], task: Task) -> list[HeldOutScores]:
        """Set each slide's answer from its image beside that from its covariates. One task keeps them on one scale."""
        images = (task.logits_of(answer(task, card.network_kind, own.logits, own.members)) for own in slides)
        layers = (averaged if own.fold is None else weights[own.fold] for own in slides)
        return [
            replace(own, logits=np.array([[image, layer @ values[own.slide]]]), members=1)
            for own, image, layer in zip(slides, images, layers, strict=True)
        ]

    def second_stage(*, of_baseline: bool) -> tuple[list[HeldOutScores], Sequence[Judged]]:
        """Both stages are calibrated without the fold that they judge."""
        whole = question.baseline(fitted.scores) if of_baseline else card.task
        held_out = joined(fitted.scores, whole)
        if plan.test is not None:
            tasks = question.calibrated(held_out, kind, operation, whole=False), question.baseline(held_out)
            return held_out, [Judged(one, *tasks) for one in joined(fitted.test_scores, whole)]
        judged: dict[int, Judged] = {}
        for fold, own in first.items():
            scores = joined(fitted.scores, own.baseline if of_baseline else own.task)
            judged |= {one.scores.slide: one for one in cross_fitted(question, kind, scores, operation, [fold])}
        return held_out, [judged[one.slide] for one in fitted.scores]

    (held_out, judged), (_, linear) = second_stage(of_baseline=False), second_stage(of_baseline=True)
    (both, slides), (of_linear, linear_slides) = (
        assess(cohort, bare, own, plan.independent, card.seed or 0, plan.bags, **plan.facts) for own in (judged, linear)
    )
    alone = {one.path: one for one in fitted.held_out}
    slides = tuple(
        replace(
            one,
            rivals={
                "baseline": other.without_tiles(),
                "image": alone[one.path].without_tiles(),
                **({"clinical": one.rivals["baseline"]} if one.rivals else {}),
            },
        )
        for one, other in zip(slides, linear_slides, strict=True)
    )
    figures = {"baseline": of_linear.metrics, "image": image.metrics, "clinical": both.baseline}
    validation = both.model_copy(
        update=figures | {"differences": rival_differences(question, [slides], both.metrics, both.per_patient)}
    )
    task = question.calibrated(held_out, kind, operation, whole=False)
    clinical = ClinicalModel(
        covariates=covariates, weights=averaged.tolist(), task=task, alone=question.baseline(held_out)
    )
    return replace(fitted, model=fitted.model.changed(clinical=clinical, validation=validation), held_out=slides)
