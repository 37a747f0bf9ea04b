"""A slide's tissue and the quality of its scan, with no model and no encoder."""

from contextlib import closing

import numpy as np

from slidelight.bags.sources import Source
from slidelight.core.progress import Progress
from slidelight.results.heatmap import Heatmap, Layer, quality_map, tissue_map


def scan_step(progress: Progress, source: Source) -> dict[Layer, Heatmap]:
    """Return the layers that say nothing of a prediction. Every tile is read, unless its features are cached."""
    from slidelight.bags.cache import cached_bag
    from slidelight.bags.embedding import TILES_PER_UPDATE, lost_in
    from slidelight.bags.recipe import Recipe
    from slidelight.core.threads import map_ahead, usable_cores
    from slidelight.slides.opening import open_slide
    from slidelight.tiling.grid import tile_slide
    from slidelight.tiling.quality import measure_tile, poor_tiles
    from slidelight.tiling.tiles import Tiles
    from slidelight.training.recipe_choice import scales_within

    with open_slide(source.path, source.slide_mpp, override=source.overrides_scale) as slide:
        mpp = slide.info.require_mpp()
        recipe = Recipe.of().with_tiles(scales_within([mpp])[-1], None)
        tiles: Tiles | None = cached_bag(source, recipe, mpp)
        if tiles is None:
            progress(0, "finding tissue")
            grid, size, measures = tile_slide(slide, recipe.tiles), (recipe.tiles.side_px,) * 2, []

            def measure(index: int) -> tuple[float, float]:
                return measure_tile(slide.read(grid.region(index), size), recipe.tiles.side_um)

            with closing(map_ahead(measure, range(len(grid)), usable_cores())) as found:
                for done, own in enumerate(found):
                    measures.append(own)
                    if done % TILES_PER_UPDATE == 0:
                        progress(done / len(grid), f"{done:,} of {len(grid):,} tiles")
            lost, poor = lost_in(slide, grid), poor_tiles(np.array(measures, np.float32))
            coords, side = grid.coords, grid.side_px
            tiles = Tiles(coords=coords[~lost], side_px=side, poor=poor[~lost], lost=coords[lost], tissue=grid.tissue)
    assert tiles.coords is not None
    assert tiles.side_px is not None
    maps = {Layer.QUALITY: quality_map(tiles.coords, tiles.side_px, tiles.poor, tiles.lost)}
    maps |= {Layer.TISSUE: tissue_map(tiles.coords, tiles.side_px)} if len(tiles.coords) else {}
    return {layer: heatmap.clipped_to(tiles.tissue) for layer, heatmap in maps.items()}
