"""Who is reviewing, whether they are blinded, and what the reviews database holds now."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from PySide6.QtCore import QObject, QTimer, Signal

from slidelight.reviews import store
from slidelight.reviews.database import DamagedReviewsError, ReviewsError
from slidelight.reviews.marks import Mark, visible_marks
from slidelight.reviews.question import Question
from slidelight.reviews.review import Review
from slidelight.reviews.schema import LOGS
from slidelight.reviews.sign_offs import Reviewer, SignOffs
from slidelight_app.review.patient_details import PatientDetails
from slidelight_app.review.shown import OpenModel
from slidelight_app.ui.settings import settings

WATCH_MS = 500


def question_of(model: OpenModel | None) -> Question | None:
    return Question.of(model.model.card) if model else None


class ReviewSession(QObject):
    """The reviewer and their view of the reviews. Whatever could show the model's opinion asks `hides_model` first.

    It watches the database, so what another window saves shows here too.
    """

    changed = Signal()
    outlines_changed = Signal(object)
    """With the fingerprints of slides whose outlines were changed elsewhere, or None if any may have been."""
    outlines_saved = Signal(str)
    """With the fingerprint of a slide whose outlines were changed in this window."""
    problem_changed = Signal()
    reviewer_changed = Signal()
    """Another person is reviewing, or is blinded or no longer."""

    def __init__(self) -> None:
        super().__init__()
        name = settings().value("reviewer", _login_name())
        name = ", ".join(name) if isinstance(name, list) else str(name or "")  # Qt splits at a bare comma.
        self.reviewer = Reviewer(name, bool(settings().value("blinded", False, bool)))
        self.problem: ReviewsError | None = None
        """Why the reviews cannot be read."""
        self._histories: dict[str, tuple[Review, ...]] = {}
        self._revisions: store.Revisions = {}
        self._stamp = store.database_stamp()
        with self._reading():
            self._revisions = store.check_reviews()
        self.details = PatientDetails(self)
        self.reviewer_changed.connect(self.changed)
        self.details.changed.connect(self.changed)
        self._watching = QTimer(self, interval=WATCH_MS)
        self._watching.timeout.connect(self.refresh)
        self._watching.start()

    def set_reviewer(self, name: str) -> None:
        self.reviewer = replace(self.reviewer, name=" ".join(name.split()))
        settings().setValue("reviewer", self.reviewer.name)
        self.reviewer_changed.emit()

    def set_blinded(self, blinded: bool) -> None:
        self.reviewer = replace(self.reviewer, is_blinded=blinded)
        settings().setValue("blinded", blinded)
        self.reviewer_changed.emit()

    def use_model(self, model: OpenModel) -> None:
        with self._reading():
            store.complete_question(model.model.identity, Question.of(model.model.card))
        self.refresh()

    def refresh(self, *, own_outlines: str | None = None) -> None:
        """Take in what has been saved since last time, by any window."""
        stamp, self._stamp = self._stamp, store.database_stamp()
        if self.problem is not None:
            if stamp != self._stamp or not isinstance(self.problem, DamagedReviewsError):
                self.read_afresh()
            return
        with self._reading():
            known = self._revisions
            self._revisions, slides = store.changes_since(known)
            if any(self._revisions[table] < known[table] for table in known):  # An earlier backup was restored.
                self.read_afresh()
            for fingerprint in slides["reviews"]:
                self._histories.pop(fingerprint, None)
            if any(slides[table] for table in LOGS):
                self.changed.emit()
            if outlined := slides["marks"] - {own_outlines}:
                self.outlines_changed.emit(outlined)

    def read_afresh(self) -> None:
        with self._reading():
            self._revisions, self.problem = store.check_reviews(), None
            self._histories.clear()
            self.problem_changed.emit()
            self.changed.emit()
            self.outlines_changed.emit(None)

    def close(self) -> None:
        self._watching.stop()

    def record(self, review: Review) -> Review:
        try:
            return store.record_review(review)
        finally:
            self.refresh()

    def save_marks(self, fingerprint: str, marks: tuple[Mark, ...], before: tuple[Mark, ...]) -> None:
        try:
            store.save_marks(fingerprint, marks, before, self.reviewer.name)
        finally:
            self.refresh(own_outlines=fingerprint)
        self.outlines_saved.emit(fingerprint)

    def read_history(self, fingerprint: str) -> None:
        """Read a slide's history ahead of painting its row."""
        self._histories[fingerprint] = ()
        if self.problem is None:
            with self._reading():
                self._histories[fingerprint] = store.review_history(fingerprint)

    def hides_model(self, fingerprint: str | None, model: OpenModel | None) -> bool:
        return self.reviewer.is_blind_to(self._history(fingerprint), question_of(model))

    def history(self, fingerprint: str | None, model: OpenModel | None) -> list[Review]:
        """Return the entries that may be shown, on any question."""
        return self.reviewer.visible(self._history(fingerprint), question_of(model))

    def sign_offs(self, fingerprint: str | None, model: OpenModel | None) -> SignOffs:
        """Return the decisions on the model's question that may be shown."""
        found = SignOffs.of(self.history(fingerprint, model), question_of(model))
        return replace(found, is_unreadable=self.problem is not None)

    def marks(self, fingerprint: str, model: OpenModel | None) -> tuple[Mark, ...] | None:
        """Return the marks that may be shown, or None if they cannot be read."""
        if self.problem is None:
            with self._reading():
                marks = store.stored_marks(fingerprint)
                return visible_marks(marks, self.reviewer, self._history(fingerprint), question_of(model))
        return None

    def seen(self, fingerprint: str) -> bytes | None:
        with self._reading():
            return store.stored_seen(fingerprint).get(self.reviewer.name)
        return None

    def save_seen(self, fingerprint: str, reviewer: str, packed: bytes) -> None:
        if self.problem is None:
            store.save_seen(fingerprint, reviewer, packed)

    def _history(self, fingerprint: str | None) -> tuple[Review, ...]:
        if fingerprint is None:
            return ()
        if fingerprint not in self._histories:
            self.read_history(fingerprint)
        return self._histories[fingerprint]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Note a failure rather than raise it, so that slides and predictions still show."""
        try:
            yield
        except ReviewsError as error:
            if str(error) != str(self.problem):
                self.problem = error
                self._histories = dict.fromkeys(self._histories, ())
                QTimer.singleShot(0, self, self._announce_problem)  # This may be in the middle of painting.

    def _announce_problem(self) -> None:
        self.problem_changed.emit()
        self.changed.emit()


def _login_name() -> str:
    with suppress(OSError, KeyError, ImportError):
        return getpass.getuser()
    return ""
