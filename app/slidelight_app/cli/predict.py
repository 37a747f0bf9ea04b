from pathlib import Path

from slidelight.api.labels import samples_of
from slidelight.bags.sources import Source
from slidelight.core.text import printable
from slidelight.exports.prediction_folder import save_patients, save_predictions
from slidelight.exports.prediction_table import PredictionRow
from slidelight.models.file import load_model
from slidelight.results.regions import region_rows
from slidelight.results.result import RESEARCH_USE, Result
from slidelight.running.batch import Outcome
from slidelight.tasks.prediction import Prediction, Status
from slidelight.workflows.patients import Patients
from slidelight.workflows.predict import predict
from slidelight_app.cli.cohort_options import NO_TABLE, PatientTable
from slidelight_app.cli.options import DEFAULT_READING, Json, Overwrite, Reading
from slidelight_app.cli.output import job, print_json, say, show


def command(
    model: Path,
    input: Path,
    /,
    *,
    out: Path,
    anonymise: bool = False,
    table: PatientTable = NO_TABLE,
    reading: Reading = DEFAULT_READING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Apply a model to slides, and write OUT/predictions.csv and OUT/NAME.h5.

    Where a patient has several slides, it also writes OUT/patient_predictions.csv.
    A table gives each slide's patient and, for a model that takes them, their covariates.

    Parameters
    ----------
    model
        A model file.
    input
        A slide, a feature file, or a folder to search.
    out
        The folder to write to. An earlier table there goes, and so do the results of any other model.
    anonymise
        In OUT, replace each slide's name with a code. The key is printed.
    """
    loaded = load_model(model)
    samples = samples_of(input, table.given | {"slide_mpp": reading.slide_mpp}, loaded.card)
    sources = [sample.source for sample in samples]
    reading.require_agreement(loaded.card.recipe)
    regions: dict[Source, object] = {}

    def with_regions(outcome: Outcome[Result]) -> Outcome[Result]:
        regions[outcome.source] = region_rows(outcome.value) if outcome.value else []
        return outcome

    with job(reading) as (worker, progress):
        outcomes = predict(
            loaded, sources, precision=reading.precision, device=reading.device, runner=worker, progress=progress
        )
        guard = reading.guard(overwrite, model, table.labels, table.slide_table)
        patients = Patients(loaded, samples, reading.precision, worker)
        outcomes = patients.with_covariates(map(with_regions, outcomes) if json else outcomes)
        saved = save_predictions(loaded, sources, outcomes, out, anonymous=anonymise, guard=guard)
        answers = patients.answers(progress)
    if len(answers) < len(samples):
        save_patients(loaded, answers, [one.row for one in saved], out, anonymous=anonymise, guard=guard)
    if json:
        facts = {"task": loaded.card.task.kind, "classes": loaded.card.classes}
        slides = [facts_of(one.row) | {"regions": regions[one.row.source]} for one in saved]
        print_json(facts | {"slides": slides, "patients": [one.plain() for one in answers]})
    else:
        for one in saved:
            name = one.row.source.name + f" = {one.row.code}" * anonymise
            show(
                printable(
                    "\n    ".join([f"{name}: {one.summary}", *(one.row.prediction.notes if one.row.prediction else ())])
                )
            )
        for answer in (answer for answer in answers if len(answer.slides) > 1):
            summary = answer.status if answer.status == Status.FAILED else answer.summary
            show(printable(f"Patient {answer.patient}, from {len(answer.slides)} slides: {summary}"))
        say(RESEARCH_USE)
    return int(any(one.row.error for one in saved))


def facts_of(row: PredictionRow) -> dict[str, object]:
    prediction = row.prediction or Prediction(Status.FAILED)
    return {"slide": row.source.name, **prediction.plain(), "error": row.error, "code": row.code}
