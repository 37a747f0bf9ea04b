"""How well heatmaps find the lesions that someone outlined: tile AUC, Dice and Camelyon16's FROC."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from slidelight.annotations.lesions import quoted
from slidelight.core.errors import FileError
from slidelight.results.regions import SuspiciousRegion, greatest_dimension, suspicious_regions
from slidelight.results.result import Result

GROWTH_UM = 37.5
SMALLEST_LESION_UM = 275
"""Below this major axis, a grown lesion is isolated tumour cells, and counts neither way."""
MEASURED_FROM_MM = 0.5
FALSE_POSITIVE_RATES = (0.25, 0.5, 1, 2, 4, 8)

Scores = NDArray[np.float64]


@dataclass(frozen=True)
class OutlinedSlide:
    name: str
    result: Result
    """With positions."""
    class_name: str
    """The class whose map is scored."""
    lesion: shapely.Geometry
    """In level-0 pixels, and empty on a negative slide."""


@dataclass(frozen=True)
class Froc:
    score: float
    """The mean of `sensitivities`."""
    sensitivities: dict[float, float]
    """By false positives per slide."""
    lesions: int


@dataclass(frozen=True)
class Localisation:
    slides: int
    tile_auc: float | None
    """Over the tiles of all slides. A tile is positive when its centre lies in a lesion."""
    median_dice: float | None
    dice: dict[str, float]
    """The overlap of the suspicious regions with the outlines, for each slide with a lesion."""
    froc: Froc | None
    """None without a lesion that counts, or if a slide's scale is unknown."""
    median_size_error: float | None = None
    """Of the greatest dimension of lesions over 0.5 mm, as a share of the true one. A missed lesion's is 1."""


@dataclass(frozen=True)
class Localised:
    figures: Localisation
    left_out: tuple[str, ...]
    """Slides with no positions, and positive slides that nobody outlined."""
    failures: tuple[FileError, ...]
    """Annotation files that could not be used. Their slides are left out too."""
    lesion_names: tuple[str, ...]
    """The names of the outlines that were taken as lesions."""
    other_names: tuple[str, ...]

    @property
    def naming(self) -> str:
        others = f" Not counted: {quoted(self.other_names)}." if self.other_names else ""
        return f"Outlines taken as lesion: {quoted(self.lesion_names)}.{others}"

    def plain(self) -> dict[str, object]:
        names = {"lesion_names": self.lesion_names, "other_names": self.other_names}
        return {**asdict(self.figures), "left_out": self.left_out, **names}


def localise(slides: Sequence[OutlinedSlide]) -> Localisation:
    from sklearn.metrics import roc_auc_score

    tiles = [_tiles(slide) for slide in slides]
    inside = [shapely.contains_xy(slide.lesion, *centres.T) for slide, (centres, _) in zip(slides, tiles, strict=True)]
    truth = np.concatenate(inside)
    auc = float(roc_auc_score(truth, np.concatenate([s for _, s in tiles]))) if 0 < truth.sum() < len(truth) else None
    found = [(slide, suspicious_regions(slide.result, slide.class_name)) for slide in slides if slide.lesion.area]
    dice = {slide.name: _dice(slide, regions) for slide, regions in found}
    errors = [error for slide, regions in found for error in _size_errors(slide, regions)]
    return Localisation(len(slides), auc, _median(list(dice.values())), dice, _froc(slides), _median(errors))


def _median(values: Sequence[float]) -> float | None:
    return float(np.median(values)) if values else None


def _size_errors(slide: OutlinedSlide, regions: Sequence[SuspiciousRegion]) -> Iterator[float]:
    """Each lesion is measured by the region that covers most of it."""
    for lesion in shapely.get_parts(slide.lesion):
        if (length := greatest_dimension(lesion) * (slide.result.slide_mpp or 0) / 1000) > MEASURED_FROM_MM:
            over = [region for region in regions if region.length_mm and region.shape.intersects(lesion)]
            best = max(over, key=lambda region: region.shape.intersection(lesion).area, default=None)
            yield abs(best.length_mm / length - 1) if best and best.length_mm else 1.0


def _tiles(slide: OutlinedSlide) -> tuple[Scores, Scores]:
    """Return the tiles' centres and scores."""
    result = slide.result
    assert result.coords is not None
    assert result.side_px is not None
    scores = result.tile_scores(slide.class_name)
    return np.asarray(result.coords + result.side_px / 2, np.float64), scores.astype(np.float64)


def _dice(slide: OutlinedSlide, regions: Sequence[SuspiciousRegion]) -> float:
    found = shapely.union_all([region.shape for region in regions])
    return float(2 * found.intersection(slide.lesion).area / (found.area + slide.lesion.area))


def _froc(slides: Sequence[OutlinedSlide]) -> Froc | None:
    if any(slide.lesion.area and not slide.result.slide_mpp for slide in slides):
        return None
    hits, false_positives = (np.concatenate(part) for part in zip(*map(_detections, slides), strict=True))
    if not len(hits):
        return None
    thresholds = np.unique(np.concatenate([hits[np.isfinite(hits)], false_positives, [np.inf]]))[::-1]
    found, false = (len(part) - np.searchsorted(np.sort(part), thresholds) for part in (hits, false_positives))
    sensitivities = np.interp(FALSE_POSITIVE_RATES, false / len(slides), found / len(hits))
    by_rate = dict(zip(FALSE_POSITIVE_RATES, sensitivities.tolist(), strict=True))
    return Froc(float(sensitivities.mean()), by_rate, len(hits))


def _detections(slide: OutlinedSlide) -> tuple[Scores, Scores]:
    """Return the best score in each lesion that counts, or minus infinity, and the scores that hit no lesion."""
    centres, scores = _peaks(*_tiles(slide), slide.result.side_px or 0)
    mpp = slide.result.slide_mpp or 1.0
    grown = shapely.get_parts(slide.lesion.buffer(GROWTH_UM / mpp)) if slide.lesion.area else []
    lesions = shapely.get_parts(shapely.union_all([shapely.Polygon(part.exterior) for part in grown]))
    peak, lesion = shapely.STRtree(lesions).query(shapely.points(centres), "intersects")
    best = np.full(len(lesions), -np.inf)
    np.maximum.at(best, lesion, scores[peak])
    counts = np.array([_major_axis(shape) * mpp >= SMALLEST_LESION_UM for shape in lesions], bool)
    return best[counts], np.delete(scores, peak)


def _peaks(centres: Scores, scores: Scores, side_px: int) -> tuple[Scores, Scores]:
    """Keep each tile that no touching tile beats. Of two that tie, the earlier wins."""
    from scipy.spatial import KDTree

    first, second = KDTree(centres).query_pairs(1.05 * side_px, p=np.inf, output_type="ndarray").T
    beaten = np.where(scores[first] >= scores[second], second, first)
    return np.delete(centres, beaten, axis=0), np.delete(scores, beaten)


def _major_axis(shape: shapely.Geometry) -> float:
    """Return the length of the ellipse with the same second moments, as the challenge measures a lesion."""
    import cv2

    ring = shapely.get_coordinates(shape.exterior)
    moments = cv2.moments((ring - ring.mean(axis=0)).astype(np.float32))
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / moments["m00"]
    return float(4 * np.sqrt(np.linalg.eigvalsh(spread)[-1]))
