"""Where the bundle starts, in its first process and in each worker."""

import os
import sys

from slidelight_app.cli.main import main

if sys.stderr is None:  # A windowed program on Windows has no standard streams, and libraries write to them.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in {0, 1, 2} - {nowhere}:
        os.dup2(nowhere, descriptor)
    sys.stdout = sys.stderr = os.fdopen(2, "w", encoding="utf-8", errors="replace")

if sys.platform == "linux":
    # A file manager that the window starts must load the system's libraries. Workers find the bundle's afresh.
    del os.environ["LD_LIBRARY_PATH"]
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"

main()
