import json
import shlex
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from scipy.stats import linregress, spearmanr
from sklearn.metrics import average_precision_score, cohen_kappa_score, roc_auc_score

import slidelight
from slidelight.api.labels import cohort_of
from slidelight.cohorts.draft import Draft
from slidelight.core.errors import UsageError
from slidelight.core.progress import SILENT
from slidelight.core.runner import IN_PROCESS
from slidelight.exports.study import drawing
from slidelight.models.settings import PRESETS, Settings
from slidelight.training.command import command_for
from slidelight.workflows.study import train_study
from slidelight_app.cli import training_options
from slidelight_app.cli.main import run
from support.studies import CLASSES, study_in

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore:Starting with pandas")
BRIEF = Settings(epochs=1, folds=2)
SURVIVAL = {"time_column": "days", "event_column": "died", "covariates": "age"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return study_in(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def trained(study):
    slides, table = study
    asked = {"by": "SEX,age,scanner", "prevalence": 0.05, "report": table.with_name("report")}
    options = {"labels": table, "label_column": "status", "settings": replace(BRIEF, repeats=2), "seed": 3}
    return slidelight.train(slides, table.with_name("m.slidelight"), **options, **asked), asked["report"]


@pytest.fixture
def quickly(monkeypatch, tmp_path):
    """Commands run in this process, and plots are drawn but not saved: those two take most of the time."""
    monkeypatch.setattr(training_options, "job", lambda _: nullcontext((IN_PROCESS, SILENT)))
    monkeypatch.setattr(drawing, "save_plot", lambda *_: None)
    monkeypatch.chdir(tmp_path)


def read(folder, name):
    return pd.read_csv(Path(folder, f"{name}.csv"))


def figures_of(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


def repeat(folder):
    command = Path(folder, "methods.txt").read_text().partition("To repeat it:\n")[2].splitlines()[0]
    assert run(shlex.split(command)[1:]) in (0, 1)  # One slide is broken.


def test_the_figures_can_be_recomputed_from_the_predictions(trained):
    def auc(rows, column="probability_tumor", score=roc_auc_score):
        return rows.groupby("repeat").apply(lambda own: score(own.label == "tumor", own[column])).mean()

    figures, slides = figures_of(report := trained[1]), read(report, "predictions")
    assert figures["auc"] == pytest.approx(auc(slides)) == trained[0].model.card.validation.auc
    assert figures["accuracy"] == pytest.approx((slides.label == slides.prediction).mean())
    assert figures["average_precision"] == pytest.approx(auc(slides, score=average_precision_score))
    assert figures["patients"]["auc"] == pytest.approx(auc(read(report, "patients")))
    gain = auc(slides) - auc(slides, "baseline_probability_tumor")
    assert figures["differences"]["baseline"]["value"] == pytest.approx(gain)
    found, false = 0.05 * figures["sensitivity"], 0.95 * (1 - figures["specificity"])
    assert figures["ppv"] == pytest.approx(found / (found + false))
    groups = read(report, "subgroups").set_index("group")
    assert groups.auc["F"] == pytest.approx(auc(slides[slides.by_sex == "F"]), abs=1e-4)
    assert (groups.patients["<i>rare"], groups.remark["<i>rare"]) == (2, "Too few patients for any figure")


def test_repeats_have_other_folds_and_no_narrower_intervals(trained, study, tmp_path):
    folds, mean = read(trained[1], "folds"), trained[0].metrics.slides.auc
    assert folds.groupby(["repeat", "patient"]).fold.nunique().max() == 1
    assert folds.groupby("slide").fold.nunique().max() == 2
    options = {"labels": study[1], "label_column": "status", "settings": BRIEF}
    single = [
        slidelight.train(study[0], tmp_path / "m.slidelight", seed=seed, **options).metrics.slides.auc
        for seed in (3, 4)
    ]
    assert trained[0].model.card.validation.repeats == tuple(own.value for own in single)
    assert mean.high - mean.low == pytest.approx(sum(own.high - own.low for own in single) / 2)


def test_the_flow_adds_up_and_users_text_stays_text(trained):
    flow, page = read(report := trained[1], "flow"), (report / "index.html").read_text()
    assert (flow.slides.tolist(), flow.patients.tolist()) == ([53, -1, -1, -1, 50], [41, 0, 0, -1, 40])
    assert read(report, "excluded").slide.tolist() == ["unlisted", "unlabelled", "broken", "absent"]
    assert ("normal<b>" in page, "<i>rare" in page, "normal&lt;b&gt;" in page) == (False, False, True)
    assert f"'{CLASSES[0]}" in set(read(report, "predictions").label)
    assert not any(name in page for name in (str(report.parent), "unlisted", "broken", "s0a", "p0"))
    assert "unlisted" in " ".join(read(report, "warnings").warning)
    sheet = load_workbook(report / "predictions.xlsx").active
    assert (sheet.max_row, {cell.data_type for cell in sheet["B"]}) == (51, {"s"})
    assert all(f'"{path.name}"' in page for path in report.iterdir() if path.name not in ("index.html", "summary.png"))
    assert not any(name in trained[0].model.card_json for name in ('"s0a"', '"p0"', "rare"))


def test_its_command_repeats_the_run(trained, quickly):
    repeat(trained[1])
    assert slidelight.load_model("repeated.slidelight").identity == trained[0].model.identity
    assert figures_of("repeated") == figures_of(trained[1])


@pytest.mark.parametrize("labels", [SURVIVAL, {"label_column": "status"}])
def test_so_it_does_after_edits_in_the_window(study, quickly, labels):
    draft = Draft.of(cohort_of(study[0], {"labels": study[1]} | labels))
    cohort = replace(draft.moved([draft.original.samples[5].source], None).cohort(), per_patient=True)
    train_study([cohort], Path("m.slidelight"), report=Path("first"), settings=BRIEF)
    assert read("first", "flow").set_index("step").slides["Left out by the user"] == -1
    repeat("first")
    assert read("repeated", "predictions").equals(read("first", "predictions"))


def test_a_command_gives_any_settings(study):
    def text(settings):
        return command_for("train", cohort, {}, settings).text(Path(), {})

    cohort = cohort_of(study[0], {"labels": study[1], "label_column": "status"})
    assert text(replace(PRESETS["thesis"].settings, epochs=3)).endswith("--preset thesis --epochs 3")
    assert text(Settings(sample=8, hold_out=0.2)).endswith("--hold-out 0.2 --sample 8")
    assert all(part in text(Settings(dropout=0.1)) for part in ("python -c", "dropout=0.1"))


def test_survival_has_its_figures_and_those_of_its_covariates(study, quickly):
    from lifelines import CoxPHFitter, KaplanMeierFitter
    from lifelines.utils import concordance_index
    from scipy.stats import t
    from statsmodels.duration.hazard_regression import PHReg

    def cox(**terms):
        return PHReg(rows.time, pd.DataFrame(terms).astype(float), rows.event, ties="breslow").fit().params[0]

    def median(rows, events):
        return KaplanMeierFitter().fit(rows.time, events).median_survival_time_

    slidelight.train(study[0], "m.slidelight", labels=study[1], settings=BRIEF, report="out", by="sex", **SURVIVAL)
    slides, table = study_in(Path("new"), seed=1)
    slidelight.evaluate("m.slidelight", slides, report="outside", labels=table)
    for folder in ("out", "outside"):
        figures, rows = figures_of(folder), read(folder, "predictions").dropna(subset="prediction")
        rows, columns = rows.drop_duplicates("patient"), ("risk", "image_risk", "clinical_risk")
        both, image, clinical = (concordance_index(rows.time, -rows[column], rows.event) for column in columns)
        found = figures["c_index"], figures["image"]["c_index"], figures["clinical"]["c_index"]
        assert found == pytest.approx((both, image, clinical))
        gains = read(folder, "differences").set_index(["model", "against"]).difference
        assert gains["Image and clinical columns", "The clinical columns alone"] == pytest.approx(
            both - clinical, abs=1e-4
        )
        assert gains["The image alone", "The clinical columns alone"] == pytest.approx(image - clinical, abs=1e-4)
        higher, adjusted = rows.prediction == "higher risk", figures["hazard_ratios"][-1]["hazard_ratio"]
        assert (np.log(figures["hazard_ratio"]), figures["calibration_slope"], np.log(adjusted)) == pytest.approx(
            (
                cox(higher=higher),
                cox(risk=rows.risk),
                cox(a=rows.image_risk / rows.image_risk.std(ddof=0), b=rows.clinical_risk),
            ),
            abs=1e-3,
        )
        robust = (
            CoxPHFitter().fit(rows[["time", "event", "risk"]], "time", "event", robust=True).standard_errors_.iloc[0]
        )
        half = figures["calibration_slope_high"] - figures["calibration_slope"]
        assert folder == "out" or half == pytest.approx(t.ppf(0.975, len(rows) - 1) * robust, rel=0.05)
        assert 'The event was "1" in' in Path(folder, "methods.txt").read_text()
        medians = [float(str(own).replace("not reached", "inf")) for own in read(folder, "risk_groups")["median"]]
        assert medians == [median(rows[own], rows.event[own]) for own in (~higher, higher)]
        assert f"median follow-up was {median(rows, 1 - rows.event):g}," in Path(folder, "methods.txt").read_text()
        assert "kaplan_meier.png" in Path(folder, "index.html").read_text()


def test_sites_count_a_patient_with_several_slides_once(study, quickly):
    options = {"site_column": "sex", "by_patient": True, "time_column": "days", "event_column": "died"}
    slidelight.train(study[0], "m.slidelight", labels=study[1], settings=BRIEF, report="out", **options)
    slides, table = study_in(Path("new"), seed=1)
    slidelight.evaluate("m.slidelight", slides, report="outside", labels=table, site_column="sex")
    for folder in ("out", "outside"):
        sites, whole = read(folder, "sites"), read(folder, "metrics").iloc[0]
        assert (sites["count"].sum(), sites.events.sum()) == (whole["count"], whole.events)


def test_a_model_of_patients_is_paired_with_the_other_models_answer_for_the_patient(study, quickly):
    cohort = cohort_of(study[0], {"labels": study[1], "label_column": "status"})
    for name, per_patient in {"patients": True, "slides": False}.items():
        train_study([replace(cohort, per_patient=per_patient)], Path(f"{name}.slidelight"), settings=BRIEF)
    slides, table = study_in(Path("new"), seed=1)
    options = {"against": "slides.slidelight", "labels": table, "label_column": "status"}
    evaluation = slidelight.evaluate("patients.slidelight", slides, **options)
    this, other = (evaluation.paired[name].patients.auc.value for name in ("this", "other"))
    assert evaluation.differences["other"].value == pytest.approx(this - other)


def test_several_columns_give_a_model_and_a_folder_each(study, quickly, capsys):
    options = "--label-column", "size,days", "--task", "regression", "--epochs", "1", "--folds", "2", "--json"
    run(["train", str(study[0]), "--labels", str(study[1]), "--out", "models", "--report", "out", *options])
    models = json.loads(capsys.readouterr().out)["models"]
    assert [Path(own["model"]) for own in models] == [Path("models/size.slidelight"), Path("models/days.slidelight")]
    rows = read("out/size", "patients")
    assert models[0]["cross_validation"]["spearman"] == pytest.approx(spearmanr(rows.label, rows.value).statistic)
    line = [models[0]["cross_validation"][f"calibration_{name}"] for name in ("slope", "intercept")]
    assert line == pytest.approx([linregress(rows.value, rows.label).slope, (rows.label - rows.value).mean()])
    assert Path(models[1]["report"]) == Path("out/days")


def test_grades_are_compared_and_two_models_are_paired_on_new_slides(study, quickly):
    options = {"labels": study[1], "label_column": "grade", "task": "ordinal", "settings": BRIEF}
    comparison = slidelight.compare(study[0], "compared", methods="dsmil,abmil", **options)
    figures, (pair,) = {row.name: row.figure for row in comparison.rows}, comparison.pairs
    assert pair.difference.value == pytest.approx(figures[pair.model] - figures[pair.other])
    slides, table = study_in(Path("new"), seed=1)
    first, second = (row.model for row in comparison.rows)
    evaluation = slidelight.evaluate(first, slides, report="out", against=second, labels=table, by="sex")
    rows = read("out", "predictions").dropna(subset=["prediction", "other_prediction"])
    ours, theirs = (
        cohen_kappa_score(rows.label, rows[key], weights="quadratic") for key in ("prediction", "other_prediction")
    )
    assert evaluation.statistics()["differences"].difference[0] == pytest.approx(ours - theirs)
    repeat("out")
    assert figures_of("repeated") == figures_of("out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"report": "."}, "folds.csv: the output would replace this file"),
        ({"report": "m.slidelight"}, "needs this name too"),
        ({"by": "colour"}, 'no column "colour" .* sex, age, scanner'),
        ({"prevalence": 5}, "as in 0.05 for 5%"),
        ({"prevalence": 0.1, "label_column": "size", "task": "regression"}, "this task is regression"),
    ],
)
def test_what_cannot_be_given_is_refused_before_any_work(study, quickly, options, message):
    Path("folds.csv").write_text("my own")
    with pytest.raises(UsageError, match=message):
        slidelight.train(study[0], "m.slidelight", **{"labels": study[1], "label_column": "status"} | options)
    assert [(path.name, path.read_text()) for path in Path().glob("*.*")] == [("folds.csv", "my own")]
