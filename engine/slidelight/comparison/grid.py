"""The models of a comparison: every combination of the choices that the user wants tried."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from slidelight.bags.recipe import Recipe
from slidelight.core.errors import UsageError
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.core.text import counted
from slidelight.encoders.resolving import resolve_encoder
from slidelight.mil.methods import METHODS
from slidelight.models.model import Validation
from slidelight.models.settings import Settings, preset_settings, share_of
from slidelight.training.records import Epoch
from slidelight.training.scored_slides import ScoredSlide

MAX_RUNS = 1000
SWEEP = "8,2%,6%,10%,30%,60%,90%,100%"
"""The sample sizes of the sampling paper."""


@dataclass(frozen=True, kw_only=True)
class Grid:
    """The values to try for each setting. An empty list keeps the base value, and with none the methods differ."""

    encoders: tuple[str, ...] = ()
    presets: tuple[str, ...] = ()
    """Each keeps the base settings' folds, so that all models are measured on the same slides."""
    methods: tuple[str, ...] = ()
    context_mpps: tuple[float, ...] = ()
    """Second scales. 0 is none."""
    rates: tuple[float, ...] = ()
    decays: tuple[float, ...] = ()
    samples: tuple[str, ...] = ()
    """Drawn afresh at each step: "8" tiles, or "30%"."""
    slide_shares: tuple[float, ...] = ()
    tile_shares: tuple[float, ...] = ()
    """Of each training slide, chosen once."""


def items_of(given: str | Iterable[Any], read: Callable[[str], Any]) -> tuple[Any, ...]:
    """Read a list, or text with commas."""
    items = given.split(",") if isinstance(given, str) else map(str, given)
    try:
        return tuple(read(item.strip()) for item in items if item.strip())
    except ValueError as error:
        raise UsageError(f'"{given}" is not a list of numbers with commas between them.') from error


def grid_of(arguments: Mapping[str, Any], runner: Runner = IN_PROCESS, progress: Progress = SILENT) -> Grid:
    """Read the lists among a call's arguments, which are named like the fields of a `Grid`."""
    return Grid(
        encoders=items_of(arguments["encoders"], lambda name: resolve_encoder(name, runner, progress).id),
        samples=items_of(SWEEP if arguments["samples"] == "sweep" else arguments["samples"], str),
        **{name: items_of(arguments[name], str) for name in ("methods", "presets")},
        **{name: items_of(arguments[name], float) for name in ("context_mpps", "rates", "decays")},
        **{name: items_of(arguments[name], share_of) for name in ("slide_shares", "tile_shares")},
    )


@dataclass(frozen=True)
class Axis:
    """A setting that a comparison can vary."""

    title: str
    text: Callable[[Any], str]
    apply: Callable[[Settings, Any], Settings]
    is_amount: bool = False
    """Its values lie along a line, so a curve can join them."""

    @property
    def key(self) -> str:
        return self.title.lower().replace(" ", "_")


@dataclass(frozen=True)
class Run:
    """One model to train."""

    choices: Mapping[str, str]
    """The text of its value on each axis, by the axis's title."""
    recipe: Recipe
    settings: Settings

    @property
    def name(self) -> str:
        return ", ".join(self.choices.values())


@dataclass(frozen=True)
class ComparedModel:
    """A finished run. It is also a progress detail."""

    run: Run
    model: Path
    validation: Validation
    seconds: float
    fold_figures: tuple[float, ...]
    """The chief metric in each fold."""
    epochs: tuple[Epoch, ...]
    scored: tuple[tuple[ScoredSlide, ...], ...] = field(repr=False)
    """Its held-out slides, in each repeat."""

    @property
    def figure(self) -> float:
        """The chief metric."""
        return chief.value if (chief := self.validation.headline.chief) else 0

    @property
    def name(self) -> str:
        return self.run.name


def _with_preset(base: Settings, name: str) -> Settings:
    kept = ("folds", "repeats", "by_site", "by_patient", "test_share", "sensitivity", "context_mpp", "context_encoder")
    preset = preset_settings(name)
    vote = preset.vote and base.test_share > 0 and not base.sensitivity
    return replace(preset, vote=vote, **{name: getattr(base, name) for name in kept})


def _with_context(base: Settings, mpp: float) -> Settings:
    return replace(base, context_mpp=mpp or None, context_encoder=base.context_encoder if mpp else None)


def _setting(name: str) -> Callable[[Settings, Any], Settings]:
    return lambda settings, value: replace(settings, **{name: value})


AXES = {
    "encoders": Axis("Encoder", str, lambda settings, _: settings),
    "presets": Axis("Settings", str, _with_preset),
    "methods": Axis("Method", str, _setting("method")),
    "context_mpps": Axis("Scales", lambda mpp: f"with {mpp:g} µm/px" if mpp else "one scale", _with_context),
    "rates": Axis("Learning rate", "rate {:g}".format, _setting("rate"), is_amount=True),
    "decays": Axis("Weight decay", "decay {:g}".format, _setting("decay"), is_amount=True),
    "samples": Axis(
        "Tiles per step", lambda n: counted(int(n), "tile") if n.isdecimal() else n, Settings.sampling, is_amount=True
    ),
    "slide_shares": Axis("Share of the slides", "{:.0%} of slides".format, _setting("slide_share"), is_amount=True),
    "tile_shares": Axis("Share of the tiles", "{:.0%} of tiles".format, _setting("data_share"), is_amount=True),
}


def runs_of(grid: Grid, recipe: Recipe, base: Settings) -> list[Run]:
    chosen = {own.name: tuple(dict.fromkeys(values)) for own in fields(grid) if (values := getattr(grid, own.name))}
    chosen = chosen or {"methods": tuple(METHODS)}
    if (count := math.prod(map(len, chosen.values()))) > MAX_RUNS:
        raise UsageError(f"That makes {count:,} models, and a comparison can have {MAX_RUNS:,}. Try fewer choices.")
    runs = []
    for values in itertools.product(*chosen.values()):
        own, settings = dict(zip(chosen, values, strict=True)), base
        for axis, value in own.items():
            settings = AXES[axis].apply(settings, value)
        encoded = Recipe.of(own["encoders"], recipe.tiles, recipe.precision) if "encoders" in own else recipe
        runs.append(Run({AXES[axis].title: AXES[axis].text(value) for axis, value in own.items()}, encoded, settings))
    return runs
