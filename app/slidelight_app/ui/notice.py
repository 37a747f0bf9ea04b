"""Messages that float over the foot of the window. Each stays until it is dismissed, and never takes the keyboard."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QFrame, QWidget

from slidelight_app.ui.widgets import GAP, MARGIN, action, button, column, label, leave_focus, row, tool_button

MAX_MESSAGES = 3
FOOT_PX = 72
"""Leaves the scale bar, the legend and a page's last row of buttons clear."""
WIDEST_PX = 760
WIDEST_SHARE = 0.52
"""Of the window, which leaves the worklist and the side panel clear."""


class Notice(QFrame):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._messages: list[str] = []
        self._on_accept: Callable[[], object] | None = None
        self.offer_button = button("Go on", self._accept)
        layout = row(
            self.text, self.offer_button, tool_button(action(self, "Dismiss", self.dismiss, icon_name="close")), grow=0
        )
        layout.setContentsMargins(MARGIN, 5, MARGIN, 5)
        self.setLayout(layout)
        self.setProperty("role", "notice")
        self.setAccessibleName("Notice")
        leave_focus(self)
        self.hide()

    def tell(self, message: str) -> None:
        self._messages = [*(earlier for earlier in self._messages if earlier != message), message][-MAX_MESSAGES:]
        self._show("\n".join(self._messages), None)

    def offer(self, message: str, choice: str, on_accept: Callable[[], object]) -> None:
        self.offer_button.setText(choice)
        self._show("\n".join([*self._messages, message]), on_accept)

    def dismiss(self) -> None:
        self._messages = []
        self.hide()
        self.changed.emit()

    def _show(self, text: str, on_accept: Callable[[], object] | None) -> None:
        self._on_accept = on_accept
        self.text.setText(text)
        self.offer_button.setVisible(on_accept is not None)
        self.show()
        self.changed.emit()

    def _accept(self) -> None:
        self.dismiss()
        if self._on_accept is not None:
            self._on_accept()


class NoticeArea(QFrame):
    """Holds the pages, with notices laid over them, so that nothing moves under the pointer as one comes or goes."""

    def __init__(self, pages: QWidget, *notices: Notice) -> None:
        super().__init__()
        self._notices, self._shown = notices, list[Notice]()
        self.setLayout(column(pages))
        for notice in notices:
            is_hidden = notice.isHidden()
            notice.setParent(self)
            notice.setHidden(is_hidden)
            notice.changed.connect(self._place)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Show):
            self._place()
        return super().event(event)

    def _place(self) -> None:
        """A new notice goes above those that are showing."""
        self._shown = [notice for notice in dict.fromkeys([*self._shown, *self._notices]) if not notice.isHidden()]
        width, top = min(WIDEST_PX, round(WIDEST_SHARE * self.width())), self.height() - FOOT_PX
        for notice in self._shown:
            height = max(notice.heightForWidth(width), notice.minimumSizeHint().height())
            notice.setGeometry((self.width() - width) // 2 - 2 * GAP, top - height, width, height)
            notice.raise_()
            top -= height + GAP // 2
