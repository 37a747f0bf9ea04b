"""Write an exploration: a sheet of tiles for each answer, the maps, and the tables behind both."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from slidelight.core.export_mark import EXPORT
from slidelight.core.outputs import Guard, Kind
from slidelight.core.progress import Progress
from slidelight.core.tables import write_table
from slidelight.exports.plot_files import KINDS, plot_files, save_plot
from slidelight.learnt.colouring import LABEL, PREDICTION, SITE, choices
from slidelight.learnt.exploration import Exploration

TABLES = ("strongest_tiles.csv", "tile_map.csv", "slide_map.csv")
STRONGEST_HEADER = "answer", "rank", "score", "slide"
HEADER = re.compile(f"({','.join(STRONGEST_HEADER)}|map_x,map_y,slide)".encode())
PICTURE = re.compile(rf"(strongest_tiles_\d+|maps_by_(label|prediction|site|column_\d+))\.({'|'.join(KINDS)})")
USUAL = (LABEL, PREDICTION, SITE)
DPI = 300


def _is_own_table(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(HEADER.match(file.read(100)))
    return False


OWN_TABLE = Kind("a table of tiles or slides as Slidelight wrote it", _is_own_table, editable=True)


def check_folder(out: Path, answers: int, columns: int, guard: Guard) -> None:
    """Refuse, before long work, a folder that cannot be written, or in which a file of the user's would be replaced."""
    guard.check_ahead((out / name for name in TABLES), OWN_TABLE)
    guard.check_ahead(plot_files(out, [*_sheet_names(answers), *_map_names(columns)]), EXPORT)


def write_step(progress: Progress, found: Exploration, out: Path, columns: Sequence[str], guard: Guard) -> list[Path]:
    """Return the files. The maps are also coloured by each of the table's `columns`."""
    import matplotlib

    from slidelight.exports.fonts import TEXT_SETTINGS
    from slidelight.learnt.drawing import maps_of, sheet_of

    progress(0, "Writing the tables")
    check_folder(out, len(found.strongest), len(columns), guard)
    for path in out.glob("*"):  # An earlier run's pictures would pass for this one's.
        if PICTURE.fullmatch(path.name):
            guard.remove(path, EXPORT)
    written = [out / name for name in TABLES]
    for path, rows in zip(written, (found.strongest_rows(), found.tile_rows(), found.slide_rows()), strict=True):
        header = list(rows[0]) if rows else STRONGEST_HEADER
        write_table(path, header, (list(row.values()) for row in rows), guard, OWN_TABLE)
    offered = choices(found)
    wanted: list[tuple[str, Callable[[Exploration, str], Any], str]] = [
        (name, sheet_of, answer)
        for name, (answer, tiles) in zip(_sheet_names(len(found.strongest)), found.strongest.items(), strict=True)
        if any(tile.pixels is not None for tile in tiles)
    ]
    wanted += [
        (name, maps_of, by)
        for name, by in zip(_map_names(len(columns)), (*USUAL, *columns), strict=True)
        if by in offered or by in columns
    ]
    with matplotlib.rc_context({**TEXT_SETTINGS, "font.size": 9}):
        for number, (name, draw, subject) in enumerate(wanted):
            progress(number / len(wanted), "Drawing the pictures")
            save_plot(draw(found, subject), out, name, DPI, guard)
    return [*written, *plot_files(out, (name for name, _, _ in wanted))]


def _sheet_names(answers: int) -> list[str]:
    return [f"strongest_tiles_{number + 1}" for number in range(answers)]


def _map_names(columns: int) -> list[str]:
    return [f"maps_by_{name}" for name in (*map(str.lower, USUAL), *(f"column_{own + 1}" for own in range(columns)))]
