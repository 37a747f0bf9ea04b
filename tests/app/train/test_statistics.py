from PySide6.QtWidgets import QApplication

from slidelight.training.kept_studies import kept_study
from slidelight.training.model_library import delete_model
from support.export_window import type_path
from support.studies import study_in
from support.training_window import pick, push, words
from support.window import drop, wait


def cells(view, column):
    return [view.table.item(row, column).text() for row in range(view.table.rowCount())]


def test_a_trained_model_shows_its_statistics_and_saves_its_results(qtbot, window, view, checked, tmp_path):
    slides, table = study_in(tmp_path)
    table.write_text(table.read_text().replace("status", "label"))
    drop(window, slides, table)
    for field, value in {"epochs": 1, "folds": 2, "repeats": 2}.items():
        getattr(view.set_up.settings, field).setValue(value)
    push(checked(view.set_up), "Train")
    panel = view.model_page.statistics
    wait(qtbot, lambda: panel.isVisible() and panel.save_button.isEnabled())
    assert "the mean-feature baseline: the AUC differs by" in words(panel)
    panel.prevalence.setValue(5)
    assert cells(panel.tables["predictive_values"], 3)[:2] == ["this cohort", "the stated population"]
    assert cells(panel.tables["repeats"], 0) == ["1", "2"]
    pick(panel.by, "sex")
    wait(qtbot, lambda: cells(panel.tables["subgroups"], 1) == ["F", "M"])

    push(panel, "Save the results")
    push(QApplication.activeModalWidget(), "Choose where")
    type_path(qtbot, window, tmp_path)
    wait(qtbot, panel.open_button.isVisible)
    assert "--by sex --by age --prevalence 0.05" in (tmp_path / "slides, label results" / "methods.txt").read_text()
    delete_model(entry := view.model_page.entry)
    assert kept_study(entry.identity) is None
