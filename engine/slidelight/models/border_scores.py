"""Score tiles for placing the borders of regions.

A network learns from a slide's most telling tiles, so it finds a lesion well and its plainer parts less well. The
border layer is one linear layer that sets all of a lesion's tiles against the rest of their own slide.
"""

import numpy as np

from slidelight.core.blas import one_blas_thread
from slidelight.core.geometry import Floats
from slidelight.models.ensemble import tile_probabilities
from slidelight.models.model import Model

BORDER_LAYER = "border.0.weight"
"""The tensor, of [columns, width]. The row of a column that training could not fit is 0."""
LEAST_PROBABILITY = 1e-6


def with_border_layer(model: Model, layer: Floats | None) -> Model:
    return model if layer is None else Model(model.card, model.tensors | {BORDER_LAYER: layer})


@one_blas_thread()
def border_scores(model: Model, features: Floats) -> Floats:
    """Return [tiles, columns], each from its own tile alone. Only differences within one call mean anything.

    A model without a border layer gives the log odds of its networks.
    """
    if (layer := model.tensors.get(BORDER_LAYER)) is not None and layer.any():
        return features @ layer.T
    chances = tile_probabilities(model, features).clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return np.asarray(np.log(chances / (1 - chances)), np.float32)
