"""The options of `slidelight export` that choose what is drawn."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

from slidelight.core.errors import UsageError
from slidelight.core.geometry import Region
from slidelight.exports.options import ExportOptions, Layout, Shapes
from slidelight.results.colours import DEFAULT_OPACITY
from slidelight.results.heatmap import Layer
from slidelight.results.overlay import Overlay, Style


@Parameter(name="*", group=Group("Contents"))
@dataclass(frozen=True, kw_only=True)
class Contents:
    layout: Layout = Layout.BLEND
    """The heatmap over the slide, that beside the slide, either alone, or a sheet of the highest tiles."""
    layer: Layer = Layer.PROBABILITY
    """What the heatmap shows."""
    class_name: Annotated[str | None, Parameter(name="--class")] = None
    """The class whose heatmap and regions are drawn (default: the likeliest, other than the negative one)."""
    style: Style = Style.SMOOTH
    """How the heatmap is drawn."""
    opacity: float = DEFAULT_OPACITY
    """The heatmap's opacity, from 0 to 1."""
    threshold: float = 0.0
    """Leave out tiles below this position on the colour scale, from 0 to 1."""
    show_unfamiliar: bool = False
    """Draw the scores and regions of a slide that is unlike the training slides, although they mean little."""
    region: str | None = None
    """X,Y,WIDTH,HEIGHT in level-0 pixels (default: the whole slide)."""
    size: int | None = None
    """The longer side of the slide's picture, in pixels (default 2000; for OME-TIFF, up to 16384)."""
    out_mpp: float | None = None
    """Instead of a size: the picture's microns per pixel."""
    downsample: float | None = None
    """Instead of a size: slide pixels for each pixel of the picture. 1 is full resolution."""
    bare: bool = False
    """Leave out the legend, the scale bar and the prediction."""
    shapes: Shapes | None = None
    """For GeoJSON, XML and DICOM: the suspicious regions, every tile, or your own outlines. With a model, the default
    is the regions, and for DICOM the heatmap."""
    without_outlines: bool = False
    """Keep your outlines, rulers and arrows out of a picture or a report."""
    anonymise: bool = False
    """Replace each slide's name with a code, and leave out reviewers' names, comments and names for outlines."""
    patient_fields: bool = False
    """For DICOM from a DICOM slide: copy its patient, study and specimen, as an archive needs."""

    def options(self) -> ExportOptions:
        return ExportOptions(
            overlay=Overlay(
                self.layer, self.class_name, self.opacity, self.threshold, self.style, self.show_unfamiliar
            ),
            layout=self.layout,
            shapes=self.shapes,
            region=None if self.region is None else _region(self.region),
            size=self.size,
            mpp=self.out_mpp,
            downsample=self.downsample,
            bare=self.bare,
            without_outlines=self.without_outlines,
            anonymous=self.anonymise,
            patient_fields=self.patient_fields,
        )


def _region(text: str) -> Region:
    try:
        x, y, width, height = map(float, text.split(","))
    except ValueError as error:
        raise UsageError(f'--region takes four numbers, X,Y,WIDTH,HEIGHT, not "{text}".') from error
    return Region(x, y, width, height)


DEFAULT_CONTENTS = Contents()
