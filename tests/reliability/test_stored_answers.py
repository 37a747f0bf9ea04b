"""Models of survival, a number and a grade at version 3, with a result of each. Never write them again."""

import numpy as np
import pytest

from slidelight.results.file import read_result, write_result
from support.answers import KINDS, STORED, stored_model, two_sided_bag
from support.learning import result_of

ANSWERS = {
    "survival": (
        "5a98d2d0364da969080c1ffd4e6ef7e6",
        "risk",
        "higher risk",
        {"risk": 0.7534, "low": -0.3642, "high": 1.871},
    ),
    "regression": (
        "63d42fe7a890b8a7223fbf99f1009c98",
        "purity",
        "0.69",
        {"value": 0.69, "low": 0.5445, "high": 0.8058},
    ),
    "ordinal": (
        "d2dd59124e6f92bb14555126dafb986d",
        "the grade",
        "G3",
        {"probability_G1": 0.0001, "probability_G2": 0.0526, "probability_G3": 0.9472, "value": 1.9471},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_gives_its_stored_result_again(kind):
    (identity, quantity, answer, numbers), model = ANSWERS[kind], stored_model(kind)
    stored, again = read_result(STORED / f"{kind}_result.h5"), result_of(model, two_sided_bag(999, 4, 2))
    assert (model.identity, model.card.task.kind) == (identity, kind)
    for result in (stored, again):
        assert (result.status, result.prediction, result.quantity) == ("ok", answer, quantity)
        assert result.classes == (f"lowers {quantity}", f"raises {quantity}")
        assert result.numbers() == pytest.approx(numbers, abs=1e-3)
    np.testing.assert_allclose(again.tile_probability, stored.tile_probability, atol=1e-3)


def test_the_survival_model_keeps_its_covariates():
    card = stored_model("survival").card
    both = card.with_covariates(read_result(STORED / "survival_result.h5"), {"Age": "75", "sex": "Male"})
    assert card.per_patient
    assert (both.risk, both.notes) == (pytest.approx(1.3138, abs=1e-3), ())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shift", [0, 30])
def test_a_result_file_gives_back_the_whole_answer_even_of_an_unfamiliar_slide(kind, shift, tmp_path):
    result = result_of(stored_model(kind), two_sided_bag(999, 4, 2, shift=shift))
    write_result(result, tmp_path / "result.h5")
    assert (read := read_result(tmp_path / "result.h5")).without_tiles() == result.without_tiles()
    assert (read.status == "unfamiliar") == (read.prediction is None) == bool(shift)
    assert np.isfinite(read.risk if kind == "survival" else read.value)
