import csv
import json

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QNativeGestureEvent, QPointingDevice
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from slidelight.cohorts.labelling import Labelling, read_cohort
from slidelight.reviews.marks import Use
from slidelight.reviews.store import review_history, stored_marks
from slidelight.slides.fingerprint import fingerprint
from slidelight_app.review.shown import OpenModel
from support.export_window import type_path
from support.learning import with_task
from support.window import (
    activate,
    analysed,
    choose,
    click,
    drag,
    drop,
    menu_of,
    open_window,
    pixels,
    press,
    settle,
    shown,
    type_text,
    wait,
    wheel,
)


def rows_in_words(window):
    worklist = window.review.worklist
    return [worklist.index(row).data(Qt.ItemDataRole.AccessibleTextRole) for row in range(worklist.rowCount())]


def test_a_batch_is_signed_off_by_keyboard_exported_as_labels_and_found_again(qtbot, batch, small_model, tmp_path):
    with open_window(qtbot) as window:
        page, sign_off = window.review, window.review.sidebar.sign_off
        page.session.set_reviewer("Dr O'Neill")
        drop(window, small_model, batch)
        analysed(qtbot, window)
        assert shown(qtbot, window, "S-100_A").result.prediction == "tumor"

        press("A")
        assert "You have not seen" in sign_off.query.text()
        assert review_history(page.slide.fingerprint) == ()
        press("N")
        wait(qtbot, lambda: page.tracker.has_seen(page.sidebar.gallery.regions)[0])
        assert page.panes.main.camera.magnification(0.5) >= 10
        assert not sign_off.query.isVisible()
        press("C")
        type_text("=a deposit, and no doubt")
        press("Return", "A", "A")  # The second is a slip of the finger.
        shown(qtbot, window, "S-100_B")
        assert window.status.news.text() == "S-100_A · Agreed: tumor"
        assert review_history(page.slide.fingerprint) == ()
        press("D")
        shown(qtbot, window, "S-200_A")
        press("O")
        assert "No other slide" in window.status.news.text()

        (agreed,), (deferred,), (overridden,) = (review_history(fingerprint(s)) for s in sorted(batch.iterdir()))
        assert (agreed.summary, deferred.summary, overridden.summary) == (
            "Agreed: tumor",
            "Deferred",
            "Changed to tumor",
        )
        assert (agreed.reviewer, agreed.comment) == ("Dr O'Neill", "=a deposit, and no doubt")
        assert agreed.model_identity == page.open_model().model.identity
        assert agreed.seen_share > 0

        choose(menu_of(window, "Export"), "Reviews as labels")
        type_path(qtbot, window, tmp_path / "labels")
        wait(qtbot, lambda: window.status.news.text().startswith("Saved 2 labels"))
        cohort = read_cohort(batch, Labelling(table=tmp_path / "labels.csv"))
        assert {sample.source.name: sample.label for sample in cohort.samples} == {
            "S-100_A": "tumor",
            "S-200_A": "tumor",
        }
        assert next(csv.DictReader((tmp_path / "labels.csv").read_text("utf-8-sig").splitlines()))["comment"][0] == "'"

        activate(qtbot, window)
        choose(page.worklist_panel.menu, "Cases by name")
        assert rows_in_words(window)[0] == "S-100\nYou: tumor in 1 of 2, 1 to review\nModel: tumor in 1 of 2"
        press("PgUp", "PgUp")
        shown(qtbot, window, "S-100_A")
        press("4", "R")
        settle(qtbot, page.panes.main)
        left_at = page.panes.main.camera

    with open_window(qtbot) as window:
        page = window.review
        wait(qtbot, page.open_model)
        shown(qtbot, window, "S-100_A")
        assert page.panes.main.camera == left_at
        assert page.worklist.arrangement.grouping == "Cases by name"
        assert page.tracker.has_seen(page.sidebar.gallery.regions)[0]

        drop(window, (batch / "S-200_A.tiff").rename(tmp_path / "renamed é.tiff"))
        shown(qtbot, window, "renamed é")
        assert page.sidebar.sign_off.state.text() == "Changed to tumor · Dr O'Neill"


def test_a_blinded_reviewer_learns_nothing_of_the_model_until_their_own_call(qtbot, window, batch, small_model):
    page, canvas = window.review, window.review.panes.main
    page.session.set_reviewer("First")
    drop(window, small_model, batch)
    analysed(qtbot, window)
    shown(qtbot, window, "S-100_A")
    press("A", "A", "PgUp")
    shown(qtbot, window, "S-100_A")
    press("H")
    bare = pixels(canvas)
    press("H")
    assert (pixels(canvas) != bare).any()

    page.session.set_reviewer("Second")
    choose(page.worklist_panel.menu, "Sort: least certain")
    choose(menu_of(window, "Review"), "Blinded review")
    assert (pixels(canvas) == bare).all()
    assert page.sidebar.gallery.regions == []
    assert page.sidebar.prediction.headline.text() == "Blinded"
    assert page.sidebar.history.toPlainText() == ""
    assert page.shown_slide().result is None
    assert all(slide.prediction is None and slide.review is None for slide in page.listed_slides())
    assert [entry.source.name for entry in page.worklist.slides()] == ["S-100_A", "S-100_B", "S-200_A"]
    choose(page.worklist_panel.menu, "Cases by name")
    assert not any(name in row.replace(str(batch), "") for row in rows_in_words(window) for name in ("tumor", "normal"))
    press("Ctrl+F")
    type_text("tumor")
    assert page.worklist.lines == []
    page.worklist_panel.search.clear()

    press("Esc", "A")
    assert page.slide.sign_offs.reviews == ()
    press("O", "1")
    call = review_history(page.slide.fingerprint)[-1]
    assert (call.summary, call.blinded, call.model_identity) == ("Called: normal", True, None)
    assert page.sidebar.prediction.headline.text() == "tumor"
    assert [slide.blinded for slide in page.listed_slides()].count(True) == 2


def test_outlines_are_drawn_edited_undone_and_limit_the_analysis(
    qtbot, window, batch, small_model, tumor_slide, tmp_path
):
    page, canvas, sketch = window.review, window.review.panes.main, window.review.sketch
    drop(window, small_model, batch / "S-100_A.tiff")
    wait(qtbot, page.open_model)
    reviewed = shown(qtbot, window, "S-100_A")
    tiles, near = len(reviewed.result.coords), 2 / canvas.camera.zoom

    press("M")
    drag(canvas, (200, 200), (1000, 800))
    assert sketch.selection.outline.shape.length == pytest.approx(1000, abs=near)
    assert page.sidebar.outlines.rows.currentIndex().data().startswith(("Length · 50", "Length · 49"))
    press("P")
    for corner in ((200, 900), (600, 900), (600, 1200)):
        click(canvas, *corner)
    press("Return")
    assert sketch.selection.outline.shape.area == pytest.approx(60_000, rel=0.03)
    press("F")
    drag(canvas, (1200, 200), (1600, 500), (1600, 200), (1200, 500))  # It crosses itself.
    assert sketch.selection.outline.shape.is_valid
    press("Del", "Ctrl+Z", "Ctrl+Z", "Ctrl+Z", "Ctrl+Shift+Z")
    assert len(sketch.marks) == 2

    rows, columns = np.nonzero(tumor_slide[1])
    left, top, right, bottom = columns.min(), rows.min(), columns.max(), rows.max()
    press("B")
    drag(canvas, (left, top), (left + 100, top + 100))
    drag(canvas, (left + 100, top + 100), (right, bottom))
    assert sketch.selection.outline.shape.bounds == pytest.approx((left, top, right, bottom), abs=near)
    assert sketch.selection.outline.shape.equals(sketch.selection.outline.shape.envelope)
    press("F2")
    type_text("<b>control")
    press("Return", "X")
    limited = shown(qtbot, window, "S-100_A").result
    assert limited.prediction == "normal"
    assert f"to {len(limited.coords) / tiles:.0%} of the slide" in page.sidebar.prediction.notes.text()
    kept = stored_marks(reviewed.fingerprint)[-1]
    assert (kept.outline.name, kept.use) == ("<b>control", Use.EXCLUDE)
    press("I")
    assert len(shown(qtbot, window, "S-100_A").result.coords) == tiles - len(limited.coords)
    press("Ctrl+Z", "Ctrl+Z")
    assert len(shown(qtbot, window, "S-100_A").result.coords) == tiles

    rings = [[[a, a], [b, a], [b, b], [a, b], [a, a]] for a, b in ((100, 900), (400, 600))]
    feature = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": rings}, "properties": {}}
    (tmp_path / "holed.geojson").write_text(json.dumps(feature))
    before = pixels(canvas)
    drop(window, tmp_path / "holed.geojson")
    wait(qtbot, lambda: len(sketch.marks) == 4)
    x, y = map(round, canvas.camera.to_screen(400, 500))
    assert np.abs(pixels(canvas) - before)[y, x - 1 : x + 2].max() > 60


def test_the_view_is_explored_compared_and_refined(qtbot, window, batch, small_model, tumor_slide):
    page, canvas, second = window.review, window.review.panes.main, window.review.panes.second
    drop(window, small_model, batch)
    analysed(qtbot, window)
    reviewed = shown(qtbot, window, "S-100_A")

    heated = pixels(canvas)
    QTest.keyPress(canvas, Qt.Key.Key_Space)
    bare = pixels(canvas)
    QTest.keyRelease(canvas, Qt.Key.Key_Space)
    assert (bare != heated).any()
    assert (pixels(canvas) == heated).all()

    under = canvas.camera.to_slide(200, 150)
    wheel(canvas, QPointF(200, 150), 3)
    settle(qtbot, canvas)
    assert canvas.camera.to_slide(200, 150) == pytest.approx(under)
    press("Right")
    settle(qtbot, canvas)
    assert canvas.camera.to_slide(200, 150)[0] > under[0]
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=canvas.overview_map().box.center().toPoint())
    assert (canvas.camera.x, canvas.camera.y) == pytest.approx((896, 672), abs=20)

    zoom, under, at = canvas.camera.zoom, canvas.camera.to_slide(200, 150), QPointF(200, 150)
    pinch, device = Qt.NativeGestureType.ZoomNativeGesture, QPointingDevice.primaryPointingDevice()
    QApplication.sendEvent(canvas, QNativeGestureEvent(pinch, device, 2, at, at, at, 0.25, QPointF()))
    assert (canvas.camera.zoom, *canvas.camera.to_slide(200, 150)) == pytest.approx((1.25 * zoom, *under))

    press("S", "0")
    settle(qtbot, canvas)
    peak = page.sidebar.gallery.regions[0].peak
    click(canvas, peak.x + 100, peak.y + 100)
    wait(qtbot, lambda: reviewed.likeness)
    assert canvas.layers[0].value_at(peak.x + 100, peak.y + 100) == 1
    press("Esc")
    assert canvas.layers[0].heatmap.title == "Score for tumor"

    press("N", "5")
    settle(qtbot, canvas)
    press("E")
    wait(qtbot, lambda: reviewed.refined)
    (finer,) = canvas.layers[0].insets
    assert finer.region.width / finer.values.shape[1] == peak.width / 4
    assert finer.value_at(peak.x + 100, peak.y + 100) > 0.5

    press("T", "3", "]")
    settle(qtbot, canvas)
    assert (second.camera.x, second.camera.zoom, second.camera.rotation) == (canvas.camera.x, 0.5, 15)
    assert not second.layers
    press("Shift+T", "4")
    settle(qtbot, canvas)
    assert (canvas.camera.zoom, second.camera.zoom) == (1, 0.5)
    page.worklist_panel.compared.emit(page.worklist.slides()[2])
    wait(qtbot, lambda: second.caption.startswith("S-200_A · normal") and second.is_settled)
    other = with_task(page.open_model().model, classes=("normal", "lesion"))
    page.compare(OpenModel(small_model.with_stem("second"), other))
    wait(qtbot, lambda: second.caption.startswith("second · lesion"))
    assert canvas.caption.startswith("small · tumor")
    assert second.layers[0].heatmap.title == "Score for lesion"
    press("T")
    assert second.isHidden()
    assert QApplication.focusWidget() is canvas
