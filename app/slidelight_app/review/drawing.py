"""The Draw menu: the tools of both panes, and the commands that change marks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu

from slidelight.reviews.marks import USE_NAMES, Use
from slidelight_app.review import exploring
from slidelight_app.review.brush_panel import BrushPanel
from slidelight_app.review.page import ReviewPage
from slidelight_app.ui.widgets import action
from slidelight_app.viewer import tools
from slidelight_app.viewer.brush import Brush, Eraser
from slidelight_app.viewer.navigation import Navigation
from slidelight_app.viewer.outline_editor import Sketch

Needs = Callable[[], object]


@dataclass(frozen=True)
class DrawingPane:
    navigation: Navigation
    sketch: Sketch


class Drawing(QObject):
    def __init__(self, page: ReviewPage, menu: QMenu, include: Callable[[QMenu, QAction, Needs], object]) -> None:
        """`include` puts a command in a menu, and keeps it enabled while its needs hold."""
        super().__init__(page)
        self._page, self._menu, self._include = page, menu, include
        self._outlines, self._classes = page.sidebar.outlines, page.sidebar.outlines.classes
        self._panes = [
            DrawingPane(page.panes.navigation, page.sketch),
            DrawingPane(page.panes.second_navigation, page.second_sketch),
        ]
        self._tools: dict[QAction, Callable[[DrawingPane], tools.Tool]] = {}
        self._group = QActionGroup(self)
        self._in_use: QAction | None = None
        self.eraser = action(self, "Eraser", lambda: None, keys="Shift+E", checked=False)
        self.brush_panel = BrushPanel(page.panes.main, self._classes, self.eraser)
        self._add_tools()
        self._add_commands()
        self._classes.changed.connect(self._follow_classes)
        self.brush_panel.rows.clicked.connect(lambda: self._classes.brush.trigger())
        page.sketch.changed.connect(self.brush_panel.refresh)
        for pane in self._panes:
            pane.navigation.canvas.installEventFilter(self)
            pane.sketch.edited.connect(lambda _, pane=pane: self._work_in(pane))
        self._follow_classes()
        self.put_down()

    def eventFilter(self, canvas: QObject, event: QEvent) -> bool:
        """The Outlines tab, Undo and Delete follow the pane that was last clicked or changed, while it is shown."""
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.HideToParent):
            main, second = self._panes
            self._work_in(
                second if canvas is second.navigation.canvas and event.type() == QEvent.Type.FocusIn else main
            )
        return False

    def _work_in(self, pane: DrawingPane) -> None:
        self._outlines.follow(pane.sketch, pane.navigation.canvas)

    def put_down(self) -> None:
        """Go back to moving and selecting."""
        self._group.actions()[0].setChecked(True)
        self._use(self._group.actions()[0])

    def _add_tools(self) -> None:
        def drawing(kind: type[tools.DrawingTool]) -> Callable[[DrawingPane], tools.Tool]:
            return lambda pane: kind(pane.sketch, pane.navigation.canvas.mpp, self._drawn)

        def painting(kind: type[Brush]) -> Callable[[DrawingPane], tools.Tool]:
            return lambda pane: kind(pane.sketch, lambda: self._classes.label, self.brush_panel.width_px)

        def tool(text: str, key: str, icon: str) -> QAction:
            return action(self, text, lambda: None, keys=key, icon_name=icon, checked=False)

        self._tools = {
            tool("Move and select", "V", "move"): lambda pane: tools.Select(pane.sketch),
            tool("Measure a length", "M", "ruler"): drawing(tools.Ruler),
            tool("Arrow", "Shift+M", "arrow"): drawing(tools.Arrow),
            tool("Rectangle", "B", "rectangle"): drawing(tools.Rectangle),
            tool("Polygon", "P", "polygon"): drawing(tools.Polygon),
            tool("Freehand outline", "F", "freehand"): drawing(tools.Freehand),
            self._classes.brush: painting(Brush),
            self.eraser: painting(Eraser),
            tool("Find similar tissue", "S", "similar"): self._finder,
        }
        for command in self._tools:
            self._include(self._menu, self._group.addAction(command), lambda: True)
        self._group.triggered.connect(self._use)

    def _finder(self, pane: DrawingPane) -> tools.Tool:
        return tools.Pick(partial(exploring.find_similar, self._page)) if pane is self._panes[0] else tools.Tool()

    def _add_commands(self) -> None:
        page, outlines, add, panel = self._page, self._outlines, self._add, self.brush_panel
        self._menu.addSeparator()
        add("Next class", self._next_class, "Shift+C", lambda: self._classes.label)
        add("Wider brush", partial(panel.widen, 1), ".")
        add("Narrower brush", partial(panel.widen, -1), ",")
        self._menu.addSeparator()
        add("Undo", page.undo, "Ctrl+Z")
        add("Redo", lambda: self._sketch.redo(), ["Ctrl+Shift+Z", "Ctrl+Y"])
        self._menu.addSeparator()
        add("Select the next outline", self._next_outline, "Shift+V", lambda: self._sketch.marks)
        add("Name the outline", self._name_outline, "F2", lambda: self._sketch.selection)
        add("Mark it as the chosen class", self._give_class, "Z", lambda: outlines.takes_a_use)
        for use, key in ((Use.ONLY, "I"), (Use.EXCLUDE, "X"), (Use.INCLUDE, "Shift+I"), (Use.NOTE, "Shift+X")):
            add(USE_NAMES[use], partial(outlines.set_use, use), key, lambda: outlines.takes_a_use)
        add(
            "Delete the outline",
            lambda: self._sketch.delete_selection(),
            ["Del", "Backspace"],
            lambda: self._sketch.selection,
        )
        add("Delete all outlines", lambda: self._sketch.clear(), (), lambda: self._sketch.marks)

    def _add(
        self, text: str, run: Callable[[], object], keys: str | Sequence[str], needs: Needs = lambda: True
    ) -> None:
        self._include(self._menu, action(self, text, run, keys=keys), needs)

    @property
    def _sketch(self) -> Sketch:
        return self._outlines.sketch

    def _use(self, command: QAction) -> None:
        if command is self._in_use is self.eraser:  # Pressed again, it gives the brush back.
            self._classes.brush.trigger()
            return
        self._in_use = command
        for pane in self._panes:
            pane.navigation.use(self._tools[command](pane))
        self.brush_panel.setVisible(command in (self._classes.brush, self.eraser))
        self.brush_panel.refresh()
        if command is self._classes.brush and self._classes.label is None:
            self.brush_panel.new_class.setFocus(Qt.FocusReason.OtherFocusReason)
        elif command is self._classes.brush:
            self._classes.ask(self._classes.question)  # Classes that came with this slide now stay for the next.

    def _follow_classes(self) -> None:
        for pane in self._panes:
            pane.sketch.ask(self._classes.question)
            pane.navigation.canvas.update()

    def _next_class(self) -> None:
        self._classes.choose_next()
        self._page.jobs.announced.emit(f"The brush, and Z on an outline, now mark {self._classes.label}.")

    def _give_class(self) -> None:
        self._outlines.set_class(self._classes.label)

    def _show_outlines(self) -> None:
        self._page.sidebar.tabs.setCurrentWidget(self._outlines)

    def _drawn(self) -> None:
        self.put_down()
        self._show_outlines()

    def _next_outline(self) -> None:
        sketch = self._sketch
        self._show_outlines()
        self._outlines.visit(0 if sketch.selected is None else (sketch.selected + 1) % len(sketch.marks))

    def _name_outline(self) -> None:
        self._show_outlines()
        self._outlines.name.setFocus(Qt.FocusReason.ShortcutFocusReason)
