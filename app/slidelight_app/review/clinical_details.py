"""Give a model the clinical details that it can use: typed for one patient, or from a table for the whole worklist."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QLineEdit, QWidget

from slidelight.core.errors import UsageError
from slidelight.core.text import counted, listed
from slidelight_app.jobs.job import in_worker
from slidelight_app.jobs.queue import Queue
from slidelight_app.ui import choosers
from slidelight_app.ui.dialogs import QuestionDialog
from slidelight_app.ui.fields import Choice, form
from slidelight_app.ui.widgets import button, label, row, show_text

if TYPE_CHECKING:
    from slidelight.cohorts.cohort import Sample
    from slidelight.cohorts.covariates import Covariate
    from slidelight_app.review.page import ReviewPage

NOT_KNOWN = "Not known"


class DetailsDialog(QuestionDialog):
    def __init__(
        self, parent: QWidget, patient: str, covariates: Sequence["Covariate"], cells: Mapping[str, str]
    ) -> None:
        from slidelight.cohorts.cohort import label_key
        from slidelight.cohorts.covariates import cell_of

        fields: dict[str, QLineEdit | Choice[str]] = {}
        for own in covariates:
            known = cell_of(cells, own.name) or ""
            if own.levels:
                fields[own.name] = choice = Choice({"": NOT_KNOWN} | {level: level for level in own.levels})
                choice.choose(label_key(known))
            else:
                fields[own.name] = QLineEdit(
                    known, placeholderText=f"{NOT_KNOWN} (the average is {own.centres[0]:.3g})"
                )
        problem, from_table = label(role="error", wrap=True), button("Read a table of patients…", lambda: None)
        from_table.setAutoDefault(False)
        problem.hide()
        items = (
            label(f"Clinical details of {patient}", "heading", wrap=True),
            label(
                "The model weighs these with the image. They are forgotten when the window closes.", "muted", wrap=True
            ),
            form(*((name.replace("&", "&&"), field) for name, field in fields.items())),
            problem,
            row(from_table, None),
        )
        super().__init__(parent, "Clinical details", "Use these details", *items)
        self.fields, self.problem, self.from_table, self._covariates = fields, problem, from_table, covariates
        next(iter(fields.values())).setFocus()

    @property
    def cells(self) -> dict[str, str]:
        return {name: own.value if isinstance(own, Choice) else own.text().strip() for name, own in self.fields.items()}

    def accept(self) -> None:
        cells = self.cells
        if wrong := [own for own in self._covariates if cells[own.name] and own.encoded(cells) is None]:
            name, average = wrong[0].name, wrong[0].centres[0]
            show_text(
                self.problem, f"Give {name} as a number, in the unit of training, where the average was {average:.3g}."
            )
        else:
            super().accept()


class ClinicalDetails(QObject):
    def __init__(self, page: "ReviewPage") -> None:
        super().__init__(page)
        self._page, self._details = page, page.session.details
        self._table: Path | None = None
        page.worklist.membership_changed.connect(self._read_again)
        page.worklist.replaced.connect(self._details.forget_typed)
        page.sidebar.prediction.details_wanted.connect(self.ask)

    @property
    def covariates(self) -> Sequence["Covariate"]:
        model = self._page.worklist.model
        return model.model.card.clinical.covariates if model and model.model.card.clinical else ()

    def ask(self) -> None:
        worklist = self._page.worklist
        if not (self.covariates and worklist.current):
            return
        patient = worklist.patients.patient_of(worklist.current)
        name = patient.name if len(patient.entries) > 1 else worklist.current.source.name
        dialog = DetailsDialog(self._page, name, self.covariates, self._details.cells(worklist.current.source))
        dialog.accepted.connect(lambda: self._details.enter([own.source for own in patient.entries], dialog.cells))
        dialog.from_table.clicked.connect(dialog.reject)
        dialog.from_table.clicked.connect(self.choose_table)
        dialog.open()

    def choose_table(self) -> None:
        from slidelight.cohorts.sheets import TABLE_SUFFIXES

        choosers.open_file(self._page, "Read a table of patients", "Tables", TABLE_SUFFIXES, self.read_table)

    def read_table(self, table: Path, *, is_new: bool = True) -> None:
        """Give the worklist's slides, and any that join it, their patients and details."""
        from slidelight.workflows.patients import table_step

        def take(samples: list["Sample"]) -> None:
            if is_new or table == self._table:
                self._table = table
                self._details.take_rows(samples, is_new=is_new)
            if is_new:
                found = sum(bool(one.columns) for one in samples)
                page.jobs.announced.emit(f"{table.name} has a row for {found:,} of {counted(len(samples), 'slide')}")

        def let_go() -> None:
            """A table that no longer serves is reported once, and not for each slide that joins."""
            self._table = None if table == self._table else self._table

        page, model = self._page, self._page.worklist.model
        if not (sources := [entry.source for entry in page.worklist.entries.values()]):
            raise UsageError(f"{table}: open the slides first, and then read their table.")
        work = in_worker(table_step, sources, table, model.model.card if model else None)
        job = page.jobs.submit(f"Reading {table.name}" * is_new, work, Queue.QUICK)
        job.succeeded.connect(take)
        job.failed.connect(let_go)

    def _read_again(self) -> None:
        if self._table and self._page.worklist.entries:
            self.read_table(self._table, is_new=False)


def details_text(covariates: Sequence["Covariate"], cells: Mapping[str, str]) -> str:
    """Return those that the model uses: `age 61, sex female`."""
    from slidelight.cohorts.covariates import cell_of

    return listed(f"{own.name} {cell_of(cells, own.name)}" for own in covariates if own.encoded(cells) is not None)
