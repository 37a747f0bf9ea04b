"""A slide with its heatmap and its outlines, as a PNG or a JPEG."""

import io
import struct
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import putchunk

from slidelight.core.export_mark import MARK
from slidelight.core.geometry import Region
from slidelight.core.progress import SILENT, Progress
from slidelight.core.text import printable
from slidelight.exports.export_input import ExportInput
from slidelight.exports.options import ExportOptions, Layout
from slidelight.exports.own_work import View
from slidelight.exports.rendering import VIEW_PX, Scene

PRINTED_WIDTH_INCHES = 7
"""Two columns of a journal. Captions are set for that width, and the file states the resolution that gives it."""
METRES_PER_INCH = 0.0254
NARROWEST_CAPTION_PX = 640
PNG_HEADER_BYTES = 33


def write_png(subject: ExportInput, options: ExportOptions, path: Path, progress: Progress) -> None:
    save_png(draw_picture(subject, options, progress.part(0, 0.8)), subject.description, path)


def save_png(image: Image.Image, description: str, path: Path) -> None:
    """imagecodecs compresses at over twice Pillow's speed, but writes no metadata, so that goes in after its header."""
    encoded = imagecodecs.png_encode(np.asarray(image), level=1, filter=imagecodecs.PNG.FILTER.UP)
    per_metre = round(image.width / PRINTED_WIDTH_INCHES / METRES_PER_INCH)
    with path.open("wb") as file:
        file.write(encoded[:PNG_HEADER_BYTES])
        putchunk(file, b"pHYs", struct.pack(">IIB", per_metre, per_metre, 1))
        putchunk(file, b"tEXt", f"Software\0{MARK}".encode())
        putchunk(file, b"iTXt", f"Description\0\0\0\0\0{printable(description)}".encode())
        file.write(memoryview(encoded)[PNG_HEADER_BYTES:])


def write_jpeg(subject: ExportInput, options: ExportOptions, path: Path, progress: Progress) -> None:
    image = draw_picture(subject, options, progress.part(0, 0.9), may_be_transparent=False)
    dpi, comment = (image.width / PRINTED_WIDTH_INCHES,) * 2, f"{MARK}. {subject.description}"
    image.save(content := io.BytesIO(), "JPEG", quality=92, subsampling=0, dpi=dpi, comment=comment.encode())
    path.write_bytes(content.getbuffer())  # Pillow takes a write that a full disk cut short for a whole one.


def draw_picture(
    subject: ExportInput, options: ExportOptions, progress: Progress = SILENT, *, may_be_transparent: bool = True
) -> Image.Image:
    """Return the picture, with its caption below it. A bare heatmap has a transparent ground."""
    region = subject.area(options.region)
    longest = options.picture_px(region, subject.mpp)
    if options.layout == Layout.TOP_TILES:
        from slidelight.exports.typeset_parts import tile_sheet

        return tile_sheet(subject, options, max(longest, NARROWEST_CAPTION_PX))
    size, scene = region.fitted(longest), scene_of(subject, options, longest)
    scene = scene.seen_at(max(region.width, region.height) / VIEW_PX, subject.area(None), subject.mpp)

    def drawn(scene: Scene, progress: Progress) -> Image.Image:
        image, marks = scene.picture(region, size, options.rotation, progress), subject.marks_to_draw(options)
        if not marks or options.layout == Layout.HEATMAP:
            return image
        from slidelight.exports.drawn_marks import with_marks

        return with_marks(image, View(region, options.rotation), marks, subject.mpp)

    if options.layout == Layout.BESIDE and scene.heatmap:
        plain = Scene(subject.require_tissue(), None, options.overlay)
        image = _side_by_side(drawn(plain, progress.part(0, 0.4)), drawn(scene, progress.part(0.4, 1)))
    else:
        scene = replace(scene, transparent=may_be_transparent and options.bare and options.layout == Layout.HEATMAP)
        image = drawn(scene, progress)
    return image if options.bare else _captioned(image, subject, scene, region, size[0])


def scene_of(subject: ExportInput, options: ExportOptions, longest_px: int) -> Scene:
    if options.layout == Layout.SLIDE or (subject.analysis is None and options.layout != Layout.HEATMAP):
        return Scene(subject.require_tissue(), None, options.overlay)
    tissue = None if options.layout == Layout.HEATMAP else subject.tissue
    overlay = options.overlay.for_result(subject.result)
    return Scene(tissue, subject.heatmap(overlay), overlay, line_px=max(2, longest_px // 500))


def _side_by_side(first: Image.Image, second: Image.Image) -> Image.Image:
    """Put long, low pictures one above the other."""
    gap = max(4, max(first.size) // 100)
    offset = (0, first.height + gap) if first.width > 2 * first.height else (first.width + gap, 0)
    image = Image.new("RGB", (offset[0] + first.width, offset[1] + first.height), "white")
    image.paste(first)
    image.paste(second, offset)
    return image


def _captioned(image: Image.Image, subject: ExportInput, scene: Scene, region: Region, region_px: int) -> Image.Image:
    from slidelight.exports.typeset_parts import caption  # A bare picture does without matplotlib's import time.

    width, mpp = max(image.width, round(0.7 * image.height), NARROWEST_CAPTION_PX), subject.mpp
    band = caption(subject, scene, width, mpp * region.width / region_px if mpp else None)
    whole = Image.new("RGB", (width, image.height + band.height), "white")
    whole.paste(image, ((width - image.width) // 2, 0))
    whole.paste(band, (0, image.height))
    return whole
