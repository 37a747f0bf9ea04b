"""Update every network of a model, each without the slides of its own fold, and measure both versions on those."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

import numpy as np
import torch

from slidelight.bags.bag import Bag
from slidelight.bags.out_of_distribution import SAMPLED_TILES, Profile, fit_reference
from slidelight.core.aliases import is_among
from slidelight.core.errors import CohortError
from slidelight.core.geometry import Floats, Indices
from slidelight.core.progress import Progress
from slidelight.encoders.devices import choose_device
from slidelight.models.border_scores import BORDER_LAYER, with_border_layer
from slidelight.models.ensemble import BASELINE, is_unfamiliar
from slidelight.models.lineage import Lineage
from slidelight.models.model import Model, ModelCard
from slidelight.tasks.verdict import FEW_PATIENTS
from slidelight.training.baseline import fit_baseline
from slidelight.training.border_layer import fit_border_layer
from slidelight.training.inputs import keeping_reader
from slidelight.training.store import BagStore
from slidelight.updating.gathering import fold_count
from slidelight.updating.lesion_tuning import LesionTuning
from slidelight.updating.lessons import Lesson, findable, known_tiles
from slidelight.updating.measuring import Measuring
from slidelight.updating.placing import independent_groups
from slidelight.updating.side_by_side import NewVersion
from slidelight.updating.tuning import Tuning

MOST_OF_THE_COHORT = 0.8
MIN_PATIENTS = 2
"""Of each class: one to calibrate on while the other is scored."""
MIN_UNFAMILIAR = 4
"""This many patients' slides describe another kind of slide, which is then familiar too."""
UNTESTED = (
    "It was updated with too few labelled slides to test it. It keeps the thresholds of the version before, whose "
    "figures no longer describe it."
)
PARTLY_TESTED = (
    "It was updated without its original training slides, so its figures are only of the slides added since."
)


def new_version(model: Model, lessons: Sequence[Lesson], device: str, seed: int, progress: Progress) -> NewVersion:
    card, read_files = model.card, keeping_reader()

    def read(slide: int) -> Bag:
        return read_files(lessons[slide].sample.feature_files, card)

    patients = independent_groups([lesson.sample for lesson in lessons])
    had_cohort = _has_cohort(card, lessons)
    own_folds = (
        had_cohort and sum(one.placed.fold is not None or one.placed.is_test for one in lessons) > len(lessons) / 2
    )
    calibrates = _fewest_patients(card, lessons, patients) >= (MIN_PATIENTS if own_folds else FEW_PATIENTS)
    if not (calibrates or card.makes_calls):
        raise CohortError(
            "This model could not be told from guessing, and there are too few labelled slides to test a new version. "
            f"Sign off slides of {FEW_PATIENTS} patients of each class first."
        )
    tuned, parts = [], [model, *model.members]
    for number, part in enumerate(parts):
        stage = progress.part(0, 0.85, "Learning").part(number / len(parts), (number + 1) / len(parts))
        own = partial(_members_bag, read, number)
        tuned.append(_tuned(part, lessons, own, device, seed, stage, anchored=not (own_folds and calibrates)))
    new = Model.of(tuned[0].card, tuned[0].networks, model.references).with_members(tuned[1:])
    measuring = Measuring(model, new, lessons, patients, read, progress.part(0.85, 1, "Comparing the two versions"))
    task, validation, held_out, side_by_side = measuring.measured(calibrates=calibrates, own_folds=own_folds, seed=seed)

    taught = [slide for slide, lesson in enumerate(lessons) if not lesson.placed.is_test]
    references = list(model.references)
    odd = [slide for slide in taught if lessons[slide].is_new and is_unfamiliar(model, read(slide).features)]
    if len(set(patients[odd].tolist())) >= MIN_UNFAMILIAR:
        profiles = [Profile.of(read(slide).features, SAMPLED_TILES) for slide in odd]
        references.append(fit_reference(profiles, patients[odd], np.zeros(len(odd), np.int64), measuring.findings)[0])
    lineage = _lineage(model, [lessons[slide] for slide in taught if lessons[slide].is_new], had_cohort)
    caveats = [own for own in card.caveats if own not in (UNTESTED, PARTLY_TESTED)]
    caveats += [] if own_folds and calibrates else [PARTLY_TESTED if calibrates else UNTESTED]
    if not calibrates and card.verdict.is_unfavourable:
        caveats.append(f"The verdict on the version before was: {card.verdict.rating}.")
    learnt = new.card.having_learnt(lessons[slide].sample.fingerprint for slide in taught)
    finished = Model.of(learnt, new.networks, references).with_members(new.members)
    finished = finished.changed(task=task, validation=validation, lineage=lineage, caveats=tuple(caveats))
    borders = _border_layer(finished, lessons, read, progress.part(1, 1)) if own_folds and calibrates else None
    finished = with_border_layer(finished, model.tensors.get(BORDER_LAYER) if borders is None else borders)
    return NewVersion(finished, held_out, side_by_side)


def _lineage(old: Model, news: Sequence[Lesson], had_cohort: bool) -> Lineage:
    card, learnt = old.card, old.card.learnt_from

    def is_only_marked(lesson: Lesson) -> bool:
        sample = lesson.sample
        return bool(lesson.areas) and lesson.label == sample.label and is_among(sample.fingerprint, learnt)

    return Lineage(
        ancestors=(*(card.lineage.ancestors if card.lineage else ()), old.identity),
        signed_slides=sum(bool(one.label) and not is_only_marked(one) for one in news),
        marks=sum(len(one.areas) for one in news),
        had_cohort=had_cohort,
    )


def _border_layer(
    model: Model, lessons: Sequence[Lesson], read: Callable[[int], Bag], progress: Progress
) -> Floats | None:
    """A slide with no label shows the border of the first finding that is marked on it."""
    task, names = model.card.classifier, findable(model.card.task)
    found = [[area.label for area in one.areas if area.is_label and area.label in names] for one in lessons]
    labels = [one.label or next(iter(own), "") for one, own in zip(lessons, found, strict=True)]

    def outlined(slide: int) -> Floats | None:
        bag, column = read(slide), names.index(labels[slide])
        rows = [own.rows for own in known_tiles(lessons[slide], bag, task) if own.signs[column] > 0]
        return np.isin(np.arange(len(bag)), np.concatenate(rows)).astype(np.float32) if rows else None

    slides = np.flatnonzero(
        [bool(label) and not one.placed.is_test for one, label in zip(lessons, labels, strict=True)]
    )
    targets = task.targets([label or task.classes[0] for label in labels])
    return fit_border_layer(model, slides, targets, task.strata(targets), read, outlined, progress)


def _has_cohort(card: ModelCard, lessons: Sequence[Lesson]) -> bool:
    learnt = card.learnt_from
    found = sum(bool(lesson.label) and is_among(lesson.sample.fingerprint, learnt) for lesson in lessons)
    unlabelled = sum(not lesson.label and is_among(lesson.sample.fingerprint, learnt) for lesson in lessons)
    never_lost = card.lineage is None or card.lineage.had_cohort
    wanted = MOST_OF_THE_COHORT * (len(card.training_fingerprints) - unlabelled)
    return card.knows_training_slides and never_lost and found >= max(wanted, 1)


def _fewest_patients(card: ModelCard, lessons: Sequence[Lesson], patients: Indices) -> int:
    """Count, in the smallest class, the patients whom some network never learns from."""
    held_out = {(one.label, own) for one, own in zip(lessons, patients, strict=True) if one.placed.fold is not None}
    return min(sum(label == name for label, _ in held_out) for name in card.classes)


def _members_bag(read: Callable[[int], Bag], number: int, slide: int) -> Bag:
    bag = read(slide)
    return (bag, *bag.members)[number]


def _tuned(
    model: Model,
    lessons: Sequence[Lesson],
    read: Callable[[int], Bag],
    device: str,
    seed: int,
    progress: Progress,
    *,
    anchored: bool,
) -> Model:
    card, folds = model.card, fold_count(model.card)
    networks = [model.networks[fold % card.folds] for fold in range(folds)]

    def reading(slide: int) -> Bag:
        progress(0.1 * slide / len(lessons))
        return read(slide)

    with ExitStack() as stack:
        tuning: Tuning | LesionTuning
        if card.small_lesions:
            tuning = LesionTuning(card, networks, lessons, reading)
        else:
            bags = stack.enter_context(BagStore(choose_device(device), torch.float32))
            tuning = Tuning(card, networks, lessons, reading, bags, anchored=anchored)
        for fold, network in enumerate(networks):
            slides = np.flatnonzero([not one.placed.is_test and one.placed.fold != fold for one in lessons])
            if not any(lessons[slide].is_new for slide in slides.tolist()):
                continue
            part = progress.part(0.1, 1).part(fold / folds, (fold + 1) / folds)
            networks[fold] = tuning.tuned(network, slides, seed * folds + fold, part)
            if f"{BASELINE}.weight" in network and not anchored:
                labels = {slide: lessons[slide].label for slide in slides.tolist() if lessons[slide].label}
                if set(labels.values()) == set(card.classes):
                    targets = card.task.targets(list(labels.values()))
                    networks[fold] = {**networks[fold], **fit_baseline(card.task, tuning.means[list(labels)], targets)}
    return Model.of(card.model_copy(update={"folds": folds}), networks)
