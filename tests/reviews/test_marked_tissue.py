"""What marks teach, and what the reviewer's findings are."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from shapely import box

from slidelight.annotations.outline import Outline
from slidelight.core.geometry import Region
from slidelight.results.regions import SuspiciousRegion
from slidelight.reviews.marked_tissue import marked_areas, reviewer_findings, verdicts_on
from slidelight.reviews.marks import Mark, Use, limits_of
from slidelight.reviews.question import Question
from slidelight.reviews.store import save_marks, stored_marks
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
