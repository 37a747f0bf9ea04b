"""Two versions of a model, on slides that taught neither."""

from dataclasses import dataclass

from slidelight.core.text import counted
from slidelight.models.model import Model
from slidelight.tasks.kinds import AnyBreakdown
from slidelight.training.scored_slides import ScoredSlide

NOTHING_TO_COMPARE = (
    "Every slide here taught one of the two versions, so they cannot be compared yet. Test both on new labelled slides."
)


@dataclass(frozen=True)
class Errors:
    """How many of some things each version gets wrong."""

    key: str
    title: str
    of: int
    old: int
    new: int


@dataclass(frozen=True)
class SideBySide:
    old: tuple[ScoredSlide, ...]
    new: tuple[ScoredSlide, ...]
    """The same labelled slides, in the same order."""
    metrics: tuple[AnyBreakdown, AnyBreakdown] | None
    """The old version's and the new one's. None without a slide of every class."""
    errors: tuple[Errors, ...]
    marks: Errors
    """Of the whole versions, on the marks that taught the new one. So it is no test."""
    is_test: bool = False
    """The slides are the cohort's own held-out ones."""

    @property
    def how(self) -> str:
        if not self.errors:
            return NOTHING_TO_COMPARE
        if self.is_test:
            return f"Both versions were scored on {counted(len(self.new), 'slide')} that neither learnt from."
        return (
            "A model is made of several parts. Each slide was scored by the part of each version that never learnt "
            "from it or its patient. Slides are often marked because the old version erred on them, which favours the "
            "new one, so confirm a gain on new slides."
        )

    @property
    def taken_in(self) -> str:
        if not (marks := self.marks).of:
            return ""
        return (
            f"The new version agrees with {marks.of - marks.new:,} of the {counted(marks.of, 'mark')} that taught it, "
            f"and the old with {marks.of - marks.old:,}. That shows what it has taken in, and is no test."
        )

    @property
    def is_better_somewhere(self) -> bool:
        return any(own.new < own.old for own in self.errors)

    @property
    def is_worse_somewhere(self) -> bool:
        return any(own.new > own.old for own in self.errors)

    @property
    def headline(self) -> str:
        better, worse = self.is_better_somewhere, self.is_worse_somewhere
        if not self.errors:
            return "The two versions have not been compared"
        if better and worse:
            return "The new version did better in some ways, and worse in others"
        if better or worse:
            return f"The new version made {'fewer' if better else 'more'} mistakes in its test"
        return "The two versions did equally well in their test"

    def changed(self, *, for_the_better: bool) -> list[ScoredSlide]:
        """Return the slides that only the new version, or only the old one, calls rightly."""
        return [
            new
            for old, new in zip(self.old, self.new, strict=True)
            if (new.prediction == new.label) == for_the_better != (old.prediction == old.label)
        ]

    def rows(self) -> list[tuple[str, str, str]]:
        """Return each figure's title, and its value for the old version and the new."""
        rows = [(f"{own.title}, of {own.of:,}", f"{own.old:,}", f"{own.new:,}") for own in self.errors]
        if self.metrics:
            old, new = (own.slides for own in self.metrics)
            rows += [
                (old.TITLES[key], str(value), str(new.headlines()[key]))
                for key, value in old.headlines().items()
                if value
            ]
        return rows

    def plain(self) -> dict[str, object]:
        sides = [
            (self.metrics[number].slides.plain() if self.metrics else {})
            | {own.key: (own.old, own.new)[number] for own in (*self.errors, self.marks)}
            | {"slides": [slide.plain() for slide in slides]}
            for number, slides in enumerate((self.old, self.new))
        ]
        counts = {own.key: own.of for own in (*self.errors, self.marks)}
        return {"headline": self.headline, "how": self.how, "out_of": counts, "old": sides[0], "new": sides[1]}


@dataclass(frozen=True)
class NewVersion:
    model: Model
    held_out: tuple[ScoredSlide, ...]
    """The slides that its own figures come from, if it has any."""
    side_by_side: SideBySide
