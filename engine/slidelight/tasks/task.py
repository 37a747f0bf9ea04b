"""A task is the question that a model answers. Training, prediction and evaluation know it only by this interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from slidelight.core.geometry import Coords, Floats, Indices, Reals
from slidelight.mil.network import Array, Layers, Method, Scores
from slidelight.tasks.bootstrap import Resampling
from slidelight.tasks.prediction import Prediction

Targets = NDArray[Any]
"""The right answer for each of some slides, as numbers. Only their task knows what these mean."""


@dataclass(frozen=True)
class NetworkKind:
    """What a task has to know of a model's networks."""

    method: Method
    published: bool = False
    """They are as their paper has them, with its loss."""
    imported: bool = False
    """Another tool trained them."""
    clinical: bool = False
    """The logits are not a network's and its baseline's, but the image's answer and that of the covariates."""


@dataclass(frozen=True)
class HeldOutScores:
    """One slide, as networks that never trained on it see it."""

    slide: int
    """Its position in the cohort."""
    patient: int
    target: Any
    fold: int | None
    logits: Reals
    """[networks, 2, columns]: of each MIL network, and of its baseline."""
    tiles: Reals | None = None
    """Its `Task.tile_summary`."""
    members: int = 1
    """How many models' networks the logits are of."""


@dataclass(frozen=True)
class Operation:
    """How the user wants calls to be made."""

    sensitivity: float | None = None
    vote: bool = False


class Objective(ABC):
    """What one network is trained towards. Its tensors are torch's, though this package never imports torch."""

    method: Method
    outputs: int
    wanted: Floats
    """A row for every slide of the cohort, as `loss` takes it."""

    @abstractmethod
    def loss(self, logits: Array, wanted: Array) -> Array:
        """Return each bag's loss, from logits [bags, outputs]."""

    @abstractmethod
    def weights(self, slides: Indices) -> Floats:
        """Return a weight for every slide of the cohort. Over `slides`, they sum to 1."""

    @abstractmethod
    def contrasts(self, slides: Indices) -> Floats:
        """Return [slides, outputs]. So weighted, the slides' mean features point where each output should start."""

    @abstractmethod
    def clusters(self, wanted: Array) -> tuple[Array, Array]:
        """Weigh, as [bags, outputs], the outputs whose most attended tiles are in their cluster, and those out."""

    @abstractmethod
    def tile_loss(self, logits: Array, wanted: Array, shares: Array) -> Array:
        """Return one bag's loss on its tiles' logits, given its row of `wanted` and each tile's share of lesion."""

    def losses(self, layers: Layers, scores: Scores, outside: Array, wanted: Array) -> Array:
        """Return each bag's whole loss: the mean over the method's streams, with any loss of its own."""
        loss = sum(self.loss(logits, wanted) for logits in scores.streams) / len(scores.streams)
        clustered = self.method.with_clustering
        return clustered(loss, layers, scores, outside, *self.clusters(wanted)) if clustered else loss


class Task(BaseModel, ABC, frozen=True):
    """A cohort has a task as a bare question. A model has it `calibrated`, with all that turns logits into answers."""

    target: str = ""
    """What is asked, such as "ER status", where a table's heading said."""
    classes: tuple[str, ...] = ()
    """The answers that have names."""
    negative: str | None = None
    """The class with nothing to find. If there is one, it comes first."""

    @property
    def columns(self) -> tuple[str, ...]:
        """Name the columns of logits and tile scores. Those that the network has no output for come first, as 0."""
        return self.classes

    @property
    def quantity(self) -> str:
        """What tiles lower and raise, such as "risk", if those are the two `columns`. For classes it is empty."""
        return ""

    @property
    def number_columns(self) -> tuple[str, ...]:
        """Name all that `Prediction.numbers` can have."""
        return tuple(f"probability_{name}" for name in self.classes)

    @property
    def question(self) -> str:
        """What is asked, in a few words."""
        return " or ".join(self.classes)

    @property
    @abstractmethod
    def description(self) -> str:
        """A sentence that says how the labels were understood."""

    # Labels

    @abstractmethod
    def targets(self, labels: Sequence[str]) -> Targets: ...

    @abstractmethod
    def strata(self, targets: Targets) -> Indices:
        """Number the kinds of slide that every fold has to hold."""

    @abstractmethod
    def stratum_names(self, targets: Targets) -> list[str]:
        """Name each slide's stratum."""

    @abstractmethod
    def for_population(self, targets: Targets) -> Self:
        """Note what the training slides' targets are like, such as how common each class is."""

    # Training

    @abstractmethod
    def objective(self, targets: Targets, networks: NetworkKind, train: Indices) -> Objective:
        """Return the loss of every slide of the cohort. Only those that `train` may set its scale."""

    @abstractmethod
    def fit_baseline(self, means: Reals, targets: Targets) -> tuple[Reals, Reals]:
        """Return the weight and bias of a linear model of the slides' standardised mean features."""

    @abstractmethod
    def concordance(self, logits: Reals, targets: Targets) -> float | None:
        """Return the share of pairs of slides that logits [slides, outputs] put in order, as an AUC does."""

    def can_measure(self, targets: Targets) -> bool:
        """Whether some pair of these slides has a known order."""
        return self.concordance(np.zeros((len(targets), len(self.columns))), targets) is not None

    # Calibration

    @abstractmethod
    def require_possible(self, operation: Operation) -> None:
        """Refuse, before any long work, a way of calling that this task does not have."""

    @abstractmethod
    def calibrated(
        self, held_out: Sequence[HeldOutScores], networks: NetworkKind, operation: Operation, *, whole: bool = True
    ) -> Self:
        """Fit the answers to held-out slides. Unless it is `whole`, only what `predict` and `measure` need."""

    @abstractmethod
    def baseline(self, held_out: Sequence[HeldOutScores]) -> Self:
        """Return the task that answers from the baseline's logits alone."""

    # Prediction

    @abstractmethod
    def predict(self, logits: Reals, networks: NetworkKind) -> Prediction:
        """Answer for one slide, from its [networks, 2, columns]."""

    @abstractmethod
    def logits_of(self, prediction: Prediction) -> Reals:
        """Return the evidence [columns] in an answer, so that more can be added to it."""

    @abstractmethod
    def pooled(self, predictions: Sequence[Prediction]) -> Prediction:
        """Answer for a patient, from the answers for their slides."""

    def contradicts(self, one: Prediction, other: Prediction) -> bool:
        return one.prediction != other.prediction

    @abstractmethod
    def notes(self, prediction: Prediction) -> Iterator[str]:
        """Explain whatever would puzzle the reader of an answer."""

    @abstractmethod
    def tile_scores(self, logits: Floats, coords: Coords | None, side_px: int | None, networks: NetworkKind) -> Floats:
        """Return [tiles, columns] from 0 to 1, on one scale for all slides. Above 0.5, a tile is suspicious."""

    @abstractmethod
    def tile_summary(self, logits: Floats, coords: Coords | None, side_px: int | None) -> Reals:
        """Return the little that `calibrated` needs of one slide's tile logits."""

    @abstractmethod
    def findings(self, logits: Floats, target: Any) -> tuple[int, Floats] | None:
        """Return the column that a slide of this target should show, and how strongly each tile shows it."""

    # Metrics

    @abstractmethod
    def scorer(self, targets: Targets, predictions: Sequence[Prediction]) -> Callable[[Reals], Reals]:
        """Return the chief metric as a function of the slides' weights [slides, resamples]. It may be NaN."""

    @abstractmethod
    def by_patient(
        self, targets: Targets, predictions: Sequence[Prediction], tasks: Sequence[Self], patients: Indices
    ) -> list[tuple[Indices, Any, Prediction]]:
        """Return the rows, the target and the answer of each patient, as `measure` counts them."""

    @abstractmethod
    def measure(
        self,
        targets: Targets,
        predictions: Sequence[Prediction],
        tasks: Sequence[Self],
        resampling: Resampling,
        sites: Sequence[str | None] = (),
    ) -> Any:
        """Return the `Metrics`. Each slide's prediction came from its own calibration of this task, in `tasks`."""


def stacked(held_out: Sequence[HeldOutScores], columns: int) -> tuple[Reals, Targets, Indices]:
    """Return the slides' logits [slides, 2, columns], averaged over the networks, their targets and their patients."""
    logits = np.reshape([one.logits.mean(axis=0) for one in held_out], (-1, 2, columns))
    return logits, np.array([one.target for one in held_out]), np.array([one.patient for one in held_out], np.int64)
