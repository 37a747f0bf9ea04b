"""How often a call is right where the finding is as common as the user says."""

import math

from slidelight.core.errors import UsageError
from slidelight.tasks.metrics import Estimate


def require_prevalence(prevalence: float | None) -> None:
    if prevalence is not None and not 0 < prevalence < 1:
        raise UsageError(f"The prevalence must be above 0 and below 1, as in 0.05 for 5%, not {prevalence:g}.")


def predictive_value(sensitivity: Estimate, specificity: Estimate, prevalence: float) -> Estimate | None:
    """Return the share of positive calls that are right, or None if there is no such call.

    The interval is built from those of the two rates, so it allows for patients and sites as they do.
    """
    false = Estimate(value=1 - specificity.value, low=1 - specificity.high, high=1 - specificity.low)
    if not sensitivity.value + false.value > 0:
        return None

    def right(found: float, mistaken: float) -> float:
        return prevalence * found / (prevalence * found + (1 - prevalence) * mistaken)

    return Estimate(
        value=right(sensitivity.value, false.value),
        low=right(_lowest_ratio(sensitivity, false), 1),
        high=right(1, _lowest_ratio(false, sensitivity)),
    )


def _lowest_ratio(above: Estimate, below: Estimate) -> float:
    """Return the lower limit of the ratio of two independent rates, by Donner and Zou's recovery of their variances."""
    product = above.value * below.value
    upper, lower = above.low * (2 * above.value - above.low), below.high * (2 * below.value - below.high)
    return upper / (product + math.sqrt(max(product**2 - upper * lower, 0))) if upper > 0 else 0
