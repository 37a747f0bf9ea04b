"""The metrics of predicted numbers and grades."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import BaseModel

from slidelight.core.geometry import Reals
from slidelight.core.numbers import number_text
from slidelight.tasks.bootstrap import Resampling
from slidelight.tasks.metrics import Breakdown, Estimate, Metrics, Skill
from slidelight.tasks.numeric.task import values_of
from slidelight.tasks.prediction import Prediction
from slidelight.tasks.scored.intervals import Intervals
from slidelight.tasks.scored.ranks import correlation, weighted_concordance, weighted_kappa, weighted_spearman

COVERAGE = 0.9
MOST_BINS, BIN_SIZE = 10, 10
CASES_PER_PATIENT = 3
"""By chance alone, a concordance varies no less than a proportion of this many cases for each patient."""
STRONG_CONCORDANCE = 0.8


class ValueBin(BaseModel, frozen=True):
    """Slides with about the same prediction."""

    predicted: float
    observed: float
    low: float
    high: float
    """The quartiles of their true values."""
    count: int


class RegressionMetrics(Metrics, frozen=True):
    TITLES: ClassVar = {
        "spearman": "Spearman correlation",
        "pearson": "Pearson correlation",
        "mae": "Mean absolute error",
    }
    spearman: Estimate | None
    """None where the true values are all equal, as are the next two."""
    pearson: Estimate | None
    concordance: Estimate | None
    mae: Estimate
    guessing_mae: float
    """Of always answering with the median."""
    coverage: float
    """The share of true values that lay within their prediction's interval."""
    bins: tuple[ValueBin, ...] = ()

    def plain(self) -> dict[str, object]:
        return super().plain() | {"guessing_mae": self.guessing_mae, "coverage": self.coverage}


class RegressionBreakdown(Breakdown[RegressionMetrics], frozen=True):
    @property
    def skill(self) -> Skill | None:
        if (own := self.patients.concordance or self.slides.concordance) is None:
            return None
        errors = (self.patients.mae.value, self.patients.guessing_mae)
        error, guessing = (number_text(one, min(errors)) for one in errors)
        in_words = f"Its answers were off by {error} on average; always giving the middle value is off by {guessing}."
        return Skill(own, in_words, own.low >= STRONG_CONCORDANCE, self.patients.count // 2, True)


class OrdinalMetrics(Metrics, frozen=True):
    TITLES: ClassVar = {"kappa": "Weighted kappa", "spearman": "Spearman correlation", "accuracy": "Accuracy"}
    kappa: Estimate | None
    """With quadratic weights."""
    spearman: Estimate | None
    """Of the expected rank. None where the slides are all of one class, as is the next."""
    concordance: Estimate | None
    accuracy: Estimate | None
    within_one: float
    """The share of calls that are right, or one class out."""
    classes: tuple[str, ...]
    confusion: tuple[tuple[int, ...], ...]
    """Rows are labels and columns are calls, lowest first."""

    def plain(self) -> dict[str, object]:
        return super().plain() | {"within_one": self.within_one}


class OrdinalBreakdown(Breakdown[OrdinalMetrics], frozen=True):
    @property
    def skill(self) -> Skill | None:
        figures = self.patients if self.patients.concordance else self.slides
        if (own := figures.concordance) is None or figures.accuracy is None:
            return None
        in_words = (
            f"In its test, it put two of different classes in the right order {own.value:.0%} of the time; guessing "
            f"gives 50%. It called {figures.accuracy.value:.0%} exactly."
        )
        return Skill(own, in_words, own.low >= STRONG_CONCORDANCE, figures.count // len(figures.classes), True)


def measure_numbers(
    targets: Reals, predictions: Sequence[Prediction], resampling: Resampling, *, brief: bool
) -> RegressionMetrics:
    values, (lows, highs) = values_of(predictions), np.array([own.interval for own in predictions], float).T
    figures = {
        "concordance": weighted_concordance(values, targets),
        "spearman": weighted_spearman(values, targets),
        "pearson": lambda weights: correlation(values[:, None], targets[:, None], weights),
        "mae": lambda weights: np.abs(values - targets) @ weights / weights.sum(axis=0),
    }
    intervals, count = Intervals(figures, resampling), 0 if brief else min(len(values) // BIN_SIZE, MOST_BINS)
    return RegressionMetrics(
        count=len(targets),
        spearman=intervals.correlation("spearman"),
        pearson=intervals.correlation("pearson"),
        concordance=intervals.share("concordance", CASES_PER_PATIENT * intervals.patients),
        mae=intervals.size("mae"),
        guessing_mae=np.abs(targets - np.median(targets)).mean(),
        coverage=((lows <= targets) & (targets <= highs)).mean(),
        bins=tuple(_bin(values[own], targets[own]) for own in np.array_split(np.argsort(values), count or 1) if count),
    )


def _bin(values: Reals, targets: Reals) -> ValueBin:
    low, high = np.quantile(targets, [0.25, 0.75])
    return ValueBin(predicted=values.mean(), observed=targets.mean(), low=low, high=high, count=len(values))


def measure_grades(
    classes: Sequence[str], targets: Reals, calls: Reals, predictions: Sequence[Prediction], resampling: Resampling
) -> OrdinalMetrics:
    values, count = values_of(predictions), len(classes)
    figures = {
        "concordance": weighted_concordance(values, targets),
        "spearman": weighted_spearman(values, targets),
        "kappa": weighted_kappa(calls, targets),
        "accuracy": lambda weights: (calls == targets) @ weights / weights.sum(axis=0),
    }
    intervals = Intervals(figures, resampling)
    confusion = np.bincount((targets * count + calls).astype(int), minlength=count**2).reshape(count, count)
    return OrdinalMetrics(
        count=len(targets),
        kappa=intervals.correlation("kappa"),
        spearman=intervals.correlation("spearman"),
        concordance=intervals.share("concordance", CASES_PER_PATIENT * intervals.patients * (1 - 1 / count) ** 2),
        accuracy=intervals.share("accuracy", intervals.patients),
        within_one=(np.abs(calls - targets) <= 1).mean(),
        classes=tuple(classes),
        confusion=tuple(map(tuple, confusion.tolist())),
    )
