"""The model that a training has so far, and how its accuracy has grown with the tiles that it has looked at."""

import math
from pathlib import Path

import pyqtgraph as pg
from PySide6.QtWidgets import QWidget

from slidelight.models.description import views_of
from slidelight.tasks.classification.metrics import ClassificationMetrics
from slidelight.tasks.metrics import Estimate
from slidelight.tasks.verdict import CHANCE
from slidelight.training.stages import Stage
from slidelight_app.ui.charts import QUARTERS, Chart, series_colour
from slidelight_app.ui.parts import card
from slidelight_app.ui.widgets import GAP, MARGIN, column, frame, label, row

KEY = "Each bar is the range in which the true share probably lies. The dashed line is guessing."
ADVICE = "This model is saved. Training goes on to see whether more tiles, or a higher power, do better."
SMALL_LESIONS = "Low power can miss a small lesion. If those matter, let it finish."
MOST_TICKS = 6
SIDE_ROOM = 0.15
"""Beside the first and last points, in powers of ten."""


class LearningCurve(Chart):
    def __init__(self) -> None:
        super().__init__("Learning curve", "Tiles looked at")
        self.points: list[tuple[int, Estimate]] = []
        self.plot.setYRange(0, 1, padding=0.04)
        self.plot.getAxis("left").setTicks([[(share, f"{share:.0%}") for share, _ in QUARTERS]])

    def add(self, tiles: int, accuracy: Estimate, chance: float) -> None:
        """Each stage has several times the tiles of the last, so the axis is logarithmic."""
        self.points.append((tiles, accuracy))
        placed = [(math.log10(count), own) for count, own in self.points]
        left, right = placed[0][0] - SIDE_ROOM, placed[-1][0] + SIDE_ROOM
        self.plot.clear()
        self.plot.setXRange(left, right, padding=0)
        self.line([(left, chance), (right, chance)], -1, dashed=True)
        for x, own in placed:
            self.plot.plot([x, x], [own.low, own.high], pen=pg.mkPen(f"{series_colour(0)}55", width=6))
        self.line(values := [(x, own.value) for x, own in placed], 0)
        self.dots(values, 0)
        ticks: list[tuple[float, str]] = []
        for count, _ in reversed(self.points):
            if not ticks or ticks[-1][0] - math.log10(count) > (right - left) / MOST_TICKS:
                ticks.append((math.log10(count), f"{count:,}"))
        self.plot.getAxis("bottom").setTicks([ticks])


class ModelSoFar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.curve, self._path = LearningCurve(), Path()
        self._accuracy, self._interval = label(role="title"), label(role="muted", wrap=True)
        self._verdict, self._views = label(role="heading", wrap=True), label(wrap=True)
        self._advice = label(role="muted", wrap=True)
        words = column(
            column(self._accuracy, self._interval, gap=0),
            self._verdict,
            self._views,
            None,
            self._advice,
            gap=GAP,
        )
        curve = column(self.curve, label(KEY, "muted", wrap=True), grow=0)
        cards = row(card("The model so far", frame(words)), card("Is it still improving?", frame(curve)), gap=MARGIN)
        cards.setStretch(0, 1)
        cards.setStretch(1, 1)
        self.setLayout(cards)

    def show_stage(self, stage: Stage) -> None:
        model = stage.training.model.card
        assert model.validation is not None
        metrics, verdict = model.validation.headline, model.verdict
        if isinstance(metrics, ClassificationMetrics):
            share, chance, what = metrics.balanced_accuracy, 1 / len(model.classes), "called rightly"
            how = "on slides that it did not learn from, with each class counting the same"
        else:
            assert model.validation.metrics.skill is not None
            share, chance, what = model.validation.metrics.skill.concordance, CHANCE, "in the right order"
            how = "of pairs of patients that it did not learn from"
        if self._path != stage.training.path:  # The job has moved on to its next column.
            self._path, self.curve.points = stage.training.path, []
        self.curve.name_axes("Tiles looked at", what.capitalize())
        self.curve.add(stage.tiles, share, chance)
        self._accuracy.setText(f"{share.value:.0%} {what}")
        self._interval.setText(f"Probably {share.low:.0%} to {share.high:.0%}, {how}.")
        self._verdict.setText(f"⚠ {verdict.headline}" if verdict.is_unfavourable else verdict.headline)
        self._advice.setText(f"{ADVICE} {SMALL_LESIONS}" if model.negative else ADVICE)
        self._views.setText("\n".join(views_of(model)))
