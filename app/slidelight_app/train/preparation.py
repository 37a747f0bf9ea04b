"""A cohort on its way to a job: read, checked and edited, with the slow parts in the background."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source
from slidelight.cohorts.check import Check, Facts, Survey, judge
from slidelight.cohorts.columns import AmbiguousTableError
from slidelight.cohorts.draft import Draft
from slidelight.cohorts.endpoints import Endpoint
from slidelight.cohorts.labelling import Labelling, table_within
from slidelight.cohorts.pairs import as_pair
from slidelight.cohorts.proposals import TableColumn
from slidelight.cohorts.readings import Reading, read_endpoints
from slidelight.cohorts.saved_edits import KeptEdits, edits_file, load_edits, save_edits
from slidelight.core.errors import FileError, ScaleError, SlidelightError, UsageError
from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight.evaluation.external_validation import in_classes, with_overlaps
from slidelight.models.model import ModelCard
from slidelight.models.settings import DEFAULT_SETTINGS, Settings
from slidelight.slides.entered_scales import remember_scale
from slidelight.workflows.check import survey, with_strays
from slidelight.workflows.search_check import at_usable_scales, coarsest_recipe, leaves_a_choice
from slidelight_app.jobs.latest import Latest
from slidelight_app.jobs.queue import Jobs, Queue


class Preparation(QObject):
    """`draft`, `check` and `error` are those of the endpoint that is shown."""

    changed = Signal()

    def __init__(self, jobs: Jobs, card: ModelCard | None = None) -> None:
        """With a model's `card`, the cohort is for that model to be tried on. Without, it is for training."""
        super().__init__()
        self._jobs, self.card, self.reading = jobs, card, Latest(jobs, Queue.QUICK, self)
        self.purpose = ""
        """What is to be done with the model. Each purpose keeps its own edits."""
        self._given = card and (card.recipe or Recipe.of())
        self._settings = DEFAULT_SETTINGS
        self.recipe = self._given or coarsest_recipe()
        """What the slides are checked for."""
        self.scales: list[float] = []
        """Those among which training will choose, coarsest first. It is empty where the recipe is fixed."""
        self.folder: Path | None = None
        self.labelling = Labelling()
        """What all the endpoints share."""
        self.columns: list[TableColumn] = []
        self.readings: list[Reading] = []
        """One for each endpoint. There are none while the user has to choose among the `columns`."""
        self.place = 0
        """Of the reading that is shown."""
        self.is_reading = self._is_choosing = False
        self._chosen: tuple[Endpoint, ...] = ()
        """Empty where the user has left it to the table."""
        self._error: SlidelightError | None = None
        self._file: Path | None = None
        self._kept: KeptEdits | None = None
        """None until it has been looked up for this folder and these tables."""
        self._other_tables: tuple[Path, ...] = ()
        """Those given before the present one, which may make a pair with it."""
        self._survey: Survey = {}
        self.reading.failed.connect(self._fail)

    @property
    def shown(self) -> Reading:
        return self.readings[self.place] if self.readings else Reading(Endpoint())

    @property
    def draft(self) -> Draft | None:
        return self.shown.draft

    @property
    def check(self) -> Check | None:
        return self.shown.check

    @property
    def error(self) -> SlidelightError | None:
        return self._error or self.shown.error

    @property
    def must_choose(self) -> bool:
        return self._is_choosing or (bool(self.columns) and not (self.readings or self._error or self.is_reading))

    @property
    def is_ready(self) -> bool:
        return bool(self.readings) and all(own.is_ready for own in self.readings)

    @property
    def unscaled(self) -> list[Source]:
        labels = self.draft.labels if self.draft else {}
        return [source for source, own in self._survey.items() if isinstance(own, ScaleError) and labels.get(source)]

    @property
    def inputs(self) -> list[tuple[Source, Facts]]:
        used = dict.fromkeys(m.source for own in self.readings if own.check for m in own.check.cohort.samples)
        return [(source, facts) for source in used if isinstance(facts := self._survey[source], Facts)]

    def open_folder(self, folder: Path) -> None:
        """A table that has not found its slides yet is kept for this folder."""
        matched = bool(self.draft or self.columns) or isinstance(self.error, AmbiguousTableError)
        self.folder = folder
        if matched or self.labelling.table is None:
            self.label_with(Labelling(table_within(folder)))
        else:
            self.label_with(self.labelling, *self._other_tables)

    def open_table(self, table: Path) -> None:
        """A table takes the place of the one before, unless one lists patients and the other their slides."""
        self.label_with(Labelling(table), self.labelling.table, self.labelling.slide_table)

    def label_with(self, labelling: Labelling, *other_tables: Path | None) -> None:
        self.labelling, self._kept, self._file, self.place = labelling, None, None, 0
        self._other_tables = tuple(filter(None, other_tables))
        self.read_again()

    def choose(self, role: str, name: str) -> None:
        """Take this column of the table for a role, this sheet, or this value for the event."""
        now, own = self.labelling, self.shown.endpoint
        if role == "sheet":
            self._relabel(replace(now, sheet=name, columns={}, covariates=()), ())
        elif role == "label":
            proposals = (column.endpoint() for column in self.columns if column.title == name and not self.card)
            self.revise(next(proposals, Endpoint(task=own.task if self.card else "classification", column=name)))
        elif role == "time":
            self.revise(own.model_copy(update={"column": name}))
        elif role == "event":
            self.revise(own.model_copy(update={"event_column": name, "event_values": ()}))
        elif role == "event_value":
            self.choose_event((name,))
        else:
            self._relabel(replace(now, columns={**now.columns, role: name}), self._chosen)

    def choose_event(self, values: tuple[str, ...]) -> None:
        self.revise(self.shown.endpoint.model_copy(update={"event_values": values}))

    def choose_order(self, classes: tuple[str, ...]) -> None:
        if self.draft and not self.is_reading:
            self.edit(replace(self.draft, classes=classes))
        else:
            self.revise(self.shown.endpoint.model_copy(update={"order": classes}))

    def revise(self, endpoint: Endpoint) -> None:
        """Replace the endpoint that is shown."""
        endpoints = [own.endpoint for own in self.readings]
        self.predict([*endpoints[: self.place], endpoint, *endpoints[self.place + 1 :]])

    def predict(self, endpoints: Sequence[Endpoint]) -> None:
        """A column that is predicted stops being a covariate."""
        taken = {title for own in endpoints for title in (own.column, own.event_column)}
        covariates = tuple(title for title in self.labelling.covariates if title not in taken)
        self._relabel(replace(self.labelling, covariates=covariates), tuple(dict.fromkeys(endpoints)))

    def offer_columns(self) -> None:
        """Go back to the choice among the columns, with the present ones ticked."""
        self._is_choosing = True
        self.changed.emit()

    def show(self, place: int) -> None:
        self.place = place
        self.changed.emit()

    def use_covariates(self, titles: tuple[str, ...]) -> None:
        self._relabel(replace(self.labelling, covariates=titles), self._chosen)

    def take_patients_from_names(self, wanted: bool) -> None:
        self._relabel(replace(self.labelling, patients_from_names=wanted), self._chosen)

    def read_again(self) -> None:
        """Read the folder and the table, and make the user's changes again on what is found."""
        self.reading.cancel()
        self._is_choosing = False
        folder, labelling, others = self.folder, self.labelling, self._other_tables
        self.readings, self.columns, self._survey, self._error, self.is_reading = [], [], {}, None, False
        if folder is not None and self._kept is None:
            self.reading.run(lambda *_: _paired(labelling, others), lambda paired: self._recall(folder, paired))
            self.changed.emit()
        else:
            self._relabel(labelling, self._chosen)

    def use_recipe(self, recipe: Recipe | None) -> None:
        """With None, training will choose its own where it can."""
        self._given = recipe
        self._follow()

    def use_settings(self, settings: Settings) -> None:
        self._settings = settings
        self._follow()

    def give_scale(self, sources: list[Source], mpp: float) -> None:
        if self.check is not None:
            self._survey = {source: self._survey[source] for source in self._survey.keys() - set(sources)}
            self._inspect(mpp)

    def edit(self, draft: Draft) -> None:
        self.shown.drafts.append(draft)
        self._follow_edit()

    def undo(self) -> None:
        self.shown.undo()
        self._follow_edit()

    def _follow_edit(self) -> None:
        for own in self.readings:
            own.take_patients(self.shown.drafts[-1].patients)
        self._keep()
        self._follow()

    @property
    def _drafts(self) -> list[Draft]:
        return [own.draft for own in self.readings if own.draft]

    @property
    def _will_search(self) -> bool:
        used = (source for draft in self._drafts for source, label in draft.labels.items() if label)
        return not self._given and leaves_a_choice(used, self._settings)

    def _follow(self, *, is_new: bool = False) -> None:
        """Judge the cohort again, and first open its slides again if they are now wanted for another recipe."""
        if self.is_reading:
            return
        earlier, self.recipe = self.recipe, self._given or (coarsest_recipe() if self._will_search else Recipe.of())
        if self.recipe != earlier:
            self._survey = {}
        if self._drafts and (is_new or self.recipe != earlier):
            self._inspect()
        elif self._drafts or is_new:
            self._judge()

    def _relabel(self, labelling: Labelling, chosen: tuple[Endpoint, ...]) -> None:
        """What is on screen stays there until the table has been read. No slide is opened twice."""
        self.labelling, self._chosen, self._error, self._is_choosing = labelling, chosen, None, False
        if folder := self.folder:
            task, self.is_reading = self.card.task if self.card else None, True
            self.readings = [replace(own, check=None, error=None) for own in self.readings]
            self.reading.run(lambda *_: read_endpoints(folder, labelling, chosen, task), self._start_from)
        self.changed.emit()

    def _recall(self, folder: Path, labelling: Labelling) -> None:
        """Take up the choices that were made for these files before. A record that cannot be read is left alone."""
        task = self.card.task if self.card else None
        kind = () if task is None or task.kind == "classification" else (task.kind, task.target)
        try:
            self._file = edits_file(folder, labelling, (self.purpose, *task.classes, *kind) if task else ())
            kept = load_edits(self._file)
        except FileError as error:
            self._file, kept = None, KeptEdits()
            self._jobs.complained.emit(f"Your changes to these slides cannot be kept. {error}")
        self._kept, self._other_tables = kept, ()
        self._relabel(kept.applied_to(labelling), kept.endpoints)

    def _start_from(self, found: tuple[list[TableColumn], list[Reading]]) -> None:
        assert self._kept is not None
        (self.columns, self.readings), self.is_reading = found, False
        self.place = self.place if self.place < len(self.readings) else 0
        for own in self.readings:
            own.resume(self._kept)
        patients = {source: patient for draft in self._drafts for source, patient in draft.patients.items()}
        for own in self.readings:
            own.take_patients(patients)
        if self._drafts:
            self._keep()
        elif self._is_outdated(self.error):
            self._start_afresh()
        self._follow(is_new=True)

    def _keep(self) -> None:
        """Write each change at once, so that neither quitting nor a crash loses it."""
        earlier = self._kept
        assert earlier is not None
        self._kept = earlier.updated(self.labelling, self._chosen, self._drafts)
        try:
            if self._file is not None and self._kept != earlier:
                save_edits(self._file, self._kept)
        except FileError as error:
            self._jobs.complained.emit(f"This change will be lost on quitting. {error}")

    def _inspect(self, mpp: float | None = None) -> None:
        """Open the slides that have not been opened, after giving them any scale."""
        recipe, known = self.recipe, self._survey
        sources = list(dict.fromkeys(own for draft in self._drafts for own in draft.labels if own not in known))
        cohort = None if self.card else self._drafts[0].cohort()

        def work(runner: Runner, progress: Progress) -> Survey:
            if mpp is not None:
                for source in sources:
                    progress(0)
                    remember_scale(source.path, mpp)
            found = survey(sources, recipe, runner, progress)
            return with_strays(cohort, found, runner) if cohort else found

        def inspected(found: Survey) -> None:
            self._survey = {**self._survey, **found}
            self._judge()

        if sources:
            self.reading.run(work, inspected)
        self._judge()

    def _judge(self) -> None:
        for own in self.readings:
            if own.draft is None or not own.draft.labels.keys() <= self._survey.keys():
                own.check = None
            elif self.card is None:
                cohort, found = own.draft.cohort(), self._survey
                found, self.scales = at_usable_scales(cohort, found) if self._will_search else (found, [])
                own.check = judge(cohort, found)
            else:
                cohort = in_classes(own.draft.cohort(), self.card)
                own.check = with_overlaps(judge(cohort, self._survey, training=False), self.card)
        self.changed.emit()

    def _is_outdated(self, error: SlidelightError | None) -> bool:
        """Say whether the remembered choices name what the table no longer has."""
        now, kept = self.labelling, self._kept
        is_recalled = kept is not None and (kept.applied_to(now), kept.endpoints) == (now, self._chosen)
        return (
            is_recalled
            and isinstance(error, UsageError)
            and any((now.columns, now.sheet, self._chosen, now.covariates))
        )

    def _start_afresh(self) -> None:
        self._relabel(replace(self.labelling, columns={}, sheet=None, covariates=()), ())

    def _fail(self, error: SlidelightError) -> None:
        if self._is_outdated(error):
            self._start_afresh()
        else:
            self._error, self.readings = error, [] if self.is_reading else self.readings
            self.is_reading = False
            self.changed.emit()


def _paired(labelling: Labelling, others: tuple[Path, ...]) -> Labelling:
    for other in others:
        if labelling.table and (pair := as_pair(labelling.table, other)):
            return Labelling(pair[0], slide_table=pair[1])
    return labelling
