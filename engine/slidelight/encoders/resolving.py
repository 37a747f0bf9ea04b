"""Accept an encoder however the user names it, and list those on offer."""

from dataclasses import dataclass
from pathlib import Path

from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.encoders.access import save_token
from slidelight.encoders.catalogue import catalogue, find_encoder, known_encoder
from slidelight.encoders.devices import choose_device
from slidelight.encoders.encoder import CatalogueEntry, Encoder, ModuleInput, Precision
from slidelight.encoders.own import install_encoder, is_encoder_file, own_encoders
from slidelight.encoders.runtime import load_runtime
from slidelight.encoders.speed import expected_tiles_per_s
from slidelight.encoders.weights import local_weights, weights_file
from slidelight.tiling.spec import TileSpec

TIMM_PREFIX = "timm:"


@dataclass(frozen=True)
class Offer:
    """What a user wants to know before choosing an encoder."""

    entry: CatalogueEntry
    is_here: bool
    tiles_per_s: float | None

    @property
    def tiles(self) -> TileSpec | None:
        """The tiles that it was trained on here."""
        return self.entry.tiles if isinstance(self.entry, Encoder) else None


def resolve_encoder(name: str | Path, runner: Runner = IN_PROCESS, progress: Progress = SILENT) -> Encoder:
    """Return the encoder for an id, an encoder file, another tool's weights file, `NAME=FILE` or `timm:MODEL`.

    All but the first are kept as the user's own encoders, so the returned `id` works wherever a catalogue id does.
    """
    name, path = str(name), Path(name)
    if encoder := known_encoder(name):
        return encoder
    if name in catalogue():
        return runner.call(download_step, progress, name)
    if is_encoder_file(path):
        return install_encoder(path.read_bytes(), path)
    if path.is_file():
        return runner.call(import_weights_step, progress, path, None)
    like, _, file = name.removeprefix(TIMM_PREFIX).partition("=")
    if file:
        return runner.call(import_weights_step, progress, Path(file).expanduser(), like)
    return runner.call(import_timm_step, progress, like) if name.startswith(TIMM_PREFIX) else find_encoder(name)


def module_encoder(module: object, tile_px: int, given: ModuleInput) -> Encoder:
    """Keep a torch module, with the weights that it has now, as one of the user's own encoders."""
    from slidelight.encoders.importing import import_module

    return install_encoder(import_module(module, tile_px, given), Path(type(module).__name__))


def offers_step(progress: Progress) -> list[Offer]:
    device = choose_device()
    return [
        Offer(entry, local_weights(entry) is not None, expected_tiles_per_s(entry, device))
        for entry in (*catalogue().values(), *own_encoders())
    ]


def download_step(progress: Progress, name: str) -> Encoder:
    weights_file(encoder := find_encoder(name, progress), progress)
    return encoder


def load_step(progress: Progress, name: str, input_px: int, precision: Precision, device: str) -> None:
    """Get an encoder and load it for embedding. Weights that do not fit their entry raise an `EncoderError` here."""
    encoder = find_encoder(name, progress)
    load_runtime(encoder, encoder.design.input_px or input_px, precision, device, progress)


def save_token_step(_: Progress, token: str) -> None:
    save_token(token)


def import_weights_step(progress: Progress, path: Path, like: str | None) -> Encoder:
    from slidelight.encoders.importing import import_weights

    progress(0, f"reading {path.name}")
    return install_encoder(import_weights(path, like), path)


def import_timm_step(progress: Progress, name: str) -> Encoder:
    from slidelight.encoders.importing import import_timm_model

    progress(0, f"downloading {name}")
    return install_encoder(import_timm_model(name), Path(name))
