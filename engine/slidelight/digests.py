"""Read a large file for its digest only once while it stays untouched, which matters on a network share."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from slidelight.home import cache_entry

SMALL_BYTES = 8 * 1024 * 1024
SETTLED_S = 10
"""A file that changed this recently could change again without its times showing it."""


def whole_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def remembered(digest_of: Callable[[Path], bytes], path: Path) -> bytes:
    """Return `digest_of(path)`, which is a SHA-256."""
    stat = path.stat()
    if stat.st_size < SMALL_BYTES or time.time() - max(stat.st_mtime, stat.st_ctime) < SETTLED_S:
        return digest_of(path)
    key = (digest_of.__name__, path.absolute(), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    entry = cache_entry("fingerprints", key)
    with suppress(OSError):
        if len(digest := entry.read_bytes()) == hashlib.sha256().digest_size:
            return digest
    digest = digest_of(path)
    with suppress(OSError):
        entry.write_bytes(digest)
    return digest
