"""Whatever a TIFF says of its scale, it can be viewed, and a scale that is believed is the one that it states."""

from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from slidelight.slides.opening import open_slide
from slidelight.slides.scale import COARSEST_MPP, COARSEST_TAG_MPP, FINEST_MPP

seeded = settings(derandomize=True, max_examples=80, deadline=None, database=None)
PIXELS = np.full((16, 16, 3), 200, np.uint8)
MICRONS = {"nm": 1e-3, "µm": 1, "mm": 1e3, "cm": 1e4}
VALUES = st.none() | st.floats().map(repr) | st.sampled_from(["", "0", "0.25", "250", "40", "0,25", "20x", " 0.5 "])
UNITS = st.none() | st.sampled_from([*MICRONS, "pixel", "reference frame", ""])
RATIONALS = st.tuples(*[st.sampled_from([0, 1, 72, 20_000, 2**32 - 1])] * 2)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tiff") / "a.tif"


def scale_of(path):
    with open_slide(path) as slide:
        assert np.array_equal(slide.thumbnail(16), PIXELS)
        return slide.info.scale.mpp


def write_ome(path, power=None, **attributes):
    tifffile.imwrite(path, PIXELS, ome=True)
    ome = ElementTree.fromstring(tifffile.tiffcomment(path))
    ome.find("{*}Image/{*}Pixels").attrib.update({key: text for key, text in attributes.items() if text is not None})
    namespace = ome.tag.removesuffix("OME")
    if power is not None:
        instrument = ElementTree.SubElement(ome, f"{namespace}Instrument")
        ElementTree.SubElement(instrument, f"{namespace}Objective", NominalMagnification=power)
    tifffile.tiffcomment(path, ElementTree.tostring(ome))
    return path


@seeded
@given(st.floats(0.06, 60), st.sampled_from(list(MICRONS)), st.sampled_from(list(MICRONS)))
def test_an_ome_scale_is_the_same_in_any_unit(path, mpp, across, down):
    sizes = {"PhysicalSizeX": repr(mpp / MICRONS[across]), "PhysicalSizeY": repr(mpp / MICRONS[down])}
    assert scale_of(write_ome(path, PhysicalSizeXUnit=across, PhysicalSizeYUnit=down, **sizes)) == pytest.approx(mpp)


@seeded
@given(VALUES, VALUES, UNITS, VALUES)
def test_any_ome_values_give_the_stated_scale_or_none(path, x, y, unit, power):
    mpp = scale_of(write_ome(path, power, PhysicalSizeX=x, PhysicalSizeY=y, PhysicalSizeXUnit=unit))
    if mpp is not None:
        assert FINEST_MPP <= mpp <= COARSEST_MPP
        assert mpp == pytest.approx(float(x) * MICRONS[unit or "µm"], rel=0.02)


@seeded
@given(RATIONALS, RATIONALS, st.integers(0, 6))
def test_any_resolution_tags_give_the_stated_scale_or_none(path, x, y, unit):
    tifffile.imwrite(path, PIXELS, resolution=(1, 1), resolutionunit=2)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name, value in {"XResolution": x, "YResolution": y, "ResolutionUnit": unit}.items():
            tiff.pages.first.tags[name].overwrite(value)
    if (mpp := scale_of(path)) is not None:
        assert FINEST_MPP <= mpp <= COARSEST_TAG_MPP
        assert mpp == pytest.approx({2: 25400, 3: 1e4, 4: 1e3}[unit] * x[1] / x[0], rel=0.02)
