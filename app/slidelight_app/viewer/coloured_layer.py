"""Maps that each have one colour, so that several can lie over a slide together, and their legend."""

from dataclasses import dataclass, replace

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from slidelight.core.geometry import Region
from slidelight.results.overlay import draw_heatmap
from slidelight_app.ui.images import image_of
from slidelight_app.ui.theme import colour
from slidelight_app.viewer.camera import Camera
from slidelight_app.viewer.canvas import Canvas
from slidelight_app.viewer.heatmap_layer import HeatmapLayer
from slidelight_app.viewer.hud import EDGE, LEGEND_PX, PAD


@dataclass(eq=False)
class ColouredLayer(HeatmapLayer):
    """A heatmap in its `tint`, stronger where its score is higher. The legend gives the heatmap's title."""

    most_fill: float = 1.0
    """Below 1, it is that much fainter, and always has its borders."""

    def picture(self, region: Region, size: tuple[int, int], line_px: int = 1, fill: float = 1.0) -> QImage:
        assert self.tint is not None
        heatmap = replace(self.heatmap, unseen=None)
        pixels = draw_heatmap(heatmap, region, size, self.overlay, line_px, fill * self.most_fill)
        packed = pixels.view("<u4")
        packed &= 0xFF000000
        packed |= self.tint.red() | self.tint.green() << 8 | self.tint.blue() << 16
        return image_of(pixels)


def paint_keys(canvas: Canvas, painter: QPainter, camera: Camera) -> None:
    """Paint the legend of a canvas's coloured layers, above that of any heatmap."""
    keys = [(own.heatmap.title, own.tint) for own in canvas.layers if isinstance(own, ColouredLayer) and own.tint]
    if canvas.hides_overlays or not keys:
        return
    metrics, line = painter.fontMetrics(), painter.fontMetrics().height()
    width = min(max(metrics.horizontalAdvance(title) for title, _ in keys) + 1, LEGEND_PX)
    height = len(keys) * line + PAD
    box = QRectF(0, 0, width + line + 2 * PAD, height)
    lift = 3 * (line + PAD) if any(own.tint is None for own in canvas.layers) else 0
    box.moveBottomRight(QPointF(camera.width - EDGE, camera.height - EDGE - lift))
    painter.setPen(colour("border"))
    painter.setBrush(colour("panel", 240))
    painter.drawRoundedRect(box, 6, 6)
    painter.setPen(colour("text"))
    for number, (title, tint) in enumerate(keys):
        left, top = box.x() + PAD, box.y() + PAD / 2 + number * line
        painter.fillRect(QRectF(left, top + line / 6, line / 1.5, line / 1.5), tint)
        text = metrics.elidedText(title, Qt.TextElideMode.ElideMiddle, width)
        painter.drawText(QPointF(left + line, top + metrics.ascent()), text)
