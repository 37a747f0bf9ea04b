"""Update the one layer of a model for small lesions, which needs no gradients.

The layer is the average look of the lesions that taught it. New lesions join that average, and the looks that were
wrongly found are turned down as any other variation of normal tissue is.
"""

from collections.abc import Callable, Sequence

import numpy as np

from slidelight.bags.bag import Bag
from slidelight.bags.out_of_distribution import sample_tiles, spread
from slidelight.core.geometry import Floats, Indices
from slidelight.core.progress import Progress
from slidelight.mil.small_lesions import LESION
from slidelight.models.ensemble import score_bag
from slidelight.models.model import ModelCard, Weights
from slidelight.training.small_lesions import MOST_SLIDES, SHRINKAGE, TINY, WHITENING_TILES
from slidelight.updating.lessons import KnownTiles, Lesson, findable, known_tiles

UNMARKED_WEIGHT = 0.3
"""Of a lesion that the model found for itself, against one that was outlined."""
FEWEST_LESIONS = 5
WRONG_VARIANCE = 0.02
"""Each look that was wrongly found counts as this share of normal tissue."""


class LesionTuning:
    def __init__(
        self, card: ModelCard, networks: Sequence[Weights], lessons: Sequence[Lesson], read: Callable[[int], Bag]
    ) -> None:
        self._looks: list[tuple[int, tuple[int, ...], Floats, bool]] = []
        """A slide, the signs of some of its tiles, how they differ from the slide, and whether they were outlined."""
        self._learnt = np.clip(len(card.training_fingerprints) / len(card.classes), FEWEST_LESIONS, MOST_SLIDES)
        means, samples = [], []
        for slide, lesson in enumerate(lessons):
            bag = read(slide)
            means.append(mean := bag.features.mean(axis=0))
            samples.append(sample_tiles(bag.features, -(-WHITENING_TILES // len(lessons))) - mean)
            if lesson.is_new:
                known = [own for own in known_tiles(lesson, bag, card.task) if own.is_marked or own.is_finding]
                for own in known or _found(card, networks[lesson.placed.fold or 0], lesson, bag):
                    self._looks.append((slide, own.signs, bag.features[own.rows].mean(axis=0) - mean, bool(known)))
        self.means, tiles = np.array(means), np.concatenate(samples)
        deviation = spread(tiles.var(axis=0))
        tiles /= deviation
        variances, axes = np.linalg.eigh(tiles.T @ tiles / len(tiles))
        self._whitening = axes / np.sqrt(variances + SHRINKAGE) / deviation[:, None]
        self._tiles = tiles * deviation

    def tuned(self, network: Weights, slides: Indices, seed: int, progress: Progress) -> Weights:
        """The layer keeps its spread and its middle on normal tissue, so its limits and threshold still hold."""
        progress(0)
        rows, taught = [], set(slides.tolist())
        looks = [(signs, look @ self._whitening, sure) for slide, signs, look, sure in self._looks if slide in taught]
        for column, old in enumerate(network[f"{LESION}.weight"]):
            direction = np.linalg.solve(self._whitening, old)
            direction *= UNMARKED_WEIGHT * self._learnt / (np.linalg.norm(direction) + TINY)
            scatter = np.eye(len(old))
            for signs, look, is_outlined in looks:
                if signs[column] > 0:
                    direction += look / (np.linalg.norm(look) + TINY) * (1 if is_outlined else UNMARKED_WEIGHT)
                elif signs[column] < 0 and 1 not in signs:
                    scatter += WRONG_VARIANCE * np.outer(look, look)
            new = self._whitening @ np.linalg.solve(scatter, direction)
            rows.append(new * (self._tiles @ old).std() / ((self._tiles @ new).std() + TINY))
        weight = np.array(rows, np.float32)
        bias = network[f"{LESION}.bias"] + (network[f"{LESION}.weight"] - weight) @ self.means[slides].mean(axis=0)
        return {**network, f"{LESION}.weight": weight, f"{LESION}.bias": bias}


def _found(card: ModelCard, network: Weights, lesson: Lesson, bag: Bag) -> list[KnownTiles]:
    """With only a label, what the network finds is the lesion on a slide of that class, and wrong on a negative."""
    logits, names = score_bag(card, [network], bag.features, bag.coords, bag.side_px).tile_logits, findable(card.task)
    return [
        KnownTiles(rows, tuple((1 if name == lesson.label else -1) * (own == name) for own in names))
        for name, column in zip(names, logits.T[1:], strict=True)
        if lesson.label in (name, card.negative) and len(rows := np.flatnonzero(column > max(0, column.max() / 2)))
    ]
