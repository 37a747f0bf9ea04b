"""A linear classifier of tiles, taught by marked tissue alone. A slide's call is read from its map."""

import numpy as np

from slidelight.core.geometry import Floats
from slidelight.mil.neighbours import Neighbours
from slidelight.mil.network import Layers, Method, Scores, softmax

MARKS = "marks"
"""The method's id. No cohort can train it, so it is not among `METHODS`."""
TILES = "tiles"
BACKGROUND = f"{TILES}.background"
"""[1]: how many of the layer's first outputs are classes with nothing to find. Together they are the negative class."""
EITHER = " or "
"""Joins their names, to name it."""
STRAY_SHARE = 0.005
"""Of a slide's tiles. In thousands, this many look faintly like a finding by chance."""
CLEAR_LOGIT = 2.0
"""A place that is more like a finding than this is no stray, however small it is."""
FAINT_LOGIT, SLIDE_SCALE = 0.75, 0.4
"""With these, a map that shows a finding only faintly is too close to call."""


def score(layers: Layers, features: Floats, neighbours: Neighbours | None) -> Scores:
    """A slide has a finding if more of its map shows one than strays explain, or any place shows one clearly.

    Among findings, or with no negative class, the call is the class that covers the most tissue.
    """
    logits, background = layers.linear(TILES, features), int(layers.weights[BACKGROUND][0])
    logits = neighbours.mean(logits) if neighbours else logits
    if background:
        logits = logits[:, background - 1 :] - logits[:, :background].max(axis=1, keepdims=True)
        logits[:, 0] = 0
    cover = np.log(softmax(logits).mean(axis=0, keepdims=True).clip(1e-30))
    evidence = logits[:, bool(background) :].max(axis=1)
    if background:
        found = max(np.quantile(evidence, 1 - STRAY_SHARE, method="higher"), evidence.max() - CLEAR_LOGIT)
        cover += SLIDE_SCALE * (found - FAINT_LOGIT) - cover[:, 1:].max()
        cover[:, 0] = 0
    return Scores(cover, logits, softmax(evidence)[None, None], features)


TILE_CLASSIFIER = Method(
    "A tile classifier, taught by marks",
    exclusive=True,
    head=TILES,
    shapes=lambda width, outputs, _: {TILES: (width, outputs)},
    score=lambda layers, features, _: score(layers, features, None),
)
