"""The plots of survival and of numbers, for print. Each is drawn on the axes that it is given."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from slidelight.core.text import counted
from slidelight.exports.metric_plots import GUIDE, add_key
from slidelight.results.colours import SERIES_COLOURS
from slidelight.tasks.difference import p_text
from slidelight.tasks.numeric.metrics import RegressionMetrics
from slidelight.tasks.survival.metrics import RISK_GROUPS, Curve

LINE_POINTS = 11


def draw_survival(
    axes: Axes,
    curves: Mapping[str, Curve],
    censored: Mapping[str | None, Sequence[float]],
    log_rank_p: float | None,
    time: str,
) -> None:
    """Draw each risk group's Kaplan-Meier curve with its 95% band and its `censored` times, and the numbers at risk."""
    longest = max(curve.times[-1] for curve in curves.values()) or 1
    ticks = [tick for tick in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, longest) if 0 <= tick <= longest]

    def below(text: str, time: float, line: float, colour: str = "black", side: str = "center", shift: int = 0) -> None:
        axes.annotate(
            text,
            (time, 0),
            (shift, -LINE_POINTS * line),
            xycoords=axes.get_xaxis_transform(),
            textcoords="offset points",
            annotation_clip=False,
            color=colour,
            size="small",
            ha=side,
        )

    below("Number at risk", 0, 4, side="left")
    for line, (name, curve) in enumerate(curves.items(), 5):
        colour, title = (
            SERIES_COLOURS[RISK_GROUPS.index(name)],
            f" {name.capitalize()}, {counted(curve.events, 'event')}",
        )
        axes.step(curve.times, curve.survival, where="post", color=colour, linewidth=1.2, label=title)
        axes.fill_between(curve.times, curve.low, curve.high, step="post", color=colour, alpha=0.15, linewidth=0)
        ends = censored.get(name, ())
        axes.plot(ends, np.interp(ends, curve.times, curve.survival), "|", color=colour, markersize=4, mew=0.5)
        below(name.split()[0].capitalize(), 0, line, colour, "right", -14)
        for tick in ticks:
            below(f"{(*curve.at_risk, 0)[np.searchsorted(curve.times, tick * (1 - 1e-9))]:,}", tick, line, colour)
    axes.set_xticks(ticks, [f"{tick:,.10g}" for tick in ticks])
    axes.set(xlim=(0, longest), ylim=(0, 1.02), xlabel=textwrap.shorten(time, 44), ylabel="Share without the event")
    axes.spines[["top", "right"]].set_visible(False)
    add_key(axes, "best", "" if log_rank_p is None else f"Log-rank {p_text(log_rank_p)}")


def draw_values(axes: Axes, metrics: RegressionMetrics, target: str, points: Sequence[tuple[float, float]]) -> None:
    """Draw true values against predicted ones: any `points` of slides, and bins of slides with like predictions."""
    if points:
        shade = float(np.clip(8 / len(points) ** 0.5, 0.1, 0.8))
        across, up = np.transpose(points)
        axes.scatter(across, up, 9, color=SERIES_COLOURS[0], alpha=shade, linewidths=0, rasterized=True)
    if metrics.bins:
        predicted, observed, low, high = np.array([(b.predicted, b.observed, b.low, b.high) for b in metrics.bins]).T
        axes.vlines(predicted, low, high, color="black", linewidth=0.8)
        axes.plot(predicted, observed, "o", color="black", markersize=3.5)
    limits = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot(limits, limits, color=GUIDE, linewidth=0.8, dashes=(4, 3))
    name = textwrap.shorten(target, 34)
    axes.set(xlim=limits, ylim=limits, aspect="equal", xlabel=f"Predicted {name}", ylabel=f"True {name}")
    axes.spines[["top", "right"]].set_visible(False)
    figures = {"Spearman": metrics.spearman, "Mean error": metrics.mae}
    summary = "\n".join(f"{title} {own.value:.3g}" for title, own in figures.items() if own)
    axes.text(0.99, 0.02, summary, ha="right", va="bottom", fontsize="small", transform=axes.transAxes)
