"""Tell whether a slide has been copied in full, which takes more than that it opens."""

import configparser
import struct
from pathlib import Path

import numpy as np

from slidelight.core.errors import FileError
from slidelight.core.files import has_suffix, reading
from slidelight.slides.formats import SIGNATURE_BYTES, TIFF_SIGNATURES, data_files
from slidelight.slides.opening import open_slide
from slidelight.slides.tiff.reader import is_cut_short
from slidelight.slides.unread import TRUNCATED

BLANK_BYTES = 64 * 1024
UNFILLED = "the end of it is blank, so it is still being written, or its copy was interrupted."
THUMBNAIL_PX = 256


def require_whole(path: Path) -> bool:
    """Refuse a slide of which any part is missing. Return False if it may still lack its finest level.

    Windows gives a copy its full size first, and then fills it from the start.
    """
    with open_slide(path) as slide:
        slide.thumbnail(THUMBNAIL_PX) if min(slide.info.level_sizes[-1]) <= 16 * THUMBNAIL_PX else None
        has_gaps, format = bool(slide.gaps), slide.info.format
    with reading(path):
        if any(map(_ends_blank, [] if path.is_dir() else data_files(path))):
            raise FileError(path, UNFILLED)
        is_mirax = has_suffix(path, (".mrxs",))
        if (is_mirax and _mirax_is_cut_short(path.with_suffix(""))) or (format != "DICOM" and _is_cut_tiff(path)):
            raise FileError(path, TRUNCATED)
        return not (has_gaps or (format == "DICOM" and _is_resampled(data_files(path)[0])))


def _ends_blank(file: Path) -> bool:
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - BLANK_BYTES))
        return stream.read() == bytes(BLANK_BYTES)


def _is_cut_tiff(path: Path) -> bool:
    """A pyramid that lacks only its later levels opens. NDPI's offsets wrap around, so its own reader has to tell."""
    if path.is_dir() or has_suffix(path, (".ndpi", ".vsi")):
        return False
    with path.open("rb") as file:
        return file.read(SIGNATURE_BYTES).startswith(TIFF_SIGNATURES) and is_cut_short(path)


def _is_resampled(largest: Path) -> bool:
    """Nothing says how many files a series has, but each level says whether it was made from a finer one."""
    import pydicom

    return "RESAMPLED" in (
        pydicom.dcmread(largest, specific_tags=["ImageType"], stop_before_pixels=True).get("ImageType") or ()
    )


def _mirax_is_cut_short(folder: Path) -> bool:
    """Whether a data file is missing, or ends before a tile that the index places in it. OpenSlide opens such a slide.

    The index has a version and the slide's id, and then points to a table of each level's first page. A page is a
    count, the place of the next page, and for each tile its number, offset, length and file.
    """
    settings = configparser.ConfigParser(strict=False, interpolation=None)
    try:
        settings.read_string((folder / "Slidedat.ini").read_text("utf-8-sig", "replace"))
        files, layers = settings["DATAFILE"], settings["HIERARCHICAL"]
        sizes = np.array([(folder / files[f"FILE_{n}"]).stat().st_size for n in range(int(files["FILE_COUNT"]))])
        index = (folder / layers["INDEXFILE"]).read_bytes()
        (table,) = struct.unpack_from("<I", index, len("01.02" + settings["GENERAL"]["SLIDE_ID"]))
        pages, seen = list(struct.unpack_from(f"<{layers['HIER_0_COUNT']}I", index, table)), {0}
        for page in pages:
            if page not in seen:
                seen.add(page)
                count, following = struct.unpack_from("<2I", index, page)
                _, offsets, lengths, numbers = (
                    np.frombuffer(index, "<u4", 4 * count, page + 8).reshape(-1, 4).T.astype(np.int64)
                )
                if (offsets + lengths > sizes[numbers]).any():
                    return True
                pages.append(following)
    except (FileNotFoundError, configparser.Error, struct.error, LookupError, ValueError):
        return True
    return False
