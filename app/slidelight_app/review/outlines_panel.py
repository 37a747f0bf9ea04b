"""The list of a slide's outlines, with the name and the use of the selected one."""

from dataclasses import replace

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtWidgets import QLineEdit, QListView, QWidget

from slidelight.reviews.marks import USE_NAMES, Mark, Use, size_text
from slidelight_app.review.session import ReviewSession
from slidelight_app.ui.fields import Choice
from slidelight_app.ui.widgets import MARGIN, action, column, frame, label, row, tool_button
from slidelight_app.viewer.canvas import Canvas
from slidelight_app.viewer.outline_editor import Marks, Sketch

HINT = (
    "Draw with the tools above the slide, or drop a QuPath, ASAP or Aperio file on it. "
    "An outline can limit the analysis, cut control tissue out of it, or add tissue that was missed."
)
VIEW_SHARE = 0.7


class OutlinesPanel(QWidget):
    def __init__(self, sketch: Sketch, canvas: Canvas, session: ReviewSession) -> None:
        super().__init__()
        self._sketch, self._canvas, self._session = sketch, canvas, session
        self._listed: tuple[Marks, float | None] = (), None
        self._edited: Mark | None = None
        self._titles, self._hint = QStringListModel(self), label(HINT, "muted", wrap=True)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.rows = QListView(uniformItemSizes=True, spacing=2)
        self.rows.setAccessibleName("Outlines")
        self.rows.setModel(self._titles)
        self.rows.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.rows.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.rows.setMinimumHeight(30)
        self.rows.clicked.connect(lambda index: self.visit(index.row()))
        self.rows.activated.connect(lambda index: self.visit(index.row()))
        self.name = QLineEdit(placeholderText="Name")
        self.name.setAccessibleName("Name of the outline")
        self.name.editingFinished.connect(self._rename)
        self.name.returnPressed.connect(canvas.setFocus)
        self.use = Choice(USE_NAMES, "Use of the outline")
        self.use.activated.connect(lambda: self.set_use(self.use.value))
        delete = tool_button(action(self, "Delete the outline", sketch.delete_selection, icon_name="delete"))
        self._editor = frame(column(row(self.name, delete, gap=4), self.use))
        self.setLayout(column(self._hint, self.rows, self._editor, margin=MARGIN))
        sketch.changed.connect(self.refresh)
        self.refresh()

    def set_use(self, use: Use) -> None:
        if (mark := self._sketch.selection) is not None and mark.has_area:
            self._sketch.change_selection(replace(mark, use=use))

    def refresh(self) -> None:
        sketch, mark = self._sketch, self._sketch.selection
        mpp = self._canvas.info.scale.mpp if self._canvas.info else None
        if self._listed[0] is not sketch.marks or self._listed[1] != mpp:
            self._listed = sketch.marks, mpp
            self._titles.setStringList([_title(mark, mpp, self._session.reviewer.name) for mark in sketch.marks])
        self._hint.setVisible(not sketch.marks)
        self.rows.setVisible(bool(sketch.marks))
        self.rows.setCurrentIndex(self._titles.index(-1 if sketch.selected is None else sketch.selected))
        if mark is not None:
            if mark is not self._edited:  # A running analysis refreshes the panel, and must not undo typing.
                self.name.setText(mark.outline.name)
            self.use.choose(mark.use)
            self.use.setEnabled(mark.has_area)
        self._edited = mark
        self._editor.setVisible(mark is not None)

    def _rename(self) -> None:
        if (mark := self._sketch.selection) is not None:
            self._sketch.change_selection(replace(mark, outline=replace(mark.outline, name=self.name.text().strip())))

    def visit(self, index: int) -> None:
        self._sketch.select(index)
        bounds, camera = self._sketch.marks[index].bounds, self._canvas.destination
        if not bounds.overlaps(camera.view):
            fitted = camera.fitted(bounds)
            self._canvas.look(replace(fitted, zoom=min(camera.zoom, VIEW_SHARE * fitted.zoom)), glide=True)


def _title(mark: Mark, mpp: float | None, reviewer: str) -> str:
    shape = mark.outline.shape
    kind = "Outline" if mark.has_area else "Length" if shape.length else "Point"
    use = mark.meaning
    author = mark.author if mark.author != reviewer else None
    return " · ".join(filter(None, (mark.outline.name or kind, author, size_text(shape, mpp), use)))
