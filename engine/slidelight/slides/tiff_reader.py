"""OME-TIFF, and every other TIFF that no scanner's own reader claims."""

import copy
import math
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from slidelight.errors import FileError
from slidelight.geometry import Pixels, Region
from slidelight.slides.codecs import rgb_from_ycbcr
from slidelight.slides.planes import WHITE, DamagedBlockError, Plane, Scan, level_downsample
from slidelight.slides.pyramid import Pyramid
from slidelight.slides.stored_tiles import SharedFile
from slidelight.slides.tiff_metadata import channel_names, has_colour_palette, tiff_scale, why_not_brightfield
from slidelight.slides.tiff_planes import PageTiles

TRUNCATED = "the file is cut short, as an interrupted copy or download leaves it. Copy it again."
MAX_BLOCK_PIXELS = 256_000_000
MAX_PAGES = 1000
"""Sorting pages that no metadata describes into images and levels takes quadratic time."""
COMPARED_PX = 128
RGB = "red", "green", "blue"


def open_tiff(path: Path) -> Scan:
    with ExitStack() as cleanup:
        tiff = cleanup.enter_context(TiffFile(path, _multifile=False))
        if not (tiff.is_ome or tiff.is_imagej) and len(tiff.pages) > MAX_PAGES:
            raise FileError(path, f"it has over {MAX_PAGES:,} pages, which no slide has. Save the one that is wanted.")
        if not tiff.series:
            raise FileError(path, TRUNCATED)
        image = max(range(len(tiff.series)), key=lambda index: math.prod(tiff.series[index].keyframe.shaped[2:4]))
        series, file = tiff.series[image], SharedFile(tiff.filehandle, tiff.filehandle.size)
        levels = [[PageTiles(file, page) for page in _channel_pages(level)] for level in series.levels]
        if any(channel.is_truncated for level in levels for channel in level):
            raise FileError(path, TRUNCATED)
        base = levels[0][0]
        if base.block_width * base.block_height > MAX_BLOCK_PIXELS:
            raise FileError(path, "the image is compressed as one piece of over 256 megapixels. Save it with tiles.")
        not_brightfield = why_not_brightfield(series, names := channel_names(tiff, image))
        if sorted(names) == sorted(RGB) and len(levels[0]) == len(RGB):
            levels = [[level[names.index(colour)] for colour in RGB] for level in levels]
        if not tiff.is_ome:
            levels = _true_levels(levels, not_brightfield)
        return Scan(
            format="OME-TIFF" if tiff.is_ome else "TIFF",
            level_sizes=[(level[0].width, level[0].height) for level in levels],
            planes=_planes(levels, not_brightfield),
            scale=tiff_scale(tiff, image),
            icc_profile=series.keyframe.iccprofile,
            not_brightfield=not_brightfield,
            close=cleanup.pop_all().close,
        )


def _channel_pages(level: TiffPageSeries) -> list[TiffPage]:
    """Return the pages of the first three channels, in the middle focal plane of the first time point."""
    stack = level.shape[: level.ndim - level.keyframe.ndim]
    pages = np.arange(math.prod(stack)).reshape(stack)
    pick = tuple(
        slice(3) if axis in "CS" else size // 2 if axis == "Z" else 0
        for axis, size in zip(level.axes, pages.shape, strict=False)
    )
    found = [_page(level, int(index)) for index in np.ravel(pages[pick])]
    return [page for page in found if page is not None]


def _page(level: TiffPageSeries, index: int) -> TiffPage | None:
    if not level.is_truncated:
        return page.aspage() if (page := level[index]) is not None else None
    # ImageJ describes only the first page of a large stack. The pixels of the others follow its own.
    shifted = copy.copy(level.keyframe)
    shifted.dataoffsets = tuple(offset + index * shifted.nbytes for offset in shifted.dataoffsets)
    return shifted


def _true_levels(levels: list[list[PageTiles]], not_brightfield: str | None) -> list[list[PageTiles]]:
    """tifffile takes a page for a level by its size alone. One that is not marked as reduced has to look the same."""
    kept = levels[:1]
    for level in levels[1:]:
        if level[0].page.is_reduced or _looks_the_same(_planes([kept[-1], level], not_brightfield), level[0]):
            kept.append(level)
    return kept


def _looks_the_same(planes: list[Plane], level: PageTiles) -> bool:
    """Compare the coarser of two levels with the finer, in its middle and where it has most detail."""
    own = next(plane for plane in reversed(planes) if (plane.width, plane.height) == (level.width, level.height))
    column, row = level.busiest_block()
    side, size = min(COMPARED_PX, level.width, level.height), (COMPARED_PX // 8,) * 2
    for x, y in (level.width // 2, level.height // 2), (column * level.block_width, row * level.block_height):
        corner = min(x, level.width - side), min(y, level.height - side)
        region = Region(*(length * own.downsample for length in (*corner, side, side)))
        finer, coarser = (Pyramid([plane], WHITE).read(region, size).astype(float) for plane in (planes[0], own))
        if np.abs(finer - coarser).mean() > 4 + 0.4 * finer.std(axis=(0, 1)).mean():
            return False
    return True


def _planes(levels: list[list[PageTiles]], not_brightfield: str | None) -> list[Plane]:
    base = levels[0][0]
    downsamples = [level_downsample((base.width, base.height), (level[0].width, level[0].height)) for level in levels]
    to_rgb = _display_mapping(levels[-1]) if not_brightfield else partial(_brightfield_rgb, page=base.page)
    planes = []
    for channels, downsample, coarser in zip(levels, downsamples, [*downsamples[1:], math.inf], strict=True):
        page = channels[0]
        if page.is_reducible:
            planes += page.reduced_planes(downsample, coarser)
        else:
            decode = partial(_rgb_block, channels, to_rgb)
            planes.append(Plane(downsample, page.width, page.height, page.block_width, page.block_height, decode))
    return planes


def _samples(channels: list[PageTiles], column: int, row: int) -> NDArray[Any] | None:
    blocks = [block for channel in channels if (block := channel.samples(column, row)) is not None]
    return np.concatenate(blocks, axis=-1) if len(blocks) == len(channels) else None


def _rgb_block(channels: list[PageTiles], to_rgb: Callable[[Any], Pixels], column: int, row: int) -> Pixels | None:
    samples = _samples(channels, column, row)
    return None if samples is None else to_rgb(samples)


def _brightfield_rgb(samples: Pixels, page: TiffPage) -> Pixels:
    if samples.shape[-1] == 1 and has_colour_palette(page):
        return np.asarray((np.asarray(page.colormap).T >> 8).astype(np.uint8).take(samples[..., 0], 0, mode="clip"))
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG:
        return rgb_from_ycbcr(samples)
    if samples.shape[-1] == 4 and page.extrasamples and page.extrasamples[0]:
        return np.where(samples[..., 3:] < 128, np.uint8(255), samples[..., :3])
    return samples[..., :3]


def _display_mapping(coarsest: list[PageTiles]) -> Callable[[NDArray[Any]], Pixels]:
    """Return a function that shows the first three channels as red, green and blue, or a single one as grey."""
    try:
        sample = _samples(coarsest, *coarsest[0].busiest_block())
    except DamagedBlockError:
        sample = None
    white = 255.0
    if sample is not None and sample.dtype != np.uint8:
        white = float(np.nanpercentile(sample.astype(np.float32), 99.9)) or 1.0

    def to_rgb(samples: NDArray[Any]) -> Pixels:
        shown = np.nan_to_num(samples[..., :3] * np.float32(255 / white)).clip(0, 255).astype(np.uint8)
        missing = 3 - shown.shape[-1]
        return np.pad(shown, ((0, 0), (0, 0), (0, missing)), "edge" if missing == 2 else "constant")

    return to_rgb
