"""Scanner formats, through OpenSlide. Where a level is plain tiles, they are decoded directly, which is faster."""

import math
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import numpy as np
import openslide
from PIL import Image, ImageColor
from tifffile import TiffFile, TiffPage

from slidelight.errors import FileError
from slidelight.geometry import Pixels, Region
from slidelight.slides.codecs import REDUCTIONS
from slidelight.slides.formats import has_suffix, member_files
from slidelight.slides.ndpi_planes import strip_stacks
from slidelight.slides.planes import WHITE, DamagedBlockError, Plane, Scan, level_downsample
from slidelight.slides.scale import (
    LENS_POWER_RANGE,
    NOMINAL_POWER_RANGE,
    Scale,
    stated_scale,
)
from slidelight.slides.stored_tiles import SharedFile, StoredTiles
from slidelight.slides.tiff_planes import PageTiles
from slidelight.slides.tiff_reader import TRUNCATED

BLOCK_PX = 512
FORMAT_NAMES = {"dicom": "DICOM", "mirax": "MIRAX"}
TIFF_VENDORS = {"aperio", "philips", "leica", "ventana", "trestle"}
PLAIN_TILE_VENDORS = {"aperio", "philips", "dicom", "hamamatsu"}
"""Their tiles lie edge to edge from the origin, with no overlap or offset."""
NOMINAL_POWER_VENDORS = {"aperio", "hamamatsu"}
SCANNER_PROPERTIES = (
    "aperio.ScanScope ID",
    "hamamatsu.NDP.S/N",
    "philips.DICOM_DEVICE_SERIAL_NUMBER",
    "mirax.NONHIERLAYER_0_SECTION.SCANNER_HARDWARE_ID",
    "dicom.DeviceSerialNumber",
    "ventana.UnitNumber",
    "leica.device-model",
)
NDPI_FLUORESCENCE_FILTER = 65434
MAX_MEAN_DIFFERENCE = 2.0


class _Handle:
    """An OpenSlide handle fails for good after one bad tile, so this one is opened again."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.slide = openslide.OpenSlide(path)
        self._downsamples = self.slide.level_downsamples
        colour = self.slide.properties.get(openslide.PROPERTY_NAME_BACKGROUND_COLOR)
        red, green, blue, *_ = ImageColor.getrgb(f"#{colour}") if colour else WHITE
        self.background = red, green, blue
        self._recovering = threading.Lock()

    def block(self, level: int, size: tuple[int, int], column: int, row: int) -> Pixels:
        scale = self._downsamples[level]
        corner = round(column * size[0] * scale), round(row * size[1] * scale)
        try:
            image = self.slide.read_region(corner, level, size)
        except openslide.OpenSlideError:
            image = self._read_afresh(corner, level, size)
        canvas = Image.new("RGB", size, self.background)
        canvas.paste(image, mask=image)
        return np.asarray(canvas)

    def _read_afresh(self, corner: tuple[int, int], level: int, size: tuple[int, int]) -> Image.Image:
        """Read on a handle that no other thread has: the shared one may have failed on another thread's tile."""
        with self._recovering:
            try:
                fresh = openslide.OpenSlide(self._path)
            except openslide.OpenSlideError as error:
                raise OSError("the file was moved or changed while it was open") from error
            try:
                image = fresh.read_region(corner, level, size)
            except openslide.OpenSlideError as error:
                raise DamagedBlockError(str(error)) from error
            self.slide = fresh
            return image

    def associated_image(self, name: str) -> Pixels:
        with openslide.OpenSlide(self._path) as slide:
            return np.asarray(slide.associated_images[name].convert("RGB"))

    def close(self) -> None:
        self.slide.close()


def open_scanner_file(path: Path) -> Scan:
    with ExitStack() as cleanup:
        handle = _Handle(path)
        cleanup.callback(handle.close)
        slide = handle.slide
        properties, sizes = dict(slide.properties), list(slide.level_dimensions)
        vendor, profile = properties[openslide.PROPERTY_NAME_VENDOR], slide.color_profile
        associated = {name: partial(handle.associated_image, name) for name in slide.associated_images}
        tiff = cleanup.enter_context(TiffFile(path)) if vendor in TIFF_VENDORS or _is_ndpi(path) else None
        pages = _stored_levels(path, vendor, tiff, cleanup)
        if any(page.is_truncated for page in pages):
            raise FileError(path, TRUNCATED)
        return Scan(
            format=FORMAT_NAMES.get(vendor, vendor.title()),
            level_sizes=sizes,
            scale=_scale(properties, vendor),
            bounds=_bounds(properties),
            background=handle.background,
            scanner=next((properties[name] for name in SCANNER_PROPERTIES if name in properties), None),
            icc_profile=profile.tobytes() if profile else None,
            not_brightfield=_not_brightfield(path, properties, tiff),
            associated_images=associated,
            planes=_planes(handle, pages if vendor in PLAIN_TILE_VENDORS else []),
            close=cleanup.pop_all().close,
        )


def _stored_levels(path: Path, vendor: str, tiff: TiffFile | None, cleanup: ExitStack) -> list[StoredTiles]:
    """Return the levels that can be found without OpenSlide. Their files stay open until `cleanup`."""
    if tiff is not None:
        file = SharedFile(tiff.filehandle, tiff.filehandle.size)
        tiled = [page for page in tiff.pages if isinstance(page, TiffPage) and page.is_tiled]
        if vendor == "hamamatsu":
            return [level for page in tiled if (level := strip_stacks(file, page))]
        pages: list[StoredTiles] = [PageTiles(file, page) for page in tiled]
        for coarse in pages[1:]:  # Aperio's software sometimes drops a tile, which a finer level can replace.
            coarse.empty_is_glass = vendor != "aperio"
        return pages
    if vendor == "dicom":
        from slidelight.slides.dicom_planes import frame_tiles

        levels = (frame_tiles(cleanup.enter_context(member.open("rb"))) for member in member_files(path))
        return [level for level in levels if level]
    return []


def _planes(handle: _Handle, pages: list[StoredTiles]) -> list[Plane]:
    sizes, vendor = handle.slide.level_dimensions, handle.slide.properties[openslide.PROPERTY_NAME_VENDOR]
    downsamples = [
        level_downsample(sizes[0], size) if vendor in TIFF_VENDORS | PLAIN_TILE_VENDORS else stated
        for size, stated in zip(sizes, handle.slide.level_downsamples, strict=True)
    ]
    stored = {(page.width, page.height): page for page in reversed(pages) if page.is_reducible}
    if sizes[0] not in stored or not _decodes_alike(handle, stored[sizes[0]]):
        stored = {}
    levels, reach = [], 0.0
    for level, (size, downsample) in enumerate(zip(sizes, downsamples, strict=True)):
        # OpenSlide makes up NDPI levels by decoding a stored one at a reduced size, which we do faster.
        if size in stored or downsample > reach:
            levels.append(level)
        if size in stored and vendor == "hamamatsu":
            reach = downsample * max(REDUCTIONS)
    planes = []
    for level, coarser in zip(levels, [*(downsamples[level] for level in levels[1:]), math.inf], strict=True):
        size, downsample = sizes[level], downsamples[level]
        if size in stored:
            planes += stored[size].reduced_planes(downsample, coarser)
        else:
            planes.append(
                Plane(downsample, *size, BLOCK_PX, BLOCK_PX, partial(handle.block, level, (BLOCK_PX, BLOCK_PX)))
            )
    return planes


def _decodes_alike(handle: _Handle, page: StoredTiles) -> bool:
    """Check direct decoding against OpenSlide on one tile, since tags and markers can disagree about the colours."""
    column, row = page.busiest_block()
    decode = page.reduced_planes(1, 1)[0].decode
    assert decode is not None
    with suppress(DamagedBlockError):
        ours, theirs = decode(column, row), handle.block(0, (page.block_width, page.block_height), column, row)
        inside = np.s_[: page.height - row * page.block_height, : page.width - column * page.block_width]
        if ours is not None and ours[inside].shape == theirs[inside].shape:
            return bool(np.abs(ours[inside].astype(int) - theirs[inside]).mean() <= MAX_MEAN_DIFFERENCE)
    return False


def _is_ndpi(path: Path) -> bool:
    return has_suffix(path, (".ndpi",))


def _number(properties: Mapping[str, str], name: str) -> float | None:
    return float(properties[name]) if name in properties else None


def _scale(properties: Mapping[str, str], vendor: str) -> Scale:
    x, y, power = (_number(properties, f"openslide.{name}") for name in ("mpp-x", "mpp-y", "objective-power"))
    power_range = NOMINAL_POWER_RANGE if vendor in NOMINAL_POWER_VENDORS else LENS_POWER_RANGE
    return stated_scale(x, y, "scanner metadata", power=power, power_range=power_range)


def _bounds(properties: Mapping[str, str]) -> Region | None:
    x, y, width, height = (_number(properties, f"openslide.bounds-{name}") for name in ("x", "y", "width", "height"))
    return Region(x or 0, y or 0, width, height) if width and height else None


def _not_brightfield(path: Path, properties: Mapping[str, str], tiff: TiffFile | None) -> str | None:
    """OpenSlide turns whatever it reads into 8-bit colour, so the file itself is asked."""
    fluorescence = "FLUORESCENCE" in properties.get("mirax.GENERAL.SLIDE_TYPE", "").upper()
    if tiff is not None and (properties[openslide.PROPERTY_NAME_VENDOR] == "aperio" or _is_ndpi(path)):
        page = tiff.pages.first
        fluorescence = bool(page.tags.valueof(NDPI_FLUORESCENCE_FILTER))
        if not fluorescence and (page.bitspersample != 8 or page.samplesperpixel < 3):
            return "not an 8-bit colour image"
    return "a fluorescence scan" if fluorescence else None
