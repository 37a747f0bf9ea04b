"""The one loop that fits a network of any method."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from slidelight.core.errors import UsageError
from slidelight.core.geometry import Floats, Indices
from slidelight.encoders.arithmetic import has_bfloat16
from slidelight.mil.methods import METHODS
from slidelight.mil.network import Scores
from slidelight.models.model import ModelCard
from slidelight.models.settings import Settings
from slidelight.tasks.task import Targets
from slidelight.training.store import BagStore
from slidelight.training.torch_layers import Adam, Dropout, TorchLayers, random_weights

EPOCHS, MIN_STEPS = 20, 300
MAX_BAGS_PER_STEP, MIN_STEPS_PER_EPOCH = 32, 8
TILES_PER_PASS = 8192
"""A step's bags go through the network together up to this many tiles, and in several passes beyond it."""
TILE_MULTIPLE = 128
"""A bfloat16 kernel is compiled for each size, so small bags together are padded to one of a few sizes."""
MIN_BFLOAT16_TILES = 1024
FEATURE_DROPOUT, SMALL_BAG = 0.2, 1000
"""Features are dropped only in cohorts of small bags, whose few tiles could be learnt by heart."""
PROJECTION_WEIGHTS = 2**17
WARM_UP = 0.1
TILE_WEIGHT = 2.0
"""Of an outlined slide's loss on its tiles, against its loss as a whole."""


@dataclass(frozen=True)
class EpochMetrics:
    epoch: int
    epochs: int
    loss: float
    validation_loss: float
    auc: float | None


def bags_per_step(slides: int, settings: Settings) -> int:
    return 1 if settings.published else min(max(slides // MIN_STEPS_PER_EPOCH, 1), MAX_BAGS_PER_STEP)


def storage_type(device: str, sizes: Indices, settings: Settings) -> torch.dtype:
    """Return bfloat16 where the hardware has it, and steps on bags of these sizes are large enough to gain."""
    tiles = bags_per_step(len(sizes), settings) * sizes.mean()
    return torch.bfloat16 if has_bfloat16(torch.device(device)) and tiles >= MIN_BFLOAT16_TILES else torch.float32


class Fitting:
    """One network, and the slides that train it."""

    def __init__(
        self,
        bags: BagStore,
        card: ModelCard,
        targets: Targets,
        train: Indices,
        seed: int,
        shares: Mapping[int, Floats] | None = None,
    ) -> None:
        """`shares` say how much of each tile is lesion, for the slides where outlines do."""
        settings = card.settings
        assert settings is not None
        self._bags, self._card, self._targets, self._train, self._settings = bags, card, targets, train, settings
        self._method, tuned = METHODS[settings.method], not settings.published
        self._shares = {slide: torch.from_numpy(own).to(bags.device) for slide, own in (shares or {}).items()}
        self._generator = torch.Generator().manual_seed(seed)
        self._random = np.random.default_rng(seed)
        small = np.median([bags.sizes[slide] for slide in train]) <= SMALL_BAG
        self._drop_features = Dropout(FEATURE_DROPOUT if tuned and small else 0, self._generator)

        self._objective = card.task.objective(targets, card.network_kind, train)
        self._wanted = torch.from_numpy(self._objective.wanted).to(bags.device)
        # Wider features get a narrower layer, so that neither the risk of overfitting nor the time grows with them.
        hidden = min(max(PROJECTION_WEIGHTS // card.width // 32 * 32, 128), 256) if tuned else None
        weights = random_weights(self._method.shapes(card.width, self._objective.outputs, hidden), self._generator)
        self.layers = TorchLayers(weights, bags.device, Dropout(settings.dropout, self._generator))
        if tuned:
            self._start_at_class_means()

        self._steps = math.ceil(len(train) / bags_per_step(len(train), settings))
        self.epochs = settings.epochs or max(EPOCHS, math.ceil(MIN_STEPS / self._steps))
        self._optimiser = Adam(self.layers, settings.betas, settings.decay, decoupled=tuned)

    def run(
        self, validation: Indices, on_step: Callable[[float], None], on_epoch: Callable[[EpochMetrics], None]
    ) -> dict[str, Floats]:
        """Return the last epoch's weights or, with patience, those of the epoch with the lowest validation loss."""
        patience, kept = self._settings.patience, self.layers.arrays()
        lowest, best_epoch = math.inf, 0
        for epoch in range(self.epochs):
            loss = self.train_epoch(epoch, on_step)
            validation_loss, auc = self._evaluate(validation)
            if not math.isfinite(loss + validation_loss):
                raise UsageError(f"Training diverged at a rate of {self._settings.rate:g}. Choose a lower one.")
            on_epoch(EpochMetrics(epoch + 1, self.epochs, loss, validation_loss, auc))
            if patience is None or validation_loss < lowest:
                kept, lowest, best_epoch = self.layers.arrays(), validation_loss, epoch
            elif epoch - best_epoch >= patience:
                break
        return kept

    def train_epoch(self, epoch: int, on_step: Callable[[float], None]) -> float:
        """Return the mean loss."""
        balance = torch.from_numpy(self._objective.weights(self._train)).to(self._bags.device)
        total = balance.new_zeros(())
        for step, slides in enumerate(np.array_split(self._random.permutation(self._train), self._steps)):
            done = (epoch + step / self._steps) / self.epochs
            on_step(done)
            for part, _, _, losses in self._passes(slides, training=True):
                loss = losses @ balance[part]
                (loss * self._steps).backward()
                total += loss.detach()
            self._optimiser.step(self._rate(done))
        return float(total)

    def _rate(self, done: float) -> float:
        """Adam's first steps are its largest, and without a warm-up they would undo the start at the class means."""
        settings = self._settings
        warm = 1 if settings.published else min(1, (done + 1 / (self.epochs * self._steps)) / WARM_UP)
        return settings.rate * warm * ((1 + math.cos(math.pi * done)) / 2 if settings.cosine else 1)

    def _passes(self, slides: Indices, *, training: bool) -> Iterator[tuple[Tensor, Tensor, Scores, Tensor]]:
        """Yield some of the slides, which tiles are outside each, their scores and their losses."""
        bags = self._bags
        sizes = np.array([bags.sizes[slide] for slide in slides])
        if training:
            sizes = np.array([self._settings.sample_size(size) for size in sizes.tolist()])
        for places in _runs(sizes):
            drawn = [self._draw(slides[place], sizes[place]) for place in places]
            tiles = [bags[slides[place]][own] for place, own in zip(places, drawn, strict=True)]
            padding = -sizes[places].sum() % TILE_MULTIPLE if len(tiles) > 1 and bags.dtype == torch.bfloat16 else 0
            features = torch.cat([*tiles, tiles[0].new_zeros(padding, self._card.width)]) if tiles[1:] else tiles[0]
            owned = np.repeat([*places, -1], [*sizes[places], padding]) == np.array(places)[:, None]
            outside = torch.from_numpy(np.where(owned, np.float32(0), np.float32(-np.inf))).to(bags.device)
            part = torch.from_numpy(slides[places]).to(bags.device)
            with torch.autocast(features.device.type, torch.bfloat16, enabled=bags.dtype == torch.bfloat16):
                features = self._drop_features(features) if training else features
                scores = self._method.score(self.layers, features, outside)
                losses = self._objective.losses(self.layers, scores, outside, self._wanted[part])
                for number, slide in enumerate(slides[places].tolist()):
                    if training and slide in self._shares:
                        logits, shares = scores.tile_logits[outside[number] == 0], self._shares[slide][drawn[number]]
                        losses[number] += TILE_WEIGHT * self._objective.tile_loss(logits, self._wanted[slide], shares)
            yield part, outside, scores, losses

    def _draw(self, slide: int, size: int) -> Tensor | slice:
        if size == (whole := self._bags.sizes[slide]):
            return slice(None)
        return torch.from_numpy(self._random.permutation(whole)[:size]).to(self._bags.device)

    @torch.no_grad()
    def _start_at_class_means(self) -> None:
        """Point the tile classifier along the difference of the class means, with the average slide at zero.

        From a random start, the highest-scoring tile is an arbitrary one, and a small cohort never recovers from that.
        """
        weight, bias = (self.layers.weights[f"{self._method.head}.{part}"] for part in ("weight", "bias"))
        passes = self._passes(self._train, training=False)
        means = torch.cat([outside.softmax(1) @ scores.hidden.float() for _, outside, scores, _ in passes])
        contrasts = torch.from_numpy(self._objective.contrasts(self._train)).to(means.device)
        weight.copy_(functional.normalize(contrasts.T @ means))
        passes = self._passes(self._train, training=False)
        pooled = [s.bag_logits if s.critical_logits is None else s.critical_logits for _, _, s, _ in passes]
        bias -= torch.cat(pooled).float().mean(0)

    @torch.no_grad()
    def _evaluate(self, slides: Indices) -> tuple[float, float | None]:
        passes = [(scores.slide_logits, losses) for _, _, scores, losses in self._passes(slides, training=False)]
        logits, losses = (torch.cat(parts).float() for parts in zip(*passes, strict=True))
        loss = float(losses.cpu() @ torch.from_numpy(self._objective.weights(slides)[slides]))
        return loss, self._card.task.concordance(logits.cpu().numpy().astype(float), self._targets[slides])


def _runs(sizes: Indices) -> Iterator[list[int]]:
    """Divide the positions of `sizes` into runs that each fill one pass."""
    run: list[int] = []
    tiles = 0
    for place, size in enumerate(sizes.tolist()):
        if run and (tiles + size > TILES_PER_PASS or len(run) == MAX_BAGS_PER_STEP):
            yield run
            run, tiles = [], 0
        run.append(place)
        tiles += size
    yield run
