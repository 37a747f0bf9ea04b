"""The map of a slide's classes that follows each stroke. It runs in the window's process, on features held there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slidelight.core.blas import one_blas_thread
from slidelight.mil.marked_tiles import TILES
from slidelight.mil.network import Layers, sigmoid
from slidelight.results.heatmap import Heatmap, rasterise
from slidelight.training.tile_classifier import Area, Examples, examples_of, fit_tiles, taught_classes
from slidelight.viewing.live_features import SlideFeatures


@dataclass(frozen=True)
class ClassMap:
    classes: tuple[str, ...]
    """Those that have marked tissue, on any slide. With fewer than two, there are no maps."""
    maps: dict[str, Heatmap]
    """Each is above 0.5 where its class leads all the others."""
    shares: dict[str, float]
    """Of the tiles."""
    pending: Heatmap | None
    """The tissue that is not embedded yet, and has the class of the nearest that is."""


@one_blas_thread()
def class_map(
    slide: SlideFeatures, areas: Sequence[Area], elsewhere: Sequence[Examples], classes: Sequence[str]
) -> ClassMap:
    """Learn from the areas that are marked on this slide, and from other slides' examples, and map this slide."""
    known, neighbours = slide.known.copy(), slide.neighbours  # Found before the second class is, so no stroke waits.
    if not known.any():
        return ClassMap((), {}, {}, slide.pending(known))
    own = examples_of("", slide.features, known, slide.index, areas)
    examples = [one for one in (own, *elsewhere) if len(one.labels)]
    if len(taught := taught_classes(examples, classes)) < 2:
        return ClassMap(taught, {}, {}, slide.pending(known))
    logits = Layers(fit_tiles(examples, taught)).linear(TILES, slide.features)
    logits = neighbours.mean(slide.filled_in(logits, known))
    maps, shares = {}, {}
    for column, name in enumerate(taught):
        lead = logits[:, column] - np.delete(logits, column, axis=1).max(axis=1)
        maps[name] = Heatmap(*rasterise(slide.coords, slide.side_px, sigmoid(lead)), name, (), tissue=slide.stencil)
        shares[name] = float(np.mean(lead > 0))
    return ClassMap(taught, maps, shares, slide.pending(known))
