"""The plots of survival and of numbers, for print. Each is drawn on the axes that it is given."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from slidelight.exports.metric_plots import GUIDE, add_key
from slidelight.results.colours import SERIES_COLOURS
from slidelight.tasks.difference import p_text
from slidelight.tasks.numeric.metrics import RegressionMetrics
from slidelight.tasks.survival.metrics import RISK_GROUPS, SurvivalMetrics

LINE_POINTS = 11


def draw_survival(axes: Axes, metrics: SurvivalMetrics, time: str) -> None:
    """Draw each risk group's Kaplan-Meier curve with its 95% band, and the numbers at risk below."""
    longest = max((curve.times for curve in metrics.curves.values()), key=len)
    ticks = [tick for tick in MaxNLocator(5).tick_values(0, longest[-1]) if 0 <= tick <= longest[-1]]
    places = [int(np.abs(np.subtract(longest, tick)).argmin()) for tick in ticks]

    def below(text: str, time: float, line: float, colour: str = "black", side: str = "center") -> None:
        where = {"xycoords": axes.get_xaxis_transform(), "textcoords": "offset points", "annotation_clip": False}
        axes.annotate(text, (time, 0), (0, -LINE_POINTS * line), color=colour, size="small", ha=side, **where)  # type: ignore[arg-type]

    below("Number at risk", 0, 4, side="left")
    for line, (name, curve) in enumerate(metrics.curves.items(), 5):
        colour, title = SERIES_COLOURS[RISK_GROUPS.index(name)], f" {name.capitalize()}, {curve.events:,} events"
        axes.step(curve.times, curve.survival, where="post", color=colour, label=title)
        axes.fill_between(curve.times, curve.low, curve.high, step="post", color=colour, alpha=0.15, linewidth=0)
        for place in places:
            below(f"{curve.at_risk[place] if place < len(curve.times) else 0:,}", longest[place], line, colour)
    axes.set_xticks(
        [longest[place] for place in places],
        [f"{longest[place]:,.4g}" if longest[place] < 1e3 else f"{longest[place]:,.0f}" for place in places],
    )
    axes.set(xlim=(0, longest[-1]), ylim=(0, 1.02), xlabel=textwrap.shorten(time, 44), ylabel="Share without the event")
    axes.spines[["top", "right"]].set_visible(False)
    add_key(axes, "best", "" if metrics.log_rank_p is None else f"Log-rank {p_text(metrics.log_rank_p)}")


def draw_values(axes: Axes, metrics: RegressionMetrics, target: str, points: Sequence[tuple[float, float]]) -> None:
    """Draw true values against predicted ones: any `points` of slides, and bins of slides with like predictions."""
    if points:
        shade = float(np.clip(8 / len(points) ** 0.5, 0.1, 0.8))
        axes.scatter(*np.transpose(points), 9, color=SERIES_COLOURS[0], alpha=shade, linewidths=0, rasterized=True)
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
