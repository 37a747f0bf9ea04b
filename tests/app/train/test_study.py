"""Survival, numbers and grades in the window, from the drop to the results folder."""

import csv

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from slidelight.training.model_library import record_of
from slidelight_app.train.comparison import ComparisonPage
from slidelight_app.train.evaluation_page import EvaluationPage
from slidelight_app.train.set_up import SetUpPage
from support.export_window import type_path
from support.studies import study_in
from support.training_window import click_on, drag, names, pick, predict, push, words
from support.window import LEFT, drop, wait


@pytest.fixture
def study(tmp_path):
    return study_in(tmp_path)


def change(table, column, cells):
    """Give each row, by its number in the file, what `cells` makes of that number and its present cell."""
    rows = list(csv.DictReader(table.read_text().splitlines()))
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {column: cells(number, row[column])} for number, row in enumerate(rows, 2))


def tick(page, title):
    (item,) = page.covariates.list.findItems(title, Qt.MatchFlag.MatchExactly)
    item.setCheckState(Qt.CheckState.Checked)


def test_survival_is_proposed_and_its_event_can_be_swapped(qtbot, window, view, checked, study):
    drop(window, *study)
    page = checked(view.set_up)
    proposals = words(page.chooser).splitlines()
    assert {"Survival", "A number", "Ordered grades", "Classes", "G1 < G2 < G3"} <= set(proposals)
    assert [title for title, box in page.chooser.boxes.items() if box.isChecked()] == ["days"]
    push(page, "Continue")
    assert "26 patients had the event, and 15 were followed" in words(checked(page))
    assert [box.text() for box in page.endpoint.events.boxes.values() if box.isChecked()] == ["“1” (26 patients)"]
    assert "died" not in {page.covariates.list.item(at).text() for at in range(page.covariates.list.count())}

    cards = page.board.cards
    click_on(cards["Had the event"].gallery, "s1a")
    drag(cards["Had the event"].gallery, cards["Followed without the event"].gallery)
    assert "s1a" in names(cards["Had the event"].gallery)
    drag(cards["Had the event"].gallery, cards[None].gallery)
    push(page, "Swap")
    tick(checked(page), "age")
    assert "15 patients had the event, and 25 were followed" in words(checked(page))

    qtbot.addWidget(again := SetUpPage(window.jobs, view._pictures))
    for path in study:
        again.open(path)
    cohort = checked(again).cohort()
    again.stop_estimating()
    assert (cohort, cohort.task.event_values, cohort.covariates) == (page.cohort(), ("0",), ("age",))


def test_bad_columns_are_named_with_their_rows_and_hold_training_back(window, view, checked, study):
    change(study[1], "days", lambda row, cell: "-3" if row == 5 else cell)
    change(study[1], "died", lambda _, cell: {"0": "1", "1": "2"}.get(cell, ""))
    drop(window, *study)
    predict(page := checked(view.set_up), "days", "size")
    assert '"days" has a negative time in row 5 (s2a: -3)' in words(checked(page))
    page.endpoint.tabs.setCurrentIndex(1)
    assert ("First see to days" in words(checked(page)), page.start_button.isEnabled()) == (True, False)

    change(study[1], "days", lambda row, cell: "3" if row == 5 else cell)
    page.preparation.read_again()
    checked(page).endpoint.tabs.setCurrentIndex(0)
    assert "Which value means that the event happened?" in words(page)
    push(page.empty_state, "2")
    assert (checked(page).cohort().task.event_values, page.start_button.isEnabled()) == (("2",), True)


def test_slides_put_with_one_patient_stay_together_for_every_column(window, view, checked, study):
    drop(window, *study)
    predict(page := checked(view.set_up), "size", "grade")
    draft = checked(page).preparation.draft
    pair = [source for source in draft.labels if source.name in ("s1a", "s2a")]
    page.board.edited.emit(draft.joined(pair, "twins"))

    def patients():
        return [{m.patient for m in order.cohort.samples if m.source in pair} for order in page.orders()]

    assert patients() == [{"twins"}] * 2
    push(page, "Undo")
    assert patients() == [{"p1", "p2"}] * 2


def test_grades_are_put_in_order(window, view, checked, study):
    change(study[1], "grade", lambda _, cell: {"G1": "quiet", "G2": "busy", "G3": "wild"}.get(cell, ""))
    drop(window, *study)
    predict(page := checked(view.set_up), "grade")
    pick(checked(page).endpoint.task, "Ordered grades")
    assert ("Which grade is the lowest?" in words(checked(page)), page.start_button.isEnabled()) == (True, False)
    (swap,) = (
        own
        for own in page.findChildren(type(page.start_button))
        if own.isVisible() and "busy and quiet" in own.accessibleName()
    )
    QTest.mouseClick(swap, LEFT)
    push(page, "Use this order")
    assert list(checked(page).board.cards) == ["quiet", "busy", "wild", None]
    push(page, "Reverse")
    page.preparation.read_again()
    task = checked(page).order().cohort.task
    assert (task.kind, task.classes) == ("ordinal", ("wild", "busy", "quiet"))


def test_three_columns_train_in_one_run_and_each_has_its_own_page(qtbot, window, view, checked, study, tmp_path):
    drop(window, *study)
    predict(page := checked(view.set_up), "days", "size", "grade")
    tick(checked(page), "age")
    page.settings.epochs.setValue(1)
    page.settings.folds.setValue(2)
    push(checked(page), "Train")
    wait(qtbot, lambda: view.task is None and len(view.sidebar.entries) == 3)
    entries, shown = {entry.name: entry for entry in view.sidebar.entries}, view.model_page
    figures = shown.metrics
    for column, parts in {
        "grade": ("Weighted kappa", "G1 < G2 < G3", "Right and wrong calls"),
        "size": ("Mean absolute error", "True against predicted"),
        "days": ("C-index", "Kaplan-Meier", "Log-rank", "until died is 1"),
    }.items():
        view.sidebar.picked.emit(entry := entries[f"slides, {column}"])
        validation = entry.card.validation
        expected = *parts, f"{validation.headline.chief.value:.3f}", "with age", "the clinical columns alone"
        assert [part for part in expected if part not in words(shown)] == []
        assert "ROC" not in words(shown)
        assert figures.rivals.estimates["Image alone"] == validation.headline_of(validation.image).chief
        if column == "size":
            worst = max(record_of(entry).slides, key=lambda own: abs(own.value - float(own.label)))
            assert names(figures.mistakes)[0][:-1] == worst.name[:-1]
            assert len(figures.scatter.cloud.points()) == validation.headline.count
    wait(qtbot, shown.statistics.save_button.isEnabled)
    assert shown.statistics.tables["risk_groups"].table.rowCount() == 2
    push(shown, "Save the results")
    push(QApplication.activeModalWidget(), "Choose where")
    type_path(qtbot, window, tmp_path)
    wait(qtbot, shown.statistics.open_button.isVisible)
    methods = (tmp_path / "slides, days results" / "methods.txt").read_text()
    assert all(part in methods for part in ("--time-column days --event-column died", "--covariates age"))

    slides, table = study_in(tmp_path / "other", 20, seed=1)
    push(shown, "Test on new slides")
    drop(window, slides, table)
    test = checked(view.evaluation_set_up)
    assert "had the event" in words(test)
    push(test, "Test")
    wait(qtbot, lambda: isinstance(view.task, EvaluationPage))
    assert all(part in words(view.task) for part in ("C-index", "Kaplan-Meier"))


def test_methods_are_compared_on_a_number(qtbot, window, view, checked, study):
    drop(window, *study)
    predict(page := checked(view.set_up), "size")
    page.settings.epochs.setValue(1)
    page.settings.folds.setValue(2)
    push(checked(page), "Compare methods")
    push(QApplication.activeModalWidget(), "Compare")
    wait(qtbot, lambda: isinstance(view.task, ComparisonPage))
    table = view.task.table
    assert "Spearman" in " ".join(table.horizontalHeaderItem(at).text() for at in range(table.columnCount()))
