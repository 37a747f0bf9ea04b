"""Operations on the masks and maps of an overview."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Map = NDArray[Any]
"""A number, or a colour, for each pixel."""


def morph(mask: Mask, operation: int, diameter_px: float) -> Mask:
    side = int(diameter_px) | 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), operation, disc)).view(np.bool_)


def local_mean(values: Map, side_px: float) -> Map:
    return np.asarray(cv2.blur(values.astype(np.float32, copy=False), (int(side_px) | 1,) * 2))


def local_deviation(values: Map) -> Map:
    mean = cv2.blur(values, (3, 3))
    return np.asarray(cv2.sqrt(cv2.absdiff(cv2.blur(values * values, (3, 3)), mean * mean)))


def resized(values: Map, shape: tuple[int, ...]) -> Map:
    return np.asarray(cv2.resize(values, (shape[1], shape[0]), interpolation=cv2.INTER_AREA))


class Patches:
    """The connected parts of a mask, to be measured and chosen as wholes. Part 0 is the rest of the image."""

    def __init__(self, mask: Mask) -> None:
        self.count, labels = cv2.connectedComponents(mask.view(np.uint8))
        self.labels = np.asarray(labels, np.int32)

    def area(self, of: Mask) -> Map:
        """Return how many pixels of a mask lie in each part."""
        return np.bincount(self.labels[of], minlength=self.count)

    def mean(self, values: Map, over: Mask) -> Map:
        return np.bincount(self.labels[over], values[over], self.count) / np.maximum(self.area(over), 1)

    def where(self, chosen: Mask) -> Mask:
        """Return the pixels of the chosen parts."""
        return np.asarray(np.append(False, chosen[1:]).take(self.labels))
