"""What training and evaluation found, as pandas tables."""

from collections.abc import Iterable

import pandas as pd

from slidelight.evaluation import external_validation as outside
from slidelight.exports.evaluation_report import metric_sets
from slidelight.models.model import Validation
from slidelight.tasks.kinds import AnyBreakdown
from slidelight.tasks.metrics import Metrics
from slidelight.training import records
from slidelight.training.scored_slides import ScoredSlide


class Training(records.Training):
    """A new model, and how it did on slides that were held out from it."""

    @property
    def metrics(self) -> AnyBreakdown:
        return self._validation.metrics

    def table(self) -> pd.DataFrame:
        """Return a row for each held-out slide."""
        return _slide_table(self.held_out, "label", "patient", "fold", "status", "prediction")

    def figures(self) -> pd.DataFrame:
        """Return each headline figure with its 95% interval, by slide, by patient, by site and so on."""
        return _figure_table(self._validation.metric_sets().items())

    @property
    def _validation(self) -> Validation:
        assert self.model.card.validation is not None
        return self.model.card.validation

    def __repr__(self) -> str:
        slides, left_out = self._validation.headline, f" Left out: {len(self.failures):,}." if self.failures else ""
        figures = f"{slides.chief_title} {slides.chief} on {self._validation.size}, from {self._validation.scheme}"
        return f"{self.path}: {figures}.{left_out} {self.model.card.verdict.headline}."


class Evaluation(outside.Evaluation):
    """How a model did on labelled slides that it never saw."""

    def table(self) -> pd.DataFrame:
        """Return a row for each slide, whether or not it could be scored."""
        return _slide_table(self.slides, "label", "patient", "site", "status", "prediction", "error")

    def figures(self) -> pd.DataFrame:
        """Return each headline figure with its 95% interval, by slide, by patient, by site and so on."""
        return _figure_table(metric_sets(self))

    def __repr__(self) -> str:
        auc = f"{own.chief_title} {own.chief}." if self.metrics and (own := self.metrics.slides).chief else ""
        return " ".join(filter(None, [self.account, auc, self.heatmap_scores]))


def _slide_table(slides: Iterable[ScoredSlide], *columns: str) -> pd.DataFrame:
    return pd.DataFrame(
        {"slide": slide.name} | {name: getattr(slide, name) for name in columns} | slide.numbers() for slide in slides
    ).set_index("slide")


def _figure_table(sets: Iterable[tuple[str, Metrics]]) -> pd.DataFrame:
    rows = [
        (title, name, estimate.value, estimate.low, estimate.high, figures.count)
        for title, figures in sets
        for name, estimate in figures.headlines().items()
        if estimate
    ]
    return pd.DataFrame(rows, columns=["set", "figure", "value", "low", "high", "count"]).set_index(["set", "figure"])
