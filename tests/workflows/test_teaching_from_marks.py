"""A model that marks alone taught: its map, its call, and its life as an ordinary model."""

from pathlib import Path

import numpy as np
import pytest
import shapely

import slidelight
from slidelight.annotations.outline import Outline
from slidelight.bags.bag import Bag
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import find_sources
from slidelight.core.errors import UsageError
from slidelight.core.progress import SILENT, Progress
from slidelight.results.heatmap import Layer
from slidelight.results.prediction import predict_bag
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question
from slidelight.reviews.store import save_marks
from slidelight.slides.fingerprint import fingerprint
from slidelight.training.tile_classifier import TileIndex, examples_of, model_from_marks
from slidelight.viewing.class_map import class_map
from slidelight.viewing.live_features import MoreFeatures, SlideFeatures, features_step
from slidelight.viewing.scan_quality import scan_step
from slidelight.workflows.teach import class_areas

CLASSES, SIDE, QUICK = ("stroma", "fat", "tumor"), 10, Recipe.of("resnet18")
COORDS = np.mgrid[:40, :40].reshape(2, -1).T * SIDE
LOOKS = np.random.default_rng(0).normal(size=(3, 32))
STRIPES = COORDS[:, 0] // (14 * SIDE)
AREAS = [(name, shapely.box(140 * n + 20, 0, 140 * n + 60, 100)) for n, name in enumerate(CLASSES)]


def bag_of(kinds, seed=1):
    features = LOOKS[kinds] + np.random.default_rng(seed).normal(size=(len(kinds), 32))
    return Bag(features.astype(np.float32), f"slide {seed}", coords=COORDS, side_px=SIDE)


def model_of(background, areas=AREAS, seeds=(0,)):
    known, index = np.ones(len(COORDS), bool), TileIndex(COORDS, SIDE)
    examples = [examples_of(str(seed), bag_of(STRIPES, seed).features, known, index, areas) for seed in seeds]
    return model_from_marks(examples, CLASSES, background, QUICK)


def call(model, kinds):
    return predict_bag(model, bag_of(kinds), Path("slide"))


def test_a_small_finding_is_called_however_much_background_there_is():
    model, clear = model_of(["stroma", "fat"]), STRIPES % 2
    lesion = (np.abs(COORDS - 200) <= SIDE).all(axis=1)
    found = call(model, np.where(lesion, 2, clear))
    assert (call(model, clear).headline, found.headline) == ("stroma or fat", "tumor")
    assert 5 <= (found.tile_scores("tumor") > 0.5).sum() == (found.tile_scores("tumor")[lesion] > 0.5).sum()
    assert "Not tested" in found.notes[0]
    assert call(model, np.full(len(COORDS), 2)).headline == "tumor"


def test_with_no_background_the_call_is_the_class_that_covers_most():
    result = call(model_of([]), np.where(STRIPES == 2, 2, 1))
    assert result.headline == "fat"
    assert result.probabilities["tumor"] == pytest.approx(0.3, abs=0.06)


def test_three_slides_tell_it_what_is_unfamiliar():
    model, other = model_of(["stroma"], seeds=(2, 3, 4)), bag_of(STRIPES)
    assert call(model, STRIPES).prediction is not None
    other.features[:] += 10
    assert predict_bag(model, other, Path("slide")).status == "unfamiliar"


def test_marks_that_cannot_teach_are_refused():
    with pytest.raises(UsageError, match='No analysed tissue is marked as "tumor"'):
        model_of([], [*AREAS[:2], ("tumor", shapely.box(900, 900, 950, 950))])
    with pytest.raises(UsageError, match="something to find"):
        model_of(CLASSES)


def test_the_map_covers_a_slide_that_is_partly_embedded():
    slide = SlideFeatures(QUICK, COORDS, SIDE, None, np.zeros(len(COORDS), bool), np.empty((0, 0), np.float32))
    assert not class_map(slide, AREAS, [], CLASSES).maps
    some = np.flatnonzero((COORDS % (2 * SIDE) == 0).all(axis=1))
    slide.add(MoreFeatures(some, bag_of(STRIPES).features[some]))
    found = class_map(slide, AREAS, [], CLASSES)
    assert np.isfinite(found.pending.values).sum() == len(COORDS) - len(some)
    assert np.mean((found.maps["fat"].values.T.ravel() > 0.5) == (STRIPES == 1)) > 0.97


def test_verdicts_on_regions_teach_too():
    two, (_, fat), (_, tumor) = Question(("fat", "tumor")), *AREAS[1:]
    marks = [
        Mark(Outline(shape), use, question=two, label="tumor")
        for shape, use in ((fat, Use.CLASS), (fat, Use.REJECTED), (tumor, Use.ACCEPTED))
    ]
    assert class_areas(marks, two) == [("fat", fat), ("tumor", tumor)]
    assert class_areas(marks, Question(CLASSES)) == [("tumor", tumor)]


def test_stored_marks_teach_a_model_that_predicts_and_exports(tumor_slide, tmp_path):
    (path, lesion), out, question = tumor_slide, tmp_path / "marks.slidelight", Question(("Tumor", "normal", "unused"))
    with pytest.raises(UsageError, match="marks of two classes"):
        slidelight.teach(path, out)
    (source,) = find_sources(path)
    quality = scan_step(SILENT, source)[Layer.QUALITY]
    y, x = np.argwhere(lesion).mean(axis=0)
    spot, middle = shapely.Point(x, y), shapely.box(450, 350, 1350, 1000)
    shapes = {"Tumor": spot.buffer(60), "normal": middle - spot.buffer(420)}
    marks = [Mark(Outline(shape), Use.CLASS, question=question, label=name) for name, shape in shapes.items()]
    save_marks(fingerprint(path), marks, author="Ada")
    with pytest.raises(UsageError, match='No class is named "fat"'):
        slidelight.teach(path, out, background=["fat"])
    inflamed = Mark(Outline(middle), Use.CLASS, question=Question(("normal", "inflamed")), label="normal")
    save_marks(fingerprint(path), [inflamed], author="Ada")
    with pytest.raises(UsageError, match='several questions: "Tumor / normal / unused"; "normal / inflamed"'):
        slidelight.teach(path, out)
    with pytest.raises(UsageError, match="No marks are of a question with the classes tumor, inflamed"):
        slidelight.teach(path, out, classes=["tumor", "inflamed"])
    model = slidelight.teach(path, out, classes=["tumor", "normal"], encoder="resnet18")
    save_marks(fingerprint(path), [], [inflamed])
    assert (model.card.classes, model.card.training_fingerprints) == (("normal", "Tumor"), (fingerprint(path),))

    details = []
    whole = features_step(Progress(lambda update: details.append(update.detail)), source, QUICK)
    growing, first, *rest = filter(None, details)
    marked = set(growing.index.under(list(shapes.items()))[0].tolist())
    assert 0 not in marked
    assert set(first.tiles[: len(marked)].tolist()) <= marked, "Marked tissue is embedded first."
    for more in (first, *rest):
        growing.add(more)
    assert (growing.features == whole.features).all()
    assert np.isfinite(quality.values).sum() == len(whole.coords)

    (result,) = slidelight.predict(out, path)
    assert result.result.prediction == "Tumor"
    result.export(tmp_path / "report.pdf")
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
