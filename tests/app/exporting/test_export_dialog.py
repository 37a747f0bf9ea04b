import pandas as pd
import pytest
import torch
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication

from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import find_sources
from slidelight.tiling.spec import TileSpec
from slidelight.workflows.embed import embed
from slidelight_app.exporting.checkpoints import CheckpointDialog
from slidelight_app.exporting.dialog import ExportDialog
from support.export_window import pick, save_as, type_path
from support.exporting import pdf_text, read_picture, yellow
from support.window import analysed, drop, press, shown, wait

LEFT = Qt.MouseButton.LeftButton


def opened(qtbot, window, kind):
    wait(qtbot, lambda: any(dialog.isVisible() for dialog in window.findChildren(kind)))
    return next(dialog for dialog in window.findChildren(kind) if dialog.isVisible())


def strike(qtbot, window, keys):
    window.activateWindow()
    wait(qtbot, window.isActiveWindow)
    press(keys)


def export_dialog(qtbot, window, keys="Ctrl+E"):
    strike(qtbot, window, keys)
    return opened(qtbot, window, ExportDialog)


def finish(qtbot, window):
    wait(qtbot, lambda: not any(job.title for job in window.jobs.active))


def test_a_slide_and_a_worklist_are_exported_from_the_window(qtbot, window, batch, small_model, tmp_path):
    strike(qtbot, window, "Ctrl+E")
    assert "nothing to export" in window.notice.text.text()
    (batch / "Z_broken.svs").write_text("not a slide")
    drop(window, small_model, batch)
    analysed(qtbot, window)
    shown(qtbot, window, "S-100_A")

    dialog = export_dialog(qtbot, window)
    wait(qtbot, lambda: dialog.preview.image)
    captioned = dialog.preview.image.height()
    qtbot.keyClick(dialog.form.caption, Qt.Key.Key_Space)
    wait(qtbot, lambda: dialog.preview.image.height() < captioned)
    pick(qtbot, dialog.form.sizing, "Microns")
    dialog.form.scale.setValue(0.05)
    assert (dialog.save_button.isEnabled(), "the limit is" in dialog.note.text()) == (False, True)
    dialog.form.scale.setValue(2)
    assert "448 × 336" in dialog.note.text()
    save_as(qtbot, dialog, tmp_path / "figure")
    finish(qtbot, window)
    figure = read_picture(tmp_path / "figure.png")
    assert (figure.shape, yellow(figure).any()) == ((336, 448, 3), True)

    dialog = export_dialog(qtbot, window)
    pick(qtbot, dialog.form.area, "Current view")
    qtbot.keyClick(dialog.form.caption, Qt.Key.Key_Space)
    qtbot.mouseClick(dialog.copy_button, LEFT)
    finish(qtbot, window)
    copied, canvas = QApplication.clipboard().image(), window.review.panes.main
    assert copied.width() / copied.height() == pytest.approx(canvas.width() / canvas.height(), rel=0.01)
    strike(qtbot, window, "Ctrl+Shift+C")
    assert QApplication.clipboard().image().size() == canvas.size()
    QApplication.clipboard().clear()

    dialog = export_dialog(qtbot, window, "Ctrl+Shift+E")
    pick(qtbot, dialog.form.kind, "Excel")
    save_as(qtbot, dialog, tmp_path / "all.xlsx")
    finish(qtbot, window)
    table = pd.read_excel(tmp_path / "all.xlsx").set_index("slide")
    assert (table["prediction"]["S-100_A"], table["status"]["Z_broken"], len(table)) == ("tumor", "failed", 4)

    dialog = export_dialog(qtbot, window, "Ctrl+Shift+E")
    pick(qtbot, dialog.form.kind, "GeoJSON")
    qtbot.keyClick(dialog.form.anonymous, Qt.Key.Key_Space)
    assert "1 slide" in dialog.note.text()
    (each := tmp_path / "each").mkdir()
    save_as(qtbot, dialog, each)
    finish(qtbot, window)
    assert {path.stem for path in each.iterdir()} == set(table["code"].drop("Z_broken"))

    next(action for action in window.findChildren(QAction) if "model's report" in action.text()).trigger()
    type_path(qtbot, window, tmp_path / "model.pdf")
    finish(qtbot, window)
    assert "Model report small" in pdf_text(tmp_path / "model.pdf")


def test_a_feature_file_is_drawn_on_its_slide_on_request(qtbot, window, embedded, tumor_slide, small_model, tmp_path):
    drop(window, small_model, embed(find_sources(tumor_slide[0]), Recipe.of("resnet18"), tmp_path)[0].unwrap().path)
    wait(qtbot, lambda: (slide := window.review.shown_slide()) and slide.result)
    dialog = export_dialog(qtbot, window)
    pick(qtbot, dialog.form.arrangement, "Most suspicious")
    wait(qtbot, lambda: "no pixels" in dialog.preview.text())
    qtbot.mouseClick(dialog.slide_button, LEFT)
    type_path(qtbot, dialog, tumor_slide[0])
    wait(qtbot, lambda: dialog.preview.image)
    assert dialog.slide_button.text() == "Drawn on new.tiff"


def write_dsmil_checkpoint(path, width):
    layers = {"i_classifier.fc.0": (1, width), "b_classifier.q.0": (128, width), "b_classifier.q.2": (128, 128)}
    layers["b_classifier.fcc"] = (1, 1, width)
    state = {f"{name}.weight": torch.full(shape, 0.01) for name, shape in layers.items()}
    torch.save(state | {f"{name}.bias": torch.zeros(shape[0]) for name, shape in layers.items()}, path)
    return path


def test_a_dropped_checkpoint_becomes_the_model_once_its_answers_fit(qtbot, window, tmp_path):
    drop(window, write_dsmil_checkpoint(tmp_path / "aggregator.pth", 512))
    dialog = opened(qtbot, window, CheckpointDialog)
    qtbot.mouseClick(dialog.import_button, LEFT)
    wait(qtbot, lambda: "names of 2 different classes" in dialog.problem.text() and dialog.import_button.isEnabled())
    for field, name in zip(dialog.names, ("clear", "metastasis"), strict=True):
        qtbot.keyClicks(field, name)
    pick(qtbot, dialog.encoder.box, "DINO ViT-S/16")
    qtbot.mouseClick(dialog.import_button, LEFT)
    wait(qtbot, lambda: "takes 512 features" in dialog.problem.text() and dialog.import_button.isEnabled())
    pick(qtbot, dialog.encoder.box, "ResNet-18")
    dialog.tiles.mpp.setValue(1)
    qtbot.mouseClick(dialog.import_button, LEFT)
    wait(qtbot, window.review.open_model)
    card = window.review.open_model().model.card
    assert (card.classes, card.negative) == (("clear", "metastasis"), "clear")
    assert card.recipe == Recipe.of("resnet18", TileSpec(1))
