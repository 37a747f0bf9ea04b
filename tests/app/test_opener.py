"""Where each mixture of dropped things ends up."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog

from slidelight.models.file import load_model
from slidelight.workflows.recalibrate import set_operating_point
from slidelight_app.ui.recent import Recent
from slidelight_app.ui.settings import settings
from support.cohorts import feature_cohort
from support.export_window import type_path
from support.slides import section, write_svs
from support.training_window import push
from support.window import choose, drop, menu_of, shown, wait


@pytest.fixture
def outlined(tmp_path):
    """Two slides, each beside a file whose one outline has the slide's name."""
    (folder := tmp_path / "outlined").mkdir()
    for name, pixels in (("a", section()), ("b", section()[::-1].copy())):
        write_svs(folder / f"{name}.svs", pixels)
        shape = {"type": "Polygon", "coordinates": [[[50, 50], [400, 50], [400, 400], [50, 50]]]}
        feature = {"type": "Feature", "geometry": shape, "properties": {"classification": {"name": name}}}
        (folder / f"{name}.geojson").write_text(json.dumps(feature))
    return folder


def outlines_when_idle(qtbot, window):
    wait(qtbot, lambda: not window.jobs.active)
    return [mark.outline.name for mark in window.review.sketch.marks]


def test_of_many_slides_dropped_with_their_outlines_the_open_one_gets_only_its_own(qtbot, window, outlined):
    drop(window, *sorted(outlined.iterdir()))
    shown(qtbot, window, "a")
    assert outlines_when_idle(qtbot, window) == ["a"]
    assert "b.geojson" in window.notice.text.text()
    assert [path.name for path in Recent.INPUTS.paths()] == ["a.svs", "b.svs"]


@pytest.mark.parametrize("company", ["outlined", "missing.svs"])
def test_outlines_dropped_with_other_slides_never_land_on_the_one_that_was_open(
    qtbot, window, outlined, tmp_path, company
):
    drop(window, earlier := write_svs(tmp_path / "earlier.svs", section()[:, ::-1].copy()))
    shown(qtbot, window, "earlier")
    drop(window, tmp_path / company, outlined / "b.geojson")
    wait(qtbot, lambda: "b.geojson" in window.notice.text.text())
    wait(qtbot, lambda: not window.jobs.active)
    window.review.open_entry(window.review.worklist.entries[earlier])
    shown(qtbot, window, "earlier")
    assert outlines_when_idle(qtbot, window) == []


def test_class_folders_dropped_together_are_one_cohort(qtbot, window, tmp_path):
    classes = sorted(feature_cohort(tmp_path / "study", 4).iterdir())
    drop(window, *classes)
    wait(qtbot, window.notice.offer_button.isVisible)
    push(window.notice, "Train a model")
    preparation = window.training.set_up.preparation
    wait(qtbot, lambda: preparation.check)
    assert sorted(preparation.draft.classes) == [folder.name for folder in classes]
    assert not window.review.worklist.entries

    (tmp_path / "study" / "unasked").mkdir()
    drop(window, *classes)
    wait(qtbot, lambda: "inside a new one" in window.notice.text.text())
    assert preparation.folder == tmp_path / "study"


def test_asking_to_train_never_fills_a_test_that_was_left_open(qtbot, window, small_model, tmp_path):
    view = window.show_training()
    view.add_model(small_model)
    wait(qtbot, view.model_page.isVisible)
    view.model_page.test_wanted.emit()
    choose(menu_of(window, "File"), "Train on a labelled folder")
    type_path(qtbot, window, feature_cohort(tmp_path / "study", 4))
    assert view.set_up.isVisible()
    assert (view.set_up.preparation.folder, view.evaluation_set_up.preparation.folder) == (tmp_path / "study", None)


def test_the_figures_of_a_replaced_model_file_are_not_passed_off_as_the_open_models(
    qtbot, window, small_model, tmp_path
):
    drop(window, path := shutil.copy(small_model, tmp_path / "model.slidelight"))
    wait(qtbot, window.review.open_model)
    other = set_operating_point(load_model(path), 0.95, path)
    choose(window.toolbar.model_button.menu(), "How well")
    wait(qtbot, lambda: "was replaced" in window.notice.text.text())
    assert window.training is None
    push(window.notice, "Use the new")
    wait(qtbot, lambda: window.review.open_model().model.identity == other.identity)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere Qt keeps its settings in the user's own profile")
def test_visited_folders_are_noted_only_in_the_private_folder_and_can_be_forgotten(qtbot, window, outlined, home):
    def remembered():
        stores = settings(), QSettings(QSettings.Scope.UserScope, "QtProject")
        assert all(Path(store.fileName()).is_relative_to(home) for store in stores)
        return ["outlined" in str([store.value(key) for key in store.allKeys()]) for store in stores]

    drop(window, outlined / "a.svs")
    shown(qtbot, window, "a")
    choose(file_menu := menu_of(window, "File"), "Open slides")
    type_path(qtbot, window, outlined / "b.svs")
    wait(qtbot, lambda: not window.findChildren(QFileDialog))
    assert remembered() == [True, True]
    file_menu.aboutToShow.emit()
    choose(next(command.menu() for command in file_menu.actions() if command.menu()), "Forget")
    assert remembered() == [False, False]
