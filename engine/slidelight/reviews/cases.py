"""What the model, and what a reviewer, finds in the slides of one case. The two are never mixed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

from slidelight.core.text import counted
from slidelight.reviews.case import Case, CaseSlide, is_positive
from slidelight.reviews.review import Review
from slidelight.reviews.sign_offs import model_call
from slidelight.reviews.sizes import Bands, Quantity, share_text
from slidelight.tasks.prediction import Prediction


class _Slide(NamedTuple):
    call: str | None
    is_positive: bool
    largest_mm: float | None
    share: float | None
    tissue_mm2: float | None


@dataclass(frozen=True)
class Findings:
    """One reader's totals for a case. Slides to which the question does not apply are not counted."""

    slides: int
    positive_slides: int | None
    """None where no class is the negative one."""
    undecided_slides: int
    calls: dict[str, int]
    """How many slides have each class."""
    largest_mm: float | None
    unmeasured_slides: int
    """Positive slides with no size, on which a larger deposit may lie."""
    involved_share: float | None
    """Of all the case's tissue. None until every slide is decided, and every positive one has its share."""
    summary: str
    patient_answer: str | None = None
    """A model's, from all the slides together."""
    _UNMEASURED: ClassVar[str] = "not measured"
    _UNKNOWN: ClassVar[str] = "Not known yet"

    @classmethod
    def by(cls, case: Case, reviewer: str) -> "Findings":
        reviews, slides = [slide.review_by(reviewer) for slide in case.slides], []
        for slide, review in zip(case.slides, reviews, strict=True):
            if review is None or review.label is not None:
                largest, share = (slide.value_by(reviewer, quantity) for quantity in Quantity)
                slides.append(
                    _Slide(review.label if review else None, case.is_positive(review), largest, share, slide.tissue_mm2)
                )
        return (cls if case.has_sizes else _Sizeless)._of(
            slides, case.negative, reviewer_summary(reviews, case.negative)
        )

    @classmethod
    def of_model(cls, case: Case) -> "Findings | None":
        """Return None while any slide is hidden, since a total would give it away."""
        if any(slide.is_hidden for slide in case.slides):
            return None
        slides = []
        for slide in case.slides:
            call, sizes = model_call(slide.prediction), slide.model_sizes
            slides.append(
                _Slide(call, is_positive(call, case.negative), sizes.largest_mm, sizes.involved_share, slide.tissue_mm2)
            )
        summary = model_summary([one.prediction for one in case.slides], case.negative)
        is_scored = not case.has_sizes or any(
            one.prediction and one.prediction.value is not None for one in case.slides
        )
        found = (_Sizeless if is_scored else _Estimates)._of(slides, case.negative, summary)
        return replace(found, patient_answer=case.patient_answer.summary if case.patient_answer else None)

    @classmethod
    def _of(cls, slides: Sequence[_Slide], negative: str | None, summary: str) -> "Findings":
        positive, undecided = [one for one in slides if one.is_positive], sum(one.call is None for one in slides)
        lengths, share = [one.largest_mm for one in positive if one.largest_mm], None
        areas = [one.tissue_mm2 for one in slides]
        if slides and not undecided and not positive:
            share = 0.0
        elif slides and not undecided and all(one.share and one.tissue_mm2 for one in positive) and None not in areas:
            involved = sum((one.share or 0) * (one.tissue_mm2 or 0) for one in positive)
            share = min(1.0, involved / sum(filter(None, areas)))
        return cls(
            slides=len(slides),
            positive_slides=None if negative is None else len(positive),
            undecided_slides=undecided,
            calls=dict(Counter(one.call for one in slides if one.call is not None)),
            largest_mm=max(lengths, default=None),
            unmeasured_slides=len(positive) - len(lengths),
            involved_share=share,
            summary=summary,
        )

    @property
    def is_complete(self) -> bool:
        return not (self.undecided_slides or self.unmeasured_slides)

    @property
    def _patient_line(self) -> dict[str, str]:
        return {"Patient": self.patient_answer} if self.patient_answer else {}

    def band(self, bands: Bands) -> str | None:
        """There is none while a slide that is undecided or unmeasured could raise it."""
        if self.largest_mm is None or not bands.limits_mm:
            return None
        is_highest = bands.index_of(self.largest_mm) == len(bands.limits_mm)
        return bands.name_of(self.largest_mm) if self.is_complete or is_highest else None

    def lines(self, bands: Bands) -> dict[str, str]:
        """Return the findings in words, by heading. Every reader of a case has the same headings."""
        missing = self._UNMEASURED.capitalize()
        nothing = missing if self.unmeasured_slides else "None so far" if self.undecided_slides else "None"
        largest = nothing if self.largest_mm is None else bands.length_text(self.largest_mm)
        if self.largest_mm is not None and not self.is_complete:
            unmeasured = f", {counted(self.unmeasured_slides, 'slide')} {self._UNMEASURED}" * bool(
                self.unmeasured_slides
            )
            largest += f" so far{unmeasured}"
        is_negative = self.slides and self.positive_slides == 0 and not self.undecided_slides
        heading = "Slides" if self.positive_slides is None else "Positive slides"
        lines = self._patient_line | {
            heading: f"None of {self.slides}" if is_negative else self.summary,
            "Largest deposit": largest,
        }
        if bands.limits_mm:
            lines["Size band"] = self.band(bands) or ("None" if self.is_complete else self._UNKNOWN)
        unknown = self._UNKNOWN if self.undecided_slides else missing
        return lines | {"Tissue involved": unknown if self.involved_share is None else share_text(self.involved_share)}


class _Estimates(Findings):
    _UNMEASURED = "not estimated"
    _UNKNOWN = "Not known"  # An uncertain slide will never have a call.


class _Sizeless(Findings):
    @classmethod
    def _of(cls, slides: Sequence[_Slide], negative: str | None, summary: str) -> Findings:
        return cls(len(slides), None, sum(one.call is None for one in slides), {}, None, 0, None, summary)

    def lines(self, bands: Bands) -> dict[str, str]:
        return self._patient_line | {"Slides": self.summary}


def model_summary(predictions: Sequence[Prediction | None], negative: str | None) -> str:
    """A model that predicts a number gives their range."""
    numbers = {
        one.value: one.prediction
        for one in predictions
        if one and one.prediction and one.value is not None and not one.probabilities
    }
    if numbers:
        waiting = sum(not (one and one.prediction) for one in predictions)
        span = " to ".join(dict.fromkeys((numbers[min(numbers)], numbers[max(numbers)])))
        return span + f", {waiting} with no call" * bool(waiting)
    return _summary(list(map(model_call, predictions)), negative, "with no call")


def reviewer_summary(reviews: Sequence[Review | None], negative: str | None) -> str:
    """Slides to which the question does not apply are not counted."""
    asked = [review for review in reviews if not (review and review.is_signed and review.label is None)]
    if not asked:
        return "not applicable"
    return _summary([review.label if review else None for review in asked], negative, "to review")


def _summary(calls: Sequence[str | None], negative: str | None, open_words: str) -> str:
    """A case is negative only when every one of its slides is."""
    findings = Counter(call for call in calls if is_positive(call, negative))
    parts = [f"{name} in {count} of {len(calls)}" for name, count in findings.most_common()]
    if None in calls:
        parts.append(f"{calls.count(None)} {open_words}")
    return ", ".join(parts) or f"all {negative}"


def sizes_by(case: Case, slide: CaseSlide, reviewer: str, bands: Bands) -> list[str]:
    """Return a reviewer's sizes of a slide in words, each with how they came by it. Only a positive slide has any."""
    largest, share = (slide.size_by(reviewer, quantity) for quantity in Quantity)
    is_expected = case.is_positive(slide.sign_offs.by(reviewer)) or largest or share
    if not (is_expected and case.is_positive(slide.review_by(reviewer))):
        return []
    return [
        f"Largest {bands.length_text(largest.value or 0)}, {largest.origin}" if largest else "Largest not measured",
        f"Involved {share_text(share.value or 0)}, {share.origin}" if share else "Share not measured",
    ]


def model_sizes_text(slide: CaseSlide, bands: Bands) -> list[str]:
    largest, share = slide.model_sizes.largest_mm, slide.model_sizes.involved_share
    lines = [largest and f"Largest about {bands.length_text(largest)}", share and f"Involved {share_text(share)}"]
    return [line for line in lines if isinstance(line, str)]
