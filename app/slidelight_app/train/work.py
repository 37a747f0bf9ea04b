"""The long jobs of the training page. Each runs on a background thread."""

import re
from collections.abc import Sequence
from pathlib import Path

from slidelight.bags.cache_size import sparing_cache
from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import Cohort
from slidelight.core.errors import Cancelled
from slidelight.core.progress import Progress, Update
from slidelight.core.runner import Runner
from slidelight.evaluation.outlined_cohort import Annotations
from slidelight.models.file import load_model
from slidelight.training.kept_studies import keep_study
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
from slidelight.training.plan import make_plan
from slidelight.training.records import Training
from slidelight.training.stages import Stage
from slidelight.workflows.compare import Comparison, Grid, compare
from slidelight.workflows.evaluate import StudiedEvaluation, evaluate
from slidelight.workflows.recalibrate import recalibrate
from slidelight.workflows.study import StudiedTraining, train_study
from slidelight.workflows.update import update
from slidelight_app.train.set_up import TrainingRequest
from slidelight_app.train.update_page import Updated


@sparing_cache()
def study(orders: Sequence[TrainingRequest], runner: Runner, progress: Progress) -> list[LibraryModel]:
    """Train a model for each column, on features that they share. Stopping keeps those that there are by then."""
    for order in orders[1:]:
        make_plan(order.cohort, order.settings, order.seed)
    done: list[LibraryModel] = []
    try:
        for number, order in enumerate(orders):
            title = f"{order.name} ({number + 1} of {len(orders)})" if len(orders) > 1 else ""
            (part := progress.part(number / len(orders), (number + 1) / len(orders), title))(0)
            done.append(training(order, runner, part))
    except Cancelled:
        if not done:
            raise
    return done


def training(order: TrainingRequest, runner: Runner, progress: Progress) -> LibraryModel:
    """Each stage's model goes into the library at once, so that stopping, quitting or a crash leaves the latest."""
    kept: LibraryModel | None = None

    def listen(update: Update) -> None:
        nonlocal kept
        if isinstance(update.detail, Stage):
            kept = _keep(update.detail.training, order.name, kept)
            progress(update.fraction, update.message, kept)
        progress(update.fraction, update.message, update.detail)

    pending = pending_path()
    try:
        (trained,) = train_study(
            [order.cohort],
            pending,
            order.recipe(runner, progress.part(0, 0)) if order.encoder else None,
            settings=order.settings,
            seed=order.seed,
            tensorboard=unused(curves_folder(), order.name) if order.tensorboard else None,
            runner=runner,
            progress=Progress(listen),
        )
    except Cancelled:
        pending.unlink(missing_ok=True)
        if kept is None:
            raise
        return kept
    return _keep(trained, order.name, kept)


def _keep(trained: Training, name: str, earlier: LibraryModel | None) -> LibraryModel:
    entry = keep_training(trained, name, earlier)
    if isinstance(trained, StudiedTraining) and trained.results:
        keep_study(entry.identity, trained.results.study)
    return entry


def comparison(order: TrainingRequest, grid: Grid, runner: Runner, progress: Progress) -> Comparison:
    out, recipe = comparison_folder(order.name), order.recipe(runner, progress.part(0, 0))
    return compare(
        order.cohort, out, grid, recipe, settings=order.settings, seed=order.seed, runner=runner, progress=progress
    )


def evaluation(
    entry: LibraryModel, cohort: Cohort, annotations: Annotations | None, runner: Runner, progress: Progress
) -> StudiedEvaluation:
    model, files = load_model(entry.path), [entry.path]
    return evaluate(model, cohort, files=files, annotations=annotations, runner=runner, progress=progress)


def recalibration(entry: LibraryModel, cohort: Cohort, runner: Runner, progress: Progress) -> LibraryModel:
    adapted = recalibrate(load_model(entry.path), cohort, pending_path(), runner=runner, progress=progress)
    return keep_training(adapted, f"{entry.name}, recalibrated")


def updating(path: Path, reviewed: Sequence[Source], runner: Runner, progress: Progress) -> Updated:
    old, model = entry_of(path), load_model(path)
    done = update(model, pending_path(), reviewed, runner=runner, progress=progress.without_details())
    name = re.sub(r", version \d+( \(\d+\))?$", "", old.name)[: LONGEST_NAME - len(", version 100")]
    return Updated(old, keep_training(done, f"{name}, version {done.lineage.version}"), done)
