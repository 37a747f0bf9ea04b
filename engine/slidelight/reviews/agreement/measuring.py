"""Agreement between reviewers, and of each model with them, for each question."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import combinations
from typing import Literal, NamedTuple

from slidelight.reviews.agreement.kappa import Concordance
from slidelight.reviews.agreement.model_calls import ModelCall, calls_shown, stored_calls
from slidelight.reviews.agreement.questions import Histories, by_question, stored_histories
from slidelight.reviews.question import Question
from slidelight.reviews.review import Review
from slidelight.reviews.sign_offs import Reviewer, SignOffs

Period = Literal["week", "month"]
BLINDINGS = ("neither_blinded", "one_blinded", "both_blinded")
KINDS = ("unblinded", "blinded")


@dataclass(frozen=True)
class ReviewerPair:
    reviewers: tuple[str, str]
    overall: Concordance
    """Of their decisions as they stand now."""
    by_blinding: dict[str, Concordance]
    """For each of the `BLINDINGS`. A blinded read counts here even if its reviewer changed it afterwards."""


@dataclass(frozen=True)
class ModelReads:
    """A model beside some reads."""

    concordance: Concordance
    no_call: int
    """The reads of slides on which the model made no call, which the concordance leaves out."""


@dataclass(frozen=True)
class ModelAgreement:
    name: str
    identity: str
    overall: ModelReads
    """Beside every reviewer's decision as it stands now."""
    by_blinding: dict[str, ModelReads]
    """For each of the `KINDS`."""
    over_time: dict[str, dict[date, ModelReads]]
    """For each of the `KINDS`, by the first day of each week or month that has reads."""
    fallen: tuple[str, ...]
    """The `KINDS` whose latest agreement is lower than that before it by more than both their intervals."""


@dataclass(frozen=True)
class QuestionAgreement:
    question: Question
    slides: int
    pairs: list[ReviewerPair]
    models: list[ModelAgreement]
    disagreements: dict[str, SignOffs]
    """By fingerprint: those still open, and then those that a consensus has settled."""
    uncompared: int
    """Blinded reads of slides on which no model's call is known."""


@dataclass(frozen=True)
class Agreement:
    questions: list[QuestionAgreement]
    """The one with the most slides first."""
    period: Period
    hidden: int
    """The slides that were left out because a blinded reviewer has yet to call them."""


class _Read(NamedTuple):
    """One reviewer's work on one slide."""

    present: Review
    independent: Review
    """Their last blinded decision or, if they made none, the present one."""


def measure_agreement(
    slides: Collection[str] | None = None, period: Period = "month", viewer: Reviewer | None = None
) -> Agreement:
    """Measure the slides with these fingerprints, or all. What is hidden from the `viewer` plays no part."""
    histories, calls = stored_histories(slides), stored_calls()
    questions, hidden = [], set()
    for question, entries in by_question(histories).items():
        if question.is_classless:  # Nobody gave an answer to agree on.
            continue
        unseen = {slide for slide in entries if viewer and viewer.is_blind_to(entries[slide], question)}
        hidden |= unseen
        shown = {slide: history for slide, history in entries.items() if slide not in unseen}
        if (measured := _on_question(question, shown, calls, period)).slides:
            questions.append(measured)
    return Agreement(sorted(questions, key=lambda one: (-one.slides, str(one.question))), period, len(hidden))


def _on_question(
    question: Question, histories: Histories, noted: Mapping[str, list[ModelCall]], period: Period
) -> QuestionAgreement:
    sign_offs = {slide: SignOffs.of(history, question) for slide, history in histories.items()}
    reads = {slide: _reads(one, histories[slide], question) for slide, one in sign_offs.items() if one.reads}
    calls = {
        slide: {
            said.identity: said
            for said in (*calls_shown(histories[slide]), *noted.get(slide, ()))
            if question.covers(said.question)
        }
        for slide in reads
    }
    split = [slide for slide, one in sign_offs.items() if one.is_disputed or one.consensus]
    split.sort(key=lambda slide: (not sign_offs[slide].is_disputed, sign_offs[slide].reviews[-1].time.timestamp()))
    blinded = [slide for slide in reads for _, one in reads[slide] if one.blinded and one.label]
    return QuestionAgreement(
        question,
        len(reads),
        _pairs(reads.values()),
        _models(reads, calls, period),
        {slide: sign_offs[slide] for slide in split},
        uncompared=sum(not calls[slide] for slide in blinded),
    )


def _reads(sign_offs: SignOffs, history: list[Review], question: Question) -> list[_Read]:
    blind = SignOffs.of([entry for entry in history if entry.blinded], question)
    blinded = {review.reviewer: review for review in blind.reads}
    return [_Read(one, blinded.get(one.reviewer, one)) for one in sorted(sign_offs.reads, key=lambda one: one.reviewer)]


def _pairs(slides: Iterable[list[_Read]]) -> list[ReviewerPair]:
    answers: dict[tuple[str, str], dict[str, list[tuple[str, str]]]] = defaultdict(lambda: defaultdict(list))
    for reads in slides:
        for first, second in combinations(reads, 2):
            of_pair = answers[first.present.reviewer, second.present.reviewer]
            of_pair["all"].append((first.present.answer, second.present.answer))
            blinding = BLINDINGS[first.independent.blinded + second.independent.blinded]
            of_pair[blinding].append((first.independent.answer, second.independent.answer))
    return [
        ReviewerPair(names, Concordance.of(found["all"]), {name: Concordance.of(found[name]) for name in BLINDINGS})
        for names, found in sorted(answers.items())
    ]


def _models(
    reads: Mapping[str, list[_Read]], calls: Mapping[str, dict[str, ModelCall]], period: Period
) -> list[ModelAgreement]:
    slides: dict[str, dict[str, ModelCall]] = defaultdict(dict)
    for slide, models in calls.items():
        for identity, said in models.items():
            slides[identity][slide] = said
    models_found = [_model(identity, said, reads, period) for identity, said in slides.items()]
    return sorted(models_found, key=lambda model: (model.name, model.identity))


def _model(
    identity: str, calls: Mapping[str, ModelCall], reads: Mapping[str, list[_Read]], period: Period
) -> ModelAgreement:
    def beside(reviews: Sequence[Review]) -> ModelReads:
        said = [
            (one, one.prediction if one.model_identity == identity else calls[one.slide_fingerprint].call)
            for one in reviews
        ]
        pairs = [(one.answer, call) for one, call in said if call is not None]
        slides = {one.slide_fingerprint for one, call in said if call is not None}
        return ModelReads(Concordance.of(pairs, len(slides)), len(said) - len(pairs))

    own = [read for slide in calls for read in reads[slide]]
    by_blinding, over_time, fallen = {}, {}, []
    for is_blinded, kind in enumerate(KINDS):
        reviews = [one for _, one in own if one.label is not None and one.blinded == is_blinded]
        periods = defaultdict(list)
        for review in reviews:
            periods[_first_day(review, period)].append(review)
        days = sorted(periods)
        by_blinding[kind], over_time[kind] = beside(reviews), {day: beside(periods[day]) for day in days}
        before = beside([review for day in days[:-1] for review in periods[day]]).concordance.share
        if before and (latest := over_time[kind][days[-1]].concordance.share) and latest.high < before.low:
            fallen.append(kind)
    ((name, _),) = Counter(sorted(said.name for said in calls.values())).most_common(1)
    overall = beside([one for one, _ in own if one.label is not None])
    return ModelAgreement(name or identity[:8], identity, overall, by_blinding, over_time, tuple(fallen))


def _first_day(review: Review, period: Period) -> date:
    day = review.time.astimezone().date()
    return day.replace(day=1) if period == "month" else day - timedelta(day.weekday())
