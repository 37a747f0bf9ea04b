import csv
from dataclasses import replace

import pytest
from PIL import Image

from slidelight.bags.recipe import Recipe
from slidelight.comparison.grid import ComparedModel, runs_of
from slidelight.core.errors import Cancelled, UsageError
from slidelight.core.export_mark import is_export
from slidelight.core.progress import Progress
from slidelight.training.records import Epoch
from slidelight.workflows.compare import Grid, compare
from support.cli import slidelight_json
from support.learning import QUICK, made_up_cohort

BRIEF = replace(QUICK, epochs=2, folds=2)


def test_a_stopped_comparison_goes_on_without_training_anything_twice(tmp_path):
    cohort, out, grid = made_up_cohort(tmp_path / "cohort"), tmp_path / "out", Grid(samples=("8", "100%"))

    def stop_at_the_first_row(update):
        if isinstance(update.detail, ComparedModel):
            raise Cancelled

    with pytest.raises(Cancelled):
        compare(cohort, out, grid, settings=BRIEF, progress=Progress(stop_at_the_first_row))
    updates = []
    comparison = compare(cohort, out, grid, settings=BRIEF, progress=Progress(updates.append))
    assert sum(isinstance(update.detail, Epoch) for update in updates) == 4
    first, second = comparison.rows
    assert (first.name, len(first.epochs), len(first.fold_figures)) == ("8 tiles", 4, 2)
    assert first.validation.baseline == second.validation.baseline  # So the folds were the same.
    with comparison.table.open() as file:
        assert [float(row["auc"]) for row in csv.DictReader(file)] == [
            round(r.validation.auc, 4) for r in (first, second)
        ]
    assert {"tiles_per_step", "probability_heatmaps"} < {path.stem for path in comparison.pictures}
    assert all(Image.open(path).width > 600 and is_export(path) for path in comparison.pictures)

    with pytest.raises(Cancelled):
        compare(cohort, out, grid, settings=BRIEF, seed=1, progress=Progress(stop_at_the_first_row))
    assert len(list(out.glob("models/*.slidelight"))) == 3


def test_a_grid_is_every_combination_on_the_base_settings_folds():
    grid = Grid(presets=("thesis", "clam-paper"), encoders=("resnet18", "dino-vits16"), slide_shares=(0.5, 0.5))
    runs = runs_of(grid, Recipe.of(), BRIEF)
    assert [run.name for run in runs[:2]] == ["resnet18, thesis, 50% of slides", "resnet18, clam-paper, 50% of slides"]
    assert {(run.settings.folds, run.settings.test_share, run.settings.slide_share) for run in runs} == {(2, 0, 0.5)}
    assert [run.recipe.encoder for run in runs] == ["resnet18"] * 2 + ["dino-vits16"] * 2
    assert [run.name for run in runs_of(Grid(), Recipe.of(), BRIEF)] == ["dsmil", "clam-sb", "clam-mb", "abmil"]
    with pytest.raises(UsageError, match="no method"):
        runs_of(Grid(methods=("dsmil", "transmil")), Recipe.of(), BRIEF)


def test_the_command_compares_methods_on_a_share_of_the_tiles(tmp_path):
    made_up_cohort(tmp_path / "cohort")
    options = ["--methods", "dsmil,abmil", "--tile-shares", "50%", "--epochs", 2, "--folds", 2]
    printed = slidelight_json("compare", tmp_path / "cohort", "--out", tmp_path / "out", *options)
    assert [row["name"] for row in printed["rows"]] == ["dsmil, 50% of tiles", "abmil, 50% of tiles"]
    assert min(row["auc"] for row in printed["rows"]) > 0.8
