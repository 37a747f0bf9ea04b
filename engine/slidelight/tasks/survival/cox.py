"""Cox's proportional hazards, with Breslow's rule for tied times. Targets are rows of a time and an event."""

import numpy as np

from slidelight.core.geometry import Indices, Reals
from slidelight.mil.network import Array
from slidelight.tasks.scored.objective import LOGIT_SCALE, ScoreObjective, score_of
from slidelight.tasks.scored.ridge import ridge
from slidelight.tasks.scored.task import Cost
from slidelight.tasks.task import NetworkKind

MAX_LOG_HAZARD = 8


def partial_likelihood(targets: Reals) -> Cost:
    places, events = np.unique(targets[:, 0], return_inverse=True)[1], targets[:, 1]
    deaths = np.bincount(places, events)

    def cost(scores: Reals) -> tuple[float, Reals]:
        hazards = np.exp(scores := scores - scores.max()).clip(1e-300)
        at_risk = np.bincount(places, hazards)[::-1].cumsum()[::-1]
        return deaths @ np.log(at_risk) - events @ scores, hazards * np.cumsum(deaths / at_risk)[places] - events

    return cost


def expected_events(targets: Reals, times: Reals) -> Reals:
    """Return the Nelson-Aalen hazard of these patients, summed up to each of the `times`."""
    moments, places = np.unique(targets[:, 0], return_inverse=True)
    steps = np.bincount(places, targets[:, 1]) / np.bincount(places)[::-1].cumsum()[::-1]
    return np.asarray(np.pad(steps.cumsum(), (1, 0))[np.searchsorted(moments, times, "right")])


def ridge_cox(features: Reals, targets: Reals, penalty: float | None = None) -> Reals:
    """Return the weights. By default, the penalty is the one that suits a linear model of the martingale residuals."""
    from scipy.optimize import minimize

    if penalty is None:
        expected = expected_events(targets, targets[:, 0])
        penalty = ridge(features, targets[:, 1] - expected)[1] * max(expected.mean(), 1 / len(expected))
    cost = partial_likelihood(targets)

    def penalised(weights: Reals) -> tuple[float, Reals]:
        value, slopes = cost(features @ weights)
        return value + penalty * float(weights @ weights) / 2, slopes @ features + penalty * weights

    return np.asarray(minimize(penalised, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x)


class HazardLoss(ScoreObjective):
    """The full likelihood, with the training patients' own hazard as the baseline (LeBlanc and Crowley, 1992).

    Unlike the partial likelihood, it has a term for each patient alone, so a step may hold any number of bags.
    """

    def __init__(self, networks: NetworkKind, targets: Reals, train: Indices) -> None:
        expected = expected_events(targets[train], targets[:, 0])
        super().__init__(networks, targets[:, 1] - expected, expected, targets[:, 1])

    def loss(self, logits: Array, wanted: Array) -> Array:
        risks = LOGIT_SCALE * score_of(logits.float())
        capped = risks.clamp(max=MAX_LOG_HAZARD)
        return wanted[:, 1] * capped.exp() * (1 + risks - capped) - wanted[:, 2] * risks
