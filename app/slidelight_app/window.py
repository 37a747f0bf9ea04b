"""The main window: the workspace with its menus and bars, what is dropped on it, and how it starts and closes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMessageBox

from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight.workflows.review import warm_up_results_step
from slidelight_app.jobs.queue import Queue
from slidelight_app.menus import Menus
from slidelight_app.opener import Opener, is_model
from slidelight_app.review.commands import Commands
from slidelight_app.review.position import Position, save_position, saved_position
from slidelight_app.status import StatusBar
from slidelight_app.toolbar import ToolBar
from slidelight_app.ui.settings import settings
from slidelight_app.ui.theme import icon
from slidelight_app.welcome import Welcome
from slidelight_app.workspace import Workspace

SAVE_POSITION_MS = 1500


class Window(Workspace):
    def __init__(self) -> None:
        super().__init__()
        self.opener = Opener(self)
        self.welcome = self.empty_page = Welcome(self.opener)
        self.watched_folder.lines.append(self.welcome.watching)
        self.commands = Commands(
            self.review,
            compare_model=self.opener.choose_model_to_compare,
            compare_slide=self.opener.choose_slide_to_compare,
        )
        self._is_closed = False
        self._saving = QTimer(self, singleShot=True, interval=SAVE_POSITION_MS)
        self.pages.addWidget(self.review)
        menus = Menus(self, self.opener, self.commands, self.welcome.show_recent)
        self.toolbar = ToolBar(self.tabs.actions(), self.commands.toolbar, menus.model, menus.export)
        self.status = StatusBar(self.jobs, self.review.session, self.review.sidebar.sign_off.ask_reviewer)
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status)
        self._connect()
        self.setAcceptDrops(True)
        self.setWindowIcon(icon("slidelight"))
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        geometry = settings().value("geometry")
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            self.resize(self.screen().availableSize() * 0.85)
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self.show_review()

    def start(self, paths: Sequence[Path]) -> None:
        """Open `paths`. The last model and the last worklist return, unless the paths bring their own."""
        models = [path for path in paths if is_model(path)]
        if position := saved_position():
            if not models and position.model and position.model.exists():
                self.open_model(position.model)
            if len(models) == len(paths):
                position.restore(self.review)
            else:
                position.restore_order(self.review)
        self.opener.open(paths)
        self.watched_folder.resume()
        self.jobs.submit("", _warm_up, Queue.BROWSING)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # Never a move, after which a file manager would delete.
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        QTimer.singleShot(0, self, partial(self.opener.open, paths))  # The sender waits until this event returns.

    def closeEvent(self, event: QCloseEvent) -> None:
        is_busy = self.jobs.is_busy(Queue.TRAINING) or self.jobs.is_busy(Queue.QUICK)
        if not self._is_closed and is_busy and not self._confirm_stopping():
            event.ignore()
        else:
            self.shut_down()

    def shut_down(self) -> None:
        """Keep all that there is to keep, and end every thread and process."""
        if not self._is_closed:
            self._is_closed = True
            self._saving.stop()
            self.watched_folder.close()
            self.jobs.close()
            settings().setValue("geometry", self.saveGeometry())
            try:
                self.review.shut_down()
            finally:
                save_position(Position.of(self.review))

    def _confirm_stopping(self) -> bool:
        question = "A job is still running. Stop it and quit? The slides that are finished will not be read again."
        return QMessageBox.question(self, "Quit Slidelight", question) == QMessageBox.StandardButton.Yes

    def _connect(self) -> None:
        page = self.review
        self.jobs.complained.connect(self.notice.tell)
        self.opening_wanted.connect(self.opener.open)
        self.model_changed.connect(self.toolbar.show_model)
        self.model_changed.connect(self.welcome.show_model)
        self.page_changed.connect(self.toolbar.show_review_tools)
        self.page_changed.connect(self._activate_commands)
        self.cases.view.shown_changed.connect(self._activate_commands)
        page.sidebar.prediction.model_wanted.connect(self.opener.choose_model)
        page.worklist.membership_changed.connect(self._follow_worklist)
        page.slide_changed.connect(self._name_window)
        for signal in (self.model_changed, page.slide_changed, page.worklist.membership_changed, page.panes.main.moved):
            signal.connect(lambda *_: self._is_closed or self._saving.start())
        self._saving.timeout.connect(self._save_position)

    def _activate_commands(self) -> None:
        is_reviewing = self.pages.currentWidget() is self.review
        self.commands.set_active(is_reviewing and not self.cases.is_showing)
        self.cases.set_active(is_reviewing)

    def _follow_worklist(self) -> None:
        """Slides that join a worklist on screen must leave the keyboard where it is."""
        if self.pages.currentWidget() is (self.empty_page if self.review.worklist.entries else self.review):
            self.show_review()

    def _save_position(self) -> None:
        """Keep the position as the user goes, so that it outlives a kill too."""
        position = Position.of(self.review)
        self.jobs.submit("", lambda *_: save_position(position), Queue.BROWSING)

    def _name_window(self) -> None:
        slide = self.review.slide
        self.setWindowTitle(f"{slide.source.name} – Slidelight" if slide else "Slidelight")


def _warm_up(runner: Runner, progress: Progress) -> None:
    """Do, while the user looks for a slide, what its result would otherwise wait for."""
    runner.call(warm_up_results_step, progress)
    import cv2  # noqa: F401 - it draws the heatmaps
