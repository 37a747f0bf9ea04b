"""A table of figures, which reads as text for people and as numbers for programs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from slidelight.tasks.difference import Difference
from slidelight.tasks.metrics import Estimate

Label = str | int | float | None
DECIMALS, MOST_FIGURES = 4, 3


@dataclass(frozen=True)
class Row:
    labels: Sequence[Label]
    figures: Sequence[Estimate | None] = ()
    remark: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    """Of its file."""
    title: str
    labels: Mapping[str, str]
    """The headings of the columns of words and counts, by their keys. Those of `figures` follow them."""
    rows: Sequence[Row]
    figures: Mapping[str, str] = field(default_factory=dict)
    note: str = ""

    @property
    def file(self) -> str:
        return self.name if "." in self.name else f"{self.name}.csv"

    @property
    def headings(self) -> list[str]:
        return [*self.labels.values(), *self.figures.values(), *["Remark"] * self._has_remarks]

    def brief(self) -> "Table":
        """Return it for a narrow place: of many figures, only the chief one and any difference."""
        if len(self.figures) <= MOST_FIGURES:
            return self
        kept = {place: key for place, key in enumerate(self.figures) if place == 0 or key == "difference"}
        rows = [replace(row, figures=[row.figures[place] for place in kept]) for row in self.rows]
        return replace(self, rows=rows, figures={key: self.figures[key] for key in kept.values()})

    def texts(self) -> list[list[str]]:
        return [[*map(text_of, (*row.labels, *row.figures)), *[row.remark] * self._has_remarks] for row in self.rows]

    def records(self, decimals: int | None = DECIMALS) -> list[dict[str, Label]]:
        """Return each row by its keys. A figure gives `KEY`, `KEY_low`, `KEY_high`, and "difference" a `p`."""
        return [dict(self._cells(row, decimals)) for row in self.rows]

    @property
    def keys(self) -> list[str]:
        return [key for key, _ in self._cells(Row([None] * len(self.labels), [None] * len(self.figures)), None)]

    @property
    def _has_remarks(self) -> bool:
        return any(row.remark for row in self.rows)

    def _cells(self, row: Row, decimals: int | None) -> Iterator[tuple[str, Label]]:
        yield from zip(self.labels, row.labels, strict=True)
        for key, figure in zip(self.figures, row.figures, strict=True):
            for end, suffix in (("value", ""), ("low", "_low"), ("high", "_high")):
                number = getattr(figure, end) if figure else None
                yield key + suffix, number if number is None or decimals is None else round(number, decimals)
            if key == "difference":
                yield "p", float(f"{figure.p:.4g}") if isinstance(figure, Difference) else None
        if self._has_remarks:
            yield "remark", row.remark


def text_of(cell: Label | Estimate) -> str:
    if isinstance(cell, Estimate) and not isinstance(cell, Difference):
        value, low, high = (_decimal(own, max(-cell.low, cell.high)) for own in (cell.value, cell.low, cell.high))
        return f"{value} ({low} to {high})".replace("-", "−") if cell.low < 0 else f"{value} ({low}–{high})"
    if isinstance(cell, int | float):
        return f"{cell:,}" if isinstance(cell, int) else f"{cell:.3f}"
    return "–" if cell is None else str(cell)


def _decimal(number: float, largest: float) -> str:
    """A figure in a label's own units may be far from 1, and then keeps about four digits."""
    places = 3 - math.floor(math.log10(largest)) if largest >= 10 or 0 < largest < 0.01 else 3
    return f"{number:,.{max(places, 0)}f}"
