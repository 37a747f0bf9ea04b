"""How a model is trained. The defaults are for all data, and each paper's own settings have a name."""

import os
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, get_type_hints

from pydantic import Field

from slidelight.core.arguments import checked_values
from slidelight.core.errors import UsageError
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.encoders.resolving import resolve_encoder
from slidelight.mil.methods import METHODS
from slidelight.tasks.task import Operation

MAX_FOLDS, MAX_REPEATS, MAX_EPOCHS = 50, 100, 10_000
OPTION_TYPES = {
    "preset": str | None,
    "sample": int | float | str | None,
    "patch_dropout": float | None,
    "hold_out": float | None,
    "context_encoder": str | os.PathLike[str] | None,
}
"""The training options that are not stored as they are given."""


@dataclass(frozen=True, kw_only=True, init=False)
class Settings:
    """The training options. It takes these fields, which a model's card stores, and the names in `OPTION_TYPES`."""

    method: str = "dsmil"
    rate: float = 1e-3
    """The learning rate."""
    decay: float = 0.05
    """The weight decay."""
    tile_share: float = 0.7
    """The share of a bag that each training step draws afresh: 1 minus the patch dropout."""
    tile_count: int | None = None
    """Draw this many tiles instead."""
    slide_share: float = 1.0
    """The share of each fold's training patients that is used at all. Held-out slides are never left out."""
    data_share: float = 1.0
    """The share of each training slide's tiles that is used at all."""
    epochs: int | None = None
    """By default 20, or more for a cohort so small that 20 would be too few steps."""
    patience: int | None = None
    """Keep the epoch with the lowest validation loss, and stop when this many have not bettered it."""
    folds: int = 5
    repeats: int = 1
    """How many times the cross-validation is run, each time on other folds."""
    by_site: bool = False
    """Each fold leaves out whole sites. By default they do where the site gives the class away."""
    by_patient: bool = False
    """Keep only each patient's slides together, whatever the sites and looks. A slide with no patient stands alone."""
    test_share: float = 0.0
    """The share of patients kept out of every fold, on whom the finished model is measured."""
    vote: bool = False
    """Each fold has its own threshold, and the call is their majority."""
    sensitivity: float | None = None
    """Set the operating point for this. By default, a miss in any class counts the same."""
    context_mpp: float | None = None
    """A second, coarser scale. Each tile's features are followed by those of the coarse tile that it lies in."""
    context_encoder: str | None = None
    """The second scale's encoder, if it has its own. In a card, it is an id."""
    published: bool = False
    """The paper's own network, on raw features, with Adam and one bag in each step."""
    betas: tuple[float, float] = (0.9, 0.999)
    cosine: bool = True
    dropout: float = 0.3
    """Of hidden units."""
    seed: Annotated[int, Field(exclude=True)] = field(default=0, repr=False, compare=False)
    """A card keeps it apart, as its own `seed`."""

    def __init__(self, *unnamed: Any, **options: Any) -> None:
        if unnamed:
            raise UsageError(f"Settings takes its arguments by name. It accepts {', '.join(_TYPES)}.")
        given = checked_values("Settings", _TYPES, options)
        preset, sample, dropout, hold_out = (
            given.pop(name, None) for name in ("preset", "sample", "patch_dropout", "hold_out")
        )
        values = {own.name: own.default for own in fields(self)}
        if preset is not None:
            if given.keys() == values.keys():
                raise UsageError("A preset cannot change existing settings. Start from it, as in Settings(preset=...).")
            values = vars(preset_settings(preset))
        if sample is not None and dropout is not None:
            raise UsageError("The sample and the patch dropout set the same thing. Give one of them.")
        if dropout is not None:
            given |= {"tile_count": None, "tile_share": 1 - dropout}
        if sample is not None:
            given |= _sampling(str(sample))
        if hold_out is not None:
            given["test_share"] = hold_out
        if given.get("context_encoder"):
            given["context_encoder"] = os.path.expanduser(given["context_encoder"])  # noqa: PTH111 - it may be an id
        vars(self).update(values | given)
        self.__post_init__()

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise UsageError(f'There is no method "{self.method}". Choose from {", ".join(METHODS)}.')
        require_sensitivity(self.sensitivity)
        rules = {
            "The learning rate must be above 0 and at most 1.": 0 < self.rate <= 1,
            "The weight decay must be from 0 to 1.": 0 <= self.decay <= 1,
            "Sampling must keep more than 0% of the tiles, and at most 100%.": 0 < self.tile_share <= 1,
            "Sampling must keep at least one tile.": self.tile_count is None or self.tile_count >= 1,
            "A share of the data must be above 0% and at most 100%.": 0 < self.slide_share <= 1
            and 0 < self.data_share <= 1,
            f"There must be 1 to {MAX_EPOCHS:,} epochs.": self.epochs is None or 1 <= self.epochs <= MAX_EPOCHS,
            "The patience must be at least one epoch.": self.patience is None or self.patience >= 1,
            f"There must be 2 to {MAX_FOLDS} folds.": 2 <= self.folds <= MAX_FOLDS,
            f"There must be 1 to {MAX_REPEATS} repeats.": 1 <= self.repeats <= MAX_REPEATS,
            "Only cross-validation can be repeated, and not a held-out share.": self.repeats == 1
            or not self.test_share,
            "The held-out share must be from 0 to 0.5.": 0 <= self.test_share <= 0.5,
            "The seed must be from 0 to 4,294,967,295.": 0 <= self.seed < 2**32,
            "Each of the betas must be at least 0 and below 1.": all(0 <= beta < 1 for beta in self.betas),
            "The dropout must be at least 0 and below 1.": 0 <= self.dropout < 1,
            "An encoder for a second scale needs that scale too.": not self.context_encoder or bool(self.context_mpp),
            "A vote of the folds can be measured only on a held-out share.": not self.vote or self.test_share > 0,
            "Leave out whole sites or a share of the patients, not both.": not (self.by_site and self.test_share),
            "Split by site or by patient, not both.": not (self.by_site and self.by_patient),
            "A vote has the folds' own thresholds, so it takes no sensitivity.": not (self.vote and self.sensitivity),
        }
        for rule, holds in rules.items():
            if not holds:
                raise UsageError(rule)

    @property
    def operation(self) -> Operation:
        return Operation(self.sensitivity, self.vote)

    @property
    def hold_out(self) -> float:
        return self.test_share

    @property
    def sample(self) -> int | float:
        return self.tile_count or float(self.tile_share)

    @property
    def patch_dropout(self) -> float:
        return round(1 - self.tile_share, 12)

    def sampling(self, size: str) -> "Settings":
        return replace(self, **_sampling(size))

    def with_encoder_id(self, runner: Runner = IN_PROCESS, progress: Progress = SILENT) -> "Settings":
        """Return these settings with the second scale's encoder as an id, installing it if it is a file."""
        name = self.context_encoder
        return replace(self, context_encoder=resolve_encoder(name, runner, progress).id) if name else self

    def sample_size(self, tiles: int) -> int:
        return min(tiles, self.tile_count or max(1, round(self.tile_share * tiles)))


_TYPES = OPTION_TYPES | get_type_hints(Settings) | OPTION_TYPES


def _sampling(size: str) -> dict[str, Any]:
    """Read a sample size as people write it: "8" tiles, or "30%" or "0.3" of each bag."""
    if size.strip().isdecimal():
        return {"tile_count": int(size), "tile_share": 1.0}
    return {"tile_count": None, "tile_share": share_of(size)}


def share_of(text: str) -> float:
    """Read "30%" or "0.3"."""
    number = text.strip()
    try:
        share = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share <= 1:
        raise UsageError(f'"{text}" is not a share. Write one above 0% and up to 100%, as in 30% or 0.3.')
    return share


def require_sensitivity(sensitivity: float | None) -> None:
    if sensitivity is not None and not 0.5 <= sensitivity <= 1:
        raise UsageError(f"The sensitivity must be from 0.5 to 1, not {sensitivity:g}.")


DEFAULT_SETTINGS = Settings()


@dataclass(frozen=True)
class Preset:
    title: str
    settings: Settings


_DSMIL = Settings(published=True, rate=1e-4, decay=1e-3, betas=(0.5, 0.9), dropout=0, tile_share=1, epochs=50)
_CLAM = Settings(
    method="clam-sb",
    published=True,
    rate=2e-4,
    decay=1e-5,
    cosine=False,
    dropout=0.25,
    tile_share=1,
    epochs=200,
    patience=20,
    folds=10,
)
PRESETS = {
    "default": Preset("Slidelight's defaults", DEFAULT_SETTINGS),
    "dsmil-paper": Preset("DSMIL as published", _DSMIL),
    "thesis": Preset(
        "DSMIL with the thesis's protocol: 20% held out, five folds and a majority vote",
        replace(_DSMIL, epochs=200, patience=25, test_share=0.2, vote=True),
    ),
    "clam-paper": Preset("CLAM as published", _CLAM),
    "sampling-paper": Preset("CLAM on 30% of the tiles, as in the sampling paper", replace(_CLAM, tile_share=0.3)),
}


def preset_settings(name: str) -> Settings:
    if name not in PRESETS:
        raise UsageError(f'There is no preset "{name}". Choose from {", ".join(PRESETS)}.')
    return PRESETS[name].settings
