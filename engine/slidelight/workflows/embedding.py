"""Embed inputs, into the cache or into a folder of feature files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from slidelight.bags.bag import Bag
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source
from slidelight.errors import FileError, UsageError
from slidelight.progress import SILENT, Progress
from slidelight.running.runner import IN_PROCESS, Runner
from slidelight.workflows.batch import Outcome, each_source


@dataclass(frozen=True)
class BagFile:
    """Stands for a bag between processes. `read_bag(path)` gives the bag."""

    path: Path
    tiles: int
    lost_tiles: int
    width: int
    fingerprint: str
    recipe: Recipe | None

    @classmethod
    def of(cls, bag: Bag, path: Path) -> "BagFile":
        return cls(path, len(bag), bag.lost_tiles, bag.width, bag.fingerprint, bag.recipe)


def embed(
    sources: Sequence[Source],
    recipe: Recipe,
    out: Path | None = None,
    *,
    device: str = "auto",
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> list[Outcome[BagFile]]:
    """Embed each input that the cache does not hold. With `out`, also write `out/NAME.h5` for each."""
    if out is not None:
        refuse_to_overwrite(sources, out)
    return list(each_source(embed_step, sources, runner, progress, recipe, out, device))


def output_path(out: Path, source: Source, suffix: str = ".h5") -> Path:
    return out / f"{source.name}{suffix}"


def refuse_to_overwrite(sources: Sequence[Source], out: Path) -> None:
    inputs = {os.path.realpath(source.path) for source in sources}  # Path.resolve raises on a loop of links.
    for source in sources:
        if os.path.realpath(path := output_path(out, source)) in inputs:
            raise UsageError(f"{path}: the output would replace this input. Choose another folder for the output.")


def embed_step(progress: Progress, source: Source, recipe: Recipe, out: Path | None, device: str) -> BagFile:
    from slidelight.bags.cache import stored_bag
    from slidelight.bags.hdf5 import FORMAT_VERSION, VERSION_ATTRIBUTE, holds_other_data, write_bag

    if out is not None and holds_other_data(target := output_path(out, source), VERSION_ATTRIBUTE, FORMAT_VERSION):
        raise FileError(target, "it holds other data, which the features would replace. Choose another folder.")
    bag, path = stored_bag(source, recipe, device, progress)
    if out is not None:
        if bag.recipe and not bag.recipe.agrees_with(recipe):
            raise FileError(source.path, f"it already holds features, from {bag.recipe}. Give the slide instead.")
        write_bag(bag, path := target)
    return BagFile.of(bag, path)


def scales_step(progress: Progress, source: Source, recipes: Sequence[Recipe], device: str) -> tuple[BagFile, ...]:
    from slidelight.bags.cache import stored_bags

    return tuple(BagFile.of(*stored) for stored in stored_bags(source, recipes, device, progress))
