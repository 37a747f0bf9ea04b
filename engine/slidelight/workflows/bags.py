"""An input's features, as a script takes them."""

from dataclasses import replace

from slidelight.analysis.slide_result import recipes_for
from slidelight.bags.bag import Bag
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source
from slidelight.core.progress import Progress
from slidelight.models.model import ModelCard


def bag_step(progress: Progress, source: Source, wanted: Recipe | ModelCard, device: str) -> Bag:
    """Return an input's bag. For a model, it holds those of the model's other scales as its members."""
    from slidelight.bags.cache import stored_bags

    recipes = [wanted] if isinstance(wanted, Recipe) else recipes_for(wanted, source)
    bag, *members = (own for own, _ in stored_bags(source, recipes, device, progress))
    return replace(bag, name=source.name, members=bag.members if source.kind == "features" else tuple(members))
