"""What models said of reviewed slides. A blinded read holds no model's call, so that is kept apart from it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from slidelight.core.aliases import resolved
from slidelight.reviews.database import changing_reviews, decoding, reading_reviews
from slidelight.reviews.question import Question
from slidelight.reviews.review import Review, new_id
from slidelight.reviews.schema import question_from, question_text
from slidelight.reviews.store import append_entry, slide_rows


class ModelCall(NamedTuple):
    identity: str
    name: str
    question: Question
    call: str | None
    """None where the model was uncertain, or found the slide unfamiliar."""


def note_calls(calls: Mapping[str, ModelCall]) -> None:
    """Keep what a model says of the slides with these fingerprints, unless that is kept already."""
    now = datetime.now(UTC).isoformat()
    with changing_reviews() as database:
        for slide, said in calls.items():
            earlier = {row["model_identity"]: row["prediction"] for row in slide_rows(database, "model_calls", slide)}
            if (said.identity, said.call) not in earlier.items():
                row = {"slide_fingerprint": slide, "id": new_id(), "time": now, "prediction": said.call}
                model = {"model_identity": said.identity, "model_name": said.name}
                append_entry(database, "model_calls", row | model | {"model_question": question_text(said.question)})


def stored_calls() -> dict[str, list[ModelCall]]:
    """Return each slide's noted calls, oldest first."""
    calls, question = defaultdict(list), cache(question_from)
    with reading_reviews() as database, decoding():
        for row in database.execute("SELECT * FROM model_calls ORDER BY position, id").fetchall():
            asked = question(row["model_question"]) or Question()
            said = ModelCall(row["model_identity"], row["model_name"], asked, row["prediction"])
            calls[resolved(row["slide_fingerprint"])].append(said)
    return dict(calls)


def calls_shown(history: Iterable[Review]) -> list[ModelCall]:
    """Return the calls that were on screen as decisions were made."""
    return [
        ModelCall(entry.model_identity, entry.model_name or "", entry.question, entry.prediction)
        for entry in history
        if entry.model_identity
    ]
