"""How long training on a cohort will take, from a few of its slides."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source, patch_files
from slidelight.cohorts.check import Facts
from slidelight.core.errors import FileError
from slidelight.core.progress import Progress
from slidelight.encoders.catalogue import known_encoder
from slidelight.encoders.devices import choose_device
from slidelight.encoders.recommending import at_hand
from slidelight.encoders.speed import expected_tiles_per_s
from slidelight.encoders.weights import local_weights
from slidelight.models.settings import Settings
from slidelight.slides.formats import data_files
from slidelight.tasks.metrics import Estimate
from slidelight.tasks.task import Task
from slidelight.tasks.verdict import CHANCE
from slidelight.tiling.spec import TileSpec
from slidelight.training.picture_tiles import usual_picture_um, within_picture
from slidelight.training.recipe_choice import GAIN, Trial, search

SAMPLED_SLIDES = 5
TIMED_TILES = 48
FALLBACK_TILES_PER_S = 40.0
TRAINING_START_S = 15.0
USUAL_EPOCHS = 20
EPOCH_S_PER_BAG, EPOCH_S_PER_VALUE = 4e-4, 1e-9
"""Round figures for two cores. Embedding, which is timed, is nearly all of a first run."""
SLOW_COURSES: tuple[Callable[[int], float], ...] = (lambda _: CHANCE, lambda trial: 0.6 + 1.5 * GAIN * trial)
"""Each trial's AUC on the cohorts that keep a search going: where nothing helps, and where each step helps a little."""

Inputs = Sequence[tuple[Source, Facts]]


@dataclass(frozen=True)
class TimeEstimate:
    seconds: float
    """Of the whole training. A search for a recipe may end much sooner."""
    to_embed: int
    """The inputs whose features are not in the cache."""
    download_megabytes: int
    first_model_seconds: float | None = None
    """Only a search has a model before it ends."""


def provisional_recipe(encoder: str, tiles: TileSpec) -> Recipe:
    """Return a recipe to check and estimate with, even for an encoder that only its download would identify."""
    known = known_encoder(encoder)
    return Recipe(encoder, known.sha256 if known else "not downloaded", tiles)


def estimate_step(progress: Progress, inputs: Inputs, recipe: Recipe, settings: Settings) -> TimeEstimate:
    """Nothing is downloaded."""
    return _Costs(progress, inputs, settings, [recipe]).of([recipe])


def search_estimate_step(
    progress: Progress, inputs: Inputs, task: Task, scales: Sequence[float], settings: Settings
) -> TimeEstimate:
    """Return the time to the first model, and that of the longest search."""
    encoders, picture_um = at_hand(), usual_picture_um(facts for _, facts in inputs)
    courses = [
        [within_picture(recipe, picture_um) for recipe in _recipes_tried(task, scales, encoders, auc_of)]
        for auc_of in SLOW_COURSES
    ]
    costs = _Costs(progress, inputs, settings, [recipe for course in courses for recipe in course])
    estimates = [costs.of(course) for course in courses]
    return replace(
        max(estimates, key=lambda own: own.seconds),
        download_megabytes=max(own.download_megabytes for own in estimates),
        first_model_seconds=costs.of(courses[0][:1], once=True).seconds,
    )


def _recipes_tried(
    task: Task, scales: Sequence[float], encoders: Sequence[str], auc_of: Callable[[int], float]
) -> list[Recipe]:
    """Run the search on supposed figures, with nothing embedded."""
    tried: list[Recipe] = []

    def run(recipes: Sequence[Recipe], _: float) -> list[Trial]:
        tried.extend(recipes)
        auc = auc_of(len(tried))
        return [Trial(recipe, Estimate(value=auc, low=auc, high=auc), has_every_tile=False) for recipe in recipes]

    search(task, scales, encoders, "auto", run)
    return list(dict.fromkeys(tried))


class _Costs:
    """The time that any of these recipes takes on a cohort. Only the first is timed, since training starts with it."""

    def __init__(self, progress: Progress, inputs: Inputs, settings: Settings, recipes: Sequence[Recipe]) -> None:
        from slidelight.bags.cache import is_cached

        self._inputs, self._settings = inputs, settings
        self._sizes = {source: _size(source) for source, _ in inputs if source.kind == "slide"}
        self._tiles_per_byte, self._opening_s = _survey_tissue(progress, self._sizes, {own.tiles for own in recipes})
        self._new: dict[Recipe, list[Source]] = {}
        for recipe in dict.fromkeys(recipes):
            progress(0)
            self._new[recipe] = [source for source, facts in inputs if not is_cached(source, recipe, facts.mpp)]
        first, self._speed = recipes[0], 1.0
        slides = [source for recipe in recipes for source in self._new[recipe] if source in self._sizes]
        if slides and local_weights(first.find_encoder()):
            timed = _timed_rate(progress, max(slides, key=self._sizes.__getitem__), first)
            self._speed = timed / _expected_rate(first) if timed else 1.0

    def of(self, recipes: Sequence[Recipe], *, once: bool = False) -> TimeEstimate:
        """Return the cost of training on each in turn. A larger sample embeds only the tiles that it adds.

        With `once`, repeats are not counted.
        """
        settings, seconds = self._settings, TRAINING_START_S
        passes = (1 if once else settings.repeats) * settings.folds * (settings.epochs or USUAL_EPOCHS)
        earlier: dict[Recipe, dict[Source, float]] = {}
        downloads = {}
        for recipe in recipes:
            encoder, new, done = recipe.find_encoder(), self._new[recipe], earlier.get(recipe.whole, {})
            earlier[recipe.whole] = tiles = {own: self._tiles(own, facts, recipe) for own, facts in self._inputs}
            values = sum(tiles[source] * (facts.width or encoder.design.width) for source, facts in self._inputs)
            seconds += passes * (EPOCH_S_PER_BAG * len(tiles) + EPOCH_S_PER_VALUE * values)
            if new:
                added = sum(max(0, tiles[source] - done.get(source, 0)) for source in new)
                coarse = (recipe.tiles.mpp / settings.context_mpp) ** 2 if settings.context_mpp else 0
                seconds += len(new) * self._opening_s + added * (1 + coarse) / (self._speed * _expected_rate(recipe))
                if encoder.download and not local_weights(encoder):
                    downloads[encoder.id] = encoder.download.megabytes
        unread = {source for recipe in recipes for source in self._new[recipe]}
        return TimeEstimate(seconds, len(unread), sum(downloads.values()))

    def _tiles(self, source: Source, facts: Facts, recipe: Recipe) -> float:
        """Glass compresses to nearly nothing, so tiles are taken to follow bytes on disk."""
        if source not in self._sizes:
            return facts.tiles or len(patch_files(source.path))
        return min(self._sizes[source] * self._tiles_per_byte[recipe.tiles], recipe.most_tiles or math.inf)


def _expected_rate(recipe: Recipe) -> float:
    return expected_tiles_per_s(recipe.find_encoder(), choose_device()) or FALLBACK_TILES_PER_S


def _size(source: Source) -> int:
    with suppress(OSError):
        return sum(file.stat().st_size for file in data_files(source.path))
    return 0


def _survey_tissue(
    progress: Progress, sizes: dict[Source, int], specs: set[TileSpec]
) -> tuple[dict[TileSpec, float], float]:
    """Return the tiles for each byte at each scale, and the seconds that it takes to find a slide's tissue."""
    from slidelight.slides.opening import open_slide
    from slidelight.tiling.grid import tile_slide

    by_size, tiles, size, seconds = sorted(sizes, key=sizes.__getitem__), dict.fromkeys(specs, 0), 1, []
    step = max(1, len(by_size) // SAMPLED_SLIDES)
    for source in by_size[step // 2 :: step][:SAMPLED_SLIDES]:
        progress(0)
        started = time.perf_counter()
        with suppress(FileError), open_slide(source.path, source.slide_mpp) as slide:
            tiles = {spec: count + len(tile_slide(slide, spec)) for spec, count in tiles.items()}
            size += sizes[source]
            seconds.append(time.perf_counter() - started)
    return {spec: count / size for spec, count in tiles.items()}, statistics.median(seconds or [0])


def _timed_rate(progress: Progress, source: Source, recipe: Recipe) -> float | None:
    """Embed a few tiles twice over: the first pass loads the encoder, which training then finds ready."""
    from slidelight.bags.embedding import embed_tiles
    from slidelight.slides.opening import open_slide
    from slidelight.tiling.grid import tile_slide

    quiet = Progress(lambda _: progress(0))
    with suppress(FileError), open_slide(source.path, source.slide_mpp) as slide:
        grid = tile_slide(slide, recipe.tiles)
        embed_tiles(slide, replace(grid, coords=grid.coords[-8:]), recipe, progress=quiet)
        started = time.perf_counter()
        timed = embed_tiles(slide, replace(grid, coords=grid.coords[:TIMED_TILES]), recipe, progress=quiet)
        return len(timed) / (time.perf_counter() - started)
    return None
