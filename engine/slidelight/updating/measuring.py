"""Calibrate a new version, and set it beside the old, from networks that never learnt the slides that they score."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from slidelight.bags.bag import Bag
from slidelight.cohorts.cohort import Cohort
from slidelight.cohorts.grouping import Grouping, knows_patients
from slidelight.core.aliases import is_among
from slidelight.core.geometry import Floats, Indices
from slidelight.core.progress import Progress
from slidelight.models.ensemble import answer, score_model
from slidelight.models.model import Model, Validation
from slidelight.tasks.bootstrap import Resampling
from slidelight.tasks.classification.task import Classification
from slidelight.tasks.classification.tile_scale import evidence_summary, fit_tile_scale, tile_evidence
from slidelight.tasks.kinds import AnyBreakdown, AnyTask
from slidelight.tasks.prediction import Prediction
from slidelight.tasks.task import HeldOutScores, Operation
from slidelight.training.leakage import labelled_fingerprints
from slidelight.training.scored_slides import ScoredSlide
from slidelight.training.validation import Judged, Scoring, assess, cross_fitted
from slidelight.updating.folds import fold_model
from slidelight.updating.lessons import KnownTiles, Lesson, findable, known_tiles
from slidelight.updating.side_by_side import Errors, SideBySide

ERRORS = {
    "wrong_calls": "Slides called wrongly",
    "negative_slides_with_regions": "{negative} slides with a suspicious region",
    "marked_findings_missed": "Marked findings missed in the test",
    "rejected_regions_shown": "Ruled-out places shown in the test",
}


class Measuring:
    def __init__(
        self,
        old: Model,
        new: Model,
        lessons: Sequence[Lesson],
        patients: Indices,
        read: Callable[[int], Bag],
        progress: Progress,
    ) -> None:
        card = self._card = new.card
        self._lessons, self._patients = lessons, patients
        targets = card.task.targets([lesson.label or card.classes[0] for lesson in lessons])
        self._scorings = Scoring(card, targets, patients), Scoring(card, targets, patients)
        self._maps: dict[int, tuple[Bag, list[KnownTiles], list[Floats]]] = {}
        """For each slide of which tiles are known: where they lie, which they are, and each version's logits."""
        self._marked: list[tuple[Bag, list[KnownTiles], list[Floats]]] = []
        """The same for each marked slide that taught the new version, but from all of each version's networks."""
        parts = [[fold_model(model, fold) for fold in range(card.folds)] for model in (old, new)]
        for slide, lesson in enumerate(lessons):
            progress(slide / len(lessons))
            fold, is_test = lesson.placed.fold, lesson.placed.is_test
            is_held_out = fold is not None or is_test
            if not (is_held_out or lesson.areas):
                continue
            bag, models = read(slide), (old, new) if fold is None else [own[fold] for own in parts]
            known = [own for own in known_tiles(lesson, bag, card.task) if own.is_marked]
            placed = replace(bag, features=bag.features[:0].copy(), members=())
            if known and not is_test:
                self._marked.append((placed, known, [score_model(model, bag).tile_logits for model in (old, new)]))
            if not is_held_out:
                continue
            for scoring, model in zip(self._scorings, models, strict=True) if lesson.label else ():
                scoring.add(slide, fold, bag, model)
            if known or lesson.label == card.negative:
                self._maps[slide] = placed, known, [score_model(model, bag).tile_logits for model in models]

    @property
    def findings(self) -> list[Floats]:
        return self._scorings[1].findings

    def measured(
        self, *, calibrates: bool, own_folds: bool, seed: int
    ) -> tuple[AnyTask, Validation | None, tuple[ScoredSlide, ...], SideBySide]:
        """Unless it `calibrates`, the new version keeps the old one's thresholds, and has no figures of its own."""
        card, lessons = self._card, self._lessons
        earlier_task, kind = card.classifier, card.network_kind
        operation = Operation(earlier_task.sensitivity, bool(earlier_task.votes))
        # With its own cohort, a model is calibrated afresh. Otherwise, it starts from what it had.
        asked = earlier_task.model_copy(update={"calibration": None}) if own_folds else earlier_task
        in_folds = [[one for one in own.held_out if one.fold is not None] for own in self._scorings]
        task = asked.calibrated(in_folds[1], kind, operation) if calibrates else earlier_task
        task = self._heeding_marks(task, in_folds[1]) if calibrates else task
        is_test = len({lesson.label for lesson in lessons if lesson.placed.is_test} - {""}) > 1
        tasks, measured = (earlier_task, task), self._measurable(is_test)

        def judged(version: int) -> list[Judged]:
            scores, own = in_folds[version], tasks[version]
            if is_test:
                scores = [one for one in self._scorings[version].held_out if one.fold is None]
            elif calibrates:
                return [one for one in cross_fitted(asked, kind, scores, operation) if one.scores.slide in measured]
            elif own.votes:
                own = own.model_copy(update={"votes": ()})
            baseline = own.baseline(in_folds[version]) if calibrates else own
            return [Judged(one, own, baseline) for one in scores if one.slide in measured]

        sides, samples = [judged(0), judged(1)], [replace(one.sample, label=one.label) for one in lessons]
        slides = [tuple(ScoredSlide.of(samples[one.scores.slide], *self._said(one)) for one in own) for own in sides]
        validation, held_out, metrics, earlier = None, tuple[ScoredSlide, ...](), None, card.validation
        by = earlier.split_by if earlier and own_folds else "patient" if knows_patients(samples) else "likeness"
        groups = np.array([lesson.group for lesson in lessons])
        if {slide.label for slide in slides[1]} == set(card.classes):
            if calibrates:
                scheme = f"{card.folds}-fold cross-validation of the update"
                validation, held_out = assess(
                    Cohort(Path(), tuple(samples), card.task),
                    card,
                    sides[1],
                    Grouping("site" if by == "site" else "patient", groups),
                    seed,
                    scheme="the slides that were held out from every version" if is_test else scheme,
                    split_by=by,
                    confounders=earlier.confounders if earlier else (),
                    passed_before=not own_folds and earlier is not None and card.makes_calls,
                )
            numbers = [one.scores.slide for one in sides[0]]
            resampling = Resampling(self._patients[numbers], groups[numbers], by == "site", not is_test, seed)
            targets = self._scorings[0].targets[numbers]
            measure: Callable[..., AnyBreakdown] = earlier_task.measure
            old, new = (
                validation.metrics
                if validation and version
                else measure(targets, slides[version], [one.task for one in sides[version]], resampling)
                for version in (0, 1)
            )
            metrics = old, new
        errors, marks = self._errors(slides, tasks, measured), self._marks_not_followed(tasks)
        return task, validation, held_out, SideBySide(slides[0], slides[1], metrics, errors, marks, is_test)

    def _heeding_marks(self, task: Classification, held_out: Sequence[HeldOutScores]) -> Classification:
        """Set the heatmap's threshold from the marks too, each scored by the network that never learnt from it."""
        subtyping, scored = (
            task.negative is None,
            [(one.tiles, one.target) for one in held_out if one.tiles is not None],
        )
        marks = []
        for slide, (bag, known, logits) in self._maps.items():
            evidence = tile_evidence(logits[1], subtyping, bag.coords, bag.side_px)
            for own in () if self._lessons[slide].placed.is_test else known:
                if own.is_finding or not subtyping:
                    label = own.signs.index(1) + (not subtyping) if own.is_finding else 0
                    marks.append((evidence_summary(evidence[own.rows], subtyping), label))
        summaries, labels = zip(*scored, *marks, strict=True)
        return task.model_copy(
            update={"tile_scale": fit_tile_scale(summaries, np.array(labels), subtyping, len(marks))}
        )

    def _marks_not_followed(self, tasks: Sequence[AnyTask]) -> Errors:
        wrong, kind = [0, 0], self._card.network_kind
        for bag, known, logits in self._marked:
            for version, task in enumerate(tasks):
                scores = task.tile_scores(logits[version], bag.coords, bag.side_px, kind)
                wrong[version] += sum(not tiles.agrees_with(scores) for tiles in known)
        total = sum(len(known) for _, known, _ in self._marked)
        return Errors("marks_not_followed", "Marks that it disagrees with", total, wrong[0], wrong[1])

    def _measurable(self, is_test: bool) -> set[int]:
        """A fine-tuned encoder has learnt some patients' labels, whichever network scores them."""
        learnt, lessons = labelled_fingerprints(self._card.recipes), self._lessons
        known = self._patients[[is_among(lesson.sample.fingerprint, learnt) for lesson in lessons]]
        wanted = [lesson.placed.is_test == is_test for lesson in lessons]
        return set(np.flatnonzero(wanted & ~np.isin(self._patients, known)).tolist())

    def _said(self, judged: Judged) -> tuple[Prediction, int | None]:
        scores = judged.scores
        said = answer(judged.task, self._card.network_kind, scores.logits, scores.members)
        return said, None if scores.fold is None else scores.fold + 1

    def _errors(
        self, slides: Sequence[Sequence[ScoredSlide]], tasks: Sequence[AnyTask], measured: set[int]
    ) -> tuple[Errors, ...]:
        card, totals = self._card, Counter({"wrong_calls": len(slides[0])})
        wrong = [Counter({"wrong_calls": sum(one.prediction != one.label for one in own)}) for own in slides]
        nothing = (-1,) * len(findable(card.task))
        for slide in measured & self._maps.keys():
            bag, known, logits = self._maps[slide]
            checks = [("marked_findings_missed" if own.is_finding else "rejected_regions_shown", own) for own in known]
            if self._lessons[slide].label == card.negative:
                checks.append(("negative_slides_with_regions", KnownTiles(np.arange(len(logits[0])), nothing)))
            totals.update(key for key, _ in checks)
            for task, own, counts in zip(tasks, logits, wrong, strict=True):
                scores = task.tile_scores(own, bag.coords, bag.side_px, card.network_kind)
                counts.update(key for key, tiles in checks if not tiles.agrees_with(scores))
        negative = (card.negative or "").capitalize()
        return tuple(
            Errors(key, title.format(negative=negative), totals[key], wrong[0][key], wrong[1][key])
            for key, title in ERRORS.items()
            if totals[key]
        )
