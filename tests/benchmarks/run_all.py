"""Run every benchmark of speed and memory, one at a time. It takes about 30 minutes on two cores."""

import subprocess
import sys
from pathlib import Path

from harness import SHARED, make_slide, scratch


def main():
    with scratch() as folder:
        large, usual = make_slide(folder / "large.svs", 100_000, 100_000), make_slide(folder / "usual.svs")
        for script, *arguments in (
            ["embedding.py"],
            ["embedding.py", "--precision", "int8"],
            ["embedding.py", "--avx2"],
            *(["embedding.py", "--format", kind] for kind in ("jpeg2000", "ndpi", "dicom")),
            ["reading.py"],
            ["runtimes.py"],
            ["scale.py"],
            ["commands.py"],
            ["viewer.py", large],
            ["viewer.py", large, "--while-embedding", usual],
            ["cached_result.py", large],
            ["strokes.py", usual],
            ["exports.py", large, "--full"],
            ["reviews_import.py"],
            ["training.py"],
            ["recipe_search.py"],
            ["cohorts.py"],
            ["pretraining.py", SHARED / "data/pcam.zip", "--steps", "12"],
        ):
            print(script, *(getattr(argument, "name", argument) for argument in arguments), flush=True)
            subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)


if __name__ == "__main__":
    main()
