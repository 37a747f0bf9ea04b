"""The part of a model that joins a patient's clinical columns to the answer from their slides."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import BaseModel, FiniteFloat, model_validator

from slidelight.cohorts.covariates import Covariate
from slidelight.core.geometry import Reals
from slidelight.core.text import listed
from slidelight.tasks.kinds import AnyTask
from slidelight.tasks.prediction import Doubt, Prediction, Status
from slidelight.tasks.task import NetworkKind, Task


class ClinicalModel(BaseModel, frozen=True):
    """A linear model of the covariates, and a second calibration that blends it with the image's answer."""

    covariates: tuple[Covariate, ...]
    weights: tuple[tuple[FiniteFloat, ...], ...]
    """A row for each of the task's columns. The last weight of each is its bias."""
    task: AnyTask
    alone: AnyTask | None = None
    """The calibration that answers from the covariates alone."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        width = sum(len(own.centres) for own in self.covariates) + 1
        if [len(row) for row in self.weights] != [width] * len(self.task.columns):
            raise ValueError("its clinical weights do not fit its covariates")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(own.name for own in self.covariates)

    @property
    def image_alone(self) -> str:
        """The note on an answer that had no clinical columns."""
        return f"This is from the image alone. The model can also use: {listed(self.names)}."

    def without_image(self, cells: Mapping[str, str], networks: NetworkKind) -> Prediction | None:
        clinical = np.array(self.weights) @ encoded(self.covariates, cells)
        return self.alone.predict(np.array([[0 * clinical, clinical]]), networks) if self.alone else None

    def joined(
        self, image: Prediction, cells: Mapping[str, str], task: Task, networks: NetworkKind, doubt: Doubt | None
    ) -> Prediction:
        """Return the answer from both. `task` gave the `image`'s, and `doubt` is the verdict's on both together."""
        lacking = [own.name for own in self.covariates if own.encoded(cells) is None]
        if len(lacking) == len(self.covariates):
            return image
        clinical, kind = np.array(self.weights) @ encoded(self.covariates, cells), replace(networks, clinical=True)

        def both(own: Prediction) -> Prediction:
            return self.task.predict(np.array([[task.logits_of(own), clinical]]), kind)

        answer, earlier = both(image), (self.image_alone, *task.notes(image))
        notes = [note for note in image.notes if note not in earlier]
        notes += [f"{listed(lacking)}: missing, or unlike any in training, so the average stands in."] * bool(lacking)
        answer = replace(answer, notes=(*notes, *self.task.notes(answer)), not_analysed_mm2=image.not_analysed_mm2)
        if image.risk is not None and image.interval:
            low, high = (float(both(replace(image, risk=end)).risk or 0) for end in image.interval)
            answer = replace(answer, interval=(low, high))
        if image.status == Status.UNFAMILIAR:
            return replace(answer, status=image.status, prediction=None, doubt=None)
        return answer.doubted(doubt or (image.doubt if image.doubt in (Doubt.UNSEEN, Doubt.SPLIT) else None))


def encoded(covariates: Sequence[Covariate], cells: Mapping[str, str]) -> Reals:
    """Return a patient's covariates, with the average for any that is missing, and then 1 for the bias."""
    return np.concatenate([*(own.encoded(cells) or [0] * len(own.centres) for own in covariates), [1.0]])
