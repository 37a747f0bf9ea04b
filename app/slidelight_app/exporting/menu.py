"""The commands of the Export menu. What they need is imported on first use, so that the window starts quickly."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from slidelight_app.jobs.queue import Jobs
from slidelight_app.review.page import ReviewPage
from slidelight_app.ui import choosers
from slidelight_app.ui.widgets import action

NO_SLIDE = "There is nothing to export yet. Open a slide first."
NOT_IN_VIEW = "No slide is on screen. Go to a slide first."


def fill_export_menu(menu: QMenu, window: QWidget, page: ReviewPage, jobs: Jobs) -> None:
    """Add the export commands. The window calls this once, as it starts."""
    export = partial(_open_dialog, window, page, jobs)
    menu.addAction(action(menu, "This slide…", export, keys="Ctrl+E", icon_name="export"))
    menu.addAction(action(menu, "The worklist…", partial(export, worklist=True), keys="Ctrl+Shift+E"))
    menu.addAction(action(menu, "Copy the view", partial(_take_view, page, _copy_view), keys="Ctrl+Shift+C"))
    menu.addAction(action(menu, "Save this field", partial(_take_view, page, _save_fields), keys="Ctrl+B"))
    menu.addAction(action(menu, "A figure of saved fields…", partial(_open_figure, window, page), keys="Ctrl+Shift+B"))
    menu.addAction(action(menu, "The model's report…", partial(_save_model_report, window, page, jobs)))


def _open_dialog(window: QWidget, page: ReviewPage, jobs: Jobs, *, worklist: bool = False) -> None:
    from slidelight_app.exporting.dialog import ExportDialog
    from slidelight_app.exporting.exporter import Exporter

    model, shown, listed = page.open_model(), page.shown_slide(), page.listed_slides()
    shown = shown if shown and (shown.result or shown.info) else None
    if shown or listed:
        exporter = Exporter(jobs, model, page.session.reviewer, listed)
        ExportDialog(window, exporter, shown, listed, worklist=worklist).open()
    else:
        jobs.complained.emit(NO_SLIDE)


def _take_view(page: ReviewPage, take: Callable[[ReviewPage], None]) -> None:
    """A slide stays open behind a case, and behind the other pages."""
    if page.slide and page.panes.isVisible():
        take(page)
    else:
        page.jobs.complained.emit(NOT_IN_VIEW)


def _copy_view(page: ReviewPage) -> None:
    from slidelight_app.exporting.view_copy import copy_view

    copy_view(page)


def _save_fields(page: ReviewPage) -> None:
    from slidelight_app.exporting.saving_fields import save_fields

    save_fields(page)


def _open_figure(window: QWidget, page: ReviewPage) -> None:
    from slidelight_app.exporting.figure_dialog import FigureDialog

    FigureDialog(window, page).open()


def _save_model_report(window: QWidget, page: ReviewPage, jobs: Jobs) -> None:
    from slidelight_app.exporting.exporter import Exporter

    if (model := page.open_model()) is None:
        jobs.complained.emit("There is no model to report on. Open or train one first.")
    else:
        exporter = Exporter(jobs, model, page.session.reviewer)
        choosers.save_file(window, "PDF report", model.name, ".pdf", exporter.save_model_report)
