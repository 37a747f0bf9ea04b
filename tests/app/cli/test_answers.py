"""The commands that use a model of survival, of a number or of a grade."""

import csv

import pytest

import slidelight
from slidelight.bags.hdf5 import write_bag
from slidelight.core.errors import UsageError
from slidelight.results.file import read_result
from support.answers import stored_path, two_sided_bag, write_slides
from support.cli import slidelight_json
from support.exporting import pdf_text


@pytest.fixture
def study(tmp_path):
    (table := tmp_path / "patients.csv").write_text("slide,age,sex\nS24-100_A,80,male\nS24-100_B,80,male\n")
    return write_slides(tmp_path / "slides", **{"S24-100_A": (4, 1), "S24-100_B": (0, 3)}), table


def test_predict_export_and_case_give_a_patient_one_risk(study, tmp_path):
    (slides, table), model = study, stored_path("survival")
    write_bag(two_sided_bag(1, shift=30), slides / "odd.h5")
    predicted = slidelight_json("predict", model, slides, "--table", table, "--out", tmp_path / "out")
    odd = next(one for one in predicted["slides"] if one["slide"] == "odd")
    assert (odd["status"], odd["risk"]) == ("unfamiliar", read_result(tmp_path / "out" / "odd.h5").risk)
    (patient,) = (one for one in predicted["patients"] if len(one["slides"]) == 2)

    slidelight_json("export", model, slides, "--table", table, "--out", tmp_path / "table.csv")
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["risk"]) for row in rows] == pytest.approx([one["risk"] for one in predicted["slides"]])
    assert [float(row["patient_risk"]) for row in rows if row["patient"]] == pytest.approx([patient["risk"]] * 2)

    (case,) = slidelight_json(
        "case", model, slides, "--case", "S24-100", "--table", table, "--out", tmp_path / "case.pdf"
    )["cases"]
    assert case["model"]["patient_answer"] == slidelight.predict(model, slides, labels=table).patients[0].summary
    text = pdf_text(tmp_path / "case.pdf")
    assert ("from the image with age, sex" in text, "deposit" in text, "ositive" in text) == (True, False, False)


def test_info_says_what_a_model_predicts_and_from_what():
    facts = slidelight_json("info", stored_path("survival"))
    assert [facts[key] for key in ("task", "target", "covariates", "per_patient")] == [
        "survival",
        "os_months",
        ["age", "sex"],
        True,
    ]


def test_a_patient_has_the_grade_of_their_worst_slide(tmp_path):
    slides = write_slides(tmp_path / "slides", **{"S24-100_A": (4, 0), **{f"S24-100_{part}": (0, 4) for part in "BCD"}})
    predicted = slidelight.predict(stored_path("ordinal"), slides)
    assert [one.prediction for one in (*(own.result for own in predicted), *predicted.patients)] == [
        "G3",
        "G1",
        "G1",
        "G1",
        "G3",
    ]


def test_recalibration_moves_a_number_to_another_laboratorys_scale(tmp_path):
    sizes = {f"new{number}": (number % 5, number // 5) for number in range(20)}
    slides, model = write_slides(tmp_path / "slides", **sizes), stored_path("regression")
    rows = "".join(f"{name},{50 + 2 * (up**2 - down**2)}\n" for name, (up, down) in sizes.items())
    (table := tmp_path / "purity.csv").write_text(f"slide,purity\n{rows}")
    slidelight.recalibrate(model, slides, out=tmp_path / "new.slidelight", labels=table)
    assert 65 < slidelight.predict(tmp_path / "new.slidelight", slides / "new4.h5")[0].result.value < 100


def test_what_only_a_model_of_classes_can_do_is_refused(study, tmp_path):
    (slides, table), model, out = study, stored_path("survival"), tmp_path / "new.slidelight"
    table.write_text("slide,os_months,status\nS24-100_A,8,dead\nS24-100_B,9,dead\n")
    with pytest.raises(UsageError, match="covariates cannot be recalibrated"):
        slidelight.recalibrate(model, slides, out=out, labels=table)
    with pytest.raises(UsageError, match="Only a model of classes can be fine-tuned"):
        slidelight.finetune(model, slides, out=out, labels=table)
