"""Open the reviews database. One that is missing, emptied or corrupt is reported, and never made anew."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from shapely.errors import ShapelyError

from slidelight.core.errors import FileError
from slidelight.core.files import os_cause, replacing, writing
from slidelight.core.home import data_folder
from slidelight.reviews.backups import (
    back_up,
    backup_folder,
    backups,
    connected,
    copy_database,
    dated_name,
    is_damage,
    last_backed_up,
)
from slidelight.reviews.review import new_id
from slidelight.reviews.schema import FORMAT_VERSION, create_tables, migrate, version_of

NEXT_STEP = "To put it right, run: slidelight reviews restore"


class ReviewsError(FileError):
    """The reviews cannot be read or saved. Predictions do not depend on them, and go on."""


class DamagedReviewsError(ReviewsError):
    """Reviews have been lost from the database, and a backup may hold them."""

    def __str__(self) -> str:
        return f"{super().__str__()} {NEXT_STEP}"


def database_path() -> Path:
    return data_folder("reviews") / "reviews.sqlite"


@contextmanager
def reading_reviews() -> Iterator[sqlite3.Connection]:
    if _is_unused():
        with closing(sqlite3.connect(":memory:")) as empty:
            create_tables(empty)
            yield empty
    else:
        with _opened() as database:
            yield database


@contextmanager
def changing_reviews() -> Iterator[sqlite3.Connection]:
    """Yield a transaction. When the block ends, its changes are on the disk and in the backups."""
    if _is_unused():
        create_database()
    with _opened() as database:
        with database:
            database.execute("BEGIN IMMEDIATE")
            yield database
        if database.total_changes:
            back_up(database)


def create_database() -> None:
    """Make an empty database, unless another window just has. It appears whole, so no bytes always means damage."""
    path = database_path()
    new = path.with_name(f".{new_id()}.new")
    with replacing(new, private=True) as draft, _reported(), connected(draft) as database:
        database.execute("BEGIN")
        create_tables(database)
    with writing(path):
        with suppress(OSError):
            os.link(new, path)  # Unlike a rename, it never replaces.
        if not path.exists():  # This disk has no links.
            new.rename(path)
        new.unlink(missing_ok=True)


def _is_unused() -> bool:
    return not os.path.lexists(database_path()) and not backups()


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    path, backed_up = database_path(), last_backed_up()  # The backup is read first, since it is written last.
    with _reported(), connected(path) as database:
        version = version_of(database)
        if version > FORMAT_VERSION:
            raise ReviewsError(path, "a newer version of Slidelight keeps these reviews. Update Slidelight.")
        if version < 1:
            raise DamagedReviewsError(path, "the reviews database has been emptied.")
        if version < FORMAT_VERSION:
            _migrate(database)
        for table, last in backed_up.items():
            if not database.execute(f"SELECT 1 FROM {table} WHERE id = ? AND revision >= ?", last).fetchone():
                raise DamagedReviewsError(path, "the reviews database has lost some of its reviews or outlines.")
        if version < FORMAT_VERSION:
            back_up(database)
        yield database


def _migrate(database: sqlite3.Connection) -> None:
    with database:
        database.execute("BEGIN IMMEDIATE")
        if (version := version_of(database)) < FORMAT_VERSION:  # Or else another process came first.
            with connected(database_path()) as unchanged:
                copy_database(unchanged, backup_folder() / dated_name(f"version-{version}"))
            migrate(database)


@contextmanager
def _reported() -> Iterator[None]:
    path = database_path()
    try:
        yield
    except FileNotFoundError as error:
        raise DamagedReviewsError(path, "the reviews database is missing.") from error
    except OSError as error:
        raise ReviewsError(path, f"the reviews cannot be read or saved: {os_cause(error)}.") from error
    except sqlite3.Error as error:
        if is_damage(error):
            raise DamagedReviewsError(path, "the reviews database is damaged, and cannot be read.") from error
        raise ReviewsError(path, f"the reviews cannot be read or saved: {error}.") from error


@contextmanager
def decoding() -> Iterator[None]:
    """Report values that SQLite read without complaint, but that Slidelight never wrote."""
    try:
        yield
    except (ValueError, TypeError, KeyError, ShapelyError, zlib.error) as error:
        raise DamagedReviewsError(database_path(), "the reviews database holds a damaged entry.") from error
