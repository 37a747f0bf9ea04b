"""The 95% intervals of figures that are no counts of slides, from their values in each resample."""

from collections.abc import Mapping

import numpy as np

from slidelight.core.geometry import Reals
from slidelight.tasks.bootstrap import (
    MIN_FREEDOM,
    TAIL,
    Resampling,
    cross_validation_inflation,
    effective_cases,
    estimate,
    resampled,
)
from slidelight.tasks.metrics import Estimate
from slidelight.tasks.scored.ranks import Weighted

MOST_CASES_EACH = 10
"""However near to perfect a correlation is, a patient counts as no more independent cases than this."""


class Intervals:
    """Resamples some figures of one set of slides. One of them is "concordance"."""

    def __init__(self, figures: Mapping[str, Weighted], resampling: Resampling) -> None:
        groups = resampling.patients if resampling.groups is None else resampling.groups
        self._values = resampled(
            lambda weights: {k: own(weights) for k, own in figures.items()}, groups, resampling.seed
        )
        self._groups, self.patients = len(np.unique(groups)), len(np.unique(resampling.patients))
        concordance = float(np.nan_to_num(self._values["concordance"][0], nan=1))
        self.inflation = cross_validation_inflation(concordance) if resampling.cross_validated else 1

    def share(self, name: str, most_cases: float) -> Estimate | None:
        """Of a figure from 0 to 1."""
        return self._share(self._values[name], most_cases)

    def correlation(self, name: str) -> Estimate | None:
        """Of a figure from -1 to 1."""
        values = self._values[name]
        own = self._share((1 + values) / 2, self.patients / max(1 - values[0] ** 2, 1 / MOST_CASES_EACH))
        return own and Estimate(
            value=values[0], low=min(2 * own.low - 1, values[0]), high=max(2 * own.high - 1, values[0])
        )

    def size(self, name: str) -> Estimate:
        """Of a figure above 0, such as an error."""
        from scipy.special import stdtrit

        values = self._values[name]
        deviation = values.std() * np.sqrt(self._groups / max(self._groups - 1, 1)) / max(values[0], 1e-300)
        factor = np.exp(-stdtrit(max(self._groups - 1, MIN_FREEDOM), TAIL) * deviation)
        return Estimate(value=values[0], low=values[0] / factor, high=values[0] * factor)

    def _share(self, values: Reals, most_cases: float) -> Estimate | None:
        if np.isnan(values[0]):
            return None
        cases = min(most_cases, effective_cases(values, self._groups, self.patients) or most_cases)
        return estimate(float(values[0].clip(0, 1)), cases / self.inflation, is_count=False)
