"""What the losses of one score share."""

import numpy as np

from slidelight.core.geometry import Floats, Indices, Reals
from slidelight.mil.network import Array
from slidelight.tasks.task import NetworkKind, Objective

LOGIT_SCALE = 0.25
"""A logit's worth in deviations of the target, or in log hazard. At 1, a network starts further from the answers than
they lie from one another, and spends its training on undoing that."""


def score_of(logits: Array) -> Array:
    """A network has an output for what lowers the answer and one for what raises it, so each has its own attention."""
    return logits[..., 1] - logits[..., 0]


class ScoreObjective(Objective):
    outputs = 2

    def __init__(self, networks: NetworkKind, residuals: Reals, *more: Reals) -> None:
        """`residuals` say how far each slide lies above what a network that knew nothing would expect."""
        self.method, self.wanted = networks.method, np.column_stack([residuals, *more]).astype(np.float32)

    def weights(self, slides: Indices) -> Floats:
        return np.full(len(self.wanted), 1 / len(slides), np.float32)

    def contrasts(self, slides: Indices) -> Floats:
        residuals = self.wanted[slides, 0] - self.wanted[slides, 0].mean()
        return np.column_stack([-residuals, residuals])

    def clusters(self, wanted: Array) -> tuple[Array, Array]:
        """A slide above the average is taken as one of the raising class, and any other as of the lowering one."""
        own = (wanted[:, :1] * wanted.new_tensor([-1, 1]) > 0).float()
        return own / self.outputs, (1 - own) / self.outputs

    def tile_loss(self, logits: Array, wanted: Array, shares: Array) -> Array:
        """Outlined tiles each give their slide's answer, and the rest say nothing."""
        return shares @ self.loss(logits, wanted[None]) / shares.sum().clamp(min=1)
