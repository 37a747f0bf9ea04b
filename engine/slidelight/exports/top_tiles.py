"""A sheet of the tiles that score highest."""

from dataclasses import dataclass

import numpy as np

from slidelight.core.geometry import Region
from slidelight.exports.export_input import ExportInput
from slidelight.exports.options import UnexportableError
from slidelight.exports.page import FAINT, SMALL, Page
from slidelight.exports.rendering import Scene
from slidelight.results.heatmap import Layer
from slidelight.results.overlay import Overlay
from slidelight.results.result import Result, score_text

GAP = 6


@dataclass(frozen=True)
class Crop:
    region: Region
    title: str
    detail: str


def top_tiles(
    subject: ExportInput, overlay: Overlay, count: int, within: Region | None = None
) -> tuple[str, list[Crop]]:
    """Return what the tiles are ranked by, and the best of them: half for each side of a diverging map."""
    result, area = subject.result, subject.area(within)
    if result.coords is None or (side := result.side_px) is None:
        raise UnexportableError("its tiles have no positions, so they cannot be shown.")
    if not overlay.shows_findings(result):
        raise UnexportableError(
            "it is unlike the model's training slides, so its scores mean little. To see them anyway, show its "
            "scores in the window, or add --show-unfamiliar."
        )
    by_attention = overlay.layer == Layer.ATTENTION
    names = result.shown_classes(overlay.class_name)[: 1 if by_attention else None]
    crops: list[Crop] = []
    for share, name in enumerate(names, 1):
        attention = result.attention_for(name)
        scores = attention * len(attention) if by_attention else result.tile_scores(name)
        for index in np.lexsort((-attention, -scores)):
            x, y = result.coords[index].tolist()
            if (tile := Region(x, y, side, side)).overlaps(area):
                score = f"{scores[index]:.1f}×" if by_attention else score_text(scores[index], result.quantity)
                score = f"{name.split()[0]} {score}" if result.quantity and not by_attention else score
                crops.append(Crop(tile, f"{len(crops) + 1}.  {score}", f"x {x}, y {y}"))
            if len(crops) == count * share // len(names):
                break
    layer = Layer.ATTENTION if by_attention else Layer.PROBABILITY
    return subject.heatmap(Overlay(layer, overlay.class_name)).title, crops


def spots_heading(result: Result) -> str:
    return "Strongest spots" if result.quantity else "Most suspicious spots"


def cell_side(width: float, columns: int) -> float:
    return (width - GAP * (columns - 1)) / columns


def crop_row(page: Page, x: float, y: float, side: float, crops: list[Crop], scene: Scene, side_px: int) -> float:
    """Draw square crops next to each other, and return the `y` below their labels."""
    bottom = y
    for number, crop in enumerate(crops):
        left = x + number * (side + GAP)
        page.image(Region(left, y, side, side), scene.picture(crop.region, (side_px, side_px)))
        bottom = max(
            bottom, page.text(left, page.text(left, y + side + 2, side, crop.title, SMALL), side, crop.detail, FAINT)
        )
    return bottom
