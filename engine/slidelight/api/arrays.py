"""Arrays, tensors and bags as inputs. They are read as feature files are."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from slidelight.bags.bag import Bag
from slidelight.bags.sources import Source
from slidelight.core.errors import UsageError
from slidelight.core.in_memory import InMemory

ARRAYS = InMemory("<arrays>")
"""Stands for their folder."""


def array_sources(named: Iterable[tuple[str, object]], slide_mpp: float | None) -> list[Source]:
    return [
        Source(name, InMemory.of(f"{ARRAYS}/{name}", _bag(name, given)), "features", slide_mpp) for name, given in named
    ]


def as_numpy(values: Any) -> Any:
    """Return an array, with no copy where none is needed. A tensor may be on a GPU, need gradients or be bfloat16."""
    if hasattr(values, "detach"):
        values = (values.float() if "bfloat" in str(values.dtype) else values).numpy(force=True)
    return np.asarray(values)


def _bag(name: str, given: object) -> Bag:
    bag = given if isinstance(given, Bag) else Bag(as_numpy(given))
    features, coords = (None if own is None else _numbers(name, own) for own in (bag.features, bag.coords))
    return replace(bag, features=features, coords=coords)  # type: ignore[arg-type]


def _numbers(name: str, values: object) -> Any:
    if (array := as_numpy(values)).dtype.kind not in "fiub":
        raise UsageError(f'The array of slide "{name}" holds values of the type {array.dtype}, and not numbers.')
    return array
