"""What was found across a cohort. It names slides, and is small enough to pass between processes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import Sample, label_key
from slidelight.core.errors import FileError
from slidelight.core.geometry import Floats, Indices, Pixels, Region
from slidelight.core.text import counted
from slidelight.results.result import score_text
from slidelight.tasks.kinds import AnyTask
from slidelight.tasks.prediction import Prediction

Cutout = tuple[Source, Region | None]
"""An image file and the part of it to show, or None for all of it."""


@dataclass(frozen=True)
class ExploredSlide:
    sample: Sample
    fold: int | None = None
    """The network, from 0, that scores it, having never learnt from it or its patient. With None, they all do."""
    is_learnt: bool = False
    """The networks that score it have learnt its label."""
    prediction: Prediction | None = None
    image: Source | None = None
    """Its pixels, where they can be found."""

    @property
    def name(self) -> str:
        return self.sample.source.name

    @property
    def patient_key(self) -> str:
        """A slide whose patient is not known stands for itself."""
        return label_key(self.sample.patient or f"/{self.name}")

    def plain(self) -> dict[str, Any]:
        sample, fold = self.sample, None if self.fold is None else self.fold + 1
        facts = {"slide": self.name, "patient": sample.patient, "site": sample.site, "label": sample.label}
        return facts | {"fold": fold, "learnt": self.is_learnt}


@dataclass(frozen=True)
class ExploredTile:
    slide: int
    """Its slide's position among the exploration's."""
    row: int
    """Its position in the slide's features."""
    region: Region | None
    scores: tuple[float, ...]
    """For each answer, as on the heatmap."""
    cutout: Cutout | None = None
    """Where its picture is."""
    pixels: Pixels | None = field(default=None, compare=False, repr=False)
    """Read only for the strongest tiles."""


@dataclass(frozen=True)
class Map:
    """Points that lie together are alike. The axes mean nothing."""

    points: Floats = field(default_factory=lambda: np.empty((0, 2), np.float32))
    """[points, 2], from 0 to 1."""
    patients: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    """A number for each point's."""
    nearest: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    """For each point, the most alike of another patient, or -1. It is found from the features, and not on the map."""


@dataclass(frozen=True, repr=False)
class Exploration:
    task: AnyTask
    slides: tuple[ExploredSlide, ...]
    strongest: dict[str, tuple[ExploredTile, ...]]
    """For each answer, the strongest first."""
    tiles: tuple[ExploredTile, ...] = ()
    """Those on the map: a random sample of each slide, and the strongest."""
    tile_map: Map = field(default_factory=Map)
    slide_map: Map = field(default_factory=Map)
    notes: tuple[str, ...] = ()
    failures: tuple[FileError, ...] = ()
    without_features: int = 0
    """How many slides were left out because they would have to be embedded first."""

    def __repr__(self) -> str:
        return f"<Exploration of {self.task.question}: {self.size}>"

    @property
    def size(self) -> str:
        patients = {slide.patient_key for slide in self.slides if slide.sample.patient}
        known = all(slide.sample.patient for slide in self.slides)
        return counted(len(self.slides), "slide") + f" of {counted(len(patients), 'patient')}" * known

    @property
    def has_pictures(self) -> bool:
        return any(slide.image for slide in self.slides)

    def score_words(self, score: float) -> str:
        return "score " * (not self.task.quantity) + score_text(score, self.task.quantity)

    def title_of(self, answer: str) -> str:
        return f"Most like {answer}" if self.task.kind == "classification" else f"What {answer}"

    def strongest_rows(self) -> list[dict[str, Any]]:
        return [
            {"answer": answer, "rank": rank, "score": tile.scores[column], **self._place_of(tile)}
            for column, (answer, tiles) in enumerate(self.strongest.items())
            for rank, tile in enumerate(tiles, 1)
        ]

    def tile_rows(self) -> list[dict[str, Any]]:
        names = [f"score_{answer}" for answer in self.strongest]
        return [
            {"map_x": x, "map_y": y, **self._place_of(tile), **dict(zip(names, tile.scores, strict=True))}
            for tile, (x, y) in zip(self.tiles, self.tile_map.points.tolist(), strict=True)
        ]

    def slide_rows(self) -> list[dict[str, Any]]:
        def said(own: Prediction | None) -> dict[str, Any]:
            numbers = {name: own and own.numbers().get(name) for name in self.task.number_columns}
            return {"status": own and own.status.value, "prediction": own and own.prediction, **numbers}

        return [
            {"map_x": x, "map_y": y, **slide.plain(), **said(slide.prediction)}
            for slide, (x, y) in zip(self.slides, self.slide_map.points.tolist(), strict=True)
        ]

    def _place_of(self, tile: ExploredTile) -> dict[str, Any]:
        area = tile.region
        place = {"x": area and int(area.x), "y": area and int(area.y), "side": area and int(area.width)}
        return {**self.slides[tile.slide].plain(), "tile": tile.row, **place}
