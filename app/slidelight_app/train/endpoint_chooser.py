"""Ask which columns of a table are to be predicted, and propose a task for each."""

from PySide6.QtWidgets import QCheckBox, QFrame, QGridLayout

from slidelight.cohorts.endpoints import Endpoint
from slidelight.cohorts.proposals import on_offer
from slidelight_app.train.endpoint_card import TASKS
from slidelight_app.train.preparation import Preparation
from slidelight_app.ui.parts import ElidedLabel, empty, scrolling
from slidelight_app.ui.widgets import GAP, MARGIN, button, column, frame, label, plain_caption, plain_tip, row

ADVICE = (
    "Tick one column, or several. Each gets its own model, and the slides are read only once. Columns such as age can "
    "be added to the image on the next page."
)
LONGEST_TITLE = 40


class EndpointChooser(QFrame):
    def __init__(self, preparation: Preparation) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._preparation, self._grid = preparation, QGridLayout()
        self.boxes: dict[str, QCheckBox] = {}
        self._endpoints: dict[str, Endpoint] = {}
        self._grid.setHorizontalSpacing(3 * MARGIN)
        self._grid.setVerticalSpacing(MARGIN)
        self._grid.setColumnStretch(2, 1)
        self.continue_button = button("Continue", lambda: preparation.predict(self._ticked), primary=True)
        self.continue_button.setMinimumSize(140, 38)
        words = label("What should the model predict?", "title"), label(ADVICE, "muted", wrap=True)
        rows = scrolling(frame(column(self._grid, None), "panel"))
        items = column(*words, gap=GAP // 2), rows, row(None, self.continue_button)
        self.setLayout(column(*items, margin=2 * MARGIN, gap=2 * MARGIN, grow=1))

    def show_state(self) -> None:
        """The present endpoints are ticked. With none, a table's survival is."""
        state = self._preparation
        present, offered = {own.endpoint.column: own.endpoint for own in state.readings}, on_offer(state.columns)
        offered += [own for own in state.columns if own.title in present and own not in offered]
        self._endpoints = {own.title: present.get(own.title) or own.endpoint() for own in offered}
        ticked = present or [own.title for own in offered[:1] if own.event_column]
        empty(self._grid)
        self.boxes = {own.title: QCheckBox(plain_caption(own.title[:LONGEST_TITLE])) for own in offered}
        for across, heading in enumerate(("Column", "Read as", "It holds")):
            self._grid.addWidget(label(heading, "heading"), 0, across)
        for down, own in enumerate(offered, 1):
            box, task = self.boxes[own.title], self._endpoints[own.title].task
            box.setChecked(own.title in ticked)
            box.setToolTip(plain_tip(own.title))
            box.toggled.connect(self._allow)
            for across, cell in enumerate((box, label(TASKS[task]), ElidedLabel(own.summary(task), "muted"))):
                self._grid.addWidget(cell, down, across)
        self._allow()

    @property
    def _ticked(self) -> list[Endpoint]:
        return [self._endpoints[title] for title, box in self.boxes.items() if box.isChecked()]

    def _allow(self) -> None:
        self.continue_button.setEnabled(bool(self._ticked))
