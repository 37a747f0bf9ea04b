"""What a table or the reviewer has said of the slides' patients. It is kept only while the window is open."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from slidelight.bags.sources import Source

if TYPE_CHECKING:
    from slidelight.cohorts.cohort import Sample


class PatientDetails(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._rows: dict[Path, Sample] = {}
        self._typed: dict[Path, Mapping[str, str]] = {}

    def sample(self, source: Source) -> "Sample":
        """Return a slide with any patient that the table gives it, and with its `cells`."""
        from slidelight.cohorts.cohort import Sample

        return replace(self._rows.get(source.path) or Sample(source, ""), source=source, columns=self.cells(source))

    def patient(self, source: Source) -> str | None:
        return row.patient if (row := self._rows.get(source.path)) else None

    def cells(self, source: Source) -> Mapping[str, str]:
        """What was typed takes the place of the table's row."""
        row = self._rows.get(source.path)
        return self._typed.get(source.path, row.columns if row else {})

    def take_rows(self, samples: Iterable["Sample"], *, is_new: bool) -> None:
        """The rows of a table that `is_new` replace what was typed."""
        self._rows = {one.source.path: one for one in samples if one.columns}
        self._typed = {path: cells for path, cells in self._typed.items() if not (is_new and path in self._rows)}
        self.changed.emit()

    def enter(self, sources: Iterable[Source], cells: Mapping[str, str]) -> None:
        self._typed |= {source.path: cells for source in sources}
        self.changed.emit()

    def forget_typed(self, source: Source) -> None:
        if self._typed.pop(source.path, None) is not None:
            self.changed.emit()
