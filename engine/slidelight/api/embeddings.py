"""The library's functions that give features: of each tile, of each slide, and as AnnData."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

import pandas as pd

from slidelight.api import annotated
from slidelight.api.annotated import AnnData
from slidelight.api.arguments import RecipeArguments, chooses_recipe, is_one_slide, sources_of
from slidelight.api.calls import chosen_recipe, model_of, run_of
from slidelight.api.jobs import predict
from slidelight.api.kinds import AnyEncoder, Slides, StrPath
from slidelight.api.labels import PatientArguments, samples_of
from slidelight.api.predictions import Predictions, embedding_table
from slidelight.bags.bag import Bag
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source
from slidelight.core.arguments import checked
from slidelight.core.errors import FileError, UsageError
from slidelight.core.runner import IN_PROCESS
from slidelight.models.model import Model, ModelCard
from slidelight.models.slide_embedding import slide_embedding
from slidelight.running.batch import Outcome, each_source
from slidelight.workflows.bags import bag_step


class EmbeddingArguments(PatientArguments, RecipeArguments, total=False):
    """The keywords of a job that takes a model or a recipe, and any table."""


@checked
def embed(
    slide: Slides,
    recipe: Recipe | AnyEncoder | None = None,
    *,
    like: Model | StrPath | None = None,
    **options: Unpack[RecipeArguments],
) -> Any:
    """Return the `Bag` of one slide or folder of patches, from the cache if it is there. A list gives a list.

    With `like`, the features are those of that model's finest scale, and any others are the bag's `members`.
    """
    if like and recipe is not None:
        raise UsageError("`like` already names a recipe. Give it or `recipe`, not both.")
    card = model_of(like, options).card if like else None
    sources = sources_of(slide, options.get("slide_mpp"))
    if is_one_slide(slide) and len(sources) > 1:
        raise UsageError(f"{slide}: it holds {len(sources):,} slides. Embed them one at a time, or give it in a list.")
    bags = [outcome.unwrap() for outcome in _bags(sources, card or chosen_recipe(recipe, options), options)]
    return bags[0] if is_one_slide(slide) else bags


@checked
def slide_embeddings(
    slides: Slides,
    model: Model | StrPath | None = None,
    *,
    recipe: Recipe | AnyEncoder | None = None,
    **options: Unpack[RecipeArguments],
) -> pd.DataFrame:
    """Return a row for each slide: the mean of its tiles' features, weighted by any `model`'s attention."""
    if model is not None:
        return _predictions(model, slides, recipe, options).embeddings()
    return _means([one.source for one in samples_of(slides, options, None)], recipe, options)[0]


@checked
def to_anndata(
    slides: Slides,
    model: Model | StrPath | None = None,
    *,
    tiles: bool = False,
    recipe: Recipe | AnyEncoder | None = None,
    **options: Unpack[EmbeddingArguments],
) -> AnnData:
    """Return the slides' embeddings, with any `labels` and `model`'s answers. With `tiles`, one slide's tiles."""
    if tiles and (count := len(sources_of(slides, options.get("slide_mpp")))) != 1:
        raise UsageError(f"`tiles` is for one slide, and these are {count:,}. Join several with anndata.concat.")
    if model is not None:
        predictions = _predictions(model, slides, recipe, options)
        return predictions[0].to_anndata() if tiles else predictions.to_anndata()
    samples = {one.source.name: one for one in samples_of(slides, options, None)}
    sources = [one.source for one in samples.values()]
    if tiles:
        bag = next(_bags(sources, chosen_recipe(recipe, options), options)).unwrap()
        return annotated.tiles_data(sources[0].name, bag, None, annotated.about(None, bag.recipe))
    means, used = _means(sources, recipe, options)
    return annotated.slides_data(means, [samples[name] for name in means.index], None, annotated.about(None, used))


def _bags(sources: Sequence[Source], wanted: Recipe | ModelCard, options: Mapping[str, Any]) -> Iterator[Outcome[Bag]]:
    run = run_of(options)
    return each_source(bag_step, sources, IN_PROCESS, run["progress"], wanted, run["device"])


def _means(
    sources: Sequence[Source], recipe: Recipe | AnyEncoder | None, options: Mapping[str, Any]
) -> tuple[pd.DataFrame, Recipe | None]:
    """Return the mean features, which must all be of one kind, and any recipe that they state."""
    vectors, failures, widths, stated = {}, list[FileError](), dict[str, str | None](), dict[Recipe, str | None]()
    for outcome in _bags(sources, chosen_recipe(recipe, options), options):
        if (bag := outcome.value) is None:
            failures += filter(None, [outcome.error])
            continue
        vectors[outcome.source.name] = slide_embedding(bag.features)
        widths.setdefault(f"{bag.width:,} features", bag.name)
        if bag.recipe and not any(map(bag.recipe.agrees_with, stated)):
            stated[bag.recipe] = bag.name
        for kinds in (kinds for kinds in (widths, stated) if len(kinds) > 1):
            found = ", but ".join(f"{name} has {kind}" for kind, name in kinds.items())
            raise UsageError(f"These slides' features cannot be compared: {found}.")
    return embedding_table(vectors, failures), next(iter(stated), None)


def _predictions(model: Model | StrPath, slides: Slides, recipe: object, options: Mapping[str, Any]) -> Predictions:
    if recipe is not None or chooses_recipe(options):
        raise UsageError("A model has its own recipe. Leave out `recipe`, `encoder`, `mpp` and `tile`.")
    return predict(
        model, slides, **{key: own for key, own in options.items() if key in PatientArguments.__annotations__}
    )
