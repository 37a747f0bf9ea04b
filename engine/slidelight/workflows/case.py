"""Gather slides into cases, and write a case's report."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from slidelight.bags.inputs import input_fingerprint
from slidelight.bags.sources import Source
from slidelight.core.errors import FileError, UsageError
from slidelight.core.export_mark import EXPORT
from slidelight.core.files import has_suffix
from slidelight.core.geometry import Pixels
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.core.text import listed, without_folder
from slidelight.results.overlay import Overlay
from slidelight.results.regions import SuspiciousRegion, suspicious_regions
from slidelight.results.result import Result
from slidelight.reviews.case import Case, CaseSlide
from slidelight.reviews.case_grouping import group_cases, homes_by_folder, homes_by_name
from slidelight.reviews.case_store import PlacementReader
from slidelight.reviews.question import Question
from slidelight.reviews.size_choices import SizeChoice, size_choices
from slidelight.reviews.sizes import NO_SIZES, Bands, ModelSizes, analysed_mm2, tissue_area
from slidelight.reviews.store import stored_marks
from slidelight.running.batch import each_source
from slidelight.workflows.review import list_step, recall_step, require_unchanged

if TYPE_CHECKING:
    from slidelight.exports.prediction_table import PredictionRow
    from slidelight.models.model import Model, ModelCard
    from slidelight.workflows.export import Analyse, Background


@dataclass(frozen=True)
class Survey:
    """What a case needs of one slide's file. It holds the model's opinion, so ask who is looking before showing it."""

    slide: CaseSlide
    mpp: float | None = None
    regions: tuple[SuspiciousRegion, ...] = ()
    picture: Pixels | None = None
    heatmap: Pixels | None = None
    """The picture with the heatmap over it."""


def kept_result_step(progress: Progress, source: Source, model: "Model") -> Result | None:
    """Return a slide's result, unless that would take embedding it."""
    analysis = recall_step(progress, source, model).analysis
    return analysis.result if analysis else None


def model_sizes_step(progress: Progress, source: Source, model: "Model") -> ModelSizes:
    return ModelSizes.of(kept_result_step(progress, source, model))


def with_model_sizes(
    rows: Sequence["PredictionRow"], model: "Model | None", runner: Runner, progress: Progress
) -> list["PredictionRow"]:
    """Add the model's sizes to rows that hold only predictions. Only the results with a finding are read."""
    sources = [row.source for row in rows if row.prediction and row.prediction.is_finding]
    found = each_source(model_sizes_step, sources, runner, progress, model) if model else ()
    sizes = {one.source: one.value for one in found}
    return [replace(row, model_sizes=sizes.get(row.source) or NO_SIZES) for row in rows]


def survey_step(
    progress: Progress, source: Source, analyse: Callable[[Progress, Source], Result | None] | None, picture_px: int = 0
) -> Survey:
    """A slide that cannot be analysed or read is still one of its case, with an error."""
    slide, result = CaseSlide(source, input_fingerprint(source)), None
    try:
        result = analyse(progress, source) if analyse else None
    except FileError as error:
        slide = replace(slide, error=_cause(error, source))
    survey = Survey(slide)
    if result is not None:
        sizes, shown = ModelSizes.of(result), result.mapped_classes if Overlay().shows_findings(result) else ()
        slide = replace(slide, prediction=result.without_tiles(), model_sizes=sizes, tissue_mm2=analysed_mm2(result))
        regions = tuple(region for name in shown for region in suspicious_regions(result, name))
        survey = Survey(slide, result.slide_mpp, regions)
    try:
        survey = _with_tissue(survey, source, result)
        return _with_pictures(survey, source, result, picture_px) if picture_px else survey
    except FileError as error:
        return replace(survey, slide=replace(slide, error=_cause(error, source)))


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
    return size_choices(survey.slide, survey.mpp, survey.regions, own, question, negative)


def read_cases(
    sources: Sequence[Source],
    analyse: "Analyse | None" = None,
    card: "ModelCard | None" = None,
    *,
    by_folder: bool = False,
    name: str | None = None,
    check: Callable[[list[str]], None] | None = None,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> list[Case]:
    """Return the cases of these slides, or the one with this `name`. Only their slides are analysed.

    `check` is given the cases' names before that, and may refuse them.
    """
    listings = each_source(list_step, sources, runner, progress.part(0, 0.1), None)
    fingerprints = [one.value.fingerprint if one.value else None for one in listings]
    homes = (homes_by_folder if by_folder else homes_by_name)(sources)
    groups = group_cases(homes, fingerprints, PlacementReader().read())
    if not (chosen := [group for group in groups if name is None or group.name.casefold() == name.casefold()]):
        raise UsageError(f'These slides have no case "{name}". They have {listed(group.name for group in groups)}.')
    if check is not None:
        check([group.name for group in chosen])
    wanted = [index for group in chosen for index in group.members]
    surveys = each_source(survey_step, [sources[i] for i in wanted], runner, progress.part(0.1, 1), analyse)
    slides = {
        index: one.value.slide
        if one.value
        else CaseSlide(one.source, fingerprints[index], error=_cause(one.error, one.source))
        for index, one in zip(wanted, surveys, strict=True)
    }
    question, negative = (Question.of(card), card.negative) if card else (None, None)
    return [
        Case.read(
            group.name,
            [*(slides[index] for index in group.members), *(CaseSlide(None, slide) for slide in group.absent)],
            group.keys,
            question,
            negative,
        )
        for group in chosen
    ]


def export_case(
    case: Case,
    out: Path,
    analyse: "Analyse | None",
    background: "Background",
    bands: Bands,
    *,
    anonymous: bool = False,
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> None:
    """Write a case's PDF. `analyse` is called only for slides whose prediction the case holds."""
    if not has_suffix(out, (".pdf",)):
        raise UsageError(f"{out}: a case's report is a PDF, so the name must end in .pdf.")
    guard = guard.with_inputs(slide.source.path for slide in case.slides if slide.source)
    guard.check_ahead([out], EXPORT)
    runner.call(case_report_step, progress, case, out, analyse, background, bands, anonymous, guard)


def case_report_step(
    progress: Progress,
    case: Case,
    out: Path,
    analyse: "Analyse | None",
    background: "Background",
    bands: Bands,
    anonymous: bool,
    guard: Guard,
) -> None:
    from slidelight.exports.case_report import SlidePicture, write_case_report
    from slidelight.exports.options import ExportOptions
    from slidelight.workflows.export import subject_of

    require_unchanged(progress.part(0, 0.1), {one.source: one.fingerprint for one in case.slides if one.source})
    pictures, identity = dict[int, SlidePicture](), None
    for number, slide in enumerate(case.slides):
        progress(0.1 + 0.7 * number / len(case.slides))
        if slide.source is not None:
            result = analyse(SILENT, slide.source) if analyse and slide.prediction else None
            identity = result.model_identity if result else identity
            with (
                suppress(FileError),  # Its line in the report says that there is no picture.
                subject_of(slide.source, result, ExportOptions(anonymous=anonymous), background) as subject,
            ):
                pictures[number] = SlidePicture.of(subject)
    with guard.writing(out, EXPORT) as draft:
        model = (background.card, identity, background.model_name) if background.card else None
        write_case_report(anonymised(case) if anonymous else case, pictures, model, bands, draft)


def anonymised(case: Case) -> Case:
    from slidelight.exports.naming import code_of

    return case.anonymised({one.source: code_of(one.source.path, one.fingerprint) for one in case.slides if one.source})


def _cause(error: FileError | None, source: Source) -> str:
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
    area = tissue_area(tissue, stored_marks(survey.slide.fingerprint or ""), mpp)
    return replace(survey, slide=replace(survey.slide, tissue_mm2=area), mpp=mpp)


def _with_pictures(survey: Survey, source: Source, result: Result | None, longest_px: int) -> Survey:
    from slidelight.exports.opening import gathered
    from slidelight.exports.rendering import Scene

    if source.kind != "slide" and (result is None or result.coords is None):
        return survey
    with gathered(source, result, None) as subject:
        area, overlay = subject.area(None), Overlay().for_result(result) if result else Overlay()
        size = area.fitted(longest_px)
        picture = np.asarray(Scene(subject.tissue, None, overlay).block(area, size))
        if result is None:
            return replace(survey, picture=picture)
        scene = Scene(subject.tissue and (lambda *_: picture), subject.heatmap(Overlay()), overlay)
        return replace(survey, picture=picture, heatmap=np.asarray(scene.block(area, size)))
