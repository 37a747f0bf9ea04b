"""A map's key: a scale of colours, or groups that can each be picked out."""

import math
from collections import Counter

from PySide6.QtCore import QRectF, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPaintEvent
from PySide6.QtWidgets import QListView, QListWidget, QListWidgetItem, QStackedWidget, QWidget

from slidelight.learnt.colouring import RAMP, Colouring
from slidelight_app.ui.swatch import swatch
from slidelight_app.ui.theme import colour
from slidelight_app.ui.widgets import GAP

ROW_PX, DOT_PX, BAR_PX, WIDEST_BAR_PX = 23, 16, 10, 320
ACROSS, MOST_ROWS = 3, 3


class _Scale(QWidget):
    ends = "", ""

    def paintEvent(self, _: QPaintEvent) -> None:
        bar = QRectF(0, GAP, min(self.width(), WIDEST_BAR_PX), BAR_PX)
        ramp = QLinearGradient(bar.topLeft(), bar.topRight())
        ramp.setStops([(place / (len(RAMP) - 1), QColor(tone)) for place, tone in enumerate(RAMP)])
        with QPainter(self) as painter:
            painter.fillRect(bar, ramp)
            painter.setPen(colour("text"))
            words = QRectF(0, bar.bottom() + GAP / 2, bar.width(), self.fontMetrics().height())
            for end, side in zip(self.ends, (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight), strict=True):
                text = self.fontMetrics().elidedText(end, Qt.TextElideMode.ElideRight, int(bar.width() / 2) - GAP)
                painter.drawText(words, side, text)


class Key(QStackedWidget):
    picked = Signal(object)
    """With a group's name, or None for all."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.groups, self.scale = QListWidget(), _Scale()
        self._names: list[str] = []
        self.groups.setAccessibleName(name)
        self.groups.setToolTip("Click a group to pick it out, and again to see them all")
        self.groups.setFlow(QListView.Flow.LeftToRight)
        self.groups.setWrapping(True)
        self.groups.setIconSize(QSize(DOT_PX, DOT_PX))
        self.groups.setResizeMode(QListView.ResizeMode.Adjust)
        self.groups.setSelectionMode(QListView.SelectionMode.MultiSelection)
        self.groups.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.groups.setStyleSheet("QListView { border: none; } QListView::item { padding: 2px 6px 2px 0; }")
        self.groups.itemSelectionChanged.connect(self._pick)
        self.addWidget(self.groups)
        self.addWidget(self.scale)

    def present(self, colouring: Colouring) -> None:
        self._names, sizes = list(colouring.groups), Counter(colouring.values)
        with QSignalBlocker(self.groups):
            self.groups.clear()
            for name, tone in colouring.groups.items():
                rgb = QColor(tone)
                QListWidgetItem(swatch((rgb.red(), rgb.green(), rgb.blue())), f"{name} ({sizes[name]:,})", self.groups)
        self.scale.ends = colouring.ends or ("", "")
        self.scale.update()
        self.setFixedHeight(ROW_PX * (2 if colouring.ends else min(math.ceil(len(self._names) / ACROSS), MOST_ROWS)))
        self.setCurrentWidget(self.scale if colouring.ends else self.groups)

    def pick_out(self, group: str | None) -> None:
        with QSignalBlocker(self.groups):
            for place, name in enumerate(self._names):
                self.groups.item(place).setSelected(name == group)

    def _pick(self) -> None:
        item = self.groups.currentItem()
        self.picked.emit(self._names[self.groups.row(item)] if item and item.isSelected() else None)
