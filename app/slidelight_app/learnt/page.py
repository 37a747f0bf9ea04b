"""What did it learn? A model's strongest tiles across a cohort, and maps of its tiles and slides."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from slidelight.core.geometry import Region
from slidelight.core.outputs import Guard
from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight.core.text import counted, listed
from slidelight.learnt.colouring import LABEL, PREDICTION, SITE
from slidelight.learnt.exploration import Exploration, ExploredSlide, ExploredTile
from slidelight.learnt.folder import write_step
from slidelight.learnt.notes import ABOUT_TILES, WHAT_TO_CHECK, scored_by
from slidelight.training.model_library import LibraryModel
from slidelight_app.jobs.job import Job, in_worker
from slidelight_app.jobs.pictures import Pictures
from slidelight_app.jobs.queue import Jobs, Queue
from slidelight_app.learnt.maps import Maps
from slidelight_app.learnt.sheets import Sheets
from slidelight_app.ui.choosers import open_folder, save_folder
from slidelight_app.ui.parts import PAGE_MARGIN, ElidedLabel, scrolling
from slidelight_app.ui.widgets import GAP, MARGIN, button, column, frame, label, plain_tip, row, show_text

TITLE = "What did it learn?"
WAITING = "Laying out the map…"


class LearntPage(QWidget):
    left = Signal()
    opened = Signal(object, object, object)
    """With the path of the model, the Source of a slide, and a Region of it or None."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self.entry: LibraryModel | None = None
        self.found: Exploration | None = None
        self.job: Job | None = None
        self._folder: Path | None = None
        self._subtitle, self.note = ElidedLabel(role="muted"), label(role="warning", wrap=True)
        self.note.setMinimumWidth(1)
        self.status, self._about = label(role="muted", wrap=True), label(role="muted", wrap=True)
        self.sheets, self.maps, self.tabs = Sheets(), Maps(Pictures(jobs)), QTabWidget()
        for title, body in (
            ("Strongest tiles", column(self._about, scrolling(self.sheets), grow=1)),
            ("Maps", column(self.maps)),
        ):
            body.setContentsMargins(0, MARGIN, 0, 0)
            self.tabs.addTab(frame(body), title)
        self._read = button("Read those slides", lambda: self._start(self._folder, embed=True), primary=True)
        self._save = button("Save…", self._choose_where_to_save, tip="Write the pictures and their tables in a folder")
        self._choose = button("Choose slides…", self._choose_slides, tip="Look at other slides, or find moved ones")
        titles = column(ElidedLabel(TITLE, "title"), self._subtitle, gap=GAP // 4)
        self._own = button("Its own slides", lambda: self._start(None, embed=False), tip="Those that it was trained on")
        back = button("Back to the model", self.left.emit)
        heading = row(titles, self._read, self._own, self._choose, self._save, back, grow=0)
        content = column(heading, self.note, self.status, self.tabs, margin=PAGE_MARGIN, grow=3)
        content.addStretch(0)
        self.setLayout(content)
        self.sheets.chosen.connect(self._open_tile)
        self.maps.tile_chosen.connect(self._open_tile)
        self.maps.slide_chosen.connect(self._open)

    def show_model(self, entry: LibraryModel) -> None:
        """The last model's page is kept, so that coming back to it costs nothing."""
        is_same = self.entry is not None and self.entry.identity == entry.identity
        self.entry = entry
        if is_same and (self.job or self._is_whole):
            self._name_subject()
        else:
            self._start(None, embed=False)

    def explore_folder(self, folder: Path) -> None:
        self._start(folder, embed=False)

    def save(self, out: Path) -> None:
        """The maps are also saved in the colours of any column that is chosen."""
        if self.found and self.entry:
            columns = [by] if (by := self.maps.by.value) not in (LABEL, PREDICTION, SITE) else []
            guard = Guard.of(self.entry.path, *(slide.sample.source.path for slide in self.found.slides))
            work = in_worker(write_step, self.found, out, columns, guard)
            self._jobs.submit("Saving the tiles and maps", work, news=f"Saved the tiles and maps in {out.name}")

    @property
    def _is_whole(self) -> bool:
        return self.found is not None and bool(len(self.found.slide_map.points))

    def _start(self, folder: Path | None, *, embed: bool) -> None:
        """Embedding may take hours, so it waits to be asked for, and then keeps out of the way of quick jobs."""
        assert self.entry is not None
        if self.job is not None:
            self.job.cancel()
        self._folder, work = folder, partial(_exploring, self.entry.path, folder, embed)
        self._present(None)
        show_text(self.status, "Looking through the slides…")
        queue = Queue.TRAINING if embed else Queue.QUICK
        self.job = job = self._jobs.submit("Finding what the model learnt", work, queue, report_failure=False)
        job.detailed.connect(lambda found: self._present(found) if job is self.job else None)
        job.succeeded.connect(lambda found: self._present(found) if job is self.job else None)
        job.failed.connect(lambda error: self._stop(str(error)) if job is self.job else None)
        job.cancelled.connect(lambda: self._stop("Stopped before it was ready.") if job is self.job else None)
        job.ended.connect(lambda: setattr(self, "job", None) if job is self.job else None)

    def _present(self, found: Exploration | None) -> None:
        is_first, self.found = self.found is None, found
        unread = found.without_features if found else 0
        self._name_subject()
        self.status.hide()
        self.tabs.setVisible(bool(found and found.slides))
        self._save.setEnabled(self._is_whole)
        self._read.setVisible(bool(unread))
        self._own.setVisible(self._folder is not None)
        failures = found.failures if found else ()
        notes = [*(found.notes if found else ())]
        if found and any(slide.is_learnt for slide in found.slides):
            notes.append(scored_by(found))
        if unread:
            notes.append(f"{counted(unread, 'slide')} must be read first, which can take minutes for each.")
        if failures:
            notes.append(f"Could not be read: {listed(error.path.name for error in failures)}. Point here to see why.")
        show_text(self.note, "\n".join(notes))
        self.note.setToolTip(plain_tip("\n".join(map(str, failures[:10]))))
        if found and found.slides:
            self.maps.present(found, WAITING)
            if is_first:
                self._about.setText(ABOUT_TILES + f" {WHAT_TO_CHECK}" * found.has_pictures)
                self.sheets.present(found)
                self.tabs.setCurrentIndex(0 if found.has_pictures else 1)

    def _stop(self, why: str) -> None:
        show_text(self.status, why)
        self.maps.say("")

    def _name_subject(self) -> None:
        found, name = self.found, self.entry.name if self.entry else ""
        where = f" in {self._folder.name}" if self._folder else ""
        parts = [f"{found.size}{where}"] if found and found.slides else []
        parts += [scored_by(found)] if found and not any(slide.is_learnt for slide in found.slides) else []
        self._subtitle.setText("  ·  ".join(filter(None, (name, *parts))))

    def _choose_slides(self) -> None:
        open_folder(self, "Choose a folder of slides", self.explore_folder)

    def _choose_where_to_save(self) -> None:
        save_folder(self, "Save the tiles and maps in", self.save)

    def _open_tile(self, tile: ExploredTile) -> None:
        if self.found:
            self._open(self.found.slides[tile.slide], tile.region)

    def _open(self, slide: ExploredSlide, region: Region | None = None) -> None:
        if self.entry and slide.image and slide.image.kind == "slide":
            self.opened.emit(self.entry.path, slide.image, region)
        elif slide.image is None and slide.sample.source.kind != "features":
            self._jobs.announced.emit(f"“{slide.name}” has moved or changed. Use Choose slides to find it.")
        else:
            self._jobs.announced.emit(f"“{slide.name}” is not a whole slide, so the viewer cannot show it.")


def _exploring(path: Path, folder: Path | None, embed: bool, runner: Runner, progress: Progress) -> Exploration:
    from slidelight.api.explore import to_explore
    from slidelight.models.file import load_model
    from slidelight.workflows.explore import explore

    model = load_model(path)
    samples, _ = to_explore(folder, {}, model.card, Guard())
    return explore(model, samples, embed=embed, runner=runner, progress=progress)
