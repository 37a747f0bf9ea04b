"""The answer for all of a patient's slides together, worked out in the background when it is first wanted."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from slidelight.core.errors import SlidelightError
from slidelight.core.groups import grouped
from slidelight.core.text import counted
from slidelight.tasks.prediction import Prediction, Status
from slidelight_app.jobs.job import as_work
from slidelight_app.jobs.queue import Jobs, Queue
from slidelight_app.review.entries import WorklistEntry
from slidelight_app.review.patient_details import PatientDetails
from slidelight_app.review.shown import PatientSlides

if TYPE_CHECKING:
    from slidelight.models.model import Model
    from slidelight_app.review.worklist import Worklist


@dataclass(frozen=True)
class ShownPatient:
    name: str
    entries: tuple[WorklistEntry, ...]
    answer: Prediction | None = None
    waiting: str = ""
    """Why there is no answer."""


class PatientAnswers(QObject):
    changed = Signal()

    def __init__(self, worklist: "Worklist", jobs: Jobs, details: PatientDetails) -> None:
        super().__init__(worklist)
        self._worklist, self._jobs, self._details = worklist, jobs, details
        self._patients: dict[WorklistEntry, ShownPatient] | None = None
        self._answers: dict[tuple[WorklistEntry, ...], tuple[object, ShownPatient]] = {}
        """Each with all that it was worked out from."""
        worklist.about_to_arrange.connect(self._regroup)

    def patient_of(self, entry: WorklistEntry) -> ShownPatient:
        """A slide's patient is the one that the table gives it. Without one, its case stands for the patient."""
        if self._patients is None or entry not in self._patients:
            self._patients = self._grouped()
        return self._patients[entry]

    def answer_for(self, entry: WorklistEntry) -> ShownPatient | None:
        """Return None unless the model answers for patients, and this one has several slides."""
        if not (model := self._worklist.model) or not (entries := self._distinct(entry)):
            return None
        patient = self.patient_of(entry)
        if (slides := self.slides_with(entry)) is None:
            return replace(patient, waiting=self._obstacle(entries))
        state = model.model.identity, slides, [(one.fingerprint, one.columns) for one in slides.samples]
        if patient.entries not in self._answers or self._answers[patient.entries][0] != state:
            self._answers[patient.entries] = state, replace(patient, waiting="Analysing…")
            self._ask(model.model, patient, slides, state, Queue.BROWSING)
        return self._answers[patient.entries][1]

    def slides_with(self, entry: WorklistEntry) -> PatientSlides | None:
        """Return those of a patient who has an answer of their own, once it can be worked out and shown."""
        if not (entries := self._distinct(entry)) or self._obstacle(entries):
            return None
        name = self.patient_of(entry).name
        samples = (
            replace(self._details.sample(own.source), patient=name, fingerprint=own.fingerprint or "")
            for own in entries
        )
        return PatientSlides(tuple(samples), {own.source: own.prediction for own in entries if own.prediction})

    def _distinct(self, entry: WorklistEntry) -> list[WorklistEntry]:
        """Two files of one scan count once."""
        if not (self._worklist.model and self._worklist.model.model.card.answers_for_patients):
            return []
        entries = list({own.fingerprint or own: own for own in self.patient_of(entry).entries}.values())
        return entries if len(entries) > 1 else []

    def _obstacle(self, entries: list[WorklistEntry]) -> str:
        if any(self._worklist.listed(own).blinded for own in entries):
            return "Hidden until you have signed off each slide"
        waiting = sum(own.is_copying or not (own.prediction or own.error) for own in entries)
        return f"Waiting for {counted(waiting, 'slide')}" if waiting else ""

    def _ask(self, model: "Model", patient: ShownPatient, slides: PatientSlides, state: object, queue: Queue) -> None:
        """Look-ups wait for no embedding, so features that have left the cache are made in the queue of analyses."""
        from slidelight.workflows.patients import reviewed_answer

        def take(outcome: Prediction | SlidelightError | None) -> None:
            if self._answers[patient.entries][0] is not state:
                return
            if outcome is None and queue == Queue.BROWSING:
                self._ask(model, patient, slides, state, Queue.ANALYSIS)
                return
            shown = replace(patient, waiting=str(outcome) if isinstance(outcome, SlidelightError) else "Not analysed")
            if isinstance(outcome, Prediction) and outcome.status != Status.FAILED:
                shown = replace(patient, answer=outcome)
            self._answers[patient.entries] = state, shown
            self.changed.emit()

        work = as_work(reviewed_answer, model, slides.samples, slides.images, may_embed=queue != Queue.BROWSING)
        job = self._jobs.submit("", work, queue, report_failure=False)
        job.succeeded.connect(take)
        job.failed.connect(take)
        job.cancelled.connect(partial(take, None))

    def _regroup(self) -> None:
        self._patients = None

    def _grouped(self) -> dict[WorklistEntry, ShownPatient]:
        members: list[tuple[object, tuple[str, WorklistEntry]]] = []
        for case in self._worklist.cases():
            for entry in case.entries:
                name = self._details.patient(entry.source)
                members.append(
                    (name.casefold() if name else case if case.is_case else entry, (name or case.name, entry))
                )
        patients = (ShownPatient(own[0][0], tuple(entry for _, entry in own)) for own in grouped(members).values())
        return {entry: patient for patient in patients for entry in patient.entries}
