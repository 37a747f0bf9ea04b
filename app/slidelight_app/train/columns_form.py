"""Which columns of a label table name the slides, patients, sites and splits."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from slidelight.cohorts.cohort import Columns
from slidelight.cohorts.columns import NO_COLUMN, AmbiguousTableError
from slidelight.cohorts.headings import ROLES
from slidelight.cohorts.labelling import Labelling
from slidelight_app.ui.fields import Choice, form

SHARED_ROLES = tuple(role for role in ROLES if role != "label")


class ColumnsForm(QWidget):
    chosen = Signal(str, str)
    """With a role, or "sheet", and the user's choice for it."""

    def __init__(self) -> None:
        super().__init__()
        self.boxes = {role: Choice[str]({}) for role in ("sheet", *SHARED_ROLES)}
        self._rows = form(*((role.capitalize(), box) for role, box in self.boxes.items()))
        self.setLayout(self._rows)
        for role, box in self.boxes.items():
            box.setPlaceholderText("Choose…")
            box.activated.connect(partial(self._chosen, role))

    def show_table(self, labelling: Labelling, columns: Columns | None, doubt: AmbiguousTableError | None) -> None:
        if doubt and doubt.role == "sheet":
            self.boxes["sheet"].offer({name: name for name in doubt.candidates})
            self.boxes["sheet"].choose(None)
        self._rows.setRowVisible(self.boxes["sheet"], bool(labelling.sheet or (doubt and doubt.role == "sheet")))
        for role in SHARED_ROLES:
            self._rows.setRowVisible(self.boxes[role], columns is not None)
            if columns is not None:
                options = {title: f"{title}  ({values})" for title, values in columns.examples.items()}
                self.boxes[role].offer(({} if role == "slide" else {NO_COLUMN: "None"}) | options)
                self.boxes[role].choose(None if doubt and doubt.role == role else columns.chosen.get(role, NO_COLUMN))

    def _chosen(self, role: str, _: int) -> None:
        self.chosen.emit(role, self.boxes[role].value)
