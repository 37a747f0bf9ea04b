"""Points on a plane, to hover over, click, zoom and drag."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from slidelight.core.geometry import Floats, Reals
from slidelight.learnt.colouring import GREY, Colouring
from slidelight_app.ui.parts import paint_placeholder
from slidelight_app.ui.theme import colour
from slidelight_app.ui.widgets import GAP

BORDER_PX, REACH_PX = 12, 12
MOST_ZOOM, ZOOM_STEP, MOST_STRETCH = 24, 1.25, 1.8
PICTURE_PX, CARD_TEXT_PX = 184, 340
FADED = 50
DIRECTIONS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}


@dataclass(frozen=True)
class Card:
    """What is shown beside the point under the pointer."""

    lines: Sequence[str]
    has_picture: bool = False
    picture: QImage | None = None
    """None until it has been read."""


class Scatter(QWidget):
    hovered = Signal(object)
    """With a point's number, or None."""
    chosen = Signal(int)

    def __init__(self, name: str, card_for: Callable[[int], Card]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(200, 200)
        self._card_for, self.placeholder = card_for, ""
        self._order: list[int] = []
        self._colouring: Colouring | None = None
        self._pressed: QPointF | None = None
        self._is_dragging = False
        self.only: str | None = None
        """The group that stands out."""
        self.show_points(np.empty((0, 2), np.float32))

    def show_points(self, points: Floats) -> None:
        self._points, self._zoom, self._centre = (points.astype(float) - 0.5) * (1, -1), 1.0, np.zeros(2)
        self._extent = 2 * np.abs(self._points).max(axis=0, initial=0.1)
        self.current: int | None = None
        self._ringed: Sequence[int] = ()
        self._order = []
        self.update()

    def colour_by(self, colouring: Colouring) -> None:
        self._colouring, self._order, self.only = colouring, colouring.order(), None
        self.update()

    def pick_out(self, group: str | None) -> None:
        self.only = group if self._colouring and group in self._colouring.groups else None
        self.update()

    def ring(self, points: Sequence[int]) -> None:
        self._ringed = points
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        if not self._order or (colouring := self._colouring) is None:
            paint_placeholder(self, self.placeholder)
            return
        places, only = self._places().tolist(), self.only
        radius = float(np.clip((self.width() * self.height() * self._zoom / len(places)) ** 0.5 / 5, 1.6, 6))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for point in sorted(self._order, key=lambda point: colouring.values[point] == only):
                tone, is_picked = QColor(colouring.colours[point]), colouring.values[point] == only
                if only is not None and not is_picked:
                    tone = colour("muted", FADED)
                elif colouring.colours[point] == GREY:
                    tone = colour("text") if is_picked else colour("muted", 2 * FADED)
                is_hollow = bool(colouring.hollow) and colouring.hollow[point]
                painter.setPen(QPen(tone, 1.3) if is_hollow else Qt.PenStyle.NoPen)
                painter.setBrush(Qt.BrushStyle.NoBrush if is_hollow else tone)
                painter.drawEllipse(QPointF(*places[point]), radius - is_hollow / 2, radius - is_hollow / 2)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.setPen(QPen(colour("text"), 1.5))
            for point in self._ringed if self.current is None else [self.current]:
                painter.drawEllipse(QPointF(*places[point]), radius + 2, radius + 2)
            if self.current is not None:
                self._paint_card(painter, self._card_for(self.current), QPointF(*places[self.current]))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = event.position() if event.button() == Qt.MouseButton.LeftButton else None
        self._is_dragging = False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None:
            self._go_to(self._point_near(event.position()))
            return
        moved = event.position() - self._pressed
        if self._is_dragging or moved.manhattanLength() >= QApplication.startDragDistance():
            self._pressed, self._is_dragging = event.position(), True
            self._go_to(None)
            self._look(self._centre - np.array([moved.x(), moved.y()]) / self._scale, self._zoom)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click, self._pressed = self._pressed is not None and not self._is_dragging, None
        if is_click and (point := self._point_near(event.position())) is not None:
            self.chosen.emit(point)

    def wheelEvent(self, event: QWheelEvent) -> None:
        at = event.position()
        offset = (np.array([at.x(), at.y()]) - self._middle) / self._scale
        zoom = float(np.clip(self._zoom * ZOOM_STEP ** (event.angleDelta().y() / 120), 1, MOST_ZOOM))
        self._look(self._centre + offset * (1 - self._zoom / zoom), zoom)
        self._go_to(self._point_near(at))

    def leaveEvent(self, _: QEvent) -> None:
        self._go_to(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The arrows step to the nearest point on that side."""
        key = Qt.Key(event.key())
        if key in DIRECTIONS and self._order:
            offsets = self._points - (self._centre if self.current is None else self._points[self.current])
            ahead, distances = offsets @ DIRECTIONS[key], np.linalg.norm(offsets, axis=1)
            if len(points := np.flatnonzero(ahead > 0)):
                self._go_to(point := int(points[np.argmin(distances[points] ** 2 / ahead[points])]))
                self._look(self._points[point], self._zoom)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.current is not None:
            self.chosen.emit(self.current)
        else:
            super().keyPressEvent(event)

    @property
    def _scale(self) -> Reals:
        """Across and down. The map is stretched a little to fill its room."""
        filling = 2 * (self._middle - BORDER_PX) / self._extent
        return np.asarray(filling.clip(max=MOST_STRETCH * filling.min()) * self._zoom)

    @property
    def _middle(self) -> Reals:
        return np.array([self.width() / 2, self.height() / 2])

    def _places(self) -> Reals:
        return np.asarray((self._points - self._centre) * self._scale + self._middle)

    def _look(self, centre: Reals, zoom: float) -> None:
        reach = self._extent / 2 * (1 - 1 / zoom)
        self._centre, self._zoom = centre.clip(-reach, reach), zoom
        self.update()

    def _point_near(self, at: QPointF) -> int | None:
        """A faded point is passed over."""
        if not self._order:
            return None
        distances = np.linalg.norm(self._places() - (at.x(), at.y()), axis=1)
        if self._colouring and self.only is not None:
            distances[np.array(self._colouring.values) != self.only] = np.inf
        return int(distances.argmin()) if distances.min() <= REACH_PX else None

    def _go_to(self, point: int | None) -> None:
        if point != self.current:
            self.current = point
            has_picture = point is not None and self._card_for(point).has_picture
            self.setCursor(Qt.CursorShape.PointingHandCursor if has_picture else Qt.CursorShape.ArrowCursor)
            self.hovered.emit(point)
            self.update()

    def _paint_card(self, painter: QPainter, card: Card, at: QPointF) -> None:
        metrics, picture = self.fontMetrics(), PICTURE_PX * card.has_picture
        width = max(picture, min(max(map(metrics.horizontalAdvance, card.lines)) + 2, CARD_TEXT_PX))
        size = QSizeF(width + 2 * GAP, (picture and picture + GAP) + len(card.lines) * metrics.height() + 2 * GAP)
        left = at.x() + REACH_PX if at.x() < self.width() / 2 else at.x() - REACH_PX - size.width()
        top = at.y() + REACH_PX if at.y() < self.height() / 2 else at.y() - REACH_PX - size.height()
        left, top = min(left, self.width() - size.width() - 1), min(top, self.height() - size.height() - 1)
        box = QRectF(QPointF(max(left, 1), max(top, 1)), size)
        painter.setPen(colour("muted"))
        painter.setBrush(colour("panel"))
        painter.drawRoundedRect(box, 6, 6)
        area = QRectF(box.x() + GAP, box.y() + GAP, width, picture)
        if card.picture is None:
            painter.fillRect(area, colour("window"))
        else:
            whole = QSizeF(card.picture.size()).scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio)
            fitted = QRectF(QPointF(), whole)
            fitted.moveCenter(area.center())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(fitted, card.picture)
        line = QRectF(area.x(), area.bottom() + GAP * card.has_picture, width, metrics.height())
        for number, text in enumerate(card.lines):
            painter.setPen(colour("muted" if number else "text"))
            elided = metrics.elidedText(text, Qt.TextElideMode.ElideRight, width)
            painter.drawText(line.translated(0, number * line.height()), Qt.AlignmentFlag.AlignLeft, elided)
