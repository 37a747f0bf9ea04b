"""The stored models of survival, a number and a grade, and made-up slides for them."""

from pathlib import Path

import slidelight
from slidelight.bags.hdf5 import write_bag
from support.learning import made_up_bag

STORED = Path(__file__).parents[1] / "reliability" / "stored" / "v3"
KINDS = "survival", "regression", "ordinal"


def stored_path(kind):
    """The survival model learnt from one bag for each patient, and takes "age" and "sex"."""
    return STORED / f"{kind}_model.slidelight"


def stored_model(kind):
    return slidelight.load_model(stored_path(kind))


def two_sided_bag(seed, raising=3, lowering=3, **options):
    """A square of 8 tiles by 8. A square in its top left corner raises the answer, and one opposite lowers it."""
    bag = made_up_bag(seed, 1, lesion=raising, slide_mpp=0.5, **options)
    bag.features[(bag.coords >= (8 - lowering) * bag.side_px).all(axis=1), 1] -= 5
    return bag


def write_slides(folder, **sizes):
    """Write `NAME.h5` with these sides of the two squares."""
    for number, (name, own) in enumerate(sizes.items()):
        write_bag(two_sided_bag(5000 + number, *own), folder / f"{name}.h5")
    return folder
