"""The pictures and sizes of the slides of the case on screen, read one at a time in the background."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from cachetools import LRUCache
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from slidelight.core.errors import SlidelightError
from slidelight.reviews.case import CaseSlide
from slidelight.workflows.case_slide import Survey, kept_result_step, survey_step
from slidelight_app.jobs.job import on_slide
from slidelight_app.jobs.queue import Jobs, Queue
from slidelight_app.review.entries import WorklistEntry
from slidelight_app.review.session import ReviewSession
from slidelight_app.review.worklist import Worklist, case_slide
from slidelight_app.ui.images import image_of

PICTURE_PX = 560
KEPT = 120
"""More than the largest case that names can make."""


class _Read(NamedTuple):
    state: tuple[object, ...]
    slide: CaseSlide | None
    picture: QImage | None = None
    heatmap: QImage | None = None


class CaseSurveys(QObject):
    arrived = Signal()

    def __init__(self, jobs: Jobs, worklist: Worklist, session: ReviewSession, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs, self._worklist, self._session, self._is_reading = jobs, worklist, session, False
        self._read: LRUCache[WorklistEntry, _Read] = LRUCache(KEPT)

    def ask_for(self, entries: Sequence[WorklistEntry]) -> None:
        """Read the first of these slides that is not known as it now is. Ask again when it has `arrived`."""
        if len(entries) > self._read.maxsize:
            self._read = LRUCache(len(entries))
        if not self._is_reading and (entry := next(filter(self.is_awaited, entries), None)):
            self._is_reading, model = True, self._worklist.model
            analyse = partial(kept_result_step, model=model.model) if model and entry.prediction else None
            work = on_slide(survey_step, entry.source, analyse, PICTURE_PX, self._session.reviewer.name)
            job = self._jobs.submit("", work, Queue.BROWSING, report_failure=False)
            job.succeeded.connect(take := partial(self._take, entry, self._state(entry)))
            job.failed.connect(take)

    def is_awaited(self, entry: WorklistEntry) -> bool:
        return self._current(entry) is None and not entry.is_copying

    def forget(self, fingerprints: Collection[str | None] | None) -> None:
        """Read these slides, or all, again: their outlines say which tissue counts."""
        for entry, read in list(self._read.items()):
            if fingerprints is None or entry.fingerprint in fingerprints:
                self._read[entry] = read._replace(state=read.state[-1:])

    def slide_of(self, entry: WorklistEntry) -> CaseSlide:
        known, read = case_slide(entry), self._current(entry)
        if read is None or read.slide is None:
            return known
        return replace(known, model_sizes=read.slide.model_sizes, tissue_mm2=read.slide.tissue_mm2)

    def picture_of(self, entry: WorklistEntry, *, with_heatmap: bool) -> QImage | None:
        """A heatmap that is out of date is never shown, nor a picture with the last reviewer's outlines."""
        if (read := self._read.get(entry)) is None or read.state[-1] != self._session.reviewer.name:
            return None
        return read.heatmap if with_heatmap and self._current(entry) and read.heatmap else read.picture

    def _state(self, entry: WorklistEntry) -> tuple[object, ...]:
        model = self._worklist.model
        return entry.fingerprint, entry.prediction, model and model.model.identity, self._session.reviewer.name

    def _current(self, entry: WorklistEntry) -> _Read | None:
        read = self._read.get(entry)
        return read if read and read.state == self._state(entry) else None

    def _take(self, entry: WorklistEntry, state: tuple[object, ...], outcome: Survey | SlidelightError) -> None:
        self._is_reading, self._read[entry] = False, _Read(state, None)
        if isinstance(outcome, Survey):
            images = (None if pixels is None else image_of(pixels) for pixels in (outcome.picture, outcome.heatmap))
            self._read[entry] = _Read(state, outcome.slide, *images)
        self.arrived.emit()
