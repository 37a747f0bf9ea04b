"""The question that a review answers, such as "normal or tumor?"."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slidelight.models.model import ModelCard

REVIEWED = "reviewed"
"""The one answer to a question with no classes: nobody can read a risk off a slide, to agree with it or change it."""


@dataclass(frozen=True)
class Question:
    """A choice among classes. Models with the same classes, in any order and capitals, ask the same question.

    They do not if they name different targets, as ER and HER2 are, though both are negative or positive.
    """

    classes: tuple[str, ...] = ()
    is_complete: bool = False
    """False where only some of the classes are known, as for a call made with no model."""
    target: str = ""
    """What the classes are of, where that is known."""

    @classmethod
    def of(cls, card: "ModelCard") -> "Question":
        return cls(card.classes, is_complete=True, target=card.task.target)

    @property
    def is_classless(self) -> bool:
        """Whether it is a model's question about a risk or a number."""
        return self.is_complete and not self.classes

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.target, " / ".join(self.classes))))

    def covers(self, other: "Question") -> bool:
        """Whether an answer to `other` is an answer to this question."""
        if self.target and other.target and self.target.casefold() != other.target.casefold():
            return False
        own, others = ({name.casefold() for name in question.classes} for question in (self, other))
        return others == own if other.is_complete else others <= own

    def spelling_of(self, label: str) -> str:
        same = (name for name in self.classes if name.casefold() == label.casefold())
        return label if label in self.classes else next(same, label)
