"""One entry in a slide's history: a reviewer's decision, a later comment on it, or its undoing."""

import uuid
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum

from slidelight.reviews.question import Question


class Decision(StrEnum):
    AGREED = "agreed"
    OVERRIDDEN = "overridden"
    CALLED = "called"
    """The reviewer's own call, where the model made none or was hidden."""
    NOT_APPLICABLE = "not applicable"
    """The question cannot be asked of this slide, as of a control or another organ."""
    CONSENSUS = "consensus"
    """What reviewers who disagreed settled on. With no class, they found the question not applicable."""
    DEFERRED = "deferred"
    UNDONE = "undone"


def new_id() -> str:
    """Return an id that no other row has, on any computer."""
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Review:
    slide_fingerprint: str
    decision: Decision
    label: str | None
    """The class that the reviewer settled on, if any."""
    reviewer: str
    comment: str
    time: datetime
    blinded: bool = False
    """The model was hidden when the decision was made."""
    model_identity: str | None = None
    """The model that was shown, if one was."""
    model_name: str | None = None
    prediction: str | None = None
    """That model's call, if it made one."""
    seen_share: float | None = None
    """How much of the analysed tissue had been on screen at diagnostic magnification."""
    unseen_regions: int | None = None
    """How many suspicious regions had not."""
    model_question: Question | None = None
    """The question of the model that was open, shown or not."""
    id: str = field(default="", compare=False)
    """Given as the entry is saved."""
    amends: str | None = None
    """The id of the decision that this entry comments on or undoes."""
    settles: str | None = None
    """The ids of the decisions that a consensus takes the place of, with spaces between them."""

    @property
    def question(self) -> Question:
        return self.model_question or Question(() if self.label is None else (self.label,))

    @property
    def is_signed(self) -> bool:
        return self.decision not in (Decision.DEFERRED, Decision.UNDONE)

    @property
    def is_consensus(self) -> bool:
        return self.decision == Decision.CONSENSUS

    @property
    def answer(self) -> str:
        """The class or, where there is none, the decision."""
        if self.label is not None:
            return self.label
        return Decision.NOT_APPLICABLE if self.is_consensus else self.decision

    @property
    def said(self) -> str:
        """Who gave which answer: `Ada: tumor`."""
        return ": ".join(filter(None, ("Consensus" if self.is_consensus else self.reviewer, self.answer)))

    @property
    def summary(self) -> str:
        """The decision in words. Its class is always the reviewer's, never the model's."""
        if self.decision == Decision.CALLED and self.question.is_classless:
            return self.answer.capitalize()
        if self.decision == Decision.OVERRIDDEN and self.label:
            return f"Changed to {self.label}"
        return self.decision.capitalize() + (f": {self.answer}" if self.label or self.is_consensus else "")

    def commented(self, comment: str) -> "Review":
        """Return the entry that gives this decision another comment."""
        return replace(self, comment=comment, time=datetime.now(UTC), amends=self.id)

    def undone(self) -> "Review":
        """Return the entry that takes this decision back."""
        return replace(self.commented(""), decision=Decision.UNDONE)
