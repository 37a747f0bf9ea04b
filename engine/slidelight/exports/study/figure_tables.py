"""The tables of a model's figures. The first few need only its card, so a model from elsewhere has them too."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from slidelight.core.numbers import number_text
from slidelight.exports.study.results import Results
from slidelight.exports.study.table import Row, Table
from slidelight.models.model import Validation
from slidelight.tasks.classification.metrics import FINDING_TITLES, ClassificationBreakdown
from slidelight.tasks.difference import Difference, p_text
from slidelight.tasks.kinds import AnyBreakdown
from slidelight.tasks.metrics import BOTH, Metrics
from slidelight.tasks.numeric.metrics import COVERAGE, OrdinalBreakdown, RegressionBreakdown
from slidelight.tasks.survival.metrics import HIGHER_RISK, SurvivalBreakdown, SurvivalMetrics
from slidelight.training.slopes import exact_curves

RIVALS = {
    "baseline": "the mean-feature baseline",
    "clinical": "the clinical columns alone",
    "image": "the image alone",
    "other": "the other model",
}
INTERVALS = "In brackets are 95% intervals."
HAZARD_RATIOS = {
    "risk": "The predicted risk, per standard deviation",
    "image": "The image’s risk alone, per standard deviation",
    "image_adjusted": "The same, adjusted for the clinical columns’ risk",
}


def metrics_table(sets: Mapping[str, Metrics], titles: Mapping[str, str], note: str = "") -> Table:
    labels = {"set": "", "count": "Number"} | _events_heading(titles)
    rows = [
        Row((name, own.count, _events(own))[: len(labels)], list(own.headlines().values()))
        for name, own in sets.items()
    ]
    return Table("metrics", "Performance", labels, rows, titles, f"{INTERVALS} {note}".strip())


def sites_table(metrics: AnyBreakdown, per_patient: bool) -> Table:
    table = metrics_table(metrics.site_sets, metrics.slides.TITLES)
    labels = {**table.labels, "count": "Patients" if per_patient else "Slides"}
    return replace(table, name="sites", title="By site", labels=labels)


def _events_heading(titles: Mapping[str, str]) -> dict[str, str]:
    return {"events": "Events"} if titles == SurvivalMetrics.TITLES else {}


def _events(metrics: Metrics | None) -> int | None:
    return metrics.events if isinstance(metrics, SurvivalMetrics) else None


def metrics_note(metrics: AnyBreakdown) -> str:
    """Say what is needed to read the figures, such as which class the sensitivity is of."""
    if isinstance(metrics, RegressionBreakdown):
        guessing = number_text(metrics.slides.guessing_mae, metrics.slides.guessing_mae / 10)
        return (
            f"Always answering with the median has a mean absolute error of {guessing}. The predictions’ "
            f"{COVERAGE:.0%} intervals held {metrics.slides.coverage:.0%} of the true values."
        )
    if isinstance(metrics, OrdinalBreakdown):
        return f"Of the calls, {metrics.slides.within_one:.0%} were right or one class out."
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


def differences_table(results: Results) -> Table:
    model = BOTH if results.card.clinical else "The model"
    rows = [Row([model, RIVALS[rival].capitalize()], [own]) for rival, own in results.differences.items()]
    if own := results.image_over_clinical:
        rows.append(Row([RIVALS[name].capitalize() for name in ("image", "clinical")], [own]))
    figures = {"difference": f"Difference in {in_a_sentence(results.chief[1])}"}
    note = "The first’s figure less the second’s, on the same slides. An interval around 0 does not show them equal."
    return Table("differences", "Paired differences", {"model": "Model", "against": "Against"}, rows, figures, note)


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
        labels | {"prevalence": "Prevalence", "prevalence_from": "As in"},
        [
            Row([*names, share, origin], own.predictive_values(share))
            for names, own in findings
            for origin, share in {"this cohort": own.prevalence, "the stated population": prevalence}.items()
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
    curves, ratios = (
        exact_curves(results.card.task, results.study.counted[0]),
        {HIGHER_RISK: results.slopes["higher_risk"]},
    )
    rows = [
        Row([name.capitalize(), own.count, own.events, time_text(own.median)], [ratios.get(name)])
        for name, own in curves.items()
    ]
    labels = {"group": "Group", "patients": "Patients", "events": "Events", "median": "Median time to the event"}
    note = "The ratio is Cox’s, against the lower group, with its 95% interval."
    note += "" if (p := metrics.patients.log_rank_p) is None else f" By the log-rank test, {p_text(p)}."
    return Table("risk_groups", "Risk groups", labels, rows, {"hazard_ratio": "Hazard ratio"}, note)


def _hazard_ratios_table(results: Results) -> Table:
    rows = [Row([title], [results.slopes[name]]) for name, title in HAZARD_RATIOS.items() if name in results.slopes]
    note = f"{INTERVALS} Each row is a Cox regression of its own."
    return Table("hazard_ratios", "Hazard ratios", {"of": ""}, rows, {"hazard_ratio": "Hazard ratio"}, note)


def time_text(time: float | None) -> str:
    return "not reached" if time is None else f"{time:.6g}"


def _calibration_table(results: Results) -> Table:
    figures = {key: title for key, title in FINDING_TITLES.items() if key in results.slopes}
    note = "The ideal slope is 1: under that, predictions are too extreme."
    if "calibration_intercept" in figures:
        note += " The ideal intercept is 0: under that, they are too high."
    rows = [Row([], [results.slopes[key] for key in figures])] if figures else []
    return Table("calibration", "Calibration", {}, rows, figures, note)


def subgroups_table(results: Results) -> Table:
    unit = "Patients" if any(member.patient for member in results.study.members) else "Slides"
    labels = {"column": "Column", "group": "Group", "patients": unit} | _events_heading(results.titles)
    rows = [
        Row(
            (own.column, own.name, own.patients, _events(own.metrics))[: len(labels)],
            [*(own.metrics.headlines() if own.metrics else dict.fromkeys(results.titles)).values(), own.against_rest],
            own.remark,
        )
        for own in results.subgroups
    ]
    figures = {**results.titles, "difference": f"{results.chief[1]} against the other groups"}
    note = (
        "A group is set against the mean of its column’s other groups. The p-values are not corrected, so about one "
        "group in twenty differs by chance."
    )
    return Table("subgroups", "By subgroup", labels, rows, figures, f"{INTERVALS} {note}")


def statistics_tables(results: Results) -> list[Table]:
    """Return every table that goes beyond the headline metrics, and that has rows."""
    if (metrics := results.metrics) is None:
        return []
    own = None if results.evaluation else results.card.validation
    tables = [
        differences_table(results),
        *([repeats_table(own)] if own else []),
        *task_tables(metrics, results.asked.prevalence),
        *([risk_groups_table(results, metrics)] if isinstance(metrics, SurvivalBreakdown) else []),
        _hazard_ratios_table(results),
        _calibration_table(results),
        subgroups_table(results),
    ]
    return [table for table in tables if table.rows]
