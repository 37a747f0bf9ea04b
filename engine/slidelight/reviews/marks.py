"""The outlines, rulers and arrows that a reviewer keeps on a slide, and how they limit its analysis."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache

import numpy as np
import shapely
from numpy.typing import NDArray

from slidelight.annotations.outline import Outline
from slidelight.core.geometry import Coords, Region
from slidelight.mil.marked_tiles import EITHER
from slidelight.results.colours import MARK_COLOURS
from slidelight.reviews.question import Question
from slidelight.reviews.review import Review, new_id
from slidelight.reviews.sign_offs import Reviewer


class Use(StrEnum):
    NOTE = "note"
    ONLY = "only"
    """Analyse only what lies in such outlines."""
    EXCLUDE = "exclude"
    """Leave this out of the analysis, as for control tissue."""
    INCLUDE = "include"
    """This is tissue: analyse it, whatever the tissue mask says."""
    ARROW = "arrow"
    """A line that points at its last point. Any other line is a ruler."""
    CLASS = "class"
    """This tissue is of the class `label`."""
    ACCEPTED = "accepted"
    """A model proposed this region as `label`, and the reviewer agreed."""
    REJECTED = "rejected"
    """A model proposed this region as `label`, and the reviewer said that it is not."""


LIMITS = (Use.ONLY, Use.EXCLUDE, Use.INCLUDE)
"""The uses that change what is analysed."""
VERDICTS = (Use.ACCEPTED, Use.REJECTED)
"""The uses whose shape and label are a model's opinion, which a blinded reviewer must not see."""

USE_NAMES = {
    Use.NOTE: "Note only",
    Use.ONLY: "Analyse only inside",
    Use.EXCLUDE: "Leave out of the analysis",
    Use.INCLUDE: "This is tissue: analyse it",
}
"""The uses that any outline can be given, with no class."""

Colour = tuple[int, int, int]
DEFAULT_COLOUR = (0, 229, 255)
USE_COLOURS = {
    Use.ONLY: (70, 235, 120),
    Use.EXCLUDE: (255, 110, 60),
    Use.INCLUDE: (255, 220, 70),
    Use.REJECTED: (190, 195, 205),
}


@dataclass(frozen=True)
class Mark:
    outline: Outline
    use: Use = Use.NOTE
    id: str = field(default_factory=new_id, compare=False)
    """It stays the same as the outline is edited."""
    author: str | None = field(default=None, compare=False)
    """None until it is read back from the database, and where version 1 left that unclear."""
    time: datetime | None = field(default_factory=lambda: datetime.now(UTC), compare=False)
    """When it was drawn, or given its class. Version 1 kept none."""
    question: Question | None = None
    """The question that `label` answers."""
    label: str | None = None
    model_identity: str | None = None
    """The model that proposed an accepted or rejected region."""

    @property
    def bounds(self) -> Region:
        left, top, right, bottom = self.outline.shape.bounds
        return Region(left, top, right - left, bottom - top)

    @property
    def has_area(self) -> bool:
        return bool(shapely.get_dimensions(self.outline.shape) == 2)

    @property
    def meaning(self) -> str:
        """Its use and class in words, or nothing for a note, a ruler or an arrow."""
        if self.use in VERDICTS:
            return f"{self.use.capitalize()}: {self.label}"
        return self.label or (USE_NAMES[self.use] if self.use in LIMITS else "")

    @property
    def colour(self) -> Colour:
        """What it is drawn in, on screen and in exports: its use's colour, or its class's, or else its own."""
        if self.use not in USE_COLOURS and self.question is not None and self.label is not None:
            return class_colour(self.question, self.label)
        return USE_COLOURS.get(self.use) or self.outline.colour or DEFAULT_COLOUR

    def answers(self, question: Question) -> bool:
        """Whether it says what class some tissue is, or is not, in this question."""
        return self.question is not None and self.label is not None and _takes(question, self.question)

    def label_in(self, question: Question) -> str:
        """Return its class as a question that it answers names it. Fat is of the class "stroma or fat"."""
        if (label := question.spelling_of(self.label or "")) in question.classes:
            return label
        return next((name for name in question.classes if label.casefold() in name.casefold().split(EITHER)), label)


@lru_cache
def _takes(question: Question, marked: Question) -> bool:
    """A model that marks taught may pool several of their classes as its negative one. They still answer it."""
    apart = tuple(part for name in question.classes for part in (name, *name.split(EITHER)))
    return (question if marked.is_complete else replace(question, classes=apart)).covers(marked)


def class_colour(question: Question, label: str) -> Colour:
    number = (*question.classes, label).index(label)
    return MARK_COLOURS[number % len(MARK_COLOURS)]


def visible_marks(
    marks: Sequence[Mark], reviewer: Reviewer, history: Sequence[Review], question: Question | None
) -> tuple[Mark, ...]:
    """Return the marks of a slide that a reviewer may see.

    A blinded one sees only what they drew themselves, until they have answered both the open question and the mark's.
    """
    is_blind = reviewer.is_blind_to(history, question)
    questions = {mark.question for mark in marks}
    hidden = {own for own in questions if is_blind or (own is not None and reviewer.is_blind_to(history, own))}
    return tuple(
        mark
        for mark in marks
        if mark.question not in hidden or (mark.author == reviewer.name and mark.use not in VERDICTS)
    )


def limits_of(marks: Iterable[Mark]) -> list[tuple[Use, shapely.Geometry]]:
    """Return all that the analysis depends on: names and notes play no part."""
    return [(mark.use, mark.outline.shape) for mark in marks if mark.use in LIMITS]


def tiles_within(marks: Sequence[Mark], coords: Coords, side_px: int) -> NDArray[np.bool_]:
    """Return which tiles are analysed. One that reaches into an excluded outline is not, so no control counts."""
    tiles = shapely.STRtree(shapely.box(*(coords + 0.5).T, *(coords + side_px - 0.5).T))
    shapes = {use: [mark.outline.shape for mark in marks if mark.use == use] for use in (Use.ONLY, Use.EXCLUDE)}
    kept = np.full(len(coords), not shapes[Use.ONLY])
    for use, outlines in shapes.items():
        if outlines:
            kept[tiles.query(outlines, "intersects")[1]] = use == Use.ONLY
    return kept


def length_text(pixels: float, mpp: float | None) -> str:
    if mpp is None:
        return f"{pixels:,.0f} px"
    microns = pixels * mpp
    return f"{microns:.3g} µm" if microns < 999.5 else f"{microns / 1000:.3g} mm"


def size_text(shape: shapely.Geometry, mpp: float | None) -> str:
    """Return a line's length or a polygon's area: in pixels, where the scale is unknown."""
    if not shape.area:
        return length_text(shape.length, mpp) if shape.length else ""
    if mpp is None:
        return f"{shape.area:,.0f} px²"
    area = shape.area * mpp**2
    return f"{area:,.0f} µm²" if area < 100_000 else f"{area / 1e6:,.2f} mm²"
