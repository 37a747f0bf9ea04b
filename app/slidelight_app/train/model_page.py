"""One model of the library: its figures, and what can be done with it."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu

from slidelight.bags.sources import Source
from slidelight.core.text import listed
from slidelight.models.description import reason_for, views_of
from slidelight.models.model import ModelCard, Validation
from slidelight.results.result import SYNTHETIC
from slidelight.tasks.classification.decision import OperatingPoint
from slidelight.tasks.metrics import BOTH, Estimate
from slidelight.training.model_library import LibraryModel, TrainingRecord
from slidelight.updating.suggestions import doubtful_labels
from slidelight.workflows.recalibrate import STALE_FIGURES
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.jobs.queue import Jobs
from slidelight_app.learnt.page import TITLE as LEARNT
from slidelight_app.train.metrics_panel import MetricsPanel
from slidelight_app.train.model_library import ModelLibrary
from slidelight_app.train.result_page import ResultPage
from slidelight_app.train.statistics_panel import StatisticsPanel
from slidelight_app.ui.parts import Disclosure, card, menu_button
from slidelight_app.ui.widgets import GAP, button, column, frame, label, show_text

HELD_OUT = "This call was made without learning from the slide. Click to see the heatmap behind it."
UPDATE_TIP = "Make a new version that has also learnt from your sign-offs and marks"


class ModelPage(ResultPage):
    use_wanted, test_wanted, recalibration_wanted, update_wanted = Signal(), Signal(), Signal(), Signal()
    learnt_wanted = Signal()

    def __init__(self, jobs: Jobs, pictures: Pictures, library: ModelLibrary) -> None:
        self.metrics, self.details = MetricsPanel(pictures), label(role="muted", wrap=True)
        self._views, self._why = label(wrap=True), label(role="muted", wrap=True)
        views = card("What it looks at", frame(column(self._views, self._why, gap=GAP // 2)))
        self.statistics = StatisticsPanel(jobs)
        super().__init__(self.metrics, self.statistics, views, Disclosure("Technical details", self.details))
        self.entry: LibraryModel
        self._folds: dict[Source, int | None] = {}
        self.menu = menu = QMenu(self)
        self._sensitivity = menu.addAction("Set the sensitivity…", lambda: library.sensitivity(self.entry))
        menu.addSeparator()
        menu.addAction(self.statistics.save_action)
        menu.addAction("Save a copy to share…", lambda: library.save(self.entry))
        menu.addAction("Rename…", lambda: library.rename(self.entry))
        menu.addAction("Delete…", lambda: library.delete(self.entry))
        self._update = button("Update the model", self.update_wanted.emit, tip=UPDATE_TIP)
        self._recalibrate = button(
            "Recalibrate…", self.recalibration_wanted.emit, tip="Adapt the model to your laboratory"
        )
        for widget in (
            button(LEARNT, self.learnt_wanted.emit, tip="See its strongest tiles, and maps of the cohort"),
            button("Test on new slides…", self.test_wanted.emit, tip="Measure it on labelled slides that it never saw"),
            self._recalibrate,
            self._update,
            button("Review with it", self.use_wanted.emit, primary=True, tip="Apply the model to your slides"),
            menu_button(menu, "More"),
        ):
            self.buttons.addWidget(widget)

    def fold_of(self, source: Source) -> int | None:
        return self._folds.get(source)

    def show_entry(self, entry: LibraryModel, record: TrainingRecord | None) -> None:
        self.entry, card, validation = entry, entry.card, entry.card.validation
        warnings = [*([SYNTHETIC] if card.synthetic else []), *(record.warnings if record else card.warnings)]
        if (point := _operating_point(card)) and validation and validation.scheme.endswith(STALE_FIGURES):
            warnings.append(
                f"The figures below are from before the sensitivity was set. The slides that set it gave a sensitivity "
                f"of {point.sensitivity:.0%} and a specificity of {point.specificity:.0%}."
            )
        unread = f"Left out as unusable: {listed(record.left_out)}." if record and record.left_out else ""
        sites = ", leaving out whole hospitals" if validation and validation.split_by == "site" else ""
        untested = "It came without figures" if card.imported else "Not tested yet"
        tested = f"Tested on {validation.size}{sites}" if validation else untested
        note = " ".join(filter(None, (str(card.lineage or ""), unread)))
        # A recalibration's folds are not those of the networks, none of which saw its slides.
        is_own = validation is not None and "recalibration" not in validation.scheme
        self._folds = {slide.source: slide.fold for slide in record.slides} if record and is_own else {}
        self.show_words(entry.name, f"{described(card)}  ·  {tested}", note, warnings)
        self._views.setText("\n".join(views_of(card)))
        show_text(self._why, reason_for(card))
        self.details.setText(_details(card))
        self.show_verdict(card.verdict)
        task = card.task
        self._sensitivity.setEnabled(
            task.kind == "classification" and bool(task.operating_points) and not (task.votes or card.clinical)
        )
        self._update.setVisible(task.kind == "classification")
        self._recalibrate.setVisible(card.clinical is None)
        self.statistics.show_model(entry)
        self.metrics.setVisible(validation is not None)
        if validation is not None:
            sets, slides = validation.metric_sets(), record.slides if record else None
            self.metrics.show_metrics(card, validation.metrics, sets, slides, HELD_OUT, _rivals(validation))
            self.metrics.show_doubtful_labels(doubtful_labels(card, record.slides) if record else [])


def described(card: ModelCard) -> str:
    task, point = card.task, _operating_point(card)
    if task.kind == "survival":
        question = f"Survival: {task.target}, until {task.event_column} is {' or '.join(task.event_values)}"
    else:
        question = (" < " if task.kind == "ordinal" else " / ").join(card.classes) or f"Predicts {task.question}"
    parts = (
        question,
        card.clinical and f"with {listed(card.clinical.names)}",
        point and f"set for {point.wanted:.0%} sensitivity",
    )
    return "  ·  ".join(part for part in parts if isinstance(part, str))


def _operating_point(card: ModelCard) -> OperatingPoint | None:
    return card.task.operating_point if card.task.kind == "classification" else None


def _rivals(validation: Validation) -> dict[str, Estimate]:
    named = {BOTH if validation.image else "This model": validation.headline, **validation.rivals}
    return {name: own.chief for name, own in named.items() if own.chief}


def _details(card: ModelCard) -> str:
    """Return how the model was made and tested, in a researcher's terms."""
    features = " and ".join(map(str, card.recipes)) or f"another tool's features ({card.width:,} wide)"
    text = f"{card.network_kind.method.title}, on {features}."
    if validation := card.validation:
        text += f" The figures are from {validation.scheme}."
        if validation.baseline:
            text += (
                f" A linear baseline on the same folds gave {validation.headline_of(validation.baseline).chief_text}."
            )
    return text
