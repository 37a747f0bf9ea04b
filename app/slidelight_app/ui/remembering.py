"""Controls that keep their state between runs. Each is set to its saved state now, and saves every change."""

from contextlib import suppress
from typing import Any

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QSlider

from slidelight_app.ui.fields import Choice
from slidelight_app.ui.settings import settings


def remember(group: str, **controls: QCheckBox | QAction | QSlider | Choice[Any]) -> None:
    """A saved state that a control cannot take is passed over."""
    for name, control in controls.items():
        _remember(f"{group}/{name}", control)


def is_remembered(group: str) -> bool:
    return group in settings().childGroups()


def _remember(key: str, control: QCheckBox | QAction | QSlider | Choice[Any]) -> None:
    saved = str(settings().value(key, "")).lower()
    if isinstance(control, QSlider):
        with suppress(ValueError, OverflowError):
            control.setValue(int(saved))
        control.valueChanged.connect(lambda value: settings().setValue(key, value))
    elif isinstance(control, Choice):
        if saved:
            control.choose(saved)
        control.currentIndexChanged.connect(lambda: settings().setValue(key, str(control.value)))
    else:
        control.setChecked({"true": True, "false": False}.get(saved, control.isChecked()))
        control.toggled.connect(lambda on: settings().setValue(key, on))
