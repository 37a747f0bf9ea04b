import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu

from slidelight.cohorts.description import slides_by_patient
from slidelight_app.train.set_up import SetUpPage
from support.cohorts import labels_of, write_features
from support.shared import shared
from support.training_window import click_on, drag, names, pick, predict, push, when_asked, words
from support.window import choose, drop


def right_click(page, gallery, action):
    gallery.customContextMenuRequested.emit(QPoint(9, 9))
    (menu,) = [menu for menu in page.board.findChildren(QMenu) if menu.isVisible()]
    menu.hide()
    choose(menu, action)


@pytest.fixture
def reopened(qtbot, window, view, checked):
    """Give paths to a page that has nothing in memory, as after quitting."""

    def reopened(*paths):
        qtbot.addWidget(page := SetUpPage(window.jobs, view._pictures))
        page.show()
        for path in paths:
            page.open(path)
        checked(page).stop_estimating()
        return page

    return reopened


def test_the_grouping_is_shown_and_changes_to_it_and_to_classes_are_kept(window, view, checked, reopened, tmp_path):
    for case in range(8):
        for block in "AB":
            write_features(tmp_path / "study" / ("normal", "tumor")[case // 4] / f"S24-10{case}_{block}1.h5")
    drop(window, tmp_path / "study")
    page = checked(view.set_up)
    normal, tumor = page.board.cards["normal"].gallery, page.board.cards["tumor"].gallery
    assert "16 slides of 8 patients, from the names." in words(page)
    assert normal.items[1].notes == ("S24-100",)

    click_on(normal, "S24-100_A1")
    click_on(normal, "S24-101_A1", Qt.KeyboardModifier.ControlModifier)
    when_asked(lambda dialog: dialog.accept())
    right_click(page, normal, "Put with one patient…")
    click_on(tumor, "S24-107_B1")
    right_click(page, tumor, "Make it a patient of its own")
    click_on(tumor, "S24-104_A1")
    drag(tumor, normal)
    patients = slides_by_patient(page.cohort())
    assert (patients["S24-100"], patients["S24-107"]) == (["S24-100_A1", "S24-100_B1", "S24-101_A1"], ["S24-107_A1"])

    again = reopened(tmp_path / "study")
    assert (again.cohort(), labels_of(again.cohort())["S24-104_A1"]) == (page.cohort(), "normal")
    push(again, "Undo")
    again.patients.from_names.click()
    assert "No patients are known." in words(checked(again))
    last = reopened(tmp_path / "study").cohort()
    assert (labels_of(last)["S24-104_A1"], slides_by_patient(last)) == ("tumor", {})


def test_a_pair_of_tables_in_any_order_and_the_column_chosen_for_it(window, view, checked, reopened, tmp_path):
    for number in range(12):
        write_features(tmp_path / "bags" / f"scan{number}.h5")
    folder, clini, slides = tmp_path / "bags", tmp_path / "clini.csv", tmp_path / "slide.csv"
    clini.write_text("\n".join(["PATIENT,MSI,BRAF", *(f"x{n},{'ab'[n % 2]},{'cd'[n // 3]}" for n in range(6))]))
    slides.write_text("\n".join(["PATIENT,FILENAME", *(f"x{n // 2},scan{n}" for n in range(12))]))
    drop(window, folder, slides, clini)
    predict(checked(view.set_up), "BRAF")
    assert "12 slides of 6 patients, from the table." in words(checked(view.set_up))
    assert reopened(clini, slides, folder).cohort().classes == ("c", "d")

    pick(view.set_up.endpoint.label_column, "MSI")
    checked(view.set_up)
    clini.write_text("\n".join(["PATIENT,KRAS", *(f"x{n},{'ef'[n % 2]}" for n in range(6))]))
    assert reopened(slides, folder, clini).cohort().classes == ("e", "f")


@pytest.mark.parametrize(
    ("case", "table", "summary", "left_out"),
    [
        ("camelyon17-patients", "stages.csv", "16 slides of 4 patients", 0),
        ("cptac-patients", "patients.csv", "12 slides of 6 patients", 0),
        ("cbioportal-header", "data_clinical_patient.txt", "6 slides of 6 patients", 0),
        ("missing-value-class", "clinical.tsv", "6 slides of 6 patients", 6),
    ],
)
def test_the_reported_cases(window, view, checked, case, table, summary, left_out):
    folder = shared(f"data/cases/{case}")
    drop(window, folder / "slides", folder / table)
    page = checked(view.set_up)
    assert (summary in words(page), page.start_button.isEnabled(), len(page.board.cards)) == (True, True, 3)
    assert len(names(page.board.cards[None].gallery)) == left_out
