"""The open slide's suspicious regions, ranked, and the way from one to the next."""

from dataclasses import replace

import shapely
from PySide6.QtCore import QStringListModel, Signal
from PySide6.QtGui import QColor, QPainter

from slidelight.bags.sources import Source
from slidelight.core.geometry import Region
from slidelight.core.text import counted
from slidelight.results.regions import SuspiciousRegion
from slidelight.reviews.coverage import DIAGNOSTIC_MAGNIFICATION
from slidelight.reviews.marks import Mark, Use
from slidelight.tiling.tiles import area_text
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.review.coverage_tracker import CoverageTracker
from slidelight_app.ui.rows import ListRow, RowList
from slidelight_app.viewer.camera import Camera
from slidelight_app.viewer.canvas import Canvas
from slidelight_app.viewer.shapes import MAX_BOLD_POINTS, Lines, lines_of, stroke

CLOSEST_MAGNIFICATION = 20.0
REGION_COLOUR = QColor("white")
VERDICT_WORDS = {Use.ACCEPTED: ("✓ Accepted", "good"), Use.REJECTED: ("✕ Rejected", "muted")}


class RegionGallery(RowList):
    visited = Signal()

    def __init__(self, canvas: Canvas, tracker: CoverageTracker, pictures: Pictures) -> None:
        self._titles = QStringListModel()
        super().__init__("Suspicious regions", self._titles, self._describe)
        self._canvas, self._tracker, self._pictures = canvas, tracker, pictures
        self._source: Source | None = None
        self.regions: list[SuspiciousRegion] = []
        self.verdicts: list[Mark | None] = []
        """The mark that accepts or rejects each region, if any does."""
        self.current: int | None = None
        self._is_provisional = False
        self._lines: Lines = []
        self.chosen.connect(self.visit)
        pictures.arrived.connect(self.viewport().update)
        tracker.changed.connect(self.viewport().update)
        canvas.decorations.append(self._paint_current)

    def present(
        self, source: Source | None, regions: list[SuspiciousRegion], empty_text: str, is_provisional: bool = False
    ) -> None:
        """The region that is being visited stays so while a provisional list changes, and when it becomes final."""
        self.empty_text = empty_text
        if regions is not self.regions:
            current = self._successor(regions) if self._is_provisional and source == self._source else None
            self._source, self.regions, self.current, self._is_provisional = source, regions, current, is_provisional
            self._lines = [] if current is None else lines_of(regions[current].shape)
            self.show_verdicts([None] * len(regions))
        self.viewport().update()

    def show_verdicts(self, verdicts: list[Mark | None]) -> None:
        self.verdicts = verdicts
        titles = [
            ", ".join([_title(n, region), self._extent(region)[0], *([verdict.use] if verdict else [])])
            for n, (region, verdict) in enumerate(zip(self.regions, verdicts, strict=True))
        ]
        if len(titles) != self._titles.rowCount():
            self._titles.setStringList(titles)
        for number, (title, listed) in enumerate(zip(titles, self._titles.stringList(), strict=True)):
            if title != listed:  # One by one, so that the list stays where it was scrolled to.
                self._titles.setData(self._titles.index(number), title)
        self.viewport().update()

    @property
    def findings(self) -> list[SuspiciousRegion]:
        """The regions of a class, less the rejected. These are the ones that a reviewer should have seen."""
        return [one for number, one in enumerate(self.regions) if not (one.quantity or self._is_rejected(number))]

    def _is_rejected(self, index: int) -> bool:
        return (verdict := self.verdicts[index]) is not None and verdict.use == Use.REJECTED

    @property
    def shows_current(self) -> bool:
        """Whether a region is being visited, and the view has not left it."""
        canvas = self._canvas
        if self.current is None or canvas.info is None:
            return self.current is not None
        return bool(self.regions[self.current].shape.intersects(shapely.Polygon(canvas.destination.corners)))

    def nearest_in_view(self, among: list[int]) -> int | None:
        """Return the region nearest to the middle of a close view. The whole slide's view favours none."""
        if self._canvas.info is None or self._canvas.keeps_fitted:
            return None
        view = shapely.Polygon(self._canvas.destination.corners)
        shown = [index for index in among if self.regions[index].shape.intersects(view)]
        return min(shown, key=lambda index: self.regions[index].shape.distance(view.centroid), default=None)

    def _successor(self, regions: list[SuspiciousRegion]) -> int | None:
        if self.current is None:
            return None
        visited = self.regions[self.current].shape
        return next((index for index, region in enumerate(regions) if region.shape.intersects(visited)), None)

    def _extent(self, region: SuspiciousRegion) -> tuple[str, str]:
        """A provisional region may still grow, so it is given no size."""
        return ("Provisional", "warning") if self._is_provisional else (_size(region), "muted")

    def step(self, direction: int) -> None:
        if self.regions:
            start = (0 if direction > 0 else -1) if self.current is None else self.current + direction
            self.visit(start % len(self.regions))

    def visit(self, index: int) -> None:
        """Show a region at diagnostic magnification: all of it if it fits, and otherwise its most suspicious part."""
        region, canvas = self.regions[index], self._canvas
        self.current, self._lines = index, lines_of(region.shape)
        self.reveal(index)
        self.viewport().update()
        self.visited.emit()
        if canvas.info is None:
            return
        camera = canvas.destination.fitted(_with_margin(region.bounds, region.peak.width / 2))
        if mpp := canvas.info.scale.mpp:
            power = camera.magnification(mpp)
            if power < DIAGNOSTIC_MAGNIFICATION:
                centred = camera.fitted(region.peak)
                camera = replace(camera, x=centred.x, y=centred.y)
            camera = camera.at_magnification(min(max(power, DIAGNOSTIC_MAGNIFICATION), CLOSEST_MAGNIFICATION), mpp)
        canvas.look(camera, glide=True)

    def _describe(self, index: int) -> ListRow:
        region = self.regions[index]
        assert self._source is not None
        picture = self._pictures.get(self._source, self.picture_px, region.peak)
        unseen = "Not seen yet", "muted" if region.quantity else "warning"
        seen = ("✓ Seen", "good") if self._tracker.has_seen([region])[0] else unseen
        if (verdict := self.verdicts[index]) is not None:
            words, role = VERDICT_WORDS[verdict.use]
            seen = " by ".join(filter(None, (words, verdict.author))), role
        lines, is_current = [self._extent(region), seen], index == self.current
        return ListRow(_title(index, region), lines, picture, is_current=is_current, is_struck=self._is_rejected(index))

    def _paint_current(self, painter: QPainter, camera: Camera) -> None:
        if not self._canvas.hides_overlays:
            stroke(
                painter,
                camera,
                self._lines,
                REGION_COLOUR,
                bold=sum(line.size() for line in self._lines) <= MAX_BOLD_POINTS,
            )


def _title(index: int, region: SuspiciousRegion) -> str:
    return f"{index + 1}. {region.class_name} {region.score_text}"


def _size(region: SuspiciousRegion) -> str:
    if region.is_below_threshold:
        return "Strongest evidence, but weak"
    if region.length_mm is None or region.area_mm2 is None:
        return counted(region.tiles, "square") + " of the heatmap"
    return f"{region.length_mm:.2f} mm · {area_text(region.area_mm2)}"


def _with_margin(region: Region, margin: float) -> Region:
    return Region(region.x - margin, region.y - margin, region.width + 2 * margin, region.height + 2 * margin)
