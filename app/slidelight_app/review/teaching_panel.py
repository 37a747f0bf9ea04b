"""Where the teaching of a new model stands, and the dialog that saves it."""

from collections.abc import Callable, Collection, Sequence

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from slidelight.core.text import counted
from slidelight.mil.marked_tiles import EITHER
from slidelight_app.review.live_features import LiveFeatures
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.ui.dialogs import QuestionDialog
from slidelight_app.ui.fields import form
from slidelight_app.ui.widgets import GAP, button, column, frame, label, plain_caption, row, show_text

Do = Callable[[], object]


class TeachingPanel(QWidget):
    def __init__(self, start: Do, stop: Do, save: Do, retry: Do) -> None:
        super().__init__()
        self.start_button = button("Teach one by marking", start, icon_name="brush", tip="It needs no labelled slides")
        self.save_button = button("Save as a model…", save, primary=True)
        self.stop_button = button("Close", stop, tip="Stop teaching. Your marks are kept.")
        self.retry_button = button("Try again", retry, icon_name="play")
        self.state, self.problem = label(role="muted", wrap=True), label(role="warning", wrap=True)
        buttons = row(self.save_button, self.stop_button, grow=0)
        items = label("Teaching a new model", "heading"), self.state, self.problem, self.retry_button, buttons
        self._card = frame(column(*items, margin=GAP + 2), "card")
        self.setLayout(column(self.start_button, self._card))

    def present(self, slide: ReviewedSlide | None, features: LiveFeatures | None, slides: int, is_ready: bool) -> None:
        """There are `features` only while teaching. `slides` have marks."""
        can_start = features is None and slide is not None and slide.model is None and slide.info is not None
        self.start_button.setVisible(can_start)
        self._card.setVisible(features is not None)
        self.setVisible(can_start or features is not None)
        self.save_button.setEnabled(is_ready)
        if features is not None:
            show_text(self.state, "" if features.problem else _state(slide, features, slides))
            show_text(self.problem, features.problem)
            self.retry_button.setVisible(bool(features.problem and slide and slide.info and slide.info.scale.mpp))


def _state(slide: ReviewedSlide | None, features: LiveFeatures, slides: int) -> str:
    if slide is None or slide.tiles is None:
        return "Open a slide to mark."
    found, share = slide.class_map, features.held.known.mean() if features.held else 0
    if found and found.maps:
        advice = f"The map follows your marks on {counted(slides, 'slide')}. Mark where it is wrong."
    elif found and found.classes:
        advice = f"Now mark a little of a class other than {found.classes[0]}."
    else:
        advice = "Mark a little tissue of two or more classes, and the map follows."
    return advice + (f" Reading the tissue: {int(100 * share)}%." if share < 1 else "")


class SaveModelDialog(QuestionDialog):
    """Asks for a name, and for what decides a slide's call."""

    def __init__(self, parent: QWidget, classes: Sequence[str], save: Callable[[str, Collection[str]], object]) -> None:
        from slidelight.training.tile_classifier import usual_background

        name, rule = QLineEdit(", ".join(classes)), label(wrap=True)
        boxes = {own: QCheckBox(plain_caption(own)) for own in classes}
        note = "The model is not tested. Test it on labelled slides, on the Train page, before you rely on it."
        choice = column(label("What should it look for?", "heading"), *boxes.values(), rule)
        items = form(("Name", name)), choice, label(note, "muted", wrap=True)
        super().__init__(parent, "Save as a model", "Save and use it", *items)
        self.name, self.boxes, self.rule = name, boxes, rule
        rule.setMinimumHeight(3 * rule.fontMetrics().height())
        for own, box in boxes.items():
            box.setChecked(own not in usual_background(classes))
            box.toggled.connect(self._explain)
        name.selectAll()
        self.accepted.connect(lambda: save(name.text(), self._those(ticked=False)))
        self._explain()

    def _those(self, *, ticked: bool) -> list[str]:
        return [own for own, box in self.boxes.items() if box.isChecked() == ticked]

    def _explain(self) -> None:
        findings, background = self._those(ticked=True), EITHER.join(self._those(ticked=False))
        self.accept_button.setEnabled(bool(findings))
        if not findings:
            text = "Tick at least one class."
        elif not background:
            text = "A slide is called by the class that covers most of it. To find a little of one, tick only that."
        else:
            called = findings[0] if len(findings) == 1 else "the most extensive of these"
            text = f"A slide is called {called} if its map clearly shows some, and otherwise “{background}”."
        self.rule.setText(text)
