"""Measure predictions against labels: by slide, by patient and by site."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import harmonic_mean

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slidelight.core.geometry import Indices, Reals
from slidelight.tasks.bootstrap import (
    Resampling,
    auc_cases,
    cross_validation_inflation,
    effective_cases,
    estimate,
    resampled,
    weighted_auc,
)
from slidelight.tasks.classification.decision import Thresholds
from slidelight.tasks.classification.findings import curve_points, finding_of
from slidelight.tasks.classification.metrics import (
    CalibrationBin,
    ClassificationBreakdown,
    ClassificationMetrics,
    ClassMetrics,
)
from slidelight.tasks.classification.patients import PatientRule, patient_label, patient_rows, slide_scatter
from slidelight.tasks.metrics import Estimate


@dataclass(frozen=True)
class _Scored:
    labels: Indices
    probabilities: Reals
    calls: Indices
    patients: Indices
    groups: Indices
    """What is resampled: patients, look-alike slides or sites."""
    groups_are_sites: bool
    cross_validated: bool

    def __getitem__(self, rows: Indices | NDArray[np.bool_]) -> "_Scored":
        columns = "labels", "probabilities", "calls", "patients", "groups"
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def cases(self, among: NDArray[np.bool_]) -> int:
        """Return the most independent cases that these slides can be worth: one for each patient.

        A site counts once, or as often as it sets these patients against others of its own.
        """
        if not self.groups_are_sites:
            return len(np.unique(self.patients[among]))
        rows, size = np.column_stack([self.groups, self.patients]), self.groups.max() + 1
        own, rest = (np.bincount(np.unique(rows[side], axis=0)[:, 0], minlength=size) for side in (among, ~among))
        return int(np.minimum(own, np.maximum(rest, 1)).sum())


def measure(
    classes: Sequence[str],
    negative: str | None,
    labels: ArrayLike,
    probabilities: ArrayLike,
    *,
    calls: ArrayLike | None = None,
    resampling: Resampling | None = None,
    sites: Sequence[str | None] = (),
    rules: Sequence[PatientRule | None] = (),
    thresholds: Thresholds | None = None,
) -> ClassificationBreakdown:
    """Return every figure, each with its interval from resampling.

    `labels` and `calls` are positions in `classes`, and `probabilities` is [slides, classes]. By default the call is
    the most probable class, and each slide is a patient. A patient is called by the rule that their first slide has in
    `rules` or, with none, at the slides' `thresholds`.
    """
    chances = np.asarray(probabilities, float)
    resampling = resampling or Resampling(np.arange(len(chances)))
    owners, seed = np.unique(resampling.patients, return_inverse=True)[1], resampling.seed
    slides = _Scored(
        np.asarray(labels, np.int64),
        chances,
        chances.argmax(axis=1) if calls is None else np.asarray(calls, np.int64),
        owners,
        owners if resampling.groups is None else resampling.groups,
        resampling.groups_are_sites,
        resampling.cross_validated,
    )
    cold = None if negative is None else classes.index(negative)
    by_slide = _with_findings(slides, classes, cold, seed)
    by_patient = by_slide
    if owners.max() + 1 < len(chances):
        by_patient = _with_findings(_by_patient(slides, cold, rules, thresholds), classes, cold, seed)
    in_sites = replace(slides, groups=owners, groups_are_sites=False) if slides.groups_are_sites else slides
    names, site_of = sorted(set(filter(None, sites))), np.array(sites)
    return ClassificationBreakdown(
        classes=tuple(classes),
        negative=negative,
        slides=by_slide,
        patients=by_patient,
        sites={name: _figures(in_sites[site_of == name], classes, cold, seed) for name in names if len(names) > 1},
    )


def patient_answers(
    labels: Indices,
    probabilities: Reals,
    patients: Indices,
    negative: int | None,
    rules: Sequence[PatientRule | None],
    thresholds: Thresholds | None,
) -> list[tuple[Indices, Reals, int]]:
    """Return each patient's slides, probabilities and call, as the figures by patient count them."""
    rows = patient_rows(labels, patients, negative)
    plain = PatientRule(
        scatter=slide_scatter(probabilities, labels, rows, negative),
        thresholds=thresholds or (1,) * probabilities.shape[1],
    )
    calls = [((rules[own[0]] if rules else None) or plain).call(probabilities[own], negative) for own in rows]
    return [(own, chances, call) for own, (chances, call) in zip(rows, calls, strict=True)]


def _by_patient(
    slides: _Scored, negative: int | None, rules: Sequence[PatientRule | None], thresholds: Thresholds | None
) -> _Scored:
    answers = patient_answers(slides.labels, slides.probabilities, slides.patients, negative, rules, thresholds)
    rows, chances, calls = zip(*answers, strict=True)
    return replace(
        slides[np.array([own[0] for own in rows])],
        labels=np.array([patient_label(slides.labels[own], negative) for own in rows]),
        probabilities=np.array(chances),
        calls=np.array(calls),
    )


def _with_findings(scored: _Scored, classes: Sequence[str], negative: int | None, seed: int) -> ClassificationMetrics:
    figures, findings = _figures(scored, classes, negative, seed), {}
    inflation = cross_validation_inflation(figures.auc.value) if scored.cross_validated and figures.auc else 1
    for c, (name, own) in enumerate(figures.by_class.items()):
        if not (own.sensitivity and own.specificity) or (len(classes) == 2 and c == (negative or 0)):
            continue
        chances, present, rates = scored.probabilities[:, c], scored.labels == c, (own.sensitivity, own.specificity)
        if c == negative:
            name, chances, present, rates = f"not {name}", 1 - chances, ~present, rates[::-1]
        findings[name] = finding_of(chances, present, *rates, scored.groups, scored.cases(present), inflation)
    return figures.model_copy(update={"findings": findings})


def _figures(scored: _Scored, classes: Sequence[str], negative: int | None, seed: int) -> ClassificationMetrics:
    labels, calls, numbers = scored.labels, scored.calls, range(len(classes))
    present = np.unique(labels).tolist()
    # Each rate is the share of some slides that were called rightly.
    rates: dict[tuple[str, int | None], tuple[NDArray[np.bool_], NDArray[np.bool_]]] = {
        ("accuracy", None): (np.ones(len(labels), bool), calls == labels)
    }
    for c in numbers:
        rates["sensitivity", c], rates["specificity", c] = (labels == c, calls == c), (labels != c, calls != c)
    among, right = (np.array(side, float) for side in zip(*rates.values(), strict=True))
    aucs = {c: weighted_auc(scored.probabilities[:, c], labels == c) for c in numbers}

    def score(weights: Reals) -> dict[tuple[str, int | None], Reals]:
        values = dict(zip(rates, (among * right) @ weights / (among @ weights), strict=True))
        values |= {("auc", c): auc(weights) for c, auc in aucs.items()}
        for name in ("auc", "sensitivity", "specificity"):
            values[name, None] = np.mean([values[name, c] for c in present], axis=0)
        return values

    values = resampled(score, scored.groups, seed)
    inflation = (
        cross_validation_inflation(np.nan_to_num(values["auc", None][0], nan=1)) if scored.cross_validated else 1
    )
    one_each = len(np.unique(scored.groups)) == len(labels)

    def figure(name: str, c: int | None = None) -> Estimate | None:
        if np.isnan(value := float(values[name, c][0])):
            return None
        own = [number for number in present if c in (None, number)] or [c]
        sides = [labels != number if name == "specificity" else labels == number for number in own]
        cases: list[float] = [scored.cases(side) for side in sides]
        if name == "auc":
            cases = [auc_cases(value, count, scored.cases(~side)) for count, side in zip(cases, sides, strict=True)]
            most = len(cases) / 2 * harmonic_mean(cases) if c is None else cases[0]  # A pair counts in two classes.
            sides += [~side for side in sides]
        else:
            most = sum(cases) if name == "accuracy" else len(cases) * harmonic_mean(cases)
            most = min(most, sum(scored.cases(labels == number) for number in present))
        if name == "auc" or not one_each:
            groups, patients = (
                min(len(np.unique(ids[side])) for side in sides) for ids in (scored.groups, scored.patients)
            )
            most = min(most, effective_cases(values[name, c], groups, patients))
        return estimate(value, most / inflation, is_count=name != "auc")

    cold = 0 if negative is None and len(classes) == 2 else negative
    accuracy, balanced = figure("accuracy"), figure("sensitivity")
    assert accuracy is not None
    assert balanced is not None
    bins, truth = _calibration(scored), np.eye(len(classes))[labels]
    confusion = np.bincount(labels * len(classes) + calls, minlength=len(classes) ** 2).reshape(len(classes), -1)
    return ClassificationMetrics(
        count=len(labels),
        auc=figure("auc"),
        accuracy=accuracy,
        balanced_accuracy=balanced,
        sensitivity=balanced if cold is None else figure("specificity", cold),
        specificity=figure("specificity") if cold is None else figure("sensitivity", cold),
        by_class={
            name: ClassMetrics(
                count=int((labels == c).sum()),
                auc=figure("auc", c),
                sensitivity=figure("sensitivity", c),
                specificity=figure("specificity", c),
                roc=_roc(scored.probabilities[:, c], labels == c),
            )
            for c, name in enumerate(classes)
        },
        confusion=tuple(map(tuple, confusion.tolist())),
        calibration=bins,
        calibration_error=sum(abs(b.predicted - b.observed) * b.count for b in bins) / len(labels),
        brier=((scored.probabilities - truth) ** 2).sum(axis=1).mean() / (2 if len(classes) == 2 else 1),
    )


def _roc(scores: Reals, positive: NDArray[np.bool_]) -> tuple[tuple[float, float], ...]:
    if positive.all() or not positive.any():
        return ()
    from sklearn.metrics import roc_curve

    return curve_points(*roc_curve(positive, scores)[:2])


def _calibration(scored: _Scored) -> tuple[CalibrationBin, ...]:
    chances = scored.probabilities
    claimed = np.ones(len(chances), int) if chances.shape[1] == 2 else chances.argmax(axis=1)
    predicted, observed = chances[np.arange(len(chances)), claimed], scored.labels == claimed
    count = 10 if len(chances) >= 200 else 5
    bins = np.minimum((predicted * count).astype(int), count - 1)
    return tuple(
        CalibrationBin(predicted=predicted[own].mean(), observed=observed[own].mean(), count=int(own.sum()))
        for own in (bins == number for number in np.unique(bins))
    )


def weighted_mean_auc(scores: NDArray[np.floating], labels: Indices) -> Callable[[Reals], Reals]:
    """Return the mean AUC of each class against the rest, as a function of the slides' weights."""
    aucs = [weighted_auc(scores[:, c].astype(float), labels == c) for c in np.unique(labels)]
    return lambda weights: np.mean([auc(weights) for auc in aucs], axis=0)


def mean_auc(scores: NDArray[np.floating], labels: Indices) -> float | None:
    """Return that mean without an interval. None if there is only one class."""
    return float(weighted_mean_auc(scores, labels)(np.ones((len(labels), 1)))[0]) if len(set(labels)) > 1 else None
