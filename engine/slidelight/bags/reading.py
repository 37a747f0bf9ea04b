"""Read a feature file, whichever tool wrote it: Slidelight, CLAM, TRIDENT, STAMP or dsmil-wsi."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from slidelight.bags.bag import Bag
from slidelight.bags.clam import clam_positions
from slidelight.bags.dsmil_wsi import read_feature_table
from slidelight.bags.fingerprint import fingerprint_of_features
from slidelight.bags.hdf5 import MAX_VALUES, SIDE_ATTRIBUTE, bag_in, read_array, reading_hdf5
from slidelight.bags.spacing import covering_side, usual_step
from slidelight.core.aliases import note_aliases
from slidelight.core.errors import FileError
from slidelight.core.files import has_suffix
from slidelight.core.geometry import Coords
from slidelight.core.in_memory import content_of
from slidelight.core.watchdog import watched
from slidelight.tiling.spec import MAX_TILES

MICRON_MPP = 1.0
"""STAMP's positions are microns. Until the slide's scale is known, they stand as the pixels of a slide of this one."""
FIRST_STAMP_STEP, FIRST_STAMP_UM = 224, 256
CODE_HASH = re.compile(r"-[0-9a-f]{8}$")
MAX_ALIASES = 64
MAX_COORDINATE = 10_000_000
MAX_GRID_CELLS = 50_000_000
MAX_FEATURE = 1e15
"""Sums of the squares of larger values overflow."""


def read_bag(path: Path, slide_mpp: float | None = None) -> Bag:
    """Read and validate a feature file. `slide_mpp` is the scale of the slide behind another tool's features, which
    their files do not state.
    """
    if isinstance(given := content_of(path), Bag):
        bag = _copied(given, path, slide_mpp)
    elif has_suffix(path, (".csv",)):
        bag = _foreign(read_feature_table(path), None, None, None)
    else:
        try:
            bag = _read_tensor(path, slide_mpp) if has_suffix(path, (".pt",)) else _read_hdf5(path, slide_mpp)
        except OverflowError as error:
            raise FileError(path, "the tile size that it states is impossible.") from error
    if not bag.features.size:
        raise FileError(path, "it holds no tiles, so no tissue was found on its slide.")
    if bag.features.ndim != 2:
        raise FileError(path, f"its features have the shape {bag.features.shape}, not tiles by features.")
    if len(bag) > MAX_TILES:
        raise FileError(path, f"it has {len(bag):,} tiles, over the limit of {MAX_TILES:,} for one slide.")
    if not -MAX_FEATURE < bag.features.min() <= bag.features.max() < MAX_FEATURE:
        raise FileError(path, "some of its features are not numbers, or are far too large. Embed the slide again.")
    if bag.coords is not None and bag.coords.shape != (len(bag), 2):
        raise FileError(path, f"it has {len(bag):,} tiles, but coordinates of the shape {bag.coords.shape}.")
    if bag.coords is not None and bag.side_px is not None and not _fits_a_slide(bag.coords, bag.side_px):
        raise FileError(path, f"its tiles of {bag.side_px} pixels, at these positions, fit on no slide.")
    return replace(bag, fingerprint=fingerprint_of_features(bag.features, bag.fingerprint or None))


def _fits_a_slide(coords: Coords, side_px: int) -> bool:
    return 0 < side_px < MAX_COORDINATE and bool(np.prod(np.ptp(coords, axis=0) / side_px + 1) <= MAX_GRID_CELLS)


def _foreign(features: Any, coords: Coords | None, side_px: int | None, slide_mpp: float | None) -> Bag:
    """Return a bag of another tool's features. The fingerprint is left for `read_bag`, once it has found the values
    sound.
    """
    features = np.array(features, np.float32, copy=None, ndmin=1)
    if coords is not None and coords.shape == (len(features), 2):
        side_px = usual_step(coords) if side_px is None else side_px
    return Bag(features, "", coords=coords, side_px=side_px, slide_mpp=slide_mpp)


def _copied(bag: Bag, path: Path, slide_mpp: float | None) -> Bag:
    """Return a script's own bag as a file would give it. Its arrays are never changed."""
    coords = None if bag.coords is None else _whole(_positions(_unbatched(bag.coords), path))
    with np.errstate(over="ignore"):
        features = np.array(_unbatched(bag.features), np.float32, order="C", ndmin=1)
    return replace(
        bag,
        features=features,
        coords=coords,
        side_px=_foreign(features, coords, bag.side_px, None).side_px,
        slide_mpp=bag.slide_mpp or slide_mpp,
    )


def _positions(values: Any, path: Path) -> Any:
    places = np.array(values, float, ndmin=1)
    if not (np.abs(places) < MAX_COORDINATE).all():
        raise FileError(path, "some of its coordinates are not positions on a slide.")
    return places


@watched
def _read_hdf5(path: Path, slide_mpp: float | None) -> Bag:
    with reading_hdf5(path) as file:
        if (own := bag_in(file, path)) is not None:
            note_aliases(own.fingerprint, map(str, np.ravel(file.attrs.get("aliases", ()))[:MAX_ALIASES]))
            return own
        is_stamp = "feats" in file
        features, places = read_array(file, "feats" if is_stamp else "features"), read_array(file, "coords")
        features, places = _unbatched(features), _unbatched(places)
        if features is None:
            held = (
                "a prediction" if "attention" in file else "only tile positions" if places is not None else "other data"
            )
            raise FileError(path, f"it holds {held}, and no features.")
        if places is None or not places.size:
            return _foreign(features, None, None, slide_mpp)
        places = _positions(places, path)
        if is_stamp:
            return _stamp(features, places, file.attrs, slide_mpp or MICRON_MPP)
        made_by = _trident_recipe(file["features"].attrs.get("encoder"), file["coords"].attrs)
        coords, side_px = _whole(places), _trident_side(file["coords"].attrs)
    if side_px is None and (found := clam_positions(path, len(coords), coords)):
        side_px = found[1]
    return replace(_foreign(features, coords, side_px, slide_mpp), made_by=made_by)


def _unbatched(values: Any) -> Any:
    """Drop the leading axis of a batch of one slide, which some tools leave on: (1, tiles, width)."""
    return values[0] if np.ndim(values) == 3 and len(values) == 1 else values


def _whole(places: Any) -> Coords:
    return np.asarray(np.rint(places), np.int64)


def _trident_side(facts: Any) -> int | None:
    if SIDE_ATTRIBUTE in facts:
        return int(facts[SIDE_ATTRIBUTE])
    if all(facts.get(name) for name in ("patch_size", "level0_magnification", "target_magnification")):
        return round(float(facts["patch_size"] * facts["level0_magnification"] / facts["target_magnification"]))
    return None


def _trident_recipe(encoder: object, facts: Any) -> str | None:
    if not (encoder and "patch_size" in facts and "target_magnification" in facts):
        return None
    return f"TRIDENT's {encoder} on {int(facts['patch_size'])} px tiles at {float(facts['target_magnification']):g}x"


def _stamp(features: Any, microns: Any, facts: Any, mpp: float) -> Bag:
    """Return a bag of STAMP's features. STAMP's first version states nothing, and counts in the pixels of its 224-pixel
    tiles.
    """
    side_um = facts.get("tile_size_um", facts.get("tile_size"))
    if side_um is None and microns.shape[1:] == (2,):
        side_um = usual_step(_whole(microns))
    if side_um == FIRST_STAMP_STEP and "unit" not in facts and "tile_size_um" not in facts:
        microns, side_um = microns * FIRST_STAMP_UM / FIRST_STAMP_STEP, FIRST_STAMP_UM
    bag = _foreign(features, _whole(microns / mpp), covering_side(float(side_um) / mpp) if side_um else None, mpp)
    if side_um and "extractor" in facts:  # Some versions end the extractor's name with a hash of their own code.
        return replace(
            bag, made_by=f"STAMP's {CODE_HASH.sub('', str(facts['extractor']))} on {float(side_um):g} µm tiles"
        )
    return bag


def _read_tensor(path: Path, slide_mpp: float | None) -> Bag:
    import torch

    try:
        tensor = torch.load(path, map_location="cpu", weights_only=True)
        # A tensor can repeat a few stored values into any shape.
        stored = tensor.untyped_storage().nbytes() // tensor.element_size()
        features = _unbatched(tensor.detach().float().numpy()) if tensor.numel() <= min(stored, MAX_VALUES) else None
    except Exception as error:  # Unpickling raises anything at all.
        raise FileError(path, "the file is damaged, or holds something other than one tensor of features.") from error
    if features is None:
        raise FileError(path, f"its tensor claims more values than it stores, or than the limit of {MAX_VALUES:,}.")
    coords, side_px = (features.ndim == 2 and clam_positions(path, len(features))) or (None, None)
    return _foreign(features, coords, side_px, slide_mpp)
