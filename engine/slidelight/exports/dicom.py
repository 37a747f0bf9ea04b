"""One DICOM object: the heatmap as a fractional segmentation, or shapes as microscopy bulk simple annotations."""

import io
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

import highdicom as hd
import numpy as np
import shapely
from pydicom.sr.codedict import codes

from slidelight.core.export_mark import MARK
from slidelight.core.geometry import Region
from slidelight.core.progress import Progress
from slidelight.core.text import printable
from slidelight.exports.dicom_source import DicomSource, decimals
from slidelight.exports.export_input import ExportInput
from slidelight.exports.findings import Finding, findings, shapes_of
from slidelight.exports.options import ExportOptions, Shapes, UnexportableError
from slidelight.results.colours import UNSEEN_COLOUR
from slidelight.results.heatmap import Layer
from slidelight.results.overlay import values_in
from slidelight.results.result import RESEARCH_USE

PIXELS_PER_TILE, FRAME_PX = 8, 256
MOST_PIXELS = 2**23
"""Of a heatmap, which is built in memory."""
SERIES_NUMBER = 900
LONG_STRING, SHORT_TEXT = 64, 1024
"""How many bytes DICOM allows each."""
MEASUREMENTS = {
    "Score": (codes.DCM.CertaintyOfFinding, codes.UCUM.NoUnits),
    "Length mm": (codes.SCT.LongAxis, codes.UCUM.Millimeter),
    "Area mm^2": (codes.SCT.Area, codes.UCUM.SquareMillimeter),
}


def write_dicom(subject: ExportInput, options: ExportOptions, path: Path, progress: Progress) -> None:
    subject.require_slide_pixels()
    subject = subject if options.anonymous else replace(subject, name="Slide")  # Often an accession number.
    source = DicomSource.of(subject, options)
    made = (_annotations if options.shapes or not subject.analysis else _segmentation)(subject, options, source)
    progress(0.9)
    source.finish(made)
    made.save_as(buffer := io.BytesIO())  # pydicom would bury a full disk's error in its own.
    path.write_bytes(buffer.getbuffer())


def _segmentation(subject: ExportInput, options: ExportOptions, source: DicomSource) -> hd.SOPClass:
    """Its pixel matrix starts at the slide's own corner. Each side of the map is a segment, as is unanalysed tissue."""
    heatmap, overlay = subject.heatmap(options.overlay), options.overlay.for_result(subject.result)
    area = subject.area(options.region)
    area = area if options.region else Region(0, 0, area.right, area.bottom)
    step = _downsample(subject, options, area)
    size = math.ceil(area.width / step), math.ceil(area.height / step)
    covered = Region(area.x, area.y, size[0] * step, size[1] * step)
    maps = [(side, side.palette.colour) for side in heatmap.sides]
    maps += [(heatmap.unseen, UNSEEN_COLOUR)] if heatmap.unseen else []
    values = np.zeros((1, *size[::-1], len(maps)), np.float32)
    for number, (own, _) in enumerate(maps):
        shown = values_in(own, covered, size)
        np.copyto(values[0, ..., number], shown if own.ticks else 1, where=shown >= overlay.threshold)
    x, y, z = source.on_glass(np.array([[area.x + step / 2, area.y + step / 2]]))[0].tolist()
    spacing = decimals((source.spacing_mm * step).tolist())
    made = hd.seg.Segmentation(
        source.images[:1],
        values,
        hd.seg.SegmentationTypeValues.FRACTIONAL,
        [
            hd.seg.SegmentDescription(
                number,
                _text(own.title),
                codes.SCT.Tissue,
                codes.SCT.Tissue,
                hd.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
                _algorithm(subject),
                display_color=hd.color.CIELabColor.from_rgb(*colour),
            )
            for number, (own, colour) in enumerate(maps, 1)
        ],
        fractional_type="PROBABILITY" if overlay.layer == Layer.PROBABILITY else "OCCUPANCY",
        pixel_measures=hd.PixelMeasuresSequence(spacing, decimals([source.spacing_mm.min()])[0]),
        plane_positions=[hd.PlanePositionSequence("SLIDE", (x, y, z), (1, 1))],
        tile_pixel_array=True,
        tile_size=(FRAME_PX, FRAME_PX),
        dimension_organization_type="TILED_SPARSE",  # dciodvfy of 2022 rejects TILED_FULL here.
        omit_empty_frames=bool(values.max() >= 1 / 255),
        further_source_images=source.images[1:],
        content_label="HEATMAP",
        **_common(heatmap.title),
    )
    made.SegmentSequence[0].SegmentDescription = _text(subject.description, SHORT_TEXT)
    made.PatientOrientation = ""
    return made


def _downsample(subject: ExportInput, options: ExportOptions, area: Region) -> float:
    """Unless a size is given, a power of two at which the tissue's edge shows within each tile."""
    least = math.sqrt(area.width * area.height / MOST_PIXELS)
    if asked := options.downsample_for(area, subject.result.slide_mpp):
        if asked < least:
            raise UnexportableError(f"the heatmap would have over {MOST_PIXELS:,} pixels. Choose a smaller size.")
        return max(1, asked)
    fine = (subject.result.side_px or 1) / PIXELS_PER_TILE
    return float(2 ** max(0, math.floor(math.log2(fine)), math.ceil(math.log2(least))))


def _annotations(subject: ExportInput, options: ExportOptions, source: DicomSource) -> hd.SOPClass:
    """A group holds the shapes of one class and one dimension and, among outlines, one name."""
    shapes, groups = shapes_of(subject, options), defaultdict(list)
    by_hand = shapes == Shapes.OUTLINES
    for finding in findings(subject, options):
        label = ", ".join(dict.fromkeys(filter(None, (finding.class_name, finding.name * by_hand))))
        groups[label or "No class", int(shapely.get_dimensions(finding.shape))].append(finding)
    if not groups:
        raise UnexportableError(f"it has no {shapes} to export, and DICOM allows no empty set of shapes.")
    return hd.ann.MicroscopyBulkSimpleAnnotations(
        source.images,
        hd.ann.AnnotationCoordinateTypeValues.SCOORD3D,
        [
            hd.ann.AnnotationGroup(
                number,
                hd.UID(),
                _text(label),
                codes.SCT.Tissue,
                codes.SCT.Tissue,
                algorithm_type="MANUAL" if by_hand else "AUTOMATIC",
                algorithm_identification=None if by_hand else _algorithm(subject),
                description=_text(subject.description, SHORT_TEXT),
                display_color=hd.color.CIELabColor.from_rgb(*(own[0].class_colour or own[0].colour)),
                **_graphics(own, dimension, source),
            )
            for number, ((label, dimension), own) in enumerate(groups.items(), 1)
        ],
        content_label=shapes.upper(),
        **_common(shapes.capitalize()),
    )


def _graphics(found: Sequence[Finding], dimension: int, source: DicomSource) -> dict[str, Any]:
    """Return a group's points on the glass, and its measurements. A shape in pieces has them on its largest."""
    is_area = dimension == 2
    split = _without_holes if is_area else shapely.get_parts
    pieces = [sorted(split(finding.shape), key=lambda piece: -piece.area) for finding in found]
    placed = shapely.transform(list(chain(*pieces)), lambda points: source.on_glass(points)[:, :2])
    points, owners = shapely.get_coordinates(shapely.orient_polygons(placed, exterior_cw=True), return_index=True)
    points = np.column_stack([points, np.full(len(points), source.on_glass(np.zeros((1, 2)))[0, 2])])
    firsts, measurements = np.cumsum([0, *map(len, pieces)])[:-1], []
    for key, (concept, unit) in MEASUREMENTS.items():
        values = np.full(len(placed), np.nan)
        values[firsts] = [finding.measurements.get(key, np.nan) for finding in found]
        measurements += [] if np.isnan(values).all() else [hd.ann.Measurements(concept, values, unit)]
    return {
        "graphic_type": ("POINT", "POLYLINE", "POLYGON")[dimension],
        "graphic_data": [own[:-1] if is_area else own for own in np.split(points, np.flatnonzero(np.diff(owners)) + 1)],
        "measurements": measurements or None,
    }


def _without_holes(shape: shapely.Geometry) -> Iterator[shapely.Geometry]:
    """Yield polygons that together cover a shape. DICOM's have no holes, so each is cut through its own."""
    for part in shapely.get_parts(shape):
        if part.area and not part.interiors:
            yield part
        elif part.area:
            holes = sorted((ring.bounds[0] + ring.bounds[2]) / 2 for ring in part.interiors)
            (left, top, right, bottom), cut = part.bounds, holes[len(holes) // 2]
            for half in shapely.box([left, cut], top, [cut, right], bottom):
                yield from _without_holes(part.intersection(half))


def _common(title: str) -> dict[str, Any]:
    return {
        "series_instance_uid": hd.UID(),
        "series_number": SERIES_NUMBER,
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "manufacturer": "Slidelight",
        "manufacturer_model_name": MARK,
        "software_versions": version("slidelight"),
        "device_serial_number": "none",
        "series_description": _text(title),
        "content_description": RESEARCH_USE,
        "specific_character_set": "ISO_IR 192",
    }


def _algorithm(subject: ExportInput) -> hd.AlgorithmIdentificationSequence:
    return hd.AlgorithmIdentificationSequence(
        "Slidelight", codes.cid7162.ArtificialIntelligence, subject.result.model_identity
    )


def _text(words: str, most_bytes: int = LONG_STRING) -> str:
    """A backslash would start another value."""
    return printable(words).replace("\\", "/").encode()[:most_bytes].decode(errors="ignore")
