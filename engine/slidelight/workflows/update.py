"""Make a new version of a model from its own cohort, the signed slides and the marks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slidelight.analysis.slide_result import recipes_for
from slidelight.bags.cache_size import sparing_cache
from slidelight.bags.inputs import fingerprint_step
from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import Cohort, Sample
from slidelight.cohorts.problems import warning
from slidelight.core.aliases import is_among, known_as, resolved
from slidelight.core.errors import CohortError, FileError, UsageError
from slidelight.core.geometry import Floats
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.core.text import counted, listed
from slidelight.evaluation.external_validation import in_classes
from slidelight.evaluation.outlined_cohort import Annotations, outlined_step
from slidelight.models.file import MODEL, save_model
from slidelight.models.lineage import Lineage
from slidelight.models.model import Model, ModelCard
from slidelight.reviews.locations import location_of
from slidelight.running.batch import each_source
from slidelight.training.cohort_record import PlacedSample, record_cohort
from slidelight.training.inputs import read_input
from slidelight.training.model_library import slides_of
from slidelight.training.records import Training
from slidelight.updating.gathering import Gathered, fold_count, gather, reviewed_fingerprints, says_something
from slidelight.updating.lessons import Lesson, require_updatable
from slidelight.updating.placing import among_lookalikes
from slidelight.updating.side_by_side import NewVersion, SideBySide
from slidelight.workflows.embed import scales_step

NOTHING_NEW = (
    "There is nothing new for this model to learn. Sign off some slides, accept or reject some regions, or mark some "
    "tissue, and then update it."
)


@dataclass(frozen=True, kw_only=True)
class ModelUpdate(Training):
    """Its `held_out` slides are none where the new version has no figures of its own."""

    side_by_side: SideBySide

    @property
    def lineage(self) -> Lineage:
        assert self.model.card.lineage is not None
        return self.model.card.lineage


@sparing_cache()
def update(
    model: Model,
    out: Path,
    slides: Sequence[Source] = (),
    cohort: Cohort | None = None,
    *,
    annotations: Annotations | None = None,
    complete: bool = False,
    seed: int = 0,
    device: str = "auto",
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> ModelUpdate:
    """Learn from every reviewed slide that is among `slides`, or where it was last opened, and from any `cohort`.

    Unmarked tissue is unknown, unless the marks are `complete`. The cohort's `annotations` always are.
    """
    card = model.card
    require_updatable(card)
    recorded, others = slides_of(model), [Sample(source, "") for source in slides]
    if cohort is not None:
        (cohort := in_classes(cohort, card)).require_sound()
        cohort = runner.call(outlined_step, progress.part(0, 0), cohort, annotations) if annotations else cohort
        guard, others = guard.with_inputs(cohort.tables), [*others, *cohort.samples]
    elif annotations:
        raise UsageError("Outlines belong to labelled slides. Give their cohort too.")
    guard = guard.with_inputs(sample.source.path for sample in (*others, *(own.sample for own in recorded)))
    guard.check_ahead([out], MODEL)

    finding = progress.part(0, 0.05, "Finding the slides").without_details()
    located, lost = runner.call(locate_step, finding.part(0, 0), card, recorded)
    wanted = [*(own.sample for own in recorded if not own.sample.fingerprint), *located, *others]
    outcomes = list(each_source(fingerprint_step, list({own.source: 0 for own in wanted}), runner, finding))
    known, failures = {own.source: own.value for own in outcomes}, [own.error for own in outcomes if own.error]

    def identified(sample: Sample) -> Sample:
        return replace(sample, fingerprint=sample.fingerprint or known[sample.source] or "")

    recorded = [replace(own, sample=sample) for own in recorded if (sample := identified(own.sample)).fingerprint]
    others = [sample for sample in map(identified, [*located, *others]) if sample.fingerprint]
    gathered = runner.call(gather_step, finding.part(1, 1), card, recorded, others, complete)
    notes = [*gathered.notes, *_lost_notes(gathered.lessons, lost)]
    _require_news(gathered.lessons, notes, failures)
    lessons, means = _with_features(card, gathered.lessons, failures, device, runner, progress.part(0.05, 0.2))
    _require_news(lessons, notes, failures)
    lessons = runner.call(placing_step, progress.part(0.2, 0.2), card, lessons, np.array(means))
    _require_news(lessons, notes, failures)

    new = runner.call(update_step, progress.part(0.2, 1), model, lessons, device, seed)
    save_model(new.model, out, guard)
    # A slide that could not be read keeps its place, and its reviews stay to be learnt.
    places = {resolved(own.sample.fingerprint): own for own in recorded}
    places |= {resolved(own.sample.fingerprint): own.placed for own in gathered.lessons if not (own.label or own.areas)}
    places |= {resolved(own.sample.fingerprint): own.placed for own in lessons}
    record_cohort(new.model, places.values(), new.held_out)
    used = Cohort(out.parent, tuple(replace(own.sample, label=own.label) for own in lessons), card.task)
    problems = tuple(map(warning, [*notes, *_test_notes(lessons)]))
    return ModelUpdate(new.model, out, tuple(failures), new.held_out, problems, used, side_by_side=new.side_by_side)


def locate_step(_: Progress, card: ModelCard, recorded: Sequence[PlacedSample]) -> tuple[list[Sample], list[str]]:
    """Return the other slides that answer the model's question, and the fingerprints of those that are not found."""
    own = {resolved(placed.sample.fingerprint) for placed in recorded if placed.sample.source.path.exists()}
    wanted = sorted(set(map(resolved, reviewed_fingerprints())) - own)
    places = {fingerprint: location_of(fingerprint) for fingerprint in wanted if says_something(fingerprint, card)}
    return [Sample(place, "") for place in places.values() if place], list(places)


def gather_step(
    _: Progress, card: ModelCard, recorded: Sequence[PlacedSample], others: Sequence[Sample], complete: bool
) -> Gathered:
    return gather(card, recorded, others, complete=complete)


def at_hand_step(progress: Progress, card: ModelCard, samples: Sequence[Sample]) -> list[Floats | None]:
    """Return each sample's mean features, if its recorded files are still there and are what the model takes."""

    def mean_of(sample: Sample) -> Floats | None:
        progress(0, "Reading features")
        with suppress(FileError, FileNotFoundError):
            bag = read_input(sample.feature_files, card)
            own = [own.recipe for own in (bag, *bag.members)], [own.recipe for own in (card, *card.members)]
            is_enough = all(not has or has in (needs, needs and needs.whole) for has, needs in zip(*own, strict=True))
            if is_enough and is_among(bag.fingerprint, known_as(sample.fingerprint)):
                return np.asarray(bag.features.mean(axis=0))
        return None

    return [mean_of(sample) if sample.feature_files else None for sample in samples]


def features_step(
    progress: Progress, source: Source, card: ModelCard, reviewed: set[Source], device: str
) -> tuple[str, tuple[Path, ...], Floats]:
    """Marks need every tile, as the review had. For a label, the model's own sample is enough."""
    recipes = recipes_for(card, source)
    bags = scales_step(progress, source, recipes if source in reviewed else card.recipes or recipes, device)
    files = tuple(bag.path for bag in bags)
    return bags[0].fingerprint, files, read_input(files, card).features.mean(axis=0)


def placing_step(_: Progress, card: ModelCard, lessons: Sequence[Lesson], means: Floats) -> list[Lesson]:
    stands_alone = card.settings is not None and card.settings.by_patient
    return list(lessons) if stands_alone else among_lookalikes(lessons, means, fold_count(card))


def update_step(progress: Progress, model: Model, lessons: Sequence[Lesson], device: str, seed: int) -> NewVersion:
    from slidelight.updating.new_version import new_version

    return new_version(model, lessons, device, seed, progress)


def _with_features(
    card: ModelCard,
    lessons: Sequence[Lesson],
    failures: list[FileError],
    device: str,
    runner: Runner,
    progress: Progress,
) -> tuple[list[Lesson], list[Floats | None]]:
    """Return the lessons that teach something, with their feature files and means. The unreadable join `failures`."""
    lessons = [lesson for lesson in lessons if lesson.label or lesson.areas]
    means = runner.call(at_hand_step, progress.part(0, 0), card, [lesson.sample for lesson in lessons])
    # A review may have corrected the mask, or marked tiles that a sample lacks. One that is gone has only its files.
    needed = [
        number
        for number, (one, mean) in enumerate(zip(lessons, means, strict=True))
        if mean is None or (one.is_reviewed and one.sample.source.path.exists())
    ]
    reviewed = {one.sample.source for one in lessons if one.is_reviewed}
    sources, found = [lessons[number].sample.source for number in needed], dict(enumerate(lessons))
    outcomes = each_source(features_step, sources, runner, progress, card, reviewed, device)
    for number, outcome in zip(needed, outcomes, strict=True):
        lesson = lessons[number]
        if outcome.value and is_among(outcome.value[0], known_as(resolved(lesson.sample.fingerprint))):
            sample = replace(lesson.sample, feature_files=outcome.value[1])
            found[number] = replace(lesson, placed=replace(lesson.placed, sample=sample))
            means[number] = outcome.value[2]
        else:
            failures.append(outcome.error or FileError(outcome.source.path, "another slide has taken its place."))
            del found[number]
    return list(found.values()), [means[number] for number in found]


def _lost_notes(lessons: Sequence[Lesson], reviewed: Sequence[str]) -> list[str]:
    lost = len(set(reviewed) - {resolved(lesson.sample.fingerprint) for lesson in lessons})
    return [f"{counted(lost, 'reviewed slide')} could not be found. Open their folder, and update again."] * bool(lost)


def _test_notes(lessons: Sequence[Lesson]) -> list[str]:
    names = [own.sample.source.name for own in lessons if own.is_new and own.placed.is_test]
    words = "These slides, or their patients, are kept for testing, so they teach nothing"
    return [f"{words}: {listed(names)}."] if names else []


def _require_news(lessons: Sequence[Lesson], notes: Sequence[str], failures: Sequence[FileError]) -> None:
    if not any(lesson.is_new and not lesson.placed.is_test for lesson in lessons):
        raise CohortError("\n".join([NOTHING_NEW, *notes, *_test_notes(lessons), *map(str, failures[:3])]))
