"""One slide with one model, as a pane shows it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor

from slidelight.bags.sources import Source
from slidelight.core.errors import FileError, SlidelightError
from slidelight.results.heatmap import Heatmap, Layer, heatmap_of
from slidelight.results.overlay import Overlay, Style
from slidelight.results.regions import SuspiciousRegion
from slidelight.results.result import Result
from slidelight.reviews.marks import Colour
from slidelight.reviews.sign_offs import SignOffs
from slidelight.slides.info import SlideInfo
from slidelight.viewing.display import REPLACED
from slidelight.viewing.live_heatmap import PartialHeatmap
from slidelight.workflows.review import Analysis, SlideRecord
from slidelight_app.review.session import ReviewSession
from slidelight_app.review.shown import OpenModel
from slidelight_app.viewer.coloured_layer import ColouredLayer
from slidelight_app.viewer.heatmap_layer import HeatmapLayer
from slidelight_app.viewer.reader import SlideTiles

if TYPE_CHECKING:
    from slidelight.viewing.class_map import ClassMap

PENDING_TINT, FAINT_PENDING_TINT = QColor(90, 100, 120, 110), QColor(90, 100, 120, 40)
CLASS_OPACITY, LAYER_FILL = 0.5, 0.2
"""Shares of the heatmap's opacity, so that the tissue shows through a map that covers it all, or through several."""


class ReviewedSlide(QObject):
    changed = Signal()

    def __init__(
        self,
        source: Source,
        model: OpenModel | None,
        tiles: SlideTiles | None,
        session: ReviewSession,
        main: "ReviewedSlide | None" = None,
    ) -> None:
        """A layer has a `main`: the same slide with the model whose question is signed off."""
        super().__init__()
        self.source, self.model, self.tiles, self._session = source, model, tiles, session
        self.record: SlideRecord | None = None
        self.unreadable: SlidelightError | None = None
        self.main = main
        self.model_layers: list[tuple[ReviewedSlide, Colour]] = []
        """Those that are shown."""
        self.class_map: ClassMap | None = None
        """While a new model is being taught."""
        self.class_colours: dict[str, Colour] = {}
        self.scan_maps: dict[Layer, Heatmap] = {}
        """Found with no model."""
        self.likeness: Heatmap | None = None
        self.likeness_pending: Heatmap | None = None
        self.start_over()
        if tiles is not None:
            tiles.opened.connect(self.changed)
            tiles.failed.connect(self._cannot_be_read)

    def start_over(self) -> None:
        """Forget the analysis, since the model or the outlines that limit it are different."""
        self.analysis: Analysis | None = None
        self._joined: tuple[Result, Mapping[str, str], Result] | None = None
        self.partial: PartialHeatmap | None = None
        self.error: SlidelightError | None = None
        self.is_waiting = False
        """No result is kept, and one is wanted."""
        self.is_stopped = False
        self.shows_unfamiliar = False
        """The reviewer has asked for the scores, although the slide is unlike the training slides."""
        self.refined: list[dict[str | None, Heatmap]] = []
        self._heatmaps: dict[tuple[Layer, str | None], Heatmap | None] = {}

    def accepts(self, fingerprint: str) -> bool:
        """Whether news of this content is about the slide on screen. If not, the file was replaced: stop showing it."""
        if self.fingerprint not in (None, fingerprint):
            if self.tiles is not None:
                self.tiles.close()
            self.start_over()
            self._cannot_be_read(FileError(self.source.path, REPLACED))
        return self.fingerprint in (None, fingerprint)

    @property
    def info(self) -> SlideInfo | None:
        return self.tiles.info if self.tiles and not self.unreadable else None

    @property
    def fingerprint(self) -> str | None:
        return self.record.fingerprint if self.record else None

    @property
    def is_blinded(self) -> bool:
        is_hidden = self.main is not None and self.main.is_blinded
        return is_hidden or self._session.hides_model(self.fingerprint, self.model)

    @property
    def result(self) -> Result | None:
        """The result with its patient's clinical details, if the reviewer may see it."""
        if self.analysis is None or self.is_blinded or self.unreadable:
            return None
        image, cells = self.analysis.result, self.cells
        if not (cells and self.model and self.model.model.card.clinical):
            return image
        if self._joined is None or self._joined[0] is not image or self._joined[1] != cells:
            self._joined = image, cells, image.answering(self.model.model.card.with_covariates(image, cells))
        return self._joined[2]

    @property
    def cells(self) -> Mapping[str, str]:
        return self._session.details.cells(self.source)

    @property
    def sign_offs(self) -> SignOffs:
        """The decisions that the reviewer may see, as they stand beside this model's prediction."""
        found = self._session.sign_offs(self.fingerprint, self.model)
        return found.beside(self.model.model.identity, self.result) if self.model else found

    def mapped_class(self, overlay: Overlay) -> str | None:
        """None with no result, and for both sides of a diverging map."""
        if (result := self.result) is None:
            return None
        if overlay.class_name in result.classes:
            return overlay.class_name
        return None if result.quantity else result.mapped_classes[0]

    def shown_as(self, overlay: Overlay) -> Overlay:
        return replace(overlay, class_name=self.mapped_class(overlay), show_unfamiliar=self.shows_unfamiliar)

    @property
    def hides_findings(self) -> bool:
        return self.result is not None and not self.shown_as(Overlay()).shows_findings(self.result)

    @property
    def provisional(self) -> PartialHeatmap | None:
        """The analysis so far, if the reviewer may see it. Even the order of the work shows what is suspicious."""
        return None if self.is_blinded or self.unreadable else self.partial

    def regions(self, overlay: Overlay) -> list[SuspiciousRegion]:
        if self.provisional is not None:
            return self.provisional.regions
        is_shown = self.result is not None and not self.hides_findings
        return self.analysis.regions.get(self.mapped_class(overlay), []) if self.analysis and is_shown else []

    def layers(self, overlay: Overlay) -> list[HeatmapLayer]:
        """Return what to draw over the slide. While blinded, that is only what says nothing of the prediction."""
        if self.likeness is not None:
            return [HeatmapLayer(self.likeness, overlay), *_veil(self.likeness_pending, FAINT_PENDING_TINT)]
        if self.class_map is not None and overlay.layer not in (Layer.QUALITY, Layer.TISSUE):
            return self._class_layers(self.class_map, overlay)
        others = (
            [] if self.unreadable else [own for slide, rgb in self.model_layers for own in slide.as_layer(overlay, rgb)]
        )
        return self._own_layers(overlay) + others

    def as_layer(self, overlay: Overlay, colour: Colour) -> list[HeatmapLayer]:
        """Return this model's suspicious tissue in one colour, if it is finished and may be shown."""
        if self.model is None or self.result is None or self.hides_findings:
            return []
        plain = Overlay(class_name=self.result.mapped_classes[0], opacity=overlay.opacity, style=overlay.style)
        title = f"{self.model.name}: {self.mapped_class(plain)}"
        return [
            ColouredLayer(replace(own.heatmap, title=title), plain, tint=QColor(*colour), most_fill=LAYER_FILL)
            for own in self._own_layers(plain)
        ]

    def _class_layers(self, found: "ClassMap", overlay: Overlay) -> list[HeatmapLayer]:
        plain = Overlay(opacity=CLASS_OPACITY * overlay.opacity, style=overlay.style)
        layers = [
            ColouredLayer(
                replace(heatmap, title=f"{name} · {found.shares[name]:.0%}"),
                plain,
                tint=QColor(*self.class_colours[name]),
            )
            for name, heatmap in found.maps.items()
        ]
        return [*layers, *_veil(found.pending, FAINT_PENDING_TINT)]

    def _own_layers(self, overlay: Overlay) -> list[HeatmapLayer]:
        if self.provisional is not None:
            done = self.provisional.done
            return ([HeatmapLayer(done, overlay)] if done else []) + _veil(self.provisional.pending)
        if self.result is None and (scanned := self.scan_maps.get(overlay.layer)):
            return [HeatmapLayer(scanned, replace(overlay, threshold=0.0))]
        if (result := self.result) is None:
            return []
        name, overlay = self.mapped_class(overlay), self.shown_as(overlay).for_result(result)
        if (key := (overlay.layer, name)) not in self._heatmaps:
            self._heatmaps[key] = heatmap_of(result, *key, self.analysis.regions.get(name) if self.analysis else None)
        if (heatmap := self._heatmaps[key]) is None:
            return []
        if not heatmap.ticks:
            overlay = replace(overlay, threshold=0.0)
        insets = tuple(maps[name] for maps in self.refined) if overlay.layer == Layer.PROBABILITY else ()
        return [HeatmapLayer(heatmap, overlay, insets)]

    def _cannot_be_read(self, error: SlidelightError) -> None:
        self.unreadable = error
        self.changed.emit()


def _veil(pending: Heatmap | None, tint: QColor = PENDING_TINT) -> list[HeatmapLayer]:
    return [HeatmapLayer(pending, Overlay(style=Style.TILED), tint=tint)] if pending else []
