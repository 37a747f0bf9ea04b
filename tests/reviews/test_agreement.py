"""Consensus, kappa between reviewers, and each model's agreement over time."""

import csv
from dataclasses import replace

import pytest

from slidelight import import_reviews, review_agreement
from slidelight.core.outputs import Guard
from slidelight.reviews.agreement import wording
from slidelight.reviews.agreement.kappa import Concordance
from slidelight.reviews.agreement.measuring import measure_agreement
from slidelight.reviews.labels import write_labels
from slidelight.reviews.question import Question
from slidelight.reviews.review import Decision
from slidelight.reviews.sign_offs import Reviewer
from slidelight.reviews.store import record_review, stored_sign_offs
from slidelight.slides.fingerprint import fingerprint
from support.homes import review_row, write_lines
from support.reviews import GRADE, TUMOR, sign

SHOWN = {"model_identity": "m", "model_name": "nodes"}


def questions(*arguments, **options):
    return review_agreement(*arguments, **options).plain()["questions"]


def test_kappa_is_cohen_s_and_never_claims_certainty():
    found = Concordance.of([("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "N")] * 15)
    assert (found.agreed, found.kappa.value) == (35, pytest.approx(0.4))
    assert found.kappa_text == "0.40 (0.11 to 0.64)"
    assert Concordance.of([("y", "y"), ("n", "n"), ("n", "n")]).kappa.low < 0
    assert Concordance.of([("n", "n"), ("n", "y")]).kappa_text.startswith("0: one side")
    alike = Concordance.of([("n", "n")] * 9)
    assert (alike.plain()["kappa"], alike.kappa_text) == (None, "Undefined: only one answer was ever given")


def test_a_consensus_is_the_label_keeps_both_reads_and_yields_to_a_later_one(tmp_path):
    def settle(label):
        return record_review(stored_sign_offs("f1", TUMOR).settled_as(label, "Ada", ""))

    sign("tumor")
    sign("normal", "Ben")
    settle("normal")
    settled = stored_sign_offs("f1", TUMOR)
    assert (settled.label, settled.is_disputed, settled.by("Ada").label) == ("normal", False, "tumor")
    write_labels(tmp_path / "labels.csv", {"a": settled}, Guard())
    (row,) = csv.DictReader((tmp_path / "labels.csv").read_text("utf-8-sig").splitlines())
    assert row["label"] == "normal"
    (measured,) = questions()
    assert (measured["reviewers"][0]["agreed"], measured["disagreements"][0]["consensus"]) == (0, "normal")
    sign("tumor", "Cy")
    assert stored_sign_offs("f1", TUMOR).is_disputed
    second = settle(None)
    assert stored_sign_offs("f1", TUMOR).consensus.summary == "Consensus: not applicable"
    record_review(second.undone())
    row = wording.disagreement_row("a", stored_sign_offs("f1", TUMOR))
    assert row == ["a", "Ada: tumor; Ben: normal; Cy: tumor", "Disputed again (was normal)"]


def test_each_question_is_measured_apart_from_standing_decisions():
    er, her2 = (Question(("negative", "positive"), True, target) for target in ("ER", "HER2"))
    for reviewer, label in (("Ada", "positive"), ("Ben", "negative")):
        sign(label, reviewer, er)
        sign("positive", reviewer, her2)
    sign("low", question=GRADE)
    record_review(sign("high", "Ben", GRADE).undone())
    sign(None, "Cy", GRADE, decision=Decision.DEFERRED)
    sign("tumor", slide="f2")
    sign("Tumor", "Ben", None, slide="f2")
    sign("fungus", "Ada", None, slide="f3")
    sign("dust", "Ben", None, slide="f3")
    found = {
        one["target"] or one["classes"][-1]: [(pair["agreed"], pair["count"]) for pair in one["reviewers"]]
        for one in questions()
    }
    assert found == {"ER": [(0, 1)], "HER2": [(1, 1)], "high": [], "tumor": [(1, 1)], "fungus": [(0, 1)]}


def test_a_blinded_read_counts_as_it_was_made_and_beside_the_call_that_a_colleague_saw():
    sign("tumor", prediction="tumor", **SHOWN)
    blinded = sign("normal", "Ben", blinded=True)
    record_review(replace(blinded, label="tumor", blinded=False, prediction="tumor", **SHOWN))
    sign("normal", "Ben", slide="f2", blinded=True)
    (measured,) = questions()
    (pair,), (model,) = measured["reviewers"], measured["models"]
    assert (pair["agreed"], pair["one_blinded"]["count"], pair["one_blinded"]["agreed"]) == (1, 1, 0)
    assert [(one["agreed"], one["count"]) for one in (model, model["unblinded"], model["blinded"])] == [
        (2, 2),
        (1, 1),
        (0, 1),
    ]
    assert measured["blinded_reads_without_model"] == 1


def test_a_model_that_drifts_is_seen_to(tmp_path):
    rows = [
        review_row(f"{day}-{number}", day=day, prediction=call, **SHOWN)
        for day, calls in {0: ["tumor"] * 30, 8: ["tumor"] * 30, 40: ["tumor", "normal", None] * 10}.items()
        for number, call in enumerate(calls)
    ]
    import_reviews(write_lines(tmp_path / "year", rows))
    (model,) = questions()[0]["models"]
    assert [(one["start"], one["count"], one["agreement"], one["no_call"]) for one in model["over_time"]] == [
        ("2026-01-01", 60, 1, 0),
        ("2026-02-01", 20, 0.5, 10),
    ]
    assert model["fallen"] == ["unblinded"]
    (weekly,) = questions(by="week")[0]["models"]
    assert [one["start"] for one in weekly["over_time"]] == ["2026-01-05", "2026-01-12", "2026-02-09"]


def test_a_model_is_set_beside_blinded_reads_but_not_of_its_training_slides(small_model, small_cohort, tumor_slide):
    slides = [tumor_slide[0], next((small_cohort / "tumor").iterdir())]
    for slide in slides:
        sign("tumor", slide=fingerprint(slide), blinded=True)
    assert questions()[0]["models"] == []
    questions(slides, model=small_model)
    (model,) = questions()[0]["models"]
    assert (model["model"], model["blinded"]["agreed"], model["count"]) == ("small", 1, 1)


def test_nothing_of_a_slide_that_a_blinded_reviewer_has_yet_to_call_is_measured():
    for slide in ("f1", "f2"):
        sign("tumor", slide=slide, prediction="tumor", **SHOWN)
        sign("normal", "Cy", slide=slide)
    sign("low", question=GRADE)
    sign(None, "Ben", slide="f2", decision=Decision.DEFERRED, blinded=True)
    ben = Reviewer("Ben", is_blinded=True)
    assert measure_agreement(viewer=ben).questions == []
    sign("tumor", "Ben", blinded=True)
    found = measure_agreement(viewer=ben)
    (measured,) = found.questions
    assert (list(measured.disagreements), measured.slides, measured.question) == (["f1"], 1, TUMOR)
    assert found.hidden == 2
