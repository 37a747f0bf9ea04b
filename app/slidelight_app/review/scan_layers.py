"""Find the open slide's tissue and scan quality when they are asked for, and no model's result may give them."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from slidelight.results.heatmap import Heatmap, Layer
from slidelight.viewing.scan_quality import scan_step
from slidelight_app.jobs.job import Job, on_slide
from slidelight_app.review.reviewed_slide import ReviewedSlide

if TYPE_CHECKING:
    from slidelight_app.review.page import ReviewPage


class ScanLayers(QObject):
    def __init__(self, page: "ReviewPage") -> None:
        super().__init__(page)
        self._page = page
        self._asked_for: ReviewedSlide | None = None
        self._job: Job | None = None
        page.presented.connect(self._follow)

    def _follow(self) -> None:
        page, slide = self._page, self._page.slide
        is_chosen = page.sidebar.display.overlay.layer in (Layer.QUALITY, Layer.TISSUE)
        if not (is_chosen and slide and slide.info and slide.record and (slide.model is None or slide.is_blinded)):
            slide = None
        if slide is self._asked_for:
            return
        if self._job is not None and not self._job.is_over:
            self._job.cancel()
        self._asked_for, self._job = slide, None
        if slide is not None and not slide.scan_maps:

            def show(maps: dict[Layer, Heatmap]) -> None:
                slide.scan_maps = maps
                slide.changed.emit()

            self._job = page.jobs.submit("Checking the scan", on_slide(scan_step, slide.source))
            self._job.succeeded.connect(show)
