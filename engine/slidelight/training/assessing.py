"""Calibrate a model on held-out slides, and measure it without letting any slide calibrate its own score."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slidelight.cohorts.cohort import Cohort, Member
from slidelight.cohorts.splits import Indices
from slidelight.evaluation.metrics import measure
from slidelight.mil.methods import METHODS
from slidelight.mil.network import softmax
from slidelight.models.decision import Reals
from slidelight.models.ensemble import Call, call_of
from slidelight.models.model import ModelCard, Validation
from slidelight.training.calibrating import SENSITIVITIES, Prior, fit_calibration, operating_point
from slidelight.training.plan import has_one_threshold
from slidelight.training.records import HeldOut

MIN_SITE_PATIENTS = 5
SMALL_SITES = f"with under {MIN_SITE_PATIENTS} patients, pooled"


@dataclass(frozen=True)
class Scored:
    """One slide, as networks that never trained on it see it."""

    slide: int
    """Its position in the cohort."""
    label: int
    fold: int | None
    logits: Reals
    """[2, classes], of the MIL network and of the baseline."""


def calibrated(
    card: ModelCard, scored: Sequence[Scored], sensitivity: float | None, *, with_table: bool = True
) -> ModelCard:
    """Fit the card's calibration and operating points."""
    logits = np.reshape([one.logits for one in scored], (-1, 2, len(card.classes)))
    labels = np.array([one.label for one in scored], np.int64)
    blend = card.settings is not None and not card.settings.published
    calibration = fit_calibration(logits, labels, card.thresholds, _prior(card), blend)
    changes: dict[str, object] = {"calibration": calibration, "operating_points": (), "operating_point": None}
    if has_one_threshold(card.classes, card.negative) and 0 < np.count_nonzero(labels) < len(labels):
        held_out = calibration.probabilities(logits), labels, card.thresholds
        changes["operating_points"] = tuple(operating_point(*held_out, s) for s in SENSITIVITIES if with_table)
        changes["operating_point"] = operating_point(*held_out, sensitivity) if sensitivity else None
    return card.model_copy(update=changes)


def _prior(card: ModelCard) -> Prior:
    """Slidelight's own loss leaves a network nearly calibrated, and a loose fit to a few slides would only add noise.
    With more classes it is timid: the same steps have more to learn, and doubt gathers from each rival class.
    A paper's network may be far off, and so may any network in another laboratory.
    """
    if card.calibration:
        return Prior(card.calibration.weights)
    if card.settings is None or card.settings.published:
        return Prior()
    # A sigmoid for every class states each difference between classes more than once.
    scale = 1 - 1 / len(card.classes) if card.subtyping and not METHODS[card.method].exclusive else 1
    if len(card.classes) > 2:
        return Prior((1.5 * scale, 0.25), (1, 0.25, 0.5))
    return Prior((scale, 0.25), (0.4, 0.25, 0.25))


def cross_fitted_calls(
    card: ModelCard, scored: Sequence[Scored], patients: Indices, sensitivity: float | None
) -> list[Call]:
    """Call each slide with a calibration and a threshold from patients who have no slide in its fold."""
    cards = {}
    for fold in {one.fold for one in scored}:
        own = {patients[one.slide] for one in scored if one.fold == fold}
        others = [one for one in scored if patients[one.slide] not in own]
        cards[fold] = calibrated(card, others, sensitivity, with_table=False)
    return [call_of(cards[one.fold], one.logits[None]) for one in scored]


def assess(
    cohort: Cohort, patients: Indices, scored: Sequence[Scored], calls: Sequence[Call], scheme: str, seed: int
) -> tuple[Validation, tuple[HeldOut, ...]]:
    members = [cohort.members[one.slide] for one in scored]
    task = cohort.classes, cohort.negative, [one.label for one in scored]
    groups, baseline = patients[[one.slide for one in scored]], np.array([one.logits[1] for one in scored])
    metrics = measure(
        *task,
        [call.probabilities for call in calls],
        calls=[call.predicted for call in calls],
        patients=groups,
        sites=_pooled_sites(members, groups),
        seed=seed,
    )
    validation = Validation(
        scheme=scheme,
        metrics=metrics,
        baseline=measure(*task, softmax(baseline), patients=groups, seed=seed) if baseline.any() else None,
    )
    held_out = tuple(
        HeldOut(
            member,
            dict(zip(cohort.classes, call.probabilities.tolist(), strict=True)),
            cohort.classes[call.predicted],
            call.uncertain,
            None if one.fold is None else one.fold + 1,
        )
        for member, one, call in zip(members, scored, calls, strict=True)
    )
    return validation, held_out


def _pooled_sites(members: Sequence[Member], patients: Indices) -> list[str | None]:
    """The figures go in the model file, where those of a small site, by name, would give its patients' results away."""
    sites = [member.site for member in members]
    counts = Counter(site for site, _ in set(zip(sites, patients.tolist(), strict=True)))
    return [site if site is None or counts[site] >= MIN_SITE_PATIENTS else SMALL_SITES for site in sites]
