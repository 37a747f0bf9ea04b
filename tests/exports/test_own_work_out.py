import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

import slidelight
from slidelight.annotations.outline import Outline
from slidelight.annotations.reading import read_annotations
from slidelight.core.errors import FileError
from slidelight.core.geometry import Region
from slidelight.exports.fields import Field, SavedField, change_fields, fields_path, saved_fields
from slidelight.exports.figure import places_for
from slidelight.exports.options import ExportOptions, FigureOptions
from slidelight.results.regions import suspicious_regions
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question
from slidelight.reviews.store import save_marks
from slidelight.workflows.export import export
from slidelight_app.cli.main import run
from support.exporting import AWKWARD, HOT, analysed_slide, box_of, dark, pdf_text, read_picture
from support.slides import write_svs

RED = (255, 0, 0)
QUESTION = Question(("normal", "tumor"), is_complete=True)


@pytest.fixture
def marked(tmp_path):
    """A slide whose bounds start off the origin, with an outline around its dark square, a ruler and an arrow."""
    source, result, bounds = analysed_slide(tmp_path, origin=(2048, 1024), name="Smith")
    shapes = (
        shapely.box(*HOT).difference(shapely.box(600, 350, 650, 400)),
        shapely.LineString([(100, 800), (700, 800)]),
        shapely.LineString([(1200, 700), (1000, 500)]),
    )
    outline, ruler, arrow = shapely.transform(shapes, lambda points: points + np.array([bounds.x, bounds.y]))
    marks = [
        Mark(Outline(outline, AWKWARD, RED)),
        Mark(Outline(ruler, "Jones", (0, 0, 255))),
        Mark(Outline(arrow, "Tumor", (0, 255, 0)), Use.ARROW),
    ]
    save_marks(result.slide_fingerprint, marks, author="Ada")
    return source, result, bounds, marks


def red(pixels):
    return (np.abs(pixels[..., :3] - RED) < 40).all(axis=2)


@pytest.mark.parametrize("suffix", ["geojson", "xml"])
def test_outlines_read_back_in_the_same_place_with_their_names_and_colours(marked, tmp_path, suffix):
    source, _, bounds, marks = marked
    slidelight.export_slide(source.path, out := tmp_path / f"own.{suffix}")
    read = {outline.name: outline for outline in read_annotations(out, bounds)}
    assert len(read) == len(marks)
    for mark in marks:
        outline = read[mark.outline.name]
        assert (outline.colour, outline.shape.equals(mark.outline.shape)) == (mark.colour, True)


def test_the_command_exports_outlines_without_analysing_the_slide(marked, tmp_path, small_model, home):
    out = tmp_path / "own.geojson"
    assert run(["export", str(small_model), str(marked[0].path), "--out", str(out), "--shapes", "outlines"]) == 0
    _, ruler, arrow = (feature["properties"] for feature in json.loads(out.read_text())["features"])
    assert (ruler["measurements"], arrow["metadata"]["arrowhead"]) == ({"Length mm": 0.3}, ">")
    assert not list(home.glob("cache/features/**/*.h5"))


@pytest.mark.parametrize("rotation", [0, 90, 205])
def test_an_outline_is_drawn_on_what_it_outlines(marked, tmp_path, rotation):
    source, _, bounds, _ = marked
    options = ExportOptions(
        bare=True, size=1000, rotation=rotation, region=Region(bounds.x + 300, bounds.y + 50, 600, 600)
    )
    slidelight.export_slide(source.path, tmp_path / "with.png", options)
    slidelight.export_slide(source.path, tmp_path / "without.png", replace(options, without_outlines=True))
    drawn, plain = read_picture(tmp_path / "with.png"), read_picture(tmp_path / "without.png")
    assert box_of(red(drawn)) == pytest.approx(box_of(dark(plain)), abs=3)
    assert not red(plain).any()


def test_a_report_lists_them_and_an_anonymous_export_names_nobody(marked, tmp_path):
    path = marked[0].path
    slidelight.export_slide(path, tmp_path / "named.pdf")
    assert "Ruler: Jones 300 µm Ada" in pdf_text(tmp_path / "named.pdf")
    for suffix in ("pdf", "geojson", "xml"):
        slidelight.export_slide(path, out := tmp_path / f"coded.{suffix}", ExportOptions(anonymous=True))
        text = pdf_text(out) if suffix == "pdf" else out.read_text()
        assert [word for word in ("Smith", "Jones", "Ada", "Tumor") if word in text] == ["Tumor"]


def test_a_rejected_region_shows_as_such_and_is_no_longer_of_its_class(marked, tmp_path):
    source, result, bounds, _ = marked
    (region,) = suspicious_regions(result)
    save_marks(result.slide_fingerprint, [Mark(Outline(region.shape), Use.REJECTED, question=QUESTION, label="tumor")])
    for name in ("regions.geojson", "regions.xml"):
        export(source, result, tmp_path / name)
        assert [outline.name for outline in read_annotations(tmp_path / name, bounds)] == ["Rejected*"]
    export(source, result, tmp_path / "report.pdf")
    assert "On review, 1 rejected" in pdf_text(tmp_path / "report.pdf")


def test_brush_strokes_go_out_as_they_teach(tmp_path):
    source, result, bounds = analysed_slide(tmp_path)
    strokes = ("tumor", (0, 0, 100, 100)), ("tumor", (50, 0, 200, 100)), ("normal", (150, 0, 300, 100))
    marks = [Mark(Outline(shapely.box(*box)), Use.CLASS, question=QUESTION, label=label) for label, box in strokes]
    save_marks(result.slide_fingerprint, marks)
    slidelight.export_slide(source.path, tmp_path / "own.geojson")
    read = [(outline.name, outline.shape.bounds) for outline in read_annotations(tmp_path / "own.geojson", bounds)]
    assert read == [("tumor", (0, 0, 150, 100)), ("normal", (150, 0, 300, 100))]


@pytest.mark.parametrize("count", [1, 2, 4, 6, 26])
def test_a_figure_of_tall_panels_fits_a_page(count):
    places = places_for([Region(0, 0, 450, 760)] * count, None)
    assert max(place.bottom for place in places) <= 9 * 72
    assert [place.width / place.height for place in places] == pytest.approx([450 / 760] * count)


def test_each_panel_of_a_figure_has_a_true_scale_bar(tmp_path):
    """Each slide has a blue square of 100 µm, and its panel's bar is the only black thing in its lower half."""
    fields = []
    for mpp, side in ((0.5, 900), (2.0, 500)):
        pixels = np.full((side, side, 3), 240, np.uint8)
        pixels[100 : 100 + round(100 / mpp), 100 : 100 + round(100 / mpp)] = 0, 0, 255
        fields.append(Field(write_svs(tmp_path / f"{side}.svs", pixels, mpp), flipped=mpp > 1))
    slidelight.figure(out := tmp_path / "figure.png", fields, FigureOptions(bare=True))
    slidelight.figure(tmp_path / "figure.pdf", fields)
    assert "A 100 µm B 200 µm" in pdf_text(tmp_path / "figure.pdf")
    assert Image.open(out).info["dpi"] == pytest.approx((300, 300), abs=0.1)
    for panel, microns in zip(np.array_split(read_picture(out), 2, axis=1), (100, 200), strict=True):
        left, _, right, _ = box_of(panel[..., 2] - panel[..., 0] > 128)
        bar = (panel[len(panel) // 2 :].max(axis=2) < 100).sum(axis=1).max()
        assert bar / (right - left) == pytest.approx(microns / 100, rel=0.02)
        assert (left > panel.shape[1] / 2) == (microns == 200)


def test_a_field_of_a_replaced_slide_is_refused(marked, tmp_path):
    change_fields(lambda _: [SavedField(Field(marked[0].path), fingerprint="0" * 32)])
    with pytest.raises(FileError, match=r"Smith\.scn: it was replaced"):
        slidelight.figure(tmp_path / "figure.png")


def test_stored_fields_open_and_damaged_or_newer_ones_are_left_alone():
    shutil.copy(Path(__file__).parents[1] / "reliability/stored/v3/fields.json", fields_path())
    (saved,) = saved_fields()
    assert (saved.view.region, saved.view.caption, saved.view.overlay.style) == (
        Region(10, 20, 800, 600),
        "Rand ü",
        "tiled",
    )
    for content, cause in (("{", "damaged"), ('{"format_version": 2}', "newer")):
        fields_path().write_text(content)
        with pytest.raises(FileError, match=f"fields.json: .*{cause}"):
            change_fields(list)
        assert fields_path().read_text() == content
