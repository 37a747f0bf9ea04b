"""Train many models on the same folds, and set their figures and heatmaps side by side."""

import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from slidelight.bags.cache_size import sparing_cache
from slidelight.bags.recipe import Recipe
from slidelight.cohorts.cohort import Cohort
from slidelight.comparison.differences import Pair, pairs_of
from slidelight.comparison.grid import AXES, ComparedModel, Run, runs_of
from slidelight.comparison.grid import Grid as Grid
from slidelight.comparison.tables import PAIRS_NAME, TABLE_NAME, WORKBOOK_NAME, write_pairs, write_tables
from slidelight.core.errors import FileError, SlidelightError, UsageError
from slidelight.core.export_mark import EXPORT
from slidelight.core.files import replacing
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.progress import SILENT, Progress, Update
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.core.tables import TABLE
from slidelight.exports.plot_files import plot_files, remove_plots
from slidelight.models.file import MODEL, MODEL_SUFFIX, load_model, save_model
from slidelight.models.model import Model
from slidelight.models.settings import DEFAULT_SETTINGS, Settings
from slidelight.models.two_scales import scales_for
from slidelight.tasks.task import Task
from slidelight.training.differences import Repeats, scorers
from slidelight.training.leakage import require_unlearnt
from slidelight.training.patient_answers import headline_slides
from slidelight.training.plan import FoldPlan
from slidelight.training.records import Epoch, Training
from slidelight.training.repeats import aligned, each_repeat, over_repeats
from slidelight.training.scored_slides import ScoredSlide
from slidelight.workflows.embedded_cohort import (
    CHECKED,
    EmbeddedCohort,
    checked_for_training,
    embed_cohort,
    embedding_share,
    fit_model,
    guarding,
)

SHOWN_SLIDES = 4
PLOTS = (
    *("intervals", "roc_curves", "training_curves", "probability_heatmaps", "attention_heatmaps"),
    *(axis.key for axis in AXES.values() if axis.is_amount),
)
"""All that a comparison can draw."""


@dataclass(frozen=True)
class Comparison:
    """Models that were trained on the same folds, and the files that set them side by side."""

    rows: tuple[ComparedModel, ...]
    table: Path
    pictures: tuple[Path, ...]
    failures: tuple[SlidelightError, ...]
    """The slides that were left out of every model, and the models that could not be trained."""
    pairs: tuple[Pair, ...] = ()
    """The paired difference in the chief metric between every two models."""

    def __repr__(self) -> str:
        return "\n".join(f"{row.name}: {(own := row.validation.headline).chief_title} {own.chief}" for row in self.rows)


class _Record(BaseModel):
    """What a row needs that its model file does not hold."""

    seconds: float
    fold_figures: tuple[float, ...]
    epochs: tuple[Epoch, ...]
    scored: tuple[tuple[ScoredSlide, ...], ...]


@sparing_cache()
def compare(
    cohort: Cohort,
    out: Path,
    grid: Grid,
    recipe: Recipe | None = None,
    *,
    settings: Settings = DEFAULT_SETTINGS,
    seed: int = 0,
    device: str = "auto",
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> Comparison:
    """Write tables, plots and `out/models`. Called again, it trains only the models that `out` does not yet hold."""
    runs = runs_of(grid, recipe or Recipe.of(), settings)
    if grid.encoders and (files := [m.source.path for m in cohort.samples if m.source.kind == "features"]):
        raise UsageError(f"{files[0]}: it holds features already, so encoders cannot be compared. Give the slides.")
    recipes = list(dict.fromkeys(scale for run in runs for scale in scales_for(run.recipe, run.settings)))
    guard = guarding(cohort, guard)
    guard.check_ahead([out / "models" / f"any{MODEL_SUFFIX}"], MODEL)
    guard.check_ahead([out / TABLE_NAME, out / WORKBOOK_NAME, out / PAIRS_NAME], TABLE)
    guard.check_ahead(plot_files(out, PLOTS), EXPORT)
    every = [run.settings for run in runs]
    check = checked_for_training(cohort, runs[0].recipe, every, seed, runner, progress.part(0, CHECKED))
    share = embedding_share(cohort)
    share = max(CHECKED, share * len(recipes) / (share * len(recipes) + (1 - share) * len(runs)))
    embedded = embed_cohort(check, recipes, device, runner, progress.part(CHECKED, share))
    require_unlearnt(recipes, embedded.cohort, plan := embedded.plan(every[0], seed))
    failures: list[SlidelightError] = [*check.failures, *embedded.failures]

    rows, inputs = [], []
    for number, run in enumerate(runs):
        places = [recipes.index(scale) for scale in scales_for(run.recipe, run.settings)]
        own = embedded.at_scales(places)
        part = progress.part(share, 0.97).part(number / len(runs), (number + 1) / len(runs), run.name)
        try:
            rows.append(_row(run, own, seed, out / "models", device, runner, part))
        except UsageError as error:  # It diverged, which says nothing of the other settings.
            failures.append(SlidelightError(f"{run.name}: {error}"))
            continue
        inputs.append([sample.feature_files for sample in own.cohort.samples])
        remove_plots(out, PLOTS, guard)
        guard.remove(out / PAIRS_NAME, TABLE)
        write_tables(rows, out, guard)
        part(1, detail=rows[-1])
    if not rows:
        raise failures[-1]
    write_pairs(pairs := pairs_of(embedded.cohort.task, rows), out, guard)
    pictures = runner.call(
        draw_step, progress.part(0.97, 1, "Drawing"), rows, embedded.cohort, inputs, plan, out, guard
    )
    return Comparison(tuple(rows), out / TABLE_NAME, pictures, tuple(failures), pairs)


def _row(
    run: Run, embedded: EmbeddedCohort, seed: int, folder: Path, device: str, runner: Runner, progress: Progress
) -> ComparedModel:
    """A run's files are named by all that decides its result, so those of another cohort or seed are never taken."""
    cohort = embedded.cohort
    slides = [
        (m.source.name, m.label, m.patient, m.site, m.split, [m.columns.get(name) for name in cohort.covariates])
        for m in cohort.samples
    ]
    bags = [(bag.fingerprint, bag.recipe, bag.tiles) for scales in embedded.bags for bag in scales]
    folds = [fold.held_out.tolist() for fold in embedded.plan(run.settings, seed).folds]
    decisive = slides, bags, folds, cohort.task, cohort.per_patient, cohort.covariates, run.settings, seed
    key = hashlib.sha256(repr(decisive).encode()).hexdigest()
    path = folder / f"{run.settings.method}-{key[:12]}{MODEL_SUFFIX}"
    with suppress(FileError, OSError, ValueError):
        return _read_row(run, path)
    epochs, started = [], time.perf_counter()

    def listen(update: Update) -> None:
        epochs.extend([update.detail] if isinstance(update.detail, Epoch) else [])
        progress(update.fraction, update.message, update.detail)

    def train(_: int, own_seed: int, part: Progress) -> Training:
        fitted = fit_model(embedded, run.settings, own_seed, device, runner, part)
        return embedded.training(fitted, path, embedded.plan(run.settings, own_seed))

    trainings = each_repeat(train, run.settings.repeats, seed, Progress(listen))
    training, scored = over_repeats(trainings), aligned([one.held_out for one in trainings])
    figures = _fold_figures(cohort.task, [headline_slides(slides, cohort.per_patient) for slides in scored])
    record = _Record(
        seconds=time.perf_counter() - started,
        fold_figures=figures,
        epochs=tuple(epochs),
        scored=tuple(map(tuple, scored)),
    )
    save_model(training.model, path)
    with replacing(path.with_suffix(".json")) as draft:
        draft.write_text(json.dumps(record.model_dump(), default=str))
    return _read_row(run, path)


def _read_row(run: Run, path: Path) -> ComparedModel:
    record = _Record.model_validate(json.loads(path.with_suffix(".json").read_bytes()))
    validation = load_model(path).card.validation
    if validation is None:
        raise FileError(path, "it is not the model that the comparison wrote.")
    return ComparedModel(run, path, validation, record.seconds, record.fold_figures, record.epochs, record.scored)


def _fold_figures(task: Task, repeats: Repeats) -> tuple[float, ...]:
    figures: list[float] = []
    for slides, score in zip(repeats, scorers(task, repeats), strict=True):
        folds = np.array([slide.fold or 0 for slide in slides])
        with np.errstate(invalid="ignore", divide="ignore"):
            figures += score((folds[:, None] == np.arange(1, folds.max() + 1)).astype(float)).tolist()
    return tuple(figure for figure in figures if np.isfinite(figure))


def draw_step(
    progress: Progress,
    rows: Sequence[ComparedModel],
    cohort: Cohort,
    files: Sequence[Sequence[Sequence[Path]]],
    plan: FoldPlan,
    out: Path,
    guard: Guard,
) -> tuple[Path, ...]:
    """Each heatmap is of a held-out slide, and from the one network that did not train on it."""
    from slidelight.comparison.plots import HeatmapSlide, best_rows, write_plots
    from slidelight.results.prediction import predict_bag
    from slidelight.training.inputs import read_input
    from slidelight.viewing.display import thumbnail_step

    unseen = plan.folds[0].held_out if plan.test is None else plan.test
    turns = [int((plan.strata[unseen[:place]] == plan.strata[slide]).sum()) for place, slide in enumerate(unseen)]
    models = {number: load_model(rows[number].model) for number in best_rows(rows)}
    if plan.test is None:
        models = {
            number: Model.of(model.card, model.networks[:1], model.references) for number, model in models.items()
        }
    shown: list[HeatmapSlide] = []
    for slide in sorted(unseen[np.argsort(turns, kind="stable")[:SHOWN_SLIDES]], key=plan.strata.__getitem__):
        progress(len(shown) / SHOWN_SLIDES)
        sample = cohort.samples[slide]
        results = [
            predict_bag(model, read_input(files[number][slide], model.card), sample.source.path)
            for number, model in models.items()
        ]
        tissue = partial(thumbnail_step, progress, sample.source) if sample.source.kind == "slide" else None
        shown.append(HeatmapSlide(sample.source.name, sample.label, results, tissue))
    return write_plots(rows, shown, out, guard)
