"""A figure of lettered panels, each with its own scale bar, as a PNG or a PDF."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

from slidelight.core.export_mark import MARK
from slidelight.core.geometry import Region
from slidelight.exports.captions import LEGEND_WIDTH, legend, round_length
from slidelight.exports.drawn_marks import draw_marks
from slidelight.exports.export_input import ExportInput
from slidelight.exports.fields import Field
from slidelight.exports.options import ExportOptions, FigureOptions
from slidelight.exports.own_work import View
from slidelight.exports.page import FAINT, INK, POINTS_PER_INCH, SMALL, Page, Type
from slidelight.exports.picture import PRINTED_WIDTH_INCHES, save_png, scene_of
from slidelight.exports.rendering import VIEW_PX
from slidelight.results.heatmap import Heatmap
from slidelight.results.overlay import Overlay, Style
from slidelight.results.result import RESEARCH_USE
from slidelight.tasks.prediction import Status

WIDTH = PRINTED_WIDTH_INCHES * POINTS_PER_INCH
TALLEST_ROW = 480
TALLEST = 9 * POINTS_PER_INCH
"""Of all the panels, so that the figure fits on a page."""
GAP, INSET = 4, 3
LETTER, LETTER_BOX = Type(10, bold=True), 14
BAR_TEXT = Type(6.5)


def places_for(regions: Sequence[Region], columns: int | None) -> list[Region]:
    """Lay panels out in rows of one height that fill the width, so that none is cropped or stretched.

    Unless the `columns` are given, tall panels get as many more as it takes to fit a page.
    """
    if not columns:
        count = len(regions)
        fewest = count if count < 3 else 2 if count == 4 else min(4, math.isqrt(count + 6))
        evenly = (math.ceil(count / math.ceil(count / more)) for more in range(fewest + 1, count + 1))
        layouts = (places_for(regions, number) for number in (fewest, *evenly))
        return next(places for places in layouts if places[-1].bottom <= TALLEST)
    places, y, height = [], 0.0, float(TALLEST_ROW)
    for start in range(0, len(regions), columns):
        shapes = [region.width / region.height for region in regions[start : start + columns]]
        filling = (WIDTH - GAP * (len(shapes) - 1)) / sum(shapes)
        height, x = min(filling, height if len(shapes) < columns else TALLEST_ROW), 0.0
        for shape in shapes:
            places.append(Region(x, y, shape * height, height))
            x += shape * height + GAP
        y += height + GAP
    return places


@dataclass(frozen=True)
class Key:
    heatmap: Heatmap
    overlay: Overlay
    letters: tuple[str, ...] = ()


class Figure:
    """Panels are added one at a time, so only one slide is open at once. Use it within `typesetting`."""

    def __init__(self, options: FigureOptions) -> None:
        self._options, self._page, self._bottom = options, Page(WIDTH), 0.0
        self._captions: list[str] = []
        self._keys: dict[object, Key] = {}

    def add(self, place: Region, subject: ExportInput, field: Field) -> None:
        page, region, letter = self._page, subject.area(field.region), chr(ord("A") + len(self._captions))
        view = View(region, field.rotation, field.flipped)
        size = region.fitted(max(place.width, place.height) * self._options.dpi / POINTS_PER_INCH)
        scene = scene_of(subject, ExportOptions(overlay=field.overlay), PRINTED_WIDTH_INCHES * self._options.dpi)
        scene = scene.seen_at(max(region.width, region.height) / VIEW_PX, subject.area(None), subject.mpp)
        scene = scene if field.fill is None else replace(scene, fill=field.fill)
        image = scene.picture(region, size, -view.rotation if view.flipped else view.rotation)
        page.image(place, image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if view.flipped else image)
        corner = Region(place.x + INSET, place.y + INSET, LETTER_BOX, LETTER_BOX)
        page.plate(corner, "white")
        page.line(corner.x + LETTER_BOX / 2, corner.y + 0.6, letter, LETTER, "center")
        taken = [corner, *([self._scale_bar(place, subject.mpp * region.width / place.width)] if subject.mpp else [])]
        draw_marks(page, place, view, () if self._options.without_outlines else subject.marks, subject.mpp, taken)
        if scene.heatmap:
            drawn = scene.overlay if scene.fill else replace(scene.overlay, style=Style.OUTLINE)
            same = scene.heatmap.title, scene.heatmap.unseen is None, drawn
            key = self._keys.get(same) or Key(scene.heatmap, drawn)
            self._keys[same] = replace(key, letters=(*key.letters, letter))
        self._captions.append(f"({letter}) {_caption(subject, '' if self._options.anonymous else field.caption)}")
        self._bottom = max(self._bottom, place.bottom)

    def picture(self) -> Image.Image:
        return self._page.pixels(PRINTED_WIDTH_INCHES * self._options.dpi, self._finish())

    def save_png(self, path: Path) -> None:
        save_png(self.picture(), " ".join([*self._captions, RESEARCH_USE]), path)

    def save_pdf(self, path: Path) -> None:
        self._page.figure.set_figheight(self._finish() / POINTS_PER_INCH)
        facts = {"Creator": MARK, "Subject": RESEARCH_USE}
        self._page.figure.savefig(content := io.BytesIO(), format="pdf", dpi=self._options.dpi, metadata=facts)
        path.write_bytes(content.getbuffer())

    def _scale_bar(self, place: Region, um_per_point: float) -> Region:
        length, text = round_length(um_per_point, min(place.width / 3.5, 90))
        width, height = max(length, BAR_TEXT.width_of(text)) + 2 * INSET, BAR_TEXT.leading + 2 + INSET
        plate = Region(place.right - INSET - width, place.bottom - INSET - height, width, height)
        self._page.plate(plate, "white")
        self._page.line(plate.x + width / 2, plate.y + 0.5, text, BAR_TEXT, "center")
        self._page.plate(Region(plate.x + (width - length) / 2, plate.bottom - INSET - 1.5, length, 2), INK)
        return plate

    def _finish(self) -> float:
        """Write the legend, and return the figure's height."""
        page, top = self._page, self._bottom + 2 * GAP
        if self._options.bare:
            return self._bottom
        x, y = WIDTH - LEGEND_WIDTH - GAP, top
        for key in self._keys.values():
            y = page.text(x, y, LEGEND_WIDTH, ", ".join(key.letters), replace(SMALL, bold=True))
            y = legend(page, x, y, key.heatmap, key.overlay) + GAP
        width = (x if self._keys else WIDTH) - 4 * GAP
        below = page.text(GAP, top, width, "\n".join(self._captions), SMALL)
        return max(y, page.text(GAP, below + 2, width, RESEARCH_USE, FAINT)) + GAP


def _caption(subject: ExportInput, caption: str) -> str:
    """A heatmap never goes without the reason to doubt it."""
    parts = [" ".join(caption.split()).rstrip("."), subject.name, "" if subject.mpp else "Scale unknown"]
    if (result := subject.analysis) and result.status != Status.OK:
        parts.append(f"The model’s status: {result.status}")
    return ". ".join(filter(None, parts)) + "."
