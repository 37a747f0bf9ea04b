"""Give each new slide a fold, so that no network is measured on a patient whom it has learnt from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from slidelight.bags.out_of_distribution import spread
from slidelight.cohorts.cases import cases_of
from slidelight.cohorts.cohort import Sample, label_key
from slidelight.cohorts.grouping import lookalike_groups
from slidelight.cohorts.splits import joined
from slidelight.core.geometry import Floats, Indices
from slidelight.updating.lessons import Lesson

FEWEST_TO_CLUSTER = 3


def independent_groups(samples: Sequence[Sample], *, by_site: bool = False) -> Indices:
    """Number the slides that belong together: a patient's or, where that is unknown, a case's by their names."""
    columns: list[Sequence[str | None]] = [[sample.patient and label_key(sample.patient) for sample in samples]]
    if not all(columns[0]):
        cases = cases_of([sample.source.name for sample in samples])
        wanted = {case for case, sample in zip(cases, samples, strict=True) if not sample.patient}
        columns.append([case if case in wanted else None for case in cases])
    return joined([*columns, *[[sample.site for sample in samples]] * by_site])


def in_folds(lessons: Sequence[Lesson], groups: Indices, folds: int) -> list[Lesson]:
    """A slide that `is_free` goes where its group already is, or else to the fold that has the fewest of its label."""
    pairs = list(zip(lessons, groups.tolist(), strict=True))
    places: dict[int, tuple[int | None, bool]] = {}
    for lesson, group in pairs:
        if not lesson.is_free and (group not in places or lesson.placed.fold is None):
            places[group] = lesson.placed.fold, lesson.placed.is_test
    fixed, counts, found = set(places), Counter[tuple[str | None, int | None]](), []
    for lesson, group in pairs:
        placed = lesson.placed
        if lesson.is_free:
            emptiest = min(range(folds), key=lambda fold: (counts[lesson.label, fold], counts[None, fold]))
            fold, is_test = places.setdefault(group, (emptiest, False))
            counts.update([(lesson.label, fold), (None, fold)])
            placed = replace(placed, fold=fold, is_test=is_test)
        found.append(replace(lesson, placed=placed, group=group, is_free=group not in fixed))
    return found


def among_lookalikes(lessons: Sequence[Lesson], means: Floats, folds: int) -> list[Lesson]:
    """Where patients are unknown, slides that look alike may be one patient's, so they share a fold, as in training.

    A likeness alone sends no slide to a known patient who is kept for testing, since it would then teach nothing.
    """
    groups = np.array([lesson.group for lesson in lessons])
    unknown = ~np.isin(groups, [lesson.group for lesson in lessons if lesson.sample.patient])
    if not unknown.any() or len(set(groups)) < FEWEST_TO_CLUSTER:
        return list(lessons)
    labels = np.unique([lesson.label for lesson in lessons], return_inverse=True)[1]
    clusters, points = lookalike_groups(means, labels, groups, folds), means / spread(means.var(axis=0))
    follows = unknown & [lesson.is_free for lesson in lessons]
    leads = np.array([not (one.is_free or (one.placed.is_test and one.sample.patient)) for one in lessons])
    links = np.where(follows, clusters, np.array(None))
    for cluster in np.intersect1d(clusters[follows], clusters[leads]):
        rows, middle = np.flatnonzero(leads & (clusters == cluster)), points[follows & (clusters == cluster)].mean(0)
        links[rows[np.linalg.norm(points[rows] - middle, axis=1).argmin()]] = cluster
    placed = in_folds(lessons, joined([groups.tolist(), links.tolist()]), folds)
    together = joined([groups.tolist(), np.where(unknown, clusters, np.array(None)).tolist()])
    return [replace(lesson, group=group) for lesson, group in zip(placed, together.tolist(), strict=True)]
