"""The larger parts that pages are built from."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QHeaderView,
    QLabel,
    QLayout,
    QMenu,
    QScrollArea,
    QSizePolicy,
    QTableWidget,
    QTableWidgetItem,
    QTabWidget,
    QToolButton,
    QWidget,
)

from slidelight_app.ui.theme import colour, icon
from slidelight_app.ui.widgets import GAP, MARGIN, column, frame, label, plain_tip

PAGE_MARGIN = 16

Index = QModelIndex | QPersistentModelIndex


class ElidedLabel(QLabel):
    """One line of plain text that shortens to fit, so that a long name cannot widen the window."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self._elision = Qt.TextElideMode.ElideRight if role == "muted" else Qt.TextElideMode.ElideMiddle
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            text = self.fontMetrics().elidedText(self.text(), self._elision, self.width())
            painter.drawText(self.rect(), self.alignment(), text)
        self.setToolTip("" if text == self.text() else plain_tip(self.text()))


class Disclosure(QWidget):
    """A heading that opens to show more."""

    def __init__(self, title: str, body: QWidget) -> None:
        super().__init__()
        self.toggle = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggle.setText(title)
        self.toggle.setCheckable(True)
        self.toggle.setStyleSheet("QToolButton { font-weight: 600; background: transparent; padding-left: 0; }")
        self.toggle.toggled.connect(self._open)
        self._body = body
        self.setLayout(column(self.toggle, body, gap=GAP // 2))
        self._open(False)

    def _open(self, opened: bool) -> None:
        self.toggle.setIcon(icon("down" if opened else "right"))
        self._body.setVisible(opened)


class TextTable(QTableWidget):
    """A table of text to read."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setStyleSheet("QTableView::item { padding: 0 16px 0 3px; }")
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setStretchLastSection(True)

    def fill(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.setRowCount(0)
        self.setColumnCount(len(header))
        self.setHorizontalHeaderLabels(header)
        self.setRowCount(len(rows))
        for down, cells in enumerate(rows):
            for across, text in enumerate(cells):
                self.setItem(down, across, QTableWidgetItem(text))


def card(title: str, body: QWidget) -> QWidget:
    return frame(column(label(title, "heading"), body, margin=MARGIN, gap=GAP // 2, grow=1), "card")


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def menu_button(menu: QMenu, name: str, icon_name: str = "more") -> QToolButton:
    widget = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    widget.setText(name)
    widget.setIcon(icon(icon_name))
    widget.setIconSize(QSize(20, 20))
    widget.setMenu(menu)
    widget.setAccessibleName(name)
    widget.setToolTip(plain_tip(name))
    return widget


def show_tab(tabs: QTabWidget, index: int, shown: bool) -> None:
    """Qt forgets that the tabs need laying out again when one is set to what it is already."""
    if tabs.isTabVisible(index) != shown:
        tabs.setTabVisible(index, shown)


def paint_placeholder(widget: QWidget, text: str) -> None:
    """Say, in the middle of a list that has no rows, why not."""
    with QPainter(widget) as painter:
        painter.setPen(colour("muted"))
        area = widget.rect().adjusted(MARGIN, 0, -MARGIN, 0)
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text)


def empty(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
