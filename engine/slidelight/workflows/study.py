"""A whole study: train for each column of labels, with any repeats, and write each model's results folder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from slidelight.bags.cache_size import sparing_cache
from slidelight.bags.recipe import Recipe
from slidelight.cohorts.cohort import Cohort
from slidelight.core.errors import UsageError
from slidelight.core.files import has_suffix
from slidelight.core.home import data_folder
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.progress import SILENT, Progress, Update
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.encoders.encoder import Precision
from slidelight.evaluation.outlined_cohort import Annotations
from slidelight.exports.study.folder import check_folder, finished
from slidelight.exports.study.results import NO_STATISTICS, Results, Statistics
from slidelight.models.file import MODEL, MODEL_SUFFIX, save_model
from slidelight.models.settings import DEFAULT_SETTINGS, Settings
from slidelight.training.command import Command, command_for, recipe_options
from slidelight.training.plan import make_plan
from slidelight.training.records import Training
from slidelight.training.repeats import aligned, each_repeat, over_repeats
from slidelight.training.stages import Stage
from slidelight.training.study import Study
from slidelight.workflows.embedded_cohort import guarding
from slidelight.workflows.train import train


@dataclass(frozen=True)
class StudiedTraining(Training):
    results: Results | None = None
    report: Path | None = None
    """Its results folder."""


@sparing_cache()
def train_study(
    cohorts: Sequence[Cohort],
    out: Path,
    recipe: Recipe | None = None,
    *,
    report: Path | None = None,
    asked: Statistics = NO_STATISTICS,
    annotations: Annotations | None = None,
    settings: Settings = DEFAULT_SETTINGS,
    seed: int = 0,
    tensorboard: Path | None = None,
    precision: Precision = "auto",
    device: str = "auto",
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> list[StudiedTraining]:
    """Train a model for each reading of one cohort's labels. They share its features, and are all checked first.

    Several models go into the folder `out` or, if that is a model's name, beside it with their columns added. Each then
    has a subfolder of `report`.
    """
    names = _names(cohorts)
    outs = [_model_path(out, name) for name in names]
    reports, curves = ([folder and folder / name for name in names] for folder in (report, tensorboard))
    for cohort, path, folder in zip(cohorts, outs, reports, strict=True):
        asked.for_cohort(cohort)
        guarding(cohort, guard).check_ahead([path], MODEL)
        if folder:
            check_folder(folder, guarding(cohort, guard), others=outs)
        if len(cohorts) > 1:
            cohort.require_trainable()
            make_plan(cohort, settings, seed)
    options = (recipe_options(recipe) if recipe else {"precision": None if precision == "auto" else precision}) | {
        "annotations": annotations and annotations.folder,
        "lesions": annotations and annotations.lesions,
        "device": None if device == "auto" else device,
        "seed": seed,
    }
    once = partial(train, recipe=recipe, annotations=annotations, precision=precision, device=device, runner=runner)
    done = []
    for number, cohort in enumerate(cohorts):
        part = progress.part(number / len(cohorts), (number + 1) / len(cohorts), names[number])
        run = _Run(cohort, command_for("train", cohort, options, settings), seed, asked.for_cohort(cohort))
        own = partial(once, cohort, settings=replace(settings, repeats=1), guard=guard)
        training = run.repeated(own, outs[number], curves[number], settings.repeats, part.part(0, 0.98))
        if settings.repeats > 1:
            save_model(training.model, training.path, guard)
        assert training.results is not None
        results = finished(training.results, reports[number], guarding(cohort, guard), runner, part.part(0.98, 1))
        done.append(replace(training, results=results, report=reports[number]))
    return done


@dataclass(frozen=True)
class _Run:
    cohort: Cohort
    command: Command
    seed: int
    asked: Statistics

    def repeated(
        self, once: partial[Training], out: Path, tensorboard: Path | None, repeats: int, progress: Progress
    ) -> StudiedTraining:
        """Only the first repeat's model is kept. A model that is saved on the way has its record too."""

        def listen(update: Update) -> None:
            detail = update.detail
            detail = replace(detail, training=self.recorded([detail.training])) if isinstance(detail, Stage) else detail
            progress(update.fraction, update.message, detail)

        def run(number: int, seed: int, part: Progress) -> Training:
            if not number:
                return once(out, seed=seed, tensorboard=tensorboard, progress=part)
            with TemporaryDirectory(dir=data_folder("models"), prefix=".") as folder:
                return once(Path(folder, out.name), seed=seed, progress=part)

        return self.recorded(each_repeat(run, repeats, self.seed, Progress(listen)))

    def recorded(self, trainings: Sequence[Training]) -> StudiedTraining:
        training = over_repeats(trainings)
        by_name = [dict(zip((m.source.name for m in one.cohort.samples), one.folds, strict=True)) for one in trainings]
        folds = {name: tuple(own[name] for own in by_name) for name in set(by_name[0]).intersection(*by_name)}
        scored, card = aligned([one.held_out for one in trainings]), training.model.card
        study = Study.of(
            self.cohort, card, scored, training.failures, training.problems, self.command, self.seed, folds
        )
        study = study.model_copy(update={"outlined": training.cohort.outlined})
        results = Results.of_training(card, training.model.identity, study, self.asked)
        return StudiedTraining(**vars(training), results=results)


def _names(cohorts: Sequence[Cohort]) -> list[str]:
    """Return each column's name as a file's. A lone model needs none."""
    if len(cohorts) == 1:
        return [""]
    titles = [cohort.columns.chosen["label"] if cohort.columns else "" for cohort in cohorts]
    if len(set(titles)) < len(titles):
        raise UsageError(f'The column "{max(titles, key=titles.count)}" is given twice.')
    names = [re.sub(r"[^\w-]+", "_", title)[:60].strip("_") or "label" for title in titles]
    folded = [name.casefold() for name in names]
    return [name if folded.count(name.casefold()) == 1 else f"{name}-{place}" for place, name in enumerate(names, 1)]


def _model_path(out: Path, name: str) -> Path:
    if not name:
        return out
    return out.with_stem(f"{out.stem}-{name}") if has_suffix(out, (MODEL_SUFFIX,)) else out / f"{name}{MODEL_SUFFIX}"
