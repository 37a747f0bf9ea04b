"""What is to be predicted, and how its column was read. Each part of that can be changed here."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QFrame, QTabBar, QWidget

from slidelight.cohorts.endpoints import Endpoint, event_counts, reading_words
from slidelight.cohorts.labelling import UnorderedError
from slidelight.cohorts.proposals import FEWEST_GRADES, MOST_ENDINGS, TableColumn, on_offer
from slidelight.core.text import counted
from slidelight.tasks.kinds import TaskName
from slidelight_app.train.preparation import Preparation
from slidelight_app.ui.fields import FIELD_HEIGHT, Choice
from slidelight_app.ui.parts import empty, scrolling
from slidelight_app.ui.widgets import (
    MARGIN,
    button,
    column,
    frame,
    label,
    plain_caption,
    plain_tip,
    row,
    show_text,
)

TASKS: dict[TaskName, str] = {
    "classification": "Classes",
    "ordinal": "Ordered grades",
    "regression": "A number",
    "survival": "Survival",
}
LONGEST_VALUE = 28


class EndpointCard(QFrame):
    def __init__(self, preparation: Preparation) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._preparation = preparation
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.tabs.setAccessibleName("Columns to predict")
        self.tabs.currentChanged.connect(preparation.show)
        self.label_column, self.event_column = Choice[str]({}, "Column to predict"), Choice[str]({}, "Event column")
        self.task = Choice(TASKS, "Kind of answer")
        for box in (self.label_column, self.task, self.event_column):
            box.setPlaceholderText("Choose…")
            box.setMinimumContentsLength(12)
        self.label_column.activated.connect(lambda: preparation.choose("label", self.label_column.value))
        self.event_column.activated.connect(lambda: preparation.choose("event", self.event_column.value))
        self.task.activated.connect(self._choose_task)
        self.events, self.order = EventValues(preparation.choose_event), GradeOrder(preparation.choose_order)
        self._words = label(role="muted", wrap=True)
        self._more = button("More columns…", preparation.offer_columns, tip="Predict several columns in one run")
        self._as = label("as")
        self._ending = frame(row(label("The event happened where"), self.event_column, self.events, grow=2))
        first = row(label("Predict", "heading"), self.label_column, self._as, self.task, None, self._more)
        self.setLayout(column(self.tabs, first, self._ending, self.order, self._words, margin=MARGIN))

    def show_state(self) -> None:
        state, own, draft = self._preparation, self._preparation.shown.endpoint, self._preparation.draft
        if state.is_reading and state.readings:
            return
        could_be_graded = bool(draft and len(draft.classes) >= FEWEST_GRADES and not state.card)
        is_asked = state.columns or could_be_graded or (own.task == "ordinal" and not state.card)
        self.setVisible(bool(state.readings and is_asked) and not state.must_choose)
        self._show_tabs()
        self.label_column.offer({one.title: one.title for one in state.columns})
        self.label_column.choose(own.column)
        self.label_column.setVisible(bool(state.columns))
        self._as.setText("as" if state.columns else "the subfolders as")
        self.task.offer(dict(list(TASKS.items())[: None if state.columns else 2]))
        self.task.choose(own.task)
        self.task.setEnabled(not state.card)
        self._more.setVisible(not state.card and len(on_offer(state.columns)) > 1)
        self._show_events(own)
        self._show_order(own)
        show_text(self._words, reading_words(draft.cohort()) if draft else "")

    def _show_tabs(self) -> None:
        state = self._preparation
        with QSignalBlocker(self.tabs):
            while self.tabs.count():
                self.tabs.removeTab(0)
            for own in state.readings:
                self.tabs.addTab("⚠ " * own.needs_attention + plain_caption(own.endpoint.column[:LONGEST_VALUE]))
            self.tabs.setCurrentIndex(state.place)
        self.tabs.setVisible(len(state.readings) > 1)

    def _show_events(self, own: Endpoint) -> None:
        state, counts, chosen = self._preparation, {}, own.event_values
        endings = (one.title for one in state.columns if one.can_be_event or one.title == own.event_column)
        self.event_column.offer({title: title for title in endings if title != own.column})
        self.event_column.choose(own.event_column)
        self._ending.setVisible(own.task == "survival")
        if state.draft and (task := state.draft.original.task).kind == "survival":
            counts, chosen = event_counts(state.draft.cohort(), task.event_column), task.event_values
        elif ending := self._column(own.event_column):
            counts = ending.classes
        is_by_patient = not state.draft or state.draft.original.per_patient
        self.events.show_values(counts, chosen, "patient" if is_by_patient else "slide")

    def _show_order(self, own: Endpoint) -> None:
        state = self._preparation
        unordered = state.error.classes if isinstance(state.error, UnorderedError) else ()
        classes = state.draft.classes if state.draft and own.task == "ordinal" and not state.card else unordered
        self.order.show_order(classes, is_settled=not unordered)

    def _column(self, title: str) -> TableColumn | None:
        return next((own for own in self._preparation.columns if own.title == title), None)

    def _choose_task(self) -> None:
        own = self._column(self._preparation.shown.endpoint.column)
        self._preparation.revise(own.endpoint(self.task.value) if own else Endpoint(task=self.task.value))


class _Line(QWidget):
    """A caption and a row of controls, which scrolls sideways where there are many."""

    def __init__(self, caption: str) -> None:
        super().__init__()
        self._items = row()
        self._area = scrolling(frame(row(self._items, None), "panel"))
        self._area.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._area.setFixedHeight(FIELD_HEIGHT + MARGIN)
        self.setLayout(row(label(caption), self._area, grow=1))

    def _fill(self, widgets: list[QWidget]) -> None:
        empty(self._items)
        for widget in widgets:
            self._items.addWidget(widget)


class EventValues(_Line):
    def __init__(self, choose: Callable[[tuple[str, ...]], None]) -> None:
        super().__init__("says")
        self._choose, self.boxes = choose, dict[str, QCheckBox]()

    def show_values(self, counts: dict[str, int], chosen: tuple[str, ...], unit: str) -> None:
        self.boxes = {
            value: QCheckBox(plain_caption(f"“{value[:LONGEST_VALUE]}” ({counted(count, unit)})"))
            for value, count in sorted(counts.items(), key=lambda pair: pair[0] not in chosen)[:MOST_ENDINGS]
        }
        for value, box in self.boxes.items():
            box.setChecked(value in chosen)
            box.clicked.connect(partial(self._toggle, value, chosen))
        others = tuple(value for value in counts if value not in chosen)
        swap = button("Swap", lambda: self._choose(others), tip="The unticked values are the ones that mean the event")
        swap.setEnabled(bool(chosen and others))
        self._fill([*self.boxes.values(), swap] if counts else [])

    def _toggle(self, value: str, chosen: tuple[str, ...], _: bool) -> None:
        """Of two values exactly one is the event, so a click on either swaps them."""
        if chosen and len(self.boxes) == 2:
            self._choose(tuple(own for own in self.boxes if own not in chosen))
        else:
            self._choose(tuple(own for own in self.boxes if (own in chosen) != (own == value)))


class GradeOrder(_Line):
    def __init__(self, choose: Callable[[tuple[str, ...]], None]) -> None:
        super().__init__("Lowest first")
        self._choose = choose

    def show_order(self, classes: tuple[str, ...], *, is_settled: bool) -> None:
        """An order that is not settled is only a guess, and is used once the user says so."""
        take = self._choose if is_settled else partial(self.show_order, is_settled=False)
        widgets: list[QWidget] = []
        for at, name in enumerate(classes):
            if at:
                swap = button("⇄", partial(take, (*classes[: at - 1], name, classes[at - 1], *classes[at + 1 :])))
                swap.setAccessibleName(words := f"Swap {classes[at - 1]} and {name}")
                swap.setToolTip(plain_tip(words))
                widgets.append(swap)
            widgets.append(label(name[:LONGEST_VALUE], "heading"))
        widgets.append(button("Reverse", partial(take, classes[::-1])))
        if not is_settled:
            widgets.append(button("Use this order", partial(self._choose, classes), primary=True))
        self._fill(widgets if classes else [])
        self.setVisible(bool(classes))
