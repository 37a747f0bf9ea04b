"""The Regions tab: the gallery of suspicious regions, each of which the reviewer can accept or reject."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from slidelight.annotations.outline import Outline
from slidelight.core.text import counted
from slidelight.reviews.marked_tissue import verdicts_on
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question
from slidelight_app.review.gallery import RegionGallery
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.ui.widgets import GAP, MARGIN, button, column, frame, row
from slidelight_app.viewer.outline_editor import Sketch

VERDICT_KEYS = {Use.ACCEPTED: ("Accept", "Y"), Use.REJECTED: ("Reject", "Q")}
TIPS = {
    Use.ACCEPTED: "The model is right about this region. Keep it, and go on to the next.",
    Use.REJECTED: "The model is wrong about this region. Strike it from your findings, and go on to the next.",
}


class RegionsPanel(QWidget):
    verdicts_changed = Signal()
    announced = Signal(str)

    def __init__(self, gallery: RegionGallery, sketch: Sketch) -> None:
        super().__init__()
        self._gallery, self._sketch = gallery, sketch
        self._slide: ReviewedSlide | None = None
        self._matched: tuple[object, ...] = (None, None)
        self._changed: list[int] = []
        """The regions whose verdict the last change of the marks altered."""
        self.buttons = {
            use: button(f"{verb} ({key})", partial(self.decide, use), tip=TIPS[use])
            for use, (verb, key) in VERDICT_KEYS.items()
        }
        self._bar = frame(row(*self.buttons.values()))
        self._bar.setContentsMargins(MARGIN, GAP // 2, MARGIN, GAP)
        self.setLayout(column(gallery, self._bar, gap=0, grow=0))
        gallery.visited.connect(self._refresh)
        sketch.changed.connect(self._refresh)
        sketch.edited.connect(self._show_undone)

    def present(self, slide: ReviewedSlide | None) -> None:
        self._slide = slide
        self._refresh()

    @property
    def can_decide(self) -> bool:
        """A provisional region may still change, so it takes no verdict. Nor does one that is no class's."""
        slide, regions = self._slide, self._gallery.regions
        is_final = slide is not None and slide.result is not None and not slide.provisional
        return bool(is_final and regions and not regions[0].quantity and self._sketch.is_ready)

    def decide(self, use: Use) -> None:
        """Accept or reject the region on screen, and go on to the next. With none chosen, only choose one."""
        gallery, sketch, model = self._gallery, self._sketch, self._slide.model if self._slide else None
        if not self.can_decide or model is None:
            return
        if (index := gallery.current) is None or not gallery.shows_current:
            waiting = self._undecided(0)
            choices = gallery.nearest_in_view(waiting), index, *waiting, 0
            gallery.visit(next(own for own in choices if own is not None))
            self.announced.emit("Look at this region, and then accept it (Y) or reject it (Q).")
            return
        region, earlier = gallery.regions[index], gallery.verdicts[index]
        question, identity = Question.of(model.model.card), model.model.identity
        new = Mark(Outline(region.shape), use, question=question, label=region.class_name, model_identity=identity)
        replaced = earlier if earlier and (earlier.author, earlier.outline) == (sketch.author, new.outline) else None
        if replaced != new:
            sketch.change((mark for mark in sketch.marks if mark is not replaced), [new])
        waiting = self._undecided(index)
        left = f"{counted(len(waiting), 'region')} to go" if waiting else "Every region is decided"
        self.announced.emit(f"Region {index + 1} {use} · {left} · Ctrl+Z takes it back")
        if waiting:
            gallery.visit(waiting[0])

    def _undecided(self, start: int) -> list[int]:
        verdicts = self._gallery.verdicts
        return [index for index in (*range(start, len(verdicts)), *range(start)) if verdicts[index] is None]

    def _refresh(self) -> None:
        gallery, marks, slide = self._gallery, self._sketch.marks, self._slide
        self._bar.setVisible(self.can_decide)
        for widget in self.buttons.values():
            widget.setEnabled(gallery.current is not None)
        if self._matched[0] is gallery.regions and self._matched[1] is marks:
            return
        self._matched = gallery.regions, marks
        question = Question.of(slide.model.model.card) if slide and slide.model else Question()
        verdicts = verdicts_on(gallery.regions, marks, question)
        self._changed = [index for index, verdict in enumerate(verdicts) if verdict is not gallery.verdicts[index]]
        if self._changed:
            gallery.show_verdicts(verdicts)
            self.verdicts_changed.emit()

    def _show_undone(self) -> None:
        """Go back to a region whose verdict was taken back, which the view has left by then."""
        if len(self._changed) == 1:
            gallery, (index,) = self._gallery, self._changed
            verdict = gallery.verdicts[index]
            self.announced.emit(f"Region {index + 1} {verdict.use if verdict else 'undecided'}")
            if index != gallery.current:
                gallery.visit(index)
