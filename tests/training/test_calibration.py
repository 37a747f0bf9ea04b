from dataclasses import replace

import numpy as np
import pytest

from slidelight.core.errors import CohortError, UsageError
from slidelight.models.file import load_model
from slidelight.tasks.classification.calibration import Prior, fit_calibration, operating_point
from slidelight.tasks.classification.decision import decide
from slidelight.tasks.task import HeldOutScores, Operation
from slidelight.training.validation import cross_fitted
from slidelight.workflows.recalibrate import recalibrate, set_operating_point
from slidelight.workflows.train import train
from support.cli import slidelight_json
from support.learning import QUICK, made_up_bag, made_up_cohort, result_of, with_task

EVEN = (0.5, 0.5)


def cross_fitted_calls(card, scored, patients, sensitivity):
    scored = [replace(one, patient=patients[one.slide]) for one in scored]
    judged = cross_fitted(card.task, card.network_kind, scored, Operation(sensitivity))
    return [one.task.predict(one.scores.logits, card.network_kind) for one in judged]


def overconfident(count, seed, share=0.5):
    """Return logits that are three times too large and shifted, the labels, and the true probabilities."""
    random = np.random.default_rng(seed)
    labels = (random.random(count) < share).astype(int)
    evidence, logits = random.normal(2 * labels - 1, 2**0.5), np.zeros((count, 2, 2))
    logits[:, 0, 1], logits[:, 1, 1] = 3 * evidence + 2, random.normal(size=count)
    return logits, labels, 1 / (1 + np.exp(-evidence) * (1 - share) / share)


@pytest.fixture(scope="module")
def first_lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    cohort = made_up_cohort(folder, {"normal": 20, "tumor": 20}, strength=3)
    return cohort, train(cohort, folder / "model.slidelight", settings=QUICK)


def test_calibration_recovers_the_true_probabilities():
    logits, labels, truth = overconfident(3000, 0, share=0.2)
    calibration = fit_calibration(logits, labels, (0.8, 0.2), Prior(), blend=True)
    assert calibration.probabilities(logits)[:, 1] == pytest.approx(truth, abs=0.06)


@pytest.mark.parametrize("classes", [2, 5])
def test_twenty_clear_slides_earn_the_same_confidence_however_many_classes_there_are(classes):
    labels = np.arange(20) % classes
    logits = np.stack([4 * np.eye(classes)[labels], np.zeros((len(labels), classes))], axis=1)
    calibration = fit_calibration(logits, labels, (1 / classes,) * classes, Prior(), blend=False)
    assert calibration.probabilities(logits).max(axis=1) == pytest.approx(11 / 12, abs=0.02)


def test_a_threshold_for_a_sensitivity_reaches_it_on_new_slides():
    logits, labels, _ = overconfident(4000, 1)
    probabilities, reached = fit_calibration(logits, labels, EVEN, Prior(), blend=False).probabilities(logits), []
    for few in np.split(np.arange(4000), 50):
        point = operating_point(probabilities[few], labels[few], EVEN, 0.9)
        reached.append(decide(probabilities[labels == 1], point.thresholds)[0].mean())
    assert 0.9 <= np.mean(reached) < 0.94


def test_a_folds_own_labels_have_no_say_in_its_calibration_or_threshold(first_lab):
    logits, labels, _ = overconfident(60, 2)
    scored = [HeldOutScores(n, n, labels[n], n % 3, logits[n, None]) for n in range(60)]
    flipped = [replace(one, target=1 - one.target) if one.fold == 0 else one for one in scored]
    calls = [cross_fitted_calls(first_lab[1].model.card, own, np.arange(60), 0.9) for own in (scored, flipped)]
    before, after = ([(call.probabilities["tumor"], call.prediction) for call in own] for own in calls)
    assert before[::3] == after[::3]
    assert before[1::3] != after[1::3]


def test_a_patients_slide_at_another_site_has_no_say_in_their_calibration(first_lab):
    logits, labels, _ = overconfident(60, 2)
    patients = np.array([0, 0, *range(2, 60)])
    scored = [HeldOutScores(n, n, labels[n], n % 3, logits[n, None]) for n in range(60)]
    flipped = [scored[0], replace(scored[1], target=1 - labels[1]), *scored[2:]]
    before, after = (cross_fitted_calls(first_lab[1].model.card, own, patients, None) for own in (scored, flipped))
    assert before[0].probabilities["tumor"] == after[0].probabilities["tumor"]
    assert before[2].probabilities["tumor"] != after[2].probabilities["tumor"]


@pytest.mark.parametrize("patients", [np.arange(40), np.arange(40) // 2])
def test_folds_of_one_class_each_do_not_teach_each_other_the_opposite_call(first_lab, patients):
    scored = [HeldOutScores(n, n, n % 2, n % 2, np.array([[[0, n % 2 * 2 - 1], [0, 0]]])) for n in range(40)]
    calls = cross_fitted_calls(first_lab[1].model.card, scored, patients, 0.9)
    assert [call.prediction for call in calls] == ["normal", "tumor"] * 20


def test_the_operating_point_moves_the_call_and_not_the_probability(first_lab, tmp_path):
    model, out = first_lab[1].model, tmp_path / "moved.slidelight"
    strict, keen = (set_operating_point(model, sensitivity, out) for sensitivity in (0.5, 0.99))
    bags = [made_up_bag(700, 2, strength=strength) for strength in np.linspace(0, 4, 30)]
    found = [sum(result_of(own, bag).prediction == "tumor" for bag in bags) for own in (strict, keen)]
    assert found[0] < found[1]
    assert result_of(strict, bags[9]).probabilities == result_of(keen, bags[9]).probabilities
    assert any("sensitivity of 50%" in " ".join(result_of(strict, bag).notes) for bag in bags)
    assert "earlier threshold" in load_model(out).card.validation.scheme
    assert set_operating_point(keen, None, out).card.task.thresholds_in_use == model.card.task.thresholds
    with pytest.raises(UsageError, match="Recalibrate"):
        set_operating_point(with_task(model, operating_points=()), 0.9, out)


def test_a_few_slides_make_a_new_laboratory_familiar_and_its_negatives_cold(first_lab, tmp_path):
    model, out, shift = first_lab[1].model, tmp_path / "second.slidelight", 2.0
    made_up_cohort(tmp_path / "second", {"normal": 5, "tumor": 5}, seed=5, shift=shift)
    new = [made_up_bag(800 + n, 2 * (n % 2), shift=shift) for n in range(10)]
    assert {result_of(model, bag).status for bag in new} == {"unfamiliar"}
    printed = slidelight_json("recalibrate", first_lab[1].path, tmp_path / "second", "--out", out)
    assert printed["cross_validation"]["count"] == 10
    adapted = load_model(out)
    assert [result_of(adapted, bag).prediction for bag in new] == ["normal", "tumor"] * 5
    assert result_of(adapted, new[0]).tile_probability[:, 1].mean() < 0.1
    assert result_of(adapted, made_up_bag(899, shift=-shift)).status == "unfamiliar"
    assert len(adapted.card.training_fingerprints) == 50
    assert (
        slidelight_json("recalibrate", out, "--sensitivity", 0.95, "--out", tmp_path / "keen.slidelight")["sensitivity"]
        >= 0.95
    )


def test_recalibration_needs_new_slides_of_every_class(first_lab, tmp_path):
    (cohort, training), out = first_lab, tmp_path / "out.slidelight"
    with pytest.raises(CohortError, match="trained on all"):
        recalibrate(training.model, cohort, out)
    with pytest.raises(CohortError, match='"tumor" has 1'):
        recalibrate(training.model, made_up_cohort(tmp_path, {"normal": 4, "tumor": 1}, seed=6), out)
