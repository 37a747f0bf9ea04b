"""What the review page shows, as frozen values that exports can take to another thread."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from slidelight.annotations.outline import Outline
from slidelight.bags.sources import Source
from slidelight.core.geometry import Region
from slidelight.core.text import counted
from slidelight.results.overlay import Overlay
from slidelight.results.result import Result
from slidelight.reviews.review import Review
from slidelight.reviews.sign_offs import NO_SIGN_OFFS, SignOffs
from slidelight.slides.info import SlideInfo
from slidelight.tasks.prediction import Prediction

if TYPE_CHECKING:
    from slidelight.cohorts.cohort import Sample
    from slidelight.models.model import Model


@dataclass(frozen=True)
class OpenModel:
    path: Path
    model: "Model"

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def summary(self) -> str:
        card = self.model.card
        return "\n".join([" / ".join(card.classes) or card.task.question, str(card.verdict), *card.warnings])

    @property
    def caution(self) -> str:
        """What to know before relying on the model, if there is anything."""
        card = self.model.card
        if not (card.verdict.is_unfavourable or card.warnings):
            return ""
        warnings = (
            f" It comes with {counted(len(card.warnings), 'warning')}: {card.warnings[0]}" if card.warnings else ""
        )
        return f"The model “{self.name}”: {card.verdict.rating}.{warnings}"


@dataclass(frozen=True)
class ShownSlide:
    source: Source
    info: SlideInfo | None
    """None for a feature file or a folder of patches."""
    result: Result | None
    """None until the slide is analysed, and while the reviewer is blinded to it."""
    overlay: Overlay
    view: Region
    """The view before it is turned about its centre by `rotation`."""
    rotation: float
    """In degrees, clockwise on screen."""
    outlines: tuple[Outline, ...]
    """Those drawn, and those from a dropped annotation file."""
    selection: Region | None
    """The bounds of the selected outline."""
    fingerprint: str | None = None
    sign_offs: SignOffs = NO_SIGN_OFFS
    """Every reviewer's decision that may be shown."""


@dataclass(frozen=True)
class PatientSlides:
    """All that a patient's answer is worked out from."""

    samples: tuple["Sample", ...]
    images: Mapping[Source, Prediction]


@dataclass(frozen=True)
class ListedSlide:
    source: Source
    prediction: Prediction | None
    """None until the slide is analysed, and while it is `blinded`."""
    error: str | None
    review: Review | None
    """The reviewer's own."""
    blinded: bool
    """The reviewer has yet to make their own call, so nothing that the model says of it may be shown or exported."""
    fingerprint: str | None = None
    sign_offs: SignOffs = NO_SIGN_OFFS
    """Every reviewer's decision that may be shown."""
    case: str | None = None
    """Given only for an export."""
    cells: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Its patient's clinical details, which the prediction has used."""
    patient: PatientSlides | None = field(default=None, compare=False)
    """Given only for an export, and if its patient has an answer of their own that may be shown."""
