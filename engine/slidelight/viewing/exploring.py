"""Look closer at an analysed slide: a finer heatmap of one view."""

from typing import TYPE_CHECKING

import numpy as np

from slidelight.bags.sources import Source
from slidelight.core.errors import UsageError
from slidelight.core.geometry import Coords, Region
from slidelight.core.progress import Progress
from slidelight.results.heatmap import Heatmap, score_map
from slidelight.results.result import Result

if TYPE_CHECKING:
    from slidelight.models.model import Model

MAX_REFINED_TILES = 1600


def refining_tiles(result: Result, view: Region) -> Coords:
    """Return overlapping tiles over the analysed tissue in view: a quarter or a half of a tile apart."""
    assert result.coords is not None
    assert result.side_px is not None
    side, (x, y) = result.side_px, result.coords.T
    shown = result.coords[(x < view.right) & (view.x < x + side) & (y < view.bottom) & (view.y < y + side)]
    if not len(shown):
        raise UsageError("No analysed tissue is in view. Move to some, and refine again.")
    if 4 * len(shown) > MAX_REFINED_TILES:
        raise UsageError("The view holds too much tissue to refine. Zoom in, and refine again.")
    split = 4 if 64 * len(shown) <= MAX_REFINED_TILES else 2
    shifts = np.array(list(np.ndindex(split, split))) * side // split
    tiles = (shown[:, None] + shifts).reshape(-1, 2)
    # A shifted tile counts only if its far corners are on analysed tissue too: not on glass, nor on a control.
    corners = tiles[:, None] + np.array([(0, 1), (1, 0), (1, 1)]) * (side - 1)
    offsets = corners[:, :, None] - shown
    return np.unique(tiles[((offsets >= 0) & (offsets < side)).all(axis=3).any(axis=2).all(axis=1)], axis=0)


def refine_step(
    progress: Progress, source: Source, model: "Model", tiles: Coords, side_px: int
) -> dict[str | None, Heatmap]:
    """Return each class's map from overlapping tiles and, under None, any diverging one."""
    from slidelight.analysis.corrections import within_outlines
    from slidelight.analysis.overlapping_tiles import embed_more
    from slidelight.analysis.slide_result import bag_for, recipes_for
    from slidelight.bags.inputs import input_fingerprint
    from slidelight.models.ensemble import tile_probabilities
    from slidelight.models.refining import refined_probabilities
    from slidelight.reviews.store import stored_marks

    card, plain = model.card, progress.without_details()
    bag = embed_more(model, source, recipes_for(card, source), tiles, side_px, "auto", plain)
    if not len(bag):
        raise UsageError("The tissue in view cannot be read. Move elsewhere, and refine again.")
    assert bag.coords is not None
    if card.small_lesions:
        marks = stored_marks(input_fingerprint(source))
        analysed = within_outlines(bag_for(model, source, marks=marks, progress=plain), marks, source.path)
        scores = refined_probabilities(model, bag, analysed.surroundings or analysed)
    else:
        scores = tile_probabilities(model, bag.features, bag.coords, side_px)
    columns, quantity = card.task.columns, card.task.quantity
    shown = {name: (name,) for name in columns} | ({None: columns[::-1]} if quantity else {})
    return {key: score_map(bag.coords, side_px, scores, columns, names, quantity) for key, names in shown.items()}
