"""The options of every command that trains, and how its figures are shown."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cyclopts import Group, Parameter

from slidelight.cohorts.check import Check
from slidelight.cohorts.description import columns_text, reading_report
from slidelight.core.progress import Progress, Update
from slidelight.core.runner import Runner
from slidelight.exports.study.results import Results
from slidelight.exports.study.summary import cross_validation, statistics
from slidelight.exports.study.table import text_of
from slidelight.models.description import reason_for, views_of
from slidelight.models.settings import Settings
from slidelight.training.records import Training
from slidelight.training.stages import Stage
from slidelight_app.cli.check import say_check
from slidelight_app.cli.options import Reading, resolving_encoders
from slidelight_app.cli.output import job, print_json, say, show, show_fields
from slidelight_app.cli.statistics import show_statistics


@Parameter(name="*", group=Group("Training"))
@dataclass(frozen=True, kw_only=True)
class Learning:
    preset: str = "default"
    """The settings that the other options change: default, dsmil-paper, thesis, clam-paper or sampling-paper."""
    method: str | None = None
    """dsmil (the default), clam-sb, clam-mb or abmil."""
    context_mpp: float | None = None
    """Add a second, coarser scale, in microns per pixel. The DSMIL paper's is 2."""
    context_encoder: str | None = None
    """The second scale's encoder, if it has its own: an id or a file."""
    rate: float | None = None
    """The learning rate."""
    decay: float | None = None
    """The weight decay."""
    sample: str | None = None
    """The tiles drawn afresh at each step: a count such as 8, or a share such as 30% (default 70%)."""
    patch_dropout: float | None = None
    """Instead of --sample: the share of tiles left out at each step (default 0.3)."""
    epochs: int | None = None
    """The number of passes over the training slides. By default 20, or more on a small cohort."""
    patience: int | None = None
    """Stop after this many epochs without a lower validation loss. By default, all epochs run."""
    folds: int | None = None
    """The number of cross-validation folds. By default 5, or as many as the smallest class has patients."""
    repeats: int | None = None
    """Repeat the cross-validation this many times, on other folds, and report the mean."""
    by_site: bool = False
    """Leave out one site in each fold. By default, whole sites are held out where the site gives the class away."""
    by_patient: bool = False
    """Keep only each patient's slides together, whatever the sites, and however alike the slides look."""
    hold_out: float | None = None
    """Keep this share of the patients out of every fold, and report on them alone."""
    sensitivity: float | None = None
    """Set the threshold for this sensitivity, such as 0.95."""
    seed: int = 0
    """The same seed repeats a run."""

    def settings(self) -> Settings:
        given = {name: value for name, value in vars(self).items() if value is not None and value is not False}
        with resolving_encoders() as (worker, progress):
            return Settings(**given).with_encoder_id(worker, progress)


DEFAULT_LEARNING = Learning()


@contextmanager
def cohort_job(reading: Reading) -> Iterator[tuple[Runner, Progress]]:
    """A job that also prints the cohort check's findings, which come before the long work."""
    with job(reading) as (worker, progress):

        def listen(update: Update) -> None:
            if isinstance(update.detail, Check):
                say_check(update.detail)
            elif isinstance(stage := update.detail, Stage) and (validation := stage.training.model.card.validation):
                kept = " It is saved, so you may stop here." * stage.is_saved
                say(f"With {stage.tried}, the model has {validation.headline.chief_text}.{kept}")
            progress(update.fraction, update.message, update.detail)

        yield worker, Progress(listen)


def report_training(training: Training, json: bool) -> int:
    """Show a new model's figures, and return the exit status."""
    if json:
        print_json(training_facts(training))
    else:
        show_training(training)
    return int(bool(training.failures))


def training_facts(training: Training, results: Results | None = None) -> dict[str, object]:
    card, task, validation = training.model.card, training.model.card.task, training.model.card.validation
    assert validation is not None
    figures = cross_validation(validation) | (statistics(results) if results else {})
    thresholds = zip(card.classes, task.thresholds_in_use, strict=True) if task.kind == "classification" else ()
    return {
        "model": training.path,
        "method": card.method,
        "task": task.kind,
        "target": task.target,
        "classes": card.classes,
        "negative": card.negative,
        "per_patient": card.per_patient,
        "covariates": card.clinical.names if card.clinical else (),
        **reading_report(training.cohort),
        "recipes": [
            {"encoder": own.encoder, "mpp": own.tiles.mpp, "most_tiles": own.most_tiles} for own in card.recipes
        ],
        "choice": card.choice,
        "small_lesions": card.small_lesions,
        "verdict": str(card.verdict),
        "rating": card.verdict.rating,
        "warnings": card.warnings,
        "cross_validation": figures,
        "thresholds": dict(thresholds),
        "held_out": [slide.plain() for slide in training.held_out],
        "problems": [problem.message for problem in training.problems],
        "errors": training.failures,
    }


def show_training(training: Training, results: Results | None = None) -> None:
    card, task, validation = training.model.card, training.model.card.task, training.model.card.validation
    assert validation is not None
    fields: dict[str, object] = {"Model": training.path}
    fields |= {"Classes": ", ".join(card.classes)} if card.classes else {"Predicts": task.question}
    fields |= {"Measured on": f"{validation.size}, from {validation.scheme}"}
    fields |= {"Looks at": "; ".join(views_of(card)), "Why": reason_for(card)} if card.choice else {}
    fields |= {"Columns": columns} if (columns := columns_text(training.cohort)) else {}
    if outlined := training.cohort.outlined:
        positives = sum(own.label != card.negative for own in training.cohort.samples)
        fields["Outlines"] = f"on {outlined:,} of the {positives:,} slides that have something to find"
    fields |= {"Covariates": ", ".join(card.clinical.names)} if card.clinical else {}
    if task.kind == "classification" and task.sensitivity:
        fields["Threshold"] = f"for a sensitivity of {task.sensitivity:.0%}"
    show_fields(fields)
    sets = results.sets if results else validation.metric_sets(sites=False)
    rows = {"(95% interval)": list(sets)} | {
        title: [text_of(figures.headlines()[key]) for figures in sets.values()]
        for key, title in validation.headline.TITLES.items()
    }
    widths = [max(map(len, column)) + 2 for column in zip(*rows.values(), strict=True)]
    show("")
    show_fields({title: "".join(map(str.ljust, cells, widths)).rstrip() for title, cells in rows.items()})
    if results:
        show_statistics(results)
    show("\n".join(["", f"Verdict: {card.verdict}", *card.warnings]))
