"""Sort every slide's history by the question that it answers, since agreement is measured for each apart."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache

from slidelight.core.aliases import resolved
from slidelight.reviews.database import decoding, reading_reviews
from slidelight.reviews.question import Question
from slidelight.reviews.review import Review
from slidelight.reviews.store import review_from

Histories = dict[str, list[Review]]
"""Each slide's entries, oldest first, by its fingerprint."""


def stored_histories(slides: Collection[str] | None = None) -> Histories:
    """Return the histories of the slides with these fingerprints or, given None, of every slide."""
    histories, owner = defaultdict(list), cache(resolved)
    wanted = None if slides is None else set(map(owner, slides))
    with reading_reviews() as database, decoding():
        for row in database.execute("SELECT * FROM reviews ORDER BY position, id").fetchall():
            slide = owner(row["slide_fingerprint"])
            if wanted is None or slide in wanted:
                histories[slide].append(review_from(row, slide))
    return dict(histories)


def by_question(histories: Mapping[str, list[Review]]) -> dict[Question, Histories]:
    """Return the entries on each question. The calls that were made with no model, and fit none, make one more."""
    asked = distinct_questions(entry.model_question for history in histories.values() for entry in history)

    @cache
    def fullest(question: Question) -> Question:
        covering = [one for one in asked if one.covers(question)]
        return covering[0] if len(covering) == 1 else question

    found: dict[Question, Histories] = defaultdict(dict)
    unasked: Histories = {}
    for slide, history in histories.items():
        own = list(map(fullest, distinct_questions(entry.model_question for entry in history)))
        for question in own:
            found[question][slide] = [entry for entry in history if question.covers(entry.question)]
        if rest := [entry for entry in history if not any(question.covers(entry.question) for question in own)]:
            unasked[slide] = rest
    labels = {entry.label.casefold(): entry.label for rest in unasked.values() for entry in rest if entry.label}
    question = fullest(Question(tuple(sorted(labels.values()))))
    for slide in unasked:
        found[question][slide] = unasked[slide]
    return dict(found)


def distinct_questions(questions: Iterable[Question | None]) -> list[Question]:
    """Leave out each question that a more exact one covers: the same classes in other capitals, or with no target."""

    def exactness(question: Question) -> tuple[object, ...]:
        return question.is_complete, bool(question.target), len(question.classes), str(question)

    kept: list[Question] = []
    for question in sorted(set(filter(None, questions)), key=exactness, reverse=True):
        if not any(one.covers(question) for one in kept):
            kept.append(question)
    return kept
