"""Record what reviewers who disagreed have settled on."""

from dataclasses import replace

from PySide6.QtWidgets import QButtonGroup, QLineEdit, QPushButton, QRadioButton, QWidget

from slidelight.reviews.question import Question
from slidelight.reviews.review import Review
from slidelight.reviews.sign_offs import SignOffs
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.review.session import ReviewSession, question_of
from slidelight_app.ui.dialogs import QuestionDialog
from slidelight_app.ui.widgets import GAP, button, column, label, plain_caption, row, set_role


class ConsensusDialog(QuestionDialog):
    """It starts with no class chosen, so that Enter alone can never settle a slide."""

    def __init__(
        self, parent: QWidget, session: ReviewSession, name: str, sign_offs: SignOffs, question: Question | None
    ) -> None:
        given = [review.label for review in sign_offs.reads if review.label]
        answers = [*dict.fromkeys([*(question.classes if question else ()), *given]), None]
        choices = [QRadioButton(plain_caption(answer or "Not applicable")) for answer in answers]
        comment = QLineEdit(placeholderText="Comment, such as who took part")
        comment.setAccessibleName("Comment")
        withdraw = button("Take back the consensus", self._take_back)
        withdraw.setAutoDefault(False)
        set_role(withdraw, "link")
        reads = column(*(label(_described(review), wrap=True) for review in sign_offs.reviews), gap=GAP // 2)
        note = label("Every read is kept. Labels, tables and reports then use the consensus.", "muted", wrap=True)
        heading = label(f"What is the consensus on “{name}”?", "heading", wrap=True)
        items = heading, reads, column(*choices), comment, note, row(withdraw, None)
        super().__init__(parent, "Consensus", "Record the consensus", *items)
        self._session, self._sign_offs, self._answers = session, sign_offs, answers
        self.comment, self.choices = comment, QButtonGroup(self)
        for number, choice in enumerate(choices):
            self.choices.addButton(choice, number)
        withdraw.setVisible(sign_offs.reviews[-1].is_consensus)
        self.accept_button.setEnabled(False)
        self.choices.idToggled.connect(lambda *_: self.accept_button.setEnabled(True))
        session.reviewer_changed.connect(self.reject)
        comment.setFocus()

    def accept(self) -> None:
        if (number := self.choices.checkedId()) >= 0:
            session, comment = self._session, self.comment.text().strip()
            session.record(self._sign_offs.settled_as(self._answers[number], session.reviewer.name, comment))
            super().accept()

    def _take_back(self) -> None:
        self._session.record(replace(self._sign_offs.reviews[-1].undone(), reviewer=self._session.reviewer.name))
        self.reject()


def _described(review: Review) -> str:
    return review.said + " (blinded)" * review.blinded + (f" · “{review.comment}”" if review.comment else "")


class ConsensusButton(QPushButton):
    """Shows beside a slide on which the reviewers disagree, or did."""

    def __init__(self, session: ReviewSession) -> None:
        super().__init__()
        self._session = session
        self._slide: ReviewedSlide | None = None
        self.clicked.connect(self._ask)

    def present(self, slide: ReviewedSlide | None) -> None:
        self._slide = slide
        is_settled = bool(slide and slide.sign_offs.consensus)
        self.setText("Change the consensus…" if is_settled else "Record the consensus…")
        self.setVisible(is_settled or bool(slide and slide.sign_offs.is_disputed))

    def _ask(self) -> None:
        if slide := self._slide:
            question = question_of(slide.model) or slide.sign_offs.question
            ConsensusDialog(self.window(), self._session, slide.source.name, slide.sign_offs, question).open()
