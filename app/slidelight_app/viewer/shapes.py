"""Paint outlines over a slide."""

import math
from collections.abc import Callable

import shapely
from cachetools import LRUCache
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from slidelight.reviews import marks
from slidelight.reviews.marks import Mark, size_text
from slidelight_app.viewer import hud
from slidelight_app.viewer.camera import Camera
from slidelight_app.viewer.outline_editor import Sketch
from slidelight_app.viewer.painting import slide_transform

NOTE_COLOUR = QColor(*marks.NOTE_COLOUR)
HALO = QColor(15, 20, 30, 170)
MAX_BOLD_POINTS = 600
"""Past this many corners in view, lines are drawn thin: Qt strokes those a hundred times faster."""
MAX_HANDLES = 300
MAX_LABELS = 12
MAX_DRAWN = 800
"""A file of cell detections has far more outlines than can be drawn in a frame, or told apart on a screen."""

Lines = list[QPolygonF]


def lines_of(shape: shapely.Geometry) -> Lines:
    """Return each ring or line of a shape, holes included. A point gives a line of one point."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    strokes = [line for part in parts for line in (shapely.get_rings(part) if part.area else [part])]
    return [QPolygonF([QPointF(x, y) for x, y in shapely.get_coordinates(line).tolist()]) for line in strokes]


def stroke(painter: QPainter, camera: Camera, lines: Lines, tone: QColor, *, bold: bool = True) -> None:
    """Draw level-0 lines. Bold ones have a dark edge, so that they show on any stain and on any heatmap."""
    transform = slide_transform(camera)
    on_screen = [transform.map(line) for line in lines]
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for colour, width in ((HALO, 3.5), (tone, 1.75)) if bold else ((tone, 0),):
        painter.setPen(QPen(colour, width, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.BevelJoin))
        for line in on_screen:
            painter.drawEllipse(line.first(), 3, 3) if line.size() == 1 else painter.drawPolyline(line)


class SketchPainter:
    """Paints a sketch, from lines simplified to the zoom, so that a file of fine outlines pans smoothly."""

    def __init__(self, sketch: Sketch, mpp: Callable[[], float | None]) -> None:
        self._sketch, self._mpp = sketch, mpp
        self._lines: LRUCache[tuple[int, int], tuple[shapely.Geometry, Lines]] = LRUCache(10 * MAX_DRAWN)

    def __call__(self, painter: QPainter, camera: Camera) -> None:
        sketch, octave = self._sketch, math.floor(math.log(1 / camera.zoom, 4))
        in_view = sketch.in_view(camera.extent)
        shown = [(index, self._simplified(sketch.marks[index], octave)) for index in in_view[:MAX_DRAWN]]
        bold = sum(line.size() for _, lines in shown for line in lines) <= MAX_BOLD_POINTS
        for index, lines in shown:
            stroke(painter, camera, lines, QColor(*sketch.marks[index].colour), bold=bold or index == sketch.selected)
        for index, _ in shown:
            if index == sketch.selected or len(shown) <= MAX_LABELS:
                self._label(painter, camera, sketch.marks[index], selected=index == sketch.selected)
        if len(in_view) > MAX_DRAWN:
            text = f"The largest {MAX_DRAWN} of {len(in_view):,} outlines: zoom in for the rest"
            hud.paint_notice(painter, camera, 2, text)

    def _simplified(self, mark: Mark, octave: int) -> Lines:
        shape = mark.outline.shape
        if (key := (id(shape), octave)) not in self._lines:  # The entry holds the shape, so its id stays its own.
            self._lines[key] = shape, lines_of(shape.simplify(4.0**octave / 2))
        return self._lines[key][1]

    def _label(self, painter: QPainter, camera: Camera, mark: Mark, *, selected: bool) -> None:
        shape = mark.outline.shape
        corners = shapely.get_coordinates(shape)
        if selected and len(corners) <= MAX_HANDLES:
            painter.setPen(QPen(HALO, 1))
            painter.setBrush(QColor("white"))
            for x, y in (camera.to_screen(*corner) for corner in corners.tolist()):
                painter.drawRect(QRectF(x - 3, y - 3, 6, 6))
        size = size_text(shape, self._mpp()) if selected or not mark.has_area else ""
        use = mark.meaning
        if text := " · ".join(filter(None, (mark.outline.name, size, use))):
            x, y = camera.to_screen(*corners[corners[:, 1].argmin()])
            hud.paint_chip(painter, QPointF(x, y - painter.fontMetrics().height() - 2 * hud.PAD), text, 320)
