"""Regions, tiles or outlines as GeoJSON in QuPath's terms, whose origin is the corner of the slide's bounds."""

import json
from pathlib import Path

import shapely

from slidelight.core.export_mark import MARK
from slidelight.core.progress import Progress
from slidelight.exports.export_input import ExportInput
from slidelight.exports.findings import Finding, findings, reporting, shapes_of
from slidelight.exports.options import ExportOptions, Shapes


def write_geojson(subject: ExportInput, options: ExportOptions, path: Path, progress: Progress) -> None:
    found, shapes_wanted = findings(subject, options), shapes_of(subject, options)
    origin = (subject.bounds.x, subject.bounds.y) if subject.bounds else (0, 0)
    shapes = shapely.transform([finding.shape for finding in found], lambda points: points - origin)
    geometries = shapely.to_geojson(shapely.orient_polygons(shapes))
    facts: dict[str, object] = {"generator": MARK, "slide": subject.name}
    if result := subject.analysis:
        facts |= {"status": result.status, "prediction": result.prediction, "probabilities": result.probabilities}
        facts |= {name: own for name in ("risk", "value", "interval") if (own := getattr(result, name)) is not None}
    facts["description"] = subject.description
    with path.open("w", encoding="ascii") as file:  # A feature at a time, since a slide can have a million tiles.
        file.write(f'{{"type": "FeatureCollection", "slidelight": {json.dumps(facts)}, "features": [')
        for number, finding in reporting(found, progress):
            geometry, properties = geometries[number], json.dumps(_properties(finding, shapes_wanted))
            file.write(
                f'{"," * bool(number)}\n{{"type": "Feature", "geometry": {geometry}, "properties": {properties}}}'
            )
        file.write("\n]}\n")


def _properties(finding: Finding, shapes: Shapes) -> dict[str, object]:
    properties: dict[str, object] = {"objectType": "tile" if shapes == Shapes.TILES else "annotation"}
    if finding.name and shapes != Shapes.TILES:
        properties["name"] = finding.name
    if shapes != Shapes.REGIONS:
        properties["color"] = finding.colour
    if finding.class_name:
        properties["classification"] = {"name": finding.class_name, "color": finding.class_colour or finding.colour}
    return properties | {"measurements": finding.measurements} | ({"metadata": finding.facts} if finding.facts else {})
