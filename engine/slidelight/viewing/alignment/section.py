"""A slide's tissue at low power, as a pattern that depends little on its stain."""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np

from slidelight.core.geometry import Region
from slidelight.slides.slide import Slide
from slidelight.tiling.masks import Map, Mask, enlarged, morph, resized
from slidelight.tiling.tissue import find_tissue
from slidelight.viewing.alignment.transform import NotAlignedError

LONGEST_PX = 1536
LEAST_MM2 = 0.02
MARGIN = 0.04
"""Of glass around the tissue, as a share of its extent."""


@dataclass(frozen=True)
class Pose:
    """A rigid mapping of points, each x + iy in microns from the middle of its section."""

    angle: float = 0.0
    shift: complex = 0j
    flipped: bool = False

    def __call__(self, points: Map | complex) -> Map:
        return np.asarray((-np.conj(points) if self.flipped else points) * cmath.exp(1j * self.angle) + self.shift)

    def after(self, first: "Pose") -> "Pose":
        angle = self.angle + (-first.angle if self.flipped else first.angle)
        return Pose(angle, complex(self(first.shift)), self.flipped != first.flipped)


@dataclass(frozen=True)
class Section:
    planes: Map
    """[height, width, 3]: darkness, the share that can be seen, and the share that is tissue."""
    pixel: float
    """In microns."""
    middle: complex
    """In the slide's level-0 pixels."""
    size: complex
    """The width and height, in microns."""

    @property
    def area(self) -> float:
        """Of the tissue, in square microns."""
        return float(self.planes[..., 2].mean() * self.size.real * self.size.imag)

    def at(self, pixel: float) -> "Section":
        """Return the section with no detail finer than a pixel of this many microns."""
        factor = max(1, pixel / self.pixel)
        planes = resized(self.planes, tuple(math.ceil(side / factor) for side in self.planes.shape[:2]))
        return Section(planes, self.size.real / planes.shape[1], self.middle, self.size)

    def pattern(self, pose: Pose, pixel: float, size: tuple[int, int]) -> tuple[Map, Map]:
        """Return the pattern and the tissue on a centred grid, whose points `pose` takes onto this section."""
        corner = -complex(size[0] - 1, size[1] - 1) / 2
        points = pose(pixel * (corner + np.array([0, 1, 1j]))) + self.size / 2
        height, width = self.planes.shape[:2]
        x, y = points.real * width / self.size.real - 0.5, points.imag * height / self.size.imag - 0.5
        matrix = np.array([[x[1] - x[0], x[2] - x[0], x[0]], [y[1] - y[0], y[2] - y[0], y[0]]])
        darkness, seen, tissue = cv2.split(
            cv2.warpAffine(self.planes, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        )
        return _pattern(darkness, seen), tissue


def read_section(slide: Slide) -> Section:
    """Red light is absorbed by haematoxylin, which H&E and IHC share, and hardly by eosin. Ranks even out the rest."""
    found, mpp = find_tissue(slide), slide.info.require_mpp()
    step = found.region.width / found.mask.shape[1]
    if found.mask.sum() * (step * mpp / 1000) ** 2 < LEAST_MM2:
        raise NotAlignedError(f"{slide.info.name} has too little tissue.")
    left, top, width, height = cv2.boundingRect(found.mask.view(np.uint8))
    margin = math.ceil(MARGIN * max(width, height))
    left, top, right, bottom = max(0, left - margin), max(0, top - margin), left + width + margin, top + height + margin
    mask = found.mask[top:bottom, left:right]
    region = Region(found.region.x + left * step, found.region.y + top * step, *(n * step for n in mask.shape[::-1]))
    pixels = slide.thumbnail(min(LONGEST_PX, round(max(region.width, region.height))), region)
    red, tissue = pixels[..., 0], enlarged(mask, pixels.shape[:2])
    counts = np.bincount(red[tissue], minlength=256)
    darker = (1 - (counts.cumsum() - counts / 2) / max(1, counts.sum())).astype(np.float32)
    seen = np.ones_like(tissue)
    if found.ink is not None:
        seen = ~_inked(found.ink.mask, found.mask.shape, np.s_[top:bottom, left:right], tissue.shape)
    planes = np.dstack([(0.3 + darker[red]) * (tissue & seen), seen, tissue & seen]).astype(np.float32)
    size = complex(region.width, region.height)
    return Section(planes, region.width * mpp / red.shape[1], complex(region.x, region.y) + size / 2, size * mpp)


def _inked(ink: Mask, whole: tuple[int, ...], part: tuple[slice, slice], shape: tuple[int, ...]) -> Mask:
    return morph(resized(enlarged(ink, whole)[part].astype(np.float32), shape) > 0, cv2.MORPH_DILATE, 5)


def _pattern(darkness: Map, seen: Map) -> Map:
    """Return local contrast, and the direction of edges whichever side is darker, since a stain can reverse that.

    Ink and the edge of the scan leave no trace.
    """

    def blurred(values: Map, sigma: float) -> Map:
        return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma))

    fine, wide = (blurred(darkness, sigma) / (blurred(seen, sigma) + 1e-4) for sigma in (1, 4))
    clear = cv2.erode(seen, np.ones((3, 3), np.uint8)) > 0.7
    detail = (fine - wide) * clear
    across, down = (cv2.Sobel(fine, cv2.CV_32F, *order, scale=1 / 8) * clear for order in ((1, 0), (0, 1)))
    strength = across**2 + down**2 + 0.02**2
    contrast = detail / np.sqrt(blurred(detail**2, 4) + 0.03**2)
    return np.asarray(cv2.merge([0.7 * contrast, (across**2 - down**2) / strength, 2 * across * down / strength]))
