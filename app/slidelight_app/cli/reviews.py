from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from cyclopts import App

from slidelight.core.errors import UsageError
from slidelight.core.outputs import Guard
from slidelight.core.text import counted, printable
from slidelight.reviews.agreement import wording
from slidelight.reviews.agreement.measuring import Period, QuestionAgreement
from slidelight.reviews.backups import backup_folder
from slidelight.reviews.database import DamagedReviewsError
from slidelight.reviews.restoring import Backup, best_backup, go_on_without_restoring, restore
from slidelight.reviews.store import check_reviews
from slidelight.workflows.second_reads import export_reviews, import_reviews, review_agreement
from slidelight_app.cli.options import Json, Overwrite
from slidelight_app.cli.output import job, print_json, show

command = App(name="reviews", help="Hand reviews over, merge them, measure agreement, or restore a backup.")


@command.command(name="export")
def export_command(*slides: Path, out: Path, overwrite: Overwrite = False, json: Json = False) -> None:
    """Write reviews and outlines to one file, for another computer or as a backup. It has no pixels or paths.

    Parameters
    ----------
    slides
        Slides, feature files or folders. By default, every slide that was ever reviewed here.
    out
        The file to write, such as monday.slidelight-reviews.
    """
    with job() as (worker, progress):
        written = export_reviews(
            out, slides or None, guard=Guard(overwrite=overwrite), runner=worker, progress=progress
        )
    if json:
        print_json(asdict(written))
    else:
        show(f"{written}.")


@command.command(name="import")
def import_command(file: Path, /, *, json: Json = False) -> None:
    """Merge a file of reviews into those of this computer. Nothing is lost, and nothing doubles.

    Parameters
    ----------
    file
        A file that `reviews export` wrote.
    """
    with job() as (worker, progress):
        merged = import_reviews(file, runner=worker, progress=progress)
    if json:
        print_json(asdict(merged))
    else:
        show(str(merged))


@command.command(name="agreement")
def agreement_command(*slides: Path, model: Path | None = None, by: Period = "month", json: Json = False) -> None:
    """Show agreement between reviewers, each model's agreement with them over time, and the disagreements.

    Parameters
    ----------
    slides
        Slides, feature files or folders. By default, every slide that has a review.
    model
        A model that first calls the reviewed slides, so that it is compared with reads that were made without it.
    by
        The periods of a model's agreement over time.
    """
    with job() as (worker, progress):
        found = review_agreement(slides or None, model, period=by, runner=worker, progress=progress)
    if json:
        print_json(found.plain())
    else:
        parts = [part for one in found.measured.questions for part in _described(one, found.names, by)]
        show(printable("\n\n".join(parts)) or "No slide has been signed off yet.")


@command.command(name="restore")
def restore_command(backup: Path | None = None, /, *, skip: bool = False, json: Json = False) -> None:
    """Put back the reviews and outlines from an automatic backup. The file that it replaces is kept.

    Parameters
    ----------
    backup
        The backup to use, even if the database is sound. By default, the most recent one that can be read.
    skip
        Restore nothing, and go on without what was lost.
    """
    if backup and skip:
        raise UsageError("Give a backup or --skip, but not both.")
    chosen = Backup.at(backup) if backup else None
    if chosen is None and _is_sound():
        news = f"The reviews are sound, so nothing was changed. Their backups are in {backup_folder()}."
    elif skip:
        go_on_without_restoring()
        news = "Nothing was restored. New reviews can be saved again."
    elif chosen := chosen or best_backup():
        restore(chosen)
        news = f"Restored {chosen}."
    else:
        raise UsageError(f"{backup_folder()} holds no sound backup. Name a copy of your own, or go on with --skip.")
    if json:
        print_json({"restored": chosen and chosen.path, "reviews": chosen and chosen.reviews})
    else:
        show(news)


def _is_sound() -> bool:
    try:
        check_reviews()
    except DamagedReviewsError:
        return False
    return True


def _described(measured: QuestionAgreement, names: dict[str, str], period: Period) -> Iterator[str]:
    yield f"{wording.question_title(measured.question)} ({counted(measured.slides, 'slide')})"
    yield _table(wording.PAIR_HEADER, wording.pair_rows(measured)) or "No slide has been read by two reviewers."
    if measured.models:
        yield _table(wording.MODEL_HEADER, wording.model_rows(measured))
    titles = wording.model_titles(measured)
    for model in measured.models:
        if rows := wording.period_rows(model, period):
            yield _table([f"{titles[model.identity]}, by {period}", *wording.MODEL_HEADER[1:]], rows)
    yield from wording.drift_warnings(measured, period)
    if measured.uncompared:
        yield f"{wording.uncompared_text(measured)} Give the slides and --model to add them."
    if split := measured.disagreements:
        rows = [wording.disagreement_row(wording.slide_title(slide, names), split[slide]) for slide in split]
        yield _table(wording.DISAGREEMENT_HEADER, rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, cells)) for cells in zip(header, *rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows)) if rows else ""
