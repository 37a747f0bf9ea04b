"""The reviewer's decision on the open slide."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QMenu, QSizePolicy, QWidget

from slidelight.results.regions import SuspiciousRegion
from slidelight.reviews.review import Decision, Review
from slidelight_app.dialogs import ask_text
from slidelight_app.review.desk import Desk
from slidelight_app.review.drafts import Author, Drafts
from slidelight_app.review.subject import Subject
from slidelight_app.review.tracker import Tracker
from slidelight_app.widgets import MARGIN, action, button, column, label, plain_caption, row

NUMBERED_CLASSES = 9
SETTLE_MS = 350
"""No decision is taken this soon after a slide opens or its prediction changes: the key was not meant for it."""


class SignOff(QWidget):
    finished = Signal()
    """The reviewer is done with the slide."""
    saved = Signal(str)
    """With words that say which slide got which decision, since the next slide opens at once."""
    commented = Signal()

    def __init__(self, desk: Desk, tracker: Tracker) -> None:
        super().__init__()
        self._desk, self._tracker = desk, tracker
        self._subject: Subject | None = None
        self._regions: list[SuspiciousRegion] = []
        self.drafts = Drafts()
        self._last_prediction: str | None = None
        self._queried: tuple[Subject, str] | None = None
        """A call that waits for the reviewer to confirm it."""
        self._settling = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self.state, self.seen = label(role="heading", wrap=True), label(role="muted", wrap=True)
        self.query = label(role="warning", wrap=True)
        self.comment = QLineEdit(placeholderText="Comment (C)")
        self.comment.setAccessibleName("Comment")
        self.comment.setToolTip("Kept as a draft until you sign off, and then with your decision")
        self.comment.textEdited.connect(self._keep_draft)
        self.comment.editingFinished.connect(self._save_comment)
        self.comment.returnPressed.connect(self.commented)
        self.agree_button = button("Agree", self.agree, primary=True, tip="Sign off with the model’s prediction (A)")
        self.call_button = button("Override", self.override, tip="Sign off with a class of your own choice (O)")
        self.defer_button = button("Defer", self.defer, tip="Come back to this slide later (D)")
        buttons = self.agree_button, self.call_button, self.defer_button
        for widget in buttons:
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        heading = column(self.state, self.seen, gap=2)
        self.setLayout(column(heading, self.query, self.comment, row(*buttons, gap=6), margin=MARGIN))
        tracker.changed.connect(self._refresh)

    def present(self, subject: Subject | None, regions: list[SuspiciousRegion]) -> None:
        is_new, self._subject, self._regions = subject is not self._subject, subject, regions
        if is_new or self._prediction not in (None, self._last_prediction):
            self._queried = None
            self._settling.start()
        self._last_prediction = self._prediction
        draft = self.drafts.get(self._author) if self._author else None
        text = draft if draft is not None else review.comment if (review := self._own_review()) else ""
        if text != self.comment.text():
            self.comment.setText(text)
        self._refresh()

    @property
    def is_ready(self) -> bool:
        return self.defer_button.isEnabled() and not self._settling.isActive()

    def ask_reviewer(self) -> None:
        if name := ask_text(self, "Reviewer", "Your name, to keep with your decisions:", self._desk.reviewer):
            self._desk.set_reviewer(name)

    def agree(self) -> None:
        if (prediction := self._prediction) is not None:
            self.call(prediction)

    def override(self) -> None:
        """With one other class, take it. Otherwise ask which."""
        others = [name for name in self._classes if name != self._prediction]
        subject = self._subject

        def call(name: str) -> None:
            if self._subject is subject:  # A folder that was dropped earlier can open a slide behind the question.
                self.call(name)

        if not self.is_ready:
            return
        if len(others) == 1:
            call(others[0])
        elif not others:
            if name := ask_text(self, "Your call", "The class of this slide:"):
                call(name)
        else:
            menu = QMenu(self)
            for number, name in enumerate(self._classes, 1):
                if name in others:
                    key = f"&{number}  " if number <= NUMBERED_CLASSES else ""
                    menu.addAction(action(menu, key + plain_caption(name), partial(call, name)))
            menu.aboutToHide.connect(menu.deleteLater)
            menu.popup(self.call_button.mapToGlobal(self.call_button.rect().topLeft()))

    def call_numbered(self, index: int) -> None:
        if index < len(self._classes):
            self.call(self._classes[index])

    def call(self, name: str) -> None:
        subject = self._subject
        if subject is None or not self.is_ready:
            return
        if self._needs_query(name) and self._queried != (subject, name):
            self._queried = subject, name
            self._refresh()
            return
        prediction = self._prediction
        own = Decision.CALLED if prediction is None else Decision.AGREED if name == prediction else Decision.OVERRIDDEN
        self._record(own, name)

    def defer(self) -> None:
        if self.is_ready:
            self._record(Decision.DEFERRED, None)

    @property
    def _author(self) -> Author | None:
        fingerprint = self._subject.fingerprint if self._subject else None
        return Author(fingerprint, self._desk.reviewer) if fingerprint else None

    @property
    def _classes(self) -> tuple[str, ...]:
        return self._subject.model.model.card.classes if self._subject and self._subject.model else ()

    @property
    def _prediction(self) -> str | None:
        return self._subject.result.prediction if self._subject and self._subject.result else None

    def _needs_query(self, name: str) -> bool:
        """One seen region bears out a finding. Calling a slide negative takes all of them."""
        seen, result = self._tracker.has_seen(self._regions), self._subject and self._subject.result
        if not seen or not result or not (self._subject and self._subject.info):
            return False
        return not all(seen) if name == result.negative else not any(seen)

    def _record(self, decision: Decision, name: str | None) -> None:
        subject, author, desk, comment = self._subject, self._author, self._desk, self.comment.text().strip()
        assert subject is not None
        assert author is not None
        if not desk.reviewer:
            self.ask_reviewer()
        if not desk.reviewer or subject is not self._subject:
            return
        model = subject.model if subject.result else None
        review = Review(
            slide_fingerprint=author.fingerprint,
            decision=decision,
            label=name,
            reviewer=desk.reviewer,
            comment=comment,
            time=datetime.now(UTC),
            blinded=subject.is_blinded,
            model_identity=model.model.identity if model else None,
            model_name=model.name if model else None,
            prediction=self._prediction,
            seen_share=self._tracker.seen_share(subject),
            unseen_regions=self._tracker.has_seen(self._regions).count(False) if model else None,
        )
        self._queried = None
        desk.record(review)
        self._settling.start()
        self.drafts.discard(author)
        stays = review.blinded and name is not None  # The model's opinion now appears on this slide.
        self.saved.emit(f"{subject.source.name} · {review.summary}" + " · U opens the next slide" * stays)
        if not stays:
            self.finished.emit()

    def _own_review(self) -> Review | None:
        review = self._desk.latest(self._subject.fingerprint) if self._subject else None
        return review if review and review.reviewer == self._desk.reviewer else None

    def _keep_draft(self, text: str) -> None:
        if self._author is not None:
            self.drafts.keep(self._author, text)

    def _save_comment(self) -> None:
        """On a slide that is decided already, a new comment joins the history at once."""
        if (review := self._own_review()) and review.comment != (text := self.comment.text().strip()):
            self._desk.record(replace(review, comment=text, time=datetime.now(UTC)))
            self.drafts.discard(Author(review.slide_fingerprint, review.reviewer))

    def _refresh(self) -> None:
        subject = self._subject
        review = self._desk.latest(subject.fingerprint) if subject else None
        self.state.setText(f"{review.summary} · {review.reviewer}" if review else "Not reviewed yet")
        share = self._tracker.seen_share(subject) if subject else None
        unseen = self._tracker.has_seen(self._regions).count(False) if share is not None else 0
        regions = f"{unseen:,} suspicious {'region' if unseen == 1 else 'regions'}"
        self.seen.setText(f"{share or 0:.0%} seen at 10× or more" + (f"\n{regions} not seen" if unseen else ""))
        self.seen.setVisible(share is not None)
        if self._queried and not self._needs_query(self._queried[1]):
            self._queried = None
        self.query.setText(f"You have not seen {regions}. Press N to look, or decide again to sign off anyway.")
        self.query.setVisible(self._queried is not None)
        is_known = bool(subject and subject.fingerprint and (subject.info or not (subject.tiles or subject.unreadable)))
        for widget in (self.call_button, self.defer_button, self.comment):
            widget.setEnabled(is_known)
        self.agree_button.setEnabled(is_known and self._prediction is not None)
        self.call_button.setText("Override" if self._prediction is not None else "Call…")
