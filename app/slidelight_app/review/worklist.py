"""The worklist as a Qt model, which finds out in the background what is already known of each slide."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QAbstractListModel, Qt, QTimer, Signal

from slidelight.bags.sources import Source
from slidelight.core.errors import SlidelightError, UsageError
from slidelight.core.text import counted
from slidelight.reviews import case as reviewed
from slidelight.reviews.case_grouping import NO_PLACEMENTS
from slidelight.reviews.case_store import PlacementReader
from slidelight.reviews.database import ReviewsError
from slidelight.tasks.prediction import Prediction
from slidelight.workflows.review import Listing, list_step
from slidelight_app.jobs.job import on_slide
from slidelight_app.jobs.queue import Jobs, Queue
from slidelight_app.review.entries import BY_NAME, MODEL_SORTS, Arrangement, Case, Line, WorklistEntry, name_cases
from slidelight_app.review.patients import PatientAnswers
from slidelight_app.review.session import ReviewSession, question_of
from slidelight_app.review.shown import ListedSlide, OpenModel
from slidelight_app.review.wording import case_text, cause_of, prediction_text, review_text
from slidelight_app.ui.parts import Index
from slidelight_app.ui.widgets import plain_tip

REARRANGE_MS = 400
ROWS_ON_SCREEN = 40
COPYING = "Still being copied"


class Worklist(QAbstractListModel):
    about_to_arrange = Signal()
    arranged = Signal()
    """The rows, or what they say, may be different."""
    membership_changed = Signal()
    left = Signal(object)
    """With the paths that were taken off the list."""
    replaced = Signal(object)
    """This source's file is no longer the slide that it was."""

    def __init__(self, jobs: Jobs, session: ReviewSession) -> None:
        super().__init__()
        self._jobs, self._session = jobs, session
        self.entries: dict[Path, WorklistEntry] = {}
        self.lines: list[Line] = []
        self.arrangement = Arrangement()
        self.model: OpenModel | None = None
        self.current: WorklistEntry | None = None
        self.running: WorklistEntry | None = None
        self._unknown: deque[WorklistEntry] = deque()
        self._on_screen: deque[WorklistEntry] = deque(maxlen=ROWS_ON_SCREEN)
        self._listed: dict[WorklistEntry, ListedSlide] = {}
        self._looking_up: WorklistEntry | None = None
        self._is_overtaken = False
        """What that look-up finds is out of date already."""
        self._placement_reader, self._placements = PlacementReader(), NO_PLACEMENTS
        self._case_lines: dict[Case, list[tuple[str, str]]] = {}
        self._are_named = True
        self._read_placements()
        self._later = QTimer(self, singleShot=True, interval=REARRANGE_MS)
        self._later.timeout.connect(self.arrange)
        session.changed.connect(self._session_changed)
        self.patients = PatientAnswers(self, jobs, session.details)
        self.patients.changed.connect(self.arrange)

    def add(self, sources: Iterable[Source]) -> list[WorklistEntry]:
        """Return the entries of these sources, adding those that are new. The others are looked up afresh."""
        names, entries = {entry.source.name.casefold() for entry in self.entries.values()}, []
        for source in sources:
            if source.path not in self.entries:
                # A number tells namesakes apart. Their folders would, but those are often named after patients.
                numbered = (f"{source.name} ({number})" for number in itertools.count(2))
                name = next(name for name in itertools.chain([source.name], numbered) if name.casefold() not in names)
                names.add(name.casefold())
                self.entries[source.path] = WorklistEntry(replace(source, name=name))
            entries.append(entry := self.entries[source.path])
            entry.prediction = None if entry.is_copying else entry.prediction
            entry.error, entry.is_looked_up, entry.is_copying = None, False, False
        self._unknown += entries
        self._members_changed()
        return entries

    def remove(self, entries: Iterable[WorklistEntry]) -> None:
        for entry in (entries := list(entries)):
            del self.entries[entry.source.path]
            self._listed.pop(entry, None)
            entry.is_looked_up = True
        self._members_changed()
        self.left.emit([entry.source.path for entry in entries])

    def hold(self, entry: WorklistEntry) -> None:
        """Forget what was said of an entry, and leave it alone until it is added again: its files are changing."""
        entry.is_copying = True
        self.look_up_again(entry)

    def use_model(self, model: OpenModel) -> None:
        self.model = model
        for entry in self.entries.values():
            _forget(entry)
        self._unknown = deque(self.entries.values())
        self._listed.clear()
        self.arrange()
        self._look_up_next()

    def identify(self, entry: WorklistEntry, fingerprint: str) -> None:
        """Note what an entry's file holds now. If that is another slide, nothing of the last one stays in its row."""
        was, entry.fingerprint = entry.fingerprint, fingerprint
        self._session.read_history(fingerprint)
        self.touch(entry)
        if was not in (None, fingerprint):
            self.look_up_again(entry)
            self.replaced.emit(entry.source)

    def look_up_again(self, entry: WorklistEntry) -> None:
        """Forget an entry's prediction, and any that is on its way."""
        _forget(entry)
        if entry is self._looking_up:
            self._is_overtaken = True
        self._unknown.appendleft(entry)
        self.touch(entry)
        QTimer.singleShot(0, self, self._look_up_next)

    def listed(self, entry: WorklistEntry) -> ListedSlide:
        """Return what may be shown of an entry. Rows, sorting, search, cases and exports see nothing else."""
        if entry not in self._listed:
            session, model, fingerprint = self._session, self.model, entry.fingerprint
            blinded, sign_offs = session.hides_model(fingerprint, model), session.sign_offs(fingerprint, model)
            prediction, cells = None if blinded else self._answer(entry), session.details.cells(entry.source)
            sign_offs = sign_offs.beside(model.model.identity, prediction) if model else sign_offs
            own = sign_offs.by(session.reviewer.name)
            self._listed[entry] = ListedSlide(
                entry.source, prediction, entry.error, own, blinded, fingerprint, sign_offs, cells=cells
            )
        return self._listed[entry]

    def _answer(self, entry: WorklistEntry) -> Prediction | None:
        """An entry keeps the answer from its image. This is the one with its patient's clinical details."""
        if self.model is None or entry.prediction is None or entry.is_copying:
            return None if entry.is_copying else entry.prediction
        return self.model.model.card.with_covariates(entry.prediction, self._session.details.cells(entry.source))

    def patient_answer(self, case: Case) -> Prediction | None:
        """Return the answer from all of a case's slides, if they are all here and are one patient's."""
        patient = None if case.absent else self.patients.answer_for(case.entries[0])
        return patient.answer if patient and set(patient.entries) == set(case.entries) else None

    @property
    def is_blinded(self) -> bool:
        return self._session.reviewer.is_blinded

    def slides(self) -> list[WorklistEntry]:
        return [line for line in self.lines if isinstance(line, WorklistEntry)]

    def cases(self) -> list[Case]:
        """Return every case, whatever the filter, in the order of their slides' names."""
        self._name_cases()
        cases = self.arrangement.cases(list(self.entries.values()), self._placements)
        return sorted(cases, key=lambda case: case.entries[0].name_order)

    def case_names(self) -> dict[WorklistEntry, str | None]:
        return {entry: case.name if case.is_case else None for case in self.cases() for entry in case.entries}

    def read_case(
        self, case: Case, slide_of: Callable[[WorklistEntry], reviewed.CaseSlide] | None = None
    ) -> reviewed.Case:
        """Return what may be shown of a case. `slide_of` gives more of each slide than its row knows."""
        slides = [replace((slide_of or case_slide)(own), prediction=self._answer(own)) for own in case.entries]
        slides += [reviewed.CaseSlide(None, one) for one in case.absent]
        question, negative = question_of(self.model), self.model.model.card.negative if self.model else None
        read = reviewed.Case.read(case.name, slides, case.keys, question, negative, self._session.reviewer)
        return replace(read, patient_answer=self.patient_answer(case))

    def onwards(self) -> list[WorklistEntry]:
        """Return the shown slides from the one after the open one, round to the one before it."""
        slides = self.slides()
        if self.current not in slides:
            return slides
        here = slides.index(self.current)
        return slides[here + 1 :] + slides[:here]

    def require_looked_up(self) -> None:
        """Refuse to export while slides whose reviews are not known yet would pass for unreviewed."""
        if unknown := sum(not (entry.is_looked_up or entry.fingerprint) for entry in self.entries.values()):
            raise UsageError(
                f"The reviews of {counted(unknown, 'slide')} are still being looked up. Try again in a moment."
            )

    def hurry(self, entry: WorklistEntry) -> None:
        """Look this entry up before those that are out of sight."""
        if not entry.is_looked_up and entry not in self._on_screen:
            self._on_screen.append(entry)

    def touch(self, entry: WorklistEntry) -> None:
        """Note that an entry has changed. Many such changes make one rearrangement."""
        self._listed.pop(entry, None)
        if not self._later.isActive():
            self._later.start()

    def arrange(self, arrangement: Arrangement | None = None) -> None:
        self.arrangement = chosen = arrangement or self.arrangement
        if self.is_blinded and chosen.sort in MODEL_SORTS:
            chosen = replace(chosen, sort=Arrangement.sort)
        if chosen.grouping == BY_NAME:
            self._name_cases()
        lines = chosen.lines(self.entries.values(), self.listed, self.current, self._placements)
        self._case_lines.clear()
        self.about_to_arrange.emit()
        if len(lines) == len(self.lines):  # Rows are painted by number, so a new order needs no new layout.
            self.lines = lines
        else:
            self.beginResetModel()
            self.lines = lines
            self.endResetModel()
        self.arranged.emit()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.lines)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        """Give screen readers and tooltips a row in words. `RowList` paints the rows."""
        if role not in (Qt.ItemDataRole.AccessibleTextRole, Qt.ItemDataRole.ToolTipRole):
            return None
        line = self.lines[index.row()]
        if isinstance(line, Case):
            parts = [line.name, *(text for text, _ in self.case_lines(line))]
        else:
            slide = self.listed(line)
            notes = slide.prediction.notes if slide.prediction else ()
            doubt = slide.prediction.doubt.words if slide.prediction and slide.prediction.doubt else ""
            parts = [str(line.source.path), self.state_of(line)[0], doubt, *notes, review_text(slide)[0]]
        text = "\n".join(filter(None, parts))
        return plain_tip(text) if role == Qt.ItemDataRole.ToolTipRole else text

    def case_lines(self, case: Case) -> list[tuple[str, str]]:
        """Only a case that was signed off, or that a slide was moved to, has more to read than its rows."""
        if case not in self._case_lines:
            whole = None
            with suppress(ReviewsError):
                whole = self.read_case(case) if case.keys else None
            slides = [self.listed(entry) for entry in case.entries]
            self._case_lines[case] = case_text(
                slides, self.model, whole, self._session.reviewer.name, self.patient_answer(case)
            )
        return self._case_lines[case]

    def state_of(self, entry: WorklistEntry) -> tuple[str, str]:
        """Return where an entry's analysis stands, and the colour role for it."""
        if entry.is_copying:
            return COPYING, "muted"
        if entry.prediction is None and entry.error is None:
            return "Analysing…" if entry is self.running else "Not analysed yet" if self.model else "", "muted"
        return (entry.error, "danger") if entry.error is not None else prediction_text(self.listed(entry).prediction)

    def _session_changed(self) -> None:
        self._listed.clear()
        self._read_placements()
        self.arrange()

    def _name_cases(self) -> None:
        """Reading the names takes the whole list, so it waits until cases are wanted."""
        if not self._are_named:
            name_cases(list(self.entries.values()))
            self._are_named = True

    def _read_placements(self) -> None:
        with suppress(ReviewsError):  # The session reports it.
            self._placements = self._placement_reader.read()

    def _members_changed(self) -> None:
        self._are_named = False
        self.arrange()
        self.membership_changed.emit()
        QTimer.singleShot(0, self, self._look_up_next)  # After the slide that is about to open.

    def _look_up_next(self) -> None:
        while not self._looking_up and (waiting := self._on_screen or self._unknown):
            if not (entry := waiting.popleft()).is_looked_up:
                self._look_up(entry, self.model)

    def _look_up(self, entry: WorklistEntry, model: OpenModel | None) -> None:
        def take(outcome: Listing | SlidelightError) -> None:
            if model is self.model and not (entry.is_looked_up or self._is_overtaken):
                if isinstance(outcome, Listing):
                    self.identify(entry, outcome.fingerprint)
                    entry.prediction = entry.prediction or outcome.prediction
                else:
                    entry.error = cause_of(outcome, entry.source)
                entry.is_looked_up = True
                self.touch(entry)
            self._looking_up = None
            self._look_up_next()

        self._looking_up, self._is_overtaken = entry, False
        work = on_slide(list_step, entry.source, model and model.model.identity)
        job = self._jobs.submit("", work, Queue.BROWSING, report_failure=False)
        job.succeeded.connect(take)
        job.failed.connect(take)


def case_slide(entry: WorklistEntry) -> reviewed.CaseSlide:
    return reviewed.CaseSlide(
        entry.source, entry.fingerprint, None if entry.is_copying else entry.prediction, entry.error
    )


def _forget(entry: WorklistEntry) -> None:
    entry.prediction, entry.error, entry.is_looked_up = None, COPYING if entry.is_copying else None, entry.is_copying
