"""What training reports besides the model. None of it goes in the model file."""

from dataclasses import dataclass
from pathlib import Path

from slidelight.cohorts.cohort import Cohort
from slidelight.cohorts.problems import Problem
from slidelight.core.errors import FileError
from slidelight.models.model import Model
from slidelight.tasks.task import HeldOutScores
from slidelight.training.scored_slides import ScoredSlide


@dataclass(frozen=True)
class Epoch:
    """A progress detail. Folds and epochs count from 1."""

    fold: int
    folds: int
    epoch: int
    epochs: int
    loss: float
    validation_loss: float
    auc: float | None
    """On the fold's validation slides. None if they are all of one class."""


@dataclass(frozen=True)
class Fitted:
    model: Model
    held_out: tuple[ScoredSlide, ...]
    problems: tuple[Problem, ...]
    """What only the slides' features could show."""
    scores: tuple[HeldOutScores, ...] = ()
    """Of the folds' slides, for averaging this model with others."""
    test_scores: tuple[HeldOutScores, ...] = ()
    for_small_lesions: "Fitted | None" = None
    """A rival on the same features and folds, where the cohort could need one."""


@dataclass(frozen=True)
class Training:
    model: Model
    path: Path
    failures: tuple[FileError, ...]
    """The slides that were left out."""
    held_out: tuple[ScoredSlide, ...]
    """The slides that the model's figures come from."""
    problems: tuple[Problem, ...]
    """What the cohort check found."""
    cohort: Cohort
    """As it was used."""
    folds: tuple[int | None, ...] = ()
    """For each of its samples, the fold from 1 that held it out. None for a slide in no fold."""
