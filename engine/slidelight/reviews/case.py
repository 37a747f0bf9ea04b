"""A case as one reviewer may see it: its slides, their findings apart from the model's, and its sign-offs."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from slidelight.bags.sources import Source
from slidelight.core.errors import UsageError
from slidelight.core.groups import grouped
from slidelight.core.text import counted
from slidelight.reviews.case_store import CaseEntry, case_history, record_case_review, size_history
from slidelight.reviews.question import Question
from slidelight.reviews.review import Decision, Review
from slidelight.reviews.sign_offs import NO_SIGN_OFFS, Reviewer, SignOffs
from slidelight.reviews.sizes import NO_SIZES, ModelSizes, Quantity, Size, present_sizes
from slidelight.reviews.store import review_history
from slidelight.tasks.prediction import Prediction

ABSENT = "Slide not here"
ANONYMOUS_ERROR = "The slide could not be analysed."
EVERYONE = Reviewer("")


@dataclass(frozen=True)
class CaseSlide:
    source: Source | None
    """None for a slide of the case that was not given, whose reviews still count."""
    fingerprint: str | None
    prediction: Prediction | None = None
    error: str | None = None
    model_sizes: ModelSizes = NO_SIZES
    tissue_mm2: float | None = None
    is_hidden: bool = False
    """The reviewer is blinded to it, so it holds nothing of the model's or of other reviewers."""
    sign_offs: SignOffs = NO_SIGN_OFFS
    sizes: tuple[Size, ...] = ()

    @property
    def name(self) -> str:
        return self.source.name if self.source else ABSENT

    def review_by(self, reviewer: str) -> Review | None:
        """Return the sign-off that counts for a reviewer: a consensus, or else their own."""
        review = self.sign_offs.consensus or self.sign_offs.by(reviewer)
        return review if review and review.is_signed else None

    def size_by(self, reviewer: str, quantity: Quantity) -> Size | None:
        return next((size for size in self.sizes if (size.reviewer, size.quantity) == (reviewer, quantity)), None)

    def value_by(self, reviewer: str, quantity: Quantity) -> float | None:
        return size.value if (size := self.size_by(reviewer, quantity)) else None


@dataclass(frozen=True)
class Case:
    name: str
    slides: tuple[CaseSlide, ...]
    question: Question | None
    negative: str | None
    keys: Collection[str] = ()
    entries: tuple[CaseEntry, ...] = ()
    """Its history, as far as it may be shown."""
    patient_answer: Prediction | None = None
    """The model's, from all the slides together, where it gives one."""
    is_withheld: bool = False
    """The reviewer is blinded to anyone else's sign-off of it."""

    @classmethod
    def read(
        cls,
        name: str,
        slides: Sequence[CaseSlide],
        keys: Collection[str],
        question: Question | None,
        negative: str | None,
        viewer: Reviewer = EVERYONE,
    ) -> "Case":
        """Add what the database holds to some slides, and take away what `viewer` is blinded to.

        Two files of one scan count once. With no model's `question`, the negative class is told by its name.
        """
        copies = grouped((slide.fingerprint or number, slide) for number, slide in enumerate(slides))
        seen = tuple(_as_seen(slide, question, viewer) for slide, *_ in copies.values())
        entries = case_history([slide.fingerprint for slide in seen if slide.fingerprint], keys)
        history = [entry.review for entry in entries]
        has_hidden_slide = any(slide.is_hidden for slide in seen)
        if has_hidden_slide:  # Even a case that they signed may have gained a slide since.
            history = [review for review in history if review.reviewer == viewer.name]
        visible = {review.id for review in viewer.visible(history, question)}
        if not (question and question.classes):
            negative = negative_by_name(review for slide in seen for review in slide.sign_offs.reviews)
        shown = tuple(one for one in entries if one.review.id in visible)
        is_withheld = has_hidden_slide or viewer.is_blind_to(history, question)
        return cls(name, seen, question, negative, keys, shown, is_withheld=is_withheld)

    @cached_property
    def sign_offs(self) -> SignOffs:
        return SignOffs.of([entry.review for entry in self.entries], self.question)

    @property
    def reviewers(self) -> list[str]:
        """Everyone who has a decision on the case or on one of its slides."""
        decided = (*self.sign_offs.reviews, *(review for slide in self.slides for review in slide.sign_offs.reviews))
        return list(dict.fromkeys(review.reviewer for review in decided))

    @cached_property
    def has_sizes(self) -> bool:
        """A risk or a number has no deposits."""
        questions = [self.question] if self.question else [slide.sign_offs.question for slide in self.slides]
        return not any(question and question.is_classless for question in questions)

    def is_positive(self, review: Review | None) -> bool:
        return self.has_sizes and is_positive(review.label if review else None, self.negative)

    def calls_open_to(self, reviewer: str) -> list[str | None]:
        """Return the classes that the case can be given. It is negative only when all its slides are.

        None stands for "not applicable". There is none while a slide awaits its decision.
        """
        reviews = [review for slide in self.slides if (review := slide.review_by(reviewer))]
        if len(reviews) < len(self.slides):
            return []
        chosen = [review for review in reviews if self.is_positive(review)] or [one for one in reviews if one.label]
        return list({(review.label or "").casefold(): review.label for review in chosen}.values()) or [None]

    def is_overruled(self, review: Review) -> bool:
        """Whether a consensus on its slides has taken away the class that a sign-off gave the case."""
        calls = [(call or "").casefold() for call in self.calls_open_to(review.reviewer)]
        return bool(review.is_signed and self.settled_slides and calls and (review.label or "").casefold() not in calls)

    @property
    def settled_slides(self) -> int:
        return sum(slide.sign_offs.consensus is not None for slide in self.slides)

    @property
    def is_disputed(self) -> bool:
        return SignOffs(tuple(one for one in self.sign_offs.signed if not self.is_overruled(one))).is_disputed

    @property
    def settlement(self) -> str:
        """What a consensus made of the sign-offs that it overruled, if there are any."""
        if not (overruled := list(filter(self.is_overruled, self.sign_offs.signed))):
            return ""
        calls = ", ".join(call or Decision.NOT_APPLICABLE for call in self.calls_open_to(overruled[0].reviewer))
        before = (f"{one.reviewer} had signed it off as {one.answer}." for one in overruled)
        return " ".join([f"Settled by consensus: {calls}.", *before])

    def changes_since(self, review: Review) -> list[str]:
        """Return, in sentences, how the case differs from what a sign-off was given for."""
        entry = next(entry for entry in self.entries if entry.review.id == review.id)
        changes = []
        for slide in self.slides if review.is_signed else ():
            if (then := entry.findings.get(slide.fingerprint or "")) is None:
                changes.append(f"{slide.name} has joined the case.")
            elif then != (now := self._finding(slide, review.reviewer)):
                part = "sizes of" if then.partition("\n")[0] == now.partition("\n")[0] else "review of"
                changes.append(f"The {part} {slide.name} changed.")
        if review.is_signed and (gone := entry.slide_count - len(entry.findings)):
            changes.append(f"{counted(gone, 'slide')} left the case.")
        return changes

    def sign(self, reviewer: Reviewer, label: str | None, comment: str = "") -> None:
        """Sign the case off with one of `calls_open_to`."""
        if label not in self.calls_open_to(reviewer.name):
            raise UsageError(f"{self.name} cannot be signed off as {label}: its slides' reviews do not say so.")
        self._decide(Decision.NOT_APPLICABLE if label is None else Decision.CALLED, label, reviewer, comment)

    def defer(self, reviewer: Reviewer, comment: str = "") -> None:
        self._decide(Decision.DEFERRED, None, reviewer, comment)

    def record(self, review: Review) -> None:
        """Add an entry to the history: a decision, or its `commented` or `undone`."""
        known = (slide for slide in self.slides if slide.fingerprint)
        findings = {slide.fingerprint or "": self._finding(slide, review.reviewer) for slide in known}
        record_case_review(review, findings, self.keys)

    def anonymised(self, codes: Mapping[Source, str]) -> "Case":
        """Give slides their `codes`, and number the reviewers. Comments go, since free text can name anyone."""
        entries = [entry.review for entry in self.entries]
        names = dict.fromkeys([*self.reviewers, *(review.reviewer for review in entries)])
        numbered = {name: f"Reviewer {number}" for number, name in enumerate(names, 1)}

        def review_of(review: Review) -> Review:
            return replace(review, reviewer=numbered[review.reviewer], comment="")

        def slide_of(slide: CaseSlide) -> CaseSlide:
            return replace(
                slide,
                source=slide.source and replace(slide.source, name=codes[slide.source]),
                error=slide.error and ANONYMOUS_ERROR,
                sign_offs=SignOffs(tuple(map(review_of, slide.sign_offs.reviews))),
                sizes=tuple(
                    replace(one, reviewer=numbered[one.reviewer]) for one in slide.sizes if one.reviewer in names
                ),
            )

        return replace(
            self,
            name=case_code(codes.values()),
            slides=tuple(map(slide_of, self.slides)),
            entries=tuple(replace(entry, review=review_of(entry.review)) for entry in self.entries),
        )

    def _decide(self, decision: Decision, label: str | None, reviewer: Reviewer, comment: str) -> None:
        """A sign-off is blinded only if each slide's call was."""
        own = [slide.sign_offs.by(reviewer.name) for slide in self.slides]
        blinded, now = reviewer.is_blinded and all(one and one.blinded for one in own), datetime.now(UTC)
        self.record(Review("", decision, label, reviewer.name, comment, now, blinded, model_question=self.question))

    def _finding(self, slide: CaseSlide, reviewer: str) -> str:
        """Return, on two lines, the answer and the sizes that a sign-off rests on."""
        review = slide.review_by(reviewer)
        sizes = [slide.value_by(reviewer, quantity) for quantity in Quantity]
        return f"{json.dumps(review and review.answer.casefold())}\n{json.dumps(sizes)}"


def case_code(slide_codes: Iterable[str]) -> str:
    """Return what stands for a case's name in anonymous exports."""
    return f"case-{min(slide_codes).removeprefix('slide-')}"


def _as_seen(slide: CaseSlide, question: Question | None, viewer: Reviewer) -> CaseSlide:
    history = review_history(slide.fingerprint) if slide.fingerprint else ()
    sizes = present_sizes(size_history(slide.fingerprint), question) if slide.fingerprint else ()
    if viewer.is_blind_to(history, question):
        sizes = tuple(size for size in sizes if size.reviewer == viewer.name)
        slide = replace(slide, prediction=None, model_sizes=NO_SIZES, is_hidden=True)
    return replace(slide, sign_offs=SignOffs.of(viewer.visible(history, question), question), sizes=sizes)


def is_positive(label: str | None, negative: str | None) -> bool:
    return label is not None and label.casefold() != (negative or "").casefold()


def negative_by_name(reviews: Iterable[Review]) -> str | None:
    """Return the class, such as "normal", that is the negative one where no model says."""
    if not (classes := {name for review in reviews for name in review.question.classes}):
        return None
    from slidelight.cohorts.cohort import negative_among

    return negative_among(Path(), sorted(classes), None)
