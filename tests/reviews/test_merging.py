"""Reviews files merge with nothing lost and nothing doubled, whatever the order and the clocks."""

import random
import shutil
import sqlite3
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from shapely import box

from slidelight import export_reviews, import_reviews
from slidelight.annotations.outline import Outline
from slidelight.core.aliases import note_aliases
from slidelight.core.geometry import Region
from slidelight.reviews.backups import latest_backup
from slidelight.reviews.coverage import Coverage
from slidelight.reviews.database import database_path
from slidelight.reviews.exchange.merging import MERGES
from slidelight.reviews.marks import Mark
from slidelight.reviews.restoring import Backup
from slidelight.reviews.review import Decision, Review
from slidelight.reviews.schema import LOGS, TABLES
from slidelight.reviews.store import (
    complete_question,
    record_review,
    review_history,
    save_marks,
    save_seen,
    stored_marks,
    stored_seen,
    stored_sign_offs,
)
from slidelight.slides.entered_scales import entered_scales, store_scale
from support.homes import at, review_row, write_lines
from support.reviews import TUMOR, sign, version_1

BOUNDS = Region(0, 0, 512, 512)


@pytest.fixture
def homes(tmp_path):
    return [tmp_path / name for name in "abc"]


def send(sender, receiver):
    with at(sender):
        path = export_reviews(sender.with_suffix(".slidelight-reviews")).path
    with at(receiver):
        return import_reviews(path)


def draw(name):
    save_marks("f1", [Mark(Outline(box(0, 0, 9, 9), name))], author="Ada")


def rename(old, new):
    """With None, delete it."""
    before = [mark for mark in stored_marks("f1") if mark.outline.name == old]
    save_marks("f1", [replace(mark, outline=replace(mark.outline, name=new)) for mark in before if new], before)


def names():
    return sorted(mark.outline.name for mark in stored_marks("f1"))


def see(place):
    (coverage := Coverage(BOUNDS)).add(box(place, 0, place + 1, 1))
    save_seen("f1", "Ada", coverage.packed())


def seen():
    return set(Coverage(BOUNDS, stored_seen("f1").get("Ada")).cells[0].nonzero()[0])


def test_every_table_has_a_rule():
    assert {*LOGS, *MERGES} == TABLES.keys()


@pytest.mark.parametrize(
    ("first", "second", "kept", "conflicts"),
    [
        ("edited", "drawn", ["edited"], 0),
        (None, "drawn", [], 0),
        ("mine", "yours", ["mine", "yours"], 1),
        (None, "edited", ["edited"], 0),
        ("alike", "alike", ["alike"], 0),
        (None, None, [], 0),
    ],
)
def test_an_outline_that_is_changed_after_a_hand_over(homes, first, second, kept, conflicts):
    a, b, _ = homes
    with at(a):
        draw("drawn")
    assert send(a, b).outlines_added == 1
    stale = shutil.copy(a.with_suffix(".slidelight-reviews"), a.with_suffix(".old"))
    for home, name in ((a, first), (b, second)):
        with at(home):
            rename("drawn", name)
    assert send(a, b).outlines_in_conflict == conflicts
    send(b, a)
    for home in (a, b):
        with at(home):
            assert str(import_reviews(stale)) == "Nothing in it is new here."
            assert names() == kept


@pytest.mark.parametrize("seed", range(3))
def test_three_computers_with_wrong_clocks_end_up_alike_with_all_that_was_done(homes, seed):
    chance, clocks = random.Random(seed), dict(zip(homes, (0, -400, 400), strict=True))
    entries, outlines, places = set(), set(), set()
    for step in range(45):
        home, other = chance.sample(homes, 2)
        now, deed = datetime.now(UTC) + timedelta(clocks[home]), chance.choice("ssaadeexvmmm")
        with at(home):
            standing, shown = stored_sign_offs("f1", TUMOR).reviews, names()
            if deed == "s":
                said = Review("f1", Decision.CALLED, chance.choice(TUMOR.classes), chance.choice("AB"), "", now)
                entries.add((made := record_review(said)).id)
                assert stored_sign_offs("f1", TUMOR).by(made.reviewer).id == made.id
            elif deed == "a" and standing:
                amend = chance.choice([Review.undone, partial(Review.commented, comment=str(step))])
                entries.add(record_review(replace(amend(chance.choice(standing)), time=now)).id)
            elif deed == "d":
                draw(str(step))
                outlines.add(str(step))
            elif deed in "ex" and shown:
                rename(old := chance.choice(shown), new := str(step) if deed == "e" else None)
                outlines = (outlines | {new}) - {old, None}
            elif deed == "v":
                see(step)
                places.add(step)
            elif deed == "m":
                send(home, other)
    a, b, c = chance.sample(homes, 3)
    for pair in ((a, b), (b, c), (c, a), (c, b)):
        send(*pair)
    assert str(send(b, c)) == "Nothing in it is new here."
    orders = set()
    for home in homes:
        with at(home):
            orders.add(order := tuple(entry.id for entry in review_history("f1")))
            assert (sorted(order), names(), seen()) == (sorted(entries), sorted(outlines), places)
    assert len(orders) == 1


def test_a_later_decision_on_a_slow_clock_is_still_the_later(homes):
    a, b, _ = homes
    with at(a):
        first = sign("normal")
    send(a, b)
    with at(b):
        record_review(replace(first, label="tumor", time=first.time - timedelta(900)))
    assert send(b, a).reviews_added == 1
    with at(a):
        assert stored_sign_offs("f1", TUMOR).label == "tumor"


def test_two_copies_of_an_old_database_merge_and_share_what_one_has_learnt_since(homes):
    a, b, _ = homes
    for home in (a, b):
        with at(home):
            version_1(("old", "Ada", "agreed", "normal", "model", "normal"))
    with at(a):
        complete_question("model", TUMOR)
        note_aliases("new", ["old"])
    merged = send(a, b)
    assert (merged.reviews_added, merged.outlines_added) == (0, 0)
    send(b, a)
    for home in (a, b):
        with at(home):
            assert [entry.model_question for entry in review_history("new")] == [TUMOR]


def test_an_entered_scale_travels_but_replaces_none(homes):
    a, b, _ = homes
    with at(a):
        store_scale("f1", 0.5)
        store_scale("f2", 0.5)
    with at(b):
        store_scale("f2", 0.25)
    assert "For 1 slide, it has another scale" in str(send(a, b))
    with at(b):
        assert entered_scales() == {"f1": 0.5, "f2": 0.25}


def test_the_work_of_an_import_and_its_backups_is_proportional_to_the_reviews(homes, monkeypatch):
    connect, steps = sqlite3.connect, []

    def counting(*arguments):
        database = connect(*arguments)
        database.set_progress_handler(lambda: steps.append(1), 100)
        return database

    monkeypatch.setattr(sqlite3, "connect", counting)
    work = []
    for home, count in zip(homes, (200, 1600), strict=False):
        rows = [review_row(number if number % 2 else "one slide") for number in range(count)]
        with at(home):
            sign("normal")
            steps.clear()
            assert import_reviews(write_lines(home.with_suffix(".in"), rows)).reviews_added == count
            work.append(len(steps) / count)
            assert Backup.at(latest_backup()).reviews == Backup.at(database_path()).reviews == count + 1
    assert work[1] < 1.2 * work[0]
