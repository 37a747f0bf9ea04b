"""The library's functions that need no model: exporting a slide, making a figure, and aligning sections."""

from collections.abc import Iterable

from slidelight.api.arguments import Listener, StrPath, path_of, sources_of
from slidelight.core.arguments import checked
from slidelight.core.errors import UsageError
from slidelight.core.outputs import Guard
from slidelight.core.progress import Progress
from slidelight.exports.fields import Field, SavedField, saved_fields
from slidelight.exports.options import DEFAULT_FIGURE, DEFAULT_OPTIONS, ExportOptions, FigureOptions
from slidelight.viewing.alignment.transform import Alignment
from slidelight.workflows.align import align_step
from slidelight.workflows.export import export
from slidelight.workflows.figure import figure_step


@checked
def export_slide(
    slide: StrPath,
    out: StrPath,
    options: ExportOptions = DEFAULT_OPTIONS,
    *,
    slide_mpp: float | None = None,
    overwrite: bool = False,
    progress: Listener = None,
) -> None:
    """Write a slide with its outlines, rulers, arrows and reviews, in the format that the end of `out` names."""
    source, *others = sources_of(slide, slide_mpp)
    if others:
        raise UsageError(f"{slide} holds {len(others) + 1:,} slides. Give one.")
    export(source, None, path_of(out), options, guard=Guard(overwrite=overwrite), progress=Progress(progress))


@checked
def figure(
    out: StrPath,
    fields: Iterable[Field] | None = None,
    options: FigureOptions = DEFAULT_FIGURE,
    *,
    overwrite: bool = False,
    progress: Listener = None,
) -> None:
    """Write a .png or .pdf with a lettered panel for each field. By default, for those ticked in the window."""
    chosen = [one for one in saved_fields() if one.is_chosen] if fields is None else list(map(SavedField, fields))
    figure_step(Progress(progress), chosen, path_of(out), options, Guard(overwrite=overwrite))


@checked
def align(first: StrPath, second: StrPath, *, slide_mpp: float | None = None, progress: Listener = None) -> Alignment:
    """Return how one section of a block lies on another. Where their tissue does not show that, raise an error."""
    return align_step(Progress(progress), path_of(first), path_of(second), slide_mpp)
