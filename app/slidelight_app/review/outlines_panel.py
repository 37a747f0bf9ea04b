"""The list of a slide's marks, with the name, colour, use and origin of the selected one."""

from dataclasses import replace
from datetime import UTC, datetime

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListView, QWidget

from slidelight.reviews.marks import DEFAULT_COLOUR, USE_NAMES, VERDICTS, Colour, Mark, Use, size_text
from slidelight.reviews.review import new_id
from slidelight_app.review.class_chooser import ClassChooser
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.review.session import ReviewSession, question_of
from slidelight_app.ui.dialogs import ask_text
from slidelight_app.ui.fields import Choice
from slidelight_app.ui.swatch import swatch
from slidelight_app.ui.theme import colour
from slidelight_app.ui.widgets import MARGIN, action, column, frame, label, plain_tip, row, show_text, tool_button
from slidelight_app.viewer.canvas import Canvas
from slidelight_app.viewer.outline_editor import Sketch

HINT = (
    "Draw with the tools above the slide, or drop a QuPath, ASAP or Aperio file on it. "
    "An outline can mark tissue as a class, limit the analysis, or add tissue that was missed."
)
COLOURS = {
    DEFAULT_COLOUR: "Cyan",
    (255, 235, 0): "Yellow",
    (0, 200, 70): "Green",
    (40, 90, 255): "Blue",
    (240, 30, 30): "Red",
    (0, 0, 0): "Black",
    (255, 255, 255): "White",
}
VIEW_SHARE = 0.7


class OutlinesPanel(QWidget):
    refreshed = Signal()

    def __init__(self, sketch: Sketch, canvas: Canvas, session: ReviewSession) -> None:
        super().__init__()
        self.sketch, self._canvas, self._session = sketch, canvas, session
        """The marks of the pane that was last drawn in."""
        self.classes = ClassChooser(sketch, session)
        self.classes.setParent(self)
        self._edited: Mark | None = None
        self._titles, self._hint = _Titles(self, sketch), label(HINT, "muted", wrap=True)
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
        self.name.editingFinished.connect(lambda: self._restyle(name=self.name.text().strip()))
        self.name.returnPressed.connect(lambda: self._canvas.setFocus())
        self.colour = Choice[Colour]({}, "Colour of the outline")
        self.colour.setMinimumContentsLength(5)
        self.colour.activated.connect(lambda: self._restyle(colour=self.colour.value))
        self.use = Choice[tuple[Use, str | None]]({}, "Use of the outline")
        self.use.activated.connect(self._use_chosen)
        self.origin = label(role="muted", wrap=True)
        delete = action(self, "Delete the outline", lambda: self.sketch.delete_selection(), icon_name="delete")
        naming = row(self.name, self.colour, tool_button(delete), gap=4, grow=0)
        self._editor = frame(column(naming, self.use, self.origin, gap=4))
        self.setLayout(column(self._hint, self.rows, self._editor, margin=MARGIN, gap=4))
        sketch.changed.connect(self.refresh)
        self.refresh()

    def present(self, slide: ReviewedSlide | None) -> None:
        if slide is not None:
            self.classes.follow_model(question_of(slide.model))
        self.refresh()

    def follow(self, sketch: Sketch, canvas: Canvas) -> None:
        """List the marks of another pane."""
        if sketch is not self.sketch:
            self.sketch.changed.disconnect(self.refresh)
            self.sketch.select(None)
            self.sketch, self._canvas = sketch, canvas
            sketch.changed.connect(self.refresh)
            self.refresh()

    @property
    def takes_a_use(self) -> bool:
        """Whether the selection is an area of a reviewer's own drawing."""
        return (mark := self.sketch.selection) is not None and mark.has_area and mark.use not in VERDICTS

    def set_use(self, use: Use) -> None:
        if (mark := self.sketch.selection) is not None and self.takes_a_use:
            self.sketch.change_selection(replace(mark, use=use, question=None, label=None))

    def set_class(self, name: str | None) -> None:
        """Mark the selection as a class, or ask for a new one. Another reviewer's outline is copied."""
        sketch, mark = self.sketch, self.sketch.selection
        if name is None and (text := ask_text(self, "A new class", "What is this tissue?")):
            self.classes.add_classes(text)
            name = self.classes.label
        if mark is not None and mark is sketch.selection and self.takes_a_use and name is not None:
            self.classes.choose(name)
            mark = replace(mark, use=Use.CLASS, question=self.classes.question, label=name, time=datetime.now(UTC))
            if mark == sketch.selection:
                pass  # It keeps its time, and so its place under later marks.
            elif mark.author == sketch.author:
                sketch.change_selection(mark)
            else:
                sketch.change(sketch.marks, [replace(mark, id=new_id())], selected=len(sketch.marks))
        self.refresh()

    def refresh(self) -> None:
        sketch, mark = self.sketch, self.sketch.selection
        self._titles.list_marks(sketch, self._canvas.info.scale.mpp if self._canvas.info else None)
        self._hint.setVisible(not sketch.marks)
        self.rows.setVisible(bool(sketch.marks))
        self.rows.setCurrentIndex(self._titles.index(-1 if sketch.selected is None else sketch.selected))
        if mark is not None:
            if mark is not self._edited:  # A running analysis refreshes the panel, and must not undo typing.
                self.name.setText(mark.outline.name)
            self._offer_choices(mark)
            show_text(self.origin, _origin(mark))
        self._edited = mark
        self._editor.setVisible(mark is not None)
        self.refreshed.emit()

    def visit(self, index: int) -> None:
        self.sketch.select(index)
        bounds, camera = self.sketch.marks[index].bounds, self._canvas.destination
        if not bounds.overlaps(camera.view):
            fitted = camera.fitted(bounds)
            self._canvas.look(replace(fitted, zoom=min(camera.zoom, VIEW_SHARE * fitted.zoom)), glide=True)

    def _offer_choices(self, mark: Mark) -> None:
        if self.use.view().isVisible() or self.colour.view().isVisible():
            return
        colours = COLOURS | {mark.colour: COLOURS.get(mark.colour, "Its own")}
        self.colour.offer(colours)
        for index, rgb in enumerate(colours):
            self.colour.setItemIcon(index, swatch(rgb))
        self.colour.choose(mark.colour)
        self.colour.setVisible(mark.use in (Use.NOTE, Use.ARROW))
        question = self.classes.question
        own = mark.label and mark.label_in(question)
        names = dict.fromkeys(filter(None, (*question.classes, own)))
        uses: dict[tuple[Use, str | None], str] = {(use, None): text for use, text in USE_NAMES.items()}
        uses |= {(Use.CLASS, name): f"This is {name}" for name in names}
        self.use.offer(uses | ({(Use.CLASS, None): "This is a new class…"} if self.classes.is_free else {}))
        self.use.choose((mark.use, own))
        self.use.setVisible(self.takes_a_use)

    def _use_chosen(self) -> None:
        use, name = self.use.value
        if use != Use.CLASS:
            self.set_use(use)
        elif name is None or name in self.classes.question.classes:
            self.set_class(name)

    def _restyle(self, *, name: str | None = None, colour: Colour | None = None) -> None:
        if (mark := self.sketch.selection) is not None:
            own = mark.outline
            outline = replace(own, name=own.name if name is None else name, colour=colour or own.colour)
            self.sketch.change_selection(replace(mark, outline=outline))


class _Titles(QAbstractListModel):
    """A line for each mark, with its colour. Those of another question are greyed."""

    def __init__(self, parent: QWidget, sketch: Sketch) -> None:
        super().__init__(parent)
        self._sketch, self._marks, self._question = sketch, sketch.marks, sketch.question
        self._mpp: float | None = None

    def list_marks(self, sketch: Sketch, mpp: float | None) -> None:
        if self._marks is not sketch.marks or (self._question, self._mpp) != (sketch.question, mpp):
            self.beginResetModel()
            self._sketch, self._marks, self._question, self._mpp = sketch, sketch.marks, sketch.question, mpp
            self.endResetModel()

    def rowCount(self, _: object = None) -> int:
        return len(self._marks)

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        if not index.isValid():
            return None
        mark, sketch = self._marks[index.row()], self._sketch
        match role:
            case Qt.ItemDataRole.DisplayRole:
                return _title(mark, self._mpp, sketch)
            case Qt.ItemDataRole.DecorationRole:
                return swatch(sketch.colour_of(mark))
            case Qt.ItemDataRole.ToolTipRole:
                return plain_tip(_origin(mark))
            case Qt.ItemDataRole.ForegroundRole if not sketch.is_shown(mark):
                return colour("muted")
        return None


def _title(mark: Mark, mpp: float | None, sketch: Sketch) -> str:
    shape, is_arrow = mark.outline.shape, mark.use == Use.ARROW
    kind = "Outline" if mark.has_area else "Arrow" if is_arrow else "Length" if shape.length else "Point"
    author, size = mark.author if mark.author != sketch.author else None, "" if is_arrow else size_text(shape, mpp)
    if mark.label is None:
        return " · ".join(filter(None, (mark.outline.name or kind, author, size, mark.meaning)))
    apart = "" if sketch.is_shown(mark) else "another question"
    return " · ".join(filter(None, (mark.outline.name, mark.meaning, apart, author, size)))


def _origin(mark: Mark) -> str:
    """Who made a mark and when, and the question that it answers."""
    made = ", ".join(filter(None, (mark.author, f"{mark.time.astimezone():%d %b %Y %H:%M}" if mark.time else "")))
    return "\n".join(filter(None, (made, f"Question: {mark.question}" if mark.question else "")))
