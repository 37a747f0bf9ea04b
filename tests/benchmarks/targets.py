"""Survival, numbers and grades against their linear baselines, with default settings, from the data in ../shared."""

import argparse
import time
from dataclasses import replace

import numpy as np
from accuracy import unpacked
from harness import report, scratch

from slidelight.cohorts.labelling import Labelling, read_cohort
from slidelight.models.settings import Settings
from slidelight.workflows.train import train

SURVIVAL = {"columns": {"time": "os_days", "event": "died"}}
STUDIES = {
    "glioma_survival": ("tcga_glioma", SURVIVAL),
    "glioma_survival_with_age": ("tcga_glioma", SURVIVAL | {"covariates": ("age",)}),
    "glioma_grade": ("tcga_glioma", {"columns": {"label": "grade"}, "task": "ordinal"}),
    "gut_purity": ("tcga_gut", {"columns": {"label": "purity"}, "task": "regression"}),
    "gut_leukocytes": ("tcga_gut", {"columns": {"label": "leukocyte_fraction"}, "task": "regression"}),
    "gut_survival": ("tcga_gut", SURVIVAL),
}


def shuffled(cohort, seed):
    """Give each patient another's outcome."""
    labels = {sample.patient: sample.label for sample in cohort.samples}
    others = dict(zip(labels, np.random.default_rng(seed).permutation(list(labels.values())).tolist(), strict=True))
    return replace(cohort, samples=tuple(replace(sample, label=others[sample.patient]) for sample in cohort.samples))


def as_two_classes(cohort):
    """The same slides, labelled by whether their time or number is above the mean."""
    values = cohort.targets[:, 0] if cohort.targets.ndim == 2 else cohort.targets
    labels = np.where(values > values.mean(), "high", "low").tolist()
    samples = [replace(sample, label=label) for sample, label in zip(cohort.samples, labels, strict=True)]
    return type(cohort).of(cohort.path, samples, None)


def measured(cohort, folder, split, seed):
    started = time.process_time()
    card = train(cohort, folder / "model.slidelight", settings=Settings(**{split: True}), seed=seed).model.card
    seconds, own = time.process_time() - started, card.validation
    sets = {"model": own.metrics, "baseline": own.baseline, "image": own.image, "clinical": own.clinical}
    return {name: figures.patients.chief.value for name, figures in sets.items() if figures} | {"seconds": seconds}


def averaged(runs):
    return {name: round(float(np.mean([run[name] for run in runs])), 3) for name in runs[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"any of {', '.join(STUDIES)}; by default, all")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--splits", nargs="+", default=["by_patient", "by_site"])
    parser.add_argument("--shuffled", action="store_true", help="give each patient another's outcome")
    parser.add_argument("--time", action="store_true", help="also time a classification of the same slides")
    given = parser.parse_args()
    with scratch() as folder:
        for study in given.studies or STUDIES:
            name, reading = STUDIES[study]
            data = unpacked(folder, name)
            cohort = read_cohort(data / "features", Labelling(data / "clinical.csv", **reading))
            figures = {}
            for split in given.splits:
                cohorts = (shuffled(cohort, seed) if given.shuffled else cohort for seed in range(given.seeds))
                figures[split] = averaged([measured(own, folder, split, seed) for seed, own in enumerate(cohorts)])
                if given.time:
                    classifying = measured(as_two_classes(cohort), folder, split, 0)["seconds"]
                    figures[split]["time_over_classification"] = round(figures[split]["seconds"] / classifying, 2)
            report({study: figures})


if __name__ == "__main__":
    main()
