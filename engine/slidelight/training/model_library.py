"""The user's models, and what each said of its held-out slides, which stays on this machine."""

import json
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from slidelight.cohorts.problems import Severity
from slidelight.core.errors import FileError
from slidelight.core.files import reading, replacing, writing
from slidelight.core.home import data_folder
from slidelight.core.outputs import Guard
from slidelight.models.file import MODEL, MODEL_SUFFIX, load_model
from slidelight.models.model import Model, ModelCard
from slidelight.training.cohort_record import (
    PlacedSample,
    forget_cohort,
    recorded_cohort,
    recorded_scores,
    weights_digest,
)
from slidelight.training.kept_studies import study_path
from slidelight.training.records import Training
from slidelight.training.scored_slides import ScoredSlide

LONGEST_NAME = 60
DEVICE_NAME = re.compile(r"^(CON|PRN|AUX|NUL|(COM|LPT)[1-9¹²³])(?= *(\.|$))", re.IGNORECASE)
"""Windows keeps these for devices, whatever extension follows."""


@dataclass(frozen=True)
class LibraryModel:
    path: Path
    saved: datetime
    card: ModelCard
    identity: str
    weights: str = ""
    """Their digest, under which its training slides are recorded."""

    @property
    def name(self) -> str:
        return self.path.stem


class TrainingRecord(BaseModel):
    """What a training found that its model file must not hold, because it names slides."""

    version: Literal[1] = 1
    slides: list[ScoredSlide]
    warnings: list[str]
    left_out: list[str]


def list_models() -> tuple[list[LibraryModel], list[FileError]]:
    """Return the models, the newest first, and the files among them that cannot be read."""
    entries, failures = [], []
    for path in data_folder("models").glob(f"[!.]*{MODEL_SUFFIX}"):
        try:
            entries.append(entry_of(path))
        except FileError as error:
            failures.append(error)
    return sorted(entries, key=lambda entry: entry.saved, reverse=True), failures


def entry_of(path: Path) -> LibraryModel:
    model = load_model(path)
    saved = datetime.fromtimestamp(path.stat().st_mtime)
    return LibraryModel(path, saved, model.card, model.identity, weights_digest(model))


def free_path(name: str) -> Path:
    """Return where to keep a new model of this name, without replacing another."""
    return unused(data_folder("models"), name, MODEL_SUFFIX)


def pending_path() -> Path:
    """Return where a job saves its model. It is named only once it exists, since hours may pass before then."""
    return data_folder("models") / f".{secrets.token_hex(4)}{MODEL_SUFFIX}"


def comparison_folder(name: str) -> Path:
    """The same name gives the same folder, so that a comparison continues where it stopped."""
    return data_folder("comparisons") / _file_name(name)


def curves_folder() -> Path:
    return data_folder("tensorboard")


def unused(folder: Path, name: str, suffix: str = "") -> Path:
    names = (_file_name(name) + ("" if number == 1 else f" ({number})") for number in count(1))
    return next(path for own in names if not (path := folder / f"{own}{suffix}").exists())


def _file_name(name: str) -> str:
    plain = re.sub(r'[<>:"/\\|?*\x00-\x20]+', " ", name)[:LONGEST_NAME].strip(" .")
    return DEVICE_NAME.sub(r"\1 model", plain) or "Model"


def add_model(path: Path, name: str | None = None) -> LibraryModel:
    """Copy a model into the library, unless it is there already."""
    identity = load_model(path).identity
    for entry in list_models()[0]:
        if entry.identity == identity:
            return entry
    copy_model(path, own := free_path(name or path.stem))
    return entry_of(own)


def copy_model(path: Path, out: Path, *, overwrite: bool = False) -> None:
    with reading(path):
        content = path.read_bytes()
    with Guard.of(path, overwrite=overwrite).writing(out, MODEL) as draft:
        draft.write_bytes(content)


def rename_model(entry: LibraryModel, name: str) -> LibraryModel:
    with writing(entry.path):
        return entry_of(entry.path.rename(free_path(name)))


def delete_model(entry: LibraryModel) -> None:
    with writing(entry.path):
        entry.path.unlink(missing_ok=True)
    _forget_if_gone(entry)


def _forget_if_gone(gone: LibraryModel) -> None:
    entries = list_models()[0]
    if all(entry.identity != gone.identity for entry in entries):
        for record in (_record_path(gone.identity), study_path(gone.identity)):
            with writing(record):
                record.unlink(missing_ok=True)
    if all(entry.weights != gone.weights for entry in entries):
        forget_cohort(gone.weights)


def _is_in_place(entry: LibraryModel) -> bool:
    with suppress(FileError):
        return load_model(entry.path).identity == entry.identity
    return False


def keep_training(training: Training, name: str | None = None, earlier: LibraryModel | None = None) -> LibraryModel:
    """Keep a new model's held-out results, for a look at its mistakes. One at `pending_path` gets its `name` now.

    It takes the place of the same job's `earlier` model, unless that has been renamed or replaced meanwhile.
    """
    if earlier and _is_in_place(earlier):
        with writing(earlier.path):
            entry = entry_of(training.path.replace(earlier.path))
        _forget_if_gone(earlier)
    else:
        entry = entry_of(training.path) if name is None else rename_model(entry_of(training.path), name)
    found = [problem for problem in training.problems if problem.severity == Severity.WARNING]
    said = {problem.caveat for problem in found}
    warnings = [*(own for own in entry.card.caveats if own not in said), *(problem.message for problem in found)]
    record = TrainingRecord(
        slides=list(training.held_out), warnings=warnings, left_out=[error.path.name for error in training.failures]
    )
    with replacing(_record_path(training.model.identity), private=True) as draft:
        draft.write_text(json.dumps(record.model_dump(), default=str))
    return entry


def record_of(entry: LibraryModel) -> TrainingRecord | None:
    """Return None for a model that was trained elsewhere."""
    if record := _stored_record(entry.identity):
        return record
    slides = recorded_scores(entry.weights)
    return TrainingRecord(slides=slides, warnings=list(entry.card.warnings), left_out=[]) if slides else None


def held_out_of(model: Model) -> list[ScoredSlide]:
    """Return what was said of each slide that a model's figures come from, if it was trained here."""
    record = _stored_record(model.identity)
    return record.slides if record else recorded_scores(weights_digest(model))


def slides_of(model: Model) -> list[PlacedSample]:
    """Return the slides that taught or tested a model here. An earlier release listed only those that tested it."""
    return recorded_cohort(weights_digest(model)) or list(map(PlacedSample.of, held_out_of(model)))


def _stored_record(identity: str) -> TrainingRecord | None:
    with suppress(OSError, ValueError):
        return TrainingRecord.model_validate_json(_record_path(identity).read_bytes())
    return None


def _record_path(identity: str) -> Path:
    return data_folder("validation") / f"{identity}.json"
