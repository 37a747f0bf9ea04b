"""Fit a model's border layer: a linear discriminant of a slide's lesion from the rest of that slide."""

from collections.abc import Callable

import numpy as np

from slidelight.bags.bag import Bag
from slidelight.bags.out_of_distribution import sample_tiles, spread
from slidelight.core.geometry import Floats, Indices
from slidelight.core.progress import Progress
from slidelight.models.ensemble import score_bag
from slidelight.models.model import Model
from slidelight.tasks.task import Targets

MOST_SLIDES, MOST_TILES = 96, 20_000
SHRINKAGE = 0.1
"""The directions in which tiles vary least hold each slide's own quirks, so they are not magnified in full."""


def fit_border_layer(
    model: Model,
    slides: Indices,
    targets: Targets,
    strata: Indices,
    read: Callable[[int], Bag],
    outlined: Callable[[int], Floats | None],
    progress: Progress,
) -> Floats | None:
    """Return [columns, width], or None where a finding has no slide that shows its border.

    A slide's lesion is the share of each tile that is `outlined`, or else the tiles that the model finds suspicious.
    """
    card, samples = model.card, []
    looks, wanted = np.zeros((len(card.task.columns), card.width)), set()
    groups = [slides[strata[slides] == stratum] for stratum in np.unique(strata[slides])]
    chosen = [part[0] for own in groups for part in np.array_split(own, min(len(own), MOST_SLIDES // len(groups) or 1))]
    for slide in map(int, chosen):
        progress(0, "learning borders")
        if (bag := read(slide)).coords is None:
            return None
        centred = bag.features - bag.features.mean(axis=0)
        samples.append(sample_tiles(centred, MOST_TILES // len(chosen)))
        logits = score_bag(card, model.networks, bag.features, bag.coords, bag.side_px).tile_logits
        if found := card.task.findings(logits, targets[slide]):
            wanted.add(column := found[0])
            if (shares := outlined(slide)) is None:
                chances = card.task.tile_scores(logits, bag.coords, bag.side_px, card.network_kind)
                shares = (chances[:, column] > 0.5).astype(np.float32)
            looks[column] += shares @ centred if np.ptp(shares) else 0
    if not wanted or not looks[sorted(wanted)].any(axis=1).all():
        return None
    tiles = np.concatenate(samples)
    deviation = spread(tiles.var(axis=0))
    tiles /= deviation
    correlation = tiles.T @ tiles / len(tiles) + SHRINKAGE * np.eye(card.width)
    layer = np.linalg.solve(correlation, (looks / deviation).T).T
    layer /= np.linalg.norm(layer, axis=1, keepdims=True).clip(np.finfo(float).tiny)
    return np.ascontiguousarray(layer / deviation, np.float32)
