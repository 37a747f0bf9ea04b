"""The PDF of a model: what it is, and how well it did."""

from collections.abc import Sequence
from pathlib import Path

from slidelight.core.geometry import Region
from slidelight.core.text import counted
from slidelight.exports.captions import notice
from slidelight.exports.page import FAINT, typesetting
from slidelight.exports.report import LEFT, NAME_COLUMN, WIDTH, Report
from slidelight.exports.study.figure_tables import (
    INTERVALS,
    difference_words,
    metrics_note,
    repeats_table,
    task_tables,
)
from slidelight.exports.study.methods import BASELINES, threshold_words
from slidelight.exports.study.results import as_headline
from slidelight.exports.study.table import Row, Table, text_of
from slidelight.exports.task_plots import REPEATS_NOTE, Plot, plots_of
from slidelight.models.description import reason_for, views_of
from slidelight.models.model import ModelCard, Validation
from slidelight.models.settings import Settings
from slidelight.results.result import SYNTHETIC
from slidelight.tasks.classification.metrics import ClassificationMetrics
from slidelight.tasks.survival.metrics import SurvivalBreakdown

TITLE_SPACE, MOST_COLUMNS = 16, 3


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
            _details(report, card, card.validation)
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
        "Predicts": "" if card.classes else card.task.question,
        "Covariates": ", ".join(card.clinical.names) if card.clinical else "",
        "Looks at": " ".join(f"{view}." for view in views_of(card)),
        "Why": reason_for(card),
        "Features": "; ".join(map(str, card.recipes)),
        "Operating point": threshold_words(card),
    }
    report.fields({name: value for name, value in fields.items() if value})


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
    metrics, own = validation.metrics, validation.metrics.slides
    counts = own.by_class.items() if isinstance(own, ClassificationMetrics) else ()
    by_class = ", ".join(f"{name} {one.count:,}" for name, one in counts)
    events = f"{metrics.patients.events:,} with the event" if isinstance(metrics, SurvivalBreakdown) else ""
    report.fields(
        {"Validation": validation.scheme, "Measured on": ": ".join(filter(None, (validation.size, by_class, events)))}
    )
    sets = list(validation.metric_sets(sites=False).items())
    report.y += 3
    for columns in (dict(sets[at : at + MOST_COLUMNS]) for at in range(0, len(sets), MOST_COLUMNS)):
        rows = [
            [title, *(text_of(one.headlines()[key]) for one in columns.values())] for key, title in own.TITLES.items()
        ]
        report.table(["", *columns], rows)
    baseline = f"The baseline is {BASELINES[card.task.kind]} on each slide's mean features." * bool(validation.baseline)
    note = metrics_note(as_headline(metrics, validation.per_patient))
    report.paragraph(" ".join(filter(None, (INTERVALS, note, baseline))), FAINT)


def _details(report: Report, card: ModelCard, validation: Validation) -> None:
    metrics = as_headline(validation.metrics, validation.per_patient)
    for rival, difference in validation.differences.items():
        report.paragraph(difference_words(metrics, rival, difference))
    titles = {key: title for key, title in metrics.slides.TITLES.items() if "accuracy" not in key}
    unit = "patient" if validation.per_patient else "slide"
    sites = [
        Row([f"{name}: {counted(own.count, unit)}"], [own.headlines()[key] for key in titles])
        for name, own in metrics.site_sets.items()
    ]
    by_site = Table("sites", "By site", {"site": ""}, sites, titles)
    for table in (*task_tables(metrics), repeats_table(validation), by_site):
        if table.rows:
            _table(report, table)
    if validation.repeats:
        report.paragraph(REPEATS_NOTE.format(len(validation.repeats)).replace("\n", " "), FAINT)
    _plots(report, plots_of(card.task, metrics), card.classes)


def _table(report: Report, table: Table) -> None:
    """A row's labels share its first cell, since a page is narrow."""
    report.section(table.title, 50)
    named = len(table.labels) if table.figures else 1
    headings = [heading.lower() for heading in table.labels.values()]
    rows = [[_joined(cells[:named], headings), *cells[named:]] for cells in table.texts()]
    report.table(["" if table.figures else table.headings[0], *table.headings[named:]], rows)
    report.paragraph(table.note, FAINT)


def _joined(cells: Sequence[str], headings: Sequence[str]) -> str:
    pairs = zip(cells[1:], headings[1:], strict=False)
    return ", ".join(
        [cells[0], *(f"{heading}\u00a0{cell}" if cell[0].isdigit() else cell.lower() for cell, heading in pairs)]
    )


def _plots(report: Report, plots: Sequence[Plot], classes: Sequence[str]) -> None:
    def draw(plot: Plot, x: float, side: float) -> None:
        plot.draw(axes := report.page.axes(Region(x, report.y + TITLE_SPACE, side, side)))
        axes.set_title(plot.title, loc="left", fontweight="bold", fontsize="medium")

    side, curves = WIDTH / 2 - 60, [plot for plot in plots if plot.name != "confusion"]
    if plots:
        report.section("Held-out predictions", side + 90)
    for at in range(0, len(curves), 2):
        report.room(side + 50)
        for plot, x in zip(curves[at : at + 2], (LEFT + 36, LEFT + WIDTH / 2 + 46), strict=False):
            draw(plot, x, side)
        report.y += side + 56
    for plot in (plot for plot in plots if plot not in curves):
        side = min(70 + 20 * len(classes), WIDTH - NAME_COLUMN - 10)
        report.room(side + 45 + min(55, 2.5 * max(map(len, classes))))  # Long names are slanted below it.
        draw(plot, LEFT + NAME_COLUMN + 6, side)
