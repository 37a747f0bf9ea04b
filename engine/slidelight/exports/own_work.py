"""The reviewers' outlines, rulers and arrows, as exports name and draw them."""

import cmath
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from slidelight.annotations.names import LESION_WORD, OTHER_TISSUE_WORD
from slidelight.annotations.outline import Outline
from slidelight.core.geometry import Region
from slidelight.reviews.marked_tissue import MarkedArea, marked_areas
from slidelight.reviews.marks import Mark, Use, length_text
from slidelight.reviews.question import Question


def as_shown(marks: Sequence[Mark], question: Question | None) -> tuple[Mark, ...]:
    """Return the marks as the viewer shows them: each class's strokes are joined, and a later one covers an earlier.

    Given a model's question, answers to any other are left out.
    """
    marks = [mark for mark in marks if question is None or mark.question is None or mark.answers(question)]
    strokes: dict[tuple[Question, str], list[MarkedArea]] = defaultdict(list)
    asked = [question] if question else list(dict.fromkeys(mark.question for mark in marks if mark.question))
    rest = marks
    for one in sorted(asked, key=lambda one: (-len(one.classes), not one.is_complete)):  # The widest covers the others.
        for area in marked_areas(rest, one, None):
            if _is_stroke(area.mark):
                strokes[one, area.label].append(area)
        rest = [mark for mark in rest if not mark.answers(one)]
    joined = [mark for mark in marks if not _is_stroke(mark)]
    for (one, label), areas in strokes.items():
        author = "; ".join(dict.fromkeys(area.mark.author for area in areas if area.mark.author))
        parts = shapely.get_parts(shapely.union_all([area.shape for area in areas]))
        joined += [Mark(Outline(part), Use.CLASS, author=author or None, question=one, label=label) for part in parts]
    return tuple(joined)


def _is_stroke(mark: Mark) -> bool:
    return mark.use == Use.CLASS and not mark.outline.name


def anonymised(marks: Sequence[Mark]) -> tuple[Mark, ...]:
    """Leave out authors, and names too, which can name anyone. A name that is just a kind of tissue stays."""

    def name_of(mark: Mark) -> str:
        word = mark.outline.name.casefold()
        return mark.outline.name if LESION_WORD.fullmatch(word) or OTHER_TISSUE_WORD.fullmatch(word) else ""

    return tuple(replace(mark, author=None, outline=replace(mark.outline, name=name_of(mark))) for mark in marks)


def kind_of(mark: Mark) -> str:
    if mark.use == Use.ARROW:
        return "Arrow"
    return "Outline" if mark.has_area else "Ruler" if mark.outline.shape.length else "Point"


def label_of(mark: Mark, mpp: float | None) -> str:
    """Return what is written beside a mark: its name, a ruler's length, and its class or use."""
    length = length_text(mark.outline.shape.length, mpp) if kind_of(mark) == "Ruler" else ""
    return " · ".join(dict.fromkeys(filter(None, (mark.outline.name, length, mark.meaning))))


@dataclass(frozen=True)
class View:
    """A part of a slide, as the viewer shows it: mirrored if `flipped`, then turned clockwise about its centre."""

    region: Region
    rotation: float = 0.0
    flipped: bool = False

    def placed(self, marks: Sequence[Mark], place: Region) -> list[tuple[Mark, shapely.Geometry]]:
        """Return the marks that show when the view fills `place`, each with its shape there."""
        region = self.region
        turn = cmath.rect(place.width / region.width, math.radians(self.rotation))

        def moved(points: np.ndarray) -> np.ndarray:
            offsets = points - (region.x + region.width / 2, region.y + region.height / 2)
            turned = offsets @ (-1 if self.flipped else 1, 1j) * turn
            return np.column_stack([turned.real + place.x + place.width / 2, turned.imag + place.y + place.height / 2])

        shapes = shapely.transform(np.array([mark.outline.shape for mark in marks], object), moved)
        seen = shapely.intersects(shapes, shapely.box(place.x, place.y, place.right, place.bottom))
        return [(marks[number], shapes[number]) for number in np.flatnonzero(seen).tolist()]
