"""The table of predictions, with each slide's review."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from slidelight.bags.sources import Source
from slidelight.core.text import without_folder
from slidelight.exports.naming import code_of
from slidelight.reviews.reporting import REVIEW_COLUMNS, review_cells
from slidelight.reviews.sign_offs import NO_SIGN_OFFS, SignOffs
from slidelight.tasks.prediction import Prediction, Status

ANONYMOUS_ERROR = "The slide could not be analysed."


@dataclass(frozen=True)
class PredictionRow:
    source: Source
    fingerprint: str | None
    prediction: Prediction | None = None
    error: str | None = None
    sign_offs: SignOffs = NO_SIGN_OFFS
    """As they stand beside this prediction."""

    @property
    def status(self) -> Status | None:
        """None for a slide that awaits its analysis, or a blinded review."""
        return self.prediction.status if self.prediction else Status.FAILED if self.error else None

    @cached_property
    def code(self) -> str:
        return code_of(self.source.path, self.fingerprint)


def prediction_table(
    numbers: Sequence[str], rows: Sequence[PredictionRow], *, anonymous: bool = False
) -> tuple[list[str], list[list[object]]]:
    """Return the header and the rows. The columns of reviews are there when any slide has one. The codes are the key to
    anonymous exports.
    """
    header = ["slide", "status", "prediction", *numbers, "notes", "error", "code"]
    header += REVIEW_COLUMNS if any(row.sign_offs != NO_SIGN_OFFS for row in rows) else ()
    return header, [_cells(row, numbers, anonymous)[: len(header)] for row in rows]


def _cells(row: PredictionRow, numbers: Sequence[str], anonymous: bool) -> list[object]:
    call: list[object] = [None] * (len(numbers) + 2)
    if own := row.prediction:
        call = [own.prediction, *map(own.numbers().get, numbers), " ".join(own.notes)]
    signed = review_cells(row.sign_offs.anonymised() if anonymous else row.sign_offs)
    error = row.error and (ANONYMOUS_ERROR if anonymous else without_folder(row.error, row.source.path))
    return [row.code if anonymous else row.source.name, row.status, *call, error, row.code, *signed.values()]
