"""The training page: from a labelled folder to a model, and the library of models."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from slidelight.bags.sources import Source
from slidelight.core.errors import UsageError
from slidelight.core.text import counted
from slidelight.training.model_library import LibraryModel, record_of
from slidelight.workflows.compare import Comparison, Grid
from slidelight.workflows.evaluate import StudiedEvaluation
from slidelight_app.jobs.job import Work
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.jobs.queue import Jobs, Queue
from slidelight_app.learnt.page import LearntPage
from slidelight_app.train import work
from slidelight_app.train.comparison import ComparisonPage, ask_what_to_compare
from slidelight_app.train.evaluation_page import EvaluationPage
from slidelight_app.train.evaluation_set_up import RECALIBRATE, TEST, EvaluationSetUpPage
from slidelight_app.train.model_library import ModelLibrary
from slidelight_app.train.model_page import ModelPage
from slidelight_app.train.running import RunningPage
from slidelight_app.train.set_up import SetUpPage, TrainingRequest
from slidelight_app.train.sidebar import ModelSidebar
from slidelight_app.train.update_page import Updated, UpdatePage
from slidelight_app.ui.widgets import row


class TrainingView(QWidget):
    model_trained = Signal(object)
    model_chosen = Signal(object)
    """Each with the path of a model: one that is new, or one that the user wants to review with."""
    model_moved = Signal(object, object)
    """With a model's old and new paths."""
    slide_requested = Signal(object, object)
    """With the paths of a slide and of the model to show it with, or None to keep the window's."""
    fold_requested = Signal(object, object, int)
    """With a Source, the path of a model, and the fold from 1 that held the slide out."""
    place_requested = Signal(object, object, object)
    """With the path of a model, a Source, and a Region of it or None."""
    update_wanted = Signal(object)
    """With the path of a model."""
    updated = Signal(str)
    """With the news that a new version is ready, for whoever is on another page."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs, self._pictures, self._library = jobs, Pictures(jobs), ModelLibrary(jobs, self)
        self.set_up, self.model_page = SetUpPage(jobs, self._pictures), ModelPage(jobs, self._pictures, self._library)
        self.learnt = LearntPage(jobs)
        self.task: QWidget | None = None
        """The page of the job that is running, or of the last one's result."""
        self._unfinished: Path | None = None
        """The model that the running training keeps improving. It is listed once that ends."""
        self.evaluation_set_up: EvaluationSetUpPage | None = None
        """The page on which slides are being chosen to test or recalibrate a model."""
        self.sidebar = ModelSidebar(lambda: self._show(self.set_up), self.show_task, self._library.choose_to_add)
        self.pages = QStackedWidget()
        self.pages.addWidget(self.model_page)
        self.pages.addWidget(self.learnt)
        self.setLayout(row(self.sidebar, self.pages, gap=0))
        self.sidebar.picked.connect(self._show_entry)
        self.set_up.started.connect(self._train)
        self.set_up.comparison_wanted.connect(self._ask_what_to_compare)
        self.set_up.opened.connect(self._open)
        self.model_page.use_wanted.connect(lambda: self.model_chosen.emit(self.model_page.entry.path))
        self.model_page.test_wanted.connect(lambda: self._try(TEST, self._evaluate))
        self.model_page.recalibration_wanted.connect(lambda: self._try(RECALIBRATE, self._recalibrate))
        self.model_page.metrics.opened.connect(self._open_held_out)
        self.model_page.update_wanted.connect(lambda: self.update_wanted.emit(self.model_page.entry.path))
        self.model_page.learnt_wanted.connect(self._show_learnt)
        self.learnt.left.connect(lambda: self._show(self.model_page))
        self.learnt.opened.connect(self.place_requested)
        self._library.listed.connect(self._list)
        self._library.moved.connect(self.model_moved)
        self._show(self.set_up)

    def open_cohort(self, path: Path) -> None:
        """Take a folder of slides or a label table: for the model that is being tested, or else for a new one."""
        if self.evaluation_set_up is not None and self.pages.currentWidget() is self.evaluation_set_up:
            self.evaluation_set_up.open(path)
        else:
            self.train_on(path)

    def train_on(self, path: Path) -> None:
        self._show(self.set_up)
        self.set_up.open(path)

    def add_model(self, path: Path) -> None:
        """Show a model's figures, and keep it among the user's own."""
        self._library.add(path)

    def update_model(self, path: Path, reviewed: Sequence[Source]) -> None:
        """The new version joins the library, and is shown beside the old. It is used only if the user says so."""

        def done(updated: Updated) -> None:
            page, new = UpdatePage(self._pictures, updated), updated.new
            page.use_wanted.connect(lambda: self.model_chosen.emit(new.path))
            page.old_wanted.connect(lambda: self.model_chosen.emit(path))
            page.figures_wanted.connect(lambda: self._show_entry(new))
            page.opened.connect(self._open)
            self._set_task(page, f"Update of {updated.old.name}", "list")
            if not self.isVisible():
                self.updated.emit(f"“{new.name}” is ready. {updated.update.side_by_side.headline}.")

        self._run(f"Updating {path.stem}", partial(work.updating, path, reviewed), done)

    def show_task(self) -> None:
        self._show(self.task)

    def showEvent(self, _: QShowEvent) -> None:
        self._library.refresh()

    def _show(self, page: QWidget | None) -> None:
        if page is not None:
            self.pages.addWidget(page)
            self.pages.setCurrentWidget(page)
            entry = self.model_page.entry if page in (self.model_page, self.learnt) else None
            self.sidebar.mark(new=page is self.set_up, task=page is self.task, entry=entry)

    def _show_entry(self, entry: LibraryModel) -> None:
        self.model_page.show_entry(entry, record_of(entry))
        self._show(self.model_page)

    def _show_learnt(self) -> None:
        self.learnt.show_model(self.model_page.entry)
        self._show(self.learnt)

    def _list(self, entries: list[LibraryModel], changed: LibraryModel | None) -> None:
        self.sidebar.show_entries([entry for entry in entries if entry.path != self._unfinished])
        gone = self.pages.currentWidget() in (self.model_page, self.learnt) and self.model_page.entry not in entries
        if changed:
            self._show_entry(changed)
        else:
            self._show(self.set_up if gone else self.pages.currentWidget())

    def _open(self, source: Source, entry: LibraryModel | None = None) -> None:
        if source.kind == "slide":
            self.slide_requested.emit(source.path, entry and entry.path)
        else:
            self._jobs.announced.emit(f"“{source.name}” holds only data taken from a slide, so there is no picture.")

    def _open_held_out(self, source: Source) -> None:
        """The whole model has learnt this slide's label, so its heatmap would not show why the slide was missed."""
        page = self.model_page
        if source.kind == "slide" and (fold := page.fold_of(source)):
            self.fold_requested.emit(source, page.entry.path, fold)
        else:
            self._open(source, page.entry)

    def _try(self, verb: str, start: Callable[[EvaluationSetUpPage], None]) -> None:
        if self.evaluation_set_up is not None:
            self.evaluation_set_up.preparation.reading.cancel()
            self.evaluation_set_up.deleteLater()
        self.evaluation_set_up = page = EvaluationSetUpPage(self._jobs, self._pictures, self.model_page.entry, verb)
        page.started.connect(lambda: start(page))
        page.opened.connect(self._open)
        self._show(page)

    def _train(self) -> None:
        if self._order():
            orders = self.set_up.orders()
            title = f"Training {orders[0].name if len(orders) == 1 else counted(len(orders), 'model')}"
            self._run(title, partial(work.study, orders), lambda entries: self._keep(entries[0]))

    def _ask_what_to_compare(self) -> None:
        kinds = {sample.source.kind for sample in self.set_up.cohort().samples}
        ask_what_to_compare(self, self._compare, has_features="features" in kinds)

    def _compare(self, grid: Grid) -> None:
        def done(comparison: Comparison) -> None:
            page = ComparisonPage(name, comparison)
            page.kept.connect(self._library.add)
            self._set_task(page, f"Comparison on {name}", "list")

        if order := self._order():
            name = order.name
            self._run(f"Comparing on {name}", partial(work.comparison, order, grid), done)

    def _evaluate(self, evaluation_set_up: EvaluationSetUpPage) -> None:
        entry, cohort = evaluation_set_up.entry, evaluation_set_up.cohort()

        def done(evaluation: StudiedEvaluation) -> None:
            page = EvaluationPage(self._jobs, self._pictures, entry, cohort.path, evaluation)
            page.metrics.opened.connect(lambda source: self._open(source, entry))
            self._set_task(page, f"Test of {entry.name}", "list")

        self._run(f"Testing {entry.name}", partial(work.evaluation, entry, cohort, evaluation_set_up.annotations), done)

    def _recalibrate(self, evaluation_set_up: EvaluationSetUpPage) -> None:
        self._run(
            f"Recalibrating {evaluation_set_up.entry.name}",
            partial(work.recalibration, evaluation_set_up.entry, evaluation_set_up.cohort()),
            self._keep,
        )

    def _order(self) -> TrainingRequest | None:
        try:
            return self.set_up.order()
        except UsageError as error:
            self._jobs.complained.emit(str(error))
            return None

    def _keep(self, entry: LibraryModel) -> None:
        """The new model's page takes the place of the job's, but not of another that the user has turned to."""
        if self.pages.currentWidget() is self.task:
            self._show_entry(entry)
        self._set_task(None)
        self.model_trained.emit(entry.path)

    def _run(self, title: str, task: Work, then: Callable[[Any], None]) -> None:
        if isinstance(self.task, RunningPage):
            self._jobs.complained.emit("One job is running already. Wait for it to end, or cancel it.")
            return
        self.set_up.stop_estimating()
        origin = self.pages.currentWidget()
        job = self._jobs.submit(title, task, Queue.TRAINING)
        page = RunningPage(job, self._pictures)
        self._set_task(page, title, "play")
        self._show(page)

        def stopped() -> None:
            if self.pages.currentWidget() is page:
                self._show(origin if origin in (self.evaluation_set_up, self.model_page) else self.set_up)
            self._set_task(None)

        def note(detail: object) -> None:
            if isinstance(detail, LibraryModel):
                self._unfinished = detail.path

        def ended() -> None:
            self._unfinished = None
            self._library.refresh()

        job.detailed.connect(note)
        job.ended.connect(ended)
        job.succeeded.connect(then)
        job.failed.connect(stopped)
        job.cancelled.connect(stopped)
        job.ended.connect(self.set_up.estimate_again)

    def _set_task(self, page: QWidget | None, title: str = "", icon_name: str = "play") -> None:
        old, self.task = self.task, page
        self.sidebar.show_task(title, icon_name)
        if old is not None:
            if self.pages.currentWidget() is old:
                self._show(page)
            old.deleteLater()
