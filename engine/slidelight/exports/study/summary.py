"""A study's figures as JSON: what `evaluate` prints, and what a results folder holds."""

import json
from contextlib import suppress
from pathlib import Path

from slidelight.cohorts.problems import Severity
from slidelight.core.outputs import Kind
from slidelight.evaluation.external_validation import Evaluation
from slidelight.exports.study.figure_tables import statistics_tables
from slidelight.exports.study.results import Results
from slidelight.models.model import Validation
from slidelight.tasks.classification.metrics import ClassificationBreakdown
from slidelight.tasks.kinds import AnyBreakdown

SUMMARY_NAME = "metrics.json"
SAID_ELSEWHERE = ("differences", "risk_groups", "classes", "calibration")


def _is_summary(path: Path) -> bool:
    with suppress(ValueError, TypeError, RecursionError):
        return {"classes", "counts", "slides", "notice"} <= set(json.loads(path.read_bytes()))
    return False


SUMMARY = Kind("an evaluation as Slidelight wrote it", _is_summary, editable=True)


def summary(results: Results) -> dict[str, object]:
    """Return the chief figures as bare numbers at the top, and every other set of figures below them."""
    card = results.card
    if results.evaluation:
        return {"classes": card.classes} | _of_evaluation(results.evaluation, results) | statistics(results)
    assert card.validation is not None
    counts = {step.title: step.slides for step in results.flow}
    return {"classes": card.classes, "counts": counts} | cross_validation(card.validation) | statistics(results)


def cross_validation(validation: Validation) -> dict[str, object]:
    def plain(metrics: AnyBreakdown) -> dict[str, object]:
        sites = {name: figures.plain() for name, figures in metrics.sites.items()}
        both = {"slides": metrics.slides.plain(), "patients": metrics.patients.plain(), "sites": sites}
        return _top(metrics, validation.per_patient) | both

    rivals = {"baseline": validation.baseline, "image": validation.image, "clinical": validation.clinical}
    return {
        **plain(validation.metrics),
        "scheme": validation.scheme,
        "split_by": validation.split_by,
        **{name: own and plain(own) for name, own in rivals.items()},
        "differences": {name: own.model_dump() for name, own in validation.differences.items()},
    }


def statistics(results: Results) -> dict[str, object]:
    """Return the rows of the further tables and, where one finding is the chief one, its figures as bare numbers."""
    plain: dict[str, object] = {}
    if isinstance(metrics := results.metrics, ClassificationBreakdown):
        findings, prevalence = list(metrics.slides.findings.values()), results.asked.prevalence
        if findings and (metrics.negative is not None or len(metrics.classes) == 2):
            plain["prevalence"] = prevalence or findings[0].prevalence
            plain |= {key: own and own.value for key, own in findings[0].estimates(prevalence).items()}
    tables = {own.name: own.records(None) for own in statistics_tables(results)}
    plain |= next(iter(tables.get("calibration", [])), {})
    if groups := tables.get("risk_groups"):
        plain |= {key: value for key, value in groups[-1].items() if key.startswith("hazard_ratio")}
    return plain | {name: rows for name, rows in tables.items() if name not in SAID_ELSEWHERE}


def _top(metrics: AnyBreakdown, per_patient: bool) -> dict[str, object]:
    """A classifier's figures at the top are always by slide. Any other's are by patient, where the label is theirs."""
    return (
        metrics.patients if per_patient and not isinstance(metrics, ClassificationBreakdown) else metrics.slides
    ).plain()


def _of_evaluation(evaluation: Evaluation, results: Results) -> dict[str, object]:
    metrics, localised, per_patient = evaluation.metrics, evaluation.localised, evaluation.card.per_patient
    others = {"without_uncertain": evaluation.confident, "with_unfamiliar": evaluation.forced}
    others |= {name: evaluation.alone.get(name) for name in ("image", "clinical")}
    return {
        **(_top(metrics, per_patient) if metrics else dict.fromkeys(results.titles)),
        "counts": evaluation.counts,
        "by_patient": metrics and metrics.patients.plain(),
        "by_site": metrics and {site: figures.plain() for site, figures in metrics.sites.items()},
        **{name: own and _top(own, per_patient) for name, own in others.items()},
        "paired": evaluation.paired and {name: _top(own, per_patient) for name, own in evaluation.paired.items()},
        "differences": {name: own.model_dump() for name, own in evaluation.differences.items()},
        "localisation": localised and localised.plain(),
        "problems": [problem.message for problem in evaluation.problems if problem.severity != Severity.FAILED],
        "errors": [f"{error.path.name}: {error.cause}" for error in evaluation.failures],
        "slides": [slide.plain() for slide in evaluation.slides],
    }
