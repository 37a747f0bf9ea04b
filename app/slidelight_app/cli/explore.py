from pathlib import Path

from slidelight.api.explore import to_explore
from slidelight.learnt.notes import scored_by
from slidelight.models.file import load_model
from slidelight.workflows.explore import explore
from slidelight_app.cli.cohort_options import DEFAULT_LABELS, Labels, Repeated
from slidelight_app.cli.options import DEFAULT_READING, Json, Overwrite, Reading
from slidelight_app.cli.output import job, print_json, say, show_fields


def command(
    model: Path,
    cohort: Path | None = None,
    /,
    *,
    out: Path,
    by: Repeated = (),
    seed: int = 0,
    labels: Labels = DEFAULT_LABELS,
    reading: Reading = DEFAULT_READING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Write the strongest tiles for each answer across a cohort, and maps of its tiles and slides.

    Parameters
    ----------
    model
        A model file.
    cohort
        A folder of slides, with or without labels. By default, the model's own, if it was trained on this machine.
    out
        The folder for the pictures and their tables.
    by
        More columns of the table to colour the maps by, as in age,sex.
    seed
        The same seed repeats the sample of tiles, and the maps.
    """
    loaded = load_model(model)
    reading.require_agreement(loaded.card.recipe)
    given = labels.for_one_model(reading.slide_mpp)
    samples, guard = to_explore(cohort, given, loaded.card, reading.guard(overwrite, model))
    with job(reading) as (worker, progress):
        found = explore(
            loaded, samples, out, by=by, seed=seed, device=reading.device, guard=guard, runner=worker, progress=progress
        )
    for message in filter(None, (*map(str, found.failures), scored_by(found), *found.notes)):
        say(message)
    if json:
        rows = {"strongest": found.strongest_rows(), "slides": found.slide_rows()}
        print_json({"out": out, **rows, "notes": found.notes, "errors": found.failures})
    else:
        counts = {found.title_of(answer): f"{len(tiles)} tiles" for answer, tiles in found.strongest.items()}
        show_fields({"Folder": out, "Maps": f"{len(found.tiles):,} tiles, and {found.size}", **counts})
    return int(bool(found.failures))
