"""What a slide's history comes to: each reviewer's present decision on one question, and any consensus."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from slidelight.results.result import Result
from slidelight.reviews.question import Question
from slidelight.reviews.review import Decision, Review
from slidelight.tasks.prediction import Prediction, Status


def model_call(said: Prediction | Result | None) -> str | None:
    """Return the class that a reviewer can agree with. A model that only leans to one has made no call."""
    return said.prediction if said is not None and said.status == Status.OK else None


@dataclass(frozen=True)
class SignOffs:
    reviews: tuple[Review, ...] = ()
    """One for each reviewer, the latest last, and then any consensus."""
    is_unreadable: bool = False
    """The database could not be read, so there may be decisions that are not here."""
    is_withheld: bool = False
    """They are for a blinded reviewer's report, so anyone else's are not here."""

    @classmethod
    def of(cls, history: Sequence[Review], question: Question | None) -> "SignOffs":
        """A comment changes only the decision that it was written on, and an undoing brings back the one before."""
        decisions: dict[str, Review] = {}
        for entry in on_question(history, question):
            if entry.amends is None:
                label = question.spelling_of(entry.label) if question and entry.label else entry.label
                decisions[entry.id] = replace(entry, label=label)
            elif entry.decision == Decision.UNDONE:
                decisions.pop(entry.amends, None)
            elif entry.amends in decisions:
                decisions[entry.amends] = replace(decisions[entry.amends], comment=entry.comment)
        reads = [review for review in decisions.values() if not review.is_consensus]
        latest, settled = {review.reviewer: review.id for review in reads}, _settled(decisions.values())
        standing = [review for review in decisions.values() if review.is_consensus and review.id not in settled]
        return cls((*(review for review in reads if latest[review.reviewer] == review.id), *standing))

    def by(self, reviewer: str) -> Review | None:
        """Return a reviewer's own decision, which no consensus changes."""
        return next((one for one in self.reviews if one.reviewer == reviewer and not one.is_consensus), None)

    @property
    def reads(self) -> tuple[Review, ...]:
        """Each reviewer's own sign-off, whether or not a consensus has settled it."""
        return tuple(review for review in self.reviews if review.is_signed and not review.is_consensus)

    @property
    def signed(self) -> tuple[Review, ...]:
        """The sign-offs that count. A consensus takes the place of those that it settled, and of no later one."""
        settled = _settled(self.reviews)
        return tuple(review for review in self.reviews if review.is_signed and review.id not in settled)

    @property
    def consensus(self) -> Review | None:
        """The consensus, unless a decision that it did not settle contradicts it."""
        return self.reviews[-1] if self.reviews and self.reviews[-1].is_consensus and not self.is_disputed else None

    @property
    def question(self) -> Question | None:
        """The most exact of the questions that the decisions name."""
        asked = [review.model_question for review in self.reviews if review.model_question]
        return max(asked, key=lambda one: (one.is_complete, one.target), default=None)

    def settled_as(self, label: str | None, reviewer: str, comment: str) -> Review:
        """Return the entry that settles these decisions. `reviewer` is whoever writes the consensus down."""
        ids = " ".join(sorted({review.id for review in self.reviews} | _settled(self.reviews)))
        slide, now, question = self.reviews[0].slide_fingerprint, datetime.now(UTC), self.question
        return Review(slide, Decision.CONSENSUS, label, reviewer, comment, now, model_question=question, settles=ids)

    @property
    def is_disputed(self) -> bool:
        return len({review.answer.casefold() for review in self.signed}) > 1

    @property
    def label(self) -> str | None:
        """The class of the consensus, or that everyone who signed the slide off gave it."""
        last = self.signed[-1] if self.signed and not self.is_disputed else None
        return last.label if last and not last.question.is_classless else None

    @property
    def answers(self) -> str:
        """Who said what: `Ada: tumor; Ben: normal`."""
        return "; ".join(review.said for review in self.reviews)

    def beside(self, model_identity: str, said: Prediction | Result | None) -> "SignOffs":
        """Return the decisions as they stand beside a model's prediction, which is None until there is one.

        Agreeing and overriding are about the prediction that was reviewed. Beside any other, the class is just a call.
        """

        def restated(review: Review) -> Review:
            is_same = review.model_identity == model_identity and (not said or review.prediction == model_call(said))
            stays = is_same or review.label is None or review.is_consensus
            return review if stays else replace(review, decision=Decision.CALLED)

        return replace(self, reviews=tuple(map(restated, self.reviews)))

    def anonymised(self) -> "SignOffs":
        """The comments go too, since free text can name anyone."""
        return replace(self, reviews=tuple(replace(review, reviewer="", comment="") for review in self.reviews))


NO_SIGN_OFFS = SignOffs()


def _settled(reviews: Iterable[Review]) -> set[str]:
    return {name for review in reviews for name in (review.settles or "").split()}


def on_question(history: Sequence[Review], question: Question | None) -> list[Review]:
    """Return the entries that answer a question.

    With no model to ask one, those are the calls made with none, and the answers to the slide's last question.
    """
    if question is not None:
        return [entry for entry in history if question.covers(entry.question)]
    asked = [entry.model_question for entry in history if entry.model_question]
    return [entry for entry in history if not entry.model_question or asked[-1].covers(entry.model_question)]


@dataclass(frozen=True)
class Reviewer:
    name: str
    is_blinded: bool = False

    def is_blind_to(self, history: Sequence[Review], question: Question | None) -> bool:
        """Whether the model and the other reviewers are still hidden. Undoing a call cannot unsee them."""
        return self.is_blinded and not any(
            entry.reviewer == self.name and entry.label is not None for entry in on_question(history, question)
        )

    def visible(self, history: Sequence[Review], question: Question | None) -> list[Review]:
        """Return the entries that may be shown. Answers to a question that is still hidden would give it away."""
        if not self.is_blinded:
            return list(history)
        revealed = [] if self.is_blind_to(history, question) else on_question(history, question)
        return [
            entry if entry in revealed else replace(entry, model_name=None, prediction=None, unseen_regions=None)
            for entry in history
            if entry in revealed or entry.reviewer == self.name
        ]
