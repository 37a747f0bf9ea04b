"""A page to draw on, in points from its top-left corner. It becomes pixels or a page of a PDF."""

import warnings
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import BboxImage
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox, ScaledTranslation, TransformedBbox
from PIL import Image

from slidelight.core.geometry import Region
from slidelight.core.text import printable
from slidelight.exports.fonts import FAMILIES, TEXT_SETTINGS

POINTS_PER_INCH = 72
LONGEST_LINE = 400
INK, GREY, RULE, ACCENT, AMBER, AMBER_FILL = "#1a1d23", "#59606b", "#c9cdd4", "#1c74b4", "#7a4a00", "#fff3d6"


@dataclass(frozen=True)
class Type:
    size: float
    colour: str = INK
    bold: bool = False

    @property
    def leading(self) -> float:
        return 1.4 * self.size

    @property
    def font(self) -> FontProperties:
        return FontProperties(family=FAMILIES, size=self.size, weight="bold" if self.bold else "normal")

    def width_of(self, text: str) -> float:
        return float(text_to_path.get_text_width_height_descent(text, self.font, False)[0])

    def wrapped(self, text: str, width: float) -> list[str]:
        """Break text at spaces or, in a name or a script that has none, anywhere."""
        lines = []
        for rest in printable(text).expandtabs(1).splitlines():
            while len(rest) > LONGEST_LINE or self.width_of(rest) > width:
                lengths = range(1, min(len(rest), LONGEST_LINE))
                fits = max(1, bisect(lengths, width, key=lambda n: self.width_of(rest[:n])))
                end = space if (space := rest.rfind(" ", 0, fits + 1)) > 0 else fits
                lines.append(rest[:end])
                rest = rest[end:].lstrip()
            lines.append(rest)
        return lines


TITLE, HEADING, BODY = Type(16, bold=True), Type(10.5, bold=True), Type(8.5)
LABEL, SMALL, FAINT, WARNING = Type(8.5, GREY), Type(7.5), Type(7.5, GREY), Type(8, AMBER)
SETTINGS = {"font.size": SMALL.size, "image.composite_image": False, "text.hinting": "no_hinting"}
"""Hinting would widen small text past the width that it was wrapped to."""


@contextmanager
def typesetting() -> Iterator[None]:
    """Make and save pages inside this, so that they do not depend on the user's own matplotlib settings."""
    with (
        matplotlib.style.context(["default", TEXT_SETTINGS, SETTINGS]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class Page:
    def __init__(self, width: float, height: float = 1) -> None:
        self.width = width
        self.figure = figure = Figure((width / POINTS_PER_INCH, height / POINTS_PER_INCH))
        inches = Affine2D().scale(1 / POINTS_PER_INCH, -1 / POINTS_PER_INCH)
        top = ScaledTranslation(0, 1, figure.transFigure)  # type: ignore[arg-type]
        self._place = inches + figure.dpi_scale_trans + top

    def line(
        self, x: float, y: float, text: str, type: Type, align: Literal["left", "center", "right"] = "left"
    ) -> None:
        """Write one line, whose top is at `y`."""
        self.figure.text(
            x, y + type.size, printable(text), transform=self._place, font=type.font, color=type.colour, ha=align
        )

    def text(self, x: float, y: float, width: float, text: str, type: Type) -> float:
        """Write wrapped text, and return the `y` below it."""
        for line in type.wrapped(text, width):
            self.line(x, y, line, type)
            y += type.leading
        return y

    def box(self, area: Region, fill: str = "none", edge: str = "none", weight: float = 0.5) -> None:
        corner, sides = (area.x, area.y), (area.width, area.height)
        self.figure.add_artist(Rectangle(corner, *sides, transform=self._place, fc=fill, ec=edge, lw=weight))

    def plate(self, area: Region, fill: str) -> None:
        """Draw a ground for text, over any pictures and strokes."""
        corner, sides = (area.x, area.y), (area.width, area.height)
        self.figure.add_artist(Rectangle(corner, *sides, transform=self._place, fc=fill, lw=0, zorder=2.5))

    def strokes(self, within: Region, lines: Sequence[np.ndarray], colours: Sequence[str], weight: float) -> None:
        drawn = LineCollection(lines, colors=colours, lw=weight, capstyle="round", joinstyle="round", zorder=2)
        drawn.set_transform(self._place)
        drawn.set_clip_box(self._box_of(within))
        self.figure.add_artist(drawn)

    def image(self, area: Region, image: Image.Image) -> None:
        self.figure.add_artist(BboxImage(self._box_of(area), data=np.asarray(image)))
        self.box(area, edge=RULE)

    def axes(self, area: Region) -> Axes:
        height = self.figure.get_figheight() * POINTS_PER_INCH
        return self.figure.add_axes(
            (area.x / self.width, 1 - area.bottom / height, area.width / self.width, area.height / height)
        )

    def pixels(self, width_px: int, height: float) -> Image.Image:
        """Return the top `height` points of the page, `width_px` wide."""
        return self._drawn(width_px, height).convert("RGB")

    def paste_on(self, image: Image.Image) -> None:
        """Draw the top of the page over a picture, across its width."""
        self.figure.patch.set_alpha(0)
        layer = self._drawn(image.width, image.height * self.width / image.width)
        image.paste(layer, mask=layer)

    def _box_of(self, area: Region) -> TransformedBbox:
        return TransformedBbox(Bbox.from_bounds(area.x, area.y, area.width, area.height), self._place)

    def _drawn(self, width_px: int, height: float) -> Image.Image:
        self.figure.set_dpi(dpi := width_px / self.width * POINTS_PER_INCH)
        self.figure.set_size_inches((width_px + 0.01) / dpi, (round(height / POINTS_PER_INCH * dpi) + 0.01) / dpi)
        canvas = FigureCanvasAgg(self.figure)
        canvas.draw()  # type: ignore[no-untyped-call]
        return Image.fromarray(np.asarray(canvas.buffer_rgba()))  # type: ignore[no-untyped-call]
