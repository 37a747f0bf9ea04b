"""Hand reviews over to another computer, merge those from one, and measure agreement."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from slidelight.bags.inputs import fingerprint_step
from slidelight.bags.sources import Source, find_sources
from slidelight.core.aliases import is_among
from slidelight.core.errors import UsageError
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.reviews.agreement.measuring import Agreement, Period, measure_agreement
from slidelight.reviews.agreement.model_calls import ModelCall, note_calls
from slidelight.reviews.agreement.questions import stored_histories
from slidelight.reviews.agreement.wording import plain_agreement
from slidelight.reviews.exchange.file import REVIEWS_FILE
from slidelight.reviews.exchange.transfer import ExportedReviews, ImportedReviews, merge_reviews, write_reviews
from slidelight.reviews.question import Question
from slidelight.reviews.sign_offs import Reviewer, model_call
from slidelight.running.batch import each_source
from slidelight.workflows.review import reviewed_result_step

if TYPE_CHECKING:
    from slidelight.models.model import Model


@dataclass(frozen=True)
class ReviewAgreement:
    """How well the reviewers agree with one another and with each model."""

    measured: Agreement
    names: dict[str, str]
    """Of the slides that were given, by fingerprint."""

    def plain(self) -> dict[str, object]:
        """Return what the command prints as JSON."""
        return plain_agreement(self.measured, self.names)


def export_reviews(
    out: Path,
    paths: Sequence[Path] | None = None,
    *,
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> ExportedReviews:
    """Write the reviews of the slides in these files and folders, or of all."""
    sources = _sources(paths or ())
    guard = guard.with_inputs(source.path for source in sources)
    guard.check_ahead([out], REVIEWS_FILE)
    slides = None if paths is None else list(_by_fingerprint(sources, runner, progress.part(0, 0.9)))
    return runner.call(write_reviews_step, progress.part(0.9, 1), out, slides, guard)


def import_reviews(path: Path, *, runner: Runner = IN_PROCESS, progress: Progress = SILENT) -> ImportedReviews:
    return runner.call(_merge_step, progress, path)


def review_agreement(
    paths: Sequence[Path] | None = None,
    model: Path | None = None,
    *,
    period: Period = "month",
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> ReviewAgreement:
    """Measure these slides, or all. A `model` first calls those of them that were reviewed."""
    from slidelight.models.file import load_model

    if model and paths is None:
        raise UsageError("Give the slides too. Reviews hold no paths, so the model cannot find them.")
    loaded = model and load_model(model)
    slides = _by_fingerprint(_sources(paths or ()), runner, progress.part(0, 0.1))
    if model and loaded:
        _note_calls(model.stem, loaded, slides, runner, progress.part(0.1, 0.95))
    measured = runner.call(agreement_step, progress.part(0.95, 1), None if paths is None else list(slides), period)
    return ReviewAgreement(measured, {slide: source.name for slide, source in slides.items()})


def agreement_step(
    _: Progress, slides: Collection[str] | None, period: Period, viewer: Reviewer | None = None
) -> Agreement:
    return measure_agreement(slides, period, viewer)


def _note_calls(name: str, model: "Model", slides: dict[str, Source], runner: Runner, progress: Progress) -> None:
    """The model's training slides are left out, since it agrees with what it was taught."""
    learnt, question = model.card.learnt_from, Question.of(model.card)
    reviewed = [slide for slide in stored_histories(slides) if slide in slides and not is_among(slide, learnt)]
    outcomes = each_source(reviewed_result_step, [slides[slide] for slide in reviewed], runner, progress, model)
    said = {slide: model_call(one.value) for slide, one in zip(reviewed, outcomes, strict=True) if one.value}
    if said:
        note_calls({slide: ModelCall(model.identity, name, question, call) for slide, call in said.items()})


def _sources(paths: Sequence[Path]) -> list[Source]:
    """A folder's small images may have been reviewed each on its own, or as one bag of patches."""
    from slidelight.cohorts.pictures import wherever_possible

    ways = (None, wherever_possible)
    return list({one.path: one for path in paths for way in ways for one in find_sources(path, pictures=way)}.values())


def _by_fingerprint(sources: Sequence[Source], runner: Runner, progress: Progress) -> dict[str, Source]:
    outcomes = each_source(fingerprint_step, sources, runner, progress.without_details())
    return {outcome.unwrap(): outcome.source for outcome in outcomes}


def write_reviews_step(_: Progress, out: Path, slides: Collection[str] | None, guard: Guard) -> ExportedReviews:
    return write_reviews(out, slides, guard)


def _merge_step(progress: Progress, path: Path) -> ImportedReviews:
    return merge_reviews(path, progress)
