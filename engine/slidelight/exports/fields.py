"""Fields of view that are kept for figures."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from slidelight.core.arguments import checked
from slidelight.core.errors import FileError, UsageError
from slidelight.core.files import reading, replacing
from slidelight.core.geometry import Region
from slidelight.core.home import data_folder
from slidelight.exports.options import ExportOptions
from slidelight.results.overlay import Overlay
from slidelight.reviews.review import new_id

FORMAT_VERSION = 1


@checked
@dataclass(frozen=True)
class Field:
    """A view of a slide, for one panel of a figure."""

    slide: Path
    region: Region | None = None
    """By default, the whole slide."""
    caption: str = ""
    rotation: float = 0.0
    """Degrees clockwise about the region's centre."""
    flipped: bool = False
    model: Path | None = None
    """The model whose heatmap is drawn on it, if any."""
    overlay: Overlay = field(default_factory=Overlay)
    fill: float | None = None
    """The share of the heatmap's colour that is left beside its borders. By default, it fades at high power."""

    def __post_init__(self) -> None:
        ExportOptions(overlay=self.overlay, region=self.region)  # Refuses what no export could draw.
        if not (math.isfinite(self.rotation) and 0 <= (self.fill or 0) <= 1):
            raise UsageError("A field's rotation is a number of degrees, and its fill runs from 0 to 1.")


@dataclass(frozen=True)
class SavedField:
    """A field that a reviewer saved. The fingerprints tell when its slide or its model has since been replaced."""

    view: Field
    reviewer: str = ""
    fingerprint: str | None = None
    model_identity: str | None = None
    is_chosen: bool = True
    """Whether it goes into the next figure."""
    id: str = field(default_factory=new_id)


@dataclass(frozen=True)
class _Stored:
    format_version: int
    fields: list[SavedField]


def saved_fields() -> list[SavedField]:
    from pydantic import TypeAdapter

    if not (path := fields_path()).exists():
        return []
    try:
        with reading(path):
            content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise FileError(path, "these saved fields are from a newer Slidelight. Update this one.")
        return TypeAdapter(_Stored).validate_python(content).fields
    except (ValueError, LookupError, TypeError, UsageError) as error:
        raise FileError(path, "the saved fields are damaged. Move this file away to start afresh.") from error


def change_fields(change: Callable[[list[SavedField]], Sequence[SavedField]]) -> None:
    """Change what is stored now, so that fields saved in another window stay."""
    content = asdict(_Stored(FORMAT_VERSION, list(change(saved_fields()))))
    with replacing(fields_path(), private=True) as draft:
        draft.write_text(json.dumps(content, default=str, indent=1), encoding="ascii")


def fields_path() -> Path:
    return data_folder("figures") / "fields.json"
