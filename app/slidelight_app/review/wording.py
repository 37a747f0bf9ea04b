"""Predictions, reviews and failures in a few words, with the colour role to show them in."""

from collections.abc import Sequence

from slidelight.bags.sources import Source
from slidelight.core.errors import FileError, SlidelightError
from slidelight.reviews.case import Case
from slidelight.reviews.cases import model_summary, reviewer_summary
from slidelight.tasks.prediction import Prediction
from slidelight_app.review.shown import ListedSlide, OpenModel

HIDDEN = "Hidden until you call it"


def prediction_text(prediction: Prediction | None) -> tuple[str, str]:
    """None stands for one that is hidden. Only a call comes with its probability."""
    if prediction is None:
        return HIDDEN, "muted"
    if (name := prediction.prediction) is None:
        return "Unlike the training slides", "warning"
    if prediction.uncertain:
        return f"Uncertain: leans to {name}", "warning"
    if name not in prediction.probabilities:  # A risk group, or a number.
        return prediction.brief, "text"
    return prediction.brief, "accent" if prediction.is_finding else "muted"


def review_text(slide: ListedSlide) -> tuple[str, str]:
    """Return the reviewer's own decision or, where they have none, the others'."""
    own, sign_offs = slide.review, slide.sign_offs
    if sign_offs.is_disputed:
        return f"Disputed: {', '.join(review.answer for review in sign_offs.signed)}", "danger"
    if consensus := sign_offs.consensus:
        return f"✓ {consensus.said}", "good"
    if own is None:
        return sign_offs.answers, "muted"
    return (f"✓ {own.summary}", "good") if own.is_signed else (own.summary, "warning")


def case_text(
    slides: Sequence[ListedSlide],
    model: OpenModel | None,
    whole: Case | None = None,
    reviewer: str = "",
    patient_answer: Prediction | None = None,
) -> list[tuple[str, str]]:
    """Return a line for what the reviewer says of a case, and one for what the model does.

    `whole` adds its sign-off, and its slides that are not in the worklist.
    """
    negative = whole.negative if whole else model.model.card.negative if model else None
    members = whole.slides if whole else slides
    disputed = sum(slide.sign_offs.is_disputed for slide in members)
    reviews = (
        [one.review_by(reviewer) for one in whole.slides]
        if whole
        else [one.sign_offs.consensus or one.review for one in slides]
    )
    summary, signed = reviewer_summary(reviews, negative), whole.sign_offs.by(reviewer) if whole else None
    if disputed:
        lines = [(f"{disputed} disputed · You: {summary}", "danger")]
    elif whole and signed and signed.is_signed:
        lines = [
            ("Changed since sign-off", "warning")
            if whole.changes_since(signed)
            else (f"✓ Signed off: {summary}", "good")
        ]
    else:
        lines = [(f"Deferred · You: {summary}", "warning") if signed else (f"You: {summary}", "text")]
    if any(slide.sign_offs.is_unreadable for slide in slides):
        lines = []
    if model is not None:
        is_hidden = any(slide.blinded for slide in slides)
        said = HIDDEN.lower() if is_hidden else model_summary([slide.prediction for slide in members], negative)
        lines.append((f"Model: {prediction_text(patient_answer)[0] if patient_answer else said}", "muted"))
    return lines


def cause_of(error: SlidelightError, source: Source) -> str:
    """Return an error's message without the slide's path, for a place that already names the slide."""
    if isinstance(error, FileError) and error.path == source.path:
        return error.cause[:1].upper() + error.cause[1:]
    return str(error)
