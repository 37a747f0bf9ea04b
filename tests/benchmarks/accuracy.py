"""The figures in docs/accuracy.md, with default settings, from the data in ../shared."""

import argparse
import zipfile
from dataclasses import replace

import numpy as np
from harness import SHARED, report, scratch, tool

from slidelight.bags.bag import Bag
from slidelight.bags.hdf5 import write_bag
from slidelight.bags.reading import read_bag
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source, find_sources
from slidelight.cohorts.cohort import Cohort, Sample
from slidelight.cohorts.labelling import Labelling, read_cohort
from slidelight.evaluation.outlined_cohort import Annotations
from slidelight.models.ensemble import is_unfamiliar
from slidelight.models.settings import DEFAULT_SETTINGS
from slidelight.results.prediction import predict_bag
from slidelight.workflows.compare import Grid, compare
from slidelight.workflows.evaluate import evaluate
from slidelight.workflows.predict import predict
from slidelight.workflows.train import train

SWEEP = ("8", "2%", "6%", "10%", "30%", "60%", "90%", "100%")
OTHER_SLIDES = ("OS-2-ndpi.ome.tif", "test3-DAPI-2-(387).ndpi", "CMU-1-Small-Region.svs", "luna_1065626.svs")


def figures_of(validation):
    own, baseline = validation.metrics.slides, validation.baseline.slides
    return {
        "split_by": validation.split_by,
        "verdict": validation.verdict.rating,
        "balanced_accuracy": str(own.balanced_accuracy),
        "auc": str(own.auc),
        "patient_auc": str(validation.metrics.patients.auc),
        "accuracy": round(own.accuracy.value, 3),
        "calibration_error": round(own.calibration_error, 3),
        "baseline_auc": round(baseline.auc.value, 3),
        "baseline_accuracy": round(baseline.accuracy.value, 3),
    }


def cross_validated(cohort, folder, seed, **settings):
    settings = replace(DEFAULT_SETTINGS, **settings)
    return figures_of(train(cohort, folder / "model.slidelight", settings=settings, seed=seed).model.card.validation)


def sample_of(folder, name, features, label, patient=None):
    write_bag(Bag(np.float32(features), name), path := folder / f"{name}.h5")
    return Sample(Source(name, path, "features"), label, patient)


def unpacked(folder, name):
    if not (folder / name).exists():
        with zipfile.ZipFile(SHARED / f"data/{name}.zip") as archive:
            archive.extractall(folder / name)
    return folder / name


def lung_cohort(folder):
    lung = unpacked(folder, "tcga_lung")
    return read_cohort(lung / "features", Labelling(lung / "labels.csv"))


def mosaic_cohort(folder, split, seed=0):
    if not (out := folder / f"{split}_{seed}").exists():
        tool("make_cohort.py", out, "--split", split, "--seed", seed)
    return read_cohort(out / "slides", Labelling())


def lung(folder, seed):
    cohort = lung_cohort(folder)
    return {
        "default": cross_validated(cohort, folder, seed),
        "by patient": cross_validated(cohort, folder, seed, by_patient=True),
    }


def bach(folder, seed):
    images, table = unpacked(folder, "bach") / "images", folder / "bach/labels.csv"
    labellings = {"with its table": Labelling(table), "as class folders": Labelling()}
    return {name: cross_validated(read_cohort(images, own, 0.5), folder, seed) for name, own in labellings.items()}


def organs(folder, seed):
    """Train on three quarters of an organ's sites, and count the refusals of its other sites and of other organs."""
    random, figures = np.random.default_rng(seed), {}
    sources = {
        organ: find_sources(unpacked(folder, f"tcga_{organ}") / "features") for organ in ("lung", "glioma", "gut")
    }
    features = {source: read_bag(source.path).features for own in sources.values() for source in own}
    for organ, own in sources.items():
        sites = random.permutation(sorted({source.name[5:7] for source in own}))
        new = [source for source in own if source.name[5:7] in sites[::4]]
        samples = [Sample(source, "ab"[n % 2]) for n, source in enumerate(own) if source not in new]
        settings = replace(DEFAULT_SETTINGS, epochs=1)
        model = train(Cohort.of(folder, samples), folder / "model.slidelight", settings=settings).model
        sets = {"own organ, new sites": new, "other organs": set(features) - set(own)}
        figures[organ] = {
            name: round(np.mean([is_unfamiliar(model, features[source]) for source in slides]), 3)
            for name, slides in sets.items()
        }
    return figures


def classic(folder, seed):
    figures = {}
    for name in ("musk1", "musk2", "elephant"):
        table = np.loadtxt(SHARED / f"data/classic/{name}.csv", delimiter=",")
        bags = [table[table[:, 1] == number] for number in np.unique(table[:, 1])]
        samples = [sample_of(folder, f"{name}_{n}", b[:, 2:], f"{b[:, 0].max():.0f}") for n, b in enumerate(bags)]
        figures[name] = cross_validated(Cohort.of(folder, samples), folder, seed, folds=10, by_patient=True)
    return figures | {"mean_accuracy": round(np.mean([own["accuracy"] for own in figures.values()]), 3)}


def chance(folder, seed):
    """Three near copies of each of 200 lung slides, with a random label for each patient."""
    random, samples = np.random.default_rng(seed), []
    for patient, sample in enumerate(lung_cohort(folder).samples[::4][:200]):
        features, label = read_bag(sample.source.path).features, "ab"[random.integers(2)]
        for copy in range(3):
            noisy = features + random.normal(0, 0.01 * features.std(), features.shape)
            samples.append(sample_of(folder, f"{patient}_{copy}", noisy, label, str(patient)))
    return cross_validated(Cohort.of(folder, samples), folder, seed)


def classes(folder, seed):
    """One negative class and three others, of ten made-up bags each, and 400 new bags. Five cohorts of each kind."""

    def bag(kind, shared, own):
        features = random.normal(size=(24, 24))
        features[:4, [0, kind]] += (shared, own) if kind else 0
        return np.float32(features)

    random, figures, truth = np.random.default_rng(seed), {}, np.arange(400) % 4
    for name, signal in {"clear": (0, 5), "weak": (0, 2.2), "kinds alike": (4, 1)}.items():
        rows = []
        for _ in range(5):
            samples = [sample_of(folder, str(n), bag(n % 4, *signal), str(n % 4)) for n in range(40)]
            model = train(Cohort.of(folder, samples), folder / "model.slidelight", seed=seed).model
            results = [predict_bag(model, Bag(bag(kind, *signal), "new"), folder) for kind in truth]
            chances = np.array([list(result.probabilities.values()) for result in results])
            calls = chances.argmax(axis=1)
            rows.append([calls[truth > 0] > 0, calls[truth == 0] == 0, calls == truth, chances.max(axis=1)])
        means = [round(float(np.mean(column)), 2) for column in zip(*rows, strict=True)]
        figures[name] = dict(zip(("sensitivity", "specificity", "accuracy", "confidence"), means, strict=True))
    return figures


def mosaics(folder, seed, precision="auto", draws=(0, 11)):
    recipe = Recipe.of(precision=precision)
    model = train(mosaic_cohort(folder, "train"), folder / "model.slidelight", recipe, seed=seed).model
    figures = {"cross_validation": figures_of(model.card.validation)}
    for drawn in draws:
        figures[f"valid, seed {drawn}"] = on_new_slides(model, mosaic_cohort(folder, "valid", drawn))
    others = [source for name in OTHER_SLIDES for source in find_sources(SHARED / "data/slides" / name)]
    return figures | {o.source.name: o.value.status if o.value else o.error.cause for o in predict(model, others)}


def on_new_slides(model, cohort):
    evaluation = evaluate(model, cohort, annotations=Annotations(cohort.path.parent / "annotations"))
    located = evaluation.localised.figures
    return {
        "auc": str(evaluation.metrics.slides.auc),
        "tile_auc": round(located.tile_auc, 3),
        "median_dice": round(located.median_dice, 3),
        "median_size_error": located.median_size_error,
        "statuses": {status: count for status, count in evaluation.counts.items() if count},
    }


def with_and_without_outlines(folder, seed, cohort, new, recipe=None):
    kinds = {"labels alone": None, "outlines": Annotations(cohort.path.parent / "annotations")}
    return {
        kind: on_new_slides(train(cohort, folder / "model.slidelight", recipe, annotations=own, seed=seed).model, new)
        for kind, own in kinds.items()
    }


def outlines(folder, seed):
    cohort, new = mosaic_cohort(folder, "train"), mosaic_cohort(folder, "valid")
    samples = sorted(cohort.samples, key=lambda own: own.source.name)
    twelves = [replace(cohort, samples=tuple(samples[start : start + 12])) for start in (0, 12, 24)]
    return [with_and_without_outlines(folder, seed, own, new, Recipe.of()) for own in twelves]


def needles(folder, seed):
    def cohort(split, slides, drawn):
        options = ["--task", "needle", "--tiles", 2000, "--split", split, "--slides", slides, "--seed", drawn]
        tool("make_large_cohort.py", out := folder / f"needle_{split}_{drawn}", *options)
        return read_cohort(out / "slides")

    new = cohort("valid", 16, 0)
    return [with_and_without_outlines(folder, seed, cohort("train", 20, drawn), new) for drawn in (0, 1)]


def int8(folder, seed):
    return mosaics(folder, seed, "int8", draws=(0,))


def compared(folder, seed, grid):
    cohorts = {"lung": lung_cohort(folder), "mosaics": mosaic_cohort(folder, "train")}
    options = {"settings": replace(DEFAULT_SETTINGS, by_patient=True), "seed": seed}
    return {
        name: {row.name: round(row.validation.auc, 3) for row in compare(cohort, folder / "out", grid, **options).rows}
        for name, cohort in cohorts.items()
    }


def methods(folder, seed):
    return compared(folder, seed, Grid())


def sweep(folder, seed):
    return compared(folder, seed, Grid(samples=SWEEP))


if __name__ == "__main__":
    studies = {
        study.__name__: study
        for study in (lung, bach, organs, classic, chance, classes, mosaics, outlines, needles, int8, methods, sweep)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(studies)}; by default, all")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with scratch() as folder:
        for name in options.studies or studies:
            report({name: studies[name](folder, options.seed)})
