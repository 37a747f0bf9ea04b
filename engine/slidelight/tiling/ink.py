"""Find pen strokes and black borders: wide areas with no cells in them, on glass or in a colour that no stain has."""

import cv2
import numpy as np

from slidelight.tiling.masks import Map, Mask, Patches, local_deviation, local_mean, morph, resized
from slidelight.tiling.overview import Overview

MIN_DENSITY = 0.15
MIN_STROKE_UM = 45
MIN_PEN_UM = 120
MAX_PEN_UM = 2500
RIM_UM = 60
"""A pen writes on the coverslip, out of focus, so its edge fades over about this distance."""
MAX_GRAIN = 0.035
"""Texture as a share of density. Tissue in focus has 0.13 or more, and about 0.07 under a blur of 4 µm."""
MAX_DRY_GRAIN = 0.13
MAX_HUE_DRIFT = 0.0035
"""From one coarse pixel to the next. One dye has one hue, while the mix of two stains varies even under a blur."""
COARSE_MPP = 30
MAX_STROKES_FOLLOWED = 8


def find_ink(view: Overview) -> Mask:
    red, green, blue, density, mpp = view.red, view.green, view.blue, view.density, view.mpp
    grain = local_mean(view.texture, MIN_STROKE_UM / 2 / mpp) / np.maximum(density, MIN_DENSITY)
    # No stain is green, deep blue or black over a wide area, so those may be as rough as a dry marker leaves them.
    vivid = (red > 1.2 * green) & (blue > 0.9 * green) | (red > 1.6) & (red > 0.9 * green) & (red > blue)
    vivid |= (density > 1.8) & (blue < 1.3 * red) & (blue > 0.7 * green)
    dry = local_mean(vivid & (density > MIN_DENSITY) & (grain < MAX_DRY_GRAIN), MIN_PEN_UM / 2 / mpp) > 0.6
    vivid = morph(dry, cv2.MORPH_OPEN, MIN_PEN_UM / mpp)
    cores = vivid | morph((density > MIN_DENSITY) & (grain < MAX_GRAIN), cv2.MORPH_OPEN, max(3, MIN_STROKE_UM / mpp))
    if not cores.any():
        return cores
    strokes = morph(cores, cv2.MORPH_DILATE, max(5, 2 * RIM_UM / mpp))
    surroundings = morph(strokes, cv2.MORPH_DILATE, max(5, RIM_UM / mpp))
    parts = Patches(surroundings)
    colours = np.column_stack([parts.mean(channel, cores) for channel in (red, green, blue)]).astype(np.float32)
    coarse = np.dstack([_coarse(channel, mpp) for channel in (red, green, blue)])
    # Colloid, mucin and pools of blood are even too, but tissue surrounds them.
    on_glass = parts.mean((density < 0.1) & (view.texture < 0.02), surroundings & ~strokes) > 0.3
    # A purple or pink pen has the colours of H&E, so it has to be more even than tissue that is far out of focus.
    like_stain = (colours[:, 0] < 1.05 * colours[:, 1]) & (colours[:, 2] < 0.75 * colours[:, 1])
    like_stain &= colours[:, 0] > 0.08 * colours[:, 1]  # Tissue absorbs some red.
    drift = resized(local_deviation(coarse[..., 0] / coarse.sum(axis=2).clip(0.05)), cores.shape)
    width_um = 2 * parts.area(cores) * mpp / np.maximum(parts.area(cores & ~morph(cores, cv2.MORPH_ERODE, 3)), 1)
    is_pen = (parts.mean((drift < MAX_HUE_DRIFT) & (grain < 0.6 * MAX_GRAIN), cores) > 0.35) & (width_um < MAX_PEN_UM)
    is_ink = on_glass & (is_pen | ~like_stain) | (parts.mean(vivid, cores) > 0.5)
    ink = strokes & parts.where(is_ink)
    labels = _coarse(np.where(cores, parts.labels, 0), mpp, cv2.INTER_NEAREST)
    covered = np.zeros(labels.shape, np.uint8)
    areas = parts.area(cores) * (is_ink & ~like_stain & (width_um > MIN_PEN_UM / 2))
    for label in np.argsort(-areas)[: min(MAX_STROKES_FOLLOWED, np.count_nonzero(areas))]:
        covered |= _over_tissue(coarse, labels == label, colours[label])
    return np.asarray(ink | cv2.resize(covered, ink.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT).view(np.bool_))


def _coarse(values: Map, mpp: float, interpolation: int = cv2.INTER_AREA) -> Map:
    size = [max(1, round(side * min(1, mpp / COARSE_MPP))) for side in values.shape[::-1]]
    return np.asarray(cv2.resize(values, size, interpolation=interpolation))


def _over_tissue(coarse: Map, stroke: Mask, colour: Map) -> Mask:
    """Follow a stroke onto tissue, as a band of its own width that is denser than both its sides by its colour."""
    width = 2 * float(cv2.distanceTransform(stroke.view(np.uint8), cv2.DIST_L2, 3).max()) + 4
    if width * COARSE_MPP > MAX_PEN_UM:
        return stroke
    smooth = local_mean(coarse, 3)
    beneath = cv2.morphologyEx(smooth, cv2.MORPH_OPEN, np.ones((int(1.5 * width) | 1,) * 2, np.uint8))
    excess = smooth - beneath
    amount = excess @ colour / (colour @ colour)
    alike = (amount > 0.7) & (amount * np.linalg.norm(colour) > 0.95 * np.linalg.norm(excess, axis=2))
    band = morph(alike & (beneath.mean(axis=2) > 0.05), cv2.MORPH_OPEN, width / 3)
    band |= alike & morph(stroke, cv2.MORPH_DILATE, width)
    bands = Patches(band)
    return morph(bands.where(bands.area(stroke) > 0), cv2.MORPH_DILATE, 5)
