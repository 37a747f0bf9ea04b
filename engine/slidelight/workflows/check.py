"""Check a cohort before any long work."""

from collections.abc import Sequence
from dataclasses import replace

from slidelight.bags.out_of_distribution import Profile
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source
from slidelight.cohorts.check import Check, Facts, Survey, judge
from slidelight.cohorts.cohort import Cohort, Sample
from slidelight.cohorts.strays import find_strays
from slidelight.core.aliases import known_as, note_aliases, resolved
from slidelight.core.errors import FileError
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.models.settings import DEFAULT_SETTINGS
from slidelight.running.batch import each_source
from slidelight.slides.fingerprint import fingerprint
from slidelight.workflows.search_check import at_usable_scales, coarsest_recipe, leaves_a_choice

PROFILED_TILES = 6


def check_cohort(
    cohort: Cohort,
    recipe: Recipe | None = None,
    *,
    training: bool = True,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> Check:
    """Open each input, without tiling it, and judge the whole. The check is also a progress detail.

    With no `recipe`, a cohort for `training` is judged at the scales that training would choose among.
    """
    sources = [sample.source for sample in cohort.samples]
    if recipe is None and training and leaves_a_choice(sources, DEFAULT_SETTINGS):
        found, _ = at_usable_scales(cohort, survey(sources, coarsest_recipe(), runner, progress))
    else:
        found = survey(sources, recipe or Recipe.of(), runner, progress, training=training)
    check = judge(cohort, with_strays(cohort, found, runner) if training else found, training=training)
    progress(1, "Checked", check)
    return check


def survey(
    sources: Sequence[Source], recipe: Recipe, runner: Runner, progress: Progress, *, training: bool = True
) -> Survey:
    """Return each input's facts, or why it cannot be used. Labels play no part, so they can change afterwards."""
    # The check reports the failures together, so the outcomes are not passed on one by one.
    quiet = progress.part(0, 1, "Checking").without_details()
    found: dict[Source, Facts | FileError] = {}
    for outcome in each_source(_facts_and_names_step, sources, runner, quiet, recipe, training):
        if outcome.value:  # Noting them again here holds even where the home folder cannot be written.
            note_aliases(outcome.value[0].fingerprint, outcome.value[1])
        found[outcome.source] = outcome.error or outcome.unwrap()[0]
    # A later input can show which slide an earlier one's features came from.
    return {
        source: replace(facts, fingerprint=resolved(facts.fingerprint)) if isinstance(facts, Facts) else facts
        for source, facts in found.items()
    }


def _facts_and_names_step(
    progress: Progress, source: Source, recipe: Recipe, training: bool
) -> tuple[Facts, tuple[str, ...]]:
    facts = facts_step(progress, source, recipe, training)
    return facts, known_as(facts.fingerprint)


def with_strays(cohort: Cohort, found: Survey, runner: Runner) -> Survey:
    """Mark the inputs whose features are unlike all the others'. Slides are judged once they have been embedded."""
    facts = {source: own for source, own in found.items() if isinstance(own, Facts)}
    profiles = {source: own.profile for source, own in facts.items() if own.profile}
    if not (samples := [sample for sample in cohort.samples if sample.source in profiles]):
        return found
    names = replace(cohort, samples=tuple(samples)).stratum_names
    samples = [replace(sample, label=name) for sample, name in zip(samples, names, strict=True)]
    strays = runner.call(strays_step, SILENT, samples, [profiles[sample.source] for sample in samples])
    return {**found, **{sample.source: replace(facts[sample.source], is_stray=True) for sample in strays}}


def strays_step(_: Progress, samples: Sequence[Sample], profiles: Sequence[Profile]) -> list[Sample]:
    return find_strays(samples, profiles)


def facts_step(_: Progress, source: Source, recipe: Recipe, training: bool = True) -> Facts:
    if source.kind == "features":
        from slidelight.bags.reading import read_bag

        bag = read_bag(source.path, source.slide_mpp)
        stated = bag.recipe, bag.scanner, bag.slide_mpp, len(bag), bag.width, bag.side_px, bag.made_by
        return Facts(bag.fingerprint, *stated, Profile.of(bag.features, PROFILED_TILES), ink_mm2=bag.ink_mm2)
    from slidelight.bags.cache import cached_bag

    facts = Facts(fingerprint(source.path), recipe) if source.kind == "patches" else _of_slide(source, recipe, training)
    if training and (cached := cached_bag(source, recipe, facts.mpp)):
        return replace(facts, profile=Profile.of(cached.features, PROFILED_TILES))
    return facts


def _of_slide(source: Source, recipe: Recipe, training: bool) -> Facts:
    from slidelight.slides.opening import open_slide
    from slidelight.tiling.ink_amount import ink_mm2

    with open_slide(source.path, source.slide_mpp, override=source.overrides_scale) as slide:
        recipe.tiles.level0_side(info := slide.info)
        ink = ink_mm2(slide) if training else None
    side = min(info.width, info.height) * info.require_mpp() if source.picture_folder else None
    return Facts(fingerprint(source.path), recipe, info.scanner, info.scale.mpp, ink_mm2=ink, picture_um=side)
