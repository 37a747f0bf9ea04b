"""Slides and tiles as AnnData, the container of scanpy and squidpy."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from slidelight.api.frames import INDEX
from slidelight.bags.bag import Bag
from slidelight.bags.recipe import Recipe
from slidelight.cohorts.cohort import Sample
from slidelight.cohorts.missing import is_missing
from slidelight.core.geometry import Floats
from slidelight.core.numbers import groups_thousands, number_in
from slidelight.models.model import Model
from slidelight.tiling.tiles import Tiles

AnnData = Any


def slides_data(
    embeddings: pd.DataFrame, samples: Sequence[Sample], answers: pd.DataFrame | None, about: Mapping[str, object]
) -> AnnData:
    """Each slide's row holds its patient and site, its cells of any table, and a model's `answers`."""
    index = embeddings.index
    facts = pd.DataFrame([{"patient": one.patient, "site": one.site} for one in samples], index, ["patient", "site"])
    cells = pd.DataFrame([dict(one.columns) for one in samples], index)
    cells = cells.drop(columns=[INDEX, *(title for title in facts if facts[title].notna().any())], errors="ignore")
    parts = [facts.dropna(axis=1, how="all"), cells.apply(_typed)]
    if answers is not None:
        parts.append(answers.loc[index].dropna(axis=1, how="all"))
        parts[1] = parts[1].rename(columns=lambda title: f"table_{title}" if title in parts[2] else title)
    return _data(embeddings.to_numpy(copy=True), pd.concat(parts, axis=1), about)


def tiles_data(name: str, bag: Bag, scores: pd.DataFrame | None, about: Mapping[str, object]) -> AnnData:
    """`obsm["spatial"]` holds the tiles' centres, and `x` and `y` their corners, in level-0 pixels."""
    table = tile_corners(bag, len(bag)) if scores is None else scores
    table.insert(0, "slide", name)
    geometry = {"side_px": bag.side_px, "slide_mpp": bag.slide_mpp}
    data = _data(bag.features, table.set_axis([f"{name}-{row}" for row in range(len(bag))]), {**about, **geometry})
    if bag.coords is not None:
        data.obsm["spatial"] = bag.coords + (bag.side_px or 0) / 2
    return data


def tile_corners(tiles: Tiles, count: int) -> pd.DataFrame:
    return pd.DataFrame({} if tiles.coords is None else dict(zip("xy", tiles.coords.T, strict=True)), range(count))


def about(model: Model | None, recipe: Recipe | None) -> dict[str, object]:
    return {"recipe": recipe and str(recipe), "model": model and model.identity}


def _typed(cells: pd.Series) -> pd.Series:
    """Return a column of numbers as numbers. An id such as 007 stays text."""
    known = cells.mask(cells.fillna("").map(is_missing))
    grouped = bool(groups_thousands(list(known.dropna())))
    numbers = known.map(lambda cell: number_in(cell, grouped=grouped), na_action="ignore")
    is_text = numbers.isna().sum() > known.isna().sum() or known.dropna().astype(str).str.match(r"0\d|[<>≤≥~]").any()
    return known if is_text else numbers.astype(float)


def _data(values: Floats, table: pd.DataFrame, facts: Mapping[str, object]) -> AnnData:
    with warnings.catch_warnings(action="ignore"):  # About its own use of pandas.
        import anndata

    columns = {
        title.replace("/", "_"): own.to_numpy() if is_numeric_dtype(own) else _categories(own)
        for title, own in table.items()
    }
    obs = pd.DataFrame(columns, _names(table.index))
    var = pd.DataFrame(index=_names(range(values.shape[1])))
    uns = {"slidelight": {name: value for name, value in facts.items() if value is not None}}
    return anndata.AnnData(np.asarray(values), obs, var, uns)


def _names(values: Iterable[object]) -> pd.Index:
    """AnnData writes text only from columns of objects, and not from pandas' own strings."""
    return pd.Index(list(map(str, values)), dtype=object)


def _categories(values: pd.Series) -> pd.Categorical:
    texts = values.map(str, na_action="ignore")
    return pd.Categorical(texts.astype(object), _names(sorted(set(texts.dropna()))))
