from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from support.cohorts import feature_cohort, labels_of
from support.slides import section, write_svs
from support.training_window import click_on, drag, names, pick, predict, push, when_asked, words
from support.window import PLAIN, choose, drop, wait


def test_dragging_changes_labels_and_the_check_but_never_files(window, view, checked, tmp_path):
    folder = feature_cohort(tmp_path / "study", 4, ("normal", "<b>low", "high"))
    files = sorted(folder.rglob("*"))
    drop(window, folder)
    page = checked(view.set_up)
    cards = page.board.cards
    assert list(cards) == ["normal", "<b>low", "high", None]
    assert (page.negative.currentText(), "No problems found" in words(page)) == ("normal", True)

    click_on(cards["high"].gallery, "high_0")
    click_on(cards["high"].gallery, "high_2", Qt.KeyboardModifier.ControlModifier)
    drag(cards["high"].gallery, cards["normal"].gallery)
    assert (cards["normal"].count.text(), names(cards["high"].gallery)) == ("6 slides", ["high_1", "high_3"])
    assert ('"high" has 2' in words(page), page.start_button.isEnabled()) == (True, False)

    push(page, "Undo")
    click_on(cards["normal"].gallery, "normal_1")
    drag(cards["normal"].gallery, cards[None].gallery)
    choose(cards["<b>low"].menu, "Merge into high")
    pick(page.negative, "None")
    cohort = page.order().cohort
    assert (cohort.classes, cohort.negative, len(cohort.samples)) == (("high", "normal"), None, 11)
    assert page.start_button.isEnabled()
    assert sorted(folder.rglob("*")) == files

    page.advanced.toggle.click()
    folds, where = page.settings.folds, QPointF(5, 5)
    turn = QWheelEvent(
        where, where, QPoint(), QPoint(0, 120), Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(folds, turn)
    assert folds.value() == 5


def test_a_table_waits_for_its_folder_and_the_user_picks_its_label_column(qtbot, window, view, checked, tmp_path):
    folder, page = feature_cohort(tmp_path / "bags", 6, ["case"]), view.set_up
    rows = [f"case_{n};{'ab'[n % 2]};{n // 3 + 1}" for n in range(6)]
    (table := tmp_path / "labels.csv").write_text("\n".join(["slide;diagnosis;grade", *rows]))
    drop(window, table)
    wait(qtbot, lambda: "Now drop the folder" in words(page))
    drop(window, folder)
    assert "What should the model predict?" in words(checked(page))
    assert not page.start_button.isEnabled()
    predict(page, "diagnosis")
    assert checked(page).cohort().classes == ("a", "b")
    pick(page.endpoint.label_column, "grade")
    assert labels_of(checked(page).cohort()) == {f"case_{n}": str(n // 3 + 1) for n in range(6)}

    drop(window, folder / "case")
    assert "are in no class" in words(checked(page))


def test_moves_outlast_another_patient_column_and_a_table_that_is_briefly_missing(window, view, checked, tmp_path):
    folder, page = feature_cohort(tmp_path / "bags", 8, ["case"]), view.set_up
    rows = [f"case_{n},{'ab'[n % 2]},p{n}" for n in range(8)]
    (table := tmp_path / "labels.csv").write_text("\n".join(["slide,label,patient", *rows]))
    drop(window, folder, table)
    cards = checked(page).board.cards
    click_on(cards["a"].gallery, "case_0")
    drag(cards["a"].gallery, cards["b"].gallery)
    pick(page.columns.boxes["patient"], "None")
    assert labels_of(checked(page).cohort())["case_0"] == "b"

    away = table.rename(tmp_path / "away")
    page.preparation.read_again()
    assert checked(page).preparation.error
    away.rename(table)
    page.preparation.read_again()
    assert labels_of(checked(page).cohort())["case_0"] == "b"


def test_a_missing_scale_is_asked_for_and_an_unreadable_slide_is_shown_left_out(qtbot, window, view, checked, tmp_path):
    for number, name in enumerate(["normal"] * 3 + ["tumor"] * 3):
        write_svs(
            tmp_path / name / f"{number}.svs", section()[200:456, 500 + number : 756], None if number == 5 else 0.5
        )
    (tmp_path / "tumor" / "torn.svs").write_text("?")
    drop(window, tmp_path)
    page = checked(view.set_up)
    assert (names(page.board.cards[None].gallery), page.start_button.isEnabled()) == (["5", "torn"], False)
    assert "torn.svs is left out" in words(page)

    when_asked(lambda dialog: (push(dialog, "20×"), push(dialog, "Use this scale")))
    push(page, "Enter the scale of 1 slide")
    assert names(checked(page).board.cards[None].gallery) == ["torn"]
    assert page.start_button.isEnabled()

    def shows_tissue():
        picture = page.board.cards["normal"].gallery.viewport().grab().toImage()
        return any((pixel := picture.pixelColor(x, 40)).red() > pixel.green() + 20 for x in range(picture.width()))

    wait(qtbot, shows_tissue)
