"""Open what an export of one input needs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from slidelight.bags.dsmil_wsi import patch_positions
from slidelight.bags.origins import origin_of
from slidelight.bags.sources import Source, patch_files
from slidelight.bags.spacing import covering_side
from slidelight.core.aliases import known_as
from slidelight.core.errors import FileError
from slidelight.core.geometry import Pixels, Region
from slidelight.exports.export_input import ExportInput, Tissue
from slidelight.exports.rendering import tissue_of
from slidelight.results.result import Result
from slidelight.slides.fingerprint import fingerprint
from slidelight.slides.image_reader import load_rgb
from slidelight.slides.info import SlideInfo
from slidelight.slides.opening import open_slide
from slidelight.slides.slide import Slide
from slidelight.tiling.grid import outline_for


@contextmanager
def gathered(source: Source, result: Result | None, slide_path: Path | None) -> Iterator[ExportInput]:
    """Yield a result with its pixels. `slide_path` is the slide behind a feature file."""
    if result is None:
        if source.kind != "slide":
            raise FileError(source.path, "it is not a slide, so there is nothing to export without a model.")
        with open_slide(source.path, source.slide_mpp, override=source.overrides_scale) as slide:
            yield _on_slide(source, None, slide)
        return
    origin, path = origin_of(source), source.path if source.kind == "slide" else slide_path
    if path is None:
        tissue = _stitched(source.path) if source.kind == "patches" else None
        yield ExportInput(source.name, result, tissue, origin.bounds, origin.in_slide_pixels)
        return
    is_own = origin.embedded_here
    with open_slide(path, result.slide_mpp if is_own else source.slide_mpp, override=True) as slide:
        if is_own and result.slide_fingerprint not in known_as(fingerprint(path)):
            raise FileError(path, f"this is not the scan from which {source.path.name} was analysed.")
        placed = result if is_own else _placed_on(slide.info, result)
        yield _on_slide(source, _outlined(slide, placed), slide)


def _on_slide(source: Source, result: Result | None, slide: Slide) -> ExportInput:
    info = slide.info
    headers = partial(_dicom_headers, info.path) if info.format == "DICOM" else None
    return ExportInput(
        source.name, result, tissue_of(slide), info.bounds, slide_mpp=info.scale.mpp, dicom_headers=headers
    )


def _dicom_headers(path: Path) -> list[list[Any]]:
    from slidelight.slides.dicom.reader import finest_headers

    return finest_headers(path)


def _outlined(slide: Slide, result: Result) -> Result:
    """Give the slide's tissue outline to a result that has none, as one from another tool's features."""
    if result.tissue is None and result.coords is not None and result.side_px and slide.info.scale.mpp:
        with suppress(FileError):  # Where no tissue can be told from glass, tiles count whole.
            return replace(result, tissue=outline_for(slide, result.coords, result.side_px))
    return result


def _placed_on(slide: SlideInfo, result: Result) -> Result:
    """Give another tool's tiles the slide's scale, and refuse a slide that they do not fit."""
    if result.coords is None or result.side_px is None:
        return result
    factor = result.slide_mpp / slide.require_mpp() if result.slide_mpp else 1
    coords, side_px = np.rint(result.coords * factor).astype(np.int64), covering_side(result.side_px * factor)
    if (coords > (slide.width + side_px, slide.height + side_px)).any():
        raise FileError(slide.path, "some of the tiles lie outside this slide, so the features are from another.")
    return replace(result, coords=coords, side_px=side_px, slide_mpp=slide.scale.mpp)


def _stitched(folder: Path) -> Tissue | None:
    """Return the patches laid out by their names, on white."""
    files = patch_files(folder)
    corners, side = patch_positions(files)
    if corners is None or side is None:
        return None

    def read(region: Region, size: tuple[int, int]) -> Pixels:
        scale, origin = np.divide(size, (region.width, region.height)), (region.x, region.y)
        starts, ends = (np.rint((corners + edge - origin) * scale).astype(int) for edge in (0, side))
        image = Image.new("RGB", size, "white")
        for index in np.flatnonzero(((starts < size) & (ends > 0) & (ends > starts)).all(axis=1)):
            patch = load_rgb(files[index]).resize((ends[index] - starts[index]).tolist(), Image.Resampling.BICUBIC)
            image.paste(patch, tuple(starts[index].tolist()))
        return np.asarray(image)

    return read
