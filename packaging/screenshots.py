"""Make every picture in the manual, by taking the window through the demo's synthetic cohort. It needs no display."""

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageQt
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QWidget

from slidelight.cohorts.synthetic import draw_cohort, draw_slide
from slidelight.results.result import RESEARCH_USE
from slidelight.training.stages import Stage
from slidelight_app.application import Application
from slidelight_app.exporting.dialog import ExportDialog
from slidelight_app.exporting.exporter import Exporter
from slidelight_app.help import GUIDE
from slidelight_app.ui.theme import apply_theme
from slidelight_app.window import Window

DOCS = Path(__file__).parent.parent / "docs"
SIZE = 1366, 768
LESIONS = {"A-101_1": 2, "A-101_2": 0, "A-102_1": 0, "A-102_2": 0, "A-103_1": 1, "A-104_1": 0, "A-104_2": 1}
"""The slides of the worklist, which the model has not seen."""
PICTURED = "A-103_1"
FIRST_SEED = 1000
PATIENCE_S = 900


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as home:
        os.environ["SLIDELIGHT_HOME"] = home
        take_all(Path(home))


def take_all(folder: Path) -> None:
    cohort, batch = folder / "synthetic cohort", folder / "synthetic slides"
    draw_cohort(cohort)
    for seed, (name, lesions) in enumerate(LESIONS.items(), FIRST_SEED):
        draw_slide(batch / f"{name}.tiff", seed, lesions)
    _application = Application([])
    apply_theme("light")
    window = Window()
    try:
        window.showNormal()
        window.resize(*SIZE)
        window.review.session.set_reviewer("Demo")
        take_training(window, cohort)
        window.show_encoders()
        save(window, window, DOCS / "encoders.png")
        take_review(window, batch)
    finally:
        window.shut_down()


def take_training(window: Window, cohort: Path) -> None:
    def take_stage(detail: object) -> None:
        if isinstance(detail, Stage):
            QTimer.singleShot(100, lambda: grab(window, GUIDE.parent / "learning.png"))  # Once it is laid out.

    view = window.show_training()
    view.open_cohort(cohort)
    wait(lambda: view.set_up.note.text().startswith("About"))
    view.set_up.name.setText("Synthetic demo")
    save(window, window, GUIDE.parent / "cohort.png")
    view.set_up.start_button.click()
    for job in window.jobs.active:
        job.detailed.connect(take_stage)
    wait(window.review.open_model)
    save(window, window, GUIDE.parent / "training.png")


def take_review(window: Window, batch: Path) -> None:
    page = window.review
    window.show_review()
    window.opener.open([batch])
    wait(lambda: page.slide and all(entry.prediction for entry in page.worklist.entries.values()))
    page.open_entry(page.worklist.entries[batch / f"{PICTURED}.tiff"])
    wait(lambda: page.slide and page.slide.result)
    save(window, window, GUIDE.parent / "window.png")

    model = page.open_model()
    assert model is not None
    exporter = Exporter(window.jobs, model, page.session.reviewer)
    dialog = ExportDialog(window, exporter, page.shown_slide(), page.listed_slides(), worklist=False)
    dialog.open()
    wait(lambda: dialog.preview.image)
    save(window, dialog, GUIDE.parent / "export.png")
    dialog.reject()

    apply_theme("dark")
    page.worklist.arrange(replace(page.worklist.arrangement, grouping="Cases by name"))
    page.compare(None)
    rest(0.2)
    page.sidebar.gallery.step(1)
    wait(lambda: page.tracker.has_seen(page.sidebar.gallery.regions)[0])
    save(window, window, GUIDE.parent / "reviewing.png")


def wait(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The window never came to the next picture.")
        rest(0.05)


def rest(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def save(window: Window, widget: QWidget, path: Path) -> None:
    """Wait until nothing is left to load, and keep the picture."""
    rest(1)
    canvas = window.review.panes.main
    wait(lambda: not window.jobs.active and (canvas.is_settled or not canvas.isVisible()))
    wait(lambda: window.status.news.text() == RESEARCH_USE)
    rest(1)
    grab(widget, path)


def grab(widget: QWidget, path: Path) -> None:
    """Keep the picture in 256 colours."""
    picture = ImageQt.fromqpixmap(widget.grab()).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2).save(path, optimize=True)


if __name__ == "__main__":
    main()
