"""All that a training or an evaluation found, with the statistics that the user asked for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from slidelight.cohorts.cohort import Cohort
from slidelight.core.errors import UsageError
from slidelight.evaluation.external_validation import Evaluation
from slidelight.exports.study.flow import Step, flow_of
from slidelight.models.model import ModelCard
from slidelight.tasks.classification.metrics import ClassificationMetrics
from slidelight.tasks.classification.predictive_values import require_prevalence
from slidelight.tasks.difference import Difference, difference_of, jackknifed
from slidelight.tasks.kinds import AnyBreakdown
from slidelight.tasks.metrics import Estimate, Metrics
from slidelight.tasks.numeric.metrics import OrdinalMetrics, RegressionMetrics
from slidelight.tasks.survival.metrics import SurvivalMetrics
from slidelight.training.differences import groups_of, inflation_of, scorers
from slidelight.training.slopes import of_numbers, of_risks
from slidelight.training.study import Study, columns_of
from slidelight.training.subgroups import Subgroup, columns_named, subgroups


@dataclass(frozen=True)
class Statistics:
    """Those that are given only when asked for."""

    by: tuple[str, ...] = ()
    """Columns of the table to give figures by."""
    prevalence: float | None = None
    """To give predictive values at, beside the cohort's own."""

    @classmethod
    def of(cls, by: str | Iterable[str], prevalence: float | None) -> "Statistics":
        return cls((by,) if isinstance(by, str) else tuple(by), prevalence)

    def for_cohort(self, cohort: Cohort) -> "Statistics":
        """Spell the columns as the table does, and refuse what this cohort cannot give."""
        require_prevalence(self.prevalence)
        if self.prevalence is not None and cohort.task.kind != "classification":
            raise UsageError(f"A prevalence gives predictive values of classes, and this task is {cohort.task.kind}.")
        headings = (heading for sample in cohort.samples for heading in columns_of(sample))
        return replace(self, by=columns_named(self.by, dict.fromkeys(headings)) if self.by else ())


NO_STATISTICS = Statistics()
TITLES = {
    "classification": ClassificationMetrics.TITLES,
    "survival": SurvivalMetrics.TITLES,
    "regression": RegressionMetrics.TITLES,
    "ordinal": OrdinalMetrics.TITLES,
}


def as_headline(metrics: AnyBreakdown, per_patient: bool) -> AnyBreakdown:
    """Put the patients' figures in the slides' place, where the answers are the patients'."""
    return metrics.model_copy(update={"slides": metrics.patients}) if per_patient else metrics


@dataclass(frozen=True)
class Results:
    card: ModelCard
    identity: str
    study: Study
    breakdown: AnyBreakdown | None
    sets: Mapping[str, Metrics]
    """The figures by slide, by patient, of the baseline and so on, but not by site."""
    differences: Mapping[str, Difference]
    asked: Statistics = NO_STATISTICS
    evaluation: Evaluation | None = field(default=None, repr=False)
    """None for a training."""

    @classmethod
    def of_training(cls, card: ModelCard, identity: str, study: Study, asked: Statistics = NO_STATISTICS) -> "Results":
        validation = card.validation
        assert validation is not None
        sets = validation.metric_sets(sites=False)
        return cls(card, identity, study, validation.metrics, sets, validation.differences, asked)

    @classmethod
    def of_evaluation(cls, evaluation: Evaluation, asked: Statistics = NO_STATISTICS) -> "Results":
        found = evaluation.metrics, evaluation.metric_sets(sites=False), evaluation.differences
        return cls(evaluation.card, evaluation.identity, evaluation.study, *found, asked, evaluation)

    @property
    def metrics(self) -> AnyBreakdown | None:
        return self.breakdown and as_headline(self.breakdown, self.card.per_patient)

    @property
    def titles(self) -> Mapping[str, str]:
        """Of the headline metrics, by key."""
        return TITLES[self.card.task.kind]

    @property
    def chief(self) -> tuple[str, str]:
        return next(iter(self.titles.items()))

    @property
    def site_sets(self) -> dict[str, Metrics]:
        return self.breakdown.site_sets if self.breakdown else {}

    @property
    def covariates(self) -> tuple[str, ...]:
        """As this cohort's table spells them."""
        return columns_named(self.card.clinical.names, self.study.headings) if self.card.clinical else ()

    @cached_property
    def flow(self) -> list[Step]:
        return list(flow_of(self.study))

    @cached_property
    def slopes(self) -> dict[str, Estimate | None]:
        """A classifier has none here, since its metrics hold its calibration."""
        task, repeats = self.card.task, self.study.counted
        if self.metrics is None or task.kind == "classification":
            return {}
        given = task.targets([one.label for one in repeats[0]]), repeats, inflation_of(repeats[0], [self.metrics])
        return of_risks(*given, by_site=self.study.unit == "site") if task.kind == "survival" else of_numbers(*given)

    @cached_property
    def image_over_clinical(self) -> Difference | None:
        """The image alone less the clinical columns alone."""
        if self.metrics is None or not {"image", "clinical"} <= self.differences.keys():
            return None
        repeats = self.study.counted
        image, clinical = (
            jackknifed(scorers(self.card.task, repeats, name), groups_of(repeats[0])) for name in ("image", "clinical")
        )
        return difference_of(image, clinical, inflation_of(repeats[0], [self.metrics]))

    @cached_property
    def subgroups(self) -> list[Subgroup]:
        if self.metrics is None:
            return []
        return [one for column in self.asked.by for one in subgroups(self.card.task, self.study, self.metrics, column)]
