"""More models on the open slide, as layers from the library. Each has its own call, and none is signed off."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QMenu

from slidelight.core.errors import UsageError
from slidelight.reviews.marks import Colour
from slidelight_app.jobs.queue import Queue
from slidelight_app.review.model_layers_panel import ModelLayersPanel
from slidelight_app.review.reviewed_slide import ReviewedSlide
from slidelight_app.review.shown import OpenModel
from slidelight_app.ui import choosers
from slidelight_app.ui.settings import settings
from slidelight_app.ui.widgets import plain_caption
from slidelight_app.viewer.coloured_layer import paint_keys

if TYPE_CHECKING:
    from slidelight.training.model_library import LibraryModel
    from slidelight_app.review.page import ReviewPage

T = TypeVar("T")
SETTING = "model_layers"
COLOURS: tuple[Colour, ...] = ((0, 90, 255), (230, 20, 20), (0, 215, 255), (0, 110, 40), (30, 30, 30), (150, 90, 0))
"""They stand out from the stain, and from the main heatmap's green and yellow."""


@dataclass(eq=False)
class ModelLayer:
    model: OpenModel
    colour: Colour
    is_shown: bool = True
    slide: ReviewedSlide | None = None
    """The open slide with this model. None while this is the main model."""


class ModelLayers(QObject):
    def __init__(self, page: "ReviewPage") -> None:
        super().__init__(page)
        self._page, self.layers = page, list[ModelLayer]()
        self.panel, self.menu = ModelLayersPanel(self.set_shown, self.remove, self.choose), QMenu(page)
        self._built_for: object = None
        page.presented.connect(self._follow)
        page.sidebar.prediction.items.addWidget(self.panel)
        page.panes.main.decorations.append(partial(paint_keys, page.panes.main))
        with suppress(ValueError, TypeError):  # Settings can be edited by hand.
            if kept := dict(json.loads(str(settings().value(SETTING, "[]")))):
                self._in_background(partial(_restored, kept), self._restore)

    def choose(self) -> None:
        """Offer the library's models by name."""
        self._in_background(_library, self._offer)

    def add(self, path: Path) -> None:
        """A model that is not in the library is copied there, so that the layer outlives its file."""
        self._in_background(partial(_kept, path), self._add)

    def remove(self, layer: ModelLayer) -> None:
        self.layers.remove(layer)
        self._changed()

    def set_shown(self, layer: ModelLayer, is_shown: bool) -> None:
        layer.is_shown = is_shown
        self._changed()

    def _in_background(self, read: Callable[[], T], then: Callable[[T], object]) -> None:
        self._page.jobs.submit("", lambda *_: read(), Queue.BROWSING).succeeded.connect(then)

    def _offer(self, entries: "list[LibraryModel]") -> None:
        from slidelight.models.file import MODEL_SUFFIX

        main = self._page.worklist.model
        taken = {own.model.identity for own in (main, *(layer.model for layer in self.layers)) if own}
        self.menu.clear()
        for entry in sorted(entries, key=lambda own: own.name.casefold()):
            command = self.menu.addAction(plain_caption(entry.name), partial(self.add, entry.path))
            command.setEnabled(entry.identity not in taken and entry.card.recipe is not None)
        self.menu.addSeparator()
        browse = partial(choosers.open_file, self._page, "Add a model as a layer", "Models", [MODEL_SUFFIX], self.add)
        self.menu.addAction("From a file…", browse)
        self.menu.popup(QCursor.pos())

    def _restore(self, models: list[tuple[OpenModel, bool]]) -> None:
        for model, is_shown in models:
            self._add(model, is_shown)

    def _add(self, model: OpenModel, is_shown: bool = True) -> None:
        if all(layer.model.model.identity != model.model.identity for layer in self.layers):
            free = [own for own in COLOURS if all(layer.colour != own for layer in self.layers)]
            if not free:
                raise UsageError(f"A slide shows at most {len(COLOURS)} layers. Remove one first.")
            self.layers.append(ModelLayer(model, free[0], is_shown))
            self._changed()

    def _changed(self) -> None:
        settings().setValue(SETTING, json.dumps([(own.model.model.identity, own.is_shown) for own in self.layers]))
        self._page.present()

    def _follow(self) -> None:
        page, slide, main = self._page, self._page.slide, self._page.worklist.model
        if (wanted := (slide, main, [(layer, layer.is_shown) for layer in self.layers])) != self._built_for:
            self._built_for = wanted
            for layer in self.layers:
                if slide is None or (main and main.model.identity == layer.model.model.identity):
                    layer.slide = None
                elif layer.slide is None or layer.slide.main is not slide:
                    layer.slide = ReviewedSlide(slide.source, layer.model, None, page.session, main=slide)
                    layer.slide.changed.connect(page.present)
            page.analyser.watch_layers([layer.slide for layer in self.layers if layer.slide])
            if slide is not None:
                slide.model_layers = [(own.slide, own.colour) for own in self.layers if own.slide and own.is_shown]
                slide.changed.emit()
        listed = [] if page.teaching.is_on else [layer for layer in self.layers if layer.slide]
        self.panel.present(listed)


def _library() -> "list[LibraryModel]":
    from slidelight.training.model_library import list_models

    return list_models()[0]


def _opened(entry: "LibraryModel") -> OpenModel:
    from slidelight.models.file import load_model

    model = load_model(entry.path)
    assert model.identity  # Hashed here, off the window's thread.
    return OpenModel(entry.path, model)


def _kept(path: Path) -> OpenModel:
    from slidelight.training.model_library import add_model

    return _opened(add_model(path))


def _restored(kept: dict[str, bool]) -> list[tuple[OpenModel, bool]]:
    """Layers are kept by identity, so they outlive a new name."""
    entries = {entry.identity: entry for entry in _library()}
    return [(_opened(entries[identity]), bool(is_shown)) for identity, is_shown in kept.items() if identity in entries]
