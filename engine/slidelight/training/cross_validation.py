"""Train one network for each fold, score each slide with the network that never saw it, and keep them all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np
import torch
from shapely import Geometry, Polygon
from threadpoolctl import threadpool_limits

from slidelight.bags.bag import Bag
from slidelight.bags.out_of_distribution import fit_reference
from slidelight.bags.patient_bag import one_bag
from slidelight.cohorts.cohort import Cohort
from slidelight.cohorts.strays import stray_problems
from slidelight.core.geometry import Floats
from slidelight.core.progress import Progress
from slidelight.encoders.devices import choose_device
from slidelight.mil.network import PROJECTION
from slidelight.models.border_scores import with_border_layer
from slidelight.models.model import Model, ModelCard, Weights
from slidelight.models.settings import Settings
from slidelight.training.baseline import fit_baseline
from slidelight.training.border_layer import fit_border_layer
from slidelight.training.fit import EpochMetrics, Fitting, bags_per_step, storage_type
from slidelight.training.inputs import (
    CohortSummary,
    Read,
    keeping_reader,
    on_raw_features,
    read_input,
    thinned,
)
from slidelight.training.plan import FoldPlan
from slidelight.training.recipe_choice import concordance_of
from slidelight.training.records import Epoch, Fitted
from slidelight.training.site_damping import site_damping
from slidelight.training.small_lesions import LesionFitting
from slidelight.training.store import BagStore
from slidelight.training.tile_targets import lesion_shares
from slidelight.training.validation import Judged, Scoring, assess, cross_fitted

MIN_THREADED_VALUES = 2**19
LARGE_BAG = 256
"""In fewer tiles than this, even one moves the mean features enough for DSMIL's usual start."""


def cross_validate(
    cohort: Cohort,
    plan: FoldPlan,
    card: ModelCard,
    device: str,
    progress: Progress,
    trained: Sequence[Weights] = (),
    small_lesions: bool = False,
) -> Fitted:
    """Train the model that `card` describes, on each sample's feature files, and fill in the rest of the card.

    Networks that were `trained` elsewhere, one for each fold, are only calibrated and measured. With
    `small_lesions`, a rival for those is fitted too, unless the first model leaves no room for one.
    """
    settings, files = card.settings, [sample.feature_files for sample in cohort.samples]
    assert settings is not None
    card = card.model_copy(update={"made_by": read_input(files[0], card).made_by})
    read = keeping_reader()
    digest = CohortSummary.of(files, card, progress.part(0, 0.03), read).of_bags(plan.bags)
    values_per_step = bags_per_step(len(np.unique(plan.bags)), settings) * digest.sizes.mean() * card.width
    with _one_thread() if values_per_step < MIN_THREADED_VALUES else nullcontext():
        run = _Run(
            files,
            read,
            plan.of_bags(),
            card,
            settings,
            digest,
            choose_device(device),
            [one.lesion for one in cohort.samples],
        )
        if not (small_lesions and run.could_hide_small_lesions):
            return _cross_validate(cohort, run, progress, trained)
        fitted = _cross_validate(cohort, run, progress.part(0, 0.8), trained)
        if concordance_of(card.task, fitted.scores).value == 1:
            return fitted
        rival, part = replace(run, card=card.model_copy(update={"small_lesions": True})), progress.part(0.8, 1)
        fitting, kind = LesionFitting(run.bag, run.shares), card.network_kind
        trains = [fold.train for fold in run.plan.folds]
        layers = [fitting.fit(own, card.task.objective(plan.targets, kind, own).contrasts(own), part) for own in trains]
        return replace(fitted, for_small_lesions=_cross_validate(cohort, rival, part, layers))


@contextmanager
def _one_thread() -> Iterator[None]:
    """Threads gain nothing on small steps, and on a busy machine they mostly wait for one another."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)


def _cross_validate(cohort: Cohort, run: "_Run", progress: Progress, trained: Sequence[Weights]) -> Fitted:
    plan, card, settings, seed = run.plan, run.card, run.settings, run.card.seed or 0
    networks, scoring = [], Scoring(card, plan.targets, plan.patients)
    for number, fold in enumerate(plan.folds):
        part = progress.part(0.03, 0.97).part(number / card.folds, (number + 1) / card.folds)
        part = part.part(0, 1, f"fold {number + 1} of {card.folds}")
        network = trained[number] if trained else run.fit(number, seed * card.folds + number, part)
        networks.append({**network, **fit_baseline(card.task, run.digest.means[fold.train], plan.targets[fold.train])})
        for slide in fold.held_out.tolist():
            part(1)
            scoring.add(slide, number, run.bag(slide), Model.of(card, networks[-1:]))

    progress(0.97, "calibrating")
    task = card.task.calibrated(scoring.held_out, card.network_kind, settings.operation)
    tested = Scoring(card, plan.targets, plan.patients)
    if plan.test is None:
        judged = cross_fitted(card.task, card.network_kind, scoring.held_out, settings.operation)
    else:
        baseline = card.task.baseline(scoring.held_out)
        for slide in plan.test.tolist():
            progress(0.98, "scoring the held-out slides")
            tested.add(slide, None, run.bag(slide), Model.of(card, networks))
        judged = [Judged(one, task, baseline) for one in tested.held_out]
    validation, held_out = assess(cohort, card, judged, plan.independent, seed, plan.bags, **plan.facts)
    known = np.flatnonzero(np.isin(plan.bags, plan.developed_on))
    profiles = [run.digest.profiles[slide] for slide in known]
    reference, strays = fit_reference(profiles, plan.patients[known], plan.strata[known], scoring.findings)
    model = Model.of(card, networks, [reference]).changed(task=task, validation=validation)
    borders = fit_border_layer(
        model, plan.developed_on, plan.targets, plan.strata, run.bag, run.shares, progress.part(0.99, 1)
    )
    model = with_border_layer(model, borders)
    problems = tuple(stray_problems([cohort.samples[slide] for slide in known[strays]]))
    return Fitted(model, held_out, problems, tuple(scoring.held_out), tuple(tested.held_out))


@dataclass(frozen=True)
class _Run:
    files: Sequence[Sequence[Path]]
    read: Read
    plan: FoldPlan
    card: ModelCard
    settings: Settings
    digest: CohortSummary
    device: str
    lesions: Sequence[Geometry | None]

    @property
    def could_hide_small_lesions(self) -> bool:
        settings, digest = self.settings, self.digest
        is_default = settings.method == "dsmil" and not (settings.published or settings.vote or settings.data_share < 1)
        has_finding = self.card.task.kind == "classification" and self.card.negative is not None
        return is_default and has_finding and digest.are_placed and median(digest.sizes) >= LARGE_BAG

    def bag(self, slide: int) -> Bag:
        return one_bag([self.read(self.files[own], self.card) for own in self.plan.slides_of(slide)])

    def shares(self, slide: int) -> Floats | None:
        """Outlines are complete, so a patient's other slides show nothing."""
        slides = self.plan.slides_of(slide)
        if all(self.lesions[own] is None for own in slides):
            return None
        shares = [
            lesion_shares(self.read(self.files[own], self.card), self.lesions[own] or Polygon()) for own in slides
        ]
        placed = [own for own in shares if own is not None]
        return np.concatenate(placed) if len(placed) == len(shares) else None

    def fit(self, number: int, seed: int, progress: Progress) -> Weights:
        """Return one fold's network, for raw features."""
        card, settings, fold = self.card, self.settings, self.plan.folds[number]
        mean, deviation = self.digest.standardisation(fold.train)
        damping, plan = None, self.plan
        # Sites differ in a risk or a number even within its strata, so there it would turn down what is to be learnt.
        if plan.split_by == "site" and not settings.published and card.task.kind == "classification":
            means = (self.digest.means[fold.train] - mean) / deviation
            damping = site_damping(means, plan.strata[fold.train], plan.sites[fold.train])
        reached, message = 0.0, "epoch 1"

        def on_step(done: float) -> None:
            nonlocal reached
            if done - reached > 0.01 or self.digest.sizes.max() > 1000:
                reached = done
                progress(done, message)

        def on_epoch(figures: EpochMetrics) -> None:
            nonlocal message
            detail = Epoch(number + 1, card.folds, **asdict(figures))
            progress(figures.epoch / figures.epochs, f"epoch {figures.epoch} of {figures.epochs}", detail)
            message = f"epoch {figures.epoch + 1} of {figures.epochs}"

        with BagStore(self.device, storage_type(self.device, self.digest.sizes[fold.train], settings)) as bags:
            for slide in (*fold.train, *fold.validation):
                progress(0, "reading features")
                features = self.bag(slide).features
                features = thinned(features, card) if slide in fold.train else features
                features = features if settings.published else (features - mean) / deviation
                bags[slide] = torch.from_numpy(features if damping is None else features @ damping)
            shares = {slide: thinned(own, card) for slide in fold.train if (own := self.shares(slide)) is not None}
            fitting = Fitting(bags, card, plan.targets, fold.train, seed, shares)
            weights = fitting.run(fold.validation, on_step, on_epoch)
        if not settings.published:
            weight, bias = weights[f"{PROJECTION}.weight"], weights[f"{PROJECTION}.bias"]
            weights |= on_raw_features(
                PROJECTION, weight if damping is None else weight @ damping, bias, mean, deviation
            )
        return weights
