"""The empty window, which says what to do first."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QWidget

from slidelight_app.jobs.bar import JobFollower
from slidelight_app.jobs.job import Job
from slidelight_app.opener import Opener
from slidelight_app.review.shown import OpenModel
from slidelight_app.ui.parts import ElidedLabel, empty
from slidelight_app.ui.recent import Recent
from slidelight_app.ui.widgets import GAP, MARGIN, button, column, frame, icon_label, label, plain_tip, row, set_role

CARD_PX, RECENT_PX, DEMO_PX = 300, 180, 620
RECENT_SHOWN = 4
MODEL = "Open a model that you trained, or that a colleague gave you."
REVIEW = "See each slide’s prediction and heatmap, and sign it off."
TRAIN = "Give a folder of slides for each diagnosis, or a table of their labels."
DEMO = "No slides at hand? The demo trains on drawn, synthetic slides in about a minute."


class Welcome(QWidget):
    def __init__(self, opener: Opener) -> None:
        super().__init__()
        self._opener, self._recent = opener, row()
        self._model_text = label(MODEL, "muted", wrap=True)
        self._model_text.setMinimumWidth(1)
        opener.demo_started.connect(self._follow_demo)
        self.demo_button = button("Run the demo", opener.run_demo, icon_name="play")
        self._demo_offer = frame(row(label(DEMO, "muted"), self.demo_button, gap=MARGIN))
        self._demo = row(None, self._demo_offer, None)
        self._demo.addStrut(self.demo_button.sizeHint().height() + GAP)
        cards = (
            _card("model", "Use a model", self._model_text, button("Open a model…", opener.choose_model)),
            _card(
                "slide",
                "Review slides",
                label(REVIEW, "muted", wrap=True),
                button("Open a folder…", opener.choose_folder, primary=True),
                button("Open slides…", opener.choose_slides),
            ),
            _card(
                "train",
                "Train a model",
                label(TRAIN, "muted", wrap=True),
                button("From folders…", opener.choose_cohort),
                button("From a table…", opener.choose_table),
            ),
        )
        self.watching = label(role="muted")
        self.watching.hide()
        heading = (
            icon_label("slidelight", 64),
            label("Drop slides, a model or a label table here", "title"),
            label("Your slides stay on this computer.", "muted"),
            self.watching,
        )
        top = column(*(row(None, widget, None) for widget in heading))
        self.setLayout(column(None, top, row(None, *cards, None, gap=16), self._demo, self._recent, None, gap=28))

    def show_model(self, model: OpenModel) -> None:
        verdict = model.model.card.verdict
        mark, role = ("⚠", "error") if verdict.is_unfavourable else ("✓", "good")
        self._model_text.setText(f"“{model.name}” is open.\n{mark} {verdict.headline}.")
        self._model_text.setToolTip(plain_tip(model.summary))
        set_role(self._model_text, role)

    def _follow_demo(self, job: Job) -> None:
        self._demo.insertWidget(1, progress := _DemoProgress(job))
        job.ended.connect(progress.deleteLater)
        self._demo_offer.hide()
        job.ended.connect(self._demo_offer.show)

    def show_recent(self) -> None:
        empty(self._recent)
        paths = Recent.INPUTS.paths()[:RECENT_SHOWN]
        self._recent.addStretch()
        if paths:
            self._recent.addWidget(label("Recent:", "muted"))
        for path in paths:
            name = self.fontMetrics().elidedText(path.name or str(path), Qt.TextElideMode.ElideMiddle, RECENT_PX)
            link = button(name, partial(self._opener.open, [path]), tip=plain_tip(str(path)))
            link.setProperty("role", "link")
            self._recent.addWidget(link)
        self._recent.addStretch()

    def showEvent(self, _: QShowEvent) -> None:
        self.show_recent()


class _DemoProgress(JobFollower):
    def __init__(self, job: Job) -> None:
        text = ElidedLabel(role="muted")
        super().__init__(job, lambda message: text.setText(message or "Starting the demo…"))
        self.cancel_button = button("Cancel", self._cancel)
        self.setLayout(row(column(text, self._bar, gap=2), self._left, self.cancel_button, gap=MARGIN, grow=0))
        self.setFixedWidth(DEMO_PX)


def _card(icon_name: str, title: str, text: QLabel, *commands: QPushButton) -> QFrame:
    layout = column(icon_label(icon_name, 32), label(title, "heading"), text, None, row(*commands), margin=20)
    card = frame(layout, "card")
    card.setFixedSize(max(CARD_PX, 42 * card.fontMetrics().averageCharWidth()), 14 * card.fontMetrics().height())
    return card
