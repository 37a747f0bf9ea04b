"""Show a provisional heatmap of a whole slide while it is embedded, and have its suspicious parts finished first."""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from slidelight.core.geometry import Coords
from slidelight.core.progress import Progress, Update
from slidelight.results.heatmap import Heatmap, score_map, tissue_map
from slidelight.results.regions import SUSPICIOUS, SuspiciousRegion, of_quantity, regions_above_threshold
from slidelight.results.stencil import Stencil
from slidelight.reviews.marks import Mark, limits_of, tiles_within
from slidelight.tiling.stream import TileQueue
from slidelight.viewing.tile_order import TileOrder

if TYPE_CHECKING:
    from slidelight.bags.embedding import EmbeddedTiles
    from slidelight.models.model import Model
    from slidelight.tiling.grid import TileGrid

SAMPLE_TILES = 500
MOST_REGIONS = 20
UPDATE_EVERY_S = 0.5
UPDATE_SHARE = 0.03
"""The most of an analysis's time that goes on showing its progress."""


@dataclass(frozen=True)
class PartialHeatmap:
    """A progress detail: what is known so far. It is no part of a result, so it cannot be agreed with or exported."""

    done: Heatmap | None
    """Of all the tissue. A tile that is not embedded yet has the score of the nearest that is."""
    pending: Heatmap | None
    """The tissue that is not finished."""
    regions: list[SuspiciousRegion] = field(default_factory=list)


class LiveHeatmap:
    """Passes on an embedding's progress, with its features turned into `PartialHeatmap` maps, and steers its queue."""

    def __init__(self, model: "Model", progress: Progress, marks: Sequence[Mark] = ()) -> None:
        self._model, self._progress, self._marks = model, progress, marks
        self._slide: _SlideSoFar | None = None
        self._queue: TileQueue | None = None
        self._due, self._costs = 0.0, deque([0.0], maxlen=3)
        """Seconds, of the last few updates. One that waited for an import or a busy core must not delay the next."""

    def __call__(self, update: Update) -> None:
        from slidelight.bags.embedding import EmbeddedTiles
        from slidelight.tiling.grid import TileGrid

        detail, slide, partial = update.detail, self._slide, None
        if isinstance(detail, TileGrid):
            within = tiles_within(self._marks, detail.coords, detail.side_px) if limits_of(self._marks) else None
            if within is None or within.any():
                self._slide = _SlideSoFar(self._model, detail, within)
                partial = self._slide.rescored()
        elif slide and isinstance(detail, TileQueue):
            self._queue = detail
            slide.steer(detail)
        elif slide and self._queue and isinstance(detail, EmbeddedTiles):
            was_whole = slide.is_whole
            slide.add(detail)
            if not was_whole and ((started := time.monotonic()) >= self._due or slide.is_whole):
                partial = slide.rescored()
                slide.steer(self._queue)
                self._costs.append(time.monotonic() - started)
                self._due = started + max(UPDATE_EVERY_S, min(self._costs) / UPDATE_SHARE)
        self._progress(update.fraction, update.message, partial)


class _SlideSoFar:
    """The features and scores of those of a slide's tiles that lie within its outlines."""

    def __init__(self, model: "Model", grid: "TileGrid", within: NDArray[np.bool_] | None) -> None:
        self._model, self._side = model, grid.side_px
        self._outline, self._stencil = grid.tissue, None if grid.tissue is None else Stencil.of(grid.tissue)
        self._tiles = np.arange(len(grid)) if within is None else np.flatnonzero(within)
        self._coords: Coords = grid.coords[self._tiles]
        self._order = TileOrder(self._coords, grid.side_px)
        self._embedded = np.zeros(len(grid), bool)
        self._can_score = not model.card.context  # With two scales, a tile has no score until both are joined.
        self._features = np.empty((len(grid), model.card.width * self._can_score), np.float32)
        self._suspicion = np.full(len(self._tiles), np.nan, np.float32)

    @property
    def is_whole(self) -> bool:
        return bool(self._embedded[self._tiles].all())

    def add(self, more: "EmbeddedTiles") -> None:
        self._embedded[more.tiles] = True
        if self._can_score:
            self._features[more.tiles] = more.features

    def steer(self, queue: TileQueue) -> None:
        if self._can_score:
            queue.prefer(np.concatenate([self._tiles[self._order.next_tiles(self._suspicion)], self._tiles]))

    def rescored(self) -> PartialHeatmap:
        """A tile's score depends on its neighbours, so it is settled only once they are embedded too."""
        from slidelight.models.ensemble import is_unfamiliar, tile_probabilities

        model, coords, side, order = self._model, self._coords, self._side, self._order
        known = self._embedded[self._tiles]
        settled = order.highest_around(~known) == 0
        unfinished = order.highest_around(settled) == 0
        pending = replace(tissue_map(coords[unfinished], side), tissue=self._stencil) if unfinished.any() else None
        if not (self._can_score and known.any()):
            return PartialHeatmap(None, pending)
        features, card = self._features[self._tiles[known]], model.card
        if is_unfamiliar(model, features[:: 1 + len(features) // SAMPLE_TILES]):
            self._suspicion[known] = -1
            return PartialHeatmap(None, pending)
        columns, quantity = card.task.columns, card.task.quantity
        scores = np.zeros((len(coords), len(columns)), np.float32)
        scores[known] = tile_probabilities(model, features, coords[known], side)
        findable = [column for column, name in enumerate(columns) if name != card.negative]
        self._suspicion[known] = scores[known][:, findable].max(axis=1)
        if (alone := known & unfinished).any():
            # Without neighbours to be averaged with, noise would look suspicious. The nearest tiles stand in for them.
            spacing = round(side * math.sqrt(unfinished.sum() / alone.sum()))
            scores[alone] = tile_probabilities(model, features[alone[known]], coords[alone], spacing)
        scores = scores[order.nearest(known)]
        names = columns[::-1] if quantity else (columns[max(findable, key=lambda column: scores[:, column].sum())],)
        heatmap = score_map(coords, side, scores, columns, names, quantity)
        title = f"{heatmap.title} (provisional)" if quantity else f"Provisional score for {names[0]}"
        regions = []
        for name in names:
            hot = (values := scores[:, columns.index(name)]) > SUSPICIOUS
            if (found := order.joined_to(settled, hot)).any():
                values = np.where(hot & ~found, 0, values)
                regions += regions_above_threshold(coords, side, values, name, None, self._outline)
        regions = of_quantity(regions, quantity) if quantity else regions
        return PartialHeatmap(replace(heatmap, title=title, tissue=self._stencil), pending, regions[:MOST_REGIONS])
