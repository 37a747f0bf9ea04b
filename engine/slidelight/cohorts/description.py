"""How a cohort was read, in words and as data: its table's columns, its patients and what was left out."""

from slidelight.cohorts.cohort import Cohort, label_key
from slidelight.core.groups import grouped
from slidelight.core.text import counted, listed

EXAMPLES = 2


def slides_by_patient(cohort: Cohort) -> dict[str, list[str]]:
    """Return the names of each known patient's slides."""
    patients = grouped((label_key(sample.patient), sample) for sample in cohort.samples if sample.patient)
    return {str(own[0].patient): [sample.source.name for sample in own] for own in patients.values()}


def columns_text(cohort: Cohort) -> str:
    """Name the column that was used for each role. It is empty for class folders."""
    columns = dict(_columns(cohort))
    if cohort.task.kind == "survival" and (ending := columns.pop("label", None)) and "censored" not in columns:
        columns["event"] = ending
    if "patient" in columns and columns["patient"] == columns.get("slide"):
        del columns["slide"]
    return ", ".join(f'{role} "{title}"' for role, title in columns.items())


def event_text(cohort: Cohort) -> str:
    """Say which values were taken for the event. It is empty except for survival."""
    if (task := cohort.task).kind != "survival":
        return ""
    values = " or ".join(f'"{value}"' for value in task.event_values)
    return f'{values} in "{task.event_column}"'


def patients_text(cohort: Cohort) -> str:
    """Say how many patients there are, and how they are known."""
    patients = slides_by_patient(cohort)
    if not patients:
        return "No patients are known."
    known = sum(map(len, patients.values()))
    origins = " and ".join(f"the {origin}" for origin in cohort.patients_from)
    text = f"{counted(known, 'slide')} of {counted(len(patients), 'patient')}" + (origins and f", from {origins}")
    unknown = len(cohort.samples) - known
    text += ". Each label is the patient's, so their slides are learnt as one" * (
        cohort.per_patient and known > len(patients)
    )
    return f"{text}." + (f" No patient is known for {counted(unknown, 'slide')}." if unknown else "")


def patient_examples(cohort: Cohort) -> list[str]:
    """Show the patients with the most slides, where a wrong grouping would be plainest."""
    largest = sorted(slides_by_patient(cohort).items(), key=lambda patient: -len(patient[1]))[:EXAMPLES]
    return [f"{patient}: {listed(slides)}" for patient, slides in largest if len(slides) > 1]


def reading_report(cohort: Cohort) -> dict[str, object]:
    """Return the keys that the JSON of every command with a cohort shares."""
    return {
        "columns": _columns(cohort),
        "patients_from": cohort.patients_from,
        "left_out": {cause: [sample.source.name for sample in samples] for cause, samples in cohort.left_out.items()},
    }


def _columns(cohort: Cohort) -> dict[str, str]:
    return cohort.columns.chosen if cohort.columns else {}
