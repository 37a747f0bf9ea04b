"""The window's menus. Those of the review page are in review/commands.py."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu

from slidelight.core.text import counted
from slidelight.reviews.database import DamagedReviewsError
from slidelight.workflows.review import labels_step
from slidelight_app.exporting.menu import fill_export_menu
from slidelight_app.help import show_about, show_guide, show_keys
from slidelight_app.jobs.job import in_worker
from slidelight_app.opener import Opener
from slidelight_app.review.commands import Commands
from slidelight_app.review.session import question_of
from slidelight_app.storage import StorageDialog
from slidelight_app.ui import choosers
from slidelight_app.ui.recent import Recent, title_of
from slidelight_app.ui.settings import settings
from slidelight_app.ui.theme import THEMES, apply_theme
from slidelight_app.ui.widgets import action, plain_caption, plain_tip
from slidelight_app.workspace import Workspace

if TYPE_CHECKING:
    from slidelight.reviews.labels import LabelCounts


class Menus(QObject):
    """Fills the menu bar. The toolbar shows the `export` menu too, and the `model` menu."""

    def __init__(
        self, window: Workspace, opener: Opener, commands: Commands, on_forgotten: Callable[[], object]
    ) -> None:
        super().__init__(window)
        self._window, self._opener, self._on_forgotten = window, opener, on_forgotten
        bar = window.menuBar()
        self._fill_file_menu(bar.addMenu("&File"))
        for menu in (*commands.menus, window.cases.menu):
            bar.addMenu(menu)
        commands.menus[-1].addSeparator()
        commands.menus[-1].addActions(window.improving.actions)
        self.export, self.model = bar.addMenu("E&xport"), QMenu(window)
        fill_export_menu(self.export, window, window.review, window.jobs)
        self.export.addSeparator()
        _add(self.export, "Reviews as labels for training…", self._export_labels)
        _add(self.export, "The worklist’s reviews, to hand over…", window.handover.export_worklist)
        _add(self.export, "All reviews, as a backup…", window.handover.export_all)
        self._fill_window_menu(bar.addMenu("&Window"))
        help_menu = bar.addMenu("Hel&p")
        _add(help_menu, "Guide", partial(show_guide, window), "F1")
        _add(help_menu, "Keyboard shortcuts", partial(show_keys, bar), "?")
        _add(help_menu, "Run the demo", opener.run_demo)
        _add(help_menu, "About Slidelight", partial(show_about, window)).setMenuRole(QAction.MenuRole.AboutRole)
        self.model.aboutToShow.connect(self._fill_model_menu)

    def _fill_model_menu(self) -> None:
        menu, model = self.model, self._window.review.open_model()
        menu.clear()
        _add(menu, "Open a model…", self._opener.choose_model)
        if model is not None:
            _add(menu, "How well does this model do?", partial(self._window.show_metrics, model))
            menu.addActions(self._window.improving.actions)
        self._add_recent(menu, [path for path in Recent.MODELS.paths() if model is None or path != model.path])

    def _fill_file_menu(self, menu: QMenu) -> None:
        window, opener, page = self._window, self._opener, self._window.review
        _add(menu, "Open slides…", opener.choose_slides, "Ctrl+O")
        _add(menu, "Open a folder…", opener.choose_folder, "Ctrl+Shift+O")
        menu.addActions([window.watched_folder.choose, window.watched_folder.stop])
        _add(menu, "Open a model…", opener.choose_model, "Ctrl+Shift+M")
        _add(menu, "Open outlines…", opener.choose_outlines)
        _add(menu, "Import reviews…", window.handover.choose_file)
        menu.aboutToShow.connect(partial(self._fill_recent, menu.addMenu("Open recent")))
        menu.addSeparator()
        _add(menu, "Train on a labelled folder…", opener.choose_cohort)
        _add(menu, "Train on a label table…", opener.choose_table)
        menu.addSeparator()
        _add(menu, "Clear the worklist", lambda: page.remove(list(page.worklist.entries.values())))
        _add(menu, "Storage…", lambda: StorageDialog(window, window.jobs).open())
        restoring = _add(menu, "Restore the reviews…", window.reviews_notice.ask_to_restore)
        menu.aboutToShow.connect(lambda: restoring.setEnabled(isinstance(page.session.problem, DamagedReviewsError)))
        menu.addSeparator()
        leave = "Exit" if sys.platform == "win32" else "Quit"
        _add(menu, leave, window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _fill_window_menu(self, menu: QMenu) -> None:
        window = self._window
        menu.addActions(window.tabs.actions())
        menu.addSeparator()
        if sys.platform != "darwin":  # There, the system adds its own.
            full = Qt.WindowState.WindowFullScreen
            _add(menu, "Full screen", lambda: window.setWindowState(window.windowState() ^ full), "F11")
        themes, group = menu.addMenu("Theme"), QActionGroup(menu)
        for name, title in THEMES.items():
            chosen = name == settings().value("theme", "system")
            themes.addAction(group.addAction(action(themes, title, partial(_choose_theme, name), checked=chosen)))

    def _fill_recent(self, menu: QMenu) -> None:
        def forget() -> None:
            for recent in Recent:
                recent.forget()
            choosers.forget_folders()
            self._on_forgotten()

        menu.clear()
        for recent in Recent:
            self._add_recent(menu, recent.paths())
        menu.setEnabled(any(recent.paths() for recent in Recent))
        menu.addSeparator()
        _add(menu, "Forget these", forget)

    def _add_recent(self, menu: QMenu, paths: list[Path]) -> None:
        menu.addSeparator()
        menu.setToolTipsVisible(True)
        for path in paths:
            _add(menu, plain_caption(title_of(path)), partial(self._opener.open, [path])).setToolTip(
                plain_tip(str(path))
            )

    def _export_labels(self) -> None:
        window = self._window
        jobs, worklist, session = window.jobs, window.review.worklist, window.review.session

        def save(path: Path) -> None:
            contents = {entry.source: entry.fingerprint for entry in worklist.entries.values()}
            cases = list(map(worklist.case_names().get, worklist.entries.values()))
            arguments = path, contents, session.reviewer, question_of(worklist.model), cases
            jobs.submit("Saving labels", in_worker(labels_step, *arguments)).succeeded.connect(partial(saved, path))

        def saved(path: Path, counts: "LabelCounts") -> None:
            jobs.announced.emit(f"Saved {counted(counts.labelled, 'label')} in {path}")
            if counts.disputed:
                window.notice.tell(f"{counted(counts.disputed, 'slide')} got no label, because the reviewers disagree.")

        choosers.save_file(window, "CSV table", "labels", ".csv", save)


def _add(menu: QMenu, text: str, run: Callable[[], object], *keys: str) -> QAction:
    menu.addAction(command := action(menu, text, run, keys=keys))
    return command


def _choose_theme(name: str) -> None:
    settings().setValue("theme", name)
    apply_theme(name)
