"""Ridge regression whose penalty is chosen by leaving out one slide at a time."""

import numpy as np

from slidelight.core.geometry import Reals

PENALTIES_PER_FEATURE = np.logspace(-2, 3, 16)


def ridge(features: Reals, values: Reals) -> tuple[Reals, float]:
    """Return the weights and the penalty, for standardised features."""
    from sklearn.linear_model import RidgeCV

    fitted = RidgeCV(PENALTIES_PER_FEATURE * features.shape[1]).fit(features, values)
    return fitted.coef_, float(fitted.alpha_)
