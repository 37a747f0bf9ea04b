"""What one slide teaches: its label, and the classes of some of its tiles."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from slidelight.bags.bag import Bag
from slidelight.cohorts.cohort import Sample
from slidelight.core.errors import UsageError
from slidelight.core.geometry import Floats, Indices
from slidelight.models.model import ModelCard
from slidelight.results.regions import SUSPICIOUS
from slidelight.reviews.marked_tissue import MarkedArea
from slidelight.tasks.task import Task
from slidelight.training.cohort_record import PlacedSample
from slidelight.training.tile_targets import lesion_shares

CLEARED_SHARE = 0.2
"""A tile with this much of a rejected region in it is what made the region suspicious."""


@dataclass(frozen=True)
class Lesson:
    placed: PlacedSample
    """As it will be recorded, with the cohort's own label."""
    label: str
    """The one that is learnt: the reviewers', or else the cohort's. It is empty where only marks teach."""
    areas: tuple[MarkedArea, ...] = ()
    is_complete: bool = False
    """The marks are declared to hold every lesion. Otherwise, unmarked tissue is unknown."""
    is_reviewed: bool = False
    is_new: bool = False
    """It says something that the model has not learnt yet."""
    is_free: bool = False
    """The model knows neither it nor its patient, so any fold may take it."""
    group: int = 0
    """Slides with the same number are not independent of one another."""

    @property
    def sample(self) -> Sample:
        return self.placed.sample

    @property
    def digest(self) -> str:
        """Changes with anything that reviews add to the cohort's own label."""
        if not self.areas and self.label == self.sample.label:
            return ""
        said = self.label, self.is_complete, [(area.label, area.is_label, area.shape.wkb) for area in self.areas]
        return hashlib.sha256(repr(said).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class KnownTiles:
    """Tiles of which one outline says the same."""

    rows: Indices
    signs: tuple[int, ...]
    """For each class that has something to find: 1 where they show it, -1 where they do not, and 0 if unknown."""
    is_marked: bool = True
    """False for the cohort's own outlines, and for the tissue around complete ones."""

    @property
    def is_finding(self) -> bool:
        return 1 in self.signs

    def agrees_with(self, scores: Floats) -> bool:
        """Whether a slide's `Task.tile_scores` show a region here where they should, and none where they should not."""
        signs = np.array(self.signs)
        shown = scores[self.rows, -len(signs) :].max(axis=0) > SUSPICIOUS
        return bool(shown[signs > 0].all() if self.is_finding else not shown[signs < 0].any())


def require_updatable(card: ModelCard) -> None:
    if card.from_marks:
        raise UsageError(
            "This model was taught by marks alone. Open it with the marked slides and choose Update the model, or run "
            "slidelight teach on them again."
        )
    if card.task.kind != "classification" or card.per_patient or card.clinical:
        kind = "also takes clinical columns" if card.clinical else "answers for whole patients"
        kind = kind if card.task.kind == "classification" else f"predicts {card.task.question} ({card.task.kind})"
        raise UsageError(
            f"Sign-offs and marks teach the classes of single slides, but this model {kind}. Train it again with the "
            "new slides."
        )


def findable(task: Task) -> tuple[str, ...]:
    return tuple(name for name in task.classes if name != task.negative)


def known_tiles(lesson: Lesson, bag: Bag, task: Task) -> list[KnownTiles]:
    """Return nothing for a bag that does not say where its tiles lie."""
    return [known for known in _known(lesson, bag, task) if len(known.rows)]


def _known(lesson: Lesson, bag: Bag, task: Task) -> Iterator[KnownTiles]:
    if bag.coords is None or not bag.side_px:
        return
    names = findable(task)

    def signs(label: str, is_label: bool = True) -> tuple[int, ...]:
        return tuple((1 if name == label else -1) if is_label else -(name == label) for name in names)

    for area in lesson.areas:
        own = signs(area.label, area.is_label)
        yield KnownTiles(_tiles_in(bag, area.shape, is_finding=1 in own), own)
    marked = shapely.union_all([area.shape for area in lesson.areas])
    outlined = lesson.sample.lesion if lesson.label == lesson.sample.label else None
    if outlined is not None and (lesion := outlined.difference(marked)).area:
        yield KnownTiles(_tiles_in(bag, lesion, is_finding=True), signs(lesson.label), is_marked=False)
    is_complete = outlined is not None or (lesson.is_complete and any(area.label in names for area in lesson.areas))
    if is_complete and task.negative and lesson.label != task.negative:
        shares = lesion_shares(bag, shapely.union_all([marked, outlined]))
        yield KnownTiles(np.flatnonzero(shares == 0), signs(task.negative), is_marked=False)


def _tiles_in(bag: Bag, shape: shapely.Geometry, *, is_finding: bool) -> Indices:
    """A mark that is narrower than a tile, as a stroke may be, stands for the tiles that hold the most of it."""
    assert bag.coords is not None
    assert bag.side_px
    low, high = np.reshape(shape.bounds, (2, 2))
    near = ((bag.coords + bag.side_px > low) & (bag.coords < high)).all(axis=1)
    if not near.any():
        return np.flatnonzero(near)
    shares = lesion_shares(bag.subset(near), shape)
    assert shares is not None
    if not shares.any():
        corners = bag.coords[near]
        shares = shapely.area(shapely.intersection(shapely.box(*corners.T, *(corners + bag.side_px).T), shape))
    least = shares.max() / 2 if is_finding else min(CLEARED_SHARE, shares.max() / 2)
    return np.flatnonzero(near)[(shares >= least) & (shares > 0)]
