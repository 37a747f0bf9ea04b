"""A long job as it runs: how far it is, any model so far, and each fold's curves."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QStackedWidget

from slidelight.running.batch import Outcome
from slidelight.training.records import Epoch
from slidelight.training.stages import Stage
from slidelight_app.jobs.bar import JobFollower
from slidelight_app.jobs.job import Job
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.train.gallery import GalleryItem, SlideGallery
from slidelight_app.train.learning_curve import ModelSoFar
from slidelight_app.ui.charts import LiveChart, key_text
from slidelight_app.ui.parts import PAGE_MARGIN, ElidedLabel, card
from slidelight_app.ui.widgets import GAP, MARGIN, button, column, frame, label, row, set_role

RECENT_SLIDES = 60


class RunningPage(JobFollower):
    def __init__(self, job: Job, pictures: Pictures) -> None:
        message = ElidedLabel(role="muted")
        super().__init__(job, message.setText)
        self.cancel_button = button("Cancel", self._cancel, tip="Slides that are done will not be read again")
        self.slides = SlideGallery(pictures, "Slides that are done", note_lines=1)
        self.slides.placeholder = "Reading the slides is the long part. You can go on reviewing meanwhile."
        self.loss, self.auc = LiveChart("Loss", "Round of learning"), LiveChart("Score", "Round of learning")
        self.auc.plot.setYRange(0, 1)
        self._key = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        caution = label(
            "Each run is scored on slides that it does not learn from. With few slides, the score jumps about.",
            "muted",
            wrap=True,
        )
        curves = row(
            card("Error (lower is better)", self.loss),
            card("Score (0.5 is guessing, 1 perfect)", self.auc),
            gap=MARGIN,
        )
        curves.setStretch(0, 1)
        curves.setStretch(1, 1)
        self.so_far = ModelSoFar()
        self.so_far.hide()
        self._stages = QStackedWidget()
        self._stages.addWidget(card("Latest slides", self.slides))
        self._stages.addWidget(frame(column(curves, self._key, caution, grow=0)))
        heading = row(
            column(ElidedLabel(job.title, "title"), message, gap=GAP // 4),
            self._left,
            self.cancel_button,
            gap=MARGIN,
            grow=0,
        )
        layout = column(heading, self._bar, margin=PAGE_MARGIN, gap=MARGIN)
        layout.addWidget(self.so_far, 3)
        layout.addWidget(self._stages, 2)
        self.setLayout(layout)
        job.detailed.connect(self._take)

    def _take(self, detail: object) -> None:
        if isinstance(detail, Outcome):
            error = detail.error
            done = GalleryItem(
                detail.source, ("Failed" if error else "Done",), error.cause if error else "", bool(error)
            )
            others = [item for item in self.slides.items if item.source != detail.source]
            self.slides.show_items([done, *others[: RECENT_SLIDES - 1]])
            self._stages.setCurrentIndex(0)
        elif isinstance(detail, Epoch):
            self._plot(detail)
            self._stages.setCurrentIndex(0 if self.so_far.curve.points else 1)
        elif isinstance(detail, Stage):
            self.so_far.show_stage(detail)
            self.so_far.show()
            self._stages.setCurrentIndex(0)
            self.cancel_button.setText("Stop and keep this model")
            set_role(self.cancel_button, "primary")

    def _plot(self, epoch: Epoch) -> None:
        series = epoch.fold - 1
        if epoch.epoch == 1 and series in self.loss.points:  # The job has moved on to its next model.
            self.loss.clear()
            self.auc.clear()
        self.loss.add(series, epoch.epoch, epoch.loss)
        if epoch.auc is not None:
            self.auc.add(series, epoch.epoch, epoch.auc)
        self._key.setText(key_text([f"Run {fold}" for fold in range(1, min(epoch.folds, 20) + 1)]))
