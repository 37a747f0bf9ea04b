"""Save a batch of predictions: as rows of a table, or as a folder with a result file for each input."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from slidelight.bags.sources import Source
from slidelight.core.errors import FileError
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.tables import TABLE, write_table
from slidelight.exports.earlier_results import PATIENTS_NAME, RESULT, TABLE_NAME, clear_run, stale_results
from slidelight.exports.prediction_table import PredictionRow, prediction_table
from slidelight.models.model import Model
from slidelight.results.file import write_result
from slidelight.results.result import Result
from slidelight.reviews.question import Question
from slidelight.reviews.sizes import ModelSizes
from slidelight.reviews.store import stored_sign_offs
from slidelight.running.batch import Outcome
from slidelight.slides.fingerprint import known_fingerprint
from slidelight.tasks.prediction import PatientAnswer, Status


@dataclass(frozen=True)
class Saved:
    """What was written for one input. It holds no tiles, so a batch's memory stays flat."""

    row: PredictionRow
    summary: str


def content_of(source: Source, result: Result | None) -> str | None:
    """Return the fingerprint by which an input's reviews are known. No reader runs."""
    if result is not None:
        return result.slide_fingerprint
    with suppress(FileError):
        return known_fingerprint(source.path)
    return None


def row_of(outcome: Outcome[Result]) -> PredictionRow:
    result, content = outcome.value, content_of(outcome.source, outcome.value)
    prediction, error = result.without_tiles() if result else None, str(outcome.error) if outcome.error else None
    return PredictionRow(outcome.source, content, prediction, error, model_sizes=ModelSizes.of(result))


def with_reviews(row: PredictionRow, model: Model) -> PredictionRow:
    """Add the decisions that the database holds now, as they stand beside the row's prediction."""
    sign_offs = stored_sign_offs(row.fingerprint, Question.of(model.card))
    return replace(row, sign_offs=sign_offs.beside(model.identity, row.prediction))


def save_predictions(
    model: Model,
    sources: Sequence[Source],
    outcomes: Iterable[Outcome[Result]],
    folder: Path,
    *,
    anonymous: bool = False,
    guard: Guard = DEFAULT_GUARD,
) -> list[Saved]:
    """Write `NAME.h5` for each outcome of `predict` as it comes, and then the table.

    What an earlier run left goes first, so a folder without a table is one whose run was interrupted.
    """
    guard = guard.with_inputs(source.path for source in sources)
    guard.check_ahead([folder / TABLE_NAME, folder / PATIENTS_NAME], TABLE)
    guard.check_ahead([folder / f"{source.name}.h5" for source in sources if not anonymous], RESULT)
    stale = stale_results(folder, model.identity, sources, guard, anonymous=anonymous)
    saved: list[Saved] = []
    for outcome in outcomes:
        if not saved:  # A run that cannot start, as when its encoder is missing, loses nothing.
            clear_run(folder, stale, guard)
        row, summary = row_of(outcome), outcome.value.summary if outcome.value else Status.FAILED
        try:
            _save_result(outcome.value, folder / f"{row.code if anonymous else outcome.source.name}.h5", guard)
        except FileError as error:
            row, summary = replace(row, prediction=None, error=f"{error.path.name}: {error.cause}"), f"{error}"
        saved.append(Saved(row, summary))
    rows = [one.row for one in saved]
    write_table(
        folder / TABLE_NAME, *prediction_table(model.card.task.number_columns, rows, anonymous=anonymous), guard
    )
    return saved


def save_patients(
    model: Model,
    answers: Sequence[PatientAnswer],
    rows: Sequence[PredictionRow],
    folder: Path,
    *,
    anonymous: bool = False,
    guard: Guard = DEFAULT_GUARD,
) -> None:
    """Write a row for each patient. An `anonymous` one goes by the code of their first slide."""
    names = {row.source.name: row.code if anonymous else row.source.name for row in rows}
    numbers = model.card.task.number_columns
    cells = [
        [
            names[one.slides[0]] if anonymous else one.patient,
            one.status,
            one.prediction,
            *map(one.numbers().get, numbers),
            " ".join(one.notes),
            "; ".join(names[name] for name in one.slides),
        ]
        for one in answers
    ]
    header = ["patient", "status", "prediction", *numbers, "notes", "slides"]
    write_table(folder / PATIENTS_NAME, header, cells, guard)


def _save_result(result: Result | None, path: Path, guard: Guard) -> None:
    guard.remove(path, RESULT)
    if result is not None:
        guard.check(path, RESULT)
        write_result(result, path)
