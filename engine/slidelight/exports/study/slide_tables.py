"""The tables of who took part: their flow, and each slide's fold and prediction."""

from collections.abc import Iterable, Iterator, Sequence

from slidelight.core.text import counted
from slidelight.exports.study.flow import reason_for
from slidelight.exports.study.results import Results
from slidelight.exports.study.table import Label, Row, Table
from slidelight.tasks.numeric.regression import Regression
from slidelight.tasks.prediction import Prediction, Status
from slidelight.tasks.survival.task import Survival
from slidelight.tasks.task import Task
from slidelight.training.command import PATIENTS_TABLE, SLIDES_TABLE
from slidelight.training.scored_slides import ScoredSlide
from slidelight.training.study import UNUSABLE, Study

Record = dict[str, Label]
WORKBOOK = "predictions.xlsx"


def flow_table(results: Results) -> Table:
    labels = {"step": "Step", "slides": "Slides", "patients": "Patients"}
    labels |= {"without_patient": "Slides of no known patient"} if results.flow[0].without_patient else {}
    rows = []
    for step in results.flow:
        counts = (step.slides, step.patients, step.without_patient)[: len(labels) - 1]
        rows.append(Row([step.title, *(-count if step.leaves else count for count in counts)]))
    absent = len(results.study.absent)
    note = "A patient is counted as leaving with their last slide."
    note += f" Besides these, {counted(absent, 'row')} of the table had no slide." * bool(absent)
    return Table("flow", "Flow of slides and patients", labels, rows, note=note)


def listing_tables(results: Results) -> Iterator[Table]:
    """Yield the tables that name slides or patients, and that have rows."""
    study, unseen = results.study, "" if results.evaluation else ", made without learning from the patient"
    predictions, first = list(_slide_rows(results)), " for the first repeat" * (len(study.scored) > 1)
    listings: dict[tuple[str, str], Iterable[Record]] = {
        ("predictions", f"Each slide’s prediction{unseen}"): predictions,
        (WORKBOOK, f"The same{first}, with names such as 007 kept as text"): predictions[: len(study.scored[0])],
        ("patients", "Each patient’s, as the figures by patient count it"): _patient_rows(results),
        ("folds", "The fold that held out each slide"): (
            {"slide": m.name, "patient": m.patient, "site": m.site, "repeat": repeat, "fold": fold or "test"}
            for m in study.members
            for repeat, fold in enumerate(m.folds, 1)
        ),
        ("excluded", "Each slide that was left out, and why"): _excluded_rows(study),
        ("warnings", "What the check of the cohort said"): ({"warning": own} for own in study.warnings),
    }
    return (_table(*names, records) for names, rows in listings.items() if (records := list(rows)))


def label_tables(results: Results) -> Iterator[Table]:
    """Yield the labels as they were used, where the command that repeats the run needs them."""
    study, task, roles = results.study, results.card.task, results.study.own_columns
    if not study.command.needs_tables:
        return
    rows: list[Record] = []
    for m in (member for member in study.members if member.left_out in ("", UNUSABLE, *Status)):
        cells: Record = {"slide": m.name, "label": m.label, "patient": m.patient, "site": m.site, "split": m.split}
        cells |= {role: str(value) for role, value in _outcome(task, m.label).items()}
        others = {column: m.columns.get(column, "") for column in (*results.covariates, *results.asked.by)}
        rows.append(
            {heading: cells[role] for role, heading in roles.items()}
            | {column: cell for column, cell in others.items() if column not in roles.values()}
        )
    if study.command.options["labels"] == PATIENTS_TABLE:
        patients = {row["patient"]: {key: row[key] for key in row if key not in ("slide", "split")} for row in rows}
        yield _table(PATIENTS_TABLE, "The labels as they were used", list(patients.values()))
        rows = [{key: row[key] for key in row if key in ("slide", "patient", "split")} for row in rows]
    yield _table(SLIDES_TABLE, "The slides as they were used", rows)


def _table(name: str, title: str, records: Sequence[Record]) -> Table:
    """A risk has an interval only from several networks, so held-out slides leave those columns out."""
    empty = {key for key in records[0] if key.endswith(("low", "high")) and all(own[key] is None for own in records)}
    keys = [key for key in records[0] if key not in empty or "probability_" in key]
    return Table(name, title, {key: key for key in keys}, [Row([record[key] for key in keys]) for record in records])


def _excluded_rows(study: Study) -> Iterator[Record]:
    for m in (member for member in study.members if member.left_out):
        yield {"slide": m.name, "patient": m.patient, "reason": reason_for(m.left_out), "error": m.error}
    for name in study.absent:
        yield {"slide": name, "patient": None, "reason": "A row of the table with no slide", "error": ""}


def _slide_rows(results: Results) -> Iterator[Record]:
    task, cells = results.card.task, {member.name: member.columns for member in results.study.members}
    rivals = dict.fromkeys(name for one in results.study.scored[0] for name in one.rivals)
    for repeat, slides in enumerate(results.study.scored, 1):
        for one in slides:
            row: Record = {"slide": one.name, "label": one.label, "patient": one.patient, "site": one.site}
            row |= {"status": one.status.value} | _answer(task, one) | _outcome(task, one.label)
            row |= _place(results, one, repeat)
            for name in rivals:
                row |= {f"{name}_{key}": value for key, value in _answer(task, one.rivals.get(name)).items()}
            yield row | {f"by_{name}": cells[one.name].get(name) for name in results.asked.by} | {"error": one.error}


def _patient_rows(results: Results) -> Iterator[Record]:
    task = results.card.task
    for repeat, slides in enumerate(results.study.scored, 1):
        for one in slides:
            if one.of_patient and one.patient_label is not None:
                row: Record = {"patient": one.patient or one.name, "label": one.patient_label, "site": one.site}
                row |= _answer(task, one.of_patient) | _outcome(task, one.patient_label)
                yield row | _place(results, one, repeat)


def _place(results: Results, one: ScoredSlide, repeat: int) -> Record:
    """Rows with the same `cluster` are resampled together."""
    return ({} if results.evaluation else {"repeat": repeat, "fold": one.fold or "test"}) | {"cluster": one.group}


def _answer(task: Task, own: Prediction | None) -> Record:
    """A number's call is only its value as text."""
    numbers, call = (own.numbers(), own.prediction) if own else ({}, None)
    answer: Record = {"prediction": numbers.get("value") if call and isinstance(task, Regression) else call}
    return answer | {key: numbers.get(key) for key in task.number_columns}


def _outcome(task: Task, label: str) -> Record:
    """Return a label that is no class as numbers."""
    if isinstance(task, Survival):
        time, event = task.targets([label])[0].tolist()
        return {"time": time, "event": int(event)}
    return {"label": float(label)} if isinstance(task, Regression) else {}
