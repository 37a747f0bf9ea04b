import shutil
import subprocess
from dataclasses import replace

import highdicom as hd
import numpy as np
import pydicom
import pytest
import shapely

from slidelight.annotations.outline import Outline
from slidelight.bags.sources import Source, find_sources
from slidelight.core.errors import FileError, UsageError
from slidelight.core.geometry import Region
from slidelight.core.outputs import Guard
from slidelight.core.progress import SILENT
from slidelight.exports.dicom import MOST_PIXELS, write_dicom
from slidelight.exports.export_input import ExportInput
from slidelight.exports.options import ExportOptions, UnexportableError
from slidelight.results.result import Result
from slidelight.reviews.marks import Mark, Use
from slidelight.slides.fingerprint import fingerprint
from slidelight.tasks.prediction import Status
from slidelight.workflows.export import export
from support.dicom import dataset, write_instance

SIDE, WIDTH, HEIGHT = 128, 1100, 700
RING = shapely.box(512, 128, 896, 512) - shapely.box(640, 256, 768, 384)
PATIENT = {
    "SpecificCharacterSet": "ISO_IR 100",
    "PatientName": "Müller^Secret",
    "PatientID": "SECRET-1",
    "AccessionNumber": "SECRET-2",
    "InstitutionName": "Secret Hospital",
    "DeviceSerialNumber": "SECRET-3",
    "ContainerIdentifier": "SECRET-4",
    "SpecimenDescriptionSequence": [dataset(SpecimenIdentifier="SECRET-5", SpecimenUID="1.2.6")],
    "PatientBirthDate": "19310203",
}


def result_for(content="", tissue=None):
    coords = np.indices((5, 8)).reshape(2, -1).T[:, ::-1] * SIDE
    scores = np.where(shapely.contains_xy(RING, *(coords + SIDE / 2).T), 1, 0.004).astype(np.float32)
    return Result(
        *(Status.OK, "tumor", {"normal": 0.1, "tumor": 0.9}, "normal"),
        model_identity="0" * 32,
        slide_fingerprint=content,
        classes=("normal", "tumor"),
        attention=np.full((40, 1), 1 / 40, np.float32),
        tile_probability=np.column_stack([1 - scores, scores]),
        coords=coords,
        side_px=SIDE,
        slide_mpp=0.5,
        tissue=tissue or shapely.box(0, 0, WIDTH, HEIGHT),
    )


def dicom_slide(path, orientation=(0, -1, 0, -1, 0, 0), x=23.5):
    return write_instance(
        path,
        np.full((HEIGHT, WIDTH, 3), 200, np.uint8),
        StudyInstanceUID="1.2.4",
        FrameOfReferenceUID="1.2.5",
        ImageOrientationSlide=list(orientation),
        TotalPixelMatrixOriginSequence=[dataset(XOffsetInSlideCoordinateSystem=x, YOffsetInSlideCoordinateSystem=41)],
        **PATIENT,
    )


def exported(slide, name="out.dcm", **options):
    out = slide.with_name(name)
    export(Source("secret-name", slide, "slide"), result_for(fingerprint(slide)), out, ExportOptions(**options))
    return out


def written(path, result=None, marks=(), bounds=Region(0, 0, WIDTH, HEIGHT), **options):  # noqa: B008
    subject = ExportInput("a", result, bounds=bounds, marks=marks, slide_mpp=0.5, fingerprint="f")
    write_dicom(subject, ExportOptions(**options), path, SILENT)
    return path


def in_pixels_of(slide, points):
    header = pydicom.dcmread(slide, stop_before_pixels=True)
    return hd.spatial.ReferenceToImageTransformer.for_image(header, for_total_pixel_matrix=True)(points)[:, :2]


def hot_points(path):
    seg = hd.seg.segread(path)
    hot = np.argwhere(seg.get_total_pixel_matrix()[..., 0] > 0.5)[:, ::-1]
    return hd.spatial.PixelToReferenceTransformer.for_image(seg, for_total_pixel_matrix=True)(hot)


def own_marks():
    shapes = {"Focus": RING, "Margin": shapely.LineString([(0, 0), (600, 800)]), "Mitosis": shapely.Point(5, 6)}
    return tuple(Mark(outline=Outline(shape, name), use=Use.NOTE) for name, shape in shapes.items())


@pytest.mark.parametrize("orientation", [(0, -1, 0, -1, 0, 0), (1, 0, 0, 0, -1, 0), (0.6, 0.8, 0, 0.8, -0.6, 0)])
def test_highdicom_reads_the_heatmap_and_the_regions_back_in_place(tmp_path, orientation):
    slide = dicom_slide(tmp_path / "slide.dcm", orientation)
    for options in ({}, {"region": Region(400, 96, 600, 500), "downsample": 16}):
        points = in_pixels_of(slide, hot_points(exported(slide, **options)))
        assert shapely.contains_xy(RING, *points.T).all()
        assert (len(points) * 16**2, *points.mean(axis=0)) == pytest.approx((RING.area, 704, 320), abs=0.01)
    (group,) = hd.ann.annread(exported(slide, shapes="regions")).get_annotation_groups()
    rings = group.get_graphic_data("3D")
    found = shapely.union_all([shapely.Polygon(in_pixels_of(slide, ring).round(3)) for ring in rings])
    assert (found ^ RING).area < 1
    assert not any(shapely.LinearRing(ring).is_ccw for ring in rings)
    assert np.nansum(group.get_measurements()[1], axis=0) == pytest.approx([1, 0.272, 0.0328], abs=1e-3)


@pytest.mark.parametrize("shapes", [None, "regions"])
def test_it_refers_to_its_slide_and_names_the_patient_only_when_asked(tmp_path, shapes):
    source = pydicom.dcmread(slide := dicom_slide(tmp_path / "slide.dcm"))
    made = pydicom.dcmread(out := exported(slide, shapes=shapes))
    (series,) = made.ReferencedSeriesSequence
    assert (made.StudyInstanceUID, made.FrameOfReferenceUID, series.SeriesInstanceUID) == ("1.2.4", "1.2.5", "1.2.3")
    assert series.ReferencedInstanceSequence[0].ReferencedSOPInstanceUID == source.SOPInstanceUID
    assert b"secret" not in out.read_bytes().lower()
    assert not made.PatientBirthDate
    named = pydicom.dcmread(exported(slide, shapes=shapes, patient_fields=True))
    assert (named.PatientName, named.PatientID, named.AccessionNumber) == ("Müller^Secret", "SECRET-1", "SECRET-2")
    coded = pydicom.dcmread(exported(slide, shapes=shapes, anonymous=True))
    assert not {"1.2.3", "1.2.4", "1.2.5", source.SOPInstanceUID} & {str(one.value) for one in coded.iterall()}


def test_another_kind_of_slide_gets_no_reference_but_one_frame_for_all_its_exports(tmp_path):
    heatmap = written(tmp_path / "a.dcm", result_for(tissue=shapely.box(0, 0, 800, HEIGHT)))
    assert hot_points(heatmap).max(axis=0)[:2] == pytest.approx(np.array([792, 504]) / 2000, abs=0.0005)
    outlines = hd.ann.annread(written(tmp_path / "b.dcm", marks=own_marks()))
    groups = [(one.label, one.GraphicType, one.algorithm_type.value) for one in outlines.get_annotation_groups()]
    assert groups == [("Focus", "POLYGON", "MANUAL"), ("Margin", "POLYLINE", "MANUAL"), ("Mitosis", "POINT", "MANUAL")]
    assert outlines.FrameOfReferenceUID == pydicom.dcmread(heatmap).FrameOfReferenceUID
    assert not [
        one for made in (outlines, pydicom.dcmread(heatmap)) for one in made.iterall() if "ReferencedSOP" in one.keyword
    ]


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dciodvfy, from dicom3tools")
def test_dciodvfy_finds_no_error(tmp_path):
    slide, result = dicom_slide(tmp_path / "slide.dcm"), result_for()
    files = [
        exported(slide, f"{shapes}{asked}.dcm", shapes=shapes, patient_fields=asked)
        for shapes in (None, "regions", "tiles")
        for asked in (False, True)
    ]
    files += [
        written(tmp_path / "damaged.dcm", replace(result, lost=np.array([[1024, 0]]))),
        written(tmp_path / "regions.dcm", result, shapes="regions"),
        written(tmp_path / "outlines.dcm", marks=own_marks()),
    ]
    for file in files:
        said = subprocess.run(["dciodvfy", file], capture_output=True, errors="replace", timeout=30, check=False).stderr
        assert "Segmentation" in said or "Annotations" in said
        assert not [line for line in said.splitlines() if "Error" in line], file.name
    assert hd.seg.segread(tmp_path / "damaged.dcm").get_total_pixel_matrix()[0, -1].tolist() == [0, 1]


def test_a_large_slide_gives_a_heatmap_of_bounded_size(tmp_path):
    out = written(tmp_path / "a.dcm", result_for(), bounds=Region(0, 0, 300_000, 250_000))
    assert out.stat().st_size < 1.2 * MOST_PIXELS
    assert len(hot_points(out)) == 8


def test_an_export_is_no_slide_and_replaces_none(tmp_path):
    exported(slide := dicom_slide(tmp_path / "slide.dcm"))
    assert [source.path for source in find_sources(tmp_path)] == [slide]
    other = dicom_slide(tmp_path / "other" / "slide.dcm")
    with pytest.raises(FileError, match="would replace this slide"):
        export(Source("a", slide, "slide"), result_for(), other, guard=Guard(overwrite=True))


def test_refusals(tmp_path):
    with pytest.raises(UnexportableError, match="no outlines"):
        written(tmp_path / "a.dcm")
    with pytest.raises(UnexportableError, match="not a DICOM slide"):
        written(tmp_path / "a.dcm", result_for(), patient_fields=True)
    with pytest.raises(UnexportableError, match="scale is unknown"):
        written(tmp_path / "a.dcm", replace(result_for(), slide_mpp=None))
    with pytest.raises(UsageError, match="anonymous"):
        ExportOptions(patient_fields=True, anonymous=True)
    dicom_slide(tmp_path / "second.dcm", x=5)
    with pytest.raises(FileError, match="several scanned regions"):
        exported(dicom_slide(tmp_path / "slide.dcm"))
