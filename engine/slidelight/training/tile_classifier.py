"""Fit a classifier of tiles to marked tissue, in milliseconds and in NumPy, and make a model of it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.optimize import minimize

from slidelight.bags.out_of_distribution import SAMPLED_TILES, Profile, fit_reference, spread
from slidelight.bags.recipe import Recipe
from slidelight.cohorts.cohort import negative_among
from slidelight.core.blas import one_blas_thread
from slidelight.core.errors import UsageError
from slidelight.core.geometry import Coords, Floats, Indices, Reals
from slidelight.core.text import counted
from slidelight.mil.marked_tiles import BACKGROUND, EITHER, MARKS, TILES
from slidelight.models.model import Model, ModelCard
from slidelight.tasks.classification.decision import Calibration
from slidelight.tasks.classification.task import Classification

Area = tuple[str, shapely.Geometry]
"""A class, and tissue that is marked as it, in level-0 pixels."""

TILES_PER_AREA, TILES_IN_ALL = 200, 2000
PRIOR_VARIANCE = 3.0
"""Of a tile's logit. A few tiles of one slide leave most directions unknown, and a looser fit transfers worse."""
SHARPNESS = 3.0
"""So strong a prior leaves the logits timid. This spreads them over the colour scale, and moves no border."""
MOST_STEPS = 30
FAMILIAR_FROM = 3
"""Slides. Fewer do not show how much slides of one kind differ."""
FAMILIAR_ALLOWANCE = 2
"""Marked slides are few, and often of one case, so others may lie this many times as far out as a cohort's would."""


@dataclass(frozen=True)
class Examples:
    """One slide's marked tiles."""

    fingerprint: str
    features: Floats
    labels: NDArray[np.str_]
    weights: Floats
    profile: Profile
    """Of all its tissue, marked or not."""


class TileIndex:
    """Finds the tiles under marked areas, and remembers them, so that a new stroke costs only its own."""

    def __init__(self, coords: Coords, side_px: int) -> None:
        self._squares = shapely.STRtree(shapely.box(*(coords + 0.5).T, *(coords + side_px - 0.5).T))
        self._found: dict[shapely.Geometry, tuple[Indices, Floats]] = {}

    def under(self, areas: Sequence[Area]) -> tuple[Indices, NDArray[np.str_], Floats]:
        """Return the marked tiles, with their classes and weights. A tile comes once for each area on it."""
        self._found = {shape: self._found.get(shape) or self._under(shape) for _, shape in areas}
        parts = [self._found[shape] for _, shape in areas]
        labels = np.repeat(np.array([label for label, _ in areas], np.str_), [len(own) for own, _ in parts])
        tiles, weights = zip((np.empty(0, np.int64), np.empty(0, np.float32)), *parts, strict=True)
        return np.concatenate(tiles), labels, np.concatenate(weights)

    def _under(self, shape: shapely.Geometry) -> tuple[Indices, Floats]:
        """A tile counts by how much of it is marked. A large area counts for more than a small one, but not in
        proportion, so that one stroke can correct a whole outline.
        """
        touched = np.sort(self._squares.query(shape, "intersects"))
        tiles = touched[_evenly(len(touched), TILES_PER_AREA)]
        covered = shapely.area(shapely.intersection(self._squares.geometries[tiles], shape))
        shares = covered / covered.max(initial=1e-9)
        return tiles, np.asarray(shares / max(shares.sum() / 10, 1) ** 0.5, np.float32)


def examples_of(
    fingerprint: str, features: Floats, known: NDArray[np.bool_], index: TileIndex, areas: Sequence[Area]
) -> Examples:
    """Only the `known` rows of `features`, of which there must be one, have been embedded."""
    tiles, labels, weights = index.under(areas)
    usable, rows = known[tiles] & (weights > 0), np.flatnonzero(known)
    sample = features[rows[_evenly(len(rows), SAMPLED_TILES)]]
    profile = Profile(np.median(sample, axis=0), sample, len(known))
    return Examples(fingerprint, features[tiles[usable]], labels[usable], weights[usable], profile)


def taught_classes(examples: Sequence[Examples], classes: Iterable[str]) -> tuple[str, ...]:
    """Return those of the classes that have a marked tile."""
    return tuple(name for name in classes if any((own.labels == name).any() for own in examples))


@one_blas_thread()
def fit_tiles(examples: Sequence[Examples], classes: Sequence[str]) -> dict[str, Floats]:
    """Return the layer of a logistic regression in which each class counts the same, however much of it is marked."""
    labels = np.concatenate([own.labels for own in examples])
    by_class = [np.flatnonzero(labels == name) for name in classes]
    rows = np.concatenate([own[_evenly(len(own), TILES_IN_ALL // len(classes))] for own in by_class])
    wanted = (labels[rows, None] == np.array(classes)).astype(np.float32)
    weights = np.concatenate([own.weights for own in examples])[rows, None]
    weights = weights * weights.sum() / len(classes) / (wanted @ (wanted.T @ weights))
    features = np.concatenate([own.features for own in examples])[rows]
    mean = (weights * features).sum(axis=0) / weights.sum()
    scale = spread(np.concatenate([own.profile.tiles for own in examples]).var(axis=0)) * features.shape[1] ** 0.5
    inputs = np.column_stack([(features - mean) / scale, np.ones(len(rows), np.float32)])

    def cost(flat: Reals) -> tuple[float, Reals]:
        layer = flat.reshape(-1, len(classes)).astype(np.float32)
        logs = inputs @ layer
        logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
        slopes = inputs.T @ (weights * (np.exp(logs) - wanted)) + layer / PRIOR_VARIANCE
        return float(flat @ flat / PRIOR_VARIANCE / 2 - (weights * wanted * logs).sum()), slopes.ravel().astype(float)

    start = np.zeros(inputs.shape[1] * len(classes))
    fitted = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": MOST_STEPS}).x
    layer = SHARPNESS * fitted.reshape(-1, len(classes))
    weight = np.ascontiguousarray(layer[:-1].T / scale, np.float32)
    return {f"{TILES}.weight": weight, f"{TILES}.bias": np.asarray(layer[-1] - weight @ mean, np.float32)}


def usual_background(classes: Iterable[str]) -> list[str]:
    """Return the classes whose names say that there is nothing to find, as "normal" does."""
    return [name for name in classes if negative_among(Path(), [name], None)]


def model_from_marks(
    examples: Sequence[Examples], classes: Sequence[str], background: Collection[str], recipe: Recipe
) -> Model:
    """Return an untested model. The `background` classes have nothing to find, and become its negative class."""
    examples = [own for own in examples if len(own.labels)]
    if lacking := [name for name in classes if name not in taught_classes(examples, classes)]:
        raise UsageError(f'No analysed tissue is marked as "{lacking[0]}". Mark some that is not glass or ink.')
    clear, findings = ([name for name in classes if (name in background) == kind] for kind in (True, False))
    if len(classes) < 2 or not findings:
        raise UsageError("A model needs marks of two classes or more, of which at least one is something to find.")
    negative = EITHER.join(clear) or None
    names = (*filter(None, [negative]), *findings)
    calibration = Calibration(weights=(1, 0), biases=(0,) * len(names))
    task = Classification(
        classes=names, negative=negative, thresholds=(1 / len(names),) * len(names), calibration=calibration
    )
    count, references = len(examples), []
    caveat = f"It was taught by marks on {counted(count, 'slide')}, and its probabilities are not calibrated."
    if count >= FAMILIAR_FROM:
        usual, _ = fit_reference([own.profile for own in examples], np.arange(count), np.zeros(count, np.int64))
        references = [{**usual, "scale": usual["scale"] * np.float32(FAMILIAR_ALLOWANCE)}]
    else:
        caveat += " So few cannot tell it when a slide is of another organ or stain."
    width = examples[0].features.shape[1]
    card = ModelCard(method=MARKS, task=task, width=width, recipe=recipe, folds=1, caveats=(caveat,))
    network = fit_tiles(examples, [*clear, *findings]) | {BACKGROUND: np.array([len(clear)], np.float32)}
    return Model.of(card.having_learnt(own.fingerprint for own in examples), [network], references)


def _evenly(count: int, most: int) -> Indices:
    return np.linspace(0, count - 1, min(count, most)).astype(np.int64)
