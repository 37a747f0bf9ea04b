"""The strongest tiles for each answer, side by side."""

import math

from PySide6.QtCore import QRect, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPainterPath, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QWidget

from slidelight.core.text import counted
from slidelight.learnt.colouring import label_text
from slidelight.learnt.exploration import Exploration, ExploredTile
from slidelight.learnt.notes import NONE_MARKED
from slidelight.results.result import score_text
from slidelight_app.learnt.wording import as_text, tile_lines
from slidelight_app.ui.images import image_of
from slidelight_app.ui.parts import ElidedLabel, empty
from slidelight_app.ui.theme import colour
from slidelight_app.ui.widgets import GAP, MARGIN, column, frame, label, plain_tip, row

PADDING = 4
PICTURE_PX, WORDS_PX = 100, 200
"""The narrowest cell with a picture, and without."""


class TileButton(QAbstractButton):
    def __init__(self, found: Exploration, tile: ExploredTile, answer: str, *, pictured: bool) -> None:
        super().__init__()
        self.tile, slide, self._pictured = tile, found.slides[tile.slide], pictured
        self._image = None if tile.pixels is None else image_of(tile.pixels)
        label = label_text(found, slide.sample.label)
        is_finding = found.task.kind == "classification" and answer != found.task.negative
        self._is_odd = is_finding and label not in ("", answer)
        score = tile.scores[found.task.columns.index(answer)]
        self._score, self._score_words = score_text(score, found.task.quantity), found.score_words(score)
        self._label, self._name = f"{label} slide" if label and found.task.classes else label, slide.name
        odd = ["It comes from a slide with another label."] * self._is_odd
        self.setToolTip(plain_tip("\n".join((slide.name, *as_text(tile_lines(found, tile)), *odd))))
        self.setAccessibleName(f"{slide.name}, {answer} {self._score}")
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        if slide.image:
            self.setCursor(Qt.CursorShape.PointingHandCursor)

    def paintEvent(self, _: QPaintEvent) -> None:
        inside, metrics = self.rect().adjusted(PADDING, PADDING, -PADDING, -PADDING), self.fontMetrics()
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setPen(colour("accent") if self.hasFocus() else Qt.PenStyle.NoPen)
            painter.setBrush(colour("selected", 255 * self.underMouse()))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            line = QRect(inside.x(), inside.bottom() - 2 * metrics.height(), inside.width(), metrics.height())
            if self._pictured:
                self._paint_picture(painter, QRect(inside.x(), inside.y(), inside.width(), inside.width()))
            label = "⚠ " * self._is_odd + self._label + f"  ·  {self._score_words}" * (not self._pictured)
            for text, role in ((self._name, "text"), (label, "warning" if self._is_odd else "muted")):
                painter.setPen(colour(role))
                painter.drawText(line, metrics.elidedText(text, Qt.TextElideMode.ElideRight, line.width()))
                line.translate(0, line.height())

    def _paint_picture(self, painter: QPainter, area: QRect) -> None:
        painter.save()
        (corners := QPainterPath()).addRoundedRect(area, 4, 4)
        painter.setClipPath(corners)
        if self._image is None:
            painter.fillRect(area, colour("window"))
            painter.setPen(colour("muted"))
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, "No picture")
        else:
            size, smooth = area.size() * self.devicePixelRatio(), Qt.TransformationMode.SmoothTransformation
            painter.drawImage(area, self._image.scaled(size, mode=smooth))
        badge = self.fontMetrics().boundingRect(self._score).adjusted(0, 0, GAP, 2)
        badge.moveBottomRight(area.bottomRight())
        painter.fillRect(badge, colour("panel", 225))
        painter.setPen(colour("text"))
        painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, self._score)
        painter.restore()


class _Grid(QWidget):
    """Its cells widen to fill each row."""

    def __init__(self, cells: list[TileButton], *, pictured: bool) -> None:
        super().__init__()
        self._cells, self._pictured = cells, pictured
        for cell in cells:
            cell.setParent(self)

    def resizeEvent(self, _: QResizeEvent) -> None:
        room = self.width() // (PICTURE_PX if self._pictured else WORDS_PX)
        across = max(count for count in (1, 2, 3, 4, 6, 8) if count <= max(room, 1))
        width = self.width() // across
        height = (width if self._pictured else PADDING) + 2 * self.fontMetrics().height() + PADDING
        for place, cell in enumerate(self._cells):
            cell.setGeometry(place % across * width, place // across * height, width, height)
        self.setFixedHeight(math.ceil(len(self._cells) / across) * height)


class Sheets(QWidget):
    chosen = Signal(object)
    """With an ExploredTile."""

    def __init__(self) -> None:
        super().__init__()
        self.buttons: dict[str, list[TileButton]] = {}
        self._cards = QGridLayout()
        self._cards.setSpacing(MARGIN)
        for side in (0, 1):
            self._cards.setColumnStretch(side, 1)
        self.setLayout(column(self._cards, None))

    def present(self, found: Exploration) -> None:
        empty(self._cards)
        self.buttons = {}
        for place, answer in enumerate(sorted(found.strongest, key=lambda answer: answer == found.task.negative)):
            self._cards.addWidget(self._card(found, answer), *divmod(place, 2))

    def _card(self, found: Exploration, answer: str) -> QWidget:
        tiles = found.strongest[answer]
        pictured = any(tile.pixels is not None for tile in tiles)
        self.buttons[answer] = cells = [TileButton(found, tile, answer, pictured=pictured) for tile in tiles]
        for cell in cells:
            cell.clicked.connect(lambda _=False, tile=cell.tile: self.chosen.emit(tile))
        slides = [found.slides[tile.slide] for tile in tiles]
        noun = "patient" if all(slide.sample.patient for slide in slides) else "slide"
        origin = f"from {counted(len({slide.patient_key for slide in slides}), noun)}"
        sites = {slide.sample.site for slide in slides} - {None}
        origin += f" at {counted(len(sites), 'site')}" * bool(sites)
        heading = row(ElidedLabel(found.title_of(answer), "heading"), label(origin * bool(tiles), "muted"), grow=0)
        heading.setContentsMargins(PADDING, 0, PADDING, 0)
        body = _Grid(cells, pictured=pictured) if tiles else label(NONE_MARKED, "muted", wrap=True)
        return frame(column(heading, body, None, margin=MARGIN - PADDING // 2, gap=GAP // 2), "card")
