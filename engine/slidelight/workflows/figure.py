"""Make a figure of several fields, from one slide or many."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from slidelight.bags.inputs import input_fingerprint, inspect_step
from slidelight.bags.sources import Source
from slidelight.core.aliases import known_as
from slidelight.core.errors import FileError, UsageError
from slidelight.core.export_mark import EXPORT
from slidelight.core.files import has_suffix
from slidelight.core.geometry import Pixels
from slidelight.core.outputs import Guard
from slidelight.core.progress import Progress
from slidelight.exports.fields import SavedField
from slidelight.exports.options import ExportOptions, FigureOptions
from slidelight.models.file import load_model
from slidelight.results.result import Result
from slidelight.reviews.question import Question
from slidelight.reviews.sign_offs import Reviewer
from slidelight.reviews.store import review_history
from slidelight.slides.formats import slide_name
from slidelight.workflows.export import NOBODY, Background, subject_of
from slidelight.workflows.review import reviewed_result_step

if TYPE_CHECKING:
    from slidelight.exports.figure import Figure

MOST_PANELS = 26


def figure_step(
    progress: Progress,
    fields: Sequence[SavedField],
    out: Path,
    options: FigureOptions,
    guard: Guard,
    reviewer: Reviewer = NOBODY,
) -> None:
    from slidelight.exports.page import typesetting

    if not has_suffix(out, (".png", ".pdf")):
        raise UsageError(f"{out}: a figure's name must end in .png or .pdf.")
    guard = guard.with_inputs(path for saved in fields for path in (saved.view.slide, saved.view.model))
    guard.check_ahead([out], EXPORT)
    with typesetting():
        figure = _drawn(fields, options, reviewer, progress.part(0, 0.8))
        with guard.writing(out, EXPORT) as draft:
            (figure.save_pdf if has_suffix(out, (".pdf",)) else figure.save_png)(draft)


def figure_picture_step(
    progress: Progress, fields: Sequence[SavedField], options: FigureOptions, reviewer: Reviewer = NOBODY
) -> Pixels:
    from slidelight.exports.page import typesetting

    with typesetting():
        return np.asarray(_drawn(fields, options, reviewer, progress).picture())


def _drawn(fields: Sequence[SavedField], options: FigureOptions, reviewer: Reviewer, progress: Progress) -> "Figure":
    from slidelight.exports.figure import Figure, places_for

    if not 0 < len(fields) <= MOST_PANELS:
        raise UsageError(
            f"A figure takes 1 to {MOST_PANELS} fields, not {len(fields)}. Export > Save this field adds one."
        )
    sources = [Source(slide_name(saved.view.slide), saved.view.slide) for saved in fields]
    regions = [
        saved.view.region or inspect_step(progress, source).bounds
        for saved, source in zip(fields, sources, strict=True)
    ]
    figure, contents = Figure(options), ExportOptions(anonymous=options.anonymous)
    for number, (saved, source, place) in enumerate(
        zip(fields, sources, places_for(regions, options.columns), strict=True)
    ):
        part = progress.part(number / len(fields), (number + 1) / len(fields))
        part(0, source.name)
        result, background = _analysed(saved, source, reviewer, part)
        with subject_of(source, result, contents, background) as subject:
            figure.add(place, subject, saved.view)
    return figure


def _analysed(
    saved: SavedField, source: Source, reviewer: Reviewer, progress: Progress
) -> tuple[Result | None, Background]:
    """Return the result for a field's heatmap, if it has one and the reviewer may see it."""
    content, path = input_fingerprint(source), saved.view.model
    if saved.fingerprint not in (None, *known_as(content)):
        raise FileError(source.path, "it was replaced after the field was saved. Remove the field, and save it again.")
    if path is None:
        return None, Background(reviewer=reviewer)
    model = load_model(path)
    if saved.model_identity not in (None, model.identity):
        raise FileError(path, "it was replaced after a field was saved with its heatmap. Save the field again.")
    ExportOptions(overlay=saved.view.overlay).require_class_in(model.card.task.columns)
    is_blind = reviewer.is_blinded and reviewer.is_blind_to(review_history(content), Question.of(model.card))
    result = None if is_blind else reviewed_result_step(progress, source, model)
    return result, Background(model.card, path.stem, reviewer=reviewer)
