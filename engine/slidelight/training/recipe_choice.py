"""Choose a model's scales, encoders and number of tiles on the cohort itself, cheapest first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from slidelight.bags.recipe import Recipe
from slidelight.encoders.catalogue import DEFAULT_ENCODER
from slidelight.encoders.encoder import Precision
from slidelight.tasks.bootstrap import auc_cases, cross_validation_inflation, estimate
from slidelight.tasks.metrics import Estimate
from slidelight.tasks.task import HeldOutScores, Task, stacked
from slidelight.tasks.verdict import CHANCE
from slidelight.tiling.sampling import SAMPLE_SIZES
from slidelight.tiling.spec import MAX_ENLARGEMENT, TileSpec

SCALES_MPP = (2.0, 1.0, 0.5)
SMALL_ENCODER, LARGER_ENCODER = "dinov2-vits14", "dinov2-vitb14"
"""With the default one, these are all that training fetches unasked. Their licences allow commercial use."""
AS_GOOD = 0.05
"""A candidate this near the best AUC is averaged with it: the winner on the folds is seldom that on new patients."""
SETTLED = 0.95
"""At this AUC, the folds could not show a gain from any more work."""
GAIN = 0.01


@dataclass(frozen=True)
class Trial:
    recipe: Recipe
    concordance: Estimate
    has_every_tile: bool

    @property
    def auc(self) -> float:
        return self.concordance.value

    @property
    def beats_chance(self) -> bool:
        return self.concordance.low > CHANCE


Try = Callable[[Sequence[Recipe], float], list[Trial]]
"""Embed and cross-validate these recipes, which brings the job to this fraction. One whose encoder cannot be had, as
with no network, has no trial, unless it is the default."""


def scales_within(scan_mpps: Sequence[float]) -> list[float]:
    """Return the scales, coarsest first, that the cohort's usual scan is fine enough for."""
    usual = float(np.median(scan_mpps)) if scan_mpps else 0
    return [mpp for mpp in SCALES_MPP if usual <= mpp * MAX_ENLARGEMENT] or [SCALES_MPP[0]]


def search(task: Task, scales: Sequence[float], at_hand: Sequence[str], precision: Precision, run: Try) -> str:
    """Try the recipes that are worth their time, and say why it stopped. `at_hand` are any pathology encoders."""

    def recipe(mpp: float, most_tiles: int | None = None, encoder: str | None = None) -> Recipe:
        return replace(Recipe.of(encoder or DEFAULT_ENCODER, TileSpec(mpp), precision), most_tiles=most_tiles)

    ladder = _for_a_finding if task.negative is not None else _for_a_whole_slide
    reason = ladder(recipe, scales, at_hand, run)
    return reason if len(scales) > 1 else "The images allow only one scale."


def _for_a_finding(recipe: Callable[..., Recipe], scales: Sequence[float], at_hand: Sequence[str], run: Try) -> str:
    """A lesion may be one tile in thousands, so nothing is sampled, and the finest scale is always seen."""
    (coarse,) = run([recipe(scales[0])], 0.08)
    rivals = run([recipe(scales[0], None, encoder) for encoder in at_hand], 0.15)
    best = max([coarse, *(rival for rival in rivals if rival.beats_chance)], key=lambda trial: trial.auc)
    (fine,) = run([recipe(scales[-1], None, best.recipe.encoder)], 0.7)
    if not (best.beats_chance and best.auc >= fine.auc - AS_GOOD):
        if rivals and fine.recipe.encoder == DEFAULT_ENCODER and fine.auc < SETTLED:  # It could not be judged coarsely.
            run([recipe(scales[-1], None, rivals[0].recipe.encoder)], 1)
        return "The finding does not show as well at a coarser scale."
    if fine.auc < 1:
        run([recipe(scales[0], None, encoder) for encoder in (SMALL_ENCODER, LARGER_ENCODER)], 1)
    return "The finding shows at a coarse scale too. The finest is kept, so that a small one is not missed."


def _for_a_whole_slide(recipe: Callable[..., Recipe], scales: Sequence[float], at_hand: Sequence[str], run: Try) -> str:
    """Where the answer shows all over a slide, a spread sample of its tiles is enough."""
    (coarse,) = run([recipe(scales[0], SAMPLE_SIZES[0])], 0.08)
    for number, size in enumerate(SAMPLE_SIZES[1:]):
        if coarse.has_every_tile:
            break
        earlier, (coarse,) = coarse, run([recipe(scales[0], size)], 0.3 + 0.05 * number)
        if coarse.auc >= SETTLED or coarse.auc < earlier.auc + GAIN:
            break
    size = max(coarse.recipe.most_tiles or 0, SAMPLE_SIZES[1])
    trials = [coarse, *run([recipe(scales[0], size, encoder) for encoder in at_hand], 0.45)]
    if coarse.beats_chance:
        trials += run([recipe(scales[0], size, SMALL_ENCODER)], 0.6)
    best = max(trials, key=lambda trial: trial.auc)
    if best.beats_chance and best.auc >= SETTLED:
        return "The answer was clear at the coarsest scale."
    if best.beats_chance:
        trials += run([recipe(scales[0], size // 4, LARGER_ENCODER)], 0.7)
    encoder = best.recipe.encoder if best.recipe.encoder in at_hand else DEFAULT_ENCODER
    for mpp in scales[1:]:
        best = max(trials, key=lambda trial: trial.auc)
        trials += run([recipe(mpp, size, encoder)], 0.9 if mpp == scales[-1] else 0.8)
        if best.beats_chance and trials[-1].auc < best.auc - GAIN:
            return "A finer scale did no better."
    if any(trial.beats_chance for trial in trials):
        return "Each finer scale was worth its time."
    if not trials[-1].has_every_tile:
        run([recipe(scales[-1], None, encoder)], 1)
    return "No sample of the tiles gave the answer, so every tile was used."


def concordance_of(task: Task, held_out: Sequence[HeldOutScores]) -> Estimate:
    """Return the AUC, or its like, of the networks and their baselines together, with a quick interval.

    Where the baselines only do harm, calibration would drop them, and so they are dropped here.
    """
    logits, targets, patients = stacked(held_out, len(task.columns))
    together, alone = task.concordance(logits.mean(axis=1), targets), task.concordance(logits[:, 0], targets)
    if together is None or alone is None:
        return Estimate(value=CHANCE, low=0, high=1)
    value = max(together, alone)
    strata = task.strata(targets)
    fewest, *others = sorted(len(np.unique(patients[strata == own])) for own in np.unique(strata))
    return estimate(value, auc_cases(value, fewest, sum(others)) / cross_validation_inflation(value), is_count=False)


def chosen_members(task: Task, candidates: Sequence[Sequence[HeldOutScores]]) -> list[int]:
    """Return which candidates to average, from their held-out scores. They come finest first, and ties go that way."""
    estimates = [concordance_of(task, held_out) for held_out in candidates]
    best = max(own.value for own in estimates)
    good = [number for number, own in enumerate(estimates) if own.low > CHANCE and own.value >= best - AS_GOOD]
    return good if good and task.negative is None else sorted({0, *good})


def lesions_are_small(task: Task, usual: Sequence[HeldOutScores], rival: Sequence[HeldOutScores]) -> bool:
    """Whether the network for small lesions should take the place of the usual one, which may lead by luck alone."""
    own = concordance_of(task, usual)
    return concordance_of(task, rival).value > own.value + (GAIN if own.low > CHANCE else -AS_GOOD)
