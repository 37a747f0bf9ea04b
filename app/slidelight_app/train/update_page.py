"""A model's new version beside the old one. It is only offered."""

from dataclasses import dataclass

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHeaderView

from slidelight.training.model_library import LibraryModel
from slidelight.training.scored_slides import ScoredSlide
from slidelight.workflows.update import ModelUpdate
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.train.gallery import GalleryItem, SlideGallery
from slidelight_app.train.result_page import ResultPage
from slidelight_app.ui.parts import TextTable, card
from slidelight_app.ui.theme import colour
from slidelight_app.ui.widgets import GAP, MARGIN, button, column, frame, label, row


@dataclass(frozen=True)
class Updated:
    old: LibraryModel
    new: LibraryModel
    update: ModelUpdate


class UpdatePage(ResultPage):
    use_wanted, old_wanted, figures_wanted = Signal(), Signal(), Signal()
    opened = Signal(object)
    """With a Source to look at."""

    def __init__(self, pictures: Pictures, updated: Updated) -> None:
        self.updated, done, compared = updated, updated.update, updated.update.side_by_side
        self.table = TextTable("The two versions")
        self.fixed, self.spoilt = (
            SlideGallery(pictures, title, note_lines=2, width=144)
            for title in ("Now called rightly", "Now called wrongly")
        )
        words = label(compared.headline, "heading", wrap=True), label(compared.how, "muted", wrap=True)
        figures = frame(column(*words, self.table, margin=MARGIN, gap=GAP), "card")
        changes = row(*(card(own.accessibleName(), own) for own in (self.fixed, self.spoilt)), gap=MARGIN)
        super().__init__(frame(column(figures, shown := frame(changes), None, gap=MARGIN)))
        shown.setVisible(any(compared.changed(for_the_better=better) for better in (True, False)))
        self._fill_table()
        for gallery, better in ((self.fixed, True), (self.spoilt, False)):
            gallery.placeholder = "No slide."
            gallery.setWrapping(False)
            gallery.setFixedHeight(gallery.cell.height() + 2 * MARGIN)
            gallery.show_items([_item(slide) for slide in compared.changed(for_the_better=better)])
            gallery.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
            gallery.clicked.connect(lambda index, own=gallery: self.opened.emit(own.items[index.row()].source))
        self.buttons.addWidget(button("Its own figures", self.figures_wanted.emit))
        self.buttons.addWidget(button("Review with the old version", self.old_wanted.emit))
        tip = f"“{updated.old.name}” stays as it is"
        is_advised = not compared.is_worse_somewhere
        self.buttons.addWidget(button("Review with the new version", self.use_wanted.emit, primary=is_advised, tip=tip))
        warnings = [*(own.message for own in done.problems), *map(str, done.failures), *done.model.card.warnings]
        self.show_words(updated.new.name, str(done.lineage), compared.taken_in, warnings)

    def _fill_table(self) -> None:
        table, compared = self.table, self.updated.update.side_by_side
        version = self.updated.update.lineage.version
        table.fill(["", f"Old (version {version - 1})", f"New (version {version})"], compared.rows())
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        table.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        table.setFixedHeight(table.horizontalHeader().sizeHint().height() + table.verticalHeader().length() + GAP)
        table.setVisible(bool(table.rowCount()))
        for number, own in enumerate(compared.errors):
            if own.new != own.old and (cell := table.item(number, 2)):
                cell.setText(f"{cell.text()}  ({'better' if own.new < own.old else 'worse'})")
                cell.setForeground(colour("good" if own.new < own.old else "warning"))


def _item(slide: ScoredSlide) -> GalleryItem:
    return GalleryItem(slide.source, (f"labelled {slide.label}", f"now called {slide.prediction}"))
