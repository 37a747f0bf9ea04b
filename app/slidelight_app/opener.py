"""Take what is dropped on the window, or chosen in a file dialog, to the place that it belongs."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from slidelight.bags.sources import FEATURE_SUFFIXES, Source, find_sources
from slidelight.core.errors import FileError
from slidelight.core.files import has_suffix
from slidelight.core.home import cache_folder
from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight.core.text import listed
from slidelight.slides.formats import SLIDE_SUFFIXES, slide_name, visible_entries
from slidelight.slides.zarr_layout import is_zarr_slide
from slidelight.viewing.contents import WEIGHT_SUFFIXES, FileKind, FolderContents, contents_step, file_kinds_step
from slidelight_app.jobs.job import Job, in_worker
from slidelight_app.jobs.queue import Queue
from slidelight_app.review.exploring import import_outlines
from slidelight_app.ui import choosers
from slidelight_app.ui.dialogs import ask
from slidelight_app.ui.recent import Recent
from slidelight_app.ui.widgets import label
from slidelight_app.workspace import Workspace

if TYPE_CHECKING:
    from slidelight.models.model import ModelCard
    from slidelight.workflows.demo import Demo

INPUT_SUFFIXES = SLIDE_SUFFIXES + FEATURE_SUFFIXES


class Opener(QObject):
    demo_started = Signal(object)

    def __init__(self, window: Workspace) -> None:
        super().__init__(window)
        self._window, self._jobs, self._page = window, window.jobs, window.review
        self._demo: Job | None = None
        self._small_images: list[tuple[FolderContents, list[Source]]] = []
        """The listed folders that can be read in two ways, and how each is read now."""
        window.model_changed.connect(self._follow_model)

    def open(self, paths: Sequence[Path]) -> None:
        """Open any mixture of slides, folders, a model, a label table and outlines."""
        paths = list(dict.fromkeys(path.absolute() for path in paths))
        folders = [path for path in paths if path.is_dir() and not is_zarr_slide(path)]
        files = [path for path in paths if path not in folders]
        self._window.notice.dismiss()
        for path in paths[:1]:
            choosers.start_beside(path)
        obvious = {file: kind for file in files if (kind := _obvious_kind(file))}
        route = partial(self._route, folders, self._slide_on_screen)
        if len(obvious) == len(files):  # The usual case, which need wait for nothing.
            route(obvious)
        else:
            self._jobs.submit("", in_worker(file_kinds_step, files), Queue.BROWSING).succeeded.connect(route)

    @property
    def _slide_on_screen(self) -> Path | None:
        return self._page.slide.source.path if self._page.slide else None

    def _route(self, folders: Sequence[Path], was_open: Path | None, kinds: Mapping[Path, FileKind]) -> None:
        window = self._window
        files = {kind: [file for file in kinds if kinds[file] == kind] for kind in FileKind}
        slides, tables = files[FileKind.INPUT], files[FileKind.LABELS]
        Recent.INPUTS.remember([*folders, *slides, *tables])
        for model in files[FileKind.MODEL][-1:]:
            window.open_model(model)
            if window.is_on_training:
                window.show_training().add_model(model)
        if files[FileKind.WEIGHTS]:
            from slidelight_app.exporting.checkpoints import import_checkpoint

            import_checkpoint(window, files[FileKind.WEIGHTS], self._jobs, window.open_model)
        for file in files[FileKind.REVIEWS]:
            window.handover.import_file(file)
        self._open_slides(slides)
        if folders and window.is_on_encoders:
            window.show_encoders().open_folder(folders[0])
        elif tables and not (folders or window.is_on_training) and self._wants_patients:
            self._page.clinical_details.read_table(tables[-1])
            train = partial(self._train_on, tables[-1])
            window.notice.offer(
                f"“{tables[-1].name}” is taken for a table of these slides’ patients.", "Train on it instead", train
            )
        elif tables or window.is_on_training:
            self._open_cohort(folders, tables)
        elif folders:
            job = self._jobs.submit("Looking for slides", partial(_contents_of, folders))
            job.succeeded.connect(lambda found: self._open_folders(folders, *found))
        self._open_outlines(files[FileKind.OUTLINES], [*slides, *folders] or [was_open])

    def choose_slides(self) -> None:
        choosers.open_files(self._window, "Open slides", "Slides", INPUT_SUFFIXES, self.open)

    def choose_folder(self) -> None:
        choosers.open_folder(self._window, "Open a folder of slides", lambda folder: self.open([folder]))

    def choose_cohort(self) -> None:
        choosers.open_folder(self._window, "Train on a labelled folder", self._train_on)

    def choose_table(self) -> None:
        from slidelight.cohorts.sheets import TABLE_SUFFIXES

        choosers.open_file(self._window, "Train on a label table", "Tables", TABLE_SUFFIXES, self._train_on)

    def choose_model(self) -> None:
        self._choose_model("Open a model", lambda path: self.open([path]), ".pt", *WEIGHT_SUFFIXES)

    def choose_outlines(self) -> None:
        from slidelight.annotations.reading import ANNOTATION_SUFFIXES

        choosers.open_file(self._window, "Open outlines", "Outlines", ANNOTATION_SUFFIXES, self._add_outlines)

    def choose_model_to_compare(self) -> None:
        self._choose_model("Compare with another model", partial(self._window.load_model, then=self._page.compare))

    def choose_slide_to_compare(self) -> None:
        def compare(path: Path) -> None:
            self._page.compare(find_sources(path)[0])

        choosers.open_file(self._window, "Compare with another slide", "Slides", INPUT_SUFFIXES, compare)

    def run_demo(self) -> None:
        def work(runner: Runner, progress: Progress) -> "Demo":
            from slidelight.workflows.demo import run_demo

            return run_demo(cache_folder("demo"), runner=runner, progress=progress)

        def show(demo: "Demo") -> None:
            opening = partial(self.open, [demo.training.path, demo.slide])
            self._window.unless_reviewing(opening, "The demo is ready.", "Open its slide and model")

        if self._demo is None or self._demo.is_over:
            self._demo = self._jobs.submit("Demo", work, Queue.TRAINING)
            self._demo.succeeded.connect(show)
            self.demo_started.emit(self._demo)

    def _choose_model(self, title: str, then: Callable[[Path], object], *other_suffixes: str) -> None:
        from slidelight.models.file import MODEL_SUFFIX

        choosers.open_file(self._window, title, "Models", [MODEL_SUFFIX, *other_suffixes], then)

    def _train_on(self, path: Path) -> None:
        Recent.INPUTS.remember([path])
        self._window.notice.dismiss()
        self._window.train_on(path)

    def _open_slides(self, files: Sequence[Path]) -> None:
        sources = []
        for file in files:
            try:
                sources += find_sources(file)
            except FileError as error:
                self._window.notice.tell(str(error))
        if sources:
            self._window.review_slides(sources)

    def _open_outlines(self, files: Sequence[Path], meant_for: Sequence[Path | None]) -> None:
        """Outlines are stored with the open slide, so it takes only those that can be for no other."""
        slide = self._slide_on_screen

        def is_its_own(file: Path) -> bool:
            return [path for path in meant_for if path and file.stem in (path.name, slide_name(path))] == [slide]

        own = [file for file in files if set(meant_for) == {slide} or is_its_own(file)]
        for file in own:
            self._add_outlines(file)
        if others := [file.name for file in files if file not in own]:
            self._window.notice.tell(f"Not added: {listed(others)}. Open each slide, and then drop its outlines on it.")

    def _add_outlines(self, file: Path) -> None:
        from slidelight.annotations.belonging import other_slide_named

        page, slide = self._page, self._page.slide
        sources = (entry.source for entry in page.worklist.entries.values())
        if slide is None or (other := other_slide_named(file, slide.source, sources)) is None:
            import_outlines(page, file)
            return
        question = label(f"Add these outlines to “{slide.source.name}”?", "heading", wrap=True)
        reason = label(f"“{file.name}” seems to be for another slide, “{other}”.", "muted", wrap=True)

        def add() -> None:
            if page.slide is slide:
                import_outlines(page, file)

        dialog = ask(self._window, "Outlines of another slide", "Add them here", add, question, reason)
        dialog.cancel_button.setDefault(True)  # Enter alone must not add them.
        dialog.cancel_button.setFocus()

    def _open_cohort(self, folders: Sequence[Path], tables: Sequence[Path]) -> None:
        window, folder = self._window, _whole_of(folders)
        if folders and folder is None:
            window.notice.tell("Training takes one folder. Put these folders inside a new one, and drop that.")
        else:
            take = window.show_training().open_cohort if window.is_on_training else window.train_on
            for path in filter(None, (folder, *tables)):
                take(path)

    @property
    def _card(self) -> "ModelCard | None":
        model = self._page.open_model()
        return model.model.card if model else None

    @property
    def _wants_patients(self) -> bool:
        card = self._card
        return bool(card and (card.clinical or card.per_patient) and self._page.worklist.entries)

    def _review(self, contents: FolderContents) -> None:
        sources = contents.sources_for(self._card)
        if contents.pictures != contents.sources:
            self._small_images.append((contents, sources))
        self._window.review_slides(sources)

    def _follow_model(self) -> None:
        """List small images as the new model takes them: each on its own, or as a bag of patches."""
        earlier, self._small_images = self._small_images, []
        for contents, before in earlier:
            now, entries = contents.sources_for(self._card), self._page.worklist.entries
            wanted, known = {source.path for source in now}, {source.path for source in before}
            leaving = [entries[path] for path in known - wanted if path in entries]
            if leaving:
                self._page.remove(leaving)
                self._page.add([source for source in now if source.path not in known] or now)
            if leaving or now == before:
                self._small_images.append((contents, now))

    def _open_folders(self, folders: Sequence[Path], contents: FolderContents, table: Path | None) -> None:
        window, folder = self._window, _whole_of(folders)
        review = partial(self._review, contents)
        if folder is None:
            review()
            return
        listed_before = set(self._page.worklist.entries)

        def train() -> None:
            """Slides that were dropped to be learnt from leave the worklist, where each model would analyse them."""
            dropped = {source.path for source in (*contents.sources, *contents.pictures)} - listed_before
            if leaving := [entry for path, entry in self._page.worklist.entries.items() if path in dropped]:
                self._page.remove(leaving)
            window.train_on(folder)

        if contents.looks_like_cohort:
            train()
            window.notice.offer(
                f"“{folder.name}” seems to be sorted by diagnosis, so it is ready for training a model.",
                "Review these slides instead",
                review,
            )
        else:
            review()
            if table is not None:
                window.notice.offer(
                    f"Does “{table.name}” give these slides’ diagnoses?", "Train a model on them", train
                )
            elif contents.could_be_cohort or len(folders) > 1:
                window.notice.offer(
                    f"Is “{folder.name}” sorted into a folder for each diagnosis?", "Train a model on them", train
                )


def is_model(path: Path) -> bool:
    from slidelight.models.file import MODEL_SUFFIX

    return has_suffix(path, (MODEL_SUFFIX,))


def _obvious_kind(file: Path) -> FileKind | None:
    if has_suffix(file, SLIDE_SUFFIXES) or file.is_dir():
        return FileKind.INPUT
    return FileKind.MODEL if is_model(file) else None


def _whole_of(folders: Sequence[Path]) -> Path | None:
    """Return the one folder, or the folder whose subfolders these are, if it has no others."""
    if len(folders) > 1:
        with suppress(OSError):
            if set(filter(Path.is_dir, visible_entries(folders[0].parent))) == set(folders):
                return folders[0].parent
        return None
    return folders[0] if folders else None


def _contents_of(folders: Sequence[Path], runner: Runner, progress: Progress) -> tuple[FolderContents, Path | None]:
    from slidelight.cohorts.labelling import table_within

    return runner.call(contents_step, progress, folders), table_within(folders[0]) if len(folders) == 1 else None
