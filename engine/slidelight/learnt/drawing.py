"""The sheets of tiles and the maps, as figures for print."""

import math
import textwrap
from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D

from slidelight.core.text import printable
from slidelight.learnt.colouring import GREY, RAMP, Colouring, colourings, label_text
from slidelight.learnt.exploration import Exploration, Map
from slidelight.training.subgroups import OTHERS

WIDTH_INCHES, ACROSS = 7.0, 6
MUTED = "#555"


def sheet_of(found: Exploration, answer: str) -> Figure:
    """Tiles are numbered as in the table, which alone names their slides."""
    tiles, column = found.strongest[answer], found.task.columns.index(answer)
    rows = math.ceil(len(tiles) / ACROSS)
    figure = Figure((WIDTH_INCHES, 0.35 + rows * (WIDTH_INCHES / ACROSS + 0.3)), layout="constrained")
    figure.suptitle(_short(found.title_of(answer), 80), x=0.008, ha="left", fontweight="bold")
    for place, axes in enumerate(figure.subplots(rows, ACROSS, squeeze=False).flat):
        axes.set_axis_off()
        if place < len(tiles):
            tile = tiles[place]
            axes.imshow(np.full((1, 1, 3), 0.93) if tile.pixels is None else tile.pixels, interpolation="none")
            label = _short(label_text(found, found.slides[tile.slide].sample.label), 17)
            words = f"{place + 1}. {found.score_words(tile.scores[column]).capitalize()}" + f"\nSlide: {label}" * bool(
                label
            )
            axes.text(0, -0.04, words, va="top", fontsize=6.5, transform=axes.transAxes)
    return figure


def maps_of(found: Exploration, by: str) -> Figure:
    figure, (of_tiles, of_slides) = Figure((WIDTH_INCHES, 4.9), layout="constrained"), colourings(found, by)
    left, right = figure.subfigures(1, 2, squeeze=False)[0]
    _draw_map(left, "tile", found.tile_map, of_tiles)
    _draw_map(right, "slide", found.slide_map, of_slides)
    return figure


def _draw_map(panel: SubFigure, noun: str, laid: Map, colouring: Colouring) -> None:
    axes, below, last = panel.subplots(3, height_ratios=(12, 2.6, 1))
    order, count = colouring.order(), len(laid.points)
    edges = [colouring.colours[point] for point in order]
    faces = ["none" if colouring.hollow and colouring.hollow[point] else colouring.colours[point] for point in order]
    x, y = laid.points[order].T
    axes.scatter(x, y, s=np.clip(6000 / count, 3, 30), facecolors=faces, edgecolors=edges, linewidths=0.5)
    axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set_color("#d8dee6")
    axes.set_title(f"{noun.capitalize()}s ({count:,})", loc="left", fontweight="bold", fontsize="medium")
    _draw_key(panel, below, colouring)
    last.set_axis_off()
    words = textwrap.fill(colouring.remark(laid, noun), 62)
    last.text(0.5, 1, words, ha="center", va="top", fontsize=7, color=MUTED, in_layout=False)


def _draw_key(panel: SubFigure, axes: Axes, colouring: Colouring) -> None:
    axes.set_axis_off()
    title = _short(colouring.title, 50)
    if colouring.ends:
        ramp = ScalarMappable(cmap=LinearSegmentedColormap.from_list("ramp", RAMP))
        bar = panel.colorbar(ramp, axes.inset_axes((0.2, 0.55, 0.6, 0.14)), orientation="horizontal")
        bar.set_ticks([0, 1], labels=[_short(end, 22) for end in colouring.ends])
        bar.ax.set_title(title, fontsize="medium")
        return
    sizes, greys = Counter(colouring.values), [name for name, own in colouring.groups.items() if own == GREY]
    entries = [(name, own, sizes[name]) for name, own in colouring.groups.items() if own != GREY or len(greys) == 1]
    entries += [(OTHERS, GREY, sum(sizes[name] for name in greys))] * (len(greys) > 1)
    dots = [Line2D([], [], marker="o", linestyle="", color=colour, markersize=5) for _, colour, _ in entries]
    across = 2 if len(entries) <= 6 else 3
    names = [f"{_short(name, 40 // across - 2)} ({size:,})" for name, _, size in entries]
    spacing = {"columnspacing": 0.8, "handletextpad": 0, "borderpad": 0, "borderaxespad": 0}
    key = axes.legend(dots, names, title=title, loc="upper center", ncols=across, frameon=False, fontsize=7, **spacing)
    key.set_in_layout(False)


def _short(text: str, most: int) -> str:
    text = " ".join(printable(text).split())
    return text if len(text) <= most else f"{text[: most - 1]}…"
