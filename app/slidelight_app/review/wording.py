"""Predictions, reviews and failures in a few words, with the colour role to show them in."""

from collections.abc import Sequence

from slidelight.bags.sources import Source
from slidelight.errors import FileError, SlidelightError
from slidelight.results.result import Status, percent
from slidelight.reviews.cases import case_summary
from slidelight.reviews.review import Decision, Review
from slidelight_app.review.shown import ListedSlide

HIDDEN = "Hidden until you call it"


def prediction_text(slide: ListedSlide) -> tuple[str, str]:
    verdict = slide.verdict
    if slide.error is not None:
        return slide.error, "danger"
    if verdict is None:
        return HIDDEN, "muted"
    if verdict.prediction is None:
        return "Unfamiliar: no prediction", "warning"
    call = f"{verdict.prediction} {percent(verdict.probabilities[verdict.prediction])}"
    if verdict.status == Status.UNCERTAIN:
        return f"Uncertain: {call}", "warning"
    return call, "accent" if verdict.is_finding else "muted"


def review_text(review: Review | None) -> tuple[str, str]:
    if review is None:
        return "", "muted"
    if review.decision == Decision.DEFERRED:
        return review.summary, "warning"
    return f"✓ {review.summary}", "good"


def case_text(slides: Sequence[ListedSlide]) -> tuple[str, str]:
    """Return what the model says of a case, and how far its review has come."""
    blinded = any(slide.blinded for slide in slides)
    labels = [slide.review.label for slide in slides if slide.review and slide.review.label is not None]
    signed = f"{len(labels)} of {len(slides)} signed off" + (f": {', '.join(sorted(set(labels)))}" if labels else "")
    return HIDDEN if blinded else case_summary([slide.verdict for slide in slides]), signed


def cause_of(error: SlidelightError, source: Source) -> str:
    """Return an error's message without the slide's path, for a place that already names the slide."""
    if isinstance(error, FileError) and error.path == source.path:
        return error.cause[:1].upper() + error.cause[1:]
    return str(error)
