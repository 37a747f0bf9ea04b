"""Paint outlines over a slide."""

import cmath
import math
from collections.abc import Callable

import shapely
from cachetools import LRUCache
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPainterPath, QPen, QPolygonF

from slidelight.reviews.joined_strokes import JoinedStrokes
from slidelight.reviews.marks import DEFAULT_COLOUR, VERDICTS, Mark, Use, class_colour, size_text
from slidelight_app.viewer import hud
from slidelight_app.viewer.camera import Camera
from slidelight_app.viewer.outline_editor import Sketch
from slidelight_app.viewer.painting import slide_transform

NOTE_COLOUR = QColor(*DEFAULT_COLOUR)
HALO = QColor(15, 20, 30, 170)
FILL_ALPHA = 80
UNFILLED_SHARE = 0.3
"""Of the view: a mark that covers more has only its border."""
HEAD_PX = 16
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


def fill(painter: QPainter, camera: Camera, lines: Lines, area: float, brush: QBrush) -> None:
    """Fill level-0 rings, and leave their holes. It fades as their `area` fills the view, to leave the stain alone."""
    if (opacity := 1 - area * camera.zoom**2 / (UNFILLED_SHARE * camera.width * camera.height)) <= 0:
        return
    path, transform = QPainterPath(), slide_transform(camera)
    for line in lines:
        path.addPolygon(transform.map(line))
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, on=False)  # Its border hides the steps.
    painter.setOpacity(opacity)
    painter.fillPath(path, brush)
    painter.restore()


def paint_arrowhead(painter: QPainter, camera: Camera, line: shapely.Geometry, tone: QColor) -> None:
    """Draw a head at the last point of a level-0 line. It has one size at any zoom."""
    tail, tip = (complex(*camera.to_screen(*point)) for point in shapely.get_coordinates(line)[-2:].tolist())
    back = cmath.rect(HEAD_PX, cmath.phase(tail - tip))
    corners = tip, tip + back * (1 + 0.4j), tip + back * 0.8, tip + back * (1 - 0.4j)
    painter.setPen(QPen(HALO, 1))
    painter.setBrush(tone)
    painter.drawPolygon([QPointF(corner.real, corner.imag) for corner in corners])


class SketchPainter:
    """Paints a sketch, from lines simplified to the zoom, so that a file of fine outlines pans smoothly."""

    def __init__(
        self, sketch: Sketch, mpp: Callable[[], float | None], is_bare: Callable[[], bool] = lambda: False
    ) -> None:
        """While the slide `is_bare`, marks have only their borders."""
        self._sketch, self._mpp, self._is_bare = sketch, mpp, is_bare
        self._lines: LRUCache[tuple[int, int], tuple[shapely.Geometry, Lines]] = LRUCache(10 * MAX_DRAWN)
        self._joined = JoinedStrokes(sketch.question)

    def __call__(self, painter: QPainter, camera: Camera) -> None:
        sketch, octave = self._sketch, math.floor(math.log(1 / camera.zoom, 4))
        self._paint_classes(painter, camera, octave)
        in_view = sketch.in_view(camera.extent)
        drawn = [i for i in in_view[:MAX_DRAWN] if i == sketch.selected or not _is_class(sketch.marks[i])]
        shown = [(index, self._simplified(sketch.marks[index].outline.shape, octave)) for index in drawn]
        bold = sum(line.size() for _, lines in shown for line in lines) <= MAX_BOLD_POINTS
        for index, lines in shown:
            mark = sketch.marks[index]
            if mark.use == Use.REJECTED and not self._is_bare():
                fill(painter, camera, lines, mark.outline.shape.area, QBrush(HALO, Qt.BrushStyle.BDiagPattern))
            stroke(painter, camera, lines, QColor(*sketch.colour_of(mark)), bold=bold or index == sketch.selected)
            if mark.use == Use.ARROW:
                paint_arrowhead(painter, camera, mark.outline.shape, QColor(*mark.colour))
        for index, _ in shown:
            if index == sketch.selected or len(shown) <= MAX_LABELS:
                self._label(painter, camera, sketch.marks[index], selected=index == sketch.selected)
        if len(in_view) > MAX_DRAWN:
            text = f"The largest {MAX_DRAWN} of {len(in_view):,} outlines: zoom in for the rest"
            hud.paint_notice(painter, camera, 2, text)

    def _paint_classes(self, painter: QPainter, camera: Camera, octave: int) -> None:
        """Paint the tissue of each class as it teaches: strokes are joined, and a later one covers an earlier one."""
        view = shapely.Polygon(camera.corners)
        parts = [(tone, part) for tone, tree in self._classes() for part in tree.geometries[tree.query(view)]]
        shown = [(tone, part.area, self._simplified(part, octave)) for tone, part in parts[:MAX_DRAWN]]
        bold = sum(line.size() for *_, lines in shown for line in lines) <= MAX_BOLD_POINTS
        for tone, area, lines in shown:
            if not self._is_bare():
                fill(painter, camera, lines, area, QBrush(QColor(tone.red(), tone.green(), tone.blue(), FILL_ALPHA)))
            stroke(painter, camera, lines, tone.lighter(135), bold=bold)

    def _classes(self) -> list[tuple[QColor, shapely.STRtree]]:
        if (question := self._sketch.question) != self._joined.question:
            self._joined = JoinedStrokes(question)
        self._joined.follow(self._sketch.marks)
        return [(QColor(*class_colour(question, label)), own) for label, own in self._joined.pieces.items()]

    def _simplified(self, shape: shapely.Geometry, octave: int) -> Lines:
        if (key := (id(shape), octave)) not in self._lines:  # The entry holds the shape, so its id stays its own.
            self._lines[key] = shape, lines_of(shape.simplify(4.0**octave / 2))
        return self._lines[key][1]

    def _label(self, painter: QPainter, camera: Camera, mark: Mark, *, selected: bool) -> None:
        shape = mark.outline.shape
        corners = shapely.get_coordinates(shape)
        if selected and len(corners) <= MAX_HANDLES and mark.use not in VERDICTS:
            painter.setPen(QPen(HALO, 1))
            painter.setBrush(QColor("white"))
            for x, y in (camera.to_screen(*corner) for corner in corners.tolist()):
                painter.drawRect(QRectF(x - 3, y - 3, 6, 6))
        size = size_text(shape, self._mpp()) if (selected or not mark.has_area) and mark.use != Use.ARROW else ""
        if text := " · ".join(filter(None, (mark.outline.name, size, mark.meaning))):
            is_arrow = mark.use == Use.ARROW
            x, y = camera.to_screen(*corners[0 if is_arrow else corners[:, 1].argmin()])
            is_below = is_arrow and y > camera.to_screen(*corners[-1])[1]  # Clear of what it points at.
            rise = -hud.PAD if is_below else painter.fontMetrics().height() + 2 * hud.PAD
            hud.paint_chip(painter, QPointF(x, y - rise), text, 320)


def _is_class(mark: Mark) -> bool:
    """Whether it is drawn only as part of its class. One with a name has its own line and label too."""
    return mark.use == Use.CLASS and not mark.outline.name
