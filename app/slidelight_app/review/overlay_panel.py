"""The choices for drawing the heatmap, and for showing the slide's colours."""

from typing import TYPE_CHECKING, cast

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLabel, QSlider, QWidget

from slidelight.results.heatmap import Layer
from slidelight.results.overlay import Overlay, Style
from slidelight.viewing.display import Look
from slidelight_app.ui.fields import Choice, form
from slidelight_app.ui.remembering import remember
from slidelight_app.ui.widgets import MARGIN, button, column, frame, label, row, slider

if TYPE_CHECKING:
    from slidelight.tasks.task import Task

LAYERS = {
    Layer.PROBABILITY: "Suspicious tissue",
    Layer.ATTENTION: "Where the model looked",
    Layer.TISSUE: "Analysed tissue",
    Layer.QUALITY: "Scan quality",
}
STYLES = {Style.SMOOTH: "Smooth", Style.TILED: "Squares", Style.OUTLINE: "Outline"}
LIKELIEST, BOTH_SIDES = "The likeliest finding", "lowers or raises it"


class OverlayPanel(QWidget):
    overlay_changed = Signal()
    look_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.layer, self.drawing = Choice(LAYERS, "Heatmap"), Choice(STYLES, "Drawing")
        self.class_name = Choice[str | None]({None: LIKELIEST}, "Class")
        self.opacity = slider("Opacity", 0, 100, round(100 * Overlay.opacity), self.overlay_changed.emit)
        self.threshold = slider("Hide below", 0, 99, 0, self.overlay_changed.emit)
        self.threshold.setToolTip("Hide the heatmap below this point of its colour scale")
        self.fades = QCheckBox("Only borders at high power")
        self.fades.setChecked(True)
        self.fades.toggled.connect(self.overlay_changed)
        self.brightness = slider("Brightness", 50, 150, 100, self.look_changed.emit)
        self.gamma = slider("Gamma", 40, 250, 100, self.look_changed.emit)
        self.gamma.setToolTip("A higher gamma darkens pale tissue")
        self.managed = QCheckBox("Use the scanner’s colour profile")
        self.managed.setChecked(True)
        self.managed.toggled.connect(self.look_changed)
        boxes = self.layer, self.class_name, self.drawing
        for box in boxes:
            box.currentIndexChanged.connect(self.overlay_changed)
        reset = button("Reset", self._reset, tip="Return all of these to their defaults")
        rows = form(
            *((box.accessibleName(), box) for box in boxes),
            *map(_with_percent, (self.opacity, self.threshold)),
            ("", self.fades),
            ("", frame(None, "rule")),
            *map(_with_percent, (self.brightness, self.gamma)),
            ("", self.managed),
        )
        self._class_title = cast(QLabel, rows.labelForField(self.class_name))
        remember("display", layer=self.layer, style=self.drawing, opacity=self.opacity, threshold=self.threshold)
        remember("display", fades=self.fades, brightness=self.brightness, gamma=self.gamma, managed=self.managed)
        self.setLayout(column(rows, row(reset, None), None, margin=MARGIN))

    @property
    def overlay(self) -> Overlay:
        return Overlay(
            self.layer.value,
            self.class_name.value,
            self.opacity.value() / 100,
            self.threshold.value() / 100,
            self.drawing.value,
        )

    @property
    def look(self) -> Look:
        return Look(self.brightness.value() / 100, self.gamma.value() / 100, self.managed.isChecked())

    def set_overlay(self, overlay: Overlay) -> None:
        self.layer.choose(overlay.layer)
        self.drawing.choose(overlay.style)
        self.class_name.choose(overlay.class_name)
        self.opacity.setValue(round(100 * overlay.opacity))
        self.threshold.setValue(round(100 * overlay.threshold))

    def offer_classes(self, task: "Task") -> None:
        first = BOTH_SIDES if task.quantity else LIKELIEST
        self.class_name.offer({name: name or first for name in (None, *task.columns)})
        self.layer.offer(LAYERS | ({Layer.PROBABILITY: f"Effect on {task.quantity}"} if task.quantity else {}))
        self._class_title.setText("Tissue that" if task.quantity else "Class")

    def next_layer(self) -> None:
        self.layer.setCurrentIndex((self.layer.currentIndex() + 1) % self.layer.count())

    def _reset(self) -> None:
        self.set_overlay(Overlay())
        self.brightness.setValue(100)
        self.gamma.setValue(100)
        self.fades.setChecked(True)
        self.managed.setChecked(True)


def _with_percent(control: QSlider) -> tuple[str, QWidget]:
    value = label(f"{control.value()}%", "muted")
    value.setMinimumWidth(value.fontMetrics().horizontalAdvance("100%") + 2)
    control.valueChanged.connect(lambda number: value.setText(f"{number}%"))
    return control.accessibleName(), frame(row(control, value))
