"""The strip below the slide that lists what to look at next."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDockWidget

from slidelight.core.text import counted
from slidelight.updating.suggestions import label_doubt
from slidelight.workflows.suggest import Suggestions
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.train.gallery import GalleryItem, SlideGallery
from slidelight_app.ui.parts import ElidedLabel
from slidelight_app.ui.widgets import GAP, MARGIN, action, button, frame, label, leave_focus, row, tool_button

TITLE = "What to look at next"
MOST_SLIDES = 50


class NextStrip(QDockWidget):
    chosen = Signal(object)
    """With a GalleryItem."""
    update_wanted = Signal()

    def __init__(self, pictures: Pictures) -> None:
        super().__init__(TITLE)
        self.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        self.note = ElidedLabel(role="muted")
        close = action(self, "Close", self.close_strip, icon_name="close")
        heading = row(label(TITLE, "heading"), self.note, button("Update the model", self.update_wanted.emit), grow=1)
        heading.addWidget(tool_button(close))
        heading.setContentsMargins(MARGIN, GAP // 2, GAP, 0)
        self.setTitleBarWidget(frame(heading, "panel"))
        self.gallery = gallery = SlideGallery(pictures, TITLE, note_lines=1, width=168)
        gallery.setWrapping(False)
        gallery.setFixedHeight(gallery.cell.height() + MARGIN + GAP)
        gallery.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        gallery.clicked.connect(lambda index: self.chosen.emit(gallery.items[index.row()]))
        gallery.activated.connect(lambda index: self.chosen.emit(gallery.items[index.row()]))
        self.setWidget(frame(row(gallery, margin=GAP // 2), "panel"))
        self.is_wanted = False
        leave_focus(self)

    def close_strip(self) -> None:
        self.is_wanted = False
        self.gallery.show_items([])
        self.hide()

    def wait(self) -> None:
        self.is_wanted, self.gallery.placeholder = True, "Ranking the slides…"
        self.note.clear()
        self.gallery.show_items([])
        self.show()

    def present(self, found: Suggestions, unanalysed: int) -> None:
        """Each slide's chief doubt comes before any slide's other doubtful regions."""
        if not self.is_wanted:
            return
        slides = found.slides[:MOST_SLIDES]
        items = [
            GalleryItem(own.source, (own.reason,), region=own.chief_spot.region if own.chief_spot else None)
            for own in slides
        ]
        items += [
            GalleryItem(slide.source, ("Check its training label",), label_doubt(slide).capitalize(), flagged=True)
            for slide in found.doubtful_labels
        ]
        items += [
            GalleryItem(own.source, (spot.reason,), region=spot.region)
            for own in slides
            for spot in own.spots
            if spot is not own.chief_spot
        ]
        self.gallery.placeholder = "The model is in doubt about nothing that you have not answered."
        self.gallery.show_items(items)
        waiting = f" Not analysed yet: {counted(unanalysed, 'slide')}." if unanalysed else ""
        self.note.setText(f"Sign these off, or mark their tissue: the first ones teach the most.{waiting}")
