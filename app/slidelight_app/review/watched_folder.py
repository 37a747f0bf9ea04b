"""The watched folder: its slides join the worklist as they finish copying, and it is watched again after a restart."""

import json
import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from slidelight.bags.sources import Source
from slidelight.core.errors import Cancelled, FileError
from slidelight.core.files import replacing
from slidelight.core.home import data_folder
from slidelight.core.progress import Progress, Update
from slidelight.core.text import counted
from slidelight.running.batch import each_source
from slidelight.running.worker import CANCEL_GRACE_S, Worker
from slidelight.slides.dicom.series import may_be_dicom
from slidelight.viewing.watching import FolderWatch, News, whole_step
from slidelight_app.review.page import ReviewPage
from slidelight_app.ui import choosers
from slidelight_app.ui.widgets import action, plain_tip, set_role, show_text

FORMAT_VERSION = 1
POLL_S = 2.0
MOST_CAUSES = 10


@dataclass
class Watched:
    """What is kept of a watch between runs."""

    folder: Path
    whole: dict[Path, str] = field(default_factory=dict)
    removed: set[Path] = field(default_factory=set)
    """Slides that the user took off the worklist. They come back only if they are scanned again."""

    @classmethod
    def saved(cls) -> "Watched | None":
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            values = json.loads(_path().read_text(encoding="utf-8"))
            folder = Path(values["folder"])
            whole = {folder / name: str(state) for name, state in values["whole"].items()}
            return cls(folder, whole, {folder / name for name in values["removed"]})
        return None

    def save(self) -> None:
        whole = {path.relative_to(self.folder).as_posix(): state for path, state in self.whole.items()}
        removed = sorted(path.relative_to(self.folder).as_posix() for path in self.removed)
        with replacing(_path(), private=True) as draft:
            draft.write_text(json.dumps({"folder": str(self.folder), "whole": whole, "removed": removed}), "utf-8")


class _Poller(threading.Thread):
    """A share that hangs must hold up no other job, nor the closing of the window, so it has a thread to itself."""

    def __init__(self, watched: Watched, report: Callable[["_Poller", News], None]) -> None:
        super().__init__(name="watched-folder", daemon=True)
        self.watched, self.stopping, self.saving, self._report = watched, threading.Event(), threading.Lock(), report

    def run(self) -> None:
        watch = FolderWatch(self.watched.folder, self.watched.whole)
        with Worker(low_priority=True) as worker, suppress(Cancelled):

            def check(source: Source) -> bool:
                return next(each_source(whole_step, [source], worker, Progress(self._listen))).unwrap()

            while not self.stopping.is_set():
                try:
                    news = watch.poll(check)
                except Cancelled:
                    raise
                except Exception as error:  # The watch goes on, and says what is wrong.
                    logging.getLogger(__name__).exception("The watched folder could not be read")
                    news = News(problem=str(error))
                if news.ready or news.gone or not self.watched.whole.keys().isdisjoint(news.changing):
                    self.update(dict(watch.whole), forget={*news.changing, *news.gone})
                if not self.stopping.is_set():
                    self._report(self, news)
                self.stopping.wait(POLL_S)

    def update(
        self, whole: dict[Path, str] | None = None, *, forget: set[Path] | None = None, removed: Sequence[Path] = ()
    ) -> None:
        with self.saving, suppress(FileError):  # On a full disk, the next run only checks the slides again.
            watched = self.watched
            watched.whole = watched.whole if whole is None else whole
            watched.removed = (watched.removed | set(removed)) - (forget or set())
            if not self.stopping.is_set():
                watched.save()

    def _listen(self, _: Update) -> None:
        if self.stopping.is_set():
            raise Cancelled


class WatchedFolder(QObject):
    _reported = Signal(object, object)

    def __init__(self, page: ReviewPage) -> None:
        super().__init__(page)
        self._page, self._worklist = page, page.worklist
        self._poller: _Poller | None = None
        self._is_replacing = False
        self.lines = [page.worklist_panel.watching]
        """The labels that say how the watch is going."""
        self.choose = action(self, "Watch a folder…", self._choose, tip="Add a scanner’s slides as they arrive")
        self.stop = action(self, "Stop watching", self._forget)
        self.stop.setVisible(False)
        self._reported.connect(self._take)
        page.worklist.left.connect(self._note_removed)

    @property
    def folder(self) -> Path | None:
        return self._poller.watched.folder if self._poller else None

    def resume(self) -> None:
        if watched := Watched.saved():
            self._start(watched)

    def watch(self, folder: Path) -> None:
        """Choosing the same folder again brings back the slides that were taken off the worklist."""
        folder, known = folder.absolute(), self._poller.watched if self._poller else None
        self.close()
        watched = Watched(folder, known.whole if known and known.folder == folder else {})
        watched.save()
        self._start(watched)
        self._page.jobs.announced.emit(f"Watching {folder}. Its slides join the worklist as they finish copying.")

    def close(self) -> None:
        poller, self._poller = self._poller, None
        if poller is not None:
            with poller.saving:
                poller.stopping.set()
            poller.join(2 * CANCEL_GRACE_S)

    def _choose(self) -> None:
        choosers.open_folder(self._page.window(), "Watch a scanner’s folder", self.watch)

    def _forget(self) -> None:
        self.close()
        _path().unlink(missing_ok=True)
        self.stop.setVisible(False)
        for line in self.lines:
            line.hide()
        self._worklist.remove(
            [
                entry
                for entry in self._worklist.entries.values()
                if entry.is_copying and entry is not self._worklist.current
            ]
        )

    def _start(self, watched: Watched) -> None:
        self._poller = _Poller(watched, self._reported.emit)
        self.stop.setText(f"Stop watching “{watched.folder.name.replace('&', '&&')}”")
        self.stop.setVisible(True)
        self._show(watched.folder, News())
        self._poller.start()

    def _note_removed(self, paths: Sequence[Path]) -> None:
        poller = self._poller
        if poller and not self._is_replacing and (own := [path for path in paths if path in poller.watched.whole]):
            poller.update(removed=own)

    def _take(self, poller: _Poller, news: News) -> None:
        """No other slide opens, and the keyboard stays where it is. An open slide that was rewritten is read again."""
        if poller is not self._poller:
            return
        worklist, entries = self._worklist, self._worklist.entries
        for entry in filter(None, map(entries.get, news.changing)):
            if not entry.is_copying:
                worklist.hold(entry)
                if entry is worklist.running and entry is not worklist.current:
                    self._page.analyser.analyse_again([entry.fingerprint or ""])
        outgrown = [
            entry
            for entry in map(entries.get, news.gone)
            if entry and (entry.is_copying or may_be_dicom(entry.source.path.name))
        ]
        if outgrown := [entry for entry in outgrown if entry is not worklist.current]:
            self._is_replacing = True
            worklist.remove(outgrown)
            self._is_replacing = False
        ready = [one for one in news.ready if one.path not in poller.watched.removed]
        if joining := [one for one in ready if one.path not in entries or entries[one.path].is_copying]:
            new = sum(one.path not in entries for one in joining)
            if worklist.current in worklist.add(joining):
                self._page.reopen()
            if new:
                self._page.jobs.announced.emit(f"{counted(new, 'slide')} joined the worklist.")
        self._show(poller.watched.folder, news)

    def _show(self, folder: Path, news: News) -> None:
        parts = [
            f"{news.arriving:,} arriving" * bool(news.arriving),
            f"{len(news.stuck):,} incomplete" * bool(news.stuck),
        ]
        state = " · ".join(filter(None, [f"Watching “{folder.name}”", *parts]))
        role = "error" if news.problem or news.stuck else "muted"
        causes = [f"{path.name}: {cause}" for path, cause in list(news.stuck.items())[:MOST_CAUSES]]
        for line in self.lines:
            show_text(line, f"“{folder.name}” cannot be reached. Trying again." if news.problem else state)
            if role != line.property("role"):
                set_role(line, role)
            line.setToolTip(plain_tip("\n".join(filter(None, [str(folder), news.problem, *causes]))))


def _path() -> Path:
    return data_folder("settings") / f"watched-folder-{FORMAT_VERSION}.json"
