"""Slides with labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from slidelight.bags.sources import Source
from slidelight.cohorts.cases import TCGA_BARCODE, cases_of, is_normal_tissue
from slidelight.cohorts.missing import is_missing
from slidelight.cohorts.problems import Problem, Severity, warning
from slidelight.core.errors import CohortError, UsageError
from slidelight.core.text import counted, listed
from slidelight.tasks.classification.task import Classification
from slidelight.tasks.kinds import AnyTask
from slidelight.tasks.task import Targets

if TYPE_CHECKING:
    from shapely import Geometry

    from slidelight.cohorts.labelling import Labelling

MIN_PER_CLASS = 3
"""Patients: one to fit, one to choose an epoch or a threshold, and one to score."""
NEGATIVE_WORDS = (
    *("normal", "normal tissue", "negative", "neg", "benign", "healthy", "control"),
    *("no tumor", "no tumour", "non tumor", "non tumour", "nontumor", "nontumour", "no cancer", "non cancer"),
)
NEGATIVE_NAMES = (*NEGATIVE_WORDS, "no", "false", "absent", "none", "0", "0.0")


@dataclass(frozen=True)
class Sample:
    """One labelled slide."""

    source: Source
    label: str
    """A class or a number. In survival it is the time, followed by + where that is censored."""
    patient: str | None = None
    """None exactly when the patient is not known."""
    site: str | None = None
    split: str | None = None
    """The user's own split, if any: train, validation, test or the name of a fold."""
    fingerprint: str = field(default="", compare=False)
    """Known once the slide has been checked."""
    feature_files: tuple[Path, ...] = field(default=(), compare=False)
    """One for each scale, once the slide has been embedded."""
    lesion: "Geometry | None" = field(default=None, compare=False)
    """All the tissue that shows its label, in level-0 pixels, where outlines say. It is empty on a negative slide."""
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The cells of its row in the table, by their titles."""


@dataclass(frozen=True)
class Columns:
    """How a table was read."""

    examples: dict[str, str]
    """A few values of each column, by its title."""
    chosen: dict[str, str]
    """The title of the column for each role, such as "slide" or "label"."""
    target: str = ""


@dataclass(frozen=True)
class Cohort:
    path: Path
    samples: tuple[Sample, ...]
    task: AnyTask
    problems: tuple[Problem, ...] = ()
    """What was wrong with the folders or the table. The slides concerned are not samples."""
    columns: Columns | None = None
    tables: tuple[Path, ...] = ()
    """The table of labels, then any table of slides."""
    patients_from: tuple[str, ...] = ()
    """Where the patients come from: any of "table", "folders", "names" and, in the window, "changes you made"."""
    left_out: Mapping[str, tuple[Sample, ...]] = field(default_factory=dict)
    """The slides with "no_label", and those of "normal_tissue" that have only their patient's label."""
    per_patient: bool = False
    """The labels are the patients', so each patient's slides are one bag."""
    covariates: tuple[str, ...] = ()
    """The titles of the columns that join the image."""
    labelling: "Labelling | None" = None
    """How it was read. None once its labels have been edited."""
    unlisted: tuple[str, ...] = ()
    """The slides that the table has no row for."""
    absent: tuple[str, ...] = ()
    """What the table names that is no slide here."""

    @classmethod
    def of(
        cls,
        path: Path,
        samples: Iterable[Sample],
        negative: str | None = None,
        problems: Iterable[Problem] = (),
        merges: Mapping[str, str] | None = None,
        *,
        tables: tuple[Path, ...] = (),
        patients_from_names: bool = True,
    ) -> "Cohort":
        """Give each class one spelling, its commonest, and rename the labels in `merges` (old to new).

        A label such as `Unknown` is no label, unless `merges` or `negative` names it.
        """
        given, merges = list(samples), merges or {}
        everyone = identified(given, patients_from_names=patients_from_names)
        origins = {
            "table" if tables else "folders": any(sample.patient for sample in given),
            "names": any(before.patient != after.patient for before, after in zip(given, everyone, strict=True)),
        }
        wanted = set(map(label_key, filter(None, (*merges, negative))))
        missing = {label for label in {m.label for m in given} if is_missing(label) and label_key(label) not in wanted}
        unlabelled = tuple(sample for sample in everyone if sample.label in missing)
        samples = _merged(path, [sample for sample in everyone if sample.label not in missing], merges)
        by_key: dict[str, str] = {}
        for spelling, _ in Counter(" ".join(sample.label.split()) for sample in samples).most_common():
            by_key.setdefault(label_key(spelling), spelling)
        negative = negative_among(path, by_key.values(), negative)
        spelled = tuple(replace(sample, label=by_key[label_key(sample.label)]) for sample in samples)
        normal = _normal_among_tumours(spelled)
        return cls(
            path,
            tuple(sample for sample in spelled if sample not in normal),
            _classification(by_key.values(), negative),
            tuple(problems),
            patients_from=tuple(origin for origin, used in origins.items() if used),
            tables=tables,
        ).leaving_out({"no_label": unlabelled, "normal_tissue": tuple(normal)})

    def leaving_out(self, left_out: Mapping[str, tuple[Sample, ...]]) -> "Cohort":
        """Replace the slides that are left out, and the warnings that count them."""
        outdated = list(_left_out_warnings(self.left_out, self.tables))
        kept = (problem for problem in self.problems if problem not in outdated)
        return replace(self, left_out=left_out, problems=(*_left_out_warnings(left_out, self.tables), *kept))

    @property
    def outlined(self) -> int:
        """How many slides have a lesion outlined."""
        return sum(bool(own.lesion and own.lesion.area) for own in self.samples)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.task.classes

    @property
    def negative(self) -> str | None:
        return self.task.negative

    @property
    def targets(self) -> Targets:
        return self.task.targets([sample.label for sample in self.samples])

    @property
    def stratum_names(self) -> list[str]:
        """Each sample's class or, with none, its band of values or times."""
        return self.task.stratum_names(self.targets)

    def with_classes(self, classes: Iterable[str], negative: str | None) -> "Cohort":
        """Ordered classes stay in the order given."""
        if self.task.kind == "classification":
            return replace(self, task=_classification(classes, negative, self.task.target))
        update = {"classes": (kept := tuple(classes)), "negative": negative if kept[:1] == (negative,) else None}
        return replace(self, task=self.task.model_copy(update=update)) if self.task.kind == "ordinal" else self

    def require_sound(self) -> None:
        if fatal := [problem.message for problem in self.problems if problem.severity == Severity.FATAL]:
            raise CohortError("\n".join(fatal))

    def require_trainable(self) -> None:
        """Refuse what the labels alone show. `check_cohort` also reads the slides."""
        self.require_sound()
        patients = set(
            zip(
                self.stratum_names, (label_key(m.patient) if m.patient else m.source for m in self.samples), strict=True
            )
        )
        if shortage := self.shortage(Counter(label for label, _ in patients)):
            raise CohortError(shortage)

    def shortage(self, patients: Mapping[str, int]) -> str | None:
        """Say why this many patients in each class are too few to train on, if they are."""
        if not self.classes and not patients:
            return f"{self.path}: every slide is left out."
        if not self.classes:
            if len(patients) > 1 and min(patients.values()) >= MIN_PER_CLASS:
                return None
            counts = listed(f"{name} {count:,}" for name, count in sorted(patients.items()))
            events = f", {MIN_PER_CLASS} of them with the event" * (self.task.kind == "survival")
            return (
                f"{self.path}: too few usable slides to learn {self.task.question}. It needs {2 * MIN_PER_CLASS} or "
                f"more patients{events}, and has: {counts}."
            )
        if len(self.classes) < 2:
            return (
                f'{self.path}: it has only one class, "{self.classes[0]}". Training needs at least two: put each '
                "class's slides in a subfolder of its own, or give a table of labels."
            )
        small = [f'"{c}" has {patients.get(c, 0)}' for c in self.classes if patients.get(c, 0) < MIN_PER_CLASS]
        if not small:
            return None
        return (
            f"{self.path}: too few usable slides. Each class needs slides from {MIN_PER_CLASS} or more patients, and "
            f"{listed(small)}. Add slides, or merge a small class with another."
        )


def named_cases(samples: list[Sample], *, wanted: bool) -> list[str | None]:
    """Return the case that each slide's name gives, or none at all where the user has turned that off."""
    return cases_of([sample.source.name for sample in samples]) if wanted else [None] * len(samples)


def identified(samples: list[Sample], *, patients_from_names: bool = True) -> list[Sample]:
    """Fill in the patients and TCGA sites that the slides' names give, where the user gave none.

    A slide with no patient gets the patient of its case's other slides, if they have one.
    """
    cases = named_cases(samples, wanted=patients_from_names and not all(sample.patient for sample in samples))
    patients = {case: sample.patient for sample, case in zip(samples, cases, strict=True) if case and sample.patient}
    filled = []
    for sample, case in zip(samples, cases, strict=True):
        barcode = TCGA_BARCODE.search(sample.source.name)
        site = sample.site or (barcode["site"].upper() if barcode else None)
        filled.append(replace(sample, patient=sample.patient or (case and patients.get(case, case)), site=site))
    return filled


def label_key(label: str) -> str:
    """Return what two spellings of one class, patient or file name have in common."""
    return " ".join(unicodedata.normalize("NFKC", label).split()).casefold()


def negative_among(path: Path, classes: Iterable[str], negative: str | None) -> str | None:
    """Return the class that the user called negative or, if they named none, the one whose name says so."""
    by_key = {label_key(name): name for name in classes}
    if negative is not None:
        return by_key.get(label_key(negative)) or _no_such_class(path, negative, by_key.values())
    plain = {re.sub("[-_]", " ", key): name for key, name in by_key.items()}
    return next((plain[name] for name in NEGATIVE_NAMES if name in plain), None)


def _left_out_warnings(left_out: Mapping[str, tuple[Sample, ...]], tables: tuple[Path, ...]) -> Iterator[Problem]:
    if samples := left_out.get("no_label"):
        names = tuple(sample.source.name for sample in samples)
        where = f" in {tables[0].name}" if tables else ""
        message = f"{counted(len(names), 'slide')} left out, with no label{where}: {listed(names)}."
        if markers := sorted({sample.label for sample in samples} - {""}):
            shown = listed(f'"{marker}"' for marker in markers)
            message += f" {shown} {'is' if len(markers) == 1 else 'are'} taken to mean that the label is missing."
        caveat = f"{counted(len(names), 'slide')} had no label, and took no part in training or in the figures."
        yield warning(message, names, caveat)
    if names := tuple(sample.source.name for sample in left_out.get("normal_tissue", ())):
        message = (
            f"{counted(len(names), 'slide')} of normal tissue (TCGA samples 10 to 19) left out, since a patient's "
            f"label is that of their tumour: {listed(names)}. To use such a slide, label it as normal."
        )
        yield warning(message, names)


def _normal_among_tumours(samples: tuple[Sample, ...]) -> dict[Sample, None]:
    """Return, in order, the normal tissue in classes that are mostly tumours: the label came from the patient."""
    normal = {m: is_normal_tissue(m.source.name) for m in samples if TCGA_BARCODE.search(m.source.name)}
    counts = Counter((sample.label, is_normal) for sample, is_normal in normal.items())
    of_tumours = {
        label
        for label, _ in counts
        if counts[label, False] >= counts[label, True] and label_key(label) not in NEGATIVE_WORDS
    }
    return dict.fromkeys(sample for sample, is_normal in normal.items() if is_normal and sample.label in of_tumours)


def _classification(classes: Iterable[str], negative: str | None, target: str = "") -> Classification:
    """The classes are in order of name, with the negative one first."""
    ordered = sorted(classes, key=lambda name: (name != negative, label_key(name)))
    return Classification(classes=tuple(ordered), negative=negative, target=target)


def _merged(path: Path, samples: list[Sample], merges: Mapping[str, str]) -> list[Sample]:
    labels = {label_key(sample.label): sample.label.strip() for sample in samples}
    for old in merges:
        if label_key(old) not in labels:
            _no_such_class(path, old, labels.values())
    renamed = {label_key(old): new for old, new in merges.items()}
    for whole in filter(str.isdecimal, labels):  # A column of numbers with a gap in it is often saved as 1.0.
        renamed.setdefault(f"{whole}.0", renamed.get(whole, whole))
    return [replace(sample, label=renamed.get(label_key(sample.label), sample.label)) for sample in samples]


def _no_such_class(path: Path, name: str, classes: Iterable[str]) -> str:
    raise UsageError(f'{path}: there is no class "{name}". The classes are {", ".join(sorted(classes))}.')
