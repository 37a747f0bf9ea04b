"""Turn what a user gives, in a script or on the command line, into the values that workflows take."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from slidelight.api.arrays import array_sources
from slidelight.api.kinds import AnyEncoder, Module, Slides
from slidelight.api.kinds import StrPath as StrPath
from slidelight.bags.bag import Bag
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source, find_sources
from slidelight.cohorts.pictures import wherever_possible
from slidelight.core.errors import UsageError
from slidelight.core.in_memory import InMemory
from slidelight.core.outputs import Guard
from slidelight.core.progress import SILENT, Progress, Update
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.encoders.catalogue import DEFAULT_ENCODER
from slidelight.encoders.encoder import ModuleInput, Precision
from slidelight.encoders.resolving import module_encoder, resolve_encoder
from slidelight.models.model import ModelCard
from slidelight.models.settings import DEFAULT_SETTINGS, Settings
from slidelight.tiling.spec import TileSpec

Listener = Callable[[Update], None] | None


class RunArguments(TypedDict, total=False):
    """The keywords of every job that reads slides."""

    slide_mpp: float | None
    precision: Precision | None
    device: str
    progress: Listener


class RecipeArguments(RunArguments, total=False):
    """The keywords of every job that chooses how slides become features."""

    encoder: AnyEncoder | None
    mpp: float | None
    tile: int | None


class LearningArguments(TypedDict, total=False):
    """The training options of the command line. Each changes the `Settings`."""

    preset: str | None
    method: str | None
    context_mpp: float | None
    context_encoder: StrPath | None
    rate: float | None
    decay: float | None
    sample: int | float | str | None
    patch_dropout: float | None
    epochs: int | None
    patience: int | None
    folds: int | None
    repeats: int | None
    by_site: bool
    by_patient: bool
    hold_out: float | None
    sensitivity: float | None


def settings_of(base: Settings, given: Mapping[str, Any]) -> Settings:
    changes = {name: given[name] for name in LearningArguments.__annotations__ if given.get(name) is not None}
    return Settings(**changes) if base is DEFAULT_SETTINGS else replace(base, **changes)


def path_of(path: StrPath) -> Path:
    """No shell has expanded `~` for a script."""
    if isinstance(path, InMemory):
        return path
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises on a name such as ~$labels.xlsx


def optional_path(path: StrPath | None) -> Path | None:
    return None if path is None else path_of(path)


def sources_of(
    slides: Slides, slide_mpp: float | None, card: ModelCard | None = None, names: Sequence[str] | None = None
) -> list[Source]:
    """Find the inputs, as a model with this `card` takes them. Arrays that have no names get these, or their positions.

    As in a folder, `slide_mpp` overrides no credible scale in a list.
    """
    pictures = wherever_possible if card and card.takes_pictures else None
    if isinstance(slides, str | os.PathLike):
        return find_sources(path_of(slides), slide_mpp, pictures)
    keys, items = _items_of(slides)
    paths = [path_of(item) for item in items if isinstance(item, str | os.PathLike)]
    if len(paths) == len(items):
        found = [source for path in paths for source in find_sources(path, slide_mpp, pictures)]
    elif paths:
        raise UsageError("Some of these slides are files and some are not. Give files alone, or arrays and bags alone.")
    else:
        own = [item.name for item in items if isinstance(item, Bag) and item.name]
        chosen = next(one for one in (keys, own, names, range(len(items))) if one and len(one) == len(items))
        found = array_sources(zip(map(str, chosen), items, strict=True), slide_mpp)
    for name, count in Counter(source.name.casefold() for source in found).most_common(1):
        if count > 1:
            advice = "a folder that holds them all" if paths else "a dictionary, with a name for each,"
            raise UsageError(f'{count} of these slides are named "{name}". Give {advice} instead.')
    return [replace(source, overrides_scale=False) for source in found]


def is_one_slide(slides: Any) -> bool:
    """Whether it is a path, a bag or one slide's array of numbers. A third axis is that of the slides."""
    if isinstance(slides, str | os.PathLike | Bag):
        return True
    return getattr(slides, "ndim", 0) == 2 or (
        getattr(getattr(slides, "dtype", None), "kind", "") == "f" and slides.ndim == 1
    )


def _items_of(slides: Any) -> tuple[list[object], list[object]]:
    """Return any names, and the slides. A Series has names unless its index only counts rows."""
    if isinstance(slides, Mapping):
        return list(slides), list(slides.values())
    if is_one_slide(slides):
        return [], [slides]
    index = getattr(slides, "index", None)
    is_named = index is not None and not callable(index) and (index.name is not None or index.dtype.kind not in "iu")
    return list(index) if index is not None and is_named else [], list(slides)


def recipe_of(
    given: Mapping[str, Any], base: Recipe | None = None, runner: Runner = IN_PROCESS, progress: Progress = SILENT
) -> Recipe:
    """Return the recipe that the `RecipeArguments` ask for. What they leave out is `base`'s, or the default."""
    named = given.get("encoder")
    if isinstance(named, Module):
        named = module_encoder(
            named, given.get("tile") or (base.tiles if base else TileSpec()).side_px, ModuleInput()
        ).id
    if named or base is None:
        encoder = resolve_encoder(named or DEFAULT_ENCODER, runner, progress)
        base = Recipe.of(encoder.id, base.tiles, base.precision) if base else Recipe.of(encoder.id)
    base = replace(base, precision=given.get("precision") or base.precision)
    return base.with_tiles(given.get("mpp"), given.get("tile"))


def require_agreement(
    given: Mapping[str, Any], own: Recipe | None, runner: Runner = IN_PROCESS, progress: Progress = SILENT
) -> None:
    """Refuse arguments that contradict a model's `own` recipe."""
    if own and not recipe_of(given, own, runner, progress).agrees_with(own):
        raise UsageError(f"The model was trained with {own}. Leave out --encoder, --mpp, --tile and --precision.")


def chooses_recipe(given: Mapping[str, Any]) -> bool:
    return any(given.get(name) is not None for name in ("encoder", "mpp", "tile"))


def guard_of(overwrite: bool, *inputs: object) -> Guard:
    """Protect the files among `inputs`: models, and encoders as FILE or NAME=FILE. Each workflow adds its slides."""
    names = [os.fspath(given) for given in inputs if isinstance(given, str | os.PathLike)]
    paths = [path_of(part) for name in names for part in (name, name.partition("=")[2])]
    return Guard.of(*filter(Path.is_file, paths), overwrite=overwrite)
