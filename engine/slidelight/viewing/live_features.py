"""One slide's features for the window to hold, with no model: sent as they are embedded, the marked tissue first."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from slidelight.bags.inputs import input_fingerprint, inspect_step
from slidelight.bags.sources import Source
from slidelight.core.geometry import Coords, Floats, Indices
from slidelight.core.progress import SILENT, Progress, Update
from slidelight.mil.neighbours import Neighbours
from slidelight.results.heatmap import Heatmap, tissue_map
from slidelight.results.stencil import Stencil
from slidelight.reviews.database import ReviewsError
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.store import stored_marks
from slidelight.tiling.stream import TileQueue
from slidelight.viewing.tile_order import TileOrder

if TYPE_CHECKING:
    from slidelight.bags.bag import Bag
    from slidelight.bags.recipe import Recipe
    from slidelight.training.tile_classifier import TileIndex

STEER_EVERY_S = 0.3


@dataclass(frozen=True)
class MoreFeatures:
    """A progress detail, which follows the empty `SlideFeatures`."""

    tiles: Indices
    features: Floats


@dataclass(eq=False)
class SlideFeatures:
    """A slide's tiles, of which the `known` have been embedded. One thread may `add` while another reads."""

    recipe: "Recipe"
    coords: Coords
    side_px: int
    tissue: shapely.Geometry | None
    known: NDArray[np.bool_]
    features: Floats

    @classmethod
    def of(cls, bag: "Bag", recipe: "Recipe") -> Self:
        assert bag.coords is not None
        assert bag.side_px is not None
        return cls(recipe, bag.coords, bag.side_px, bag.tissue, np.ones(len(bag), bool), bag.features)

    def add(self, more: MoreFeatures) -> None:
        if not self.features.size:
            self.features = np.zeros((len(self.coords), more.features.shape[1]), np.float32)
        self.features[more.tiles] = more.features
        self.known[more.tiles] = True

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours(self.coords / self.side_px)

    @cached_property
    def index(self) -> "TileIndex":
        from slidelight.training.tile_classifier import TileIndex

        return TileIndex(self.coords, self.side_px)

    @cached_property
    def stencil(self) -> Stencil | None:
        return None if self.tissue is None else Stencil.of(self.tissue)

    def tile_at(self, x: float, y: float) -> int | None:
        offsets = (x, y) - self.coords
        return next(iter(np.flatnonzero(((offsets >= 0) & (offsets < self.side_px)).all(axis=1)).tolist()), None)

    def filled_in(self, values: Floats, known: NDArray[np.bool_]) -> Floats:
        """Give each tile that is not known the row of the nearest that is."""
        return values if known.all() else values[TileOrder(self.coords, self.side_px).nearest(known)]

    def pending(self, known: NDArray[np.bool_]) -> Heatmap | None:
        return None if known.all() else replace(tissue_map(self.coords[~known], self.side_px), tissue=self.stencil)


def default_recipe(source: Source, device: str = "auto") -> "Recipe":
    """Return the best encoder at hand, at the finest usual scale that the scan allows. Call it from a step."""
    from slidelight.bags.recipe import Recipe
    from slidelight.encoders.catalogue import DEFAULT_ENCODER
    from slidelight.encoders.recommending import at_hand
    from slidelight.training.recipe_choice import scales_within

    mpp = scales_within([inspect_step(SILENT, source).require_mpp()])[-1]
    return Recipe.of(next(iter(at_hand(device)), DEFAULT_ENCODER)).with_tiles(mpp, None)


def features_step(
    progress: Progress, source: Source, recipe: "Recipe | None", first: tuple[float, float] | None = None
) -> SlideFeatures:
    """Return all a slide's features, by this recipe or else the default one. The tile at `first` goes ahead."""
    from slidelight.analysis.corrections import bags_with_added_tissue

    recipe = recipe or default_recipe(source)
    relay = _Relay(progress, input_fingerprint(source), recipe, first)
    (bag,) = bags_with_added_tissue(source, [recipe], relay.marks(), "auto", Progress(relay))
    return SlideFeatures.of(bag, recipe)


class _Relay:
    """Passes on an embedding's features, and steers it. Marks are saved as they are drawn, so it reads them there."""

    def __init__(
        self, progress: Progress, fingerprint: str, recipe: "Recipe", first: tuple[float, float] | None
    ) -> None:
        self._progress, self._fingerprint, self._recipe, self._first = progress, fingerprint, recipe, first
        self._slide: SlideFeatures | None = None
        self._queue: TileQueue | None = None
        self._steered_by: object = None
        self._due = 0.0

    def marks(self) -> tuple[Mark, ...]:
        with suppress(ReviewsError):
            return stored_marks(self._fingerprint)
        return ()

    def __call__(self, update: Update) -> None:
        from slidelight.bags.embedding import EmbeddedTiles
        from slidelight.tiling.grid import TileGrid

        detail = update.detail
        sent: SlideFeatures | MoreFeatures | None = None
        if isinstance(detail, TileGrid):
            nothing = np.zeros(len(detail), bool), np.empty((0, 0), np.float32)
            sent = SlideFeatures(self._recipe, detail.coords, detail.side_px, detail.tissue, *nothing)
            self._slide = replace(sent)
        elif isinstance(detail, TileQueue):
            self._queue = detail
        elif isinstance(detail, EmbeddedTiles):
            sent = MoreFeatures(detail.tiles, detail.features)
        if self._slide and self._queue and time.monotonic() >= self._due:
            self._steer(self._slide, self._queue)
            self._due = time.monotonic() + STEER_EVERY_S
        self._progress(update.fraction, update.message, sent)

    def _steer(self, slide: SlideFeatures, queue: TileQueue) -> None:
        areas = [("", shapely.make_valid(mark.outline.shape)) for mark in self.marks() if mark.use == Use.CLASS]
        if areas != self._steered_by:
            self._steered_by = areas
            marked = slide.index.under(areas[::-1])[0]
            if self._first and (tile := slide.tile_at(*self._first)) is not None:
                marked = np.insert(marked, 0, tile)
            queue.prefer(np.concatenate([marked, TileOrder(slide.coords, slide.side_px).lattice]))
