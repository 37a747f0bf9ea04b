"""What marks teach, and what the reviewer's findings are."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import shapely
from shapely import box

from slidelight.annotations.outline import Outline
from slidelight.core.geometry import Region
from slidelight.results.regions import SuspiciousRegion
from slidelight.reviews.joined_strokes import JoinedStrokes
from slidelight.reviews.marked_tissue import marked_areas, reviewer_findings, verdicts_on
from slidelight.reviews.marks import Mark, Use, limits_of
from slidelight.reviews.question import Question
from slidelight.reviews.store import narrow_question, save_marks, stored_marks
from support.reviews import GRADE, TUMOR

START = datetime(2026, 1, 1, tzinfo=UTC)


def mark(left, right, label="tumor", use=Use.CLASS, minute=0, question=TUMOR):
    time = START + timedelta(minutes=minute)
    return Mark(Outline(box(left, 0, right, 10)), use, time=time, question=question, label=label)


def region(left, right):
    return SuspiciousRegion("tumor", 0.9, box(left, 0, right, 10), Region(left, 0, 10, 10), 1, 7.0, 7.0)


def spans(areas):
    return [(area.label, area.is_label, *area.shape.bounds[::2]) for area in areas]


def test_a_mark_is_stored_whole_and_limits_nothing():
    marks = [replace(mark(0, 10, use=use), model_identity="m") for use in (Use.CLASS, Use.ACCEPTED, Use.REJECTED)]
    save_marks("f1", marks, author="Ada")
    assert list(stored_marks("f1")) == marks
    assert {(stored.author, stored.time) for stored in stored_marks("f1")} == {("Ada", START)}
    assert limits_of(marks) == []


def test_the_later_mark_wins_in_whatever_order_they_are_stored():
    marks = [mark(20, 50, "normal", minute=1), mark(0, 30), mark(40, 60, use=Use.ACCEPTED, minute=2), mark(22, 28)]
    expected = [("tumor", True, 0, 20), ("normal", True, 20, 40), ("tumor", True, 40, 60)]
    assert spans(marked_areas(marks, TUMOR, "normal")) == expected


def test_marks_of_another_question_are_kept_apart():
    with_no_model = mark(20, 30, "Tumor", question=Question(("Tumor",)))
    marks = [mark(0, 30, "normal", minute=1, question=GRADE), with_no_model, Mark(Outline(box(0, 0, 9, 9)))]
    assert spans(marked_areas(marks, TUMOR, "normal")) == [("tumor", True, 20, 30)]


def test_a_rejected_region_is_the_negative_class_or_else_only_not_its_own():
    marks = [mark(0, 20, "low", question=GRADE), mark(10, 30, "high", Use.REJECTED, 1, GRADE)]
    assert spans(marked_areas(marks, GRADE, "normal")) == [("low", True, 0, 10), ("normal", True, 10, 30)]
    assert spans(marked_areas(marks, GRADE, None)) == [("low", True, 0, 20), ("high", False, 10, 30)]


def test_the_last_verdict_holds_though_borders_move_but_not_for_a_far_larger_region():
    marks = [mark(0, 10, use=Use.ACCEPTED), mark(1, 11, use=Use.REJECTED, minute=1), mark(20, 30, use=Use.REJECTED)]
    assert verdicts_on([region(0, 10), region(20, 90)], marks, TUMOR) == [marks[1], None]


def test_findings_are_the_regions_less_the_rejected_with_what_the_reviewer_added():
    regions = [region(left, left + 20) for left in (0, 100, 200, 300, 400, 500)]
    marks = [
        mark(0, 15, use=Use.REJECTED),
        mark(100, 120, use=Use.ACCEPTED),
        mark(210, 260),
        mark(301, 330, "normal"),
        mark(510, 530, "normal"),
        mark(600, 610),
    ]
    findings = reviewer_findings(regions, marks, TUMOR, "normal", 1000)
    assert sorted((*found.shape.bounds[::2], found.is_confirmed, len(found.regions)) for found in findings) == [
        (100, 120, True, 1),
        (200, 260, True, 1),
        (400, 420, False, 1),
        (500, 510, False, 1),
        (600, 610, True, 0),
    ]
    assert (findings[0].length_mm, findings[0].area_mm2) == pytest.approx((60.83, 600), abs=0.01)


def test_joining_each_change_gives_what_joining_all_the_strokes_does():
    random, joined, marks = np.random.default_rng(0), JoinedStrokes(TUMOR), []
    for step in range(60):
        stroke = shapely.LineString(random.uniform(0, 900, 2) + random.normal(0, 60, (3, 2))).buffer(25)
        new = replace(mark(0, 1, TUMOR.classes[step % 2], minute=step), outline=Outline(stroke))
        gone = marks[random.integers(len(marks))] if step % 4 == 3 else None
        joined.follow(marks := [own for own in (*marks, new) if own is not gone])
    for label, pieces in joined.pieces.items():
        whole = shapely.union_all([area.shape for area in marked_areas(marks, TUMOR, None) if area.label == label])
        assert shapely.union_all(pieces.geometries).symmetric_difference(whole).area < 1e-3
        assert shapely.length(pieces.geometries).sum() == pytest.approx(whole.length), "There are no seams."
    joined.follow([])
    assert [len(pieces) for pieces in joined.pieces.values()] == [0, 0]


def test_marks_answer_a_model_that_pools_their_classes():
    own, pooled = Question(("tumor", "Fat", "stroma")), Question(("fat or stroma", "tumor"), is_complete=True)
    marks = [mark(0, 10, "Fat", question=own), mark(5, 20, "stroma", question=own), mark(30, 40, question=own)]
    wanted = [("fat or stroma", True, 0, 10), ("fat or stroma", True, 5, 20), ("tumor", True, 30, 40)]
    assert spans(marked_areas(marks, pooled, "fat or stroma")) == wanted
    assert not mark(0, 10, question=replace(own, is_complete=True)).answers(pooled)


def test_dropping_a_class_keeps_the_other_marks_of_every_slide():
    three, two, one = (Question(("normal", "tumor", "fat")[:count]) for count in (3, 2, 1))
    for slide, author in (("f1", "Ada"), ("f2", "Ada"), ("f3", "Ben")):
        save_marks(slide, [mark(0, 10, name, question=three) for name in three.classes], author=author)
    narrow_question("Ada", three, two)
    narrow_question("Ada", two, one)
    assert [own.question for own in stored_marks("f2")] == [two, two, three], "Normal meant only: not tumor."
    assert [own.question for own in stored_marks("f3")] == [three] * 3
