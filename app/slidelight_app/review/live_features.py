"""The open slide's features, held in the window and filling in as they are embedded."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from slidelight.core.errors import ScaleError, SlidelightError
from slidelight.viewing.live_features import MoreFeatures, SlideFeatures, features_step
from slidelight_app.jobs.job import Job, on_slide
from slidelight_app.jobs.queue import Jobs, Queue
from slidelight_app.review.analyser import Analyser
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.review.wording import cause_of

if TYPE_CHECKING:
    from slidelight.bags.recipe import Recipe

CHANGE_MS = 600


class LiveFeatures(QObject):
    changed = Signal()

    def __init__(self, jobs: Jobs, analyser: Analyser, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs, self._analyser = jobs, analyser
        self.slide: ReviewedSlide | None = None
        self.held: SlideFeatures | None = None
        self.problem = ""
        """Why the embedding ended early."""
        self._job: Job | None = None
        self._later = QTimer(self, singleShot=True, interval=CHANGE_MS)
        self._later.timeout.connect(self.changed)

    def load(
        self,
        slide: ReviewedSlide | None,
        recipe: "Recipe | None" = None,
        first: tuple[float, float] | None = None,
        *,
        is_cached: bool = False,
    ) -> None:
        """Start on a slide, with the tile at `first`, or let go of one. What was embedded is not embedded again.

        One that `is_cached` does not wait for the encoder.
        """
        if self._job is not None and not self._job.is_over:
            self._job.cancel()
        self.slide, self.held, self.problem, self._job = slide, None, "", None
        if slide is not None:
            work = on_slide(features_step, slide.source, recipe, first)
            if is_cached:
                job = self._jobs.submit("", work, Queue.BROWSING, report_failure=False)
            else:
                job = self._analyser.interrupt("Reading the tissue", work, report_failure=False)
            self._job = job
            for signal in (job.detailed, job.succeeded, job.failed):
                signal.connect(partial(self._take, job))
            job.cancelled.connect(partial(self._take, job, SlidelightError("Reading the tissue was stopped.")))

    def _take(self, job: Job, news: object) -> None:
        if job is not self._job or self.slide is None:
            return
        if isinstance(news, MoreFeatures) and self.held is not None:
            self.held.add(news)
            if not self._later.isActive():
                self._later.start()
        elif isinstance(news, SlideFeatures):
            self.held = news
            self.changed.emit()
        elif isinstance(news, SlidelightError):
            is_unscaled = isinstance(news, ScaleError)
            self.problem = "Enter this slide’s scale first." if is_unscaled else cause_of(news, self.slide.source)
            self.changed.emit()
