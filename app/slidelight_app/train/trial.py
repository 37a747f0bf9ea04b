"""The cohort page for trying a model on new slides: to test it, or to recalibrate it."""

from pathlib import Path

from slidelight.workflows.library import Entry
from slidelight_app import choosers
from slidelight_app.jobs.queue import Jobs
from slidelight_app.pictures import Pictures
from slidelight_app.train.cohort_page import CohortPage
from slidelight_app.train.preparation import Preparation
from slidelight_app.widgets import GAP, button, column, label

TEST, RECALIBRATE = "Test", "Recalibrate"
ADVICE = {
    TEST: "Give slides of patients whom the model never saw, in a subfolder for each class or with a table of their "
    "labels. Slides that it trained on are recognised, and not counted.",
    RECALIBRATE: "Give a few labelled slides of each class from your own laboratory, in subfolders or with a table. "
    "The result is a new model that suits your staining and scanner, and this one stays as it is.",
}
NO_OUTLINES = "If lesions are outlined in QuPath, ASAP or Aperio, the heatmaps can be scored too."


class TrialPage(CohortPage):
    def __init__(self, jobs: Jobs, pictures: Pictures, entry: Entry, verb: str) -> None:
        preparation = Preparation(jobs, entry.card)
        super().__init__(jobs, pictures, preparation, verb=verb, title=f"{verb} {entry.name}", advice=ADVICE[verb])
        self.entry = entry
        self.annotations: Path | None = None
        if verb == TEST:
            self._outlines = label(NO_OUTLINES, "muted", wrap=True)
            choose = button("Choose a folder of outlines…", self._choose_outlines)
            self.options.addLayout(column(label("Heatmaps", "heading"), self._outlines, choose, gap=GAP // 2))

    def _choose_outlines(self) -> None:
        """Cancelling the dialog takes an earlier choice back."""
        self._use_outlines(None)
        choosers.open_folder(self, "Choose a folder of outlines, each named after its slide", self._use_outlines)

    def _use_outlines(self, folder: Path | None) -> None:
        self.annotations = folder
        self._outlines.setText(f"They will be scored against {folder.name}." if folder else NO_OUTLINES)
