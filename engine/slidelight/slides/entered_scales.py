"""Scales that the user has entered in the window, kept by fingerprint so that they follow a moved or scrubbed file."""

import os
from contextlib import suppress
from pathlib import Path

from slidelight.core.aliases import known_as, resolved
from slidelight.core.errors import UsageError
from slidelight.core.files import replacing
from slidelight.core.home import data_folder
from slidelight.slides.fingerprint import fingerprint, known_fingerprint
from slidelight.slides.scale import Scale, given_scale

ENTERED = "entered in the window"


def remember_scale(slide: Path, mpp: float) -> None:
    store_scale(known_fingerprint(slide), mpp)


def store_scale(name: str, mpp: float) -> None:
    given_scale(mpp)
    with replacing(data_folder("scales") / name, private=True) as draft:
        draft.write_text(repr(mpp))


def entered_scales() -> dict[str, float]:
    """Return each slide's microns per pixel, by its fingerprint."""
    slides = sorted({resolved(entry.name) for entry in data_folder("scales").iterdir() if entry.name.isalnum()})
    return {slide: scale.mpp for slide in slides if slide.isalnum() and (scale := _latest(slide)) and scale.mpp}


def entered_scale(slide: Path, *, known_only: bool = False) -> Scale | None:
    """Return the latest that was entered under any of the slide's names. With `known_only`, no pixel is decoded."""
    if not _holds_any(data_folder("scales")):  # Opening a slide then need not wait for its fingerprint.
        return None
    return _latest(known_fingerprint(slide) if known_only else fingerprint(slide))


def _latest(slide: str) -> Scale | None:
    entries = [data_folder("scales") / name for name in known_as(slide) if name.isalnum()]
    with suppress(OSError, ValueError, UsageError):
        latest = max(filter(Path.is_file, entries), key=lambda entry: entry.stat().st_mtime_ns)
        return given_scale(float(latest.read_text()), ENTERED)
    return None


def _holds_any(folder: Path) -> bool:
    """`Path.glob` would list them all, for each of thousands of pictures."""
    with suppress(OSError), os.scandir(folder) as entries:
        return next(entries, None) is not None
    return False
