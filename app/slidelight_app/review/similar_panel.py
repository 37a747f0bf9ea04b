"""The places on other slides that are most like the chosen spot, the likest first."""

from PySide6.QtCore import QStringListModel, Signal
from PySide6.QtWidgets import QWidget

from slidelight.bags.sources import Source
from slidelight.core.geometry import Region
from slidelight.core.text import counted
from slidelight.results.similarity import ALIKE
from slidelight.running.batch import Outcome
from slidelight.viewing.similar_tissue import Place
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.jobs.queue import Jobs
from slidelight_app.ui.rows import ListRow, RowList
from slidelight_app.ui.widgets import GAP, button, column, label, plain_tip

MOST_PLACES = 60
WORDS = {ALIKE: "Very alike", 0.65 * ALIKE: "Alike", 0: "A little alike"}


class SimilarPanel(QWidget):
    chosen = Signal(object)
    """With the Place."""
    more_wanted = Signal()

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._titles, self._pictures = QStringListModel(self), Pictures(jobs)
        self.rows, self.state = RowList("Similar places", self._titles, self._describe), label(role="muted", wrap=True)
        self.more = button("", self.more_wanted.emit, tip="Their tissue has to be read first, which takes a while")
        self.rows.chosen.connect(self._choose)
        self._pictures.arrived.connect(self.rows.viewport().update)
        self.setLayout(column(column(self.state, self.more, margin=GAP), self.rows, gap=0, grow=1))
        self.clear()

    def clear(self) -> None:
        self.places: list[Place] = []
        self.current: Place | None = None
        self._outcomes: dict[Source, Outcome[list[Place] | None]] = {}
        self.set_searching(False)

    @property
    def unread(self) -> list[Source]:
        """The slides that were not searched, since they have not been embedded."""
        return [source for source, own in self._outcomes.items() if own.value is None and own.error is None]

    def set_searching(self, is_searching: bool) -> None:
        self.is_searching = is_searching
        self._refresh()

    def add(self, outcome: Outcome[list[Place] | None]) -> None:
        self._outcomes[outcome.source] = outcome
        self.places = sorted([*self.places, *(outcome.value or ())], key=lambda own: -own.likeness)[:MOST_PLACES]
        self._refresh()

    def _refresh(self) -> None:
        failures, unread = [str(own.error) for own in self._outcomes.values() if own.error], len(self.unread)
        count = len(self._outcomes) - unread - len(failures)
        done = f"Searched {counted(count, 'other slide')}." if count else "No other slide has been searched."
        failed = f" {len(failures):,} could not be searched." if failures else ""
        self.state.setText(f"Searching: {count:,} so far…" if self.is_searching else done + failed)
        self.state.setToolTip(plain_tip("\n".join(failures[:10])))
        self.more.setText(f"Read and search {counted(unread, 'slide')}")
        self.more.setVisible(bool(unread) and not self.is_searching)
        titles = [f"{number}. {place.source.name}" for number, place in enumerate(self.places, 1)]
        if titles != self._titles.stringList():
            self._titles.setStringList(titles)

    def _choose(self, index: int) -> None:
        self.current = self.places[index]
        self.rows.viewport().update()
        self.chosen.emit(self.current)

    def _describe(self, index: int) -> ListRow:
        place = self.places[index]
        picture = self._pictures.get(place.source, self.rows.picture_px, place.region)
        words = next(words for least, words in WORDS.items() if place.likeness >= least)
        lines = [(f"{words} · {place.likeness:.2f}", "muted")]
        return ListRow(f"{index + 1}. {place.source.name}", lines, picture, is_current=place is self.current)


def surroundings(place: Place, tiles: int) -> Region:
    own, margin = place.region, tiles * place.region.width
    return Region(own.x - margin, own.y - margin, own.width + 2 * margin, own.height + 2 * margin)
