import json

import numpy as np
import pytest
import shapely
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from slidelight.annotations.outline import Outline
from slidelight.bags.sources import Source
from slidelight.reviews.marks import Mark
from slidelight.reviews.store import save_marks, stored_marks
from slidelight_app.exporting.dialog import ExportDialog
from slidelight_app.exporting.figure_dialog import FigureDialog
from slidelight_app.ui.settings import settings
from support.export_window import pick, save_as
from support.exporting import pdf_text
from support.sections import moved
from support.slides import section, write_svs
from support.window import activate, drag, open_window, press, settle, shown, type_text, wait


def dialog_of(qtbot, window, kind, key):
    activate(qtbot, window)
    press(key)
    dialog = next(dialog for dialog in window.findChildren(kind) if dialog.isVisible())
    activate(qtbot, dialog)
    return dialog


def compared(qtbot, page, path):
    page.compare(Source(path.stem, path))
    wait(qtbot, lambda: page.panes.second.info and page.other.fingerprint)


def test_serial_sections_are_aligned_measured_and_made_a_figure_that_outlives_a_restart(qtbot, tmp_path):
    copy, matrix = moved(section(), 140, (50, 20), scale=0.5, flipped=True)
    first, second = write_svs(tmp_path / "HE.svs", section()), write_svs(tmp_path / "IHC.svs", copy, 1.0)
    blank = write_svs(tmp_path / "blank.svs", np.full_like(copy, 243), 1.0)
    with open_window(qtbot, first) as window:
        page, slide = window.review, shown(qtbot, window, "HE")
        main, other = page.panes.main, page.panes.second
        compared(qtbot, page, blank)
        before = main.camera, other.camera
        press("Ctrl+L")
        wait(qtbot, lambda: "blank has too little tissue" in window.notice.text.text())
        assert (main.camera, other.camera) == before

        compared(qtbot, page, second)
        press("Ctrl+L")
        wait(qtbot, lambda: page.panes.alignment)
        press("]", "+")
        settle(qtbot, main)
        drag(other, matrix @ (600, 400, 1), matrix @ (700, 450, 1))  # Either pane leads.
        for point in ((500, 300), (800, 600)):
            assert other.camera.to_screen(*matrix @ (*point, 1)) == pytest.approx(main.camera.to_screen(*point), abs=1)

        press("M")
        drag(other, matrix @ (500, 400, 1), matrix @ (700, 400, 1))
        (ruler,) = stored_marks(page.other.fingerprint)
        assert (ruler.outline.shape.length, stored_marks(slide.fingerprint)) == (pytest.approx(100, abs=3), ())

        settle(qtbot, other)
        press("Ctrl+Shift+C", "Ctrl+B")
        plain = QImage.Format.Format_RGB32
        assert QApplication.clipboard().image().convertToFormat(plain) == page.panes.grab().toImage().convertToFormat(
            plain
        )
        named = QApplication.clipboard().image()
        settings().setValue("export/anonymous", "true")
        press("Ctrl+Shift+C")
        settings().remove("export/anonymous")
        corners = (image.copy(0, 0, 100, 50) for image in (named, QApplication.clipboard().image()))
        assert (next(corners) != next(corners), main.caption) == (True, "HE")
        QApplication.clipboard().clear()
        page.sidebar.display.gamma.setValue(150)
        page.sidebar.display.threshold.setValue(30)
        page.sidebar.display.fades.setChecked(False)

    with open_window(qtbot) as window:
        page, slide = window.review, shown(qtbot, window, "HE")
        assert (page.reader.look.gamma, page.sidebar.display.overlay.threshold) == (1.5, 0.3)
        assert not page.panes.main.fades
        dialog = dialog_of(qtbot, window, FigureDialog, "Ctrl+Shift+B")
        dialog.caption.setFocus()
        type_text("Margin")
        press("Return")
        dialog.later.click()
        pick(qtbot, dialog.kind, "PDF")
        save_as(qtbot, dialog, tmp_path / "figure.pdf")
        wait(qtbot, (tmp_path / "figure.pdf").exists)
        assert "(A) IHC. (B) Margin. HE." in pdf_text(tmp_path / "figure.pdf")

        for name in ("Ben", page.session.reviewer.name):
            save_marks(slide.fingerprint, [Mark(Outline(shapely.box(0, 0, 90, 90), f"{name}'s"))], author=name)
        page.session.set_blinded(True)
        dialog = dialog_of(qtbot, window, ExportDialog, "Ctrl+E")
        pick(qtbot, dialog.form.kind, "GeoJSON")
        save_as(qtbot, dialog, out := tmp_path / "own.geojson")
        wait(qtbot, out.exists)
        assert [one["properties"]["name"] for one in json.loads(out.read_text())["features"]] == [f"{name}'s"]
