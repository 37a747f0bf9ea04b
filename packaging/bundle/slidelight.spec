"""What PyInstaller puts in the bundle. build.py runs it."""

import platform
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules, copy_metadata

sys.path.insert(0, SPECPATH)
from desktop import IDENTIFIER, document_types, write_icon
from licences import NOTICES, notices, owners

from slidelight.encoders.catalogue import catalogue
from slidelight.encoders.weights import file_name, weights_file

WORK = Path(workpath)
# Commands, export formats, pretraining methods and codecs are imported by name.
BY_NAME = "slidelight", "slidelight_app", "imagecodecs", "numcodecs", "zarr"
LEFT_OUT = [
    # The cluster's workers need the very same environment, so a bundle cannot join one.
    "dask", "distributed",
    # Libraries import these for features that Slidelight does not use. readline is under the GPL.
    "aiohttp", "cmake", "hydra", "IPython", "pytest", "pytorch_lightning", "readline", "tkinter", "torchmetrics",
    "triton", "lightly.cli", "openvino_telemetry", "PySide6.QtNetwork", "PySide6.QtQml", "PySide6.QtQuick",
]  # fmt: skip
# OpenVINO runs on the CPU here. Every Linux has a C++ runtime, and its graphics drivers may need a newer one than ours.
LIBRARIES_LEFT_OUT = ("openvino_intel_gpu_plugin", "openvino_intel_npu_plugin", "libstdc++.so", "libgcc_s.so")

analysis = Analysis(
    ["entry.py"],
    hiddenimports=[
        *(name for package in BY_NAME for name in collect_submodules(package)),
        "_pylibCZIrw",
        # OpenVINO's native code imports its torch frontend.
        *(collect_submodules("openvino.frontend.pytorch") if find_spec("openvino") else ()),
    ],
    # These are loaded by path, which PyInstaller cannot follow.
    binaries=[
        *collect_dynamic_libs("openvino", search_patterns=["*.dll", "lib*.so*"]),
        *collect_dynamic_libs("torchvision", search_patterns=["*.dll", "*.pyd", "*.so"]),
    ],
    datas=[
        *collect_data_files("slidelight_assets"),
        *collect_data_files("openslide_bin"),
        *collect_data_files("nncf"),
        *collect_data_files("highdicom"),
    ],
    excludes=LEFT_OUT,
    hookspath=[f"{SPECPATH}/hooks"],
    hooksconfig={"matplotlib": {"backends": ["Agg", "pdf", "svg"]}},
    # The options' help is read from the source.
    module_collection_mode={"slidelight_app.cli": "pyz+py"},
)
# This hook would have each worker list the fonts again, in a temporary folder that it leaves behind.
analysis.scripts = [script for script in analysis.scripts if script[0] != "pyi_rth_mplconfig"]
analysis.binaries = [item for item in analysis.binaries if not any(name in item[0] for name in LIBRARIES_LEFT_OUT)]

sources = [Path(source) for _, source, _ in analysis.pure + analysis.binaries + analysis.datas]
for package in owners(sources):  # Many ask for their own version, or another's.
    for folder, target in copy_metadata(package.name):
        analysis.datas.append((f"{target}/METADATA", f"{folder}/METADATA", "DATA"))

encoders = [entry for entry in catalogue().values() if entry.bundled]
(WORK / NOTICES).write_text(notices(sources, encoders), encoding="utf-8")
analysis.datas += [
    (f"slidelight_assets/{NOTICES}", str(WORK / NOTICES), "DATA"),
    *(
        (f"slidelight_assets/weights/{file_name(entry.id, entry.download)}", str(weights_file(entry).resolve()), "DATA")
        for entry in encoders
    ),
]

icon = {"win32": f"{WORK}/slidelight.ico", "darwin": f"{WORK}/slidelight.icns"}.get(sys.platform)
if icon:
    write_icon(Path(icon))
modules = PYZ(analysis.pure)


def program(name, console):
    # UTF-8 mode, so that redirected output and libraries' text files do not depend on a legacy code page.
    options = [("X utf8", None, "OPTION")]
    return EXE(modules, analysis.scripts, options, exclude_binaries=True, name=name, console=console, icon=icon)


programs = [program("slidelight", console=sys.platform != "darwin")]
if sys.platform == "win32":
    programs.append(program("slidelight-window", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="slidelight")
if sys.platform == "darwin":
    oldest = platform.mac_ver()[0].partition(".")[0] + ".0"  # pip took the wheels for this machine.
    BUNDLE(
        folder,
        name="Slidelight.app",
        icon=icon,
        bundle_identifier=IDENTIFIER,
        version=version("slidelight"),
        info_plist={"CFBundleDocumentTypes": document_types(), "LSMinimumSystemVersion": oldest},
    )
