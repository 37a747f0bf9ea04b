from pathlib import Path

from slidelight.core.outputs import Guard
from slidelight.exports.fields import saved_fields
from slidelight.exports.options import FigureOptions
from slidelight.workflows.figure import figure_step
from slidelight_app.cli.options import Json, Overwrite
from slidelight_app.cli.output import job, print_json, show


def command(
    *,
    out: Path,
    reviewer: str | None = None,
    columns: int | None = None,
    dpi: int = FigureOptions.dpi,
    bare: bool = False,
    without_outlines: bool = False,
    anonymise: bool = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Make a figure of the fields that were saved and ticked in the window.

    Parameters
    ----------
    out
        A file ending in .png or .pdf.
    reviewer
        Take only this reviewer's fields.
    columns
        The panels in each row (default: to suit their number).
    dpi
        Pixels for each inch. The figure is 7 inches wide.
    bare
        Leave out the legend below the panels.
    without_outlines
        Leave out outlines, rulers and arrows.
    anonymise
        Replace each slide's name with a code, and leave out captions and names for outlines.
    """
    options = FigureOptions(columns=columns, dpi=dpi, bare=bare, without_outlines=without_outlines, anonymous=anonymise)
    fields = [saved for saved in saved_fields() if saved.is_chosen and reviewer in (None, saved.reviewer)]
    with job() as (worker, progress):
        worker.call(figure_step, progress, fields, out, options, Guard(overwrite=overwrite))
    print_json({"out": out, "panels": len(fields)}) if json else show(str(out))
