"""Automatic copies of the reviews database: one that follows every change, and one for each recent day of work."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from slidelight.core.errors import FileError
from slidelight.core.files import replacing
from slidelight.core.home import data_folder
from slidelight.reviews.schema import FORMAT_VERSION, LOGS, TABLES, put_row, revision_of, version_of

DAYS_KEPT = 14


def backup_folder() -> Path:
    """It lies beside the database's folder, so it outlives that."""
    return data_folder("review-backups")


def latest_backup() -> Path:
    return backup_folder() / "latest.sqlite"


def backups() -> list[Path]:
    """Return every copy, the most recent first."""
    found = backup_folder().glob("*.sqlite")
    return sorted(found, key=lambda path: (path == latest_backup(), path.stat().st_mtime_ns), reverse=True)


def dated_name(title: str) -> str:
    return f"{title}-{datetime.now(UTC):%Y-%m-%d-%H%M%S-%f}.sqlite"


@contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection to a file that exists, and commit at the end."""
    path.stat()  # SQLite would create it.
    with closing(sqlite3.connect(path)) as database, database:
        database.row_factory = sqlite3.Row
        database.execute("PRAGMA fullfsync = ON")  # Without it, macOS leaves a commit in the drive's own cache.
        database.execute("PRAGMA cache_spill = OFF")  # A large import would lock readers out long before its commit.
        yield database


def require_sound(database: sqlite3.Connection) -> None:
    """Read every page, and raise if one is damaged."""
    if database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise sqlite3.DatabaseError("database disk image is malformed")


def copy_database(database: sqlite3.Connection, to: Path) -> None:
    """A damaged database is never copied, so it cannot displace a good copy."""
    require_sound(database)
    with replacing(to, private=True) as draft, closing(sqlite3.connect(draft)) as copy:
        database.backup(copy)


def back_up(database: sqlite3.Connection) -> None:
    """Bring the copies up to date after a commit. The change itself is saved, even if they cannot be."""
    try:
        _follow(database)
        if not (today := backup_folder() / f"day-{datetime.now(UTC):%Y-%m-%d}.sqlite").exists():
            copy_database(database, today)
            for old in sorted(set(backup_folder().glob("day-*.sqlite")) - {today})[: 1 - DAYS_KEPT]:
                old.unlink(missing_ok=True)
    except (sqlite3.Error, OSError, FileError):
        logging.getLogger(__name__).warning("The reviews could not be backed up", exc_info=True)


def last_backed_up() -> dict[str, tuple[str, int]]:
    """Return the id and revision of each table's last row in the latest copy. The database must have them too."""
    last = {}
    with suppress(sqlite3.Error, OSError), connected(latest_backup()) as copy:
        for table in ("marks", *LOGS):  # An earlier version's copy has only the first two.
            if row := copy.execute(f"SELECT id, revision FROM {table} ORDER BY revision DESC LIMIT 1").fetchone():
                last[table] = row["id"], row["revision"]
    return last


def is_damage(error: sqlite3.Error) -> bool:
    """Tell a file whose content is wrong from one that is only busy, read-only or on a full disk."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def _follow(database: sqlite3.Connection) -> None:
    """Copy only the rows that changed, so that a sign-off takes no longer as the database grows."""
    try:
        with suppress(FileNotFoundError), connected(latest_backup()) as copy:
            copy.execute("BEGIN IMMEDIATE")
            if version_of(copy) == FORMAT_VERSION:
                for table in TABLES:
                    since = revision_of(copy, table)
                    for row in database.execute(f"SELECT * FROM {table} WHERE revision > ?", [since]).fetchall():
                        put_row(copy, table, dict(row))
                return
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
    copy_database(database, latest_backup())
