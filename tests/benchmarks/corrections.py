"""What twenty corrections gain on other slides, what they cost a model with no cohort, and how long an update takes.

python tests/benchmarks/corrections.py [--keep FOLDER] [small colleague time]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from harness import report, scratch, tool

from slidelight.annotations.outline import Outline
from slidelight.bags.hdf5 import write_bag
from slidelight.bags.reading import read_bag
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source, find_sources
from slidelight.cohorts.cohort import Cohort, Sample
from slidelight.core.progress import SILENT
from slidelight.evaluation.localisation import OutlinedSlide, localise
from slidelight.evaluation.outlined_cohort import Annotations, outlined_step
from slidelight.results.prediction import predict_bag
from slidelight.results.regions import suspicious_regions
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question
from slidelight.reviews.store import save_marks
from slidelight.training.cohort_record import forget_cohort, weights_digest
from slidelight.workflows.embed import embed
from slidelight.workflows.train import train
from slidelight.workflows.update import update

SLIDES, SMALL, CORRECTIONS = 40, 12, 20


def mosaics(folder, split):
    """Return samples of feature files with their true lesions, each a patient of its own."""
    place, features = folder / split, folder / split / "features"
    if not features.exists():
        tool("make_cohort.py", place, "--split", split, "--slides", SLIDES)
        embed([own for label in sorted(place.glob("slides/*")) for own in find_sources(label)], Recipe.of(), features)
    outlined = {file.stem for file in (place / "annotations").iterdir()}
    samples = [
        Sample(source, "tumor" if source.name in outlined else "normal", source.name)
        for source in find_sources(features)
    ]
    samples = outlined_step(SILENT, Cohort.of(place, samples), Annotations(place / "annotations")).samples
    return sorted(samples, key=lambda sample: sample.source.name)


def trained(samples, home, seed=0):
    cohort = Cohort.of(home, [replace(sample, lesion=None) for sample in samples])
    return train(cohort, home / "first.slidelight", seed=seed).model


def judged(model, sample):
    """Return a slide's result and regions, the regions that touch no lesion, and the lesions that no region touches."""
    result = predict_bag(model, read_bag(sample.source.path), sample.source.path)
    regions, lesions = suspicious_regions(result, "tumor"), shapely.get_parts(sample.lesion)
    false = [region for region in regions if not region.shape.intersects(sample.lesion)]
    missed = [own for own in lesions if own.area and not any(region.shape.intersects(own) for region in regions)]
    return result, regions, false, missed


def figures(model, samples):
    results, _, false, missed = zip(*(judged(model, sample) for sample in samples), strict=True)
    pairs = list(zip(samples, results, strict=True))
    maps = localise([OutlinedSlide(sample.source.name, result, "tumor", sample.lesion) for sample, result in pairs])
    return {
        "false": sum(map(len, false)),
        "missed": sum(map(len, missed)),
        "wrong_calls": sum(result.prediction != sample.label for sample, result in pairs),
        "median_dice": round(maps.median_dice, 3),
    }


def worst_correction(model, sample, *, only_rejections=False):
    """Outline a missed lesion, or else reject the highest false region, or else redraw the lesion that was found."""
    _, regions, false, missed = judged(model, sample)
    about = {"question": Question.of(model.card), "label": "tumor"}
    if false and (only_rejections or not missed):
        return Mark(Outline(false[0].shape), Use.REJECTED, **about)
    if (missed or regions) and not only_rejections:
        return Mark(Outline(max(missed or shapely.get_parts(sample.lesion), key=shapely.area)), Use.CLASS, **about)
    return None


def corrected(model, samples, most, **options):
    """Mark one region on each slide in turn, and sign none off. Return the marked slides."""
    marked = []
    for sample in samples:
        if len(marked) < most and (mark := worst_correction(model, sample, **options)):
            save_marks(read_bag(sample.source.path).fingerprint, [mark], author="benchmark")
            marked.append(sample.source)
    return marked


def in_turn(samples, random):
    """Shuffle the slides, with the classes taking turns."""
    classes = (random.permutation([own for own in samples if own.label == label]) for label in ("normal", "tumor"))
    return [sample for pair in zip(*classes, strict=True) for sample in pair]


def before_and_after(teaching, others, draws, seed, first, most, *, has_cohort=True, **options):
    rows = []
    for draw in range(draws):
        own = in_turn(teaching, np.random.default_rng(seed + draw))
        with scratch() as home:
            model = trained(own[:first], home, draw)
            if not has_cohort:
                if not model.card.makes_calls:  # Its update is refused.
                    continue
                forget_cohort(weights_digest(model))
            marked = corrected(model, own[first:] + own[:first] * has_cohort, most, **options)
            new = update(model, home / "second.slidelight", marked).model
            rows.append({"corrections": len(marked), "old": figures(model, others), "new": figures(new, others)})
    means = {
        side: {key: round(np.mean([row[side][key] for row in rows]), 3) for key in rows[0][side]}
        for side in ("old", "new")
    }
    old, new = (own["false"] + own["missed"] for own in means.values())
    marks = np.mean([row["corrections"] for row in rows])
    return means | {"draws": len(rows), "corrections": marks, "share_removed": round(1 - new / old, 2)}


def timed(samples, count):
    """The slides are mosaics' features with noise of their own, so that each is another slide."""
    random = np.random.default_rng(0)
    with scratch() as home:
        copies = []
        for number in range(count + CORRECTIONS):
            sample, path = samples[number % len(samples)], home / f"copy_{number}.h5"
            bag = read_bag(sample.source.path)
            noise = random.normal(0, bag.features.std() / 4, bag.features.shape).astype(np.float32)
            write_bag(replace(bag, features=bag.features + noise, fingerprint=f"copy-{number}"), path)
            copies.append(replace(sample, source=Source(path.stem, path, "features"), patient=path.stem))
        trained(copies[:6], home)  # It loads the libraries.
        started = time.process_time()
        model = trained(copies[:count], home)
        fitting = time.process_time() - started
        marked = corrected(model, copies[::-1], CORRECTIONS)
        started = time.process_time()
        update(model, home / "second.slidelight", marked)
        updating = time.process_time() - started
    return {"fitting_s": round(fitting, 1), "update_s": round(updating, 1), "ratio": round(updating / fitting, 3)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["small", "colleague", "time"])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the mosaics and their features for another run")
    parser.add_argument("--draws", type=int, default=8)
    parser.add_argument("--seed", type=int, default=100)
    given = parser.parse_args()
    with scratch() as folder:
        teaching, others = (mosaics(given.keep or folder, split) for split in ("train", "valid"))
        draws, absent = (given.draws, given.seed), {"first": 28, "has_cohort": False}
        parts = {
            "small": lambda: before_and_after(teaching, others, *draws, SMALL, CORRECTIONS),
            "colleague": lambda: {
                "corrections": before_and_after(teaching, others, *draws, most=CORRECTIONS, **absent),
                "rejections": before_and_after(teaching, others, *draws, most=5, only_rejections=True, **absent),
            },
            "time": lambda: timed(teaching + others, 200),
        }
        report({name: parts[name]() for name in given.parts})
