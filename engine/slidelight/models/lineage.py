"""Where an updated model came from."""

from pydantic import BaseModel, NonNegativeInt

from slidelight.core.text import counted


class Lineage(BaseModel, frozen=True):
    ancestors: tuple[str, ...]
    """The identities of its earlier versions, the first one first."""
    signed_slides: NonNegativeInt
    """Those whose label came from outside the first version's cohort."""
    marks: NonNegativeInt
    had_cohort: bool
    """Whether the slides that trained the version before were there to learn from again."""

    @property
    def version(self) -> int:
        return len(self.ancestors) + 1

    def __str__(self) -> str:
        slides = "with" if self.had_cohort else "without"
        return (
            f"Version {self.version}, updated from {counted(self.signed_slides, 'newly labelled slide')} and "
            f"{counted(self.marks, 'mark')}, {slides} its original training slides."
        )
