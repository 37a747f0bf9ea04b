"""Look again along the borders of a result's regions, with tiles that overlap the slide's own."""

from dataclasses import replace

import numpy as np
import shapely

from slidelight.bags.bag import Bag
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source
from slidelight.core.geometry import Coords
from slidelight.core.progress import Progress
from slidelight.models.border_scores import border_scores
from slidelight.models.model import Model
from slidelight.results.regions import MOST_REFINED, suspicious_regions
from slidelight.results.result import Result
from slidelight.tasks.prediction import Status

BAND_SIDES = 0.75
"""On either side of a border."""
FEWEST, SHARE, MOST = 64, 0.05, 512
"""A slide gets this share of its tiles again, but no fewer and no more, if its borders are that long."""


def border_tiles(result: Result) -> Coords:
    """Return tiles along the borders, each over four of the slide's own. Short borders, where a tile's error counts
    for most, come first.
    """
    side, none = result.side_px, np.empty((0, 2), np.int64)
    if result.coords is None or not side or result.border_scores is None or result.status == Status.UNFAMILIAR:
        return none
    regions = [one for name in result.mapped_classes for one in suspicious_regions(result, name)[:MOST_REFINED]]
    borders = np.array([region.shape.boundary for region in regions if not region.is_below_threshold], object)
    keys = result.coords @ (1, 2**32)
    tiles = (
        result.coords[np.isin(keys[:, None] + (side, side << 32, side + (side << 32)), keys).all(axis=1)] + side // 2
    )
    centres = shapely.STRtree(shapely.points(tiles + side / 2))
    order = borders[np.argsort(shapely.length(borders), kind="stable")]
    near = centres.query(order, "dwithin", BAND_SIDES * side)[1]
    near = near[np.sort(np.unique(near, return_index=True)[1])]
    return np.asarray(tiles[np.sort(near[: int(np.clip(SHARE * len(keys), FEWEST, MOST))])])


def with_overlapping_tiles(
    result: Result, model: Model, bag: Bag, source: Source, recipes: list[Recipe], device: str, progress: Progress
) -> Result:
    """Return a slide's result with scores for its `border_tiles`. No call, tile score or attention changes."""
    if not len(tiles := border_tiles(result)):
        return result
    more = embed_more(model, source, recipes, tiles, bag.side_px or 0, device, progress)
    scores = border_scores(model, np.concatenate([bag.features, more.features]))
    return replace(result, border_scores=scores, overlapping=more.coords) if len(more) else result


def embed_more(
    model: Model, source: Source, recipes: list[Recipe], tiles: Coords, side_px: int, device: str, progress: Progress
) -> Bag:
    """Return the features of any tiles of a slide, as the model's finest scale takes them."""
    from slidelight.bags.cache import stored_bag
    from slidelight.bags.embedding import embed_tiles
    from slidelight.models.two_scales import with_context
    from slidelight.slides.opening import open_slide
    from slidelight.tiling.grid import TileGrid

    progress = progress.without_details()
    with open_slide(source.path, source.slide_mpp, override=source.overrides_scale) as slide:
        bag = embed_tiles(slide, TileGrid(tiles, side_px), recipes[0], device, progress)
    if model.card.context and len(bag):
        return with_context(bag, stored_bag(source, recipes[1], device, progress)[0])
    return bag
