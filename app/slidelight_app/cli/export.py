from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from slidelight.api.arguments import sources_of
from slidelight.api.labels import samples_of
from slidelight.bags.origins import origin_of
from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import Sample
from slidelight.core.errors import UsageError
from slidelight.core.files import has_suffix
from slidelight.core.outputs import Guard
from slidelight.core.tables import TABLE, WRITTEN_TABLES, write_table
from slidelight.core.text import printable
from slidelight.exports.formats import FORMATS, GEOJSON, format_of
from slidelight.exports.options import ExportOptions
from slidelight.exports.prediction_folder import row_of, with_reviews
from slidelight.exports.prediction_table import prediction_table
from slidelight.models.file import load_model
from slidelight.models.model import Model
from slidelight.reviews.database import ReviewsError
from slidelight.reviews.store import check_reviews
from slidelight.running.batch import each_source
from slidelight.slides.formats import SLIDE_SUFFIXES
from slidelight.workflows.export import (
    Analyse,
    Background,
    check_export,
    export,
    export_each,
    export_model,
    needs_result,
    reviewed_rows,
)
from slidelight.workflows.patients import Patients
from slidelight.workflows.review import reviewed_result_step
from slidelight_app.cli.cohort_options import NO_TABLE, PatientTable
from slidelight_app.cli.export_options import DEFAULT_CONTENTS, Contents
from slidelight_app.cli.options import DEFAULT_READING, Json, Overwrite, Reading
from slidelight_app.cli.output import job, print_json, say, show
from slidelight_app.cli.predict import facts_of

Report = dict[str, object]


def command(
    model: Path,
    input: Path | None = None,
    /,
    *,
    out: Path,
    format: str | None = None,
    slide: Path | None = None,
    contents: Contents = DEFAULT_CONTENTS,
    table: PatientTable = NO_TABLE,
    reading: Reading = DEFAULT_READING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Save a slide's picture, regions, outlines or report; a table of predictions; or a model's report.

    Parameters
    ----------
    model
        A model file. Leave it out to export a slide with only your own outlines and reviews.
    input
        A slide, a feature file, or a folder to search. Leave it out for the model's own PDF.
    out
        A file ending in .png, .jpg, .ome.tif, .pdf, .geojson, .xml (ASAP), .dcm, .csv or .xlsx. With --format, a
        folder.
    format
        Write one file for each slide into OUT: png, jpg, ome.tif, pdf, geojson, xml or dcm.
    slide
        The slide behind a feature file, to draw the heatmap on.
    """
    is_slide = input is None and (model.is_dir() or has_suffix(model, SLIDE_SUFFIXES))
    options, loaded = contents.options(), None if is_slide else load_model(model)
    card = loaded.card if loaded else None
    if card:
        options.require_class_in(card.task.columns)
        reading.require_agreement(card.recipe)
    guard = reading.guard(overwrite, model, table.labels, table.slide_table).with_inputs([slide])
    samples = samples_of(input, table.given | {"slide_mpp": reading.slide_mpp}, card) if card and input else []
    sources = sources_of(model, reading.slide_mpp, None) if is_slide else [one.source for one in samples]
    analyse = _analysis(loaded, reading, samples) if loaded else None
    background = Background(card, model.stem if card else "", slide)
    try:
        check_reviews()
    except ReviewsError as error:  # The predictions are still exported.
        say(str(error))
    if loaded and not sources:
        with job() as (worker, progress):
            export_model(loaded, model.stem, out, guard=guard, runner=worker, progress=progress)
        slides = []
    elif format is not None:
        slides = _each(analyse, sources, out, format, options, background, reading, guard)
    elif has_suffix(out, WRITTEN_TABLES):
        slides = _table(loaded, samples, sources, out, options, reading, guard)
    else:
        slides = [_one(analyse, sources, out, options, background, reading, guard)]
    if json:
        print_json({"out": out, "slides": slides})
    elif not (slides and all(one["error"] for one in slides)):
        coded = [f"{one['slide']} = {one['code']}" for one in slides if options.anonymous and one.get("code")]
        show(printable("\n".join([*coded, str(out)])))
    return int(any(one["error"] for one in slides))


def _one(
    analyse: Analyse | None,
    sources: list[Source],
    out: Path,
    options: ExportOptions,
    background: Background,
    reading: Reading,
    guard: Guard,
) -> Report:
    source, *others = sources
    check_export(source, out, options, background, guard)
    if others:
        raise UsageError(
            f"There are {len(sources):,} slides, and {out} can hold one. For a file for each, give a folder as --out, "
            f"with --format {format_of(out, options).suffix[1:]}."
        )
    if analyse is None or not needs_result(source, format_of(out, options), options):
        with job() as (worker, progress):
            export(source, None, out, options, background, guard=guard, runner=worker, progress=progress)
        return {"slide": source.name, "out": out, "error": None}
    with job(reading) as (worker, progress):
        outcome = next(each_source(analyse, sources, worker, progress.part(0, 0.7)))
        if result := outcome.value:
            export(
                source,
                result,
                out,
                options,
                background,
                guard=guard,
                runner=worker,
                progress=progress.part(0.7, 1, "Exporting"),
            )
            say(printable("\n".join([f"{source.name}: {result.summary}", *result.notes])))
            if format_of(out, options) == GEOJSON and not (
                source.kind == "slide" or background.slide or origin_of(source).bounds
            ):
                say("If this is an MRXS or SCN slide, add --slide, or QuPath will misplace the outlines.")
    return facts_of(row_of(outcome))


def _each(
    analyse: Analyse | None,
    sources: list[Source],
    folder: Path,
    suffix: str,
    options: ExportOptions,
    background: Background,
    reading: Reading,
    guard: Guard,
) -> list[Report]:
    format = next((format for format in FORMATS if f".{suffix.lower().lstrip('.')}" in format.suffixes), None)
    if format is None:
        raise UsageError(f"--format is one of {', '.join(format.suffix[1:] for format in FORMATS)}.")
    if background.slide:
        raise UsageError("--slide goes with one feature file, and without --format.")
    with job(reading) as (worker, progress):
        outcomes = export_each(
            analyse, sources, folder, format, options, background, guard=guard, runner=worker, progress=progress
        )
    return [
        {"slide": one.source.name, "out": one.value, "error": one.error}
        | ({"code": one.value.name.removesuffix(format.suffix)} if options.anonymous and one.value else {})
        for one in outcomes
    ]


def _table(
    model: Model | None,
    samples: list[Sample],
    sources: list[Source],
    out: Path,
    options: ExportOptions,
    reading: Reading,
    guard: Guard,
) -> list[Report]:
    guard.with_inputs(source.path for source in sources).check_ahead([out], TABLE)
    with job(reading) as (worker, progress):
        if model:
            patients = Patients(model, samples, reading.precision, worker, within_outlines=True)
            outcomes = patients.with_covariates(each_source(_analysis(model, reading), sources, worker, progress))
            rows = [with_reviews(row_of(one), model) for one in outcomes]
            answers = patients.answers(progress) if model.card.answers_for_patients else []
            of_slide = {name: answer for answer in answers if len(answer.slides) > 1 for name in answer.slides}
            rows = [replace(row, patient=of_slide.get(row.source.name)) for row in rows]
        else:
            rows = reviewed_rows(sources, worker, progress)
    write_table(
        out,
        *prediction_table(model.card.task.number_columns if model else (), rows, anonymous=options.anonymous),
        guard,
    )
    return [facts_of(row) for row in rows]


def _analysis(model: Model, reading: Reading, samples: Sequence[Sample] = ()) -> Analyse:
    cells = {one.source.path: one.columns for one in samples if one.columns and model.card.clinical}
    return partial(reviewed_result_step, model=model, precision=reading.precision, device=reading.device, cells=cells)
