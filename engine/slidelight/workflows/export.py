"""Write results and models to files that other people and programs read."""

import pkgutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from slidelight.bags.inputs import input_fingerprint
from slidelight.bags.sources import Source
from slidelight.core.errors import FileError, UsageError
from slidelight.core.export_mark import EXPORT, is_export
from slidelight.core.files import has_suffix
from slidelight.core.outputs import DEFAULT_GUARD, Guard, ProtectedError
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.exports.export_input import ExportInput
from slidelight.exports.formats import DICOM, PDF, Format, format_of
from slidelight.exports.naming import code_of
from slidelight.exports.options import DEFAULT_OPTIONS, ExportOptions, Shapes, UnexportableError
from slidelight.exports.own_work import anonymised, as_shown
from slidelight.exports.prediction_table import PredictionRow
from slidelight.models.model import Model, ModelCard
from slidelight.results.result import Result
from slidelight.reviews.database import ReviewsError
from slidelight.reviews.marks import Mark, visible_marks
from slidelight.reviews.question import Question
from slidelight.reviews.sign_offs import Reviewer, SignOffs
from slidelight.reviews.store import review_history, stored_marks
from slidelight.running.batch import Outcome, each_source
from slidelight.slides.formats import TIFF_SUFFIXES

Analyse = Callable[[Progress, Source], Result]
"""A step that gives an input's result. It pickles."""
NOBODY = Reviewer("")


@dataclass(frozen=True)
class Background:
    """What an export may use besides the result."""

    card: ModelCard | None = None
    """Of the model that gave the result, for the PDF."""
    model_name: str = ""
    slide: Path | None = None
    """The slide behind a feature file."""
    reviewer: Reviewer = NOBODY
    """Who is exporting. What is hidden from them on screen stays out of the export."""


NO_BACKGROUND = Background()


def export(
    source: Source,
    result: Result | None,
    out: Path,
    options: ExportOptions = DEFAULT_OPTIONS,
    background: Background = NO_BACKGROUND,
    *,
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> None:
    """Write one input, with its result if there is one, in the format that the end of `out` names."""
    check_export(source, out, options, background, guard)
    if result is not None:
        options.require_class_in(result.classes)
    runner.call(export_step, progress, source, result, out, options, background, guard)


def check_export(source: Source, out: Path, options: ExportOptions, background: Background, guard: Guard) -> None:
    """Refuse a wrong request. Call it before any long analysis."""
    format_of(out, options)
    if background.slide and source.kind != "features":
        raise UsageError(f"{source.path}: only a feature file takes a separate slide.")
    guard.with_inputs([source.path, background.slide]).check_ahead([out], EXPORT)
    if has_suffix(out, TIFF_SUFFIXES + DICOM.suffixes) and out.exists() and out.stat().st_size and not is_export(out):
        raise ProtectedError(out, "the export would replace this slide. Choose another name or folder.")


def needs_result(source: Source, format: Format, options: ExportOptions) -> bool:
    """Whether a model adds anything to this export. If not, the slide is not analysed."""
    return not (source.kind == "slide" and format.has_shapes and options.shapes == Shapes.OUTLINES)


def export_each(
    analyse: Analyse | None,
    sources: Sequence[Source],
    folder: Path,
    format: Format,
    options: ExportOptions = DEFAULT_OPTIONS,
    background: Background = NO_BACKGROUND,
    *,
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> list[Outcome[Path]]:
    """Write a file named after each input into `folder`."""
    format_of(folder / f"NAME{format.suffix}", options)
    at_risk = (
        s.path for s in sources if s.kind == "patches" or s.path.is_symlink() or has_suffix(s.path, format.suffixes)
    )
    arguments = analyse, folder, format, options, background, guard.with_inputs(at_risk)
    return list(each_source(analyse_and_export_step, sources, runner, progress, *arguments))


def reviewed_rows(sources: Sequence[Source], runner: Runner, progress: Progress) -> list[PredictionRow]:
    """Return a table's rows with no model: each slide with its decisions."""
    return [
        one.value or PredictionRow(one.source, None, error=str(one.error))
        for one in each_source(reviewed_row_step, sources, runner, progress)
    ]


def reviewed_row_step(_: Progress, source: Source) -> PredictionRow:
    content = input_fingerprint(source)
    return PredictionRow(source, content, sign_offs=reviewed(content, NO_BACKGROUND)[0].beside("", None))


def export_model(
    model: Model,
    name: str,
    out: Path,
    *,
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> None:
    if not has_suffix(out, PDF.suffixes):
        raise UsageError(
            f"{out}: a model's report is a PDF, so the name must end in .pdf. For a heatmap, give a slide."
        )
    guard.check_ahead([out], EXPORT)
    runner.call(model_report_step, progress, model.card, model.identity, name, out, guard)


def export_step(
    progress: Progress,
    source: Source,
    result: Result | None,
    out: Path,
    options: ExportOptions,
    background: Background,
    guard: Guard,
) -> None:
    progress(0)
    write = pkgutil.resolve_name(f"slidelight.exports.{format_of(out, options).writer}")
    with subject_of(source, result, options, background) as subject, guard.writing(out, EXPORT) as draft:
        write(subject, options, draft, progress)


def analyse_and_export_step(
    progress: Progress,
    source: Source,
    analyse: Analyse | None,
    folder: Path,
    format: Format,
    options: ExportOptions,
    background: Background,
    guard: Guard,
) -> Path:
    result = analyse(progress.part(0, 0.7), source) if analyse and needs_result(source, format, options) else None
    if result is not None:
        options.require_class_in(result.classes)
    out = folder / f"{_name(source, result, options)}{format.suffix}"
    check_export(source, out, options, background, guard)
    export_step(progress.part(0.7, 1, "exporting"), source, result, out, options, background, guard)
    return out


def picture_step(
    progress: Progress,
    source: Source,
    result: Result | None,
    options: ExportOptions,
    background: Background = NO_BACKGROUND,
) -> NDArray[np.uint8]:
    """Return what a PNG would hold, as RGBA."""
    from slidelight.exports.picture import draw_picture

    with subject_of(source, result, options, background) as subject:
        return np.asarray(draw_picture(subject, options, progress).convert("RGBA"))


def model_report_step(progress: Progress, card: ModelCard, identity: str, name: str, out: Path, guard: Guard) -> None:
    from slidelight.exports.model_report import write_model_report

    progress(0)
    with guard.writing(out, EXPORT) as draft:
        write_model_report(card, identity, name, draft)


def _name(source: Source, result: Result | None, options: ExportOptions) -> str:
    return code_of(source.path, result.slide_fingerprint if result else None) if options.anonymous else source.name


def reviewed(fingerprint: str, background: Background) -> tuple[SignOffs, tuple[Mark, ...]]:
    """Return the decisions and the outlines of a slide that the reviewer may see."""
    reviewer, question = background.reviewer, Question.of(background.card) if background.card else None
    history = review_history(fingerprint)
    marks = visible_marks(stored_marks(fingerprint), reviewer, history, question)
    sign_offs = SignOffs.of(reviewer.visible(history, question), question)
    return replace(sign_offs, is_withheld=reviewer.is_blind_to(history, question)), as_shown(marks, question)


@contextmanager
def subject_of(
    source: Source, result: Result | None, options: ExportOptions, background: Background
) -> Iterator[ExportInput]:
    """Open all that an export may show of one input. Damaged reviews stop only an export that is made of them."""
    from slidelight.exports.opening import gathered

    try:
        with gathered(source, result, background.slide) as subject:
            try:
                content = result.slide_fingerprint if result else input_fingerprint(source)
                sign_offs, marks = reviewed(content, background)
            except ReviewsError:
                if result is None or options.shapes == Shapes.OUTLINES:
                    raise
                sign_offs, marks = SignOffs(is_unreadable=True), ()
            if options.anonymous:
                sign_offs, marks = sign_offs.anonymised(), anonymised(marks)
            subject = replace(subject, name=_name(source, result, options), sign_offs=sign_offs, marks=marks)
            yield replace(subject, card=background.card, model_name=background.model_name, fingerprint=content)
    except UnexportableError as error:
        raise FileError(source.path, str(error)) from error
