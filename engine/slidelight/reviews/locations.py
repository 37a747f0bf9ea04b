"""Where each slide was last opened. Reviews know a slide only by its content, and an update has to find it again."""

import json
from contextlib import suppress
from pathlib import Path

from slidelight.bags.sources import Source
from slidelight.core.aliases import known_as
from slidelight.core.errors import FileError
from slidelight.core.files import replacing
from slidelight.core.home import cache_entry


def note_location(fingerprint: str, source: Source) -> None:
    place = Source(source.name, source.path.absolute(), source.kind, source.slide_mpp)
    if _read(fingerprint) != place:
        with suppress(FileError), replacing(_entry(fingerprint), private=True) as draft:
            draft.write_text(json.dumps([place.name, str(place.path), place.kind, place.slide_mpp]))


def location_of(fingerprint: str) -> Source | None:
    """Return None for a slide that was never opened here, or is no longer there."""
    places = map(_read, known_as(fingerprint))
    return next((place for place in places if place and place.path.exists()), None)


def _read(fingerprint: str) -> Source | None:
    with suppress(OSError, ValueError, TypeError):
        name, path, kind, mpp = json.loads(_entry(fingerprint).read_bytes())
        return Source(name, Path(path), kind, mpp)
    return None


def _entry(fingerprint: str) -> Path:
    return cache_entry("locations", fingerprint, ".json")
