"""A cohort from a folder with one subfolder for each class."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from slidelight.bags.sources import Source, find_sources
from slidelight.cohorts.cases import ARCHIVE_PATIENT
from slidelight.cohorts.cohort import MIN_PER_CLASS, Cohort, Sample, label_key, named_cases
from slidelight.cohorts.missing import is_missing
from slidelight.cohorts.pictures import in_class_folders
from slidelight.cohorts.problems import warning
from slidelight.cohorts.splits import SPLIT_NAMES
from slidelight.core.errors import CohortError
from slidelight.core.text import counted, listed
from slidelight.slides.formats import visible_entries

MOST_SLIDES_PER_PATIENT = 10
"""On average. Subfolders that hold more are batches or sites."""


def cohort_from_folders(
    path: Path,
    negative: str | None = None,
    slide_mpp: float | None = None,
    merges: Mapping[str, str] | None = None,
    *,
    patients_from_names: bool = True,
    only: list[Source] | None = None,
) -> Cohort:
    """Read `CLASS/SLIDE`, `CLASS/PATIENT/SLIDE`, or either of them below `train` and `test`."""
    sources = only or find_sources(path, slide_mpp, in_class_folders)
    folders = {source: _folders(path, source) for source in sources}
    tops = {parts[0] for parts in folders.values() if parts}
    by_split = all(label_key(top) in SPLIT_NAMES for top in tops)
    samples, subfolders, loose = [], [], []
    for source, parts in folders.items():
        if len(below := parts[by_split:]) == 0:
            loose.append(source.name)
        else:
            samples.append(Sample(source, below[0], split=SPLIT_NAMES[label_key(parts[0])] if by_split else None))
            subfolders.append(below[1] if len(below) > 1 else None)
    advice = "Put each class's slides in a subfolder of its own, or give a table of labels."
    if not samples:
        raise CohortError(f"{path}: {listed(loose)} {'is' if len(loose) == 1 else 'are'} in no class. {advice}")
    problems = []
    if loose:
        message = f"{counted(len(loose), 'slide')} in no class, and so left out: {listed(loose)}. {advice}"
        problems.append(warning(message, loose))
    entries = [] if only else visible_entries(path)
    if empty := [entry.name for entry in entries if entry.is_dir() and entry.name not in tops]:
        problems.append(warning(f"No slides are in the folder {listed(empty)}, so it is no class."))
    cases = named_cases(samples, wanted=patients_from_names)
    samples = _with_patients(samples, subfolders, cases)
    ungrouped = Counter(
        name for sample, name, case in zip(samples, subfolders, cases, strict=True) if not (sample.patient or case)
    )
    if batches := [name for name, slides in ungrouped.items() if name and slides > 1]:
        message = (
            f"The subfolders {listed(batches)} are too few or too full to be patients, so their slides' patients are "
            "unknown. If slides do share patients, the figures may be too high: give a table with a patient column."
        )
        caveat = (
            "The slides came in subfolders that were not taken for patients. If they were, the figures are too high."
        )
        problems.append(warning(message, caveat=caveat))
    return Cohort.of(path, samples, negative, problems, merges, patients_from_names=patients_from_names)


def _folders(root: Path, source: Source) -> tuple[str, ...]:
    """Return the folders between the root and an input. Patches beside a class's slides are one more bag of it."""
    parts = source.path.relative_to(root).parts
    return parts if source.kind == "patches" and len(parts) == 1 else parts[:-1]


def _with_patients(samples: list[Sample], subfolders: list[str | None], cases: list[str | None]) -> list[Sample]:
    """Take the subfolders of the classes for patients, unless they are too few or too full for that.

    One patient may have several accession numbers. But a barcode is the patient, and a case is never torn in two.
    """
    sizes = Counter(filter(None, subfolders))
    if max(sizes.values(), default=0) < 2 or sizes.total() > MOST_SLIDES_PER_PATIENT * len(sizes):
        return samples
    spread = Counter(case for case, _ in set(zip(cases, subfolders, strict=True)))
    grouped = [
        sample
        if case and (spread[case] > 1 or ARCHIVE_PATIENT.search(sample.source.name))
        else replace(sample, patient=folder)
        for sample, folder, case in zip(samples, subfolders, cases, strict=True)
    ]
    pairs = {(label_key(m.label), m.patient or case or m.source) for m, case in zip(grouped, cases, strict=True)}
    patients = Counter(label for label, _ in pairs if not is_missing(label))
    return grouped if min(patients.values(), default=0) >= MIN_PER_CLASS else samples
