"""The features of one slide."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from slidelight.bags.recipe import Recipe
from slidelight.core.geometry import Coords, Floats, Region
from slidelight.tiling.sampling import spread_sample
from slidelight.tiling.tiles import Tiles


@dataclass(frozen=True)
class Bag(Tiles):
    features: Floats
    """[tiles, width]."""
    fingerprint: str = ""
    """The content of the slide or, where the slide is not known, of the file that the features came from."""
    bounds: Region | None = None
    """The slide's scanned area, from whose corner QuPath measures."""
    scanner: str | None = None
    recipe: Recipe | None = None
    """None for another tool's features."""
    made_by: str | None = None
    """For another tool's features, their encoder and geometry, where the file says."""
    members: tuple["Bag", ...] = ()
    """The same slide's bags for a model's other scales and encoders."""
    surroundings: "Bag | None" = None
    """Where this bag is only a chosen part of a slide, all the slide's tissue. A small lesion stands out from that."""
    name: str | None = None
    """The slide's, in the library. No file stores it."""

    def __repr__(self) -> str:
        shape, origin = " by ".join(f"{size:,}" for size in np.shape(self.features)), self.recipe or self.made_by
        return f"<Bag{f' of {self.name}' * bool(self.name)}: {shape} features{f', from {origin}' * bool(origin)}>"

    def __len__(self) -> int:
        return len(self.features)

    def subset(self, keep: NDArray[np.bool_]) -> "Bag":
        coords, poor = self.coords, self.poor
        return replace(
            self,
            features=self.features[keep],
            coords=None if coords is None else coords[keep],
            poor=None if poor is None else poor[keep],
        )

    def sampled(self, most: int | None) -> "Bag":
        if most is None or len(self) <= most or self.coords is None or not self.side_px:
            return self
        return self.subset(spread_sample(self.coords, self.side_px, most))

    @property
    def width(self) -> int:
        return int(self.features.shape[1])

    @property
    def ink_mm2(self) -> float | None:
        """The area of the tiles with ink. None for another tool's features, and for patches."""
        if not (self.recipe and self.side_px and self.slide_mpp):
            return None
        return 0 if self.ink is None else len(self.ink.coords) * (self.side_px * self.slide_mpp / 1000) ** 2


def rows_of(coords: Coords, among: Coords) -> NDArray[np.intp]:
    """Return where each tile is among others, or -1."""
    rows = {corner: row for row, corner in enumerate(map(tuple, among.tolist()))}
    return np.array([rows.get(corner, -1) for corner in map(tuple, coords.tolist())], np.intp)
