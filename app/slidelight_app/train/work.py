"""The long jobs of the training page. Each runs on a background thread."""

import re
from collections.abc import Sequence
from pathlib import Path

from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import Cohort
from slidelight.core.errors import Cancelled
from slidelight.core.progress import Progress, Update
from slidelight.core.runner import Runner
from slidelight.evaluation.external_validation import Evaluation
from slidelight.evaluation.outlined_cohort import Annotations
from slidelight.models.file import load_model
from slidelight.training.model_library import (
    LONGEST_NAME,
    LibraryModel,
    comparison_folder,
    curves_folder,
    entry_of,
    keep_training,
    pending_path,
    unused,
)
from slidelight.training.stages import Stage
from slidelight.workflows.compare import Comparison, Grid, compare
from slidelight.workflows.evaluate import evaluate
from slidelight.workflows.recalibrate import recalibrate
from slidelight.workflows.train import train
from slidelight.workflows.update import update
from slidelight_app.train.set_up import TrainingRequest
from slidelight_app.train.update_page import Updated


def training(order: TrainingRequest, runner: Runner, progress: Progress) -> LibraryModel:
    """Each stage's model goes into the library at once, so that stopping, quitting or a crash leaves the latest."""
    kept: LibraryModel | None = None

    def listen(update: Update) -> None:
        nonlocal kept
        if isinstance(update.detail, Stage):
            kept = keep_training(update.detail.training, order.name, kept)
            progress(update.fraction, update.message, kept)
        progress(update.fraction, update.message, update.detail)

    try:
        trained = train(
            order.cohort,
            pending_path(),
            order.recipe(runner, progress.part(0, 0)) if order.encoder else None,
            settings=order.settings,
            seed=order.seed,
            tensorboard=unused(curves_folder(), order.name) if order.tensorboard else None,
            runner=runner,
            progress=Progress(listen),
        )
    except Cancelled:
        if kept is None:
            raise
        return kept
    return keep_training(trained, order.name, kept)


def comparison(order: TrainingRequest, grid: Grid, runner: Runner, progress: Progress) -> Comparison:
    out, recipe = comparison_folder(order.name), order.recipe(runner, progress.part(0, 0))
    return compare(
        order.cohort, out, grid, recipe, settings=order.settings, seed=order.seed, runner=runner, progress=progress
    )


def evaluation(
    entry: LibraryModel, cohort: Cohort, annotations: Annotations | None, runner: Runner, progress: Progress
) -> Evaluation:
    return evaluate(load_model(entry.path), cohort, annotations=annotations, runner=runner, progress=progress)


def recalibration(entry: LibraryModel, cohort: Cohort, runner: Runner, progress: Progress) -> LibraryModel:
    adapted = recalibrate(load_model(entry.path), cohort, pending_path(), runner=runner, progress=progress)
    return keep_training(adapted, f"{entry.name}, recalibrated")


def updating(path: Path, reviewed: Sequence[Source], runner: Runner, progress: Progress) -> Updated:
    old, model = entry_of(path), load_model(path)
    done = update(model, pending_path(), reviewed, runner=runner, progress=progress.without_details())
    name = re.sub(r", version \d+( \(\d+\))?$", "", old.name)[: LONGEST_NAME - len(", version 100")]
    return Updated(old, keep_training(done, f"{name}, version {done.lineage.version}"), done)
