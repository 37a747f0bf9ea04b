import csv
import json
import shutil

import pytest
from PIL import Image

from slidelight.cohorts.folders import cohort_from_folders
from slidelight.core.errors import CohortError, FileError
from slidelight.core.progress import Progress
from slidelight.workflows.evaluate import evaluate
from support.cohorts import feature_cohort, feature_model, messages, write_features


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    return feature_cohort(tmp_path_factory.mktemp("study") / "seen", 12)


@pytest.fixture(scope="module")
def model(seen):
    return feature_model(seen, seen.with_suffix(".slidelight")).model


@pytest.fixture
def new(tmp_path):
    return feature_cohort(tmp_path / "new", 6, ("Normal", "TUMOR"))


def test_a_report_has_figures_tables_and_plots(model, new, tmp_path):
    evaluation = evaluate(model, cohort_from_folders(new), out := tmp_path / "out")
    report = json.loads((out / "metrics.json").read_text())
    assert report["auc"] == evaluation.metrics.slides.auc.value > 0.9
    with (out / "predictions.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["prediction"]]
    assert report["accuracy"] == pytest.approx(sum(row["label"] == row["prediction"] for row in rows) / len(rows))
    assert (out / "metrics.csv").read_text().splitlines()[1].startswith(f"Slides,{len(rows)},")
    for plot in ("roc", "confusion", "calibration"):
        assert Image.open(out / f"{plot}.png").size == (1050, 1050)
        assert (out / f"{plot}.pdf").read_bytes().startswith(b"%PDF")


def test_every_slide_is_accounted_for_and_only_new_familiar_ones_count(model, seen, new):
    shutil.copy(seen / "tumor" / "tumor_0.h5", new / "TUMOR" / "TCGA-AA-0001-renamed.h5")
    write_features(new / "TUMOR" / "TCGA-AA-0001-second.h5", shift=3)
    shutil.copy(new / "TUMOR" / "TUMOR_0.h5", new / "TUMOR" / "copy.h5")
    write_features(new / "TUMOR" / "alien.h5", shift=-500)
    write_features(new / "TUMOR" / "wide.h5", width=16)
    (new / "TUMOR" / "broken.h5").write_text("?")
    evaluation = evaluate(model, cohort_from_folders(new))
    statuses = {slide.name: slide.status for slide in evaluation.slides if "_" not in slide.name}
    assert statuses == {
        "TCGA-AA-0001-renamed": "trained on",
        "TCGA-AA-0001-second": "trained on",
        "copy": "duplicate",
        "alien": "unfamiliar",
        "wide": "failed",
        "broken": "failed",
    }
    assert evaluation.metrics.slides.count == evaluation.counts["ok"] + evaluation.counts["uncertain"]
    assert evaluation.forced.slides.count == 13
    assert (sum(evaluation.counts.values()), len(evaluation.failures)) == (18, 2)
    assert "the model trained on them" in messages(evaluation)


def test_the_training_cohort_is_refused_and_nothing_is_written(model, seen, tmp_path):
    with pytest.raises(CohortError, match="trained on all of these slides"):
        evaluate(model, cohort_from_folders(seen), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_labels_that_the_model_lacks_are_refused_until_they_are_merged(model, tmp_path):
    folder = feature_cohort(tmp_path / "numbered", 3, ("0", "1"))
    with pytest.raises(CohortError, match="the model has no class 0, 1"):
        evaluate(model, cohort_from_folders(folder))
    assert evaluate(model, cohort_from_folders(folder, merges={"0": "normal", "1": "tumor"})).metrics.slides.auc


def test_one_class_gives_the_figures_that_it_can(model, tmp_path):
    figures = evaluate(model, cohort_from_folders(feature_cohort(tmp_path / "clean", 4, ["normal"]))).metrics.slides
    assert (figures.auc, figures.sensitivity, figures.specificity.value) == (None, None, 1)


def test_a_cohort_with_no_calls_has_no_figures_and_keeps_no_earlier_plots(model, tmp_path):
    write_features(tmp_path / "alien" / "tumor" / "1.h5", shift=-500)
    (out := tmp_path / "out").mkdir()
    (out / "roc.png").touch()
    assert evaluate(model, cohort_from_folders(tmp_path / "alien"), out).metrics is None
    names = {path.name for path in out.iterdir()}
    assert {"metrics.csv", "metrics.json", "predictions.csv", "index.html"} <= names
    assert {name for name in names if name.endswith(".png")} == {"flow.png"}


def test_a_report_names_a_failed_file_but_not_its_folder(model, new, tmp_path):
    (new / "TUMOR" / "broken.h5").write_text("?")
    evaluate(model, cohort_from_folders(new), tmp_path / "out")
    for name in ("metrics.json", "predictions.csv"):
        assert "broken.h5: the file is damaged" in (content := (tmp_path / "out" / name).read_text())
        assert tmp_path.name not in content


def test_a_folder_that_cannot_be_written_is_refused_before_any_prediction(model, new, tmp_path):
    (tmp_path / "out").touch()
    fractions = []
    with pytest.raises(FileError, match="out: cannot be written"):
        evaluate(
            model, cohort_from_folders(new), tmp_path / "out", progress=Progress(lambda u: fractions.append(u.fraction))
        )
    assert max(fractions) < 0.1


def test_a_report_inside_the_cohort_s_folder_is_no_class(model, new):
    before = cohort_from_folders(new)
    evaluate(model, before, new / "report")
    assert cohort_from_folders(new).samples == before.samples
