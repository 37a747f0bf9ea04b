"""Choose what to compare on the same folds, and see how it came out."""

import math
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QMargins, QSize, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QTabWidget, QWidget

from slidelight.comparison.differences import pairs_table
from slidelight.comparison.tables import models_table
from slidelight.core.text import counted
from slidelight.encoders.catalogue import catalogue
from slidelight.mil.methods import METHODS
from slidelight.models.settings import PRESETS
from slidelight.workflows.compare import Comparison, Grid
from slidelight_app.train.check_list import CheckList
from slidelight_app.train.result_page import ResultPage
from slidelight_app.ui.dialogs import ask
from slidelight_app.ui.parts import TextTable, show_tab
from slidelight_app.ui.widgets import GAP, MARGIN, button, column, frame, label, plain_caption, row

FIT = Qt.AspectRatioMode.KeepAspectRatio
LARGEST_SCALE = 0.5
"""Of a plot's own pixels, which are fine enough for print."""
ADVICE = (
    "Tick what to try. A list with no ticks keeps the setting that you have now. An automatic encoder and scale "
    "become the default encoder, on every tile at the finest scale."
)
SAMPLES = ("8", "2%", "6%", "10%", "30%", "60%", "100%")
SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)


def ask_what_to_compare(parent: QWidget, then: Callable[[Grid], object], *, has_features: bool) -> None:
    shares = {f"{share:.0%}": share for share in SHARES}
    lists = {
        "methods": CheckList("Methods", {method.title: name for name, method in METHODS.items()}),
        "encoders": CheckList(
            "Encoders", {f"{entry.title} ({entry.licence})": name for name, entry in catalogue().items()}
        ),
        "presets": CheckList("Settings", {preset.title: name for name, preset in PRESETS.items()}),
        "samples": CheckList("Tiles per step", {size if "%" in size else f"{size} tiles": size for size in SAMPLES}),
        "slide_shares": CheckList("Share of the slides", shares),
        "tile_shares": CheckList("Share of the tiles", shares),
    }
    cards = [frame(column(label(own.accessibleName(), "heading"), own, margin=GAP), "card") for own in lists.values()]
    lists["encoders"].setEnabled(not has_features)
    count = label(role="muted", wrap=True)
    advice = label(ADVICE, wrap=True)

    def grid() -> Grid:
        return Grid(**{name: own.ticked() for name, own in lists.items()})

    def recount() -> None:
        models = math.prod(len(own.ticked()) or 1 for own in lists.values())
        count.setText(
            f"{counted(models, 'model')} to train. Each encoder reads every slide once. A comparison that is "
            "stopped continues from where it was."
        )

    items = advice, row(*cards[:3]), row(*cards[3:]), count
    ask(parent, "Compare on the same slides", "Compare", lambda: then(grid()), *items).resize(860, 540)
    lists["methods"].tick(METHODS)
    for own in lists.values():
        own.itemChanged.connect(recount)
    recount()


class ComparisonPage(ResultPage):
    kept = Signal(object, str)
    """With the path of a model to add to the library, and a name for it."""

    def __init__(self, name: str, comparison: Comparison) -> None:
        self.table, self.tabs = TextTable("Comparison"), QTabWidget()
        super().__init__(frame(column(self.tabs, margin=GAP // 2), "card"))
        self._name, self._rows = name, (rows := comparison.rows)
        models, pairs = models_table(rows), pairs_table(rows, comparison.pairs)
        times = (f"{own.seconds:,.0f} s" for own in rows)
        self.table.fill([*models.headings, "Time"], [[*cells, next(times)] for cells in models.texts()])
        self.table.selectRow(0)
        self.tabs.addTab(self.table, "Figures")
        self.pairs = TextTable(pairs.title)
        self.pairs.fill(pairs.headings, pairs.texts())
        show_tab(self.tabs, self.tabs.addTab(self.pairs, "Differences"), bool(pairs.rows))
        for path in comparison.pictures:
            self.tabs.addTab(
                _Picture(path), plain_caption(path.stem.replace("_", " ").capitalize().replace("Roc", "ROC"))
            )
        folder = QUrl.fromLocalFile(comparison.table.parent)
        self.keep_button = button("Keep the selected model", self._keep, primary=True)
        self.buttons.addWidget(button("Open the folder", lambda: QDesktopServices.openUrl(folder), icon_name="folder"))
        self.buttons.addWidget(self.keep_button)
        note = (
            "Where the interval of a difference includes 0, it may be chance. The best of many owes something to luck, "
            "so test the one that you keep on new slides."
        )
        subtitle = f"{counted(len(rows), 'model')} tested on the same slides"
        self.show_words(f"Comparison on {name}", subtitle, note, list(map(str, comparison.failures)))

    def _keep(self) -> None:
        chosen = self._rows[self.table.currentRow()]
        self.kept.emit(chosen.model, f"{self._name}, {chosen.name}")


class _Picture(QWidget):
    """A plot for print, on white whatever the theme."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self._pixmap, self._room = path, QPixmap(), QSize()
        self.setAccessibleName(path.stem)

    def paintEvent(self, _: QPaintEvent) -> None:
        ratio = self.devicePixelRatio()
        room = self.size().shrunkBy(QMargins(MARGIN, MARGIN, MARGIN, MARGIN)) * ratio
        if room != self._room:
            self._room, printed = room, QPixmap(self._path)
            largest = room.boundedTo(printed.size() * ratio * LARGEST_SCALE)
            self._pixmap = printed.scaled(largest, FIT, Qt.TransformationMode.SmoothTransformation)
            self._pixmap.setDevicePixelRatio(ratio)
        size = self._pixmap.deviceIndependentSize().toSize()
        with QPainter(self) as painter:
            painter.drawPixmap((self.width() - size.width()) // 2, (self.height() - size.height()) // 2, self._pixmap)
