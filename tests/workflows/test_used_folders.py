"""Predicting into a folder that an earlier run has used."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from slidelight.bags.sources import Source
from slidelight.core.errors import Cancelled, EncoderError, UsageError
from slidelight.exports.prediction_folder import save_predictions
from slidelight.results.file import read_result
from slidelight.running.batch import Outcome
from slidelight.tasks.classification.task import Classification
from support.exporting import grid, made_up_result, write_h5


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def predict(tmp_path, out):
    def predict(identity, *names, stop=None, anonymous=False):
        """A name of None is where the run is stopped."""
        result = made_up_result(grid(2, 1), np.array([True, False]), model_identity=identity)
        sources = {name: Source(name, tmp_path / f"{name}.svs") for name in names if name}

        def outcomes():
            for name in names:
                if name is None:
                    raise stop
                yield Outcome(sources[name], 0, replace(result, slide_fingerprint=name.encode().hex().ljust(10, "0")))

        model = SimpleNamespace(identity=identity, card=SimpleNamespace(task=Classification(classes=result.classes)))
        save_predictions(model, list(sources.values()), outcomes(), out, anonymous=anonymous)

    return predict


def contents(out):
    files = (path for path in out.rglob("*") if path.is_file())
    return {p.relative_to(out).as_posix(): read_result(p).model_identity if p.suffix == ".h5" else None for p in files}


@pytest.mark.parametrize("second", ["first", "second"])
def test_an_interrupted_run_leaves_only_its_own_results_and_no_table(predict, out, second):
    predict("first", "a", "ward/b", "c")
    with pytest.raises(Cancelled):
        predict(second, "a", None, "ward/b", "c", stop=Cancelled)
    assert contents(out) == {"a.h5": second}


def test_a_run_that_cannot_start_loses_nothing(predict, out):
    predict("first", "a")
    with pytest.raises(EncoderError):
        predict("second", None, "a", stop=EncoderError)
    assert contents(out) == {"a.h5": "first", "predictions.csv": None}


def test_one_models_results_add_up_and_another_model_clears_them_but_not_a_run_in_a_subfolder(predict, out):
    predict("first", "a")
    out.rename(out.with_name("kept"))
    predict("first", "a")
    predict("first", "=ward/b")
    assert set(contents(out)) == {"a.h5", "=ward/b.h5", "predictions.csv"}
    out.with_name("kept").rename(out / "kept")
    predict("second", "c")
    assert set(contents(out)) == {"c.h5", "predictions.csv", "kept/a.h5", "kept/predictions.csv"}


def test_an_anonymous_run_leaves_no_name_in_the_folder(predict, out):
    predict("first", "Smith/HE", "Jones")
    predict("first", "Jones", anonymous=True)
    assert sorted(path.name for path in out.rglob("*")) == ["predictions.csv", "slide-4a6f6e6573.h5"]
    assert "Jones" not in (out / "predictions.csv").read_text()
    features = write_h5(out / "Jones.h5", {"features": np.ones((2, 2))})
    with pytest.raises(UsageError, match=r"Jones\.h5: it names a slide"):
        predict("first", "Jones", anonymous=True)
    assert features.exists()
