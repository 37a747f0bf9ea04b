"""The command that repeats a job, whether the command line, the library or the window started it."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from slidelight.bags.recipe import Recipe
from slidelight.cohorts.cohort import Cohort
from slidelight.cohorts.labelling import Labelling
from slidelight.cohorts.missing import is_missing
from slidelight.core.in_memory import InMemory
from slidelight.models.settings import PRESETS, Settings

REPEATED = "repeated"
"""The name of the new outputs, so that they replace none of the first run's."""
SLIDES_TABLE, PATIENTS_TABLE = "cohort.xlsx", "cohort_patients.xlsx"
"""In the results folder, where the labels were edited or came from no file."""
FILE_OPTIONS = "labels", "slide_table", "against", "annotations"
OPTIONS = {
    *("method", "context_mpp", "context_encoder", "rate", "decay", "epochs", "patience", "folds", "repeats"),
    *("by_site", "by_patient", "sensitivity", "test_share", "tile_share", "tile_count"),
}
"""The settings that the command line can change."""


class Command(BaseModel, frozen=True):
    job: str
    inputs: tuple[str, ...]
    options: dict[str, Any]
    """The library's keywords. Each is also an option of the command line."""
    settings: dict[str, Any] | None = None
    needs_tables: bool = False
    of_arrays: bool = False

    @property
    def first_step(self) -> str:
        """What has to be done before it can run, if anything."""
        saving = f"First save each array as a feature file, named as in {SLIDES_TABLE}"
        return f"{saving}, and give their folder for {Path(self.inputs[-1]).name}." if self.of_arrays else ""

    def text(self, folder: Path, more: Mapping[str, Any], *, paths: bool = True) -> str:
        """Return it for a shell. `folder` holds any tables that it needs. Without `paths`, files have only names."""
        options = {name: value for name, value in {**self.options, **more}.items() if value not in (None, (), [], {})}
        if self.needs_tables:
            options |= {name: str(folder / options[name]) for name in ("labels", "slide_table") if name in options}
        inputs = self.inputs if paths else [Path(own).name for own in self.inputs]
        if not paths:
            options |= {name: Path(options[name]).name for name in FILE_OPTIONS if name in options}
        options |= {"out": f"{REPEATED}.slidelight", "report": REPEATED} if self.job == "train" else {"out": REPEATED}
        if (learning := _as_options(Settings(**self.settings)) if self.settings else {}) is None:
            # Only the library has some of these settings.
            settings = ", ".join(f"{name}={value!r}" for name, value in (self.settings or {}).items())
            arguments = ", ".join([*map(repr, inputs), *(f"{name}={value!r}" for name, value in options.items())])
            words = [
                "python",
                "-c",
                f"import slidelight as s; s.{self.job}({arguments}, settings=s.Settings({settings}))",
            ]
        else:
            words = ["slidelight", self.job, *inputs, *_words(options | learning)]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def command_for(
    job: str, cohort: Cohort, options: Mapping[str, Any], settings: Settings | None = None, model: Path | None = None
) -> Command:
    """`options` are the job's own keywords. Those of the labels come from the cohort."""
    labels = _of_labelling(cohort.labelling) if cohort.labelling else _of_own_tables(cohort)
    scale = next((sample.source.slide_mpp for sample in cohort.samples), None)
    return Command(
        job=job,
        inputs=tuple(str(path.absolute()) for path in (model, cohort.path) if path),
        options={name: _plain(value) for name, value in {**labels, "slide_mpp": scale, **options}.items()},
        settings={name: value for name, value in asdict(settings).items() if name != "seed"} if settings else None,
        needs_tables=cohort.labelling is None,
        of_arrays=isinstance(cohort.path, InMemory),
    )


def recipe_options(recipe: Recipe) -> dict[str, Any]:
    precision = None if recipe.precision == "auto" else recipe.precision
    return {"encoder": recipe.encoder, "mpp": recipe.tiles.mpp, "tile": recipe.tiles.side_px, "precision": precision}


def _plain(value: object) -> object:
    return str(value.absolute()) if isinstance(value, Path) else list(value) if isinstance(value, tuple) else value


def _of_labelling(own: Labelling) -> dict[str, Any]:
    return {
        "labels": own.table,
        "slide_table": own.slide_table,
        "sheet": own.sheet,
        **{f"{role}_column": title for role, title in own.columns.items()},
        "task": None if own.usual else own.task,
        "order": own.order,
        "event_value": own.event_values,
        "covariates": own.covariates,
        "negative": own.negative,
        "merge": dict(own.merges),
        "patients_from_names": None if own.patients_from_names else False,
    }


def own_columns(cohort: Cohort) -> dict[str, str]:
    """Return the heading of each role in the tables that a results folder holds."""
    task, known = (
        cohort.task,
        (role for role in ("patient", "site", "split") if any(getattr(m, role) for m in cohort.samples)),
    )
    outcome = (
        {"time": task.target, "event": task.event_column}
        if task.kind == "survival"
        else {"label": task.target or "label"}
    )
    return {"slide": "slide", **outcome, **{role: role for role in known}}


def _of_own_tables(cohort: Cohort) -> dict[str, Any]:
    """Classes are learnt from one bag for each patient only where the table of labels lists patients."""
    task, by_patient = (
        cohort.task,
        cohort.per_patient and bool(cohort.classes) and all(m.patient for m in cohort.samples),
    )
    return {
        **({"labels": PATIENTS_TABLE, "slide_table": SLIDES_TABLE} if by_patient else {"labels": SLIDES_TABLE}),
        **{f"{role}_column": title for role, title in own_columns(cohort).items()},
        "task": task.kind,
        "order": task.classes if task.kind == "ordinal" else (),
        "event_value": ("1",) if task.kind == "survival" else (),
        "covariates": cohort.covariates,
        "negative": task.negative,
        "merge": {name: name for name in task.classes if is_missing(name)},
        "patients_from_names": False,
    }


def _as_options(settings: Settings) -> dict[str, Any] | None:
    """Return the fewest options that give these settings, from any preset, or None if none do."""
    found = []
    for name, preset in PRESETS.items():
        changed = {key: value for key, value in asdict(settings).items() if value != getattr(preset.settings, key)}
        if changed.keys() & {"tile_count", "tile_share"}:
            changed = {key: value for key, value in changed.items() if not key.startswith("tile_")}
            changed["sample"] = settings.sample
        elif not changed.keys() <= OPTIONS:
            continue
        if changed.keys() <= {*OPTIONS, "sample"} and not any(own is None or own is False for own in changed.values()):
            options = {"hold_out" if key == "test_share" else key: value for key, value in changed.items()}
            found.append(options if name == "default" else {"preset": name} | options)
    return min(found, key=len, default=None)


def _words(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = "--lesion" if name == "lesions" else f"--{'no-' * (value is False)}{name.replace('_', '-')}"
        if isinstance(value, bool):
            yield flag
            continue
        values: Sequence[object] = value if isinstance(value, list | tuple) else [value]
        for text in (f"{new}={old}" for old, new in value.items()) if name == "merge" else map(str, values):
            yield from [f"{flag}={text}"] if text.startswith("-") else [flag, text]
