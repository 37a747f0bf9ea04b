"""Export and import reviews from the window, and note what the hidden model says of slides that were read blinded."""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from slidelight.core.aliases import is_among
from slidelight.core.outputs import Guard
from slidelight.reviews.agreement.model_calls import ModelCall, note_calls
from slidelight.reviews.exchange.file import REVIEWS_SUFFIX, is_reviews_file
from slidelight.reviews.question import Question
from slidelight.reviews.sign_offs import model_call
from slidelight_app.jobs.job import as_work, in_worker
from slidelight_app.jobs.queue import Queue
from slidelight_app.ui import choosers

if TYPE_CHECKING:
    from slidelight.reviews.exchange.transfer import ImportedReviews
    from slidelight_app.review.page import ReviewPage

KIND = "Slidelight reviews"


class Handover(QObject):
    imported = Signal(str)
    """With words that say what the file brought."""

    def __init__(self, window: QWidget, page: "ReviewPage") -> None:
        super().__init__(window)
        self._window, self._page = window, page
        self._noted: set[tuple[str, ModelCall]] = set()
        page.worklist.arranged.connect(self._note_calls)

    @property
    def _is_blinded(self) -> bool:
        """Even the number of a colleague's outlines may give their opinion away."""
        return self._page.session.reviewer.is_blinded

    def choose_file(self) -> None:
        choosers.open_file(self._window, "Import reviews", KIND, [REVIEWS_SUFFIX], self.import_file)

    def import_file(self, path: Path) -> None:
        from slidelight.workflows.second_reads import import_reviews

        def merged(counts: "ImportedReviews") -> None:
            self._page.session.refresh()
            self.imported.emit(f"“{path.name}”: {counts.blinded_text if self._is_blinded else counts}")

        self._page.jobs.submit("Importing reviews", as_work(import_reviews, path)).succeeded.connect(merged)

    def export_all(self) -> None:
        self._choose_output(None)

    def export_worklist(self) -> None:
        worklist = self._page.worklist
        worklist.require_looked_up()
        if slides := [entry.fingerprint for entry in worklist.entries.values() if entry.fingerprint]:
            self._choose_output(slides)
        else:
            self._page.jobs.complained.emit("The worklist has no slides. Open some, or export all the reviews.")

    def _choose_output(self, slides: list[str] | None) -> None:
        name = f"reviews-{datetime.now().astimezone():%Y-%m-%d}"
        choosers.save_file(self._window, KIND, name, REVIEWS_SUFFIX, partial(self._export, slides))

    def _export(self, slides: list[str] | None, path: Path) -> None:
        """The dialog has asked before replacing a file, but cannot know that one holds reviews that are only there."""
        from slidelight.workflows.second_reads import write_reviews_step

        jobs, inputs = self._page.jobs, self._page.worklist.entries
        guard = Guard.of(*inputs, overwrite=not is_reviews_file(path))
        job = jobs.submit("Saving reviews", in_worker(write_reviews_step, path, slides, guard))
        job.succeeded.connect(
            lambda written: jobs.announced.emit(f"Saved {path}" if self._is_blinded else str(written))
        )

    def _note_calls(self) -> None:
        worklist, session = self._page.worklist, self._page.session
        if (model := worklist.model) is None:
            return
        question, calls = Question.of(model.model.card), {}
        for entry in worklist.entries.values():
            if entry.prediction and (slide := entry.fingerprint) and worklist.listed(entry).sign_offs.reviews:
                said = ModelCall(model.model.identity, model.name, question, model_call(entry.prediction))
                if (slide, said) not in self._noted and any(one.blinded for one in session.history(slide, model)):
                    self._noted.add((slide, said))
                    calls[slide] = said

        def note(*_: object) -> None:
            learnt = model.model.card.learnt_from
            note_calls({slide: said for slide, said in calls.items() if not is_among(slide, learnt)})

        if calls:
            job = self._page.jobs.submit("", note, Queue.BROWSING, report_failure=False)
            job.failed.connect(lambda _: self._noted.difference_update(calls.items()))
