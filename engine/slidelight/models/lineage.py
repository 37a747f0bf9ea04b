"""Where an updated model came from."""

from pydantic import BaseModel, NonNegativeInt

from slidelight.core.text import counted


class Lineage(BaseModel, frozen=True):
    ancestors: tuple[str, ...]
    """The identities of its earlier versions, the first one first."""
    signed_slides: NonNegativeInt
    """The labelled slides that told this version something new."""
    marks: NonNegativeInt
    had_cohort: bool
    """Whether the slides that trained the version before were there to learn from again."""

    @property
    def version(self) -> int:
        return len(self.ancestors) + 1

    def __str__(self) -> str:
        counts = {"newly labelled slide": self.signed_slides, "mark": self.marks}
        news = " and ".join(counted(count, name) for name, count in counts.items() if count)
        slides = "with" if self.had_cohort else "without"
        return f"Version {self.version}, updated from {news}, {slides} its original training slides."
