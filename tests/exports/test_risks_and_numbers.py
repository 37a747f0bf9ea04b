"""What raises and lowers a risk, a number or a grade, in the heatmap and in every export."""

import json
from dataclasses import replace

import numpy as np
import pydicom
import pytest
import tifffile

from slidelight.core.errors import UsageError
from slidelight.core.geometry import Region
from slidelight.exports.options import ExportOptions, Layout, Shapes
from slidelight.models.meaning import meaning_of
from slidelight.results.colours import Palette
from slidelight.results.heatmap import heatmap_of
from slidelight.results.overlay import Overlay, Style, draw_heatmap
from slidelight.results.regions import suspicious_regions
from slidelight.tasks.prediction import Prediction, Status
from slidelight.workflows.export import Background, export
from support.answers import KINDS, stored_model, two_sided_bag
from support.exporting import HOT, SIDE, analysed_slide, box_of, pdf_text, read_picture, within, yellow
from support.learning import result_of

COLD = (0, 0, SIDE, SIDE)


def blue(pixels):
    return pixels[..., 2].astype(int) - pixels[..., 0] > 80


@pytest.fixture
def risky(tmp_path):
    """A slide whose dark square raises the risk, and whose first tile lowers it."""
    source, result, _ = analysed_slide(tmp_path)
    scores = np.column_stack([within(result.coords, COLD), within(result.coords, HOT)]).astype(np.float32)
    result = replace(result, classes=("lowers risk", "raises risk"), quantity="risk", tile_probability=scores)
    return source, result.answering(Prediction(Status.OK, "higher risk", risk=np.log(2), interval=(0, np.log(3))))


def exported(risky, path, **options):
    card = stored_model("survival").card
    source, result = risky
    export(
        source, replace(result, notes=(card.clinical.image_alone,)), path, ExportOptions(**options), Background(card)
    )
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_one_map_shows_what_raises_and_what_lowers_the_answer(kind):
    result = result_of(stored_model(kind), two_sided_bag(7))
    heatmap, name = heatmap_of(result), result.quantity
    drawn = draw_heatmap(heatmap, Region(0, 0, 800, 800), (8, 8), Overlay(opacity=1))
    assert heatmap.title == f"What lowers and raises {name}"
    alpha, strongest = drawn[..., 3].T.ravel(), result.tile_probability.max(axis=1)
    assert (set(alpha[strongest < 0.34]), alpha[strongest > 0.5].min() > 100) == ({0}, True)
    assert (yellow(drawn[1, 1]), blue(drawn[6, 6]), min(drawn[1, 1, 3], drawn[6, 6, 3]) > 200) == (True, True, True)
    readings = [heatmap.reading(at) for at in (heatmap.value_at(150, 150), 0.5, heatmap.value_at(650, 650))]
    assert readings == [f"raises {name} strongly", "little effect", f"lowers {name} strongly"]
    assert {region.class_name for region in suspicious_regions(result)[:2]} == set(result.classes)
    alone = draw_heatmap(heatmap_of(result, class_name=f"lowers {name}"), Region(0, 0, 800, 800), (8, 8), Overlay())
    assert (alone[1, 1, 3], blue(alone[6, 6])) == (0, True)


def test_the_key_runs_from_blue_through_clear_to_yellow_and_hides_both_sides_below_a_threshold(risky):
    scale = heatmap_of(risky[1]).scale(threshold=0.75)
    assert (tuple(scale[0, :3]), tuple(scale[-1, :3])) == (Palette.LOWERING.colour, Palette.RAISING.colour)
    assert np.flatnonzero(scale[:, 3] == 0)[[0, -1]].tolist() == [64, 447]


@pytest.mark.parametrize("name", ["map.png", "map.ome.tif"])
def test_pictures_have_both_colours_in_their_places(risky, tmp_path, name):
    choices = {"layout": Layout.HEATMAP, "bare": True, "downsample": 8, "overlay": Overlay(style=Style.TILED)}
    path = exported(risky, tmp_path / name, **choices)
    pixels = read_picture(path) if name == "map.png" else tifffile.imread(path)
    pixels = pixels * (pixels[..., -1:] > 0)
    assert np.abs(box_of(yellow(pixels)) * 8 - HOT).max() <= 8
    assert np.abs(box_of(blue(pixels)) * 8 - COLD).max() <= 8


def test_shapes_name_their_side_and_give_no_percentage(risky, tmp_path):
    regions = json.loads(exported(risky, tmp_path / "regions.geojson").read_text())
    assert regions["slidelight"]["risk"] == pytest.approx(np.log(2))
    assert [(own["properties"]["name"], own["properties"]["classification"]) for own in regions["features"]] == [
        ("Region 1 (strongly)", {"name": "raises risk", "color": list(Palette.RAISING.colour)}),
        ("Region 2 (strongly)", {"name": "lowers risk", "color": list(Palette.LOWERING.colour)}),
    ]
    tiles = exported(risky, tmp_path / "tiles.xml", shapes=Shapes.TILES, overlay=Overlay(threshold=0.5)).read_text()
    assert tiles.count('PartOfGroup="lowers risk" Color="#0073e6"') == 1
    assert tiles.count('PartOfGroup="raises risk"') == within(risky[1].coords, HOT).sum()


def test_dicom_has_a_segment_for_each_side(risky, tmp_path):
    segments = pydicom.dcmread(exported(risky, tmp_path / "map.dcm")).SegmentSequence
    assert [own.SegmentLabel for own in segments] == ["Tissue that raises risk", "Tissue that lowers risk"]
    assert "2.0 times the average patient’s risk" in segments[0].SegmentDescription


def test_the_report_says_what_the_risk_is_and_what_it_meant(risky, tmp_path):
    text = pdf_text(exported(risky, tmp_path / "report.pdf"))
    for words in (
        "It predicts survival (os_months)",
        "2.0 times the average patient’s risk, from 1.0 to 3.0",
        "patients at higher risk were free of the event (status: dead) after",
        "This is from the image alone",
        "What lowers and raises risk",
        "2. lowers strongly",
    ):
        assert words in text
    assert "uspicious" not in text


def test_a_side_that_the_model_lacks_is_refused_with_those_that_it_has(risky, tmp_path):
    with pytest.raises(UsageError, match="It has lowers risk, raises risk"):
        exported(risky, tmp_path / "map.png", overlay=Overlay(class_name="tumor"))


@pytest.mark.parametrize(
    ("column", "when"),
    [("os_months", "after 3 years,"), ("Days to death", "after 30 days,"), ("OS.time", "at 30 in “OS.time”,")],
)
def test_a_risk_groups_survival_is_quoted_in_the_unit_that_its_column_names(column, when):
    card = stored_model("survival").card
    said = meaning_of(
        card.model_copy(update={"task": card.task.model_copy(update={"target": column})}),
        Prediction(Status.OK, "lower risk"),
    )
    assert when in said
