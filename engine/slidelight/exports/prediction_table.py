"""The table of predictions, with each slide's review, case and sizes."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property

from slidelight.bags.sources import Source
from slidelight.core.groups import grouped
from slidelight.core.text import without_folder
from slidelight.exports.naming import code_of
from slidelight.reviews.case import ANONYMOUS_ERROR, case_code
from slidelight.reviews.case_columns import SIZE_COLUMNS, case_names, size_cells
from slidelight.reviews.reporting import REVIEW_COLUMNS, review_cells
from slidelight.reviews.sign_offs import NO_SIGN_OFFS, SignOffs
from slidelight.reviews.sizes import NO_SIZES, Bands, ModelSizes, saved_bands
from slidelight.tasks.prediction import PatientAnswer, Prediction, Status

MODEL_SIZE_COLUMNS = ("model_largest_mm", "model_involved_share")


@dataclass(frozen=True)
class PredictionRow:
    source: Source
    fingerprint: str | None
    prediction: Prediction | None = None
    error: str | None = None
    sign_offs: SignOffs = NO_SIGN_OFFS
    """As they stand beside this prediction."""
    model_sizes: ModelSizes = NO_SIZES
    case: str | None = None
    """Where no row has one, the slides' names tell their cases."""
    patient: PatientAnswer | None = None
    """From all its patient's slides, if they have several."""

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
    is_reviewed, bands = any(row.sign_offs != NO_SIGN_OFFS for row in rows), saved_bands()
    header = ["slide", "status", "prediction", *numbers, "notes", "error", "code", *REVIEW_COLUMNS * is_reviewed]
    of_classes = [name.startswith("probability_") for name in numbers]  # A risk or a number has no deposits.
    header += ["case", *MODEL_SIZE_COLUMNS * (bool(numbers) and all(of_classes))]
    header += SIZE_COLUMNS * (is_reviewed and (not numbers or any(of_classes)))
    if any(row.patient for row in rows):
        header += ["patient", *(f"patient_{name}" for name in ("status", "prediction", *numbers))]
    pairs = zip(rows, _cases(rows, anonymous), strict=True)
    return header, [list(map((_cells(row, bands, anonymous) | {"case": case}).get, header)) for row, case in pairs]


def _cases(rows: Sequence[PredictionRow], anonymous: bool) -> list[str | None]:
    names = [row.case for row in rows]
    if not any(names):
        names = case_names([row.source for row in rows], [row.fingerprint for row in rows])
    if not anonymous:
        return names
    codes = {name: case_code(its) for name, its in grouped(zip(names, (row.code for row in rows), strict=True)).items()}
    return [name and codes[name] for name in names]


def _cells(row: PredictionRow, bands: Bands, anonymous: bool) -> dict[str, object]:
    error = row.error and (ANONYMOUS_ERROR if anonymous else without_folder(row.error, row.source.path))
    cells = review_cells(row.sign_offs.anonymised() if anonymous else row.sign_offs)
    cells |= {
        "slide": row.code if anonymous else row.source.name,
        "status": row.status,
        "error": error,
        "code": row.code,
    }
    cells |= size_cells(row.fingerprint, row.sign_offs, row.prediction.negative if row.prediction else None, bands)
    if own := row.prediction:
        cells |= {"prediction": own.prediction, "notes": " ".join(own.notes), **own.numbers()}
        cells |= zip(MODEL_SIZE_COLUMNS, astuple(row.model_sizes), strict=True)
    if whole := row.patient:
        answer = {"status": whole.status, "prediction": whole.prediction, **whole.numbers()}
        cells |= {"patient": whole.patient, **{f"patient_{name}": value for name, value in answer.items()}}
    return cells | {"sized_by": None, "patient": None} if anonymous else cells
