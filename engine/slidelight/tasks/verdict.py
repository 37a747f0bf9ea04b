"""How far a model can be trusted, in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from slidelight.tasks.metrics import Skill
from slidelight.tasks.prediction import Doubt

CHANCE = 0.5
USEFUL_AUC = 0.7
FEW_PATIENTS = 10
"""Of the smallest class."""


class Rating(StrEnum):
    UNTESTED = "not tested"
    CHANCE = "no better than chance"
    TOO_FEW = "too few patients to tell"
    TOO_FEW_SITES = "too few sites to tell"
    CONFOUNDED = "may not have learnt from the tissue"
    WEAK = "better than chance, but often wrong"
    EARLY = "promising, but tested on few patients"
    FAIR = "tells the classes apart fairly well"
    STRONG = "tells the classes apart well"
    FAIR_ORDER = "ranks patients fairly well"
    STRONG_ORDER = "ranks patients well"


@dataclass(frozen=True)
class Verdict:
    rating: Rating
    reason: str

    @property
    def headline(self) -> str:
        return self.rating.capitalize()

    @property
    def makes_calls(self) -> bool:
        """False where the model was tested, and could not be told from guessing."""
        return self.rating not in (Rating.CHANCE, Rating.TOO_FEW, Rating.TOO_FEW_SITES)

    @property
    def doubt(self) -> Doubt | None:
        """Why every one of the model's calls is uncertain, if they are."""
        return None if self.makes_calls else Doubt.CHANCE if self.rating == Rating.CHANCE else Doubt.UNPROVEN

    @property
    def is_unfavourable(self) -> bool:
        return not self.makes_calls or self.rating in (Rating.CONFOUNDED, Rating.WEAK)

    def __str__(self) -> str:
        return f"{self.headline}. {self.reason}"


def verdict_on(
    skill: Skill | None,
    confounders: Sequence[str] = (),
    split_by: str | None = None,
    *,
    passed_before: bool = False,
) -> Verdict:
    """Judge by the interval of the AUC, or of its like.

    A test that is too small to tell does not overturn one that the model `passed_before`.
    """
    if skill is None:
        return Verdict(Rating.UNTESTED, "Test it on labelled slides of your own before you rely on it.")
    auc, right, few = skill.concordance, skill.in_words, skill.fewest_patients < FEW_PATIENTS
    if split_by == "likeness":
        right += " Its slides’ patients are unknown, so it may do worse on new patients."
    if auc.low <= CHANCE and auc.value < (0.6 if few else USEFUL_AUC):
        return Verdict(Rating.CHANCE, f"{right} It makes no confident calls.")
    if auc.low <= CHANCE and not passed_before:
        rating, more = (
            (Rating.TOO_FEW_SITES, "sites") if split_by == "site" and not few else (Rating.TOO_FEW, "patients")
        )
        return Verdict(rating, f"{right} That could be luck, so it makes no confident calls. Add {more}.")
    if confounders:
        facts = " or the ".join(confounders)
        return Verdict(
            Rating.CONFOUNDED,
            f"The {facts} alone gives the {'answer' if skill.is_of_order else 'class'} away, and its test could not "
            "separate the two. Its figures may be far too high.",
        )
    if auc.value < USEFUL_AUC:
        return Verdict(Rating.WEAK, right)
    fair, strong = (Rating.FAIR_ORDER, Rating.STRONG_ORDER) if skill.is_of_order else (Rating.FAIR, Rating.STRONG)
    return Verdict(Rating.EARLY if few or auc.low <= CHANCE else strong if skill.is_strong else fair, right)
