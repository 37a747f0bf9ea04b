import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from slidelight.models.file import load_model, save_model
from slidelight_app.train.comparison import ComparisonPage
from slidelight_app.train.evaluation_page import EvaluationPage
from support.cohorts import feature_cohort, feature_model, write_features
from support.export_window import type_path
from support.training_window import click_on, names, push, when_asked, words
from support.window import LEFT, choose, drop, wait


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    folder = feature_cohort(tmp_path_factory.mktemp("study") / "seen", 12)
    return feature_model(folder, folder.parent / "Nodes.slidelight").path


def listed(view):
    return [entry.name for entry in view.sidebar.entries]


def test_one_button_trains_with_live_curves_and_a_slide_opens_in_the_viewer(
    qtbot, window, view, checked, small_cohort, embedded
):
    page = view.set_up
    page.settings.encoder.choose("resnet18")
    page.settings.epochs.setValue(5)
    wait(qtbot, lambda: page.preparation.recipe.encoder == "resnet18")
    drop(window, small_cohort)
    wait(qtbot, lambda: checked(page).note.text().startswith("About"))
    QTest.keyClicks(page.name, "Drawn: a/b")
    push(page, "Train")
    losses, aucs = view.task.loss.points, view.task.auc.points
    wait(qtbot, lambda: listed(view) == ["Drawn a b"])
    assert [len(points) for points in losses.values()] == [len(points) for points in aucs.values()] == [5] * 5

    card, figures = load_model(view.sidebar.entries[0].path).card, view.model_page.metrics
    assert f"{card.validation.auc:.3f}" in words(view.model_page)
    wait(qtbot, lambda: window.toolbar.model_button.text() == "Drawn a b")
    called = max(card.classes, key=lambda name: card.validation.metrics.slides.confusion[1][card.classes.index(name)])
    QTest.mouseClick(figures.confusion, LEFT, pos=figures.confusion.area_of("tumor", called).center().toPoint())
    chosen = figures.mistakes.items[0].source
    QTest.keyClick(figures.confusion, Qt.Key.Key_Left)
    assert figures.confusion.cell != ("tumor", called)
    QTest.keyClick(figures.confusion, Qt.Key.Key_Right)
    assert chosen.path.parent.name == "tumor"
    click_on(figures.mistakes, chosen.name)
    wait(
        qtbot,
        lambda: (
            window.review.isVisible() and (shown := window.review.shown_slide()) and shown.source.path == chosen.path
        ),
    )


def test_cancelling_returns_to_the_cohort_and_keeps_no_model(qtbot, window, view, checked, tmp_path, home):
    drop(window, feature_cohort(tmp_path, 4))
    view.set_up.settings.epochs.setValue(1000)
    push(checked(view.set_up), "Train")
    push(view.task, "Cancel")
    wait(qtbot, lambda: view.task is None)
    assert view.set_up.start_button.isVisible()
    assert not list(home.rglob("*.slidelight"))


def test_a_model_is_tested_recalibrated_and_set_for_a_sensitivity(qtbot, window, view, checked, model_file, tmp_path):
    folder = feature_cohort(tmp_path / "lab", 6, ("normal", "cancer"))
    write_features(folder / "normal" / "mislabelled.h5", shift=3)
    shutil.copy(model_file.parent / "seen" / "normal" / "normal_0.h5", folder / "normal" / "old.h5")
    drop(window, model_file)
    wait(qtbot, view.model_page.isVisible)

    def give_slides(verb):
        drop(window, folder)
        page = checked(view.evaluation_set_up)
        assert ("The model has no class cancer" in words(page), page.start_button.isEnabled()) == (True, False)
        choose(page.board.cards["cancer"].menu, "Merge into tumor")
        assert "trained on them or on their patients: old" in words(page)
        push(page, verb)

    push(view.model_page, "Test on new slides")
    give_slides("Test")
    wait(qtbot, lambda: isinstance(view.task, EvaluationPage))
    assert names(view.task.metrics.mistakes)[0] == "mislabelled"
    assert "Of 14 slides" in words(view.task)
    push(view.task, "Save the results")
    type_path(qtbot, window, tmp_path)
    wait(qtbot, (tmp_path / "Nodes on lab results" / "index.html").exists)

    QTest.mouseClick(
        view.sidebar.models.viewport(),
        LEFT,
        pos=view.sidebar.models.visualRect(view.sidebar.models.model().index(0)).center(),
    )
    push(view.model_page, "Recalibrate")
    give_slides("Recalibrate")
    wait(qtbot, lambda: listed(view) == ["Nodes, recalibrated", "Nodes"])

    choose(view.model_page.menu, "Set the sensitivity")
    push(QApplication.activeModalWidget(), "Make the model")
    wait(qtbot, lambda: len(listed(view)) == 3)
    assert load_model(view.sidebar.entries[0].path).card.task.operating_point.wanted == pytest.approx(0.95)


def test_a_model_is_renamed_and_deleted_only_when_the_user_agrees(qtbot, window, view, model_file):
    drop(window, model_file)
    wait(qtbot, view.model_page.isVisible)
    when_asked(lambda dialog: (QTest.keyClicks(dialog.findChild(QLineEdit), "R&D <i>"), push(dialog, "OK")))
    choose(view.model_page.menu, "Rename")
    wait(qtbot, lambda: listed(view) == ["R&D i"])
    for answer, left in (("Cancel", ["R&D i"]), ("Delete", [])):
        choose(view.model_page.menu, "Delete")
        push(QApplication.activeModalWidget(), answer)
        wait(qtbot, lambda left=left: listed(view) == left and not window.jobs.active)
    assert view.set_up.isVisible()
    assert model_file.exists()


def test_methods_are_compared_and_one_is_kept(qtbot, window, view, checked, tmp_path):
    drop(window, feature_cohort(tmp_path / "study", 5))
    view.set_up.settings.epochs.setValue(2)
    view.set_up.settings.folds.setValue(3)
    push(checked(view.set_up), "Compare methods")
    assert "4 models to train" in words(QApplication.activeModalWidget())
    push(QApplication.activeModalWidget(), "Compare")
    wait(qtbot, lambda: isinstance(view.task, ComparisonPage))
    assert (view.task.table.rowCount(), view.task.tabs.count() > 1) == (4, True)
    view.task.table.selectRow(3)
    push(view.task, "Keep the selected")
    wait(qtbot, lambda: listed(view))
    assert (view.sidebar.entries[0].card.method, listed(view)[0].startswith("study")) == ("abmil", True)


def test_a_colleagues_model_says_its_verdict_and_warnings_as_it_opens(qtbot, window, model_file, tmp_path):
    save_model(load_model(model_file).changed(caveats=()), path := tmp_path / "Sound.slidelight")
    drop(window, path)
    wait(qtbot, window.review.open_model)
    assert not window.model_notice.isVisible()

    warned = load_model(model_file).changed(caveats=("One scanner made every positive slide.",))
    save_model(warned, path := tmp_path / "Theirs.slidelight")
    drop(window, path)
    wait(qtbot, window.model_notice.isVisible)
    assert all(part in words(window.model_notice) for part in (warned.card.verdict.rating, "One scanner made"))
    assert f"{warned.card.verdict.headline}." in words(window.welcome)
    push(window.model_notice, "How well")
    wait(qtbot, lambda: window.is_on_training and "One scanner made" in words(window.training.model_page))
