"""A list of options to tick."""

from collections.abc import Iterable, Mapping
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from slidelight_app.ui.widgets import GAP, plain_tip


class CheckList(QListWidget):
    def __init__(self, name: str, options: Mapping[str, object]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.offer(options)

    def offer(self, options: Mapping[str, object]) -> None:
        self.clear()
        self._values = list(options.values())
        for text in options:
            item = QListWidgetItem(text, self)
            item.setCheckState(Qt.CheckState.Unchecked)
            item.setSizeHint(QSize(0, self.fontMetrics().height() + GAP))
            item.setToolTip(plain_tip(text))

    def tick(self, values: Iterable[object]) -> None:
        for value in values:
            self.item(self._values.index(value)).setCheckState(Qt.CheckState.Checked)

    def ticked(self) -> tuple[Any, ...]:
        return tuple(v for at, v in enumerate(self._values) if self.item(at).checkState() == Qt.CheckState.Checked)
