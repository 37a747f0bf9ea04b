import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import shapely

from slidelight.annotations.outline import Outline
from slidelight.core.aliases import note_aliases
from slidelight.core.errors import FileError
from slidelight.core.geometry import Region
from slidelight.reviews.coverage import Coverage
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.review import Decision, Review
from slidelight.reviews.store import (
    database_path,
    record_review,
    review_history,
    save_marks,
    save_seen,
    stored_marks,
    stored_seen,
)
from support.reviews import run_sql

REVIEW = Review(
    "f1", Decision.AGREED, "007", "Zoë", "'); DROP TABLE reviews; --", datetime(2026, 3, 4, tzinfo=UTC), True
)
WRITER = """
import itertools
from datetime import UTC, datetime
from slidelight.reviews.review import Decision, Review
from slidelight.reviews.store import record_review
for number in itertools.count():
    record_review(Review("f1", Decision.CALLED, "tumor", "A", str(number), datetime.now(UTC)))
    print(number, flush=True)
"""


def test_a_slide_keeps_its_whole_history():
    later = replace(REVIEW, decision=Decision.DEFERRED, label=None, model_identity="m", seen_share=0.25)
    for review in (REVIEW, replace(REVIEW, slide_fingerprint="f2"), later):
        record_review(review)
    assert review_history("f1") == (REVIEW, later)


def test_outlines_come_back_as_they_were_saved():
    holed = shapely.box(0, 0, 9, 9).difference(shapely.box(2, 2, 4, 4))
    marks = Mark(Outline(holed, "control", (1, 2, 3)), Use.EXCLUDE), Mark(Outline(shapely.LineString([(0, 0), (3, 4)])))
    save_marks("f1", marks[:1])
    save_marks("f1", marks, marks[:1])
    assert stored_marks("f1") == marks


def test_two_windows_on_one_slide_keep_each_other_s_outlines():
    first, second, moved = (Mark(Outline(shapely.box(0, 0, side, side))) for side in (1, 2, 3))
    save_marks("f1", [first])
    save_marks("f1", [second])
    save_marks("f1", [moved], before=[first])
    assert stored_marks("f1") == (second, moved)


def test_an_outline_keeps_its_id_and_author_through_another_s_edit_deletion_and_undo():
    drawn = Mark(Outline(shapely.box(0, 0, 1, 1)))
    save_marks("f1", [drawn], author="Ada")
    edited = replace(drawn, use=Use.EXCLUDE)
    save_marks("f1", [edited], [drawn], "Ben")
    save_marks("f1", [], [edited], "Ben")
    assert stored_marks("f1") == ()
    save_marks("f1", [edited], [], "Ben")
    assert [(mark.id, mark.author, mark.use) for mark in stored_marks("f1")] == [(drawn.id, "Ada", Use.EXCLUDE)]


def test_what_was_stored_under_an_earlier_fingerprint_is_read_and_changed_under_the_new_one():
    record_review(REVIEW)
    save_marks("f1", [mark := Mark(Outline(shapely.box(0, 0, 1, 1)))])
    save_seen("f1", "Ada", Coverage(Region(0, 0, 9, 9)).packed())
    note_aliases("pixels", ["f1"])
    assert review_history("pixels") == (replace(REVIEW, slide_fingerprint="pixels"),)
    assert (stored_marks("pixels"), list(stored_seen("pixels"))) == ((mark,), ["Ada"])
    save_marks("pixels", [], [mark])
    assert stored_marks("pixels") == ()


def test_what_was_seen_in_two_windows_adds_up():
    bounds = Region(0, 0, 100, 100)
    for left in (0, 50):
        (coverage := Coverage(bounds)).add(shapely.box(left, 0, left + 50, 100))
        save_seen("f1", "Ada", coverage.packed())
    assert Coverage(bounds, stored_seen("f1")["Ada"]).cells.all()


def test_two_writers_that_are_killed_lose_no_review_that_they_had_saved():
    writers = [subprocess.Popen([sys.executable, "-c", WRITER], stdout=subprocess.PIPE) for _ in range(2)]
    saved = 0
    for writer in writers:
        with writer:
            lines = [writer.stdout.readline() for _ in range(5)]
            writer.kill()
            assert all(lines)
            saved += len(lines + writer.stdout.readlines())
    assert saved <= len(review_history("f1")) <= saved + 2


@pytest.mark.parametrize("cause", ["newer version", "cannot be read"])
def test_a_newer_or_damaged_database_is_refused_and_left_untouched(cause):
    if cause == "newer version":
        run_sql("PRAGMA user_version = 1000")
    else:
        database_path().write_bytes(b"not a database" * 100)
    before = database_path().read_bytes()
    with pytest.raises(FileError, match=cause):
        record_review(REVIEW)
    assert database_path().read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permission bits")
def test_only_their_owner_can_read_the_reviews():
    record_review(REVIEW)
    assert not database_path().stat().st_mode & 0o077
