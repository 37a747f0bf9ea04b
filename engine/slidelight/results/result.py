"""What a model says about one slide, and about each of its tiles."""

from dataclasses import dataclass, replace

from slidelight.core.geometry import Coords, Floats
from slidelight.tasks.prediction import Doubt, Prediction, percent
from slidelight.tiling.tiles import Tiles

RESEARCH_USE = "For research use only. Not for diagnosis."
SYNTHETIC = "The demo model was trained on synthetic drawings, and says nothing about real tissue."
STRONG = 0.9


def score_text(score: float, quantity: str) -> str:
    """A tile's push on a risk or a number is no probability, so it is never given as a percentage."""
    return (
        ("strongly" if score > STRONG else "moderately" if score > 0.5 else "slightly") if quantity else percent(score)
    )


@dataclass(frozen=True, kw_only=True)
class Result(Prediction, Tiles):
    model_identity: str
    slide_fingerprint: str
    classes: tuple[str, ...]
    """The columns of the tiles' scores."""
    attention: Floats
    """[tiles, classes or 1], each column summing to 1."""
    tile_probability: Floats
    """[tiles, classes]. Above 0.5, a tile is suspicious for its class."""
    border_scores: Floats | None = None
    """[tiles and then overlapping tiles, classes], which place the regions' borders. None with no suspicious tile."""
    overlapping: Coords | None = None
    """Tiles along those borders, which lie across the others."""
    quantity: str = ""
    """What the tiles lower and raise, such as "risk", if those are the two `classes`."""

    def __post_init__(self) -> None:
        """Every uncertain result has a doubt, and no other. A version 1 file states none."""
        doubt = self.doubt or (Doubt.UNSEEN if self.could_hide_a_lesion else Doubt.CLOSE) if self.uncertain else None
        object.__setattr__(self, "doubt", doubt)
        object.__setattr__(self, "not_analysed_mm2", self.unseen_mm2)

    @property
    def mapped_classes(self) -> tuple[str, ...]:
        """The classes that have something to find, the predicted one first and then the most probable."""
        findable = (name for name in self.classes if name != self.negative)
        return tuple(
            sorted(
                findable,
                key=lambda name: (name != self.prediction, -self.probabilities.get(name, self.classes.index(name))),
            )
        )

    def shown_classes(self, class_name: str | None = None) -> tuple[str, ...]:
        """Return what one heatmap shows: the class that was asked for, or else the likeliest, or both sides."""
        return (class_name,) if class_name else self.mapped_classes[: 2 if self.quantity else 1]

    def answering(self, answer: Prediction) -> "Result":
        """Return the same tiles with another answer."""
        return replace(self, **answer.prediction_fields())

    def tile_scores(self, class_name: str) -> Floats:
        return self.tile_probability[:, self.classes.index(class_name)]

    def attention_for(self, class_name: str) -> Floats:
        """Return each tile's attention. Some methods have one attention for all classes."""
        return self.attention[:, min(self.classes.index(class_name), self.attention.shape[1] - 1)]

    @property
    def could_hide_a_lesion(self) -> bool:
        """Whether the call is negative, though a lesion could lie in tissue that was not seen."""
        return self.is_negative and self.unseen_could_hide_a_lesion
