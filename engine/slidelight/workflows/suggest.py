"""Say what to look at next."""

from collections.abc import Sequence
from dataclasses import dataclass

from slidelight.bags.inputs import input_fingerprint
from slidelight.bags.sources import Source
from slidelight.core.aliases import is_among
from slidelight.core.errors import FileError, UsageError
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.models.model import Model
from slidelight.running.batch import each_source
from slidelight.training.model_library import held_out_of
from slidelight.training.scored_slides import ScoredSlide
from slidelight.updating.gathering import reviews_of
from slidelight.updating.suggestions import Suggestion, doubtful_labels, ranked, suggestion_for
from slidelight.workflows.review import reviewed_result_step


@dataclass(frozen=True)
class Suggestions:
    slides: tuple[Suggestion, ...]
    """Those whose answer would teach the most come first."""
    doubtful_labels: tuple[ScoredSlide, ...]
    """Of the model's training slides, if it was trained on this machine."""
    failures: tuple[FileError, ...]


def suggest(
    model: Model,
    sources: Sequence[Source] = (),
    *,
    device: str = "auto",
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> Suggestions:
    if model.card.task.kind != "classification":
        raise UsageError(f"Sign-offs and marks teach classes, but this model predicts {model.card.task.question}.")
    outcomes = list(each_source(suggestion_step, sources, runner, progress, model, device))
    return Suggestions(
        tuple(ranked(outcome.value for outcome in outcomes)),
        tuple(doubtful_labels(model.card, held_out_of(model))),
        tuple(outcome.error for outcome in outcomes if outcome.error),
    )


def suggestion_step(progress: Progress, source: Source, model: Model, device: str) -> Suggestion | None:
    card, fingerprint = model.card, input_fingerprint(source)
    sign_offs, areas = reviews_of(fingerprint, card)
    if sign_offs.signed and not (sign_offs.label or sign_offs.is_disputed):  # The question does not apply to it.
        return None
    return suggestion_for(
        source,
        reviewed_result_step(progress, source, model, None, device),
        [area.shape for area in areas],
        has_label=bool(sign_offs.signed) or is_among(fingerprint, card.learnt_from),
        is_negative=card.negative is not None and sign_offs.label == card.negative,
    )
