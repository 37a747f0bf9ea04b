"""The row of large figures at the top of a model's page, for each task."""

from collections.abc import Iterator
from dataclasses import dataclass

from PySide6.QtWidgets import QWidget

from slidelight.core.numbers import number_text
from slidelight.tasks.difference import p_text
from slidelight.tasks.metrics import Estimate, Metrics
from slidelight.tasks.numeric.metrics import COVERAGE, OrdinalMetrics, RegressionMetrics
from slidelight.tasks.survival.metrics import SurvivalMetrics
from slidelight_app.ui.parts import ElidedLabel, empty
from slidelight_app.ui.widgets import GAP, MARGIN, column, frame, label, plain_tip, row

MEANINGS = {
    "auc": "How often a slide of one class is ranked above a slide of another.",
    "accuracy": "The share of slides that were called rightly.",
    "balanced_accuracy": "The same, with each class counting equally, however small.",
    "sensitivity": "The share of positive slides that were found.",
    "specificity": "The share of negative slides that were called negative.",
    "c_index": "Of two patients, how often the one with the earlier event was given the higher risk.",
    "spearman": "Whether the answers rise with the true values. Guessing gives 0, and a perfect order 1.",
    "pearson": "Whether the answers and the true values lie on a straight line. Guessing gives 0.",
    "mae": "How far the answers were from the true values, on average.",
    "kappa": "Agreement with the labels, where a call that is two grades out costs four times as much as one.",
}
GUESSING = {"auc": "0.5", "c_index": "0.5", "kappa": "0"}
SHARES = ("accuracy", "balanced_accuracy", "sensitivity", "specificity")


@dataclass(frozen=True)
class Headline:
    title: str
    value: str
    below: str
    meaning: str


class Headlines(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._tiles = row(gap=MARGIN)
        self.setLayout(self._tiles)

    def show_metrics(self, metrics: Metrics) -> None:
        empty(self._tiles)
        for own in (*(_estimated(metrics, *pair) for pair in metrics.headlines().items()), *_further(metrics)):
            lines = ElidedLabel(own.title, "muted"), label(own.value, "title"), ElidedLabel(own.below, "muted")
            tile = frame(column(*lines, gap=0), "card")
            tile.setContentsMargins(MARGIN, GAP, MARGIN, GAP)
            tile.setToolTip(plain_tip(own.meaning))
            self._tiles.addWidget(tile, 1)


def _estimated(metrics: Metrics, key: str, estimate: Estimate | None) -> Headline:
    title = metrics.TITLES[key] + (f" (guessing gives {GUESSING[key]})" if key in GUESSING else "")
    if estimate is None:
        return Headline(title, "–", "Needs more varied labels", MEANINGS[key])
    value, low, high = (
        number_text(end, estimate.high - estimate.low) if key == "mae" else f"{end:{'.1%' if key in SHARES else '.3f'}}"
        for end in (estimate.value, estimate.low, estimate.high)
    )
    return Headline(title, value, f"95% CI {low} to {high}", MEANINGS[key])


def _further(metrics: Metrics) -> Iterator[Headline]:
    if isinstance(metrics, SurvivalMetrics):
        meaning = "The others were followed for a time without it. The figures are only as sure as the events are many."
        yield Headline("Had the event", f"{metrics.events:,}", f"of {metrics.count:,}", meaning)
        if metrics.log_rank_p is not None:
            meaning = "How likely chance alone is to set the two curves this far apart."
            yield Headline("Higher against lower risk", p_text(metrics.log_rank_p), "Log-rank test", meaning)
    elif isinstance(metrics, RegressionMetrics):
        meaning = "Each answer comes with a likely range. This is how often the true value lay within it."
        yield Headline("Within the likely range", f"{metrics.coverage:.0%}", f"It aims at {COVERAGE:.0%}", meaning)
    elif isinstance(metrics, OrdinalMetrics):
        meaning = "The share of calls that were right, or a neighbour of the right grade."
        yield Headline("At most one grade out", f"{metrics.within_one:.1%}", f"of {metrics.count:,}", meaning)
