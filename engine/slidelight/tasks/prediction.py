"""What a model says of one slide, without the tiles."""

import math
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import Any

from slidelight.core.numbers import number_text


class Status(StrEnum):
    OK = "ok"
    UNCERTAIN = "uncertain"
    """It only leans one way. `Prediction.doubt` says why."""
    UNFAMILIAR = "unfamiliar"
    """Unlike the training slides, so there is no prediction."""
    FAILED = "failed"
    """There is no result at all."""
    TRAINED_ON = "trained on"
    """Left out of an evaluation, as is the next."""
    DUPLICATE = "duplicate"


class Doubt(StrEnum):
    """Why a result is uncertain."""

    CHANCE = "no_better_than_chance"
    UNPROVEN = "too_few_to_tell"
    UNSEEN = "tissue_not_seen"
    CLOSE = "too_close"
    SPLIT = "members_disagree"

    @property
    def words(self) -> str:
        return {
            Doubt.CHANCE: "The model is no better than chance",
            Doubt.UNPROVEN: "The model may be no better than chance",
            Doubt.UNSEEN: "Some tissue could not be analysed",
            Doubt.SPLIT: "The model’s views of it disagree",
            Doubt.CLOSE: "Too close to call",
        }[self]


@dataclass(frozen=True)
class Prediction:
    status: Status
    prediction: str | None = None
    """The class or risk group that it calls or leans to, or its number as text. None for an unfamiliar slide."""
    probabilities: dict[str, float] = field(default_factory=dict)
    negative: str | None = None
    notes: tuple[str, ...] = ()
    """Sentences that must be shown with the prediction, such as why it cannot be trusted."""
    doubt: Doubt | None = None
    """Why it is uncertain."""
    not_analysed_mm2: dict[str, float] | None = None
    """The tissue under "ink", that which is "corrupt", and that of "poor_quality". None where it is not known."""
    risk: float | None = None
    """In survival, the logarithm of the hazard against the average training patient's. Higher is worse."""
    value: float | None = None
    """The number that it predicts or, for ordered classes, the expected rank from 0."""
    interval: tuple[float, float] | None = None
    """Where a number lies for 9 in 10 new slides, or how far the folds' networks differ on a risk."""

    def prediction_fields(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(Prediction)}

    def without_tiles(self) -> "Prediction":
        return Prediction(**self.prediction_fields())

    def doubted(self, doubt: Doubt | None) -> "Prediction":
        """Return this prediction as uncertain for a graver reason, if there is one."""
        return replace(self, status=Status.UNCERTAIN, doubt=doubt) if doubt else self

    def plain(self) -> dict[str, Any]:
        """Return the keys that every command's JSON gives for a slide."""
        plain = self.prediction_fields() | {"probabilities": self.probabilities or None}
        del plain["negative"]
        return plain

    def numbers(self) -> dict[str, float]:
        """Return the columns that every table gives for it."""
        named = {
            "risk": self.risk,
            "value": self.value,
            **dict(zip(("low", "high"), self.interval or (), strict=False)),
        }
        chances = {f"probability_{name}": value for name, value in self.probabilities.items()}
        return chances | {name: value for name, value in named.items() if value is not None}

    @property
    def uncertain(self) -> bool:
        return self.status == Status.UNCERTAIN

    @property
    def is_finding(self) -> bool:
        return self.prediction not in (None, self.negative)

    @property
    def is_negative(self) -> bool:
        return self.prediction is not None and self.prediction == self.negative

    @property
    def suspicion(self) -> float:
        """The probability of the likeliest class that has something to find. An unfamiliar slide has none."""
        if self.prediction is None:
            return 0
        return max((value for name, value in self.probabilities.items() if name != self.negative), default=0)

    @property
    def headline(self) -> str:
        if self.prediction is None:
            return "No prediction: unlike the training slides"
        return f"{self.doubt.words} (leans to {self.prediction})" if self.doubt else self.prediction

    @property
    def summary(self) -> str:
        """For people to read, so without an unfamiliar slide's probabilities."""
        return self.headline if self.prediction is None else f"{self.headline} ({self.chances})"

    @property
    def brief(self) -> str:
        """The answer with its figure, for a row of a list."""
        if self.prediction in self.probabilities:
            return f"{self.prediction} {percent(self.probabilities[self.prediction])}"
        if self.risk is not None:
            return f"{self.prediction}, {_times(self.risk)}× average"
        return f"{self.prediction}, {self.chances.replace('likely from', 'likely')}"

    @property
    def chances(self) -> str:
        """The numbers behind the answer."""
        if self.risk is not None:
            ratio, *ends = map(_times, (self.risk, *(self.interval or ())))
            return f"{ratio} times the average patient’s risk" + (f", from {ends[0]} to {ends[1]}" if ends else "")
        if self.interval:
            low, high = (number_text(end, self.interval[1] - self.interval[0]) for end in self.interval)
            return f"likely from {low} to {high}"
        return ", ".join(f"{name} {percent(value)}" for name, value in self.probabilities.items())


@dataclass(frozen=True, kw_only=True)
class PatientAnswer(Prediction):
    patient: str
    slides: tuple[str, ...]

    def plain(self) -> dict[str, Any]:
        return {"patient": self.patient, "slides": self.slides, **super().plain()}


def _times(risk: float) -> str:
    return f"{math.exp(risk):#.2g}".rstrip(".") if risk < math.log(10) else f"{math.exp(min(risk, 99)):.0f}"


def percent(probability: float) -> str:
    """Format a probability without claiming certainty."""
    return ">99%" if probability >= 0.995 else "<1%" if probability < 0.005 else f"{probability:.0%}"
