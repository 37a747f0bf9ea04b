"""A result's tile scores as a small grid, on one absolute scale that the viewer and the exports share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import shapely
from numpy.typing import NDArray

from slidelight.core.arguments import CheckedEnum
from slidelight.core.geometry import Coords, Floats, Region
from slidelight.results.colours import Palette
from slidelight.results.regions import SuspiciousRegion, suspicious_regions
from slidelight.results.result import Result, score_text
from slidelight.results.stencil import Stencil
from slidelight.tasks.prediction import Doubt, percent

MAX_ATTENTION_RATIO = 32
"""Attention is shown as a multiple of its mean, in doublings, so that a slide with no focus looks cold."""
TISSUE_COLOUR = 0.5
"""The position on the colour scale that marks analysed tissue."""
CAUSES = {"ink": "ink", "corrupt": "unreadable", "poor_quality": "blurred or folded"}


class Layer(CheckedEnum):
    PROBABILITY = "probability"
    ATTENTION = "attention"
    TISSUE = "tissue"
    QUALITY = "quality"


@dataclass(frozen=True)
class Heatmap:
    values: Floats
    """[rows, columns]: positions on the colour scale, from 0 to 1. NaN where no tile was analysed."""
    region: Region
    """What the grid covers."""
    title: str
    ticks: tuple[tuple[float, str], ...]
    """The legend's labels, by position on the colour scale. A map with one colour has none."""
    reading: Callable[[float], str] = percent
    """Puts a position on the colour scale into words."""
    unseen: "Heatmap | None" = None
    """Tiles to mark in a colour of their own, since they were not analysed."""
    tissue: Stencil | None = None
    """Only this is coloured, where it is known."""
    regions: Callable[[], Stencil] | None = None
    """Returns the suspicious regions, whose borders are then drawn in place of the grid's own."""
    palette: Palette = Palette.SCORE
    halves: tuple["Heatmap", ...] = ()
    """Of a diverging map: what raises the answer and what lowers it. Its own `values` are positions between them."""

    @property
    def sides(self) -> tuple["Heatmap", ...]:
        """What is drawn: itself, or each half of a diverging map."""
        return tuple(replace(half, tissue=self.tissue, unseen=self.unseen) for half in self.halves) or (self,)

    def scale(self, threshold: float = 0) -> NDArray[np.uint8]:
        """Return the legend's colours from left to right, as RGBA. Those below the threshold are clear."""
        if self.halves:
            raising, lowering = (half.scale(threshold) for half in self.halves)
            return np.vstack([lowering[::-1], raising])
        return self.palette.table * (np.linspace(0, 1, len(self.palette.table)) >= threshold)[:, None]

    def clipped_to(self, tissue: shapely.Geometry | None) -> "Heatmap":
        return self if tissue is None else replace(self, tissue=Stencil.of(tissue))

    @property
    def extent(self) -> Region:
        """All that is drawn: the grid, and the tiles that were not analysed."""
        areas = [self.region, *([self.unseen.region] if self.unseen else [])]
        left, top = min(area.x for area in areas), min(area.y for area in areas)
        return Region(left, top, max(area.right for area in areas) - left, max(area.bottom for area in areas) - top)

    def value_at(self, x: float, y: float) -> float | None:
        """Return the position on the colour scale at a level-0 point, or None where no tissue was analysed."""
        (rows, columns), area = self.values.shape, self.region
        row, column = (y - area.y) / area.height * rows, (x - area.x) / area.width * columns
        if not (0 <= row < rows and 0 <= column < columns) or np.isnan(value := self.values[int(row), int(column)]):
            return None
        return float(value) if self.tissue is None or self.tissue.holds(x, y) else None


def heatmap_of(
    result: Result,
    layer: Layer = Layer.PROBABILITY,
    class_name: str | None = None,
    regions: Sequence[SuspiciousRegion] | None = None,
) -> Heatmap | None:
    """Return the map of the `shown_classes`, or None without positions.

    Give their `regions` if they have been found already.
    """
    if result.coords is None or result.side_px is None:
        return None

    @cache
    def stencil(name: str) -> Stencil:
        found = suspicious_regions(result, name) if regions is None else regions
        return Stencil.of(*(one.shape for one in found if one.class_name == name and not one.is_below_threshold))

    names = result.shown_classes(class_name)
    heatmap = _layer(result, result.coords, result.side_px, layer, names).clipped_to(result.tissue)
    if layer == Layer.PROBABILITY:
        halves = (
            replace(own, regions=partial(stencil, name)) for own, name in zip(heatmap.halves, names, strict=False)
        )
        heatmap = replace(heatmap, regions=partial(stencil, names[0]), halves=tuple(halves))
    return heatmap if layer == Layer.QUALITY else _with_unseen(heatmap, result, result.side_px, layer)


def _with_unseen(heatmap: Heatmap, result: Result, side_px: int, layer: Layer) -> Heatmap:
    """Add the tiles that were not analysed. The map of analysed tissue shows all ink, so that a wrong mask can be seen.
    Others show only missed tissue.
    """
    tiles = dict(result.unseen)
    if layer == Layer.TISSUE and result.ink is not None:
        tiles["ink"] = result.ink.coords
    if not (result.doubt == Doubt.UNSEEN and result.blur_could_hide_a_lesion):
        del tiles["poor_quality"]
    if not (causes := [CAUSES[cause] for cause, coords in tiles.items() if len(coords)]):
        return heatmap
    coords = np.vstack(list(tiles.values()))
    title = f"Not analysed: {', '.join(causes)}"
    return replace(heatmap, unseen=Heatmap(*rasterise(coords, side_px, np.ones(len(coords), np.float32)), title, ()))


def _layer(result: Result, coords: Coords, side_px: int, layer: Layer, names: Sequence[str]) -> Heatmap:
    if layer == Layer.PROBABILITY:
        return score_map(coords, side_px, result.tile_probability, result.classes, names, result.quantity)
    if layer == Layer.TISSUE:
        return tissue_map(coords, side_px)
    if layer == Layer.QUALITY:
        return quality_map(coords, side_px, result.poor, result.lost)
    class_name, shared = names[0], result.attention.shape[1] == 1
    ratio = result.attention_for(class_name) * len(result.attention)
    doublings = MAX_ATTENTION_RATIO.bit_length() - 1
    values = np.log2(ratio.clip(1, MAX_ATTENTION_RATIO)) / doublings
    title = "Where the model looked (1× is average)" + ("" if shared else f": {class_name}")
    ticks = tuple((step / doublings, f"{2**step}×") for step in range(doublings + 1))
    return Heatmap(*rasterise(coords, side_px, values), title, ticks, _attention_reading)


def quality_map(coords: Coords, side_px: int, poor: NDArray[np.bool_] | None, lost: Coords | None) -> Heatmap:
    lost = coords[:0] if lost is None else lost
    values = np.concatenate([np.zeros(len(coords)) if poor is None else poor, np.ones(len(lost))], dtype=np.float32)
    title = "Unreadable parts (focus not measured)" if poor is None else "Out of focus, folded or unreadable"
    return Heatmap(
        *rasterise(np.vstack([coords, lost]), side_px, values), title, ((0, "no"), (1, "yes")), _quality_reading
    )


def _quality_reading(position: float) -> str:
    return "poor" if position >= 0.5 else "no fault found"


def _attention_reading(position: float) -> str:
    bound = "≤" if position <= 0 else "≥" if position >= 1 else ""
    return f"{bound}{MAX_ATTENTION_RATIO**position:.2g}×"


def probability_map(coords: Coords, side_px: int, values: Floats, class_name: str) -> Heatmap:
    ticks = (0.0, "low"), (0.5, "suspicious"), (1.0, "high")
    return Heatmap(*rasterise(coords, side_px, values), f"Score for {class_name}", ticks)


def score_map(
    coords: Coords, side_px: int, scores: Floats, columns: Sequence[str], names: Sequence[str], quantity: str
) -> Heatmap:
    """Return the map of one of the `columns` of [tiles, columns] or, for a `quantity`, of either or both."""
    maps = [probability_map(coords, side_px, scores[:, columns.index(name)], name) for name in names]
    if not quantity:
        return maps[0]
    halves = tuple(
        replace(
            own,
            title=f"Tissue that {name}",
            ticks=((0, "slightly"), (0.5, "moderately"), (1, "strongly")),
            reading=partial(score_text, quantity=quantity),
            palette=palette_of(name, columns),
        )
        for name, own in zip(names, maps, strict=True)
    )
    if len(halves) == 1:
        return halves[0]
    ticks, reading = ((0, "lowers"), (0.5, "neither"), (1, "raises")), partial(_diverging_reading, quantity)
    positions = (1 + halves[0].values - halves[1].values) / 2
    return Heatmap(positions, halves[0].region, f"What lowers and raises {quantity}", ticks, reading, halves=halves)


def palette_of(name: str, columns: Sequence[str]) -> Palette:
    """Return the colours of one side of a quantity."""
    return Palette.RAISING if columns.index(name) else Palette.LOWERING


def _diverging_reading(quantity: str, position: float) -> str:
    if (score := abs(2 * position - 1)) <= 0.5:
        return "little effect"
    return f"{'raises' if position > 0.5 else 'lowers'} {quantity} {score_text(score, quantity)}"


def tissue_map(coords: Coords, side_px: int) -> Heatmap:
    return Heatmap(*rasterise(coords, side_px, np.full(len(coords), TISSUE_COLOUR, np.float32)), "Analysed tissue", ())


def rasterise(coords: Coords, side_px: int, values: Floats) -> tuple[Floats, Region]:
    """Return a grid with a value for each tile, and what it covers.

    Tiles that overlap or lie off one lattice, as other tools' do, go on a finer grid, where overlaps are averaged.
    """
    origin = coords.min(axis=0)
    offsets = coords - origin
    # A last row or column that was moved back inside the slide stands for the cell that it would have had.
    on_lattice = ((offsets % side_px == 0) | (offsets == offsets.max(axis=0))).all()
    cells = -(-offsets // side_px)
    split = 1 if on_lattice and len(np.unique(cells @ (1, 2**32))) == len(cells) else 4
    if split > 1:
        cells = np.rint(offsets * split / side_px).astype(np.int64)
    columns, rows = cells.max(axis=0) + split
    total, count = np.zeros((2, rows, columns), np.float32)
    for down, across in np.ndindex(split, split):
        where = cells[:, 1] + down, cells[:, 0] + across
        np.add.at(total, where, values)
        np.add.at(count, where, 1)
    grid = np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)
    return grid, Region(int(origin[0]), int(origin[1]), int(columns) * side_px / split, int(rows) * side_px / split)
