"""The results folder: predictions, folds, tables, plots and methods, with one page that a reviewer reads."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from slidelight.core.errors import UsageError
from slidelight.core.export_mark import EXPORT, MARK
from slidelight.core.groups import grouped
from slidelight.core.outputs import DEFAULT_GUARD, Guard, Kind
from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight.core.tables import TABLE, write_table
from slidelight.core.text import printable
from slidelight.exports.plot_files import plot_files
from slidelight.exports.study import figure_tables, slide_tables
from slidelight.exports.study.methods import (
    JOINED_BASELINE,
    limitations_of,
    methods_of,
    question_of,
    settings_table,
    summary_of,
)
from slidelight.exports.study.participants import participants_table
from slidelight.exports.study.results import Results
from slidelight.exports.study.summary import SUMMARY, SUMMARY_NAME, summary
from slidelight.exports.study.table import Table
from slidelight.results.result import RESEARCH_USE
from slidelight.training.command import PATIENTS_TABLE, SLIDES_TABLE

if TYPE_CHECKING:
    from slidelight.exports.study.drawing import Picture

INDEX, METHODS = "index.html", "methods.txt"
TABLES = (
    *("predictions", "patients", "folds", "excluded", "flow", "participants", "metrics", "differences"),
    *("repeats", "classes", "predictive_values", "probabilities", "risk_groups", "subgroups", "sites", "settings"),
    *("hazard_ratios", "calibration", "warnings"),
)
PICTURES = (
    *("flow", "roc", "confusion", "calibration", "precision_recall", "decision_curve", "kaplan_meier"),
    *("predicted_and_true", "models", "summary", "subgroups"),
)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _is_own_table(path: Path) -> bool:
    """A table has no room for a mark, so the folder's summary lists their digests."""
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        return bool(json.loads(path.with_name(SUMMARY_NAME).read_bytes())["tables"][path.name] == _digest(path))
    return TABLE.recognises(path)


OWN_TABLE = replace(TABLE, recognises=_is_own_table)


def folder_files(out: Path) -> dict[Path, Kind]:
    """Return every file that a results folder can hold."""
    exports = (out / INDEX, out / METHODS, *plot_files(out, PICTURES))
    workbooks = slide_tables.WORKBOOK, SLIDES_TABLE, PATIENTS_TABLE
    tables = (*(out / f"{name}.csv" for name in TABLES), *(out / name for name in workbooks))
    return dict.fromkeys(exports, EXPORT) | dict.fromkeys(tables, OWN_TABLE) | {out / SUMMARY_NAME: SUMMARY}


def check_folder(out: Path, guard: Guard, others: Iterable[Path] = ()) -> None:
    """Refuse, before long work, a folder that cannot be written, or in which a file of the user's would be replaced.

    `others` are the job's other outputs.
    """
    own = folder_files(out)
    taken = {path.resolve() for path in (out, *out.absolute().parents, *own)}
    if clash := next((path for path in others if path.resolve() in taken), None):
        raise UsageError(f"{clash}: the results folder needs this name too. Give the model a name of its own.")
    for kind, paths in grouped((kind, path) for path, kind in own.items()).items():
        guard.check_ahead(paths, kind)


def finished(results: Results, out: Path | None, guard: Guard, runner: Runner, progress: Progress) -> Results:
    """Work out any subgroups and write any folder, in a worker."""
    return runner.call(results_step, progress, results, out, guard) if out or results.asked.by else results


def results_step(
    progress: Progress, results: Results, out: Path | None = None, guard: Guard = DEFAULT_GUARD
) -> Results:
    """Return the results with their subgroups worked out. With `out`, write the folder there."""
    progress(0, "Writing the results" if out else "Measuring")
    shown = list(_shown_tables(results))
    if out is not None:
        _write(results, shown, out, guard, progress)
    return results


def _write(results: Results, shown: Sequence[Table], out: Path, guard: Guard, progress: Progress) -> None:
    from slidelight.exports.study.drawing import write_pictures

    check_folder(out, guard)
    listed = [*slide_tables.listing_tables(results), *slide_tables.label_tables(results)]
    for path, kind in folder_files(out).items():  # An interruption must not leave parts of two reports.
        guard.remove(path, kind)
    every_set = figure_tables.metrics_table({**results.sets, **results.site_sets}, results.titles)
    tables = {out / table.file: table for table in (*listed, *shown, every_set)}
    for path, table in tables.items():
        write_table(path, table.keys, (list(row.values()) for row in table.records()), guard, OWN_TABLE)
    with guard.writing(out / SUMMARY_NAME, SUMMARY) as draft:
        details = {"details": results.breakdown and results.breakdown.model_dump(), "notice": RESEARCH_USE}
        digests = {"tables": {path.name: _digest(path) for path in tables if path.name != slide_tables.WORKBOOK}}
        draft.write_text(json.dumps(summary(results) | details | digests, indent=1))
    progress(0.3, "Drawing the plots")
    pictures = write_pictures(results, out, guard)
    asked = {"by": list(results.asked.by), "prevalence": results.asked.prevalence}
    command = partial(results.study.command.text, out.absolute(), asked)
    repeating = "\n".join(filter(None, (results.study.command.first_step, "To repeat it:", command())))
    paragraphs = *methods_of(results), repeating, f"{MARK}. {RESEARCH_USE}"
    for name, text in {
        METHODS: "\n\n".join(paragraphs) + "\n",
        INDEX: _index(results, shown, listed, pictures, command(paths=False)),
    }.items():
        with guard.writing(out / name, EXPORT) as draft:
            draft.write_text(printable(text), encoding="utf-8")


def _shown_tables(results: Results) -> Iterator[Table]:
    yield slide_tables.flow_table(results)
    yield participants_table(results)
    if results.metrics:
        joined = JOINED_BASELINE * ({"image", "baseline"} <= results.differences.keys())
        notes = filter(None, (figure_tables.metrics_note(results.metrics), joined))
        yield figure_tables.metrics_table(results.sets, results.titles, " ".join(notes))
    yield from figure_tables.statistics_tables(results)
    if results.metrics and results.site_sets:
        yield figure_tables.sites_table(results.metrics, results.card.per_patient)
    yield settings_table(results)


def _index(
    results: Results, shown: Sequence[Table], listed: Sequence[Table], pictures: Sequence["Picture"], command: str
) -> str:
    """The page names no slide, patient or folder, so it can go to a reviewer as it is."""
    import jinja2

    study, template = results.study, files("slidelight_assets").joinpath("results.html").read_text("utf-8")
    naming = {table.file: table.title for table in listed}
    naming[METHODS] = "The methods as plain text, and the command with its files’ whole paths"
    others = {f"{own.name}.pdf": own.title for own in pictures if own.name == "summary"}
    (naming if results.evaluation else others)[SUMMARY_NAME] = "Every figure and curve, unrounded"
    job = "Evaluation" if results.evaluation else "Development and validation"
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(template).render(
        mark=MARK,
        title=f"{job} of a model that predicts {question_of(results.card)}",
        byline=f"Slidelight {study.versions.get('slidelight', '')}, {study.day}. {RESEARCH_USE}",
        summary=list(summary_of(results)),
        methods=methods_of(results),
        limitations=list(limitations_of(results)),
        warnings=len(study.warnings),
        tables={table.name: table for table in shown},
        pictures={picture.name: picture for picture in pictures},
        repeats=len(study.scored),
        command=command,
        first_step=study.command.first_step,
        naming=naming,
        others=others,
    )
