"""How much room the stored features take, and the limit on it."""

import math
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from slidelight.errors import UsageError
from slidelight.files import replacing, writing
from slidelight.home import cache_folder, data_folder

DEFAULT_LIMIT_GB = 100.0
KINDS = ("features", "results", "networks", "fingerprints")
JUST_USED_S = 60
"""An entry is read soon after it is made or found, and a file server's clock may differ from ours."""


@dataclass(frozen=True)
class CacheUsage:
    folder: Path
    slides: int
    gigabytes: float
    limit_gb: float


def cache_usage() -> CacheUsage:
    entries = _entries()
    slides = sum(path.parent.name == "features" and path.suffix == ".h5" for path, _ in entries)
    size = sum(stat.st_size for _, stat in entries)
    return CacheUsage(cache_folder("features").parent, slides, size / 1e9, cache_limit_gb())


def cache_limit_gb() -> float:
    with suppress(FileNotFoundError, ValueError):
        if 0 < (gigabytes := float(_limit_file().read_text())) < math.inf:
            return gigabytes
    return DEFAULT_LIMIT_GB


def set_cache_limit(gigabytes: float) -> None:
    """Set the limit, and apply it at once."""
    if not 0 < gigabytes < math.inf:
        raise UsageError(f"The cache's limit must be a positive number of gigabytes, not {gigabytes:g}.")
    with replacing(_limit_file(), private=True) as draft:
        draft.write_text(repr(gigabytes))
    trim_cache(spare_s=0)


def clear_cache() -> None:
    """Delete all that can be computed again. Models and reviews are elsewhere."""
    _shrink(0, keep_since=time.time() + 1)


def trim_cache(spare_s: float = JUST_USED_S) -> None:
    """Delete the least recently used entries until the rest fit the limit, except those that a job still needs."""
    _shrink(cache_limit_gb() * 1e9, min([time.time(), *_jobs_started()]) - spare_s)


@contextmanager
def sparing_cache() -> Iterator[None]:
    """Keep what is used from now on, for a job that embeds a cohort and then reads it, even if it is over the limit."""
    claim = cache_folder("claims") / secrets.token_hex(8)
    lock = FileLock(claim.with_suffix(".lock"))
    with writing(claim):
        lock.acquire()
        claim.touch()
    try:
        yield
    finally:
        lock.release()
        _jobs_started()


def _jobs_started() -> list[float]:
    """Return when each job in `sparing_cache` began, in any process. A claim with no lock on it is removed."""
    times = []
    for claim in cache_folder("claims").glob("?" * 16):
        with suppress(OSError):
            try:
                with FileLock(lock := claim.with_suffix(".lock"), timeout=0):
                    claim.unlink()
                lock.unlink()
            except Timeout:
                times.append(claim.stat().st_mtime)
    return times


def _shrink(limit_bytes: float, keep_since: float) -> None:
    entries = sorted(_entries(), key=lambda entry: entry[1].st_mtime)
    excess = sum(stat.st_size for _, stat in entries) - limit_bytes
    for path, stat in entries:
        if excess <= 0 or stat.st_mtime >= keep_since:
            return
        with suppress(OSError):  # Another copy got there first or, on Windows, has it open.
            path.unlink()
        excess -= stat.st_size


def _entries() -> list[tuple[Path, os.stat_result]]:
    entries = []
    for kind in KINDS:
        for path in cache_folder(kind).iterdir():
            with suppress(FileNotFoundError):
                entries.append((path, path.stat()))
    return entries


def _limit_file() -> Path:
    return data_folder("settings") / "cache-limit-gb"
