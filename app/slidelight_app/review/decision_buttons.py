"""The buttons that sign a slide off. Each names the class that it records, and a class keeps its place."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QPushButton, QSizePolicy, QWidget

from slidelight.reviews.question import REVIEWED
from slidelight_app.ui.widgets import button, key_name, plain_caption, plain_tip, set_role

MOST_CLASS_BUTTONS = 6
"""With more classes than this, the model's call has a button and the rest are in a menu."""
PADDING_PX = 16


class DecisionButtons(QWidget):
    class_chosen = Signal(str)
    other_wanted = Signal()
    not_applicable = Signal()
    deferred = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._class_buttons = [button("Call", partial(self._choose, index)) for index in range(MOST_CLASS_BUTTONS)]
        self.other = button("Call…", self.other_wanted.emit, tip="Sign off with a class of your own choice (O)")
        tip = f"The question does not apply to this slide ({key_name('Ctrl+0')})"
        self._last_row = (
            button("Not applicable", self.not_applicable.emit, tip=tip),
            button("Defer", self.deferred.emit, tip="Come back to this slide later (D)"),
        )
        self._offered: list[str] = []
        self._classes: Sequence[str] | None = None
        self._call: str | None = None
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(6)
        for widget in self._all:
            widget.setParent(self)
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            widget.setStyleSheet("padding-left: 4px; padding-right: 4px;")
        self.offer((), None)

    def offer(self, classes: Sequence[str], call: str | None) -> None:
        """Show a question's classes. `call` is the model's, if it made one that may be shown."""
        if (classes, call) != (self._classes, self._call):
            self._classes, self._call = classes, call
            self._offered = list(classes) if len(classes) <= MOST_CLASS_BUTTONS else [call] if call else []
            self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._arrange()

    @property
    def _all(self) -> list[QPushButton]:
        return [*self._class_buttons, self.other, *self._last_row]

    def _choose(self, index: int) -> None:
        self.class_chosen.emit(self._offered[index])

    def _arrange(self) -> None:
        """Buttons stand two to a row if every class's name fits in half the width, whatever the model's call."""
        metrics, classes = self.fontMetrics(), self._classes or ()
        longest = max((metrics.horizontalAdvance(f"Change to {name}") for name in classes), default=0)
        columns = 2 if len(classes) != 1 and longest + PADDING_PX <= self.width() // 2 else 1
        shown = self._class_buttons[: len(self._offered)]
        for widget, name in zip(shown, self._offered, strict=True):
            is_first = name == self._call or list(classes) == [REVIEWED]
            verb = (
                "Agree:"
                if name == self._call
                else "Sign off as"
                if is_first
                else "Change to"
                if self._call
                else "Call:"
            )
            room = self.width() // columns - PADDING_PX
            widget.setText(plain_caption(metrics.elidedText(f"{verb} {name}", Qt.TextElideMode.ElideMiddle, room)))
            key = "A" if is_first else key_name(f"Ctrl+{classes.index(name) + 1}")
            widget.setToolTip(plain_tip(f"Sign off as {name} ({key})"))
            set_role(widget, "primary" if is_first else "")
        if not classes or len(shown) < len(classes):
            self.other.setText("Change to…" if self._call else "Call…")
            shown.append(self.other)
        for widget in self._all:
            self._grid.removeWidget(widget)
            widget.setVisible(widget in shown or widget in self._last_row)
        for index, widget in enumerate(shown):
            is_alone = columns == 1 or (index == len(shown) - 1 and index % 2 == 0)
            self._grid.addWidget(widget, index // columns, index % columns, 1, 1 + is_alone)
        for index, widget in enumerate(self._last_row):
            self._grid.addWidget(widget, (len(shown) + columns - 1) // columns, index)
