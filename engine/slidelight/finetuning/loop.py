"""The fine-tuning loop: each step takes one slide's sampled tiles through the encoder and the network."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from slidelight.cohorts.cohort import Sample
from slidelight.core.errors import EncoderError
from slidelight.core.progress import Progress
from slidelight.encoders.devices import choose_device
from slidelight.encoders.importing import encoder_bytes
from slidelight.encoders.network import TileNetwork, load_backbone
from slidelight.encoders.optimising import Optimiser, trainable
from slidelight.encoders.own import About
from slidelight.encoders.torch_device import running_on
from slidelight.encoders.weights import weights_file
from slidelight.finetuning.gradient import backpropagate, encode
from slidelight.finetuning.head import Head
from slidelight.finetuning.sampling import SampledTiles, Sampler, augmented
from slidelight.finetuning.tuning import TunedEpoch, Tuning
from slidelight.finetuning.unfreezing import unfreeze
from slidelight.models.model import Model, Weights
from slidelight.pretraining.checkpoint import Checkpoint
from slidelight.training.inputs import CohortSummary
from slidelight.training.plan import FoldPlan

MAX_ENCODER_LEARNING_RATE = 2e-5
TRAINING_COST = 3
"""Of a slide, against that of validating it."""


class EndToEnd:
    """Trains the one network of `model`, and its encoder, on the one fold of `plan`."""

    def __init__(
        self,
        model: Model,
        samples: Sequence[Sample],
        plan: FoldPlan,
        tuning: Tuning,
        checkpoint: Path,
        device: str,
        progress: Progress,
    ) -> None:
        card, (self._fold,) = model.card, plan.folds
        assert card.recipe is not None
        assert card.settings is not None
        self._tuning, self._progress, self._spec = tuning, progress, card.recipe.tiles
        self._device, self._encoder = torch.device(choose_device(device)), card.recipe.find_encoder()
        design, files = self._encoder.design, [sample.feature_files for sample in samples]
        self._sampler = Sampler([sample.source for sample in samples], files, card, design, tuning)
        unfreeze(backbone := load_backbone(self._encoder, weights_file(self._encoder, progress)))
        precision = "auto" if card.recipe.precision == "int8" else card.recipe.precision
        self._network = trainable(TileNetwork(backbone, design), self._device, precision)
        self._objective = card.task.objective(plan.targets, card.network_kind, plan.developed_on)
        standardisation = CohortSummary.of(files, card, progress.part(0, 0)).standardisation(self._fold.train)
        self._head = Head(model, self._objective, standardisation, self._device)
        trained = {name: value for name, value in backbone.named_parameters() if value.requires_grad}
        self._tensors = trained | {f"head.{name}": value for name, value in self._head.tensors.items()}
        head_learning_rate = tuning.rate or card.settings.rate / 10
        self._learning_rate = tuning.rate or min(head_learning_rate, MAX_ENCODER_LEARNING_RATE)
        parts = (trained, self._learning_rate), (self._head.tensors, head_learning_rate)
        self._optimiser = Optimiser(parts, card.settings.decay, self._network)
        self._seen = [samples[slide].fingerprint for slide in (*self._fold.train, *self._fold.validation)]
        labels = [plan.targets[slides].tolist() for slides in (self._fold.train, self._fold.validation)]
        run = card.recipes, card.settings, self._seen, labels, replace(tuning, chunk=1, rate=None)
        self._checkpoint = Checkpoint(checkpoint, run)
        self._done, self._message = 0.0, ""

    def finish(self) -> tuple[bytes, Weights]:
        """Return the encoder file and the network of the best epoch. A checkpoint, if there is one, is the start."""
        curve, best = [], self._snapshot()
        if state := self._checkpoint.read():
            curve, best = [TunedEpoch(*losses) for losses in state["curve"]], state["best"]
            with running_on(self._device, "this encoder"):
                self._restore(state["tensors"])
                self._optimiser.restore(state["optimiser"])
        for losses in curve:
            self._progress(losses.epoch / self._tuning.epochs, detail=losses)
        remedy = "Choose a smaller chunk, and run again: the last checkpoint is kept."
        for epoch in range(len(curve), self._tuning.epochs):
            with running_on(self._device, f"chunks of {self._tuning.chunk} tiles", remedy):
                curve.append(losses := self._epoch(epoch))
            if losses.validation_loss == min(each.validation_loss for each in curve):
                best = self._snapshot()
            state = {"curve": list(map(astuple, curve)), "best": best, "tensors": self._snapshot()}
            self._checkpoint.write(state | {"optimiser": self._optimiser.state()})
            self._progress(self._done, self._message, losses)
        self._restore(best)
        title = f"{self._encoder.design.architecture}, fine-tuned on {len(self._fold.train):,} slides"
        about = About.of(self._encoder).trained(title, self._seen, self._spec, labels=True)
        return encoder_bytes(about, self._network.backbone.state_dict()), self._head.on_raw_features()

    def _epoch(self, epoch: int) -> TunedEpoch:
        tuning, train, validation = self._tuning, self._fold.train, self._fold.validation
        random = np.random.default_rng((tuning.seed, epoch))
        generator = torch.manual_seed(int(random.integers(2**63)))
        work = TRAINING_COST * len(train) + len(validation)
        self._message, loss, validation_loss = f"epoch {epoch + 1} of {tuning.epochs}", 0.0, 0.0
        balance = self._objective.weights(train).tolist()
        with closing(self._sampler.samples(random.permutation(train), epoch + 1)) as samples:
            for step, sample in enumerate(samples):
                self._done = (epoch + TRAINING_COST * step / work) / tuning.epochs
                backward = partial(self._backward, sample, balance[sample.slide] * len(train), generator)
                tiles = augmented(sample.tiles, self._device)
                loss += backpropagate(self._network, tiles, tuning.chunk, backward, self._report)
                self._optimiser.update((epoch + (step + 0.5) / len(train)) / tuning.epochs)
                self._require_finite(loss)
        balance = self._objective.weights(validation).tolist()
        with closing(self._sampler.samples(validation, 0)) as samples, torch.no_grad():
            for sample in samples:
                features = encode(self._network, sample.tiles, tuning.chunk, self._report)
                validation_loss += balance[sample.slide] * float(self._loss(sample, features, generator))
        self._require_finite(validation_loss)
        self._done = (epoch + 1) / tuning.epochs
        return TunedEpoch(epoch + 1, loss / len(train), validation_loss)

    def _loss(self, sample: SampledTiles, features: Tensor, generator: torch.Generator) -> Tensor:
        return self._head.loss(torch.cat([features, sample.context.to(features)], 1), sample.slide, generator)

    def _backward(self, sample: SampledTiles, weight: float, generator: torch.Generator, features: Tensor) -> float:
        loss = weight * self._loss(sample, features, generator)
        self._optimiser.backward(loss)
        return float(loss.detach())

    def _require_finite(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise EncoderError(
                f"Fine-tuning diverged in {self._message}. Try a learning rate below {self._learning_rate:g}."
            )

    def _report(self) -> None:
        self._progress(self._done, self._message)

    def _snapshot(self) -> dict[str, Tensor]:
        return {name: value.detach().to("cpu", copy=True) for name, value in self._tensors.items()}

    @torch.no_grad()
    def _restore(self, tensors: dict[str, Tensor]) -> None:
        for name, value in self._tensors.items():
            value.copy_(tensors[name])
