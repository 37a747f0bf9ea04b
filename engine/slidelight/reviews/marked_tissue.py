"""What a slide's marks say about its tissue: the areas that teach a model, and the reviewer's findings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import shapely

from slidelight.results.regions import SuspiciousRegion, greatest_dimension
from slidelight.reviews.marks import VERDICTS, Mark, Use
from slidelight.reviews.question import Question

JUDGED_SHARE = 0.5
"""A verdict holds for a region of which it covers more than this, so it outlives a small change of borders."""
SLIVER_SHARE = 0.1
"""A region of which other classes' marks leave less than this is no longer a finding."""
REMEMBERED_STROKES = 4096
"""So many are kept with what covers them cut away, so that a new stroke costs only those under it."""


@dataclass(frozen=True)
class MarkedArea:
    """The part of one mark that no later mark contradicts."""

    label: str
    """In the question's own spelling."""
    is_label: bool
    """False where the tissue is only known not to be `label`: a rejected region, with no negative class."""
    shape: shapely.Geometry
    mark: Mark

    def contradicts(self, other: "MarkedArea") -> bool:
        if self.label == other.label:
            return self.is_label != other.is_label
        return self.is_label and other.is_label


@dataclass(frozen=True)
class Finding:
    """One deposit: a model's region, tissue that the reviewer marked, or several of those that touch."""

    class_name: str
    shape: shapely.Geometry
    regions: tuple[SuspiciousRegion, ...]
    """The model's regions in it. There are none where only the reviewer found it."""
    is_confirmed: bool
    """Whether the reviewer accepted it, or marked some of it."""
    length_mm: float | None
    area_mm2: float | None


def marked_areas(marks: Iterable[Mark], question: Question, negative: str | None) -> list[MarkedArea]:
    """Return what the marks teach about one question, oldest first. Where they disagree, the later mark wins.

    A rejected region is of the `negative` class, if there is one. Areas of one class may overlap.
    """
    answers = _answers(marks, question)
    shapes = np.array([mark.outline.shape for mark in answers], object)
    tangled = ~shapely.is_valid(shapes)
    shapes[tangled] = shapely.make_valid(shapes[tangled], method="structure")
    areas = [_area(mark, shape, question, negative) for mark, shape in zip(answers, shapes, strict=True)]
    covers: dict[int, list[int]] = defaultdict(list)
    for own, other in np.transpose(shapely.STRtree(shapes).query(shapes)).tolist():
        if other > own and areas[other].contradicts(areas[own]):
            covers[own].append(other)
    for own, later in covers.items():
        areas[own] = replace(areas[own], shape=_uncovered(shapes[own], *shapes[sorted(later)]))
    return [area for area in areas if area.shape.area]


def verdicts_on(regions: Sequence[SuspiciousRegion], marks: Iterable[Mark], question: Question) -> list[Mark | None]:
    """Return the mark that last accepted or rejected each region, if any did."""
    verdicts: list[Mark | None] = [None] * len(regions)
    if judged := [mark for mark in _answers(marks, question) if mark.use in VERDICTS]:
        tree = shapely.STRtree([region.shape for region in regions])
        for mark in judged:
            for number in tree.query(mark.outline.shape):
                region = regions[number]
                is_covered = region.shape.intersection(mark.outline.shape).area > JUDGED_SHARE * region.shape.area
                if is_covered and mark.label_in(question) == region.class_name:
                    verdicts[number] = mark
    return verdicts


def reviewer_findings(
    regions: Sequence[SuspiciousRegion],
    marks: Sequence[Mark],
    question: Question,
    negative: str | None,
    mpp: float | None,
) -> list[Finding]:
    """Return the model's regions less the rejected, with the tissue marked as any class but the negative one.

    The longest comes first. For a blinded reviewer, pass no regions, and only the marks that they may see.
    """
    areas, verdicts = marked_areas(marks, question, negative), verdicts_on(regions, marks, question)
    judged = zip(regions, verdicts, strict=True)
    standing = [region for region, verdict in judged if verdict is None or verdict.use != Use.REJECTED]
    names = {region.class_name for region in standing} | {area.label for area in areas if area.is_label}
    found = [
        _finding(name, parts, mpp)
        for name in sorted(names - {negative or ""})
        for parts in _touching(_parts(name, standing, areas))
    ]
    return sorted(found, key=lambda finding: -(finding.length_mm or 0))


Part = tuple[shapely.Geometry, SuspiciousRegion | None]


def _answers(marks: Iterable[Mark], question: Question) -> list[Mark]:
    """Marks that came from another computer are stored out of order."""
    answers = (mark for mark in marks if mark.answers(question) and mark.has_area)
    return sorted(answers, key=lambda mark: mark.time.timestamp() if mark.time else 0)


def _area(mark: Mark, shape: shapely.Geometry, question: Question, negative: str | None) -> MarkedArea:
    label, is_rejected = mark.label_in(question), mark.use == Use.REJECTED
    if is_rejected and negative is not None:
        label, is_rejected = negative, False
    return MarkedArea(label, not is_rejected, shape, mark)


@lru_cache(REMEMBERED_STROKES)
def _uncovered(shape: shapely.Geometry, *later: shapely.Geometry) -> shapely.Geometry:
    return _without(shape, later)


def _without(shape: shapely.Geometry, others: Sequence[shapely.Geometry]) -> shapely.Geometry:
    return shape.difference(shapely.union_all(others)) if len(others) else shape


def _parts(name: str, regions: Sequence[SuspiciousRegion], areas: Sequence[MarkedArea]) -> list[Part]:
    parts: list[Part] = [(area.shape, None) for area in areas if area.is_label and area.label == name]
    against = shapely.STRtree([area.shape for area in areas if (area.label == name) != area.is_label])
    for region in regions:
        if region.class_name == name:
            shape = _without(region.shape, list(against.geometries[against.query(region.shape, "intersects")]))
            if shape.area > SLIVER_SHARE * region.shape.area:
                parts.append((shape, region))
    return parts


def _touching(parts: Sequence[Part]) -> list[list[Part]]:
    """Group the parts that the reviewer's marks join. The model has already said which of its regions are one."""
    from scipy.sparse import coo_array, csgraph

    if not (marked := [number for number, (_, region) in enumerate(parts) if region is None]):
        return [[part] for part in parts]
    tree = shapely.STRtree([shape for shape, _ in parts])
    own, other = tree.query(tree.geometries[marked], "intersects")
    links = coo_array((np.ones(len(own)), (np.take(marked, own), other)), shape=(len(parts), len(parts)))
    count, numbers = csgraph.connected_components(links, directed=False)
    groups: list[list[Part]] = [[] for _ in range(count)]
    for part, number in zip(parts, numbers, strict=True):
        groups[number].append(part)
    return groups


def _finding(name: str, parts: Sequence[Part], mpp: float | None) -> Finding:
    regions = tuple(region for _, region in parts if region is not None)
    shape = shapely.union_all([shape for shape, _ in parts]) if len(parts) > 1 else parts[0][0]
    is_confirmed = len(regions) < len(parts)
    if not is_confirmed and (shape is regions[0].shape or regions[0].is_below_threshold):
        return Finding(name, shape, regions, is_confirmed, regions[0].length_mm, regions[0].area_mm2)
    sizes = (greatest_dimension(shape) * mpp / 1000, shape.area * (mpp / 1000) ** 2) if mpp else (None, None)
    return Finding(name, shape, regions, is_confirmed, *sizes)
