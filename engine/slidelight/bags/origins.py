"""How an input's tile positions relate to its slide, found without reading its features."""

from dataclasses import dataclass

from slidelight.bags.bag import Bag
from slidelight.bags.companions import HDF5_SUFFIXES
from slidelight.bags.hdf5 import reading_hdf5
from slidelight.bags.sources import Source
from slidelight.core.files import has_suffix
from slidelight.core.geometry import Region
from slidelight.core.in_memory import content_of


@dataclass(frozen=True)
class Origin:
    embedded_here: bool = False
    """A slide, or Slidelight's own features, whose results know the slide's fingerprint and scale."""
    bounds: Region | None = None
    in_slide_pixels: bool = True
    """False for positions in patches' own pixels, and for STAMP's microns until the slide's scale is given."""


def origin_of(source: Source) -> Origin:
    if isinstance(bag := content_of(source.path), Bag):
        return Origin(bag.recipe is not None, bag.bounds)
    if not has_suffix(source.path, HDF5_SUFFIXES):
        return Origin(embedded_here=source.kind == "slide", in_slide_pixels=source.kind != "patches")
    with reading_hdf5(source.path) as file:
        bounds = Region(*map(float, file.attrs["bounds"])) if "bounds" in file.attrs else None
        return Origin("recipe" in file.attrs, bounds, "feats" not in file or source.slide_mpp is not None)
