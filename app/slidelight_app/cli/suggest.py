from pathlib import Path

from slidelight.api.arguments import sources_of
from slidelight.models.file import load_model
from slidelight.training.model_library import held_out_of
from slidelight.updating.suggestions import label_doubt
from slidelight.workflows.suggest import suggest
from slidelight_app.cli.options import DEFAULT_READING, Json, Reading
from slidelight_app.cli.output import job, print_json, show

CANNOT_JUDGE = "Training labels were not checked: that needs a model that was trained here and beats chance."


def command(
    model: Path, slides: Path | None = None, /, *, reading: Reading = DEFAULT_READING, json: Json = False
) -> int:
    """Rank the slides and regions whose answer would teach a model the most, and the labels that look wrong.

    Parameters
    ----------
    model
        A model file.
    slides
        A slide, or a folder of them. Without it, only the model's own training labels are checked.
    """
    loaded = load_model(model)
    reading.require_agreement(loaded.card.recipe)
    sources = sources_of(slides or (), reading.slide_mpp, loaded.card)
    with job(reading) as (worker, progress):
        found = suggest(loaded, sources, device=reading.device, runner=worker, progress=progress)
    if json:
        slide_rows, labels = ([own.plain() for own in part] for part in (found.slides, found.doubtful_labels))
        print_json({"slides": slide_rows, "doubtful_labels": labels, "errors": found.failures})
        return int(bool(found.failures))
    if sources:
        show("Look at these first:" if found.slides else "The model is in doubt about nothing on these slides.")
    for own in found.slides:
        places = "; ".join(f"x {spot.region.x:.0f}, y {spot.region.y:.0f}" for spot in own.spots)
        show(f"  {own.source.name}: {own.reason}" + (f" ({places})" if places else ""))
    can_judge = loaded.card.makes_calls and held_out_of(loaded)
    none = "No training label looks wrong." if can_judge else CANNOT_JUDGE
    show("Training labels to check:" if found.doubtful_labels else none)
    for slide in found.doubtful_labels:
        show(f"  {slide.name}: {label_doubt(slide)}")
    return int(bool(found.failures))
