"""What has to be said beside an exploration, so that it is not over-read."""

from collections.abc import Iterator

from slidelight.core.text import counted
from slidelight.learnt.exploration import Exploration
from slidelight.tasks.prediction import Status

ABOUT_TILES = "The tiles that speak most for each answer, from as many patients as possible."
WHAT_TO_CHECK = "Check that they show the tissue you would expect, and not ink, folds or one laboratory’s stain."
ABOUT_MAPS = "Points that lie together look alike. The axes, and the gaps between clusters, mean nothing."
NONE_MARKED = "No tile of these slides speaks clearly for this."


def scored_by(found: Exploration) -> str:
    learnt, slides = sum(slide.is_learnt for slide in found.slides), len(found.slides)
    if learnt:
        which = "these slides" if learnt == slides else f"{learnt:,} of these slides"
        return f"The model has learnt the labels of {which}, so it looks surer of them than it would of new ones."
    if any(slide.fold is not None for slide in found.slides):
        return "Each slide was scored by a part of the model that had not learnt from it."
    return ""


def notes_on(found: Exploration) -> Iterator[str]:
    lacking = [slide.sample.source.kind == "features" for slide in found.slides if slide.image is None]
    if features := sum(lacking):
        which = "These" if features == len(found.slides) else f"{features:,} of these"
        yield f"{which} are feature files, which hold only numbers taken from slides, so there are no pictures."
    if moved := len(lacking) - features:
        yield f"{counted(moved, 'slide')} moved or changed since training. For pictures, choose their present folder."
    if strange := sum(bool(own.prediction and own.prediction.status == Status.UNFAMILIAR) for own in found.slides):
        yield f"The scores mean little on {counted(strange, 'slide')} that the model finds unlike its training slides."
