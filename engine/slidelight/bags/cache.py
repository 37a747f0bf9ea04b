"""Keep each slide's features, so that no slide is embedded twice."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from slidelight.bags.bag import Bag
from slidelight.bags.cache_size import trim_cache
from slidelight.bags.clam import clam_companions
from slidelight.bags.embedding import embed_patches, embed_slide
from slidelight.bags.hdf5 import write_bag
from slidelight.bags.reading import read_bag
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source, patch_files
from slidelight.digests import whole_digest
from slidelight.encoders.runtime import unload_all_but
from slidelight.errors import FileError
from slidelight.files import reading, require_writable
from slidelight.home import cache_entry, mark_used
from slidelight.progress import SILENT, Progress
from slidelight.slides.fingerprint import fingerprint
from slidelight.slides.opening import open_slide

TILING_VERSION = 2
"""Raise it when tissue detection or reading changes, so that bags made the old way are made again."""


def stored_bag(source: Source, recipe: Recipe, device: str = "auto", progress: Progress = SILENT) -> tuple[Bag, Path]:
    """Return the bag of any input, and the file that holds it: the input itself, or an entry of the cache."""
    return stored_bags(source, [recipe], device, progress)[0]


def stored_bags(
    source: Source, recipes: Sequence[Recipe], device: str = "auto", progress: Progress = SILENT
) -> list[tuple[Bag, Path]]:
    """Return `stored_bag` for each scale, finest first. A slide is opened, and its tissue found, once for them all."""
    if source.kind == "features":
        return [(read_bag(source.path, source.slide_mpp), source.path)] * len(recipes)
    with ExitStack() as stack:
        mpp, embed = None, partial(embed_patches, source.path)
        if source.kind == "slide":
            slide = stack.enter_context(open_slide(source.path, source.slide_mpp, override=source.overrides_scale))
            recipes[0].tiles.level0_side(slide.info)
            mpp, embed = slide.info.scale.mpp, partial(embed_slide, slide)

        def embedded(recipe: Recipe, part: Progress) -> Bag:
            unload_all_but({scale.weights_sha256 for scale in recipes})
            return embed(recipe, device, part)

        stored = [
            _cached(source, mpp, recipe, partial(embedded, recipe, part))
            for recipe, part in _coarsest_first(recipes, progress)
        ]
    return stored[::-1]


def _coarsest_first(recipes: Sequence[Recipe], progress: Progress) -> Iterator[tuple[Recipe, Progress]]:
    """Listeners draw the tiles as they arrive, so only the finest scale's details are passed on."""
    work = [recipe.tiles.side_um**-2 for recipe in recipes]
    for index, recipe in reversed(list(enumerate(recipes))):
        start, end = sum(work[index + 1 :]) / sum(work), sum(work[index:]) / sum(work)
        yield recipe, (progress.without_details() if index else progress).part(start, end)


def is_cached(source: Source, recipe: Recipe, content: str, slide_mpp: float | None) -> bool:
    """Whether an input with this fingerprint and scale needs no embedding."""
    return source.kind == "features" or _entry(source, content, slide_mpp, recipe).exists()


def input_key(source: Source, content: str) -> object:
    """Return all of an input that its bag depends on. A fingerprint leaves out patches' names, which are their
    positions, the finer patches of a pyramid, and the files in which CLAM keeps the positions of its features.
    """
    if source.kind == "slide":
        return content
    with reading(source.path):
        if source.kind == "features":
            return content, list(map(fingerprint, clam_companions(source.path)))
        files = patch_files(source.path)
        return content, [(file.relative_to(source.path).as_posix(), whole_digest(file)) for file in files]


def _entry(source: Source, content: str, slide_mpp: float | None, recipe: Recipe) -> Path:
    precision_class = recipe.precision if recipe.precision in ("float32", "int8") else "auto"
    key = (
        TILING_VERSION,
        input_key(source, content),
        slide_mpp,
        recipe.weights_sha256,
        recipe.tiles.mpp,
        recipe.tiles.side_px,
        precision_class,
    )
    return cache_entry("features", key, ".h5")


def _cached(source: Source, slide_mpp: float | None, recipe: Recipe, embed: Callable[[], Bag]) -> tuple[Bag, Path]:
    content = fingerprint(source.path)
    entry = _entry(source, content, slide_mpp, recipe)
    with suppress(FileError, FileNotFoundError):  # Absent or corrupt.
        bag = read_bag(entry)
        # A repaired copy of a large slide can have the damaged copy's fingerprint, so gaps are read again.
        if bag.fingerprint == content and not bag.lost_tiles:
            mark_used(entry)
            return bag, entry
    require_writable(entry)
    bag = embed()
    if bag.fingerprint != content:
        raise FileError(source.path, "it changed while it was being read. Try again when it has been copied in full.")
    write_bag(bag, entry, private=True)
    trim_cache()
    return bag, entry
