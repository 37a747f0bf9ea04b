"""From an input to its result, through the caches."""

from collections.abc import Sequence
from dataclasses import replace

from slidelight.analysis.overlapping_tiles import with_overlapping_tiles
from slidelight.analysis.result_cache import CachedResult
from slidelight.bags.bag import Bag
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source
from slidelight.core.errors import EncoderError, FileError, UsageError
from slidelight.core.progress import SILENT, Progress
from slidelight.encoders.encoder import Precision
from slidelight.models.compatibility import assembled
from slidelight.models.model import Model, ModelCard
from slidelight.models.two_scales import require_slide
from slidelight.results.prediction import predict_bag
from slidelight.results.result import Result
from slidelight.reviews.marks import Mark, Use, limits_of
from slidelight.tasks.prediction import percent


def result_for(
    model: Model,
    source: Source,
    content: str,
    *,
    marks: Sequence[Mark] = (),
    precision: Precision | None = None,
    device: str = "auto",
    progress: Progress = SILENT,
) -> Result:
    """Return the cached result, or predict from the tiles that outlines allow, and cache that. Call it from a step."""
    cached, notes = CachedResult.of(source, content, model.identity, precision, marks), []
    if result := cached.read():
        return result
    from slidelight.analysis.corrections import within_outlines

    whole = bag_for(model, source, marks=marks, precision=precision, device=device, progress=progress.part(0, 0.97))
    bag = within_outlines(whole, marks, source.path)
    if bag is not whole and any(mark.use in (Use.ONLY, Use.EXCLUDE) for mark in marks):
        notes.append(f"Outlines limit this analysis to {percent(len(bag) / len(whole))} of the slide’s tissue.")
    if source.kind == "slide" and any(mark.use == Use.INCLUDE for mark in marks):
        notes.append("What is outlined as tissue was analysed too, whatever it holds.")
    result = predict_bag(model, bag, source.path)
    result = replace(result, notes=(*result.notes, *notes))
    if source.kind == "slide":
        recipes, part = recipes_for(model.card, source, precision), progress.part(0.97, 1, "refining borders")
        try:
            result = with_overlapping_tiles(result, model, bag, source, recipes, device, part)
        except EncoderError:  # Cached features still give a result. It is not kept, as the encoder may be back.
            return result
    cached.write(result)
    return result


def bag_for(
    model: Model,
    source: Source,
    *,
    marks: Sequence[Mark] = (),
    precision: Precision | None = None,
    device: str = "auto",
    progress: Progress = SILENT,
) -> Bag:
    """Return an input's features as the model takes them, at each of its scales. Call it from a step.

    The `marks` add tissue, but do not yet leave any out.
    """
    from slidelight.analysis.corrections import bags_with_added_tissue

    recipes = recipes_for(model.card, source, precision)
    if limits_of(marks):  # A sample is then taken from what the outlines leave.
        recipes = [recipe.whole for recipe in recipes]
    return assembled(model.card, bags_with_added_tissue(source, recipes, marks, device, progress), source.path)


def recipes_for(card: ModelCard, source: Source, precision: Precision | None = None) -> list[Recipe]:
    """Return the recipe of each of a model's scales, or refuse an input that cannot give the model's features."""
    if card.recipe is None and source.kind != "features":
        raise FileError(
            source.path, "the model has no encoder, so it takes only feature files like those it learnt from."
        )
    if len(card.recipes) > 1 and source.kind != "features":
        require_slide(source)
    recipes = []
    for own in card.recipes or (Recipe.of(),):
        recipes.append(replace(own, precision=precision or own.precision))
        if card.recipe and not recipes[-1].agrees_with(own):
            raise UsageError(f"The model was trained with {own}, which {precision} would change. Leave it out.")
    return [recipes[0].whole, *recipes[1:]]  # The heatmap covers all the tissue.
