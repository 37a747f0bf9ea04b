"""Check a cohort from its files' metadata, before any long work."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from slidelight.bags.out_of_distribution import Profile
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import Cohort, Sample, label_key
from slidelight.cohorts.confounding import giveaway
from slidelight.cohorts.grouping import SITE_ACCURACY, can_hold_out, site_groups, site_tells_class
from slidelight.cohorts.problems import Problem, Severity, warning
from slidelight.cohorts.splits import SPLIT_NAMES, TRAIN, given_splits, patient_groups
from slidelight.cohorts.strays import stray_problems
from slidelight.core.errors import CohortError, FileError, ScaleError
from slidelight.core.geometry import Indices
from slidelight.core.groups import grouped
from slidelight.core.text import counted, listed
from slidelight.tasks.task import Task


@dataclass(frozen=True)
class Facts:
    """The metadata of one input."""

    fingerprint: str
    recipe: Recipe | None
    """Of its features, or of those that it would be given. None for another tool's."""
    scanner: str | None = None
    mpp: float | None = None
    tiles: int | None = None
    """Only a feature file states this and what follows."""
    width: int | None = None
    side_px: int | None = None
    made_by: str | None = None
    profile: Profile | None = field(default=None, compare=False)
    """Of its features, if it has any yet."""
    ink_mm2: float | None = None
    """Of its pen marks, where that is known."""
    is_stray: bool = False
    """Its features are unlike all the others'."""
    picture_um: float | None = None
    """The shorter side of a picture."""


Survey = Mapping[Source, Facts | FileError]


@dataclass(frozen=True)
class Check:
    cohort: Cohort
    """With only the samples that can be used."""
    problems: tuple[Problem, ...]
    """The gravest first."""
    failures: tuple[FileError, ...]
    patients: dict[str, int]
    """How many each class has."""
    confounders: tuple[str, ...] = ()
    """The facts about the files that give the class away. The site is not one, since a split can hold sites out."""

    @property
    def fatal(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.problems if problem.severity == Severity.FATAL)

    def require_trainable(self) -> None:
        if self.fatal:
            raise CohortError("\n".join(problem.message for problem in self.fatal))


def judge(cohort: Cohort, survey: Survey, *, training: bool = True) -> Check:
    """Find what is wrong. A cohort that is not for `training` may have classes of any size, or only one."""
    surveyed = {sample.source: survey[sample.source] for sample in cohort.samples}
    failed = {source: error for source, error in surveyed.items() if isinstance(error, FileError)}
    facts = {source: own for source, own in surveyed.items() if isinstance(own, Facts)}
    if training:
        failed |= _odd_features(facts)
    samples = tuple(
        replace(sample, fingerprint=facts[sample.source].fingerprint)
        for sample in cohort.samples
        if sample.source not in failed
    )
    groups = patient_groups(samples)
    usable = replace(cohort, samples=samples)
    labels = usable.stratum_names
    patients = Counter(label for label, _ in set(zip(labels, groups.tolist(), strict=True)))
    giveaways = _giveaways(usable, [facts[sample.source] for sample in samples])
    unscaled = {own: error for own, error in failed.items() if own.picture_folder and isinstance(error, ScaleError)}
    problems = [
        *cohort.problems,
        *([_unscaled_pictures(cohort, unscaled, Severity.FAILED)] if unscaled and samples else []),
        *(Problem(Severity.FAILED, str(error), (own.name,)) for own, error in failed.items() if own not in unscaled),
        *_repeated_scans(samples),
        *_lookalike_classes(cohort.classes),
        *giveaways.values(),
        *_site_giveaway(usable, groups, training=training),
        *stray_problems([sample for sample in samples if facts[sample.source].is_stray]),
    ]
    if unscaled and not samples:
        problems.append(_unscaled_pictures(cohort, unscaled, Severity.FATAL))
    elif training:
        problems += _own_split(cohort, samples, groups)
        if shortage := cohort.shortage(patients):
            problems.append(Problem(Severity.FATAL, shortage))
    problems.sort(key=lambda problem: list(Severity).index(problem.severity))
    return Check(usable, tuple(problems), tuple(failed.values()), patients, tuple(giveaways))


def _unscaled_pictures(cohort: Cohort, pictures: Collection[Source], severity: Severity) -> Problem:
    names = tuple(source.name for source in pictures)
    message = (
        f"{cohort.path}: the scale of {counted(len(names), 'picture')} is unknown: {listed(names)}. Give their microns "
        "per pixel once for the folder, with --slide-mpp or in the window (about 0.25 at 40x, 0.5 at 20x)."
    )
    return Problem(severity, message, names)


def _odd_features(facts: Mapping[Source, Facts]) -> dict[Source, FileError]:
    """Refuse the inputs whose features cannot be compared with the majority's."""

    def kind(own: Facts) -> object:
        recipe = own.recipe
        return (recipe.weights_sha256, recipe.tiles, recipe.precision == "int8") if recipe else (own.width, own.made_by)

    def described(own: Facts) -> str:
        return f"from {own.recipe or own.made_by or 'another tool'}" + ("" if own.recipe else f", {own.width:,} wide")

    counts = Counter(map(kind, facts.values()))
    if len(counts) < 2:
        return {}
    usual = max(facts.values(), key=lambda own: counts[kind(own)])
    return {
        source: FileError(source.path, f"its features are {described(own)}, but the others' are {described(usual)}.")
        for source, own in facts.items()
        if kind(own) != kind(usual)
    }


def _shared(samples: Iterable[Sample], keys: Iterable[object]) -> list[list[Sample]]:
    return [same for same in grouped(zip(keys, samples, strict=True)).values() if len(same) > 1]


def _names(sets: Iterable[list[Sample]]) -> tuple[str, ...]:
    return tuple(sample.source.name for samples in sets for sample in samples)


def _repeated_scans(samples: Sequence[Sample]) -> Iterator[Problem]:
    copies = _shared(samples, (sample.fingerprint for sample in samples))
    if conflicting := [same for same in copies if len({sample.label for sample in same}) > 1]:
        shown = listed(" = ".join(f"{m.source.name} ({m.label})" for m in same[:4]) for same in conflicting)
        message = f"The same scan is in two classes: {shown}. Remove the copy with the wrong label."
        yield Problem(Severity.FATAL, message, _names(conflicting))
    if agreed := [same for same in copies if len({sample.label for sample in same}) == 1]:
        shown = listed(" = ".join(sample.source.name for sample in same[:4]) for same in agreed)
        message = f"Duplicates, the same scan under two names: {shown}. The copies count as one patient."
        yield warning(message, _names(agreed))


def _lookalike_classes(classes: Sequence[str]) -> Iterator[Problem]:
    by_gist: dict[str, str] = {}
    for name in classes:
        gist = re.sub(r"\.0*$|(?<=[a-z]{3})s$|(?<=\w)[-_ ](?=\w)", "", label_key(name)).replace("our", "or")
        if (other := by_gist.setdefault(gist, name)) != name:
            yield warning(f'"{other}" and "{name}" are two classes. If they are one, merge them.')


def _giveaways(cohort: Cohort, facts: Sequence[Facts]) -> dict[str, Problem]:
    readers: dict[str, Callable[[Sample, Facts], str]] = {
        "scanner": lambda _, own: own.scanner or "an unnamed scanner",
        "scale": lambda _, own: _scale_text(own),
        "amount of ink": lambda _, own: _ink_text(own),
        "file format": lambda m, _: "patches" if m.source.kind == "patches" else m.source.path.suffix.lower(),
    }
    samples, labels = cohort.samples, cohort.stratum_names
    found = {
        fact: giveaway(fact, list(map(read, samples, facts)), labels, of=_told(cohort))
        for fact, read in readers.items()
    }
    return {fact: _confounded(fact, finding, _told(cohort)) for fact, finding in found.items() if finding}


def _told(cohort: Cohort) -> str:
    return "class" if cohort.classes else "outcome"


def _confounded(fact: str, finding: str, told: str) -> Problem:
    risk = f"A model can learn the {fact} in place of the tissue, and its figures would not show it."
    message = f"{finding} {risk} Add slides until the {fact} says nothing of the {told}."
    return warning(message, caveat=f"In its slides, the {fact} alone gave the {told} away. {risk}")


def _site_giveaway(cohort: Cohort, patients: Indices, *, training: bool) -> Iterator[Problem]:
    if not site_tells_class(cohort, patients):
        return
    samples, names = cohort.samples, cohort.stratum_names
    sites = [sample.site or "an unnamed site" for sample in samples]
    told = _told(cohort)
    finding = giveaway("site", sites, names, SITE_ACCURACY, of=told) or f"The site alone gives the {told} away."
    labels = np.unique(names, return_inverse=True)[1]
    if training and can_hold_out(labels, patients, site_groups(samples, patients)):
        advice = "Unless you choose the split, whole sites are held out, so the figures are those of new sites."
        yield warning(f"{finding} {advice}")
    else:
        yield _confounded("site", finding, told)


def _ink_text(facts: Facts) -> str:
    area = facts.ink_mm2 or 0
    return "no ink" if area < 0.1 else "a little ink" if area < 5 else "much ink"


def _scale_text(facts: Facts) -> str:
    if facts.mpp:
        return f"{facts.mpp:.2g} µm per pixel"
    return f"a tile side of {facts.side_px} scanned pixels" if facts.side_px else "an unknown scale"


def _own_split(cohort: Cohort, samples: Sequence[Sample], groups: Indices) -> Iterator[Problem]:
    if not (names := {sample.split for sample in samples if sample.split}):
        return
    if TRAIN in names and (unknown := sorted(names - set(SPLIT_NAMES))):
        yield warning(
            f"The split {listed(unknown)} is not train, validation or test, so it is taken for a fold, and its slides "
            "are used. To leave them out, empty their labels.",
        )
    if leaks := [same for same in _shared(samples, groups.tolist()) if len({m.split or TRAIN for m in same}) > 1]:
        shown = listed(same[0].patient or same[0].source.name for same in leaks)
        yield warning(
            f"Your split has {counted(len(leaks), 'patient')} on more than one side: {shown}. While one of a patient's "
            "slides is being tested, their others are kept out of training.",
            _names(leaks),
        )
    task: Task = cohort.task
    labels = task.strata(task.targets([sample.label for sample in samples]))
    try:
        given_splits(labels, groups, [sample.split for sample in samples])
    except CohortError as error:
        yield Problem(Severity.FATAL, str(error))
