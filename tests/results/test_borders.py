import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely

import slidelight
from slidelight.analysis import overlapping_tiles
from slidelight.analysis.overlapping_tiles import MOST, border_tiles
from slidelight.core.errors import EncoderError
from slidelight.evaluation.localisation import OutlinedSlide, localise
from slidelight.models.border_scores import BORDER_LAYER, border_scores
from slidelight.results.file import read_result
from slidelight.results.regions import suspicious_regions
from slidelight.results.result import Result
from slidelight.tasks.prediction import Status
from slidelight_app.cli.main import run

SIDE = 100
DISC = shapely.Point(1030, 985).buffer(270)


def shares(lesion, corners):
    return shapely.area(shapely.intersection(shapely.box(*corners.T, *(corners + SIDE).T), lesion)) / SIDE**2


def seen(lesion, suspicious_from=0.5, across=20, without=None):
    """Return a result whose tiles are suspicious once they hold this share of lesion, with noisy border scores."""
    coords = np.indices((across, across)).reshape(2, -1).T[:, ::-1] * SIDE
    coords = coords if without is None else coords[shares(without, coords) == 0]
    chances = np.where(shares(lesion, coords) > suspicious_from, 0.995, 0.005).astype(np.float32)
    result = Result(
        *(Status.OK, "tumor", {"normal": 0.1, "tumor": 0.9}, "normal"),
        model_identity="",
        slide_fingerprint="",
        classes=("normal", "tumor"),
        attention=np.ones((len(coords), 1), np.float32),
        tile_probability=np.column_stack([1 - chances, chances]),
        coords=coords,
        side_px=SIDE,
        slide_mpp=1,
    )
    return scored(result, lesion)


def scored(result, lesion, overlapping=None):
    corners = result.coords if overlapping is None else np.vstack([result.coords, overlapping])
    scores = shares(lesion, corners) + np.random.default_rng(0).normal(0, 0.05, len(corners))
    return replace(result, border_scores=np.column_stack([0 * scores, scores]), overlapping=overlapping)


def dice(result, lesion):
    found = shapely.union_all([region.shape for region in suspicious_regions(result)])
    return 2 * found.intersection(lesion).area / (found.area + lesion.area)


@pytest.mark.parametrize("suspicious_from", [0.02, 0.98])
def test_a_border_lies_on_the_lesion_whether_the_threshold_is_low_or_high(suspicious_from):
    result = seen(DISC, suspicious_from)
    finer = scored(result, DISC, border_tiles(result))
    assert dice(replace(result, border_scores=None), DISC) < 0.85 < 0.92 < dice(result, DISC) < dice(finer, DISC)
    (region,) = suspicious_regions(finer)
    assert region.length_mm == pytest.approx(0.54, rel=0.07)


def test_evaluation_gives_the_error_in_size_of_large_lesions():
    result, missed, small = seen(DISC), shapely.box(0, 1500, 700, 1900), shapely.box(1700, 0, 1800, 100)
    errors = [
        localise([OutlinedSlide("a", result, "tumor", lesion)]).median_size_error
        for lesion in (DISC | small, missed, small)
    ]
    assert errors == [pytest.approx(0, abs=0.07), 1, None]


def test_a_border_stays_off_tiles_that_were_not_analysed():
    left_out = shapely.box(1100, 0, 2000, 2000)
    (region,) = suspicious_regions(seen(DISC, without=left_out))
    assert region.bounds.right == pytest.approx(1100, abs=2)


def test_no_region_is_lost_or_made_by_the_border_scores():
    lone, elsewhere = shapely.box(200, 200, 300, 300), shapely.box(1500, 100, 1900, 500)
    regions = suspicious_regions(scored(seen(DISC | lone), DISC | elsewhere))
    assert [region.shape.contains(lone.centroid) for region in regions] == [False, True]
    assert not any(region.shape.intersects(elsewhere) for region in regions)


def test_regions_whose_borders_meet_are_one():
    ends = shapely.box(500, 500, 800, 900) | shapely.box(900, 500, 1200, 900)
    (region,) = suspicious_regions(scored(seen(ends), ends.envelope))
    assert (region.tiles, region.shape.geom_type) == (24, "Polygon")


def test_overlapping_tiles_are_few_and_short_borders_get_them_first():
    stripes = shapely.union_all([shapely.box(x, 2000, x + 500, 12_000) for x in range(0, 12_000, 1200)])
    tiles = border_tiles(seen(DISC | stripes, across=120))
    assert len(tiles) == MOST
    on_the_disc = shapely.dwithin(DISC.boundary, shapely.points(tiles + SIDE / 2), SIDE).sum()
    assert on_the_disc == pytest.approx(len(border_tiles(seen(DISC))), abs=3)
    assert not len(border_tiles(seen(shapely.Polygon())))
    assert not len(border_tiles(replace(seen(DISC), status=Status.UNFAMILIAR)))


def test_predict_refines_a_slide_and_lists_its_regions(small_model, tumor_slide, tmp_path, capsys):
    assert not run(["predict", str(small_model), str(tumor_slide[0]), "--out", str(tmp_path), "--json"])
    (slide,), result = json.loads(capsys.readouterr().out)["slides"], read_result(tmp_path / "new.h5")
    assert BORDER_LAYER in slidelight.load_model(small_model).tensors
    assert len(result.border_scores) == len(result.coords) + len(result.overlapping) > len(result.coords)
    true, (coarse, *_) = (
        tumor_slide[1].sum() * result.slide_mpp**2 / 1e6,
        suspicious_regions(replace(result, border_scores=None)),
    )
    assert abs(slide["regions"][0]["area_mm2"] - true) < abs(coarse.area_mm2 - true)
    assert slidelight.predict(small_model, tumor_slide[0])[0].regions().to_dict("records") == slide["regions"]


def test_cached_features_give_regions_without_the_encoder(small_model, tumor_slide, monkeypatch):
    def absent(*_):
        raise EncoderError("no weights")

    with monkeypatch.context() as patch:
        patch.setattr(overlapping_tiles, "embed_more", absent)
        result = slidelight.predict(small_model, tumor_slide[0])[0].result
    assert result.overlapping is None
    assert suspicious_regions(result)
    assert slidelight.predict(small_model, tumor_slide[0])[0].result.overlapping is not None


def test_stored_results_keep_their_borders():
    stored = Path(__file__).parents[1] / "reliability" / "stored"
    assert dice(read_result(stored / "v3" / "bordered_result.h5"), DISC) > 0.95
    assert read_result(stored / "v2" / "outlined_result.h5").border_scores is None
    model = slidelight.load_model(stored / "v3" / "bordered_model.slidelight")
    assert border_scores(model, np.ones((1, model.card.width), np.float32)).tolist() == [[0, model.card.width]]
