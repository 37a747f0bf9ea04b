"""What the page shows until it has a cohort: what to drop, or why the drop could not be used."""

import re
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QLabel

from slidelight.cohorts.columns import AmbiguousTableError
from slidelight.cohorts.labelling import UnorderedError
from slidelight.core.errors import CohortError
from slidelight_app.train.findings import without_root
from slidelight_app.train.preparation import Preparation
from slidelight_app.ui.parts import empty
from slidelight_app.ui.theme import icon
from slidelight_app.ui.widgets import MARGIN, button, column, label, row, set_role

MOST_ANSWERS = 4
QUESTIONS = {"sheet": "Which sheet has the labels?", "event_value": "Which value means that the event happened?"}
ADVICE_ON_OPTIONS = re.compile(r"(?<=\.) [^.\"]* --[a-z-]+\.$")
"""A last sentence that is for the command line."""
Choose = Callable[[], object]


class EmptyState(QFrame):
    answered = Signal(str, str)
    """With a role, or "sheet", and the user's choice for it."""

    def __init__(self, advice: str, choose_folder: Choose, choose_table: Choose, use_table_s_folder: Choose) -> None:
        super().__init__()
        self.setProperty("role", "drop")
        self._advice = advice
        self._picture, self.headline, self.detail = QLabel(), label(role="title", wrap=True), label(wrap=True)
        self.beside_button = button("Look beside the table", use_table_s_folder, tip="Search the table's own folder")
        self._buttons = (
            button("Choose a folder…", choose_folder),
            button("Choose a label table…", choose_table),
        )
        self._answers = row()
        for line in (self._picture, self.headline, self.detail):
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        words = column(
            self._picture,
            self.headline,
            self.detail,
            row(None, self._answers, *self._buttons, self.beside_button, None, margin=MARGIN),
            gap=MARGIN,
        )
        middle = row(None, words, None)
        middle.setStretch(1, 5)
        self.setLayout(column(None, middle, None, margin=MARGIN))

    def show_state(self, state: Preparation) -> None:
        table, error = state.labelling.table, state.error
        doubt = error if isinstance(error, AmbiguousTableError) else None
        needs_labels = isinstance(error, CohortError) and not (table or isinstance(error, UnorderedError))
        if doubt and table:
            question = QUESTIONS.get(doubt.role, f"Which column holds the {doubt.role}s?")
            texts = question if doubt.candidates else "These cannot be used yet", without_root(doubt.message, table)
        elif isinstance(error, UnorderedError):
            texts = "Which grade is the lowest?", "Their names do not show it. Put them in order above."
        elif needs_labels and state.folder:
            texts = "Where are the labels?", without_root(str(error), state.folder)
        elif error:
            texts = "These cannot be used yet", ADVICE_ON_OPTIONS.sub("", str(error))
        elif state.folder:
            texts = "Looking for slides…", str(state.folder)
        elif table:
            texts = "Now drop the folder with the slides", f"Their labels will come from {table.name}."
        else:
            texts = "Drop a folder of labelled slides", self._advice
        self.headline.setText(texts[0])
        self.detail.setText(texts[1])
        self._picture.setPixmap(icon("warning" if error and not needs_labels else "folder").pixmap(56, 56))
        self.beside_button.setVisible(
            bool(
                table
                and not doubt
                and state.folder != table.parent
                and (not state.folder or (error and not state.columns))
            )
        )
        for chooser, is_next in zip(self._buttons, (not needs_labels, needs_labels), strict=True):
            chooser.setVisible(not ((doubt and doubt.candidates) or isinstance(error, UnorderedError)))
            set_role(chooser, "primary" if is_next else "")
        empty(self._answers)
        if doubt:
            for name in doubt.candidates[:MOST_ANSWERS]:
                self._answers.addWidget(button(name[:40], partial(self.answered.emit, doubt.role, name), primary=True))
