"""Draw a heatmap at any size. The viewer and the exports both do it here, so they match."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from slidelight.core.arguments import CheckedEnum, checked
from slidelight.core.geometry import Floats, Region
from slidelight.results.colours import BORDER_SHADE, DEFAULT_OPACITY, UNSEEN_COLOUR
from slidelight.results.heatmap import Heatmap, Layer
from slidelight.results.result import Result
from slidelight.tasks.prediction import Status

NO_TILE, UNSEEN, BORDER, SHADE, UNSEEN_BORDER = range(256, 261)
"""The entries that follow the colour scale."""
OUTLINE_LEVEL = 0.5
"""Where outlines run when no threshold is set: the model's own threshold for a suspicious tile."""
HIGH_POWER, FADE_SPAN = 5.0, 1.4
"""From this magnification to this multiple of it, colour gives way to borders, so that cells can be judged."""
MIN_CLIPPED_PX = 2
"""A tile that is drawn smaller than this is drawn whole."""


class Style(CheckedEnum):
    SMOOTH = "smooth"
    TILED = "tiled"
    OUTLINE = "outline"


@checked
@dataclass(frozen=True)
class Overlay:
    """The user's choices for showing a result."""

    layer: Layer = Layer.PROBABILITY
    class_name: str | None = None
    opacity: float = DEFAULT_OPACITY
    threshold: float = 0.0
    """Positions on the colour scale below this are not drawn."""
    style: Style = Style.SMOOTH
    show_unfamiliar: bool = False
    """Show the scores and regions of a slide that is unlike the training slides, although they mean little."""

    def shows_findings(self, result: Result) -> bool:
        return self.show_unfamiliar or result.status != Status.UNFAMILIAR

    def for_result(self, result: Result) -> "Overlay":
        """Return how a result is drawn. Where its findings are not shown, its analysed tissue is tinted instead."""
        if self.shows_findings(result) or self.layer in (Layer.TISSUE, Layer.QUALITY):
            return self
        return replace(self, layer=Layer.TISSUE, threshold=0.0, style=Style.TILED, opacity=self.opacity / 3)


def fill_at(heatmap: Heatmap, magnification: float, whole_slide: float) -> float:
    """Return the share of a heatmap's colour that is left at a magnification.

    The whole slide keeps it all, unless it is itself one high-power field, and has regions to outline. Tissue
    that was not analysed must stand out at first sight.
    """
    is_one_field = heatmap.regions is not None and heatmap.unseen is None and whole_slide >= HIGH_POWER * FADE_SPAN
    beyond = magnification / (HIGH_POWER if is_one_field else max(HIGH_POWER, whole_slide)) - 1
    return round(1 - min(max(beyond / (FADE_SPAN - 1), 0), 1), 1)


def draw_heatmap(
    heatmap: Heatmap, region: Region, size: tuple[int, int], overlay: Overlay, line_px: int = 2, fill: float = 1.0
) -> NDArray[np.uint8]:
    """Return `region` of a heatmap in `size` (width, height) pixels of RGBA, with straight alpha and the opacity.

    With a `fill` below 1, the colours are that much fainter, and borders are drawn.
    """
    drawn, *others = (_draw_side(side, region, size, overlay, line_px, fill) for side in heatmap.sides)
    for other in others:
        np.copyto(drawn.view(np.uint32), other.view(np.uint32), where=other[..., 3:] > drawn[..., 3:])
    return drawn


def _draw_side(
    heatmap: Heatmap, region: Region, size: tuple[int, int], overlay: Overlay, line_px: int, fill: float
) -> NDArray[np.uint8]:
    fill = 0 if overlay.style == Style.OUTLINE else fill
    opaque = [(*colour, 255) for colour in (UNSEEN_COLOUR, heatmap.palette.colour, BORDER_SHADE, UNSEEN_COLOUR)]
    table = np.vstack([heatmap.palette.table, (0, 0, 0, 0), *opaque]).astype(np.uint8)
    table[:BORDER, 3] = np.rint(table[:BORDER, 3] * overlay.opacity * fill)
    tissue = _tissue_in(heatmap, region, size)
    own = cache(lambda: _sampled(heatmap, region, size, smooth=False))
    entries = np.full(size[::-1], NO_TILE, np.uint16)
    styled = cache(lambda: _sampled(heatmap, region, size, smooth=True)) if overlay.style == Style.SMOOTH else own
    if fill:
        values = styled()
        # A tile's own value decides whether it shows, so smoothing cannot sink a lone tile below the threshold.
        shown = ((own() if overlay.threshold else values) >= overlay.threshold) & tissue
        entries = np.where(shown, values * 255 + 0.5, NO_TILE).astype(np.uint16)
    if heatmap.unseen is not None:
        # A lesion that was found in or beside such tissue still shows.
        unseen = (_sampled(heatmap.unseen, region, size, smooth=False) > 0) & ~(own() > OUTLINE_LEVEL)
        entries[unseen] = UNSEEN
        if fill < 1:
            entries[_rim(unseen, line_px)] = UNSEEN_BORDER
    if fill < 1 and (overlay.opacity or overlay.style == Style.OUTLINE):
        if heatmap.regions and _is_large(heatmap, region, size) and not overlay.threshold:
            inside = heatmap.regions().mask(region, size)
        else:
            # A class has a border wherever it leads. On a scale, a tile that is just above the level must show whole.
            inside = ((own if heatmap.ticks else styled)() >= (overlay.threshold or OUTLINE_LEVEL)) & tissue
        entries[_rim(inside, border_px(line_px))] = SHADE
        entries[_rim(inside, line_px)] = BORDER
    return table.view(np.uint32).take(entries).view(np.uint8).reshape(size[1], size[0], 4)


def values_in(heatmap: Heatmap, region: Region, size: tuple[int, int]) -> Floats:
    """Return the value of the tile under each of `size` (width, height) pixels of `region`, or NaN off the tissue."""
    return np.where(_tissue_in(heatmap, region, size), _sampled(heatmap, region, size, smooth=False), np.nan)


def _tissue_in(heatmap: Heatmap, region: Region, size: tuple[int, int]) -> NDArray[np.bool_] | np.bool_:
    return heatmap.tissue.mask(region, size) if heatmap.tissue and _is_large(heatmap, region, size) else np.True_


def _is_large(heatmap: Heatmap, region: Region, size: tuple[int, int]) -> bool:
    return bool(heatmap.region.width / heatmap.values.shape[1] >= MIN_CLIPPED_PX * region.width / size[0])


def border_px(line_px: int) -> int:
    """Return the width of a border with its shade. A picture needs this much around it, to have borders at its edge."""
    return line_px + (line_px + 1) // 2


def _sampled(heatmap: Heatmap, region: Region, size: tuple[int, int], *, smooth: bool) -> Floats:
    """Return the heatmap's value at each pixel, or NaN."""
    (rows, columns), area = heatmap.values.shape, heatmap.region
    xs = (np.linspace(region.x, region.right, size[0] + 1) - area.x) * (columns / area.width)
    ys = (np.linspace(region.y, region.bottom, size[1] + 1) - area.y) * (rows / area.height)
    left, right = np.clip([int(xs[0]) - 1, int(xs[-1]) + 2], 0, columns)
    top, bottom = np.clip([int(ys[0]) - 1, int(ys[-1]) + 2], 0, rows)
    cells = np.pad(heatmap.values[top:bottom, left:right].clip(0, 1), 1, constant_values=np.nan)
    return _rows_between(_rows_between(cells.T, xs - left + 1, smooth).T, ys - top + 1, smooth)


def _rows_between(cells: Floats, edges: NDArray[np.float64], smooth: bool) -> Floats:
    """Resample rows to those between `edges`. Shrinking keeps the maximum, so that one hot tile is never lost."""
    cells, last = np.ascontiguousarray(cells), len(cells) - 1
    if edges[1] - edges[0] > 1:
        starts = np.rint(edges).astype(int).clip(0, last)
        return np.asarray(np.fmax.reduceat(cells, starts, axis=0)[:-1])
    centres = (edges[:-1] + edges[1:]) / 2
    own = np.floor(centres).astype(int).clip(0, last)
    values = cells[own]
    if smooth and (flat := (edges[1] - edges[0]) / 2) < 0.25:
        # Each cell keeps its value on its middle pixel, and leans towards a neighbour only where there is one.
        slopes = np.nan_to_num(np.diff(cells, axis=0, append=cells[-1:]), copy=False)
        offsets = centres - own - 0.5
        offsets = ((offsets - offsets.clip(-flat, flat)) / (1 - 2 * flat)).astype(np.float32)
        values += slopes[own - (offsets < 0)] * offsets[:, None]
    return np.asarray(values)


def _rim(inside: NDArray[np.bool_], width: int) -> NDArray[np.bool_]:
    padded, step = np.pad(inside, width, mode="edge"), 2 * width
    middle = slice(width, -width)
    core = padded[:-step, middle] & padded[step:, middle] & padded[middle, :-step] & padded[middle, step:]
    return np.asarray(inside & ~core)
