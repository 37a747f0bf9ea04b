"""Steps for reviewing a slide: its result within the reviewer's outlines, kept so that it shows at once next time."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from slidelight.analysis.result_cache import CachedResult
from slidelight.bags.inputs import input_fingerprint
from slidelight.bags.sources import Source
from slidelight.core.aliases import known_as
from slidelight.core.errors import Cancelled, FileError, SlidelightError
from slidelight.core.outputs import Guard
from slidelight.core.progress import Progress, Update
from slidelight.results.regions import SuspiciousRegion, of_quantity, suspicious_regions
from slidelight.results.result import Result
from slidelight.reviews.database import ReviewsError
from slidelight.reviews.locations import note_location
from slidelight.reviews.marks import Mark
from slidelight.reviews.question import Question
from slidelight.reviews.sign_offs import Reviewer, SignOffs
from slidelight.reviews.store import review_history, stored_marks
from slidelight.tasks.prediction import Prediction
from slidelight.viewing.display import warm_up_step
from slidelight.viewing.live_heatmap import LiveHeatmap

if TYPE_CHECKING:
    from slidelight.encoders.encoder import Precision
    from slidelight.models.model import Model
    from slidelight.reviews.labels import LabelCounts

NO_OUTLINES = "The reviews could not be read, so this is the whole slide’s analysis, whatever outlines were drawn."


@dataclass(frozen=True)
class Analysis:
    fingerprint: str
    result: Result
    regions: dict[str | None, list[SuspiciousRegion]]
    """For each class that has something to find and, under None, for both sides of a diverging map."""

    @classmethod
    def of(cls, content: str, result: Result) -> "Analysis":
        regions: dict[str | None, list[SuspiciousRegion]] = {
            name: suspicious_regions(result, name) for name in result.mapped_classes
        }
        if result.quantity:
            regions[None] = of_quantity(chain(*regions.values()), result.quantity)
        return cls(content, result, regions)


@dataclass(frozen=True)
class Listing:
    """What is already known of a slide, for its row in a worklist."""

    fingerprint: str
    prediction: Prediction | None


@dataclass(frozen=True)
class SlideRecord:
    """All that is already known of a slide."""

    fingerprint: str
    analysis: Analysis | None


def list_step(_: Progress, source: Source, model_identity: str | None) -> Listing:
    content = input_fingerprint(source)
    result = CachedResult.of(source, content, model_identity or "", marks=marks_of(content) or ()).read()
    return Listing(content, result.without_tiles() if result else None)


def require_unchanged(progress: Progress, contents: Mapping[Source, str | None]) -> None:
    """A table names its slides, so each name must still be that of the slide with this fingerprint. It is a step."""
    for index, (source, content) in enumerate(contents.items()):
        progress(index / len(contents), source.name)
        if content and source.path.exists() and content not in known_as(input_fingerprint(source)):
            raise FileError(source.path, "it was replaced after it was listed. Open it, and then export again.")


def labels_step(
    progress: Progress,
    path: Path,
    contents: Mapping[Source, str | None],
    reviewer: Reviewer,
    question: Question | None,
    cases: Sequence[str | None] = (),
) -> "LabelCounts":
    """Write the labels that the database holds now. A slide whose fingerprint is not known yet is read for it.

    The save dialog has asked before replacing a file. With no `cases`, the slides' names tell them.
    """
    from slidelight.reviews.case_columns import case_names, size_cells
    from slidelight.reviews.labels import write_labels
    from slidelight.reviews.sizes import saved_bands

    require_unchanged(progress.part(0, 0.5), contents)
    slides, fingerprints, bands = {}, [], saved_bands()
    for index, (source, content) in enumerate(contents.items()):
        progress(0.5 + 0.5 * index / len(contents), source.name)
        fingerprints.append(known := content or _fingerprint_if_readable(source))
        history = review_history(known) if known else ()
        slides[source.name] = SignOffs.of(reviewer.visible(history, question), question)
    more = {
        source.name: {"case": case} | size_cells(known, slides[source.name], None, bands)
        for source, known, case in zip(
            contents, fingerprints, cases or case_names(list(contents), fingerprints), strict=True
        )
    }
    return write_labels(path, slides, Guard.of(*(source.path for source in contents), overwrite=True), more)


def recall_step(_: Progress, source: Source, model: "Model | None") -> SlideRecord:
    """The record has an analysis only if that takes no embedding."""

    def give_up(_: Update) -> None:
        raise Cancelled  # Only embedding reports progress.

    content, analysis = input_fingerprint(source), None
    note_location(content, source)
    if model is not None:
        with suppress(Cancelled, SlidelightError):  # `analyse_step` meets the error again, and reports it.
            analysis = _analysis(source, content, model, Progress(give_up))
    return SlideRecord(content, analysis)


def analyse_step(progress: Progress, source: Source, model: "Model") -> Analysis:
    """Return the kept result, or predict from the tiles that the slide's outlines allow, and keep that."""
    return _analysis(source, input_fingerprint(source), model, progress)


def reviewed_result_step(
    progress: Progress,
    source: Source,
    model: "Model",
    precision: "Precision | None" = None,
    device: str = "auto",
    cells: Mapping[Path, Mapping[str, str]] | None = None,
) -> Result:
    """Return the result that the window shows, for an export to set beside the reviews. `cells` has covariates."""
    from slidelight.workflows.predict import predict_step

    content = input_fingerprint(source)
    if marks_of(content) == ():  # It keeps no results of feature files, which are quicker to score again.
        result = predict_step(progress, source, model, precision, device)
    else:
        result = _reviewed_result(source, content, model, progress, precision, device)
    return result.answering(model.card.with_covariates(result, cells.get(source.path, {}))) if cells else result


def _analysis(source: Source, content: str, model: "Model", progress: Progress) -> Analysis:
    live = LiveHeatmap(model, progress, marks_of(content) or ())
    return Analysis.of(content, _reviewed_result(source, content, model, Progress(live)))


def _reviewed_result(
    source: Source,
    content: str,
    model: "Model",
    progress: Progress,
    precision: "Precision | None" = None,
    device: str = "auto",
) -> Result:
    from slidelight.analysis.slide_result import result_for

    marks = marks_of(content)
    result = result_for(
        model, source, content, marks=marks or (), precision=precision, device=device, progress=progress
    )
    return replace(result, notes=(*result.notes, NO_OUTLINES)) if marks is None else result


def marks_of(content: str) -> tuple[Mark, ...] | None:
    """Return None where the reviews cannot be read, which must not hide a prediction."""
    with suppress(ReviewsError):
        return stored_marks(content)
    return None


def _fingerprint_if_readable(source: Source) -> str | None:
    with suppress(FileError):
        return input_fingerprint(source)
    return None


def warm_up_results_step(progress: Progress) -> None:
    """Import, before the first slide is asked for, what a cached result needs to be shown."""
    import scipy.sparse.csgraph  # noqa: F401

    import slidelight.analysis.slide_result
    import slidelight.bags.cache
    import slidelight.results.file  # noqa: F401

    warm_up_step(progress)
