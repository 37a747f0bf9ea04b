"""What a script holds in memory, standing where a file would. It takes a file's way, and nothing is written."""

import os
from pathlib import Path, PosixPath, WindowsPath
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    _LocalPath = Path
else:  # Python 3.11 cannot subclass Path itself.
    _LocalPath = WindowsPath if os.name == "nt" else PosixPath


class InMemory(_LocalPath):
    """A name for messages, such as `<labels>`, with the content that a reader would give. No worker can be sent it."""

    content: object = None

    @classmethod
    def of(cls, name: str, content: object = None) -> Self:
        path = cls(name)
        path.content = content
        return path

    @property
    def suffix(self) -> str:
        """It has no format, whatever dots its name has."""
        return ""

    def absolute(self) -> Self:
        return self


def content_of(path: Path) -> object:
    """Return what stands in for the file, or None for a real one."""
    return path.content if isinstance(path, InMemory) else None
