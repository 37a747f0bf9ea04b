"""Align two sections of one block."""

from pathlib import Path

from slidelight.core.progress import Progress
from slidelight.viewing.alignment.transform import Alignment


def align_step(progress: Progress, first: Path, second: Path, slide_mpp: float | None = None) -> Alignment:
    """Return how the second slide lies on the first, or raise `NotAlignedError`."""
    from slidelight.viewing.alignment.search import align_slides

    return align_slides(first, second, slide_mpp, progress)
