from collections import Counter
from pathlib import Path

from slidelight.api.arguments import chooses_recipe
from slidelight.cohorts.check import Check
from slidelight.cohorts.description import (
    columns_text,
    patient_examples,
    patients_text,
    reading_report,
    slides_by_patient,
)
from slidelight.cohorts.problems import Severity
from slidelight.core.errors import CohortError, FileError
from slidelight.core.text import counted
from slidelight.workflows.check import check_cohort
from slidelight_app.cli.cohort_options import DEFAULT_LABELS, Labels
from slidelight_app.cli.options import DEFAULT_READING, Json, Reading
from slidelight_app.cli.output import job, print_json, say, show, show_fields

PREFIXES = {Severity.FATAL: "Cannot train", Severity.FAILED: "Left out", Severity.WARNING: "Warning"}


def command(
    cohort: Path, /, *, labels: Labels = DEFAULT_LABELS, reading: Reading = DEFAULT_READING, json: Json = False
) -> int:
    """Show what training would use, and what is wrong with it. Nothing is embedded.

    Parameters
    ----------
    cohort
        A folder with one subfolder of slides for each class or, with --labels, any folder of inputs.
    """
    try:
        labelled = labels.cohort(cohort, reading.slide_mpp)
    except (CohortError, FileError) as error:
        if not json:
            raise
        say(str(error))
        print_json({"slides": [], "problems": [str(error)], "trainable": False, "error": str(error)})
        return 1
    with job(reading) as (worker, progress):
        recipe = reading.recipe() if chooses_recipe(vars(reading)) else None
        check = check_cohort(labelled, recipe, runner=worker, progress=progress)
    if json:
        print_json(_report(check))
    else:
        _show(check)
    for problem in check.problems:
        say(f"{PREFIXES[problem.severity]}: {problem.message}")
    return int(bool(check.fatal or check.failures))


def say_check(check: Check) -> None:
    """Tell the user what a command that goes on from this check will use. Fatal problems come as its error."""
    for problem in check.problems:
        if problem.severity != Severity.FATAL:
            say(f"{PREFIXES[problem.severity]}: {problem.message}")
    if not check.fatal:
        say("\n".join([*_reading(check), check.cohort.task.description]))


def _reading(check: Check) -> list[str]:
    columns = columns_text(check.cohort)
    examples = [f"  {example}" for example in patient_examples(check.cohort)]
    return [*([f"Columns: {columns}."] if columns else []), patients_text(check.cohort), *examples]


def _show(check: Check) -> None:
    names = check.cohort.stratum_names
    slides = Counter(names)
    known = {name for name, sample in zip(names, check.cohort.samples, strict=True) if sample.patient}
    show_fields(
        {
            name: counted(slides[name], "slide")
            + (f" of {counted(check.patients[name], 'patient')}" if name in known else "")
            for name in check.cohort.classes or sorted(slides)
        }
    )
    show("\n".join(_reading(check)))
    show(check.cohort.task.description + ("" if check.fatal else " Ready to train."))


def _report(check: Check) -> dict[str, object]:
    cohort = check.cohort
    return {
        "slides": [
            {
                "slide": sample.source.name,
                "label": sample.label,
                "patient": sample.patient or sample.source.name,
                "patient_known": sample.patient is not None,
                "site": sample.site,
                "split": sample.split,
            }
            for sample in cohort.samples
        ],
        "patients": slides_by_patient(cohort),
        **reading_report(cohort),
        "problems": [problem.message for problem in check.problems],
        "findings": [{"severity": problem.severity, "slides": problem.slides} for problem in check.problems],
        "task": cohort.task.kind,
        "per_patient": cohort.per_patient,
        "covariates": cohort.covariates,
        "classes": cohort.classes,
        "negative": cohort.negative,
        "trainable": not check.fatal,
    }
