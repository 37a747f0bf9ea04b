"""The status bar: passing news, the jobs that are running, a GPU that is not used, and the reviewer's name."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStatusBar

from slidelight.results.result import RESEARCH_USE
from slidelight_app.gpu_notice import GpuNotice
from slidelight_app.jobs.bar import JobBar
from slidelight_app.jobs.queue import Jobs
from slidelight_app.review.session import ReviewSession
from slidelight_app.ui.parts import ElidedLabel
from slidelight_app.ui.widgets import GAP, action, frame, plain_caption, row, tool_button

NEWS_MS = 8000


class StatusBar(QStatusBar):
    def __init__(self, jobs: Jobs, session: ReviewSession, ask_reviewer: Callable[[], object]) -> None:
        super().__init__(sizeGripEnabled=False)
        self._session, self.news = session, ElidedLabel(RESEARCH_USE, "muted")
        self.setFixedHeight(self.fontMetrics().height() + 18)  # A job's bar must not nudge the slide as it comes.
        self._news_over = QTimer(self, singleShot=True, interval=NEWS_MS)
        self._news_over.timeout.connect(partial(self.news.setText, RESEARCH_USE))
        self.gpu_notice = GpuNotice(jobs, self)
        line = row(self.gpu_notice, self.news, gap=2 * GAP)  # What comes later goes left of any Cancel button.
        line.setStretch(1, 2)
        line.setContentsMargins(GAP, 0, 0, 0)
        self.addPermanentWidget(frame(line), 1)
        self._reviewer = action(self, "Reviewer", ask_reviewer, tip="Change the name that is kept with your decisions")
        self.addPermanentWidget(tool_button(self._reviewer))
        jobs.announced.connect(self._announce)
        jobs.started.connect(lambda job: line.insertWidget(2, JobBar(job), 3))
        session.changed.connect(self._name_reviewer)
        self._name_reviewer()

    def _name_reviewer(self) -> None:
        self._reviewer.setText(plain_caption(f"Reviewer: {self._session.reviewer.name or 'not named'}"))

    def _announce(self, news: str) -> None:
        self.news.setText(news)
        self._news_over.start()
