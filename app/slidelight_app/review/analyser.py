"""Decide what is analysed next: the slides on screen first, and then the worklist from the open slide onwards."""

import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from slidelight.bags.sources import Source
from slidelight.core.errors import FileError, SlidelightError
from slidelight.viewing.live_heatmap import PartialHeatmap
from slidelight.workflows.review import Analysis, SlideRecord, analyse_step, recall_step
from slidelight_app.jobs.job import Job, Work, on_slide
from slidelight_app.jobs.queue import Jobs, Queue
from slidelight_app.review.entries import WorklistEntry
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.review.shown import OpenModel
from slidelight_app.review.wording import cause_of
from slidelight_app.review.worklist import Worklist

TIMED_SLIDES = 20
DWELL_MS = 1500
"""A slide interrupts another's analysis only once it has been open this long, so paging past it costs no work."""
NEARLY_DONE_S = 10


@dataclass
class _Run:
    source: Source
    model: OpenModel
    job: Job
    started: float
    partial: PartialHeatmap | None = None
    gave_way: bool = False
    """It was stopped for something more urgent, and not by the user."""

    @property
    def is_nearly_done(self) -> bool:
        return self.job.seconds_left is not None and self.job.seconds_left < NEARLY_DONE_S

    def is_for(self, slide: ReviewedSlide) -> bool:
        return slide.source.path == self.source.path and slide.model is self.model


class Analyser(QObject):
    changed = Signal()

    def __init__(self, jobs: Jobs, worklist: Worklist) -> None:
        super().__init__()
        self._jobs, self._worklist = jobs, worklist
        self._slides: Sequence[ReviewedSlide] = ()
        self._in_panes: Sequence[ReviewedSlide] = ()
        self._recalls: dict[ReviewedSlide, Job] = {}
        self._run: _Run | None = None
        self._interruptions = 0
        self._durations: deque[float] = deque(maxlen=TIMED_SLIDES)
        self.is_paused = False
        self._dwelling = QTimer(self, singleShot=True, interval=DWELL_MS)
        self._dwelling.timeout.connect(self._advance)
        for signal in (worklist.membership_changed, worklist.replaced):  # Queued, since a slide may be about to open.
            signal.connect(self._advance, Qt.ConnectionType.QueuedConnection)

    def watch(self, slides: Sequence[ReviewedSlide]) -> None:
        """Give it the slides that are on screen."""
        self._in_panes = slides
        self.watch_layers([slide for slide in self._slides if slide.main in slides])

    def watch_layers(self, layers: Sequence[ReviewedSlide]) -> None:
        """Give it the open slide with each of its layers' models. They come after the panes."""
        slides = [*self._in_panes, *layers]
        known, self._slides = self._slides, slides
        for slide in known:
            if slide not in slides and slide in self._recalls:
                self._recalls.pop(slide).cancel()
        for slide in slides:
            if slide not in known:
                self._dwelling.start()
                self._recall(slide)

    def start_over(self, slide: ReviewedSlide) -> None:
        """Analyse a slide again, since its model, scale or limiting outlines have changed. Its copies share those."""
        self._start_over({slide.source.path, *self._files_of({slide.fingerprint})})

    def analyse_again(self, fingerprints: Collection[str] | None) -> None:
        """Do so for the slides with these fingerprints or, given None, for all."""
        self._start_over(self._files_of(fingerprints))

    def _files_of(self, fingerprints: Collection[str | None] | None) -> set[Path]:
        slides: list[WorklistEntry | ReviewedSlide] = [*self._worklist.entries.values(), *self._slides]
        if fingerprints is not None:
            slides = [slide for slide in slides if slide.fingerprint and slide.fingerprint in fingerprints]
        return {slide.source.path for slide in slides}

    def _start_over(self, paths: set[Path]) -> None:
        run = self._run
        if run and (run.source.path in paths or run.model is not self._worklist.model):
            self._give_way()
        for entry in filter(None, map(self._worklist.entries.get, paths)):
            self._worklist.look_up_again(entry)
        for shown in self._slides:
            if shown.source.path in paths:
                shown.start_over()
                self._recall(shown)
                shown.changed.emit()
        self._advance()

    def set_paused(self, paused: bool) -> None:
        self.is_paused = paused
        if paused and self._run and not any(map(self._run.is_for, self._slides)):
            self._give_way()
        self._advance()

    def interrupt(self, title: str, work: Work, *, report_failure: bool = True) -> Job:
        """Run something that needs the encoder now. The slide that was being analysed is taken up again after it."""

        def resume() -> None:
            self._interruptions -= 1
            self._advance()

        self._interruptions += 1
        self._give_way()
        job = self._jobs.submit(title, work, Queue.ANALYSIS, report_failure=report_failure)
        job.ended.connect(resume)
        return job

    def seconds_for(self, slides: int) -> float | None:
        return slides * fmean(self._durations) if self._durations else None

    def _recall(self, slide: ReviewedSlide) -> None:
        def take(outcome: SlideRecord | SlidelightError) -> None:
            if self._recalls.get(slide) is not job:  # Its analysis is out of date, but its fingerprint is not.
                if isinstance(outcome, SlideRecord) and slide.record is None:
                    slide.record = outcome
                    slide.changed.emit()
                return
            del self._recalls[slide]
            if isinstance(outcome, SlideRecord):
                if entry := self._worklist.entries.get(slide.source.path):
                    self._worklist.identify(entry, outcome.fingerprint)
                if slide.accepts(outcome.fingerprint):
                    slide.record = outcome
                    slide.is_waiting = slide.model is not None and outcome.analysis is None
                    if self._run and self._run.is_for(slide) and not self._run.gave_way:
                        slide.partial = self._run.partial
            self._settle(slide.source, slide.model, outcome.analysis if isinstance(outcome, SlideRecord) else outcome)
            self._advance()

        work = on_slide(recall_step, slide.source, slide.model and slide.model.model)
        job = self._recalls[slide] = self._jobs.submit("", work, Queue.BROWSING, report_failure=False)
        job.succeeded.connect(take)
        job.failed.connect(take)

    def _settle(self, source: Source, model: OpenModel | None, outcome: Analysis | SlidelightError | None) -> None:
        """Show an outcome in the slide's row and panes."""
        analysis = outcome if isinstance(outcome, Analysis) else None
        error = outcome if isinstance(outcome, SlidelightError) else None
        if model is self._worklist.model and (entry := self._worklist.entries.get(source.path)):
            if analysis:
                self._worklist.identify(entry, analysis.fingerprint)
            entry.prediction = analysis.result.without_tiles() if analysis else None
            entry.error = cause_of(error, source) if isinstance(error, FileError) else None
            self._worklist.touch(entry)
        for slide in self._slides:
            if slide.source.path == source.path and slide.model is model:
                if error or (analysis and slide.accepts(analysis.fingerprint)):
                    slide.analysis, slide.error, slide.partial, slide.is_waiting = analysis, error, None, False
                slide.changed.emit()

    def _advance(self) -> None:
        urgent, run = [slide for slide in self._slides if slide.is_waiting], self._run
        if run is not None:
            if urgent and not (any(map(run.is_for, urgent)) or self._dwelling.isActive() or run.is_nearly_done):
                self._give_way()
        elif self._interruptions or self._recalls:
            pass
        elif urgent and urgent[0].model:
            self._start(urgent[0].source, urgent[0].model)
        elif not self.is_paused and self._worklist.model and (entry := next(self._backlog(), None)):
            self._start(entry.source, self._worklist.model)
        self._worklist.running = self._worklist.entries.get(self._run.source.path) if self._run else None
        self.changed.emit()

    def _backlog(self) -> Iterator[WorklistEntry]:
        entries = *self._worklist.onwards(), *self._worklist.entries.values()
        return (entry for entry in entries if entry.prediction is None and entry.error is None)

    def _start(self, source: Source, model: OpenModel) -> None:
        job = self._jobs.submit(
            "Analysing", on_slide(analyse_step, source, model.model), Queue.ANALYSIS, report_failure=False
        )
        run = self._run = _Run(source, model, job, time.monotonic())
        job.detailed.connect(partial(self._fill_in, run))
        job.succeeded.connect(partial(self._finished, run))
        job.failed.connect(partial(self._finished, run))
        job.cancelled.connect(partial(self._finished, run, None))

    def _give_way(self) -> None:
        if self._run is not None:
            self._run.gave_way = True
            self._run.job.cancel()

    def _fill_in(self, run: _Run, detail: object) -> None:
        if isinstance(detail, PartialHeatmap) and not run.gave_way:
            run.partial = detail
            for slide in filter(run.is_for, self._slides):
                if slide.is_waiting:
                    slide.partial = detail
                    slide.changed.emit()

    def _finished(self, run: _Run, outcome: Analysis | SlidelightError | None) -> None:
        self._run = None
        if run.gave_way:  # Even a finished result may be from outlines that have changed since.
            pass
        elif outcome is None:
            self.is_paused = True
            for slide in filter(run.is_for, self._slides):
                slide.partial, slide.is_waiting, slide.is_stopped = None, False, True
                slide.changed.emit()
        else:
            if isinstance(outcome, Analysis):
                self._durations.append(time.monotonic() - run.started)
            elif not isinstance(outcome, FileError):  # It would stop every other slide too.
                self.is_paused = True
                self._jobs.complained.emit(str(outcome))
            self._settle(run.source, run.model, outcome)
        self._advance()
