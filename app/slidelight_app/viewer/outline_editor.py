"""The outlines on the open slide: which is selected, and the steps that can be undone."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import shapely
from PySide6.QtCore import QObject, Signal

from slidelight.core.geometry import Region
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question

Marks = tuple[Mark, ...]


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
        self.load(None)

    def load(self, marks: Marks | None) -> None:
        """Start on another slide. With None, its marks are not known yet, and nothing can be drawn."""
        self.is_ready = marks is not None
        self._done, self._undone = [marks or ()], list[Marks]()
        self._show(marks or (), None)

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
        before = self._done[-1]
        if self.marks != before:
            self._done.append(self.marks)
            self._undone.clear()
            self.edited.emit(before)

    def undo(self) -> None:
        if len(self._done) > 1:
            self._undone.append(self._done.pop())
            self._go_back_to(self._done[-1])

    def redo(self) -> None:
        if self._undone:
            self._done.append(self._undone.pop())
            self._go_back_to(self._done[-1])

    def _go_back_to(self, marks: Marks) -> None:
        before = self.marks
        self._show(marks, self.selected if len(marks) == len(before) else None)
        self.edited.emit(before)

    def _show(self, marks: Marks, selected: int | None) -> None:
        self.marks: Marks = marks
        self._boxes = np.reshape(shapely.bounds([mark.outline.shape for mark in marks]), (-1, 4))
        self._by_size = np.argsort(self._boxes @ (1, 1, -1, -1))
        self._is_shown = np.fromiter(map(self.is_shown, marks), bool, len(marks))
        self.select(selected)
