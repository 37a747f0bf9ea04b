"""Measures of order, as functions of the weights [slides, resamples] that a bootstrap gives the slides."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from slidelight.core.geometry import Reals
from slidelight.tasks.bootstrap import SIDES

Weighted = Callable[[Reals], Reals]


def weighted_concordance(scores: Reals, values: Reals, exact: NDArray[np.bool_] | None = None) -> Weighted:
    """Return Harrell's c: of the pairs whose `values` have a known order, the share that the scores put in it.

    A value that is not `exact` is only a lower limit, as a censored time is. A tie of scores counts half. Each pair is
    met at the highest bit in which the ranks of its values differ, so the work grows as n log n.
    """
    count, exact = len(scores), np.ones(len(scores), bool) if exact is None else exact
    ranks = np.unique(scores, return_inverse=True)[1]
    levels = np.unique(2 * np.unique(values, return_inverse=True)[1] + ~exact, return_inverse=True)[1]
    steps = []
    for bit in range(int(levels.max(initial=0)).bit_length()):
        is_higher, start = (levels >> bit) % 2 == 1, (levels >> (bit + 1)) * count
        keys, lower = start + ranks, np.flatnonzero(~is_higher & exact)
        higher = np.flatnonzero(is_higher)[np.argsort(keys[is_higher])]
        limits = np.searchsorted(keys[higher], np.array([start, keys, keys + 1, start + count])[:, lower])
        steps.append((lower, higher, limits))

    def concordance(weights: Reals) -> Reals:
        ordered, pairs = np.zeros((2, weights.shape[1]))
        for lower, higher, (first, below, up_to, end) in steps:
            passed = _passed(weights[higher])
            ordered += (weights[lower] * (passed[end] - (passed[below] + passed[up_to]) / 2)).sum(axis=0)
            pairs += (weights[lower] * (passed[end] - passed[first])).sum(axis=0)
        return np.asarray(ordered / np.where(pairs > 0, pairs, np.nan))

    return concordance


def weighted_spearman(one: Reals, other: Reals) -> Weighted:
    rankings = _ranking(one), _ranking(other)
    return lambda weights: correlation(rankings[0](weights), rankings[1](weights), weights)


def weighted_kappa(one: Reals, other: Reals) -> Weighted:
    """Return Cohen's kappa, with quadratic weights, of two columns of ranks."""

    def kappa(weights: Reals) -> Reals:
        terms = np.array([(one - other) ** 2, one**2 + other**2, one, other])
        observed, squares, first, second = terms @ weights / weights.sum(axis=0)
        expected = squares - 2 * first * second
        return np.asarray(1 - observed / np.where(expected > 1e-12, expected, np.nan))

    return kappa


def correlation(one: Reals, other: Reals, weights: Reals) -> Reals:
    """Return Pearson's, of [slides, 1 or resamples]. It is NaN where `other` is constant, and 0 where only `one` is."""
    shares = weights / weights.sum(axis=0)
    a, b = (values - values[:1] for values in (one, other))
    a, b = (values - (shares * values).sum(axis=0) for values in (a, b))
    both, first, second = ((shares * product).sum(axis=0) for product in (a * b, a * a, b * b))
    return np.asarray(both / np.sqrt(first.clip(1e-24) * np.where(second > 1e-24, second, np.nan))).clip(-1, 1)


def _ranking(values: Reals) -> Weighted:
    order = np.argsort(values)
    below, up_to = (np.searchsorted(values[order], values, side) for side in SIDES)

    def ranks(weights: Reals) -> Reals:
        passed = _passed(weights[order])
        return np.asarray((passed[below] + passed[up_to]) / 2)

    return ranks


def _passed(weights: Reals) -> Reals:
    return np.pad(np.cumsum(weights, axis=0), ((1, 0), (0, 0)))
