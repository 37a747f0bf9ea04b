"""From a slide, or a folder of patches, to a bag."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from PIL import Image

from slidelight.bags.bag import Bag, rows_of
from slidelight.bags.dsmil_wsi import patch_positions
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import patch_files
from slidelight.core.errors import Cancelled, FileError
from slidelight.core.geometry import Floats, Indices, Pixels
from slidelight.core.progress import SILENT, Progress
from slidelight.core.threads import map_ahead, usable_cores
from slidelight.encoders.runtime import load_runtime
from slidelight.slides.file_digests import state_of
from slidelight.slides.fingerprint import fingerprint
from slidelight.slides.image_reader import load_rgb
from slidelight.slides.slide import Slide
from slidelight.tiling.fluorescence import is_black_field
from slidelight.tiling.grid import TileGrid, tile_slide
from slidelight.tiling.quality import measure_tile, poor_tiles
from slidelight.tiling.sampling import spread_sample
from slidelight.tiling.stream import TileQueue

MAX_LOST_SHARE = 0.1
TILES_PER_UPDATE = 16
SAMPLE_PATCHES = 16
INTERRUPTED_BYTES = 200_000_000


@dataclass(frozen=True)
class EmbeddedTiles:
    """A progress detail: the features of some more tiles. The `TileGrid` is reported before the first."""

    tiles: Indices
    features: Floats


@dataclass
class _Arrays:
    features: Floats
    measures: Floats
    done: NDArray[np.bool_]

    @classmethod
    def of(cls, count: int, recipe: Recipe) -> "_Arrays":
        features = np.empty((count, recipe.find_encoder().design.width), np.float32)
        return cls(features, np.empty((count, 2), np.float32), np.zeros(count, bool))


_interrupted: LRUCache[object, _Arrays] = LRUCache(INTERRUPTED_BYTES, lambda work: work.features.nbytes)
"""Cancelled slides, so that a reviewer who looks at another slide and comes back does not wait from the start."""


def embed_slide(
    slide: Slide, recipe: Recipe, device: str = "auto", progress: Progress = SILENT, earlier: Bag | None = None
) -> Bag:
    """Embed a slide's tissue. Tiles that an `earlier` bag of this slide and recipe holds are not encoded again."""
    progress(0, "finding tissue")
    grid = tile_slide(slide, recipe.tiles)
    grid = replace(grid, coords=grid.coords[spread_sample(grid.coords, grid.side_px, recipe.most_tiles)])
    progress(0, "finding tissue", grid)
    bag = embed_tiles(slide, grid, recipe, device, progress, earlier)
    if (share := bag.lost_tiles / len(grid)) > MAX_LOST_SHARE:
        raise FileError(
            slide.info.path, f"{share:.0%} of its tissue is corrupt and cannot be read. Copy or scan it again."
        )
    return bag


def embed_tiles(
    slide: Slide,
    grid: TileGrid,
    recipe: Recipe,
    device: str = "auto",
    progress: Progress = SILENT,
    earlier: Bag | None = None,
) -> Bag:
    """Return the bag of any tiles of a slide, without those that turn out to be corrupt."""
    key = state_of(slide.info.path), slide.info.scale.mpp, recipe, hash(grid.coords.tobytes())
    work = _interrupted.pop(key, None) or _Arrays.of(len(grid), recipe)

    def read(index: int, px: int) -> Pixels:
        tile = recipe.tiles.pixels(lambda side: slide.read(grid.region(index), (side, side)), px)
        work.measures[index] = measure_tile(tile, recipe.tiles.side_um)
        return tile

    try:
        if earlier is not None and earlier.coords is not None and earlier.side_px == grid.side_px:
            known = rows_of(grid.coords, earlier.coords)
            work.features[known >= 0] = earlier.features[known[known >= 0]]
            _reuse(read, work, np.flatnonzero((known >= 0) & ~work.done), recipe, progress)
        _encode(read, work, recipe, device, progress)
    except Cancelled:
        # Gaps are known only by reading them again.
        if not slide.gaps and not work.done.all() and work.features.nbytes <= INTERRUPTED_BYTES:
            _interrupted[key] = work
        raise
    lost = lost_in(slide, grid)
    bag = Bag(
        features=work.features,
        fingerprint=fingerprint(slide.info.path),
        coords=grid.coords,
        side_px=grid.side_px,
        slide_mpp=slide.info.scale.mpp,
        bounds=slide.info.bounds,
        scanner=slide.info.scanner,
        recipe=recipe,
        lost=grid.coords[lost],
        poor=poor_tiles(work.measures),
        ink=grid.ink,
        tissue=grid.tissue,
    )
    return bag.subset(~lost) if lost.any() else bag


def lost_in(slide: Slide, grid: TileGrid) -> NDArray[np.bool_]:
    """Return which tiles turned out to be corrupt, once they have been read."""
    lost = np.zeros(len(grid), bool)
    x, y = grid.coords.T
    for gap in slide.gaps:
        lost |= (x < gap.right) & (gap.x < x + grid.side_px) & (y < gap.bottom) & (gap.y < y + grid.side_px)
    return lost


def embed_patches(folder: Path, recipe: Recipe, device: str = "auto", progress: Progress = SILENT) -> Bag:
    """Embed each patch as one tile. Patches state no scale, so they are resized to the tile's side."""
    files = patch_files(folder)
    if not files:
        raise FileError(folder, "it holds no patches that can be read.")
    if is_black_field(np.stack([read_patch(file, 32) for file in files[:: len(files) // SAMPLE_PATCHES + 1]])):
        raise FileError(folder, "its patches are dark, as fluorescence is. Only brightfield images can be analysed.")
    work = _Arrays.of(len(files), recipe)
    features = _encode(
        lambda index, px: recipe.tiles.pixels(partial(read_patch, files[index]), px), work, recipe, device, progress
    )
    coords, side_px = patch_positions(files)
    return Bag(features, fingerprint(folder), coords=coords, side_px=side_px, recipe=recipe)


def read_patch(path: Path, side_px: int) -> Pixels:
    return np.asarray(load_rgb(path, colour_only=True).resize((side_px, side_px), Image.Resampling.BICUBIC))


def _input_px(recipe: Recipe) -> int:
    return recipe.find_encoder().design.input_px or recipe.tiles.input_px


def _reuse(
    read: Callable[[int, int], Pixels], work: _Arrays, tiles: Indices, recipe: Recipe, progress: Progress
) -> None:
    """Read tiles whose features are known already, which finds their faults."""
    px, count = _input_px(recipe), len(work.done)
    with closing(map_ahead(lambda index: read(index, px), tiles.tolist(), usable_cores())) as pixels:
        for done, _ in enumerate(pixels, int(work.done.sum())):
            if done % TILES_PER_UPDATE == 0:
                progress(done / count, f"{done:,} of {count:,} tiles")
    work.done[tiles] = True


def _encode(
    read: Callable[[int, int], Pixels], work: _Arrays, recipe: Recipe, device: str, progress: Progress
) -> Floats:
    """Encode the tiles that are not done. The `TileQueue` is reported first, so that a listener can set their order."""
    if work.done.all():
        return work.features
    encoder, input_px = recipe.find_encoder(), _input_px(recipe)
    count, done = len(work.done), int(work.done.sum())
    runtime = load_runtime(encoder, input_px, recipe.precision, device, progress.part(done / count, 1))
    queue, unreported, reported = TileQueue(np.flatnonzero(~work.done)), [np.flatnonzero(work.done)], 0
    progress(done / count, f"{done:,} of {count:,} tiles", queue)
    with (
        closing(queue.batches(lambda i: read(i, input_px), runtime.batch_size, runtime.reader_threads)) as batches,
        closing(runtime.encode(batches)) as encoded,
    ):
        for batch in encoded:
            unreported.append(tiles := queue.taken.popleft())
            work.features[tiles], work.done[tiles] = batch, True
            done += len(tiles)
            if done - reported >= TILES_PER_UPDATE or done == count:
                tiles, unreported, reported = np.concatenate(unreported), [], done
                progress(done / count, f"{done:,} of {count:,} tiles", EmbeddedTiles(tiles, work.features[tiles]))
    return work.features
