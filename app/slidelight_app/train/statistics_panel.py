"""The statistics that a journal asks for, below a model's figures, and the button that saves its results folder."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QDesktopServices
from PySide6.QtWidgets import QTabWidget, QWidget

from slidelight.exports.study.figure_tables import (
    difference_words,
    repeats_table,
    risk_groups_table,
    subgroups_table,
    task_tables,
)
from slidelight.exports.study.folder import INDEX, results_step
from slidelight.exports.study.results import Results, Statistics, as_headline
from slidelight.exports.study.table import Table
from slidelight.tasks.classification.metrics import ClassificationBreakdown, Finding
from slidelight.tasks.difference import Difference
from slidelight.tasks.kinds import AnyBreakdown
from slidelight.tasks.survival.metrics import SurvivalBreakdown
from slidelight.training.kept_studies import kept_study
from slidelight.training.model_library import LibraryModel, unused
from slidelight.training.subgroups import grouping_columns
from slidelight_app.jobs.job import in_worker
from slidelight_app.jobs.latest import Latest
from slidelight_app.jobs.queue import Jobs, Queue
from slidelight_app.train.check_list import CheckList
from slidelight_app.ui import choosers
from slidelight_app.ui.charts import Chart, key_text
from slidelight_app.ui.dialogs import ask
from slidelight_app.ui.fields import Choice, float_field
from slidelight_app.ui.parts import TextTable, show_tab
from slidelight_app.ui.widgets import GAP, MARGIN, button, column, frame, label, plain_tip, row, show_text

SAVE_TIP = "Predictions, folds, tables, plots and methods, with one page for a reviewer to read"
NO_RECORD = "A model file names no slides. For a results folder, test the model on new slides, or train it here."
USUAL_COLUMNS = ("sex", "gender", "age", "scanner", "race", "ethnicity")
PLOT_HEIGHT, MOST_ROWS = 230, 14
GROUPS, PREDICTIVE_VALUES, CURVES, RISK_GROUPS, REPEATS = range(5)


class StatisticsPanel(QWidget):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs, self._name, self._index = jobs, "", Path()
        self._loading, self._grouping = Latest(jobs, Queue.BROWSING, self), Latest(jobs, Queue.ANALYSIS, self)
        self._metrics: AnyBreakdown | None = None
        self._results: Results | None = None
        self._columns: list[str] = []
        self.differences, self.tabs = label(wrap=True), QTabWidget()
        self.save_button = button("Save the results folder…", self._ask, icon_name="export")
        self.save_action = QAction(self.save_button.text(), self, enabled=False)
        self.save_action.triggered.connect(self._ask)
        self.open_button = button("Read the results", self._open, icon_name="folder")
        self.prevalence = float_field(0, 99.99, 2, 1, "%")
        self.prevalence.setSpecialValueText("As in these slides")
        self.prevalence.setAccessibleName("Prevalence")
        self.prevalence.valueChanged.connect(self._show_task_tables)
        self.by = Choice[str]({}, "Column")
        self.by.setMinimumWidth(180)
        self.by.activated.connect(self._group)
        self.tables = {
            name: _TableView(name)
            for name in ("predictive_values", "probabilities", "subgroups", "repeats", "risk_groups")
        }
        self.precision, self.decision = Chart("Precision and recall", "Found"), Chart("Decision curve", "")
        self._key = label(role="muted", wrap=True)
        self._key.setTextFormat(Qt.TextFormat.RichText)
        self._grouping.failed.connect(lambda error: self.tables["subgroups"].show_note(str(error)))
        self._add_tabs()
        heading = row(label("Statistics", "heading"), None, self.open_button, self.save_button)
        self.setLayout(column(frame(column(heading, self.differences, self.tabs, margin=MARGIN), "card")))

    def _add_tabs(self) -> None:
        tables = self.tables
        self.precision.name_axes("Found (recall)", "Right when called (precision)")
        self.decision.name_axes("Threshold probability", "Net benefit")
        common = row(label("How common is the finding where you work?"), self.prevalence, None)
        pages = {
            "By group": (row(label("Figures by"), self.by, None), tables["subgroups"]),
            "Predictive values": (common, tables["predictive_values"], tables["probabilities"]),
            "Precision and decision curves": (row(self.precision, self.decision, gap=MARGIN), self._key),
            "Risk groups": (tables["risk_groups"],),
            "Repeats": (tables["repeats"],),
        }
        for title, items in pages.items():
            self.tabs.addTab(frame(column(*items, None, margin=GAP)), title)

    def show_model(self, entry: LibraryModel) -> None:
        card = entry.card
        self.setVisible(card.validation is not None)
        if (own := card.validation) is None:
            self._present(entry.name, None, {}, lambda: None)
            return

        def results() -> Results | None:
            study = kept_study(entry.identity)
            return Results.of_training(card, entry.identity, study) if study else None

        self._present(entry.name, as_headline(own.metrics, own.per_patient), own.differences, results)
        self.tables["repeats"].show_table(repeats_table(own))
        show_tab(self.tabs, REPEATS, bool(own.repeats))

    def show_results(self, name: str, results: Results) -> None:
        self._present(name, results.metrics, results.differences, lambda: results)

    def _present(
        self,
        name: str,
        metrics: AnyBreakdown | None,
        differences: Mapping[str, Difference],
        results: Callable[[], Results | None],
    ) -> None:
        def load(*_: object) -> tuple[Results | None, list[str], Table | None]:
            if (own := results()) is None or own.metrics is None:
                return own, [], None
            risks = risk_groups_table(own, own.metrics) if isinstance(own.metrics, SurvivalBreakdown) else None
            return own, grouping_columns(own.study), risks

        self._name, self._metrics = name, metrics
        words = (difference_words(metrics, *pair) for pair in differences.items() if metrics)
        show_text(self.differences, "\n".join(words))
        findings = metrics.slides.findings if isinstance(metrics, ClassificationBreakdown) else {}
        for number, shown in ((PREDICTIVE_VALUES, findings), (CURVES, findings), (REPEATS, False)):
            show_tab(self.tabs, number, bool(shown))
        self._show_task_tables()
        self._draw(findings)
        self._offer((None, [], None))
        self._loading.run(load, self._offer)

    def _offer(self, loaded: tuple[Results | None, list[str], Table | None]) -> None:
        self._results, self._columns, risks = loaded
        show_tab(self.tabs, RISK_GROUPS, risks is not None)
        if risks:
            self.tables["risk_groups"].show_table(risks)
        self.open_button.hide()
        self.save_button.setEnabled(self._results is not None)
        self.save_action.setEnabled(self._results is not None)
        self.save_button.setToolTip(plain_tip(SAVE_TIP if self._results else NO_RECORD))
        self.by.offer({"": "Choose a column"} | {name: name for name in self._columns})
        self.by.choose("")
        show_tab(self.tabs, GROUPS, bool(self._columns))
        shown = [number for number in range(self.tabs.count()) if self.tabs.isTabVisible(number)]
        self.tabs.setVisible(bool(shown))
        self.tabs.setCurrentIndex(next((number for number in shown if number != GROUPS), GROUPS))
        self._group()

    def _show_task_tables(self) -> None:
        for table in task_tables(self._metrics, self._prevalence) if self._metrics else ():
            if table.name in self.tables:
                self.tables[table.name].show_table(table)

    @property
    def _prevalence(self) -> float | None:
        is_asked = isinstance(self._metrics, ClassificationBreakdown) and self.prevalence.value()
        return round(self.prevalence.value() / 100, 6) if is_asked else None

    def _draw(self, findings: Mapping[str, Finding]) -> None:
        for chart in (self.precision, self.decision):
            chart.plot.clear()
            chart.setFixedHeight(PLOT_HEIGHT if findings else 0)  # A hidden tab takes its room too.
        for series, own in enumerate(findings.values()):
            guide, share = series if len(findings) > 1 else -1, own.prevalence
            self.precision.line(own.precision_recall, series)
            self.precision.line([(0, share), (1, share)], guide, dashed=True)
            self.decision.line(own.net_benefit, series)
            self.decision.line([(t, share - (1 - share) * t / (1 - t)) for t, _ in own.net_benefit], guide, dashed=True)
        self.decision.line([(0, 0), (1, 0)], -1, dashed=True)
        top = max((own.prevalence for own in findings.values()), default=1)
        self.precision.plot.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.04)
        self.decision.plot.setRange(xRange=(0, 1), yRange=(-0.1 * top, top), padding=0.04)
        meaning = "Dashed: on the left, guessing; on the right, acting on every slide or on none."
        self._key.setText(f"{key_text(list(findings))} &nbsp; {meaning}")

    def _group(self) -> None:
        view = self.tables["subgroups"]
        self._grouping.cancel()
        view.show_note("Measuring…" if self.by.value else "")
        if self._results and self.by.value:
            work = in_worker(results_step, replace(self._results, asked=Statistics((self.by.value,))))
            self._grouping.run(work, lambda results: view.show_table(subgroups_table(results).brief()))

    def _ask(self) -> None:
        def choose_folder() -> None:
            asked = Statistics(columns.ticked(), self._prevalence)
            choosers.save_folder(self, "Choose where to put the results folder", lambda own: self.save_in(own, asked))

        columns = CheckList("Columns", {name: name for name in self._columns})
        columns.tick([name for name in self._columns if name.casefold() in USUAL_COLUMNS or name == self.by.value])
        if self._columns:
            advice = label("Tick the columns to give figures by. Journals ask for sex and age at least.", wrap=True)
            ask(self, "Save the results folder", "Choose where…", choose_folder, advice, columns)
        else:
            choose_folder()

    def save_in(self, folder: Path, asked: Statistics) -> None:
        def saved(_: object) -> None:
            self._index = out / INDEX
            self.open_button.setVisible(results is self._results)

        if (results := self._results) is not None:
            out = unused(folder, f"{self._name} results")
            work = in_worker(results_step, replace(results, asked=asked), out)
            self._jobs.submit("Saving the results", work, news=f"Saved the results in {out}").succeeded.connect(saved)

    def _open(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._index))


class _TableView(QWidget):
    """A table as tall as its rows, with its note."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.table, self._note = TextTable(name.replace("_", " ").capitalize()), label(role="muted", wrap=True)
        self.setLayout(column(self.table, self._note, gap=GAP // 2))
        self.table.hide()

    def show_table(self, table: Table) -> None:
        self.show_note(table.note)
        self.table.fill(table.headings, table.texts())
        rows = min(len(table.rows), MOST_ROWS) * self.table.verticalHeader().defaultSectionSize()
        self.table.setFixedHeight(rows + self.table.horizontalHeader().sizeHint().height() + 2 * GAP)
        self.table.show()

    def show_note(self, text: str) -> None:
        self.table.hide()
        self._note.setText(text)
