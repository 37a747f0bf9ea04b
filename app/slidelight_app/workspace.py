"""The window's pages, and the model that they share. `Window` puts the menus and bars around them."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from slidelight.bags.sources import Source
from slidelight.core.geometry import Region
from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight_app.jobs.queue import Jobs, Queue
from slidelight_app.review.case_commands import CaseCommands
from slidelight_app.review.page import ReviewPage
from slidelight_app.review.restoring import ReviewsNotice
from slidelight_app.review.second_reads.handover import Handover
from slidelight_app.review.shown import OpenModel
from slidelight_app.review.watched_folder import WatchedFolder
from slidelight_app.train.improving import Improving
from slidelight_app.ui.choosers import open_folder
from slidelight_app.ui.notice import Notice, NoticeArea
from slidelight_app.ui.recent import Recent
from slidelight_app.ui.widgets import action

if TYPE_CHECKING:
    from slidelight_app.encoders.view import EncodersView
    from slidelight_app.review.second_reads.view import SecondReadsView
    from slidelight_app.train.view import TrainingView


class Workspace(QMainWindow):
    model_changed = Signal(object)
    """With the OpenModel."""
    page_changed = Signal(bool)
    """With whether the review page is now showing."""
    opening_wanted = Signal(object)
    """With paths to open as if they had been dropped."""
    empty_page: QWidget
    """Stands in for the review page while there is no slide."""

    def __init__(self) -> None:
        super().__init__()
        self.jobs, self.notice, self.model_notice, self.pages = Jobs(self), Notice(), Notice(), QStackedWidget()
        self.review = ReviewPage(self.jobs)
        self.cases, self.watched_folder = CaseCommands(self.review), WatchedFolder(self.review)
        self.reviews_notice = ReviewsNotice(self.review.session, self.jobs)
        self.handover = Handover(self, self.review)
        self.handover.imported.connect(self._tell_of_import)
        self.second_reads: SecondReadsView | None = None
        self.training: TrainingView | None = None
        self.improving = Improving(self, self.review, self.notice)
        self.improving.update_wanted.connect(lambda path, slides: self._training_view().update_model(path, slides))
        self.improving.review_wanted.connect(self.show_review)
        self.page_changed.connect(self.improving.follow_page)
        self.encoders: EncodersView | None = None
        self.setCentralWidget(NoticeArea(self.pages, self.reviews_notice, self.model_notice, self.notice))
        self.review.teaching.saved.connect(partial(self.load_model, then=self._use_taught))
        self.tabs = QActionGroup(self)
        self.review_tab, self.reads_tab, self.train_tab, self.encoders_tab = (
            self.tabs.addAction(action(self, title, show, keys=key, icon_name=icon_name, tip=tip, checked=False))
            for title, show, key, icon_name, tip in (
                ("Review", self.show_review, "Ctrl+R", "slide", "View slides and sign them off"),
                ("Second reads", self.show_second_reads, "Ctrl+Shift+R", "people", "Consensus and agreement"),
                ("Train", self.show_training, "Ctrl+T", "train", "Train, test and keep models"),
                ("Encoders", self.show_encoders, "Ctrl+Shift+T", "layers", "Advanced: how tissue is read"),
            )
        )

    @property
    def is_on_training(self) -> bool:
        return self.pages.currentWidget() is self.training

    @property
    def is_on_encoders(self) -> bool:
        return self.pages.currentWidget() is self.encoders

    def load_model(self, path: Path, then: Callable[[OpenModel], object]) -> None:
        def work(_: Runner, __: Progress) -> OpenModel:
            from slidelight.models.file import load_model

            model = load_model(path)
            assert model.identity  # Hashed here, off the window's thread.
            return OpenModel(path, model)

        self.jobs.submit("", work, Queue.BROWSING).succeeded.connect(then)

    def open_model(self, path: Path) -> None:
        self.load_model(path, self.use_model)

    def use_model(self, model: OpenModel) -> None:
        current = self.review.worklist.model
        if current is None or (current.path, current.model.identity) != (model.path, model.model.identity):
            self.improving.follow_model()
            self.review.use_model(model)
        Recent.MODELS.remember([model.path])
        self.model_changed.emit(model)
        self.model_notice.dismiss()
        if model.caution and self.review_tab.isChecked():  # The Train page says it itself.
            self.model_notice.offer(model.caution, "How well does it do?", partial(self.show_metrics, model))

    def show_metrics(self, model: OpenModel) -> None:
        """Show a model's page. It is read from the model's file, which a later training may have written over."""

        def show(stored: OpenModel) -> None:
            if stored.model.identity == model.model.identity:
                self.show_training().add_model(model.path)
            else:
                news = f"“{model.name}” was replaced after it was opened. The predictions are the earlier model’s."
                self.notice.offer(news, "Use the new one", partial(self.use_model, stored))

        self.load_model(model.path, show)

    def unless_reviewing(self, change_model: Callable[[], object], news: str, choice: str) -> None:
        """A long job's model never takes the place of the open one, whatever page is showing. It is offered."""
        if self.review.open_model():
            self.notice.offer(news, choice, change_model)
        else:
            change_model()

    def review_slides(self, sources: Sequence[Source]) -> None:
        self.review.add(sources)
        self.show_review()

    def train_on(self, path: Path) -> None:
        self.show_training().train_on(path)

    def show_review(self) -> None:
        self._show_page(self.review if self.review.worklist.entries else self.empty_page, self.review_tab)

    def show_second_reads(self) -> "SecondReadsView":
        if self.second_reads is None:
            from slidelight_app.review.second_reads.view import SecondReadsView

            self.second_reads = SecondReadsView(self.review, self.handover)
            self.second_reads.slide_wanted.connect(self.show_review)
            self.second_reads.slide_wanted.connect(self.review.worklist_panel.opened)
        self._show_page(self.second_reads, self.reads_tab)
        return self.second_reads

    def show_training(self) -> "TrainingView":
        self._show_page(view := self._training_view(), self.train_tab)
        return view

    def _show_with(self, path: Path, show: Callable[[OpenModel], object]) -> None:
        def use(model: OpenModel) -> None:
            self.use_model(model)
            show(model)

        self.load_model(path, use)

    def _show_fold(self, source: Source, path: Path, fold: int) -> None:
        self._show_with(path, lambda model: self.improving.show_fold(source, model, fold))

    def _show_place(self, path: Path, source: Source, region: Region | None) -> None:
        self._show_with(path, lambda _: self.improving.visit(source, region))

    def _training_view(self) -> "TrainingView":
        if self.training is None:
            from slidelight_app.train.view import TrainingView

            self.training = TrainingView(self.jobs)
            self.training.model_trained.connect(self._offer_trained)
            self.training.model_chosen.connect(self.open_model)
            self.training.model_chosen.connect(self.show_review)
            self.training.model_moved.connect(self._follow_renaming)
            self.training.slide_requested.connect(
                lambda slide, model: self.opening_wanted.emit([model, slide] if model else [slide])
            )
            self.training.fold_requested.connect(self._show_fold)
            self.training.place_requested.connect(self._show_place)
            self.training.update_wanted.connect(self.improving.update)
            self.training.updated.connect(
                lambda news: self.notice.offer(news, "Compare them", lambda: self.show_training().show_task())
            )
            self.pages.addWidget(self.training)
        return self.training

    def show_encoders(self) -> "EncodersView":
        if self.encoders is None:
            from slidelight_app.encoders.view import EncodersView

            self.encoders = EncodersView(self.jobs)
            self.encoders.finetuning.model_chosen.connect(self.open_model)
        self._show_page(self.encoders, self.encoders_tab)
        return self.encoders

    def _tell_of_import(self, news: str) -> None:
        if self.reads_tab.isChecked():
            self.notice.tell(news)
        else:
            self.notice.offer(news, "Show the second reads", self.show_second_reads)

    def _offer_trained(self, path: Path) -> None:
        self.unless_reviewing(partial(self.open_model, path), f"The model “{path.stem}” is trained.", "Review with it")

    def _use_taught(self, model: OpenModel) -> None:
        self.use_model(model)
        self.model_notice.dismiss()
        choose = partial(open_folder, self, "Open a folder of slides", lambda one: self.opening_wanted.emit([one]))
        self.notice.offer(f"“{model.name}” is in your library. It is not tested yet.", "Run it over a folder…", choose)

    def _follow_renaming(self, old: Path, new: Path) -> None:
        if (model := self.review.open_model()) and model.path == old:
            self.open_model(new)

    def _show_page(self, page: QWidget, tab: QAction) -> None:
        if self.pages.indexOf(page) < 0:
            self.pages.addWidget(page)
        self.pages.setCurrentWidget(page)
        page.setFocus()
        tab.setChecked(True)
        self.page_changed.emit(page is self.review)
        if tab is not self.review_tab:
            self.model_notice.dismiss()
