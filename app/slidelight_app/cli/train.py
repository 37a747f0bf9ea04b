from pathlib import Path

from slidelight.api.arguments import chooses_recipe
from slidelight.api.label_columns import cohorts_of
from slidelight.core.progress import SILENT
from slidelight.encoders.recommending import advice_step
from slidelight.evaluation.outlined_cohort import Annotations
from slidelight.exports.study.folder import INDEX
from slidelight.workflows.study import train_study
from slidelight_app.cli.cohort_options import DEFAULT_LABELS, Labels
from slidelight_app.cli.options import DEFAULT_READING, Json, Overwrite, Reading
from slidelight_app.cli.output import print_json, say, show
from slidelight_app.cli.statistics import DEFAULT_FIGURES, Figures
from slidelight_app.cli.training_options import DEFAULT_LEARNING, Learning, cohort_job, show_training, training_facts


def command(
    cohort: Path,
    /,
    *,
    out: Path,
    report: Path | None = None,
    annotations: Path | None = None,
    lesion: tuple[str, ...] = (),
    tensorboard: Path | None = None,
    labels: Labels = DEFAULT_LABELS,
    learning: Learning = DEFAULT_LEARNING,
    figures: Figures = DEFAULT_FIGURES,
    reading: Reading = DEFAULT_READING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Cross-validate on labelled slides and save a model.

    Without --encoder, --mpp or --tile, training chooses its own encoders, scales and number of tiles.

    Parameters
    ----------
    cohort
        A folder with one subfolder of slides for each class or, with --labels, any folder of inputs.
    out
        The model file to write. With several columns of labels, a folder, or a name that each column is added to.
    report
        A folder for the study's results: predictions, folds, tables, plots and methods. Open its index.html.
    annotations
        A folder of outlines, each named after its slide, to learn from too. A slide's outlines must be complete.
    lesion
        The name of the outlines that are lesions, where that is in doubt. Repeat it for more names.
    tensorboard
        A folder to write each fold's curves to.
    """
    settings, cohorts = (
        learning.settings(),
        cohorts_of(cohort, labels.given | {"slide_mpp": reading.slide_mpp}),
    )
    with cohort_job(reading) as (worker, progress):
        trainings = train_study(
            cohorts,
            out,
            reading.recipe() if chooses_recipe(vars(reading)) else None,
            report=report,
            asked=figures.statistics,
            annotations=Annotations.of(annotations, lesion),
            precision=reading.precision or "auto",
            settings=settings,
            seed=learning.seed,
            tensorboard=tensorboard,
            guard=reading.guard(overwrite, learning.context_encoder),
            device=reading.device,
            runner=worker,
            progress=progress,
        )
        advice = trainings[0].model.card.choice and worker.call(advice_step, SILENT, reading.device)
    if json:
        facts = [training_facts(one, one.results) | {"report": one.report} for one in trainings]
        print_json(facts[0] if len(facts) == 1 else {"models": facts})
    else:
        for number, one in enumerate(trainings):
            if number:
                show("")
            show_training(one, one.results)
    for folder in filter(None, (one.report for one in trainings)):
        say(f"The results are in {folder}. Open {INDEX} to read them.")
    if advice:
        say(advice)
    return int(any(one.failures for one in trainings))
