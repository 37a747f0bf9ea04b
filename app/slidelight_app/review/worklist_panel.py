"""The worklist beside the slide: search, filter, sorting, cases and the rows."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QActionGroup, QCursor
from PySide6.QtWidgets import QFrame, QLineEdit, QMenu

from slidelight.core.time_left import duration_text
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.review.analyser import Analyser
from slidelight_app.review.entries import (
    CLASS_FILTERS,
    FILTERS,
    GROUPINGS,
    MODEL_SORTS,
    SORTS,
    Arrangement,
    Case,
    WorklistEntry,
)
from slidelight_app.review.wording import review_text
from slidelight_app.review.worklist import Worklist
from slidelight_app.ui.parts import menu_button
from slidelight_app.ui.rows import ListRow, RowList
from slidelight_app.ui.theme import icon
from slidelight_app.ui.widgets import MARGIN, action, column, label, row, show_text, tool_button


class WorklistPanel(QFrame):
    opened = Signal(object)
    compared = Signal(object)
    removed = Signal(object)
    move_wanted = Signal(object)
    case_opened = Signal(object)
    """Each with an entry."""

    def __init__(self, worklist: Worklist, analyser: Analyser, pictures: Pictures) -> None:
        super().__init__()
        self._worklist, self._analyser, self._pictures = worklist, analyser, pictures
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the worklist")
        self.search.addAction(icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self.search.textChanged.connect(lambda text: self._change("search", text))
        self.search.returnPressed.connect(self._open_first)
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        arrange = menu_button(self.menu, "Filter, sort and group", "filter")
        self.rows = RowList("Worklist", worklist, self._describe)
        self.rows.chosen.connect(self._open_row)
        self.rows.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.rows.customContextMenuRequested.connect(self._show_row_menu)
        self.pause = action(self, "Pause", lambda: analyser.set_paused(not analyser.is_paused))
        self._pause_button = tool_button(self.pause)
        self._narrowed, self.counts = label(role="muted", wrap=True), label(role="muted", wrap=True)
        self.watching = label(role="muted", wrap=True)
        self.watching.hide()
        self.shown_case: Case | None = None
        top = row(self.search, arrange, gap=4)
        bottom = column(self._narrowed, self.watching, row(self.counts, self._pause_button), gap=2)
        for part in (top, bottom):
            part.setContentsMargins(MARGIN, 8, MARGIN, 8)
        self.setLayout(column(top, self.rows, bottom, gap=0))
        self.setProperty("role", "panel")
        self.setMinimumWidth(200)
        self._scrolled_to, self._anchor = 0, tuple[WorklistEntry | None, int]((None, 0))
        worklist.about_to_arrange.connect(self._note_scroll)
        worklist.modelReset.connect(self._restore_scroll)
        worklist.arranged.connect(self._refresh)
        analyser.changed.connect(self._refresh)
        pictures.arrived.connect(self.rows.viewport().update)
        self._refresh()

    def reveal_current(self) -> None:
        if (current := self._worklist.current) in self._worklist.lines:
            self.rows.reveal(self._worklist.lines.index(current))
        self.rows.viewport().update()

    def _describe(self, index: int) -> ListRow:
        worklist = self._worklist
        line = worklist.lines[index]
        if isinstance(line, Case):
            is_shown = self.shown_case is not None and line.entries[0] in self.shown_case.entries
            return ListRow(line.name, worklist.case_lines(line), None, is_shown, is_heading=True, has_picture=False)
        worklist.hurry(line)
        lines = worklist.state_of(line), review_text(worklist.listed(line))
        picture = self._pictures.get(line.source, self.rows.picture_px)
        return ListRow(line.source.name, lines, picture, is_current=line is worklist.current and not self.shown_case)

    def _refresh(self) -> None:
        worklist, analyser, chosen = self._worklist, self._analyser, self._worklist.arrangement
        entries = worklist.entries.values()
        slides = list(map(worklist.listed, entries))
        signed = sum(slide.review is not None and slide.review.is_signed for slide in slides)
        disputed = sum(slide.sign_offs.is_disputed for slide in slides)
        waiting = sum(entry.prediction is None and entry.error is None for entry in entries) if worklist.model else 0
        lines = [f"{signed:,} of {len(entries):,} signed off by you" + f" · {disputed:,} disputed" * bool(disputed)]
        if slides and slides[0].sign_offs.is_unreadable:
            lines = []
        if waiting:
            left = analyser.seconds_for(waiting)
            state = " · paused" if analyser.is_paused else "" if left is None else f" · {duration_text(left)}"
            lines.append(f"{waiting:,} to analyse{state}")
        self.counts.setText("\n".join(lines))
        self._pause_button.setVisible(bool(waiting))
        self.pause.setIcon(icon("play" if analyser.is_paused else "pause"))
        self.pause.setText("Resume the analysis" if analyser.is_paused else "Pause the analysis")
        self.pause.setToolTip(self.pause.text())
        chosen = replace(chosen, sort=Arrangement.sort) if self._is_barred(chosen.sort) else chosen
        narrowed = [
            self._title(getattr(chosen, name))
            for name in ("filter", "sort")
            if getattr(chosen, name) != getattr(Arrangement, name)
        ]
        show_text(self._narrowed, " · ".join(narrowed))
        self.rows.empty_text = "No slide matches." if entries else "Drop slides or a folder here."
        self.rows.viewport().update()

    def _fill_menu(self) -> None:
        self.menu.clear()
        for name, choices in (("filter", FILTERS), ("sort", SORTS), ("grouping", GROUPINGS)):
            self._add_choices(name, choices)

    def _add_choices(self, name: str, choices: Iterable[str]) -> None:
        self.menu.addSeparator()
        group = QActionGroup(self.menu)
        model = self._worklist.model
        for choice in choices:
            text = f"Sort: {self._title(choice).lower()}" if name == "sort" else choice
            is_chosen = getattr(self._worklist.arrangement, name) == choice
            if choice in CLASS_FILTERS and model and not model.model.card.classes and not is_chosen:
                continue
            command = action(self.menu, text, partial(self._change, name, choice), checked=is_chosen)
            command.setEnabled(not self._is_barred(choice))
            self.menu.addAction(group.addAction(command))

    def _title(self, choice: str) -> str:
        quantity = self._worklist.model.model.card.task.quantity if self._worklist.model else ""
        return f"Highest {quantity.removeprefix('the ')} first" if quantity and choice == MODEL_SORTS[0] else choice

    def _is_barred(self, sort: str) -> bool:
        return self._worklist.is_blinded and sort in MODEL_SORTS

    def _change(self, name: str, value: str) -> None:
        self._worklist.arrange(replace(self._worklist.arrangement, **{name: value}))
        self.reveal_current()

    def _open_row(self, index: int) -> None:
        if isinstance(line := self._worklist.lines[index], Case):
            self.case_opened.emit(line.entries[0])
        else:
            self.opened.emit(line)

    def _open_first(self) -> None:
        for entry in self._worklist.slides()[:1]:
            self.opened.emit(entry)

    def _show_row_menu(self, at: QPoint) -> None:
        index = self.rows.indexAt(at)
        if index.isValid() and isinstance(entry := self._worklist.lines[index.row()], WorklistEntry):
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction(action(menu, "Show beside the open slide", lambda: self.compared.emit(entry)))
            menu.addAction(action(menu, "Show its case", lambda: self.case_opened.emit(entry)))
            menu.addAction(action(menu, "Move to another case…", lambda: self.move_wanted.emit(entry)))
            menu.addAction(action(menu, "Remove from the worklist", lambda: self.removed.emit(entry)))
            menu.popup(self.rows.viewport().mapToGlobal(at))

    def _note_scroll(self) -> None:
        """Note the slide under the pointer, or else the top one, so that slides that join do not push it away."""
        viewport, lines = self.rows.viewport(), self._worklist.lines
        at = viewport.mapFromGlobal(QCursor.pos()) if viewport.underMouse() else QPoint(0, 0)
        first = max(0, self.rows.indexAt(at).row())
        slides = (
            (line, first + step)
            for step, line in enumerate(lines[first : first + 2])
            if isinstance(line, WorklistEntry)
        )
        self._scrolled_to, self._anchor = self.rows.verticalScrollBar().value(), next(slides, (None, 0))
        if not (self._scrolled_to or viewport.underMouse()):  # The top of the list stays in sight.
            self._anchor = None, 0

    def _restore_scroll(self) -> None:
        (entry, was), lines = self._anchor, self._worklist.lines
        moved = lines.index(entry) - was if entry is not None and entry in lines else 0
        self.rows.doItemsLayout()
        self.rows.verticalScrollBar().setValue(self._scrolled_to + moved * self.rows.sizeHintForRow(0))
