"""The colours of a heatmap.

The scale is clear at its low end, so that unsuspicious tissue keeps its own colours, and then runs from blue-green to
an opaque yellow. Lightness rises all along it, so it reads with any colour vision, and it avoids the pinks, purples and
browns of the stains beneath.

What raises an answer is yellow and what lowers it blue. Red-green colour blindness keeps that pair apart, and their
lightness differs for any other.
"""

from enum import Enum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

DEFAULT_OPACITY = 0.65
UNSEEN_COLOUR = (255, 110, 0)
"""For tissue that was not analysed: an orange, which neither the scale nor a stain has."""
BORDER_SHADE = (20, 30, 45)
"""Lines the inside of a yellow border, which alone would be lost against glass and pale tissue."""


class Palette(Enum):
    """Red, green, blue and straight alpha, at the scores of `STOPS`."""

    SCORE = (30, 64, 160, 0), (28, 140, 170, 0), (32, 172, 152, 170), (150, 215, 66, 245), (253, 231, 37, 255)
    RAISING = (255, 250, 190, 0), (255, 250, 190, 0), (255, 246, 140, 150), (255, 238, 80, 225), (255, 226, 0, 255)
    LOWERING = (140, 220, 255, 0), (140, 220, 255, 0), (90, 195, 250, 150), (30, 155, 240, 225), (0, 115, 230, 255)

    @cached_property
    def table(self) -> NDArray[np.uint8]:
        """[256, 4], for scores from 0 to 1."""
        channels = [np.interp(np.linspace(0, 1, 256), STOPS, channel).round() for channel in np.transpose(self.value)]
        return np.column_stack(channels).astype(np.uint8)

    @property
    def colour(self) -> tuple[int, ...]:
        """Of the highest score, and of borders."""
        return self.value[-1][:3]


STOPS = (0, 0.35, 0.5, 0.75, 1)
COLOUR_TABLE = Palette.SCORE.table

MARK_COLOURS = ((30, 110, 255), (0, 200, 80), (0, 215, 235), (235, 25, 35), (255, 215, 0), (45, 45, 45), (150, 150, 0))
"""For the classes that tissue is marked as. None is a stain's pink or purple, or the orange of unanalysed tissue."""

SERIES_COLOURS = ("#2a7fc1", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c6bd6", "#8a8f98")
"""For folds and classes. They are told apart with colour blindness, and on a light or a dark ground."""
