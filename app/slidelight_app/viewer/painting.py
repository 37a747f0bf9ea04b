"""Paint a slide's tiles for one camera, from memory alone."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter, QTransform

from slidelight.core.geometry import Region
from slidelight_app.viewer.camera import Camera
from slidelight_app.viewer.planner import Tile
from slidelight_app.viewer.reader import SlideTiles

HALF = 0.501
"""Not quite a half, so that two tiles never round the edge that they share in different ways."""


def slide_transform(camera: Camera) -> QTransform:
    """Return the mapping from level-0 pixels to the screen."""
    centred = QTransform().translate(camera.width / 2, camera.height / 2).rotate(camera.rotation)
    return centred.scale(camera.zoom * camera.mirror, camera.zoom).translate(-camera.x, -camera.y)


class Stage:
    """Sets a painter to whole device pixels along the slide's axes, so that tiles meet with no seam."""

    def __init__(self, painter: QPainter, camera: Camera, pixel_ratio: float) -> None:
        self.painter, self.camera, self.pixel_ratio = painter, camera, pixel_ratio
        self._zoom = camera.zoom * pixel_ratio
        painter.scale(1 / pixel_ratio, 1 / pixel_ratio)
        painter.translate(round(camera.width * pixel_ratio / 2), round(camera.height * pixel_ratio / 2))
        painter.rotate(camera.rotation)
        painter.scale(camera.mirror, 1)

    def draw(self, image: QImage, region: Region, within: Region | None = None) -> None:
        """Draw an image that covers `region`, or only its part that lies `within` another."""
        whole = self._snapped(region)
        if within is None:
            self.painter.drawImage(whole, image)
        elif not (target := whole.intersected(self._snapped(within))).isEmpty():
            across, down = image.width() / whole.width(), image.height() / whole.height()
            left, top = (target.x() - whole.x()) * across, (target.y() - whole.y()) * down
            self.painter.drawImage(target, image, QRectF(left, top, target.width() * across, target.height() * down))

    def _snapped(self, region: Region) -> QRectF:
        x, y, zoom = region.x - self.camera.x, region.y - self.camera.y, self._zoom
        left, top = (x * zoom + HALF) // 1, (y * zoom + HALF) // 1
        right, bottom = ((x + region.width) * zoom + HALF) // 1, ((y + region.height) * zoom + HALF) // 1
        return QRectF(left, top, right - left, bottom - top)


def paint_tiles(stage: Stage, slide: SlideTiles, tiles: list[Tile]) -> None:
    """Paint tiles of one plane, over coarser ones where some have not arrived."""
    planner = slide.planner
    assert planner is not None
    images = [(tile, slide.image(tile)) for tile in tiles]
    if missing := [tile for tile, image in images if image is None]:
        gap = _spanning([planner.part(tile)[0] for tile in missing])
        for tile in planner.stand_ins(missing, slide.has):
            if (image := slide.image(tile)) is not None:
                stage.draw(image, planner.part(tile)[0], gap)
    for tile, image in images:
        if image is not None:
            stage.draw(image, planner.part(tile)[0])


def _spanning(regions: list[Region]) -> Region:
    left, top = min(region.x for region in regions), min(region.y for region in regions)
    right, bottom = max(region.right for region in regions), max(region.bottom for region in regions)
    return Region(left, top, right - left, bottom - top)
