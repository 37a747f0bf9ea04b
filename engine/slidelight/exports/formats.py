"""The formats in which a slide's result can be exported. A new one is a module here, and a line in `FORMATS`."""

from dataclasses import dataclass
from pathlib import Path

from slidelight.core.errors import UsageError
from slidelight.core.files import has_suffix
from slidelight.exports.options import ExportOptions, Layout


@dataclass(frozen=True)
class Format:
    title: str
    suffixes: tuple[str, ...]
    writer: str
    """The name of a function of an `ExportInput`, `ExportOptions`, a path and a `Progress`. It writes `MARK`."""
    purpose: str
    layouts: tuple[Layout, ...] = ()
    has_shapes: bool = False

    @property
    def is_picture(self) -> bool:
        return Layout.BESIDE in self.layouts

    @property
    def suffix(self) -> str:
        return self.suffixes[0]


PNG = Format("PNG picture", (".png",), "picture:write_png", "Lossless, for figures.", tuple(Layout))
JPEG = Format("JPEG picture", (".jpg", ".jpeg"), "picture:write_jpeg", "Small, for talks and mail.", tuple(Layout))
PDF = Format(
    "PDF report",
    (".pdf",),
    "slide_report:write_slide_report",
    "The slide with your outlines and review, and any model's prediction, heatmap, top regions and validation.",
)
OME_TIFF = Format(
    "Pyramidal OME-TIFF",
    (".ome.tif", ".ome.tiff"),
    "ome_tiff:write_ome_tiff",
    "A zoomable image with its scale, for QuPath and other slide viewers.",
    (Layout.BLEND, Layout.HEATMAP, Layout.SLIDE),
)
GEOJSON = Format(
    "GeoJSON for QuPath",
    (".geojson",),
    "geojson:write_geojson",
    "Regions or your own outlines, with their classes. Drop the file on the open slide in QuPath.",
    has_shapes=True,
)
ASAP = Format(
    "XML for ASAP", (".xml",), "asap:write_asap", "Regions or your own outlines, grouped by class.", has_shapes=True
)
DICOM = Format(
    "DICOM",
    (".dcm",),
    "dicom:write_dicom",
    "The heatmap, regions or your own outlines, for an archive or a DICOM viewer.",
    has_shapes=True,
)
FORMATS = (PNG, JPEG, PDF, OME_TIFF, GEOJSON, ASAP, DICOM)


def format_of(path: Path, options: ExportOptions) -> Format:
    """Return the format that a file's name asks for, or refuse the name or the layout."""
    found = next((format for format in FORMATS if has_suffix(path, format.suffixes)), None)
    if found is None:
        raise UsageError(f"{path}: the name must end in one of {', '.join(format.suffix for format in FORMATS)}.")
    if found.layouts and options.layout not in found.layouts:
        raise UsageError(f"{path}: this format's layouts are {', '.join(found.layouts)}.")
    if options.patient_fields and found != DICOM:
        raise UsageError(f"{path}: only a DICOM export can hold the patient's details.")
    return found
