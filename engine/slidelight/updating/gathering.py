"""Join a model's own cohort, any other labelled slides and the reviews into lessons, each in its fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from slidelight.cohorts.cohort import Sample
from slidelight.core.aliases import is_among, resolved
from slidelight.core.text import listed
from slidelight.models.model import ModelCard
from slidelight.reviews.marked_tissue import MarkedArea, marked_areas
from slidelight.reviews.question import Question
from slidelight.reviews.sign_offs import SignOffs
from slidelight.reviews.store import changes_since, review_history, stored_marks
from slidelight.training.cohort_record import PlacedSample
from slidelight.updating.lessons import Lesson
from slidelight.updating.placing import in_folds, independent_groups

COPIES = 5
"""A checkpoint's one network is copied this often, so that each new slide has a copy that never learns from it."""


@dataclass(frozen=True)
class Gathered:
    lessons: tuple[Lesson, ...]
    """One for every slide that has ever taught the model, or does now."""
    notes: tuple[str, ...]


def reviewed_fingerprints() -> set[str]:
    _, changed = changes_since({"reviews": 0, "marks": 0})
    return changed["reviews"] | changed["marks"]


def says_something(fingerprint: str, card: ModelCard) -> bool:
    """Whether a slide is signed or marked on this model's question."""
    sign_offs, areas = reviews_of(fingerprint, card)
    return bool(sign_offs.label or areas)


def fold_count(card: ModelCard) -> int:
    return card.folds if card.folds > 1 else COPIES


def gather(card: ModelCard, recorded: Sequence[PlacedSample], others: Sequence[Sample], *, complete: bool) -> Gathered:
    """Every sample has its fingerprint. One of the `others` that is recorded too keeps its place."""
    before = {resolved(placed.sample.fingerprint): placed for placed in recorded}
    slides = dict(before)
    for sample in others:
        key = resolved(sample.fingerprint)
        slides[key] = _merged(slides[key], sample) if key in slides else PlacedSample(sample)
    reviewed, learnt = reviewed_fingerprints(), card.learnt_from
    lessons, disputed, contradicted = [], [], []
    for key, placed in slides.items():
        lesson, name = Lesson(placed, placed.sample.label), placed.sample.source.name
        if is_among(key, reviewed):
            sign_offs, areas = reviews_of(key, card)
            disputed += [name] * sign_offs.is_disputed
            label = sign_offs.label or lesson.label
            if label == card.negative and any(area.is_label and area.label != label for area in areas):
                contradicted.append(name)
                label = ""
            lesson = Lesson(placed, label, areas, complete, is_reviewed=True)
        was = before.get(key)
        is_learnt = was is not None or is_among(key, learnt)
        said = (was.sample.label, was.sample.lesion, was.reviews) if was else (placed.sample.label, None, "")
        is_new = not is_learnt or said != (placed.sample.label, placed.sample.lesion, lesson.digest)
        if was or lesson.label or lesson.areas:
            recording = replace(placed, reviews=lesson.digest)
            lessons.append(replace(lesson, placed=recording, is_new=is_new, is_free=not is_learnt))
    notes = [
        f"{words}: {listed(names)}."
        for names, words in (
            (disputed, "The reviewers disagree, so their sign-offs were not learnt"),
            (contradicted, f"Labelled {card.negative} but marked otherwise, so only the marks were learnt"),
        )
        if names
    ]
    by_site = bool(recorded) and card.validation is not None and card.validation.split_by == "site"
    if lessons:
        groups = independent_groups([one.sample for one in lessons], by_site=by_site)
        lessons = in_folds(lessons, groups, fold_count(card))
    return Gathered(tuple(lessons), tuple(notes))


def reviews_of(fingerprint: str, card: ModelCard) -> tuple[SignOffs, tuple[MarkedArea, ...]]:
    question = Question.of(card)
    areas = marked_areas(stored_marks(fingerprint), question, card.negative)
    return SignOffs.of(review_history(fingerprint), question), tuple(areas)


def _merged(placed: PlacedSample, given: Sample) -> PlacedSample:
    """A slide may have moved, or have been given another label."""
    old = placed.sample
    label = given.label or old.label
    sample = replace(
        old,
        source=given.source if given.label or not old.source.path.exists() else old.source,
        label=label,
        patient=old.patient or given.patient,
        site=old.site or given.site,
        lesion=given.lesion if given.lesion is not None or label != old.label else old.lesion,
    )
    return replace(placed, sample=sample)
