"""The card that floats over the slide while the brush is in use: the classes, the width and the eraser."""

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QListWidget, QListWidgetItem

from slidelight.reviews.marks import class_colour
from slidelight.reviews.question import Question
from slidelight_app.review.class_chooser import ClassChooser
from slidelight_app.ui.fields import Choice
from slidelight_app.ui.swatch import swatch
from slidelight_app.ui.widgets import GAP, action, column, frame, label, leave_focus, row, slider, tool_button
from slidelight_app.viewer import hud
from slidelight_app.viewer.canvas import Canvas

WIDTHS_PX = (6, 9, 13, 19, 28, 40, 58, 84, 120, 175)
ROWS_SHOWN = 6
LEGEND_LINES = 5
CARD_CHARACTERS = 33


class BrushPanel(QFrame):
    def __init__(self, canvas: Canvas, classes: ClassChooser, eraser: QAction) -> None:
        super().__init__(canvas)
        self._canvas, self._classes = canvas, classes
        self._listed: tuple[Question, list[Question]] | None = None
        self.questions = Choice[Question | None]({}, "The classes to mark")
        self.questions.activated.connect(self._ask)
        self.rows = QListWidget()
        self.rows.setAccessibleName("Class")
        self.rows.setToolTip("The class that the brush paints (Shift+C takes the next)")
        self.rows.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.rows.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.rows.currentTextChanged.connect(classes.choose)
        self.new_class = QLineEdit(placeholderText="Name a class…")
        self.new_class.setAccessibleName("Name of a new class")
        self.new_class.editingFinished.connect(self._add_class)
        self.new_class.returnPressed.connect(canvas.setFocus)
        self._remove = action(self, "Remove the chosen class", classes.remove_class, icon_name="delete")
        self._naming = frame(row(self.new_class, tool_button(self._remove), gap=2))
        self.size_slider = slider("Width of the brush", 0, len(WIDTHS_PX) - 1, len(WIDTHS_PX) // 2, canvas.update)
        self.size_slider.setToolTip("Width of the brush (comma and full stop)")
        width = row(label("Width", "muted"), self.size_slider, tool_button(eraser), gap=6, grow=1)
        self.setLayout(column(self.questions, self.rows, self._naming, width, margin=GAP, gap=4))
        self.setProperty("role", "card")
        self.setAccessibleName("Brush")
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.setFixedWidth(CARD_CHARACTERS * self.fontMetrics().averageCharWidth())
        leave_focus(self)
        canvas.installEventFilter(self)
        classes.changed.connect(self.refresh)
        self.hide()

    def width_px(self) -> int:
        return WIDTHS_PX[self.size_slider.value()]

    def widen(self, steps: int) -> None:
        self.size_slider.setValue(self.size_slider.value() + steps)

    def refresh(self) -> None:
        classes, question = self._classes, self._classes.question
        if self.isHidden():
            return
        with QSignalBlocker(self.rows):
            if self._listed != (listed := (question, classes.questions)):
                self._listed = listed
                self._list(*listed)
            self.rows.setCurrentRow(question.classes.index(classes.label) if classes.label else -1)
        self.questions.choose(question if question.classes else None)
        self._naming.setVisible(classes.is_free)
        self._remove.setEnabled(bool(question.classes))
        self._place()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter and the arrows stop here: on the slide beneath, they would start a stroke."""
        event.accept()

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _list(self, question: Question, questions: list[Question]) -> None:
        titles: dict[Question | None, str] = {
            one: "The model’s classes" if one == self._classes.model_question else str(one) for one in questions
        }
        self.questions.offer({**titles, None: "Name new classes"})
        self.rows.clear()
        for name in question.classes:
            self.rows.addItem(QListWidgetItem(swatch(class_colour(question, name)), name))
        self.rows.setVisible(bool(question.classes))
        height = self.rows.sizeHintForRow(0) * min(self.rows.count(), ROWS_SHOWN)
        self.rows.setFixedHeight(height + 2 * self.rows.frameWidth())

    def _ask(self) -> None:
        self._classes.ask(self.questions.value or Question())
        (self._canvas if self._classes.label else self.new_class).setFocus()

    def _add_class(self) -> None:
        text = self.new_class.text()
        self.new_class.clear()
        self._classes.add_classes(text)

    def _place(self) -> None:
        """It sits above the scale bar and, in a narrow pane, above the legend too."""
        self.adjustSize()
        is_narrow = self._canvas.width() < self.width() + hud.LEGEND_PX + 2 * hud.PAD + 3 * hud.EDGE
        above = self.fontMetrics().height() * (1 + LEGEND_LINES * is_narrow) + hud.PAD + 2 * hud.EDGE
        self.move(hud.EDGE, max(0, self._canvas.height() - above - self.height()))
