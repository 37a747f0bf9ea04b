"""A model's figures as plots for print. Each is drawn on the axes that it is given."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from slidelight.results.colours import SERIES_COLOURS
from slidelight.tasks.classification.metrics import ClassificationBreakdown
from slidelight.tasks.metrics import Estimate

GUIDE = "#9aa3ad"
LETTERS_ACROSS = 28
EDGE = 0.02
"""Space around a unit square, so that a curve along its edge stays visible."""


def draw_roc(axes: Axes, metrics: ClassificationBreakdown) -> None:
    _unit_square(axes, "1 − specificity", "Sensitivity")
    two, lines, titles = len(metrics.classes) == 2, [], []
    for number, (name, figures) in enumerate(metrics.curves.items()):
        colour = SERIES_COLOURS[number % len(SERIES_COLOURS)]
        titles.append(f"AUC {figures.auc}" if two else _wrapped(f"{name}: {_brief(figures.auc)}", 32))
        lines += axes.plot(*zip(*figures.roc, strict=True), color=colour, linewidth=1.6 if two else 1.2)
        if figures.sensitivity and figures.specificity:
            axes.plot(
                1 - figures.specificity.value, figures.sensitivity.value, "o", color=colour, mec="white", zorder=3
            )
    if not metrics.curves:
        axes.text(0.5, 0.5, "A curve needs slides of two classes", ha="center", backgroundcolor="white")
        return
    title, size = ("", "small") if two else ("AUC, each against the rest", "x-small")
    legend = axes.legend(
        lines,
        titles,
        loc="lower right",
        title=title,
        fontsize=size,
        title_fontsize=size,
        handlelength=1.2,
        alignment="left",
        borderaxespad=0.2,
    )
    legend.get_frame().set_linewidth(0)
    for text in legend.get_texts():
        text.set_parse_math(False)


def draw_confusion(axes: Axes, classes: Sequence[str], confusion: Sequence[Sequence[int]]) -> None:
    """Draw the confusion matrix. Each cell is shaded by its share of its row, so that a small class shows as clearly as
    a large one.
    """
    counts = np.array(confusion)
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    edges, few = np.arange(len(counts) + 1) - 0.5, len(counts) <= 4
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=-0.05, vmax=1.1, edgecolors="white", linewidth=1.5)
    for (row, column), count in np.ndenumerate(counts):
        text = f"{count:,}" + (f"\n{shares[row, column]:.0%}" if few and counts[row].any() else "")
        ink = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, text, ha="center", va="center", color=ink, fontsize="medium" if few else "x-small")
    names = [_wrapped(name, 16) for name in classes]
    axes.set_xticks(range(len(names)), names, parse_math=False)
    if max(len(line) for name in names for line in name.splitlines()) * len(names) > LETTERS_ACROSS:
        axes.tick_params(labelsize="small")
        axes.tick_params("x", labelrotation=45, labelrotation_mode="xtick")
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="Predicted class", ylabel="True class", ylim=(edges[-1], edges[0]), aspect="equal")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def draw_calibration(axes: Axes, metrics: ClassificationBreakdown) -> None:
    """Draw the reliability diagram. A point's area follows the number of its slides."""
    _unit_square(axes, *metrics.calibration_axes)
    figures = metrics.slides
    predicted, observed, counts = np.array([(b.predicted, b.observed, b.count) for b in figures.calibration]).T
    axes.plot(predicted, observed, color=SERIES_COLOURS[0], linewidth=1)
    sizes = 12 + 70 * counts / counts.max()
    axes.scatter(predicted, observed, sizes, color=SERIES_COLOURS[0], edgecolors="white", zorder=3, clip_on=False)
    summary = f"Calibration error {figures.calibration_error:.3f}\nBrier score {figures.brier:.3f}"
    for own in figures.findings.values() if len(metrics.classes) == 2 else ():
        line = {"Slope": own.calibration_slope, "Intercept": own.calibration_intercept}
        summary = "".join(f"{name} {e.value:.2f}\n".replace("-", "−") for name, e in line.items() if e) + summary
    axes.text(0.97, 0.04, summary, ha="right", va="bottom", fontsize="small", transform=axes.transAxes)


def draw_precision_recall(axes: Axes, metrics: ClassificationBreakdown) -> None:
    """Draw each finding's curve. The dashed line is what guessing gives: its prevalence."""
    _unit_square(axes, "Recall (sensitivity)", "Precision (positive predictive value)", diagonal=False)
    findings = metrics.slides.findings
    for (name, own), colour in zip(findings.items(), cycle(SERIES_COLOURS)):
        figure = own.average_precision
        title = _wrapped(f"{name}: {_brief(figure)}", 32) if len(findings) > 1 else str(figure)
        axes.plot(*zip(*own.precision_recall, strict=True), color=colour, drawstyle="steps-pre", label=f" {title}")
        axes.axhline(own.prevalence, color=colour if len(findings) > 1 else GUIDE, linewidth=0.8, dashes=(4, 3))
    add_key(axes, "best", "Average precision")


def draw_decision_curve(axes: Axes, metrics: ClassificationBreakdown) -> None:
    findings = metrics.slides.findings
    for (name, own), colour in zip(findings.items(), cycle(SERIES_COLOURS)):
        thresholds, benefit = np.array(own.net_benefit).T
        axes.plot(thresholds, benefit, color=colour, label=f" {_wrapped(name, 32)}" if len(findings) > 1 else " Model")
        everyone = own.prevalence - (1 - own.prevalence) * thresholds / (1 - thresholds)
        axes.plot(thresholds, everyone, color=colour if len(findings) > 1 else GUIDE, linewidth=0.8, dashes=(4, 3))
    axes.plot([], [], color=GUIDE, linewidth=0.8, dashes=(4, 3), label=" Act on all")
    axes.axhline(0, color="black", linewidth=0.8, label=" Act on none")
    top = max(own.prevalence for own in findings.values())
    axes.set(xlim=(0, 1), ylim=(-0.12 * top, 1.3 * top), xlabel="Threshold probability", ylabel="Net benefit")
    axes.set_box_aspect(1)
    axes.spines[["top", "right"]].set_visible(False)
    add_key(axes, "upper right")


def add_key(axes: Axes, place: Any, title: str = "") -> None:
    """Add a legend. A label starts with a space, since matplotlib drops one that starts with an underscore."""
    size = "small" if len(axes.get_legend_handles_labels()[0]) < 4 else "x-small"
    legend = axes.legend(
        loc=place,
        title=title,
        fontsize=size,
        title_fontsize=size,
        handlelength=1.4,
        handletextpad=0.3,
        alignment="left",
    )
    legend.get_frame().set_linewidth(0)


def _unit_square(axes: Axes, across: str, up: str, *, diagonal: bool = True) -> None:
    if diagonal:
        axes.plot([0, 1], [0, 1], color=GUIDE, linewidth=0.8, dashes=(4, 3))
    ticks = np.linspace(0, 1, 6)
    axes.set(xlim=(-EDGE, 1 + EDGE), ylim=(-EDGE, 1 + EDGE), xticks=ticks, yticks=ticks, aspect="equal")
    axes.set_xlabel(textwrap.fill(across, 40), parse_math=False)
    axes.set_ylabel(textwrap.fill(up, 40), parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)


def _brief(auc: Estimate | None) -> str:
    """Format an AUC with its interval. The spaces do not break."""
    return f"{auc.value:.2f}\u00a0({auc.low:.2f}–{auc.high:.2f})" if auc else ""


def _wrapped(name: str, letters: int) -> str:
    return textwrap.fill(name, letters, max_lines=3, placeholder="…")
