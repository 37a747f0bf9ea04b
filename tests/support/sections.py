"""Copies of a slide's pixels as another section of its block might look, with where each point went."""

import cv2
import numpy as np

HAEMATOXYLIN, EOSIN, DAB = (0.65, 0.70, 0.29), (0.07, 0.99, 0.11), (0.27, 0.57, 0.78)
GLASS = 243


def smooth_noise(rng, shape, cells):
    return cv2.resize(rng.normal(size=(cells, cells)).astype(np.float32), shape[1::-1], interpolation=cv2.INTER_CUBIC)


def as_ihc(pixels, rng):
    """Pale haematoxylin, almost no eosin, and patches of DAB."""
    density = -np.log(np.clip(pixels / np.float32(GLASS), 0.02, 1))
    stains = (density @ np.linalg.inv([HAEMATOXYLIN, EOSIN, DAB]).astype(np.float32)).clip(0)
    nuclei, rest = stains[..., 0], stains[..., 1]
    brown = smooth_noise(rng, pixels.shape, 9).clip(0, 1) * (0.5 * nuclei + 0.5 * rest)
    density = (0.4 * nuclei + 0.08 * rest)[..., None] * np.float32(HAEMATOXYLIN) + brown[..., None] * np.float32(DAB)
    return (GLASS * np.exp(-density)).astype(np.uint8)


def stretched(pixels, rng, share):
    """Bend the section smoothly, by about this share of its size."""
    y, x = np.indices(pixels.shape[:2], np.float32)
    across, down = (smooth_noise(rng, pixels.shape, 4) * share * max(pixels.shape) for _ in "xy")
    return cv2.remap(pixels, x + across, y + down, cv2.INTER_LINEAR, borderValue=(GLASS,) * 3)


def moved(pixels, degrees, shift=(0, 0), scale=1.0, flipped=False):
    """Return the copy, on glass large enough for it, and the 2 × 3 matrix from the original's pixels to its own."""
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D((0, 0), -degrees, scale) * (-1 if flipped else 1, 1, 1)
    corners = np.array([(0, 0), (width, 0), (0, height), (width, height)]) @ matrix[:, :2].T
    matrix[:, 2] = shift - corners.min(axis=0)
    size = (np.ptp(corners, axis=0) + shift).astype(int).tolist()
    centres = matrix.copy()
    centres[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
    return cv2.warpAffine(pixels, centres, size, borderValue=(GLASS,) * 3), matrix


def worst_error(alignment, matrix, shape):
    """Return the greatest error at the original's corners, in the copy's pixels."""
    corners = [(x, y) for x in (0, shape[1]) for y in (0, shape[0])]
    return max(np.hypot(*(alignment.to_second(*corner) - matrix @ (*corner, 1))) for corner in corners)
