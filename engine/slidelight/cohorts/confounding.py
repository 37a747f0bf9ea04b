"""Find a fact about the files, such as their scanner, from which the class can be told without looking at tissue."""

import math
from collections import Counter
from collections.abc import Sequence

MIN_ACCURACY = 0.75
"""The balanced accuracy at which a fact gives a class away."""


def giveaway(
    fact: str, values: Sequence[str], labels: Sequence[str], accuracy: float = MIN_ACCURACY, *, of: str = "class"
) -> str | None:
    """Say how the `values` of a fact give a class away, if they do so by more than chance would."""
    everywhere, sizes = Counter(values), Counter(labels)
    if len(everywhere) < 2 or len(sizes) < 2:
        return None
    pairs, found = Counter(zip(labels, values, strict=True)), {}
    for label, size in sizes.items():
        own = Counter({value: pairs[label, value] for value in everywhere})
        rest, others = everywhere - own, len(labels) - size
        reached = (_recognised(own, rest) + _recognised(rest, own)) / 2
        if reached >= max(accuracy, 0.5 + math.sqrt(1 / size + 1 / others) / 2):  # Two standard errors above chance.
            typical = max(own, key=lambda value: own[value] / size - rest[value] / others)
            example = f'{own[typical]:,} of {size:,} "{label}" slides, and {rest[typical]:,} of the other {others:,}'
            found[f"The {fact} alone gives the {of} away: {typical} has {example}."] = reached
    return max(found, key=found.__getitem__, default=None)


def _recognised(own: Counter[str], rest: Counter[str]) -> float:
    """Return the share of `own` slides whose value, judged without the slide itself, is commoner among their own."""
    right, size, others = 0.0, own.total(), rest.total()
    for value, count in own.items():
        lead = (count - 1) / max(1, size - 1) - rest[value] / others
        right += count * (1 if lead > 0 else 0.5 if lead == 0 else 0)
    return right / size
