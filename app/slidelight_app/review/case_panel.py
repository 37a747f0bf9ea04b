"""The column beside a case's slides: the reviewer's findings, the model's apart from them, and the sign-off."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QFrame, QLineEdit, QMenu, QWidget

from slidelight.core.text import counted
from slidelight.reviews.case import Case
from slidelight.reviews.cases import Findings
from slidelight.reviews.review import Review
from slidelight.reviews.sizes import Bands
from slidelight_app.review.session import ReviewSession
from slidelight_app.ui.parts import scrolling
from slidelight_app.ui.widgets import (
    MARGIN,
    action,
    button,
    column,
    frame,
    label,
    plain_caption,
    row,
    set_role,
    show_text,
)

WIDTH_PX = 300
MOST_CHANGES = 4


class FindingsBox(QWidget):
    def __init__(self, title: str, role: str) -> None:
        super().__init__()
        self.lines: dict[str, str] = {}
        self._role, self._form, self.remark = role, QFormLayout(), label(role="muted", wrap=True)
        self._form.setVerticalSpacing(4)
        self.setLayout(column(label(title, "heading"), self._form, self.remark, gap=6))

    def present(self, lines: dict[str, str], remark: str = "") -> None:
        if lines != self.lines:
            self.lines = lines
            while self._form.rowCount():
                self._form.removeRow(0)
            for name, text in lines.items():
                self._form.addRow(label(name, "muted"), label(text, self._role, wrap=True))
        show_text(self.remark, remark)


class CasePanel(QFrame):
    saved = Signal(str)

    def __init__(
        self, session: ReviewSession, reread: Callable[[], object], ask_reviewer: Callable[[], object]
    ) -> None:
        super().__init__()
        self._session, self._reread, self._ask_reviewer = session, reread, ask_reviewer
        self._case: Case | None = None
        self._drafts: dict[tuple[str, str], str] = {}
        self.own, self.model = FindingsBox("Your findings", "heading"), FindingsBox("The model’s estimates", "")
        self.history, self._history_title = label(role="muted", wrap=True), label("History", "heading")
        self.state, self.others = label(role="heading", wrap=True), label(wrap=True)
        self.changes, self.waiting = label(role="warning", wrap=True), label(role="muted", wrap=True)
        self.dispute = label(role="warning", wrap=True)
        self.comment = QLineEdit(placeholderText="Comment on the case")
        self.comment.setAccessibleName("Comment on the case")
        self.comment.textEdited.connect(lambda text: self._drafts.update({self._author: text}))
        self.comment.editingFinished.connect(self._save_comment)
        self.undo_button = button("Undo", self.undo, tip="Take back your decision on this case")
        set_role(self.undo_button, "link")
        self.sign_button = button("Sign off the case", self.sign, primary=True)
        self.defer_button = button("Defer", partial(self._decide, None, is_signed=False), tip="Come back to it later")
        self._model_rule = frame(None, "rule")
        history = column(self._history_title, self.history, gap=6)
        findings = column(self.own, self._model_rule, self.model, history, None, margin=MARGIN, gap=MARGIN + 2)
        above = scrolling(frame(findings, "panel"))
        above.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        title, buttons = row(self.state, self.undo_button, grow=0), row(self.sign_button, self.defer_button, grow=0)
        below = column(
            title, self.others, self.dispute, self.changes, self.waiting, self.comment, buttons, margin=MARGIN
        )
        self.setLayout(column(above, frame(None, "rule"), below, gap=0, grow=0))
        self.setProperty("role", "panel")
        self.setFixedWidth(WIDTH_PX)

    def present(self, case: Case, bands: Bands, *, has_model: bool) -> None:
        self._case, name = case, self._session.reviewer.name
        findings, estimates = Findings.by(case, name), Findings.of_model(case)
        hint = "Confirm or measure each positive slide with “Sizes…”." * bool(findings.unmeasured_slides)
        settled = f"With the consensus on {counted(case.settled_slides, 'slide')}. " * bool(case.settled_slides)
        self.own.present(findings.lines(bands), settled + hint)
        self.model.present(
            estimates.lines(bands) if estimates else {}, "Hidden until you have called every slide." * (not estimates)
        )
        for part in (self.model, self._model_rule):
            part.setVisible(has_model)
        entries = [
            f"{one.review.time.astimezone():%d %b %Y, %H:%M} · {one.review.reviewer}\n{one.text}"
            for one in case.entries
        ]
        show_text(self.history, "\n\n".join(reversed(entries)))
        self._history_title.setVisible(bool(entries))
        self._show_decisions(case, findings)

    def sign(self) -> None:
        """Where the slides were given several classes, ask which is the case's."""
        calls = self._case.calls_open_to(self._session.reviewer.name) if self._case else []
        if len(calls) == 1:
            self._decide(calls[0])
        elif calls:
            menu = QMenu(self)
            for call in calls:
                menu.addAction(action(menu, plain_caption(f"Sign off as {call}"), partial(self._decide, call)))
            menu.aboutToHide.connect(menu.deleteLater)
            menu.popup(self.sign_button.mapToGlobal(self.sign_button.rect().topLeft()))

    def undo(self) -> None:
        if (case := self._unchanged()) and (own := self._own):
            case.record(own.undone())
            self._done(f"{case.name} · Undone: {own.answer}")

    @property
    def _own(self) -> Review | None:
        return self._case.sign_offs.by(self._session.reviewer.name) if self._case else None

    @property
    def _author(self) -> tuple[str, str]:
        return self._case.slides[0].fingerprint or "" if self._case else "", self._session.reviewer.name

    def _unchanged(self) -> Case | None:
        """Return the case, unless another window has just changed what is on screen."""

        def reviews(case: Case | None) -> object:
            return case and (case.entries, [(one.fingerprint, one.sign_offs, one.sizes) for one in case.slides])

        shown = self._case
        self._session.refresh()
        self._reread()
        if reviews(shown) != reviews(self._case):
            self.saved.emit("The case has just changed. Look at it again.")
            return None
        return self._case

    def _decide(self, call: str | None, *, is_signed: bool = True) -> None:
        comment = self.comment.text().strip()
        if not self._session.reviewer.name:
            self._ask_reviewer()
        elif case := self._unchanged():
            reviewer = self._session.reviewer
            case.sign(reviewer, call, comment) if is_signed else case.defer(reviewer, comment)
            self._done(f"{case.name} · " + (f"Signed off as {call or 'not applicable'}" if is_signed else "Deferred"))

    def _save_comment(self) -> None:
        """On a case that is decided already, a comment joins the history at once."""
        own, draft = self._own, self._drafts.get(self._author)
        if self._case and own and draft is not None and draft.strip() != own.comment:
            self._case.record(own.commented(draft.strip()))
            self._done(f"{self._case.name} · Comment saved")

    def _done(self, news: str) -> None:
        self._drafts.pop(self._author, None)
        self._session.refresh()
        self._reread()
        self.saved.emit(news)

    def _show_decisions(self, case: Case, findings: Findings) -> None:
        own, calls = self._own, case.calls_open_to(self._session.reviewer.name)
        changes, is_signed = case.changes_since(own) if own else [], bool(own and own.is_signed)
        state = f"Signed off as {own.answer}" if own and is_signed else "Deferred" if own else "Not signed off yet"
        self.state.setText(f"{state} · {own.reviewer}" if own else state)
        self.undo_button.setVisible(own is not None)
        standing = (one for one in case.sign_offs.reviews if one != own and not case.is_overruled(one))
        others = [one.said + " (changed since)" * bool(case.changes_since(one)) for one in standing]
        show_text(self.others, "" if case.is_disputed else "\n".join(filter(None, [case.settlement, *others])))
        show_text(self.dispute, "\n".join(["The reviewers disagree", *others]) if case.is_disputed else "")
        more = [f"And {len(changes) - MOST_CHANGES} more changes."] * (len(changes) > MOST_CHANGES)
        show_text(self.changes, "\n".join(["Since your sign-off:"] * bool(changes) + changes[:MOST_CHANGES] + more))
        show_text(
            self.waiting, "" if calls else f"First review its {counted(findings.undecided_slides, 'remaining slide')}."
        )
        verb = "Sign off again" if changes else "Sign off"
        text = f"{verb}: {calls[0] or 'not applicable'}" if len(calls) == 1 else f"{verb} as…"
        text = text if calls else "Sign off the case"
        self.sign_button.setText(plain_caption(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, 165)))
        self.sign_button.setEnabled(bool(calls) and (not is_signed or bool(changes) or len(calls) > 1))
        self.defer_button.setEnabled(all(slide.fingerprint for slide in case.slides) and (own is None or is_signed))
        if (comment := self._drafts.get(self._author, own.comment if own else "")) != self.comment.text():
            self.comment.setText(comment)
