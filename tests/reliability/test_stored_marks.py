"""Version 3 of the reviews database, and the way to it from version 2."""

import shutil
import sqlite3
from contextlib import closing

from slidelight.reviews.agreement.model_calls import stored_calls
from slidelight.reviews.backups import backup_folder, latest_backup
from slidelight.reviews.case_store import PlacementReader, case_history, size_history
from slidelight.reviews.database import database_path
from slidelight.reviews.question import Question
from slidelight.reviews.restoring import Backup, best_backup, restore
from slidelight.reviews.schema import FORMAT_VERSION
from slidelight.reviews.store import review_history, stored_marks, stored_sign_offs
from support.reviews import STORED, TUMOR, sign

SLIDE, OTHER = f"{13:032x}", f"{14:032x}"


def rows(path, table):
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(f"SELECT * FROM {table} ORDER BY number")]


def version(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def test_version_2_keeps_every_value_and_its_order_and_is_itself_kept(tmp_path):
    old = shutil.copy(STORED / "v2" / "reviews.sqlite", tmp_path)
    latest_backup().parent.mkdir(parents=True, exist_ok=True)
    for path in (database_path(), latest_backup()):
        shutil.copy(old, path)
    assert [review.id for review in review_history(SLIDE)] == [row["id"] for row in rows(old, "reviews")]
    times = [row["time"] for row in rows(old, "marks") if not row["is_deleted"]]
    assert [mark.time and mark.time.isoformat() for mark in stored_marks(SLIDE)] == times
    for table in ("reviews", "marks", "seen"):
        for before, after in zip(rows(old, table), rows(database_path(), table), strict=True):
            assert before.items() <= after.items()
    (kept,) = backup_folder().glob("version-2-*")
    assert [version(path) for path in (kept, database_path(), latest_backup())] == [2, FORMAT_VERSION, FORMAT_VERSION]

    migrated = rows(database_path(), "reviews"), rows(database_path(), "marks")
    sign("normal", slide=SLIDE)
    restore(Backup.at(kept))
    assert (rows(database_path(), "reviews"), rows(database_path(), "marks")) == migrated


def test_a_lost_database_comes_back_from_a_version_2_backup():
    latest_backup().parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(STORED / "v2" / "reviews.sqlite", latest_backup())
    restore(best_backup())
    assert (len(review_history(SLIDE)), len(stored_marks(SLIDE))) == (7, 2)


def test_version_3():
    shutil.copy(STORED / "v3" / "reviews.sqlite", database_path())
    accepted, rejected, painted, arrow = marks = stored_marks(OTHER)
    assert [(mark.use, mark.label) for mark in marks] == [
        ("accepted", "tumor"),
        ("rejected", "tumor"),
        ("class", "fat"),
        ("arrow", None),
    ]
    assert (accepted.question, rejected.model_identity, painted.question) == (TUMOR, "m", Question(("fat", "stroma")))
    assert (arrow.outline.name, arrow.colour, arrow.author, arrow.time > accepted.time) == (
        "mitosis",
        (240, 30, 30),
        "Ada",
        True,
    )
    assert (len(review_history(SLIDE)), stored_sign_offs(OTHER, TUMOR).label) == (7, "tumor")
    placement = PlacementReader().read().by_slide[OTHER]
    (entry,) = case_history([OTHER], placement.keys)
    assert (placement.name, entry.review.comment, entry.findings) == ("Sentinel nodes", "One deposit", {OTHER: "tumor"})
    assert ([size.value for size in size_history(OTHER)], stored_calls()[OTHER][0].call) == ([0.16], "tumor")
    sign("normal", slide=OTHER)
    assert review_history(OTHER)[-1].label == "normal"
