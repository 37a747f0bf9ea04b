"""Find how two sections lie on each other.

Every rotation is tried at very low power, on both faces. Each promising pose is then put to small patches of tissue,
which look for their own best match nearby. Only in the true pose do many of them agree on one rigid move.
"""

import cmath
import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy import fft

from slidelight.core.progress import SILENT, Progress
from slidelight.slides.opening import open_slide
from slidelight.tiling.masks import Map
from slidelight.viewing.alignment.section import LONGEST_PX, Pose, Section, read_section
from slidelight.viewing.alignment.transform import Alignment, NotAlignedError

ANGLES = 90
CANDIDATES = 8
COARSE_AREA_PX, COARSE_SPAN_PX = 3000, 200
FINE_AREA_PX = 40_000
"""The pixels that the smaller section's tissue covers, in the search and for the patches."""
PATCH_PX, REACH_PX, MOST_PATCHES = 24, 14, 150
AGREEMENT_PX = 3.0
"""Sections stretch a little as they are cut and mounted."""
LEAST_VOTES, LEAST_SHARE = 8, 0.2
"""The votes needed are these, and this share of the patches on top. By chance, about a tenth agree."""
LEAD, RIVAL_SHARE = 1.7, 0.75
USUAL_MPP = 0.5


@dataclass(frozen=True)
class Match:
    pose: Pose
    votes: Map
    """Where on the first section the patches that agree with the pose lie."""
    tried: int

    @property
    def is_convincing(self) -> bool:
        return len(self.votes) >= LEAST_VOTES + LEAST_SHARE * self.tried

    def differs_from(self, other: "Match", pixel: float) -> bool:
        return bool(np.abs(self.pose(self.votes) - other.pose(self.votes)).mean() > REACH_PX * pixel)

    def stands_out_from(self, others: list["Match"]) -> bool:
        """A regular pattern, such as a scanner's seams, wins votes for many poses. A minority must be well ahead."""
        usual = np.median([len(other.votes) for other in others] or [0])
        return bool(len(self.votes) >= min(self.tried / 2, LEAD * usual))

    def is_rivalled_by(self, other: "Match") -> bool:
        """Whether the same tissue fits as well another way round. A second section on the same glass is no rival."""
        if len(other.votes) < RIVAL_SHARE * len(self.votes):
            return False
        middles = [(match.votes.mean(), match.pose(match.votes).mean()) for match in (self, other)]
        return bool(np.abs(np.diff(middles, axis=0)).max() < self.votes.std())


def align_slides(first: Path, second: Path, slide_mpp: float | None = None, progress: Progress = SILENT) -> Alignment:
    """Return how the second slide lies on the first, or raise `NotAlignedError`.

    A slide with no scale is tried at the other's. If that is wrong, their tissue does not match.
    """
    with open_slide(first, slide_mpp) as one, open_slide(second, slide_mpp) as other:
        stated = one.info.scale.mpp, other.info.scale.mpp
    scales, sections = [mpp or stated[0] or stated[1] or USUAL_MPP for mpp in stated], []
    for number, (path, mpp) in enumerate(zip((first, second), scales, strict=True)):
        progress(0.25 * number, "Finding the tissue")
        with open_slide(path, mpp) as slide:
            sections.append(read_section(slide))
    is_swapped = sections[0].area > sections[1].area  # Patches come from the smaller, which may be only a part.
    (small, small_mpp), (large, large_mpp) = list(zip(sections, scales, strict=True))[:: -1 if is_swapped else 1]
    pose = best_pose(small, large, progress.part(0.5, 1, "Matching the tissue"))
    shift = complex(pose(-small.middle * small_mpp)) / large_mpp + large.middle
    found = Alignment(math.degrees(pose.angle) % 360, small_mpp / large_mpp, (shift.real, shift.imag), pose.flipped)
    return found.inverse if is_swapped else found


def best_pose(first: Section, second: Section, progress: Progress = SILENT) -> Pose:
    pixel = max(math.sqrt(first.area / FINE_AREA_PX), first.pixel, second.pixel, abs(first.size) / LONGEST_PX)
    patches = Patches(first, second, pixel)
    matches = [patches.match(patches.match(pose).pose) for pose in _candidates(first, second, progress)]
    best, *others = sorted(matches, key=lambda match: (not match.is_convincing, -len(match.votes)))
    others = [other for other in others if best.is_convincing and best.differs_from(other, pixel)]
    if not (best.is_convincing and best.stands_out_from(others)):
        raise NotAlignedError("Their tissue has too little in common. They may not be sections of the same block.")
    if any(map(best.is_rivalled_by, others)):
        raise NotAlignedError("Their tissue fits in more than one way, so it is not clear which is right.")
    closer = Patches(first, second, max(pixel / 2, first.pixel, second.pixel)).match(best.pose)
    return closer.pose if closer.is_convincing else best.pose


def _candidates(first: Section, second: Section, progress: Progress) -> list[Pose]:
    """Return the poses that correlate best at very low power, each unlike the others."""
    pixel = max(math.sqrt(first.area / COARSE_AREA_PX), (abs(first.size) + abs(second.size)) / 2 / COARSE_SPAN_PX)
    first, second, side = first.at(pixel), second.at(pixel), math.ceil(abs(second.size) / pixel)
    size = math.ceil(first.size.real / pixel), math.ceil(first.size.imag / pixel)
    shape = [fft.next_fast_len(side + length, real=True) for length in size[::-1]]

    def spectrum(pattern: Map) -> Map:
        return np.asarray(fft.rfft2(pattern.transpose(2, 0, 1), shape))

    fixed, scored = spectrum(first.pattern(Pose(), pixel, size)[0]).conj(), []
    for number in range(2 * ANGLES):
        progress(0.7 * number / (2 * ANGLES))
        turn = Pose(2 * math.pi * number / ANGLES, flipped=number >= ANGLES)
        scores = fft.irfft2((fixed * spectrum(second.pattern(turn, pixel, (side, side))[0])).sum(axis=0), shape)
        _, score, _, (x, y) = cv2.minMaxLoc(scores)
        offset = complex(x - shape[1] * (x >= side), y - shape[0] * (y >= side))
        scored.append((score, turn.after(Pose(shift=pixel * (offset + (complex(*size) - side * (1 + 1j)) / 2)))))
    corners, chosen = np.array([first.size, first.size.conjugate(), -first.size]) / 2, list[Pose]()
    for _, pose in sorted(scored, key=lambda pair: -pair[0]):
        if all(np.abs(pose(corners) - other(corners)).max() > 0.1 * abs(first.size) for other in chosen):
            chosen.append(pose)
        if len(chosen) == CANDIDATES:
            break
    return chosen


class Patches:
    """Squares of the first section's tissue, to be looked for in the second."""

    def __init__(self, first: Section, second: Section, pixel: float) -> None:
        self._second, self._pixel, border = second.at(pixel), pixel, 2 * (PATCH_PX + REACH_PX)
        self._size = math.ceil(first.size.real / pixel) + border, math.ceil(first.size.imag / pixel) + border
        self._pattern, tissue = first.at(pixel).pattern(Pose(), pixel, self._size)
        stride = max(PATCH_PX * 2 // 3, round(math.sqrt(first.area / MOST_PATCHES) / pixel))
        self._corners = np.argwhere(self._holds_tissue(tissue)[::stride, ::stride]) * stride

    def match(self, pose: Pose) -> Match:
        """Return the pose near this one that most patches agree on."""
        pattern, tissue = self._second.pattern(pose, self._pixel, self._size)
        corners = self._corners[self._holds_tissue(tissue)[tuple(self._corners.T)]]
        if len(corners) < LEAST_VOTES:
            return Match(pose, np.zeros(0, complex), len(corners))
        places = corners @ (1j, 1) + (PATCH_PX * (1 + 1j) - complex(*self._size)) / 2
        moves = np.array([self._move(pattern, top, left) for top, left in corners])
        correction, agree = _consensus(places * self._pixel, (places + moves) * self._pixel, AGREEMENT_PX * self._pixel)
        return Match(pose.after(correction), places[agree] * self._pixel, len(corners))

    @staticmethod
    def _holds_tissue(tissue: Map) -> Map:
        """Return, by its top-left corner, whether a patch has enough tissue, and room to be looked for."""
        holds = cv2.blur(tissue, (PATCH_PX, PATCH_PX), anchor=(0, 0)) > 0.3
        inner = holds[REACH_PX : -PATCH_PX - REACH_PX, REACH_PX : -PATCH_PX - REACH_PX]
        return np.pad(inner, (REACH_PX, PATCH_PX + REACH_PX))

    def _move(self, pattern: Map, top: int, left: int) -> complex:
        """Return where a patch fits best, to a fraction of a pixel, or NaN if that may be out of reach."""
        around = pattern[top - REACH_PX : top + PATCH_PX + REACH_PX, left - REACH_PX : left + PATCH_PX + REACH_PX]
        patch = self._pattern[top : top + PATCH_PX, left : left + PATCH_PX]
        scores = cv2.matchTemplate(around, patch, cv2.TM_CCOEFF_NORMED)
        x, y = cv2.minMaxLoc(scores)[3]
        if not (0 < x < 2 * REACH_PX and 0 < y < 2 * REACH_PX):
            return cmath.nan
        across, down = (
            (a - c) / min(2 * (a - 2 * b + c), -1e-9)
            for a, b, c in (scores[y, x - 1 : x + 2], scores[y - 1 : y + 2, x])
        )
        return complex(x + across - REACH_PX, y + down - REACH_PX)


def _consensus(before: Map, after: Map, tolerance: float) -> tuple[Pose, Map]:
    """Return the rigid move that most points agree with, and which they are: RANSAC, then least squares."""
    one, other = np.random.default_rng(0).integers(len(before), size=(2, 600, 1))
    turns = np.exp(1j * np.angle((after[one] - after[other]) * np.conj(before[one] - before[other])))
    agreeing = np.abs((before - before[one]) * turns + after[one] - after) < tolerance
    agree, pose = agreeing[agreeing.sum(axis=1).argmax()], Pose()
    for _ in range(3):
        if agree.sum() > 1:
            start, end = before[agree].mean(), after[agree].mean()
            angle = cmath.phase(np.vdot(before[agree] - start, after[agree] - end))
            pose = Pose(angle, end - start * cmath.exp(1j * angle))
            agree = np.abs(pose(before) - after) < tolerance
    return pose, agree
