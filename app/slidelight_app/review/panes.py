"""One canvas, or two side by side that can move together."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QSplitter

from slidelight.slides.info import SlideInfo
from slidelight.viewing.alignment.transform import Alignment
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.review.wording import cause_of, prediction_text
from slidelight_app.viewer.camera import Camera
from slidelight_app.viewer.canvas import Canvas
from slidelight_app.viewer.heatmap_layer import HeatmapLayer
from slidelight_app.viewer.navigation import Navigation

NO_SLIDE = "Choose a slide from the worklist, or drop one here."
NO_PICTURE = "This holds only data taken from a slide, so there is no picture to show."


class Panes(QSplitter):
    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=2)
        self.main, self.second = Canvas(), Canvas()
        self.second.setAccessibleName("Second pane")
        self.navigation, self.second_navigation = Navigation(self.main), Navigation(self.second)
        self.alignment: Alignment | None = None
        """How the second pane's slide lies on the first's, until either pane shows another."""
        self.is_linked = True
        self._is_following = False
        for canvas, other in ((self.main, self.second), (self.second, self.main)):
            self.addWidget(canvas)
            canvas.moved.connect(partial(self._follow, canvas, other))
        self.second.hide()

    @property
    def active(self) -> Canvas:
        return self.second if self.second.hasFocus() else self.main

    @property
    def _show_one_slide(self) -> bool:
        return self.main.slide is self.second.slide

    def present(self, canvas: Canvas, slide: ReviewedSlide | None, layers: list[HeatmapLayer], caption: str) -> None:
        tiles = slide.tiles if slide else None
        if canvas is self.second and canvas.isHidden() != (slide is None):
            canvas.setVisible(slide is not None)
            self.setSizes([self.width()] * 2)
        if canvas.slide is not tiles:
            self._forget_alignment()
            canvas.show_slide(tiles)
        canvas.caption, canvas.message = caption, _message(slide)
        canvas.show_layers(layers)

    def set_linked(self, linked: bool) -> None:
        self.is_linked = linked
        self._follow(self.main, self.second, self.main.camera)

    def align(self, alignment: Alignment) -> None:
        self.alignment = alignment
        self.set_linked(True)

    def _forget_alignment(self) -> None:
        if self.alignment is not None:
            self.alignment, was_linked, self.is_linked = None, self.is_linked, False
            self.second.look(replace(self.second.camera, rotation=0, flipped=False))
            self.is_linked = was_linked

    def _follow(self, leader: Canvas, follower: Canvas, before: Camera) -> None:
        """Copy a move. After a new slide or a new size, it is always the second pane that falls in with the first."""
        if self._is_following or not self.is_linked or self.second.isHidden():
            return
        if leader.is_adjusting:
            leader, follower, before = self.main, self.second, self.main.camera
        self._is_following, now = True, leader.camera
        if self._show_one_slide:
            follower.look(now, fitted=leader.keeps_fitted and now == leader.destination)
        elif self.alignment is not None:
            follower.look(
                _through(self.alignment if leader is self.main else self.alignment.inverse, now), anywhere=True
            )
        elif leader.info and follower.info:
            _follow_on_another_slide(follower, follower.info, leader, leader.info, before)
        self._is_following = False


def _through(alignment: Alignment, camera: Camera) -> Camera:
    """Return the camera that shows the same tissue on the other slide, at the same size and the same way up."""
    (x, y), flipped = alignment.to_second(camera.x, camera.y), camera.flipped != alignment.flipped
    turned = camera.turned(alignment.rotation if flipped else -alignment.rotation)
    return replace(turned, x=x, y=y, zoom=camera.zoom / alignment.scale, flipped=flipped)


def _follow_on_another_slide(canvas: Canvas, own: SlideInfo, leader: Canvas, other: SlideInfo, before: Camera) -> None:
    """Move by the same amount on screen, from wherever the pane was left, and take the leader's magnification.

    Where a scale is unknown, the two can only zoom by the same factor.
    """
    now, camera = leader.camera, canvas.camera.turned(leader.camera.rotation - before.rotation)
    if leader.keeps_fitted:
        camera = camera.fitted(own.bounds)
    else:
        x, y = before.to_screen(now.x, now.y)
        moved = canvas.camera.panned(x - before.width / 2, y - before.height / 2)
        camera = replace(camera, x=moved.x, y=moved.y, zoom=camera.zoom * now.zoom / before.zoom)
    if own.scale.mpp and other.scale.mpp:
        canvas.look(
            camera.within(own.bounds).at_magnification(now.magnification(other.scale.mpp), own.scale.mpp), anywhere=True
        )
    else:
        canvas.look(camera, fitted=leader.keeps_fitted)


def caption_of(slide: ReviewedSlide | None, other: ReviewedSlide | None) -> str:
    if slide and slide.likeness is not None:
        return "Tissue like the spot that you chose · Esc returns to the heatmap"
    if slide and other:
        return _comparison_caption(slide, other)
    if slide and slide.class_map is not None:
        return ""
    if slide and slide.provisional and slide.provisional.done:
        return "Provisional" + " · grey is not finished" * bool(slide.provisional.pending)
    if slide and slide.hides_findings:
        return "Unlike the training slides: no findings are shown"
    is_unfamiliar = slide and slide.result and slide.result.prediction is None
    return "Unlike the training slides: the heatmap cannot be trusted" if is_unfamiliar else ""


def _comparison_caption(slide: ReviewedSlide, other: ReviewedSlide) -> str:
    """Say what a pane shows, by what sets it apart from the other pane."""
    same_slide = slide.source == other.source
    name = slide.model.name if same_slide and slide.model else slide.source.name
    if slide.model is None:
        return name
    if error := slide.unreadable or slide.error:
        return f"{name} · {cause_of(error, slide.source)}"
    state = prediction_text(slide.result)[0] if slide.result or slide.is_blinded else "Analysing…"
    return f"{name} · {state}"


def _message(slide: ReviewedSlide | None) -> str:
    if slide is None:
        return NO_SLIDE
    if slide.unreadable:
        return f"{slide.source.path.name}\n\n{cause_of(slide.unreadable, slide.source)}"
    return "" if slide.tiles else NO_PICTURE
