"""One bag of all a patient's slides."""

from collections.abc import Sequence

import numpy as np

from slidelight.bags.bag import Bag

GAP_SIDES = 4


def one_bag(bags: Sequence[Bag]) -> Bag:
    """Lay the slides side by side at the first one's scale, so that no tile neighbours another slide's."""
    first, coords = bags[0], None
    if len(bags) == 1:
        return first
    if first.side_px and all(bag.coords is not None and bag.side_px for bag in bags):
        laid, left = [], 0
        for bag in bags:
            own = np.asarray(bag.coords, np.int64) * first.side_px // (bag.side_px or 1)
            laid.append(own - (own[:, 0].min(initial=0) - left, 0))
            left = laid[-1][:, 0].max(initial=left) + GAP_SIDES * first.side_px
        coords = np.concatenate(laid)
    return Bag(
        features=np.concatenate([bag.features for bag in bags]),
        fingerprint=first.fingerprint,
        coords=coords,
        side_px=None if coords is None else first.side_px,
        recipe=first.recipe,
        made_by=first.made_by,
        members=tuple(map(one_bag, zip(*(bag.members for bag in bags), strict=True))),
    )
