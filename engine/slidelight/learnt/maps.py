"""Lay features out in a plane, by principal components and then t-SNE (van der Maaten and Hinton, JMLR 2008)."""

from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.metrics import euclidean_distances
from threadpoolctl import threadpool_limits

from slidelight.bags.out_of_distribution import spread
from slidelight.core.geometry import Floats
from slidelight.learnt.exploration import Map

COMPONENTS, PERPLEXITY, STEPS = 50, 30, 500
FEWEST_FOR_TSNE = 16
"""Fewer points have no neighbourhoods to keep, and lie by their first two components."""


def map_of(features: Floats, patients: Sequence[str], seed: int) -> Map:
    """It runs on one thread, since sums that threads share would differ from run to run."""
    count, deviation = len(features), spread(features.var(axis=0))
    owners, nearest = np.unique(patients, return_inverse=True)[1], np.full(count, -1)
    standard = np.pad((features - features.mean(axis=0)) / deviation, ((0, 0), (0, 1)))
    if (distinct := len(np.unique(standard, axis=0))) < 2:
        return Map(np.full((count, 2), 0.5, np.float32), owners, nearest)
    with threadpool_limits(1):
        reduced = PCA(min(COMPONENTS, *standard.shape), random_state=seed).fit_transform(standard)
        points = reduced[:, :2]
        if distinct >= FEWEST_FOR_TSNE:
            start, perplexity = points / points[:, 0].std() * 1e-4, min(PERPLEXITY, (count - 1) / 3)
            tsne = TSNE(perplexity=perplexity, init=start, max_iter=STEPS, angle=0.7, random_state=seed)
            points = tsne.fit_transform(reduced)
        distances = euclidean_distances(reduced, squared=True)
    distances[owners[:, None] == owners] = np.inf
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    points = (points - middle) / np.ptp(points, axis=0).max() + 0.5
    return Map(points.astype(np.float32).clip(0, 1), owners, distances.argmin(axis=1) if owners.any() else nearest)
