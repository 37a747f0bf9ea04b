import numpy as np
import pytest

from slidelight.core.geometry import Region
from slidelight.results.colours import COLOUR_TABLE
from slidelight.results.heatmap import probability_map
from slidelight.results.overlay import Overlay, Style, draw_heatmap
from slidelight.results.similarity import Spot, likeness_map

HOTTEST = COLOUR_TABLE[-1].tolist()


def one_hot_tile(cells, hot):
    coords = np.array(list(np.ndindex(cells, cells)))
    return probability_map(coords * 100, 100, (coords == hot).all(axis=1).astype(np.float32), "tumor")


@pytest.mark.parametrize("style", Style)
@pytest.mark.parametrize("size", [7, 53, 150, 299, 300, 377, 450, 600, 700])
def test_one_hot_tile_shows_at_any_size(style, size):
    heatmap = one_hot_tile(300, (211, 17))
    drawn = draw_heatmap(heatmap, heatmap.region, (size, size), Overlay(opacity=1, threshold=0.7, style=style))
    assert HOTTEST in drawn[drawn[..., 3] > 0].tolist()
    rows, columns = np.nonzero(drawn[..., 3])
    assert columns.mean() + 0.5 == pytest.approx(211.5 * size / 300, abs=1)
    assert rows.mean() + 0.5 == pytest.approx(17.5 * size / 300, abs=1)


def test_nothing_is_drawn_where_no_tile_was_analysed():
    heatmap = probability_map(np.array([(100, 100), (300, 100)]), 100, np.ones(2, np.float32), "tumor")
    drawn = draw_heatmap(heatmap, Region(0, 0, 500, 300), (50, 30), Overlay(opacity=1))
    assert np.count_nonzero(drawn[..., 3]) == 200
    assert (drawn[10:20, 10:20] == HOTTEST).all()
    assert not draw_heatmap(heatmap, Region(-900, 5000, 500, 300), (50, 30), Overlay())[..., 3].any()


def test_an_outline_leaves_the_inside_clear():
    heatmap = one_hot_tile(3, (1, 1))
    drawn = draw_heatmap(heatmap, heatmap.region, (300, 300), Overlay(style=Style.OUTLINE))
    assert np.flatnonzero(drawn[150, :, 3]).tolist() == pytest.approx([100, 101, 102, 197, 198, 199], abs=1)


def test_the_scale_gets_lighter_all_the_way_so_it_reads_with_any_colour_vision():
    assert (np.diff(COLOUR_TABLE[::8, :3] @ (0.2126, 0.7152, 0.0722)) > 0).all()


def test_likeness_ignores_what_all_the_tiles_share():
    rng, kinds = np.random.default_rng(0), np.arange(40) % 4
    features = (50 + rng.normal(size=(4, 64))[kinds] + 0.3 * rng.normal(size=(40, 64))).astype(np.float32)
    likeness = Spot(features[1], features.mean(axis=0)).likeness(features)
    heatmap = likeness_map(np.column_stack([np.arange(40) * 10, np.zeros(40, int)]), 10, likeness)
    assert ((heatmap.values[0] > 0.5) == (kinds == 1)).all()
