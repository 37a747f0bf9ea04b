"""Which slides train each fold, which choose its epoch, and which the reported figures come from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slidelight.cohorts.cohort import Cohort
from slidelight.cohorts.grouping import (
    Grouping,
    SplitBy,
    can_hold_out,
    knows_patients,
    patient_grouping,
    site_groups,
    site_tells_class,
)
from slidelight.cohorts.splits import Split, given_splits, hold_out, patient_groups, site_folds, stratified_folds
from slidelight.core.errors import CohortError, UsageError
from slidelight.core.geometry import Floats, Indices
from slidelight.models.settings import Settings
from slidelight.tasks.task import Targets

MAX_SEED = 2**32 - 1
MAX_SITE_FOLDS = 10
STOPPING_SHARE = 0.15
KEPT_TOGETHER = {
    "site": ("that leaves out whole sites", "of the slides, as whole sites"),
    "patient": ("by patient", "of the patients"),
    "likeness": (
        "with look-alike slides kept together, as patients are unknown",
        "of the slides, look-alikes together",
    ),
    "slide": ("by slide, taking each for a different person", "of the slides, taking each for a different person"),
}
"""How cross-validation, and a held-out share, are described."""


@dataclass(frozen=True)
class Fold:
    train: Indices
    validation: Indices
    """Watched at each epoch. With patience they choose the epoch, and are then never the slides that are reported."""
    held_out: Indices


@dataclass(frozen=True)
class FoldPlan:
    targets: Targets
    strata: Indices
    patients: Indices
    sites: Indices
    folds: tuple[Fold, ...]
    test: Indices | None
    """Slides in no fold. If there are any, the figures are theirs, and the folds' own slides only calibrate."""
    scheme: str
    split_by: SplitBy
    independent: Grouping
    """The groups that the intervals resample."""
    confounders: tuple[str, ...]
    """The facts that give the class away, and that are the same on both sides of the split."""
    bags: Indices
    """For each slide, the first slide of its bag. That is itself, unless a patient's slides are one bag."""

    def slides_of(self, first: int) -> list[int]:
        return list(map(int, np.flatnonzero(self.bags == first)))

    def of_bags(self) -> "FoldPlan":
        """Return the plan in which each bag's first slide stands for all of them."""

        def first(slides: Indices) -> Indices:
            return np.asarray(slides[self.bags[slides] == slides])

        folds = tuple(Fold(first(own.train), first(own.validation), first(own.held_out)) for own in self.folds)
        return replace(self, folds=folds, test=None if self.test is None else first(self.test))

    @property
    def fold_of_each(self) -> tuple[int | None, ...]:
        """The fold, from 1, that holds out each slide."""
        folds = {slide: number for number, fold in enumerate(self.folds, 1) for slide in fold.held_out.tolist()}
        return tuple(map(folds.get, range(len(self.bags))))

    @property
    def facts(self) -> dict[str, Any]:
        """What a validation says of how its slides were held out."""
        return {"scheme": self.scheme, "split_by": self.split_by, "confounders": self.confounders}

    @property
    def developed_on(self) -> Indices:
        return np.unique(np.concatenate([[*fold.train, *fold.validation, *fold.held_out] for fold in self.folds]))


def make_plan(
    cohort: Cohort,
    settings: Settings,
    seed: int,
    means: Floats | None = None,
    confounders: Sequence[str] = (),
) -> FoldPlan:
    """Split as asked, else as the user's table does, else in the strictest way that the cohort calls for.

    `means` are the slides' mean features. Without them, the plan serves only to refuse what cannot work.
    `confounders` are the check's, which no split holds out.
    """
    if not 0 <= seed <= MAX_SEED:
        raise UsageError(f"The seed must be from 0 to {MAX_SEED:,}.")
    cohort.task.require_possible(settings.operation)
    labels, patients = cohort.task.strata(targets := cohort.targets), patient_groups(cohort.samples)

    def divided(slides: Indices, share: float) -> Split:
        split = hold_out(labels[slides], patients[slides], share, seed)
        return Split(slides[split.train], slides[split.test])

    samples, telling = cohort.samples, site_tells_class(cohort, patients)
    sites = Grouping("site", site_groups(samples, patients))
    if settings.by_patient:
        grouping = Grouping("patient", patients)
    elif telling and can_hold_out(labels, patients, sites.groups):
        grouping = sites
    else:
        grouping = patient_grouping(samples, labels, patients, means, settings.folds, seed)
    splits, test, scheme, split_by = _outer_splits(cohort, labels, patients, grouping, settings, seed)
    reported = splits if test is None else [Split(np.concatenate([split.test for split in splits]), test)]
    site_of = np.array([sample.site or "" for sample in samples])
    sites_apart = not any(np.isin(site_of[split.test], site_of[split.train]).any() for split in reported)
    independent = sites if telling and sites_apart else Grouping("patient", patients) if grouping is sites else grouping
    folds = []
    for split in splits:
        fitting = divided(split.train, STOPPING_SHARE) if settings.patience and test is None else split
        train = fitting.train if settings.slide_share == 1 else divided(fitting.train, 1 - settings.slide_share).train
        folds.append(Fold(train, fitting.test, split.test))
    plan = FoldPlan(
        targets,
        labels,
        patients,
        sites.groups,
        tuple(folds),
        test,
        scheme,
        split_by,
        independent,
        (*confounders, *["site"] * (telling and not sites_apart)),
        patient_bags(cohort, patients, [split.test for split in (*splits, *reported)]),
    )
    _require_workable(cohort, plan)
    return plan


def patient_bags(cohort: Cohort, patients: Indices, parts: Sequence[Indices] = ()) -> Indices:
    """Return the first slide of each slide's bag. Slides with other labels, or in other `parts`, are other bags."""
    if not cohort.per_patient:
        return np.arange(len(patients))
    labels = np.unique([sample.label for sample in cohort.samples], return_inverse=True)[1]
    keys = np.column_stack([patients, labels, *(np.isin(np.arange(len(patients)), part) for part in parts)])
    _, first, own = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return first[own]


def _outer_splits(
    cohort: Cohort, labels: Indices, patients: Indices, grouping: Grouping, settings: Settings, seed: int
) -> tuple[list[Split], Indices | None, str, SplitBy]:
    if settings.by_site:
        sites = [sample.site for sample in cohort.samples]
        splits = site_folds(labels, patients, sites, max(settings.folds, MAX_SITE_FOLDS), seed)
        return splits, None, f"{len(splits)}-fold cross-validation {KEPT_TOGETHER['site'][0]}", "site"
    given = given_splits(labels, patients, [sample.split for sample in cohort.samples])
    groups, by = grouping.groups, grouping.by
    in_folds, in_share = KEPT_TOGETHER["slide" if by == "patient" and not knows_patients(cohort.samples) else by]
    if len(given) == 1:
        outer, scheme, by = given[0], "the cohort's own held-out slides", "given"
    elif settings.test_share:
        outer = hold_out(labels, groups, settings.test_share, seed)
        scheme = f"a held-out {len(outer.test) / len(labels) if by == 'site' else settings.test_share:.0%} {in_share}"
    elif given:
        return given, None, f"{len(given)}-fold cross-validation on the cohort's own folds", "given"
    else:
        splits = stratified_folds(labels, groups, settings.folds, seed)
        return splits, None, f"{len(splits)}-fold cross-validation {in_folds}", by
    rest = outer.train
    groups = groups if can_hold_out(labels[rest], patients[rest], groups[rest]) else patients
    inner = stratified_folds(labels[rest], groups[rest], settings.folds, seed)
    return [Split(rest[split.train], rest[split.test]) for split in inner], outer.test, scheme, by


def _require_workable(cohort: Cohort, plan: FoldPlan) -> None:
    held_out, names = np.concatenate([fold.held_out for fold in plan.folds]), cohort.stratum_names
    for slides in (*(fold.train for fold in plan.folds), held_out):
        if missing := sorted({*cohort.classes, *names} - {names[slide] for slide in slides}):
            raise CohortError(f'{cohort.path}: "{missing[0]}" has too few patients to be split like this. Add slides.')
    if len(plan.folds) < 2 or not all(len(fold.validation) for fold in plan.folds):
        raise CohortError(f"{cohort.path}: it has too few patients to be split like this. Add slides.")
    if plan.test is not None and not cohort.task.can_measure(plan.targets[plan.test]):
        alike = "all of one class" if cohort.classes else "all alike, or without an event"
        raise CohortError(f"{cohort.path}: the held-out slides are {alike}, so they cannot measure a model.")
