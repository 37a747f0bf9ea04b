"""Simulated studies of two models that are equally good, in which the paired test should reject one time in twenty."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from slidelight.tasks.bootstrap import cross_validation_inflation
from slidelight.tasks.classification.task import Classification
from slidelight.tasks.difference import difference_of, jackknifed
from slidelight.tasks.numeric.ordinal import Ordinal
from slidelight.tasks.numeric.regression import Regression
from slidelight.tasks.prediction import Prediction, Status
from slidelight.tasks.survival.task import Survival

TASKS = {
    "classification": Classification(classes=("a", "b")),
    "survival": Survival(),
    "regression": Regression(),
    "ordinal": Ordinal(classes=("1", "2", "3")),
}
FEATURES, FOLDS = 20, 5


@dataclass(frozen=True)
class Design:
    patients: int = 150
    most_slides: int = 1
    """A patient's slides share their outcome, and most of each model's error."""
    sites: int = 0
    """They are of unequal sizes, and each shifts the outcome and each model's error."""
    trained: bool = False
    """The models are ridge regressions on features of their own, cross-validated on the same folds."""
    signal: float = 1.0
    shared: float = 0.0
    """The share of their errors' variance that the two models have in common."""


def rejected(kind, design, runs, gain=0.0, *, by_slide=False, seed=0):
    """Return the share of studies with p < 0.05. The first model has `gain` more signal than the second."""
    random, task, found = np.random.default_rng(seed), TASKS[kind], []
    for _ in range(runs):
        targets, scores, units = _study(kind, design, gain, random)
        units = np.arange(len(units)) if by_slide else units
        figures = (jackknifed([task.scorer(targets, _predictions(kind, own))], units) for own in scores)
        inflation = 1
        if design.trained:
            skill = np.mean([task.concordance(np.column_stack([0 * own, own]), targets) for own in scores])
            inflation = cross_validation_inflation(skill)
        found.append(difference_of(*figures, inflation))
    return float(np.mean([own.is_clear for own in found if own]))


def _study(kind, design, gain, random):
    count, width = design.patients, FEATURES if design.trained else 1
    patients = np.repeat(np.arange(count), random.integers(1, design.most_slides + 1, count))
    sizes = random.lognormal(0, 0.7, design.sites or 1)
    site_of = random.choice(len(sizes), count, p=sizes / sizes.sum())

    def noise(columns):
        by_site = 0.5 * random.normal(size=(len(sizes), columns))[site_of] * bool(design.sites)
        of_patient = random.normal(size=(count, columns)) + by_site
        return of_patient[patients] + 0.4 * random.normal(size=(len(patients), columns))

    level = random.normal(size=count) + 0.5 * random.normal(size=len(sizes))[site_of]
    seen, common = level + 0.7 * random.normal(size=count), noise(width)
    times, ends = np.exp(-seen), random.exponential(3, count)
    targets = {
        "classification": (seen > 0.3).astype(int),
        "survival": np.column_stack([np.minimum(times, ends), times < ends]),
        "regression": seen,
        "ordinal": np.digitize(seen, [-0.5, 0.7]).astype(float),
    }[kind][patients]
    units, scores = site_of[patients] if design.sites else patients, []
    for signal in (design.signal + gain, design.signal):
        error = design.shared**0.5 * common + (1 - design.shared) ** 0.5 * noise(width)
        features = signal * level[patients, None] / width**0.5 + error
        scores.append(_out_of_fold(features, _learnt(targets), units % FOLDS) if design.trained else features[:, 0])
    return targets, scores, units


def _learnt(targets):
    """For survival, each event less the hazard that the patient went through: the martingale residual."""
    if targets.ndim == 1:
        return targets.astype(float)
    earlier = targets[:, 0] <= targets[:, :1]
    return targets[:, 1] - earlier @ (targets[:, 1] / earlier.sum(axis=0))


def _out_of_fold(features, wanted, folds):
    scores = np.zeros(len(wanted))
    for own in (folds == fold for fold in np.unique(folds)):
        centre = features[~own].mean(axis=0)
        train = features[~own] - centre
        weights = np.linalg.solve(train.T @ train + 100 * np.eye(FEATURES), train.T @ wanted[~own])
        scores[own] = (features[own] - centre) @ weights / (train @ weights).std()
    return scores


def _predictions(kind, scores):
    if kind == "classification":
        return [Prediction(Status.OK, "a", {"a": 1 - own, "b": own}) for own in expit(scores).tolist()]
    calls = np.array(TASKS["ordinal"].classes)[np.digitize(scores, [-0.5, 0.6])].tolist()
    return [Prediction(Status.OK, call, risk=own, value=own) for call, own in zip(calls, scores.tolist(), strict=True)]
