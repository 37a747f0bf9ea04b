"""Find tissue like one spot: as a map of the open slide, and as ranked places on others."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from slidelight.bags.inputs import inspect_step
from slidelight.bags.sources import Source
from slidelight.core.blas import one_blas_thread
from slidelight.core.geometry import Region
from slidelight.core.progress import Progress
from slidelight.results.heatmap import Heatmap
from slidelight.results.similarity import Spot, best_places, likeness_map
from slidelight.viewing.live_features import SlideFeatures, features_step

if TYPE_CHECKING:
    from slidelight.bags.recipe import Recipe

PLACES_PER_SLIDE = 3


@dataclass(frozen=True)
class Place:
    source: Source
    region: Region
    likeness: float


def spot_of(slide: SlideFeatures, tile: int) -> Spot:
    return Spot(slide.features[tile].copy(), slide.features.mean(axis=0, where=slide.known.copy()[:, None]))


@one_blas_thread()
def similarity_map(slide: SlideFeatures, spot: Spot) -> Heatmap:
    """Some tile must be known. One that is not has the likeness of the nearest that is."""
    known = slide.known.copy()
    likeness = slide.filled_in(spot.likeness(slide.features), known)
    return replace(likeness_map(slide.coords, slide.side_px, likeness), tissue=slide.stencil)


def places_step(progress: Progress, source: Source, recipe: "Recipe", spot: Spot, embed: bool) -> list[Place] | None:
    """Return a slide's places that are most like the spot, or None if that takes embedding and `embed` is false."""
    from slidelight.bags.cache import is_cached

    if not (embed or is_cached(source, recipe, inspect_step(progress, source).scale.mpp)):
        return None
    slide = features_step(progress.without_details(), source, recipe)
    found = best_places(slide.coords, slide.side_px, spot.likeness(slide.features), PLACES_PER_SLIDE)
    return [Place(source, *place) for place in found]
