"""A small picture of what an export will hold."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QImage, QPixmap, QResizeEvent
from PySide6.QtWidgets import QLabel, QSizePolicy

from slidelight.core.errors import FileError, SlidelightError
from slidelight.exports.formats import DICOM, Format
from slidelight.exports.options import ExportOptions, Layout, Shapes
from slidelight.results.heatmap import Layer
from slidelight.results.overlay import Style
from slidelight_app.jobs.job import Job, Work
from slidelight_app.jobs.queue import Jobs, Queue
from slidelight_app.ui.images import image_of

PREVIEW_PX = 900
SETTLE_MS = 120


def preview_options(format: Format, options: ExportOptions) -> ExportOptions:
    """Return the picture that best stands for an export."""
    small = replace(options, size=PREVIEW_PX, mpp=None, downsample=None, patient_fields=False)
    if format.is_picture:
        return small
    small = replace(small, rotation=0, bare=True)
    if options.shapes == Shapes.OUTLINES:
        return replace(small, layout=Layout.SLIDE, without_outlines=False)
    if format.has_shapes or format.layouts:
        small = replace(small, without_outlines=True)
    if format == DICOM and options.shapes is None:
        return replace(small, overlay=replace(options.overlay, style=Style.TILED))
    if format.has_shapes:
        tiles = options.shapes == Shapes.TILES
        style, threshold = (Style.TILED, options.overlay.threshold) if tiles else (Style.OUTLINE, 0)
        return replace(
            small, overlay=replace(options.overlay, layer=Layer.PROBABILITY, style=style, threshold=threshold)
        )
    return small if format.layouts else replace(small, layout=Layout.BLEND, bare=False)


class Preview(QLabel):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True, alignment=Qt.AlignmentFlag.AlignCenter)
        self.setProperty("role", "muted")
        self.setAccessibleName("Preview")
        self.setMinimumSize(420, 360)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.image: QImage | None = None
        self._jobs = jobs
        self._wanted: tuple[object, Work] | None = None
        self._drawn: tuple[object, Work] | None = None
        self._job: Job | None = None
        self._settling = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._settling.timeout.connect(self._draw)

    def show_picture(self, choices: object, drawing: Work) -> None:
        """Show the pixels that `drawing` gives, unless the picture of the same `choices` is there already."""
        if self._wanted is None or self._wanted[0] != choices:
            self._wanted = choices, drawing
            self._settling.start()
            if self.image is None:
                self.setText("Drawing the preview…")

    def show_text(self, text: str) -> None:
        self._wanted = self.image = None
        self.setText(text)

    def _draw(self) -> None:
        """One picture is drawn at a time, and only the newest wish follows it."""
        if self._job is None and self._wanted is not None:
            self._drawn = self._wanted
            self._job = self._jobs.submit("", self._wanted[1], Queue.BROWSING, report_failure=False)
            self._job.succeeded.connect(self._arrived)
            self._job.failed.connect(self._failed)
            self._job.ended.connect(self._ended)

    def _arrived(self, pixels: NDArray[np.uint8]) -> None:
        if self._drawn is self._wanted:
            self.image = image_of(pixels)
            self._fit()

    def _failed(self, error: SlidelightError) -> None:
        if self._drawn is self._wanted:
            self.image = None
            cause = f"{error.path.name}: {error.cause}" if isinstance(error, FileError) else error
            self.setText(f"There is no preview. {cause}")

    def _ended(self) -> None:
        self._job = None
        if self._drawn is not self._wanted:
            self._draw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        if self.image is not None:
            ratio, mode = self.devicePixelRatio(), Qt.TransformationMode.SmoothTransformation
            pixmap = QPixmap.fromImage(self.image.scaled(self.size() * ratio, Qt.AspectRatioMode.KeepAspectRatio, mode))
            pixmap.setDevicePixelRatio(ratio)
            self.setPixmap(pixmap)
