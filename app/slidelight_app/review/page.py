"""The review page: it opens slides, and keeps the panes and the panels showing the same thing."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QSplitter

from slidelight.bags.sources import Source
from slidelight.core.errors import ScaleError
from slidelight.results.result import RESEARCH_USE
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.jobs.queue import Jobs
from slidelight_app.review.analyser import Analyser
from slidelight_app.review.clinical_details import ClinicalDetails
from slidelight_app.review.coverage_tracker import CoverageTracker
from slidelight_app.review.entries import WorklistEntry
from slidelight_app.review.model_layers import ModelLayers
from slidelight_app.review.panes import Panes, caption_of
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.review.scale_question import ask_for_scale
from slidelight_app.review.scan_layers import ScanLayers
from slidelight_app.review.session import ReviewSession
from slidelight_app.review.shown import ListedSlide, OpenModel, ShownSlide
from slidelight_app.review.sidebar import ReviewSidebar
from slidelight_app.review.similar import SimilarTissue
from slidelight_app.review.stored_outlines import StoredOutlines
from slidelight_app.review.teaching import Teaching
from slidelight_app.review.worklist import Worklist
from slidelight_app.review.worklist_panel import WorklistPanel
from slidelight_app.viewer.camera import Camera
from slidelight_app.viewer.outline_editor import Sketch
from slidelight_app.viewer.reader import TileReader
from slidelight_app.viewer.shapes import SketchPainter

WORKLIST_PX, SIDEBAR_PX = 250, 290


class ReviewPage(QSplitter):
    presented = Signal()
    """The slide, its result or the way that it is shown has changed."""
    slide_changed = Signal()

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=1)
        self.jobs, self.reader, self.session, self.sketch = jobs, TileReader(self), ReviewSession(), Sketch()
        self.worklist, self.panes = Worklist(jobs, self.session), Panes()
        self.analyser, self.tracker = Analyser(jobs, self.worklist), CoverageTracker(self.panes.main, self.session)
        for part in (self.session, self.worklist, self.analyser, self.tracker):
            part.setParent(self)  # Left to the garbage collector, a running timer could be freed on another thread.
        thumbnails, close_ups = Pictures(jobs), Pictures(jobs)
        self.worklist.replaced.connect(thumbnails.forget)
        self.worklist.replaced.connect(close_ups.forget)
        self.worklist_panel = WorklistPanel(self.worklist, self.analyser, thumbnails)
        self.sidebar = ReviewSidebar(self.panes.main, self.session, self.tracker, self.sketch, close_ups)
        self.slide: ReviewedSlide | None = None
        self.other: ReviewedSlide | None = None
        """What the second pane shows, unless that is the open slide itself, bare."""
        self.compared_with: Source | OpenModel | None = None
        self.is_split = self.shows_seen = False
        self.shows_heatmap = True
        self._outlines = StoredOutlines(self.sketch, self.session, self.analyser, lambda: self.slide)
        self.second_sketch = Sketch()
        self._second_outlines = StoredOutlines(self.second_sketch, self.session, self.analyser, self._second_slide)
        self._has_just_decided = False
        self._asked_for_scale: set[Path] = set()
        self._first_view: Camera | None = None
        for index, widget in enumerate((self.worklist_panel, self.panes, self.sidebar)):
            self.addWidget(widget)
            self.setStretchFactor(index, widget is self.panes)
        self.setSizes([WORKLIST_PX, 800, SIDEBAR_PX])
        self.setFocusProxy(self.panes.main)
        for canvas, sketch in ((self.panes.main, self.sketch), (self.panes.second, self.second_sketch)):
            is_bare = partial(getattr, canvas, "hides_overlays")
            canvas.decorations.insert(0, SketchPainter(sketch, canvas.mpp, is_bare))
            sketch.changed.connect(canvas.update)
            sketch.edited.connect(lambda: self._note_decision(is_last=False))
        self.similar, self.teaching = SimilarTissue(self), Teaching(self)
        self.model_layers, self._scan_layers = ModelLayers(self), ScanLayers(self)
        self.clinical_details = ClinicalDetails(self)
        self._connect()
        self._apply_look()
        self.present()

    def _connect(self) -> None:
        sidebar, panel = self.sidebar, self.worklist_panel
        panel.opened.connect(self.open_entry)
        panel.compared.connect(lambda entry: self.compare(entry.source))
        panel.removed.connect(lambda entry: self.remove([entry]))
        self.panes.navigation.refused.connect(self.jobs.complained)
        self.panes.second_navigation.refused.connect(self.jobs.complained)
        self.session.changed.connect(self.present)
        self.worklist.arranged.connect(self._present_patient)
        # The status bar may still give the last reviewer's decision.
        self.session.reviewer_changed.connect(lambda: self.jobs.announced.emit(RESEARCH_USE))
        sidebar.regions.announced.connect(self.jobs.announced)
        sidebar.regions.verdicts_changed.connect(lambda: sidebar.sign_off.present(self.slide, sidebar.gallery.findings))
        self.tracker.changed.connect(lambda: self.present() if self.shows_seen else None)
        sidebar.display.overlay_changed.connect(self.present)
        sidebar.display.look_changed.connect(self._apply_look)
        sidebar.prediction.scale_wanted.connect(self.ask_for_scale)
        sidebar.prediction.analysis_wanted.connect(self.reopen)
        sidebar.sign_off.saved.connect(self.jobs.announced)
        sidebar.sign_off.finished.connect(self.open_next_unreviewed)
        sidebar.sign_off.decided.connect(lambda: self._note_decision(is_last=True))
        sidebar.sign_off.undone.connect(self._return_to)
        sidebar.sign_off.commented.connect(self.setFocus)

    def mpp(self) -> float | None:
        return self.slide.info.scale.mpp if self.slide and self.slide.info else None

    def add(self, sources: Sequence[Source]) -> None:
        """Put slides on the worklist, and open the first of them."""
        added = set(self.worklist.add(sources))
        first = next((entry for entry in self.worklist.slides() if entry in added), next(iter(added)))
        if first is self.worklist.current:
            self.reopen()
        self.open_entry(first)

    def remove(self, entries: Sequence[WorklistEntry]) -> None:
        leaving = set(entries)
        following = next((entry for entry in self.worklist.onwards() if entry not in leaving), None)
        if self.worklist.current in leaving:
            self.open_entry(following)
        self.worklist.remove(entries)

    def use_model(self, model: OpenModel) -> None:
        self.session.use_model(model)
        self.worklist.use_model(model)
        self.sidebar.display.offer_classes(model.model.card.task)
        if self.slide is not None:
            self.slide.model = model
            self.analyser.start_over(self.slide)
        self.analyser.set_paused(False)
        self.compare(self.compared_with, split=self.is_split)

    def open_entry(self, entry: WorklistEntry | None, view: Camera | None = None) -> None:
        self.setFocus()
        if entry is not self.worklist.current:
            self._open(entry, view)

    def _open(self, entry: WorklistEntry | None, view: Camera | None) -> None:
        self.panes.navigation.abandon()
        leaving, self.worklist.current, self._first_view = self.slide, entry, view
        self.slide = self._new_slide(entry.source, self.worklist.model) if entry else None
        self._has_just_decided = False
        self.compare(self.compared_with, split=self.is_split)
        if leaving and leaving.tiles:
            leaving.tiles.close()
        if entry is not None:
            self.worklist.touch(entry)
        self.worklist_panel.reveal_current()
        self.slide_changed.emit()

    def reopen(self) -> None:
        """Read the open slide afresh, and analyse it."""
        canvas = self.panes.main
        self._open(self.worklist.current, None if canvas.keeps_fitted or not canvas.info else canvas.destination)

    def open_neighbour(self, direction: int) -> None:
        slides, current = self.worklist.slides(), self.worklist.current
        index = slides.index(current) + direction if current in slides else 0
        if 0 <= index < len(slides):
            self.open_entry(slides[index])

    def open_next_unreviewed(self) -> None:
        slides = {entry: self.worklist.listed(entry) for entry in self.worklist.onwards()}
        # A slide that cannot be analysed may still need a decision, but comes last.
        waiting = [entry for entry, slide in slides.items() if slide.review is None]
        if following := min(waiting, key=lambda entry: entry.error is not None, default=None):
            self.open_entry(following)
        else:
            deferred = sum(slide.review is not None and not slide.review.is_signed for slide in slides.values())
            self.jobs.announced.emit(
                "No other slide is left to review" + (f", but {deferred:,} deferred." if deferred else ".")
            )

    def undo(self) -> None:
        """Undo a decision if that was the last thing done, and otherwise a change to the outlines."""
        if self._has_just_decided:
            self._has_just_decided = False
            self.sidebar.sign_off.undo(latest=True)
        else:
            self.sidebar.outlines.sketch.undo()

    def compare(self, other: Source | OpenModel | None, *, split: bool = True) -> None:
        """Fill the second pane with another slide, with another model or, given None, with the bare slide."""
        self.panes.second_navigation.abandon()
        slide = self.slide
        leaving = self.other if isinstance(self.compared_with, Source) else None  # Only then are its tiles its own.
        self.compared_with, self.is_split, self.other = other if split else None, split, None
        if slide and split and isinstance(other, OpenModel):
            self.other = ReviewedSlide(slide.source, other, slide.tiles, self.session)
            self.other.changed.connect(self.present)
        elif slide and split and isinstance(other, Source):
            stays = leaving and leaving.source == other and leaving.model is slide.model
            self.other = leaving if stays else self._new_slide(other, slide.model)
        self.analyser.watch([shown for shown in (slide, self.other) if shown])
        self.present()
        if leaving and leaving is not self.other and leaving.tiles:
            leaving.tiles.close()

    def ask_for_scale(self) -> None:
        ask_for_scale(self)

    def present(self) -> None:
        slide, other, overlay = self.slide, self.other, self.sidebar.display.overlay
        self._outlines.load()
        self._second_outlines.load()
        self.panes.main.fades = self.panes.second.fades = self.sidebar.display.fades.isChecked()
        self.tracker.follow(slide)
        layers = slide.layers(overlay) if slide and self.shows_heatmap else []
        self.panes.present(
            self.panes.main, slide, layers + self.tracker.layers() * self.shows_seen, caption_of(slide, other)
        )
        if slide and other:
            layers = other.layers(overlay) if self.shows_heatmap else []
            self.panes.present(self.panes.second, other, layers, caption_of(other, slide))
        else:
            self.panes.present(self.panes.second, slide if self.is_split else None, [], "")
        self.sidebar.present(slide)
        self._present_patient()
        if slide and slide.info:
            QTimer.singleShot(0, self, self._follow_up)
        self.presented.emit()

    def _present_patient(self) -> None:
        entry = self.worklist.entries.get(self.slide.source.path) if self.slide else None
        self.sidebar.prediction.present_patient(self.worklist.patients.answer_for(entry) if entry else None)

    def shut_down(self) -> None:
        with ExitStack() as stack:  # Each is done, even if one before it cannot be.
            stack.callback(self.reader.close)
            stack.callback(self.tracker.close)
            stack.callback(self.session.close)
            self.sidebar.sign_off.drafts.save()

    def open_model(self) -> OpenModel | None:
        return self.worklist.model

    def shown_slide(self) -> ShownSlide | None:
        if (slide := self.slide) is None:
            return None
        camera, overlay, selection = self.panes.main.camera, self.sidebar.display.overlay, self.sketch.selection
        return ShownSlide(
            source=slide.source,
            info=slide.info,
            result=slide.result,
            overlay=slide.shown_as(overlay),
            view=camera.view,
            rotation=camera.rotation,
            outlines=tuple(mark.outline for mark in self.sketch.marks),
            selection=selection.bounds if selection else None,
            fingerprint=slide.fingerprint,
            sign_offs=slide.sign_offs,
        )

    def listed_slides(self) -> list[ListedSlide]:
        self.session.refresh()
        self.worklist.require_looked_up()
        self.worklist.arrange()
        cases, patient_of = self.worklist.case_names(), self.worklist.patients.slides_with
        return [
            replace(self.worklist.listed(entry), case=cases[entry], patient=patient_of(entry))
            for entry in self.worklist.slides()
        ]

    def _second_slide(self) -> ReviewedSlide | None:
        return (self.other or self.slide) if self.is_split else None

    def _new_slide(self, source: Source, model: OpenModel | None) -> ReviewedSlide:
        slide = ReviewedSlide(
            source, model, self.reader.open(source.path) if source.kind == "slide" else None, self.session
        )
        slide.changed.connect(self.present)
        return slide

    def _follow_up(self) -> None:
        """Do what has to wait until the canvas has the slide."""
        slide = self.slide
        if slide is None or slide.info is None:
            return
        if self._first_view is not None:
            self.panes.main.look(self._first_view)
            self._first_view = None
        subject = slide.source.picture_folder or slide.source.path
        if isinstance(slide.error, ScaleError) and subject not in self._asked_for_scale:
            self._asked_for_scale.add(subject)
            self.ask_for_scale()

    def _note_decision(self, *, is_last: bool) -> None:
        self._has_just_decided = is_last

    def _return_to(self, source: Source) -> None:
        if entry := self.worklist.entries.get(source.path):
            self.open_entry(entry)

    def _apply_look(self) -> None:
        self.reader.look = self.sidebar.display.look
        self.panes.main.update()
        self.panes.second.update()
