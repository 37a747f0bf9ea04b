"""All that an export may show of one slide. It holds no path, label image or scanner field."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from slidelight.core.geometry import Pixels, Region
from slidelight.core.text import printable
from slidelight.exports.options import ExportOptions, UnexportableError
from slidelight.models.meaning import question_text
from slidelight.models.model import ModelCard
from slidelight.results.heatmap import Heatmap, heatmap_of
from slidelight.results.overlay import Overlay
from slidelight.results.regions import SuspiciousRegion
from slidelight.results.result import RESEARCH_USE, Result
from slidelight.reviews.marked_tissue import verdicts_on
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question
from slidelight.reviews.sign_offs import NO_SIGN_OFFS, SignOffs

MAX_SURROUND = 20
"""A view may be zoomed out this far past the slide."""

Tissue = Callable[[Region, tuple[int, int]], Pixels]
"""Returns a region in a width and height, in sRGB. Any thread may call it."""


@dataclass(frozen=True)
class ExportInput:
    name: str
    analysis: Result | None
    """None with no model, and for a reviewer who is blinded to it."""
    tissue: Tissue | None = None
    """None for a feature file without its slide."""
    bounds: Region | None = None
    """The slide's."""
    in_slide_pixels: bool = True
    """False for positions in microns or in patches' own pixels, which no other viewer could line up."""
    card: ModelCard | None = None
    model_name: str = ""
    sign_offs: SignOffs = NO_SIGN_OFFS
    marks: tuple[Mark, ...] = ()
    slide_mpp: float | None = None
    """The slide's own scale, for when there is no analysis."""
    fingerprint: str = ""
    dicom_headers: Callable[[], Sequence[Sequence[Any]]] | None = None
    """For a DICOM slide, reads those of each scanned region's finest level. Only `DicomSource` may look at them."""

    @property
    def result(self) -> Result:
        if self.analysis is None:
            raise UnexportableError("this shows a model's result, and there is none. Give a model too.")
        return self.analysis

    @property
    def mpp(self) -> float | None:
        return self.analysis.slide_mpp if self.analysis else self.slide_mpp

    def marks_to_draw(self, options: ExportOptions) -> tuple[Mark, ...]:
        return () if options.without_outlines else self.marks

    def verdicts(self, regions: Sequence[SuspiciousRegion]) -> list[Use | None]:
        """Return whether each of the model's regions was accepted or rejected."""
        question = Question.of(self.card) if self.card else Question(self.result.classes, is_complete=True)
        return [mark.use if mark else None for mark in verdicts_on(regions, self.marks, question)]

    def heatmap(self, overlay: Overlay) -> Heatmap:
        heatmap = heatmap_of(self.result, overlay.for_result(self.result).layer, overlay.class_name)
        if heatmap is None:
            raise UnexportableError("its tiles have no positions, so there is no heatmap. A PDF or a table works.")
        return heatmap

    def area(self, chosen: Region | None) -> Region:
        """Return the chosen region, else the slide's bounds, else what the tiles cover."""
        whole = self.bounds or self.heatmap(Overlay()).extent
        if chosen and not chosen.overlaps(whole):
            raise UnexportableError(
                f"the region lies outside it: x runs from {whole.x:.0f} to {whole.right:.0f}, "
                f"and y from {whole.y:.0f} to {whole.bottom:.0f}."
            )
        if chosen and max(chosen.width, chosen.height) > MAX_SURROUND * max(whole.width, whole.height):
            raise UnexportableError(f"the region is over {MAX_SURROUND} times larger than the slide.")
        return chosen or whole

    def require_slide_pixels(self) -> None:
        if not self.in_slide_pixels:
            raise UnexportableError(
                "its positions are not in the slide's pixels, so the export would not line up. "
                "For STAMP's features, give the slide too, in the export dialog or with --slide."
            )

    def require_tissue(self) -> Tissue:
        if self.tissue is None:
            raise UnexportableError(
                "it holds no pixels, which this layout needs. Give its slide too, in the export dialog or with --slide."
            )
        return self.tissue

    @property
    def question(self) -> str:
        """What the result is of, where its classes do not say."""
        return question_text(self.card, self.analysis) if self.card and self.analysis else ""

    @property
    def description(self) -> str:
        """One paragraph for a file's metadata, so that even a bare picture carries its status."""
        if (result := self.analysis) is None:
            return printable(f"{self.name}. {RESEARCH_USE}")
        said = f"{self.name}: {result.summary}. Status: {result.status}."
        said += f" The model predicts {self.question}." if self.question else ""
        return printable(" ".join([said, *result.notes, RESEARCH_USE]))
