"""How like one chosen tile other tiles are, on its own slide or on another."""

from dataclasses import dataclass

import numpy as np

from slidelight.core.geometry import Coords, Floats, Region
from slidelight.results.heatmap import Heatmap, rasterise

ALIKE = 0.6
"""The cosine at the top of the colour scale. Two tiles of one kind of tissue seldom come closer."""
PLACES_APART = 3
"""In tiles. Nearer than this, two tiles are one place."""


@dataclass(frozen=True)
class Spot:
    """A chosen tile."""

    features: Floats
    usual: Floats
    """The mean of its slide's tiles: what they all share, such as stain and scanner, which is taken away."""

    def likeness(self, features: Floats) -> Floats:
        """Return each tile's cosine to this one."""
        centred, own = features - self.usual, self.features - self.usual
        lengths = np.linalg.norm(centred, axis=1) * np.linalg.norm(own)
        return np.where((features == self.features).all(axis=1), np.float32(1), centred @ own / lengths.clip(min=1e-12))


def likeness_map(coords: Coords, side_px: int, likeness: Floats) -> Heatmap:
    ticks = (0.0, "unlike"), (1.0, "alike")
    return Heatmap(*rasterise(coords, side_px, (likeness / ALIKE).clip(0, 1)), "Likeness to the chosen spot", ticks)


def best_places(coords: Coords, side_px: int, likeness: Floats, most: int) -> list[tuple[Region, float]]:
    """Return the tiles that are most alike, each from another place, with their likeness. None is unlike."""
    left, places = likeness.copy(), list[tuple[Region, float]]()
    while len(places) < most and left[best := left.argmax()] > 0:
        x, y = coords[best].tolist()
        places.append((Region(x, y, side_px, side_px), float(left[best])))
        left[np.abs(coords - (x, y)).max(axis=1) < PLACES_APART * side_px] = 0
    return places
