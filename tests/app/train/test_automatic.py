"""Training that chooses its own recipe, through the window."""

import pytest

from slidelight.training import recipe_choice
from slidelight.training.model_library import list_models, record_of
from slidelight.training.stages import UNFINISHED
from support.slides import section, write_svs
from support.training_window import names, pick, push, words
from support.window import drop, wait


@pytest.fixture
def running(qtbot, window, view, checked, small_cohort, monkeypatch):
    """The page of a search that has just shown its first model. The quickest encoder has every role."""
    for name in ("DEFAULT_ENCODER", "SMALL_ENCODER", "LARGER_ENCODER"):
        monkeypatch.setattr(recipe_choice, name, "resnet18")
    view.set_up.settings.epochs.setValue(3)
    view.set_up.name.setText("Nodes")
    drop(window, small_cohort)
    push(checked(view.set_up), "Train")
    wait(qtbot, view.task.so_far.isVisible)
    return view.task


def test_a_first_model_is_shown_and_the_last_takes_its_place(qtbot, view, running, home):
    assert "Every tile at 5× (2 µm per pixel), with ResNet-18" in words(running)
    points = running.so_far.curve.points
    wait(qtbot, lambda: view.task is None and view.sidebar.entries)
    (entry,) = view.sidebar.entries
    assert points[0][0] * 4 < points[-1][0]
    assert points[-1][1] == entry.card.validation.metrics.slides.balanced_accuracy
    shown = words(view.model_page)
    assert (entry.card.choice in shown, "Every tile at 20×" in shown, UNFINISHED in shown) == (True, True, False)
    assert sorted(path.stem for path in (home / "data").glob("[mv]*/*")) == sorted(
        ["Nodes", entry.identity, f"{entry.identity}.study"]
    )


def test_stopping_keeps_the_model_with_its_caveat(qtbot, window, view, running):
    assert [entry.name for entry in list_models()[0]] == ["Nodes"]  # Before any stop, so a crash would leave it too.
    push(running, "Stop and keep this model")
    wait(qtbot, lambda: view.task is None and view.sidebar.entries and window.review.open_model())
    (entry,) = view.sidebar.entries
    assert (view.model_page.isVisible(), UNFINISHED in view.model_page.warnings.text()) == (True, True)
    assert (entry.card.recipe.tiles.mpp, len(record_of(entry).slides)) == (2, 10)


def test_coarse_scans_are_accepted_until_a_finer_scale_is_fixed_by_hand(qtbot, window, view, checked, tmp_path):
    for number, name in enumerate(["normal"] * 3 + ["tumor"] * 4):
        pixels = section()[200:456, 500 + number : 756]
        write_svs(tmp_path / name / f"{number}.svs", pixels, 2.0 if number == 6 else 1.0)
    drop(window, tmp_path)
    page, form = checked(view.set_up), view.set_up.settings
    assert (form.encoder.box.currentText(), form.tiles.mpp.text()) == ("Automatic", "Automatic")
    assert (names(page.board.cards[None].gallery), page.start_button.isEnabled()) == (["6"], True)
    assert (page.order().encoder, page.order().tiles.mpp) == ("", 1)

    form.tiles.mpp.setValue(0.5)
    assert page.order().encoder == "dino-vits16"
    wait(qtbot, lambda: page.preparation.check and not page.preparation.check.cohort.samples)
    page.advanced.toggle.click()
    pick(form.encoder.box, "Automatic")
    wait(qtbot, page.start_button.isEnabled)
    assert form.tiles.mpp.text() == "Automatic"
