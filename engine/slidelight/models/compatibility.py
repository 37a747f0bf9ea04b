"""Whether a bag's features are the kind that a model takes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from slidelight.bags.bag import Bag
from slidelight.bags.recipe import Recipe
from slidelight.cohorts.cohort import Sample, label_key
from slidelight.core.errors import FileError
from slidelight.core.text import listed
from slidelight.models.model import ModelCard
from slidelight.models.two_scales import with_context


def assembled(card: ModelCard, bags: Sequence[Bag], path: Path) -> Bag:
    """Return one slide's bags, the model's own first, as the one bag that the model takes."""
    at_hand = [own for bag in bags for own in (bag, *bag.members)]

    def matching(recipe: Recipe) -> Bag:
        for bag in at_hand:
            if bag.recipe and recipe.agrees_with(bag.recipe):
                return bag
        raise FileError(
            path,
            f"the model also needs features from {recipe}. Give the slide itself, or make its features with "
            "`slidelight embed --like MODEL`.",
        )

    bag = with_context(bags[0], matching(card.context)) if card.context else bags[0]
    return replace(bag, members=tuple(matching(member.recipe) for member in card.members if member.recipe))


def require_covariates(card: ModelCard, samples: Sequence[Sample], table: Path | None) -> None:
    """Refuse a table that has some of a model's covariates and lacks others, as a misspelt heading would."""
    if card.clinical is None or table is None:
        return
    titles = {label_key(title) for title in next((sample.columns for sample in samples if sample.columns), ())}
    lacking = [name for name in card.clinical.names if label_key(name) not in titles]
    if 0 < len(lacking) < len(card.clinical.names):
        raise FileError(table, f"it has no values of {listed(lacking)}. The model uses {listed(card.clinical.names)}.")


def require_fit(card: ModelCard, bag: Bag, path: Path) -> None:
    if bag.recipe and bag.recipe.most_tiles and not (card.recipe and card.recipe.most_tiles):
        raise FileError(path, "it holds only a sample of its slide's tiles. Embed the slide again.")
    if card.recipe and bag.recipe and not card.recipe.agrees_with(bag.recipe):
        advice = "`slidelight embed --like MODEL` makes those."
        raise FileError(path, f"its features are from {bag.recipe}, but the model needs {card.recipe}. {advice}")
    if card.made_by and bag.made_by and card.made_by != bag.made_by:
        raise FileError(path, f"its features are from {bag.made_by}, but the model needs {card.made_by}.")
    if card.small_lesions and (bag.coords is None or not bag.side_px):
        raise FileError(path, "it does not say where its tiles lie, and the model judges each with its neighbours.")
    if bag.width != card.width:
        raise FileError(path, f"it has {bag.width} features for each tile, but the model needs {card.width}.")
