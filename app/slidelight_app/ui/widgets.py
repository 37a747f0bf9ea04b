"""Small widgets and layouts that every page uses, so that all look and behave alike."""

import html
from collections.abc import Callable, Sequence

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QComboBox,
    QFrame,
    QLabel,
    QLayout,
    QPushButton,
    QSlider,
    QTabBar,
    QToolButton,
    QWidget,
)

from slidelight_app.ui.theme import icon

GAP = 8
MARGIN = 12

Item = QWidget | QLayout | None
"""None stands for stretching space."""


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Return a label that never reads its text as markup. The roles are title, heading, muted, warning and error."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    return widget


def show_text(widget: QLabel, text: str) -> None:
    """Set a label that takes no room while it is empty."""
    widget.setText(text)
    widget.setVisible(bool(text))


def set_role(widget: QWidget, role: str) -> None:
    """Restyle a widget that may be on screen already."""
    widget.setProperty("role", role)
    widget.style().polish(widget)
    QCoreApplication.sendEvent(widget, QEvent(QEvent.Type.StyleChange))  # Only then does it take the role's padding.


def plain_tip(text: str) -> str:
    """Return a tooltip that shows `text` as it is, since Qt would read a name such as `<b>` as markup."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def plain_caption(text: str) -> str:
    """Return `text` for a button or a menu, where Qt would take `&` for a keyboard mnemonic."""
    return text.replace("&", "&&")


def key_name(key: QKeySequence | str) -> str:
    """Return a key as this system writes it: Ctrl+E is ⌘E on macOS."""
    return QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText)


def icon_label(name: str, side_px: int) -> QLabel:
    picture = QLabel()
    picture.setPixmap(icon(name).pixmap(side_px))
    return picture


def button(
    text: str, on_click: Callable[[], object], *, icon_name: str = "", tip: str = "", primary: bool = False
) -> QPushButton:
    widget = QPushButton(plain_caption(text))
    if icon_name:
        widget.setIcon(icon(icon_name))
    widget.setToolTip(tip)
    widget.setProperty("role", "primary" if primary else "")
    widget.clicked.connect(lambda: on_click())
    return widget


def action(
    parent: QObject,
    text: str,
    on_trigger: Callable[[], object],
    *,
    keys: str | Sequence[str] = (),
    icon_name: str = "",
    tip: str = "",
    checked: bool | None = None,
) -> QAction:
    """Return a command for menus and toolbars, whose tooltip names its key. Give `checked` to make it a toggle."""
    command = QAction(text, parent)
    command.setShortcuts([QKeySequence(key) for key in ([keys] if isinstance(keys, str) else keys)])
    if icon_name:
        command.setIcon(icon(icon_name))
        command.setIconVisibleInMenu(False)
    command.setMenuRole(QAction.MenuRole.NoRole)  # macOS would move one named "Settings.svs" to its own menu.
    key = key_name(command.shortcut())
    command.setToolTip((tip or command.iconText()) + (f" ({key})" if key else ""))
    if checked is not None:
        command.setCheckable(True)
        command.setChecked(checked)
    command.triggered.connect(lambda: on_trigger())
    return command


def tool_button(command: QAction) -> QToolButton:
    widget = QToolButton()
    widget.setDefaultAction(command)
    widget.setAccessibleName(command.iconText())
    return widget


def slider(name: str, low: int, high: int, value: int, on_change: Callable[[], object]) -> QSlider:
    widget = QSlider(Qt.Orientation.Horizontal)
    widget.setRange(low, high)
    widget.setValue(value)
    widget.setAccessibleName(name)
    widget.valueChanged.connect(lambda: on_change())
    return widget


def leave_focus(parent: QWidget) -> None:
    """Let clicks on the buttons, sliders and lists in `parent` leave the keyboard where it is. Tab reaches them."""
    for kind in (QAbstractButton, QSlider, QComboBox, QTabBar):
        for widget in parent.findChildren(kind):
            if widget.focusPolicy() != Qt.FocusPolicy.NoFocus:
                widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)


def row(*items: Item, margin: int = 0, gap: int = GAP, grow: int | None = None) -> QBoxLayout:
    """Lay items side by side. `grow` is the index of one that takes the spare room."""
    layout = QBoxLayout(QBoxLayout.Direction.LeftToRight)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(gap)
    for index, item in enumerate(items):
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, index == grow)
        else:
            layout.addWidget(item, index == grow)
    return layout


def column(*items: Item, margin: int = 0, gap: int = GAP, grow: int | None = None) -> QBoxLayout:
    layout = row(*items, margin=margin, gap=gap, grow=grow)
    layout.setDirection(QBoxLayout.Direction.TopToBottom)
    return layout


def frame(layout: QLayout | None, role: str = "") -> QFrame:
    """Return a widget around a layout. The roles are panel, card, notice and rule."""
    widget = QFrame()
    widget.setProperty("role", role)
    if layout is not None:
        widget.setLayout(layout)
    return widget
