"""A set of metrics on one screen: the headlines, the plots, the worst mistakes and the breakdown."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QLabel, QSizePolicy, QTabWidget, QWidget

from slidelight.exports.study.results import as_headline
from slidelight.models.model import ModelCard
from slidelight.tasks.classification.metrics import ClassificationBreakdown
from slidelight.tasks.kinds import AnyBreakdown, AnyTask
from slidelight.tasks.metrics import Estimate, Metrics
from slidelight.tasks.numeric.metrics import OrdinalBreakdown, RegressionBreakdown
from slidelight.training.patient_answers import headline_slides
from slidelight.training.scored_slides import ScoredSlide
from slidelight.training.worst_errors import answer_words, truth_words, worst_errors
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.train.confusion import ConfusionMatrix
from slidelight_app.train.gallery import GalleryItem, SlideGallery
from slidelight_app.train.headlines import Headlines
from slidelight_app.train.score_charts import IntervalBars, SurvivalCurves, ValueScatter
from slidelight_app.ui.charts import Chart, draw_calibration, draw_roc, key_text
from slidelight_app.ui.parts import TextTable, card, show_tab
from slidelight_app.ui.widgets import GAP, MARGIN, button, column, frame, label, plain_caption, plain_tip, row

PLOTS = {
    "roc": (
        "Found against false alarms (ROC)",
        "What is found against false alarms, for every threshold. The dot is the model's own threshold.",
    ),
    "confusion": (
        "Right and wrong calls",
        "Each slide's label against its prediction. Click a cell to see its slides.",
    ),
    "calibration": ("Do its percentages hold?", "Near the diagonal, its probabilities can be taken at their word."),
    "survival": (
        "How the risk groups fared (Kaplan-Meier)",
        "Each patient was put in a group by a model that never saw them. The bands are 95% intervals.",
    ),
    "scatter": (
        "True against predicted",
        "A right answer lies on the dashed line. The solid line joins the averages. Click a dot to open its slide.",
    ),
    "rivals": (
        "Against simpler models",
        "All are tested on the same patients. The baseline is a linear model of each slide's average features.",
    ),
}
MISTAKES, DOUBTFUL = "Worst mistakes", "Labels to check"
WHY = "Open the worst mistake, or the selected one, with the heatmap behind the wrong call"
CHECK_LABEL = "It looks more like the other class than most of that class do. Sign it off, and update the model."
PLOT_HEIGHT = 230


class MetricsPanel(QWidget):
    opened = Signal(object)
    """With a Source to look at."""

    def __init__(self, pictures: Pictures) -> None:
        super().__init__()
        self._slides: Sequence[ScoredSlide] | None = None
        self._tip = ""
        self._task: AnyTask
        self.headlines, self.rivals, self._rivals_note = Headlines(), IntervalBars(), label(role="muted", wrap=True)
        self.survival, self.scatter = SurvivalCurves(), ValueScatter()
        self.scatter.picked.connect(self.opened)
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
        show_tab(self.tabs, self.tabs.addTab(self.doubtful, DOUBTFUL), False)
        self.tabs.setCornerWidget(self._why)
        self.tabs.currentChanged.connect(self._offer_why)
        self.tabs.setMinimumHeight(self.mistakes.cell.height() + 48)
        self.tabs.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        bodies = {
            "roc": frame(column(self.roc, self._key, gap=0)),
            "confusion": self.confusion,
            "calibration": self.calibration,
            "survival": self.survival,
            "scatter": self.scatter,
            "rivals": frame(column(self._rivals_note, self.rivals, gap=0, grow=1)),
        }
        self._plots, plots = {key: card(PLOTS[key][0], body) for key, body in bodies.items()}, row(gap=MARGIN)
        for key, plot in self._plots.items():
            plots.addWidget(plot, 3 if key in ("survival", "scatter") else 2)
            plot.setToolTip(plain_tip(PLOTS[key][1]))
        for chart in (self.survival, self.scatter):
            chart.setMinimumHeight(PLOT_HEIGHT)
        layout = column(self.headlines, gap=MARGIN)
        layout.addLayout(plots, 3)
        layout.addWidget(frame(column(self.tabs, margin=GAP // 2), "card"), 1)
        self.setLayout(layout)

    def show_metrics(
        self,
        model: ModelCard,
        metrics: AnyBreakdown,
        sets: Mapping[str, Metrics],
        slides: Sequence[ScoredSlide] | None,
        tip: str = "",
        rivals: Mapping[str, Estimate] | None = None,
    ) -> None:
        """`slides` is None where what was said of each slide is not on this machine. `rivals` begin with the model."""
        metrics = as_headline(metrics, model.per_patient)
        self._task, self._tip = model.task, tip
        self._slides = None if slides is None else headline_slides(slides, model.per_patient)
        self.headlines.show_metrics(metrics.slides)
        self.rivals.show_estimates(rivals or {})
        self._rivals_note.setText(f"{metrics.slides.chief_title}, with its 95% interval")
        shown = self._draw(metrics)
        if len(rivals or ()) > min(len(shown), 2):  # Beside three plots, the baseline alone gets none.
            shown.add("rivals")
        for key, plot in self._plots.items():
            plot.setVisible(key in shown)
        rows = [[name, *metric_cells(own)] for name, own in sets.items()]
        self.breakdown.fill(["", "Number", *metrics.slides.TITLES.values()], rows)
        self._show_slides()

    def _draw(self, metrics: AnyBreakdown) -> set[str]:
        """Return the plots that this task has."""
        self.confusion.cell = None
        if isinstance(metrics, ClassificationBreakdown):
            draw_roc(self.roc, metrics)
            self._key.setText(key_text(list(metrics.curves)))
            self._key.setVisible(len(metrics.classes) > 2)
            draw_calibration(self.calibration, metrics)
            self.confusion.show_counts(metrics.classes, metrics.slides.confusion)
            return {"roc", "confusion", "calibration"}
        if isinstance(metrics, OrdinalBreakdown):
            self.confusion.show_counts(metrics.slides.classes, metrics.slides.confusion)
            return {"confusion"}
        if isinstance(metrics, RegressionBreakdown):
            self.scatter.show_metrics(metrics.slides, self._task.target, self._slides or ())
            return {"scatter"}
        self.survival.show_metrics(metrics.patients, self._task.target)
        return {"survival"}

    def show_doubtful_labels(self, slides: Sequence[ScoredSlide]) -> None:
        tab = self.tabs.indexOf(self.doubtful)
        self.doubtful.show_items([replace(self._item(slide), tip=CHECK_LABEL) for slide in slides])
        self.tabs.setTabText(tab, f"{DOUBTFUL} ({len(slides):,})")
        show_tab(self.tabs, tab, bool(slides))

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
        shown = [s for s in slides if (s.label, s.prediction) == cell] if cell else worst_errors(self._task, slides)
        title = f"Labelled {cell[0]}, called {cell[1]}" if cell else MISTAKES
        self.tabs.setTabText(0, plain_caption(title) + ("" if self._slides is None else f" ({len(shown):,})"))
        self.tabs.setCurrentIndex(0)
        self.mistakes.placeholder = (
            "A model file names no slides, so test the model on new slides to list its mistakes."
            if self._slides is None
            else "No slides."
            if cell
            else "No slide was called wrongly."
            if self._task.classes
            else "No answer was far out."
        )
        self.mistakes.show_items([self._item(slide) for slide in shown])
        self._offer_why()

    def _item(self, slide: ScoredSlide) -> GalleryItem:
        notes = truth_words(self._task, slide.label), answer_words(self._task, slide)
        return GalleryItem(slide.source, notes, self._tip)

    def _open(self, gallery: SlideGallery) -> None:
        """With nothing selected, the first slide is the worst."""
        for source in gallery.selected() or [item.source for item in gallery.items[:1]]:
            self.opened.emit(source)


def metric_cells(metrics: Metrics) -> list[str]:
    return [
        f"{metrics.count:,}",
        *(
            f"{e.value:.2f} ({e.low:.2f}{' to ' if e.low < 0 else '–'}{e.high:.2f})" if e else "–"
            for e in metrics.headlines().values()
        ),
    ]
