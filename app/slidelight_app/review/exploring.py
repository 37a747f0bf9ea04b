"""Commands that ask more of the open slide: refine, find similar, its label, and another tool's outlines."""

from dataclasses import replace
from pathlib import Path

from slidelight.annotations.outline import Outline
from slidelight.core.errors import UsageError
from slidelight.core.text import counted
from slidelight.results.heatmap import Heatmap, Layer
from slidelight.reviews.marks import Mark
from slidelight.viewing.display import annotations_step, associated_images_step
from slidelight.viewing.exploring import refine_step, refining_tiles
from slidelight_app.jobs.job import on_slide
from slidelight_app.jobs.queue import Queue
from slidelight_app.review.page import ReviewPage
from slidelight_app.ui.dialogs import show_pictures


def refine(page: ReviewPage) -> None:
    slide = page.slide
    if not (slide and slide.model and slide.info and (result := slide.result) and result.side_px):
        return

    def show(maps: dict[str | None, Heatmap]) -> None:
        if slide.result is result:
            slide.refined.append(maps)
            page.similar.close()
            page.sidebar.display.set_overlay(replace(page.sidebar.display.overlay, layer=Layer.PROBABILITY))
            slide.changed.emit()

    tiles = refining_tiles(result, page.panes.main.camera.extent)
    work = on_slide(refine_step, slide.source, slide.model.model, tiles, result.side_px)
    page.analyser.interrupt("Refining", work).succeeded.connect(show)


def find_similar(page: ReviewPage, x: float, y: float) -> None:
    page.similar.find(x, y)


def show_label(page: ReviewPage) -> None:
    if (slide := page.slide) is not None:
        job = page.jobs.submit("", on_slide(associated_images_step, slide.source), Queue.BROWSING)
        job.succeeded.connect(lambda pictures: show_pictures(page, slide.source.name, pictures))


def import_outlines(page: ReviewPage, path: Path) -> None:
    """Add an annotation file's outlines to the open slide, which may itself have been dropped a moment ago."""
    slide = page.slide
    if slide is None or slide.tiles is None:
        raise UsageError(f"{path}: open the slide that these outlines belong to, and then drop them on it.")

    def add(outlines: list[Outline]) -> None:
        if page.slide is slide:
            page.sketch.add(map(Mark, outlines))
            page.sidebar.tabs.setCurrentWidget(page.sidebar.outlines)
            page.jobs.announced.emit(f"Added {counted(len(outlines), 'outline')} from {path.name}")

    # The queue has the slide's own record first, so the sketch is ready by the time these arrive.
    page.jobs.submit(
        "Reading outlines", on_slide(annotations_step, slide.source, path), Queue.BROWSING
    ).succeeded.connect(add)
