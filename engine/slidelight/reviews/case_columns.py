"""A slide's case and its reviewer's sizes, for the columns of a table. Damaged reviews leave them empty."""

from collections.abc import Sequence
from contextlib import suppress

from slidelight.bags.sources import Source
from slidelight.core.errors import FileError
from slidelight.reviews.case import is_positive, negative_by_name
from slidelight.reviews.case_grouping import NO_PLACEMENTS, group_cases, homes_by_name
from slidelight.reviews.case_store import PlacementReader, size_history
from slidelight.reviews.sign_offs import SignOffs
from slidelight.reviews.sizes import Bands, Quantity, present_sizes

SIZE_COLUMNS = ("reviewer_largest_mm", "reviewer_size_band", "reviewer_involved_share", "sized_by")


def case_names(sources: Sequence[Source], fingerprints: Sequence[str | None]) -> list[str | None]:
    """Return each slide's case, or None for a slide that stands alone with no case in its name."""
    placements, names = NO_PLACEMENTS, list[str | None]([None] * len(sources))
    with suppress(FileError):
        placements = PlacementReader().read()
    for group in group_cases(homes_by_name(sources), fingerprints, placements):
        for index in group.members if group.is_case else ():
            names[index] = group.name
    return names


def size_cells(fingerprint: str | None, sign_offs: SignOffs, negative: str | None, bands: Bands) -> dict[str, object]:
    """Return the `SIZE_COLUMNS` of a slide that all call positive: the figures of the last of them to give any."""
    cells: dict[str, object] = dict.fromkeys(SIZE_COLUMNS)
    if fingerprint and is_positive(sign_offs.label, negative or negative_by_name(sign_offs.reviews)):
        with suppress(FileError):
            names = {review.reviewer for review in sign_offs.reviews if review.is_signed}
            sizes = present_sizes(size_history(fingerprint), sign_offs.signed[-1].model_question)
            if sizes := tuple(size for size in sizes if size.reviewer in names):
                values = {size.quantity: size.value for size in sizes if size.reviewer == sizes[-1].reviewer}
                band = bands.name_of(largest) if (largest := values.get(Quantity.LARGEST)) else None
                found = largest, band or None, values.get(Quantity.SHARE), sizes[-1].reviewer
                cells = dict(zip(SIZE_COLUMNS, found, strict=True))
    return cells
