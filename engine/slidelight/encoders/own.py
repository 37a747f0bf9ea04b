"""The user's own encoders. Each is one safetensors file with its design in the header, kept here by content."""

import hashlib
import json
import re
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from safetensors import SafetensorError, safe_open

from slidelight.core.errors import FileError, UsageError
from slidelight.core.files import replacing, writing
from slidelight.core.home import data_folder
from slidelight.core.outputs import Guard, Kind
from slidelight.encoders.encoder import MODULE, SHAPE_OPTIONS, CatalogueEntry, Design, Encoder
from slidelight.tiling.spec import TileSpec

ENCODER_SUFFIX = ".slidelight-encoder"
FORMAT_VERSION = 3
"""A file is written in the oldest version that holds it, since its bytes are the encoder's identity."""
HEADER_KEY = "slidelight_encoder"


class About(BaseModel, frozen=True):
    """The fields of an `Encoder` that its file states. The file travels in models, so none may name a slide."""

    design: Design
    title: Annotated[str, Field(max_length=200)]
    licence: Annotated[str, Field(max_length=200)] = "That of its source"
    commercial: bool | None = None
    seen_fingerprints: tuple[str, ...] = ()
    labelled_fingerprints: tuple[str, ...] = ()
    tiles: TileSpec | None = None

    @classmethod
    def of(cls, entry: CatalogueEntry) -> "About":
        return cls(**{name: value for name, value in entry if name in cls.model_fields})

    def trained(self, title: str, fingerprints: Collection[str], tiles: TileSpec, *, labels: bool = False) -> "About":
        """Describe what training makes of this encoder. It keeps the licence, and remembers every slide."""
        changes = {
            "title": title,
            "tiles": tiles,
            "seen_fingerprints": tuple(sorted({*self.seen_fingerprints, *fingerprints})),
            "labelled_fingerprints": tuple(sorted({*self.labelled_fingerprints, *(fingerprints if labels else ())})),
        }
        return self.model_copy(update=changes)


def encoder_file_bytes(about: About, tensors: Mapping[str, NDArray[Any]]) -> bytes:
    """Return an encoder file. `tensors` is the network's state."""
    # One key, because safetensors writes several in any order, and equal encoders have to give equal files.
    unused = None if about.labelled_fingerprints else {"labelled_fingerprints"}
    is_shaped = SHAPE_OPTIONS & about.design.options.model_dump(exclude_none=True).keys()
    version = 3 if about.design.architecture == MODULE else 2 if is_shaped else 1
    header = {"version": version, **about.model_dump(exclude=unused, exclude_none=True)}
    return safetensors.numpy.save(dict(tensors), {HEADER_KEY: json.dumps(header)})


def is_encoder_file(path: Path) -> bool:
    try:
        with safe_open(path, "numpy") as file:
            return HEADER_KEY in (file.metadata() or {})
    except (OSError, SafetensorError):
        return False


ENCODER = Kind("an encoder file", is_encoder_file)


def install_encoder(content: bytes, origin: Path) -> Encoder:
    """Keep an encoder file, so that `find_encoder` finds it by its id. Errors name `origin`."""
    sha256 = hashlib.sha256(content).hexdigest()
    path = own_weights_path(sha256)
    if path.is_file() and path.read_bytes() == content:
        return _described(path, sha256, origin)
    with replacing(path, private=True) as draft:
        draft.write_bytes(content)
        return _described(draft, sha256, origin)


def own_weights_path(sha256: str) -> Path:
    return data_folder("encoders") / f"{sha256}{ENCODER_SUFFIX}"


def own_encoder(name: str) -> Encoder | None:
    found = re.fullmatch(r"\w+-([0-9a-f]{12})", name)
    return next(iter(own_encoders(found[1])), None) if found else None


def own_encoders(sha256_prefix: str = "") -> list[Encoder]:
    """Return those that can be read. One that is damaged, or from a newer version, hides no other."""
    encoders = []
    for path in sorted(data_folder("encoders").glob(f"{sha256_prefix}*{ENCODER_SUFFIX}")):
        with suppress(FileError, OSError):
            encoders.append(_described(path, path.stem, path))
    return encoders


def copy_encoder(encoder: CatalogueEntry, out: Path) -> None:
    with Guard(overwrite=True).writing(out, ENCODER) as draft:
        shutil.copyfile(own_weights_path(str(encoder.sha256)), draft)


def remove_encoder(encoder: CatalogueEntry) -> None:
    """Delete one of the user's encoders. Any model that uses it carries its own copy."""
    with writing(path := own_weights_path(str(encoder.sha256))):
        path.unlink(missing_ok=True)


def _described(path: Path, sha256: str, origin: Path) -> Encoder:
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[HEADER_KEY])
        if header["version"] > FORMAT_VERSION:
            raise FileError(origin, "a newer version of Slidelight made this encoder. Update Slidelight to use it.")
        about = About.model_validate(header)
        return Encoder(id=f"{about.design.architecture}-{sha256[:12]}", sha256=sha256, **dict(about))
    except (SafetensorError, KeyError, TypeError, ValueError, RecursionError, UsageError) as error:
        raise FileError(origin, "the encoder in it is damaged.") from error
