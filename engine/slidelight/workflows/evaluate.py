"""Measure a model on labelled slides that it never saw."""

from collections.abc import Sequence
from pathlib import Path

from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source
from slidelight.cohorts.check import Check, judge
from slidelight.cohorts.cohort import Cohort
from slidelight.cohorts.splits import patient_groups
from slidelight.core.errors import FileError
from slidelight.core.groups import grouped
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.encoders.encoder import Precision
from slidelight.evaluation.external_validation import (
    Evaluation,
    in_classes,
    measure_slides,
    not_to_count,
    with_overlaps,
)
from slidelight.evaluation.outlined_cohort import Annotations, lesion_names_step, localise_step
from slidelight.exports.evaluation_report import report_files, write_report
from slidelight.models.compatibility import require_covariates
from slidelight.models.model import Model, ModelCard
from slidelight.tasks.prediction import Prediction, Status
from slidelight.training.plan import patient_bags
from slidelight.training.scored_slides import ScoredSlide
from slidelight.workflows.check import survey
from slidelight.workflows.embedded_cohort import guarding
from slidelight.workflows.patients import Patients
from slidelight.workflows.predict import predict

FAILED = Prediction(Status.FAILED)


def evaluate(
    model: Model,
    cohort: Cohort,
    out: Path | None = None,
    *,
    annotations: Annotations | None = None,
    seed: int = 0,
    precision: Precision | None = None,
    device: str = "auto",
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> Evaluation:
    """Predict and measure. With `out`, also write the report there. With `annotations`, score the heatmaps too."""
    card = model.card
    cohort = in_classes(cohort, card)
    cohort.require_sound()
    require_covariates(card, cohort.samples, next(iter(cohort.tables), None))
    if annotations is not None:
        names = runner.call(lesion_names_step, progress.part(0, 0), cohort, annotations)
        names.require_clear()
    progress(0, "Checking")
    for path, kind in report_files(out).items() if out else ():
        guarding(cohort, guard).check_ahead([path], kind)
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
    usable = [scored[sample.source] for sample in samples]
    statuses = {slide.status for slide in usable}
    called = [Status.OK, Status.UNCERTAIN]
    evaluation = Evaluation(
        slides=tuple(
            scored.get(m.source) or ScoredSlide.of(m, FAILED, error=str(found[m.source])) for m in cohort.samples
        ),
        metrics=measure_slides(check, usable, called, seed),
        confident=measure_slides(check, usable, called[:1], seed) if Status.UNCERTAIN in statuses else None,
        forced=measure_slides(check, usable, [*called, Status.UNFAMILIAR], seed)
        if Status.UNFAMILIAR in statuses
        else None,
        problems=check.problems,
        failures=(*failures, *outline_failures),
        outline_failures=outline_failures,
        localised=localised,
    )
    if out is not None:
        runner.call(report_step, progress.part(0.98, 1), evaluation, card.classes, out, guard)
    return evaluation


def _with_their_patients(
    cohort: Cohort, scored: dict[Source, ScoredSlide], patients: Patients
) -> dict[Source, ScoredSlide]:
    """Where the label is the patient's, give each slide that has a call the answer from all their slides."""
    pairs = zip(patient_bags(cohort, patient_groups(cohort.samples)).tolist(), cohort.samples, strict=True)
    bags = grouped((bag, sample) for bag, sample in pairs if scored[sample.source].prediction is not None)
    answers = [(own, patients.answer(own)) for own in bags.values() if len(own) > 1]
    return {sample.source: ScoredSlide.of(sample, answer) for own, answer in answers for sample in own}


def _not_counted(check: Check, card: ModelCard) -> dict[Source, ScoredSlide]:
    pairs = zip(check.cohort.samples, not_to_count(check, card), strict=True)
    return {sample.source: ScoredSlide.of(sample, Prediction(reason)) for sample, reason in pairs if reason}


def report_step(
    progress: Progress, evaluation: Evaluation, classes: Sequence[str], out: Path, guard: Guard = DEFAULT_GUARD
) -> None:
    progress(0, "Writing the report")
    write_report(evaluation, classes, out, guard)
