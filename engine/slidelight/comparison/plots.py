"""A comparison's pictures: intervals, sweeps, ROC and training curves, and heatmaps side by side."""

import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, groupby
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from slidelight.comparison.grid import AXES, ComparedModel
from slidelight.comparison.tables import BASELINE_TITLE, baseline_of
from slidelight.core.errors import FileError
from slidelight.core.geometry import Pixels, Region
from slidelight.core.outputs import Guard
from slidelight.exports.fonts import TEXT_SETTINGS
from slidelight.exports.metric_plots import GUIDE
from slidelight.exports.plot_files import save_plot
from slidelight.exports.study.results import as_headline
from slidelight.results.colours import COLOUR_TABLE, DEFAULT_OPACITY, SERIES_COLOURS
from slidelight.results.heatmap import Layer, heatmap_of
from slidelight.results.overlay import Overlay, draw_heatmap
from slidelight.results.result import Result
from slidelight.tasks.classification.metrics import ClassificationBreakdown
from slidelight.tasks.metrics import Estimate
from slidelight.tasks.prediction import percent

MODELS_PER_PICTURE = 8
"""Where each model needs a panel or a colour of its own, those with the best figures are shown."""
PANEL_PX = 480
PANEL_CHARACTERS = 24
HEATMAPS = {"probability_heatmaps": Layer.PROBABILITY, "attention_heatmaps": Layer.ATTENTION}
STYLE: dict[Any, Any] = {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}


@dataclass(frozen=True)
class HeatmapSlide:
    """A slide whose heatmaps are drawn."""

    name: str
    label: str
    results: Sequence[Result]
    """One for each row that `best_rows` gives."""
    tissue: Callable[[int, Region], Pixels] | None


def best_rows(rows: Sequence[ComparedModel]) -> list[int]:
    return sorted(sorted(range(len(rows)), key=lambda number: -rows[number].figure)[:MODELS_PER_PICTURE])


def write_plots(
    rows: Sequence[ComparedModel], slides: Sequence[HeatmapSlide], out: Path, guard: Guard
) -> tuple[Path, ...]:
    """Write each picture as PNG and PDF, and return the PNGs."""
    with matplotlib.rc_context({**TEXT_SETTINGS, **STYLE}):
        return tuple(save_plot(figure, out, name, 200, guard) for name, figure in _figures(rows, slides))


def _figures(rows: Sequence[ComparedModel], slides: Sequence[HeatmapSlide]) -> Iterator[tuple[str, Figure]]:
    best = [rows[number] for number in best_rows(rows)]
    yield "intervals", _intervals(rows)
    for axis in AXES.values():
        if axis.is_amount and len({row.run.choices.get(axis.title) for row in rows}) > 1:
            yield axis.key, _sweep(rows, axis.title)
    metrics = {row.name: as_headline(row.validation.metrics, row.validation.per_patient) for row in best}
    if of_classes := {name: own for name, own in metrics.items() if isinstance(own, ClassificationBreakdown)}:
        yield "roc_curves", _roc(of_classes)
    yield "training_curves", _curves(best)
    if placed := [slide for slide in slides if heatmap_of(slide.results[0]) is not None]:
        yield from ((name, _heatmaps(best, placed, layer)) for name, layer in HEATMAPS.items())


def _with_errors(estimates: Sequence[Estimate | None]) -> tuple[np.ndarray, np.ndarray]:
    value, low, high = np.array([(e.value, e.low, e.high) if e else (np.nan,) * 3 for e in estimates]).T
    return value, np.abs([value - low, high - value])


def _intervals(rows: Sequence[ComparedModel]) -> Figure:
    figure = Figure((7.2, min(1.3 + 0.28 * len(rows), 150)), layout="constrained")
    titles = rows[0].validation.headline.TITLES
    keys = list(titles)[::2][:2]  # With the chief one: the balanced accuracy, the mean error or the accuracy.
    panels, places = figure.subplots(1, len(keys), sharey=True, squeeze=False)[0], np.arange(len(rows))
    for axes, key in zip(panels, keys, strict=True):
        value, errors = _with_errors([row.validation.headline.headlines()[key] for row in rows])
        axes.errorbar(value, places, xerr=errors, fmt="o", color=SERIES_COLOURS[0], label="Model, with 95% interval")
        baselines = [baseline_of(row, key) for row in rows]
        axes.plot(_with_errors(baselines)[0], places, "|", color="black", markersize=11, label=BASELINE_TITLE)
        axes.set(xlabel=titles[key], ylim=(len(rows) - 0.5, -0.5))
        axes.grid(axis="x", color=GUIDE, alpha=0.3)
    panels[0].set_yticks(places, [row.name for row in rows])
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _sweep(rows: Sequence[ComparedModel], along: str) -> Figure:
    figure = Figure((6, 3.6), layout="constrained")
    axes, ticks = figure.subplots(), list(dict.fromkeys(row.run.choices[along] for row in rows))
    lines: dict[str, list[ComparedModel]] = {}
    for row in rows:
        lines.setdefault(", ".join(text for axis, text in row.run.choices.items() if axis != along), []).append(row)
    for number, ((name, own), colour) in enumerate(zip(lines.items(), cycle(SERIES_COLOURS))):
        value, errors = _with_errors([row.validation.headline.chief for row in own])
        places = np.array([ticks.index(row.run.choices[along]) for row in own]) + 0.3 * (
            (number + 0.5) / len(lines) - 0.5
        )
        axes.errorbar(places, value, errors, fmt="o-", color=colour, elinewidth=0.8, markersize=4, label=name)
    axes.set_xticks(range(len(ticks)), [tick.partition(" of ")[0] for tick in ticks])
    axes.set(xlabel=along, ylabel=f"{rows[0].validation.headline.chief_title}, with 95% interval")
    if 1 < len(lines) <= 2 * MODELS_PER_PICTURE:
        figure.legend(loc="outside right upper")
    return figure


def _roc(models: Mapping[str, ClassificationBreakdown]) -> Figure:
    names = list(next(iter(models.values())).curves)
    figure = Figure((3.4 * len(names) + 2.6, 3.5), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        axes.plot([0, 1], [0, 1], color=GUIDE, linewidth=0.8, dashes=(4, 3))
        for (model, own), colour in zip(models.items(), cycle(SERIES_COLOURS)):
            title = f"{model}: {own.slides.auc.value:.3f}" if own.slides.auc else model
            axes.plot(*zip(*own.curves[name].roc, strict=True), color=colour, label=title)
        axes.set(xlabel="1 − specificity", ylabel="Sensitivity", title=name if len(names) > 1 else "", aspect="equal")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", title="AUC", alignment="left")
    return figure


def _curves(rows: Sequence[ComparedModel]) -> Figure:
    order = "AUC" if isinstance(rows[0].validation.metrics, ClassificationBreakdown) else "concordance"
    titles = {"loss": "Training loss", "validation_loss": "Validation loss", "auc": f"Validation {order}"}
    figure = Figure((1.6 + 1.9 * len(rows), 5.4), layout="constrained")
    panels = figure.subplots(len(titles), len(rows), sharex="col", sharey="row", squeeze=False)
    for column, row in zip(panels.T, rows, strict=True):
        for (fold, epochs), colour in zip(groupby(row.epochs, lambda epoch: epoch.fold), cycle(SERIES_COLOURS)):
            values = np.array([[getattr(epoch, key) for key in ("epoch", *titles)] for epoch in epochs], float)
            for axes, curve in zip(column, values.T[1:], strict=True):
                axes.plot(values[:, 0], curve, color=colour, linewidth=1, label=f"Fold {fold}")
        column[0].set_title(textwrap.fill(row.name, PANEL_CHARACTERS), fontsize="medium")
        column[-1].set_xlabel("Epoch")
        column[-1].xaxis.set_major_locator(MaxNLocator(4, integer=True))
    for axes, title in zip(panels[:, 0], titles.values(), strict=True):
        axes.set_ylabel(title)
    panels[-1, 0].set_ylim(min(0.5, panels[-1, 0].get_ylim()[0]), 1.02)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside right upper")
    return figure


def _is_scored(result: Result) -> bool:
    """Whether its map shows what raises an answer, and not a class."""
    return result.risk is not None or result.value is not None


def _heatmaps(rows: Sequence[ComparedModel], slides: Sequence[HeatmapSlide], layer: Layer) -> Figure:
    """The first column is the slide alone, if any has pixels."""
    first = int(any(slide.tissue for slide in slides))
    figure = Figure((1.6 + 1.9 * (first + len(rows)), 0.5 + 1.9 * len(slides)), layout="constrained")
    panels = figure.subplots(len(slides), first + len(rows), squeeze=False)
    for line, slide in zip(panels, slides, strict=True):
        findable = slide.results[0].mapped_classes
        class_name = slide.label if slide.label in findable else findable[-1 if _is_scored(slide.results[0]) else 0]
        heatmaps = [heatmap for result in slide.results if (heatmap := heatmap_of(result, layer, class_name))]
        region = heatmaps[0].region
        width, height = region.fitted(PANEL_PX)
        background = np.full((height, width, 3), 255, np.uint8)
        with suppress(FileError):  # The slide has gone since it was embedded. Its heatmaps still stand.
            background = slide.tissue(PANEL_PX, region) if slide.tissue else background
        for axes in line:
            axes.imshow(background)
            axes.set(xticks=[], yticks=[], frame_on=False)
        line[0].set_ylabel(
            f"{slide.name[:PANEL_CHARACTERS]}\n{textwrap.fill(f'Labelled {slide.label}', PANEL_CHARACTERS)}"
        )
        for axes, heatmap, result in zip(line[first:], heatmaps, slide.results, strict=True):
            axes.imshow(draw_heatmap(heatmap, region, background.shape[1::-1], Overlay(layer)))
            said = (
                result.headline if _is_scored(result) else f"{class_name} {percent(result.probabilities[class_name])}"
            )
            axes.set_xlabel(textwrap.fill(said, PANEL_CHARACTERS))
    for axes, row in zip(panels[0, first:], rows, strict=True):
        axes.set_title(textwrap.fill(row.name, PANEL_CHARACTERS), fontsize="medium")
    colours, cover = COLOUR_TABLE[:, :3] / 255, COLOUR_TABLE[:, 3:] / 255 * DEFAULT_OPACITY
    scale = ScalarMappable(cmap=ListedColormap(colours * cover + 1 - cover))  # As the maps look on glass.
    bar = figure.colorbar(scale, ax=panels, shrink=0.6, label=heatmaps[0].title.partition(":")[0])
    bar.set_ticks([place for place, _ in heatmaps[0].ticks], labels=[text for _, text in heatmaps[0].ticks])
    return figure
