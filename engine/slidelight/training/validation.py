"""Calibrate a model on held-out slides, and measure it without letting any slide calibrate its own score."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from slidelight.bags.bag import Bag
from slidelight.bags.out_of_distribution import Profile
from slidelight.cohorts.cohort import Cohort, Sample
from slidelight.cohorts.grouping import Grouping, knows_patients
from slidelight.core.geometry import Floats, Indices
from slidelight.core.groups import grouped
from slidelight.models.ensemble import answer, score_model
from slidelight.models.model import Model, ModelCard, Validation
from slidelight.tasks.bootstrap import Resampling
from slidelight.tasks.kinds import AnyTask
from slidelight.tasks.metrics import MIN_SITE_PATIENTS, SMALL_SITES
from slidelight.tasks.prediction import Prediction
from slidelight.tasks.task import HeldOutScores, NetworkKind, Operation, Targets, Task, stacked
from slidelight.training.differences import rival_differences
from slidelight.training.patient_answers import with_patient_answers
from slidelight.training.scored_slides import ScoredSlide

HIGHEST_TILES = 4


@dataclass
class Scoring:
    """Collects what networks that never trained on them make of a cohort's slides."""

    card: ModelCard
    targets: Targets
    patients: Indices
    held_out: list[HeldOutScores] = field(default_factory=list)
    _findings: dict[int, list[Floats]] = field(default_factory=dict)

    def add(self, slide: int, fold: int | None, bag: Bag, model: Model) -> None:
        task, scores, target = self.card.task, score_model(model, bag), self.targets[slide]
        tiles = task.tile_summary(scores.tile_logits, bag.coords, bag.side_px)
        self.held_out.append(
            HeldOutScores(slide, self.patients[slide], target, fold, scores.logits, tiles, scores.members)
        )
        if found := task.findings(scores.tile_logits, target):
            highest = bag.features[np.argsort(-found[1])[:HIGHEST_TILES]].mean(axis=0)
            self._findings.setdefault(found[0], []).append(highest - Profile.of(bag.features, 0).median)

    @property
    def findings(self) -> list[Floats]:
        """For each thing that the model looks for, the way from a slide's median features to its highest tiles'."""
        return [np.mean(own, axis=0) for _, own in sorted(self._findings.items())]


@dataclass(frozen=True)
class Judged:
    """A slide's scores, with the calibrations, made without its patient, that turn them into answers."""

    scores: HeldOutScores
    task: AnyTask
    baseline: AnyTask


def cross_fitted(
    task: AnyTask,
    networks: NetworkKind,
    held_out: Sequence[HeldOutScores],
    operation: Operation,
    folds: Iterable[int | None] = (),
) -> list[Judged]:
    """Calibrate for each fold, by default all, on the patients who have no slide in it."""
    by_fold = {}
    for fold in folds or {one.fold for one in held_out}:
        own = {one.patient for one in held_out if one.fold == fold}
        others = [one for one in held_out if one.patient not in own]
        by_fold[fold] = task.calibrated(others, networks, operation, whole=False), task.baseline(others)
    return [Judged(one, *by_fold[one.fold]) for one in held_out if one.fold in by_fold]


def assess(
    cohort: Cohort,
    card: ModelCard,
    judged: Sequence[Judged],
    independent: Grouping,
    seed: int,
    bags: Indices | None = None,
    **facts: Any,
) -> tuple[Validation, tuple[ScoredSlide, ...]]:
    """`facts` are the validation's other fields, which say how the slides were held out.

    With `bags`, the first slide of each slide's bag was judged for all of them.
    """
    judged = [
        replace(one, scores=own)
        for one, each in zip(judged, _by_bag([one.scores for one in judged], bags), strict=True)
        for own in each
    ]
    scores = [one.scores for one in judged]
    samples, (logits, targets, patients) = (
        [cohort.samples[one.slide] for one in scores],
        stacked(scores, len(card.task.columns)),
    )
    groups = independent.groups[[one.slide for one in scores]]
    resampling = Resampling(patients, groups, independent.by == "site", scores[0].fold is not None, seed)

    def answers(tasks: Sequence[AnyTask]) -> list[Prediction]:
        return [
            answer(task, card.network_kind, one.logits, one.members) for task, one in zip(tasks, scores, strict=True)
        ]

    tasks, baselines = [one.task for one in judged], [one.baseline for one in judged]
    predictions, of_baseline = answers(tasks), answers(baselines) if logits[:, 1].any() else None
    task: Task = card.task
    sites = _pooled_sites(samples, patients)
    if bags is not None:  # A bag counts once at its site, as it does in the headline.
        sites = [site if bags[one.slide] == one.slide else None for site, one in zip(sites, scores, strict=True)]
    validation = Validation(
        metrics=task.measure(targets, predictions, tasks, resampling, sites),
        baseline=task.measure(targets, of_baseline, baselines, resampling) if of_baseline else None,
        knows_patients=knows_patients(cohort.samples),
        per_patient=cohort.per_patient and bags is not None,
        **facts,
    )
    doubt = validation.verdict.doubt
    slides = tuple(
        replace(
            ScoredSlide.of(sample, predictions[row].doubted(doubt), None if one.fold is None else one.fold + 1),
            group=int(groups[row]),
            rivals={"baseline": of_baseline[row]} if of_baseline else {},
        )
        for row, (sample, one) in enumerate(zip(samples, scores, strict=True))
    )
    differences = rival_differences(card.task, [slides], validation.metrics, validation.per_patient)
    slides = tuple(with_patient_answers(slides, tasks, patients))
    return validation.model_copy(update={"differences": differences}), slides


def for_each_slide(scores: Sequence[HeldOutScores], bags: Indices | None) -> list[HeldOutScores]:
    """Give every slide the scores of its bag, which are those of the bag's first slide."""
    return [own for each in _by_bag(scores, bags) for own in each]


def _by_bag(scores: Sequence[HeldOutScores], bags: Indices | None) -> list[list[HeldOutScores]]:
    slides = {} if bags is None else grouped((first, slide) for slide, first in enumerate(bags.tolist()))
    return [[replace(one, slide=slide) for slide in slides.get(one.slide, [one.slide])] for one in scores]


def _pooled_sites(samples: Sequence[Sample], patients: Indices) -> list[str | None]:
    """The figures go in the model file, where those of a small site, by name, would give its patients' results away."""
    sites = [sample.site for sample in samples]
    counts = Counter(site for site, _ in set(zip(sites, patients.tolist(), strict=True)))
    return [site if site is None or counts[site] >= MIN_SITE_PATIENTS else SMALL_SITES for site in sites]
