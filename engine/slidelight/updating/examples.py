"""The little of each slide that an update learns from, so that its time does not follow the slides' sizes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slidelight.bags.bag import Bag
from slidelight.core.geometry import Floats, Indices
from slidelight.models.ensemble import score_bag
from slidelight.models.model import ModelCard, Weights
from slidelight.tiling.sampling import spread_sample
from slidelight.updating.lessons import KnownTiles

MOST_TILES, TELLING_TILES = 768, 64
"""Of a slide: an even sample, and the tiles that score highest, so that no small lesion is left out."""
MOST_KNOWN_TILES = 64


@dataclass(frozen=True)
class Example:
    """The features of some tiles of which an outline says the same."""

    slide: int
    known: KnownTiles
    features: Floats


def shortened(bag: Bag, card: ModelCard, network: Weights) -> Indices:
    """Return the rows of tiles that stand for a whole slide."""
    rows, most = np.arange(len(bag)), card.recipe and card.recipe.most_tiles
    if most and bag.coords is not None and bag.side_px:
        rows = rows[spread_sample(bag.coords, bag.side_px, most)]
    if len(rows) <= MOST_TILES + TELLING_TILES:
        return rows
    logits = score_bag(card, [network], bag.features[rows]).tile_logits
    above = logits - (logits[:, :1] if card.negative else logits.mean(axis=1, keepdims=True))
    findings = above.T[bool(card.negative) :]
    highest = np.argsort(-findings, axis=1)[:, : -(-TELLING_TILES // len(findings))]
    return rows[np.union1d(_spread(len(rows), MOST_TILES), highest)]


def examples_of(slide: int, bag: Bag, known: Sequence[KnownTiles]) -> list[Example]:
    return [Example(slide, own, bag.features[own.rows[_spread(len(own.rows), MOST_KNOWN_TILES)]]) for own in known]


def _spread(count: int, most: int) -> Indices:
    return np.linspace(0, count - 1, min(most, count)).astype(np.int64)
