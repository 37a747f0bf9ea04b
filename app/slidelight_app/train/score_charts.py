"""The charts of survival and of numbers, and that of a model beside simpler ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from slidelight.tasks.metrics import Estimate
from slidelight.tasks.numeric.metrics import RegressionMetrics
from slidelight.tasks.survival.metrics import RISK_GROUPS, SurvivalMetrics
from slidelight.training.scored_slides import ScoredSlide
from slidelight_app.ui.charts import QUARTERS, Chart, key_text, series_colour
from slidelight_app.ui.theme import colour
from slidelight_app.ui.widgets import GAP, column

LONGEST_AXIS_NAME = 40


class SurvivalCurves(QWidget):
    """Kaplan and Meier's curve of each risk group, with its 95% band."""

    def __init__(self) -> None:
        super().__init__()
        self.chart, self._key = Chart("Survival curves", ""), QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.chart.plot.getAxis("left").setTicks([[(share, f"{share:.0%}") for share, _ in QUARTERS]])
        self.setLayout(column(self.chart, self._key, gap=0, grow=0))

    def show_metrics(self, metrics: SurvivalMetrics, time: str) -> None:
        plot, names = self.chart.plot, []
        plot.clear()
        self.chart.name_axes(time[:LONGEST_AXIS_NAME], "Without the event")
        for series, name in enumerate(RISK_GROUPS):
            if (curve := metrics.curves.get(name)) is None:
                names.append(f"{name.capitalize()}: none")
                continue
            names.append(f"{name.capitalize()}: {curve.events:,} of {curve.count:,} had the event")
            times = [time for time in curve.times for _ in range(2)][1:]
            low, middle, high = (
                [share for share in own for _ in range(2)][:-1] for own in (curve.low, curve.survival, curve.high)
            )
            edges = pg.PlotCurveItem(times, low), pg.PlotCurveItem(times, high)
            plot.addItem(pg.FillBetweenItem(*edges, brush=f"{series_colour(series)}2a"))
            self.chart.line(list(zip(times, middle, strict=True)), series)
        longest = max((curve.times[-1] for curve in metrics.curves.values()), default=1)
        plot.setRange(xRange=(0, longest), yRange=(0, 1), padding=0.03)
        self._key.setText(key_text(names))


class ValueScatter(Chart):
    picked = Signal(object)
    """With the Source whose dot was clicked."""

    def __init__(self) -> None:
        super().__init__("True against predicted values", "")
        self.cloud = pg.ScatterPlotItem(size=6, brush=f"{series_colour(0)}77", pen=None, antialias=True)
        self.cloud.sigClicked.connect(self._pick)
        self._slides: Sequence[ScoredSlide] = ()

    def show_metrics(self, metrics: RegressionMetrics, name: str, slides: Sequence[ScoredSlide]) -> None:
        """A model from elsewhere has no `slides`, but still has the means of its bins."""
        self._slides = [slide for slide in slides if slide.value is not None]
        points = [(slide.value or 0, float(slide.label)) for slide in self._slides]
        means = [(own.predicted, own.observed) for own in metrics.bins]
        ends = [end for point in (*points, *means) for end in point] or [0, 1]
        low, high = min(ends), max(ends)
        self.plot.clear()
        self.name_axes(f"Predicted {name[:LONGEST_AXIS_NAME]}", "True value")
        self.line([(low, low), (high, high)], -1, dashed=True)
        self.cloud.setData([x for x, _ in points], [y for _, y in points])
        self.plot.addItem(self.cloud)
        self.line(means, 1)
        self.plot.setRange(xRange=(low, high), yRange=(low, high), padding=0.04)

    def _pick(self, _: object, dots: Any) -> None:
        self.picked.emit(self._slides[dots[0].index()].source)


class IntervalBars(QWidget):
    """A few figures on one scale, each with its 95% interval. The first is the model's own."""

    def __init__(self) -> None:
        super().__init__()
        self.estimates: Mapping[str, Estimate] = {}
        self.setAccessibleName("The model beside simpler ones")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)

    def show_estimates(self, estimates: Mapping[str, Estimate]) -> None:
        self.estimates = estimates
        self.setAccessibleDescription("; ".join(f"{name}: {own}" for name, own in estimates.items()))
        self.setMinimumSize(160, len(estimates) * (2 * self.fontMetrics().height() + GAP // 2))
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        if not self.estimates:
            return
        metrics, width = self.fontMetrics(), self.width()
        line, step = metrics.height(), min(self.height() / len(self.estimates), 4 * metrics.height())
        least = min(own.low for own in self.estimates.values())
        span = max(own.high for own in self.estimates.values()) - least or 1
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for number, (name, own) in enumerate(self.estimates.items()):
                words = QRectF(0, number * step + (step - 2 * line) / 2, width, line)
                figure = str(own) if width > metrics.horizontalAdvance(f"{name}   {own}") else f"{own.value:.3f}"
                room = width - metrics.horizontalAdvance(figure) - GAP
                painter.setPen(colour("text"))
                painter.drawText(words, metrics.elidedText(name, Qt.TextElideMode.ElideRight, room))
                painter.drawText(words, Qt.AlignmentFlag.AlignRight, figure)
                left, low, value, high, right = (
                    QPointF(GAP + (width - 2 * GAP) * (end - least) / span, words.bottom() + line / 2)
                    for end in (least, own.low, own.value, own.high, least + span)
                )
                ink = colour("muted") if number else QColor(series_colour(0))
                pale = QColor(ink.red(), ink.green(), ink.blue(), 90)
                for pen, size, ends in ((colour("border"), 1, (left, right)), (pale, 6, (low, high))):
                    painter.setPen(QPen(pen, size, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
                    painter.drawLine(*ends)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(ink)
                painter.drawEllipse(value, 5, 5)
