"""Draw the reviewers' outlines, rulers and arrows over a picture on a page."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from PIL import Image

from slidelight.core.geometry import Region
from slidelight.exports.own_work import View, kind_of, label_of
from slidelight.exports.page import Page, Type, typesetting
from slidelight.reviews.marks import Mark, length_text

HALO = "#0f141eb0"
LINE, HEAD, TICK = 1.2, 7.0, 3.0
"""In points: a line's weight, the length of an arrow's head, and half of a ruler's end."""
LABEL = Type(6.5, "white")
LABEL_HEIGHT, PAD = 9.5, 2.5
MOST_LABELS = 40
PICTURE_POINTS = 504
"""Marks are drawn for a picture whose longer side is printed this long."""


def draw_marks(
    page: Page, place: Region, view: View, marks: Sequence[Mark], mpp: float | None, taken: Sequence[Region] = ()
) -> None:
    """Labels keep clear of each other, and of what is `taken`. One that finds no room is left out."""
    placed = view.placed(marks, place)
    strokes = [(line, f"#{bytes(mark.colour).hex()}") for mark, shape in placed for line in _lines(mark, shape)]
    page.strokes(place, [line for line, _ in strokes], [HALO], 2 * LINE)
    page.strokes(place, [line for line, _ in strokes], [colour for _, colour in strokes], LINE)
    labelled = [(mark, shape, text) for mark, shape in placed if (text := label_of(mark, mpp))]
    labelled.sort(key=lambda one: (one[0].has_area, -one[1].area))  # A ruler is of no use without its length.
    boxes = list(taken)
    for mark, shape, text in labelled[:MOST_LABELS]:
        first, *more = LABEL.wrapped(" ".join(text.split()), 0.9 * place.width - 4 * PAD) or [""]
        is_ruler = kind_of(mark) == "Ruler"  # Its name gives way to its length.
        text = first if not more else length_text(mark.outline.shape.length, mpp) if is_ruler else f"{first}…"
        spots = _spots(mark, shape, place, LABEL.width_of(text) + 2 * PAD)
        if box := next((spot for spot in spots if not any(map(spot.overlaps, boxes))), None):
            boxes.append(box)
            page.plate(box, "#0f141ed0")
            page.line(box.x + PAD, box.y + 0.5, text, LABEL)


def with_marks(image: Image.Image, view: View, marks: Sequence[Mark], mpp: float | None) -> Image.Image:
    place = Region(0, 0, *(side * PICTURE_POINTS / max(image.size) for side in image.size))
    with typesetting():
        page = Page(place.width)
        draw_marks(page, place, view, marks, mpp)
        page.paste_on(image)
    return image


def _lines(mark: Mark, shape: shapely.Geometry) -> Iterator[np.ndarray]:
    for part in shapely.get_parts(shapely.get_parts(shape)):
        part = part if part.length else part.buffer(TICK)
        lines = shapely.get_rings(part) if part.area else [part]
        yield from (shapely.get_coordinates(line.simplify(0.05)) for line in lines)
        if not part.area:
            points = shapely.get_coordinates(shapely.remove_repeated_points(part)) @ (1, 1j)
            start, end = (np.sign(points[tip] - points[before]) for tip, before in ((0, 1), (-1, -2)))
            head, bar = HEAD * np.array([-1 + 0.45j, 0, -1 - 0.45j]), TICK * np.array([1j, -1j])
            ends = [points[-1] + end * head]
            if kind_of(mark) != "Arrow":
                ends = [points[0] + start * bar, points[-1] + end * bar]
            yield from (np.column_stack([line.real, line.imag]) for line in ends)


def _spots(mark: Mark, shape: shapely.Geometry, place: Region, width: float) -> Iterator[Region]:
    """Yield places for a label, the best first: at an arrow's tail, or else above or below the mark."""
    seen = shapely.clip_by_rect(shape, place.x, place.y, place.right, place.bottom)
    points = shapely.get_coordinates(shape if seen.is_empty else seen)
    above = points[points[:, 1].argmin()] - (0, LABEL_HEIGHT + TICK)
    below = points[points[:, 1].argmax()] + (0, TICK)
    across, down = np.ptp(points, axis=0)
    if kind_of(mark) == "Ruler" and down < min(across, 2 * LABEL_HEIGHT):  # A steep one has its label at an end.
        above[0] = below[0] = points[:, 0].mean()
    is_tail_below = kind_of(mark) == "Arrow" and points[0, 1] > points[-1, 1]
    for shift in (0, 1, 2):
        spots = above - (0, shift * (LABEL_HEIGHT + 1)), below + np.array([0, shift * (LABEL_HEIGHT + 1)])
        for x, y in spots[:: -1 if is_tail_below else 1]:
            left = min(max(x - width / 2, place.x + 1), place.right - width - 1)
            yield Region(left, min(max(y, place.y + 1), place.bottom - LABEL_HEIGHT - 1), width, LABEL_HEIGHT)
