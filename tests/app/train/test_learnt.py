"""From a model's page to its strongest tiles, and from a tile to its place in the viewer."""

from PySide6.QtTest import QTest

from support.training_window import push, words
from support.window import LEFT, shown, wait


def test_a_strongest_tile_opens_at_its_place(qtbot, window, view, small_model, small_cohort, embedded):
    view.add_model(small_model)
    wait(qtbot, lambda: view.pages.currentWidget() is view.model_page)
    push(view.model_page, "What did it learn?")
    page = view.learnt
    wait(qtbot, lambda: page.job is None)
    page.explore_folder(small_cohort)
    wait(qtbot, lambda: page.job is None)
    push(page, "Read those slides")
    wait(qtbot, lambda: page.job is None)
    assert "Most like tumor" in words(page)
    assert len(page.found.slide_map.points) == 10

    tile = (chosen := page.sheets.buttons["tumor"][0]).tile
    slide = page.found.slides[tile.slide]
    assert slide.sample.label == "tumor"
    QTest.mouseClick(chosen, LEFT)
    shown(qtbot, window, slide.image.path.stem)
    camera, middle = (
        window.review.panes.main,
        (tile.region.x + tile.region.width / 2, tile.region.y + tile.region.height / 2),
    )
    wait(qtbot, lambda: (camera.destination.x, camera.destination.y) == middle)
    assert window.review.open_model().model.identity == page.entry.identity

    push(window.show_training().learnt, "Back to the model")
    assert view.pages.currentWidget() is view.model_page
