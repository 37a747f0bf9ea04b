"""Run jobs in the background. Each queue has its own thread and worker, so no kind of job waits behind another."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto

from PySide6.QtCore import QObject, Qt, Signal

from slidelight.running.gpu_team import GpuTeam
from slidelight.running.worker import Worker
from slidelight_app.jobs.job import Job, Work


class Queue(Enum):
    ANALYSIS = auto()
    """Predictions. The review page hands it one slide at a time, the open one first."""
    TRAINING = auto()
    """Whatever may take hours."""
    QUICK = auto()
    """What the user is waiting for, such as an export or a cohort's check."""
    BROWSING = auto()
    """Thumbnails and look-ups, each a fraction of a second."""
    DRAWING = auto()
    """Maps that follow the user's hand, from what is in memory. It never starts its worker."""


class Jobs(QObject):
    started = Signal(object)
    """A job with a title was submitted."""
    announced = Signal(str)
    """Passing news for the status bar, such as "Saved heatmap.png"."""
    complained = Signal(str)
    """A problem, which stays on screen until it is dismissed."""
    _posted = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.active: dict[Job, Queue] = {}
        self._queues = {
            queue: (
                ThreadPoolExecutor(1, f"jobs-{queue.name}"),
                (GpuTeam if queue == Queue.TRAINING else Worker)(low_priority=queue != Queue.BROWSING),
            )
            for queue in Queue
        }
        self._closed = False
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def submit(
        self, title: str, work: Work, queue: Queue = Queue.QUICK, *, news: str = "", report_failure: bool = True
    ) -> Job:
        """Queue `work(runner, progress)`. The status bar shows a job that has a title, and its `news` on success."""
        job = Job(title, work, self._posted.emit)
        job.setParent(self)
        self.active[job] = queue
        job.ended.connect(lambda: self.active.pop(job))
        if news:
            job.succeeded.connect(lambda: self.announced.emit(news))
        if report_failure:
            job.failed.connect(lambda error: self.complained.emit(str(error)))
        if not self._closed:
            thread, worker = self._queues[queue]
            thread.submit(job.run, worker)
        if title:
            self.started.emit(job)
        return job

    def is_busy(self, queue: Queue) -> bool:
        """Whether a queue has a job that the user knows of."""
        return any(job.title for job, its_queue in self.active.items() if its_queue == queue)

    def close(self) -> None:
        """Cancel every job, and end the threads and the workers. No signal follows."""
        self._closed = True
        for job in self.active:
            job.cancel()
        for thread, worker in self._queues.values():
            thread.shutdown(cancel_futures=True)
            worker.close()

    def _call(self, function: Callable[[], object]) -> None:
        if not self._closed:
            function()
