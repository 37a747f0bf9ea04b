"""What the user changed about a cohort in the window, kept in the data folder until the same files are opened again."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, model_validator

from slidelight.cohorts.draft import Draft, Edits
from slidelight.cohorts.endpoints import Endpoint
from slidelight.cohorts.labelling import Labelling
from slidelight.core.errors import FileError
from slidelight.core.files import reading, replacing
from slidelight.core.home import data_folder


class KeptEdits(BaseModel, frozen=True):
    """The choices and edits for one folder with one source of labels."""

    version: Literal[2] = 2
    columns: dict[str, str] = {}
    """Of the slides, patients, sites and splits."""
    endpoints: tuple[Endpoint, ...] = ()
    covariates: tuple[str, ...] = ()
    sheet: str | None = None
    patients_from_names: bool = True
    edits: dict[str, Edits] = {}
    """By the sheet, the columns and the task, since moves between grades say nothing of diagnoses."""

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, stored: Any) -> Any:
        """Version 1 knew only classes, and kept their column among the others."""
        if not (isinstance(stored, dict) and stored.get("version") == 1):
            return stored
        columns = dict(stored.get("columns", {}))
        label = columns.pop("label", "")
        endpoints = [{"column": label}] if label or stored.get("edits") else []
        return stored | {"version": 2, "columns": columns, "endpoints": endpoints}

    def applied_to(self, labelling: Labelling) -> Labelling:
        choices = {"sheet", "columns", "covariates", "patients_from_names"}
        return replace(labelling, **self.model_dump(include=choices))

    def edited(self, fresh: Draft) -> Draft:
        return fresh.with_edits(self.edits.get(_key(fresh), Edits()))

    def updated(self, labelling: Labelling, endpoints: Sequence[Endpoint], drafts: Iterable[Draft]) -> "KeptEdits":
        """The edits of other endpoints stay, for when they are chosen again."""
        edits = self.edits | {_key(own): own.edits(self.edits.get(_key(own), Edits())) for own in drafts}
        return KeptEdits(
            columns=dict(labelling.columns),
            endpoints=tuple(endpoints),
            covariates=labelling.covariates,
            sheet=labelling.sheet,
            patients_from_names=labelling.patients_from_names,
            edits={key: own for key, own in edits.items() if own != Edits()},
        )


def _key(draft: Draft) -> str:
    cohort = draft.original
    own = Endpoint(task=cohort.task.kind).with_columns(cohort.columns)
    key = f"{(cohort.labelling and cohort.labelling.sheet) or ''}/{own.column}"
    return key if own.task == "classification" else json.dumps([key, own.task, own.event_column])


def edits_file(folder: Path, labelling: Labelling, purpose: Sequence[str] = ()) -> Path:
    """Return where a cohort's edits are kept. Each `purpose`, such as testing a model, has edits of its own."""
    paths = [path and str(path.resolve()) for path in (folder, labelling.table, labelling.slide_table)]
    key = hashlib.sha256(json.dumps([*paths, *purpose]).encode()).hexdigest()[:32]
    return data_folder("cohorts") / f"{key}.json"


def load_edits(file: Path) -> KeptEdits:
    with reading(file):
        if not file.exists():
            return KeptEdits()
        stored = file.read_bytes()
    try:
        return KeptEdits.model_validate(json.loads(stored))
    except (ValueError, TypeError) as error:
        raise FileError(file, "it is damaged, or from a newer Slidelight. Update, or delete the file.") from error


def save_edits(file: Path, kept: KeptEdits) -> None:
    with replacing(file, private=True) as draft:
        draft.write_text(json.dumps(kept.model_dump(), indent=1))
