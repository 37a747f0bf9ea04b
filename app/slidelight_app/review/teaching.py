"""Teaching a new model by strokes: the map that follows them, and saving it."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from slidelight.core.outputs import DEFAULT_GUARD
from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight.mil.marked_tiles import EITHER
from slidelight.results.heatmap import Layer
from slidelight.reviews.marks import Use, class_colour
from slidelight.reviews.question import Question
from slidelight_app.jobs.latest import Latest
from slidelight_app.jobs.queue import Queue
from slidelight_app.review.live_features import LiveFeatures
from slidelight_app.review.marked_elsewhere import MarkedElsewhere
from slidelight_app.review.teaching_panel import SaveModelDialog, TeachingPanel
from slidelight_app.ui.widgets import leave_focus

if TYPE_CHECKING:
    from slidelight.viewing.class_map import ClassMap
    from slidelight_app.review.page import ReviewPage


class Teaching(QObject):
    saved = Signal(object)
    """With the new model's path, in the library."""
    began = Signal()

    def __init__(self, page: "ReviewPage") -> None:
        super().__init__(page)
        self._page, self._classes = page, page.sidebar.outlines.classes
        self.features = LiveFeatures(page.jobs, page.analyser, self)
        self.elsewhere, self._mapping = MarkedElsewhere(page.jobs, self), Latest(page.jobs, Queue.DRAWING, self)
        self.panel = TeachingPanel(self.start, self.stop, self.ask_to_save, self._load)
        self.is_on = self._was_stopped = False
        self._model = page.worklist.model
        self._loaded_for: object = None
        self._mapped_marks: object = None
        self._mapping.failed.connect(lambda error: page.jobs.complained.emit(str(error)))
        self._classes.brush.triggered.connect(lambda: None if page.worklist.model else self._turn(on=True))
        page.sketch.edited.connect(self._edited)
        for signal in (self.features.changed, self._classes.changed, page.session.reviewer_changed):
            signal.connect(self._refresh)
        page.session.outlines_changed.connect(self._read_again)
        page.second_sketch.edited.connect(lambda: self._read_again([page.other.fingerprint] if page.other else []))
        page.worklist.arranged.connect(self._gather)
        self.elsewhere.changed.connect(self._draw)
        page.presented.connect(self._follow)
        page.sidebar.prediction.items.addWidget(self.panel)
        leave_focus(self.panel)

    def start(self) -> None:
        """Begin with classes of the reviewer's own, even if a model is open, and with the brush in hand."""
        self._classes.set_free(True)
        self._turn(on=True)
        self._classes.brush.setChecked(False)
        self._classes.brush.trigger()

    def resume(self, taught: Question) -> None:
        """Go on teaching a model that marks taught, with the classes that were pooled as its background apart again."""
        self._classes.ask(Question(tuple(part for name in taught.classes for part in name.split(EITHER))))
        self.start()

    def stop(self) -> None:
        """The marks stay."""
        self._turn(on=False)
        self._classes.set_free(False)

    def ask_to_save(self) -> None:
        if (slide := self.features.slide) and slide.class_map and slide.class_map.maps:
            SaveModelDialog(self._page, slide.class_map.classes, self.save).open()

    def save(self, name: str, background: Collection[str]) -> None:
        slide, held = self.features.slide, self.features.held
        if not (slide and slide.class_map and held):
            return
        classes, marks, question = slide.class_map.classes, self._page.sketch.marks, self._classes.question
        others = {own.source: own.areas for own in self.elsewhere.slides}

        def work(runner: Runner, progress: Progress) -> Path:
            from slidelight.training.model_library import free_path
            from slidelight.workflows.teach import class_areas, teach_areas

            path, areas = free_path(name), {slide.source: class_areas(marks, question), **others}
            teach_areas(areas, classes, background, path, DEFAULT_GUARD, held.recipe, runner=runner, progress=progress)
            return path

        def finish(path: Path) -> None:
            if self.is_on and self._classes.question == question:
                self._classes.keep_only(classes)  # So the marks answer the model's question, and stay on the slide.
            self.saved.emit(path)

        self._page.jobs.submit("Saving the model", work).succeeded.connect(finish)

    def _turn(self, *, on: bool) -> None:
        if on != self.is_on:
            self.is_on, self._was_stopped = on, not on
            self._page.sidebar.prediction.is_teaching = on
            self.elsewhere.forget(None)
            self._page.similar.close()
            if on:
                self._page.sidebar.display.layer.choose(Layer.PROBABILITY)
                self.began.emit()
            self._page.present()

    def _edited(self) -> None:
        page = self._page
        if not (page.worklist.model or self._was_stopped) and any(mark.use == Use.CLASS for mark in page.sketch.marks):
            self._turn(on=True)
        self._follow()

    def _follow(self) -> None:
        """Keep up with the open slide and its marks. Opening a model ends the teaching."""
        page = self._page
        if page.worklist.model is not self._model:
            self._model = page.worklist.model
            if self.is_on:
                self.stop()
        slide = page.slide if self.is_on and page.slide and page.slide.info and page.slide.fingerprint else None
        added = [mark.outline.shape for mark in page.sketch.marks if mark.use == Use.INCLUDE and slide]
        if (slide, added) != self._loaded_for:
            self._loaded_for = slide, added
            self._load()
        elif page.sketch.marks is not self._mapped_marks:
            self._draw()
        self.panel.present(page.slide, self.features if self.is_on else None, self._count_slides(), self._is_ready())

    def _load(self) -> None:
        self._mapping.cancel()
        slide, left = self._page.slide, self.features.slide
        self.features.load(slide if self.is_on and slide and slide.info and slide.fingerprint else None)
        if left is not None:
            self.elsewhere.forget([left.fingerprint])
            left.class_map = None
            left.changed.emit()

    def _read_again(self, fingerprints: Collection[str | None] | None) -> None:
        self.elsewhere.forget(fingerprints)
        self._refresh()

    def _refresh(self) -> None:
        if self.is_on and not self._classes.is_free:
            self.stop()
        self._gather()
        self._draw()
        self._follow()

    def _gather(self) -> None:
        page, slide, held = self._page, self.features.slide, self.features.held
        if slide and held:
            entries = (entry for entry in page.worklist.entries.values() if entry.source.kind == "slide")
            sources = {own.fingerprint: own.source for own in entries if own.fingerprint}
            sources.pop(slide.fingerprint or "", None)
            self.elsewhere.gather(sources, (self._classes.question, held.recipe, page.session.reviewer))

    def _draw(self) -> None:
        slide, held, question = self.features.slide, self.features.held, self._classes.question
        marks = self._mapped_marks = self._page.sketch.marks
        if slide is None or held is None or slide is not self._page.slide:
            return
        others = [own.examples for own in self.elsewhere.slides]

        def work(_: Runner, __: Progress) -> "ClassMap":
            from slidelight.viewing.class_map import class_map
            from slidelight.workflows.teach import class_areas

            return class_map(held, class_areas(marks, question), others, question.classes)

        def show(found: "ClassMap") -> None:
            slide.class_map = found
            slide.class_colours = {name: class_colour(question, name) for name in found.maps}
            slide.changed.emit()

        self._mapping.run(work, show)

    def _count_slides(self) -> int:
        question = self._classes.question
        is_marked = any(mark.answers(question) for mark in self._page.sketch.marks)
        return len(self.elsewhere.slides) + is_marked

    def _is_ready(self) -> bool:
        slide = self.features.slide
        return bool(slide and slide.class_map and slide.class_map.maps) and not self.elsewhere.is_gathering
