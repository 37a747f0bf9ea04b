"""Which DICOM files make up one slide. A folder's headers are read once, however many slides it holds."""

import os
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cachetools import LRUCache

from slidelight.core.export_mark import is_export
from slidelight.core.watchdog import watched

DICOM_SUFFIXES = (".dcm", ".dicom")
WHOLE_SLIDE_CLASS = "1.2.840.10008.5.1.4.1.1.77.1.6"
SERIES_TAG = 0x0020000E
PREAMBLE_BYTES = 128
LISTING_LIFE_S = 60
"""Some shares never change a folder's time."""


@dataclass(frozen=True)
class _Header:
    version: tuple[int, int] | None
    """The file's size and time."""
    series: str | None
    """None for a file that is no part of a slide. A damaged file has a series of its own, and fails by name."""


@dataclass(frozen=True)
class _Listing:
    folder_time: int
    made_at: float
    headers: dict[str, _Header]
    series: dict[str | None, list[str]]


_listings: LRUCache[Path, _Listing] = LRUCache(256)
_lock = threading.Lock()


def may_be_dicom(name: str) -> bool:
    """Whether a name is a DICOM file's, which may have no extension, or be an identifier full of dots."""
    _, dot, extension = name.rpartition(".")
    return not name.startswith(".") and (not dot or extension.isdecimal() or name.lower().endswith(DICOM_SUFFIXES))


def has_dicom_signature(start: bytes) -> bool:
    return start[PREAMBLE_BYTES : PREAMBLE_BYTES + 4] == b"DICM"


def series_files(path: Path) -> list[Path]:
    """Return the files of the series that `path` belongs to. The largest comes first, and stands for the slide."""
    listing = _listing(path.parent)
    if not all(_is_current(listing, file) for file in {path, *_members(listing, path)}):
        listing = _listing(path.parent, changed=path)
    return _members(listing, path)


def first_of_each_series(folder: Path, files: Iterable[Path]) -> set[Path]:
    """Return the file that stands for each slide among `files`, which lie in `folder`."""
    if not (files := list(files)):
        return set()
    listing = _listing(folder, changed=files[0])
    one_each = {header.series: file for file in files if (header := listing.headers.get(file.name)) and header.series}
    return {_members(listing, file)[0] for file in one_each.values()}


def _members(listing: _Listing, path: Path) -> list[Path]:
    header = listing.headers.get(path.name)
    return [path.with_name(name) for name in listing.series[header.series]] if header and header.series else [path]


def _is_current(listing: _Listing, file: Path) -> bool:
    return file.name in listing.headers and listing.headers[file.name].version == _version(file)


def _listing(folder: Path, changed: Path | None = None) -> _Listing:
    """List a folder, unless it is as it was. Once a file has `changed`, every file's header is checked."""
    key, folder_time = folder.absolute(), folder.stat().st_mtime_ns
    with _lock:
        old = _listings.get(key)
    if old and not changed and old.folder_time == folder_time and time.monotonic() - old.made_at < LISTING_LIFE_S:
        return old
    _wait_for_next_tick(folder_time)
    known, headers = old.headers if old else {}, {}
    # A file that the user has named is DICOM whatever its extension, and so may be others with the same one.
    extensions = {Path(name).suffix for name in [*known, *([changed.name] if changed else [])]}
    for file in sorted(folder.iterdir()):
        if may_be_dicom(file.name) or (file.suffix in extensions and not file.name.startswith(".")):
            is_known = old and file.name in known and (not changed or _is_current(old, file))
            headers[file.name] = known[file.name] if is_known else _read_header(file)
    series: dict[str | None, list[str]] = {}
    for name in sorted(headers, key=lambda name: -(headers[name].version or (0,))[0]):
        series.setdefault(headers[name].series, []).append(name)
    with _lock:
        listing = _listings[key] = _Listing(folder_time, time.monotonic(), headers, series)
    return listing


def _wait_for_next_tick(folder_time: int) -> None:
    """Wait for the disk's clock to move on, or a file added now would leave the folder's time as it is."""
    tick_s = 0.02 if folder_time % 10**9 else 2
    if 0 <= (age_s := time.time() - folder_time / 1e9) < tick_s:
        time.sleep(tick_s - age_s)


def _version(file: Path) -> tuple[int, int] | None:
    try:
        stat = file.stat()
    except OSError:
        return None
    return stat.st_size, stat.st_mtime_ns


@watched  # Opening one slide may read a whole folder's headers, and each shows that it has not hung.
def _read_header(path: Path) -> _Header:
    version, is_slide = _version(path), path.name.lower().endswith(DICOM_SUFFIXES)
    if os.path.isfile(path):  # noqa: PTH113 - it never raises. Opening a pipe would wait for ever.
        try:
            with path.open("rb") as file:
                if has_dicom_signature(file.read(PREAMBLE_BYTES + 4)):
                    from pydicom.filereader import read_partial

                    named_so, is_slide = is_slide, True
                    file.seek(0)
                    header = read_partial(file, lambda tag, *_: tag > SERIES_TAG)
                    is_slide = header.file_meta.MediaStorageSOPClassUID == WHOLE_SLIDE_CLASS
                    is_slide = is_slide or (named_so and not is_export(path))
                    return _Header(version, str(header.SeriesInstanceUID) if is_slide else None)
        except Exception:  # noqa: BLE001 - parsers raise anything at all on a damaged file
            pass
    return _Header(version, str(path) if is_slide else None)
