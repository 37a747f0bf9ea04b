"""The ways between reviewing and training: update the model, look at what would teach it, and see why it erred."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QMainWindow

from slidelight.bags.sources import Source
from slidelight.core.geometry import Region
from slidelight.reviews.question import Question
from slidelight_app.jobs.job import Job, as_work
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.learnt.marker import TileMarker
from slidelight_app.review.page import ReviewPage
from slidelight_app.review.shown import OpenModel
from slidelight_app.ui.notice import Notice
from slidelight_app.ui.widgets import action

if TYPE_CHECKING:
    from slidelight_app.train.next_strip import NextStrip

CLOSE_UP = 20.0
"""The magnification at which a doubtful region is shown."""
FOLD_NAME = "Never saw this slide"
WHY_MISSED = (
    "On the right is the part of the model that was tested on this slide without having learnt from it. On the left is "
    "the whole model, which has learnt its label."
)


class Improving(QObject):
    update_wanted = Signal(object, object)
    """With the path of a model, and the Sources of the worklist."""
    review_wanted = Signal()

    def __init__(self, window: QMainWindow, review: ReviewPage, notice: Notice) -> None:
        super().__init__(window)
        self._window, self._review, self._notice = window, review, notice
        self.strip: NextStrip | None = None
        self.marker = TileMarker(review)
        self._ranking: Job | None = None
        self._fold: tuple[Path, OpenModel] | None = None
        """A slide, and the part of the model that is shown beside it."""
        self._destination: tuple[Path, Region] | None = None
        self.actions = [
            action(window, "Update the model", self.update, keys="Ctrl+U", tip="Learn from sign-offs and marks"),
            action(window, "What to look at next", self.suggest, keys="Ctrl+Shift+U"),
        ]
        review.slide_changed.connect(self._leave_fold)
        review.presented.connect(self._arrive, Qt.ConnectionType.QueuedConnection)
        review.session.changed.connect(self._hide_from_the_blinded)

    def update(self, path: Path | None = None) -> None:
        """By default, update the model that is open. If marks alone taught that, its teaching goes on."""
        if not self._may(needs_model=path is None):
            return
        model, entries = self._review.open_model(), self._review.worklist.entries.values()
        if model and model.model.card.from_marks and path in (None, model.path) and self._review.slide:
            self.review_wanted.emit()
            self._review.teaching.resume(Question.of(model.model.card))
        else:
            self.update_wanted.emit(path or (model and model.path), [own.source for own in entries if own.fingerprint])

    def suggest(self) -> None:
        from slidelight.workflows.suggest import suggest

        if not self._may(needs_model=True) or not (model := self._review.open_model()):
            return
        entries = list(self._review.worklist.entries.values())
        analysed = [entry.source for entry in entries if entry.prediction]
        waiting, strip = sum(not (entry.prediction or entry.error) for entry in entries), self._strip()
        self.review_wanted.emit()
        strip.wait()
        if self._ranking is not None:
            self._ranking.cancel()
        self._ranking = job = self._review.jobs.submit("Ranking the slides", as_work(suggest, model.model, analysed))
        job.succeeded.connect(lambda found: strip.present(found, waiting) if job is self._ranking else None)
        job.failed.connect(strip.close_strip)

    def show_fold(self, source: Source, model: OpenModel, fold: int) -> None:
        """Open a slide with the model that is in use, beside the network of the `fold`, from 1, that held it out."""
        from slidelight.updating.folds import fold_model

        self._review.add([source])
        self.review_wanted.emit()
        self._fold = source.path, OpenModel(Path(FOLD_NAME), fold_model(model.model, fold - 1))
        self._review.compare(self._fold[1])
        self._notice.offer(WHY_MISSED, "Close the right pane", lambda: self._review.compare(None, split=False))

    def visit(self, source: Source, region: Region | None) -> None:
        """Open a slide, close up on any region, which is framed."""
        review = self._review
        self._destination = (source.path, region) if region else None
        if entry := review.worklist.entries.get(source.path):
            review.open_entry(entry)
        else:
            review.add([source])
        self.marker.mark(source, region)
        self.review_wanted.emit()
        self._arrive()

    def follow_page(self, is_reviewing: bool) -> None:
        if self.strip is not None:
            self.strip.setVisible(is_reviewing and self.strip.is_wanted)

    def follow_model(self) -> None:
        """The list and the fold were another model's."""
        if self.strip is not None:
            self.strip.close_strip()
        self._leave_fold(always=True)

    def _may(self, *, needs_model: bool) -> bool:
        if self._review.session.reviewer.is_blinded:
            self._notice.tell("This shows the model’s opinions, so it is not available in a blinded review.")
        elif needs_model and self._review.open_model() is None:
            self._notice.tell("Open a model first.")
        else:
            return True
        return False

    def _strip(self) -> "NextStrip":
        from slidelight_app.train.next_strip import NextStrip

        if self.strip is None:
            self.strip = NextStrip(Pictures(self._review.jobs))
            self.strip.chosen.connect(lambda item: self.visit(item.source, item.region))
            self.strip.update_wanted.connect(self.update)
            self._window.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, self.strip)
        return self.strip

    def _arrive(self) -> None:
        """A slide that is still opening has no view to move yet."""
        slide, canvas = self._review.slide, self._review.panes.main
        if self._destination is None or slide is None or canvas.info is None:
            return
        (path, region), self._destination = self._destination, None
        if slide.source.path == path:
            camera, mpp = canvas.destination.fitted(region), canvas.info.scale.mpp
            canvas.look(camera.at_magnification(CLOSE_UP, mpp) if mpp else camera)

    def _leave_fold(self, *, always: bool = False) -> None:
        """On any other slide, that part of the model is only a weaker model."""
        slide = self._review.slide
        if self._fold and (always or slide is None or slide.source.path != self._fold[0]):
            shown, self._fold = self._fold[1], None
            if self._review.compared_with is shown:
                self._review.compare(None, split=False)
            if self._notice.text.text().endswith(WHY_MISSED):
                self._notice.dismiss()

    def _hide_from_the_blinded(self) -> None:
        if self.strip is not None and self._review.session.reviewer.is_blinded:
            self.strip.close_strip()
