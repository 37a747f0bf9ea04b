"""The PDF of a model: what it is, and how well it did."""

from collections.abc import Callable, Mapping
from pathlib import Path

from matplotlib.axes import Axes

from slidelight.core.geometry import Region
from slidelight.exports.captions import notice
from slidelight.exports.metric_plots import draw_calibration, draw_confusion, draw_roc
from slidelight.exports.page import FAINT, typesetting
from slidelight.exports.report import LEFT, NAME_COLUMN, WIDTH, Report
from slidelight.models.description import reason_for, views_of
from slidelight.models.model import ModelCard
from slidelight.models.settings import Settings
from slidelight.results.result import SYNTHETIC
from slidelight.tasks.classification.metrics import (
    HEADLINES,
    ClassificationBreakdown,
    ClassificationMetrics,
    ClassMetrics,
)
from slidelight.tasks.metrics import Estimate

TITLE_SPACE = 16


def write_model_report(card: ModelCard, identity: str, name: str, path: Path) -> None:
    with typesetting():
        report = Report("Model report", name)
        if card.synthetic:
            report.y = notice(report.page, LEFT, report.y, WIDTH, [SYNTHETIC])
        report.section("Model")
        describe_model(report, card, identity)
        if card.settings:
            report.fields({"Training": _training(card.settings, card.seed)})
        report.section("Performance", 100)
        headline_figures(report, card)
        if card.validation:
            _details(report, card.validation.metrics)
        report.save(path)


def describe_model(report: Report, card: ModelCard, identity: str, name: str = "") -> None:
    networks = f", the mean of {card.folds} networks" if card.folds > 1 else ""
    fields = {
        "Name": name,
        "Verdict": str(card.verdict),
        "Warnings": " ".join(card.warnings),
        "Identity": identity,
        "Method": card.network_kind.method.title + (", imported from a checkpoint" if card.imported else networks),
        "Classes": ", ".join(name + " (negative)" * (name == card.negative) for name in card.classes),
        "Looks at": " ".join(f"{view}." for view in views_of(card)),
        "Why": reason_for(card),
        "Features": "; ".join(map(str, card.recipes)),
        "Operating point": _operating_point(card),
    }
    report.fields({name: value for name, value in fields.items() if value})


def _operating_point(card: ModelCard) -> str:
    if card.task.votes:
        return "The majority of the networks, each with its own threshold"
    thresholds = card.task.thresholds_in_use
    wanted = f"Set for a sensitivity of {card.task.operating_point.wanted:.0%}. " if card.task.operating_point else ""
    sums_to_one = card.task.calibration is not None or card.network_kind.method.exclusive
    if len(card.classes) == 2 and sums_to_one:
        return (
            f"{wanted}The call is {card.classes[1]} at a probability of {thresholds[1] / sum(thresholds):.0%} or more."
        )
    listed = ", ".join(f"{name} {value:.0%}" for name, value in zip(card.classes, thresholds, strict=True))
    return f"{wanted}The call is the class that most exceeds its threshold: {listed}."


def _training(settings: Settings, seed: int | None) -> str:
    sample = f"{settings.tile_count:,} tiles" if settings.tile_count else f"{settings.tile_share:.0%} of the tiles"
    parts = [f"Rate {settings.rate:g}", f"decay {settings.decay:g}", f"{sample} in each step"]
    parts += [f"{settings.epochs} epochs"] if settings.epochs else []
    parts += [f"patience {settings.patience}"] if settings.patience else []
    return ", ".join([*parts, f"seed {seed}"])


def headline_figures(report: Report, card: ModelCard) -> None:
    if (validation := card.validation) is None:
        report.fields({"Validation": "None is recorded. Evaluate the model on your own labelled slides before use."})
        return
    metrics = validation.metrics
    by_class = ", ".join(f"{name} {one.count:,}" for name, one in metrics.slides.by_class.items())
    cohort = f"{validation.size}: {by_class}"
    report.fields({"Validation": validation.scheme, "Measured on": cohort})
    columns = validation.metric_sets(sites=False)
    report.y += 3
    report.table(
        ["", *columns],
        [
            [title, *(_text(figures.headlines()[key]) for figures in columns.values())]
            for key, title in HEADLINES.items()
        ],
    )
    baseline = " The baseline is logistic regression on each slide's mean features." * bool(validation.baseline)
    report.paragraph(f"In brackets are 95% intervals. {_what_is_found(metrics)}{baseline}", FAINT)


def _what_is_found(metrics: ClassificationBreakdown) -> str:
    if len(metrics.classes) == 2:
        return f"Sensitivity is for {metrics.classes[1]}."
    if metrics.negative is None:
        return "AUC, sensitivity and specificity are means over the classes."
    return (
        f"AUC is the mean over the classes. Sensitivity is for any class but {metrics.negative}, whichever is called."
    )


def _details(report: Report, metrics: ClassificationBreakdown) -> None:
    if len(metrics.classes) > 2:
        _breakdown(report, "By class, each against the rest", metrics.slides.by_class)
    if metrics.sites:
        _breakdown(report, "By site", metrics.sites)
    _plots(report, metrics)


def _breakdown(report: Report, title: str, parts: Mapping[str, ClassificationMetrics | ClassMetrics]) -> None:
    report.section(title, 50)
    report.table(
        ["", "AUC", "Sensitivity", "Specificity"],
        [
            [f"{name} (n\u00a0=\u00a0{one.count:,})", *map(_text, (one.auc, one.sensitivity, one.specificity))]
            for name, one in parts.items()
        ],
    )


def _plots(report: Report, metrics: ClassificationBreakdown) -> None:
    def plot(title: str, draw: Callable[[Axes, ClassificationBreakdown], None], x: float, side: float) -> None:
        axes = report.page.axes(Region(x, report.y + TITLE_SPACE, side, side))
        draw(axes, metrics)
        axes.set_title(title, loc="left", fontweight="bold", fontsize="medium")

    side = WIDTH / 2 - 60
    report.section("Held-out predictions", side + 50)
    plot("ROC", draw_roc, LEFT + 36, side)
    plot("Calibration", draw_calibration, LEFT + WIDTH / 2 + 46, side)
    report.y += side + 56
    side = min(70 + 20 * len(metrics.classes), WIDTH - NAME_COLUMN - 10)
    report.room(side + 45 + min(55, 2.5 * max(map(len, metrics.classes))))  # Long names are slanted below it.
    plot("Confusion matrix", draw_confusion, LEFT + NAME_COLUMN + 6, side)


def _text(estimate: Estimate | None) -> str:
    return "–" if estimate is None else str(estimate)
