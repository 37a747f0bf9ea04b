"""A list whose rows are a picture beside a few lines of text, for slides, suspicious regions and models."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QAbstractItemModel, QRect, QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import QFont, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from slidelight_app.ui.parts import Index, paint_placeholder
from slidelight_app.ui.theme import colour

PAD = 6


@dataclass(frozen=True)
class ListRow:
    title: str
    lines: Sequence[tuple[str, str]]
    """Each with its colour role."""
    picture: QImage | None = None
    is_current: bool = False
    is_heading: bool = False
    has_picture: bool = True
    is_struck: bool = False


class RowList(QListView):
    chosen = Signal(int)
    """A row was clicked, or Enter was pressed on it."""

    def __init__(self, name: str, model: QAbstractItemModel, describe: Callable[[int], ListRow]) -> None:
        super().__init__()
        self.empty_text = ""
        self.setAccessibleName(name)
        self.setModel(model)
        self.setItemDelegate(_RowPainter(self, describe))
        self.setUniformItemSizes(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the arrow keys with the slide.
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.clicked.connect(lambda index: self.chosen.emit(index.row()))
        self.activated.connect(lambda index: self.chosen.emit(index.row()))

    @property
    def picture_side(self) -> int:
        return 3 * self.fontMetrics().height()

    @property
    def picture_px(self) -> int:
        return round(self.picture_side * self.devicePixelRatioF())

    def reveal(self, row: int) -> None:
        index = self.model().index(row, 0)
        self.setCurrentIndex(index)
        self.scrollTo(index.siblingAtRow(row + 1))  # What comes next stays in sight too.
        self.scrollTo(index)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.model().rowCount():
            paint_placeholder(self.viewport(), self.empty_text)


class _RowPainter(QStyledItemDelegate):
    def __init__(self, view: RowList, describe: Callable[[int], ListRow]) -> None:
        super().__init__(view)
        self._view, self._describe = view, describe

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, self._view.picture_side + 2 * PAD)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, side = self._describe(index.row()), self._view.picture_side
        box = option.rect.adjusted(PAD, 1, -PAD, -1)
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        hovered = option.state & QStyle.StateFlag.State_MouseOver
        fill = "selected" if row.is_current else "window" if row.is_heading else "hover" if hovered else "panel"
        painter.setPen(colour("accent" if option.state & QStyle.StateFlag.State_HasFocus else fill))
        painter.setBrush(colour(fill))
        painter.drawRoundedRect(QRectF(box).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
        text = box.adjusted(PAD, 0, -PAD, 0)
        if row.has_picture:
            _paint_picture(painter, QRectF(text.x(), option.rect.y() + PAD, side, side), row.picture)
            text.setLeft(text.left() + side + PAD + 3)
        lines = [(row.title, "muted" if row.is_struck else "text"), *(line for line in row.lines if line[0])]
        if len(lines) == 2:  # There is room for the rest of a long cause.
            words, role = lines.pop()
            per_line = max(8, text.width() * len(words) // (option.fontMetrics.horizontalAdvance(words) + 1))
            first, *rest = textwrap.wrap(words, per_line)
            lines += [(first, role), (" ".join(rest), role)] if rest else [(first, role)]
        height, font = side // 3, QFont(option.font)
        for number, (words, role) in enumerate(lines):
            font.setWeight(QFont.Weight.Normal if number else QFont.Weight.DemiBold)
            font.setStrikeOut(row.is_struck and not number)
            painter.setFont(font)
            painter.setPen(colour(role))
            cut = Qt.TextElideMode.ElideRight if number else Qt.TextElideMode.ElideMiddle
            top = box.center().y() + 1 + height * number - height * len(lines) // 2
            painter.drawText(
                QRect(text.x(), top, text.width(), height),
                Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine,
                painter.fontMetrics().elidedText(words, cut, text.width()),
            )
        painter.restore()


def _paint_picture(painter: QPainter, box: QRectF, picture: QImage | None) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour("canvas"))
    painter.drawRoundedRect(box, 4, 4)
    if picture is not None:
        target = QRectF(box.topLeft(), QSizeF(picture.size()).scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio))
        target.moveCenter(box.center())
        painter.drawImage(target, picture)
