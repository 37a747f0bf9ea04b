"""Set Slidelight up, then run the demo or the tests, or build the application. Needs only Python 3.11 to 3.14.

python packaging/bootstrap.py demo [--no-window]
python packaging/bootstrap.py test [PYTEST ARGUMENTS]
python packaging/bootstrap.py node [--torch cpu|cu126|cu130]
python packaging/bootstrap.py bundle [--torch cpu|cu126|cu130] [--folder-only]

`node` installs the command line and Dask, without the window, for a cluster or a server.
"""

import sys

# A system's own Python may be as old as 3.6. It has to get this far, so the whole file keeps to its syntax.
if not (3, 11) <= sys.version_info[:2] <= (3, 14) or sys.version_info[:3] == (3, 14, 1):
    sys.exit(f"Slidelight needs Python 3.11 to 3.14, other than 3.14.1. This is Python {sys.version.split()[0]}.")

import argparse
import hashlib
import platform
import subprocess
import sysconfig
import tomllib
import venv
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT / "engine"), str(ROOT / "app")]

from slidelight.encoders import nvidia
from slidelight_app.system_libraries import display_problem, missing_libraries_advice

ENVIRONMENT = ROOT / ".venv"
CONSTRAINTS = "packaging/constraints.txt"
INSTALLED = ENVIRONMENT / "slidelight-installed"
FAILED = "The installation failed. The cause is in the messages above."
WINDOW_PACKAGES = ("PySide6", "pyqtgraph")
# The oldest systems for which every pinned package has a wheel.
MIN_GLIBC, MIN_MACOS = "2.28", "15"
MIN_GLIBC_FOR_QT = {"x86_64": "2.34", "aarch64": "2.39"}


def is_older(version: str, least: str) -> bool:
    return [int(part) for part in version.split(".")[:2]] < [int(part) for part in least.split(".")]


def system_problem(*, window: bool) -> str | None:
    """Return why the pinned packages cannot be installed here, or None if they can."""
    machine = platform.machine()
    if sysconfig.get_config_var("Py_GIL_DISABLED") or sys.maxsize < 2**32:
        return "Slidelight needs the usual build of Python: 64-bit, and not free-threaded."
    if platform.system() == "Windows":
        return None if machine == "AMD64" else f"On Windows, Slidelight needs an x86-64 processor, not {machine}."
    if platform.system() == "Darwin":
        version = platform.mac_ver()[0]
        if machine == "arm64" and not is_older(version, MIN_MACOS):
            return None
        return f"Slidelight needs macOS {MIN_MACOS} or later on Apple silicon. This Python sees {version} on {machine}."
    library, version = platform.libc_ver()
    if library != "glibc" or machine not in MIN_GLIBC_FOR_QT or is_older(version, MIN_GLIBC):
        found = f"{library} {version}" if library else "another C library"
        return (
            f"Slidelight needs x86-64 or ARM64 Linux with glibc {MIN_GLIBC} or later. This has {found}, on {machine}."
        )
    if window and is_older(version, MIN_GLIBC_FOR_QT[machine]):
        return (
            f"The window needs glibc {MIN_GLIBC_FOR_QT[machine]} or later, and this system has {version}. For the "
            "command line alone, run: python packaging/bootstrap.py node"
        )
    return None


def torch_build() -> str | None:
    """Name the build of torch for this machine's newest NVIDIA GPU, if it has one, and say what else that needs."""
    cuda = nvidia.driver_cuda()
    if cuda is None:
        return None
    card = max(nvidia.cards(), key=lambda card: card.capability or 0, default=None)
    build = nvidia.build_for(card.capability if card else None, cuda)
    advice = nvidia.driver_advice(build, cuda) if build else "torch has no build for it."
    if advice:
        print(f"The GPU{' ' + card.name if card else ''} cannot be used as it is. {advice}", file=sys.stderr)
    return build.name if build else None


def python_of(environment: Path) -> str:
    return str(environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))


def install_in(environment: Path, *arguments: str, installer: tuple[str, ...] = ("pip",)) -> bool:
    command = [python_of(environment), "-m", *installer, "install", "--constraint", CONSTRAINTS, *arguments]
    return subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=False).returncode == 0


def install_torch(environment: Path, build: str) -> bool:
    """Install one of torch's builds with uv, which knows where each is. It replaces any other build."""
    wanted = "--python", python_of(environment), "--torch-backend", build, "torch", "torchvision"
    again = "--reinstall-package", "torch", "--reinstall-package", "torchvision"
    return install_in(environment, "uv") and install_in(environment, *again, *wanted, installer=("uv", "pip"))


def expected_build(environment: Path) -> str:
    """Name the build of torch that is installed or, if none is, the one that pip would install."""
    code = "import torch; print(torch.version.cuda or '')"
    asked = subprocess.run([python_of(environment), "-c", code], capture_output=True, text=True, check=False)
    if asked.returncode:
        return nvidia.BUILDS[0].name if sys.platform == "linux" else "cpu"
    return "cu" + asked.stdout.strip().replace(".", "") if asked.stdout.strip() else "cpu"


def create(environment: Path) -> None:
    print(f"Installing into {environment}. The first time, this downloads a few gigabytes.", file=sys.stderr)
    venv.create(environment, with_pip=True, symlinks=sys.platform != "win32")


def node_requirements() -> list[str]:
    """Return the dependencies less the window's, since pip cannot leave out a package's dependency."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["cluster"]
    return [requirement for requirement in wanted if not requirement.startswith(WINDOW_PACKAGES)]


def install(build: str | None, *steps: Sequence[str]) -> None:
    """Run pip with the arguments of each step, unless the same has been installed already."""
    inputs = b"".join((ROOT / name).read_bytes() for name in (CONSTRAINTS, "pyproject.toml"))
    wanted = hashlib.sha256(bytes(ROOT) + inputs + repr((build, steps)).encode()).hexdigest()
    if INSTALLED.exists() and INSTALLED.read_text() == wanted:
        return
    create(ENVIRONMENT)
    if build and build != expected_build(ENVIRONMENT) and not install_torch(ENVIRONMENT, build):
        print(f"The {build} build of torch could not be installed, so Slidelight may use the CPU.", file=sys.stderr)
    if not all(install_in(ENVIRONMENT, *arguments) for arguments in steps):
        sys.exit(FAILED)
    INSTALLED.write_text(wanted)


def parser_with_torch(action: str, default: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"bootstrap.py {action}")
    parser.add_argument("--torch", choices=["cpu", *(build.name for build in nvidia.BUILDS)], help=default)
    return parser


def node(arguments: list[str]) -> int:
    options = parser_with_torch("node", "by default, the build for this machine's GPU").parse_args(arguments)
    install(options.torch or torch_build(), node_requirements(), ["--no-deps", "--editable", "."])
    print(f"Installed. The command is {Path(python_of(ENVIRONMENT)).with_stem('slidelight')}")
    return 0


def bundle(arguments: list[str]) -> int:
    """Build in an environment without the development tools, so that none of them is bundled."""
    parser = parser_with_torch("bundle", "by default, the build that pip installs")
    parser.add_argument("--folder-only", action="store_true", help="make no archive, installer or disk image")
    options = parser.parse_args(arguments)
    environment = ROOT / "build" / f"environment-{options.torch or 'default'}"
    create(environment)
    if (options.torch and not install_torch(environment, options.torch)) or not install_in(environment, ".[bundle]"):
        sys.exit(FAILED)
    command = [python_of(environment), "packaging/bundle/build.py", *["--folder-only"] * options.folder_only]
    return subprocess.run(command, cwd=ROOT, check=False).returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["demo", "test", "node", "bundle"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the action")
    options = parser.parse_args()
    problem = system_problem(window=options.action != "node")
    if problem:
        sys.exit(problem)
    if options.action == "node":
        return node(options.arguments)
    advice = missing_libraries_advice()
    if advice:  # Before the long download, so that the user can put it right meanwhile.
        print(advice, file=sys.stderr)
    if options.action == "bundle":
        return bundle(options.arguments)
    install(torch_build(), ["--editable", ".[dev]"])
    python = python_of(ENVIRONMENT)
    # pip compiles no editable package, and where Python may write no bytecode, every worker would do it afresh.
    subprocess.run([python, "-m", "compileall", "-q", "engine", "app"], cwd=ROOT, check=False)
    if options.action == "test":
        command = ["pytest", "--numprocesses", "auto", "--maxprocesses", "4", "--dist", "worksteal"]
        return subprocess.run([python, "-m", *command, *options.arguments], cwd=ROOT, check=False).returncode
    problem = None if "--no-window" in options.arguments else display_problem()
    if problem:
        print(f"{problem}\nRunning the demo without the window.", file=sys.stderr)
        options.arguments.append("--no-window")
    return subprocess.run([python, "-m", "slidelight_app", "demo", *options.arguments], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
