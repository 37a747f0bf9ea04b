"""Score a cohort's heatmaps against a folder of annotations."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from slidelight.annotations.lesions import AnnotationFolder, lesion_names, lesion_of
from slidelight.annotations.outline import Outline
from slidelight.annotations.reading import read_annotations
from slidelight.bags.origins import origin_of
from slidelight.bags.sources import Source
from slidelight.errors import FileError
from slidelight.evaluation.localisation import Localised, OutlinedSlide, localise
from slidelight.geometry import Region
from slidelight.progress import Progress
from slidelight.results.result import Result
from slidelight.workflows.inspecting import inspect_step

Labelled = tuple[Source, Result, str]
"""A slide, its result and its true class."""


def localise_step(progress: Progress, slides: Sequence[Labelled], folder: Path) -> Localised:
    """A negative slide has no lesion, whatever its file says. It is scored on the map of its likeliest other class."""
    files, failures = AnnotationFolder(folder), []
    paired: dict[Source, Path] = {}
    for source, result, label in slides:
        try:
            if label != result.negative and (file := files.file_of(source)):
                paired[source] = file
        except FileError as error:
            failures.append(error)
    outlines: dict[str, list[Outline]] = {}
    claims = Counter(paired.values())
    for number, (source, file) in enumerate(paired.items()):
        progress(number / len(paired), "Reading annotations")
        try:
            if claims[file] > 1:
                raise FileError(
                    file, f"{source.name} and another slide both have its name. Put it in a subfolder as the slide is."
                )
            outlines[source.name] = _outlines(progress, source, file)
        except FileError as error:
            failures.append(error)
    names = {outline.name for drawn in outlines.values() for outline in drawn}
    scored = []
    for source, result, label in slides:
        negative = label == result.negative
        lesion = lesion_of(outlines.get(source.name, []), lesion_names(label, names, result.classes))
        if result.coords is not None and result.side_px and (negative or lesion.area):
            scored.append(OutlinedSlide(source.name, result, result.mapped_classes[0] if negative else label, lesion))
    if not any(slide.lesion.area for slide in scored):
        raise (failures or [FileError(folder, "it has outlines for no positive slide with tile positions.")])[0]
    done = {slide.name for slide in scored}
    return Localised(localise(scored), tuple(s.name for s, _, _ in slides if s.name not in done), tuple(failures))


def _outlines(progress: Progress, source: Source, file: Path) -> list[Outline]:
    if not (origin := origin_of(source)).in_slide_pixels:
        raise FileError(
            source.path, "its positions are not the slide's pixels. For STAMP's features, give --slide-mpp."
        )
    bounds = inspect_step(progress, source).bounds if source.kind == "slide" else origin.bounds
    if bounds is None:
        return read_annotations(file, Region(0, 0, 0, 0))
    outlines = read_annotations(file, bounds)
    edges = (outline.shape.bounds for outline in outlines)
    if outlines and not any(bounds.overlaps(Region(x, y, right - x, bottom - y)) for x, y, right, bottom in edges):
        raise FileError(file, f"its outlines all lie outside {source.name}, so they belong to another slide.")
    return outlines
