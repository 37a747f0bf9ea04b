"""Where the review was left, so that the window reopens there."""

import json
import math
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from slidelight.bags.sources import Source
from slidelight.core.files import replacing
from slidelight.core.home import data_folder
from slidelight.results.heatmap import Layer
from slidelight.results.overlay import Overlay, Style
from slidelight.slides.formats import slide_name
from slidelight_app.review.entries import FILTERS, GROUPINGS, SORTS, Arrangement
from slidelight_app.review.page import ReviewPage
from slidelight_app.ui.remembering import is_remembered
from slidelight_app.viewer.camera import Camera

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Position:
    model: Path | None
    sources: list[Source]
    current: Path | None
    camera: Camera | None
    overlay: Overlay
    arrangement: Arrangement

    @classmethod
    def of(cls, page: ReviewPage) -> "Position":
        worklist, canvas = page.worklist, page.panes.main
        return cls(
            worklist.model.path if worklist.model else None,
            [entry.source for entry in worklist.entries.values() if not entry.is_copying],
            worklist.current.source.path if worklist.current else None,
            None if canvas.keeps_fitted else canvas.destination,
            page.sidebar.display.overlay,
            worklist.arrangement,
        )

    def restore(self, page: ReviewPage) -> None:
        if not is_remembered("display"):  # Earlier versions kept the display's settings only here.
            page.sidebar.display.set_overlay(self.overlay)
        page.worklist.arrange(self.arrangement)
        entries = page.worklist.add(self.sources)
        page.open_entry(next((entry for entry in entries if entry.source.path == self.current), None), self.camera)

    def restore_order(self, page: ReviewPage) -> None:
        """Sort and group a new worklist like the last. Its filter could hide the new slides."""
        page.worklist.arrange(Arrangement(sort=self.arrangement.sort, grouping=self.arrangement.grouping))


def save_position(position: Position) -> None:
    values = {
        "model": position.model,
        "sources": [(source.name, source.path, source.kind) for source in position.sources],
        "current": position.current,
        "camera": position.camera and asdict(position.camera),
        "overlay": asdict(position.overlay),
        "arrangement": [position.arrangement.filter, position.arrangement.sort, position.arrangement.grouping],
    }
    with replacing(_path(), private=True) as draft:
        draft.write_text(json.dumps(values, default=str), encoding="utf-8")


def saved_position() -> Position | None:
    """Return None where there is none, or a damaged one: the window then starts empty, and no review is lost."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        values = json.loads(_path().read_text(encoding="utf-8-sig"), parse_constant=int)  # That refuses NaN.
        overlay, (filtered, sort, grouping) = values["overlay"], values["arrangement"]
        opacity = min(max(float(overlay["opacity"]), 0.0), 1.0)
        if filtered in FILTERS and sort in SORTS and grouping in GROUPINGS:
            return Position(
                Path(values["model"]) if values["model"] else None,
                _without_folders([Source(str(name), Path(path), kind) for name, path, kind in values["sources"]]),
                values["current"] and Path(values["current"]),
                _camera(values["camera"] or {}),
                Overlay(Layer(overlay["layer"]), None, opacity, 0.0, Style(overlay["style"])),
                Arrangement("", filtered, sort, grouping),
            )
    return None


def _without_folders(sources: list[Source]) -> list[Source]:
    """Version 0.1 told a namesake apart by its folder and extension. The worklist numbers it instead."""
    namesakes = Counter((source.path.parent, source.path.stem) for source in sources)
    return [
        replace(source, name=slide_name(source.path))
        if source.kind != "patches"
        and source.name.endswith(f"/{source.path.name}")
        and namesakes[source.path.parent, source.path.stem] == 1  # Or else the extension is what tells them apart.
        else source
        for source in sources
    ]


def _camera(values: dict[str, float]) -> Camera | None:
    numbers: dict[str, Any] = {name: float(value) for name, value in values.items()}
    return Camera(**numbers) if numbers.get("zoom", 0) > 0 and all(map(math.isfinite, numbers.values())) else None


def _path() -> Path:
    """Each version of the format has its own file, so that a newer one is never read or replaced."""
    return data_folder("settings") / f"place-{FORMAT_VERSION}.json"
