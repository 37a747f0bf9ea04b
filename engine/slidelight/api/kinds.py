"""What the library's arguments can be. Other libraries' types are known by their looks, so that none is imported."""

import os
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Protocol, runtime_checkable

from slidelight.bags.bag import Bag


@runtime_checkable
class Array(Protocol):
    """A NumPy array, a tensor, a pandas Series, or anything else that NumPy can read."""

    def __array__(self) -> Any: ...


@runtime_checkable
class DataFrame(Protocol):
    def itertuples(self) -> Any: ...


@runtime_checkable
class Module(Protocol):
    """A `torch.nn.Module`."""

    def named_parameters(self) -> Any: ...


StrPath = str | os.PathLike[str]
Slide = StrPath | Array | Bag
Slides = Slide | DataFrame | Mapping[Hashable, Array | Bag] | Iterable[Slide]
Table = StrPath | DataFrame | Array | Mapping[Hashable, object] | Iterable[object]
AnyEncoder = StrPath | Module
