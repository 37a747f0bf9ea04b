"""A result, or the reviewers' own work, as shapes, for the formats that other viewers open."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import shapely

from slidelight.core.progress import Progress
from slidelight.exports.export_input import ExportInput
from slidelight.exports.options import ExportOptions, Shapes
from slidelight.exports.own_work import kind_of
from slidelight.results.colours import COLOUR_TABLE, Palette
from slidelight.results.heatmap import palette_of
from slidelight.results.regions import SUSPICIOUS, greatest_dimension, suspicious_regions
from slidelight.results.result import Result, score_text
from slidelight.reviews.marks import USE_COLOURS, Mark, Use
from slidelight.tasks.prediction import Status

CLASS_COLOURS = ((253, 231, 37), (0, 190, 255), (0, 200, 120), (255, 130, 0), (255, 255, 255), (30, 64, 160))
SHAPES_PER_UPDATE = 5000
REJECTED = "Rejected*"
LIMIT_CLASSES = {Use.ONLY: "Region*", Use.INCLUDE: "Region*", Use.EXCLUDE: "Ignore*"}
"""QuPath ignores a class that ends in *, and so does training on the file."""

T = TypeVar("T")


@dataclass(frozen=True)
class Finding:
    shape: shapely.Geometry
    """In level-0 pixels."""
    class_name: str | None
    """None for a tile that is not suspicious, where no class is the negative one, and for a plain outline."""
    colour: tuple[int, ...]
    measurements: dict[str, float]
    name: str = ""
    class_colour: tuple[int, ...] | None = None
    """Where that is not its own."""
    facts: dict[str, str] = field(default_factory=dict)


def shapes_of(subject: ExportInput, options: ExportOptions) -> Shapes:
    return options.shapes or (Shapes.REGIONS if subject.analysis else Shapes.OUTLINES)


def findings(subject: ExportInput, options: ExportOptions) -> list[Finding]:
    """Return the reviewers' outlines, the suspicious regions of the class on the heatmap with the worst first, or every
    tile above the threshold.
    """
    shapes, area = shapes_of(subject, options), subject.area(options.region)
    subject.require_slide_pixels()
    if shapes == Shapes.OUTLINES:
        found = [_outline(mark, subject.mpp) for mark in subject.marks]
    else:
        subject.heatmap(options.overlay)  # Refuses a result without positions.
        if not options.overlay.shows_findings(result := subject.result):
            return []
        name = options.overlay.class_name
        found = _tiles(result, name, options.overlay.threshold) if shapes == Shapes.TILES else _regions(subject, name)
    window = shapely.box(area.x, area.y, area.right, area.bottom)
    return [finding for finding in found if window.intersects(finding.shape)] if options.region else found


def reporting(shapes: Sequence[T], progress: Progress) -> Iterator[tuple[int, T]]:
    """Number the shapes as they are written, which is the second half of an export."""
    for number, shape in enumerate(shapes):
        if number % SHAPES_PER_UPDATE == 0:
            progress((1 + number / len(shapes)) / 2)
        yield number, shape


def class_colour(result: Result, class_name: str) -> tuple[int, ...]:
    if result.quantity:
        return palette_of(class_name, result.classes).colour
    if class_name == result.negative:
        return tuple(COLOUR_TABLE[0, :3].tolist())
    number = [name for name in result.classes if name != result.negative].index(class_name)
    return CLASS_COLOURS[number % len(CLASS_COLOURS)]


def _outline(mark: Mark, mpp: float | None) -> Finding:
    shape, kind, name = mark.outline.shape, kind_of(mark), mark.outline.name
    sizes = {}
    if mpp and kind == "Outline":
        sizes = {"Length mm": greatest_dimension(shape) * mpp / 1000, "Area mm^2": shape.area * (mpp / 1000) ** 2}
    elif mpp and kind == "Ruler":
        sizes = {"Length mm": shape.length * mpp / 1000}
    class_name = REJECTED if mark.use == Use.REJECTED else mark.label or (None if name else LIMIT_CLASSES.get(mark.use))
    facts = {"Use": mark.meaning, "Reviewer": mark.author, "arrowhead": ">" if kind == "Arrow" else None}
    stated = {key: value for key, value in facts.items() if value}
    return Finding(shape, class_name, mark.colour, _rounded(sizes), name or mark.meaning, facts=stated)


def _regions(subject: ExportInput, class_name: str | None) -> list[Finding]:
    found, result = [], subject.result
    regions = suspicious_regions(result, class_name)
    for rank, (region, verdict) in enumerate(zip(regions, subject.verdicts(regions), strict=True), 1):
        sizes: dict[str, float | None] = {"Rank": rank, "Score": region.score, "Tiles": region.tiles}
        sizes |= {"Length mm": region.length_mm, "Area mm^2": region.area_mm2}
        remarks = ", below the threshold" * region.is_below_threshold + (f", {verdict}" if verdict else "")
        title, name = _title(f"Region {rank}", region.score, result, remarks), region.class_name
        colour = class_colour(result, name)
        if verdict == Use.REJECTED:
            name, colour = REJECTED, USE_COLOURS[verdict]
        facts = {"Review": str(verdict)} if verdict else {}
        found.append(Finding(region.shape, name, colour, _rounded(sizes), title, facts=facts))
    return found


def _title(kind: str, score: float, result: Result, remarks: str = "") -> str:
    """QuPath drops whatever stands outside the features, so each name carries the slide's status."""
    status = "" if result.status == Status.OK else f", slide {result.status}"
    return f"{kind} ({score_text(score, result.quantity)}{remarks}{status})"


def _rounded(values: Mapping[str, float | None]) -> dict[str, float]:
    return {name: round(value, 5) for name, value in values.items() if value is not None}


def _tiles(result: Result, class_name: str | None, threshold: float) -> list[Finding]:
    """Return the tiles at or above a threshold. Each has the heatmap's colour, and of two sides the stronger."""
    assert result.coords is not None
    assert result.side_px is not None
    shown = result.shown_classes(class_name)
    by_side = np.column_stack([result.tile_scores(name) for name in shown])
    kept = by_side.max(axis=1) >= threshold
    corners, scores, sides = result.coords[kept], by_side[kept].max(axis=1), by_side[kept].argmax(axis=1)
    attended = result.classes if result.attention.shape[1] > 1 else ("",)
    names = ["Score", *(f"{'Score' if result.quantity else 'Probability'}: {name}" for name in result.classes)]
    names += [f"Attention: {name}" if name else "Attention" for name in attended]
    values = np.column_stack([scores, result.tile_probability[kept], result.attention[kept]]).astype(float).round(9)
    tables = np.array(
        [(palette_of(name, result.classes) if result.quantity else Palette.SCORE).table for name in shown]
    )
    colours = tables[sides, np.rint(scores.clip(0, 1) * 255).astype(int), :3].tolist()
    boxes = shapely.box(*corners.T, *(corners + result.side_px).T)
    kinds = [
        shown[side] if hot else result.negative for side, hot in zip(sides.tolist(), scores > SUSPICIOUS, strict=True)
    ]
    of_class = {kind: class_colour(result, kind) for kind in set(kinds) if kind}
    return [
        Finding(
            box,
            kind,
            colour,
            dict(zip(names, row, strict=True)),
            _title("Tile", row[0], result),
            of_class.get(kind or ""),
        )
        for box, kind, colour, row in zip(boxes, kinds, colours, values.tolist(), strict=True)
    ]
