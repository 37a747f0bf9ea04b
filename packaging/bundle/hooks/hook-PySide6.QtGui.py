"""Leave out Qt's plugins for embedded screens and for GTK, before they bring in the libraries that they need."""

from pathlib import Path

from PyInstaller.utils.hooks.qt import add_qt6_dependencies

UNUSED = ("egl", "evdev", "gtk3", "linuxfb", "tuio", "vkkhr", "vnc", "vulkan")

hiddenimports, found, datas = add_qt6_dependencies(__file__)
binaries = [(path, folder) for path, folder in found if not any(name in Path(path).name for name in UNUSED)]
