"""The slides that are given to an update may be labelled, or only reviewed."""

from collections.abc import Iterable
from pathlib import Path

from slidelight.cohorts.cohort import label_key
from slidelight.core.errors import UsageError
from slidelight.models.model import ModelCard


def is_labelled(card: ModelCard, slides: Path | None, table: object, merged: Iterable[object] = ()) -> bool:
    """They are where there is a table, or where a subfolder is named after a class or a label that is `merged`."""
    if slides is None:
        if table:
            raise UsageError("A table of labels needs the folder of its slides too.")
        return False
    names = {label_key(name) for own in (*card.classes, *merged) for name in str(own).split(",")}
    return bool(table) or any(label_key(folder.name) in names for folder in slides.glob("*/"))
