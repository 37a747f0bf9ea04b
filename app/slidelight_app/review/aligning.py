"""Align the second pane's slide with the first's, from their tissue."""

from slidelight.core.errors import SlidelightError
from slidelight.viewing.alignment.transform import Alignment
from slidelight_app.jobs.job import in_worker
from slidelight_app.review.page import ReviewPage


def can_align(page: ReviewPage) -> bool:
    panes = page.panes
    return bool(panes.main.info and panes.second.info and panes.main.slide is not panes.second.slide)


def align_panes(page: ReviewPage) -> None:
    from slidelight.workflows.align import align_step

    panes, jobs = page.panes, page.jobs
    first, second, shown = panes.main.info, panes.second.info, (panes.main.slide, panes.second.slide)
    assert first is not None
    assert second is not None

    def aligned(alignment: Alignment) -> None:
        if shown == (panes.main.slide, panes.second.slide):
            panes.align(alignment)
            page.present()
            jobs.announced.emit(f"Aligned: {second.name} is {alignment.summary}. The panes now move together.")

    def failed(error: SlidelightError) -> None:
        jobs.complained.emit(f"“{first.name}” and “{second.name}” could not be aligned, so nothing has moved. {error}")

    job = jobs.submit("Aligning", in_worker(align_step, first.path, second.path), report_failure=False)
    job.succeeded.connect(aligned)
    job.failed.connect(failed)
