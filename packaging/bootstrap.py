"""Set Slidelight up, then run the demo or the tests, or build the application. Needs only Python 3.11 or later.

python packaging/bootstrap.py demo [--no-window]
python packaging/bootstrap.py test [PYTEST ARGUMENTS]
python packaging/bootstrap.py bundle [--torch cpu|cu126|cu130] [--folder-only]
"""

import argparse
import hashlib
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
CONSTRAINTS = "packaging/constraints.txt"
INSTALLED = ENVIRONMENT / "slidelight-installed"
FAILED = "The installation failed. The cause is in the messages above."


def torch_build(system: str, driver_cuda: int | None, capability: float | None = None) -> str | None:
    """Name the torch build to install in place of the default one, where that could not use the GPU.

    The default build has no CUDA on Windows, and on Linux needs a driver for CUDA 13. CUDA 13 has no code for GPUs
    with a compute capability below 7.5, such as the GTX 1080 and the V100.
    """
    if driver_cuda == 12 or (driver_cuda and driver_cuda > 12 and capability and capability < 7.5):
        return "cu126"
    return "cu130" if system == "win32" and driver_cuda and driver_cuda > 12 else None


def nvidia_smi(*arguments: str) -> str:
    if not shutil.which("nvidia-smi"):
        return ""
    return subprocess.run(["nvidia-smi", *arguments], capture_output=True, text=True, check=False).stdout


def best_capability() -> float | None:
    """Return the highest compute capability among the NVIDIA GPUs."""
    report = nvidia_smi("--query-gpu=compute_cap", "--format=csv,noheader")
    return max(map(float, re.findall(r"(?m)^\d+\.\d+$", report)), default=None)


def driver_cuda_version() -> int | None:
    """Return the major CUDA version that the NVIDIA driver supports, or None without one."""
    found = re.search(r"CUDA (?:UMD )?Version\s*:\s*(\d+)", nvidia_smi())
    return int(found[1]) if found else None


def python_of(environment: Path) -> str:
    return str(environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))


def install_in(environment: Path, *arguments: str, installer: tuple[str, ...] = ("pip",)) -> bool:
    command = [python_of(environment), "-m", *installer, "install", "--constraint", CONSTRAINTS, *arguments]
    return subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=False).returncode == 0


def install_torch(environment: Path, build: str) -> bool:
    """uv knows where each of torch's builds is published."""
    wanted = "--python", python_of(environment), "--torch-backend", build, "torch", "torchvision"
    return install_in(environment, "uv") and install_in(environment, *wanted, installer=("uv", "pip"))


def create(environment: Path) -> None:
    print(f"Installing into {environment}. The first time, this downloads a few gigabytes.", file=sys.stderr)
    venv.create(environment, with_pip=True, symlinks=sys.platform != "win32")


def install() -> None:
    inputs = b"".join((ROOT / name).read_bytes() for name in (CONSTRAINTS, "pyproject.toml"))
    wanted = hashlib.sha256(bytes(ROOT) + inputs).hexdigest()
    if INSTALLED.exists() and INSTALLED.read_text() == wanted:
        return
    create(ENVIRONMENT)
    build = torch_build(sys.platform, driver_cuda_version(), best_capability())
    if build and not install_torch(ENVIRONMENT, build):
        print(f"The {build} build of torch could not be installed, so Slidelight will use the CPU.", file=sys.stderr)
    if not install_in(ENVIRONMENT, "--editable", ".[dev]"):
        sys.exit(FAILED)
    INSTALLED.write_text(wanted)


def bundle(arguments: list[str]) -> int:
    """Build in an environment without the development tools, so that none of them is bundled."""
    parser = argparse.ArgumentParser(prog="bootstrap.py bundle")
    parser.add_argument("--torch", choices=["cpu", "cu126", "cu130"], help="by default, the build that pip installs")
    parser.add_argument("--folder-only", action="store_true", help="make no archive, installer or disk image")
    options = parser.parse_args(arguments)
    create(environment := ROOT / "build" / f"environment-{options.torch or 'default'}")
    if (options.torch and not install_torch(environment, options.torch)) or not install_in(environment, ".[bundle]"):
        sys.exit(FAILED)
    command = [python_of(environment), "packaging/bundle/build.py", *["--folder-only"] * options.folder_only]
    return subprocess.run(command, cwd=ROOT, check=False).returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["demo", "test", "bundle"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the demo, to pytest or to the build")
    options = parser.parse_args()
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what an older Python meets first
        sys.exit("Slidelight needs Python 3.11 or later.")
    sys.path.insert(0, str(ROOT / "app"))
    from slidelight_app.system_libraries import missing_libraries_advice, window_problem

    # Before the long download, so that the user can put it right meanwhile.
    if advice := missing_libraries_advice():
        print(advice, file=sys.stderr)
    if options.action == "bundle":
        return bundle(options.arguments)
    install()
    python = python_of(ENVIRONMENT)
    if options.action == "test":
        command = ["pytest", "--numprocesses", "auto", "--maxprocesses", "4", "--dist", "worksteal"]
        return subprocess.run([python, "-m", *command, *options.arguments], cwd=ROOT, check=False).returncode
    if "--no-window" not in options.arguments and (problem := window_problem()):
        print(f"{problem}\nRunning the demo without the window.", file=sys.stderr)
        options.arguments.append("--no-window")
    return subprocess.run([python, "-m", "slidelight_app", "demo", *options.arguments], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
