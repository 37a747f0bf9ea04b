"""Place a region's border within its tiles: where the score is halfway from the tissue around it to the region's own.

The model's threshold decides whether there is a region. It is set so that few normal slides have one, which says
nothing of where a lesion ends: a strong one would spill over its edge, and a faint one show only its middle.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from slidelight.core.geometry import Coords, Floats, Region
from slidelight.results.stencil import Stencil

CELLS = 4
"""Along a tile's side."""
REACH_SIDES, MARGIN_SIDES = 1.5, 3
"""How far a border may move, either way, and how far from a region tiles have a say in that."""
LEAST_AROUND = 3
"""Fewer unsuspicious tiles than this do not show what the rest of the slide is like."""
SMOOTHING_SIDES, SMOOTHING_PER_NOISE = (0.45, 0.7), 3.0
"""The noisier the scores are for their contrast, the more tiles are averaged, within these limits."""
LEAST_LEVEL = 2.5
"""In deviations. Halfway up to a fainter region, its border would run out into noise."""
ROUNDS = 2
"""The region's own score is measured again within its new border."""
TOLERANCE_SIDES = 0.02


@dataclass(frozen=True)
class BorderScores:
    """One class's scores for placing borders, in deviations above the slide's unsuspicious tiles."""

    corners: Coords
    """Of the slide's own tiles, and then of any that overlap them."""
    values: Floats
    own: int
    """How many are the slide's own."""
    side: int
    typical: float
    """The mean of the suspicious tiles, without those that only lie beside a lesion."""

    @classmethod
    def of(cls, corners: Coords, scores: Floats, suspicious: NDArray[np.bool_], side: int) -> "BorderScores | None":
        """Return None where the scores do not set the suspicious tiles apart."""
        around = scores[: len(suspicious)][~suspicious]
        if len(around) < LEAST_AROUND:
            return None
        low, middle, high = np.quantile(around, [0.16, 0.5, 0.84])
        values = (scores - middle) / max((high - low) / 2, 1e-6)
        found = values[: len(suspicious)][suspicious]
        typical = float(found[found >= min(found.mean() / 2, found.max())].mean())
        return cls(corners, values.astype(np.float32), len(suspicious), side, typical) if typical > 1 else None

    def refined(self, shape: shapely.Geometry, peak: Region) -> shapely.Geometry:
        """Return a region with its border moved. It keeps some of its `peak`, and stays on analysed tiles."""
        import cv2

        cell, origin = self.side / CELLS, np.array([peak.x, peak.y])
        start, end = (np.reshape(shape.bounds, (2, 2)) - origin) / self.side
        start, end = np.floor(start) - MARGIN_SIDES, np.ceil(end) + MARGIN_SIDES
        origin, size = origin + start * self.side, ((end - start) * CELLS).astype(int)
        cells = np.rint((self.corners - origin) / cell).astype(int)
        near = np.flatnonzero(((cells >= 0) & (cells <= size - CELLS)).all(axis=1))
        cells, values = cells[near], self.values[near]
        inside = Stencil.of(shape).mask(Region(*origin, *(size * cell)), (size[0], size[1]))
        analysed = _painted(cells[near < self.own], 1, size, range(CELLS)) > 0
        middle = range(CELLS // 2 - 1, CELLS // 2 + 1)
        totals, counts = (_painted(cells, own, size, middle) for own in (values, 1))
        nearest, farthest = (
            REACH_SIDES - cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5) / CELLS
            for mask in (analysed & ~inside, inside)
        )
        for _ in range(ROUNDS):
            own = totals[inside].sum() / max(counts[inside].sum(), 1)
            level = max((own + self.typical) / 2, LEAST_LEVEL)  # A few tiles are a poor guide to their own level.
            width = float(np.clip(SMOOTHING_PER_NOISE / level, *SMOOTHING_SIDES)) * CELLS
            mean = cv2.GaussianBlur(totals, (0, 0), width) / cv2.GaussianBlur(counts, (0, 0), width).clip(1e-6)
            height = np.minimum(np.maximum(mean / level - 0.5, -nearest), farthest)
            inside = (height > 0) & analysed if (height > 0).any() else inside
        at_edge = cv2.dilate((~analysed).view(np.uint8), np.ones((3, 3), np.uint8))
        height = np.where(at_edge, np.sign(height) / 2, height)  # So that the border follows the last tile's side.
        parts = _above_zero(np.where(analysed, height, -0.5))
        parts = shapely.transform(parts, lambda points: (points + 0.5) * cell + origin)
        moved = shapely.union_all(parts[shapely.intersects(shape, parts)]).simplify(TOLERANCE_SIDES * self.side)
        best = shapely.box(peak.x, peak.y, peak.right, peak.bottom)
        return moved if moved.intersects(best) else moved | best.buffer(-self.side / 4)


def _painted(cells: Coords, values: Floats | float, size: NDArray[np.int64], steps: range) -> Floats:
    """Return the sum of the tiles' values on a grid, where each covers the cells at these steps from its corner."""
    grid = np.zeros(size[::-1], np.float32)
    for down in steps:
        for across in steps:
            np.add.at(grid, (cells[:, 1] + down, cells[:, 0] + across), np.float32(values))
    return grid


def _above_zero(heights: Floats) -> np.ndarray:
    """Return polygons, in which the middle of the first cell is the origin."""
    from contourpy import contour_generator

    filled: Any = contour_generator(z=heights, fill_type="OuterOffset").filled(0, np.inf)
    rings = (np.split(own, ends[1:-1]) for own, ends in zip(*filled, strict=True))
    return np.asarray(shapely.buffer(np.array([shapely.Polygon(outer, holes) for outer, *holes in rings], object), 0))
