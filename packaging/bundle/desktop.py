"""The icon and the file types, as each desktop wants them."""

from importlib.resources import files
from pathlib import Path
from string import Template

from PIL import Image
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from slidelight.models.file import MODEL_SUFFIX
from slidelight.slides.formats import SCANNER_SUFFIXES, TIFF_SUFFIXES

HERE = Path(__file__).parent
IDENTIFIER = "org.slidelight.Slidelight"
ICON = files("slidelight_assets") / "icons" / "slidelight.svg"
ICON_PX = 1024
GENERAL_SUFFIXES = (".tif", ".tiff", ".dcm", ".scn", ".vms", ".avs")
"""Mostly other things than slides. On Linux they keep their own types."""
KINDS = (
    ("Model", "Slidelight model", [MODEL_SUFFIX]),
    ("Slide", "Whole-slide image", [suffix for suffix in SCANNER_SUFFIXES + TIFF_SUFFIXES if suffix.count(".") == 1]),
)


def write_icon(path: Path) -> None:
    """Write an .ico or .icns file. Pillow makes the smaller sizes."""
    image = QImage(ICON_PX, ICON_PX, QImage.Format.Format_RGBA8888)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(ICON.read_bytes()).render(painter)
    Image.frombytes("RGBA", (ICON_PX, ICON_PX), bytes(image.constBits())).save(path)


def write_linux_files(folder: Path) -> None:
    """Write the desktop entry, the icon and the MIME types that install.sh registers."""
    folder.mkdir(exist_ok=True)
    (folder / "slidelight.svg").write_bytes(ICON.read_bytes())
    (folder / "slidelight.desktop").write_bytes((HERE / "linux" / "slidelight.desktop").read_bytes())
    own = [suffix for suffix in SCANNER_SUFFIXES + TIFF_SUFFIXES if suffix not in GENERAL_SUFFIXES]
    globs = "\n    ".join(f'<glob pattern="*{suffix}"/>' for suffix in own)
    types = Template((HERE / "linux" / "slidelight.xml").read_text("utf-8"))
    (folder / "slidelight.xml").write_text(types.substitute(slides=globs, model=MODEL_SUFFIX), "utf-8")


def registry_entries() -> str:
    """Return the installer's [Registry] section, which puts Slidelight under "Open with"."""
    lines = []

    def add(key: str, name: str, value: str, removal: str = "uninsdeletekey") -> None:
        where = f'Root: HKA; Subkey: "Software\\Classes\\{key}"; ValueType: string'
        lines.append(f'{where}; ValueName: "{name}"; ValueData: "{value}"; Flags: {removal}\n')

    for kind, title, suffixes in KINDS:
        add(key := f"Slidelight.{kind}", "", title)
        add(rf"{key}\DefaultIcon", "", r"{app}\slidelight-window.exe,0")
        add(rf"{key}\shell\open", "FriendlyAppName", "Slidelight")
        add(rf"{key}\shell\open\command", "", r'""{app}\slidelight-window.exe"" ""%1""')
        for suffix in suffixes:
            add(rf"{suffix}\OpenWithProgids", key, "", "uninsdeletevalue")
    return "".join(lines)


def document_types() -> list[dict[str, object]]:
    """Return the file types for a macOS Info.plist."""
    return [
        {
            "CFBundleTypeName": title,
            "CFBundleTypeExtensions": [suffix[1:] for suffix in suffixes],
            "CFBundleTypeRole": "Viewer",
            "LSHandlerRank": "Owner" if kind == "Model" else "Alternate",
        }
        for kind, title, suffixes in KINDS
    ]
