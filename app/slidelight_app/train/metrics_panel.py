"""A set of metrics on one screen: the headlines, the plots, the worst mistakes and the breakdown."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QLabel, QSizePolicy, QTabWidget, QWidget

from slidelight.tasks.classification.metrics import HEADLINES, ClassificationBreakdown
from slidelight.tasks.metrics import Metrics
from slidelight.tasks.prediction import Status, percent
from slidelight.training.scored_slides import ScoredSlide, worst_mistakes
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.train.confusion import ConfusionMatrix
from slidelight_app.train.gallery import GalleryItem, SlideGallery
from slidelight_app.ui.charts import Chart, draw_calibration, draw_roc, key_text
from slidelight_app.ui.parts import ElidedLabel, TextTable, card
from slidelight_app.ui.widgets import GAP, MARGIN, button, column, frame, label, plain_caption, plain_tip, row

MEANINGS = {
    "auc": "How often a slide of one class is ranked above a slide of another. Guessing gives 0.5.",
    "accuracy": "The share of slides that were called rightly.",
    "balanced_accuracy": "The same, with each class counting equally, however small.",
    "sensitivity": "The share of positive slides that were found.",
    "specificity": "The share of negative slides that were called negative.",
    "roc": "What is found against false alarms, for every threshold. The dot is the model's own threshold.",
    "confusion": "Each slide's label against its prediction. Click a cell to see its slides.",
    "calibration": "Near the diagonal, the model's probabilities can be taken at their word.",
}
TITLES = {"auc": "AUC (guessing gives 0.5)"}
MISTAKES, DOUBTFUL = "Worst mistakes", "Labels to check"
WHY = "Open the worst mistake, or the selected one, with the heatmap behind the wrong call"
CHECK_LABEL = "It looks more like the other class than most of that class do. Sign it off, and update the model."


class MetricsPanel(QWidget):
    opened = Signal(object)
    """With a Source to look at."""

    def __init__(self, pictures: Pictures) -> None:
        super().__init__()
        self._slides: Sequence[ScoredSlide] | None = None
        self._tip = ""
        self.headlines = {key: (label(role="title"), ElidedLabel(role="muted")) for key in HEADLINES}
        self.roc = Chart("ROC curve", "False alarms", "Found")
        self.calibration, self.confusion = Chart("Calibration", ""), ConfusionMatrix()
        self._key = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.mistakes, self.doubtful = self._gallery(pictures, MISTAKES), self._gallery(pictures, DOUBTFUL)
        self.breakdown = TextTable("Breakdown")
        self._why = button("Why was this missed?", lambda: self._open(self.mistakes), tip=WHY)
        self.confusion.picked.connect(self._show_slides)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.mistakes, MISTAKES)
        self.tabs.addTab(self.breakdown, "By patient and site")
        self.tabs.setTabVisible(self.tabs.addTab(self.doubtful, DOUBTFUL), False)
        self.tabs.setCornerWidget(self._why)
        self.tabs.currentChanged.connect(self._offer_why)
        self.tabs.setMinimumHeight(self.mistakes.cell.height() + 48)
        self.tabs.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        tiles, plots = row(gap=MARGIN), row(gap=MARGIN)
        for key, (value, interval) in self.headlines.items():
            tile = frame(column(ElidedLabel(TITLES.get(key, HEADLINES[key]), "muted"), value, interval, gap=0), "card")
            tile.setContentsMargins(MARGIN, GAP, MARGIN, GAP)
            tile.setToolTip(plain_tip(MEANINGS[key]))
            tiles.addWidget(tile, 1)
        for key, title, body in (
            ("roc", "Found against false alarms (ROC)", frame(column(self.roc, self._key, gap=0))),
            ("confusion", "Right and wrong calls", self.confusion),
            ("calibration", "Do its percentages hold?", self.calibration),
        ):
            plots.addWidget(plot := card(title, body), 1)
            plot.setToolTip(plain_tip(MEANINGS[key]))
        layout = column(tiles, gap=MARGIN)
        layout.addLayout(plots, 3)
        layout.addWidget(frame(column(self.tabs, margin=GAP // 2), "card"), 1)
        self.setLayout(layout)

    def show_metrics(
        self,
        metrics: ClassificationBreakdown,
        sets: Iterable[tuple[str, Metrics]],
        slides: Sequence[ScoredSlide] | None,
        tip: str = "",
    ) -> None:
        """`slides` is None where what was said of each slide is not on this machine."""
        for key, estimate in metrics.slides.headlines().items():
            value, interval = self.headlines[key]
            style = ".3f" if key == "auc" else ".1%"
            value.setText(f"{estimate.value:{style}}" if estimate else "–")
            interval.setText(
                f"95% CI {estimate.low:{style}} to {estimate.high:{style}}" if estimate else "Needs both classes"
            )
        draw_roc(self.roc, metrics)
        self._key.setText(key_text(list(metrics.curves)))
        self._key.setVisible(len(metrics.classes) > 2)
        draw_calibration(self.calibration, metrics)
        self.confusion.show_metrics(metrics)
        self.breakdown.fill(["", "Number", *HEADLINES.values()], [[name, *metric_cells(own)] for name, own in sets])
        self._slides, self._tip = slides, tip
        self._show_slides()

    def show_doubtful_labels(self, slides: Sequence[ScoredSlide]) -> None:
        tab = self.tabs.indexOf(self.doubtful)
        self.doubtful.show_items([replace(self._item(slide), tip=CHECK_LABEL) for slide in slides])
        self.tabs.setTabText(tab, f"{DOUBTFUL} ({len(slides):,})")
        self.tabs.setTabVisible(tab, bool(slides))

    def _gallery(self, pictures: Pictures, name: str) -> SlideGallery:
        gallery = SlideGallery(pictures, name, note_lines=2, width=144)
        gallery.setWrapping(False)
        gallery.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        gallery.clicked.connect(lambda: self._open(gallery))
        QShortcut(Qt.Key.Key_Return, gallery, lambda: self._open(gallery), context=Qt.ShortcutContext.WidgetShortcut)
        return gallery

    def _offer_why(self) -> None:
        is_on_mistakes = self.tabs.currentWidget() is self.mistakes and self.confusion.cell is None
        self._why.setVisible(is_on_mistakes and bool(self.mistakes.items))

    def _show_slides(self) -> None:
        cell, slides = self.confusion.cell, self._slides or ()
        shown = [s for s in slides if (s.label, s.prediction) == cell] if cell else worst_mistakes(slides)
        title = f"Labelled {cell[0]}, called {cell[1]}" if cell else MISTAKES
        self.tabs.setTabText(0, plain_caption(title) + ("" if self._slides is None else f" ({len(shown):,})"))
        self.tabs.setCurrentIndex(0)
        self.mistakes.placeholder = (
            "A model file names no slides, so test the model on new slides to list its mistakes."
            if self._slides is None
            else "No slides."
            if cell
            else "No slide was called wrongly."
        )
        self.mistakes.show_items([self._item(slide) for slide in shown])
        self._offer_why()

    def _item(self, slide: ScoredSlide) -> GalleryItem:
        chance = percent(slide.probabilities[slide.prediction or slide.label])
        notes = (
            f"labelled {slide.label}",
            f"{'leans to' if slide.status == Status.UNCERTAIN else 'called'} {slide.prediction}, {chance}",
        )
        return GalleryItem(slide.source, notes, self._tip)

    def _open(self, gallery: SlideGallery) -> None:
        """With nothing selected, the first slide is the worst."""
        for source in gallery.selected() or [item.source for item in gallery.items[:1]]:
            self.opened.emit(source)


def metric_cells(metrics: Metrics) -> list[str]:
    return [
        f"{metrics.count:,}",
        *(f"{e.value:.2f} ({e.low:.2f}–{e.high:.2f})" if e else "–" for e in metrics.headlines().values()),
    ]
