"""The slides and regions whose answer would teach a model the most, and the training labels that look wrong."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from slidelight.bags.sources import Source
from slidelight.core.geometry import Region
from slidelight.mil.neighbours import Neighbours
from slidelight.models.model import ModelCard
from slidelight.results.regions import SUSPICIOUS
from slidelight.results.result import Result
from slidelight.tasks.prediction import Doubt, Status, percent
from slidelight.training.scored_slides import ScoredSlide, worst_mistakes

MOST_SPOTS, LEAST_CHANCE = 3, 0.2
"""A score within this of 0 or 1 is in no doubt."""
SPOTS_WEIGHT = (0.6, 0.3, 0.1)
"""A slide's second doubtful region is likely to teach what its first does."""
UNFAMILIAR_DOUBT = 0.5
"""Such a slide may be from a new laboratory, which teaches much, or of another organ, which teaches nothing."""
CLOSE_CALLS, CLOSE_DOUBT = (Doubt.CLOSE, Doubt.SPLIT), 0.9
"""A weak model is uncertain of every slide, which sets none of them apart."""
UNSURE = "Unsure of its call"
FEWEST_SLIDES = 3


@dataclass(frozen=True)
class Spot:
    """Tissue of which the model cannot decide whether it is a finding."""

    region: Region
    class_name: str
    score: float

    @property
    def reason(self) -> str:
        return f"{'Only just' if self.score > SUSPICIOUS else 'Nearly'} called {self.class_name}"


@dataclass(frozen=True)
class Suggestion:
    source: Source
    value: float
    """From 0 to 1: how unsure the model is of what has not been answered yet."""
    reason: str
    spots: tuple[Spot, ...]
    """The most doubtful first."""

    @property
    def chief_spot(self) -> Spot | None:
        """The one that the `reason` speaks of, unless that is the slide as a whole."""
        return self.spots[0] if self.spots and self.reason != UNSURE else None

    def plain(self) -> dict[str, object]:
        regions = [
            {"x": own.region.x, "y": own.region.y, "width": own.region.width, "height": own.region.height}
            | {"class": own.class_name, "score": own.score}
            for own in self.spots
        ]
        about = {"slide": self.source.name, "path": self.source.path, "value": self.value, "reason": self.reason}
        return about | {"regions": regions}


def suggestion_for(
    source: Source, result: Result, marked: Sequence[shapely.Geometry], *, has_label: bool, is_negative: bool = False
) -> Suggestion | None:
    """Return None where nothing is in doubt. The label of a slide that `is_negative` answers for all its tissue."""
    if result.status == Status.UNFAMILIAR:
        return None if has_label else Suggestion(source, UNFAMILIAR_DOUBT / 2, "Unlike the training slides", ())
    spots = () if is_negative else _spots(result, marked)
    of_spots = sum(weight * _doubt(spot.score) for weight, spot in zip(SPOTS_WEIGHT, spots, strict=False))
    second, first = sorted(result.probabilities.values())[-2:]
    of_call = 0 if has_label else max(_doubt(first / (first + second)), CLOSE_DOUBT * (result.doubt in CLOSE_CALLS))
    if not spots and of_call < _doubt(LEAST_CHANCE):
        return None
    reason = spots[0].reason if spots and of_spots >= of_call else UNSURE
    return Suggestion(source, (of_spots + of_call) / 2, reason, spots)


def ranked(suggestions: Iterable[Suggestion | None]) -> list[Suggestion]:
    return sorted(filter(None, suggestions), key=lambda own: -own.value)


def doubtful_labels(card: ModelCard, slides: Sequence[ScoredSlide]) -> list[ScoredSlide]:
    """Return the held-out slides that look more like another class than that class's own slides do on average.

    A model that cannot be told from guessing is no judge of labels.
    """
    if not card.makes_calls or card.task.kind != "classification":
        return []
    own = {name: [one.probabilities[name] for one in slides if one.label == name] for name in card.classes}
    usual = {name: np.mean(chances) for name, chances in own.items() if len(chances) >= FEWEST_SLIDES}
    return [
        slide
        for slide in worst_mistakes(slides)
        if slide.prediction in usual and slide.probabilities[slide.prediction] >= usual[slide.prediction]
    ]


def label_doubt(slide: ScoredSlide) -> str:
    looks = slide.prediction or slide.label
    return f"labelled {slide.label}, but looks like {looks} ({percent(slide.probabilities[looks])})"


def _doubt(chance: float) -> float:
    return 4 * chance * (1 - chance)


def _spots(result: Result, marked: Sequence[shapely.Geometry]) -> tuple[Spot, ...]:
    """Only a tile that outscores its neighbours counts, since the border of a plain lesion always passes one half."""
    if result.coords is None or not (side := result.side_px):
        return ()
    names = result.mapped_classes
    by_class = np.column_stack([result.tile_scores(name) for name in names])
    rows = np.flatnonzero(by_class.max(axis=1) >= LEAST_CHANCE)
    if not len(rows):
        return ()
    corners, by_class = result.coords[rows], by_class[rows]
    scores, neighbours = by_class.max(axis=1), Neighbours(corners / side)
    highest = scores.copy()
    np.maximum.at(highest, neighbours.own, scores[neighbours.other])
    doubts = 4 * scores * (1 - scores) * (scores >= highest)
    if len(marked):
        doubts[shapely.STRtree(shapely.box(*corners.T, *(corners + side).T)).query(marked, "intersects")[1]] = 0
    best = [row for row in np.argsort(-doubts)[:MOST_SPOTS] if doubts[row] >= _doubt(LEAST_CHANCE)]
    return tuple(
        Spot(Region(x, y, side, side), names[by_class[row].argmax()], float(scores[row]))
        for row, (x, y) in zip(best, corners[best].tolist(), strict=True)
    )
