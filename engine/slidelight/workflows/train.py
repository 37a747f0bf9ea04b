"""From a cohort to a model file."""

from dataclasses import replace
from pathlib import Path

from slidelight.bags.cache_size import sparing_cache
from slidelight.bags.recipe import Recipe
from slidelight.cohorts.cohort import Cohort
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.encoders.encoder import Precision
from slidelight.evaluation.outlined_cohort import Annotations, outlined_step
from slidelight.models.file import MODEL, save_model
from slidelight.models.settings import DEFAULT_SETTINGS, Settings
from slidelight.models.two_scales import scales_for
from slidelight.training.curves import logging_curves
from slidelight.training.records import Training
from slidelight.workflows.embedded_cohort import (
    CHECKED,
    average_step,
    checked_for_training,
    embed_cohort,
    embedding_share,
    fit_model,
    guarding,
)
from slidelight.workflows.recipe_search import RecipeSearch
from slidelight.workflows.search_check import leaves_a_choice


@sparing_cache()
def train(
    cohort: Cohort,
    out: Path,
    recipe: Recipe | None = None,
    *,
    annotations: Annotations | None = None,
    settings: Settings = DEFAULT_SETTINGS,
    seed: int = 0,
    tensorboard: Path | None = None,
    synthetic: bool = False,
    precision: Precision = "auto",
    device: str = "auto",
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> Training:
    """Check and embed a cohort, cross-validate on the slides that could be read, and save the model at `out`.

    With no `recipe`, training chooses its own, at this `precision`. Feature files, patches, a second scale and a
    paper's settings leave nothing to choose. The model also learns from any `annotations`, which it takes to be
    complete on each slide that has them.
    """
    guarding(cohort, guard).check_ahead([out], MODEL)
    if annotations:
        cohort.require_trainable()
        cohort = runner.call(outlined_step, progress.part(0, 0), cohort, annotations)
    if recipe is None and leaves_a_choice((sample.source for sample in cohort.samples), settings):
        with logging_curves(progress, tensorboard) as logged:
            return RecipeSearch(out, settings, seed, device, guard, runner, logged, synthetic).run(cohort, precision)
    recipe = recipe or Recipe.of(precision=precision)
    recipes = scales_for(recipe, settings)
    check = checked_for_training(cohort, recipe, [settings], seed, runner, progress.part(0, CHECKED))
    embedded_at = embedding_share(cohort)
    embedded = embed_cohort(check, recipes, device, runner, progress.part(CHECKED, embedded_at))
    with logging_curves(progress.part(embedded_at, 1, "Training"), tensorboard) as logged:
        fitted = fit_model(embedded, settings, seed, device, runner, logged, small_lesions=True)
    plan = embedded.plan(settings, seed)
    if fitted.for_small_lesions:
        fitted = runner.call(average_step, SILENT, embedded.cohort, plan, [fitted])
    training = embedded.training(replace(fitted, model=fitted.model.changed(synthetic=synthetic)), out, plan)
    save_model(training.model, out, guard)
    return training
