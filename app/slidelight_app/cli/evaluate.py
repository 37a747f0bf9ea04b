from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from slidelight.evaluation.outlined_cohort import Annotations
from slidelight.exports.study.summary import summary
from slidelight.exports.study.table import text_of
from slidelight.models.file import load_model
from slidelight.workflows.evaluate import StudiedEvaluation, evaluate
from slidelight_app.cli.cohort_options import DEFAULT_LABELS, Labels
from slidelight_app.cli.options import DEFAULT_READING, Json, Overwrite, Reading
from slidelight_app.cli.output import print_json, say, show, show_fields
from slidelight_app.cli.statistics import DEFAULT_FIGURES, Figures, show_statistics
from slidelight_app.cli.training_options import cohort_job

SETS_SHOWN = 12


def command(
    model: Path,
    cohort: Path,
    /,
    *,
    out: Annotated[Path, Parameter(alias="--report")],
    against: Path | None = None,
    annotations: Path | None = None,
    lesion: tuple[str, ...] = (),
    seed: int = 0,
    labels: Labels = DEFAULT_LABELS,
    figures: Figures = DEFAULT_FIGURES,
    reading: Reading = DEFAULT_READING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Measure a model on labelled slides that it never saw, and write figures, tables and plots.

    Parameters
    ----------
    model
        A model file.
    cohort
        A folder with one subfolder of slides for each class or, with --labels, any folder of inputs.
    out
        The folder for the results: predictions, tables, plots and methods. Open its index.html.
    against
        A second model file, to test the difference from on the same slides.
    annotations
        A folder of outlines, each named after its slide, to score the heatmaps against.
    lesion
        The name of the outlines that are lesions, where that is in doubt. Repeat it for more names.
    seed
        The same seed repeats the intervals.
    """
    loaded, other = load_model(model), load_model(against) if against else None
    reading.require_agreement(loaded.card.recipe)
    labelled = labels.cohort(cohort, reading.slide_mpp, loaded.card)
    with cohort_job(reading) as (worker, progress):
        evaluation = evaluate(
            loaded,
            labelled,
            out,
            against=other,
            files=(model, against),
            asked=figures.statistics,
            annotations=Annotations.of(annotations, lesion),
            seed=seed,
            precision=reading.precision,
            guard=reading.guard(overwrite, model, against),
            device=reading.device,
            runner=worker,
            progress=progress,
        )
    say("\n".join([*map(str, evaluation.outline_failures), evaluation.account, *evaluation.pairing_notes]))
    if json:
        print_json(summary(evaluation.results))
    else:
        _show(evaluation)
    return int(bool(evaluation.failures))


def _show(evaluation: StudiedEvaluation) -> None:
    for name, figures in list({**evaluation.results.sets, **evaluation.results.site_sets}.items())[:SETS_SHOWN]:
        show(f"{name} ({figures.count:,}), with 95% intervals")
        show_fields({f"  {figures.TITLES[key]}": text_of(value) for key, value in figures.headlines().items()})
    show_statistics(evaluation.results)
    if evaluation.localised:
        show(evaluation.heatmap_scores)
