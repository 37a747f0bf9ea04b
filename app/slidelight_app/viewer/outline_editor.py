"""The outlines on the open slide: which is selected, and the steps that can be undone."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np
import shapely
from cachetools import LRUCache
from PySide6.QtCore import QObject, Signal

from slidelight.core.geometry import Region
from slidelight.reviews.marks import Colour, Mark, Use, class_colour
from slidelight.reviews.question import Question

Marks = tuple[Mark, ...]
Steps = list[tuple[Marks, Marks]]
"""Changes, each with the marks before and after it."""

SLIDES_REMEMBERED = 100


class Sketch(QObject):
    changed = Signal()
    """The marks or the selection are different."""
    edited = Signal(object)
    """The user has finished a change, from the marks given."""

    def __init__(self) -> None:
        super().__init__()
        self.author: str | None = None
        """Who is drawing."""
        self.question = Question()
        """Marks that answer another are kept, but are on the slide only while selected."""
        self._histories: LRUCache[Hashable, tuple[Steps, Steps]] = LRUCache(SLIDES_REMEMBERED)
        self.load(None)

    def load(self, marks: Marks | None, history: Hashable = None) -> None:
        """Start on a slide. With no marks, they are not known yet, and nothing can be drawn.

        What was done under the same `history` can still be undone.
        """
        self.is_ready, self._committed = marks is not None, marks or ()
        self._done, self._undone = self._histories.setdefault(history, ([], [])) if self.is_ready else ([], [])
        self._show(self._committed, None)

    @property
    def selection(self) -> Mark | None:
        return None if self.selected is None else self.marks[self.selected]

    def select(self, index: int | None) -> None:
        self.selected: int | None = index
        self.changed.emit()

    def ask(self, question: Question) -> None:
        if question != self.question:
            self.question = question
            self._show(self.marks, self.selected)

    def is_shown(self, mark: Mark) -> bool:
        return mark.question is None or mark.answers(self.question)

    def colour_of(self, mark: Mark) -> Colour:
        """A class has its colour in the open question, whatever its place in the mark's own."""
        is_class = mark.use in (Use.CLASS, Use.ACCEPTED) and mark.answers(self.question)
        return class_colour(self.question, mark.label_in(self.question)) if is_class else mark.colour

    @property
    def shown(self) -> Marks:
        """The marks that are on the slide: all but those of other questions."""
        return tuple(filter(self.is_shown, self.marks))

    def in_view(self, region: Region) -> list[int]:
        """Return the shown marks that reach into a region, the largest first."""
        left, top, right, bottom = self._boxes.T
        overlaps = (left <= region.right) & (right >= region.x) & (top <= region.bottom) & (bottom >= region.y)
        shown = self._is_shown.copy()
        if self.selected is not None:
            shown[self.selected] = True
        indices: list[int] = self._by_size[(overlaps & shown)[self._by_size]].tolist()
        return indices

    def mark_at(self, x: float, y: float, reach: float) -> int | None:
        """Return the smallest mark at a point, so that one inside another can be chosen."""
        point, near = shapely.Point(x, y), self.in_view(Region(x - reach, y - reach, 2 * reach, 2 * reach))
        hits = [index for index in near if self.marks[index].outline.shape.dwithin(point, reach)]
        return min(hits, key=lambda index: self.marks[index].outline.shape.area, default=None)

    def add(self, marks: Iterable[Mark]) -> None:
        """Add those that are not there already. One alone becomes the selection."""
        known = {mark.outline for mark in self.marks}
        new = tuple(mark for mark in marks if mark.outline not in known)
        if new:
            self.change(self.marks, new, selected=len(self.marks) if len(new) == 1 else None)

    def change(self, kept: Iterable[Mark], new: Iterable[Mark] = (), *, selected: int | None = None) -> None:
        """Replace the marks, in one step that can be undone. The `new` ones are the present author's."""
        if self.is_ready:
            self._show((*kept, *(replace(mark, author=self.author) for mark in new)), selected)
            self.commit()

    def erase(self, shape: shapely.Geometry) -> None:
        """Cut a shape out of the tissue that the present author has given a class."""

        def left_of(mark: Mark) -> Mark:
            is_own = mark.use == Use.CLASS and mark.author == self.author and self.is_shown(mark)
            if not (is_own and mark.outline.shape.intersects(shape)):
                return mark
            return replace(mark, outline=replace(mark.outline, shape=mark.outline.shape.difference(shape)))

        self.change(mark for mark in map(left_of, self.marks) if not mark.outline.shape.is_empty)

    def change_selection(self, mark: Mark, *, commit: bool = True) -> None:
        index = self.selected
        if index is not None:
            self._show((*self.marks[:index], mark, *self.marks[index + 1 :]), index)
            if commit:
                self.commit()

    def reshape_selection(self, shape: shapely.Geometry, *, commit: bool) -> None:
        if (mark := self.selection) is not None:
            self.change_selection(replace(mark, outline=replace(mark.outline, shape=shape)), commit=commit)

    def delete_selection(self) -> None:
        if (index := self.selected) is not None:
            self._show(self.marks[:index] + self.marks[index + 1 :], None)
            self.commit()

    def clear(self) -> None:
        """Delete all that is on the slide. Marks of other questions stay."""
        self.change(mark for mark in self.marks if not self.is_shown(mark))

    def commit(self) -> None:
        if self.marks != self._committed:
            self._done.append((self._committed, self.marks))
            self._undone.clear()
            self._announce()

    def undo(self) -> None:
        self._reverse(self._done, self._undone)

    def redo(self) -> None:
        self._reverse(self._undone, self._done)

    def _reverse(self, steps: Steps, reversed_steps: Steps) -> None:
        if steps:
            before, after = steps.pop()
            marks = _changed_back(self._committed, before, after)
            reversed_steps.append((self._committed, marks))
            self._show(marks, self.selected if len(marks) == len(self.marks) else None)
            self._announce()

    def _announce(self) -> None:
        before, self._committed = self._committed, self.marks
        self.edited.emit(before)

    def _show(self, marks: Marks, selected: int | None) -> None:
        self.marks: Marks = marks
        self._boxes = np.reshape(shapely.bounds([mark.outline.shape for mark in marks]), (-1, 4))
        self._by_size = np.argsort(self._boxes @ (1, 1, -1, -1))
        self._is_shown = np.fromiter(map(self.is_shown, marks), bool, len(marks))
        self.select(selected)


def _changed_back(marks: Marks, before: Marks, after: Marks) -> Marks:
    """Take back one step. Marks that it did not touch stay as they are, and so do any that were changed elsewhere."""
    now, was, became = ({mark.id: mark for mark in own} for own in (marks, before, after))

    def drawn(mark: Mark | None) -> object:
        return mark and (mark.outline, mark.use, mark.label)

    def restored(key: str) -> Mark | None:
        is_undone = was.get(key) is not became.get(key) and drawn(now.get(key)) == drawn(became.get(key))
        return (was if is_undone else now).get(key)

    return tuple(filter(None, map(restored, was | now)))
