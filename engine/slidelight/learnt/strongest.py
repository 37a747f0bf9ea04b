"""Choose the tiles that speak most for an answer, from as many patients as have any."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slidelight.core.geometry import Floats
from slidelight.learnt.exploration import ExploredTile
from slidelight.results.regions import SUSPICIOUS
from slidelight.tiling.tiles import Tiles

SHOWN, MOST_OF_A_PATIENT = 24, 3
APART_SIDES = 3
"""Two tiles of one slide that lie nearer than this are one place."""


@dataclass(frozen=True)
class Candidate:
    tile: ExploredTile
    patient: str
    strength: tuple[float, float]
    """Its score, and its attention, which settles the order of scores that have rounded to 1."""
    features: Floats


def patient_limit(patients: int) -> int:
    return max(MOST_OF_A_PATIENT, math.ceil(SHOWN / max(patients, 1)))


def peaks(scores: Floats, attention: Floats, tiles: Tiles, most: int) -> list[int]:
    """Return the rows of a slide's strongest places. A tile that the heatmap leaves unmarked is never one."""
    rows = np.flatnonzero(scores > SUSPICIOUS)
    rows, found = rows[np.lexsort((-attention[rows], -scores[rows]))], list[int]()
    while len(rows) and len(found) < most:
        found.append(best := int(rows[0]))
        rows = rows[1:]
        if tiles.coords is not None and tiles.side_px:
            rows = rows[np.abs(tiles.coords[rows] - tiles.coords[best]).max(axis=1) >= APART_SIDES * tiles.side_px]
    return found


def across_patients(candidates: Sequence[Candidate], most: int) -> list[Candidate]:
    """Keep every patient's best tile before any patient's second, and return those kept, the strongest first."""
    taken, turns = Counter[str](), list[tuple[int, int, Candidate]]()
    for own in sorted(candidates, key=lambda own: own.strength, reverse=True):
        turns.append((taken[own.patient], len(turns), own))
        taken[own.patient] += 1
    kept = [(place, own) for turn, place, own in sorted(turns)[:SHOWN] if turn < most]
    return [own for _, own in sorted(kept)]
