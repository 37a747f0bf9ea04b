"""From a correction to a new version and back, in the real window."""

import numpy as np

from slidelight.bags.sources import find_sources
from slidelight.core.geometry import Region
from slidelight.models.file import load_model
from slidelight.updating.suggestions import Spot, Suggestion
from slidelight.workflows.suggest import Suggestions
from slidelight_app.train.update_page import UpdatePage
from support.training_window import click_on, push, words
from support.window import drop, press, shown, wait


def test_a_new_version_is_offered_taken_and_given_back(qtbot, window, batch, small_model):
    page, before = window.review, small_model.read_bytes()
    page.session.set_reviewer("Ada")
    drop(window, small_model, batch / "S-100_A.tiff")
    wait(qtbot, page.open_model)
    slide = shown(qtbot, window, "S-100_A")

    press("Ctrl+Shift+U")
    strip = window.improving.strip
    wait(qtbot, strip.note.text)
    spot = Spot(Region(448, 224, 224, 224), "tumor", 0.4)
    strip.present(Suggestions((Suggestion(slide.source, 0.5, spot.reason, (spot,)),), (), ()), 0)
    click_on(strip.gallery, "S-100_A")
    assert (page.panes.main.destination.x, page.panes.main.destination.y) == (560, 336)

    page.sidebar.gallery.visit(0)
    press("Y")
    push(strip, "Update the model")
    wait(qtbot, lambda: isinstance(window.training.task, UpdatePage))
    assert page.open_model().path == small_model
    push(window, "Compare them")
    assert "Version 2, updated from 1 mark" in words(window.training.task)
    push(window.training.task, "Review with the new")
    wait(qtbot, lambda: page.open_model().name.endswith("version 2"))
    assert strip.isHidden()
    push(window.show_training().task, "Review with the old")
    wait(qtbot, lambda: page.open_model().path == small_model)
    assert small_model.read_bytes() == before


def test_a_mistake_opens_beside_the_one_network_that_held_it_out(qtbot, window, batch, small_model):
    page, model, (source,) = window.review, load_model(small_model), find_sources(batch / "S-100_A.tiff")
    window.show_training().fold_requested.emit(source, small_model, 2)
    wait(qtbot, lambda: page.other and page.other.result)
    (network,) = page.other.model.model.networks
    assert np.array_equal(network["tile.weight"], model.networks[1]["tile.weight"])
    assert page.panes.second.caption.startswith("Never saw this slide")
    drop(window, batch / "S-200_A.tiff")
    wait(qtbot, lambda: page.slide.source.name == "S-200_A")
    assert page.compared_with is None
