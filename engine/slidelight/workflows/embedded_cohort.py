"""The steps that every job which trains shares: check a cohort, embed it, and fit a model to its features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source
from slidelight.cohorts.check import Check
from slidelight.cohorts.cohort import Cohort
from slidelight.core.errors import FileError
from slidelight.core.geometry import Floats
from slidelight.core.outputs import Guard
from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight.models.model import ModelCard, Weights
from slidelight.models.settings import Settings
from slidelight.models.two_scales import require_slide, scales_for
from slidelight.running.batch import each_source
from slidelight.training.averaging import averaged
from slidelight.training.clinical import with_covariates
from slidelight.training.cohort_record import placed_by, record_cohort
from slidelight.training.leakage import require_unlearnt
from slidelight.training.plan import FoldPlan, make_plan
from slidelight.training.records import Fitted, Training
from slidelight.training.validation import for_each_slide
from slidelight.workflows.check import check_cohort
from slidelight.workflows.embed import BagFile, scales_step

CHECKED = 0.02
"""How much of a job is done after the check."""


@dataclass(frozen=True)
class EmbeddedCohort:
    """The samples of a cohort that could be embedded, each with its bag at every scale."""

    check: Check
    cohort: Cohort
    bags: tuple[tuple[BagFile, ...], ...]
    means: Floats
    """Of the first recipe's features. They group look-alike slides, so models of any recipe share their folds."""
    failures: tuple[FileError, ...]

    def at_scales(self, places: Sequence[int]) -> "EmbeddedCohort":
        """Keep some of the recipes, and give each sample its feature files."""
        bags = tuple(tuple(scales[place] for place in places) for scales in self.bags)
        samples = tuple(
            replace(sample, fingerprint=scales[0].fingerprint, feature_files=tuple(bag.path for bag in scales))
            for sample, scales in zip(self.cohort.samples, bags, strict=True)
        )
        return replace(self, cohort=replace(self.cohort, samples=samples), bags=bags)

    def training(self, fitted: Fitted, path: Path, plan: FoldPlan | None = None) -> Training:
        """Give a model the check's caveats, so that they go wherever it does, and record its slides for an update.

        With the `plan` that it was fitted on, it also gets any covariates.
        """
        fitted = with_covariates(self.cohort, plan, fitted) if plan else fitted
        check, card = self.check, fitted.model.card
        said = {problem.caveat for problem in check.problems}
        problems = (
            *check.problems,
            *(problem for problem in fitted.problems if not problem.caveat or problem.caveat not in said),
        )
        caveats = dict.fromkeys((*card.caveats, *(problem.caveat for problem in problems if problem.caveat)))
        model = fitted.model.changed(caveats=tuple(caveats))
        if fitted.scores:
            scores = for_each_slide(fitted.scores, plan.bags if plan else None)
            record_cohort(model, placed_by(self.cohort.samples, scores), fitted.held_out)
        failures, folds = (*check.failures, *self.failures), plan.fold_of_each if plan else ()
        return Training(model, path, failures, fitted.held_out, problems, self.cohort, folds)

    def plan(self, settings: Settings, seed: int) -> FoldPlan:
        self.cohort.require_trainable()
        return make_plan(self.cohort, settings, seed, self.means, self.check.confounders)


def guarding(cohort: Cohort, guard: Guard) -> Guard:
    """Add a cohort's files to a job's inputs."""
    return guard.with_inputs([*cohort.tables, *(sample.source.path for sample in cohort.samples)])


def checked_for_training(
    cohort: Cohort, recipe: Recipe, runs: Sequence[Settings], seed: int, runner: Runner, progress: Progress
) -> Check:
    """Refuse, before any embedding, a cohort that cannot be trained with each of these settings."""
    cohort.require_trainable()
    if any(settings.context_mpp for settings in runs):
        for sample in cohort.samples:
            require_slide(sample.source)
    check = check_cohort(cohort, recipe, runner=runner, progress=progress)
    check.require_trainable()
    for settings in runs:
        plan = make_plan(check.cohort, settings, seed)
        if plan.test is None or plan.split_by != "likeness":  # Which slides look alike is not known yet.
            require_unlearnt(scales_for(recipe, settings), check.cohort, plan)
    return check


def embedding_share(cohort: Cohort) -> float:
    """Guess how much of a job is done once every input has its features."""
    return 0.1 if all(sample.source.kind == "features" for sample in cohort.samples) else 0.9


def embed_cohort(
    check: Check, recipes: Sequence[Recipe], device: str, runner: Runner, progress: Progress, *, together: bool = False
) -> EmbeddedCohort:
    """Embed with each recipe, in one pass for each encoder or, for small ones, `together`.

    A slide that fails with any is left out of all.
    """
    cohort = check.cohort
    bags: dict[Source, tuple[BagFile, ...]] = {sample.source: () for sample in cohort.samples}
    passes = [list(scales) for _, scales in groupby(recipes, lambda recipe: together or recipe.weights_sha256)]
    work = [sum(recipe.tiles.side_um**-2 for recipe in scales) for scales in passes]
    failures = []
    for number, scales in enumerate(passes):
        part = progress.part(sum(work[:number]) / sum(work), sum(work[: number + 1]) / sum(work))
        outcomes = list(each_source(scales_step, list(bags), runner, part, scales, device))
        failures += [outcome.error for outcome in outcomes if outcome.error]
        bags = {outcome.source: (*bags[outcome.source], *outcome.value) for outcome in outcomes if outcome.value}
    samples = tuple(sample for sample in cohort.samples if sample.source in bags)
    kept = tuple(bags[sample.source] for sample in samples)
    means = np.array([scales[0].mean for scales in kept])
    return EmbeddedCohort(check, replace(cohort, samples=samples), kept, means, tuple(failures)).at_scales(
        range(len(recipes))
    )


def fit_model(
    embedded: EmbeddedCohort,
    settings: Settings,
    seed: int,
    device: str,
    runner: Runner,
    progress: Progress,
    *,
    small_lesions: bool = False,
) -> Fitted:
    plan = embedded.plan(settings, seed)
    card = card_for(embedded, plan, settings, seed)
    require_unlearnt(card.recipes, embedded.cohort, plan)  # Feature files name their own encoder.
    return runner.call(train_step, progress, embedded.cohort, plan, card, device, (), small_lesions)


def card_for(embedded: EmbeddedCohort, plan: FoldPlan, settings: Settings, seed: int) -> ModelCard:
    """Return what is known of a model before it is trained."""
    bag, *coarser = embedded.bags[0]
    return ModelCard(
        method=settings.method,
        task=embedded.cohort.task.for_population(plan.targets[plan.developed_on]),
        width=sum(scale.width for scale in (bag, *coarser)),
        recipe=bag.recipe,
        context=coarser[0].recipe if coarser else None,
        pictures=any(sample.source.picture_folder for sample in embedded.cohort.samples),
        per_patient=embedded.cohort.per_patient,
        folds=len(plan.folds),
        settings=settings,
        seed=seed,
    ).having_learnt(embedded.cohort.samples[slide].fingerprint for slide in plan.developed_on)


def train_step(
    progress: Progress,
    cohort: Cohort,
    plan: FoldPlan,
    card: ModelCard,
    device: str,
    trained: Sequence[Weights] = (),
    small_lesions: bool = False,
) -> Fitted:
    from slidelight.training.cross_validation import cross_validate

    return cross_validate(cohort, plan, card, device, progress, trained, small_lesions)


def average_step(_: Progress, cohort: Cohort, plan: FoldPlan, candidates: Sequence[Fitted]) -> Fitted:
    return averaged(cohort, plan, candidates)
