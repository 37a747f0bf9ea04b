"""The widget that shows a slide. It paints from memory, and tells the reader what it would like next."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtCore import QEasingCurve, QPointF, QRectF, Qt, QTimer, QVariantAnimation, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from slidelight.results.overlay import fill_at
from slidelight.slides.info import SlideInfo
from slidelight_app.ui.theme import colour
from slidelight_app.viewer import hud
from slidelight_app.viewer.camera import Camera
from slidelight_app.viewer.heatmap_layer import HeatmapLayer
from slidelight_app.viewer.painting import Stage, paint_tiles
from slidelight_app.viewer.planner import OVERVIEW_PX, Tile
from slidelight_app.viewer.reader import SlideTiles

GLIDE_MS = 170
REST_MS = 140
FILL_MS = 80
"""While tiles arrive, frames are this far apart: painting each batch would take the cores that decode them."""
SMOOTH_WHILE_MOVING_PIXELS = 1_200_000
"""A larger canvas skips filtering while it moves, when the eye cannot tell and the frame has no time for it."""

Decoration = Callable[[QPainter, Camera], None]


class Canvas(QWidget):
    moved = Signal(object)
    """The camera has changed, from the one given."""

    def __init__(self) -> None:
        super().__init__()
        self.slide: SlideTiles | None = None
        self.camera = self.destination = Camera()
        """`destination` is where a glide will end, and otherwise the camera itself."""
        self.decorations: list[Decoration] = []
        self.hover: QPointF | None = None
        self.layers: Sequence[HeatmapLayer] = ()
        self.caption = self.hint = self.message = ""
        self.hides_overlays = False
        self.shows_map = self.fades = True
        self.has_image = False
        self.keeps_fitted = True
        """It shows the whole slide, and goes on doing so as it changes size."""
        self.is_adjusting = False
        """The view is being laid out for a new slide or a new size, which is no move of the user's."""
        self._overview: QImage | None = None
        self._origin, self._is_sweeping = self.camera, False
        self._lacking: list[Tile] = []
        self._sharp_at: Camera | None = None
        self._glide = QVariantAnimation(self, startValue=0.0, endValue=1.0, duration=GLIDE_MS)
        self._glide.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._glide.valueChanged.connect(self._glided)
        self._moving = QTimer(self, singleShot=True, interval=REST_MS)
        self._moving.timeout.connect(self.update)
        self._moving.timeout.connect(self._wish)
        self._filling = QTimer(self, singleShot=True, interval=FILL_MS)
        self._filling.timeout.connect(self.update)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(200, 200)
        self.setAccessibleName("Slide")

    @property
    def info(self) -> SlideInfo | None:
        return self.slide.info if self.slide and not self.slide.is_closed else None

    def mpp(self) -> float | None:
        return self.info.scale.mpp if self.info else None

    @property
    def is_sharp(self) -> bool:
        """Whether the last frame had every tile at full resolution."""
        return self._sharp_at is not None

    @property
    def is_settled(self) -> bool:
        """Whether the camera has arrived, and a sharp frame has been painted there."""
        return self._sharp_at == self.destination

    @property
    def is_moving(self) -> bool:
        return self._moving.isActive()

    def show_slide(self, slide: SlideTiles | None) -> None:
        if self.slide is not None:
            self.slide.opened.disconnect(self._opened)
            self.slide.arrived.disconnect(self._arrived)
            self.slide.wish(id(self), [], [])
        self._glide.stop()
        self.slide, self._overview, self._sharp_at = slide, None, None
        self.has_image = False
        if slide is not None:
            slide.opened.connect(self._opened)
            slide.arrived.connect(self._arrived)
        self._opened()

    def show_layers(self, layers: Sequence[HeatmapLayer]) -> None:
        self.layers, self._overview = layers, None
        self.update()

    def hide_overlays(self, hidden: bool) -> None:
        self.hides_overlays, self._overview = hidden, None
        self.update()

    def look(self, camera: Camera, *, glide: bool = False, fitted: bool = False, anywhere: bool = False) -> None:
        """Move the camera. It glides only to a place that is near, since a long flight would show nothing.

        It stays on the slide and within the limits of zoom, unless it follows another pane `anywhere`.
        """
        if (info := self.info) is None:
            return
        self._glide.stop()
        self.keeps_fitted = fitted
        camera = replace(camera, width=self.width(), height=self.height())
        self.destination = camera.fitted(info.bounds) if fitted else camera.within(info.bounds)
        if anywhere:
            self.destination = camera
        self._origin = self.camera
        if glide and self.destination.extent.overlaps(self.camera.extent):
            self._glide.start()
        else:
            self._place(self.destination)
        self._wish()

    def overview_map(self) -> hud.OverviewMap | None:
        """Return the map, unless the view itself shows the whole slide."""
        info = self.info
        if info is None or not self.shows_map or self.camera.zoom < 1.1 * self.camera.fitted(info.bounds).zoom:
            return None
        return hud.OverviewMap(self.camera, info.bounds)

    def resizeEvent(self, _: QResizeEvent) -> None:
        self.camera = replace(self.camera, width=self.width(), height=self.height())
        self._adjust(self.destination, fitted=self.keeps_fitted)

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour("canvas"))
            if (info := self.info) is not None:
                self._paint_slide(painter, info)
                painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
                for decoration in self.decorations:
                    painter.save()
                    decoration(painter, self.camera)
                    painter.restore()
                self._paint_instruments(painter, info)
            else:
                painter.setPen(colour("muted"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(QRectF(self.rect()).adjusted(40, 0, -40, 0), flags, self.message)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for line, text in enumerate(filter(None, (self.caption, self.hint if info else ""))):
                hud.paint_notice(painter, self.camera, line, text)

    def _paint_slide(self, painter: QPainter, info: SlideInfo) -> None:
        assert self.slide is not None
        assert self.slide.planner is not None
        ratio = self.devicePixelRatioF()
        tiles = self.slide.planner.visible(self.camera, ratio)
        hurried = (
            self._is_sweeping
            and self.is_moving
            and self.width() * self.height() * ratio**2 > SMOOTH_WHILE_MOVING_PIXELS
        )
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not hurried)
        stage = Stage(painter, self.camera, ratio)
        paint_tiles(stage, self.slide, tiles)
        lacking = self._lacking = self.slide.lacking(self.slide.planner.overview + tiles)
        self._filling.stop()
        self._sharp_at = None if lacking else self.camera
        self.has_image = self.has_image or all(map(self.slide.has, self.slide.planner.overview))
        if self.has_image and not self.hides_overlays:
            for layer in self.layers:
                layer.paint(stage, info.bounds, self.fill_of(layer), moving=self.is_moving)
        painter.restore()
        if lacking and not self.is_moving:  # A move has made its wish already, but a new `Look` has not.
            self._wish()

    def fill_of(self, layer: HeatmapLayer) -> float:
        """Return the share of a layer's colour that is left at this magnification."""
        if not self.fades or (info := self.info) is None or (mpp := info.scale.mpp) is None:
            return 1.0
        return fill_at(
            layer.heatmap, self.camera.magnification(mpp), self.camera.fitted(info.bounds).magnification(mpp)
        )

    def _paint_instruments(self, painter: QPainter, info: SlideInfo) -> None:
        hud.paint_scale(painter, self.camera, info.scale.mpp)
        if (overview := self.overview_map()) and (picture := self._overview_picture(info)):
            overview.paint(painter, picture)
        layer = next((layer for layer in self.layers if layer.tint is None), None)
        if layer is None or self.hides_overlays:
            return
        hover = self.hover
        value = None if hover is None else layer.value_at(*self.camera.to_slide(hover.x(), hover.y()))
        hud.paint_legend(painter, self.camera, layer.heatmap, layer.overlay.threshold, value)
        if hover is not None and value is not None and layer.heatmap.ticks:
            hud.paint_chip(painter, hover + QPointF(16, 16), layer.heatmap.reading(value), self.width())

    def _overview_picture(self, info: SlideInfo) -> QImage | None:
        slide = self.slide
        assert slide is not None
        assert slide.planner is not None
        if self._overview is None and all(map(slide.has, slide.planner.overview)):
            size = info.bounds.fitted(OVERVIEW_PX)
            self._overview = QImage(*size, QImage.Format.Format_RGB32)
            self._overview.fill(colour("canvas"))
            camera = replace(
                Camera().fitted(info.bounds), zoom=OVERVIEW_PX / max(info.bounds.width, info.bounds.height)
            )
            with QPainter(self._overview) as painter:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                stage = Stage(painter, replace(camera, width=size[0], height=size[1]), 1)
                paint_tiles(stage, slide, slide.planner.overview)
                for layer in () if self.hides_overlays else self.layers:
                    stage.draw(layer.picture(info.bounds, info.bounds.fitted(hud.MAP_PX)), info.bounds)
        return self._overview

    def _opened(self) -> None:
        self._adjust(Camera(), fitted=True)
        self._moving.stop()
        self.update()

    def _adjust(self, camera: Camera, *, fitted: bool) -> None:
        self.is_adjusting = True
        self.look(camera, fitted=fitted)
        self.is_adjusting = False

    def _arrived(self) -> None:
        if self.slide is None or not self._lacking:
            return
        if not (self.has_image and self.slide.lacking(self._lacking)):
            self.update()
        elif not self._filling.isActive():
            self._filling.start()

    def _glided(self, share: float) -> None:
        self._place(self.destination if share == 1 else self._origin.towards(self.destination, share))

    def _place(self, camera: Camera) -> None:
        before, self.camera = self.camera, camera
        self._is_sweeping = self.is_moving  # One move alone is a jump, and its frames are worth filtering.
        self._moving.start()
        self.update()
        self.moved.emit(before)

    def _wish(self) -> None:
        if self.slide is not None and (planner := self.slide.planner) is not None:
            ratio = self.devicePixelRatioF()
            needed = planner.overview + planner.visible(self.destination, ratio)
            has_jumped = self.is_moving and not self._is_sweeping  # Reading ahead would slow its sharp frame.
            self.slide.wish(id(self), needed, [] if has_jumped else planner.nearby(self.destination, ratio))
