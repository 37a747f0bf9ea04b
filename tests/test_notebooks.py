"""The library with what a notebook holds in memory: tables, lists, arrays, bags and torch modules."""

import numpy as np
import pandas as pd
import pytest
import torch

import slidelight
from slidelight.bags.hdf5 import write_bag

COUNT, QUICK = 24, {"epochs": 3, "folds": 2}
NAMES, LABELS = [f"{number:03}" for number in range(COUNT)], ["normal", "tumor"] * (COUNT // 2)


@pytest.fixture(scope="module")
def arrays():
    random = np.random.default_rng(0)
    return [np.float32(random.normal(size=(10 + n, 8)) + 2 * (n % 2) * (np.arange(8) < 3)) for n in range(COUNT)]


@pytest.fixture
def files(arrays, tmp_path):
    (folder := tmp_path / "features").mkdir()
    for name, features in zip(NAMES, arrays, strict=True):
        write_bag(slidelight.Bag(features, name), folder / f"{name}.h5")
    return [folder / f"{name}.h5" for name in NAMES]


def labels_read(slides, **options):
    return {one.source.name: one.label for one in slidelight.check(slides, **options).cohort.samples}


def test_every_form_of_labels_gives_each_slide_its_own(arrays, files):
    frame, wanted = pd.DataFrame({"slide": NAMES, "label": LABELS}), dict(zip(NAMES, LABELS, strict=True))
    mixed, named = frame.sample(frac=1, random_state=0), dict(zip(NAMES, arrays, strict=True))
    for slides, labels in (
        (files[0].parent, mixed),
        (files[0].parent, mixed.set_index("slide")["label"]),
        (files[::-1], wanted),
        (files, LABELS),
        (files, np.array(LABELS)),
        (named, mixed),
        ({name: torch.tensor(own, requires_grad=True) for name, own in named.items()}, wanted),
        ([slidelight.Bag(own, name=name) for name, own in named.items()], wanted),
        (mixed.assign(path=[files[row] for row in mixed.index]).drop(columns="slide"), None),
    ):
        assert labels_read(slides, labels=labels) == wanted


@pytest.mark.parametrize(
    ("labels", "message"),
    [(LABELS[1:], "24 slides, but 23 rows"), (pd.DataFrame(), "empty"), (None, "need")],
)
def test_labels_that_cannot_be_paired_are_refused(arrays, labels, message):
    with pytest.raises(slidelight.SlidelightError, match=message):
        slidelight.check(arrays, labels=labels)


def test_a_folder_has_no_order_for_a_list_to_follow(files):
    with pytest.raises(slidelight.SlidelightError, match="no order"):
        slidelight.check(files[0].parent, labels=LABELS)


def test_arrays_train_and_predict_as_their_files_do(arrays, files, tmp_path):
    before = [own.copy() for own in arrays]
    held = slidelight.train(dict(zip(NAMES, arrays, strict=True)), tmp_path / "a.slidelight", labels=LABELS, **QUICK)
    from_arrays, from_files = (slidelight.predict(held.model, own) for own in (arrays, files))
    assert [one.result.probabilities for one in from_arrays] == [one.result.probabilities for one in from_files]
    assert all(map(np.array_equal, arrays, before))
    assert held.table()["label"].to_dict() == dict(zip(NAMES, LABELS, strict=True))
    (failed,) = slidelight.predict(held.model, [np.full((4, 8), np.nan)])
    assert failed.status == "failed"

    attention = from_files[3].result.attention.mean(axis=1)
    assert from_files.embeddings().loc["003"].to_numpy() == pytest.approx(attention @ arrays[3], abs=1e-4)
    assert slidelight.slide_embeddings(files).to_numpy() == pytest.approx(
        np.array([own.mean(0) for own in arrays]), abs=1e-5
    )


def test_a_survival_study_from_a_data_frame_repeats_from_its_results_folder(arrays, tmp_path):
    days = [400 - 300 * (n % 2) + n for n in range(COUNT)]
    frame = pd.DataFrame({"days": pd.to_timedelta(days, unit="D"), "died": np.arange(COUNT) % 5 > 0, "age": days[::-1]})
    options = {"time_column": "days", "event_column": "died", "covariates": ["age"], "report": tmp_path / "results"}
    training = slidelight.train(arrays, tmp_path / "s.slidelight", labels=frame, **options, **QUICK)
    assert len(training.patient_table()) == COUNT
    assert sorted(pd.read_excel(tmp_path / "results/cohort.xlsx")["days"].astype(float)) == sorted(days)


def test_anndata_holds_the_table_and_the_answers_and_can_be_saved(files, tmp_path):
    frame = pd.DataFrame({"slide": NAMES, "label": LABELS, "age": range(40, 40 + COUNT), "block": "007"})
    model = slidelight.train(files, tmp_path / "m.slidelight", labels=frame, **QUICK).model
    slidelight.to_anndata(files, model, labels=frame).write_h5ad(tmp_path / "slides.h5ad")
    import anndata

    data = anndata.read_h5ad(tmp_path / "slides.h5ad")
    assert (data.shape, list(data.obs_names)) == ((COUNT, 8), NAMES)
    assert (data.obs["age"].tolist(), set(data.obs["block"])) == (list(range(40, 40 + COUNT)), {"007"})
    assert "prediction" in data.obs
    bag = slidelight.Bag(np.eye(3, 8), coords=np.array([[0, 0], [224, 0], [0, 224]]), side_px=224)
    tiles = slidelight.to_anndata(bag, model, tiles=True)
    assert tiles.obsm["spatial"].tolist() == [[112, 112], [336, 112], [112, 336]]
    assert "probability_tumor" in tiles.obs


class Colours(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.dropout = torch.nn.Conv2d(3, 6, 16, 16), torch.nn.Dropout()

    def forward(self, tiles):
        found = self.dropout(self.stem(tiles).relu())
        return torch.cat([found.mean((2, 3)), found.amax((2, 3))], 1)


def test_a_torch_module_is_an_encoder_that_its_model_keeps(small_cohort, tumor_slide, tmp_path):
    import openslide

    torch.manual_seed(0)
    module, (path, _) = Colours(), tumor_slide
    recipe = slidelight.recipe(module, precision="float32", mean=[0.5] * 3, std=[0.25] * 3)
    bag = slidelight.embed(path, recipe)
    assert module.training
    with openslide.open_slide(path) as slide, torch.no_grad():
        pixels = np.array(slide.read_region(bag.coords[5].tolist(), 0, (bag.side_px,) * 2).convert("RGB"))
        own = module.eval()((torch.tensor(pixels).permute(2, 0, 1)[None] / 255 - 0.5) / 0.25)
    assert bag.features[5] == pytest.approx(own[0].numpy(), abs=0.02)

    slidelight.train(small_cohort, tmp_path / "m.slidelight", recipe, **QUICK)
    assert slidelight.predict(tmp_path / "m.slidelight", path)[0].error is None
    with torch.no_grad():
        module.stem.bias += 1
    assert slidelight.recipe(module, mean=[0.5] * 3, std=[0.25] * 3).encoder != recipe.encoder


def test_a_module_that_gives_no_features_is_refused():
    with pytest.raises(slidelight.SlidelightError, match="module"):
        slidelight.recipe(torch.nn.Linear(7, 3))
