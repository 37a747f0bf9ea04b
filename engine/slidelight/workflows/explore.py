"""Show what a model learnt: the strongest tiles across a cohort, and maps of its tiles and slides."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from slidelight.bags.cache_size import sparing_cache
from slidelight.bags.inputs import fingerprint_step
from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import Sample
from slidelight.core.aliases import is_among, known_as
from slidelight.core.errors import CohortError, FileError, UsageError
from slidelight.core.geometry import Pixels, Region
from slidelight.core.groups import grouped
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.learnt.exploration import Exploration, ExploredSlide, ExploredTile, Map
from slidelight.learnt.folder import check_folder, write_step
from slidelight.learnt.notes import notes_on
from slidelight.learnt.placing import located, placed, sampled
from slidelight.learnt.survey import Survey, survey
from slidelight.models.model import Model
from slidelight.running.batch import each_source
from slidelight.training.cohort_record import PlacedSample
from slidelight.training.model_library import slides_of
from slidelight.training.subgroups import columns_named
from slidelight.viewing.display import thumbnail_step
from slidelight.workflows.update import features_step

PICTURE_PX = 320
UNKNOWN_SLIDES = "This model was not trained on this computer, so its slides are not known. Give it a folder of slides."
GONE = "it has moved or changed since training, and its features are no longer stored. Give its present folder."


@sparing_cache()
def explore(
    model: Model,
    samples: Sequence[Sample] | None = None,
    out: Path | None = None,
    *,
    by: Sequence[str] = (),
    embed: bool = True,
    seed: int = 0,
    device: str = "auto",
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> Exploration:
    """Explore these samples, or else the model's own. With `out`, write it all there, with maps `by` more columns.

    Unless it may `embed`, slides that have no stored features are only counted. Before the maps, which take longest,
    the exploration without them is reported as a progress detail.
    """
    recorded = slides_of(model)
    if samples is None and not recorded:
        raise UsageError(UNKNOWN_SLIDES)
    everyone = [own.sample for own in recorded] if samples is None else samples
    guard = guard.with_inputs(sample.source.path for sample in everyone)
    if out is not None:
        check_folder(out, len(model.card.task.columns), len(by), guard)
    chosen, failures = sampled(everyone, seed), list[FileError]()
    notes = [f"These are a random {len(chosen):,} of the {len(everyone):,} slides."] * (len(chosen) < len(everyone))

    chosen, there = _identified(chosen, failures, runner, progress.part(0, 0.05, "Finding the slides"))
    slides = runner.call(place_step, progress.part(0.05, 0.05), model, recorded, chosen, there)
    slides = _with_own_images(slides, runner, progress.part(0.05, 0.05).without_details())
    by = columns_named(by, (heading for slide in slides for heading in slide.sample.columns))
    slides, lacking = _with_features(slides, there, failures)
    if embed:
        slides += _embedded(model, lacking, failures, device, runner, progress.part(0.05, 0.5))
    reached = 0.5 if embed and lacking else 0.05
    progress = progress.part(reached, 1)
    surveyed = runner.call(survey_step, progress.part(0, 0.5), model, slides, seed)
    found = replace(surveyed.exploration, without_features=0 if embed else len(lacking))
    failures += found.failures
    if not (found.slides or found.without_features):
        raise CohortError("\n".join(["None of the slides could be read.", *map(str, failures[:3])]))
    found = _with_pixels(found, failures, runner, progress.part(0.5, 0.6, "Reading the tiles").without_details())
    found = replace(found, notes=(*model.card.cautions, *notes, *notes_on(found)), failures=tuple(failures))
    if found.slides:
        progress(0.6, "Laying out the maps", found)
        tile_map, slide_map = runner.call(maps_step, progress.part(0.6, 0.9 if out else 1), surveyed, seed)
        found = replace(found, tile_map=tile_map, slide_map=slide_map)
        if out is not None:
            runner.call(write_step, progress.part(0.9, 1), found, out, by, guard)
    return found


def place_step(
    _: Progress, model: Model, recorded: Sequence[PlacedSample], chosen: Sequence[Sample], there: set[Source]
) -> list[ExploredSlide]:
    return [located(slide, is_there=slide.sample.source in there) for slide in placed(model, recorded, chosen)]


def survey_step(progress: Progress, model: Model, slides: Sequence[ExploredSlide], seed: int) -> Survey:
    return survey(model, slides, seed, progress)


def pictures_step(progress: Progress, source: Source, parts: dict[Source, list[Region | None]]) -> list[Pixels]:
    return [thumbnail_step(progress, source, PICTURE_PX, region) for region in parts[source]]


def maps_step(progress: Progress, surveyed: Survey, seed: int) -> tuple[Map, Map]:
    from slidelight.learnt.maps import map_of

    found = surveyed.exploration
    patients = [slide.patient_key for slide in found.slides]
    progress(0, "Laying out the map of slides")
    slide_map = map_of(surveyed.slide_features, patients, seed)
    progress(len(patients) / (len(patients) + len(found.tiles)), "Laying out the map of tiles")
    return map_of(surveyed.tile_features, [patients[tile.slide] for tile in found.tiles], seed), slide_map


def _identified(
    samples: Sequence[Sample], failures: list[FileError], runner: Runner, progress: Progress
) -> tuple[list[Sample], set[Source]]:
    """Return the samples with their fingerprints, and the inputs that are what they were.

    Another slide may have taken a recorded one's place, and must not lend it pictures. A recorded feature file is
    checked as it is scored, to read it only once.
    """
    there = {sample.source for sample in samples if sample.source.path.exists()}
    unsure = [own for own in samples if own.source in there and not (own.fingerprint and own.source.kind == "features")]
    outcomes = each_source(fingerprint_step, [own.source for own in unsure], runner, progress.without_details())
    known: dict[Source, Sample | None] = {}
    for sample, outcome in zip(unsure, outcomes, strict=True):
        if sample.fingerprint:
            if not (outcome.value and is_among(sample.fingerprint, known_as(outcome.value))):
                there.remove(sample.source)
        else:
            known[sample.source] = replace(sample, fingerprint=outcome.value) if outcome.value else None
            failures += [outcome.error] if outcome.error else []
    return [own for sample in samples if (own := known.get(sample.source, sample))], there


def _with_own_images(slides: Sequence[ExploredSlide], runner: Runner, progress: Progress) -> list[ExploredSlide]:
    """The place where a slide was last opened may hold another by now."""
    elsewhere = [
        replace(own.sample, source=own.image) for own in slides if own.image and own.image != own.sample.source
    ]
    wrong = {sample.source for sample in elsewhere} - _identified(elsewhere, [], runner, progress)[1]
    return [replace(slide, image=None) if slide.image in wrong else slide for slide in slides]


def _with_features(
    slides: Sequence[ExploredSlide], there: set[Source], failures: list[FileError]
) -> tuple[list[ExploredSlide], list[ExploredSlide]]:
    """Return the slides whose features are at hand, and those that can be embedded. Any others join `failures`."""
    ready, lacking = [], []
    for slide in slides:
        source, files = slide.sample.source, slide.sample.feature_files
        if source.kind == "features" and source in there:
            ready.append(_having(slide, (source.path,)))
        elif files and all(file.exists() for file in files):
            ready.append(slide)
        elif slide.image:
            lacking.append(slide)
        else:
            failures.append(FileError(source.path, GONE))
    return ready, lacking


def _embedded(
    model: Model,
    slides: Sequence[ExploredSlide],
    failures: list[FileError],
    device: str,
    runner: Runner,
    progress: Progress,
) -> list[ExploredSlide]:
    sources = [slide.image or slide.sample.source for slide in slides]
    outcomes = list(each_source(features_step, sources, runner, progress.without_details(), model.card, set(), device))
    failures += [outcome.error for outcome in outcomes if outcome.error]
    return [_having(slide, own.value[1]) for slide, own in zip(slides, outcomes, strict=True) if own.value]


def _having(slide: ExploredSlide, files: tuple[Path, ...]) -> ExploredSlide:
    return replace(slide, sample=replace(slide.sample, feature_files=files))


def _with_pixels(found: Exploration, failures: list[FileError], runner: Runner, progress: Progress) -> Exploration:
    parts = grouped({tile.cutout for tiles in found.strongest.values() for tile in tiles if tile.cutout})
    pixels: dict[object, Pixels] = {}
    for outcome in each_source(pictures_step, list(parts), runner, progress, parts):
        failures += [outcome.error] if outcome.error else []
        pixels |= zip(((outcome.source, region) for region in parts[outcome.source]), outcome.value or (), strict=False)

    def pictured(tiles: Sequence[ExploredTile]) -> tuple[ExploredTile, ...]:
        return tuple(replace(tile, pixels=pixels.get(tile.cutout)) for tile in tiles)

    return replace(found, strongest={answer: pictured(tiles) for answer, tiles in found.strongest.items()})
