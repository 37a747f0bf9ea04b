"""Accepting and rejecting regions, the brush and the arrow, in the real window."""

from dataclasses import replace

import pytest
import shapely
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from slidelight.annotations.outline import Outline
from slidelight.bags.sources import find_sources
from slidelight.core.geometry import Region
from slidelight.reviews.marked_tissue import marked_areas
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question
from slidelight.reviews.store import save_marks, stored_marks
from slidelight.slides.fingerprint import fingerprint
from support.reviews import GRADE, TUMOR
from support.window import LEFT, click, drag, drop, on_screen, pixels, press, settle, shown, type_text, wait


def stored(slide):
    return [(mark.use, mark.label) for mark in stored_marks(slide.fingerprint)]


def test_correcting_a_model(qtbot, window, batch, small_model):
    page, canvas, gallery = window.review, window.review.panes.main, window.review.sidebar.gallery
    page.session.set_reviewer("Ada")
    drop(window, small_model, batch / "S-100_A.tiff")
    wait(qtbot, page.open_model)
    slide = shown(qtbot, window, "S-100_A")
    analysis, question, lesion = slide.analysis, Question.of(slide.model.model.card), gallery.regions[0]
    corner = replace(lesion, shape=shapely.box(0, 0, 99, 99), peak=Region(0, 0, 99, 99))
    regions = analysis.regions["tumor"] = [lesion, corner]
    page.present()
    canvas.look(canvas.destination.fitted(corner.peak))
    press("Q")
    assert (stored(slide), gallery.current) == ([], 1), "The region on screen is offered, not the first."
    gallery.current = None
    press("0", "Q")
    assert (stored(slide), gallery.current) == ([], 0), "A region is shown before it can be decided."
    press("Q")
    (mark,) = stored_marks(slide.fingerprint)
    assert (mark.use, mark.label, mark.author, mark.question) == (Use.REJECTED, "tumor", "Ada", question)
    assert (mark.model_identity, mark.outline.shape) == (slide.model.model.identity, regions[0].shape)
    assert (slide.analysis is analysis, gallery.regions, gallery.findings) == (True, regions, regions[1:])
    assert gallery.current == 1
    press("Q")
    assert (gallery.findings, "not seen" in page.sidebar.sign_off.seen.text()) == ([], False)
    press("Ctrl+Z", "Ctrl+Z")
    assert (stored(slide), gallery.current, gallery.findings) == ([], 0, regions)
    press("Q")
    gallery.visit(0)
    page.sidebar.regions.buttons[Use.ACCEPTED].click()
    assert stored(slide) == [(Use.ACCEPTED, "tumor")]

    press("0")
    settle(qtbot, canvas)
    press("B")
    drag(canvas, (100, 100), (400, 400))
    press("Shift+C", "Z")
    assert stored(slide) == [(Use.ACCEPTED, "tumor"), (Use.CLASS, "normal")]
    assert page.sidebar.outlines.origin.text().startswith("Ada, ")
    assert page.sidebar.outlines.origin.text().endswith(f"Question: {question}")
    assert slide.analysis is analysis

    page.session.set_blinded(True)
    assert [mark.use for mark in page.sketch.marks] == [Use.CLASS]
    other = Mark(Outline(shapely.box(500, 100, 700, 300)), Use.CLASS, question=GRADE, label="high")
    save_marks(slide.fingerprint, [other], author="Ben")
    wait(qtbot, lambda: page.sidebar.sign_off.is_ready)
    press("Ctrl+2")
    assert [mark.use for mark in page.sketch.marks] == [Use.ACCEPTED, Use.CLASS], "Grading is still hidden."
    page.session.set_blinded(False)
    page.session.read_afresh()
    assert (len(page.sketch.marks), page.sketch.mark_at(600, 200, 1) != 2) == (3, True)
    page.sketch.clear()
    assert stored(slide) == [(Use.CLASS, "high")]


def test_painting_and_pointing_with_no_model(qtbot, window, batch):
    page, canvas, sketch = window.review, window.review.panes.main, window.review.sketch
    classes, outlines = page.sidebar.outlines.classes, page.sidebar.outlines
    drop(window, batch / "S-100_A.tiff")
    slide = shown(qtbot, window, "S-100_A")

    def label_at(x, y):
        areas = marked_areas(stored_marks(slide.fingerprint), classes.question, None)
        return [area.label for area in areas if area.shape.contains(shapely.Point(x, y))]

    def colour_at(x, y):
        point = on_screen(canvas, x, y)
        return pixels(canvas)[point.y(), point.x()].tolist()

    press("Shift+B")
    with qtbot.waitSignal(page.jobs.complained, timeout=1000) as complaint:
        click(canvas, 600, 400)
    assert (sketch.marks, complaint.args[0].startswith("Name a class first")) == ((), True)
    press("Shift+B")
    type_text("<b>fat, stroma, FAT, typo")
    press("Return")
    assert (classes.question.classes, classes.label) == (("<b>fat", "stroma", "FAT", "typo"), "<b>fat")
    bare = colour_at(700, 400)
    QTest.mousePress(canvas, LEFT, pos=on_screen(canvas, 600, 400))
    QTest.mouseMove(canvas, on_screen(canvas, 1000, 400))
    assert (colour_at(700, 400) != bare, sketch.marks) == (True, ())
    QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=on_screen(canvas, 1000, 400))
    assert colour_at(700, 400) != bare
    press("Shift+C", ".")
    drag(canvas, (800, 200), (800, 600))
    (_, top, _, bottom), (left, _, right, _) = (mark.outline.shape.bounds for mark in sketch.marks)
    assert (right - left) / (bottom - top) == pytest.approx(1.45, abs=0.05)
    assert (label_at(620, 400), label_at(800, 400)) == (["<b>fat"], ["stroma"])
    classes.choose("typo")
    classes.remove_class()
    assert (len(classes.question.classes), label_at(800, 400)) == (3, ["stroma"])
    press("Shift+E")
    click(canvas, 800, 400)
    assert (label_at(620, 400), label_at(800, 400)) == (["<b>fat"], [])
    press("Ctrl+Z")
    assert label_at(800, 400) == ["stroma"]
    press("Shift+E")
    assert classes.brush.isChecked()

    press("Shift+M")
    drag(canvas, (600, 700), (900, 700))
    press("F2")
    type_text("mitosis")
    press("Return")
    outlines.colour.setCurrentIndex(outlines.colour.findText("Red"))
    outlines.colour.activated.emit(0)
    arrow = stored_marks(slide.fingerprint)[-1]
    assert (arrow.use, arrow.outline.name, arrow.colour) == (Use.ARROW, "mitosis", (240, 30, 30))
    assert outlines.rows.currentIndex().data() == "mitosis"


def test_with_no_model_a_slide_shows_the_last_question_that_was_marked_on_it(qtbot, window, batch):
    path, sketch = batch / "S-100_A.tiff", window.review.sketch
    marks = [
        Mark(Outline(shapely.box(0, 0, 99, 99)), Use.CLASS, question=one, label="normal") for one in (TUMOR, GRADE)
    ]
    save_marks(fingerprint(path), marks, author="Ben")
    drop(window, path)
    shown(qtbot, window, "S-100_A")
    classes = window.review.sidebar.outlines.classes
    assert (sketch.shown, classes.questions) == ((marks[1],), [GRADE, TUMOR])
    classes.ask(TUMOR)
    sketch.erase(shapely.box(0, 0, 200, 200))
    assert (sketch.shown, sketch.mark_at(50, 50, 1)) == ((marks[0],), 0), "Another reviewer's mark is not erased."


def test_each_pane_takes_measurements_for_its_own_slide(qtbot, window, batch):
    page, second = window.review, window.review.panes.second
    drop(window, batch / "S-100_A.tiff")
    slide = shown(qtbot, window, "S-100_A")
    press("T")
    settle(qtbot, second)
    press("M")
    drag(second, (200, 200), (700, 200))
    assert page.sketch.marks == page.second_sketch.marks == stored_marks(slide.fingerprint) != ()

    page.compare(find_sources(batch / "S-100_B.tiff")[0])
    wait(qtbot, lambda: page.second_sketch.is_ready and second.is_settled)
    press("Shift+M")
    drag(second, (200, 200), (600, 500))
    assert (stored(slide), stored(page.other)) == ([(Use.NOTE, None)], [(Use.ARROW, None)])
    press("Del")
    assert (len(stored(slide)), stored(page.other)) == (1, [])
    press("Ctrl+Z")
    assert len(stored(page.other)) == 1
    press("T")
    assert page.sidebar.outlines.sketch is page.sketch


def test_undo_outlives_a_change_of_slide_and_spares_what_others_drew(qtbot, window, batch):
    page, canvas = window.review, window.review.panes.main
    drop(window, batch)
    slide = shown(qtbot, window, "S-100_A")
    for key, start in (("B", 100), ("M", 500)):
        press(key)
        drag(canvas, (start, start), (start + 300, start + 300))
    box, ruler = page.sketch.marks
    page.sketch.clear()
    press("J")
    shown(qtbot, window, "S-100_B")
    press("Ctrl+Z", "K")
    shown(qtbot, window, "S-100_A")
    assert stored(slide) == []
    theirs = Mark(Outline(shapely.box(0, 0, 50, 50)))
    save_marks(slide.fingerprint, [theirs], author="Ben")
    wait(qtbot, lambda: page.sketch.marks)
    press("Ctrl+Z")
    assert page.sketch.marks == stored_marks(slide.fingerprint) == (box, ruler, theirs)

    named = replace(ruler, outline=replace(ruler.outline, name="depth"))
    save_marks(slide.fingerprint, [named], [ruler])
    wait(qtbot, lambda: named in page.sketch.marks)
    press("Ctrl+Z", "Ctrl+Z")
    assert stored_marks(slide.fingerprint) == (named, theirs)
    page.session.set_reviewer("Cy")
    press("Ctrl+Y")
    assert stored_marks(slide.fingerprint) == (named, theirs), "Each reviewer has their own steps."
