"""The slides that are given to an update, or to explore, may have labels or none."""

import os
from collections.abc import Mapping
from typing import Any

from slidelight.api.arguments import path_of
from slidelight.api.kinds import Slides
from slidelight.cohorts.cohort import label_key
from slidelight.core.errors import UsageError
from slidelight.models.model import ModelCard


def is_labelled(card: ModelCard, slides: Slides | None, given: Mapping[str, Any]) -> bool:
    """They are where there is a table, or where a subfolder is named after a class or a label that is merged."""
    if given.get("labels") is not None:
        if slides is None:
            raise UsageError("A table of labels needs the folder of its slides too.")
        return True
    folders = path_of(slides).glob("*/") if isinstance(slides, str | os.PathLike) else ()
    names = {label_key(name) for own in (*card.classes, *(given.get("merge") or ())) for name in str(own).split(",")}
    return any(label_key(folder.name) in names for folder in folders)
