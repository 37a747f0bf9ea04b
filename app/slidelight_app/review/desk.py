"""Who is reviewing, whether they are blinded, and what has been decided."""

import getpass
from contextlib import suppress
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from slidelight.reviews.review import Review
from slidelight.reviews.store import record_review
from slidelight_app.settings import settings


class Desk(QObject):
    """Everything that could show the model's opinion asks `hides_model` first."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        name = settings().value("reviewer", _login_name())
        self.reviewer = ", ".join(name) if isinstance(name, list) else str(name or "")  # Qt splits at a bare comma.
        self.is_blinded = bool(settings().value("blinded", False, bool))
        self._histories: dict[str | None, tuple[Review, ...]] = {}

    def set_reviewer(self, name: str) -> None:
        self.reviewer = " ".join(name.split())
        settings().setValue("reviewer", self.reviewer)
        self.changed.emit()

    def set_blinded(self, blinded: bool) -> None:
        self.is_blinded = blinded
        settings().setValue("blinded", blinded)
        self.changed.emit()

    def learn(self, fingerprint: str, history: tuple[Review, ...]) -> None:
        """Take a history from the database, unless a decision has been made since it was read."""
        self._histories[fingerprint] = max(history, self._histories.get(fingerprint, ()), key=len)

    def record(self, review: Review) -> None:
        record_review(review)
        self._histories[review.slide_fingerprint] = (*self._histories.get(review.slide_fingerprint, ()), review)
        self.changed.emit()

    def hides_model(self, fingerprint: str | None) -> bool:
        return self.is_blinded and not any(review.label is not None for review in self._own(fingerprint))

    def history(self, fingerprint: str | None) -> list[Review]:
        """Return the reviews that may be shown. Another's "agreed" would give the prediction away."""
        if self.hides_model(fingerprint):
            return [replace(review, prediction=None, unseen_regions=None) for review in self._own(fingerprint)]
        return list(self._histories.get(fingerprint, ()))

    def latest(self, fingerprint: str | None) -> Review | None:
        return next(reversed(self.history(fingerprint)), None)

    def _own(self, fingerprint: str | None) -> list[Review]:
        return [review for review in self._histories.get(fingerprint, ()) if review.reviewer == self.reviewer]


def _login_name() -> str:
    with suppress(OSError, KeyError, ImportError):
        return getpass.getuser()
    return ""
