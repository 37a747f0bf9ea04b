"""The user's choices for an export."""

import math
from dataclasses import dataclass, field

from slidelight.core.arguments import CheckedEnum, checked
from slidelight.core.errors import SlidelightError, UsageError
from slidelight.core.geometry import Region
from slidelight.results.overlay import Overlay

DEFAULT_SIZE_PX = 2000
MAX_SIZE_PX = 12_000
"""Of a PNG or a JPEG, which is built in memory."""


class UnexportableError(SlidelightError):
    """This input lacks what the export needs. The workflow adds the input's name."""


class Layout(CheckedEnum):
    BLEND = "blend"
    """The heatmap over the slide."""
    BESIDE = "beside"
    """The slide, and the blend next to it."""
    HEATMAP = "heatmap"
    SLIDE = "slide"
    TOP_TILES = "top-tiles"


class Shapes(CheckedEnum):
    REGIONS = "regions"
    TILES = "tiles"
    OUTLINES = "outlines"
    """The reviewers' outlines, rulers and arrows."""


@checked
@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    overlay: Overlay = field(default_factory=Overlay)
    layout: Layout = Layout.BLEND
    shapes: Shapes | None = None
    """By default the model's regions (for DICOM, its heatmap) or, with no model, the outlines."""
    region: Region | None = None
    """By default, the whole slide."""
    rotation: float = 0.0
    """Degrees clockwise about the region's centre, as in the viewer. For PNG and JPEG."""
    size: int | None = None
    """The longer side of the slide's picture, in pixels."""
    mpp: float | None = None
    downsample: float | None = None
    """Level-0 pixels for each pixel of the picture."""
    bare: bool = False
    """Without legend, scale bar and prediction."""
    without_outlines: bool = False
    """Keep the reviewers' outlines, rulers and arrows out of a picture or a report."""
    anonymous: bool = False
    """Replace the slide's name with a code, and leave out reviewers' names, comments and names for outlines."""
    patient_fields: bool = False
    """Copy a DICOM slide's patient, study and specimen into a DICOM export, as an archive needs."""

    def __post_init__(self) -> None:
        if self.patient_fields and self.anonymous:
            raise UsageError("An export cannot both be anonymous and hold the patient's details.")
        scales = [value for value in (self.size, self.mpp, self.downsample) if value is not None]
        if len(scales) > 1:
            raise UsageError("Give only one of a size, a scale and a downsample.")
        if not all(0 < value < math.inf for value in scales):
            raise UsageError("The size, scale or downsample of an export must be above zero.")
        if not (0 <= self.overlay.opacity <= 1 and 0 <= self.overlay.threshold <= 1):
            raise UsageError("Opacity and threshold run from 0 to 1.")
        if (area := self.region) and not (
            area.width >= 1 and area.height >= 1 and math.isfinite(area.right + area.bottom)
        ):
            raise UsageError("A region is its x, y, width and height in pixels, with sides of at least 1.")

    def require_class_in(self, classes: tuple[str, ...]) -> None:
        if self.overlay.class_name not in (None, *classes):
            raise UsageError(f'The model has no class "{self.overlay.class_name}". It has {", ".join(classes)}.')

    def downsample_for(self, region: Region, slide_mpp: float | None) -> float | None:
        """Return the downsample that was asked for, in any of the three ways."""
        if self.mpp is None:
            return max(region.width, region.height) / self.size if self.size else self.downsample
        if slide_mpp is None:
            raise UnexportableError("its scale is unknown, so give the export a size instead of a scale.")
        return self.mpp / slide_mpp

    def picture_px(self, region: Region, slide_mpp: float | None) -> int:
        """Return the longer side of a PNG or a JPEG of `region`."""
        downsample = self.downsample_for(region, slide_mpp)
        longest = max(region.width, region.height) / downsample if downsample else DEFAULT_SIZE_PX
        if longest > MAX_SIZE_PX + 0.5:
            raise UnexportableError(
                f"the picture would be {longest:,.0f} pixels long, and the limit is {MAX_SIZE_PX:,}. "
                "Choose a smaller size, or an OME-TIFF."
            )
        return max(1, round(longest))


@checked
@dataclass(frozen=True, kw_only=True)
class FigureOptions:
    columns: int | None = None
    """By default, to suit the number of panels."""
    dpi: int = 300
    bare: bool = False
    """Without the legend below the panels."""
    without_outlines: bool = False
    anonymous: bool = False
    """Replace slides' names with codes, and leave out captions and names for outlines."""

    def __post_init__(self) -> None:
        if not 72 <= self.dpi <= 1200:
            raise UsageError("A figure has from 72 to 1,200 dpi.")
        if self.columns is not None and not 1 <= self.columns <= 8:
            raise UsageError("A figure has from 1 to 8 columns.")


DEFAULT_OPTIONS, DEFAULT_FIGURE = ExportOptions(), FigureOptions()
