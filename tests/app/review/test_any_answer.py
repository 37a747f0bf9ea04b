"""Reviewing with a model of survival, of a number or of a grade."""

import csv

import pytest
from PySide6.QtWidgets import QPushButton

import slidelight
from slidelight.core.errors import UsageError
from slidelight.exports.formats import GEOJSON
from slidelight.exports.options import ExportOptions
from slidelight.reviews.agreement.measuring import measure_agreement
from slidelight.reviews.labels import write_labels
from slidelight_app.exporting.exporter import Exporter
from slidelight_app.review.case_view import CaseView
from slidelight_app.review.clinical_details import DetailsDialog
from support.answers import stored_path, write_slides
from support.window import activate, analysed, choose, drop, menu_of, press, wait

SIZES = {"S24-100_A": (4, 1), "S24-100_B": (0, 3), "S24-200_A": (0, 4)}


@pytest.fixture
def slides(tmp_path):
    return write_slides(tmp_path / "slides", **SIZES)


def review(qtbot, window, kind, slides):
    drop(window, stored_path(kind))
    wait(qtbot, window.review.open_model)
    drop(window, *sorted(slides.iterdir()))
    analysed(qtbot, window)
    wait(qtbot, lambda: window.review.slide.result and window.review.sidebar.sign_off.is_ready)
    return window.review


def buttons(widget):
    return [own.text() for own in widget.findChildren(QPushButton) if own.isVisible()]


def test_a_patients_risk_takes_clinical_details_as_predict_does_and_is_signed_off_as_reviewed(
    qtbot, window, slides, tmp_path
):
    page, table = review(qtbot, window, "survival", slides), tmp_path / "patients.csv"
    panel, worklist = page.sidebar.prediction, page.worklist
    wait(qtbot, lambda: panel.question.text().startswith("Patient S24-100, from 2 slides"))
    assert panel.question.text().endswith("Survival (os_months), from the image alone")
    assert panel.alone.text().startswith("This slide alone: higher risk")
    assert "were free of the event" in panel.meaning.text()

    def patient_risk():
        wait(qtbot, lambda: worklist.patients.answer_for(worklist.current).answer)
        return worklist.patients.answer_for(worklist.current).answer.risk

    assert patient_risk() == pytest.approx(slidelight.predict(stored_path("survival"), slides).patients[0].risk)
    panel.details_button.click()
    dialog = page.findChild(DetailsDialog)
    dialog.fields["age"].setText("27000")
    dialog.accept_button.click()
    assert "Give age as a number" in dialog.problem.text()
    dialog.fields["age"].setText("30")
    dialog.accept_button.click()
    young = patient_risk()
    assert panel.question.text().endswith("with age 30")

    table.write_text("Slide;Age;Sex\nS24-100_A;80,5;Male\nS24-100_B;80,5;Male\n")
    drop(window, table)
    wait(qtbot, lambda: panel.question.text().endswith("with age 80,5, sex Male"))
    expected = slidelight.predict(stored_path("survival"), slides, labels=table)
    assert young < patient_risk() == pytest.approx(expected.patients[0].risk)
    assert not panel.notes.isVisible()
    exporter = Exporter(window.jobs, page.open_model(), page.session.reviewer)
    exporter.save_each(page.listed_slides(), tmp_path / "out", GEOJSON, ExportOptions())
    wait(qtbot, (tmp_path / "out" / "S24-200_A.geojson").exists)
    assert f'"risk": {expected[0].result.risk:.9f}'[:-4] in (tmp_path / "out" / "S24-100_A.geojson").read_text()

    activate(qtbot, window)
    assert buttons(page.sidebar.sign_off) == ["Sign off as reviewed", "Not applicable", "Defer"]
    assert (buttons(page.sidebar.regions), bool(page.sidebar.gallery.regions)) == ([], True)
    for _ in range(2):
        wait(qtbot, lambda: page.slide.result and page.sidebar.sign_off.is_ready)
        page.setFocus()
        press("O", "A")
    exporter.save_table(listed := page.listed_slides(), tmp_path / "table.csv", anonymous=False)
    wait(qtbot, (tmp_path / "table.csv").exists)
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["risk"]) for row in rows] == pytest.approx([own.result.risk for own in expected])
    assert [(row["review"], row["reviewer_label"]) for row in rows] == [("reviewed", ""), ("reviewed", ""), ("", "")]
    assert [row["patient"] for row in rows] == ["S24-100", "S24-100", ""]
    assert float(rows[0]["patient_risk"]) == pytest.approx(expected.patients[0].risk)
    assert not [title for title in rows[0] if "largest" in title]
    assert measure_agreement().questions == []
    with pytest.raises(UsageError, match="no classes to export"):
        write_labels(tmp_path / "labels.csv", {own.source.name: own.sign_offs for own in listed}, None)

    view = page.findChild(CaseView)
    view.open(worklist.slides()[0])
    assert view.panel.own.lines == {"Slides": "reviewed in 2 of 2"}
    assert view.panel.model.lines["Patient"] == expected.patients[0].summary
    assert view.panel.sign_button.text() == "Sign off: reviewed"


def test_numbers_sort_by_size_and_a_blinded_reviewer_learns_nothing_of_a_patient_too_soon(qtbot, window, slides):
    page = review(qtbot, window, "regression", slides)
    panel, worklist = page.sidebar.prediction, page.worklist
    choose(page.worklist_panel.menu, "Sort: highest purity first")
    values = [entry.prediction.value for entry in worklist.slides()]
    assert values == sorted(values, reverse=True)
    assert "With a finding" not in [own.text() for own in page.worklist_panel.menu.actions()]
    assert ", likely 0." in worklist.state_of(worklist.current)[0]

    choose(menu_of(window, "Review"), "Blinded review")
    assert (panel.headline.text(), panel.question.text(), panel.meaning.text()) == ("Blinded", "", "")
    wait(qtbot, lambda: page.sidebar.sign_off.is_ready)
    page.sidebar.sign_off.agree()
    assert panel.headline.text() == page.slide.result.prediction
    assert panel.alone.text() == "Patient S24-100, from 2 slides: Hidden until you have signed off each slide"
    assert worklist.read_case(worklist.cases()[0]).patient_answer is None


def test_a_grade_is_agreed_with_or_changed_like_any_class(qtbot, window, slides):
    page = review(qtbot, window, "ordinal", slides)
    assert buttons(page.sidebar.sign_off)[:3] == ["Change to G1", "Change to G2", "Agree: G3"]
    assert page.panes.main.layers[0].heatmap.title == "What lowers and raises the grade"
    page.sidebar.display.class_name.choose("lowers the grade")
    assert {region.class_name for region in page.sidebar.gallery.regions} == {"lowers the grade"}
    page.sidebar.sign_off.call("G2")
    assert page.listed_slides()[0].review.summary == "Changed to G2"
