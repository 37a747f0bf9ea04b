"""Read ASAP's XML, in which holes are outlines in a group of their own."""

from xml.etree.ElementTree import Element

import shapely
from PIL import ImageColor

from slidelight.annotations.markup import point_of
from slidelight.annotations.names import CUT_OUT, NOT_TUMOUR, TUMOUR
from slidelight.annotations.outline import Outline
from slidelight.annotations.shapes import repaired, through, with_holes
from slidelight.cohorts.cohort import label_key

NO_GROUP = "None"


def asap_outlines(root: Element) -> list[Outline]:
    colours = {group.get("Name"): group.get("Color") for group in root.iterfind("AnnotationGroups/Group")}
    drawn = [_outline(element, colours) for element in root.iterfind("Annotations/Annotation")]
    tumour = [outline for outline in drawn if label_key(outline.name) in TUMOUR]
    others = [outline for outline in drawn if label_key(outline.name) not in TUMOUR | CUT_OUT]
    outlines = [
        *with_holes(tumour, [outline.shape for outline in drawn if label_key(outline.name) in NOT_TUMOUR]),
        *with_holes(others, [outline.shape for outline in drawn if label_key(outline.name) in CUT_OUT]),
    ]
    return outlines or drawn


def _outline(element: Element, colours: dict[str | None, str | None]) -> Outline:
    corners = sorted(element.iterfind("Coordinates/Coordinate"), key=lambda corner: int(corner.get("Order", 0)))
    points, kind = [point_of(corner) for corner in corners], element.get("Type")
    is_dots = kind in ("Dot", "PointSet")
    shape = repaired(shapely.MultiPoint(points)) if is_dots else through(points, closed=kind != "Measurement")
    group = element.get("PartOfGroup", NO_GROUP)
    colour = colours.get(group) or element.get("Color")
    red, green, blue, *_ = (min(part, 255) for part in ImageColor.getrgb(colour)) if colour else (0, 0, 0)
    return Outline(shape, "" if group == NO_GROUP else group, (red, green, blue) if colour else None)
