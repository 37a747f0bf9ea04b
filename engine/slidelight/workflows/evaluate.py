"""Measure a model on labelled slides that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np

from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source
from slidelight.cohorts.check import Check, judge
from slidelight.cohorts.cohort import Cohort, Sample
from slidelight.cohorts.splits import patient_groups
from slidelight.core.errors import FileError
from slidelight.core.groups import grouped
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.encoders.encoder import Precision
from slidelight.evaluation.external_validation import (
    Evaluation,
    answering_task,
    in_classes,
    measure_slides,
    not_to_count,
    paired_with,
    require_same_question,
    with_each_alone,
    with_overlaps,
)
from slidelight.evaluation.outlined_cohort import Annotations, lesion_names_step, localise_step
from slidelight.exports.study.folder import check_folder, finished
from slidelight.exports.study.results import NO_STATISTICS, Results, Statistics
from slidelight.models.compatibility import require_covariates
from slidelight.models.model import Model, ModelCard
from slidelight.tasks.prediction import Prediction, Status
from slidelight.training.command import Command, command_for
from slidelight.training.patient_answers import with_patient_answers
from slidelight.training.plan import patient_bags
from slidelight.training.scored_slides import ScoredSlide
from slidelight.training.study import COUNTED, Study
from slidelight.workflows.check import survey
from slidelight.workflows.embedded_cohort import guarding
from slidelight.workflows.patients import Patients
from slidelight.workflows.predict import predict

FAILED = Prediction(Status.FAILED)
UNSAVED = "MODEL.slidelight", "OTHER.slidelight"
"""What the command that repeats a run calls models that are in no file."""


@dataclass(frozen=True, kw_only=True)
class StudiedEvaluation(Evaluation):
    results: Results
    cohort: Cohort
    annotations: Annotations | None


def evaluate(
    model: Model,
    cohort: Cohort,
    out: Path | None = None,
    *,
    against: Model | None = None,
    files: Sequence[Path | None] = (),
    asked: Statistics = NO_STATISTICS,
    annotations: Annotations | None = None,
    seed: int = 0,
    precision: Precision | None = None,
    device: str = "auto",
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> StudiedEvaluation:
    """Predict and measure. With `out`, also write the results folder there. With `annotations`, score the heatmaps too.

    A second model is set `against` it on the same slides. `files` are where the two are saved, if they are.
    """
    models, guard = [model, *filter(None, [against])], guarding(cohort, guard)
    for own in models:
        require_same_question(model.card, own.card)
        require_covariates(own.card, cohort.samples, next(iter(cohort.tables), None))
    asked = asked.for_cohort(read := in_classes(cohort, model.card))
    read.require_sound()
    progress(0, "Checking")
    if out is not None:
        check_folder(out, guard)
    saved = [file or Path(name) for name, file in zip_longest(UNSAVED[: len(models)], files[: len(models)])]
    options = {
        "against": saved[1] if against else None,
        "annotations": annotations and annotations.folder,
        "lesions": annotations and annotations.lesions,
        "precision": precision,
        "device": None if device == "auto" else device,
        "seed": seed,
    }
    command, share = command_for("evaluate", read, options, model=saved[0]), 0.98 / len(models)
    measured = partial(_measured, cohort, command, seed, precision, device, runner)
    evaluation = measured(model, annotations, progress.part(0, share))
    if against is not None:
        other = measured(against, None, progress.part(share, 0.98, "The other model").without_details())
        evaluation = paired_with(evaluation, other, seed)
    results = finished(Results.of_evaluation(evaluation, asked), out, guard, runner, progress.part(0.98, 1))
    return StudiedEvaluation(**vars(evaluation), results=results, cohort=cohort, annotations=annotations)


def _measured(
    cohort: Cohort,
    command: Command,
    seed: int,
    precision: Precision | None,
    device: str,
    runner: Runner,
    model: Model,
    annotations: Annotations | None,
    progress: Progress,
) -> Evaluation:
    card = model.card
    cohort = in_classes(cohort, card)
    if annotations is not None:
        names = runner.call(lesion_names_step, progress.part(0, 0), cohort, annotations)
        names.require_clear()
    found = survey(
        [m.source for m in cohort.samples], card.recipe or Recipe.of(), runner, progress.part(0, 0.03), training=False
    )
    check = with_overlaps(judged := judge(cohort, found, training=False), card)
    progress(0.03, "Checked", check)
    check.require_trainable()
    samples, scored = check.cohort.samples, _not_counted(check, card)
    fresh = {sample.source: sample for sample in samples if sample.source not in scored}
    failures, outlined = list(check.failures), []
    predicting = progress.part(0.03, 0.95)
    patients = Patients(model, samples, precision, runner)
    outcomes = predict(model, list(fresh), precision=precision, device=device, runner=runner, progress=predicting)
    for outcome in patients.with_covariates(outcomes):
        sample, result = fresh[outcome.source], outcome.value
        if result is None:
            failures += filter(None, [outcome.error])
            scored[sample.source] = ScoredSlide.of(sample, FAILED, error=str(outcome.error))
        else:
            scored[sample.source] = ScoredSlide.of(sample, result)
            outlined += [(sample.source, result, sample.label)] if annotations is not None else []
    check = with_overlaps(judged, card)  # A slide's features, now known, may be ones that the model trained on.
    check.require_trainable()
    scored |= (not_counted := _not_counted(check, card))
    if card.per_patient:
        scored |= _with_their_patients(check.cohort, scored, patients)
    if card.clinical:
        scored |= _with_rivals(check.cohort, scored, patients)
    outlined = [slide for slide in outlined if slide[0] not in not_counted]
    localised = None
    outline_failures: tuple[FileError, ...] = ()
    if annotations is not None:
        try:
            localised = runner.call(localise_step, progress.part(0.95, 0.97), outlined, annotations.folder, names)
            outline_failures = localised.failures
        except FileError as error:  # The slides' own figures still stand.
            outline_failures = (error,)
    progress(0.97, "Measuring")
    groups = patient_groups(samples)
    scored = {m.source: replace(scored[m.source], group=int(group)) for m, group in zip(samples, groups, strict=True)}
    if called := [source for source, slide in scored.items() if slide.status in COUNTED]:
        owners, tasks = np.array([scored[source].group for source in called]), [answering_task(card)] * len(called)
        scored |= zip(called, with_patient_answers([scored[source] for source in called], tasks, owners), strict=True)
    slides = tuple(
        scored.get(m.source) or ScoredSlide.of(m, FAILED, error=str(found[m.source])) for m in cohort.samples
    )
    statuses, measure = {slide.status for slide in slides}, partial(measure_slides, card, slides, seed=seed)
    evaluation = Evaluation(
        slides=slides,
        metrics=measure(COUNTED),
        confident=measure([Status.OK]) if Status.UNCERTAIN in statuses else None,
        forced=measure([*COUNTED, Status.UNFAMILIAR]) if Status.UNFAMILIAR in statuses else None,
        problems=check.problems,
        failures=(*failures, *outline_failures),
        outline_failures=outline_failures,
        localised=localised,
        card=card,
        identity=model.identity,
        study=Study.of(cohort, card, [slides], failures, check.problems, command, seed),
    )
    return with_each_alone(evaluation, seed)


def _with_their_patients(
    cohort: Cohort, scored: dict[Source, ScoredSlide], patients: Patients
) -> dict[Source, ScoredSlide]:
    """Where the label is the patient's, give each slide that has a call the answer from all their slides."""
    answers = [(own, patients.answer(own)) for own in _answered_bags(cohort, scored, per_patient=True) if len(own) > 1]
    return {sample.source: ScoredSlide.of(sample, answer) for own, answer in answers for sample in own}


def _with_rivals(cohort: Cohort, scored: dict[Source, ScoredSlide], patients: Patients) -> dict[Source, ScoredSlide]:
    """Set beside each call what the image alone says, and what the covariates alone do."""
    card, found = patients.model.card, dict[Source, ScoredSlide]()
    assert card.clinical is not None
    images = replace(patients, model=patients.model.changed(clinical=None))
    for own in _answered_bags(cohort, scored, per_patient=card.per_patient):
        clinical = card.clinical.without_image(own[0].columns, card.network_kind)
        rivals = {"image": images.answer(own).without_tiles()} | ({"clinical": clinical} if clinical else {})
        found |= {sample.source: replace(scored[sample.source], rivals=rivals) for sample in own}
    return found


def _answered_bags(cohort: Cohort, scored: dict[Source, ScoredSlide], *, per_patient: bool) -> list[list[Sample]]:
    bags = patient_bags(replace(cohort, per_patient=per_patient), patient_groups(cohort.samples)).tolist()
    pairs = zip(bags, cohort.samples, strict=True)
    return list(grouped((bag, one) for bag, one in pairs if scored[one.source].prediction is not None).values())


def _not_counted(check: Check, card: ModelCard) -> dict[Source, ScoredSlide]:
    pairs = zip(check.cohort.samples, not_to_count(check, card), strict=True)
    return {sample.source: ScoredSlide.of(sample, Prediction(reason)) for sample, reason in pairs if reason}
