import cv2
import numpy as np
import pytest

from slidelight.slides.opening import open_slide
from slidelight.viewing.alignment.search import align_slides
from slidelight.viewing.alignment.transform import Alignment, NotAlignedError
from support.sections import GLASS, as_ihc, moved, worst_error
from support.shared import shared
from support.slides import section, write_svs


def stained(seed, shape=(400, 400)):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), 1.2)
    return np.clip((200, 130, 190) + 100 * noise[..., None], 0, 230).astype(np.uint8)


def disc(seed, radius=170):
    inside = cv2.circle(np.zeros((400, 400), np.uint8), (200, 200), radius, 1, -1)
    return np.where(inside[..., None], stained(seed), np.uint8(GLASS))


def aligned(folder, first, second, mpp=4.0, second_mpp=4.0):
    return align_slides(write_svs(folder / "a.svs", first, mpp), write_svs(folder / "b.svs", second, second_mpp))


@pytest.mark.parametrize("flipped", [False, True])
def test_the_inverse_leads_back(flipped):
    alignment = Alignment(73, 1.7, (310, -45), flipped)
    assert alignment.inverse.to_second(*alignment.to_second(12, 34)) == pytest.approx((12, 34))


def test_a_real_slide_aligns_with_a_torn_flipped_and_rescaled_copy_in_another_stain(tmp_path):
    original = shared("data/slides/CMU-1-Small-Region.svs")
    with open_slide(original) as slide:
        pixels = slide.thumbnail(989)
    torn = as_ihc(pixels, np.random.default_rng(0))
    torn[:300] = GLASS
    copy, matrix = moved(torn, 217, (90, 40), flipped=True)
    alignment = align_slides(original, write_svs(tmp_path / "ihc.svs", copy, 0.499 * 3))
    assert worst_error(alignment, matrix / (3, 3, 1), (2967, 2220)) * 1.5 < 10


def test_real_serial_sections_align(tmp_path):
    with open_slide(shared("data/slides/multi_frame_jpeg_camelyon_challenge_image.dcm")) as slide:
        left, right = map(np.ascontiguousarray, np.array_split(slide.thumbnail(1152), 2, axis=1))
    alignment = aligned(tmp_path, left, moved(right, 130)[0], 29, 29)
    assert not alignment.flipped
    assert alignment.rotation == pytest.approx(130, abs=4)


def test_a_copy_aligns_though_neither_has_a_scale(tmp_path):
    copy, matrix = moved(section(), 41, (60, 10))
    assert worst_error(aligned(tmp_path, section(), copy, None, None), matrix, section().shape) < 5


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        (stained(1), stained(2), "too little in common"),
        (disc(1), disc(2), "too little in common|more than one way"),
        (np.minimum(disc(1), disc(1)[::-1, ::-1]),) * 2 + ("more than one way",),
        (disc(1), disc(1, radius=10), "b has too little tissue"),
    ],
    ids=["edge to edge", "the same shape", "symmetric", "a speck"],
)
def test_it_says_when_it_cannot(tmp_path, first, second, reason):
    with pytest.raises(NotAlignedError, match=reason):
        aligned(tmp_path, first, second)
