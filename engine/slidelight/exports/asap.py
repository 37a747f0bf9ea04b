"""Regions, tiles or outlines as ASAP's XML. It has no holes, so they go in an Exclusion group, as Camelyon's do."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np
import shapely

from slidelight.annotations.asap import NO_GROUP
from slidelight.annotations.names import EXCLUSION
from slidelight.core.export_mark import MARK
from slidelight.core.progress import Progress
from slidelight.core.text import printable
from slidelight.exports.export_input import ExportInput
from slidelight.exports.findings import Finding, findings, reporting, shapes_of
from slidelight.exports.options import ExportOptions, Shapes

HOLE, HOLE_COLOUR = "Hole", (0, 0, 0)

Annotation = tuple[Finding, str, list[list[float]]]
"""A finding, ASAP's type for one part of it or else `HOLE`, and the part's points."""


def write_asap(subject: ExportInput, options: ExportOptions, path: Path, progress: Progress) -> None:
    found, are_own = findings(subject, options), shapes_of(subject, options) == Shapes.OUTLINES
    groups: dict[str, tuple[int, ...]] = {}
    with path.open("w", encoding="utf-8") as file:  # An outline at a time, since a slide can have a million tiles.
        file.write('<?xml version="1.0" encoding="utf-8"?>\n')
        file.write(f'<ASAP_Annotations Generator="{MARK}" Description={_quoted(subject.description)}>\n<Annotations>\n')
        for finding, kind, points in chain(_rings(found, progress), _lines_and_dots(found) if are_own else ()):
            title, colour = finding.name, finding.colour
            if group := finding.class_name or (finding.name if are_own else ""):
                groups.setdefault(group, finding.class_colour or colour)
            if kind == HOLE:
                title, group, colour = f"Hole in {title}", EXCLUSION, groups.setdefault(EXCLUSION, HOLE_COLOUR)
            title = title or ("Arrow" if "arrowhead" in finding.facts else kind)
            attributes = _attributes(title, group or NO_GROUP, colour)
            file.write(f'<Annotation Type="{"Polygon" if kind == HOLE else kind}" {attributes}><Coordinates>\n')
            file.writelines(
                f'\t<Coordinate Order="{n}" X="{x:.10g}" Y="{y:.10g}"/>\n' for n, (x, y) in enumerate(points)
            )
            file.write("</Coordinates></Annotation>\n")
        file.write("</Annotations>\n<AnnotationGroups>\n")
        for name, colour in groups.items():
            file.write(f"<Group {_attributes(name, NO_GROUP, colour)}><Attributes/></Group>\n")
        file.write("</AnnotationGroups>\n</ASAP_Annotations>\n")


def _rings(found: Sequence[Finding], progress: Progress) -> Iterator[Annotation]:
    """Yield each ring, without the point that closes it."""
    polygons, owners = shapely.get_parts(np.array([finding.shape for finding in found], object), return_index=True)
    rings, polygon_of = shapely.get_rings(polygons, return_index=True)
    holes, points = np.diff(polygon_of, prepend=-1) == 0, shapely.get_coordinates(rings)
    start = 0
    for number, end in reporting(shapely.get_num_coordinates(rings).cumsum().tolist(), progress):
        yield found[owners[polygon_of[number]]], HOLE if holes[number] else "Polygon", points[start : end - 1].tolist()
        start = end


def _lines_and_dots(found: Sequence[Finding]) -> Iterator[Annotation]:
    """ASAP's only line is a measurement between two points, so an arrow loses its head."""
    for finding in found:
        for part in shapely.get_parts(shapely.get_parts(finding.shape)):
            points = shapely.get_coordinates(part).tolist()
            if len(points) == 1:
                yield finding, "Dot", points
            elif not part.area:
                yield from ((finding, "Measurement", list(ends)) for ends in pairwise(points))


def _attributes(name: str, group: str, colour: tuple[int, ...]) -> str:
    return f'Name={_quoted(name)} PartOfGroup={_quoted(group)} Color="#{bytes(colour).hex()}"'


@lru_cache(256)
def _quoted(text: str) -> str:
    return quoteattr(printable(text))
