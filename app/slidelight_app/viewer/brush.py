"""The brush, which marks tissue as a class, and its eraser."""

from collections.abc import Callable

import shapely
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from slidelight.annotations.outline import Outline
from slidelight.core.errors import UsageError
from slidelight.reviews.marks import Mark, Use, class_colour
from slidelight_app.viewer.camera import Camera, Point
from slidelight_app.viewer.outline_editor import Sketch
from slidelight_app.viewer.shapes import HALO
from slidelight_app.viewer.tools import Pointer, Tool

WET_ALPHA = 130


class Brush(Tool):
    """Paints from a press to its release. Its width is in screen pixels, so zooming in gives a finer stroke."""

    cursor = Qt.CursorShape.CrossCursor
    hint = "Paint over tissue of the chosen class. Drag with the right button to move."
    takes_every_press = True

    def __init__(self, sketch: Sketch, label: Callable[[], str | None], width_px: Callable[[], int]) -> None:
        self._sketch, self._label, self._width_px = sketch, label, width_px
        self._points: list[Point] = []
        self._at: Point | None = None
        self._radius = 0.0

    def press(self, at: Pointer) -> bool:
        self._check()
        self._points, self._at, self._radius = [at[:2]], at[:2], self._width_px() * at.pixel / 2
        return True

    def move(self, at: Pointer) -> None:
        self._at = at[:2]
        if self._points:
            self._points.append(at[:2])

    def release(self, at: Pointer) -> None:
        points, self._points = self._points, []
        if points:
            path = shapely.LineString([*points, at[:2]]).simplify(self._radius / 20)
            self._finish(path.buffer(self._radius, quad_segs=5))

    def enter(self, at: Pointer) -> None:
        (self.release if self._points else self.press)(at)

    def leave(self) -> None:
        self._at = None

    def abandon(self) -> None:
        self._points = []

    def paint(self, painter: QPainter, camera: Camera) -> None:
        tone = self._colour()
        radius = self._radius * camera.zoom if self._points else self._width_px() / 2
        if points := [QPointF(*camera.to_screen(*point)) for point in self._points]:
            wet = QColor(tone.red(), tone.green(), tone.blue(), WET_ALPHA)
            painter.setPen(QPen(wet, 2 * radius, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
            painter.drawPolyline(points) if len(set(self._points)) > 1 else painter.drawPoint(points[0])
        if self._at is not None:
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for colour, width in ((HALO, 3), (tone, 1.5)):
                painter.setPen(QPen(colour, width))
                painter.drawEllipse(QPointF(*camera.to_screen(*self._at)), radius, radius)

    def _check(self) -> None:
        if self._label() is None:
            raise UsageError("Name a class first, such as “tumour”, in the box at the bottom left of the slide.")

    def _colour(self) -> QColor:
        label = self._label()
        return QColor("white") if label is None else QColor(*class_colour(self._sketch.question, label))

    def _finish(self, shape: shapely.Geometry) -> None:
        sketch = self._sketch
        sketch.change(sketch.marks, [Mark(Outline(shape), Use.CLASS, question=sketch.question, label=self._label())])


class Eraser(Brush):
    hint = "Rub out what you have painted. Drag with the right button to move."

    def _check(self) -> None:
        """It needs no class."""

    def _colour(self) -> QColor:
        return QColor("white")

    def _finish(self, shape: shapely.Geometry) -> None:
        self._sketch.erase(shape)
