"""A plot as a pair of files: a PNG to look at, and a PDF for print."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from slidelight.exports.mark import MARK
from slidelight.files import replacing, writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = ("png", "pdf")


def save_plot(figure: "Figure", folder: Path, name: str, dpi: int) -> Path:
    """Return the PNG."""
    for kind in KINDS:
        with replacing(folder / f"{name}.{kind}") as draft:
            figure.savefig(draft, format=kind, dpi=dpi, metadata={"Creator": MARK})
        figure.set_layout_engine("none")  # Laying out takes longer than drawing, and once is enough.
    return folder / f"{name}.png"


def remove_plots(folder: Path, names: Iterable[str]) -> None:
    """An earlier run's plots would pass for this one's."""
    with writing(folder):
        for name in names:
            for kind in KINDS:
                (folder / f"{name}.{kind}").unlink(missing_ok=True)
