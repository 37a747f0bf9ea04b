"""The heatmap or the blend as a pyramidal OME-TIFF, drawn and written a block at a time."""

import math
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from slidelight.core.export_mark import MARK
from slidelight.core.geometry import Pixels, Region
from slidelight.core.progress import Progress
from slidelight.core.text import printable
from slidelight.core.threads import map_ahead
from slidelight.exports.export_input import ExportInput
from slidelight.exports.options import DEFAULT_SIZE_PX, ExportOptions
from slidelight.exports.picture import scene_of
from slidelight.exports.rendering import BLOCK_PX, Scene, Size, blocks_of, drawing_threads, part_of
from slidelight.results.colours import Palette

DEFAULT_LONGEST_PX = 16_384
"""Unless a size is given, the slide is halved until it fits."""
BUFFER_BYTES = 16 * 2**20
MICRONS_PER_CM = 1e4
COLOUR_WORDS = {Palette.SCORE: "through green to yellow", Palette.RAISING: "to yellow", Palette.LOWERING: "to blue"}


def write_ome_tiff(subject: ExportInput, options: ExportOptions, path: Path, progress: Progress) -> None:
    region, mpp = subject.area(options.region), subject.mpp
    longest = max(region.width, region.height)
    finest = max(1, options.downsample_for(region, mpp) or 2 ** math.ceil(math.log2(longest / DEFAULT_LONGEST_PX)))
    downsamples = [finest * 2**level for level in range(1 + max(1, math.ceil(math.log2(longest / finest / BLOCK_PX))))]
    scene = scene_of(subject, options, DEFAULT_SIZE_PX)
    lossy = {"compression": "jpeg", "compressionargs": {"level": 90}}
    lossless = {"compression": "zlib", "compressionargs": {"level": 1}, "predictor": True}
    settings: dict[str, Any] = {
        **(lossy if scene.tissue else lossless),
        "dtype": np.uint8,
        "photometric": "rgb",
        "tile": (BLOCK_PX, BLOCK_PX),
        "software": MARK,
        "maxworkers": drawing_threads(),
        "buffersize": BUFFER_BYTES,
    }
    with tifffile.TiffWriter(path, bigtiff=True, ome=True) as tiff:
        for level, downsample in enumerate(downsamples):
            width, height = (max(1, round(side / downsample)) for side in (region.width, region.height))
            covered = Region(region.x, region.y, width * downsample, height * downsample)
            part = progress.part(1 - 4.0**-level, 1 - 4.0 ** -(level + 1))
            particular: dict[str, Any] = (
                {"subfiletype": tifffile.FILETYPE.REDUCEDIMAGE, "metadata": None}
                if level
                else {"subifds": len(downsamples) - 1, "metadata": _metadata(subject, scene, region, downsample)}
            )
            if mpp:
                particular |= {"resolution": (MICRONS_PER_CM / mpp / downsample,) * 2, "resolutionunit": "CENTIMETER"}
            seen = scene.seen_at(downsample, subject.area(None), mpp)
            with closing(_blocks(seen, covered, (width, height), part)) as blocks:
                tiff.write(blocks, shape=(height, width, 3), **settings, **particular)


def _blocks(scene: Scene, region: Region, size: Size, progress: Progress) -> Generator[Pixels, None, None]:
    boxes = blocks_of(size)
    drawn = map_ahead(
        lambda box: np.asarray(scene.block(part_of(region, size, box), box[2:])), boxes, drawing_threads()
    )
    with closing(drawn):
        for done, block in enumerate(drawn):
            progress(done / len(boxes))
            yield block


def _metadata(subject: ExportInput, scene: Scene, region: Region, downsample: float) -> dict[str, Any]:
    """Return the OME metadata. The plane's position says where on the slide the picture starts."""
    sides = scene.heatmap.sides if scene.heatmap else ()
    key = "".join(f" {side.title}, from clear {COLOUR_WORDS[side.palette]}." for side in sides)
    if scene.heatmap and scene.heatmap.unseen:
        key += f" {scene.heatmap.unseen.title}, in orange."
    facts = {"axes": "YXS", "Name": printable(subject.name), "Description": printable(subject.description + key)}
    if (mpp := subject.mpp) is None:
        return facts
    size: dict[str, Any] = {}
    position: dict[str, Any] = {}
    for axis, start in ("X", region.x), ("Y", region.y):
        size |= {f"PhysicalSize{axis}": mpp * downsample, f"PhysicalSize{axis}Unit": "µm"}
        position |= {f"Position{axis}": [start * mpp], f"Position{axis}Unit": ["µm"]}
    return {**facts, **size, "Plane": position}
