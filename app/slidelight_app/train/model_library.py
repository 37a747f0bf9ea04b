"""The window's side of the model library: it asks, and does the work in the background."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QRadioButton, QWidget

from slidelight.core.errors import FileError
from slidelight.models.file import MODEL_SUFFIX, load_model
from slidelight.training import model_library as library
from slidelight.training.model_library import LibraryModel
from slidelight.workflows.recalibrate import set_operating_point
from slidelight_app.jobs.job import Job
from slidelight_app.jobs.queue import Jobs, Queue
from slidelight_app.ui import choosers
from slidelight_app.ui.dialogs import ask, ask_text
from slidelight_app.ui.fields import int_field
from slidelight_app.ui.widgets import label, row


class ModelLibrary(QObject):
    listed = Signal(object, object)
    """With every LibraryModel, and the one that has just been made or changed, if any."""
    moved = Signal(object, object)
    """With a model's old and new paths."""

    def __init__(self, jobs: Jobs, parent: QWidget) -> None:
        super().__init__(parent)
        self._jobs, self._window = jobs, parent
        self._reported: set[Path] = set()

    def refresh(self, change: Callable[[], LibraryModel | None] = lambda: None) -> Job:
        def done(outcome: tuple[LibraryModel | None, tuple[list[LibraryModel], list[FileError]]]) -> None:
            changed, (entries, failures) = outcome
            self.listed.emit(entries, changed)
            for error in failures:
                if error.path not in self._reported:
                    self._reported.add(error.path)
                    self._jobs.complained.emit(str(error))

        job = self._jobs.submit("", lambda *_: (change(), library.list_models()), Queue.BROWSING)
        job.succeeded.connect(done)
        return job

    def add(self, path: Path, name: str | None = None) -> None:
        self.refresh(lambda: library.add_model(path, name))

    def choose_to_add(self) -> None:
        choosers.open_file(self._window, "Add a model", "Slidelight models", [MODEL_SUFFIX], self.add)

    def save(self, entry: LibraryModel) -> None:
        def copy(out: Path) -> None:
            self._jobs.submit(
                "Saving the model",
                lambda *_: library.copy_model(entry.path, out, overwrite=True),
                news=f"Saved {out.name}. It names no slide or patient.",
            )

        choosers.save_file(self._window, "Slidelight model", entry.name, MODEL_SUFFIX, copy)

    def rename(self, entry: LibraryModel) -> None:
        name = ask_text(self._window, "Rename", "Name of the model", entry.name)
        if name and name != entry.name:
            job = self.refresh(lambda: library.rename_model(entry, name))
            job.succeeded.connect(lambda outcome: self.moved.emit(entry.path, outcome[0].path))

    def delete(self, entry: LibraryModel) -> None:
        question = label(f"Delete “{entry.name}”? This cannot be undone. Your slides and reviews stay.", wrap=True)
        delete = partial(self.refresh, partial(library.delete_model, entry))
        ask(self._window, "Delete the model", "Delete", delete, question)

    def sensitivity(self, entry: LibraryModel) -> None:
        points = {round(100 * point.wanted): point for point in entry.card.classifier.operating_points}
        wanted, share = QRadioButton("Find at least"), int_field(min(points), max(points), "%")
        share.setAccessibleName("Sensitivity")
        balanced, cost = QRadioButton("Balance missed slides against false alarms"), label(role="muted", wrap=True)

        def show_cost() -> None:
            point = points[min(level for level in points if level >= share.value())]
            cost.setText(f"In the model’s test, this also flags {1 - point.specificity:.0%} of the negative ones.")

        share.valueChanged.connect(show_cost)
        share.setValue(95)
        wanted.setChecked(True)
        advice = (
            "A higher sensitivity misses fewer positive slides, and raises more false alarms. The result is a new "
            "model, and this one stays as it is."
        )

        def make() -> None:
            sensitivity = share.value() / 100 if wanted.isChecked() else None
            name = f"{entry.name}, " + (f"{share.text()} sensitivity" if sensitivity else "balanced")

            def change() -> LibraryModel:
                set_operating_point(load_model(entry.path), sensitivity, out := library.free_path(name))
                return library.entry_of(out)

            self.refresh(change)

        choices = row(wanted, share, label("of the positive slides"), None)
        ask(
            self._window,
            "Set the sensitivity",
            "Make the model",
            make,
            label(advice, wrap=True),
            choices,
            cost,
            balanced,
        )
