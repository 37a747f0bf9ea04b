"""What a model learnt, from the library."""

import csv

import numpy as np
import pandas as pd
import pytest

import slidelight
from slidelight.bags.bag import Bag
from slidelight.bags.hdf5 import write_bag

WIDTH, TILES = 12, 30
COORDS = np.array([(224 * (row % 6), 224 * (row // 6)) for row in range(TILES)])


@pytest.fixture
def planted(tmp_path):
    """Two slides for each of 24 patients. In the odd patients', tile 7 stands out."""
    random, rows = np.random.default_rng(0), []
    (folder := tmp_path / "features").mkdir()
    for number in range(48):
        features, patient = random.normal(size=(TILES, WIDTH)).astype(np.float32), number // 2
        features[7, :4] += 6 * (patient % 2)
        write_bag(Bag(features, f"s{number}", coords=COORDS, side_px=224), folder / f"s{number}.h5")
        rows.append((f"s{number}", f"p{patient}", ("normal", "tumor")[patient % 2], "=AB"[patient // 2 % 3]))
    pd.DataFrame(rows, columns=["slide", "patient", "label", "scanner"]).to_csv(tmp_path / "labels.csv", index=False)
    return slidelight.train(folder, tmp_path / "m.slidelight", labels=tmp_path / "labels.csv", folds=3, epochs=30)


def test_the_strongest_tiles_are_the_planted_ones_of_every_patient(planted, tmp_path):
    found = slidelight.explore(
        planted.model, tmp_path / "features", out := tmp_path / "learnt", labels=tmp_path / "labels.csv", by="scanner"
    )
    best = [row for row in found.strongest_rows() if row["answer"] == "tumor"]
    planted_rows = [row for row in best if (row["tile"], row["label"]) == (7, "tumor")]
    assert len(planted_rows) >= 0.8 * len(best)
    assert len({row["patient"] for row in planted_rows}) == 12
    assert {(row["x"], row["y"], row["side"]) for row in planted_rows} == {(224, 224, 224)}
    assert not any(slide.is_learnt or slide.fold is None for slide in found.slides)

    with (out / "slide_map.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 48
    assert {"maps_by_label.png", "maps_by_column_1.png"} <= {path.name for path in out.iterdir()}
    with pytest.raises(slidelight.SlidelightError, match="stain"):
        slidelight.explore(planted.model, by="stain")
