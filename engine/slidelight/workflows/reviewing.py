"""Steps for reviewing a slide: its result within the reviewer's outlines, kept so that it shows at once next time."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from slidelight.bags.sources import Source
from slidelight.errors import Cancelled, FileError, SlidelightError
from slidelight.progress import Progress, Update
from slidelight.results.regions import SuspiciousRegion, suspicious_regions
from slidelight.results.result import Result
from slidelight.results.verdict import Verdict
from slidelight.reviews.marks import Mark
from slidelight.reviews.review import Review
from slidelight.reviews.store import review_history, stored_marks, stored_seen
from slidelight.slides.fingerprint import fingerprint
from slidelight.workflows.filling_in import FillingIn
from slidelight.workflows.kept_results import KeptResult

if TYPE_CHECKING:
    from slidelight.models.model import Model


@dataclass(frozen=True)
class Analysis:
    fingerprint: str
    result: Result
    regions: dict[str, list[SuspiciousRegion]]
    """For each class that has something to find."""

    @classmethod
    def of(cls, content: str, result: Result) -> "Analysis":
        return cls(content, result, {name: suspicious_regions(result, name) for name in result.mapped_classes})


@dataclass(frozen=True)
class Listing:
    """What is already known of a slide, for its row in a worklist."""

    fingerprint: str
    history: tuple[Review, ...]
    verdict: Verdict | None


@dataclass(frozen=True)
class Record:
    """All that is already known of a slide."""

    fingerprint: str
    history: tuple[Review, ...]
    analysis: Analysis | None
    marks: tuple[Mark, ...]
    seen: dict[str, bytes]


def list_step(_: Progress, source: Source, model_identity: str | None) -> Listing:
    content = fingerprint(source.path)
    result = KeptResult.of(source, content, model_identity or "", marks=stored_marks(content)).read()
    return Listing(content, review_history(content), Verdict.of(result) if result else None)


def require_unchanged(progress: Progress, contents: Mapping[Source, str | None]) -> None:
    """A table names its slides, so each name must still be that of the slide with this fingerprint."""
    for index, (source, content) in enumerate(contents.items()):
        progress(index / len(contents), source.name)
        if content and source.path.exists() and fingerprint(source.path) != content:
            raise FileError(source.path, "it was replaced after it was listed. Open it, and then export again.")


def labels_step(progress: Progress, path: Path, reviews: Mapping[Source, Review]) -> int:
    """Write labels, and return how many."""
    from slidelight.reviews.labels import write_labels

    require_unchanged(progress, {source: review.slide_fingerprint for source, review in reviews.items()})
    return write_labels(path, {source.name: review for source, review in reviews.items()})


def recall_step(_: Progress, source: Source, model: "Model | None") -> Record:
    """The record has an analysis only if that takes no embedding."""

    def give_up(_: Update) -> None:
        raise Cancelled  # Only embedding reports progress.

    content, analysis = fingerprint(source.path), None
    if model is not None:
        with suppress(Cancelled, SlidelightError):  # `analyse_step` meets the error again, and reports it.
            analysis = _analysis(source, content, model, Progress(give_up))
    return Record(content, review_history(content), analysis, stored_marks(content), stored_seen(content))


def analyse_step(progress: Progress, source: Source, model: "Model") -> Analysis:
    """Return the kept result, or predict from the tiles that the slide's outlines allow, and keep that."""
    return _analysis(source, fingerprint(source.path), model, progress)


def _analysis(source: Source, content: str, model: "Model", progress: Progress) -> Analysis:
    from slidelight.workflows.prediction import result_for

    filling_in = Progress(FillingIn(model, progress))
    return Analysis.of(content, result_for(model, source, content, marks=stored_marks(content), progress=filling_in))
