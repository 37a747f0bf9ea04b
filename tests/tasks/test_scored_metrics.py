"""The measures and fits of survival, numbers and grades, against other libraries'."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import cohen_kappa_score

from slidelight.mil.dsmil import DSMIL
from slidelight.tasks.bootstrap import Resampling
from slidelight.tasks.numeric.ordinal import Ordinal
from slidelight.tasks.numeric.regression import Regression
from slidelight.tasks.scored.ranks import correlation, weighted_kappa, weighted_spearman
from slidelight.tasks.survival.cox import expected_events, ridge_cox
from slidelight.tasks.survival.metrics import weighted_c_index
from slidelight.tasks.survival.task import Survival
from slidelight.tasks.task import HeldOutScores, NetworkKind, Operation

NETWORKS = NetworkKind(DSMIL)
pytestmark = pytest.mark.filterwarnings("ignore:Starting with pandas version 4")


def followed(count, seed=0, *, ties=False):
    """Return each patient's risk, and their time and event."""
    random = np.random.default_rng(seed)
    risks = random.normal(size=count)
    event, leaving = random.exponential(20 * np.exp(-risks)), random.exponential(30, count)
    times = np.minimum(event, leaving)
    return risks.round(1) if ties else risks, np.column_stack([times.round() if ties else times, event < leaving])


def calibrated(task, network, targets, baseline=None):
    logits = np.zeros((len(targets), 1, 2, 2))
    logits[:, 0, 0, 1], logits[:, 0, 1, 1] = network, 0 if baseline is None else baseline
    scores = [HeldOutScores(row, row, targets[row], row % 5, own) for row, own in enumerate(logits)]
    return task.calibrated(scores, NETWORKS, Operation())


def answers(task, network):
    return [task.predict(np.array([[[0, score], [0, 0]]]), NETWORKS) for score in network]


def measured(task, network, targets):
    resampling = Resampling(np.arange(len(targets)), None, False, False, 0)
    return task.measure(targets, answers(task, network), [task] * len(targets), resampling).patients


@pytest.mark.parametrize("seed", range(4))
def test_a_weight_counts_as_copies_in_every_measure_of_order(seed):
    from lifelines.utils import concordance_index

    risks, targets = followed(150, seed, ties=True)
    copies = np.random.default_rng(seed).poisson(1, 150)
    rows, weights, times = np.repeat(np.arange(150), copies), copies[:, None].astype(float), targets[:, 0]
    calls, grades = np.digitize(-risks, [-1, 0, 1]), np.digitize(times, [3, 10, 25])
    assert weighted_c_index(risks, targets)(weights) == pytest.approx(
        concordance_index(times[rows], -risks[rows], targets[rows, 1])
    )
    assert weighted_spearman(risks, times)(weights) == pytest.approx(spearmanr(risks[rows], times[rows])[0])
    assert correlation(risks[:, None], times[:, None], weights) == pytest.approx(pearsonr(risks[rows], times[rows])[0])
    assert weighted_kappa(calls, grades)(weights) == pytest.approx(
        cohen_kappa_score(calls[rows], grades[rows], weights="quadratic")
    )


def test_cox_models_and_the_summed_hazard_are_those_of_lifelines():
    from lifelines import CoxPHFitter, NelsonAalenFitter

    risks, targets = followed(200)
    features = np.column_stack([risks, np.random.default_rng(1).normal(size=200)])
    table = pd.DataFrame(np.column_stack([features, targets]), columns=["a", "b", "time", "event"])
    assert ridge_cox(features, targets, 0) == pytest.approx(CoxPHFitter().fit(table, "time", "event").params_, abs=1e-3)

    _, tied = followed(200, ties=True)
    hazard = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(*tied.T).cumulative_hazard_at_times([0, 5, 30.5])
    assert expected_events(tied, np.array([0, 5, 30.5])) == pytest.approx(hazard)


def test_risk_groups_have_the_curves_and_the_test_of_lifelines():
    from lifelines import KaplanMeierFitter
    from lifelines.statistics import logrank_test

    risks, targets = followed(60, ties=True)
    task = calibrated(Survival(), risks, targets)
    metrics, groups = measured(task, risks, targets), np.array([own.prediction for own in answers(task, risks)])
    for name, curve in metrics.curves.items():
        theirs = KaplanMeierFitter().fit(*targets[groups == name].T)
        assert curve.survival == pytest.approx(theirs.predict(list(curve.times)), abs=1e-4)
        assert curve.at_risk == tuple((targets[groups == name, 0] >= time).sum() for time in curve.times)
        low, high = theirs.confidence_interval_.asof(curve.times[20])
        assert (curve.low[20], curve.high[20]) == pytest.approx((low, high), abs=1e-3)
    lower, higher = (targets[groups == name] for name in ("lower risk", "higher risk"))
    assert lower[:, 0].mean() > higher[:, 0].mean()
    assert metrics.log_rank_p == pytest.approx(
        logrank_test(lower[:, 0], higher[:, 0], lower[:, 1], higher[:, 1]).p_value
    )


def test_a_risk_is_a_log_hazard_whatever_the_networks_scale():
    risks, targets = followed(2000)
    task = calibrated(Survival(), 7 * risks + 3, targets)
    assert [own.risk for own in answers(task, [3, 10])] == pytest.approx([0, 1], abs=0.1)


def test_nine_new_values_in_ten_lie_in_their_interval_and_a_share_stays_a_share():
    random = np.random.default_rng(0)
    scores = random.normal(size=3000)
    values = (0.6 + 0.15 * scores + 0.05 * random.standard_t(3, 3000)).clip(0, 1)
    task = calibrated(Regression(), scores[:600], values[:600])
    assert measured(task, scores[600:], values[600:]).coverage == pytest.approx(0.9, abs=0.03)
    assert [own.value for own in answers(task, [-50, 50])] == [0, 1]


def test_grades_have_the_probabilities_of_proportional_odds():
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    random = np.random.default_rng(0)
    scores = random.normal(size=600)
    grades = np.digitize(2 * scores + random.logistic(size=600), [-1.5, 0.5, 4]).astype(float)
    task = calibrated(Ordinal(classes=("I", "II", "III", "IV")), scores, grades)
    theirs = OrderedModel(grades, scores[:, None], distr="logit").fit(method="bfgs", disp=False).predict()
    ours = answers(task, scores)
    assert np.array([list(own.probabilities.values()) for own in ours]) == pytest.approx(theirs, abs=0.02)
    assert [own.value for own in ours] == pytest.approx(theirs @ np.arange(4), abs=0.03)
    assert sum(own.prediction == "IV" for own in ours) == (grades == 3).sum()


def test_a_score_that_knows_nothing_is_left_out_of_the_blend_and_never_turned_over():
    random = np.random.default_rng(0)
    values, noise = random.normal(size=(2, 300))
    network, baseline = calibrated(Regression(), values + 0.5 * random.normal(size=300), values, noise).blend
    assert network > 5 * baseline >= 0
    assert calibrated(Regression(), -values, values).blend[0] > 0


def test_a_useless_score_costs_a_small_survival_study_nothing():
    random = np.random.default_rng(0)
    risks, noise = random.normal(size=(2, 120))
    targets = np.column_stack([random.exponential(np.exp(-3 * risks)), np.ones(120)])
    useful, useless = calibrated(Survival(), risks, targets, noise).blend
    assert useful > 8 * useless
