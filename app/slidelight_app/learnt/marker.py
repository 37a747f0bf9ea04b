"""A frame round the tile that was clicked, which lasts until the viewer turns to another slide."""

import shapely
from PySide6.QtCore import QObject
from PySide6.QtGui import QColor, QPainter

from slidelight.bags.sources import Source
from slidelight.core.geometry import Region
from slidelight_app.review.page import ReviewPage
from slidelight_app.viewer.camera import Camera
from slidelight_app.viewer.shapes import lines_of, stroke


class TileMarker(QObject):
    def __init__(self, review: ReviewPage) -> None:
        super().__init__(review)
        self._review = review
        self.marked: tuple[Source, Region] | None = None
        review.panes.main.decorations.append(self._paint)
        review.slide_changed.connect(self._follow)

    def mark(self, source: Source, region: Region | None) -> None:
        self.marked = (source, region) if region else None
        self._review.panes.main.update()

    def _follow(self) -> None:
        if self.marked and not (self._review.slide and self._review.slide.source.path == self.marked[0].path):
            self.marked = None

    def _paint(self, painter: QPainter, camera: Camera) -> None:
        if self.marked and not self._review.panes.main.hides_overlays:
            area = self.marked[1]
            stroke(painter, camera, lines_of(shapely.box(area.x, area.y, area.right, area.bottom)), QColor("white"))
