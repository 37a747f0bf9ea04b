"""Teaching from nothing, finding similar tissue, and several models on one slide, in the real window."""

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication
from scipy.ndimage import distance_transform_edt

from slidelight.bags.recipe import Recipe
from slidelight.models.file import load_model
from slidelight.results.heatmap import Layer
from slidelight.reviews.question import Question
from slidelight.training.model_library import add_model
from slidelight_app.review import live_features
from slidelight_app.viewer.coloured_layer import ColouredLayer
from support.window import activate, analysed, click, drag, drop, pixels, press, shown, type_text, wait


@pytest.fixture(autouse=True)
def quick_default(monkeypatch):
    """The tests' encoder stands in for the default one, which the worker would choose."""
    load = live_features.LiveFeatures.load

    def with_recipe(self, slide, recipe=None, first=None, **options):
        load(self, slide, recipe or Recipe.of("resnet18"), first, **options)

    monkeypatch.setattr(live_features.LiveFeatures, "load", with_recipe)


def middle_of(mask):
    y, x = np.unravel_index(distance_transform_edt(mask).argmax(), mask.shape)
    return int(x), int(y)


def legend(canvas):
    return [layer.heatmap.title for layer in canvas.layers if isinstance(layer, ColouredLayer)]


def test_from_strokes_to_a_model_and_its_layers(qtbot, window, batch, tumor_slide, small_model):
    page, canvas, teaching = window.review, window.review.panes.main, window.review.teaching
    classes, (x, y) = page.sidebar.outlines.classes, middle_of(tumor_slide[1])
    drop(window, batch)
    first = shown(qtbot, window, "S-100_A")
    entries = {entry.source.name: entry for entry in page.worklist.entries.values()}

    page.sidebar.display.layer.choose(Layer.QUALITY)
    wait(qtbot, lambda: canvas.layers)
    assert canvas.layers[0].heatmap.reading(canvas.layers[0].value_at(x, y)) == "no fault found"

    press("S")
    click(canvas, x, y)
    wait(qtbot, lambda: first.likeness and page.similar.panel.places and not page.similar.panel.is_searching)
    assert first.likeness.value_at(x, y) == 1
    place = page.similar.panel.places[0]
    page.similar.panel.rows.chosen.emit(0)
    wait(qtbot, lambda: page.slide.source == place.source and page.slide.likeness and canvas.is_settled)
    assert (canvas.camera.x, canvas.camera.y) == pytest.approx(
        (place.region.x + 112, place.region.y + 112), abs=place.region.width / 4
    )
    press("Esc")
    assert (page.slide.likeness, page.sidebar.tabs.currentIndex()) == (None, 0)
    wait(qtbot, lambda: [layer.heatmap for layer in canvas.layers] == [page.slide.scan_maps.get(Layer.QUALITY)])

    page.open_entry(entries["S-100_A"])
    first = shown(qtbot, window, "S-100_A")
    teaching.panel.start_button.click()
    type_text("tumor, normal, unused")
    press("Return")
    drag(canvas, (x - 40, y), (x + 40, y))
    wait(qtbot, lambda: first.class_map and first.class_map.classes == ("tumor",))
    assert (legend(canvas), teaching.panel.save_button.isEnabled()) == ([], False)

    page.open_entry(entries["S-100_B"])
    second = shown(qtbot, window, "S-100_B")
    classes.choose("normal")
    drag(canvas, (450, 450), (900, 450), (900, 700), (450, 700))
    wait(qtbot, lambda: len(legend(canvas)) == 2)
    assert second.class_map.shares["normal"] > 0.8
    press("Ctrl+Z")
    wait(qtbot, lambda: not legend(canvas))
    press("Ctrl+Y")
    page.compare(first.source)
    wait(qtbot, lambda: page.second_sketch.marks and legend(canvas))
    page.second_sketch.clear()
    wait(qtbot, lambda: not legend(canvas))
    page.second_sketch.undo()
    wait(qtbot, lambda: legend(canvas))
    page.compare(None, split=False)
    page.open_entry(entries["S-100_A"])
    first = shown(qtbot, window, "S-100_A")
    wait(qtbot, teaching.panel.save_button.isEnabled)
    assert "2 slides" in teaching.panel.state.text()
    live = first.class_map.maps["tumor"]
    assert live.value_at(x, y) > 0.5

    teaching.panel.save_button.click()
    dialog = QApplication.activeModalWidget()
    assert [box.isChecked() for box in dialog.boxes.values()] == [True, False]
    dialog.name.setText("Mine")
    dialog.accept()
    wait(qtbot, page.open_model)
    activate(qtbot, window)
    analysed(qtbot, window)
    card, first = load_model(page.open_model().path).card, shown(qtbot, window, "S-100_A")
    assert (page.open_model().name, card.classes, card.verdict.rating) == ("Mine", ("normal", "tumor"), "not tested")
    assert set(card.training_fingerprints) == {first.fingerprint, second.fingerprint}
    assert [entry.prediction.prediction for entry in entries.values()] == ["tumor", "normal", "normal"]
    assert (teaching.is_on, canvas.layers[0].value_at(x, y)) == (False, pytest.approx(live.value_at(x, y), abs=0.01))

    assert [mark.label for mark in page.sketch.shown] == ["tumor"], "The marks answer the model that they taught."
    classes.ask(Question(("another", "question")))
    press("Ctrl+U")
    wait(qtbot, teaching.panel.save_button.isEnabled)
    assert set(first.class_map.maps) == {"normal", "tumor"}, "Updating it goes on with its own marks."
    teaching.stop()
    press("V")

    layers, bare = page.model_layers, pixels(canvas)
    add_model(small_model, "Nodes & more")
    press("Shift+L")
    wait(qtbot, layers.menu.isVisible)
    offered = {command.iconText(): command for command in layers.menu.actions()}
    assert not offered["Mine"].isEnabled()
    offered["Nodes & more"].trigger()
    layers.menu.close()
    wait(qtbot, lambda: legend(canvas) == ["Nodes & more: tumor"])
    (row,) = layers.panel.rows.values()
    assert (row.call.text().startswith("tumor"), (pixels(canvas) != bare).any()) == (True, True)
    assert page.slide.result.model_identity == page.open_model().model.identity
    page.session.set_blinded(True)
    assert (canvas.layers, row.call.text(), row.call.toolTip()) == ([], "Hidden while you are blinded", "")
    page.session.set_blinded(False)
    row.box.click()
    assert (legend(canvas), row.call.text().startswith("tumor")) == ([], True)
    page.open_entry(entries["S-200_A"])
    wait(qtbot, lambda: row.call.text().startswith("normal"))
    assert not row.box.isChecked()

    restored = type(layers)(page)
    wait(qtbot, lambda: restored.layers)
    assert [(layer.model.name, layer.is_shown) for layer in restored.layers] == [("Nodes & more", False)]
