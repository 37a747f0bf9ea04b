"""Start exports as background jobs, and say how they ended."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication

from slidelight.core.files import has_suffix
from slidelight.core.outputs import OR_OVERWRITE, Guard
from slidelight.core.progress import Progress
from slidelight.core.runner import Runner
from slidelight.core.tables import WRITTEN_TABLES, write_table
from slidelight.core.text import counted
from slidelight.exports.formats import Format
from slidelight.exports.options import ExportOptions
from slidelight.exports.prediction_folder import with_reviews
from slidelight.exports.prediction_table import PredictionRow, prediction_table
from slidelight.reviews.sign_offs import Reviewer
from slidelight.running.batch import Outcome
from slidelight.workflows.case import with_model_sizes
from slidelight.workflows.export import Background, export, export_each, export_model, needs_result, picture_step
from slidelight.workflows.patients import reviewed_answer
from slidelight.workflows.review import require_unchanged, reviewed_result_step
from slidelight_app.jobs.job import Work, as_work, in_worker
from slidelight_app.jobs.queue import Jobs
from slidelight_app.review.shown import ListedSlide, OpenModel, ShownSlide
from slidelight_app.ui.images import image_of

MOST_FAILURES_SHOWN = 3


class Exporter:
    """Starts exports: of one model's results or, where there are none, of the reviewer's own work."""

    def __init__(
        self, jobs: Jobs, model: OpenModel | None, reviewer: Reviewer, listed: Sequence[ListedSlide] = ()
    ) -> None:
        self.jobs, self.model = jobs, model
        self._guard = Guard.of(*(slide.source.path for slide in listed), overwrite=True)
        """For one file, whose dialog has asked before replacing. No slide of the worklist is ever replaced."""
        self._background = replace(
            Background(model.model.card, model.name) if model else Background(), reviewer=reviewer
        )

    def draw_on(self, slide: Path) -> None:
        """Name the slide behind a feature file."""
        self._background = replace(self._background, slide=slide)

    def drawing(self, shown: ShownSlide, options: ExportOptions) -> Work:
        return in_worker(picture_step, shown.source, shown.result, options, self._background)

    def copy(self, shown: ShownSlide, options: ExportOptions) -> None:
        work = self.drawing(shown, options)
        job = self.jobs.submit("Copying", work, news="Copied the picture to the clipboard")
        job.succeeded.connect(lambda pixels: QGuiApplication.clipboard().setImage(image_of(pixels)))

    def save(self, shown: ShownSlide, out: Path, options: ExportOptions) -> None:
        source, result, background = shown.source, shown.result, self._background
        if has_suffix(out, WRITTEN_TABLES):
            said = result.without_tiles() if result else None
            slide = ListedSlide(source, said, None, None, result is None, shown.fingerprint, shown.sign_offs)
            self.save_table([slide], out, anonymous=options.anonymous)
        else:
            self._save(out, as_work(export, source, result, out, options, background, guard=self._guard))

    def save_table(self, listed: Sequence[ListedSlide], out: Path, *, anonymous: bool) -> None:
        model = self.model.model if self.model else None

        def row_of(slide: ListedSlide) -> PredictionRow:
            row = PredictionRow(
                slide.source, slide.fingerprint, slide.prediction, slide.error, slide.sign_offs, case=slide.case
            )
            return row if slide.blinded or model is None else with_reviews(row, model)

        def work(runner: Runner, progress: Progress) -> None:
            runner.call(require_unchanged, progress, {slide.source: slide.fingerprint for slide in listed})
            guard = self._guard.with_inputs(slide.source.path for slide in listed)
            rows = with_model_sizes(list(map(row_of, listed)), model, runner, progress)
            patients = {slide.patient.samples: slide.patient.images for slide in listed if slide.patient}
            answers = {
                own: reviewed_answer(model, own, images, runner=runner, progress=progress)
                for own, images in patients.items()
                if model
            }
            rows = [
                replace(row, patient=answers[slide.patient.samples]) if slide.patient else row
                for row, slide in zip(rows, listed, strict=True)
            ]
            table = prediction_table(model.card.task.number_columns if model else (), rows, anonymous=anonymous)
            write_table(out, *table, guard)

        self._save(out, work)

    def exportable(self, listed: Sequence[ListedSlide], format: Format, options: ExportOptions) -> list[ListedSlide]:
        """Return the slides that get a file. With a model, those are the ones whose prediction may be shown."""
        return [
            one for one in listed if one.prediction or not (self.model and needs_result(one.source, format, options))
        ]

    def save_each(self, listed: Sequence[ListedSlide], folder: Path, format: Format, options: ExportOptions) -> None:
        sources = [slide.source for slide in self.exportable(listed, format, options)]
        cells = {slide.source.path: slide.cells for slide in listed if slide.cells}
        analyse = partial(reviewed_result_step, model=self.model.model, cells=cells) if self.model else None
        work = as_work(export_each, analyse, sources, folder, format, options, replace(self._background, slide=None))
        self.jobs.submit("Exporting", work).succeeded.connect(partial(_report_batch, self.jobs, folder))

    def save_model_report(self, out: Path) -> None:
        assert self.model is not None
        self._save(out, as_work(export_model, self.model.model, self.model.name, out, guard=self._guard))

    def _save(self, out: Path, work: Work) -> None:
        self.jobs.submit(f"Exporting {out.name}", work, news=f"Saved {out}")


def _report_batch(jobs: Jobs, folder: Path, outcomes: list[Outcome[Path]]) -> None:
    failures = [str(outcome.error).replace(OR_OVERWRITE, "") for outcome in outcomes if outcome.error]
    jobs.announced.emit(f"Saved {len(outcomes) - len(failures):,} of {counted(len(outcomes), 'file')} in {folder}")
    if failures:
        heading = f"{len(failures):,} of {counted(len(outcomes), 'slide')} could not be exported."
        jobs.complained.emit("\n".join([heading, *failures[:MOST_FAILURES_SHOWN]]))
