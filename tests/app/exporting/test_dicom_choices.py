from slidelight_app.exporting.form import ExportForm
from support.export_window import pick


def test_dicom_is_the_heatmap_without_the_patient_until_the_user_chooses_otherwise(qtbot):
    qtbot.addWidget(form := ExportForm(None, 2, worklist=True, has_model=True))
    pick(qtbot, form.kind, "DICOM")
    assert (form.options().shapes, form.options().patient_fields) == (None, False)
    pick(qtbot, form.shapes, "Suspicious")
    form.patient.setChecked(True)
    assert (form.options().shapes, form.options().patient_fields) == ("regions", True)
    form.anonymous.setChecked(True)
    assert (form.patient.isEnabled(), form.options().patient_fields) == (False, False)
    form.anonymous.setChecked(False)
    pick(qtbot, form.kind, "GeoJSON")
    assert (form.options().shapes, form.options().patient_fields) == ("regions", False)
