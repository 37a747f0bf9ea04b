from pathlib import Path

from slidelight.api.arguments import chooses_recipe
from slidelight.bags.sources import find_sources
from slidelight.workflows.teach import teach
from slidelight_app.cli.options import DEFAULT_READING, Json, Overwrite, Reading
from slidelight_app.cli.output import job, print_json, show


def command(
    slides: Path,
    /,
    *,
    out: Path,
    classes: str | None = None,
    background: str | None = None,
    reading: Reading = DEFAULT_READING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Make a model from the classes that were marked on slides in the window, with no labels.

    Parameters
    ----------
    slides
        A slide, or a folder to search. Slides with no marks are passed over.
    out
        The model file to write.
    classes
        The classes to learn, with commas between (default: all that are marked, if they are of one question).
    background
        The classes with nothing to find (default: any with a name such as normal). With none, given as "", a slide
        is called by the class that covers most of it.
    """
    recipe = reading.recipe() if chooses_recipe(vars(reading)) or reading.precision else None
    sources = find_sources(slides, reading.slide_mpp)
    with job(reading) as (worker, progress):
        card = teach(
            sources,
            out,
            classes=_names(classes or ""),
            background=None if background is None else _names(background),
            recipe=recipe,
            guard=reading.guard(overwrite),
            device=reading.device,
            runner=worker,
            progress=progress,
        ).card
    if json:
        taught = {"classes": card.classes, "negative": card.negative, "slides": len(card.training_fingerprints)}
        print_json({"model": out, **taught, "verdict": str(card.verdict), "warnings": card.warnings})
    else:
        show(f"{out}: {', '.join(card.classes)}. {card.task.description} {' '.join(card.warnings)} {card.verdict}")
    return 0


def _names(text: str) -> list[str]:
    return [name for part in text.split(",") if (name := part.strip())]
