"""The `slidelight` command."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cyclopts import App

COMMANDS = {
    "demo": "Draw a synthetic cohort, train on it, and show and export a heatmap.",
    "info": "Show a slide's size, levels and scale.",
    "embed": "Write the features of each slide.",
    "check": "Show what training would use, and what is wrong with it.",
    "train": "Cross-validate on labelled slides and save a model.",
    "teach": "Make a model from the classes marked on slides, with no labels.",
    "predict": "Apply a model to slides.",
    "evaluate": "Measure a model on labelled slides.",
    "explore": "Show what a model learnt: its strongest tiles, and maps of a cohort.",
    "export": "Save a slide's picture, regions, outlines or report.",
    "figure": "Make a figure of the fields saved in the window.",
    "align": "Find how one section of a block lies on another.",
    "case": "Show each case's findings and sign-offs, and write its report.",
    "compare": "Compare methods, encoders and settings on the same folds.",
    "recalibrate": "Adapt a model to your laboratory, or set its sensitivity.",
    "update": "Make a new version of a model from the signed slides and the marks.",
    "suggest": "Say which slides, regions and labels to look at next.",
    "download": "Get a pathology encoder, which training then tries.",
    "pretrain": "Train an encoder on your own slides, without labels.",
    "finetune": "Train a model and its encoder end to end.",
    "reviews": "Export, import or restore the reviews, or show agreement.",
    "cache": "Show, limit or clear the stored features.",
    "doctor": "Show devices, versions, readers and folders, or test each device.",
}
"""Each is the `command` of the module with its name."""
IMPORTS = {
    "checkpoint": "Make a model from a DSMIL or CLAM checkpoint.",
    "pcam": "Make a cohort from PatchCamelyon's files.",
}


def main() -> None:
    import multiprocessing

    multiprocessing.freeze_support()
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # Its idle threads sleep at once, where they would spin.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name may not fit the output's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))


def command_line() -> "App":
    """Return the parser. A command's module is imported only when that command is asked for."""
    from cyclopts import App, Parameter

    app = App(
        name="slidelight",
        help="Slide-level models for whole-slide images. For research use. With no command, opens the window.",
        version=_version,
        default_command=_window,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for order, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"slidelight_app.cli.{name}:command", name=name, help=summary, sort_key=order)
    importing = App(name="import", help="Bring in other tools' files.", sort_key=len(COMMANDS))
    importing.default(_import_what)
    app.command(importing)
    for name, summary in IMPORTS.items():
        importing.command(f"slidelight_app.cli.import_{name}:command", name=name, help=summary)
    return app


def run(arguments: Sequence[str]) -> int:
    """Return 0 when all was done, 1 when an input failed, and 2 for a wrong call."""
    # A worker process imports this module again as it starts, and needs none of these.
    from cyclopts import CycloptsError

    from slidelight.core.errors import SlidelightError, UsageError
    from slidelight.core.logs import report_unexpected, start_logging
    from slidelight_app.cli.output import print_json, say

    try:
        start_logging()
        return int(command_line()(arguments, exit_on_error=False) or 0)
    except CycloptsError as error:  # Already printed.
        message, status = str(error), 2
    except SlidelightError as error:
        say(message := str(error))
        status = 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:  # Whoever read the output, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        say(message := "Stopped. Run the command again to continue from the slides that are done.")
        status = 130
    except Exception as error:  # noqa: BLE001 - the boundary of the program
        say(message := report_unexpected(error))
        status = 1
    if "--json" in arguments:
        print_json({"error": message})
    return status


def _version() -> str:
    from importlib.metadata import version

    return version("slidelight")


def _import_what() -> None:
    from slidelight.core.errors import UsageError

    raise UsageError(f"Say what to import: {' or '.join(IMPORTS)}. See slidelight import --help.")


def _window(*paths: Path) -> int:
    """
    Parameters
    ----------
    paths
        Slides, folders or a model to open in the window.
    """
    from slidelight.core.errors import UsageError

    if missing := [path for path in paths if not path.exists()]:
        commands = ", ".join([*COMMANDS, "import"])
        raise UsageError(f"{missing[0]}: there is no such file or command. The commands are {commands}.")
    from slidelight_app.launch import launch

    return launch(paths)
