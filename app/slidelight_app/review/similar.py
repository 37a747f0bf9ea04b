"""Find similar tissue: the map of the open slide, and the ranked places on the worklist's other slides."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import shapely
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor, QPainter

from slidelight.bags.sources import Source
from slidelight.core.errors import UsageError
from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight.results.heatmap import Heatmap
from slidelight.results.similarity import Spot
from slidelight.running.batch import Outcome, each_source
from slidelight.viewing.similar_tissue import Place, places_step, similarity_map, spot_of
from slidelight_app.jobs.job import Job
from slidelight_app.jobs.latest import Latest
from slidelight_app.jobs.queue import Queue
from slidelight_app.review.live_features import LiveFeatures
from slidelight_app.review.similar_panel import SimilarPanel, surroundings
from slidelight_app.viewer.camera import Camera
from slidelight_app.viewer.shapes import lines_of, stroke

if TYPE_CHECKING:
    from slidelight.bags.recipe import Recipe
    from slidelight_app.review.page import ReviewPage

ENOUGH_TILES = 64
"""To tell what all a slide's tiles share."""


class SimilarTissue(QObject):
    began = Signal()

    def __init__(self, page: "ReviewPage") -> None:
        super().__init__(page)
        self._page, self._mapping = page, Latest(page.jobs, Queue.DRAWING, self)
        self.features, self.panel = LiveFeatures(page.jobs, page.analyser, self), SimilarPanel(page.jobs)
        self._clicked: tuple[float, float] | None = None
        """The point, until its tile has been embedded."""
        self._spot: tuple[Spot, Recipe] | None = None
        self._search: Job | None = None
        self._is_visiting = False
        tabs = page.sidebar.tabs
        tabs.setTabVisible(tabs.addTab(self.panel, "Similar"), False)
        self.features.changed.connect(self._draw)
        self.panel.chosen.connect(self.visit)
        self.panel.more_wanted.connect(lambda: self._search_in(self.panel.unread, embed=True))
        page.slide_changed.connect(self._slide_changed)
        page.panes.main.decorations.append(self._paint_place)

    def find(self, x: float, y: float) -> None:
        """Look for what is at a level-0 point: in the model's features, or with no model in the default ones."""
        slide, teaching = self._page.slide, self._page.teaching
        if slide is None or slide.info is None:
            raise UsageError("Open a slide, and click on the tissue to look for.")
        self._end_search()
        self.began.emit()
        self._clicked, held = (x, y), self.features.held
        if self.features.slide is slide and held is not None and held.known.all():
            self._draw()
            return
        recipe = slide.model.model.card.recipe if slide.model and not teaching.is_on else None
        self.features.load(slide, recipe and recipe.whole, (x, y), is_cached=bool(recipe and slide.analysis))

    def visit(self, place: Place) -> None:
        page, entry = self._page, self._page.worklist.entries.get(place.source.path)
        if entry is None:
            raise UsageError(f"{place.source.name} is no longer on the worklist.")
        view = page.panes.main.destination.fitted(surroundings(place, tiles=3))
        if entry is page.worklist.current:
            page.panes.main.look(view, glide=True)
        self._is_visiting = True
        page.open_entry(entry, view)
        self._is_visiting = False

    def close(self) -> None:
        self._end_search()
        self._show_tab(shown=False)
        self._show(None)
        self.features.load(None)

    def _end_search(self) -> None:
        if self._search is not None and not self._search.is_over:
            self._search.cancel()
        self._mapping.cancel()
        self._clicked = self._spot = self._search = None
        self.panel.clear()

    def _slide_changed(self) -> None:
        """A place from the list opens with the same likeness. Any other slide opens as usual."""
        if self._is_visiting and self._spot:
            self._mapping.cancel()
            self.features.load(self._page.slide, self._spot[1], is_cached=True)
        else:
            self.close()

    def _draw(self) -> None:
        held = self.features.held
        if problem := self.features.problem:
            self._page.jobs.complained.emit(problem)
            self.close()
        elif held is not None and self._clicked is not None:
            if (tile := held.tile_at(*self._clicked)) is None:
                self._page.jobs.complained.emit("No tissue was found there. Click on tissue.")
                self.close()
            elif held.known[tile] and held.known.sum() >= min(ENOUGH_TILES, len(held.known) // 4):
                self._clicked, self._spot = None, (spot_of(held, tile), held.recipe)
                self._search_others()
        if held is not None and self._spot is not None and held.known.any():
            spot = self._spot[0]
            self._mapping.run(lambda *_: (similarity_map(held, spot), held.pending(held.known.copy())), self._show)

    def _show(self, maps: tuple[Heatmap, Heatmap | None] | None) -> None:
        if (slide := self.features.slide) is not None:
            slide.likeness, slide.likeness_pending = maps or (None, None)
            slide.changed.emit()

    def _search_others(self) -> None:
        worklist = self._page.worklist
        others = [own.source for own in worklist.entries.values() if own is not worklist.current]
        others = [source for source in others if source.kind == "slide"]
        self._show_tab(shown=bool(others))
        self._search_in(others, embed=False)

    def _search_in(self, sources: Sequence[Source], *, embed: bool) -> None:
        """Slides that were never read may take minutes each, so they wait until the user asks."""
        if not sources or self._spot is None:
            return
        (spot, recipe), sources = self._spot, list(sources)

        def work(runner: Runner, progress: Progress) -> None:
            for _ in each_source(places_step, sources, runner, progress, recipe, spot, embed):
                pass  # Each outcome is a detail of the progress.

        page, title = self._page, "Searching for similar tissue"
        job = self._search = page.analyser.interrupt(title, work) if embed else page.jobs.submit("", work, Queue.QUICK)
        job.detailed.connect(partial(self._found, job))
        job.ended.connect(lambda: self.panel.set_searching(False) if job is self._search else None)
        self.panel.set_searching(True)

    def _found(self, job: Job, detail: object) -> None:
        if job is self._search and isinstance(detail, Outcome):
            self.panel.add(detail)

    def _show_tab(self, *, shown: bool) -> None:
        """It takes the place of the first tab, the model's regions, as its map takes that of the heatmap."""
        tabs = self._page.sidebar.tabs
        if tabs.isTabVisible(index := tabs.indexOf(self.panel)) != shown:
            was_current = tabs.currentIndex() == index
            tabs.setTabVisible(0, not shown)
            tabs.setTabVisible(index, shown)
            if shown or was_current:
                tabs.setCurrentIndex(index if shown else 0)

    def _paint_place(self, painter: QPainter, camera: Camera) -> None:
        place, slide = self.panel.current, self._page.slide
        if place and slide and place.source == slide.source and not self._page.panes.main.hides_overlays:
            own = place.region
            stroke(painter, camera, lines_of(shapely.box(own.x, own.y, own.right, own.bottom)), QColor("white"))
