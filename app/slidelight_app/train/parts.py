"""What the encoders page has yet to take from `fields`, `parts` and `dialogs`."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from slidelight_app.dialogs import ask as ask
from slidelight_app.fields import _tame
from slidelight_app.fields import form as form
from slidelight_app.fields import real as real
from slidelight_app.fields import whole as whole
from slidelight_app.parts import PAGE_MARGIN as PAGE_MARGIN
from slidelight_app.parts import ElidedLabel as ElidedLabel
from slidelight_app.parts import Fold as Fold
from slidelight_app.parts import TextTable as TextTable
from slidelight_app.parts import card as card
from slidelight_app.parts import scrolling as scrolling
from slidelight_app.widgets import plain_tip


def choice(name: str, on_change: Callable[[], object]) -> QComboBox:
    """Return a drop-down list that reports only the user's own changes, and is never wider than its place."""
    box = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(8)
    box.setAccessibleName(name)
    box.activated.connect(lambda: on_change())
    return _tame(box)


def fill_choice(box: QComboBox, options: Sequence[tuple[str, object]], current: object) -> None:
    box.clear()
    for text, value in options:
        box.addItem(text, value)
        box.setItemData(box.count() - 1, plain_tip(text), Qt.ItemDataRole.ToolTipRole)
    values = [value for _, value in options]
    box.setCurrentIndex(values.index(current) if current in values else -1)
