"""DICOM whole-slide images: a series of files, each of which holds a level, a part of one, or the label.

It uses pydicom, as OpenSlide lacks JPEG-LS and z-stacks, and rereads a folder's headers.
"""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from slidelight.core.errors import FileError
from slidelight.core.geometry import Pixels
from slidelight.core.watchdog import watched
from slidelight.slides.associated import whole_image
from slidelight.slides.channels import Samples, display_mapping, why_not_8_bit_colour
from slidelight.slides.dicom.instance import Instance, item, number
from slidelight.slides.dicom.planes import Level
from slidelight.slides.dicom.series import WHOLE_SLIDE_CLASS, series_files
from slidelight.slides.planes import Plane, Scan, chained, level_downsample
from slidelight.slides.scale import stated_scale
from slidelight.slides.scenes import compose
from slidelight.slides.unread import reading_part

ASSOCIATED_NAMES = {"LABEL": "label", "OVERVIEW": "macro"}


def open_dicom(path: Path, cleanup: ExitStack) -> Scan:
    files = [Instance(file, cleanup.enter_context(file.open("rb"))) for file in series_files(path)]
    instances = list(filter(_is_whole_slide, files))
    if not instances:
        kind = files[0].header.file_meta.MediaStorageSOPClassUID.name.removesuffix(" Storage")
        raise FileError(path, f"it is a DICOM file of another kind ({kind}), not a whole-slide image.")
    volumes = [_indexed(instance, path) for instance in instances if instance.flavour == "VOLUME"]
    if not volumes:
        raise FileError(path, "it is only a slide's label or preview. Keep all the files of its series together.")
    scan = compose([_open_region(path, region) for region in _grouped_by_region(volumes)])
    associated = {
        ASSOCIATED_NAMES[instance.flavour]: partial(whole_image, partial(_open_alone, instance.path))
        for instance in instances
        if instance.flavour in ASSOCIATED_NAMES
    }
    return replace(scan, associated_images=associated)


def finest_headers(path: Path) -> list[list[Any]]:
    """Return the headers of the finest level's files, for each scanned region of a slide that opens."""
    with ExitStack() as cleanup:
        files = [Instance(file, cleanup.enter_context(file.open("rb"))) for file in series_files(path)]
        regions = _grouped_by_region([one for one in files if _is_whole_slide(one) and one.flavour == "VOLUME"])
        return [[one.header for one in _grouped_by_level(region)[0]] for region in regions]


def _is_whole_slide(instance: Instance) -> bool:
    return bool(instance.header.file_meta.MediaStorageSOPClassUID == WHOLE_SLIDE_CLASS)


def _open_alone(path: Path, cleanup: ExitStack) -> Scan:
    return _open_region(path, [_indexed(Instance(path, cleanup.enter_context(path.open("rb"))), path)])


@watched
def _indexed(instance: Instance, slide: Path) -> Instance:
    with reading_part(slide, instance.path, "DICOM"):
        instance.index_frames()
    return instance


def _open_region(path: Path, volumes: list[Instance]) -> Scan:
    levels = _grouped_by_level(volumes)
    base, coarsest = levels[0][0], levels[-1][0]
    to_rgb = display_mapping(coarsest.dtype, lambda: coarsest.frame(coarsest.sample_frame))
    header, optics = base.header, item(base.header, "OpticalPathSequence")
    return Scan(
        format="DICOM",
        level_sizes=[level[0].size for level in levels],
        planes=_planes(path, levels, to_rgb),
        scale=stated_scale(*base.mpp, power=number(optics, "ObjectiveLensPower")),
        scanner=header.get("DeviceSerialNumber") or None,
        icc_profile=optics.get("ICCProfile") or None,
        not_brightfield=why_not_8_bit_colour(base.dtype, header.SamplesPerPixel),
    )


def _grouped_by_region(volumes: list[Instance]) -> list[list[Instance]]:
    """Return the files of each scanned region, largest first. Each has a finest level with an origin of its own."""
    regions: list[list[Instance]] = []
    for instance in sorted(volumes, key=lambda instance: -math.prod(instance.size)):
        nearest = min(regions, key=lambda region: math.dist(region[0].origin_um, instance.origin_um), default=None)
        if nearest is None or _is_elsewhere(instance, nearest[0]):
            regions.append([instance])
        else:
            nearest.append(instance)
    return regions


def _is_elsewhere(instance: Instance, base: Instance) -> bool:
    is_as_fine = base.mpp[0] > 0 and math.isclose(instance.mpp[0], base.mpp[0], rel_tol=0.05)
    return is_as_fine and math.dist(instance.origin_um, base.origin_um) > min(instance.size) * instance.mpp[0] / 2


def _grouped_by_level(volumes: list[Instance]) -> list[list[Instance]]:
    """Return the files of each level, finest first. Levels that are padded to whole frames can have the same size."""
    levels: dict[tuple[int, float], list[Instance]] = {}
    for instance in sorted(volumes, key=lambda instance: -instance.header.SamplesPerPixel):
        level = levels.setdefault((-math.prod(instance.size), float(f"{instance.mpp[0]:.2g}")), [])
        if not level or _layout(instance) == _layout(level[0]):
            level.append(instance)
    return [levels[key] for key in sorted(levels)]


def _layout(instance: Instance) -> tuple[object, ...]:
    return instance.size, instance.frame_size, instance.header.SamplesPerPixel


def _planes(path: Path, files: list[list[Instance]], to_rgb: Callable[[Samples], Pixels]) -> list[Plane]:
    base = files[0][0]
    levels: dict[float, Level] = {}
    for instances in files:
        level = watched(Level)(instances, to_rgb)
        if not level.lacks_frames:
            levels.setdefault(_downsample(base, instances[0]), level)
        elif not levels:
            raise FileError(path, "a part of the scan is missing. Keep all the files of its series together.")
    return chained([levels[downsample].planes(downsample, base.size) for downsample in sorted(levels)])


def _downsample(base: Instance, level: Instance) -> float:
    """Return a level's downsample: by its size or, if it is padded or cropped, by a credible pixel spacing."""
    by_size = level_downsample(base.size, level.size)
    stated = level.mpp[0] / base.mpp[0] if base.mpp[0] else 0
    if stated <= 1.05 or (by_size.is_integer() and math.isclose(stated, by_size, rel_tol=0.05)):
        return by_size
    sides = zip(base.size, level.size, level.frame_size, strict=True)
    if any(abs(full / stated - stored) > frame + 0.01 * stored for full, stored, frame in sides):
        return by_size
    return float(round(stated)) if math.isclose(stated, round(stated), rel_tol=0.002) else stated
