"""The library's functions for second reads."""

import os
from collections.abc import Iterable
from pathlib import Path

from slidelight.api.arguments import Listener, StrPath, optional_path, path_of
from slidelight.core.arguments import checked
from slidelight.core.outputs import Guard
from slidelight.core.progress import Progress
from slidelight.reviews.agreement.measuring import Period
from slidelight.reviews.exchange.transfer import ExportedReviews, ImportedReviews
from slidelight.workflows import second_reads
from slidelight.workflows.second_reads import ReviewAgreement

Slides = StrPath | Iterable[StrPath] | None


@checked
def export_reviews(
    out: StrPath, slides: Slides = None, *, overwrite: bool = False, progress: Listener = None
) -> ExportedReviews:
    """Write the reviews and outlines of these slides, or of all, to one file with no pixels, paths or slide names."""
    guard = Guard(overwrite=overwrite)
    return second_reads.export_reviews(path_of(out), _paths(slides), guard=guard, progress=Progress(progress))


@checked
def import_reviews(path: StrPath, *, progress: Listener = None) -> ImportedReviews:
    """Merge a file of reviews into those of this computer. Nothing is lost, and nothing doubles."""
    return second_reads.import_reviews(path_of(path), progress=Progress(progress))


@checked
def review_agreement(
    slides: Slides = None, *, model: StrPath | None = None, by: Period = "month", progress: Listener = None
) -> ReviewAgreement:
    """Measure agreement between reviewers, and with each model. A `model` file first calls the reviewed `slides`."""
    return second_reads.review_agreement(_paths(slides), optional_path(model), period=by, progress=Progress(progress))


def _paths(slides: Slides) -> list[Path] | None:
    if slides is None:
        return None
    return [path_of(slides)] if isinstance(slides, str | os.PathLike) else list(map(path_of, slides))
