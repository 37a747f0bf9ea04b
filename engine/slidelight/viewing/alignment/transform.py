"""How one slide lies on another. This module loads no reader, so the window can hold it."""

import cmath
import math
from dataclasses import dataclass

from slidelight.core.errors import SlidelightError


class NotAlignedError(SlidelightError):
    """Two slides' tissue does not show how they lie on each other."""


@dataclass(frozen=True)
class Alignment:
    """A rigid mapping from one slide's level-0 pixels to another's: mirror x if `flipped`, turn, scale, and shift."""

    rotation: float
    """In degrees, clockwise."""
    scale: float
    """The other slide's pixels for each of the first's. It comes from their scales, and is never fitted."""
    shift: tuple[float, float]
    flipped: bool = False

    def to_second(self, x: float, y: float) -> tuple[float, float]:
        across, down = (a * x + b * y + c for a, b, c in self.matrix)
        return across, down

    @property
    def matrix(self) -> list[list[float]]:
        """The same mapping as 2 × 3 numbers, which multiply (x, y, 1)."""
        turn, mirror = self._turn, -1 if self.flipped else 1
        return [[mirror * turn.real, -turn.imag, self.shift[0]], [mirror * turn.imag, turn.real, self.shift[1]]]

    @property
    def inverse(self) -> "Alignment":
        back = -complex(*self.shift) / self._turn
        rotation = self.rotation if self.flipped else -self.rotation % 360
        return Alignment(rotation, 1 / self.scale, (-back.real if self.flipped else back.real, back.imag), self.flipped)

    @property
    def summary(self) -> str:
        return f"turned by {(round(self.rotation) + 180) % 360 - 180}°" + " and flipped" * self.flipped

    @property
    def _turn(self) -> complex:
        return cmath.rect(self.scale, math.radians(self.rotation))
