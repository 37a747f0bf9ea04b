"""Patients' answers among those of their slides."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from slidelight.cohorts.cohort import label_key
from slidelight.core.geometry import Indices
from slidelight.core.groups import grouped
from slidelight.tasks.task import Task
from slidelight.training.scored_slides import ScoredSlide

T = TypeVar("T", bound=Task)


def headline_slides(slides: Sequence[ScoredSlide], per_patient: bool) -> list[ScoredSlide]:
    """Return what the headline figures count: each slide or, where it carries its patient's answer, one for each."""
    keys = ((label_key(own.patient), own.label) if per_patient and own.patient else own.name for own in slides)
    return [own[0] for own in grouped(zip(keys, slides, strict=True)).values()]


def with_patient_answers(slides: Sequence[ScoredSlide], tasks: Sequence[T], patients: Indices) -> list[ScoredSlide]:
    """Give each patient's first slide the answer and the label that the figures by patient count."""
    answered, targets = list(slides), tasks[0].targets([slide.label for slide in slides])
    if len(set(patients.tolist())) < len(slides):
        for rows, target, answer in tasks[0].by_patient(targets, slides, tasks, patients):
            label = next((slides[row].label for row in rows if (targets[row] == target).all()), str(target))
            answered[rows[0]] = replace(slides[rows[0]], of_patient=answer, patient_label=label)
    return answered
