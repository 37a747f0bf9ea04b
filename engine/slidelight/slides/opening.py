"""Choose the reader for a file."""

import logging
import math
from dataclasses import replace
from pathlib import Path

import openslide

from slidelight.errors import FileError
from slidelight.files import reading
from slidelight.running.watchdog import watched
from slidelight.slides.entered_scales import entered_scale
from slidelight.slides.formats import IMAGE_SUFFIXES, SCANNER_SUFFIXES, TIFF_SUFFIXES, has_suffix
from slidelight.slides.image_reader import open_plain_image
from slidelight.slides.openslide_reader import open_scanner_file
from slidelight.slides.planes import Scan
from slidelight.slides.scale import given_scale
from slidelight.slides.slide import Slide
from slidelight.slides.tiff_reader import TRUNCATED, open_tiff

MAX_SIDE_PX = 2_000_000
MAX_SMALLEST_LEVEL_PX = 40_000_000_000
"""An overview reads all of that level."""
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # What it logs about a bad file, we raise.


def open_slide(path: Path, mpp: float | None = None, *, override: bool = False) -> Slide:
    """Open a slide of any supported format.

    `mpp` is the scan's own scale, for a file that has no credible one. With `override`, it replaces a credible one too.
    """
    given = None if mpp is None else given_scale(mpp)
    scan = _open_scan(path)
    if max(scan.level_sizes[0]) > MAX_SIDE_PX:
        scan.close()
        raise FileError(path, f"a side of {max(scan.level_sizes[0]):,} pixels is over the limit of {MAX_SIDE_PX:,}.")
    if math.prod(scan.level_sizes[-1]) > MAX_SMALLEST_LEVEL_PX:
        scan.close()
        raise FileError(path, "even its smallest level is over the limit of 40 gigapixels. Save it as a pyramid.")
    planes = [replace(plane, decode=plane.decode and watched(plane.decode)) for plane in scan.planes]
    scan = replace(scan, planes=planes)
    if scan.scale.mpp is None:
        return Slide(path, scan, given or entered_scale(path) or scan.scale)
    return Slide(path, scan, given if given and override else scan.scale)


@watched
def _open_scan(path: Path) -> Scan:
    with reading(path):
        if path.is_fifo():  # Opening one waits for a writer.
            raise FileError(path, "it is a pipe, not a file. Save the slide first.")
        with path.open("rb") as file:
            signature = file.read(4)
    if not signature:
        raise FileError(path, "the file is empty. Copy it again.")
    if has_suffix(path, (".mrxs",)) and not (path.with_suffix("") / "Slidedat.ini").is_file():
        raise FileError(path, f'its data folder "{path.stem}" is missing or incomplete. Keep it beside the file.')
    try:
        return _read(path, is_tiff=signature in TIFF_SIGNATURES)
    except FileError:
        raise
    except Exception as error:  # Parsers raise anything at all on a damaged file.
        raise FileError(path, f"the file is damaged, cut short or not a slide ({error}).") from error


def _read(path: Path, *, is_tiff: bool) -> Scan:
    vendor = openslide.OpenSlide.detect_format(path)
    # OpenSlide would take any tiled TIFF, but misses sub-image pyramids, OME scales, channels and bit depths.
    if is_tiff and vendor in (None, "generic-tiff"):
        if vendor is None and has_suffix(path, (".ndpi", ".scn", ".bif")):
            raise FileError(path, TRUNCATED)
        return open_tiff(path)
    if vendor is not None:
        return open_scanner_file(path)
    if has_suffix(path, IMAGE_SUFFIXES):
        return open_plain_image(path)
    if has_suffix(path, SCANNER_SUFFIXES + TIFF_SUFFIXES):
        raise FileError(path, "the content is not a slide that Slidelight can read, whatever the extension says.")
    raise FileError(
        path, "not a slide. Slidelight reads SVS, NDPI, MRXS, SCN, BIF, DICOM, TIFF, OME-TIFF, PNG and JPEG."
    )
