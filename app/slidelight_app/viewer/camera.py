"""Where on a slide the viewer looks. Screen positions are logical pixels from the canvas's top-left corner."""

import math
from dataclasses import dataclass, replace

from slidelight.core.geometry import Region

Point = tuple[float, float]

MAX_ZOOM = 8.0
FIT_SHARE = 0.96
SMALLEST_SHARE = 0.4
"""The slide can shrink to this share of its fitted size."""


@dataclass(frozen=True)
class Camera:
    x: float = 0.0
    y: float = 0.0
    """The level-0 point at the centre of the screen."""
    zoom: float = 1.0
    """Screen pixels for each level-0 pixel."""
    rotation: float = 0.0
    """In degrees, clockwise on screen."""
    width: float = 1.0
    height: float = 1.0
    flipped: bool = False
    """Mirrored from left to right before it is turned, to match a section that was mounted the other way up."""

    @property
    def mirror(self) -> int:
        """The factor for the slide's x."""
        return -1 if self.flipped else 1

    def to_screen(self, x: float, y: float) -> Point:
        across, down = _turned((x - self.x) * self.zoom * self.mirror, (y - self.y) * self.zoom, self.rotation)
        return self.width / 2 + across, self.height / 2 + down

    def to_slide(self, x: float, y: float) -> Point:
        across, down = _turned(x - self.width / 2, y - self.height / 2, -self.rotation)
        return self.x + across / self.zoom * self.mirror, self.y + down / self.zoom

    @property
    def corners(self) -> list[Point]:
        """The screen's corners on the slide."""
        return [self.to_slide(x * self.width, y * self.height) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]

    @property
    def view(self) -> Region:
        """What the screen would show with no rotation."""
        return self._around(self.width, self.height)

    @property
    def extent(self) -> Region:
        """The upright rectangle that holds all that is on screen."""
        return self._around(*_upright_size(self.width, self.height, self.rotation))

    def magnification(self, mpp: float) -> float:
        """Return the objective power that this view stands for: 10x is one micron to a pixel."""
        return 10 * self.zoom / mpp

    def at_magnification(self, power: float, mpp: float) -> "Camera":
        return replace(self, zoom=power * mpp / 10)

    def panned(self, across: float, down: float) -> "Camera":
        """Look this many screen pixels further right and down."""
        x, y = self.to_slide(self.width / 2 + across, self.height / 2 + down)
        return replace(self, x=x, y=y)

    def zoomed(self, factor: float, bounds: Region, anchor: Point | None = None) -> "Camera":
        """Zoom within the slide's limits, so that what is at `anchor` on screen stays there."""
        zoom = self._allowed(self.zoom * factor, bounds)
        x, y = self.to_slide(*anchor) if anchor else (self.x, self.y)
        shrink = self.zoom / zoom
        return replace(self, x=x + (self.x - x) * shrink, y=y + (self.y - y) * shrink, zoom=zoom)

    def turned(self, degrees: float) -> "Camera":
        return replace(self, rotation=(self.rotation + degrees) % 360)

    def fitted(self, region: Region) -> "Camera":
        width, height = _upright_size(max(region.width, 1), max(region.height, 1), self.rotation)
        zoom = FIT_SHARE * min(self.width / width, self.height / height)
        return replace(self, x=region.x + region.width / 2, y=region.y + region.height / 2, zoom=zoom)

    def within(self, bounds: Region) -> "Camera":
        """Return the nearest camera that has not lost the slide."""
        x, y = min(max(self.x, bounds.x), bounds.right), min(max(self.y, bounds.y), bounds.bottom)
        return replace(self, x=x, y=y, zoom=self._allowed(self.zoom, bounds))

    def towards(self, other: "Camera", share: float) -> "Camera":
        """Return a step on the way to `other`. A point that is still between the two stays still all the way."""
        turn = (other.rotation - self.rotation + 180) % 360 - 180
        return replace(
            other,
            x=self.x + share * (other.x - self.x),
            y=self.y + share * (other.y - self.y),
            zoom=1 / ((1 - share) / self.zoom + share / other.zoom),
            rotation=(self.rotation + share * turn) % 360,
        )

    def _allowed(self, zoom: float, bounds: Region) -> float:
        fit = self.fitted(bounds).zoom
        return min(max(zoom, min(SMALLEST_SHARE * fit, 1)), max(MAX_ZOOM, fit))

    def _around(self, width: float, height: float) -> Region:
        width, height = width / self.zoom, height / self.zoom
        return Region(self.x - width / 2, self.y - height / 2, width, height)


def _turned(x: float, y: float, degrees: float) -> Point:
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return x * cosine - y * sine, x * sine + y * cosine


def _upright_size(width: float, height: float, degrees: float) -> Point:
    cosine, sine = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    return width * cosine + height * sine, width * sine + height * cosine
