from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import norm

from slidelight.comparison.differences import holm
from slidelight.tasks.bootstrap import Resampling, estimate, weighted_auc
from slidelight.tasks.classification.findings import calibration_line, net_benefit
from slidelight.tasks.classification.measuring import measure
from slidelight.tasks.classification.predictive_values import predictive_value
from slidelight.tasks.difference import difference_of, jackknifed
from slidelight.tasks.numeric.regression import Regression
from slidelight.tasks.prediction import Prediction, Status
from slidelight.tasks.survival.metrics import RISK_GROUPS, measure_survival
from slidelight.tasks.survival.risk_sets import weighted_log_ratio
from slidelight.training.scored_slides import ScoredSlide
from slidelight.training.study import Member, Study
from slidelight.training.subgroups import groups_in, subgroups
from support.null_studies import TASKS, Design, rejected


def between(first, second, positive, groups=None, repeats=1):
    groups = np.arange(len(positive)) if groups is None else groups
    figures = (jackknifed([weighted_auc(scores, positive)] * repeats, groups) for scores in (first, second))
    return difference_of(*figures)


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


@pytest.mark.parametrize("design", [Design(60), Design(40, most_slides=4), Design(90, sites=15)])
def test_one_true_null_in_twenty_is_rejected_in_every_task(design):
    rates = [rejected(kind, design, 150) for kind in TASKS]
    assert 0.025 < np.mean(rates) < 0.07
    assert max(rates) < 0.1


def test_so_it_is_for_cross_validated_models_with_nothing_to_learn():
    assert 0.02 < rejected("classification", Design(60, trained=True, signal=0), 300) < 0.085


def test_a_real_gain_is_found_and_slides_taken_for_patients_would_find_false_ones():
    assert rejected("regression", Design(250), 30, gain=1) > 0.7
    assert rejected("regression", Design(40, most_slides=6), 50, by_slide=True) > 0.15


def test_cox_and_the_log_rank_test_agree_with_statsmodels():
    from statsmodels.duration.hazard_regression import PHReg
    from statsmodels.duration.survfunc import survdiff

    random, patients = np.random.default_rng(0), np.arange(400)
    terms, events = random.normal(size=(400, 2)).cumsum(axis=1), random.random(400) < 0.6
    targets = np.column_stack([np.ceil(20 * random.exponential(np.exp(-terms @ [0.1, 0.05]))), events])
    figures = jackknifed([weighted_log_ratio(targets, terms)], patients)
    own, theirs = difference_of(figures, 0 * figures), PHReg(targets[:, 0], terms, events).fit()
    assert own.value == pytest.approx(theirs.params[0])
    assert (own.low, own.high) == pytest.approx(theirs.conf_int()[0], abs=0.02)
    assert np.isnan(weighted_log_ratio(targets, 1.0 * events[:, None])(np.ones((400, 1))))
    answers = [Prediction(Status.OK, RISK_GROUPS[int(risk > 0)], risk=risk) for risk in terms[:, 0]]
    once, twice = (
        measure_survival(
            np.tile(targets, (n, 1)), answers * n, Resampling(np.tile(patients, n)), brief=False
        ).log_rank_p
        for n in (1, 2)
    )
    assert once == pytest.approx(survdiff(targets[:, 0], events, terms[:, 0] > 0)[1], rel=0.15)
    assert twice == pytest.approx(once, rel=0.3)


def test_a_group_is_set_against_the_other_groups_own_figures_and_not_against_them_pooled():
    """Age tells so much that the young and the old together are easily ranked. Each third alone is as hard."""
    random, task = np.random.default_rng(0), Regression()
    thirds, seen = np.arange(240) // 80, random.normal(size=80).tolist() * 3
    truth, values = 10 * thirds + seen + np.tile(random.normal(size=80), 3), 10 * thirds + seen
    slides = [
        ScoredSlide(
            Status.OK,
            str(value),
            value=value,
            interval=(0, 1),
            name=str(n),
            path=Path(),
            kind="features",
            label=str(truth[n]),
            patient=None,
            site=None,
            group=n,
        )
        for n, value in enumerate(values)
    ]
    members = [Member(name=str(n), columns={"age": str(n)}) for n in range(240)]
    study = Study.model_construct(members=members, scored=(slides,), per_patient=False, seed=0)
    metrics = task.measure(truth, slides, [task] * 240, Resampling(np.arange(240)))
    assert [own.against_rest.value for own in subgroups(task, study, metrics, "age")] == pytest.approx(
        [0] * 3, abs=0.01
    )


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
        (["02", "06", "12", "14", "15", "19"], ["02", "06", "12", "14", "15", "19"]),
        (["1", "2", "3", "2"], ["1", "2", "3"]),
        (["big"] * 9 + [f"id {number}" for number in range(20)], ["big", "All others"]),
    ],
)
def test_a_column_is_cut_into_groups(cells, groups):
    assert groups_in("column", cells, range(len(cells)))[1] == groups
