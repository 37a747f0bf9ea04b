"""Keep each slide's result, so that the window, the command line and the library score it only once between them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from slidelight.bags.sources import Source
from slidelight.errors import FileError
from slidelight.home import cache_entry, mark_used
from slidelight.progress import SILENT
from slidelight.results.result import Result
from slidelight.reviews.marks import Mark, limits_of
from slidelight.slides.fingerprint import fingerprint
from slidelight.workflows.inspecting import inspect_step


@dataclass(frozen=True)
class KeptResult:
    """The place of one result in the cache. Use it from a step."""

    path: Path
    content: str
    entry: Path
    entry_with_gaps: Path
    """A repaired copy can have a damaged slide's fingerprint, so a result with gaps is kept for the one file alone."""

    @classmethod
    def of(
        cls,
        source: Source,
        content: str,
        model_identity: str,
        precision: str | None = None,
        marks: Sequence[Mark] = (),
    ) -> "KeptResult":
        """Name a result by all that it depends on. This opens the slide, so one that cannot be read fails here."""
        from importlib.metadata import version

        from slidelight.bags.cache import TILING_VERSION, input_key

        mpp = inspect_step(SILENT, source).scale.mpp if source.kind == "slide" else source.slide_mpp
        limits = [(str(use), shape.wkb) for use, shape in limits_of(marks)]
        key = version("slidelight"), TILING_VERSION, input_key(source, content), mpp, model_identity, precision, limits
        stat = source.path.stat()
        copy = source.path, stat.st_mtime_ns, stat.st_ctime_ns
        return cls(source.path, content, *(cache_entry("results", name, ".h5") for name in (key, (key, copy))))

    def read(self) -> Result | None:
        from slidelight.results.file import read_result

        for path in (self.entry, self.entry_with_gaps):
            with suppress(FileError):  # Absent or corrupt.
                mark_used(path)
                return read_result(path)
        return None

    def write(self, result: Result) -> None:
        from slidelight.results.file import write_result

        if fingerprint(self.path) == self.content:  # Or else it was replaced meanwhile, and the result may be either's.
            with suppress(FileError):  # The result is no less right for a full cache.
                write_result(result, self.entry_with_gaps if result.has_gaps else self.entry, private=True)
