"""Steps that read what a case needs of one slide: its sizes, its tissue and its pictures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import shapely

from slidelight.bags.inputs import input_fingerprint
from slidelight.bags.sources import Source
from slidelight.core.errors import FileError
from slidelight.core.geometry import Pixels, Region
from slidelight.core.progress import Progress
from slidelight.core.text import without_folder
from slidelight.results.overlay import Overlay
from slidelight.results.regions import SuspiciousRegion, suspicious_regions
from slidelight.results.result import Result
from slidelight.reviews.case import CaseSlide
from slidelight.reviews.marks import VERDICTS, Mark
from slidelight.reviews.question import Question
from slidelight.reviews.size_choices import SizeChoice, size_choices
from slidelight.reviews.sizes import ModelSizes, analysed_mm2, counted_tissue
from slidelight.reviews.store import stored_marks
from slidelight.workflows.review import recall_step

if TYPE_CHECKING:
    from slidelight.models.model import Model


@dataclass(frozen=True)
class Survey:
    """What a case needs of one slide's file. It holds the model's opinion, so ask who is looking before showing it."""

    slide: CaseSlide
    mpp: float | None = None
    regions: tuple[SuspiciousRegion, ...] = ()
    picture: Pixels | None = None
    heatmap: Pixels | None = None
    """The picture with the heatmap over it."""
    tissue: shapely.Geometry | None = None
    """That which counts towards the share involved."""


def kept_result_step(progress: Progress, source: Source, model: "Model") -> Result | None:
    """Return a slide's result, unless that would take embedding it."""
    analysis = recall_step(progress, source, model).analysis
    return analysis.result if analysis else None


def model_sizes_step(progress: Progress, source: Source, model: "Model") -> ModelSizes:
    return ModelSizes.of(kept_result_step(progress, source, model))


def survey_step(
    progress: Progress,
    source: Source,
    analyse: Callable[[Progress, Source], Result | None] | None,
    picture_px: int = 0,
    reviewer: str | None = None,
) -> Survey:
    """A slide that cannot be analysed or read is still one of its case, with an error.

    The pictures show `reviewer`'s own outlines, which no blinding hides.
    """
    slide, result = CaseSlide(source, input_fingerprint(source)), None
    try:
        result = analyse(progress, source) if analyse else None
    except FileError as error:
        slide = replace(slide, error=cause_of(error, source))
    survey = Survey(slide)
    if result is not None:
        sizes, shown = ModelSizes.of(result), result.mapped_classes if Overlay().shows_findings(result) else ()
        slide = replace(slide, prediction=result.without_tiles(), model_sizes=sizes, tissue_mm2=analysed_mm2(result))
        regions = tuple(region for name in shown for region in suspicious_regions(result, name))
        survey = Survey(slide, result.slide_mpp, regions)
    try:
        survey = _with_tissue(survey, source, result)
        return _with_pictures(survey, source, result, picture_px, reviewer) if picture_px else survey
    except FileError as error:
        return replace(survey, slide=replace(slide, error=cause_of(error, source)))


def size_choices_step(
    progress: Progress,
    source: Source,
    analyse: Callable[[Progress, Source], Result | None] | None,
    reviewer: str,
    question: Question | None,
    negative: str | None,
) -> list[SizeChoice]:
    survey = survey_step(progress, source, analyse)
    own = [mark for mark in stored_marks(survey.slide.fingerprint or "") if mark.author == reviewer]
    return size_choices(survey.slide, survey.mpp, survey.tissue, survey.regions, own, question, negative)


def cause_of(error: FileError | None, source: Source) -> str:
    cause = without_folder(error.cause, source.path) if error else ""
    return cause[:1].upper() + cause[1:]


def _with_tissue(survey: Survey, source: Source, result: Result | None) -> Survey:
    """Add the area of a slide's tissue, which is the same with a model and without."""
    from slidelight.slides.opening import open_slide
    from slidelight.tiling.outline import tissue_outline
    from slidelight.tiling.tissue import find_tissue

    tissue, mpp = result.tissue if result else None, survey.mpp
    if tissue is None and source.kind == "slide":
        with open_slide(source.path, source.slide_mpp, override=source.overrides_scale) as slide:
            if (mpp := slide.info.scale.mpp) and not slide.info.not_brightfield:
                tissue = tissue_outline(find_tissue(slide))
    if tissue is None or not mpp:
        return replace(survey, mpp=mpp)
    tissue = counted_tissue(tissue, stored_marks(survey.slide.fingerprint or ""))
    area = float(tissue.area * (mpp / 1000) ** 2)
    return replace(survey, slide=replace(survey.slide, tissue_mm2=area), mpp=mpp, tissue=tissue)


def _with_pictures(
    survey: Survey, source: Source, result: Result | None, longest_px: int, reviewer: str | None
) -> Survey:
    from slidelight.exports.opening import gathered
    from slidelight.exports.rendering import Scene

    if source.kind != "slide" and (result is None or result.coords is None):
        return survey
    marks = stored_marks(survey.slide.fingerprint or "")
    own = [mark for mark in marks if mark.author == reviewer and mark.use not in VERDICTS]
    with gathered(source, result, None) as subject:
        area, overlay = subject.area(None), Overlay().for_result(result) if result else Overlay()
        size = area.fitted(longest_px)
        plain = np.asarray(Scene(subject.tissue, None, overlay).block(area, size))
        survey = replace(survey, picture=_outlined(plain, area, own))
        if result is None:
            return survey
        scene = Scene(subject.tissue and (lambda *_: plain), subject.heatmap(Overlay()), overlay)
        return replace(survey, heatmap=_outlined(np.asarray(scene.block(area, size)), area, own))


def _outlined(picture: Pixels, area: Region, marks: Sequence[Mark]) -> Pixels:
    """Draw plain lines: a thumbnail has no room for names."""
    import cv2

    drawn, scale = picture.copy(), picture.shape[1] / area.width
    for mark in marks:
        parts = shapely.get_parts(shape := mark.outline.shape)
        for part in shapely.get_parts(shapely.boundary(parts) if mark.has_area else parts) if shape.length else ():
            points = np.rint((shapely.get_coordinates(part) - (area.x, area.y)) * scale).astype(np.int32)
            for colour, weight in ((15, 20, 30), 6), (mark.colour, 3):
                cv2.polylines(drawn, [points], False, colour, weight, cv2.LINE_AA)
    return drawn
