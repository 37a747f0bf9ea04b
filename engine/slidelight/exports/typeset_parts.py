"""The typeset parts of a picture: the caption below it, and the sheet of top tiles."""

from dataclasses import replace

from PIL import Image

from slidelight.core.geometry import Region
from slidelight.exports.captions import LEGEND_WIDTH, legend, prediction, scale_bar
from slidelight.exports.export_input import ExportInput
from slidelight.exports.options import ExportOptions
from slidelight.exports.page import RULE, SMALL, Page, typesetting
from slidelight.exports.rendering import Scene
from slidelight.exports.top_tiles import GAP, cell_side, crop_row, spots_heading, top_tiles
from slidelight.results.overlay import Style

WIDTH = 504
"""Seven inches."""
MARGIN = 8
TEXT_WIDTH = WIDTH - 4 * MARGIN - LEGEND_WIDTH
KEY_X = WIDTH - MARGIN - LEGEND_WIDTH
COLUMNS, ROWS = 5, 4


def caption(subject: ExportInput, scene: Scene, width_px: int, mpp: float | None) -> Image.Image:
    """Return the caption that goes below a picture. `mpp` is the picture's."""
    with typesetting():
        page = Page(WIDTH)
        page.box(Region(0, 0, WIDTH, 0.5), RULE)
        y = scale_bar(page, KEY_X, MARGIN, mpp and mpp * width_px / WIDTH, LEGEND_WIDTH - 40)
        if scene.heatmap:
            drawn = scene.overlay if scene.fill else replace(scene.overlay, style=Style.OUTLINE)
            y = legend(page, KEY_X, y + 4, scene.heatmap, drawn)
        return page.pixels(width_px, max(y, prediction(page, MARGIN, MARGIN - 1, TEXT_WIDTH, subject)) + MARGIN - 2)


def tile_sheet(subject: ExportInput, options: ExportOptions, width_px: int) -> Image.Image:
    scene = Scene(subject.require_tissue(), None, options.overlay)
    ranking, crops = top_tiles(subject, options.overlay, COLUMNS * ROWS, options.region)
    side, result = cell_side(WIDTH - 2 * MARGIN, COLUMNS), subject.result
    with typesetting():
        page, y = Page(WIDTH), float(MARGIN)
        for start in range(0, len(crops), COLUMNS):
            y = GAP + crop_row(
                page, MARGIN, y, side, crops[start : start + COLUMNS], scene, round(side * width_px / WIDTH)
            )
        if not options.bare:
            page.box(Region(0, y, WIDTH, 0.5), RULE)
            tile_um = result.slide_mpp and result.side_px and result.slide_mpp * result.side_px
            key = scale_bar(page, KEY_X, y + MARGIN, tile_um / side if tile_um else None, side)
            key = page.text(KEY_X, key + 4, LEGEND_WIDTH, f"{spots_heading(result)}\n{ranking}", SMALL)
            y = max(key, prediction(page, MARGIN, y + MARGIN - 1, TEXT_WIDTH, subject)) + MARGIN - 2
        return page.pixels(width_px, y)
