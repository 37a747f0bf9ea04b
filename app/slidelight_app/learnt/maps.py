"""The map of tiles beside the map of slides, in one choice of colours."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from slidelight.learnt.colouring import LABEL, PREDICTION, SITE, Colouring, choices, colourings
from slidelight.learnt.exploration import Cutout, Exploration, Map
from slidelight.learnt.notes import ABOUT_MAPS
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.learnt.key import Key
from slidelight_app.learnt.scatter import PICTURE_PX, Card, Scatter
from slidelight_app.learnt.wording import as_text, slide_lines, tile_lines
from slidelight_app.ui.fields import Choice
from slidelight_app.ui.parts import ElidedLabel
from slidelight_app.ui.widgets import GAP, MARGIN, column, label, row, show_text


class MapCard(QFrame):
    def __init__(self, noun: str, card_for: Callable[[int], Card]) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._noun, self._size, self._title = noun, label(role="muted"), ElidedLabel(role="muted")
        self.scatter, self.key = Scatter(f"Map of {noun}s", card_for), Key(f"Key to the map of {noun}s")
        self.remark = label(role="muted", wrap=True)
        self.remark.setMinimumWidth(1)
        heading = row(label(f"{noun.capitalize()}s", "heading"), None, self._size)
        parts = heading, self.scatter, self._title, self.key, self.remark
        self.setLayout(column(*parts, margin=MARGIN, gap=GAP // 2, grow=1))

    def present(self, laid: Map, size: str) -> None:
        self._laid = laid
        self.scatter.show_points(laid.points)
        self._size.setText(size)
        for part in (self._size, self._title, self.key, self.remark):
            part.setVisible(bool(len(laid.points)))

    def colour_by(self, colouring: Colouring) -> None:
        self.scatter.colour_by(colouring)
        self.key.present(colouring)
        self._title.setText(colouring.title)
        show_text(self.remark, colouring.remark(self._laid, self._noun))


class Maps(QWidget):
    tile_chosen, slide_chosen = Signal(object), Signal(object)
    """With an ExploredTile, and with an ExploredSlide."""

    def __init__(self, pictures: Pictures) -> None:
        super().__init__()
        self._found: Exploration
        self._pictures, self._values = pictures, tuple[str, ...]()
        self.by = Choice[str]({}, "Colour by")
        self.by.setMinimumWidth(170)
        self.tiles, self.slides = MapCard("tile", self._tile_card), MapCard("slide", self._slide_card)
        self._cards = self.tiles, self.slides
        both = row(*self._cards, gap=MARGIN)
        for place, card in enumerate(self._cards):
            both.setStretch(place, 1)
            card.key.picked.connect(self._pick_out)
            pictures.arrived.connect(card.scatter.update)
        about = label(ABOUT_MAPS, "muted", wrap=True)
        self.setLayout(column(row(label("Colour by"), self.by, about, grow=2), both, grow=1))
        self.by.activated.connect(self._colour)
        self.tiles.scatter.chosen.connect(lambda point: self.tile_chosen.emit(self._found.tiles[point]))
        self.slides.scatter.chosen.connect(lambda point: self.slide_chosen.emit(self._found.slides[point]))
        self.tiles.scatter.hovered.connect(self._ring_slide)
        self.slides.scatter.hovered.connect(self._ring_tiles)

    def present(self, found: Exploration, placeholder: str) -> None:
        self._found, is_laid = found, bool(len(found.slide_map.points))
        self.tiles.present(found.tile_map, f"a sample of {len(found.tiles):,}")
        self.slides.present(found.slide_map, found.size)
        self.by.offer({name: name for name in choices(found)})
        self.by.setEnabled(is_laid)
        self.say(placeholder)
        if is_laid:
            self._colour()

    def say(self, placeholder: str) -> None:
        for card in self._cards:
            card.scatter.placeholder = placeholder
            card.scatter.update()

    def _colour(self) -> None:
        of_tiles, of_slides = colourings(self._found, self.by.value)
        self.tiles.colour_by(of_tiles)
        self.slides.colour_by(of_slides)
        self._values = of_slides.values

    def _pick_out(self, group: str | None) -> None:
        for card in self._cards:
            card.key.pick_out(group)
            card.scatter.pick_out(group)

    def _ring_slide(self, tile: int | None) -> None:
        self.slides.scatter.ring([] if tile is None else [self._found.tiles[tile].slide])

    def _ring_tiles(self, slide: int | None) -> None:
        self.tiles.scatter.ring([point for point, tile in enumerate(self._found.tiles) if tile.slide == slide])

    def _tile_card(self, point: int) -> Card:
        tile = self._found.tiles[point]
        return self._card(tile.slide, tile_lines(self._found, tile), tile.cutout)

    def _slide_card(self, point: int) -> Card:
        slide = self._found.slides[point]
        return self._card(point, slide_lines(self._found, slide), (slide.image, None) if slide.image else None)

    def _card(self, slide: int, lines: dict[str, str], cutout: Cutout | None) -> Card:
        if self.by.value not in (LABEL, PREDICTION, SITE):
            lines |= {self.by.value: self._values[slide]}
        picture = cutout and self._pictures.get(cutout[0], round(PICTURE_PX * self.devicePixelRatio()), cutout[1])
        return Card([self._found.slides[slide].name, *as_text(lines)], cutout is not None, picture)
