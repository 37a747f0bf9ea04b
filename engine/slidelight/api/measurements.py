"""What training and evaluation found, as pandas tables."""

from collections.abc import Iterable, Sequence

import pandas as pd

from slidelight.comparison.tables import models_table
from slidelight.exports.study.figure_tables import statistics_tables
from slidelight.exports.study.results import Results
from slidelight.models.model import Validation
from slidelight.tasks.kinds import AnyBreakdown
from slidelight.tasks.metrics import Metrics
from slidelight.training.scored_slides import ScoredSlide
from slidelight.training.study import COUNTED
from slidelight.workflows import compare
from slidelight.workflows.evaluate import StudiedEvaluation
from slidelight.workflows.study import StudiedTraining


class Training(StudiedTraining):
    """A new model, and how it did on slides that were held out from it."""

    @property
    def metrics(self) -> AnyBreakdown:
        return self._validation.metrics

    def table(self) -> pd.DataFrame:
        """Return a row for each held-out slide."""
        return _slide_table(self.held_out, "label", "patient", "site", "fold", "status", "prediction")

    def patient_table(self) -> pd.DataFrame:
        """Return a row for each held-out patient, as the figures by patient count them."""
        return _patient_table(self.held_out)

    def figures(self) -> pd.DataFrame:
        """Return each headline figure with its 95% interval, by slide, by patient, by site and so on."""
        return _figure_table(self._validation.metric_sets().items())

    def statistics(self) -> dict[str, pd.DataFrame]:
        """Return the further tables of a results folder, such as "differences" and "subgroups", by name."""
        return _statistics(self.results) if self.results else {}

    @property
    def _validation(self) -> Validation:
        assert self.model.card.validation is not None
        return self.model.card.validation

    def __repr__(self) -> str:
        slides, left_out = self._validation.headline, f" Left out: {len(self.failures):,}." if self.failures else ""
        figures = f"{slides.chief_title} {slides.chief} on {self._validation.size}, from {self._validation.scheme}"
        return f"{self.path}: {figures}.{left_out} {self.model.card.verdict.headline}."


class Evaluation(StudiedEvaluation):
    """How a model did on labelled slides that it never saw."""

    def table(self) -> pd.DataFrame:
        """Return a row for each slide, whether or not it could be scored."""
        return _slide_table(self.slides, "label", "patient", "site", "status", "prediction", "error")

    def patient_table(self) -> pd.DataFrame:
        """Return a row for each patient, as the figures by patient count them."""
        return _patient_table(self.slides)

    def figures(self) -> pd.DataFrame:
        """Return each headline figure with its 95% interval, by slide, by patient, by site and so on."""
        return _figure_table(self.metric_sets().items())

    def statistics(self) -> dict[str, pd.DataFrame]:
        """Return the further tables of a results folder, such as "differences" and "subgroups", by name."""
        return _statistics(self.results)

    def __repr__(self) -> str:
        auc = (
            f"{own.chief_title} {own.chief}."
            if self.metrics and (own := next(iter(self.metric_sets().values()))).chief
            else ""
        )
        return " ".join(filter(None, [self.account, auc, self.heatmap_scores]))


class Comparison(compare.Comparison):
    """Models that were trained on the same folds, and the files that set them side by side."""

    def figures(self) -> pd.DataFrame:
        """Return a row for each model: its figures with 95% intervals, and its difference from the baseline."""
        return pd.DataFrame(models_table(self.rows).records(None)).set_index("name")

    def statistics(self) -> dict[str, pd.DataFrame]:
        """Return the paired "differences" between every two models."""
        return {"differences": pd.DataFrame(pair.plain() for pair in self.pairs)}


def _statistics(results: Results) -> dict[str, pd.DataFrame]:
    return {table.name: pd.DataFrame(table.records(None)) for table in statistics_tables(results)}


def _slide_table(slides: Iterable[ScoredSlide], *columns: str) -> pd.DataFrame:
    return pd.DataFrame(
        {"slide": slide.name} | {name: getattr(slide, name) for name in columns} | slide.numbers() for slide in slides
    ).set_index("slide")


def _patient_table(slides: Sequence[ScoredSlide]) -> pd.DataFrame:
    """Where each patient has one slide, its answer is theirs."""
    answers = [(one, one.of_patient, one.patient_label) for one in slides if one.of_patient]
    rows = [
        {"patient": one.patient or one.name, "label": label, "site": one.site, "prediction": own.prediction}
        | own.numbers()
        for one, own, label in answers or [(one, one, one.label) for one in slides if one.status in COUNTED]
    ]
    return pd.DataFrame(rows).set_index("patient") if rows else pd.DataFrame()


def _figure_table(sets: Iterable[tuple[str, Metrics]]) -> pd.DataFrame:
    rows = [
        (title, name, estimate.value, estimate.low, estimate.high, figures.count)
        for title, figures in sets
        for name, estimate in figures.headlines().items()
        if estimate
    ]
    return pd.DataFrame(rows, columns=["set", "figure", "value", "low", "high", "count"]).set_index(["set", "figure"])
