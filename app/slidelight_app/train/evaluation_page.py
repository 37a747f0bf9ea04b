"""A model's figures on slides that it never saw."""

from pathlib import Path

from slidelight.exports.study.folder import results_step
from slidelight.training.model_library import LibraryModel, unused
from slidelight.workflows.evaluate import StudiedEvaluation
from slidelight_app.jobs.job import in_worker
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.jobs.queue import Jobs
from slidelight_app.train.findings import without_root
from slidelight_app.train.metrics_panel import MetricsPanel
from slidelight_app.train.model_page import described
from slidelight_app.train.result_page import ResultPage
from slidelight_app.ui import choosers
from slidelight_app.ui.widgets import button


class EvaluationPage(ResultPage):
    def __init__(
        self, jobs: Jobs, pictures: Pictures, entry: LibraryModel, folder: Path, evaluation: StudiedEvaluation
    ) -> None:
        self.metrics = MetricsPanel(pictures)
        super().__init__(self.metrics)
        self._jobs, self._entry, self._evaluation = jobs, entry, evaluation
        self.save_button = button("Save the report…", self._save, icon_name="export", tip="Tables, and plots for print")
        self.buttons.addWidget(self.save_button)
        messages = [*(problem.message for problem in evaluation.problems), *map(str, evaluation.failures)]
        warnings = [without_root(message, folder) for message in dict.fromkeys(messages)]
        note = f"{evaluation.account} {evaluation.heatmap_scores}"
        self.show_words(f"{entry.name} on {folder.name}", described(entry.card), note, warnings)
        if evaluation.metrics is None:
            self.metrics.hide()
        else:
            self.metrics.show_metrics(evaluation.metrics, evaluation.metric_sets().items(), evaluation.slides)

    def _save(self) -> None:
        choosers.save_folder(self, "Choose where to put the report's folder", self._save_in)

    def _save_in(self, folder: Path) -> None:
        out = unused(folder, f"{self._entry.name} evaluation")
        self._jobs.submit(
            "Saving the report",
            in_worker(results_step, self._evaluation.results, out),
            news=f"Saved the report in {out}",
        )
