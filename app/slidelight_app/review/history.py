"""The History tab: every decision on the open slide, with its comments and undoings, the latest first."""

from PySide6.QtWidgets import QPlainTextEdit

from slidelight.reviews.review import Decision, Review
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.review.session import ReviewSession, question_of


class History(QPlainTextEdit):
    def __init__(self, session: ReviewSession) -> None:
        super().__init__(readOnly=True)
        self._session = session
        self.setAccessibleName("History")
        self.setProperty("role", "plain")

    def present(self, slide: ReviewedSlide | None) -> None:
        self.setPlaceholderText("" if self._session.problem else "No decisions yet.")
        entries = self._session.history(slide.fingerprint, slide.model) if slide else []
        question = question_of(slide.model) if slide else None
        texts = [_text(entry, is_asked=bool(question and question.covers(entry.question))) for entry in entries]
        if (text := "\n\n".join(reversed(texts))) != self.toPlainText():
            self.setPlainText(text)


def _text(entry: Review, *, is_asked: bool) -> str:
    if entry.decision == Decision.UNDONE:
        title = "Consensus taken back" if entry.settles else f"Undone: {entry.label}" if entry.label else "Undone"
    else:
        title = "Comment changed" if entry.amends else entry.summary + " (blinded)" * entry.blinded
    said = f"said {entry.prediction}" if entry.prediction else "made no call"
    lines = (
        title,
        f"{entry.reviewer}, {entry.time.astimezone():%d %b %Y %H:%M}",
        f"Question: {entry.question}" if entry.question.is_complete and not is_asked else "",
        f"The model ({entry.model_name}) {said}" if entry.model_name and entry.label and not entry.amends else "",
        f"“{entry.comment}”" if entry.comment else "",
    )
    return "\n".join(filter(None, lines))
