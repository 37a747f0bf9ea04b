"""The Second reads page: disagreements to settle, and agreement between reviewers and with each model."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtGui import QPaintEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QHeaderView, QLabel, QMenu, QWidget

from slidelight.core.text import counted
from slidelight.reviews.agreement import wording
from slidelight.reviews.agreement.measuring import KINDS, Agreement, Period, QuestionAgreement
from slidelight.workflows.second_reads import agreement_step
from slidelight_app.jobs.job import in_worker
from slidelight_app.jobs.latest import Latest
from slidelight_app.jobs.queue import Queue
from slidelight_app.review.entries import WorklistEntry
from slidelight_app.review.second_reads.consensus import ConsensusDialog
from slidelight_app.review.second_reads.drift import DriftChart
from slidelight_app.review.second_reads.handover import Handover
from slidelight_app.ui.charts import key_text
from slidelight_app.ui.parts import PAGE_MARGIN, TextTable, card, paint_placeholder, scrolling
from slidelight_app.ui.theme import colour
from slidelight_app.ui.widgets import GAP, MARGIN, action, button, column, frame, label, plain_tip, row, show_text

if TYPE_CHECKING:
    from slidelight_app.review.page import ReviewPage

MOST_LISTED = 500
SETTLE_COLUMN = len(wording.DISAGREEMENT_HEADER)
NOT_AT_HAND = "This slide is not in the worklist. Open the folder that holds it, and it will be listed by name."
NONE_AMONG_CALLED = "Nothing to show for the slides that you have called."
KAPPA = "Kappa is agreement beyond chance: 1 is perfect, and 0 is no better than guessing."


class _Table(TextTable):
    """A table that is as tall as its rows, within limits, and says why it has none."""

    def __init__(self, name: str, most_rows: int) -> None:
        super().__init__(name)
        self._most_rows, self.empty_text = most_rows, ""

    def show_rows(self, header: Sequence[str], rows: Sequence[Sequence[str]], empty_text: str) -> None:
        scrolled, self.empty_text = self.verticalScrollBar().value(), empty_text
        self.fill(header, rows)
        self.horizontalHeader().setVisible(bool(rows))
        lines = min(max(len(rows), 1), self._most_rows) + 1.4
        self.setFixedHeight(round(lines * self.verticalHeader().defaultSectionSize()))
        self.verticalScrollBar().setValue(scrolled)
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rowCount():
            paint_placeholder(self.viewport(), self.empty_text)


class SecondReadsView(QWidget):
    slide_wanted = Signal(object)
    """With a WorklistEntry."""

    def __init__(self, page: "ReviewPage", handover: Handover) -> None:
        super().__init__()
        self._page, self._session = page, page.session
        self._measuring = Latest(page.jobs, Queue.QUICK, self)
        self.agreement: Agreement | None = None
        self._listed: list[str] = []
        self._entries: dict[str, WorklistEntry] = {}
        self.summary = label(role="muted", wrap=True)
        self.blinding, self.drifting = label(role="warning", wrap=True), label(role="warning", wrap=True)
        self.uncompared = label(role="muted", wrap=True)
        self.questions, self.charted, self.periods = _choice("Question"), _choice("Model"), _choice("Period")
        self.periods.addItems(["By month", "By week"])
        self.disagreements = _Table("Disagreements", 6)
        self.pairs, self.models = _Table("Agreement between reviewers", 12), _Table("Agreement with each model", 12)
        self.chart = DriftChart()
        self._lay_out(handover)
        self.questions.activated.connect(self._present)
        self.charted.activated.connect(self._draw_chart)
        self.periods.activated.connect(self._measure)
        self.disagreements.clicked.connect(self._choose)
        self.disagreements.activated.connect(self._choose)
        self._measuring.failed.connect(lambda error: self._take(None, str(error)))
        self._session.reviewer_changed.connect(self._forget)
        self._session.changed.connect(self._measure)
        page.worklist.arranged.connect(self._follow_worklist)
        self._take(None)

    def _lay_out(self, handover: Handover) -> None:
        exporting, menu = button("Export", lambda: None, icon_name="export"), QMenu(self)
        menu.addAction(action(menu, "The worklist’s reviews, to hand over…", handover.export_worklist))
        menu.addAction(action(menu, "All reviews, as a backup…", handover.export_all))
        exporting.setMenu(menu)
        importing = button("Import reviews…", handover.choose_file, icon_name="folder")
        title = column(label("Second reads", "title"), self.summary, gap=GAP // 4)
        key = QLabel(key_text([f"{kind.capitalize()} reads" for kind in KINDS]))
        over_time = row(label("Over time", "heading"), self.charted, self.periods, None, key)
        self._over_time = frame(column(over_time, self.chart))
        cards = (
            card("Disagreements", self.disagreements),
            card("Between reviewers", frame(column(self.pairs, label(KAPPA, "muted", wrap=True)))),
            card("Each model and the reviewers", frame(column(self.models, self.uncompared, self._over_time))),
        )
        heading = row(title, self.questions, importing, exporting, grow=0)
        content = column(heading, self.blinding, self.drifting, *cards, None, margin=PAGE_MARGIN, gap=MARGIN)
        self.setLayout(column(scrolling(frame(content))))
        self.disagreements.horizontalHeader().setStretchLastSection(False)
        for table in (self.pairs, self.models):
            table.setSelectionMode(TextTable.SelectionMode.NoSelection)

    @property
    def measured(self) -> QuestionAgreement | None:
        """The figures of the question that is chosen."""
        questions = self.agreement.questions if self.agreement else []
        return questions[self.questions.currentIndex()] if questions else None

    def _why_empty(self, nothing: str) -> str:
        """An empty table may also be hidden, or still being counted."""
        return "" if self.agreement is None else NONE_AMONG_CALLED if self.agreement.hidden else nothing

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._measure()

    def _forget(self) -> None:
        """What was measured for one reviewer may be hidden from the next."""
        self._measuring.cancel()
        self._take(None)

    def _measure(self) -> None:
        if self.isVisible():
            period: Period = "week" if self.periods.currentIndex() else "month"
            self._measuring.run(in_worker(agreement_step, None, period, self._session.reviewer), self._take)

    def _take(self, agreement: Agreement | None, otherwise: str = "Counting the reviews…") -> None:
        self.agreement = agreement
        titles = [wording.question_title(one.question) for one in agreement.questions] if agreement else []
        _offer(self.questions, titles)
        self.questions.setVisible(len(titles) > 1)
        hidden = counted(agreement.hidden, "slide") if agreement and agreement.hidden else ""
        show_text(
            self.blinding, hidden and f"You are blinded, so this page leaves out {hidden} that you have not called."
        )
        self._present()
        if agreement is None:
            self.summary.setText(otherwise)

    def _present(self) -> None:
        measured = self.measured
        alone = "No slide has been read by two reviewers yet. Import a colleague’s reviews, or drop their file here."
        rows = wording.pair_rows(measured) if measured else []
        self.pairs.show_rows(wording.PAIR_HEADER, rows, self._why_empty(alone))
        rows = wording.model_rows(measured) if measured else []
        self.models.show_rows(wording.MODEL_HEADER, rows, self._why_empty("No model has called a reviewed slide yet."))
        lacking = wording.uncompared_text(measured) if measured and measured.uncompared else ""
        show_text(self.uncompared, lacking and f"{lacking} Open those slides with the model to add them.")
        _offer(self.charted, list(wording.model_titles(measured).values()) if measured else [])
        self._over_time.setVisible(bool(rows))
        self._draw_chart()
        self._list_disagreements()

    def _draw_chart(self) -> None:
        measured, period = self.measured, self.agreement.period if self.agreement else "month"
        model = measured.models[self.charted.currentIndex()] if measured and measured.models else None
        self.chart.show_model(model, period)
        self.chart.setAccessibleDescription(
            "\n".join(map(", ".join, wording.period_rows(model, period) if model else []))
        )
        show_text(self.drifting, "\n".join(wording.drift_warnings(measured, period)) if measured else "")

    def _at_hand(self) -> dict[str, WorklistEntry]:
        return {entry.fingerprint: entry for entry in self._page.worklist.entries.values() if entry.fingerprint}

    def _follow_worklist(self) -> None:
        if self.isVisible() and self.agreement and self._at_hand() != self._entries:
            self._list_disagreements()

    def _list_disagreements(self) -> None:
        measured, table, self._entries = self.measured, self.disagreements, self._at_hand()
        split = measured.disagreements if measured else {}
        names = {slide: entry.source.name for slide, entry in self._entries.items()}
        self._listed = sorted(split, key=lambda slide: (not split[slide].is_disputed, slide not in names))[:MOST_LISTED]
        rows = [
            [
                *wording.disagreement_row(_title(slide, names), split[slide]),
                "Change…" if split[slide].consensus else "Settle…",
            ]
            for slide in self._listed
        ]
        table.show_rows([*wording.DISAGREEMENT_HEADER, ""], rows, self._why_empty("There are none."))
        table.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        for down, slide in enumerate(self._listed):
            roles = {0: "accent" if slide in names else "muted", 2: "danger" if split[slide].is_disputed else "good"}
            for across, role in (roles | {SETTLE_COLUMN: "accent"}).items():
                if item := table.item(down, across):
                    item.setForeground(colour(role))
            if item := table.item(down, 1):
                item.setToolTip(plain_tip(item.text()))
        self.summary.setText(_summary(measured))

    def _choose(self, index: QModelIndex) -> None:
        slide, measured = self._listed[index.row()], self.measured
        entry = self._at_hand().get(slide)
        if index.column() != SETTLE_COLUMN:
            self.slide_wanted.emit(entry) if entry else self._page.jobs.complained.emit(NOT_AT_HAND)
        elif measured and not self.findChild(ConsensusDialog):  # A click may also activate its cell.
            name = entry.source.name if entry else wording.slide_title(slide, {})
            ConsensusDialog(self, self._session, name, measured.disagreements[slide], measured.question).open()


def _summary(measured: QuestionAgreement | None) -> str:
    if measured is None:
        return "No signed-off slide to show yet."
    split = measured.disagreements.values()
    waiting = sum(one.is_disputed for one in split)
    parts = [wording.question_title(measured.question), f"{counted(measured.slides, 'slide')} read"]
    parts += [f"{waiting:,} to settle", f"{len(split) - waiting:,} settled"] * bool(split)
    return " · ".join(parts + [f"the first {MOST_LISTED} are listed"] * (len(split) > MOST_LISTED))


def _title(slide: str, names: Mapping[str, str]) -> str:
    return wording.slide_title(slide, names) + ("" if slide in names else " (not in the worklist)")


def _choice(name: str) -> QComboBox:
    box = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
    box.setMaximumWidth(320)
    box.setAccessibleName(name)
    return box


def _offer(box: QComboBox, texts: Sequence[str]) -> None:
    """Replace the choices, and keep the one that was made if it is still among them."""
    chosen = box.currentText()
    box.clear()
    box.addItems(texts)
    box.setCurrentText(chosen)
