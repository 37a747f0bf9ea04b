"""A model's figures on slides that it never saw."""

from pathlib import Path

from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight.evaluation.external_validation import same_question
from slidelight.exports.study.figure_tables import difference_words
from slidelight.models.file import load_model
from slidelight.tasks.metrics import ALONE, BOTH
from slidelight.training.model_library import LibraryModel, list_models
from slidelight.workflows.evaluate import StudiedEvaluation, evaluate
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.jobs.queue import Jobs, Queue
from slidelight_app.train.findings import without_root
from slidelight_app.train.metrics_panel import MetricsPanel
from slidelight_app.train.model_page import described
from slidelight_app.train.result_page import ResultPage
from slidelight_app.train.statistics_panel import StatisticsPanel
from slidelight_app.ui.dialogs import ask
from slidelight_app.ui.fields import Choice
from slidelight_app.ui.widgets import button


class EvaluationPage(ResultPage):
    def __init__(
        self, jobs: Jobs, pictures: Pictures, entry: LibraryModel, folder: Path, evaluation: StudiedEvaluation
    ) -> None:
        self.metrics, self.statistics = MetricsPanel(pictures), StatisticsPanel(jobs)
        super().__init__(self.metrics, self.statistics)
        self._jobs, self._entry, self._folder = jobs, entry, folder
        tip = "Test the difference from another of your models, on these slides"
        self.compare_button = button("Compare with another model…", self._find_others, tip=tip)
        self.buttons.addWidget(self.compare_button)
        self.buttons.addWidget(self.statistics.save_button)
        self._present(evaluation)

    def _present(self, evaluation: StudiedEvaluation, other: str = "") -> None:
        self._evaluation, entry, folder = evaluation, self._entry, self._folder
        messages = [*(problem.message for problem in evaluation.problems), *map(str, evaluation.failures)]
        warnings = [without_root(message, folder) for message in dict.fromkeys(messages)]
        metrics, sets, difference = evaluation.metrics, evaluation.metric_sets(), evaluation.differences.get("other")
        words = metrics and difference and difference_words(metrics, "other", difference)
        paired = f"\nThe other model is {other}. {words}" if words else ""
        note = f"{evaluation.account} {evaluation.heatmap_scores}{paired}"
        self.show_words(f"{entry.name} on {folder.name}", described(entry.card), note, warnings)
        self.statistics.show_results(f"{entry.name} on {folder.name}", evaluation.results)
        if metrics is None:
            self.metrics.hide()
        else:
            rivals = {name: own.chief for name in (BOTH, *ALONE.values()) if (own := sets.get(name)) and own.chief}
            self.metrics.show_metrics(entry.card, metrics, sets, evaluation.slides, rivals=rivals)

    def _find_others(self) -> None:
        self._jobs.submit("", lambda *_: list_models()[0]).succeeded.connect(self._ask_which)

    def _ask_which(self, entries: list[LibraryModel]) -> None:
        own = self._entry
        others = [one for one in entries if one.identity != own.identity and same_question(own.card, one.card)]
        if not others:
            self._jobs.complained.emit("None of your other models answers the same question.")
            return
        choice = Choice({number: one.name for number, one in enumerate(others)}, "The other model")
        ask(self, "Compare with another model", "Compare", lambda: self.compare_with(others[choice.value]), choice)

    def compare_with(self, other: LibraryModel) -> None:
        def work(runner: Runner, progress: Progress) -> tuple[StudiedEvaluation, str]:
            model, second = map(load_model, files)
            done = evaluate(
                model,
                earlier.cohort,
                against=second,
                files=files,
                annotations=earlier.annotations,
                runner=runner,
                progress=progress,
            )
            return done, other.name

        earlier, files = self._evaluation, (self._entry.path, other.path)
        self._jobs.submit(f"Testing {other.name}", work, Queue.TRAINING).succeeded.connect(self._compared)

    def _compared(self, done: tuple[StudiedEvaluation, str]) -> None:
        self._present(*done)
