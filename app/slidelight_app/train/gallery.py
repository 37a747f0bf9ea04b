"""A grid of slides with thumbnails, which stays smooth with thousands."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QAbstractListModel, QModelIndex, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from slidelight.bags.sources import Source
from slidelight.core.geometry import Region
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.ui.parts import Index, paint_placeholder
from slidelight_app.ui.theme import colour, icon
from slidelight_app.ui.widgets import plain_tip

PICTURE = QSize(104, 72)
NARROWEST, PADDING = 88, 5
SCROLL_BAR = QStyle.PixelMetric.PM_ScrollBarExtent


@dataclass(frozen=True)
class GalleryItem:
    source: Source
    notes: tuple[str, ...] = ()
    """Lines below the name."""
    tip: str = ""
    flagged: bool = False
    region: Region | None = None
    """The part of the slide that its picture shows, if not all."""


class SlideGallery(QListView):
    def __init__(self, pictures: Pictures, name: str, *, note_lines: int = 0, width: int = NARROWEST) -> None:
        super().__init__()
        self.placeholder = ""
        self.picture_height, self._narrowest = PICTURE.height(), width + 2 * PADDING
        self.note_lines = note_lines
        self._model = _Items(self)
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self, pictures))
        self.setAccessibleName(name)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.verticalScrollBar().setSingleStep(PICTURE.height() // 2)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        pictures.arrived.connect(self.viewport().update)

    @property
    def items(self) -> Sequence[GalleryItem]:
        return self._model.items

    def show_items(self, items: Sequence[GalleryItem]) -> None:
        if items != self._model.items:
            position = self.verticalScrollBar().value()
            self._model.beginResetModel()
            self._model.items = items
            self._model.endResetModel()
            self.setGridSize(self.cell)
            self.doItemsLayout()
            self.verticalScrollBar().setValue(position)
        self.viewport().update()

    def selected(self) -> list[Source]:
        return [self.items[index.row()].source for index in self.selectionModel().selectedIndexes()]

    @property
    def cell(self) -> QSize:
        """Cells widen to fill each row. Without pictures, each has a row to itself."""
        bar = max(self.verticalScrollBar().sizeHint().width(), self.style().pixelMetric(SCROLL_BAR, None, self))
        room = self.width() - 2 * self.frameWidth() - bar - 2  # A row that is any wider wraps before its first cell.
        across = max(1, room // self._narrowest) if self.picture_height else 1
        text_height = (1 + self.note_lines) * self.fontMetrics().height()
        height = text_height + 2 * PADDING + (self.picture_height and self.picture_height + PADDING)
        return QSize(room // across if self.isWrapping() else self._narrowest, height)

    def show_pictures(self, *, shown: bool) -> None:
        self.picture_height = PICTURE.height() if shown else 0
        self.setGridSize(self.cell)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setGridSize(self.cell)
        super().resizeEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.items:
            paint_placeholder(self.viewport(), self.placeholder)


class _Items(QAbstractListModel):
    items: Sequence[GalleryItem] = ()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.items)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        item = self.items[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain_tip("\n".join(filter(None, (item.source.name, *item.notes, item.tip))))
        return item.source.name if role == Qt.ItemDataRole.DisplayRole else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsDragEnabled


class _Painter(QStyledItemDelegate):
    def __init__(self, gallery: SlideGallery, pictures: Pictures) -> None:
        super().__init__(gallery)
        self._gallery, self._pictures = gallery, pictures

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self._gallery.cell

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        item, state, cell = self._gallery.items[index.row()], option.state, option.rect
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        painter.setPen(colour("accent") if state & QStyle.StateFlag.State_HasFocus else Qt.PenStyle.NoPen)
        if state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver):
            painter.setBrush(colour("selected" if state & QStyle.StateFlag.State_Selected else "hover"))
        painter.drawRoundedRect(QRectF(cell).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
        inside, metrics, height = (
            cell.adjusted(PADDING, PADDING, -PADDING, -PADDING),
            option.fontMetrics,
            self._gallery.picture_height,
        )
        line = QRect(inside.x(), inside.y() + (height and height + PADDING), inside.width(), metrics.height())
        if height:
            self._paint_picture(painter, item, QRect(inside.x(), inside.y(), inside.width(), height))
        name = ("⚠ " if item.flagged and not height else "") + item.source.name
        align = Qt.AlignmentFlag.AlignCenter if height else Qt.AlignmentFlag.AlignLeft
        for number, text in enumerate((name, *item.notes)):
            painter.setPen(colour("muted" if number else "text"))
            elided = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, line.width())
            painter.drawText(line.translated(0, number * line.height()), align, elided)
        painter.restore()

    def _paint_picture(self, painter: QPainter, item: GalleryItem, area: QRect) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour("window"))
        painter.drawRoundedRect(area, 4, 4)
        image = self._pictures.get(item.source, round(PICTURE.width() * self._gallery.devicePixelRatio()), item.region)
        inner = QRect(0, 0, 28, 28)
        if image is not None:
            inner.setSize(image.size().scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio))
        inner.moveCenter(area.center())
        if image is None:
            icon("model" if item.source.kind == "features" else "slide").paint(painter, inner)
        else:
            painter.drawImage(inner, image)
        if item.flagged:
            badge = QRect(area.right() - 22, area.y() + 3, 20, 20)
            painter.setBrush(colour("warning_fill"))
            painter.drawEllipse(badge)
            painter.setPen(colour("warning"))
            painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, "!")
