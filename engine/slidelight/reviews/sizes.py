"""The size of a slide's largest deposit, the share of its tissue that is involved, and the bands that sizes fall in."""

import json
import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import pairwise
from pathlib import Path

import numpy as np
import shapely

from slidelight.core.errors import UsageError
from slidelight.core.files import replacing
from slidelight.core.home import data_folder, data_root
from slidelight.core.numbers import number_in
from slidelight.results.regions import suspicious_regions
from slidelight.results.result import Result
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question

BANDS_VERSION = 1
BANDS_FILE = f"size-bands-{BANDS_VERSION}.json"
LONGEST_MM = 200
"""No glass slide holds more, so a larger number was meant in another unit."""
DECIMALS = 3
"""Lengths are kept to the micron, and banded as kept."""
SAMPLED_POINTS = 20_000


class Quantity(StrEnum):
    LARGEST = "largest_mm"
    SHARE = "involved_share"


class Origin(StrEnum):
    CONFIRMED = "confirmed"
    """The model's figure, which the reviewer confirmed."""
    MEASURED = "measured"
    """From the reviewer's ruler or outlines."""
    ENTERED = "entered"


@dataclass(frozen=True)
class Size:
    """A figure that a reviewer gave for a slide. A later one takes its place."""

    quantity: Quantity
    value: float | None
    """None takes the last one back."""
    origin: Origin
    reviewer: str
    time: datetime
    blinded: bool = False
    question: Question | None = None

    def __post_init__(self) -> None:
        if self.value is not None and self.quantity == Quantity.SHARE and not 0 < self.value <= 1:
            raise UsageError("The share of tissue involved is above 0%, and at most 100%.")
        if self.value is not None and self.quantity == Quantity.LARGEST:
            if not 10**-DECIMALS <= self.value <= LONGEST_MM:
                raise UsageError(f"A deposit's size is in millimetres, from {10**-DECIMALS} to {LONGEST_MM}.")
            object.__setattr__(self, "value", round(self.value, DECIMALS))


def present_sizes(history: Iterable[Size], question: Question | None) -> tuple[Size, ...]:
    """Return each reviewer's last figure for each quantity on a question, the latest last."""
    last: dict[tuple[str, Quantity], Size] = {}
    for size in history:
        if question is None or size.question is None or question.covers(size.question):
            last.pop((size.reviewer, size.quantity), None)
            last[size.reviewer, size.quantity] = size
    return tuple(size for size in last.values() if size.value is not None)


@dataclass(frozen=True)
class ModelSizes:
    """The model's estimates for the class that it calls. They are never a reviewer's figures."""

    largest_mm: float | None = None
    involved_share: float | None = None

    @classmethod
    def of(cls, result: Result | None) -> "ModelSizes":
        """There are none for a negative slide, or where the call rests on no region."""
        if result is None or not result.is_finding or result.prediction not in result.classes:
            return cls()
        regions = suspicious_regions(result, result.prediction)
        if not (lengths := [region.length_mm for region in regions if region.length_mm]):
            return cls()
        area, tissue = sum(region.area_mm2 or 0 for region in regions), analysed_mm2(result)
        return cls(round(max(lengths), DECIMALS), share_of(area, tissue) if tissue else None)


NO_SIZES = ModelSizes()


def share_of(area: float, tissue: float) -> float:
    return float(f"{min(1.0, area / tissue):.4g}")


def counted_tissue(tissue: shapely.Geometry, marks: Sequence[Mark]) -> shapely.Geometry:
    """Return the tissue that counts: that which outlines leave to be analysed, so no control."""
    for use, combine in (
        (Use.INCLUDE, shapely.union),
        (Use.ONLY, shapely.intersection),
        (Use.EXCLUDE, shapely.difference),
    ):
        if shapes := [shapely.make_valid(mark.outline.shape) for mark in marks if mark.use == use]:
            tissue = combine(tissue, shapely.union_all(shapes))
    return tissue


def analysed_mm2(result: Result) -> float | None:
    """Return the area of the tissue in a result's tiles, from a grid of points in each."""
    if result.coords is None or not (result.side_px and result.slide_mpp):
        return None
    share = 1.0
    if result.tissue is not None:
        across = min(8, max(1, math.isqrt(SAMPLED_POINTS // len(result.coords))))
        offsets = (np.indices((across, across)).reshape(2, -1).T + 0.5) * result.side_px / across
        shapely.prepare(result.tissue)
        share = float(shapely.contains_xy(result.tissue, (result.coords[:, None] + offsets).reshape(-1, 2)).mean())
    return share * len(result.coords) * (result.side_px * result.slide_mpp / 1000) ** 2


@dataclass(frozen=True)
class Bands:
    """Ranges of size, such as "over 0.2 to 2 mm". A size that lies on a limit is in the band below it."""

    limits_mm: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if not all(10**-DECIMALS <= limit <= LONGEST_MM for limit in self.limits_mm):
            raise UsageError(f"The limits of size bands are in millimetres, from {10**-DECIMALS} to {LONGEST_MM}.")
        object.__setattr__(self, "limits_mm", tuple(sorted({round(limit, DECIMALS) for limit in self.limits_mm})))

    @classmethod
    def parse(cls, text: str) -> "Bands":
        """Read a preset's name, or limits such as `0.2,2` or, with decimal commas, `0,2; 2`."""
        if (name := text.strip().casefold()) in PRESETS:
            return PRESETS[name]
        if re.fullmatch(r"[1-9]\d*,\d+", name):
            raise UsageError(f"Write {name.replace(',', '.')} for one limit, or {name.replace(',', ';')} for two.")
        parts = re.split(r",?[;\s]+", name.replace("mm", " "))
        lists = (part.split(",") if "." in part or part.count(",") > 1 else [part] for part in parts)
        limits = [number_in(part) for one in lists for part in one if part]
        if None in limits:
            raise UsageError(f"Size bands are {', '.join(PRESETS)}, or limits in mm such as 0.2,2.")
        return cls(tuple(limit for limit in limits if limit is not None))

    def __str__(self) -> str:
        return "; ".join(f"{limit:g}" for limit in self.limits_mm)

    def index_of(self, mm: float) -> int:
        return bisect_left(self.limits_mm, round(mm, DECIMALS))

    @property
    def names(self) -> list[str]:
        if not (limits := [f"{limit:g}" for limit in self.limits_mm]):
            return [""]
        between = [f"over {low} to {high} mm" for low, high in pairwise(limits)]
        return [f"{limits[0]} mm or less", *between, f"over {limits[-1]} mm"]

    def name_of(self, mm: float) -> str:
        return self.names[self.index_of(mm)]

    def length_text(self, mm: float) -> str:
        """Return a length to three figures, as a ruler shows it, unless that would move 2.004 mm to another band."""
        shown = round(float(f"{mm:.3g}"), DECIMALS)
        return f"{shown if self.index_of(shown) == self.index_of(mm) else round(mm, DECIMALS):g} mm"


LYMPH_NODES = Bands((0.2, 2.0))
PRESETS = {"none": Bands(), "lymph-nodes": LYMPH_NODES}


def share_text(share: float) -> str:
    """Return a percentage that is 0% or 100% only if the share is."""
    if 0 < share < 0.001 or 0.995 <= share < 1:
        return "under 0.1%" if share < 0.5 else "over 99%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def saved_bands() -> Bands:
    """Return the user's setting. With none, or a damaged one, sizes are given with no band."""
    with suppress(OSError, ValueError, KeyError, TypeError, UsageError):
        limits = json.loads((data_root() / "settings" / BANDS_FILE).read_text(encoding="utf-8"))["limits_mm"]
        return Bands(tuple(limits))
    return Bands()


def save_bands(bands: Bands) -> Path:
    with replacing(path := data_folder("settings") / BANDS_FILE, private=True) as draft:
        draft.write_text(json.dumps({"limits_mm": bands.limits_mm}), encoding="utf-8")
    return path
