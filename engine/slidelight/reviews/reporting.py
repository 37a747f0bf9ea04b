"""A slide's decisions in words, for the columns of a table and for a report."""

from slidelight.results.result import Result
from slidelight.reviews.review import Decision, Review
from slidelight.reviews.sign_offs import SignOffs, model_call

REVIEW_COLUMNS = ("review", "reviewer_label", "reviewer", "comment", "reviewed_at", "blinded", "disagreement")
WITHHELD = "The reviewer is blinded, so any sign-off by someone else is left out."


def review_cells(sign_offs: SignOffs) -> dict[str, object]:
    """Return a slide's `REVIEW_COLUMNS`. Reviewers who disagree give no label, and each one's answer is listed."""
    cells: dict[str, object] = dict.fromkeys(REVIEW_COLUMNS)
    if not (reviews := sign_offs.signed or sign_offs.reviews):
        return cells | {"review": "unreadable" if sign_offs.is_unreadable else None}
    comments = [
        f"{review.reviewer}: {review.comment}" if len(sign_offs.reviews) > 1 else review.comment
        for review in sign_offs.reviews
        if review.comment
    ]
    last = reviews[-1]
    return {
        "review": "disputed" if sign_offs.is_disputed else last.answer if last.question.is_classless else last.decision,
        "reviewer_label": sign_offs.label,
        "reviewer": "; ".join(review.reviewer for review in reviews if review.reviewer),
        "comment": "; ".join(comments),
        "reviewed_at": last.time.isoformat(timespec="seconds"),
        "blinded": "; ".join("yes" if review.blinded else "no" for review in reviews),
        "disagreement": sign_offs.answers if sign_offs.is_disputed else None,
    }


def review_remark(sign_offs: SignOffs) -> str:
    """Return what a report has to say before the decisions, if anything."""
    if sign_offs.is_unreadable:
        return "The reviews could not be read, so it is not known whether this slide was signed off."
    if sign_offs.is_withheld:
        return WITHHELD
    if sign_offs.is_disputed:
        return f"The reviewers disagree ({sign_offs.answers})."
    return "" if sign_offs.reviews else "Nobody has signed this slide off."


def review_fields(sign_offs: SignOffs, result: Result | None) -> list[dict[str, str]]:
    """Return the lines of each reviewer's decision, as it stands beside a result, or with none."""
    beside = sign_offs.beside(result.model_identity if result else "", result)
    return [_fields(review, result) for review in beside.reviews]


def _fields(review: Review, result: Result | None) -> dict[str, str]:
    now = result and (result.model_identity, model_call(result))
    earlier = now and review.model_identity is not None and (review.model_identity, review.prediction) != now
    said = f"which said: {review.prediction}" if review.prediction else "which made no call"
    fields = {
        "Reviewer": review.reviewer,
        "Decision": review.summary + (", with the model hidden" if review.blinded else ""),
        "Made against": earlier and review.decision != Decision.DEFERRED and f"another model or analysis, {said}",
        "Time": f"{review.time.astimezone():%Y-%m-%d %H:%M %Z}",
        "Tissue seen": review.seen_share is not None and f"{review.seen_share:.0%} at diagnostic magnification",
        "Regions not seen": not earlier and review.unseen_regions and str(review.unseen_regions),
        "Comment": review.comment,
    }
    return {name: value for name, value in fields.items() if isinstance(value, str) and value}
