"""Load an encoder on the fastest runtime that the machine has."""

from collections.abc import Collection, Generator, Iterable
from importlib.util import find_spec
from typing import Protocol

from cachetools import LRUCache

from slidelight.core.errors import EncoderError
from slidelight.core.geometry import Floats, Pixels
from slidelight.core.progress import SILENT, Progress
from slidelight.encoders.devices import choose_device
from slidelight.encoders.encoder import MODULE, Encoder, Precision


class Runtime(Protocol):
    description: str
    batch_size: int
    reader_threads: int
    """How many threads have to decode tiles to keep this runtime busy."""

    def encode(self, batches: Iterable[Pixels]) -> Generator[Floats, None, None]:
        """Yield the features of each batch, in order. A batch holds at most `batch_size` tiles."""


_loaded: LRUCache[tuple[str, int, Precision, str], Runtime] = LRUCache(4)
"""A batch of slides loads its encoder once, or each of a model's few."""


def unload_all_but(weights_sha256: Collection[str]) -> None:
    """Free the memory of other encoders before these take any."""
    for key in [key for key in _loaded if key[0] not in weights_sha256]:
        del _loaded[key]


def load_runtime(
    encoder: Encoder, input_px: int, precision: Precision = "auto", device: str = "auto", progress: Progress = SILENT
) -> Runtime:
    """Return the encoder, ready to run."""
    device = choose_device("cpu" if precision == "int8" and device == "auto" else device)
    key = encoder.sha256, input_px, precision, device
    if key not in _loaded:
        progress(0, f"loading {encoder.id}")
        is_module = encoder.design.architecture == MODULE  # It may use operators that OpenVINO lacks.
        compiled = device == "cpu" and not is_module and find_spec("openvino") is not None
        if precision == "int8" and is_module:
            raise EncoderError("An encoder that was given as a torch module cannot compute 8-bit features.")
        if precision == "int8" and not compiled:
            raise EncoderError(
                "8-bit features are computed with OpenVINO, which needs an Intel or AMD CPU as the device."
            )
        if compiled:
            from slidelight.encoders.openvino_runtime import OpenVinoRuntime

            _loaded[key] = OpenVinoRuntime(encoder, input_px, precision, progress)
        else:
            from slidelight.encoders.torch_runtime import TorchRuntime

            _loaded[key] = TorchRuntime(encoder, precision, device, progress, input_px)
    return _loaded[key]
