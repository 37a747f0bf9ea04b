"""The reviewer's decision on the open slide."""

from datetime import UTC, datetime
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from slidelight.bags.sources import Source
from slidelight.core.text import counted
from slidelight.results.regions import SuspiciousRegion
from slidelight.reviews.question import REVIEWED
from slidelight.reviews.review import Decision, Review
from slidelight.reviews.sign_offs import NO_SIGN_OFFS, model_call
from slidelight_app.review.coverage_tracker import CoverageTracker
from slidelight_app.review.decision_buttons import DecisionButtons
from slidelight_app.review.drafts import Author, Drafts
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.review.second_reads.consensus import ConsensusButton
from slidelight_app.review.session import ReviewSession, question_of
from slidelight_app.ui.dialogs import ask_text
from slidelight_app.ui.widgets import MARGIN, action, button, column, label, plain_caption, row, set_role, show_text

NUMBERED_CLASSES = 9
SETTLE_MS = 350
"""No decision is taken this soon after a slide opens or its prediction changes: the key was not meant for it."""


class SignOff(QWidget):
    finished = Signal()
    """The reviewer is done with the slide."""
    saved = Signal(str)
    """With words that say which slide got which decision, since the next slide opens at once."""
    decided = Signal()
    """After any move to the next slide."""
    commented = Signal()
    undone = Signal(object)
    """With the source of the slide that has lost its decision."""

    def __init__(self, session: ReviewSession, tracker: CoverageTracker) -> None:
        super().__init__()
        self._session, self._tracker = session, tracker
        self._slide: ReviewedSlide | None = None
        self._regions: list[SuspiciousRegion] = []
        self.drafts = Drafts()
        self._last_prediction: str | None = None
        self._queried: tuple[ReviewedSlide, str] | None = None
        """A call that waits for the reviewer to confirm it."""
        self._latest: tuple[Source, Review] | None = None
        """The last decision that was made in this window."""
        self._settling = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self.state, self.seen = label(role="heading", wrap=True), label(role="muted", wrap=True)
        self.others, self.dispute = label(wrap=True), label(role="warning", wrap=True)
        self.query = label(role="warning", wrap=True)
        self.comment = QLineEdit(placeholderText="Comment (C)")
        self.comment.setAccessibleName("Comment")
        self.comment.setToolTip("Kept as a draft until you sign off, and then with your decision")
        self.comment.textEdited.connect(self._keep_draft)
        self.comment.editingFinished.connect(self._save_comment)
        self.comment.returnPressed.connect(self.commented)
        self.undo_button = button("Undo", self.undo, tip="Take back your decision on this slide (Shift+U)")
        set_role(self.undo_button, "link")
        self.buttons = DecisionButtons()
        self.buttons.class_chosen.connect(self.call)
        self.buttons.other_wanted.connect(self.override)
        self.buttons.not_applicable.connect(self.call_not_applicable)
        self.buttons.deferred.connect(self.defer)
        self.consensus = ConsensusButton(session)
        # All that comes and goes lies above the buttons, which so stay under the pointer.
        title = row(self.state, self.undo_button, grow=0)
        heading = column(title, self.others, self.dispute, self.consensus, self.seen, gap=4)
        self.setLayout(column(heading, self.query, self.comment, self.buttons, margin=MARGIN))
        tracker.changed.connect(self._refresh)

    def present(self, slide: ReviewedSlide | None, regions: list[SuspiciousRegion]) -> None:
        is_new, self._slide, self._regions = slide is not self._slide, slide, regions
        if is_new or self._prediction not in (None, self._last_prediction):
            self._queried = None
            self._settling.start()
        self._last_prediction = self._prediction
        draft = self.drafts.get(self._author) if self._author else None
        text = draft if draft is not None else review.comment if (review := self._own_review()) else ""
        if text != self.comment.text():
            self.comment.setText(text)
        self.consensus.present(slide)
        self._refresh()

    @property
    def is_ready(self) -> bool:
        return self.buttons.isEnabled() and not self._settling.isActive()

    @property
    def can_agree(self) -> bool:
        return self.buttons.isEnabled() and (self._prediction is not None or self._is_classless)

    @property
    def can_override(self) -> bool:
        return self.buttons.isEnabled() and not self._is_classless

    @property
    def can_undo(self) -> bool:
        return self._undoable() is not None

    def ask_reviewer(self) -> None:
        if name := ask_text(self, "Reviewer", "Your name, to keep with your decisions:", self._session.reviewer.name):
            self._session.set_reviewer(name)

    def agree(self) -> None:
        if (name := REVIEWED if self._is_classless else self._prediction) is not None:
            self.call(name)

    def override(self) -> None:
        """With one other class, take it. Otherwise ask which."""
        others = [name for name in self._classes if name != self._prediction]
        slide = self._slide

        def call(name: str) -> None:
            if self._slide is slide:  # A folder that was dropped earlier can open a slide behind the question.
                self.call(name)

        if not (self.is_ready and self.can_override):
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
            menu.popup(self.buttons.mapToGlobal(self.buttons.rect().topLeft()))

    def call_numbered(self, index: int) -> None:
        if index < len(self._classes):
            self.call(self._classes[index])

    def call(self, name: str) -> None:
        slide = self._slide
        if slide is None or not self.is_ready:
            return
        if self._needs_query(name) and self._queried != (slide, name):
            self._queried = slide, name
            self._refresh()
            return
        prediction = None if self._is_classless else self._prediction
        own = Decision.CALLED if prediction is None else Decision.AGREED if name == prediction else Decision.OVERRIDDEN
        self._record(own, name)

    def call_not_applicable(self) -> None:
        if self.is_ready:
            self._record(Decision.NOT_APPLICABLE, None)

    def defer(self) -> None:
        if self.is_ready:
            self._record(Decision.DEFERRED, None)

    def undo(self, *, latest: bool = False) -> None:
        """Take back the reviewer's decision on the open slide or, if it has none, the `latest` made in this window."""
        shown = self._undoable(latest=latest)
        self._session.refresh()
        if shown is None or shown != self._undoable(latest=latest):  # Another window has changed it meanwhile.
            return
        source, review = shown
        self._latest = None
        self._session.record(review.undone())
        self.undone.emit(source)
        self.saved.emit(f"{source.name} · Undone: {review.answer}")

    def _undoable(self, *, latest: bool = False) -> tuple[Source, Review] | None:
        if self._slide is None:
            return None
        if not latest and (own := self._own_review()):
            return self._slide.source, own
        if self._latest is None:
            return None
        source, made = self._latest
        own = self._session.sign_offs(made.slide_fingerprint, self._slide.model).by(self._session.reviewer.name)
        return (source, own) if own and own.id == made.id else None

    @property
    def _author(self) -> Author | None:
        fingerprint = self._slide.fingerprint if self._slide else None
        return Author(fingerprint, self._session.reviewer.name) if fingerprint else None

    @property
    def _classes(self) -> tuple[str, ...]:
        return self._slide.model.model.card.classes if self._slide and self._slide.model else ()

    @property
    def _is_classless(self) -> bool:
        return bool(self._slide and self._slide.model and not self._classes)

    @property
    def _prediction(self) -> str | None:
        return model_call(self._slide.result) if self._slide else None

    def _needs_query(self, name: str) -> bool:
        """One seen region bears out a finding. Calling a slide negative takes all of them."""
        seen, slide = self._tracker.has_seen(self._regions), self._slide
        if not (seen and slide and slide.info and slide.model):
            return False
        return not all(seen) if name == slide.model.model.card.negative else not any(seen)

    def _record(self, decision: Decision, name: str | None) -> None:
        slide, author, session, comment = self._slide, self._author, self._session, self.comment.text().strip()
        assert slide is not None
        assert author is not None
        if not session.reviewer.name:
            self.ask_reviewer()
        if not session.reviewer.name or slide is not self._slide:
            return
        model = slide.model if slide.result else None
        review = Review(
            slide_fingerprint=author.fingerprint,
            decision=decision,
            label=name,
            reviewer=session.reviewer.name,
            comment=comment,
            time=datetime.now(UTC),
            blinded=slide.is_blinded,
            model_identity=model.model.identity if model else None,
            model_name=model.name if model else None,
            prediction=self._prediction,
            seen_share=self._tracker.seen_share(slide),
            unseen_regions=self._tracker.has_seen(self._regions).count(False) if model else None,
            model_question=question_of(slide.model),
        )
        self._queried = None
        self._latest = slide.source, session.record(review)
        self._settling.start()
        self.drafts.discard(author)
        stays = review.blinded and name is not None  # The model's opinion now appears on this slide.
        self.saved.emit(f"{slide.source.name} · {review.summary}" + " · U opens the next slide" * stays)
        if not stays:
            self.finished.emit()
        self.decided.emit()

    def _own_review(self) -> Review | None:
        return self._slide.sign_offs.by(self._session.reviewer.name) if self._slide else None

    def _keep_draft(self, text: str) -> None:
        if self._author is not None:
            self.drafts.keep(self._author, text)

    def _save_comment(self) -> None:
        """On a slide that is decided already, a comment that was typed here joins the history at once."""
        author = self._author
        if author is None or (draft := self.drafts.get(author)) is None:
            return
        self._session.refresh()
        if review := self._own_review():
            if review.comment != draft.strip():
                self._session.record(review.commented(draft.strip()))
            self.drafts.discard(author)

    def _refresh(self) -> None:
        slide, own = self._slide, self._own_review()
        self._show_decisions(own)
        share = self._tracker.seen_share(slide) if slide else None
        unseen = self._tracker.has_seen(self._regions).count(False) if share is not None else 0
        regions = counted(unseen, "suspicious region")
        self.seen.setText(
            f"You have seen {share or 0:.0%} at 10× or more" + (f"\n{regions} not seen" if unseen else "")
        )
        self.seen.setVisible(share is not None)
        if self._queried and not self._needs_query(self._queried[1]):
            self._queried = None
        self.query.setText(f"You have not seen {regions}. Press N to look, or decide again to sign off anyway.")
        self.query.setVisible(self._queried is not None)
        is_known = bool(slide and slide.fingerprint and (slide.info or not (slide.tiles or slide.unreadable)))
        for widget in (self.buttons, self.comment):
            widget.setEnabled(is_known and self._session.problem is None)
        self.buttons.offer(*(((REVIEWED,), None) if self._is_classless else (self._classes, self._prediction)))

    def _show_decisions(self, own: Review | None) -> None:
        sign_offs = self._slide.sign_offs if self._slide else NO_SIGN_OFFS
        others = [review.said for review in sign_offs.reviews if review != own]
        if sign_offs.is_unreadable:
            self.state.setText("The reviews cannot be read")
        else:
            waiting = "Not reviewed by you yet" if others else "Not reviewed yet"
            self.state.setText(f"{own.summary} · {own.reviewer}" if own else waiting)
        self.undo_button.setVisible(own is not None)
        show_text(self.others, "" if sign_offs.is_disputed else "\n".join(others))
        show_text(self.dispute, "\n".join(["The reviewers disagree", *others]) if sign_offs.is_disputed else "")
