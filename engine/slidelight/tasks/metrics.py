"""What every task's metrics have in common. They name no slide or patient, so a model file may carry them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from pydantic import BaseModel

MIN_SITE_PATIENTS = 5
SMALL_SITES = f"with under {MIN_SITE_PATIENTS} patients, pooled"
BOTH = "Image and clinical columns"
ALONE = {"clinical": "Clinical columns alone", "image": "Image alone"}


class Estimate(BaseModel, frozen=True):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f}–{self.high:.3f})"


class Metrics(BaseModel, frozen=True):
    """Of one set of slides, or of patients."""

    TITLES: ClassVar[dict[str, str]]
    """Of the headline metrics, by field, the chief one first."""
    count: int

    def headlines(self) -> dict[str, Estimate | None]:
        return {key: getattr(self, key) for key in self.TITLES}

    @property
    def chief(self) -> Estimate | None:
        return next(iter(self.headlines().values()))

    @property
    def chief_title(self) -> str:
        return next(iter(self.TITLES.values()))

    @property
    def chief_text(self) -> str:
        """Such as "AUC 0.912"."""
        return f"{self.chief_title} {self.chief.value:.3f}" if self.chief else f"no {self.chief_title}"

    def plain(self) -> dict[str, object]:
        """Return the headline metrics as bare numbers, with their intervals under a key of their own."""
        headlines = self.headlines()
        values = {key: estimate and estimate.value for key, estimate in headlines.items()}
        intervals = {key: estimate and (estimate.low, estimate.high) for key, estimate in headlines.items()}
        return {"count": self.count, **values, "intervals": intervals}


@dataclass(frozen=True)
class Skill:
    """What a verdict goes by."""

    concordance: Estimate
    """The share of pairs that are put in the right order, as an AUC is. Guessing gives 0.5."""
    in_words: str
    is_strong: bool
    fewest_patients: int
    """Of any one kind, such as a class."""
    is_of_order: bool = False
    """The model puts patients in order, and not in classes."""


M = TypeVar("M", bound=Metrics)


class Breakdown(BaseModel, ABC, Generic[M], frozen=True):
    """A model's metrics by slide, by patient and by site."""

    slides: M
    patients: M
    sites: dict[str, M]
    """By slide, or by patient where the answers are the patients'. Empty unless there are two or more sites."""

    @property
    def site_sets(self) -> dict[str, Metrics]:
        return {f"{'Sites' if site == SMALL_SITES else 'Site'} {site}": own for site, own in self.sites.items()}

    def own_sets(self, *, per_patient: bool, with_covariates: bool) -> dict[str, Metrics]:
        """Return the figures by slide and, where that differs, by patient. With covariates, their titles say so."""
        of_slides, of_patients = (BOTH, f"{BOTH}, by patient") if with_covariates else ("Slides", "Patients")
        if per_patient:
            return {BOTH if with_covariates else of_patients: self.patients}
        return {of_slides: self.slides} | (
            {of_patients: self.patients} if self.patients.count != self.slides.count else {}
        )

    @property
    @abstractmethod
    def skill(self) -> Skill | None:
        """None where the slides are all of one kind."""
