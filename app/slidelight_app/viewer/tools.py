"""What the left mouse button and the Enter key do: choose and edit outlines, measure, draw, point, or pick a tile."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter
from shapely.affinity import translate

from slidelight.annotations.outline import Outline
from slidelight.reviews.marks import VERDICTS, Mark, Use, size_text
from slidelight_app.viewer import hud
from slidelight_app.viewer.camera import Camera, Point
from slidelight_app.viewer.outline_editor import Sketch
from slidelight_app.viewer.shapes import MAX_HANDLES, NOTE_COLOUR, lines_of, paint_arrowhead, stroke

REACH_PX = 7


class Pointer(NamedTuple):
    x: float
    y: float
    pixel: float
    """A screen pixel, in level-0 pixels."""


class Tool:
    """A mouse tool. This one does nothing, so that a drag pans. A method that returns True has used the event."""

    cursor = Qt.CursorShape.ArrowCursor
    hint = ""
    """How to use it. A tool with a hint also gets a cross, for the keyboard to aim with."""
    takes_every_press = False
    """Whether the second press of a double click is just another press."""

    def press(self, at: Pointer) -> bool:
        return False

    def move(self, at: Pointer) -> None:
        pass

    def release(self, at: Pointer) -> None:
        """Follows a press that this tool used."""

    def click(self, at: Pointer) -> None:
        """Follows a press that this tool did not use, and that panned nowhere."""

    def double_click(self, at: Pointer) -> bool:
        return False

    def enter(self, at: Pointer) -> None:
        """The Enter key, with the view's centre for the pointer."""
        self.click(at)

    def leave(self) -> None:
        """The pointer has left the slide."""

    def abandon(self) -> None:
        pass

    def paint(self, painter: QPainter, camera: Camera) -> None:
        pass


class Pick(Tool):
    cursor = Qt.CursorShape.PointingHandCursor
    hint = "Click on tissue, or bring it under the cross with the arrow keys and press Enter"

    def __init__(self, on_pick: Callable[[float, float], object]) -> None:
        self._on_pick = on_pick

    def click(self, at: Pointer) -> None:
        self._on_pick(at.x, at.y)


class Select(Tool):
    """A click selects an outline. Dragging one of its corners reshapes it, and dragging its line moves it."""

    def __init__(self, sketch: Sketch) -> None:
        self._sketch = sketch
        self._dragged: Callable[[Pointer], shapely.Geometry] | None = None
        self._has_moved = False

    def click(self, at: Pointer) -> None:
        self._sketch.select(self._sketch.mark_at(at.x, at.y, REACH_PX * at.pixel))

    def press(self, at: Pointer) -> bool:
        if (mark := self._sketch.selection) is None or mark.use in VERDICTS:  # Its shape is the model's.
            return False
        shape, reach, self._has_moved = mark.outline.shape, REACH_PX * at.pixel, False
        corners = shapely.get_coordinates(shape)
        distances = np.hypot(*(corners - at[:2]).T)
        if distances.min() <= reach and len(corners) <= MAX_HANDLES:
            follows = corners == corners[distances.argmin()]
            if not (mark.has_area and shape.equals(shape.envelope)):  # A rectangle stays one.
                follows &= follows.all(axis=1, keepdims=True)
            self._dragged = lambda to: shapely.transform(shape, lambda _: np.where(follows, to[:2], corners))
        elif (shape.boundary if mark.has_area else shape).dwithin(shapely.Point(at[:2]), reach):
            self._dragged = lambda to: translate(shape, to.x - at.x, to.y - at.y)
        return self._dragged is not None

    def move(self, at: Pointer) -> None:
        if self._dragged is not None and not (shape := _repaired(self._dragged(at))).is_empty:
            self._has_moved = True
            self._sketch.reshape_selection(shape, commit=False)

    def release(self, at: Pointer) -> None:
        self.abandon()

    def abandon(self) -> None:
        if self._dragged is not None and self._has_moved:
            self._sketch.commit()
        self._dragged = None


class DrawingTool(Tool):
    """Draws from a press to its release. A subclass says which shape the pointer's path makes."""

    cursor = Qt.CursorShape.CrossCursor
    hint = "Drag, or press Enter at the start and at the end, moving with the arrow keys"
    use = Use.NOTE

    def __init__(self, sketch: Sketch, mpp: Callable[[], float | None], on_done: Callable[[], object]) -> None:
        self._sketch, self._mpp, self._on_done = sketch, mpp, on_done
        self._points: list[Point] = []
        self._pixel = 1.0

    def shape(self) -> shapely.Geometry:
        raise NotImplementedError

    def press(self, at: Pointer) -> bool:
        self._points, self._pixel = [at[:2], at[:2]], at.pixel
        return True

    def move(self, at: Pointer) -> None:
        if self._points:
            self._points[-1] = at[:2]

    def release(self, at: Pointer) -> None:
        self.move(at)
        self._finish()

    def enter(self, at: Pointer) -> None:
        (self.release if self._points else self.press)(at)

    def abandon(self) -> None:
        self._points = []

    def paint(self, painter: QPainter, camera: Camera) -> None:
        if self._points:
            shape = self.shape()
            stroke(painter, camera, lines_of(shape if shape.area else shapely.LineString(self._points)), NOTE_COLOUR)
            if size := size_text(shape, self._mpp()):
                hud.paint_chip(painter, QPointF(*camera.to_screen(*self._points[-1])) + QPointF(14, -34), size, 240)

    def _finish(self) -> None:
        shape = _repaired(self.shape()) if self._points else shapely.Point()
        self.abandon()
        if shape.length > 2 * REACH_PX * self._pixel:
            self._sketch.add([Mark(Outline(shape), self.use)])
            self._on_done()


class Ruler(DrawingTool):
    def shape(self) -> shapely.Geometry:
        return shapely.LineString(self._points)


class Arrow(Ruler):
    hint = "Drag towards what you want to point at, or press Enter at the tail and at the head"
    use = Use.ARROW

    def paint(self, painter: QPainter, camera: Camera) -> None:
        if self._points:
            stroke(painter, camera, lines_of(self.shape()), NOTE_COLOUR)
            paint_arrowhead(painter, camera, self.shape(), NOTE_COLOUR)


class Rectangle(DrawingTool):
    def shape(self) -> shapely.Geometry:
        return shapely.MultiPoint(self._points).envelope


class Freehand(DrawingTool):
    def shape(self) -> shapely.Geometry:
        line = shapely.LineString(self._points).simplify(1.5 * self._pixel)
        return _enclosed(list(line.coords))

    def move(self, at: Pointer) -> None:
        if self._points:
            self._points.append(at[:2])


class Polygon(DrawingTool):
    """Each click adds a corner. Enter, a double click or a click on the first corner closes it.

    In one that is begun with Enter, that key adds a corner, and closes the polygon when it is pressed there again.
    """

    hint = "Click each corner and press Enter, or press Enter at each corner and twice at the last"
    _is_typed = False

    def shape(self) -> shapely.Geometry:
        return _enclosed(self._points)

    def press(self, at: Pointer) -> bool:
        return False  # So a drag between corners still pans.

    def click(self, at: Pointer) -> None:
        if not self._points:
            self._is_typed = False
            super().press(at)
        elif len(self._points) > 3 and np.hypot(*np.subtract(self._points[0], at[:2])) <= REACH_PX * at.pixel:
            self._close()
        else:
            self._points[-1:] = [at[:2], at[:2]]

    def double_click(self, at: Pointer) -> bool:
        self._close()
        return True

    def enter(self, at: Pointer) -> None:
        if not self._points:
            self._is_typed = True
            super().press(at)
        elif self._is_typed and self._points[-2] != at[:2]:
            self.click(at)
        else:
            self._close()

    def _close(self) -> None:
        del self._points[-1:]  # The corner that follows the pointer.
        self._finish()


def _enclosed(points: list[Point]) -> shapely.Geometry:
    return _repaired(shapely.Polygon(points if len(points) > 2 else None))


def _repaired(shape: shapely.Geometry) -> shapely.Geometry:
    """Untangle an outline that crosses itself."""
    return shape if shape.is_valid else shapely.make_valid(shape, method="structure", keep_collapsed=False)
