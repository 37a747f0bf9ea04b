"""The figures that a reviewer can take as a slide's sizes: from their rulers and outlines, or from the model."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import shapely

from slidelight.results.regions import SuspiciousRegion, greatest_dimension
from slidelight.reviews.case import CaseSlide
from slidelight.reviews.marked_tissue import reviewer_findings
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question
from slidelight.reviews.sizes import DECIMALS, LONGEST_MM, Origin, Quantity, share_of

MOST_OF_A_KIND = 3

Share = Callable[[list[shapely.Geometry]], float]
"""How much of a slide's tissue some shapes cover."""


class SizeChoice(NamedTuple):
    quantity: Quantity
    value: float
    origin: Origin
    title: str


def size_choices(
    slide: CaseSlide,
    mpp: float | None,
    tissue: shapely.Geometry | None,
    regions: Sequence[SuspiciousRegion],
    marks: Sequence[Mark],
    question: Question | None,
    negative: str | None,
) -> list[SizeChoice]:
    """Give the reviewer's own `marks`, and no `regions` if they are blinded. Rejected regions are not offered."""
    if not mpp:
        return []

    def share(shapes: list[shapely.Geometry]) -> float:
        """Glass, and tissue that is left out, are not involved, whatever was drawn over them."""
        covered = shapely.union_all(shapes)
        area = (covered if tissue is None else covered.intersection(tissue)).area * (mpp / 1000) ** 2
        return share_of(area, slide.tissue_mm2) if slide.tissue_mm2 else 0

    question = question or next((mark.question for mark in reversed(marks) if mark.question), Question())
    found = [
        *_drawn(marks, question, negative, mpp, share),
        *_estimated(regions, marks, question, negative, mpp, slide, share),
    ]
    return [one for one in found if _is_possible(one)]


def _is_possible(choice: SizeChoice) -> bool:
    return choice.value > 0 if choice.quantity == Quantity.SHARE else 10**-DECIMALS <= choice.value <= LONGEST_MM


def _drawn(
    marks: Sequence[Mark], question: Question, negative: str | None, mpp: float, share: Share
) -> Iterator[SizeChoice]:
    notes, painted = [mark for mark in marks if mark.use == Use.NOTE], [mark for mark in marks if mark.use == Use.CLASS]
    rulers = [(mark.outline.shape.length, _named("Your ruler", mark)) for mark in notes if not mark.has_area]
    outlines = [
        (shapely.make_valid(mark.outline.shape), _named("Your outline", mark)) for mark in notes if mark.has_area
    ]
    marked = [
        (one.shape, f"What you marked as {one.class_name}")
        for one in reviewer_findings((), painted, question, negative, mpp)
    ]
    for lengths in (
        rulers,
        *([(greatest_dimension(shape), title) for shape, title in kind] for kind in (marked, outlines)),
    ):
        for pixels, title in sorted(lengths, reverse=True)[:MOST_OF_A_KIND]:
            yield SizeChoice(Quantity.LARGEST, pixels * mpp / 1000, Origin.MEASURED, title)
    for kind, title in (marked, "All that you marked"), (outlines, "All your outlines"):
        yield SizeChoice(Quantity.SHARE, share([shape for shape, _ in kind]), Origin.MEASURED, title)


def _estimated(
    regions: Sequence[SuspiciousRegion],
    marks: Sequence[Mark],
    question: Question,
    negative: str | None,
    mpp: float,
    slide: CaseSlide,
    share: Share,
) -> Iterator[SizeChoice]:
    sized = [region for region in regions if region.length_mm]
    findings = reviewer_findings(sized, marks, question, negative, mpp) if sized else []
    for one in [one for one in findings if one.regions][:MOST_OF_A_KIND]:
        is_changed = one.length_mm != one.regions[0].length_mm
        title = f"Confirm the model’s {one.class_name} region" + ", as you corrected it" * is_changed
        yield SizeChoice(Quantity.LARGEST, one.length_mm or 0, Origin.CONFIRMED, title)
    for name in dict.fromkeys(one.class_name for one in findings if one.regions):
        own = [one for one in findings if one.class_name == name]
        area = sum(one.area_mm2 or 0 for one in own)
        is_changed = abs(area - sum(region.area_mm2 or 0 for region in sized if region.class_name == name)) > 1e-6
        is_shown = not is_changed and slide.prediction is not None and slide.prediction.prediction == name
        involved = (slide.model_sizes.involved_share if is_shown else None) or share([one.shape for one in own])
        title = f"Confirm all the model’s {name} regions" + ", as you corrected them" * is_changed
        yield SizeChoice(Quantity.SHARE, involved, Origin.CONFIRMED, title)


def _named(kind: str, mark: Mark) -> str:
    return f"{kind} “{mark.outline.name}”" if mark.outline.name else kind
