"""What is marked on the worklist's other slides, gathered in the background, so that marks add up."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QObject, Signal

from slidelight.bags.sources import Source
from slidelight.core.errors import FileError, SlidelightError
from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight.reviews.question import Question
from slidelight.reviews.sign_offs import Reviewer
from slidelight.reviews.store import stored_marks
from slidelight_app.jobs.job import on_slide
from slidelight_app.jobs.latest import Latest
from slidelight_app.jobs.queue import Jobs, Queue

if TYPE_CHECKING:
    from slidelight.bags.recipe import Recipe
    from slidelight.training.tile_classifier import Area, Examples


@dataclass(frozen=True)
class MarkedSlide:
    source: Source
    areas: "list[Area]"
    examples: "Examples"


Terms = tuple[Question, "Recipe", Reviewer]
Found = dict[str, MarkedSlide | SlidelightError | None]


class MarkedElsewhere(QObject):
    changed = Signal()

    def __init__(self, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs, self._latest = jobs, Latest(jobs, Queue.QUICK, self)
        self._terms: Terms | None = None
        self._sources: Mapping[str, Source] = {}
        self._found: Found = {}
        self.is_gathering = False
        self._latest.failed.connect(lambda error: self._take(dict.fromkeys(self._missing(), error)))

    @property
    def slides(self) -> list[MarkedSlide]:
        return [own for own in map(self._found.get, self._sources) if isinstance(own, MarkedSlide)]

    def gather(self, sources: Mapping[str, Source], terms: Terms) -> None:
        """Give it the slides by fingerprint. It reads those that it has not read on these terms."""
        before, self._sources = self._sources, sources
        if terms != self._terms:
            self._terms = terms
            self.forget(None)
        elif before.keys() - sources.keys():
            self.changed.emit()
        self._read_missing()

    def forget(self, fingerprints: Collection[str | None] | None) -> None:
        """Drop what was read of these slides, or of all."""
        self._latest.cancel()
        self.is_gathering = False
        self._found = {} if fingerprints is None else {k: v for k, v in self._found.items() if k not in fingerprints}

    def _missing(self) -> dict[str, Source]:
        return {content: source for content, source in self._sources.items() if content not in self._found}

    def _read_missing(self) -> None:
        if not self.is_gathering and self._terms and (missing := self._missing()):
            self.is_gathering = True
            self._latest.run(partial(_read, missing, self._terms), self._take)

    def _take(self, found: Found) -> None:
        self._found |= found
        self.is_gathering = False
        if error := next((own for own in found.values() if isinstance(own, SlidelightError)), None):
            self._jobs.complained.emit(f"Some marks are left out of the map. {error}")
        self._read_missing()
        self.changed.emit()


def _read(sources: Mapping[str, Source], terms: Terms, runner: Runner, progress: Progress) -> Found:
    """A blinded reviewer's map learns from their own marks alone."""
    from slidelight.workflows.teach import class_areas, examples_step

    (question, recipe, reviewer), found = terms, Found()
    for content, source in sources.items():
        progress(0)
        marks = [mark for mark in stored_marks(content) if not reviewer.is_blinded or mark.author == reviewer.name]
        found[content] = None
        if areas := class_areas(marks, question):
            try:
                examples = on_slide(examples_step, source, recipe, areas)(runner, progress)
                found[content] = MarkedSlide(source, areas, cast("Examples", examples))
            except FileError as error:
                found[content] = error
    return found
