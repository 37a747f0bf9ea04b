"""The suspicious regions of a result: touching tiles that score above the model's tile threshold."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

import numpy as np
import shapely
from numpy.typing import NDArray

from slidelight.core.geometry import Coords, Floats, Indices, Region
from slidelight.results.borders import CELLS, BorderScores
from slidelight.results.result import Result, score_text
from slidelight.tasks.prediction import Status

SUSPICIOUS, CERTAIN = 0.5, 0.99
BEST_TILES = 3
MOST_REFINED = 100
"""Of a class's regions, the worst first. The others' borders are interpolated between their tiles."""


@dataclass(frozen=True)
class SuspiciousRegion:
    class_name: str
    score: float
    """The highest tile probability in it."""
    shape: shapely.Geometry
    """In level-0 pixels, without glass where the tissue's outline is known."""
    peak: Region
    """The tile with that probability."""
    tiles: int
    length_mm: float | None
    """Its greatest dimension: the distance between its two farthest points."""
    area_mm2: float | None
    quantity: str = ""
    """What it lowers or raises, if it is no class's."""

    @property
    def score_text(self) -> str:
        return score_text(self.score, self.quantity)

    @property
    def is_below_threshold(self) -> bool:
        """Whether it is only where a positive call's evidence is strongest. Its size is then no lesion's."""
        return self.score <= SUSPICIOUS

    @property
    def bounds(self) -> Region:
        left, top, right, bottom = self.shape.bounds
        return Region(left, top, right - left, bottom - top)


def suspicious_regions(result: Result, class_name: str | None = None) -> list[SuspiciousRegion]:
    """Return the regions of the `shown_classes`. The worst comes first.

    A class that is called always has some: where no tile is above the threshold, they are its best tiles.
    """
    found = [region for name in result.shown_classes(class_name) for region in _of_class(result, name)]
    return of_quantity(found, result.quantity) if result.quantity else found


def of_quantity(regions: Iterable[SuspiciousRegion], quantity: str) -> list[SuspiciousRegion]:
    """Return regions that lower or raise a quantity. It is the whole slide's, so the largest come first."""
    return sorted((replace(one, quantity=quantity) for one in regions), key=lambda one: (-one.tiles, -one.score))


def _of_class(result: Result, class_name: str) -> list[SuspiciousRegion]:
    if result.coords is None or (side := result.side_px) is None:
        return []
    scores = result.tile_scores(class_name)
    if not (scores > SUSPICIOUS).any():
        is_called = class_name == result.prediction != result.negative
        return _best_tiles(result, class_name, result.coords, side) if is_called else []
    borders = None
    if result.border_scores is not None:
        corners = result.coords if result.overlapping is None else np.vstack([result.coords, result.overlapping])
        own = result.border_scores[:, result.classes.index(class_name)]
        borders = BorderScores.of(corners, own, scores > SUSPICIOUS, side)
    return regions_above_threshold(result.coords, side, scores, class_name, result.slide_mpp, result.tissue, borders)


def region_rows(result: Result) -> list[dict[str, object]]:
    """Return every class's regions with their sizes, as JSON and tables list them. An unfamiliar slide has none."""
    return [
        {"class": name, "rank": rank, "score": region.score, "length_mm": region.length_mm, "area_mm2": region.area_mm2}
        | {"tiles": region.tiles, **asdict(region.bounds)}
        for name in (() if result.status == Status.UNFAMILIAR else result.mapped_classes)
        for rank, region in enumerate(suspicious_regions(result, name), 1)
    ]


def regions_above_threshold(
    coords: Coords,
    side: int,
    scores: Floats,
    class_name: str,
    mpp: float | None,
    tissue: shapely.Geometry | None = None,
    borders: BorderScores | None = None,
) -> list[SuspiciousRegion]:
    """Return the regions of touching tiles that score above the threshold, as at least one must. The worst is first."""
    near = _near(coords // side, scores > SUSPICIOUS)
    corners, scores = coords[near], scores[near]
    hot = np.flatnonzero(scores > SUSPICIOUS)
    squares = shapely.box(*corners.T, *(corners + side).T)
    touching = shapely.STRtree(squares)
    owners, tiles = touching.query(squares[hot])
    pieces = _pieces(squares, touching, np.unique(tiles), corners, side, scores)
    # A piece of a tile below the threshold goes to the region of one suspicious tile that it touches.
    region_of = np.full(len(corners), -1)
    between_hot = scores[tiles] > SUSPICIOUS
    region_of[tiles] = _components(owners[between_hot], np.searchsorted(hot, tiles[between_hot]))[owners]
    order = np.argsort(region_of, kind="stable")
    groups = np.split(order, np.bincount(region_of + 1).cumsum()[:-1])[1:]
    shapes = np.array([shapely.union_all(pieces[covered]).simplify(0) for covered in groups])
    groups = [covered[scores[covered] > SUSPICIOUS] for covered in groups]

    tie_breaks = borders.values[: borders.own][near] if borders else scores

    def peak(members: Indices) -> Region:
        x, y = corners[members[np.lexsort((-tie_breaks[members], -scores[members]))[0]]].tolist()
        return Region(x, y, side, side)

    def rank(members: Indices) -> tuple[float, int]:
        return -round(float(scores[members].max()), 2), -len(members)

    if borders:
        worst = sorted(range(len(groups)), key=lambda number: rank(groups[number]))[:MOST_REFINED]
        shapes[worst] = [borders.refined(shapes[number], peak(groups[number])) for number in worst]
        shapes, groups = _joined(shapes, groups)
    mm, regions = mpp / 1000 if mpp else None, []
    for members, shape in sorted(zip(groups, _on_tissue(shapes, tissue), strict=True), key=lambda pair: rank(pair[0])):
        length, area = (greatest_dimension(shape) * mm, shape.area * mm**2) if mm else (None, None)
        score = float(scores[members].max())
        regions.append(SuspiciousRegion(class_name, score, shape, peak(members), len(members), length, area))
    return regions


def _joined(shapes: np.ndarray, groups: list[Indices]) -> tuple[np.ndarray, list[Indices]]:
    """Make one region, with all their tiles, of any whose borders now meet."""
    labels = _components(*shapely.STRtree(shapes).query(shapes, "intersects"))
    sets = np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])
    joined = [shapes[own[0]] if len(own) == 1 else shapely.union_all(shapes[own]) for own in sets]
    return np.array(joined), [np.concatenate([groups[number] for number in own]) for own in sets]


def greatest_dimension(shape: shapely.Geometry) -> float:
    points = shapely.get_coordinates(shape.convex_hull) @ (1, 1j)
    return float(np.abs(points[:, None] - points).max())


def _on_tissue(shapes: np.ndarray, tissue: shapely.Geometry | None) -> np.ndarray:
    """Cut the glass out of shapes. One that would have nothing left stays whole, so that no finding is lost."""
    if tissue is None:
        return shapes
    shapes = shapes.copy()
    for number in np.delete(np.arange(len(shapes)), shapely.STRtree(shapes).query(tissue, "covers")):
        parts = shapely.get_parts(shapely.intersection(shapes[number], tissue))
        if len(parts := parts[shapely.area(parts) > 0]):
            shapes[number] = parts[0] if len(parts) == 1 else shapely.multipolygons(parts)
    return shapes


def _best_tiles(result: Result, class_name: str, coords: Coords, side: int) -> list[SuspiciousRegion]:
    """Return the tiles that score highest and the one with most attention, joined where they touch."""
    scores, attention = result.tile_scores(class_name), result.attention_for(class_name)
    ranked = np.lexsort((-attention, -scores))
    best = ranked[(np.arange(len(ranked)) < BEST_TILES) | (ranked == ranked[attention[ranked].argmax()])]
    squares, regions = shapely.box(*coords[best].T, *(coords[best] + side).T), []
    for shape in shapely.get_parts(shapely.union_all(squares)):
        members = best[shapely.covers(shape, squares)]
        x, y = coords[members[0]].tolist()
        peak = Region(x, y, side, side)
        (clipped,) = _on_tissue(np.array([shape]), result.tissue)
        regions.append(SuspiciousRegion(class_name, float(scores[members[0]]), clipped, peak, len(members), None, None))
    return sorted(regions, key=lambda region: -region.score)


def _near(cells: Coords, hot: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return which tiles lie within two cells of a hot one. No other has a say in an outline."""
    keys, steps = cells @ (1, 2**32), np.arange(-2, 3)
    return np.isin(keys, np.unique(keys[hot, None] + steps)[:, None] + steps * 2**32)


def _components(first: Indices, second: Indices) -> Indices:
    from scipy.sparse import coo_array, csgraph

    return np.asarray(
        csgraph.connected_components(coo_array((np.ones(len(first)), (first, second))), directed=False)[1]
    )


def _pieces(
    squares: np.ndarray, touching: shapely.STRtree, tiles: Indices, corners: Coords, side: int, scores: Floats
) -> np.ndarray:
    """Return the part of each of these tiles in which the probability, interpolated between tiles, is suspicious.

    A lesion's edge runs through tiles, not between them. A suspicious tile always keeps its middle, and one that is
    certain either way is not divided.
    """
    own, other = touching.query(squares[tiles])
    cells = np.indices((CELLS, CELLS)).reshape(2, -1).T
    offsets, centres = (corners[tiles[own]] - corners[other]) / side, (cells + 0.5) / CELLS - 0.5
    inside = np.empty((len(tiles), len(cells)), bool)
    for number, centre in enumerate(centres):
        across, down = (1 - np.abs(offsets + centre)).clip(0).T
        inside[:, number] = np.bincount(own, across * down * (scores[other] - SUSPICIOUS)) > 0
    middle = np.abs(centres).max(axis=1) < 0.25
    inside |= scores[tiles, None] > np.where(middle, SUSPICIOUS, CERTAIN)
    inside &= scores[tiles, None] > 1 - CERTAIN
    whole = inside.all(axis=1) & (scores[tiles] > SUSPICIOUS)
    pieces, cut = _runs(tiles[whole], corners, side), inside.any(axis=1) & ~whole
    if not cut.any():
        return pieces
    tiles, inside = tiles[cut], inside[cut]
    _, first, kinds = np.unique(inside @ 2 ** np.arange(len(cells)), return_index=True, return_inverse=True)
    cell_squares = shapely.box(*cells.T, *(cells + 1).T)
    patterns = np.array([shapely.union_all(cell_squares[pattern]).simplify(0) for pattern in inside[first]])[kinds]
    origins = np.repeat(corners[tiles], shapely.get_num_coordinates(patterns), axis=0)
    pieces[tiles] = shapely.transform(patterns, lambda points: points * side / CELLS + origins)
    return pieces


def _runs(tiles: Indices, corners: Coords, side: int) -> np.ndarray:
    """Return a box at the first of each row of these tiles that touch, and None elsewhere. Fewer shapes join faster."""
    tiles = tiles[np.lexsort(corners[tiles].T)]
    x, y = corners[tiles].T
    starts = (np.diff(x, prepend=-np.inf) > side) | (np.diff(y, prepend=-np.inf) > 0)
    pieces = np.full(len(corners), None)
    pieces[tiles[starts]] = shapely.box(x[starts], y[starts], x[np.roll(starts, -1)] + side, y[starts] + side)
    return pieces
