"""Which slides taught a model, and which of its networks never saw each. It stays on this machine, since it names them.

It is kept under the model's weights, so a copy with another name or sensitivity finds it too.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import shapely
from pydantic import BaseModel, NonNegativeInt
from shapely.errors import GEOSException

from slidelight.bags.sources import Kind, Source
from slidelight.cohorts.cohort import Sample
from slidelight.core.errors import FileError
from slidelight.core.files import replacing, writing
from slidelight.core.home import data_folder
from slidelight.models.model import Model
from slidelight.tasks.task import HeldOutScores
from slidelight.training.scored_slides import ScoredSlide


@dataclass(frozen=True)
class PlacedSample:
    """A slide, and its place in a model's cross-validation."""

    sample: Sample
    """Its label is the cohort's, and empty where only reviews give one."""
    fold: int | None = None
    """The network, from 0, that never learnt from it or its patient. None if all may have, or if it is for testing."""
    is_test: bool = False
    """No network learns from it."""
    reviews: str = ""
    """A digest of any sign-off and marks that the model has learnt too."""

    @classmethod
    def of(cls, slide: ScoredSlide) -> "PlacedSample":
        sample = Sample(slide.source, slide.label, slide.patient, slide.site)
        return cls(sample, None if slide.fold is None else slide.fold - 1, slide.fold is None)


class _Row(BaseModel):
    name: str
    path: str
    kind: Kind
    slide_mpp: float | None
    label: str
    patient: str | None
    site: str | None
    fingerprint: str
    feature_files: list[str]
    lesion: str | None
    """Hexadecimal WKB."""
    fold: NonNegativeInt | None
    is_test: bool
    reviews: str = ""

    @classmethod
    def of(cls, placed: PlacedSample) -> "_Row":
        sample, source = placed.sample, placed.sample.source
        return cls(
            name=source.name,
            path=str(source.path.absolute()),
            kind=source.kind,
            slide_mpp=source.slide_mpp,
            label=sample.label,
            patient=sample.patient,
            site=sample.site,
            fingerprint=sample.fingerprint,
            feature_files=[str(file.absolute()) for file in sample.feature_files],
            lesion=None if sample.lesion is None else sample.lesion.wkb_hex,
            fold=placed.fold,
            is_test=placed.is_test,
            reviews=placed.reviews,
        )

    def placed(self) -> PlacedSample:
        sample = Sample(
            Source(self.name, Path(self.path), self.kind, self.slide_mpp),
            self.label,
            self.patient,
            self.site,
            fingerprint=self.fingerprint,
            feature_files=tuple(map(Path, self.feature_files)),
            lesion=shapely.from_wkb(self.lesion),
        )
        return PlacedSample(sample, self.fold, self.is_test, self.reviews)


class _Record(BaseModel):
    version: Literal[1] = 1
    slides: list[_Row]
    scored: list[ScoredSlide] = []


def weights_digest(model: Model) -> str:
    digest = hashlib.sha256()
    for name in sorted(model.tensors):
        digest.update(model.tensors[name].tobytes())
    return digest.hexdigest()[:32]


def placed_by(samples: Sequence[Sample], scores: Sequence[HeldOutScores]) -> list[PlacedSample]:
    """Place a cohort's samples by their cross-validation's scores. Those that have none were kept for testing."""
    folds = {one.slide: one.fold for one in scores}
    return [PlacedSample(sample, folds.get(slide), slide not in folds) for slide, sample in enumerate(samples)]


def record_cohort(model: Model, slides: Iterable[PlacedSample], scored: Iterable[ScoredSlide] = ()) -> None:
    """`scored` is what was said of the held-out slides. A home folder that is full must not cost the model itself."""
    record = _Record(slides=list(map(_Row.of, slides)), scored=list(scored))
    with suppress(FileError), replacing(_path(weights_digest(model)), private=True) as draft:
        draft.write_text(json.dumps(record.model_dump(), default=str))


def recorded_cohort(digest: str) -> list[PlacedSample]:
    """Return nothing for a model that was trained elsewhere, or before such records were kept."""
    with suppress(GEOSException):
        return [row.placed() for row in _read(digest).slides]
    return []


def recorded_scores(digest: str) -> list[ScoredSlide]:
    return _read(digest).scored


def forget_cohort(digest: str) -> None:
    with writing(path := _path(digest)):
        path.unlink(missing_ok=True)


def _read(digest: str) -> _Record:
    with suppress(OSError, FileError, ValueError):
        return _Record.model_validate(json.loads(_path(digest).read_bytes()))
    return _Record(slides=[])


def _path(digest: str) -> Path:
    return data_folder("training-slides") / f"{digest}.json"
