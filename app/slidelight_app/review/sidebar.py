"""The column beside the slide: prediction, tabs and sign-off."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QSizePolicy, QTabWidget

from slidelight_app.jobs.pictures import Pictures
from slidelight_app.review.coverage_tracker import CoverageTracker
from slidelight_app.review.gallery import RegionGallery
from slidelight_app.review.history import History
from slidelight_app.review.outlines_panel import OutlinesPanel
from slidelight_app.review.overlay_panel import OverlayPanel
from slidelight_app.review.prediction_panel import PredictionPanel
from slidelight_app.review.regions_panel import RegionsPanel
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.review.session import ReviewSession
from slidelight_app.review.sign_off import SignOff
from slidelight_app.ui.parts import scrolling
from slidelight_app.ui.widgets import MARGIN, column, frame, leave_focus
from slidelight_app.viewer.canvas import Canvas
from slidelight_app.viewer.outline_editor import Sketch

TABS_PX = 130


class ReviewSidebar(QFrame):
    def __init__(
        self, canvas: Canvas, session: ReviewSession, tracker: CoverageTracker, sketch: Sketch, pictures: Pictures
    ) -> None:
        super().__init__()
        self.prediction, self.sign_off = PredictionPanel(), SignOff(session, tracker)
        self.gallery, self.display = RegionGallery(canvas, tracker, pictures), OverlayPanel()
        self.regions = RegionsPanel(self.gallery, sketch)
        self.outlines = OutlinesPanel(sketch, canvas, session)
        self.history = History(session)
        self.tabs = QTabWidget(usesScrollButtons=False)
        self.tabs.setAccessibleName("Details")
        self.tabs.addTab(self.regions, "Regions")
        self.tabs.addTab(scrolling(frame(column(self.display), "panel")), "Display")
        self.tabs.addTab(self.outlines, "Outlines")
        self.tabs.addTab(self.history, "History")
        self.tabs.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.tabs.setMinimumHeight(TABS_PX)
        # It scrolls, so that no note is cut off. Only in a layout of their own do the tabs ask for their least height.
        above = scrolling(frame(column(self.prediction, column(self.tabs), gap=0, grow=1), "panel"))
        above.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setLayout(column(above, frame(None, "rule"), self.sign_off, gap=0, grow=0))
        self.setMinimumWidth(self.tabs.tabBar().sizeHint().width() + MARGIN)
        self.setProperty("role", "panel")
        leave_focus(self)

    def present(self, slide: ReviewedSlide | None) -> None:
        regions = slide.regions(self.display.overlay) if slide else []
        self.prediction.present(slide)
        is_provisional = bool(slide and slide.provisional)
        self.gallery.present(slide.source if slide else None, regions, _why_no_regions(slide), is_provisional)
        self.regions.present(slide)
        self.sign_off.present(slide, self.gallery.findings)
        self.outlines.present(slide)
        self.history.present(slide)


def _why_no_regions(slide: ReviewedSlide | None) -> str:
    if slide and slide.hides_findings:
        return "Hidden, since the slide is unlike the training slides."
    if slide and slide.provisional and slide.provisional.done:
        return "None so far. The analysis is not finished."
    quantity = slide.model.model.card.task.quantity if slide and slide.model else ""
    if slide and slide.result:
        none = (
            "No tissue stands out on this slide."
            if quantity
            else "No suspicious region in the tissue that was analysed."
        )
        return none if slide.result.coords is not None else ""
    if slide and slide.is_blinded:
        return "Hidden while you are blinded."
    return f"Tissue that lowers or raises {quantity} appears here." if quantity else "Suspicious regions appear here."
