"""A case, the watched folder and the notices, in the real window."""

import csv
import shutil
from dataclasses import replace

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from slidelight.core.home import data_folder
from slidelight.viewing import watching
from slidelight_app.review import watched_folder
from support.export_window import type_path
from support.exporting import pdf_text
from support.reviews import STORED, sign
from support.slides import section, write_svs
from support.window import activate, analysed, choose, drop, menu_of, open_window, press, shown, wait


def dialog(qtbot):
    wait(qtbot, QApplication.activeModalWidget)
    return QApplication.activeModalWidget()


def test_a_case_is_measured_signed_off_changed_and_reported(qtbot, window, batch, small_model, tmp_path):
    page, view = window.review, window.cases.view
    worklist, panel, cards = page.worklist, view.panel, lambda: view.grid.cards
    page.session.set_reviewer("Ada")
    drop(window, small_model, batch)
    wait(qtbot, page.open_model)
    analysed(qtbot, window)
    shown(qtbot, window, "S-100_A")
    press("Ctrl+K", "Ctrl+1", "A", "D")
    assert [card.own.text() for card in cards()] == ["Not reviewed yet"] * 2
    assert not panel.sign_button.isEnabled()
    for card, label in zip(cards(), ("tumor", "normal"), strict=True):
        sign(label, slide=card.slide.fingerprint)
    wait(qtbot, lambda: "about" in cards()[0].model_sizes.text() and panel.sign_button.isEnabled())
    assert panel.own.lines["Largest deposit"] == "Not measured"
    cards()[0].measure.click()
    for choices in (sizes := dialog(qtbot)).choices.values():
        choices.buttons[0].click()
    sizes.accept()
    assert panel.own.lines == panel.model.lines
    panel.sign_button.click()
    assert panel.state.text() == "Signed off as tumor · Ada"
    cards()[1].mover.click()
    (moving := dialog(qtbot)).case.setCurrentText("s-200")
    moving.accept()
    assert (len(cards()), panel.changes.text()) == (1, "Since your sign-off:\n1 slide left the case.")
    assert worklist.case_lines(worklist.lines[0])[0][0] == "Changed since sign-off"
    window.cases.save_report(worklist.current, report := tmp_path / "case.pdf")
    wait(qtbot, report.exists)
    assert all(words in pdf_text(report) for words in ("1 slide left the case", "mm, confirmed", "Model: tumor"))

    choose(menu_of(window, "Export"), "Reviews as labels")
    type_path(qtbot, window, labels := tmp_path / "labels.csv")
    wait(qtbot, labels.exists)
    rows = list(csv.DictReader(labels.read_text("utf-8-sig").splitlines()))
    assert [(row["case"], bool(row["reviewer_largest_mm"])) for row in rows] == [("S-100", True), ("S-200", False)]

    heated = cards()[0].picture.image
    worklist.arrange(replace(worklist.arrangement, sort="Most suspicious first"))
    page.session.set_reviewer("Ben")
    page.session.set_blinded(True)
    assert cards()[0].picture.image != heated
    wait(qtbot, lambda: cards()[0].picture.image is not None)
    assert cards()[0].picture.image != heated
    assert not any((panel.model.lines, panel.history.text(), panel.others.text(), cards()[0].model_sizes.text()))
    cards()[0].picture.click()
    assert (page.panes.isVisible(), view.isVisible(), page.sidebar.isEnabled()) == (True, False, True)


def test_the_empty_window_says_that_the_watched_folder_cannot_be_reached(qtbot, tmp_path):
    with open_window(qtbot) as window:
        window.watched_folder.watch(tmp_path / "share")
        wait(qtbot, lambda: window.welcome.watching.text() == "“share” cannot be reached. Trying again.")
        assert window.welcome.watching.isVisible()
        window.watched_folder.stop.trigger()
        assert not window.welcome.watching.isVisible()


def test_watched_slides_join_without_taking_the_users_place_and_after_a_restart(qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "QUIET_S", 0.05)
    monkeypatch.setattr(watched_folder, "POLL_S", 0.05)
    folder, first = tmp_path / "scanner", write_svs(tmp_path / "M.svs", section())
    folder.mkdir()
    with open_window(qtbot, first) as window:
        page = window.review
        shown(qtbot, window, "M")
        window.watched_folder.watch(folder)
        activate(qtbot, window)
        press("C")
        (folder / "half.svs").write_bytes(first.read_bytes()[:30_000])
        for seed, name in enumerate("AB", 1):
            write_svs(tmp_path / "new.svs", section(seed)).rename(folder / f"{name}.svs")
        wait(qtbot, lambda: len(page.worklist.entries) == 3 and "1 incomplete" in page.worklist_panel.watching.text())
        assert (page.slide.source.name, QApplication.focusWidget()) == ("M", page.sidebar.sign_off.comment)
        page.remove([page.worklist.entries[folder / "A.svs"]])

        place = page.panes.mapTo(window, QPoint()), page.panes.size()
        window.notice.tell("A problem.")
        window.model_notice.offer("A caution.", "More", lambda: None)
        QApplication.processEvents()
        assert (page.panes.mapTo(window, QPoint()), page.panes.size()) == place
        assert window.notice.isVisible()
        assert not window.notice.geometry().intersects(window.model_notice.geometry())
        choose(page.worklist_panel.menu, "Cases by name")
    with open_window(qtbot, first) as window:
        wait(qtbot, lambda: len(window.review.worklist.entries) > 1)
        assert [entry.source.name for entry in window.review.worklist.slides()] == ["B", "M"]
        assert window.review.worklist.arrangement.grouping == "Cases by name"
        choose(menu_of(window, "File"), "Stop watching")
    assert watched_folder.Watched.saved() is None


def test_a_stored_watch_is_read():
    shutil.copy(STORED / "v3" / "watched-folder-1.json", data_folder("settings"))
    watched = watched_folder.Watched.saved()
    assert set(watched.whole) == watched.removed == {watched.folder / "monday" / "S27-1_A.svs"}
