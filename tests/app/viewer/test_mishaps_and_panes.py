"""Presses that end badly, linked panes of two scales, and outlines of another slide."""

import pytest
import shapely
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from slidelight.bags.sources import find_sources
from support.slides import section, write_svs
from support.training_window import push, words
from support.window import LEFT, PLAIN, activate, drop, press, settle, shown, wait

NONE = Qt.MouseButton.NoButton


@pytest.fixture
def canvas(qtbot, window, tmp_path):
    drop(window, write_svs(tmp_path / "S1.svs", section()))
    shown(qtbot, window, "S1")
    return window.review.panes.main


def follows_the_mouse(canvas):
    before = canvas.camera
    for x in (200, 260):
        at = QPointF(x, 220)
        QApplication.sendEvent(canvas, QMouseEvent(QEvent.Type.MouseMove, at, at, NONE, NONE, PLAIN))
    return canvas.camera != before


def test_no_refusal_tool_change_or_lost_release_leaves_the_slide_stuck_to_the_mouse(qtbot, window, canvas):
    press("Shift+B")
    with qtbot.waitSignal(window.review.panes.navigation.refused, timeout=1000) as refusal:
        QTest.mouseClick(canvas, LEFT, pos=QPoint(150, 150))
    assert "Name a class first" in refusal.args[0]
    press("Esc")
    assert not follows_the_mouse(canvas)

    for first, second in ("BV", "VP", "MF"):
        press(first)
        QTest.mousePress(canvas, LEFT, pos=QPoint(150, 150))
        press(second)
        QTest.mouseRelease(canvas, LEFT, pos=QPoint(150, 150))
        assert not follows_the_mouse(canvas)
    for tool in "BV":  # A dialog takes the release.
        press(tool)
        at = QPointF(150, 150)
        QApplication.sendEvent(canvas, QMouseEvent(QEvent.Type.MouseButtonPress, at, at, LEFT, LEFT, PLAIN))
        assert not follows_the_mouse(canvas)
    assert not window.review.sketch.marks


def test_linked_panes_keep_one_magnification_for_scans_of_two_scales(qtbot, window, canvas, tmp_path):
    second = window.review.panes.second
    window.review.compare(find_sources(write_svs(tmp_path / "fine.svs", section(), mpp=0.25))[0])
    wait(qtbot, lambda: second.info)

    def powers():
        settle(qtbot, canvas)
        settle(qtbot, second)
        return canvas.camera.magnification(0.5), second.camera.magnification(0.25)

    assert powers() == pytest.approx([canvas.camera.magnification(0.5)] * 2)
    assert canvas.keeps_fitted
    canvas.setFocus()
    press("5")
    assert powers() == pytest.approx((40, 40))
    window.resize(1100, 600)
    assert powers() == pytest.approx((40, 40))
    second.setFocus()
    press(*"+" * 8)
    assert powers() == pytest.approx((320, 320))
    press("Shift+T", "4")
    assert powers() == pytest.approx((320, 20))
    canvas.setFocus()
    press("3", "Shift+T")
    assert powers() == pytest.approx((10, 10))


def test_outlines_that_name_another_slide_are_added_only_if_the_user_says_so(qtbot, window, canvas, tmp_path):
    (outlines := tmp_path / "S2.geojson").write_text(shapely.to_geojson(shapely.box(50, 50, 400, 400)))
    for answer, count in ((lambda d: QTest.keyClick(d, Qt.Key.Key_Return), 0), (lambda d: push(d, "Add them"), 1)):
        drop(window, outlines)
        wait(qtbot, QApplication.activeModalWidget)
        dialog = QApplication.activeModalWidget()
        assert "for another slide, “S2”" in words(dialog)
        answer(dialog)
        activate(qtbot, window)
        wait(qtbot, lambda: not window.jobs.active)
        assert len(window.review.sketch.marks) == count
