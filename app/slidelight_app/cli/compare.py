from pathlib import Path

from slidelight.comparison.differences import pairs_table
from slidelight.comparison.grid import Grid, grid_of
from slidelight.comparison.tables import models_table
from slidelight.core.errors import FileError
from slidelight.exports.study.summary import cross_validation
from slidelight.workflows.compare import Comparison, compare
from slidelight_app.cli.cohort_options import DEFAULT_LABELS, Labels
from slidelight_app.cli.options import DEFAULT_READING, Json, Overwrite, Reading, resolving_encoders
from slidelight_app.cli.output import print_json, say, show
from slidelight_app.cli.statistics import show_table
from slidelight_app.cli.training_options import DEFAULT_LEARNING, Learning, cohort_job

PAIRS_SHOWN = 15


def command(
    cohort: Path,
    /,
    *,
    out: Path,
    methods: str = "",
    encoders: str = "",
    presets: str = "",
    context_mpps: str = "",
    rates: str = "",
    decays: str = "",
    samples: str = "",
    slide_shares: str = "",
    tile_shares: str = "",
    labels: Labels = DEFAULT_LABELS,
    learning: Learning = DEFAULT_LEARNING,
    reading: Reading = DEFAULT_READING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Train every combination of the lists on the same folds. With no list, compare the four methods.

    Run it again to go on after an interruption.

    Parameters
    ----------
    cohort
        A folder with one subfolder of slides for each class or, with --labels, any folder of inputs.
    out
        The folder for the tables, plots and models.
    methods
        As in dsmil,clam-sb,clam-mb,abmil.
    encoders
        Ids or files, as in dino-vits16,resnet18.
    presets
        As in default,dsmil-paper,clam-paper. All keep the same folds.
    context_mpps
        Second scales, where 0 is none, as in 0,2.
    rates
        Learning rates, as in 1e-4,1e-3.
    decays
        Weight decays.
    samples
        Tiles drawn at each step, as in 8,2%,30%,100%. "sweep" is the sampling paper's eight sizes.
    slide_shares
        Shares of the training patients to use, as in 25%,50%,100%.
    tile_shares
        Shares of each training slide's tiles to use.
    """
    with resolving_encoders() as (worker, progress):
        grid = grid_of(locals(), worker, progress)
    if grid == Grid() and learning.method:
        grid = Grid(methods=(learning.method,))
    settings, labelled = learning.settings(), labels.cohort(cohort, reading.slide_mpp)
    with cohort_job(reading) as (worker, progress):
        comparison = compare(
            labelled,
            out,
            grid,
            reading.recipe(),
            settings=settings,
            seed=learning.seed,
            guard=reading.guard(overwrite, learning.context_encoder),
            device=reading.device,
            runner=worker,
            progress=progress,
        )
    for failure in comparison.failures:
        if not isinstance(failure, FileError):  # A slide's error was printed when it happened.
            say(str(failure))
    (_print_json if json else _show)(comparison)
    return int(bool(comparison.failures))


def _print_json(comparison: Comparison) -> None:
    rows = [
        {"name": row.name, "choices": row.run.choices, "model": row.model, "seconds": round(row.seconds, 1)}
        | cross_validation(row.validation)
        for row in comparison.rows
    ]
    files = {"table": comparison.table, "pictures": comparison.pictures}
    pairs = [pair.plain() for pair in comparison.pairs]
    print_json({"rows": rows, "differences": pairs, **files, "errors": comparison.failures})


def _show(comparison: Comparison) -> None:
    show_table(models_table(comparison.rows).brief())
    if comparison.pairs:
        show_table(pairs_table(comparison.rows, comparison.pairs), PAIRS_SHOWN)
    show(f"\nFrom {comparison.rows[0].validation.scheme}. Tables, plots and models are in {comparison.table.parent}.")
    show("The best of several owes something to luck, so test the one that you keep on new slides.")
