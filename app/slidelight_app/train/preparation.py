"""A cohort on its way to a job: read, checked and edited, with the slow parts in the background."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source
from slidelight.cohorts.check import Check, Facts, Survey, judge
from slidelight.cohorts.columns import AmbiguousTableError
from slidelight.cohorts.draft import Draft
from slidelight.cohorts.labelling import Labelling, read_cohort, table_within
from slidelight.errors import ScaleError, SlidelightError
from slidelight.evaluation.outside import in_classes, with_overlaps
from slidelight.models.model import ModelCard
from slidelight.progress import Progress
from slidelight.running.runner import Runner
from slidelight.slides.entered_scales import remember_scale
from slidelight.workflows.checking import survey
from slidelight_app.jobs.queue import Jobs, Lane
from slidelight_app.train.latest import Latest


class Preparation(QObject):
    changed = Signal()

    def __init__(self, jobs: Jobs, card: ModelCard | None = None) -> None:
        """With a model's `card`, the cohort is for that model to be tried on. Without, it is for training."""
        super().__init__()
        self._card, self.reading = card, Latest(jobs, Lane.QUICK, self)
        self.recipe = (card and card.recipe) or Recipe.of()
        self.folder: Path | None = None
        self.labelling = Labelling()
        self.error: SlidelightError | None = None
        self.check: Check | None = None
        """None until every slide has been opened."""
        self._drafts: list[Draft] = []
        self._edited: Draft | None = None
        """The user's moves from before the files were read again. They outlast a reading that fails."""
        self._survey: Survey = {}
        self.reading.failed.connect(self._fail)

    @property
    def draft(self) -> Draft | None:
        return self._drafts[-1] if self._drafts else None

    @property
    def can_undo(self) -> bool:
        return len(self._drafts) > 1

    @property
    def unscaled(self) -> list[Source]:
        labels = self.draft.labels if self.draft else {}
        return [source for source, own in self._survey.items() if isinstance(own, ScaleError) and labels.get(source)]

    @property
    def inputs(self) -> list[tuple[Source, Facts]]:
        members = self.check.cohort.members if self.check else ()
        return [(m.source, facts) for m in members if isinstance(facts := self._survey[m.source], Facts)]

    def open_folder(self, folder: Path) -> None:
        """A table that has not found its slides yet is kept for this folder."""
        matched = self.draft is not None or isinstance(self.error, AmbiguousTableError)
        waiting = None if matched else self.labelling.table
        self.folder = folder
        self.label_with(Labelling(waiting or table_within(folder)))

    def label_with(self, labelling: Labelling) -> None:
        self.labelling, self._drafts, self._edited = labelling, [], None
        self.read_again()

    def choose(self, role: str, name: str) -> None:
        """Take this column of the table for a role, or this sheet. Only other labels undo the user's moves."""
        now = self.labelling
        chosen = (
            replace(now, sheet=name, columns={})
            if role == "sheet"
            else replace(now, columns={**now.columns, role: name})
        )
        if role in ("sheet", "slide", "label"):
            self.label_with(chosen)
        else:
            self.labelling = chosen
            self.read_again()

    def read_again(self) -> None:
        """Read the folder and the table, and make the user's moves again on what is found."""
        self.reading.cancel()
        if self.draft is not None:
            self._edited = self.draft if self.can_undo else None
        folder, labelling = self.folder, self.labelling
        self._drafts, self._survey, self.check, self.error = [], {}, None, None

        def read(fresh: Draft) -> None:
            for name in self._card.classes if self._card else ():
                fresh = fresh.moved((), name)
            self._drafts = [fresh, fresh.edited_like(self._edited)] if self._edited else [fresh]
            self._inspect(list(fresh.labels))

        if folder is not None:
            self.reading.run(lambda *_: Draft.of(read_cohort(folder, labelling)), read)
        self.changed.emit()

    def use_recipe(self, recipe: Recipe) -> None:
        earlier, self.recipe = self.recipe, recipe
        if self.draft and recipe != earlier:
            self._inspect(list(self.draft.labels))

    def give_scale(self, sources: list[Source], mpp: float) -> None:
        if self.check is not None:
            self._inspect(sources, mpp)

    def edit(self, draft: Draft) -> None:
        self._drafts.append(draft)
        self._judge()

    def undo(self) -> None:
        self._drafts.pop()
        self._judge()

    def _inspect(self, sources: list[Source], mpp: float | None = None) -> None:
        recipe, again = self.recipe, set(sources)

        def work(runner: Runner, progress: Progress) -> Survey:
            if mpp is not None:
                for source in sources:
                    progress(0)
                    remember_scale(source.path, mpp)
            return survey(sources, recipe, runner, progress)

        def inspected(found: Survey) -> None:
            self._survey = {**self._survey, **found}
            self._judge()

        self._survey = {source: own for source, own in self._survey.items() if source not in again}
        self.reading.run(work, inspected)
        self._judge()

    def _judge(self) -> None:
        draft = self.draft
        if draft is None or len(self._survey) < len(draft.labels):
            self.check = None
        elif self._card is None:
            self.check = judge(draft.cohort(), self._survey)
        else:
            cohort = in_classes(draft.cohort(), self._card)
            self.check = with_overlaps(judge(cohort, self._survey, training=False), self._card)
        self.changed.emit()

    def _fail(self, error: SlidelightError) -> None:
        self.error = error
        self.changed.emit()
