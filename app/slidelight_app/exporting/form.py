"""The choices of the export dialog. Only those that apply to the chosen format are shown."""

from dataclasses import replace
from enum import Enum

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QSpinBox, QWidget

from slidelight.core.text import counted
from slidelight.exports.formats import DICOM, FORMATS, PDF, Format
from slidelight.exports.options import DEFAULT_SIZE_PX, MAX_SIZE_PX, ExportOptions, Layout, Shapes
from slidelight.results.overlay import Overlay
from slidelight_app.review.shown import ShownSlide
from slidelight_app.ui.fields import Choice, form
from slidelight_app.ui.remembering import remember
from slidelight_app.ui.settings import settings
from slidelight_app.ui.widgets import GAP, label

TABLES = {".xlsx": "Excel table", ".csv": "CSV table"}
TABLE_PURPOSE = "A row for each slide, with its status, prediction, probabilities, notes and review."
LAYOUTS = {
    Layout.BLEND: "Heatmap over the slide",
    Layout.BESIDE: "Slide and heatmap side by side",
    Layout.HEATMAP: "Heatmap alone",
    Layout.SLIDE: "Slide alone",
    Layout.TOP_TILES: "Most suspicious spots",
}
SHAPES: dict[Shapes | None, str] = {
    None: "The heatmap",
    Shapes.REGIONS: "Suspicious regions",
    Shapes.TILES: "Every square of the heatmap shown",
    Shapes.OUTLINES: "My outlines, rulers and arrows",
}


class Area(Enum):
    SLIDE = "Whole slide"
    VIEW = "Current view"
    SELECTION = "Selected outline"


class Sizing(Enum):
    AUTOMATIC = "Automatic"
    PIXELS = "Pixels on the longer side"
    SCALE = "Microns per pixel"
    FULL = "Full resolution"


class ExportForm(QWidget):
    changed = Signal()

    def __init__(self, shown: ShownSlide | None, listed: int, *, worklist: bool, has_model: bool) -> None:
        """`shown` is the open slide. `listed` is the number of slides in the worklist."""
        super().__init__()
        self._shown, self._has_model = shown, has_model
        scopes = {False: "This slide"} if shown else {}
        self.scope = Choice(scopes | ({True: f"The worklist ({counted(listed, 'slide')})"} if listed else {}))
        self.scope.choose(worklist)
        self.kind = Choice({format.suffix: format.title for format in FORMATS} | TABLES)
        areas = [Area.SLIDE, *([Area.VIEW] if shown else []), *([Area.SELECTION] if shown and shown.selection else [])]
        self.area = Choice({area: area.value for area in areas})
        quantity = shown.result.quantity if shown and shown.result else ""
        self.arrangement = Choice(LAYOUTS | ({Layout.TOP_TILES: "Strongest spots"} if quantity else {}))
        self.shapes = Choice(SHAPES | ({Shapes.REGIONS: f"Regions that lower or raise {quantity}"} if quantity else {}))
        self.sizing = Choice({sizing: sizing.value for sizing in Sizing})
        self.pixels = QSpinBox(
            minimum=100, maximum=MAX_SIZE_PX, value=2 * DEFAULT_SIZE_PX, singleStep=500, suffix=" px"
        )
        self.scale = QDoubleSpinBox(minimum=0.05, maximum=500, value=8, suffix=" µm per pixel")
        self.caption = QCheckBox()
        self.caption.setChecked(True)
        self.outlines = QCheckBox("My outlines, rulers and arrows")
        self.outlines.setChecked(True)
        self.anonymous = anonymity_box()
        self.patient = QCheckBox("Copy the patient's details from the slide")
        self.patient.setToolTip("Name, identifiers, study and specimen. An archive needs them to file the export.")
        self.purpose = label(role="muted", wrap=True)
        self._rows = form(
            ("&Slides", self.scope),
            ("&Format", self.kind),
            (None, self.purpose),
            ("&Area", self.area),
            ("&Layout", self.arrangement),
            ("&Contents", self.shapes),
            ("Si&ze", self.sizing),
            *((None, field) for field in (self.pixels, self.scale, self.caption, self.outlines, self.anonymous)),
            (None, self.patient),
        )
        self._rows.setSpacing(GAP)
        self.setLayout(self._rows)
        self.pixels.setAccessibleName(Sizing.PIXELS.value)
        self.scale.setAccessibleName(Sizing.SCALE.value)
        for choice in (self.scope, self.kind, self.area, self.arrangement, self.shapes, self.sizing):
            choice.activated.connect(self.refresh)
        for field in (self.pixels, self.scale):
            field.valueChanged.connect(self.refresh)
        for box in (self.caption, self.outlines, self.anonymous, self.patient):
            box.toggled.connect(self.refresh)
        self.refresh()

    @property
    def format(self) -> Format | None:
        """None for a table."""
        return next((format for format in FORMATS if format.suffix == self.kind.value), None)

    @property
    def _may_be_dicom(self) -> bool:
        return not (self._shown and self._shown.info) or self._shown.info.format == "DICOM"

    def refresh(self) -> None:
        format = self.format
        layouts, has_shapes = format.layouts if format else (), bool(format and format.has_shapes)
        has_result = self._has_model if self.scope.value else bool(self._shown and self._shown.result)
        if layouts:
            self.arrangement.offer({layout: LAYOUTS[layout] for layout in (layouts if has_result else [Layout.SLIDE])})
        offered = [*([None] if format == DICOM else []), *Shapes] if has_result else [Shapes.OUTLINES]
        is_new = len(offered) > len(Shapes) >= self.shapes.count()
        self.shapes.offer({shapes: SHAPES[shapes] for shapes in offered})
        if is_new:
            self.shapes.choose(None)
        self.patient.setEnabled(not self.anonymous.isChecked())
        self.caption.setText("Legend, scale bar and prediction" if has_result else "Scale bar and name")
        shows_tissue = self.arrangement.value not in (Layout.HEATMAP, Layout.TOP_TILES)
        sized = bool(layouts) and self.arrangement.value != Layout.TOP_TILES
        self.purpose.setText(format.purpose if format else TABLE_PURPOSE)
        visible: dict[QWidget, bool] = {
            self.area: (bool(layouts) or has_shapes) and not self.scope.value,
            self.arrangement: bool(layouts),
            self.shapes: has_shapes,
            self.sizing: sized,
            self.pixels: sized and self.sizing.value == Sizing.PIXELS,
            self.scale: sized and self.sizing.value == Sizing.SCALE,
            self.outlines: format == PDF or bool(format and format.is_picture and shows_tissue),
            self.caption: bool(format and format.is_picture),
            self.patient: format == DICOM and (self.scope.value or self._may_be_dicom),
        }
        for widget, applies in visible.items():
            self._rows.setRowVisible(widget, applies)
        self.changed.emit()

    def options(self) -> ExportOptions:
        """The heatmap is drawn as it is on screen. Across a worklist, each slide shows its own likeliest class."""
        applies, shown = self._rows.isRowVisible, self._shown
        area, overlay = self.area.value if applies(self.area) else Area.SLIDE, shown.overlay if shown else Overlay()
        return ExportOptions(
            overlay=replace(overlay, class_name=None, show_unfamiliar=False) if self.scope.value else overlay,
            layout=self.arrangement.value if applies(self.arrangement) else Layout.BLEND,
            shapes=self.shapes.value if applies(self.shapes) else None,
            region={Area.VIEW: shown.view, Area.SELECTION: shown.selection}.get(area) if shown else None,
            rotation=shown.rotation if shown and area == Area.VIEW else 0,
            size=self.pixels.value() if applies(self.pixels) else None,
            mpp=self.scale.value() if applies(self.scale) else None,
            downsample=1 if applies(self.sizing) and self.sizing.value == Sizing.FULL else None,
            bare=not self.caption.isChecked(),
            without_outlines=not self.outlines.isChecked(),
            anonymous=self.anonymous.isChecked(),
            patient_fields=applies(self.patient) and self.patient.isChecked() and not self.anonymous.isChecked(),
        )


def anonymity_box() -> QCheckBox:
    box = QCheckBox("Replace slide names with codes")
    box.setToolTip("Reviewers' names, comments, captions and names for outlines are left out too.")
    remember("export", anonymous=box)
    return box


def wants_anonymity() -> bool:
    return bool(settings().value("export/anonymous", False, bool))
