"""The bags that training reads, and the little that it keeps of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slidelight.bags.bag import Bag
from slidelight.bags.out_of_distribution import MAX_FITTED_TILES, SAMPLED_TILES, Profile, sample_tiles, spread
from slidelight.bags.reading import read_bag
from slidelight.core.geometry import Floats, Indices, Reals
from slidelight.core.progress import Progress
from slidelight.models.compatibility import assembled, require_fit
from slidelight.models.model import ModelCard

MIN_SAMPLED_TILES = 16
KEPT_BYTES = 2**28

Read = Callable[[Sequence[Path], ModelCard], Bag]


def read_input(files: Sequence[Path], card: ModelCard) -> Bag:
    """Read one slide's feature file for each recipe, and refuse features that are not the card's kind."""
    bag = assembled(card, [read_bag(file) for file in dict.fromkeys(files)], files[0])
    require_fit(card, bag, files[0])
    return bag


def keeping_reader() -> Read:
    """Return a `read_input` that keeps the first bags. Every fold reads them all, and a small file is slow to open."""
    kept: dict[Path, Bag] = {}
    room = KEPT_BYTES

    def read(files: Sequence[Path], card: ModelCard) -> Bag:
        nonlocal room
        if files[0] in kept:
            return kept[files[0]]
        bag = read_input(files, card)
        if bag.features.nbytes <= room:
            kept[files[0]], room = bag, room - bag.features.nbytes
        return bag

    return read


def thinned(features: Floats, card: ModelCard) -> Floats:
    """Return the tiles of a slide that anything may learn from: the network, the baseline or the standardisation."""
    share = card.settings.data_share if card.settings else 1
    return features if share == 1 else sample_tiles(features, max(1, round(share * len(features))))


@dataclass(frozen=True)
class CohortSummary:
    """A few numbers for each slide of a cohort, so that its size in memory does not follow the number of tiles."""

    means: Floats
    variances: Floats
    sizes: Indices
    profiles: list[Profile]
    are_placed: bool
    """Whether every bag says where its tiles lie."""

    @classmethod
    def of(
        cls, files: Sequence[Sequence[Path]], card: ModelCard, progress: Progress, read: Read = read_input
    ) -> "CohortSummary":
        most = min(max(2 * MAX_FITTED_TILES // len(files), MIN_SAMPLED_TILES), SAMPLED_TILES)
        rows, are_placed = [], True
        for number, own in enumerate(files):
            progress(number / len(files), "reading features")
            features = thinned((bag := read(own, card)).features, card)
            are_placed &= bag.coords is not None and bool(bag.side_px)
            rows.append((features.mean(axis=0), features.var(axis=0), len(features), Profile.of(features, most)))
        means, variances, sizes, profiles = zip(*rows, strict=True)
        return cls(np.array(means), np.array(variances), np.array(sizes), list(profiles), are_placed)

    def of_bags(self, bags: Indices) -> "CohortSummary":
        """Give each slide the mean, variance and size of its whole bag. `bags` has the first slide of each one's."""
        if len(np.unique(bags)) == len(bags):
            return self
        sizes = np.bincount(bags, self.sizes)[bags]

        def pooled(values: Floats) -> Floats:
            sums = np.zeros_like(values)
            np.add.at(sums, bags, values * (self.sizes / sizes).astype(np.float32)[:, None])
            return sums[bags]

        means = pooled(self.means)
        variances = pooled(self.variances + (self.means - means) ** 2)
        return replace(self, means=means, variances=variances, sizes=sizes.astype(np.int64))

    def standardisation(self, slides: Indices) -> tuple[Floats, Floats]:
        """Return the mean and deviation of these slides' tiles, with each slide counting the same."""
        means = self.means[slides]
        return means.mean(axis=0), spread(means.var(axis=0) + self.variances[slides].mean(axis=0))


def on_raw_features(
    name: str, weight: Floats | Reals, bias: Floats | Reals, mean: Floats, deviation: Floats
) -> dict[str, Floats]:
    """Return a layer that gives, on raw features, what this one gives on standardised ones."""
    scaled = weight.astype(float) / deviation
    layer = {f"{name}.weight": scaled, f"{name}.bias": bias - scaled @ mean}
    return {key: np.ascontiguousarray(value, np.float32) for key, value in layer.items()}
