"""Score a bag with the networks of all a model's folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slidelight.bags.bag import Bag
from slidelight.bags.out_of_distribution import distance
from slidelight.core.blas import one_blas_thread
from slidelight.core.geometry import Coords, Floats, Reals
from slidelight.mil import marked_tiles, small_lesions
from slidelight.mil.methods import METHODS
from slidelight.mil.neighbours import Neighbours
from slidelight.mil.network import Layers
from slidelight.models.model import Model, ModelCard, Weights
from slidelight.tasks.prediction import Doubt, Prediction
from slidelight.tasks.task import NetworkKind, Task

BASELINE = "baseline"
"""The layer, beside each fold's network, that holds logistic regression on mean features."""
MOST_DISSENT = 0.25


@dataclass(frozen=True)
class BagScores:
    """Logits have a column for every class. That of a class without an output is 0."""

    logits: Reals
    """[networks, 2, classes]: of each MIL network, and of its baseline."""
    tile_logits: Floats
    """[tiles, classes], averaged over the networks as the attention is."""
    attention: Floats
    """[tiles, classes or 1]."""
    members: int = 1
    """How many models' networks the logits are of, one model after another."""


@one_blas_thread()
def score_bag(
    card: ModelCard,
    networks: Sequence[Weights],
    features: Floats,
    coords: Coords | None = None,
    side_px: int | None = None,
    surroundings: Bag | None = None,
) -> BagScores:
    def neighbours_of(coords: Coords | None) -> Neighbours | None:
        is_needed = card.small_lesions or card.from_marks
        return Neighbours(coords / side_px) if is_needed and coords is not None and side_px else None

    def by_class(logits: Floats) -> Floats:
        missing = np.zeros((len(logits), len(card.task.columns) - logits.shape[1]), logits.dtype)
        return np.concatenate([missing, logits], axis=1)

    outside, mean = np.zeros((1, len(features)), np.float32), features.mean(axis=0, keepdims=True)
    slides, tiles, attentions = [], [], []
    neighbours = neighbours_of(coords)
    whole = (surroundings.features, neighbours_of(surroundings.coords)) if surroundings else None
    for layers in map(Layers, networks):
        if card.small_lesions:
            scores = small_lesions.score(layers, features, neighbours, whole)
        elif card.from_marks:
            scores = marked_tiles.score(layers, features, neighbours)
        else:
            scores = METHODS[card.method].score(layers, features, outside)
        slide = by_class(scores.bag_logits if card.imported else scores.slide_logits)
        baseline = by_class(layers.linear(BASELINE, mean)) if BASELINE in layers else np.zeros_like(slide)
        slides.append(np.concatenate([slide, baseline]))
        tiles.append(by_class(scores.tile_logits))
        attentions.append(scores.attention[0].T)
    attention = np.mean(attentions, axis=0, dtype=float)
    if 1 < attention.shape[1] < len(card.task.columns):  # A negative class has no branch: it gets the others' mean.
        attention = np.column_stack([attention.mean(axis=1), attention])
    attention /= attention.sum(axis=0)
    return BagScores(np.array(slides, float), np.mean(tiles, axis=0), attention.astype(np.float32))


def score_model(model: Model, bag: Bag) -> BagScores:
    """Score a slide as training did: each member on its own sample of the tiles. The maps are of the whole bag."""
    scores, logits = score_bag(model.card, model.networks, bag.features, bag.coords, bag.side_px, bag.surroundings), []
    for member, own in ((model, bag), *zip(model.members, bag.members, strict=True)):
        sample = own.sampled(member.card.recipe.most_tiles if member.card.recipe else None)
        if len(sample):  # Outlines may leave a coarser scale no tile.
            logits.append(
                scores.logits if sample is bag else score_bag(member.card, member.networks, sample.features).logits
            )
    return replace(scores, logits=np.concatenate(logits), members=len(logits))


def answer(task: Task, networks: NetworkKind, logits: Reals, members: int) -> Prediction:
    """Return the answer from all the members' logits. It is uncertain where they disagree.

    Coarser scales never outvote the finest into a confident negative, since only it can see a small lesion.
    """
    together = task.predict(logits, networks)
    if members == 1 or together.uncertain:
        return together
    dissent = [task.contradicts(task.predict(own, networks), together) for own in np.split(logits, members)]
    split = np.mean(dissent) > MOST_DISSENT or (together.is_negative and dissent[0])
    return together.doubted(Doubt.SPLIT if split else None)


def tile_probabilities(
    model: Model,
    features: Floats,
    coords: Coords | None = None,
    side_px: int | None = None,
    surroundings: Bag | None = None,
) -> Floats:
    """Return [tiles, classes] for any tiles, on the scale of a result's `tile_probability`."""
    card = model.card
    logits = score_bag(card, model.networks, features, coords, side_px, surroundings).tile_logits
    return card.task.tile_scores(logits, coords, side_px, card.network_kind)


@one_blas_thread()
def is_unfamiliar(model: Model, features: Floats) -> bool:
    """A model that has no reference, as an imported checkpoint has none, cannot tell."""
    return min((distance(reference, features) for reference in model.references), default=0) > 1
