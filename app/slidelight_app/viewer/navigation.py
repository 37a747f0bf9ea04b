"""Turn mouse, touchpad and key events on a canvas into camera moves, or hand them to the tool in use."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QInputDevice, QKeyEvent, QMouseEvent, QNativeGestureEvent, QPainter, QWheelEvent

from slidelight.core.errors import SlidelightError
from slidelight_app.viewer import hud
from slidelight_app.viewer.camera import Camera
from slidelight_app.viewer.canvas import Canvas
from slidelight_app.viewer.tools import Pointer, Tool

NOTCH = 120
ZOOM_PER_NOTCH = 1.3
DEGREES_PER_NOTCH = 5
CLICK_PX = 4
ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}
ENTER_KEYS = Qt.Key.Key_Return, Qt.Key.Key_Enter
STEPS, AIMING_STEPS = (0.25, 0.04, 0.9), (0.02, 0.01, 0.1)
"""The share of the view that an arrow moves: pressed, held, and with Shift."""


class Navigation(QObject):
    refused = Signal(str)
    """Why the tool could not do what was asked."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas, self._tool = canvas, Tool()
        self._drag = ""
        """Who has the pressed button: "pan", "map" or "tool"."""
        self._button = Qt.MouseButton.NoButton
        self._pressed_at = self._last = QPointF()
        self._is_aiming = False
        """The keyboard was used last, so the tool works at the centre of the view."""
        canvas.installEventFilter(self)
        canvas.decorations.append(self._paint)

    @property
    def canvas(self) -> Canvas:
        return self._canvas

    def abandon(self) -> None:
        """End whatever is half drawn or half dragged. The release of a button that is still down will do nothing."""
        self._drag = ""
        self._tool.abandon()

    def use(self, tool: Tool) -> None:
        self.abandon()
        self._tool, self._is_aiming, self._canvas.hint = tool, bool(tool.hint), tool.hint
        self._canvas.setCursor(tool.cursor)
        self._canvas.update()

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        try:
            return self._take(event)
        except SlidelightError as error:
            self.refused.emit(str(error))
            return True

    def _take(self, event: QEvent) -> bool:
        canvas, kind = self._canvas, event.type()
        if kind == QEvent.Type.Leave:
            canvas.hover = None
            self._tool.leave()
            canvas.update()
        elif canvas.info is None:
            return False
        elif isinstance(event, QMouseEvent):
            self._mouse(event)
        elif isinstance(event, QWheelEvent):
            self._wheel(event)
            return True
        elif isinstance(event, QNativeGestureEvent):
            self._gesture(event)
            return True
        elif isinstance(event, QKeyEvent) and kind == QEvent.Type.KeyPress:
            return self._key(event)
        return False

    def _mouse(self, event: QMouseEvent) -> None:
        canvas, at, kind = self._canvas, event.position(), event.type()
        self._is_aiming = False
        pointer = Pointer(*canvas.camera.to_slide(at.x(), at.y()), 1 / canvas.camera.zoom)
        overview, is_left = canvas.overview_map(), event.button() == Qt.MouseButton.LeftButton
        on_map = overview is not None and overview.box.contains(at)
        drag, last, self._last = self._drag, self._last, at
        if not event.buttons() & self._button:
            self._drag = ""  # Before the tool hears of it, since it may refuse. A dialog may also take the release.
        try:
            if self._drag and kind != QEvent.Type.MouseMove:
                return  # Another button, in the middle of a drag.
            if kind == QEvent.Type.MouseButtonDblClick and is_left and not (on_map or self._tool.takes_every_press):
                if not self._tool.double_click(pointer):
                    self._zoom(2, at, glide=True)
            elif kind in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick):
                self._pressed_at, self._button = at, event.button()
                self._drag = "map" if on_map else "tool" if is_left and self._tool.press(pointer) else "pan"
            elif kind == QEvent.Type.MouseButtonRelease:
                if drag == "tool":
                    self._tool.release(pointer)
                elif drag == "pan" and is_left and (at - self._pressed_at).manhattanLength() <= CLICK_PX:
                    self._tool.click(pointer)
            elif self._drag == "pan":
                canvas.look(canvas.camera.panned(last.x() - at.x(), last.y() - at.y()))
            elif drag == "tool" and not self._drag:
                self._tool.abandon()
            else:
                self._tool.move(pointer)
            if self._drag == "map" and overview is not None:
                x, y = overview.to_slide(at)
                canvas.look(replace(canvas.camera, x=x, y=y))
        finally:
            canvas.hover = None if self._drag or on_map else at
            canvas.setCursor(Qt.CursorShape.ClosedHandCursor if self._drag == "pan" else self._tool.cursor)
            canvas.update()

    def _wheel(self, event: QWheelEvent) -> None:
        canvas, turn = self._canvas, event.angleDelta()
        notches = (turn.y() or turn.x()) / NOTCH
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            canvas.look(canvas.destination.turned(-DEGREES_PER_NOTCH * notches), glide=True)
        elif turn.y():
            is_touchpad = event.deviceType() == QInputDevice.DeviceType.TouchPad
            self._zoom(ZOOM_PER_NOTCH**notches, event.position(), glide=not is_touchpad)

    def _gesture(self, event: QNativeGestureEvent) -> None:
        if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self._zoom(1 + event.value(), event.position(), glide=False)

    def _zoom(self, factor: float, at: QPointF, *, glide: bool) -> None:
        canvas = self._canvas
        assert canvas.info is not None
        canvas.look(canvas.destination.zoomed(factor, canvas.info.bounds, (at.x(), at.y())), glide=glide)

    def _key(self, event: QKeyEvent) -> bool:
        canvas, key = self._canvas, Qt.Key(event.key())
        if key not in ARROWS and key not in ENTER_KEYS:
            return False
        self._is_aiming = bool(self._tool.hint)
        if key in ARROWS:
            step, held, shifted = AIMING_STEPS if self._is_aiming else STEPS
            is_shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            share = held if event.isAutoRepeat() else shifted if is_shifted else step
            (across, down), camera = ARROWS[key], canvas.destination
            canvas.look(camera.panned(across * share * camera.width, down * share * camera.height), glide=True)
            if self._is_aiming and not self._drag:
                self._tool.move(self._centre)
        elif not event.isAutoRepeat():
            self._tool.enter(self._centre)
        canvas.update()
        return True

    @property
    def _centre(self) -> Pointer:
        camera = self._canvas.destination
        return Pointer(camera.x, camera.y, 1 / camera.zoom)

    def _paint(self, painter: QPainter, camera: Camera) -> None:
        self._tool.paint(painter, camera)
        if self._is_aiming and self._canvas.hasFocus():
            hud.paint_cross(painter, camera)
