"""Follow a scanner's folder, and tell when each slide in it has been copied in full.

It polls, since network shares lose change events. It trusts no clock but its own, since a copy keeps its file's time.
"""

import hashlib
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from slidelight.bags.sources import Source
from slidelight.core.errors import FileError
from slidelight.core.export_mark import is_export
from slidelight.core.files import has_suffix, os_cause
from slidelight.core.progress import Progress
from slidelight.slides.dicom.series import first_of_each_series, may_be_dicom
from slidelight.slides.formats import (
    IMAGE_SUFFIXES,
    SLIDE_SUFFIXES,
    SYSTEM_FOLDERS,
    ZARR_SUFFIXES,
    data_files,
    data_folder_of,
    slide_name,
)

QUIET_S = 8.0
"""A slide is looked at once none of its files has changed for this long."""
OPEN_ENDED_QUIET_S = 30.0
"""The same for DICOM and Zarr, where nothing lists the files that there should be."""
DOUBTFUL_S = 600.0
"""A slide that opens whole, but may lack a level or has a damaged tile, joins after this long."""
RETRY_S = 30.0
"""A slide that is not whole is tried again after this long, and twice as long each time: some shares hide writes."""
ACTIVE_S = 600.0
FILES_PER_POLL = 200
"""How many of the files that did not seem to change are looked at anyway, on average."""
CHECKING_S = 2.0

Check = Callable[[Source], bool]
"""Raises a FileError for a slide that is not whole, and returns False for a doubtful one."""


def whole_step(_: Progress, source: Source) -> bool:
    from slidelight.slides.copying import require_whole

    return require_whole(source.path)


@dataclass
class _Folder:
    time: int | None = None
    changed_at: float = 0.0
    slides: set[Path] = field(default_factory=set)
    folders: set[Path] = field(default_factory=set)
    series_files: set[Path] = field(default_factory=set)
    series: set[Path] = field(default_factory=set)


@dataclass
class _Arrival:
    state: str
    due: float
    """When to see whether it is whole."""
    changed_at: float
    problem: str | None = None
    tries: int = 0


@dataclass
class News:
    ready: list[Source] = field(default_factory=list)
    changing: list[Path] = field(default_factory=list)
    """Slides that were seen to change, or found not to be whole. They may be in the worklist."""
    gone: list[Path] = field(default_factory=list)
    """Slides that were ready or arriving, and are no longer there."""
    arriving: int = 0
    stuck: dict[Path, str] = field(default_factory=dict)
    """Slides that have stopped changing and are not whole, each with the cause."""
    problem: str | None = None
    """Why the folder cannot be read."""


class FolderWatch:
    def __init__(
        self, root: Path, whole: dict[Path, str] | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.root, self._clock = root, clock
        self.whole = dict(whole or {})
        """The state of each slide's files when it was found whole. An earlier run's are ready at once, if unchanged."""
        self._folders, self._turns, self._active = {root: _Folder()}, deque([root]), {root}
        self._arriving: dict[Path, _Arrival] = {}
        self._credit, self._unmet = 0, set(self.whole)
        self._has_polled = self._is_empty = False

    def poll(self, check: Check) -> News:
        """Look at what is arriving, at the folders that changed lately, and at a few of the others in turn."""
        news, now = News(), self._clock()
        try:
            self._look_in(self.root, news, only_if_changed=True)
        except OSError as error:
            return News(problem=os_cause(error))
        self._has_polled = True
        if self._is_empty:  # So is the place of a share that is not mounted, whose slides will be back.
            return news
        if self._unmet:
            self._forget(self._unmet.difference(*(folder.slides for folder in self._folders.values())), news)
            self._unmet = set()
        for folder in [*self._active - {self.root}]:
            with suppress(OSError):
                self._look_in(folder, news, only_if_changed=True)
            if folder not in self._folders or now - self._folders[folder].changed_at > ACTIVE_S:
                self._active.discard(folder)
        self._take_turns(news)
        self._follow_arrivals(news, check)
        news.stuck = {path: one.problem for path, one in self._arriving.items() if one.problem}
        news.arriving = len(self._arriving) - len(news.stuck)
        return news

    def _take_turns(self, news: News) -> None:
        """Some shares never change a folder's time, and no folder's time shows a file that is written over."""
        self._credit = min(self._credit + FILES_PER_POLL, FILES_PER_POLL)
        for _ in range(len(self._turns)):
            if self._credit <= 0:
                break
            if (path := self._turns.popleft()) in self._folders:
                self._turns.append(path)
                self._credit -= 1
                with suppress(OSError):
                    self._credit -= self._look_in(path, news)
                    for slide in self._folders[path].slides - self._arriving.keys():
                        self._credit -= self._notice(slide, news)

    def _look_in(self, path: Path, news: News, *, only_if_changed: bool = False) -> int:
        """List a folder, and any new one in it. Return how many entries it has."""
        folder, changed = self._folders.get(path), path.stat().st_mtime_ns
        if folder is None or (only_if_changed and changed == folder.time):
            return 0
        with os.scandir(path) as listing:
            entries = [
                one for one in listing if not one.name.startswith(".") and one.name.lower() not in SYSTEM_FOLDERS
            ]
        if path == self.root:
            self._is_empty = not entries
            if self._is_empty:
                folder.time = None
                return 0
        slides, subfolders = self._sorted(path, folder, entries)
        new, lost, new_folders = slides - folder.slides, folder.slides - slides, subfolders - folder.folders
        if folder.time is not None and (new or new_folders or changed != folder.time):
            folder.changed_at = self._clock()
            self._active.add(path)
        for subfolder in folder.folders - subfolders:
            self._forget_folder(subfolder, news)
        folder.time, folder.slides, folder.folders = changed, slides, subfolders
        self._forget(lost, news)
        for slide in sorted(new):
            self._notice(slide, news, is_new=True)
        for subfolder in sorted(new_folders):
            self._folders[subfolder] = _Folder(changed_at=self._clock())
            self._turns.append(subfolder)
            if self._has_polled:
                self._active.add(subfolder)
            with suppress(OSError):
                self._look_in(subfolder, news)
        return len(entries)

    def _sorted(self, path: Path, folder: _Folder, entries: list[os.DirEntry[str]]) -> tuple[set[Path], set[Path]]:
        """Return the slides and the folders to search. Plain pictures are a scanner's labels and previews."""
        files, folders = set[Path](), set[Path]()
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)  # A link could lead back up the tree.
            (folders if is_folder and not entry.name.lower().endswith(ZARR_SUFFIXES) else files).add(path / entry.name)
        dicoms = {file for file in files if may_be_dicom(file.name)}
        if dicoms != folder.series_files or not folder.series.isdisjoint(self._arriving):
            folder.series_files, folder.series = dicoms, first_of_each_series(path, dicoms)
        slides = {
            one for one in files - dicoms if has_suffix(one, SLIDE_SUFFIXES) and not has_suffix(one, IMAGE_SUFFIXES)
        }
        parts = {*map(data_folder_of, slides), *(one for one in folders if one.name[:1] == one.name[-1:] == "_")}
        return slides | folder.series, folders - parts

    def _notice(self, slide: Path, news: News, *, is_new: bool = False) -> int:
        """Compare a slide's files with how they were when it was whole. Return how many it has."""
        state, count = _state_of(slide)
        if state == self.whole.get(slide):
            news.ready += [_source(slide)] * (is_new and not is_export(slide))
        else:
            news.changing += [slide] * (self.whole.pop(slide, None) is not None)
            self._start_over(slide, state)
        return count

    def _start_over(self, slide: Path, state: str) -> None:
        is_open_ended, now = may_be_dicom(slide.name) or has_suffix(slide, ZARR_SUFFIXES), self._clock()
        self._arriving[slide] = _Arrival(state, now + (OPEN_ENDED_QUIET_S if is_open_ended else QUIET_S), now)

    def _follow_arrivals(self, news: News, check: Check) -> None:
        """Checking stops after a while, so that the first of many slides need not wait for the last."""
        for parent in {slide.parent for slide in self._arriving if may_be_dicom(slide.name)}:
            with suppress(OSError):  # A series is known by its largest file, which another may have outgrown.
                self._look_in(parent, news)
        started = time.monotonic()
        for slide, arrival in list(self._arriving.items()):
            if (state := _state_of(slide)[0]) != arrival.state:
                self._start_over(slide, state)
                news.changing.append(slide)
            elif self._clock() >= arrival.due:
                self._check(slide, arrival, news, check)
                if time.monotonic() - started > CHECKING_S:
                    return

    def _check(self, slide: Path, arrival: _Arrival, news: News, check: Check) -> None:
        is_own = is_export(slide)
        try:
            is_whole, arrival.problem = is_own or check(_source(slide)), None
        except FileError as error:
            is_whole, arrival.problem = False, error.cause
        now = self._clock()
        if (state := _state_of(slide)[0]) != arrival.state:
            self._start_over(slide, state)
        elif is_whole or (arrival.problem is None and now - arrival.changed_at >= DOUBTFUL_S):
            self.whole[slide] = self._arriving.pop(slide).state
            news.ready += [_source(slide)] * (not is_own)
        else:
            news.changing.append(slide)
            arrival.due, arrival.tries = now + min(RETRY_S * 2**arrival.tries, DOUBTFUL_S), min(arrival.tries + 1, 10)

    def _forget(self, slides: Iterable[Path], news: News) -> None:
        for slide in slides:
            self._arriving.pop(slide, None)
            self.whole.pop(slide, None)
            news.gone.append(slide)

    def _forget_folder(self, path: Path, news: News) -> None:
        if folder := self._folders.pop(path, None):
            self._forget(folder.slides, news)
            for subfolder in folder.folders:
                self._forget_folder(subfolder, news)


def _source(slide: Path) -> Source:
    return Source(slide_name(slide), slide)


def _state_of(slide: Path) -> tuple[str, int]:
    """Return a digest of the sizes and times of a slide's files, and their number. A share may renumber its inodes."""
    try:
        stats = [(file.name, file.stat()) for file in dict.fromkeys([*data_files(slide), *[slide] * slide.is_file()])]
    except (OSError, FileError):
        return "", 1
    facts = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16], len(facts)
