from pathlib import Path

from slidelight.api.arguments import sources_of
from slidelight.api.teaching_slides import is_labelled
from slidelight.evaluation.outlined_cohort import Annotations
from slidelight.models.file import load_model
from slidelight.workflows.update import ModelUpdate, update
from slidelight_app.cli.cohort_options import DEFAULT_LABELS, Labels
from slidelight_app.cli.options import DEFAULT_READING, Json, Overwrite, Reading
from slidelight_app.cli.output import job, print_json, say, show, show_fields


def command(
    model: Path,
    slides: Path | None = None,
    /,
    *,
    out: Path,
    annotations: Path | None = None,
    lesion: tuple[str, ...] = (),
    complete: bool = False,
    seed: int = 0,
    labels: Labels = DEFAULT_LABELS,
    reading: Reading = DEFAULT_READING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Make a new version of a model that has also learnt from the signed slides and the marks.

    Its own training slides, and the slides that were reviewed on this computer, are found without being named.

    Parameters
    ----------
    model
        A model file. It stays as it is.
    slides
        More slides. They teach by their reviews, and by their labels if they are in class folders or in --labels.
    out
        The model file to write.
    annotations
        A folder of complete outlines of the labelled slides, as for train.
    lesion
        The name of the outlines that are lesions, where that is in doubt. Repeat it for more names.
    complete
        On a slide with a marked finding, take all the unmarked tissue to be negative. By default it is unknown.
    seed
        For a run that can be repeated.
    """
    loaded = load_model(model)
    reading.require_agreement(loaded.card.recipe)
    has_labels = is_labelled(loaded.card, slides, labels.given)
    cohort = labels.cohort(slides, reading.slide_mpp) if slides and has_labels else None
    with job(reading) as (worker, progress):
        done = update(
            loaded,
            out,
            sources_of(slides, reading.slide_mpp, loaded.card) if slides else (),
            cohort,
            annotations=Annotations.of(annotations, lesion),
            complete=complete,
            seed=seed,
            guard=reading.guard(overwrite, model),
            device=reading.device,
            runner=worker,
            progress=progress.without_details(),
        )
    for message in (*(problem.message for problem in done.problems), *done.failures):
        say(str(message))
    (_print if json else _show)(done)
    return int(bool(done.failures))


def _print(done: ModelUpdate) -> None:
    card, lineage = done.model.card, done.lineage
    figures = card.validation and card.validation.metrics.slides.plain() | {"scheme": card.validation.scheme}
    print_json(
        {
            "model": done.path,
            "classes": card.classes,
            "version": lineage.version,
            **lineage.model_dump(),
            "verdict": str(card.verdict),
            "rating": card.verdict.rating,
            "warnings": card.warnings,
            "cross_validation": figures,
            "side_by_side": done.side_by_side.plain(),
            "problems": [problem.message for problem in done.problems],
            "errors": done.failures,
        }
    )


def _show(done: ModelUpdate) -> None:
    card, compared = done.model.card, done.side_by_side
    show("\n".join(filter(None, (f"{done.path}: {done.lineage}", compared.taken_in))))
    show(f"\n{compared.headline}.")
    if rows := compared.rows():
        show_fields({title: f"{old:<22}{new}" for title, old, new in [("", "Old", "New"), *rows]})
    show("\n".join([compared.how, "", f"Verdict: {card.verdict}", *card.warnings]))
