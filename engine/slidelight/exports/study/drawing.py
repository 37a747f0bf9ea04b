"""The results folder's pictures: the task's own plots, the flow of slides, and figures with their intervals."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from slidelight.core.outputs import Guard
from slidelight.core.text import printable
from slidelight.exports.fonts import TEXT_SETTINGS
from slidelight.exports.metric_plots import GUIDE
from slidelight.exports.plot_files import save_plot
from slidelight.exports.study.flow import Step
from slidelight.exports.study.results import Results
from slidelight.exports.task_plots import REPEATS_NOTE, plots_of
from slidelight.results.colours import SERIES_COLOURS
from slidelight.tasks.metrics import Estimate

COLUMN_INCHES = 3.5
"""A journal's single column."""
SUMMARY_PLOTS = 3
LINE_INCHES = 0.17


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    caption: str


def write_pictures(results: Results, out: Path, guard: Guard) -> list[Picture]:
    """Write each as PNG and PDF."""
    pictures = []
    with matplotlib.rc_context({**TEXT_SETTINGS, "font.size": 9}):
        for picture, figure in _figures(results):
            save_plot(figure, out, picture.name, 300, guard)
            pictures.append(picture)
    return pictures


def _figures(results: Results) -> Iterator[tuple[Picture, Figure]]:
    yield Picture("flow", "Flow of slides and patients", ""), _flow(results.flow)
    if (metrics := results.metrics) is None:
        return
    plots, classes = plots_of(results.card.task, metrics, results.study.counted[0]), len(results.card.classes)
    side = COLUMN_INCHES * (1 if classes <= 2 else max(1.2, classes / 6))
    for plot in plots:
        plot.draw((figure := Figure((side, side), layout="constrained")).subplots())
        yield Picture(plot.name, plot.title, plot.caption), _noting_repeats(figure, results)
    if len(chief := plots[:SUMMARY_PLOTS]) > 1:
        figure = Figure((side * len(chief), side), layout="constrained")
        for panel, plot in zip(figure.subfigures(1, len(chief), squeeze=False, wspace=0.04)[0], chief, strict=True):
            plot.draw(axes := panel.subplots())
            axes.set_anchor("N")
            axes.set_title(plot.title, loc="left", fontweight="bold", fontsize="medium")
        yield Picture("summary", "The chief plots side by side", ""), _noting_repeats(figure, results)
    key, title = results.chief
    if results.card.clinical:
        (first, overall), *others = ((name, own.chief) for name, own in results.sets.items())
        if overall:
            picture = Picture("models", f"{title} of the image, the clinical columns and both", "With 95% intervals.")
            yield picture, _forest(first, overall, others, title)
    if results.subgroups and (overall := metrics.slides.headlines()[key]):
        rows = [
            (f"{one.column}: {one.name} ({one.patients:,})", one.metrics.headlines()[key] if one.metrics else None)
            for one in results.subgroups
        ]
        caption = "With 95% intervals, and the number of patients in brackets. The dashed line is the whole cohort's."
        yield Picture("subgroups", f"{title} by subgroup", caption), _forest("All", overall, rows, title)


def _noting_repeats(figure: Figure, results: Results) -> Figure:
    """A plot is also seen without its page."""
    if (count := len(results.study.scored)) > 1:
        figure.supxlabel(REPEATS_NOTE.format(count), fontsize="x-small", color="#56606b")
    return figure


def _forest(first: str, overall: Estimate, rows: Sequence[tuple[str, Estimate | None]], title: str) -> Figure:
    figure = Figure((2 * COLUMN_INCHES, 0.8 + 0.26 * (len(rows) + 1)), layout="constrained")
    axes, rows = figure.subplots(), [(first, overall), *rows]
    axes.axvline(overall.value, color=GUIDE, linewidth=0.8, dashes=(4, 3))
    for place, (_, own) in enumerate(rows):
        if own:
            colour = SERIES_COLOURS[0] if place else "black"
            axes.plot([own.low, own.high], [place, place], color=colour, linewidth=1.2)
            axes.plot(own.value, place, "o" if place else "D", color=colour, markersize=5)
        text = f"{own.value:.2f} ({own.low:.2f} to {own.high:.2f})".replace("-", "−") if own else "no figure"
        axes.text(1.03, place, text, va="center", transform=axes.get_yaxis_transform())
    axes.set_yticks(range(len(rows)), [textwrap.shorten(printable(name), 60, placeholder="…") for name, _ in rows])
    axes.set(xlabel=title, ylim=(len(rows) - 0.5, -0.5))
    axes.tick_params("y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    return figure


def _flow(steps: Sequence[Step]) -> Figure:
    """The slides that remain go down the left, and those that leave branch off to the right."""
    texts = [f"{textwrap.fill(step.title, 44)}\n{step.size}" for step in steps]
    heights = [text.count("\n") + 3.4 for text in texts]
    figure = Figure((2 * COLUMN_INCHES, LINE_INCHES * sum(heights)))
    margin = 0 if any(step.leaves for step in steps) else 0.255
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-margin, 1 - margin), ylim=(sum(heights), 0))
    axes.set_axis_off()
    arrow, top, above = {"arrowstyle": "-|>", "color": "#555", "shrinkA": 0, "shrinkB": 0}, 0.0, None
    for step, text, height in zip(steps, texts, heights, strict=True):
        left, middle = 0.52 if step.leaves else 0.01, top + height / 2
        fill = "white" if step.leaves else "#eaf2f9"
        axes.bar(left, height - 1.4, 0.47, top + 0.7, align="edge", color=fill, edgecolor="#555", linewidth=0.8)
        axes.text(left + 0.235, middle, text, ha="center", va="center", linespacing=1.3)
        if step.leaves:
            axes.annotate("", (left, middle), (0.245, middle), arrowprops=arrow)
        else:
            if above is not None:
                axes.annotate("", (0.245, top + 0.7), (0.245, above), arrowprops=arrow)
            above = top + height - 0.7
        top += height
    return figure
