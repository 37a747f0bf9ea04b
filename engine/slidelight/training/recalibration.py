"""Adapt a model to another laboratory's slides. Its networks stay as they are."""

from collections.abc import Sequence

import numpy as np

from slidelight.bags.out_of_distribution import fit_reference
from slidelight.cohorts.cohort import Cohort
from slidelight.cohorts.grouping import patient_grouping
from slidelight.cohorts.splits import patient_groups, stratified_folds
from slidelight.cohorts.strays import stray_problems
from slidelight.core.progress import Progress
from slidelight.models.border_scores import BORDER_LAYER, with_border_layer
from slidelight.models.model import Model
from slidelight.tasks.task import Operation
from slidelight.tasks.verdict import Rating
from slidelight.training.inputs import CohortSummary, keeping_reader
from slidelight.training.plan import KEPT_TOGETHER
from slidelight.training.records import Fitted
from slidelight.training.validation import Scoring, assess, cross_fitted

FOLDS = 5


def recalibrated(
    model: Model,
    cohort: Cohort,
    operation: Operation,
    confounders: Sequence[str],
    progress: Progress,
) -> Fitted:
    """Refit the probabilities, the thresholds and the heatmap's scale, and make slides like these familiar.

    A few chosen slides say nothing of how common each class is, so the model's own shares stay.
    """
    card, targets, patients = model.card, cohort.targets, patient_groups(cohort.samples)
    labels, files = card.task.strata(targets), [sample.feature_files for sample in cohort.samples]
    read = keeping_reader()
    digest = CohortSummary.of(files, card, progress.part(0, 0.3), read)
    grouping = patient_grouping(cohort.samples, labels, patients, digest.means, FOLDS, seed=0)
    folds = stratified_folds(labels, grouping.groups, FOLDS, seed=0)
    fold_of = {slide: number for number, fold in enumerate(folds) for slide in fold.test.tolist()}
    scoring = Scoring(card, targets, patients)
    for slide, own in enumerate(files):
        progress(0.3 + 0.6 * slide / len(files), "scoring")
        scoring.add(slide, fold_of[slide], read(own, card), model)
    validation, held_out = assess(
        cohort,
        card,
        cross_fitted(card.task, card.network_kind, scoring.held_out, operation),
        grouping,
        0,
        scheme=f"{len(folds)}-fold cross-validation of the recalibration, {KEPT_TOGETHER[grouping.by][0]}",
        split_by=grouping.by,
        confounders=tuple(confounders),
        passed_before=card.makes_calls,
    )
    if card.validation and validation.verdict.rating == Rating.EARLY:  # So few slides clear no suspicion.
        validation = validation.model_copy(update={"confounders": card.validation.confounders})
    reference, strays = fit_reference(digest.profiles, patients, labels, scoring.findings)
    task = card.task.calibrated(scoring.held_out, card.network_kind, operation)
    adapted = Model.of(
        card.having_learnt(sample.fingerprint for sample in cohort.samples),
        model.networks,
        [*model.references, reference],
    )
    adapted = with_border_layer(adapted.with_members(model.members), model.tensors.get(BORDER_LAYER))
    problems = stray_problems([cohort.samples[slide] for slide in np.flatnonzero(strays)])
    return Fitted(adapted.changed(validation=validation, task=task), held_out, tuple(problems))
