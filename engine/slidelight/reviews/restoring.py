"""Put a backup in the place of the reviews database. What it replaces is kept under another name."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from slidelight.core.errors import FileError
from slidelight.core.files import reading, writing
from slidelight.core.text import counted
from slidelight.reviews.backups import (
    back_up,
    backup_folder,
    backups,
    connected,
    copy_database,
    dated_name,
    latest_backup,
    require_sound,
)
from slidelight.reviews.database import create_database, database_path, reading_reviews
from slidelight.reviews.exchange.file import is_reviews_file
from slidelight.reviews.schema import FORMAT_VERSION, version_of


@dataclass(frozen=True)
class Backup:
    path: Path
    time: datetime
    reviews: int

    @classmethod
    def at(cls, path: Path) -> "Backup":
        """Check a file from end to end, and refuse one that cannot be restored."""
        if path.is_file() and is_reviews_file(path):
            raise FileError(path, "it is an exported reviews file. Merge it with: slidelight reviews import FILE")
        try:
            with reading(path), connected(path) as copy:
                require_sound(copy)
                if not 1 <= version_of(copy) <= FORMAT_VERSION:
                    raise FileError(path, "it holds no reviews that this version of Slidelight can read.")
                (count,) = copy.execute("SELECT count(*) FROM reviews").fetchone()
                return cls(path, datetime.fromtimestamp(path.stat().st_mtime, UTC), count)
        except sqlite3.Error as error:
            raise FileError(path, f"it is no sound copy of the reviews: {error}.") from error

    def __str__(self) -> str:
        entries = counted(self.reviews, "review")
        return f"the backup of {self.time.astimezone():%d %b %Y, %H:%M}, with {entries}"


def best_backup() -> Backup | None:
    """Return the most recent backup that is sound."""
    for path in backups():
        with suppress(FileError):
            return Backup.at(path)
    return None


def restore(backup: Backup) -> None:
    path = database_path()
    restored = path.with_name(dated_name(".restored"))
    with reading(backup.path), connected(Backup.at(backup.path).path) as copy:
        copy_database(copy, restored)
    _set_aside(path, path.with_name(dated_name("replaced")))
    with writing(path):
        restored.replace(path)
    _back_up_afresh()


def go_on_without_restoring() -> None:
    """Accept the loss: keep the database if it can be read, and otherwise start an empty one. The backups stay."""
    path = database_path()
    try:
        Backup.at(path)
    except FileError:
        _set_aside(path, path.with_name(dated_name("replaced")))
        create_database()
    _back_up_afresh()


def _back_up_afresh() -> None:
    _set_aside(latest_backup(), backup_folder() / dated_name("before-restoring"))
    with reading_reviews() as database:
        back_up(database)


def _set_aside(path: Path, to: Path) -> None:
    """A journal that stayed would be played back into the next database of that name."""
    for suffix in ("-journal", ""):
        with writing(path), suppress(FileNotFoundError):
            path.with_name(path.name + suffix).rename(to.with_name(to.name + suffix))
