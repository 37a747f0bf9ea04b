"""Adapt a finished model: to a laboratory's own slides, or to a wanted sensitivity."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from slidelight.analysis.slide_result import recipes_for
from slidelight.bags.cache_size import sparing_cache
from slidelight.cohorts.check import Check
from slidelight.cohorts.cohort import Cohort
from slidelight.cohorts.splits import patient_groups
from slidelight.core.errors import CohortError, UsageError
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.core.text import listed
from slidelight.evaluation.external_validation import in_classes, not_to_count, with_overlaps
from slidelight.models.file import MODEL, save_model
from slidelight.models.model import Model, ModelCard
from slidelight.models.settings import require_sensitivity
from slidelight.tasks.task import Operation
from slidelight.training.cohort_record import PlacedSample, record_cohort
from slidelight.training.model_library import slides_of
from slidelight.training.records import Fitted, Training
from slidelight.updating.gathering import fold_count
from slidelight.workflows.check import check_cohort
from slidelight.workflows.embedded_cohort import CHECKED, EmbeddedCohort, embed_cohort, guarding

MIN_PATIENTS = 2
"""Of each class: one to calibrate on while the other is scored."""
STALE_FIGURES = ", at an earlier threshold"


@sparing_cache()
def recalibrate(
    model: Model,
    cohort: Cohort,
    out: Path,
    sensitivity: float | None = None,
    *,
    device: str = "auto",
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> Training:
    """Calibrate on labelled slides that the model has not seen. By default, any wanted sensitivity is kept."""
    card = model.card
    if card.clinical:
        raise UsageError(
            "A model with covariates cannot be recalibrated, since it would still weigh them as in its first "
            "laboratory. Train it again with these slides added, or recalibrate a model that has no covariates."
        )
    if sensitivity is None and card.task.kind == "classification":
        sensitivity = card.task.sensitivity
    require_sensitivity(sensitivity)
    card.task.require_possible(operation := Operation(sensitivity))
    guarding(cohort, guard).check_ahead([out], MODEL)
    recipes = [recipes_for(card, sample.source) for sample in cohort.samples]  # It refuses inputs of the wrong kind.
    checking = progress.part(0, CHECKED)
    quiet = checking.without_details()
    check = check_cohort(in_classes(cohort, card), card.recipe, training=False, runner=runner, progress=quiet)
    checking(1, "Checked", check := with_overlaps(check, card))
    check.require_trainable()
    embedded = embed_cohort(_unseen(check, card), recipes[0], device, runner, progress.part(CHECKED, 0.9))
    if any(not_to_count(embedded.check, card)):  # A slide's features, now known, are ones that the model trained on.
        embedded = embed_cohort(_unseen(embedded.check, card), recipes[0], device, runner, progress.part(0.9, 0.9))
    _require_patients(embedded.cohort)
    fitted = runner.call(recalibrate_step, progress.part(0.9, 1, "Recalibrating"), model, embedded, operation)
    training = embedded.training(fitted, out)
    save_model(training.model, out, guard)
    # No network has learnt these slides, so an update may hold each out with any one.
    folds = {slide.path: ((slide.fold or 1) - 1) % fold_count(card) for slide in training.held_out}
    added = [PlacedSample(own, folds.get(own.source.path.absolute())) for own in training.cohort.samples]
    record_cohort(training.model, [*slides_of(model), *added], training.held_out)
    return training


def recalibrate_step(progress: Progress, model: Model, embedded: EmbeddedCohort, operation: Operation) -> Fitted:
    from slidelight.training.recalibration import recalibrated

    return recalibrated(model, embedded.cohort, operation, embedded.check.confounders, progress)


def set_operating_point(model: Model, sensitivity: float | None, out: Path, guard: Guard = DEFAULT_GUARD) -> Model:
    """Move the threshold to one that the model's held-out slides gave. None returns to the default."""
    require_sensitivity(sensitivity)
    card, validation = model.card, model.card.validation
    if card.clinical:
        raise UsageError("A model with covariates keeps its sensitivity. Train it again, with the one that you want.")
    task = card.classifier.at_sensitivity(sensitivity)
    if validation and task != card.task and not validation.scheme.endswith(STALE_FIGURES):
        validation = validation.model_copy(update={"scheme": validation.scheme + STALE_FIGURES})
    model = model.changed(task=task, validation=validation)
    save_model(model, out, guard)
    return model


def _unseen(check: Check, card: ModelCard) -> Check:
    """Return the check with only the slides that are new to the model, and one of each set of copies."""
    pairs = zip(check.cohort.samples, not_to_count(check, card), strict=True)
    cohort = replace(check.cohort, samples=tuple(sample for sample, reason in pairs if not reason))
    _require_patients(cohort)
    return replace(check, cohort=cohort)


def _require_patients(cohort: Cohort) -> None:
    groups = patient_groups(cohort.samples)
    counts = Counter(label for label, _ in set(zip(cohort.stratum_names, groups, strict=True)))
    if not cohort.classes and (shortage := cohort.shortage(counts)):
        raise CohortError(shortage)
    if few := [f'"{name}" has {counts[name]}' for name in cohort.classes if counts[name] < MIN_PATIENTS]:
        raise CohortError(
            f"{cohort.path}: too few new slides. Each class needs slides from {MIN_PATIENTS} or more patients that the "
            f"model has not seen, and {listed(few)}."
        )
