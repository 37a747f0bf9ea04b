"""From a dropped folder to a cohort that is ready: its classes, the check and one button."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QProgressBar, QStackedWidget, QWidget

from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import Cohort
from slidelight.cohorts.columns import AmbiguousTableError
from slidelight.cohorts.labelling import Labelling
from slidelight.cohorts.sheets import TABLE_SUFFIXES
from slidelight.core.text import counted, listed
from slidelight_app.jobs.bar import STEPS
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.jobs.queue import Jobs
from slidelight_app.train.classes import ClassBoard
from slidelight_app.train.columns_form import SHARED_ROLES, ColumnsForm
from slidelight_app.train.empty_state import EmptyState
from slidelight_app.train.endpoint_card import EndpointCard
from slidelight_app.train.endpoint_chooser import EndpointChooser
from slidelight_app.train.findings import Findings
from slidelight_app.train.patients import PatientsPanel
from slidelight_app.train.preparation import Preparation
from slidelight_app.ui import choosers
from slidelight_app.ui.dialogs import ask_scale
from slidelight_app.ui.parts import PAGE_MARGIN, Disclosure, ElidedLabel, menu_button, scrolling
from slidelight_app.ui.widgets import GAP, MARGIN, button, column, frame, label, row

PANEL_WIDTH = 330


class CohortPage(QWidget):
    """A page for choosing labelled slides. Each job adds its `choices` and later `options`, and names the button."""

    started = Signal()
    opened = Signal(object)
    """With a Source to look at."""

    def __init__(
        self, jobs: Jobs, pictures: Pictures, preparation: Preparation, *, verb: str, title: str, advice: str
    ) -> None:
        super().__init__()
        self._jobs, self.preparation = jobs, preparation
        preparation.setParent(self)
        preparation.purpose = verb
        self._title, self._subtitle = ElidedLabel(title, "title"), ElidedLabel(role="muted")
        self.empty_state = EmptyState(advice, self._choose_folder, self._choose_table, self._use_table_s_folder)
        self.board, self.findings, self.columns = ClassBoard(pictures), Findings(), ColumnsForm()
        self.endpoint, self.chooser = EndpointCard(preparation), EndpointChooser(preparation)
        self.patients, self.choices = PatientsPanel(), column(gap=MARGIN)
        self._columns_section = Disclosure("Table columns", self.columns)
        self._bar = QProgressBar(maximum=STEPS, textVisible=False)
        self._bar.setAccessibleName("Progress of the check")
        self.options, self.note = column(gap=MARGIN), label(role="muted", wrap=True)
        self.undo_button = button("Undo", preparation.undo, icon_name="undo", tip="Take back the last change")
        self.start_button = button(verb, self.started.emit, primary=True)
        self.start_button.setMinimumHeight(38)
        self._menu = QMenu(self)
        self._menu.aboutToShow.connect(self._fill_menu)
        self._more = menu_button(self._menu, "Folder and labels")
        self._main = QStackedWidget()
        self._main.addWidget(self.empty_state)
        self._main.addWidget(self.board)
        self._main.addWidget(self.chooser)
        self._lay_out()
        preparation.changed.connect(self._refresh)
        preparation.reading.progressed.connect(lambda fraction: self._bar.setValue(round(fraction * STEPS)))
        self.board.edited.connect(preparation.edit)
        self.board.opened.connect(self.opened)
        self.board.scale_wanted.connect(self._ask_scale)
        self.findings.scale_wanted.connect(lambda: self._ask_scale(preparation.unscaled))
        self.patients.from_names.clicked.connect(preparation.take_patients_from_names)
        self.columns.chosen.connect(preparation.choose)
        self.empty_state.answered.connect(preparation.choose)
        self._refresh()

    def open(self, path: Path) -> None:
        """Take a folder of slides, a table of their labels or one of their patients, in any order."""
        if path.is_dir():
            self.preparation.open_folder(path)
        else:
            self.preparation.open_table(path)

    def cohort(self) -> Cohort:
        """Return the cohort as edited. Slides that cannot be read are in it, so that the job accounts for them."""
        assert self.preparation.draft is not None
        return self.preparation.draft.cohort()

    def _lay_out(self) -> None:
        self._options = frame(self.options)
        notes = column(
            self.choices,
            label("Check", "heading"),
            self._bar,
            self.findings,
            self.patients,
            self._columns_section,
            self._options,
            None,
            margin=PAGE_MARGIN,
            gap=MARGIN,
        )
        footer = column(self.note, self.start_button, margin=PAGE_MARGIN)
        details = scrolling(frame(notes, "panel"))
        details.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._panel = frame(column(details, frame(None, "rule"), footer, gap=0), "panel")
        self._panel.setFixedWidth(PANEL_WIDTH)
        heading = row(column(self._title, self._subtitle, gap=GAP // 4), self.undo_button, self._more, grow=0)
        self.setLayout(
            row(
                column(heading, self.endpoint, self._main, margin=PAGE_MARGIN, gap=MARGIN, grow=2),
                self._panel,
                gap=0,
                grow=0,
            )
        )

    def _refresh(self) -> None:
        state = self.preparation
        draft, check, table = state.draft, state.check, state.labelling.table
        doubt = state.error if isinstance(state.error, AmbiguousTableError) else None
        self._subtitle.setText(_summary(state))
        self.undo_button.setVisible(state.shown.can_undo and not state.must_choose)
        self._more.setVisible(bool(state.folder or table))
        self._main.setCurrentWidget(self.chooser if state.must_choose else self.board if draft else self.empty_state)
        self.endpoint.show_state()
        if state.must_choose:
            self.chooser.show_state()
        self.empty_state.show_state(state)
        self._panel.setVisible(bool(draft or doubt or len(state.readings) > 1) and not state.must_choose)
        self._options.setVisible(bool(draft))
        self.patients.setVisible(bool(draft))
        self._bar.setVisible(not check and not state.error)
        self._bar.setValue(0)
        columns = doubt.columns if doubt else draft.original.columns if draft else None
        self.columns.show_table(state.labelling, columns, doubt)
        self._columns_section.setVisible(bool(columns or doubt))
        if doubt and doubt.role in ("sheet", *SHARED_ROLES):
            self._columns_section.toggle.setChecked(True)
        if doubt or state.shown.error:
            self.findings.show_text("The slides are checked once the table is clear.")
        elif state.error:
            self.findings.show_text(str(state.error), "fatal")
        elif check:
            self.findings.show_check(check)
        else:
            self.findings.show_text("Opening each slide…")
        if draft:
            self.board.show_draft(draft, check, set(state.unscaled))
            cohort = check.cohort if check else draft.cohort()
            self.patients.show_cohort(cohort, from_names=state.labelling.patients_from_names)
        self.start_button.setEnabled(state.is_ready and not state.must_choose)

    def _fill_menu(self) -> None:
        state = self.preparation
        self._menu.clear()
        self._menu.addAction("Choose another folder…", self._choose_folder)
        self._menu.addAction("Take the labels from a table…", self._choose_table)
        if state.labelling.table:
            self._menu.addAction("Add a table of each slide’s patient…", self._choose_slide_table)
            self._menu.addAction("Take the labels from the subfolders", lambda: state.label_with(Labelling()))
        self._menu.addAction("Read the files again", state.read_again)
        saving = self._menu.addAction("Save these labels as a table…", self._save_labels)
        saving.setEnabled(bool(state.draft and state.draft.classes))

    def _choose_folder(self) -> None:
        choosers.open_folder(self, "Choose a folder of slides", self.open)

    def _choose_table(self) -> None:
        choosers.open_file(self, "Choose a label table", "Tables", TABLE_SUFFIXES, self.open)

    def _choose_slide_table(self) -> None:
        def add(table: Path) -> None:
            self.preparation.label_with(Labelling(self.preparation.labelling.table, slide_table=table))

        choosers.open_file(self, "Choose a table of slides and their patients", "Tables", TABLE_SUFFIXES, add)

    def _use_table_s_folder(self) -> None:
        if table := self.preparation.labelling.table:
            self.open(table.parent)

    def _save_labels(self) -> None:
        draft = self.preparation.draft
        assert draft is not None

        def save(out: Path) -> None:
            self._jobs.submit("Saving the labels", lambda *_: draft.save(out), news=f"Saved {out}")

        choosers.save_file(self, "CSV table", "labels", ".csv", save)

    def _ask_scale(self, sources: list[Source]) -> None:
        cause = "the file states no credible scale" if len(sources) == 1 else "one scale will be given to them all"
        if (mpp := ask_scale(self, listed(source.name for source in sources), cause)) is not None:
            self.preparation.give_scale(sources, mpp)


def _summary(state: Preparation) -> str:
    parts = [path.name for path in (state.folder, state.labelling.table, state.labelling.slide_table) if path]
    if (check := state.check) and not state.must_choose:
        hint = f"Drag slides to {'change their class' if check.cohort.classes else 'leave them out'}. No file is moved."
        parts += [
            counted(len(check.cohort.samples), "slide"),
            "With your earlier changes" if state.shown.has_earlier_edits else hint,
        ]
    return "  ·  ".join(parts)
