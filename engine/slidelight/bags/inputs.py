"""The fingerprint of an input of any kind."""

from contextlib import suppress
from typing import TYPE_CHECKING

from slidelight.bags.sources import Source
from slidelight.core.aliases import note_aliases, resolved
from slidelight.core.errors import FileError
from slidelight.core.in_memory import InMemory
from slidelight.core.progress import Progress
from slidelight.slides.file_digests import state_of
from slidelight.slides.fingerprint import fingerprint
from slidelight.slides.info import SlideInfo

if TYPE_CHECKING:
    from slidelight.bags.bag import Bag


def input_fingerprint(source: Source) -> str:
    """Return an input's fingerprint, which is also that of its bag and its results. Call it from a step."""
    if source.kind != "features":
        return fingerprint(source.path)
    if isinstance(source.path, InMemory):
        return read_input_bag(source).fingerprint
    state = state_of(source.path)
    of_file = state.quick_digest()
    if state.is_digested_whole and (known := resolved(of_file)) != of_file:
        return known
    with suppress(FileError):
        found = state.files.remembered("values", lambda: read_input_bag(source).fingerprint.encode())
        return resolved(found.decode())
    return of_file


def read_input_bag(source: Source) -> "Bag":
    """Read a user's feature file, and note the digest of its bytes as an alias."""
    from slidelight.bags.reading import read_bag

    if isinstance(source.path, InMemory):
        return read_bag(source.path, source.slide_mpp)
    state = state_of(source.path)
    bag, of_file = read_bag(source.path, source.slide_mpp), state.quick_digest()
    state.require_untouched()
    note_aliases(bag.fingerprint, [of_file])
    return bag


def fingerprint_step(_: Progress, source: Source) -> str:
    return input_fingerprint(source)


def inspect_step(_: Progress, source: Source) -> SlideInfo:
    from slidelight.slides.opening import open_slide

    with open_slide(source.path, source.slide_mpp, override=source.overrides_scale) as slide:
        return slide.info
