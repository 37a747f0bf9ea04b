"""A cohort whose labels and patients are being edited. No edit touches a file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import Cohort, Sample, label_key, negative_among
from slidelight.core.outputs import Guard
from slidelight.core.tables import LABELS, write_table

Changes = dict[str, tuple[str | None, str | None]]
"""What the files said and what the user made of it, by each slide's path within the cohort."""


@dataclass(frozen=True)
class Edits:
    """How a draft differs from its files, in a form that can be stored and made again."""

    labels: Changes = field(default_factory=dict)
    patients: Changes = field(default_factory=dict)
    classes: tuple[str, ...] = ()
    negative: tuple[str | None, str | None] | None = None
    """The negative class that the files gave, and the one that the user chose."""


@dataclass(frozen=True)
class Draft:
    original: Cohort
    labels: Mapping[Source, str | None]
    """None for a slide that is left out."""
    classes: tuple[str, ...]
    """An emptied class stays here, so that slides can be moved back."""
    negative: str | None
    patients: Mapping[Source, str] = field(default_factory=dict)
    """Only those that the user has given."""

    @classmethod
    def of(cls, cohort: Cohort) -> "Draft":
        labels: dict[Source, str | None] = {sample.source: sample.label for sample in cohort.samples}
        labels |= {sample.source: None for samples in cohort.left_out.values() for sample in samples}
        return cls(cohort, labels, cohort.classes, cohort.negative)

    def patient_of_each(self) -> dict[Source, str | None]:
        return {sample.source: self.patients.get(sample.source, sample.patient) for sample in self._everyone()}

    def joined(self, sources: Iterable[Source], patient: str) -> "Draft":
        """Put slides with one patient, who may be a new one."""
        return replace(self, patients={**self.patients, **dict.fromkeys(sources, " ".join(patient.split()))})

    def parted(self, sources: Iterable[Source]) -> "Draft":
        """Give each of these slides a patient of its own."""
        return replace(self, patients={**self.patients, **{source: f"patient of {source.name}" for source in sources}})

    def moved(self, sources: Iterable[Source], label: str | None) -> "Draft":
        """Move slides to a class, which may be a new one, or out of the cohort."""
        label = label and self._spelled(label)
        classes = self.classes if label is None or label in self.classes else (*self.classes, label)
        return replace(self, labels={**self.labels, **dict.fromkeys(sources, label)}, classes=classes)

    def restored(self, sources: Iterable[Source]) -> "Draft":
        """Give slides the labels that the files gave them."""
        fresh = Draft.of(self.original).labels
        return replace(self, labels={**self.labels, **{source: fresh[source] for source in sources}})

    def renamed(self, old: str, new: str) -> "Draft":
        """Rename a class. Giving it another's name merges the two. With no negative class, "normal" becomes it."""
        merging = self._spelled(new) != old and self._spelled(new) in self.classes
        new = self._spelled(new) if merging else " ".join(new.split())
        negative = self.negative if self.negative != old else None if merging else new
        return replace(
            self,
            labels={source: new if label == old else label for source, label in self.labels.items()},
            classes=tuple(new if name == old else name for name in self.classes if not (merging and name == old)),
            negative=negative or negative_among(self.original.path, [new], None),
        )

    def edits(self, earlier: Edits) -> Edits:
        """Return the user's changes, with the `earlier` ones to slides that are away at present."""
        fresh, present = Draft.of(self.original), set(map(self._key, self.labels))

        def changes(before: Mapping[Source, str | None], after: Mapping[Source, str | None], old: Changes) -> Changes:
            away = {key: change for key, change in old.items() if key not in present}
            return away | {self._key(s): (before[s], value) for s, value in after.items() if value != before[s]}

        labels = changes(fresh.labels, self.labels, earlier.labels)
        patients = changes(fresh.patient_of_each(), self.patients, earlier.patients)
        negative = None if self.negative == fresh.negative else (fresh.negative, self.negative)
        return Edits(labels, patients, self.classes if labels or self._is_reordered else (), negative)

    def with_edits(self, edits: Edits) -> "Draft":
        """Make earlier changes again. A label that has since been corrected in the files stays as it is there."""
        labels, patients = dict(self.labels), dict(self.patients)
        for source, label in self.labels.items():
            # With no classes, a change can only leave a slide out, which holds whichever value is the event.
            if (change := edits.labels.get(self._key(source))) and (change[0] == label or not self.classes):
                labels[source] = change[1]
            if (change := edits.patients.get(self._key(source))) and change[1]:
                patients[source] = change[1]
        used = set(labels.values())
        remaining = (name for name in self.classes if name in used or not edits.classes)
        classes = tuple(dict.fromkeys(filter(None, (*edits.classes, *remaining, *labels.values()))))
        classes = classes if self.classes else ()
        negative = edits.negative[1] if edits.negative and edits.negative[1] in (*classes, None) else self.negative
        return replace(self, labels=labels, classes=classes, negative=negative, patients=patients)

    def cohort(self) -> Cohort:
        patients = self.patient_of_each()
        samples = tuple(
            replace(sample, label=label, patient=patients[sample.source])
            for sample in self._everyone()
            if (label := self.labels[sample.source]) is not None
        )
        out = {
            cause: tuple(sample for sample in left if self.labels[sample.source] is None)
            for cause, left in self.original.left_out.items()
        }
        if by_hand := tuple(sample for sample in self.original.samples if self.labels[sample.source] is None):
            out["by_hand"] = by_hand
        used = {sample.label for sample in samples}
        origins = self.original.patients_from + (("changes you made",) if self.patients else ())
        edited = replace(self.original, samples=samples, patients_from=origins).leaving_out(out)
        edited = edited.with_classes(
            filter(used.__contains__, self.classes), self.negative if self.negative in used else None
        )
        is_as_read = (edited.samples, edited.task) == (self.original.samples, self.original.task)
        return edited if is_as_read else replace(edited, labelling=None)

    def save(self, path: Path) -> None:
        """Write a label table that gives this cohort again."""
        write_table(
            path,
            ["slide", "label", "patient", "site", "split"],
            ([m.source.name, m.label, m.patient, m.site, m.split] for m in self.cohort().samples),
            Guard.of(*self.original.tables, *(source.path for source in self.labels), overwrite=True),
            LABELS,
        )

    @property
    def _is_reordered(self) -> bool:
        return self.original.task.kind == "ordinal" and self.classes != self.original.classes

    def _everyone(self) -> list[Sample]:
        return [*self.original.samples, *(sample for left in self.original.left_out.values() for sample in left)]

    def _key(self, source: Source) -> str:
        return source.path.relative_to(self.original.path).as_posix()

    def _spelled(self, label: str) -> str:
        return next((name for name in self.classes if label_key(name) == label_key(label)), " ".join(label.split()))
