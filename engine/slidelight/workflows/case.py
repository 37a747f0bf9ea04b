"""Gather slides into cases, and write a case's report."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from slidelight.bags.sources import Source
from slidelight.core.errors import FileError, UsageError
from slidelight.core.export_mark import EXPORT
from slidelight.core.files import has_suffix
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.core.text import listed
from slidelight.reviews.case import Case, CaseSlide
from slidelight.reviews.case_grouping import group_cases, homes_by_folder, homes_by_name
from slidelight.reviews.case_store import PlacementReader
from slidelight.reviews.question import Question
from slidelight.reviews.sizes import NO_SIZES, Bands
from slidelight.running.batch import each_source
from slidelight.workflows.case_slide import cause_of, model_sizes_step, survey_step
from slidelight.workflows.review import list_step, require_unchanged

if TYPE_CHECKING:
    from slidelight.exports.prediction_table import PredictionRow
    from slidelight.models.model import Model, ModelCard
    from slidelight.workflows.export import Analyse, Background


def read_cases(
    sources: Sequence[Source],
    analyse: "Analyse | None" = None,
    card: "ModelCard | None" = None,
    *,
    by_folder: bool = False,
    name: str | None = None,
    check: Callable[[list[str]], None] | None = None,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> list[Case]:
    """Return the cases of these slides, or the one with this `name`. Only their slides are analysed.

    `check` is given the cases' names before that, and may refuse them.
    """
    listings = each_source(list_step, sources, runner, progress.part(0, 0.1), None)
    fingerprints = [one.value.fingerprint if one.value else None for one in listings]
    homes = (homes_by_folder if by_folder else homes_by_name)(sources)
    groups = group_cases(homes, fingerprints, PlacementReader().read())
    if not (chosen := [group for group in groups if name is None or group.name.casefold() == name.casefold()]):
        raise UsageError(f'These slides have no case "{name}". They have {listed(group.name for group in groups)}.')
    if check is not None:
        check([group.name for group in chosen])
    wanted = [index for group in chosen for index in group.members]
    surveys = each_source(survey_step, [sources[i] for i in wanted], runner, progress.part(0.1, 1), analyse)
    slides = {
        index: one.value.slide
        if one.value
        else CaseSlide(one.source, fingerprints[index], error=cause_of(one.error, one.source))
        for index, one in zip(wanted, surveys, strict=True)
    }
    question, negative = (Question.of(card), card.negative) if card else (None, None)
    return [
        Case.read(
            group.name,
            [*(slides[index] for index in group.members), *(CaseSlide(None, slide) for slide in group.absent)],
            group.keys,
            question,
            negative,
        )
        for group in chosen
    ]


def export_case(
    case: Case,
    out: Path,
    analyse: "Analyse | None",
    background: "Background",
    bands: Bands,
    *,
    anonymous: bool = False,
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> None:
    """Write a case's PDF. `analyse` is called only for slides whose prediction the case holds."""
    if not has_suffix(out, (".pdf",)):
        raise UsageError(f"{out}: a case's report is a PDF, so the name must end in .pdf.")
    guard = guard.with_inputs(slide.source.path for slide in case.slides if slide.source)
    guard.check_ahead([out], EXPORT)
    runner.call(case_report_step, progress, case, out, analyse, background, bands, anonymous, guard)


def case_report_step(
    progress: Progress,
    case: Case,
    out: Path,
    analyse: "Analyse | None",
    background: "Background",
    bands: Bands,
    anonymous: bool,
    guard: Guard,
) -> None:
    from slidelight.exports.case_report import SlidePicture, write_case_report
    from slidelight.exports.options import ExportOptions
    from slidelight.workflows.export import subject_of

    require_unchanged(progress.part(0, 0.1), {one.source: one.fingerprint for one in case.slides if one.source})
    pictures, identity = dict[int, SlidePicture](), None
    for number, slide in enumerate(case.slides):
        progress(0.1 + 0.7 * number / len(case.slides))
        if slide.source is not None:
            result = analyse(SILENT, slide.source) if analyse and slide.prediction else None
            identity = result.model_identity if result else identity
            with (
                suppress(FileError),  # Its line in the report says that there is no picture.
                subject_of(slide.source, result, ExportOptions(anonymous=anonymous), background) as subject,
            ):
                pictures[number] = SlidePicture.of(subject)
    with guard.writing(out, EXPORT) as draft:
        model = (background.card, identity, background.model_name) if background.card else None
        write_case_report(anonymised(case) if anonymous else case, pictures, model, bands, draft)


def with_model_sizes(
    rows: Sequence["PredictionRow"], model: "Model | None", runner: Runner, progress: Progress
) -> list["PredictionRow"]:
    """Add the model's sizes to rows that hold only predictions. Only the results with a finding are read."""
    sources = [row.source for row in rows if row.prediction and row.prediction.is_finding]
    found = each_source(model_sizes_step, sources, runner, progress, model) if model else ()
    sizes = {one.source: one.value for one in found}
    return [replace(row, model_sizes=sizes.get(row.source) or NO_SIZES) for row in rows]


def anonymised(case: Case) -> Case:
    from slidelight.exports.naming import code_of

    return case.anonymised({one.source: code_of(one.source.path, one.fingerprint) for one in case.slides if one.source})
