"""The record of each library model's training, from which its results folder can be written later."""

import json
from contextlib import suppress
from pathlib import Path

from slidelight.core.files import replacing
from slidelight.core.home import data_folder
from slidelight.training.study import Study


def keep_study(identity: str, study: Study) -> None:
    with replacing(study_path(identity), private=True) as draft:
        draft.write_text(json.dumps(study.model_dump(), default=str))


def kept_study(identity: str) -> Study | None:
    """Return None for a model that was trained elsewhere, or changed since."""
    with suppress(OSError, ValueError):
        return Study.model_validate(json.loads(study_path(identity).read_bytes()))
    return None


def study_path(identity: str) -> Path:
    return data_folder("validation") / f"{identity}.study.json"
