"""Which files are slides, what they are called, and which files make up one slide."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from slidelight.running.watchdog import watched

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp")
TIFF_SUFFIXES = (".ome.tif", ".ome.tiff", ".ome.btf", ".tif", ".tiff", ".btf", ".tf8", ".qptiff")
SCANNER_SUFFIXES = (".svs", ".ndpi", ".mrxs", ".scn", ".bif", ".dcm", ".svslide", ".vms", ".vmu", ".czi", ".avs")
SLIDE_SUFFIXES = SCANNER_SUFFIXES + TIFF_SUFFIXES + IMAGE_SUFFIXES
SYSTEM_FOLDERS = {"__macosx", "$recycle.bin", "system volume information", "@eadir"}


def has_suffix(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.name.lower().endswith(suffixes)


def slide_name(path: Path) -> str:
    """Return the file's name without its extension, of which `.ome.tif` is one."""
    return path.stem[:-4] if path.stem.lower().endswith(".ome") else path.stem


def visible_entries(folder: Path) -> list[Path]:
    """List a folder in order, without what operating systems and file servers leave in it."""
    return sorted(
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith(".") and entry.name.lower() not in SYSTEM_FOLDERS
    )


def member_files(path: Path) -> list[Path]:
    """Return the files that hold the data of the slide, feature file or folder of patches at `path`."""
    if has_suffix(path, (".mrxs",)) and path.with_suffix("").is_dir():
        return [file for file in visible_entries(path.with_suffix("")) if has_suffix(file, (".dat",))] or [path]
    if has_suffix(path, (".vms", ".vmu")):
        index = path.read_bytes()
        return [path, *(file for file in visible_entries(path.parent) if b"=" + os.fsencode(file.name) in index)]
    if path.is_dir():
        return [file for file in visible_entries(path) if has_suffix(file, IMAGE_SUFFIXES + TIFF_SUFFIXES)]
    if has_suffix(path, (".dcm",)):
        siblings = (file for file in visible_entries(path.parent) if has_suffix(file, (".dcm",)))
        return next((series for series in dicom_series(siblings) if path in series), [path])
    return [path]


def dicom_series(files: Iterable[Path]) -> list[list[Path]]:
    """Group DICOM files into slides. Each slide's largest file comes first and stands for it."""
    series: dict[str, list[Path]] = {}
    sizes: dict[Path, int] = {}
    for file in files:
        key = str(file)  # A broken link is a slide of its own, which fails by name.
        with suppress(OSError):
            stat = file.stat()
            sizes[file] = stat.st_size
            key = _series_id(file, stat.st_mtime_ns, stat.st_size)
        series.setdefault(key, []).append(file)
    return [sorted(members, key=lambda file: -sizes.get(file, 0)) for members in series.values()]


@lru_cache(maxsize=65536)
@watched  # Opening one slide reads a whole folder's headers, and each shows that it has not hung.
def _series_id(path: Path, *_version: int) -> str:
    import pydicom

    try:
        return str(
            pydicom.dcmread(path, stop_before_pixels=True, specific_tags=["SeriesInstanceUID"]).SeriesInstanceUID
        )
    except Exception:  # noqa: BLE001 - a damaged file is a slide of its own, which fails by name when opened
        return str(path)
