"""Review by case, hand over, read again blinded, merge, settle and report, in the real window of two homes."""

import shutil

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog

from slidelight.reviews.agreement.model_calls import stored_calls
from slidelight.reviews.sizes import Quantity
from slidelight_app.exporting.menu import NOT_IN_VIEW
from support.export_window import type_path
from support.exporting import pdf_text
from support.homes import at
from support.window import activate, analysed, choose, drag, drop, menu_of, open_window, press, shown, wait


def cells(table):
    columns = range(table.columnCount())
    return [[table.item(row, column).text() for column in columns] for row in range(table.rowCount())]


def foot_of(widget):
    return widget.mapTo(widget.window(), widget.rect().bottomLeft())


def dialog_of(qtbot, window):
    def showing():
        return [dialog for dialog in window.findChildren(QDialog) if dialog.isVisible()]

    wait(qtbot, showing)
    return showing()[0]


def save(qtbot, window, path):
    type_path(qtbot, window, path)
    wait(qtbot, lambda: window.status.news.text().endswith(path.name))
    activate(qtbot, window)


def hand_over(qtbot, window, path):
    choose(menu_of(window, "Export"), "The worklist’s reviews")
    save(qtbot, window, path)


def take_in(qtbot, window, path):
    drop(window, path)
    wait(qtbot, window.notice.isVisible)
    return window.notice.text.text()


def call(qtbot, window, name, key):
    slide = shown(qtbot, window, name)
    press(key)
    if not slide.sign_offs.by(window.review.session.reviewer.name):  # It asks again while a region is unseen.
        press(key)


def first_read(qtbot, window, out):
    window.review.session.set_reviewer("Ada")
    analysed(qtbot, window)
    shown(qtbot, window, "S-100_A")
    choose(window.review.worklist_panel.menu, "Cases by name")
    press("B")
    drag(window.review.panes.main, (200, 200), (600, 600))
    call(qtbot, window, "S-100_A", "Ctrl+2")
    call(qtbot, window, "S-100_B", "Ctrl+1")
    choose(menu_of(window, "Case"), "Show the case")
    case = window.cases.view
    for key in ("Ctrl+Shift+C", "Ctrl+B"):
        press(key)
        assert (window.notice.isVisible(), window.notice.text.text()) == (True, NOT_IN_VIEW)
        window.notice.dismiss()
    case.grid.cards[0].measure.click()
    sizes = dialog_of(qtbot, window)
    qtbot.keyClicks(sizes.choices[Quantity.LARGEST].field, "1.4")
    sizes.accept_button.click()
    case.panel.sign_button.click()
    assert case.panel.state.text() == "Signed off as tumor · Ada"
    hand_over(qtbot, window, out)


def second_read(qtbot, window, received, out):
    page = window.review
    page.session.set_reviewer("Ben")
    page.session.set_blinded(True)
    analysed(qtbot, window)
    assert take_in(qtbot, window, received).endswith(": Merged. It has reviews by Ada.")
    window.notice.offer_button.click()
    reads = window.second_reads
    wait(qtbot, lambda: reads.agreement)
    assert "leaves out 2 slides" in reads.blinding.text()
    assert cells(reads.disagreements) == cells(reads.pairs) == cells(reads.models) == []
    window.show_review()
    first = shown(qtbot, window, "one")
    assert (first.result, first.sign_offs.reviews, page.sketch.marks) == (None, (), ())
    sign_off, place = page.sidebar.sign_off, foot_of(page.sidebar.sign_off.buttons)
    call(qtbot, window, "one", "Ctrl+1")
    assert sign_off.consensus.isVisible()
    wait(qtbot, lambda: foot_of(sign_off.buttons) == place)
    assert [mark.author for mark in page.sketch.marks] == ["Ada"]
    press("U")
    call(qtbot, window, "two", "Ctrl+1")
    choose(menu_of(window, "Case"), "Show the case")
    window.cases.view.panel.sign_button.click()
    assert window.cases.view.panel.state.text() == "Signed off as normal · Ben"
    wait(qtbot, stored_calls)
    assert [said.call for said in stored_calls()[first.fingerprint]] == ["tumor"]
    hand_over(qtbot, window, out)


def consensus(qtbot, window, received, report):
    analysed(qtbot, window)
    assert "Added 2 reviews and 0 outlines." in take_in(qtbot, window, received)
    window.notice.offer_button.click()
    reads, table = window.second_reads, window.second_reads.disagreements
    wait(qtbot, table.rowCount)
    assert cells(table) == [["S-100_A", "Ada: tumor; Ben: normal (blinded)", "None yet", "Settle…"]]
    assert cells(reads.pairs)[0][:3] == ["Ada and Ben", "One blinded", "1 of 2, 50% (1% to 99%)"]
    assert [(row[1], row[2][:6]) for row in cells(reads.models)[1:]] == [("Unblinded", "2 of 2"), ("Blinded", "1 of 2")]
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualItemRect(table.item(0, 0)).center())
    slide = shown(qtbot, window, "S-100_A")
    window.review.sidebar.sign_off.consensus.click()
    asking = dialog_of(qtbot, window)
    assert not asking.accept_button.isEnabled()
    next(choice for choice in asking.choices.buttons() if choice.text() == "tumor").click()
    asking.accept_button.click()
    assert slide.sign_offs.answers == "Ada: tumor; Ben: normal; Consensus: tumor"
    choose(menu_of(window, "Case"), "Case report")
    dialog_of(qtbot, window).accept_button.click()
    save(qtbot, window, report)


def test_a_day_on_two_computers(qtbot, batch, small_model, home, tmp_path):
    (batch / "S-200_A.tiff").unlink()
    there, back, report = (tmp_path / name for name in ("a.slidelight-reviews", "b.slidelight-reviews", "case.pdf"))
    copies = tmp_path / "copies"
    copies.mkdir()
    for name, slide in zip(("one", "two"), sorted(batch.iterdir()), strict=True):
        shutil.copy(slide, copies / f"{name}.tiff")
    shutil.copytree(home / "cache", tmp_path / "other" / "cache", symlinks=True)
    with open_window(qtbot, small_model, batch) as window:
        first_read(qtbot, window, there)
    with at(tmp_path / "other"), open_window(qtbot, small_model, copies) as window:
        second_read(qtbot, window, there, back)
    with open_window(qtbot) as window:
        consensus(qtbot, window, back, report)
    text = pdf_text(report)
    assert "Settled by consensus: tumor. Ben had signed it off as normal." in text
    assert "1.4 mm" in text
    assert "disagree" not in text
