"""The library's functions: one for each command. `progress` is given each `Update`, and may raise `Cancelled`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, Unpack

from slidelight.api.arguments import (
    Listener,
    RecipeArguments,
    chooses_recipe,
    guard_of,
    optional_path,
    path_of,
    recipe_of,
    settings_of,
    sources_of,
)
from slidelight.api.calls import chosen_recipe, model_of, run_of, warn_of
from slidelight.api.kinds import AnyEncoder, Module, Slides, StrPath
from slidelight.api.label_columns import cohorts_of
from slidelight.api.labels import (
    CohortArguments,
    PatientArguments,
    StudyArguments,
    TrainingArguments,
    cohort_of,
    samples_of,
)
from slidelight.api.measurements import Comparison, Evaluation, Training
from slidelight.api.predictions import Prediction, Predictions
from slidelight.bags.recipe import Recipe
from slidelight.cohorts import pcam
from slidelight.cohorts.check import Check
from slidelight.cohorts.problems import Problem, Severity
from slidelight.comparison.grid import grid_of
from slidelight.core.arguments import checked
from slidelight.core.errors import UsageError
from slidelight.core.progress import Progress
from slidelight.encoders.catalogue import DEFAULT_ENCODER
from slidelight.encoders.encoder import ModuleInput, Precision
from slidelight.encoders.resolving import module_encoder
from slidelight.evaluation.outlined_cohort import Annotations
from slidelight.exports.study.results import Statistics
from slidelight.finetuning.tuning import Tuning
from slidelight.models import file
from slidelight.models.model import Model
from slidelight.models.settings import DEFAULT_SETTINGS, Settings
from slidelight.pretraining.plan import PretrainingPlan
from slidelight.tiling.spec import TileSpec
from slidelight.workflows import compare as comparing
from slidelight.workflows import evaluate as evaluating
from slidelight.workflows import finetune as finetuning
from slidelight.workflows import import_checkpoint as importing
from slidelight.workflows import predict as predicting
from slidelight.workflows import pretrain as pretraining
from slidelight.workflows import recalibrate as recalibrating
from slidelight.workflows.check import check_cohort
from slidelight.workflows.patients import Patients
from slidelight.workflows.study import train_study


@checked
def recipe(
    encoder: AnyEncoder = DEFAULT_ENCODER,
    *,
    mpp: float | None = None,
    tile: int | None = None,
    precision: Precision = "auto",
    resize: int | None = None,
    mean: Iterable[float] | None = None,
    std: Iterable[float] | None = None,
) -> Recipe:
    """Say how slides become features. `encoder` is a catalogue id, a weights file, `timm:MODEL` or a torch module.

    Tiles reach it `resize` pixels wide. A module's are normalised by `mean` and `std`, for pixels from 0 to 1.
    """
    given = {"mpp": mpp, "tile": tile, "precision": precision}
    if isinstance(encoder, Module):
        takes = ModuleInput(resize, *(None if own is None else list(own) for own in (mean, std)))
        return recipe_of({**given, "encoder": module_encoder(encoder, tile or TileSpec().side_px, takes).id})
    if mean is not None or std is not None:
        raise UsageError("`mean` and `std` are for a torch module. Any other encoder has its own.")
    return recipe_of({**given, "encoder": encoder}).resizing(resize)


@checked
def load_model(path: StrPath) -> Model:
    """Read a model file. Its `card` holds the classes, the encoder and the validation figures."""
    return file.load_model(path_of(path))


@checked
def check(cohort: Slides, recipe: Recipe | AnyEncoder | None = None, **options: Unpack[TrainingArguments]) -> Check:
    """Find what training would use, and what is wrong with it. Nothing is embedded."""
    progress, labelled = run_of(options)["progress"], cohort_of(cohort, options)
    fixed = chosen_recipe(recipe, options) if recipe is not None or chooses_recipe(options) else None
    return check_cohort(labelled, fixed, progress=progress)


@checked
def train(
    cohort: Slides,
    out: StrPath,
    recipe: Recipe | AnyEncoder | None = None,
    *,
    annotations: StrPath | None = None,
    lesions: str | Iterable[str] = (),
    settings: Settings = DEFAULT_SETTINGS,
    seed: int | None = None,
    tensorboard: StrPath | None = None,
    report: StrPath | None = None,
    by: str | Iterable[str] = (),
    prevalence: float | None = None,
    overwrite: bool = False,
    **options: Unpack[StudyArguments],
) -> Any:
    """Cross-validate on class folders, or on any inputs with a table of `labels`, and save the model at `out`.

    Return a `Training` or, for a list as `label_column`, a list of them. `report` is a folder for the results.
    """
    run, settings = run_of(options), settings_of(settings, options)
    done = train_study(
        cohorts_of(cohort, options),
        path_of(out),
        chosen_recipe(recipe, options) if recipe is not None or chooses_recipe(options) else None,
        report=optional_path(report),
        asked=Statistics.of(by, prevalence),
        annotations=Annotations.of(optional_path(annotations), lesions),
        precision=options.get("precision") or "auto",
        settings=settings.with_encoder_id(),
        seed=_seed(seed, settings),
        tensorboard=optional_path(tensorboard),
        guard=guard_of(overwrite, recipe, options.get("encoder"), settings.context_encoder),
        **run,
    )
    for one in done:
        warn_of(one.problems, one.failures)
    trainings = [Training(**vars(one)) for one in done]
    return trainings if len(done) > 1 or isinstance(options.get("label_column"), list | tuple) else trainings[0]


@checked
def predict(model: Model | StrPath, slides: Slides, **options: Unpack[PatientArguments]) -> Predictions:
    """Apply a model to slides, feature files, folders, arrays or bags. One that fails has an `error`."""
    run, loaded = run_of(options), model_of(model, options)
    samples, precision = samples_of(slides, options, loaded.card), options.get("precision")
    outcomes = predicting.predict(loaded, [sample.source for sample in samples], precision=precision, **run)
    patients = Patients(loaded, samples, precision)
    pairs = zip(patients.with_covariates(outcomes), samples, strict=True)
    predictions = Predictions(
        Prediction(outcome, loaded, sample, precision, run["device"]) for outcome, sample in pairs
    )
    predictions.patients = tuple(patients.answers(run["progress"]))
    return predictions


@checked
def evaluate(
    model: Model | StrPath,
    cohort: Slides,
    out: StrPath | None = None,
    *,
    report: StrPath | None = None,
    against: Model | StrPath | None = None,
    by: str | Iterable[str] = (),
    prevalence: float | None = None,
    annotations: StrPath | None = None,
    lesions: str | Iterable[str] = (),
    seed: int = 0,
    overwrite: bool = False,
    **options: Unpack[CohortArguments],
) -> Evaluation:
    """Measure a model on labelled slides that it never saw. With `out` (or `report`), write the results there.

    `lesions` names the outlines in `annotations` that are lesions, where their names leave that in doubt.
    """
    run, loaded = run_of(options), model_of(model, options)
    done = evaluating.evaluate(
        loaded,
        cohort_of(cohort, options, loaded.card),
        optional_path(out or report),
        against=against if against is None or isinstance(against, Model) else load_model(against),
        files=[None if isinstance(own, Model) else optional_path(own) for own in (model, against)],
        asked=Statistics.of(by, prevalence),
        annotations=Annotations.of(optional_path(annotations), lesions),
        seed=_seed(seed),
        precision=options.get("precision"),
        guard=guard_of(overwrite, model, against),
        **run,
    )
    warn_of(done.problems, done.failures)
    return Evaluation(**vars(done))


@checked
def compare(
    cohort: Slides,
    out: StrPath,
    recipe: Recipe | AnyEncoder | None = None,
    *,
    methods: str | Iterable[str] = (),
    encoders: str | Iterable[AnyEncoder] = (),
    presets: str | Iterable[str] = (),
    context_mpps: str | Iterable[float] = (),
    rates: str | Iterable[float] = (),
    decays: str | Iterable[float] = (),
    samples: str | Iterable[int | float | str] = (),
    slide_shares: str | Iterable[float | str] = (),
    tile_shares: str | Iterable[float | str] = (),
    settings: Settings = DEFAULT_SETTINGS,
    seed: int | None = None,
    overwrite: bool = False,
    **options: Unpack[StudyArguments],
) -> Comparison:
    """Train every combination of the lists on the same folds, into the folder `out`. With no list, the four methods."""
    if not isinstance(encoders, str):
        encoders = [
            chosen_recipe(own, {**options, "encoder": None}).encoder if isinstance(own, Module) else own
            for own in encoders
        ]
    grid, run, settings = grid_of(locals()), run_of(options), settings_of(settings, options)
    done = comparing.compare(
        cohort_of(cohort, options),
        path_of(out),
        grid,
        chosen_recipe(recipe, options),
        settings=settings.with_encoder_id(),
        seed=_seed(seed, settings),
        guard=guard_of(overwrite, recipe, options.get("encoder"), settings.context_encoder),
        **run,
    )
    warn_of((), done.failures)
    return Comparison(**vars(done))


@checked
def recalibrate(
    model: Model | StrPath,
    cohort: Slides | None = None,
    out: StrPath | None = None,
    *,
    sensitivity: float | None = None,
    overwrite: bool = False,
    **options: Unpack[CohortArguments],
) -> Training | Model:
    """Adapt a model to new labelled slides, and return a `Training`. Without them, return it at this `sensitivity`."""
    if out is None or (cohort is None and sensitivity is None):
        raise UsageError("recalibrate needs `out`, the model file to write, and a `cohort`, a `sensitivity` or both.")
    run, loaded, guard = run_of(options), model_of(model, options), guard_of(overwrite, model)
    if cohort is None:
        return recalibrating.set_operating_point(loaded, sensitivity, path_of(out), guard)
    done = recalibrating.recalibrate(
        loaded, cohort_of(cohort, options, loaded.card), path_of(out), sensitivity, guard=guard, **run
    )
    warn_of(done.problems, done.failures)
    return Training(**vars(done))


@checked
def pretrain(
    slides: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    method: str = PretrainingPlan.method,
    epochs: int = PretrainingPlan.epochs,
    architecture: str | None = None,
    epoch_tiles: int = PretrainingPlan.epoch_tiles,
    batch: int = PretrainingPlan.batch,
    rate: float | None = None,
    decay: float = PretrainingPlan.decay,
    seed: int = PretrainingPlan.seed,
    context_mpp: float | None = None,
    overwrite: bool = False,
    **options: Unpack[RecipeArguments],
) -> pretraining.Pretraining:
    """Train an encoder without labels, from scratch or on from `encoder`, and save it at `out`."""
    run, own = run_of(options), recipe_of(options)
    plan = PretrainingPlan.of(locals(), own.encoder if options.get("encoder") else None)
    sources, guard = sources_of(slides, options.get("slide_mpp")), guard_of(overwrite, options.get("encoder"))
    scales = pretraining.tile_scales(own, context_mpp)
    runs = pretraining.pretrain(sources, path_of(out), plan, *scales, precision=own.precision, guard=guard, **run)
    warn_of((), [failure for done in runs for failure in (*done.failures, *done.lost)])
    return replace(runs[0], context=runs[1] if runs[1:] else None)


@checked
def finetune(
    model: Model | StrPath,
    cohort: Slides,
    out: StrPath,
    *,
    epochs: int = Tuning.epochs,
    sample: int = Tuning.tiles,
    chunk: int = Tuning.chunk,
    rate: float | None = None,
    hold_out: float = Tuning.test_share,
    seed: int = Tuning.seed,
    overwrite: bool = False,
    **options: Unpack[CohortArguments],
) -> finetuning.Finetuning:
    """Train a model on frozen features and then end to end, save it at `out`, and compare the two."""
    tuning = Tuning(epochs=epochs, tiles=sample, chunk=chunk, rate=rate, test_share=hold_out, seed=_seed(seed))
    run, loaded, guard = run_of(options), model_of(model, options), guard_of(overwrite, model)
    labelled, precision = cohort_of(cohort, options), options.get("precision")
    done = finetuning.finetune(loaded, labelled, path_of(out), tuning, precision=precision, guard=guard, **run)
    warn_of(done.training.problems, done.training.failures)
    return replace(done, training=Training(**vars(done.training)))


@checked
def import_checkpoint(
    file: StrPath,
    out: StrPath,
    classes: str | Iterable[str],
    *,
    negative: str | None = None,
    thresholds: Iterable[float] = (),
    generation: Literal[1, 2, 3] | None = None,
    resize: int | None = None,
    context_mpp: float | None = None,
    context_encoder: StrPath | None = None,
    overwrite: bool = False,
    **options: Unpack[RecipeArguments],
) -> Model:
    """Make a model of a DSMIL or CLAM checkpoint. With an `encoder`, it takes slides as well as feature files."""
    path, progress = path_of(file), run_of(options)["progress"]
    settings = Settings(context_mpp=context_mpp, context_encoder=context_encoder).with_encoder_id()
    own, context = importing.checkpoint_recipes(options, recipe_of(options), resize, settings)
    model = importing.import_checkpoint(
        path,
        path_of(out),
        classes.split(",") if isinstance(classes, str) else list(classes),
        own,
        negative,
        context=context,
        thresholds=list(thresholds),
        generation=generation,
        guard=guard_of(overwrite, options.get("encoder"), context_encoder),
        progress=progress,
    )
    warn_of([Problem(Severity.WARNING, doubt) for doubt in importing.doubts(path, model.card, generation, resize)], ())
    return model


@checked
def import_pcam(folder: StrPath, out: StrPath, *, test: bool = False, progress: Listener = None) -> pcam.PcamCohort:
    """Make a cohort at `out` with one bag of patches for each of PatchCamelyon's source slides."""
    return pcam.import_pcam(path_of(folder), path_of(out), test=test, progress=Progress(progress))


def _seed(seed: int | None, settings: Settings = DEFAULT_SETTINGS) -> int:
    return (settings if seed is None else Settings(seed=seed)).seed
