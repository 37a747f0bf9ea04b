import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import norm

from slidelight.comparison.differences import holm
from slidelight.tasks.bootstrap import cross_validation_inflation, estimate, weighted_auc
from slidelight.tasks.classification.findings import calibration_line, net_benefit
from slidelight.tasks.classification.measuring import measure
from slidelight.tasks.classification.predictive_values import predictive_value
from slidelight.tasks.difference import difference_of, jackknifed
from slidelight.training.subgroups import groups_in


def between(first, second, positive, groups=None, inflation=1, repeats=1):
    groups = np.arange(len(positive)) if groups is None else groups
    figures = (jackknifed([weighted_auc(scores, positive)] * repeats, groups) for scores in (first, second))
    return difference_of(*figures, inflation)


def two_models(random, positive, gap=0.0):
    shared = 1.5 * positive + random.normal(size=len(positive))
    return shared + gap * positive + random.normal(size=len(positive)), shared + random.normal(size=len(positive))


def test_two_aucs_differ_as_by_delong():
    positive = np.arange(300) < 120
    scores = two_models(np.random.default_rng(0), positive, 0.3)
    wins = np.subtract(*((own[positive, None] > own[~positive]).astype(float) for own in scores))
    error = np.sqrt(wins.mean(axis=1).var(ddof=1) / 120 + wins.mean(axis=0).var(ddof=1) / 180)
    found = between(*scores, positive)
    assert found.value == pytest.approx(wins.mean())
    assert (found.high - found.low) / 2 == pytest.approx(1.96 * error, rel=0.02)
    assert found.p == pytest.approx(2 * norm.sf(abs(wins.mean()) / error), abs=0.01)


def test_one_true_null_in_twenty_is_rejected_and_a_real_gain_is_found():
    random, positive = np.random.default_rng(0), np.arange(100) < 40
    null, real = (
        [between(*two_models(random, positive, gap), positive).is_clear for _ in range(600)] for gap in (0, 1)
    )
    assert 0.03 < np.mean(null) < 0.07
    assert np.mean(real) > 0.7


def test_so_it_is_for_two_equally_good_cross_validated_models():
    random, positive, folds, rejected = np.random.default_rng(0), np.arange(80) % 2 == 0, np.arange(80) % 5, []

    def out_of_fold():
        features, scores = random.normal(size=(80, 20)) + 0.2 * positive[:, None], np.zeros(80)
        for own in (folds == fold for fold in range(5)):
            ends = features[~own & positive].mean(axis=0), features[~own & ~positive].mean(axis=0)
            scores[own] = (features[own] - np.mean(ends, axis=0)) @ np.subtract(*ends)
        return scores

    for _ in range(400):
        scores = out_of_fold(), out_of_fold()
        auc = np.mean([weighted_auc(own, positive)(np.ones((80, 1))) for own in scores])
        rejected.append(between(*scores, positive, inflation=cross_validation_inflation(auc)).is_clear)
    assert 0.025 < np.mean(rejected) < 0.085


def test_copies_of_slides_and_repeats_are_no_new_patients():
    positive = np.arange(60) < 30
    scores = two_models(np.random.default_rng(1), positive)
    once = between(*scores, positive).model_dump()
    copied = between(*(np.tile(own, 4) for own in (*scores, positive, np.arange(60))))
    assert copied.model_dump() == pytest.approx(once) == between(*scores, positive, repeats=5).model_dump()
    assert between(scores[0], scores[0], positive).p == 1
    assert (
        between(*scores, positive, groups=np.where(positive, 0, np.arange(60))) is None
    )  # One site has every positive.


def test_calibration_predictive_values_and_holm_agree_with_statsmodels():
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.stats.multitest import multipletests
    from statsmodels.stats.proportion import confint_proportions_2indep

    random, patients = np.random.default_rng(0), np.arange(600) // 3
    odds = random.normal(size=200)[patients]
    present, chances = random.random(200)[patients] < expit(odds), expit(2 * odds + 0.5)
    clustered, ones = {"cov_type": "cluster", "cov_kwds": {"groups": patients}}, np.ones((600, 1))
    slope = GLM(present, np.column_stack([logit(chances), ones]), Binomial()).fit(**clustered)
    intercept = GLM(present, ones, Binomial(), offset=logit(chances)).fit(**clustered)
    for own, theirs in zip(calibration_line(chances, present, patients), (slope, intercept), strict=True):
        assert (own.value, own.low, own.high) == pytest.approx((theirs.params[0], *theirs.conf_int()[0]), abs=0.005)

    value = predictive_value(estimate(0.9, 200), estimate(0.8, 300), 0.05)
    ratios = np.array([4.5, *confint_proportions_2indep(180, 200, 60, 300, "score", "ratio")])
    assert (value.value, value.low, value.high) == pytest.approx(ratios / (ratios + 19), abs=0.005)
    assert holm(p := random.random(12) ** 3) == pytest.approx(multipletests(p, method="holm")[1])


def test_a_perfect_model_claims_no_certainty_and_has_no_slope():
    labels = np.arange(20) % 2
    (finding,) = measure(["normal", "tumor"], "normal", labels, np.eye(2)[labels]).slides.findings.values()
    positive, negative = finding.predictive_values(0.1)
    assert (finding.calibration_slope, positive.value, negative.value) == (None, 1, 1)
    assert positive.low < 0.5
    assert net_benefit(np.array([0.9, 0.6, 0.6, 0.1]), np.array([1, 1, 0, 0]) > 0, np.array([0.2])) == (2 - 0.25) / 4


def test_several_classes_have_one_finding_each_and_one_for_any_but_the_negative():
    labels = np.arange(90) % 3
    chances = np.random.default_rng(0).dirichlet([1] * 3, 90) / 2 + np.eye(3)[labels] / 2
    figures = measure(["normal", "a", "b"], "normal", labels, chances).slides
    assert list(figures.findings) == ["not normal", "a", "b"]
    assert figures.findings["not normal"].sensitivity == figures.sensitivity


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        ([*map(str, range(40, 49)), ">89", "NA"], ["Under 43", "43 to under 46", "46 or more", "Not given"]),
        (["0"] * 30 + ["1", "2", "3", "4", "5", "6"], ["Under 1", "1 or more"]),
        (["F", "f ", "F", "M", "[Not Available]"], ["F", "M", "Not given"]),
        (["1", "2", "3", "2"], ["1", "2", "3"]),
        (["big"] * 9 + [f"id {number}" for number in range(20)], ["big", "All others"]),
    ],
)
def test_a_column_is_cut_into_groups(cells, groups):
    assert groups_in(cells, range(len(cells)))[1] == groups
