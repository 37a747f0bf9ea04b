"""One vector for a whole slide."""

import numpy as np

from slidelight.core.geometry import Floats


def slide_embedding(features: Floats, attention: Floats | None = None) -> Floats:
    """Return the mean of the tiles' features, weighted by a model's `attention` [tiles, classes or 1] if it is given.

    The features are pooled, and not a hidden layer, since each fold's network has a hidden space of its own. So the
    embeddings of any folds and models on one recipe lie in one space, with the tiles.
    """
    weights = np.ones(len(features), np.float32) if attention is None else attention.mean(axis=1)
    return np.asarray(weights / weights.sum() @ features, np.float32)
