"""Each class's marked tissue as whole pieces, which follow a change of the marks at the cost of that change alone."""

from collections.abc import Sequence

import numpy as np
import shapely

from slidelight.reviews.marked_tissue import marked_areas
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question


class JoinedStrokes:
    """Strokes of one class are joined, and a later one covers an earlier one, as they teach."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.pieces: dict[str, shapely.STRtree] = {}
        self._marks: Sequence[Mark] = ()

    def follow(self, marks: Sequence[Mark]) -> None:
        if marks is self._marks:
            return
        before, after = ({id(mark): mark for mark in own if mark.label} for own in (self._marks, marks))
        changed = [before.get(key) or after[key] for key in before.keys() ^ after.keys()]
        self._marks = marks
        if changed:
            self._join_within(shapely.total_bounds([mark.outline.shape for mark in changed]), list(after.values()))

    def _join_within(self, bounds: np.ndarray, marks: Sequence[Mark]) -> None:
        """What is joined anew reaches a pixel further than what is cut out, so that no seam is left."""
        cut, patch = (shapely.box(*(bounds[:2] - margin), *(bounds[2:] + margin)) for margin in (1, 2))
        near = np.sort(shapely.STRtree([mark.outline.shape for mark in marks]).query(patch))
        areas = marked_areas([marks[number] for number in near], self.question, None)
        areas = [area for area in areas if area.mark.use == Use.CLASS]
        for label in dict.fromkeys((*self.pieces, *(area.label for area in areas))):
            old = self.pieces.get(label, shapely.STRtree([]))
            touched = old.query(patch)
            new = shapely.union_all([area.shape for area in areas if area.label == label]) & patch
            joined = _areas_of(shapely.union_all([*shapely.difference(old.geometries[touched], cut), *_areas_of(new)]))
            self.pieces[label] = shapely.STRtree([*np.delete(old.geometries, touched), *joined])


def _areas_of(shape: shapely.Geometry) -> np.ndarray:
    parts = shapely.get_parts(shape)
    return np.asarray(parts[shapely.area(parts) > 0])
