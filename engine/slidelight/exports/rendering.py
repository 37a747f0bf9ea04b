"""The pixels of a slide and its heatmap."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image

from slidelight.core.geometry import Pixels, Region
from slidelight.core.progress import SILENT, Progress
from slidelight.core.threads import map_ahead, usable_cores
from slidelight.exports.export_input import Tissue
from slidelight.results.heatmap import Heatmap
from slidelight.results.overlay import Overlay, Style, border_px, draw_heatmap, fill_at
from slidelight.slides.colour import display_transform
from slidelight.slides.slide import Slide

BLOCK_PX = 512
MAX_THREADS = 8
PLANE_MARGIN_PX = 3
VIEW_PX = 1000
"""A picture has the magnification that it would have in a viewer of this size, however many pixels it holds."""
GROUND = (226, 222, 228)
"""Stands for the analysed tissue where there is no slide."""

Size = tuple[int, int]


def drawing_threads() -> int:
    return min(usable_cores(), MAX_THREADS)


def tissue_of(slide: Slide) -> Tissue:
    to_display = display_transform(slide.icc_profile)
    return lambda region, size: to_display(_read(slide, region, size))


def _read(slide: Slide, region: Region, size: Size) -> Pixels:
    """Read as `Slide.read` does, but shrink with a filter that is several times quicker than the one for encoders."""
    step_x, step_y = region.width / size[0], region.height / size[1]
    plane = max((downsample for downsample in slide.info.downsamples if downsample <= step_x), default=1.0)
    if not 1.01 < step_x / plane < 3:
        return slide.read(region, size)
    left, top = (math.floor(edge / plane) - PLANE_MARGIN_PX for edge in (region.x, region.y))
    width, height = (math.ceil(side / plane) + 2 * PLANE_MARGIN_PX + 1 for side in (region.width, region.height))
    stored = slide.read(Region(left * plane, top * plane, width * plane, height * plane), (width, height))
    softened = cv2.GaussianBlur(stored, (3, 3), 0.35 * step_x / plane)
    to_stored = np.array(
        [
            [step_x / plane, 0, (region.x + step_x / 2) / plane - left - 0.5],
            [0, step_y / plane, (region.y + step_y / 2) / plane - top - 0.5],
        ]
    )
    return np.asarray(cv2.warpAffine(softened, to_stored, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP))


@dataclass(frozen=True)
class Scene:
    """A slide, a heatmap, or one over the other. Without a slide, the ground is white or transparent."""

    tissue: Tissue | None
    heatmap: Heatmap | None
    overlay: Overlay
    line_px: int = 2
    transparent: bool = False
    fill: float = 1.0
    """See `draw_heatmap`."""

    def seen_at(self, downsample: float, whole: Region, mpp: float | None) -> "Scene":
        """Return the scene as the viewer shows it at this many level-0 pixels to one of the screen's."""
        if self.tissue is None or self.heatmap is None or not mpp or self.overlay.style != Style.SMOOTH:
            return self
        widest = max(whole.width, whole.height) / VIEW_PX
        return replace(self, fill=fill_at(self.heatmap, 10 / (mpp * downsample), 10 / (mpp * widest)))

    def block(self, region: Region, size: Size) -> Image.Image:
        image = Image.fromarray(self.tissue(region, size)) if self.tissue else Image.new("RGB", size, "white")
        if self.heatmap is None:
            return image
        # Outlines need to see past the block's edge.
        (width, height), pad = size, border_px(self.line_px)
        padded = part_of(region, size, (-pad, -pad, width + 2 * pad, height + 2 * pad))
        colours = draw_heatmap(
            self.heatmap, padded, (width + 2 * pad, height + 2 * pad), self.overlay, self.line_px, self.fill
        )
        layer = Image.fromarray(colours).crop((pad, pad, pad + width, pad + height))
        if self.transparent:
            return layer
        if self.tissue is None:
            covered = replace(self.heatmap, values=self.heatmap.values * 0 + 1, unseen=None, halves=())
            image.paste(
                GROUND, mask=Image.fromarray(draw_heatmap(covered, region, size, Overlay(opacity=1, style=Style.TILED)))
            )
        image.paste(layer, mask=layer)
        return image

    def picture(self, region: Region, size: Size, rotation: float = 0.0, progress: Progress = SILENT) -> Image.Image:
        """Return a region, drawn in blocks on several threads, and turned clockwise about its centre."""
        if rotation % 360:
            return self._turned(region, size, rotation, progress)
        image, boxes = Image.new("RGBA" if self.transparent else "RGB", size), blocks_of(size)
        drawn = map_ahead(lambda box: self.block(part_of(region, size, box), box[2:]), boxes, drawing_threads())
        for done, (box, block) in enumerate(zip(boxes, drawn, strict=True), 1):
            image.paste(block, box[:2])
            progress(done / len(boxes))
        return image

    def _turned(self, region: Region, size: Size, rotation: float, progress: Progress) -> Image.Image:
        (width, height), angle = size, math.radians(rotation)
        cos, sin = math.cos(angle), math.sin(angle)
        across = math.ceil((width * abs(cos) + height * abs(sin) - width) / 2) + 2
        down = math.ceil((width * abs(sin) + height * abs(cos) - height) / 2) + 2
        box = -across, -down, width + 2 * across, height + 2 * down
        whole = self.picture(part_of(region, size, box), box[2:], progress=progress)
        x = whole.width / 2 - (cos * width + sin * height) / 2
        y = whole.height / 2 - (cos * height - sin * width) / 2
        return whole.transform(size, Image.Transform.AFFINE, (cos, sin, x, -sin, cos, y), Image.Resampling.BICUBIC)


def blocks_of(size: Size) -> list[tuple[int, int, int, int]]:
    """Return the x, y, width and height of a picture's blocks, in reading order."""
    return [
        (x, y, min(BLOCK_PX, size[0] - x), min(BLOCK_PX, size[1] - y))
        for y in range(0, size[1], BLOCK_PX)
        for x in range(0, size[0], BLOCK_PX)
    ]


def part_of(region: Region, size: Size, box: tuple[int, int, int, int]) -> Region:
    """Return what a box of pixels shows, in a picture of `region`."""
    step_x, step_y = region.width / size[0], region.height / size[1]
    return Region(region.x + box[0] * step_x, region.y + box[1] * step_y, box[2] * step_x, box[3] * step_y)
