from dataclasses import asdict
from pathlib import Path

from slidelight.workflows.align import align_step
from slidelight_app.cli.options import Json
from slidelight_app.cli.output import job, print_json, show


def command(first: Path, second: Path, /, *, slide_mpp: float | None = None, json: Json = False) -> None:
    """Find how one section of a block lies on another, such as an IHC on its H&E.

    Parameters
    ----------
    first
        A slide.
    second
        Another section of the same tissue.
    slide_mpp
        The scan's own scale, for a slide with no credible one.
    """
    with job() as (worker, progress):
        found = worker.call(align_step, progress, first, second, slide_mpp)
    if json:
        print_json(asdict(found) | {"matrix": found.matrix})
    else:
        rows = (f"{axis} = {a:.6f} x {b:+.6f} y {c:+.1f}" for axis, (a, b, c) in zip("XY", found.matrix, strict=True))
        show("\n".join([f"The second is {found.summary}. A pixel x, y of the first lies on it at", *rows]))
