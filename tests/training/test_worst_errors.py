from pathlib import Path

from slidelight.tasks.numeric.ordinal import Ordinal
from slidelight.tasks.numeric.regression import Regression
from slidelight.tasks.prediction import Status
from slidelight.tasks.survival.task import Survival
from slidelight.training.scored_slides import ScoredSlide
from slidelight.training.worst_errors import worst_errors


def slide(label, prediction, **numbers):
    return ScoredSlide(
        Status.OK,
        prediction,
        name=label,
        path=Path(label),
        kind="slide",
        label=label,
        patient=None,
        site=None,
        **numbers,
    )


def worst(task, *slides):
    return [own.label for own in worst_errors(task, slides)]


def test_a_short_follow_up_is_no_error_but_an_early_event_at_low_risk_and_a_long_life_at_high_risk_are():
    risks = {"1": -3, "2+": -2.5, "3": 2, "4": 1, "5": 0.5, "6": -0.5, "7": -1, "8": -2, "9+": 3, "1+": 2.5}
    slides = [slide(label, f"{'higher' if risk > 0 else 'lower'} risk", risk=risk) for label, risk in risks.items()]
    assert sorted(worst(Survival(), *slides, slide("10", None))) == ["1", "9+"]


def test_numbers_outside_their_range_and_wrong_grades_come_furthest_first():
    numbers = (slide(label, "5", value=5, interval=(4, 6)) for label in ("5.5", "7", "1"))
    assert worst(Regression(), *numbers) == ["1", "7"]
    assert worst(Ordinal(classes=("a", "b", "c")), *(slide(label, "a", value=0.2) for label in "abc")) == ["c", "b"]
