"""Which slides to explore, and which part of the model may speak of each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from slidelight.cohorts.cohort import Sample, label_key
from slidelight.core.aliases import is_among, resolved
from slidelight.learnt.exploration import ExploredSlide
from slidelight.models.model import Model
from slidelight.reviews.locations import location_of, note_location
from slidelight.training.cohort_record import PlacedSample
from slidelight.training.kept_studies import kept_study
from slidelight.training.model_library import held_out_of

MOST_SLIDES = 2000
T = TypeVar("T")


def sampled(slides: Sequence[T], seed: int) -> list[T]:
    chosen = np.random.default_rng(seed).permutation(len(slides))[:MOST_SLIDES]
    return [slides[number] for number in sorted(chosen)]


def placed(model: Model, recorded: Sequence[PlacedSample], found: Sequence[Sample]) -> list[ExploredSlide]:
    """Give each slide what training knew of it. Those that were `found` have their fingerprints, unless they are gone.

    A new slide of a training patient takes that patient's fold. A second copy of a scan is left out. Where a
    training slide has moved to is noted, so that it need be found only once.
    """
    by_scan = {_key(own.sample): own for own in recorded}
    by_patient = {label_key(own.sample.patient): own for own in recorded if own.sample.patient}
    answers = {(slide.name, slide.path): slide.without_tiles() for slide in held_out_of(model)}
    study, learnt = kept_study(model.identity), model.card.learnt_from
    columns = {member.name: member.columns for member in study.members} if study else {}
    slides: dict[str, ExploredSlide] = {}
    for sample in found:
        place, answer = by_scan.get(_key(sample)) or by_scan.get(_key(replace(sample, fingerprint=""))), None
        if place:
            old = place.sample
            if sample.source.kind != "features" and sample.source.path.absolute() != old.source.path:
                note_location(sample.fingerprint, sample.source)
            answer = answers.get((old.source.name, old.source.path))
            sample = replace(
                sample,
                label=sample.label or old.label,
                patient=old.patient or sample.patient,
                site=sample.site or old.site,
                feature_files=old.feature_files,
                columns=sample.columns or columns.get(old.source.name, {}),
            )
        place = place or by_patient.get(label_key(sample.patient or ""))
        fold = place.fold if place else None
        is_learnt = fold is None and is_among((place.sample if place else sample).fingerprint, learnt)
        slides.setdefault(_key(sample), ExploredSlide(replace(sample, lesion=None), fold, is_learnt, answer))
    return list(slides.values())


def located(slide: ExploredSlide, *, is_there: bool) -> ExploredSlide:
    """Find a slide's pixels. One that has moved, or a feature file's, is known by where it was last opened."""
    sample = slide.sample
    source = sample.source if is_there else None
    if sample.fingerprint and (source is None or source.kind == "features"):
        opened = location_of(sample.fingerprint)
        if opened and opened.kind != "features" and opened.path != sample.source.path:
            return replace(slide, image=opened)
    return replace(slide, image=source if source and source.kind != "features" else None)


def _key(sample: Sample) -> str:
    """An earlier release recorded no fingerprints."""
    return resolved(sample.fingerprint) if sample.fingerprint else str(sample.source.path.absolute())
