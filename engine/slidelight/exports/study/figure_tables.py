"""The tables of a model's figures. The first few need only its card, so a model from elsewhere has them too."""

from collections.abc import Iterator, Mapping

import numpy as np

from slidelight.exports.study.results import Results
from slidelight.exports.study.table import Row, Table
from slidelight.models.model import Validation
from slidelight.tasks.classification.metrics import FINDING_TITLES, ClassificationBreakdown
from slidelight.tasks.difference import Difference
from slidelight.tasks.kinds import AnyBreakdown
from slidelight.tasks.metrics import Metrics
from slidelight.tasks.survival.hazard_ratio import hazard_ratio
from slidelight.tasks.survival.metrics import HIGHER_RISK, SurvivalBreakdown
from slidelight.training.differences import groups_of, inflation_of

RIVALS = {
    "baseline": "the mean-feature baseline",
    "clinical": "the clinical columns alone",
    "image": "the image alone",
    "other": "the other model",
}
INTERVALS = "In brackets are 95% intervals."


def metrics_table(sets: Mapping[str, Metrics], titles: Mapping[str, str], note: str = "") -> Table:
    rows = [Row([name, own.count], list(own.headlines().values())) for name, own in sets.items()]
    return Table("metrics", "Performance", {"set": "", "count": "Number"}, rows, titles, f"{INTERVALS} {note}".strip())


def what_is_found(metrics: AnyBreakdown) -> str:
    """Say which class the sensitivity is of."""
    if not isinstance(metrics, ClassificationBreakdown):
        return ""
    if len(metrics.classes) == 2:
        return f"Sensitivity is for {metrics.classes[1]}."
    if metrics.negative is None:
        return "AUC, sensitivity and specificity are means over the classes."
    return (
        f"AUC is the mean over the classes. Sensitivity is for any class but {metrics.negative}, whichever is called."
    )


def in_a_sentence(title: str) -> str:
    return title if title.startswith(("AUC", "Spearman")) else title[0].lower() + title[1:]


def difference_words(metrics: AnyBreakdown, rival: str, difference: Difference) -> str:
    """Say whether a model beats a rival."""
    against = RIVALS.get(rival, rival)
    verdict = (
        f"{'Better' if difference.value > 0 else 'Worse'} than" if difference.is_clear else "No clear difference from"
    )
    return f"{verdict} {against}: the {in_a_sentence(metrics.slides.chief_title)} differs by {difference}."


def differences_table(metrics: AnyBreakdown, differences: Mapping[str, Difference]) -> Table:
    rows = [Row([RIVALS.get(rival, rival).capitalize()], [own]) for rival, own in differences.items()]
    figures = {"difference": f"Difference in {in_a_sentence(metrics.slides.chief_title)}"}
    note = (
        "The model’s figure less the other’s, on the same slides. An interval around 0 does not show them to be equal."
    )
    return Table("differences", "Paired differences", {"against": "Against"}, rows, figures, note)


def repeats_table(validation: Validation) -> Table:
    labels = {"repeat": "Repeat", next(iter(validation.metrics.slides.TITLES)): validation.headline.chief_title}
    rows = [Row(pair) for pair in enumerate(validation.repeats, 1)]
    note = "The same patients in other folds. Their spread shows the luck of the split, and is no interval."
    return Table("repeats", "Each repeat", labels, rows, note=note)


def task_tables(metrics: AnyBreakdown, prevalence: float | None = None) -> Iterator[Table]:
    """Yield those that only some tasks have."""
    if isinstance(metrics, ClassificationBreakdown):
        if len(metrics.classes) > 2:
            figures = {"auc": "AUC", "sensitivity": "Sensitivity", "specificity": "Specificity"}
            by_class = metrics.slides.by_class.items()
            rows = [Row([name, own.count], [getattr(own, key) for key in figures]) for name, own in by_class]
            yield Table("classes", "Each class against the rest", {"class": "Class", "count": "Number"}, rows, figures)
        yield from _finding_tables(metrics, prevalence)


def _finding_tables(metrics: ClassificationBreakdown, prevalence: float | None) -> Iterator[Table]:
    sets = {"Slides": metrics.slides} | ({"Patients": metrics.patients} if metrics.patients != metrics.slides else {})
    findings = [
        ([name, unit][: 1 + (len(sets) > 1)], own)
        for unit, figures in sets.items()
        for name, own in figures.findings.items()
    ]
    labels, titles = {"finding": "Finding"} | ({"set": "Of"} if len(sets) > 1 else {}), list(FINDING_TITLES.items())
    yield Table(
        "predictive_values",
        "Predictive values",
        labels | {"prevalence": "Prevalence", "prevalence_from": "Which is"},
        [
            Row([*names, share, origin], own.predictive_values(share))
            for names, own in findings
            for origin, share in {"the cohort’s": own.prevalence, "stated": prevalence}.items()
            if share is not None
        ],
        dict(titles[:2]),
        "At the model’s own threshold. A stated prevalence assumes that sensitivity and specificity stay as they are.",
    )
    yield Table(
        "probabilities",
        "Precision and calibration",
        labels,
        [Row(names, list(own.estimates().values())[2:]) for names, own in findings],
        dict(titles[2:]),
        "The ideal slope is 1: under that, probabilities are too extreme. The ideal intercept is 0: under that, they "
        "are too high. Classes that do not overlap have no slope.",
    )


def risk_groups_table(results: Results, metrics: SurvivalBreakdown) -> Table:
    slides, curves = results.study.counted[0], metrics.patients.curves
    targets, higher = (
        results.card.task.targets([own.label for own in slides]),
        np.array([own.prediction == HIGHER_RISK for own in slides]),
    )
    ratio = hazard_ratio(targets, higher, groups_of(slides), inflation_of(slides, [metrics]))
    rows = [
        Row([name.capitalize(), own.count, own.events], [ratio if name == HIGHER_RISK else None])
        for name, own in curves.items()
    ]
    labels = {"group": "Group", "patients": "Patients", "events": "Events"}
    note = "The ratio is Cox’s, against the lower group, with a jackknife’s 95% interval."
    return Table("risk_groups", "Risk groups", labels, rows, {"hazard_ratio": "Hazard ratio"}, note)


def subgroups_table(results: Results) -> Table:
    rows = [
        Row(
            [own.column, own.name, own.patients],
            [*(own.metrics.headlines() if own.metrics else dict.fromkeys(results.titles)).values(), own.against_rest],
            own.remark,
        )
        for own in results.subgroups
    ]
    labels = {
        "column": "Column",
        "group": "Group",
        "patients": "Patients" if any(m.patient for m in results.study.members) else "Slides",
    }
    figures = {**results.titles, "difference": f"{results.chief[1]} against the rest"}
    note = "Of many groups, about one in twenty differs from the rest by chance: the p-values are not corrected."
    return Table("subgroups", "By subgroup", labels, rows, figures, f"{INTERVALS} {note}")


def statistics_tables(results: Results) -> list[Table]:
    """Return every table that goes beyond the headline metrics, and that has rows."""
    if (metrics := results.metrics) is None:
        return []
    own = None if results.evaluation else results.card.validation
    tables = [
        differences_table(metrics, results.differences),
        *([repeats_table(own)] if own else []),
        *task_tables(metrics, results.asked.prevalence),
        *([risk_groups_table(results, metrics)] if isinstance(metrics, SurvivalBreakdown) else []),
        subgroups_table(results),
    ]
    return [table for table in tables if table.rows]
