"""The toolbar: the pages, the review's tools, the model in use and the exports."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolBar, QToolButton, QWidget

from slidelight_app.review.shown import OpenModel
from slidelight_app.ui.parts import menu_button
from slidelight_app.ui.theme import icon
from slidelight_app.ui.widgets import plain_caption, plain_tip, tool_button

MODEL_NAME_PX = 170


class ToolBar(QToolBar):
    def __init__(self, pages: Sequence[QAction], tools: Sequence[QAction | None], model: QMenu, export: QMenu) -> None:
        """Among the `tools`, None stands for a separator."""
        super().__init__("Tools", movable=False, iconSize=QSize(20, 20))
        self._pages = [tool_button(page) for page in pages]
        for page in self._pages:
            self._add_titled(page)
        self._review_tools = [
            self.addWidget(tool_button(tool)) if tool else self.addSeparator() for tool in (None, *tools)
        ]
        space = QWidget()
        space.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(space)
        self.model_button = menu_button(model, "No model", "model")
        self._add_titled(self.model_button)
        self._review_tools.append(self._add_titled(menu_button(export, "Export", "export")))
        for widget in self.findChildren(QToolButton):
            widget.setIconSize(self.iconSize())

    def show_review_tools(self, shown: bool) -> None:
        for tool in self._review_tools:
            tool.setVisible(shown)
        self._fit()

    def show_model(self, model: OpenModel) -> None:
        name = self.fontMetrics().elidedText(model.name, Qt.TextElideMode.ElideMiddle, MODEL_NAME_PX)
        self.model_button.setText(plain_caption(name))
        self.model_button.setIcon(icon("warning" if model.caution else "model"))
        self.model_button.setAccessibleName(f"Model: {model.name}")
        self.model_button.setToolTip(plain_tip(f"{model.path}\n{model.summary}"))
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        """Where room is short, the pages give up their titles, the last first, before any tool is pushed out."""
        for page in self._pages:
            page.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        for page in reversed(self._pages):
            if self.sizeHint().width() > self.width():
                page.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)

    def _add_titled(self, widget: QToolButton) -> QAction:
        widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        return self.addWidget(widget)
