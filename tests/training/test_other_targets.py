"""Survival, numbers, grades, patients' bags and covariates, from feature files to new patients' answers."""

import csv

import h5py
import numpy as np
import pytest
from scipy.stats import spearmanr

from slidelight.bags.reading import read_bag
from slidelight.cohorts.labelling import Labelling, read_cohort
from slidelight.mil.methods import METHODS
from slidelight.models.file import load_model
from slidelight.models.settings import Settings
from slidelight.results.prediction import predict_bag
from slidelight.workflows.train import train
from support.cli import slidelight_json

SURVIVAL = {"time": "days", "event": "died"}
TASKS = {
    "survival": {"columns": SURVIVAL},
    "regression": {"columns": {"label": "amount"}, "task": "regression"},
    "ordinal": {"columns": {"label": "grade"}, "task": "ordinal"},
}
TILES, WIDTH = 20, 8


def write_bag(path, random, raising=0, lowering=0):
    """The first tiles raise the answer, and the last ones lower it."""
    features = random.normal(size=(TILES, WIDTH)).astype(np.float32)
    features[:raising, 0] += 4
    features[TILES - lowering :, 1] += 4
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file["features"] = features
    return path


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def patients_in(folder, count, seed):
    """Age matters nearly as much as the tissue to survival, and shows in no slide."""
    random, rows = np.random.default_rng(seed), []
    for number in range(count):
        raising, lowering = random.integers(9, size=2)
        level, age = (raising - lowering) / 3.6, random.normal()
        write_bag(folder / "slides" / f"P{seed}x{number}_1.h5", random, raising, lowering)
        event, leaving = random.exponential(500 * np.exp(-2.5 * level - 2 * age)), random.exponential(2000)
        rows.append(
            {
                "patient": f"P{seed}x{number}",
                "days": round(min(event, leaving), 1),
                "died": int(event < leaving),
                "amount": round(50 + 10 * level + 3 * random.normal(), 1),
                "grade": f"G{1 + np.digitize(level + 0.3 * random.normal(), [-0.5, 0.5])}",
                "age": round(60 + 10 * age),
            }
        )
    return folder / "slides", write_table(folder / "clinical.csv", rows), rows


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return patients_in(tmp_path_factory.mktemp("study"), 90, 0)


def trained(slides, table, out, method="dsmil", **labelling):
    cohort = read_cohort(slides, Labelling(table, **labelling))
    return train(cohort, out / "model.slidelight", settings=Settings(method=method, epochs=6, folds=3))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("task", TASKS)
def test_every_method_learns_every_task_and_maps_what_raises_and_lowers_it(study, tmp_path, task, method):
    validation = trained(*study[:2], tmp_path, method, **TASKS[task]).model.card.validation
    assert validation.metrics.skill.concordance.low > 0.5

    model, random = load_model(tmp_path / "model.slidelight"), np.random.default_rng(1)
    paths = [write_bag(tmp_path / f"{step}.h5", random, step, 8 - step) for step in range(9)]
    results = [predict_bag(model, read_bag(path), path) for path in paths]
    assert spearmanr([own.risk if task == "survival" else own.value for own in results], range(9))[0] > 0.85
    lowers, raises = results[4].tile_probability.T
    assert raises[:4].mean() > 3 * raises[4:].mean()
    assert lowers[-4:].mean() > 3 * lowers[:-4].mean()


@pytest.mark.parametrize("task", TASKS)
def test_shuffled_outcomes_give_chance_and_no_confident_answer(study, tmp_path, task):
    slides, _, rows = study
    random, found = np.random.default_rng(0), []
    for _ in range(4):
        names = random.permutation([row["patient"] for row in rows])
        table = write_table(
            tmp_path / "t.csv", [row | {"patient": name} for row, name in zip(rows, names, strict=True)]
        )
        found.append(trained(slides, table, tmp_path, **TASKS[task]).model)
    concordances = [own.card.validation.metrics.skill.concordance.value for own in found]
    assert np.mean(concordances) == pytest.approx(0.5, abs=0.05)
    model = found[np.argsort(concordances)[2]]
    path = write_bag(tmp_path / "new.h5", np.random.default_rng(0), 8)
    assert predict_bag(model, read_bag(path), path).status == "uncertain"


def test_one_slide_of_a_patient_is_enough_to_show_the_finding(tmp_path):
    random, rows = np.random.default_rng(0), []
    for number in range(40):
        rows.append({"patient": f"P{number}", "label": ("normal", "tumor")[number % 2]})
        for slide in range(3):
            shows = number % 2 and slide == number % 3
            write_bag(tmp_path / ("old", "new")[number >= 30] / f"P{number}_{slide}.h5", random, 5 * shows)
    table = write_table(tmp_path / "patients.csv", rows)
    card = trained(tmp_path / "old", table, tmp_path).model.card
    assert card.per_patient
    assert card.validation.metrics.patients.auc.value > 0.95

    model, new = tmp_path / "model.slidelight", tmp_path / "new"
    found = slidelight_json("predict", model, new, "--labels", table, "--out", tmp_path / "out")
    assert {own["patient"]: own["prediction"] for own in found["patients"]} == dict(map(dict.values, rows[30:]))
    positive = {own["slide"] for own in found["slides"] if own["prediction"] == "tumor"}
    showing = {f"P{number}_{number % 3}" for number in range(31, 40, 2)}
    assert showing <= positive
    assert len(positive - showing) <= 2


def test_age_joins_the_image_from_training_to_new_patients(study, tmp_path):
    (slides, table, _), model = study, tmp_path / "model.slidelight"
    options = "--time-column", "days", "--event-column", "died", "--covariates", "age", "--epochs", 6, "--folds", 3
    figures = slidelight_json("train", slides, "--labels", table, "--out", model, *options)["cross_validation"]
    assert figures["c_index"] > max(figures["image"]["c_index"], figures["clinical"]["c_index"]) + 0.05

    new, new_table, rows = patients_in(tmp_path, 60, 1)
    found = slidelight_json("predict", model, new, "--labels", new_table, "--out", tmp_path / "out")
    risks = {own["patient"]: own["risk"] for own in found["patients"]}
    assert spearmanr([risks[row["patient"]] for row in rows], [row["age"] for row in rows])[0] > 0.4
    assert sorted(own["risk"] for own in found["slides"]) == pytest.approx(sorted(risks.values()))
    assert slidelight_json("evaluate", model, new, "--labels", new_table, "--out", tmp_path / "test")["c_index"] > 0.78
