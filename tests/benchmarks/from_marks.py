"""Measure models that a few strokes taught, on real tissue, and print JSON.

    python tests/benchmarks/from_marks.py TRAIN VALID BACH

TRAIN and VALID are folders that ../shared/tools/make_cohort.py wrote, and BACH is the `images` folder of bach.zip.
Strokes are one tile wide and four long, at random within the true outlines or, on BACH, anywhere on an image.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import shapely
from harness import report
from sklearn.metrics import roc_auc_score

from slidelight.annotations.reading import read_annotations
from slidelight.bags.cache import stored_bag
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import find_sources
from slidelight.evaluation.localisation import OutlinedSlide, localise
from slidelight.results.prediction import predict_bag
from slidelight.training.tile_classifier import TileIndex, examples_of, model_from_marks

DRAWS, RECIPE = 6, Recipe.of()


def strokes(bag, name, within, count, random):
    centres = bag.coords + bag.side_px / 2
    for centre in random.choice(centres[shapely.contains_xy(within, *centres.T)], count):
        angle = random.uniform(0, np.pi)
        reach = 2 * bag.side_px * np.array([np.cos(angle), np.sin(angle)])
        yield name, shapely.LineString([centre - reach, centre + reach]).buffer(bag.side_px / 2) & within


@cache
def bag_of(path):
    return stored_bag(find_sources(path, 0.5 if path.suffix != ".svs" else None)[0], RECIPE)[0]


def lesion_of(path):
    file = path.parents[2] / f"annotations/{path.stem}.geojson"
    return shapely.union_all(
        [own.shape for own in read_annotations(file, bag_of(path).bounds)] if file.exists() else []
    )


def taught(areas, classes, background):
    examples = []
    for path, own in areas.items():
        bag = bag_of(path)
        index = TileIndex(bag.coords, bag.side_px)
        examples.append(examples_of(bag.fingerprint, bag.features, np.ones(len(bag), bool), index, own))
    return model_from_marks(examples, classes, background, RECIPE)


def mosaics(train, valid, slides, random):
    areas = {}
    for path in random.choice(sorted(train.glob("slides/tumor/*")), slides, replace=False):
        bag, lesion = bag_of(path), lesion_of(path)
        tumor, normal = strokes(bag, "tumor", lesion, 2, random), strokes(bag, "normal", bag.tissue - lesion, 3, random)
        areas[path] = [*tumor, *normal]
    model = taught(areas, ["normal", "tumor"], ["normal"])
    results = {path: predict_bag(model, bag_of(path), path) for path in sorted(valid.glob("slides/*/*"))}
    located = localise([OutlinedSlide(path.stem, own, "tumor", lesion_of(path)) for path, own in results.items()])
    truth = np.array([path.parent.name == "tumor" for path in results])
    called = np.array([own.is_finding for own in results.values()])
    return {
        "median_dice": located.median_dice,
        "slide_auc": roc_auc_score(truth, [own.probabilities["tumor"] for own in results.values()]),
        "sensitivity": called[truth].mean(),
        "specificity": 1 - called[~truth].mean(),
    }


def bach(images, classes, background, random):
    """Three of each class's first twenty images teach, and those from the thirty-first on are called."""
    files, areas = {name: sorted((images / name).iterdir()) for name in classes}, {}
    for name in classes:
        for path in random.choice(files[name][:20], 3, replace=False):
            areas[path] = list(strokes(bag_of(path), name, shapely.box(0, 0, 1e6, 1e6), 2, random))
    model = taught(areas, classes, background)
    right = [
        [predict_bag(model, bag_of(path), path).prediction == name for path in files[name][30:]] for name in classes
    ]
    return {"balanced_accuracy": np.mean(list(map(np.mean, right)))}


def mean_of(measure, *arguments):
    draws = [measure(*arguments, np.random.default_rng(seed)) for seed in range(DRAWS)]
    return {key: round(float(np.mean([own[key] for own in draws])), 2) for key in draws[0]}


if __name__ == "__main__":
    train, valid, images = map(Path, sys.argv[1:])
    two, four = ["normal", "invasive"], ["normal", "benign", "insitu", "invasive"]
    report({f"{count} mosaics": mean_of(mosaics, train, valid, count) for count in (1, 3, 6)})
    report({"two classes, by cover": mean_of(bach, images, two, [])})
    report({"two classes, as a finding": mean_of(bach, images, two, ["normal"])})
    report({"four classes, by cover": mean_of(bach, images, four, [])})
