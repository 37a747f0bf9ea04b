"""Which slides have to stay on one side of every split: a site's, a patient's, or those that look alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from slidelight.bags.out_of_distribution import spread
from slidelight.cohorts.cohort import MIN_PER_CLASS, Cohort, Sample
from slidelight.cohorts.confounding import giveaway
from slidelight.cohorts.splits import joined, stratified_folds
from slidelight.core.geometry import Floats, Indices

SplitBy = Literal["site", "patient", "likeness", "given"]
KNOWN_SHARE = 0.9
"""With patients for this share of the slides, the split is by patient."""
SITE_ACCURACY = 0.6
"""The balanced accuracy of guessing from the site alone, at which whole sites are held out."""
MIN_OUTSIDE_SHARE = 0.2
"""Of a class's patients, this many have to lie outside its largest site for a model to be trained without that one."""
SLIDES_PER_GROUP = 8
"""Look-alike groups are this large on average. They are only roughly patients, so they have to be larger."""
DISTINCT = 0.5
"""A cluster stands apart when its slides are this much closer to one another than to the next cluster."""
MAX_CLUSTERED = 5000
"""Clustering takes memory for every pair. Past this many, the others follow their nearest clustered slide."""


@dataclass(frozen=True)
class Grouping:
    by: SplitBy
    groups: Indices
    """A number for each slide."""


def knows_patients(samples: Sequence[Sample]) -> bool:
    return sum(sample.patient is not None for sample in samples) >= KNOWN_SHARE * len(samples)


def site_tells_class(cohort: Cohort, patients: Indices) -> bool:
    """Whether the class can be guessed from the site alone. Each patient counts once, so that their own slides do not
    vouch for their site.
    """
    once = dict(zip(zip(patients.tolist(), cohort.stratum_names, strict=True), cohort.samples, strict=True))
    sites = [sample.site or "" for sample in once.values()]
    return bool(giveaway("site", sites, [name for _, name in once], SITE_ACCURACY))


def site_groups(samples: Sequence[Sample], patients: Indices) -> Indices:
    """Number the sites from 0. A patient who was seen at two sites joins them, and the slides with no site count as one
    site.
    """
    return joined([patients.tolist(), [sample.site or "" for sample in samples]])


def can_hold_out(labels: Indices, patients: Indices, groups: Indices) -> bool:
    """Whether enough of every class is left to train on, whichever group is held out."""
    for label in np.unique(labels):
        sizes = np.bincount(np.unique(np.column_stack([groups, patients])[labels == label], axis=0)[:, 0])
        if sizes.sum() - sizes.max() < max(MIN_PER_CLASS - 1, MIN_OUTSIDE_SHARE * sizes.sum()):
            return False
    return True


def patient_grouping(
    samples: Sequence[Sample], labels: Indices, patients: Indices, means: Floats | None, folds: int, seed: int
) -> Grouping:
    """Group by patient or, where patients are unknown, by the likeness of the slides' mean features.

    Before the slides are embedded there are no `means`, and each slide stands alone.
    """
    if knows_patients(samples):
        return Grouping("patient", patients)
    groups = patients if means is None else lookalike_groups(means, labels, patients, folds)
    classes, splits = len(np.unique(labels)), stratified_folds(labels, groups, folds, seed)
    whole = all(len(np.unique(labels[side])) == classes for split in splits for side in (split.train, split.test))
    return Grouping("likeness", groups if whole else patients)


def lookalike_groups(means: Floats, labels: Indices, patients: Indices, folds: int) -> Indices:
    """Cluster slides by average linkage on the cosine of their standardised mean features.

    A group holds no more of a class than one fold does. One that stands well apart, as near copies do, may hold a
    third of it.
    """
    from scipy.cluster.hierarchy import linkage, to_tree
    from scipy.spatial.distance import squareform

    patients = np.unique(patients, return_inverse=True)[1]
    count = int(patients.max()) + 1
    points, classes = np.zeros((count, means.shape[1]), np.float32), np.zeros((count, labels.max() + 1), bool)
    np.add.at(points, patients, (means - means.mean(axis=0)) / spread(means.var(axis=0)))
    points /= np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12)
    classes[patients, labels] = True
    chosen = np.unique(np.linspace(0, count - 1, min(count, MAX_CLUSTERED)).astype(int))
    merges = linkage(squareform((1 - (own := points[chosen]) @ own.T).clip(0), checks=False), "average")
    cut = merges[len(chosen) - max(len(chosen) // SLIDES_PER_GROUP, 2) - 1, 2]
    held = list(classes[chosen].astype(int))
    for left, right in merges[:, :2].astype(int):
        held.append(held[left] + held[right])
    groups, waiting = np.zeros(len(chosen), np.int64), [(to_tree(merges), 0.0)]
    while waiting:
        node, above = waiting.pop()
        parts = MIN_PER_CLASS if node.dist < DISTINCT * above else max(folds, MIN_PER_CLASS)
        close = node.dist <= cut or node.dist < DISTINCT * above
        if node.is_leaf() or (close and (held[node.id] <= np.maximum(held[-1] // parts, 1)).all()):
            groups[node.pre_order()] = node.id
        else:
            waiting += [(node.left, node.dist), (node.right, node.dist)]
    nearest = np.searchsorted(chosen, np.arange(count))
    for point in np.setdiff1d(np.arange(count), chosen):
        nearest[point] = (points[chosen] @ points[point]).argmax()
    return np.unique(groups[nearest][patients], return_inverse=True)[1]
