"""Go on training a model's networks for a few steps, on labels and marks."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from slidelight.bags.bag import Bag
from slidelight.bags.out_of_distribution import sample_tiles, spread
from slidelight.core.geometry import Floats, Indices
from slidelight.core.progress import Progress
from slidelight.mil.network import PROJECTION, Scores
from slidelight.models.ensemble import BASELINE
from slidelight.models.model import ModelCard, Weights
from slidelight.results.regions import SUSPICIOUS
from slidelight.training.inputs import on_raw_features
from slidelight.training.store import BagStore
from slidelight.training.torch_layers import Adam, Dropout, TorchLayers
from slidelight.updating.examples import Example, examples_of, shortened
from slidelight.updating.lessons import Lesson, findable, known_tiles

STEPS, WARM_UP_STEPS, BAGS_PER_STEP, TILES_PER_KIND = 60, 4, 4, 64
RATE, RAW_RATE = 1.5e-3, 3e-4
"""A paper's network takes raw features, and was trained at a lower rate."""
DROPOUT, FEATURE_DROPOUT = 0.3, 0.2
TILE_WEIGHT, CLEARED_WEIGHT = 2.0, 0.6
"""Of a kind of known tiles, against the slides' loss. A few rejected regions are less than all normal tissue."""
NEW_WEIGHT = 3
"""A slide that the model has not learnt is drawn this much more often."""
STATISTICS_TILES = 8000
MOVED_SHARE, FURTHEST_MOVE = 0.25, 6.0
LONGEST_STEP, ANCHORED_MARGIN, SLIDE_MEMORY = 0.15, 0.5, 0.5
SURE = 1.0
"""A tile this many logits above the threshold is a finding that an anchored network has to keep."""


@dataclass(frozen=True)
class _Batch:
    features: Tensor
    outside: Tensor
    is_marked: Tensor
    is_negative: Tensor
    """For each tile, whether its slide is."""


class Tuning:
    """One model's slides, ready for each of its networks."""

    def __init__(
        self,
        card: ModelCard,
        networks: Sequence[Weights],
        lessons: Sequence[Lesson],
        read: Callable[[int], Bag],
        bags: BagStore,
        *,
        anchored: bool,
    ) -> None:
        """An `anchored` network also keeps to its own earlier answers, since the slides that taught them are absent."""
        self._card, self._lessons, self._bags, self._anchored = card, lessons, bags, anchored
        self._method, self._examples = card.network_kind.method, list[Example]()
        self._marked: list[NDArray[np.bool_]] = []
        samples, means = [], []
        for slide, lesson in enumerate(lessons):
            bag = read(slide)
            rows, known = shortened(bag, card, networks[lesson.placed.fold or 0]), known_tiles(lesson, bag, card.task)
            features = bag.features[rows]
            self._marked.append(
                np.isin(rows, np.concatenate([rows[:0], *(own.rows for own in known if own.is_marked)]))
            )
            bags[slide] = torch.from_numpy(features)
            self._examples += examples_of(slide, bag, known)
            samples.append(sample_tiles(features, -(-STATISTICS_TILES // len(lessons))))
            means.append(bag.features.mean(axis=0))
        self.means, tiles = np.array(means), np.concatenate(samples)
        self._is_raw = f"{PROJECTION}.weight" not in networks[0]
        self._mean, self._deviation = tiles.mean(axis=0), spread(tiles.var(axis=0))
        if self._is_raw:
            self._mean, self._deviation = np.zeros_like(self._mean), np.ones_like(self._mean)
        self._scaling = self._tensor(self._mean), self._tensor(self._deviation)
        self._tiles = self._standardised(self._tensor(tiles))
        self._labelled = np.array([bool(lesson.label) for lesson in lessons])
        self._targets = card.classifier.targets([lesson.label or card.classes[0] for lesson in lessons])
        self._objective = card.classifier.objective(self._targets, card.network_kind, np.flatnonzero(self._labelled))
        self._thresholds = self._tensor(_tile_thresholds(card))

    def tuned(self, network: Weights, slides: Indices, seed: int, progress: Progress) -> Weights:
        """Return a network that has also learnt from these slides."""
        self._random, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
        start = {name: value for name, value in network.items() if not name.startswith(BASELINE)}
        if not self._is_raw:
            weight, bias = start[f"{PROJECTION}.weight"], start[f"{PROJECTION}.bias"]
            start |= {
                f"{PROJECTION}.weight": weight * self._deviation,
                f"{PROJECTION}.bias": bias + weight @ self._mean,
            }
        layers = TorchLayers(start, self._bags.device, Dropout(DROPOUT * (not self._anchored), generator))
        earlier = TorchLayers(start, self._bags.device, Dropout(0, generator))
        self._drop = Dropout(FEATURE_DROPOUT * (not (self._is_raw or self._anchored)), generator)
        optimiser, chances = Adam(layers, (0.9, 0.999), 0, decoupled=True), self._chances(slides)
        kinds, directions = self._kinds(slides), self._directions(earlier) if self._anchored else None
        for step in range(STEPS):
            progress(step / STEPS)
            drawn = self._random.choice(slides, min(BAGS_PER_STEP, len(slides)), replace=False, p=chances)
            batch = self._batch(drawn)
            loss = self._slide_loss(layers, drawn, batch) + self._known_loss(layers, kinds)
            if directions is not None:
                loss = loss + self._memory_loss(layers, earlier, batch, directions)
            # Adam's step needs a gradient for every weight, though marks alone reach only the tiles' stream.
            (loss + 0 * sum(weight.sum() for weight in layers.weights.values())).backward()
            pace = min(1, (step + 1) / WARM_UP_STEPS) * (1 + math.cos(math.pi * step / STEPS)) / 2
            if self._anchored:
                _least_step(layers, float(loss.detach()), pace)
            else:
                optimiser.step(pace * (RAW_RATE if self._is_raw else RATE))
        weights = layers.arrays()
        if not self._is_raw:
            weight, bias = weights[f"{PROJECTION}.weight"], weights[f"{PROJECTION}.bias"]
            weights |= on_raw_features(PROJECTION, weight, bias, self._mean, self._deviation)
        return {**network, **weights}

    def _chances(self, slides: Indices) -> Floats:
        """Each label is drawn as often as each other. A slide with none has its marks drawn apart."""
        labels = np.unique([self._lessons[slide].label for slide in slides], return_inverse=True)[1]
        weights = np.array([NEW_WEIGHT if self._lessons[slide].is_new else 1 for slide in slides])
        chances = weights / np.bincount(labels, weights)[labels] * np.where(self._labelled[slides], 1, 1e-6)
        return np.asarray(chances / chances.sum())

    def _kinds(self, slides: Indices) -> list[tuple[Tensor, Tensor, Floats, float]]:
        """Return each kind of known tiles: their features, signs and chances of being drawn, and its weight."""
        groups, taught = defaultdict(list), set(slides.tolist())
        for example in self._examples:
            if example.slide in taught:
                known = example.known
                groups[known.signs, known.is_marked and not known.is_finding].append(example.features)
        return [
            (
                self._standardised(self._tensor(np.concatenate(own))),
                self._tensor(np.array(signs, np.float32)),
                np.concatenate([np.full(len(tiles), 1 / (len(tiles) * len(own))) for tiles in own]),
                CLEARED_WEIGHT if is_cleared else 1,
            )
            for (signs, is_cleared), own in groups.items()
        ]

    def _batch(self, slides: Indices) -> _Batch:
        tiles = [self._bags[slide] for slide in slides.tolist()]
        owned = np.repeat(np.arange(len(tiles)), list(map(len, tiles))) == np.arange(len(tiles))[:, None]
        outside = self._tensor(np.where(owned, np.float32(0), np.float32(-np.inf)))
        marked = np.concatenate([self._marked[slide] for slide in slides.tolist()])
        negative = owned[[self._lessons[slide].label == self._card.negative for slide in slides.tolist()]].any(axis=0)
        return _Batch(self._standardised(torch.cat(tiles)), outside, self._tensor(marked), self._tensor(negative))

    def _slide_loss(self, layers: TorchLayers, slides: Indices, batch: _Batch) -> Tensor:
        """Every tile of a negative slide is known too."""
        if not (labelled := self._labelled[slides]).any():
            return batch.features.new_zeros(())
        scores = self._method.score(layers, self._drop(batch.features), batch.outside)
        losses = self._objective.losses(layers, scores, batch.outside, self._tensor(self._objective.wanted[slides]))
        loss: Tensor = losses[self._tensor(labelled)].mean()
        if (tiles := batch.is_negative).any():
            loss = loss + TILE_WEIGHT * self._cost(self._margins(scores)[tiles]).mean()
        return loss

    def _known_loss(self, layers: TorchLayers, kinds: Sequence[tuple[Tensor, Tensor, Floats, float]]) -> Tensor:
        loss = self._tiles.new_zeros(())
        for features, signs, chances, weight in kinds:
            drawn = features[self._tensor(self._random.choice(len(features), TILES_PER_KIND, p=chances))]
            losses = self._cost(-signs * self._margins(self._alone(layers, self._drop(drawn)))).mean(0)
            shares = (signs > 0) + (signs < 0) / (signs < 0).sum().clamp(min=1)
            loss = loss + TILE_WEIGHT * weight * (losses @ shares)
        return loss

    def _directions(self, earlier: TorchLayers) -> Tensor:
        """Return [classes, width]: how tissue most plausibly changes for the network to find a logit more of each."""
        tiles = self._tiles.clone().requires_grad_()
        margins, centred = self._margins(self._alone(earlier, tiles)), self._tiles - self._tiles.mean(0)
        slopes = torch.stack([torch.autograd.grad(own.sum(), tiles, retain_graph=True)[0].mean(0) for own in margins.T])
        along = slopes @ centred.T @ centred / len(centred) + slopes * centred.var(0, correction=0)
        return along / (along * slopes).sum(1, keepdim=True).clamp(min=1e-6)

    def _memory_loss(self, layers: TorchLayers, earlier: TorchLayers, batch: _Batch, directions: Tensor) -> Tensor:
        """The new slides may show nothing of what the network knew, so some of their tiles are made to look like it.

        What it was sure of has to stay found, and nothing else may rise. Doubtful findings are free to go, and
        the tiles that were corrected are left out.
        """
        count, bags = len(batch.features), len(batch.outside)
        own = self._tensor(self._random.integers(len(directions), size=bags))[(batch.outside == 0).int().argmax(0)]
        lengths = self._random.uniform(0, FURTHEST_MOVE, count) * (self._random.random(count) < MOVED_SHARE)
        with torch.no_grad():
            is_wrong = batch.is_negative & (self._margins(self._alone(earlier, batch.features)) > 0).any(1)
            features = torch.where((batch.is_marked | is_wrong)[:, None], self._tiles.mean(0), batch.features)
            features += self._tensor(lengths.astype(np.float32))[:, None] * directions[own]
            then = self._method.score(earlier, features, batch.outside)
        now = self._method.score(layers, features, batch.outside)
        was, has = self._margins(then), self._margins(now)
        found = was > SURE
        lost = ((was.clamp(max=SURE + 1) - has).relu() * found).sum() / found.sum().clamp(min=1)
        gained = ((has - was.clamp(min=-1)).relu() * ~found).sum() / (~found & (was > -1)).sum().clamp(min=1)
        slides = sum(map(functional.smooth_l1_loss, now.streams, then.streams)) / len(now.streams)
        return lost + gained + SLIDE_MEMORY * slides

    def _cost(self, errors: Tensor) -> Tensor:
        """An anchored network changes only where it is wrong, or nearly so."""
        return (errors + ANCHORED_MARGIN).relu() if self._anchored else functional.softplus(errors)

    def _alone(self, layers: TorchLayers, tiles: Tensor) -> Scores:
        return self._method.score(layers, tiles, tiles.new_zeros(1, len(tiles)))

    def _margins(self, scores: Scores) -> Tensor:
        """Return [tiles, classes with something to find]: how far each tile is above the heatmap's threshold."""
        classes = len(self._card.classes)
        logits = functional.pad(scores.tile_logits, (classes - scores.tile_logits.shape[1], 0))
        if self._card.negative:
            return logits[:, 1:] - logits[:, :1] - self._thresholds
        rivals = (logits[:, None] + logits.new_full((classes,), -math.inf).diag()).logsumexp(2)
        return logits - rivals - self._thresholds

    def _standardised(self, features: Tensor) -> Tensor:
        return (features - self._scaling[0]) / self._scaling[1]

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(values)).to(self._bags.device)


@torch.no_grad()
def _least_step(layers: TorchLayers, loss: float, pace: float) -> None:
    """Take the shortest step that would remove the loss (Polyak's). Adam would move every weight, needed or not."""
    slopes = [(weight, weight.grad) for weight in layers.weights.values() if weight.grad is not None]
    length = math.sqrt(sum(float(slope.square().sum()) for _, slope in slopes)) + 1e-12
    for weight, slope in slopes:
        weight -= slope * (pace * min(loss / length, LONGEST_STEP) / length)
        weight.grad = None


def _tile_thresholds(card: ModelCard) -> Floats:
    """Return by how much each class's logit has to exceed the rest for the heatmap to show a tile."""
    steps, thresholds = np.linspace(-12, 12, 481, dtype=np.float32), []
    for column in map(card.classes.index, findable(card.task)):
        logits = np.full((len(steps), len(card.classes)), -np.log(len(card.classes) - 1), np.float32)
        if card.negative:
            logits[:] = np.where(np.arange(len(card.classes)), -100, 0)
        logits[:, column] = steps
        shown = card.task.tile_scores(logits, None, None, card.network_kind)[:, column] > SUSPICIOUS
        thresholds.append(steps[shown.argmax()] if shown.any() else 0)
    return np.array(thresholds, np.float32)
