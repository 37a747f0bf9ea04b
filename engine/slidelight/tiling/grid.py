"""Choose the tiles of a slide."""

import math
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from numpy.typing import NDArray

from slidelight.errors import FileError
from slidelight.geometry import Coords, Region
from slidelight.slides.slide import Slide
from slidelight.tiling.spec import MAX_TILES, TileSpec
from slidelight.tiling.tissue import TissueMask, find_tissue

MIN_TISSUE = 0.15
MAX_CELLS = 50_000_000

_tissue: WeakKeyDictionary[Slide, TissueMask] = WeakKeyDictionary()
"""An open slide's tissue is found once, for all the scales at which it is tiled."""


@dataclass(frozen=True)
class TileGrid:
    coords: Coords
    """In reading order."""
    side_px: int
    """In level-0 pixels."""

    def __len__(self) -> int:
        return len(self.coords)

    def region(self, index: int) -> Region:
        x, y = self.coords[index].tolist()
        return Region(x, y, self.side_px, self.side_px)


def tile_slide(slide: Slide, spec: TileSpec) -> TileGrid:
    """Return the tiles of `spec` that hold tissue, or refuse the slide by name."""
    side_px, bounds = spec.level0_side(slide.info), slide.info.bounds
    too_many = FileError(slide.info.path, f"it has over {MAX_TILES:,} tiles at this scale. Check the slide's scale.")
    if bounds.width * bounds.height > MAX_CELLS * side_px**2:
        raise too_many
    if slide not in _tissue:
        _tissue[slide] = find_tissue(slide)
    grid = tile_grid(_tissue[slide], bounds, side_px)
    if not len(grid):
        raise FileError(slide.info.path, "no tissue was found on it.")
    if len(grid) > MAX_TILES:
        raise too_many
    return grid


def tile_grid(tissue: TissueMask, bounds: Region, side_px: int) -> TileGrid:
    """Lay tiles edge to edge from the corner of `bounds`, and keep those with enough tissue.

    A tile that would hang over the right or bottom edge is moved back inside, so it overlaps its neighbour.
    """
    xs = np.arange(math.ceil(bounds.width / side_px) + 1) * side_px + int(bounds.x)
    ys = np.arange(math.ceil(bounds.height / side_px) + 1) * side_px + int(bounds.y)
    rows, columns = np.nonzero(_with_small_fragments(_coverage(tissue, xs, ys)))
    last_x, last_y = max(bounds.x, bounds.right - side_px), max(bounds.y, bounds.bottom - side_px)
    coords = np.column_stack([np.minimum(xs[columns], last_x), np.minimum(ys[rows], last_y)])
    return TileGrid(coords.astype(np.int64), side_px)


def _coverage(tissue: TissueMask, xs: NDArray[np.int64], ys: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the share of tissue in each cell between these edges, from a summed-area table read between its pixels."""
    (height, width), region = tissue.mask.shape, tissue.region
    x, y = (xs - region.x) * width / region.width, (ys - region.y) * height / region.height
    table = cv2.integral(tissue.mask.view(np.uint8))
    sums = _rows_at(_rows_at(table, y).T, x).T
    return np.asarray(np.diff(np.diff(sums, axis=0), axis=1) / ((x[1] - x[0]) * (y[1] - y[0])))


def _rows_at(table: NDArray[Any], positions: NDArray[np.float64]) -> NDArray[np.float64]:
    positions = positions.clip(0, len(table) - 1)
    above = np.minimum(positions.astype(int), len(table) - 2)
    return np.asarray(table[above] + (positions - above)[:, None] * (table[above + 1] - table[above]))


def _with_small_fragments(cover: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Keep the cells with enough tissue, and the best cell of each fragment that is too small to fill any."""
    best_nearby = cv2.dilate(cover, np.ones((3, 3), np.uint8))
    return np.asarray((cover >= MIN_TISSUE) | (cover >= best_nearby) & (cover >= MIN_TISSUE / 6))
