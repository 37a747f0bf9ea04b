"""Tick the columns of the table that are to join the image."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from slidelight_app.train.check_list import CheckList
from slidelight_app.train.preparation import Preparation
from slidelight_app.ui.widgets import GAP, column, label

ADVICE = "Tick any that are known when the slide is read. You get figures for them alone, the image alone and both."
MOST_ROWS = 5


class CovariateChoice(QWidget):
    def __init__(self, preparation: Preparation) -> None:
        super().__init__()
        self._preparation, self._titles = preparation, list[str]()
        self.list = CheckList("Clinical columns", {})
        self.list.itemChanged.connect(lambda: preparation.use_covariates(self.list.ticked()))
        heading = label("Add clinical columns to the image?", "heading")
        self.setLayout(column(heading, label(ADVICE, "muted", wrap=True), self.list, gap=GAP // 2))
        preparation.changed.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        state, chosen = self._preparation, self._preparation.labelling.covariates
        if state.is_reading:
            return
        taken = {title for own in state.readings for title in (own.endpoint.column, own.endpoint.event_column)}
        titles = [
            own.title for own in state.columns if own.title in chosen or (own.can_join and own.title not in taken)
        ]
        self.setVisible(bool(titles))
        if (titles, set(chosen)) != (self._titles, set(self.list.ticked())):
            self._titles = titles
            with QSignalBlocker(self.list):
                self.list.offer({title: title for title in titles})
                self.list.tick(title for title in titles if title in chosen)
            self.list.setFixedHeight(min(len(titles), MOST_ROWS) * self.list.sizeHintForRow(0) + GAP)
