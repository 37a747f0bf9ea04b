"""Adapt a model to another laboratory's slides. Its networks stay as they are."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from slidelight.cohorts.cohort import Cohort
from slidelight.cohorts.splits import Indices, stratified_folds
from slidelight.models.familiarity import fit_reference
from slidelight.models.model import Model
from slidelight.models.tile_scale import fit_tile_scale
from slidelight.progress import Progress
from slidelight.training.assessing import Scored, assess, calibrated, cross_fitted_calls
from slidelight.training.inputs import Digest, keeping_reader, score_input
from slidelight.training.plan import class_numbers
from slidelight.training.records import HeldOut

FOLDS = 5


def recalibrated(
    model: Model,
    cohort: Cohort,
    files: Sequence[Sequence[Path]],
    patients: Indices,
    sensitivity: float | None,
    progress: Progress,
) -> tuple[Model, tuple[HeldOut, ...]]:
    """Refit the probabilities, the thresholds and the heatmap's scale, and make slides like these familiar.

    A few chosen slides say nothing of how common each class is, so the model's own shares stay.
    """
    card, labels = model.card, class_numbers(cohort)
    even = (1 / len(card.classes),) * len(card.classes)
    card = card.model_copy(update={"votes": (), "thresholds": card.thresholds if card.calibration else even})
    folds = stratified_folds(labels, patients, FOLDS, seed=0)
    read = keeping_reader()
    digest = Digest.of(files, card, progress.part(0, 0.3), read)
    scored: list[Scored] = []
    summaries = []
    for number, fold in enumerate(folds):
        for slide in fold.test.tolist():
            progress(0.3 + 0.6 * len(scored) / len(files), "scoring")
            logits, summary = score_input(read(files[slide], card), card, model.networks)
            scored.append(Scored(slide, labels[slide], number, logits.mean(axis=0)))
            summaries.append(summary)
    scheme = f"{len(folds)}-fold cross-validation of the recalibration, by patient"
    calls = cross_fitted_calls(card, scored, patients, sensitivity)
    validation, held_out = assess(cohort, patients, scored, calls, scheme, 0)
    tile_scale = fit_tile_scale(summaries, np.array([one.label for one in scored]), card.subtyping)
    references = [*model.references, fit_reference(digest.samples, [fold.test for fold in folds])]
    adapted = Model.of(calibrated(card, scored, sensitivity), model.networks, references)
    return adapted.changed(validation=validation, tile_scale=tile_scale), held_out
