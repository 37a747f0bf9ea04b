"""The open slide's name, and what the model says of it."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QWidget

from slidelight.core.errors import ScaleError
from slidelight.core.text import counted, listed
from slidelight.tasks.prediction import Prediction, Status, percent
from slidelight_app.review.clinical_details import details_text
from slidelight_app.review.patients import ShownPatient
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.review.wording import cause_of, prediction_text
from slidelight_app.ui.parts import ElidedLabel
from slidelight_app.ui.theme import colour
from slidelight_app.ui.widgets import MARGIN, button, column, label, plain_tip, show_text

MAX_BARS = 4
BAR_PX = 4


class PredictionPanel(QWidget):
    model_wanted = Signal()
    scale_wanted = Signal()
    analysis_wanted = Signal()
    details_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.name, self.headline = ElidedLabel(role="heading"), label(role="title", wrap=True)
        self.explanation, self.notes = label(role="muted", wrap=True), label(role="warning", wrap=True)
        self.question, self.meaning, self.alone = (
            label(role="muted", wrap=True),
            label(role="muted", wrap=True),
            label(wrap=True),
        )
        self.bars = _Bars()
        self._patient: ShownPatient | None = None
        self.details_button = button("Clinical details…", self.details_wanted.emit)
        self.details_button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.model_button = button("Open a model…", self.model_wanted.emit, icon_name="model")
        self.scale_button = button("Enter the scale…", self.scale_wanted.emit, icon_name="ruler")
        self.analyse_button = button("Analyse", self.analysis_wanted.emit, icon_name="play")
        self.show_anyway = QCheckBox("Show its scores anyway")
        self.show_anyway.setToolTip("Show this slide’s probabilities, heatmap and regions, although they mean little")
        self.show_anyway.clicked.connect(self._show_unfamiliar)
        self._slide: ReviewedSlide | None = None
        self.is_teaching = False
        buttons = self.details_button, self.show_anyway, self.model_button, self.scale_button, self.analyse_button
        title = column(self.name, self.question, self.headline, gap=0)
        self.items = column(
            title, self.bars, self.explanation, self.meaning, self.alone, self.notes, *buttons, margin=MARGIN
        )
        """The panels of teaching and of layers add themselves below."""
        self.setLayout(self.items)

    def present(self, slide: ReviewedSlide | None) -> None:
        self._slide, self._patient = slide, self._patient if slide is self._slide else None
        self.name.setText(slide.source.name if slide else "")
        self._show_answer()
        info = slide.info if slide else None
        lacks_scale = info is not None and info.scale.mpp is None
        self.model_button.setVisible(
            slide is not None and slide.model is None and not (slide.unreadable or self.is_teaching)
        )
        self.scale_button.setVisible(lacks_scale)
        self.analyse_button.setText("Try again" if slide and (slide.error or slide.unreadable) else "Analyse")
        self.analyse_button.setVisible(
            slide is not None and not lacks_scale and bool(slide.is_stopped or slide.error or slide.unreadable)
        )

    def present_patient(self, patient: ShownPatient | None) -> None:
        """Where the open slide is one of a patient's several, their answer leads if the model learnt from patients."""
        if patient != self._patient:
            self._patient = patient
            self._show_answer()

    def _show_answer(self) -> None:
        slide = self._slide
        result = slide.result if slide else None
        headline, explanation = _state(slide) if slide else ("No slide", "")
        if self.is_teaching and slide and not slide.unreadable:  # The map is not the open model's, so nor is this.
            headline, explanation, result = "", "", None
        is_unfamiliar = result is not None and result.status == Status.UNFAMILIAR
        self.show_anyway.setVisible(is_unfamiliar)
        self.show_anyway.setChecked(slide is not None and slide.shows_unfamiliar)
        answer: Prediction | None = None if is_unfamiliar and not self.show_anyway.isChecked() else result
        notes, whose, alone = result.notes if result else (), "", ""
        if slide and slide.model and result and (patient := self._patient):
            whose = f"Patient {patient.name}, from {counted(len(patient.entries), 'slide')}"
            if slide.model.model.card.per_patient and patient.answer and patient.answer.prediction:
                answer, notes = patient.answer, tuple(dict.fromkeys((*patient.answer.notes, *notes)))
                headline, explanation = _answer_text(answer)
                alone = f"This slide alone: {prediction_text(result)[0]}"
            else:
                whose, alone = "", f"{whose}: {patient.waiting or prediction_text(patient.answer)[0]}"
        question, meaning = self._show_details(answer)
        texts = {self.question: "\n".join(filter(None, (whose, question))), self.meaning: meaning, self.alone: alone}
        texts |= {self.headline: headline, self.explanation: explanation, self.notes: "\n".join(notes)}
        for widget, text in texts.items():
            show_text(widget, text)
        self.bars.present(answer)

    def _show_details(self, answer: Prediction | None) -> tuple[str, str]:
        """Offer a model its covariates. Return what the answer is of, and what it means."""
        slide = self._slide
        card = slide.model.model.card if slide and slide.model and answer else None
        self.details_button.setVisible(bool(card and card.clinical))
        if not (slide and card and answer):
            return "", ""
        from slidelight.models.meaning import meaning_of

        question = card.task.question if card.task.quantity else ""
        if card.clinical:
            used = details_text(card.clinical.covariates, slide.cells)
            question = ", ".join(filter(None, (question, f"with {used}" if used else "from the image alone")))
            self.details_button.setText("Change the clinical details…" if used else "Add clinical details…")
            self.details_button.setToolTip(plain_tip(f"The model can also use {listed(card.clinical.names)}"))
        return _capitalised(question), meaning_of(card, answer)

    def _show_unfamiliar(self, shown: bool) -> None:
        if self._slide is not None:
            self._slide.shows_unfamiliar = shown
            self._slide.changed.emit()


def _state(slide: ReviewedSlide) -> tuple[str, str]:
    """Return a headline, and a sentence to go with it."""
    if slide.unreadable:
        return "Cannot be read", cause_of(slide.unreadable, slide.source)
    if isinstance(slide.error, ScaleError):
        return "Scale needed", "Slidelight never guesses a slide’s scale. Enter it to analyse this slide."
    if slide.error:
        return "Not analysed", cause_of(slide.error, slide.source)
    if slide.model is None:
        return "No model yet", "Open or train a model to see a prediction and a heatmap."
    if slide.is_blinded:
        return "Blinded", "The prediction and the heatmap stay hidden until you make your own call."
    if slide.provisional and slide.provisional.done:
        return "Analysing…", "The heatmap and regions are provisional. The model makes no call until it has finished."
    if (result := slide.result) is None:
        return "Not analysed" if slide.is_stopped else "Analysing…" if slide.is_waiting else " ", ""
    if result.prediction is None and not slide.shows_unfamiliar:
        return "No prediction", ""
    return _answer_text(result)


def _answer_text(answer: Prediction) -> tuple[str, str]:
    numbers = "" if answer.probabilities else f"{_capitalised(answer.chances)}."  # It has no bars.
    if answer.doubt and answer.prediction:
        return answer.doubt.words, f"It leans to {answer.prediction}. {numbers}".strip()
    return answer.prediction or "No prediction", numbers


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


class _Bars(QWidget):
    """The probabilities of the likeliest classes."""

    def __init__(self) -> None:
        super().__init__()
        self._chances: list[tuple[str, float]] = []
        self._called: str | None = None

    def present(self, result: Prediction | None) -> None:
        chances = result.probabilities if result else {}
        likeliest = sorted(chances, key=lambda name: -chances[name])[:MAX_BARS]
        self._chances = [(name, chance) for name, chance in chances.items() if name in likeliest]
        self._called = result.prediction if result and result.status == Status.OK else None
        self.setAccessibleName(result.summary if result else "")
        self.setToolTip(plain_tip(result.summary) if result else "")
        self.setFixedHeight(len(self._chances) * self._row_px)
        self.setVisible(bool(chances))
        self.update()

    @property
    def _row_px(self) -> int:
        return self.fontMetrics().height() + BAR_PX + 7

    def paintEvent(self, _: QPaintEvent) -> None:
        metrics = self.fontMetrics()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, (name, chance) in enumerate(self._chances):
                line = QRectF(0, index * self._row_px, self.width(), metrics.height())
                painter.setPen(colour("text" if name == self._called else "muted"))
                painter.drawText(line, metrics.elidedText(name, Qt.TextElideMode.ElideRight, self.width() - 50))
                painter.drawText(line, Qt.AlignmentFlag.AlignRight, percent(chance))
                painter.setPen(Qt.PenStyle.NoPen)
                for role, share in (("hover", 1.0), ("accent" if name == self._called else "muted", chance)):
                    painter.setBrush(colour(role))
                    painter.drawRoundedRect(QRectF(0, line.bottom() + 2, share * self.width(), BAR_PX), 2, 2)
