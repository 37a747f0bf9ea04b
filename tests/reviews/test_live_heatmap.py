"""The provisional heatmap of an open slide, and the order in which its tiles are embedded."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from slidelight.annotations.outline import Outline
from slidelight.bags import embedding
from slidelight.bags.cache import stored_bag
from slidelight.bags.cache_size import clear_cache
from slidelight.bags.inputs import input_fingerprint
from slidelight.bags.sources import find_sources
from slidelight.cohorts.synthetic import draw_slide
from slidelight.core.errors import Cancelled
from slidelight.core.progress import SILENT, Progress
from slidelight.models.file import load_model
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.store import save_marks
from slidelight.tiling.stream import TileQueue
from slidelight.viewing import live_heatmap
from slidelight.viewing.tile_order import SCATTERED_SHARE, TileOrder
from slidelight.workflows.predict import predict
from slidelight.workflows.review import analyse_step

CELLS = np.indices((100, 100)).reshape(2, -1).T[:, ::-1]


def order_of(truth):
    """Return the order in which 10,000 tiles are read, if it is revised after every 50."""
    order, queue = TileOrder(CELLS * 224, 224), TileQueue(np.arange(len(CELLS)))
    scores = np.full(len(CELLS), np.nan, np.float32)
    queue.prefer(order.next_tiles(scores))
    for batch in queue.batches(np.array, 50, 1):
        scores[batch] = truth[batch]
        queue.prefer(order.next_tiles(scores))
    return np.concatenate(queue.taken)


@pytest.mark.parametrize(("tiles", "centre"), [(10, (37, 91)), (30, (2, 98)), (200, (70, 55))])
def test_a_small_lesion_is_finished_within_a_fifth_of_the_tiles(tiles, centre):
    truth = np.random.default_rng(0).uniform(0, 0.3, len(CELLS))
    truth[lesion := np.argsort(np.hypot(*(CELLS - centre).T))[:tiles]] = 0.9
    order = order_of(truth)
    assert sorted(order) == list(range(len(CELLS)))
    assert np.isin(lesion, order[: len(CELLS) // 5]).all()
    assert (np.diff(order[int(len(CELLS) * SCATTERED_SHARE) + 200 :]) > 0).all()


def test_a_large_tumour_does_not_hold_up_the_look_at_the_rest():
    early = CELLS[order_of((CELLS[:, 0] < 50) * 0.9)[: len(CELLS) // 5]]
    assert (early[:, 0] > 51).sum() > 0.95 * 48 * 100 / 8


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "wide.tiff"
    draw_slide(path, seed=77, lesions=1, size=(3136, 2464))
    return find_sources(path)[0]


@pytest.fixture(autouse=True)
def every_update(monkeypatch):
    monkeypatch.setattr(live_heatmap, "UPDATE_EVERY_S", 0)
    monkeypatch.setattr(live_heatmap, "UPDATE_SHARE", np.inf)


def test_all_the_tissue_has_a_score_at_once_and_the_result_is_the_command_lines(wide, small_model, monkeypatch):
    def stop_once(update):
        updates.append(update)
        if update.detail and update.detail.done and not stops:
            stops.append(len(reads))
            raise Cancelled

    model, updates, reads, stops, measure = load_model(small_model), [], [], [], embedding.measure_tile
    monkeypatch.setattr(embedding, "measure_tile", lambda *arguments: reads.append(1) or measure(*arguments))
    with pytest.raises(Cancelled):
        analyse_step(Progress(stop_once), wide, model)
    first, before = updates[-1], len(reads)
    analysis = analyse_step(Progress(stop_once), wide, model)
    result, last = analysis.result, next(own.detail for own in reversed(updates) if own.detail)
    assert len(reads) - before == len(result.coords) + len(result.overlapping) - embedding.TILES_PER_UPDATE
    assert first.fraction < 0.25
    assert np.isfinite(first.detail.done.values).sum() == len(result.coords)
    assert first.detail.done.title.startswith("Provisional")
    assert (bool(first.detail.pending), last.pending) == (True, None)
    provisional, refined = last.regions[0].shape, analysis.regions["tumor"][0].shape
    assert provisional.intersection(refined).area > 0.7 * provisional.union(refined).area
    features = stored_bag(wide, model.card.recipe)[0].features
    clear_cache()
    assert next(predict(model, [wide])).unwrap().probabilities == result.probabilities
    np.testing.assert_array_equal(stored_bag(wide, model.card.recipe)[0].features, features)


def test_excluded_tissue_is_never_painted_and_a_sample_is_taken_from_the_rest(tumor_slide, small_model):
    model, (source,), updates = load_model(small_model), find_sources(tumor_slide[0]), []
    member = model.changed(recipe=replace(model.card.recipe, most_tiles=4))
    excluded = Mark(Outline(shapely.box(0, 0, 896, 1344)), Use.EXCLUDE)
    save_marks(input_fingerprint(source), (excluded,), (), "A")
    together = analyse_step(Progress(updates.append), source, member.with_members([member])).result
    assert {update.detail.done.region.x for update in updates if update.detail and update.detail.done} == {896}
    assert together.probabilities == pytest.approx(analyse_step(SILENT, source, member).result.probabilities)
