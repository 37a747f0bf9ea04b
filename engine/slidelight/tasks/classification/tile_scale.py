"""One absolute scale for tile scores, on which 0.5 is the threshold for a suspicious region.

A network's tile logits rank tiles, but are not probabilities. So the scale comes from held-out slides that lack the
class: most of them have no tile above 0.5. A tile is judged twice, with its neighbours and alone, each against a
threshold of its own. The first finds the extent of a lesion, and the second keeps one that is only a tile wide.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, FiniteFloat, PositiveFloat

from slidelight.core.geometry import Coords, Floats, Indices, Reals
from slidelight.mil.neighbours import Neighbours
from slidelight.mil.network import softmax

COLD_SLIDES = 0.8
"""The share of the slides without a class that stay under each threshold."""
SUBTYPE_PEAK = 0.95
"""Subtypes share much of their looks, so there a slide's peak is this quantile of its tiles, not their maximum."""
GAP_SHARE, MARKED_GAP_SHARE = 0.1, 0.5
"""Where the class's own slides peak far higher, the threshold moves this far towards them. A slide's peak says little
of its faintest lesion, but marks show what a pathologist wants found and what not."""
TYPICAL_LOGIT = 4.0
"""A typical tile of a slide without the class lies this far below the threshold, at 2%."""


class TileScale(BaseModel, frozen=True):
    thresholds: tuple[tuple[FiniteFloat, FiniteFloat], ...]
    """For each class that has something to find: of a tile with its neighbours, and of a tile alone."""
    slope: PositiveFloat

    def probabilities(self, evidence: Floats, subtyping: bool) -> Floats:
        """From `tile_evidence` to [tiles, classes]. In subtyping a tile may be of no class, so a row sums to less."""
        logits = self.slope * (evidence - np.array(self.thresholds, np.float32)).max(axis=2)
        return np.asarray(softmax(np.pad(logits, ((0, 0), (1, 0))))[:, int(subtyping) :], np.float32)


def tile_evidence(logits: Floats, subtyping: bool, coords: Coords | None, side_px: int | None) -> Floats:
    """From the tiles' logits for every class to [tiles, classes with something to find, 2]: smoothed, and alone."""
    if subtyping:
        others = [np.logaddexp.reduce(np.delete(logits, c, axis=1), axis=1) for c in range(logits.shape[1])]
        alone = logits - np.column_stack(others)
    else:
        alone = logits[:, 1:] - logits[:, :1]
    smoothed = alone if coords is None or not side_px else Neighbours(coords / side_px).mean(alone)
    return np.stack([smoothed, alone], axis=2)


def evidence_summary(evidence: Floats, subtyping: bool) -> Reals:
    """Return what `fit_tile_scale` needs of one slide: its median evidence and its peak."""
    return np.quantile(evidence, [0.5, SUBTYPE_PEAK if subtyping else 1], axis=0).astype(float)


def fit_tile_scale(summaries: Sequence[Reals], labels: Indices, subtyping: bool, marks: int = 0) -> TileScale:
    """The last of the summaries may be of `marks`, and not of whole slides."""
    medians, peaks = np.stack(summaries, axis=1)
    share, is_slide = MARKED_GAP_SHARE if marks else GAP_SHARE, np.arange(len(labels)) < len(labels) - marks
    thresholds, depths = [], []
    for column in range(peaks.shape[1]):
        own = labels == column + (not subtyping)
        without = ~own if subtyping else labels == 0
        cold = np.quantile(peaks[without, column], COLD_SLIDES, axis=0)
        gap = np.quantile(peaks[own, column], 1 - COLD_SLIDES, axis=0) - cold
        thresholds.append(cold + share * gap.clip(0))
        depths.append(thresholds[-1][0] - np.median(medians[without & is_slide, column, 0]))
    return TileScale(thresholds=np.array(thresholds).tolist(), slope=TYPICAL_LOGIT / max(float(np.mean(depths)), 0.25))
