"""What floats over the slide: caption, scale bar, legend and overview map."""

import math
from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from slidelight.core.geometry import Region
from slidelight.results.colours import UNSEEN_COLOUR
from slidelight.results.heatmap import Heatmap
from slidelight.reviews.marks import length_text
from slidelight_app.ui.images import image_of
from slidelight_app.ui.theme import colour
from slidelight_app.viewer.camera import Camera
from slidelight_app.viewer.painting import slide_transform

EDGE = 10
PAD = 8
MAP_PX = 150
MAX_BAR_PX = 120
LEGEND_PX = 230
PALE_TISSUE = QColor(240, 232, 238)
"""Behind the legend's colours, which are partly transparent, in either theme."""
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


def paint_chip(painter: QPainter, corner: QPointF, text: str, widest: float, role: str = "text") -> None:
    """Paint one line of text on a plate."""
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, int(widest - 2 * PAD))
    box = QRectF(corner.x(), corner.y(), metrics.horizontalAdvance(text) + 2 * PAD, metrics.height() + PAD)
    _plate(painter, box)
    painter.setPen(colour(role))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def paint_notice(painter: QPainter, camera: Camera, line: int, text: str) -> None:
    """Paint one of the lines at the top left, clear of the overview map."""
    top = EDGE + line * (painter.fontMetrics().height() + 1.5 * PAD)
    paint_chip(painter, QPointF(EDGE, top), text, max(camera.width - MAP_PX - 4 * EDGE, MAP_PX))


def paint_cross(painter: QPainter, camera: Camera) -> None:
    """Mark the centre of the view, and leave the very point clear."""
    centre = QPointF(camera.width / 2, camera.height / 2)
    for tone, width in (("black", 4), ("white", 2)):
        painter.setPen(QPen(QColor(tone), width))
        for arm in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
            painter.drawLine(centre + arm * 6, centre + arm * 18)


def paint_scale(painter: QPainter, camera: Camera, mpp: float | None) -> None:
    """Paint the magnification and a bar of a round length. A slide with no credible scale gets neither."""
    metrics = painter.fontMetrics()
    corner = QPointF(EDGE, camera.height - EDGE - metrics.height() - PAD)
    turn = f" · {round(camera.rotation) % 360}°" if round(camera.rotation) % 360 else ""
    turn += " · flipped" if camera.flipped else ""
    if mpp is None:
        paint_chip(painter, corner, f"Zoom {camera.zoom:.0%}{turn} · scale unknown", camera.width)
        return
    longest = MAX_BAR_PX * mpp / camera.zoom
    decade = 10 ** math.floor(math.log10(longest))
    microns = max(decade * digit for digit in (1, 2, 5) if decade * digit <= longest * 1.0001)
    power, length = camera.magnification(mpp), microns / mpp * camera.zoom
    before, after = (f"{power:.0f}×" if power >= 9.95 else f"{power:.2g}×") + turn, length_text(microns / mpp, mpp)
    start = corner.x() + metrics.horizontalAdvance(before) + 2.5 * PAD
    box = QRectF(corner, QPointF(start + length + metrics.horizontalAdvance(after) + 2 * PAD, camera.height - EDGE))
    _plate(painter, box)
    painter.setPen(colour("text"))
    painter.drawText(box.adjusted(PAD, 0, 0, 0), _LEFT, before)
    painter.drawText(QRectF(QPointF(start + length + PAD, box.top()), box.bottomRight()), _LEFT, after)
    painter.fillRect(QRectF(start, box.center().y() - 1.5, length, 3), colour("text"))


def paint_legend(painter: QPainter, camera: Camera, heatmap: Heatmap, threshold: float, value: float | None) -> None:
    """Paint the colour scale, with a mark at the value under the cursor."""
    metrics, line = painter.fontMetrics(), painter.fontMetrics().height()
    unseen = heatmap.unseen.title if heatmap.unseen else ""
    widest = max(metrics.horizontalAdvance(heatmap.title), metrics.horizontalAdvance(unseen) + line)
    width = min(max(LEGEND_PX, widest), 1.5 * LEGEND_PX) + 2 * PAD
    height = line + PAD + (line + 12 if heatmap.ticks else 0) + (line if unseen else 0)
    lift = line + PAD + EDGE / 2 if camera.width < width + 2.4 * MAX_BAR_PX else 0  # Clear of the scale bar.
    box = QRectF(camera.width - EDGE - width, camera.height - EDGE - height - lift, width, height)
    _plate(painter, box)
    inner = box.adjusted(PAD, PAD / 2, -PAD, -PAD / 2)
    painter.setPen(colour("text"))
    title = metrics.elidedText(heatmap.title, Qt.TextElideMode.ElideMiddle, int(inner.width()) + 1)
    painter.drawText(QRectF(inner.x(), inner.y(), inner.width() + PAD, line), _LEFT, title)
    if unseen:
        last = QRectF(inner.x() + line, inner.bottom() - line, inner.width() - line + PAD, line)
        painter.fillRect(
            QRectF(inner.x(), last.center().y() - line / 3, line / 1.5, line / 1.5), QColor(*UNSEEN_COLOUR)
        )
        painter.drawText(last, _LEFT, metrics.elidedText(unseen, Qt.TextElideMode.ElideRight, int(last.width())))
    if not heatmap.ticks:
        return
    bar = QRectF(inner.x(), inner.y() + line + 2, inner.width(), 8)
    painter.fillRect(bar, PALE_TISSUE)
    painter.drawImage(bar, image_of(heatmap.scale(threshold)[None]))
    if value is not None:
        painter.fillRect(QRectF(bar.x() + value * bar.width() - 1, bar.y() - 2, 2, 12), colour("text"))
    painter.setPen(colour("muted"))
    for position, text in heatmap.ticks:
        advance = metrics.horizontalAdvance(text)
        left = min(max(bar.x(), bar.x() + position * bar.width() - advance / 2), bar.right() - advance)
        painter.drawText(QPointF(left, bar.bottom() + 2 + metrics.ascent()), text)


class OverviewMap:
    """The whole slide in the top-right corner, turned as the view is."""

    def __init__(self, view: Camera, bounds: Region) -> None:
        side = min(MAP_PX * max(1, view.height / 900), view.width / 3.5)
        self._view, self._bounds = view, bounds
        self._camera = replace(view, width=side, height=side).fitted(bounds)
        self._whole = QRectF(bounds.x, bounds.y, bounds.width, bounds.height)
        used = slide_transform(self._camera).mapRect(self._whole).adjusted(-3, -3, 3, 3)
        self._offset = QPointF(view.width - EDGE - used.right(), EDGE - used.top())
        self.box = used.translated(self._offset)

    def to_slide(self, point: QPointF) -> tuple[float, float]:
        return self._camera.to_slide(point.x() - self._offset.x(), point.y() - self._offset.y())

    def paint(self, painter: QPainter, picture: QImage) -> None:
        _plate(painter, self.box)
        painter.save()
        painter.setClipRect(self.box)
        painter.translate(self._offset)
        painter.setTransform(slide_transform(self._camera), combine=True)
        painter.drawImage(self._whole, picture)
        view = QPolygonF([QPointF(*corner) for corner in self._view.corners])
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for tone, width in ((QColor("white"), 4), (QColor(20, 30, 45), 2)):
            pen = QPen(tone, width * painter.device().devicePixelRatioF())
            pen.setCosmetic(True)
            painter.setPen(pen)
            painter.drawPolygon(view)
        painter.restore()


def _plate(painter: QPainter, box: QRectF) -> None:
    painter.setPen(colour("border"))
    painter.setBrush(colour("panel", 240))
    painter.drawRoundedRect(box, 6, 6)
