"""What a model said of each labelled slide. These name the slides, so they never go into a model file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from slidelight.bags.sources import Kind, Source
from slidelight.cohorts.cohort import Sample
from slidelight.core.text import without_folder
from slidelight.tasks.prediction import Prediction


@dataclass(frozen=True, kw_only=True)
class ScoredSlide(Prediction):
    name: str
    path: Path
    kind: Kind
    label: str
    patient: str | None
    site: str | None
    fold: int | None = None
    """That which held it out, from 1. None for a slide that no fold trained on."""
    error: str | None = None
    group: int | None = None
    """What the intervals resample it with: its patient, its site or its look-alikes."""
    rivals: dict[str, Prediction] = field(default_factory=dict)
    """What the "baseline" said of it and, with covariates, the "clinical" columns and the "image" alone."""
    of_patient: Prediction | None = None
    """On one slide of each patient, where some have several: the answer that the figures by patient count."""
    patient_label: str | None = None

    @classmethod
    def of(
        cls, sample: Sample, prediction: Prediction, fold: int | None = None, error: str | None = None
    ) -> "ScoredSlide":
        source = sample.source
        return cls(
            **prediction.prediction_fields(),
            name=source.name,
            path=source.path.absolute(),
            kind=source.kind,
            label=sample.label,
            patient=sample.patient,
            site=sample.site,
            fold=fold,
            error=error and without_folder(error, source.path),
        )

    @property
    def source(self) -> Source:
        return Source(self.name, self.path, self.kind)

    def plain(self) -> dict[str, Any]:
        return {
            "slide": self.name,
            "patient": self.patient,
            "label": self.label,
            "fold": self.fold,
            **super().plain(),
            "uncertain": self.uncertain,
            "error": self.error,
        }


def worst_mistakes(slides: Iterable[ScoredSlide]) -> list[ScoredSlide]:
    """Return the slides that were called wrongly, those whose true class seemed least likely first."""
    wrong = (slide for slide in slides if slide.probabilities and slide.prediction not in (None, slide.label))
    return sorted(wrong, key=lambda slide: slide.probabilities[slide.label])
