"""What stands beside a picture: its scale bar, its legend and the prediction. Each returns the `y` below it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from slidelight.core.geometry import Region
from slidelight.exports.export_input import ExportInput
from slidelight.exports.page import AMBER, AMBER_FILL, FAINT, HEADING, INK, SMALL, WARNING, Page, Type
from slidelight.exports.rendering import Scene
from slidelight.results.colours import UNSEEN_COLOUR, Palette
from slidelight.results.heatmap import Heatmap
from slidelight.results.overlay import OUTLINE_LEVEL, Overlay, Style
from slidelight.results.result import RESEARCH_USE, Result
from slidelight.tasks.prediction import Status

LEGEND_WIDTH = 150


def round_length(um_per_point: float, longest: float) -> tuple[float, str]:
    """Return the length in points, and in words, of the longest bar of 1, 2 or 5 times a power of ten microns."""
    power = 10 ** math.floor(math.log10(longest * um_per_point))
    microns = max(step * power for step in (1, 2, 5) if step * power <= longest * um_per_point * 1.001)
    return microns / um_per_point, f"{microns / 1000:g} mm" if microns >= 1000 else f"{microns:g} µm"


def scale_bar(page: Page, x: float, y: float, um_per_point: float | None, longest: float = 90) -> float:
    """Draw a bar of a round length. An unknown scale has none."""
    if um_per_point is None:
        return y
    length, text = round_length(um_per_point, longest)
    page.box(Region(x, y + 3.5, length, 2.5), INK)
    page.line(x + length + 4, y, text, SMALL)
    return y + SMALL.leading


def legend(page: Page, x: float, y: float, heatmap: Heatmap, overlay: Overlay) -> float:
    y = _key(page, x, y, heatmap, overlay)
    if heatmap.unseen is None:
        return y
    page.box(Region(x, y + 3, 14, 8), f"#{bytes(UNSEEN_COLOUR).hex()}")
    return page.text(x + 19, y + 2, LEGEND_WIDTH - 19, heatmap.unseen.title, SMALL)


def _key(page: Page, x: float, y: float, heatmap: Heatmap, overlay: Overlay) -> float:
    if heatmap.ticks and overlay.style != Style.OUTLINE:
        return _colour_bar(page, x, page.text(x, y, LEGEND_WIDTH, heatmap.title, SMALL) + 1, heatmap, overlay)
    if heatmap.halves:
        for side in heatmap.sides:
            y = _key(page, x, y, side, overlay) + 1
        return y
    swatch, title = Region(x, y + 1, 14, 8), heatmap.title
    if overlay.style == Style.OUTLINE:
        page.box(swatch, "#8d8496", f"#{bytes(heatmap.palette.colour).hex()}", 1.5)
        is_score = heatmap.ticks and heatmap.palette == Palette.SCORE
        title += f", outlined at {heatmap.reading(overlay.threshold or OUTLINE_LEVEL)}" if is_score else ""
    else:
        page.image(swatch, _swatch(heatmap, overlay, np.array([np.nanmax(heatmap.values, initial=0)])))
    return page.text(x + 19, y, LEGEND_WIDTH - 19, title, SMALL)


def _colour_bar(page: Page, x: float, y: float, heatmap: Heatmap, overlay: Overlay) -> float:
    sides, ramp = heatmap.sides, np.linspace(0, 1, 256)
    width = LEGEND_WIDTH / len(sides)
    for number, (side, positions) in enumerate(zip(sides, (ramp, ramp[::-1]), strict=False), 1):
        page.image(Region(x + LEGEND_WIDTH - number * width, y, width, 8), _swatch(side, overlay, positions))
    for position, label in heatmap.ticks:
        at = x + position * LEGEND_WIDTH
        page.box(Region(at - 0.25, y + 8, 0.5, 2), FAINT.colour)
        page.line(at, y + 11, label, FAINT, "left" if position == 0 else "right" if position == 1 else "center")
    return y + 11 + FAINT.leading


def _swatch(heatmap: Heatmap, overlay: Overlay, positions: np.ndarray) -> Image.Image:
    """Draw positions on the scale just as the heatmap is drawn on glass."""
    area = Region(0, 0, len(positions), 1)
    ramp = replace(heatmap, values=positions.astype(np.float32)[None], region=area, unseen=None)
    return Scene(None, ramp, overlay).block(area, (len(positions), 1))


def headline_colour(result: Result) -> str:
    return INK if result.status == Status.OK else AMBER


def notice(page: Page, x: float, y: float, width: float, sentences: Sequence[str]) -> float:
    if not sentences:
        return y
    bottom = page.text(x + 6, y + 6, width - 12, "\n".join(sentences), WARNING) + 3
    page.box(Region(x, y + 2, width, bottom - y - 2), AMBER_FILL)
    return bottom + 3


def prediction(page: Page, x: float, y: float, width: float, subject: ExportInput) -> float:
    y = page.text(x, y, width, subject.name, Type(9))
    if (result := subject.analysis) is None:
        return page.text(x, y, width, RESEARCH_USE, FAINT)
    headline = f"Prediction: {result.headline}" if result.status == Status.OK else result.headline
    if subject.question:
        y = page.text(x, y, width, f"The model predicts {subject.question}.", SMALL)
    y = page.text(x, y, width, headline, replace(HEADING, colour=headline_colour(result)))
    if result.prediction is not None:
        y = page.text(x, y, width, f"For the whole slide: {result.chances}.", SMALL)
    if result.status != Status.OK:  # A bare "ok" beside a tumour would read as a finding.
        y = page.text(x, y, width, f"Status: {result.status}.", SMALL)
    y = notice(page, x, y, width, result.notes)
    return page.text(x, y, width, RESEARCH_USE, FAINT)
