"""Join a model's own cohort, any other labelled slides and the reviews into lessons, each in its fold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slidelight.cohorts.cases import cases_of
from slidelight.cohorts.cohort import Sample, label_key
from slidelight.cohorts.splits import joined
from slidelight.core.aliases import is_among, resolved
from slidelight.core.geometry import Indices
from slidelight.core.text import listed
from slidelight.models.model import ModelCard
from slidelight.reviews.marked_tissue import MarkedArea, marked_areas
from slidelight.reviews.question import Question
from slidelight.reviews.sign_offs import SignOffs
from slidelight.reviews.store import changes_since, review_history, stored_marks
from slidelight.training.cohort_record import PlacedSample
from slidelight.updating.lessons import Lesson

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
    lessons, has_place, disputed, contradicted = [], [], [], []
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
            lessons.append(replace(lesson, placed=replace(placed, reviews=lesson.digest), is_new=is_new))
            has_place.append(is_learnt)
    notes = [
        f"{words}: {listed(names)}."
        for names, words in (
            (disputed, "The reviewers disagree, so their sign-offs were not learnt"),
            (contradicted, f"Labelled {card.negative} but marked otherwise, so only the marks were learnt"),
        )
        if names
    ]
    return Gathered(tuple(_placed(card, lessons, has_place)) if lessons else (), tuple(notes))


def independent_groups(card: ModelCard, samples: Sequence[Sample], *, by_site: bool = True) -> Indices:
    """Number the slides that belong together: a patient's and, where the model was tested so, a site's."""
    columns: list[Sequence[str | None]] = [[sample.patient and label_key(sample.patient) for sample in samples]]
    if not all(columns[0]):
        cases = cases_of([sample.source.name for sample in samples])
        wanted = {case for case, sample in zip(cases, samples, strict=True) if not sample.patient}
        columns.append([case if case in wanted else None for case in cases])
    if by_site and card.validation and card.validation.split_by == "site":
        columns.append([sample.site for sample in samples])
    return joined(columns)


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


def _placed(card: ModelCard, lessons: list[Lesson], has_place: list[bool]) -> list[Lesson]:
    """A new slide goes where its patient already is, or else to the fold that has the fewest of its label."""
    groups, folds = independent_groups(card, [lesson.sample for lesson in lessons]).tolist(), fold_count(card)
    places: dict[int, tuple[int | None, bool]] = {}
    counts: Counter[tuple[str | None, int | None]] = Counter()
    for number in np.argsort(np.logical_not(has_place), kind="stable").tolist():
        lesson, group = lessons[number], groups[number]
        if has_place[number]:
            place = lesson.placed.fold, lesson.placed.is_test
            if group not in places or place[0] is None:
                places[group] = place
        else:
            emptiest = min(range(folds), key=lambda fold: (counts[lesson.label, fold], counts[None, fold]))
            place = places.setdefault(group, (emptiest, False))
            lessons[number] = replace(lesson, placed=replace(lesson.placed, fold=place[0], is_test=place[1]))
            counts.update([(lesson.label, place[0]), (None, place[0])])
    return lessons
