import cv2
import numpy as np
import pytest

from slidelight.tiling.quality import measure_tile, poor_tiles
from support.slides import GLASS, section


def is_poor(tile):
    noisy = tile + np.random.default_rng(0).normal(0, 1, tile.shape)
    return poor_tiles(np.array([measure_tile(noisy.clip(0, 255).astype(np.uint8), 112)]))[0]


@pytest.mark.parametrize("strength", [1, 0.3, 0.15])
def test_blur_is_marked_however_pale_the_stain(strength):
    tile = GLASS * (section()[300:524, 500:724] / GLASS) ** strength
    assert not is_poor(tile)
    assert is_poor(cv2.GaussianBlur(tile, (0, 0), 8))


def test_unevenly_lit_glass_is_not_out_of_focus():
    assert not is_poor(np.ones((224, 1, 3)) * np.linspace(240, 243, 224)[:, None])
