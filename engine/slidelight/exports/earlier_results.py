"""What an earlier run of `predict` left in its folder, and which of it must not stand beside a new run's results."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from slidelight.bags.companions import CODE_NAME
from slidelight.bags.kinds import hdf5_kind
from slidelight.bags.sources import Source
from slidelight.core.errors import FileError
from slidelight.core.files import reading, writing
from slidelight.core.outputs import Guard, ProtectedError
from slidelight.core.tables import TABLE, first_column
from slidelight.exports.study.summary import SUMMARY
from slidelight.results.file import FORMAT_VERSION, VERSION_ATTRIBUTE, read_result

TABLE_NAME, PATIENTS_NAME = "predictions.csv", "patient_predictions.csv"
RESULT = hdf5_kind("a result file", VERSION_ATTRIBUTE, FORMAT_VERSION)


def stale_results(
    folder: Path, identity: str, sources: Sequence[Source], guard: Guard, *, anonymous: bool
) -> list[Path]:
    """Return the results of these inputs or of another model and, for an anonymous run, all that are named.

    This model's results for other slides stay, so that a script can predict one slide at a time into one folder. An
    anonymous run refuses a folder in which some other file names one of its slides.
    """
    own = {folder / f"{source.name}.h5" for source in sources}
    stale, names = [], {Path(source.name).name for source in sources}
    for path in _files_of_runs(folder, [source.name for source in sources]):
        if guard.is_input(path):
            continue
        if path.suffix == ".h5" and RESULT.wrote(path):
            if path in own or (anonymous and not CODE_NAME.fullmatch(path.stem)) or _model_of(path) != identity:
                stale.append(path)
        elif anonymous and path != folder / TABLE_NAME and _names_a_slide(path, names):
            raise ProtectedError(path, "it names a slide, so the folder would not be anonymous. Choose another folder.")
    return stale


def clear_run(folder: Path, stale: Iterable[Path], guard: Guard) -> None:
    """Delete the tables, then these results, and the subfolders that this empties, whose names may be patients'."""
    guard.check(table := folder / TABLE_NAME, TABLE)
    with writing(table):
        table.unlink(missing_ok=True)
    guard.remove(folder / PATIENTS_NAME, TABLE)
    for path in stale:
        guard.remove(path, RESULT)
        with suppress(OSError):
            for subfolder in path.relative_to(folder).parents[:-1]:
                (folder / subfolder).rmdir()


def _files_of_runs(folder: Path, names: Sequence[str]) -> list[Path]:
    """Return the files that earlier runs may have left. Subfolders are searched only where a slide's name leads, since
    others may hold runs of their own.
    """
    places = {Path(), *(Path(name).parent for name in (*names, *first_column(folder / TABLE_NAME)))}
    folders = [folder / place for place in places if not place.anchor and ".." not in place.parts]
    with reading(folder):
        return sorted(path for each in folders if each.is_dir() for path in each.iterdir() if path.is_file())


def _names_a_slide(path: Path, names: Collection[str]) -> bool:
    """Whether a file gives one of these slides' names away. By its own name, or as an evaluation or another table of
    Slidelight's.
    """
    if any(path.name[: end.start()] in names for end in re.finditer("[._]", path.name)):
        return True
    if path.suffix == ".csv" and TABLE.wrote(path):
        return any(Path(name).name in names for name in first_column(path))
    return path.suffix == ".json" and SUMMARY.recognises(path)


def _model_of(path: Path) -> str | None:
    with suppress(FileError):
        return read_result(path).model_identity
    return None
