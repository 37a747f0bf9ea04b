from pathlib import Path

from slidelight.core.errors import UsageError
from slidelight.models.file import load_model
from slidelight.workflows.recalibrate import recalibrate, set_operating_point
from slidelight_app.cli.cohort_options import DEFAULT_LABELS, Labels
from slidelight_app.cli.options import DEFAULT_READING, Json, Overwrite, Reading
from slidelight_app.cli.output import print_json, show
from slidelight_app.cli.training_options import cohort_job, report_training


def command(
    model: Path,
    cohort: Path | None = None,
    /,
    *,
    out: Path,
    sensitivity: float | None = None,
    labels: Labels = DEFAULT_LABELS,
    reading: Reading = DEFAULT_READING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Adapt a model to your laboratory with a few labelled slides, or set its sensitivity.

    Parameters
    ----------
    model
        A model file.
    cohort
        Labelled slides that the model has not seen, from two or more patients of each class.
    out
        The model file to write.
    sensitivity
        Set the threshold for this sensitivity, such as 0.95. Without a cohort, the model's own held-out slides set it.
    """
    loaded, guard = load_model(model), reading.guard(overwrite, model)
    reading.require_agreement(loaded.card.recipe)
    if cohort is not None:
        labelled = labels.cohort(cohort, reading.slide_mpp, loaded.card)
        with cohort_job(reading) as (worker, progress):
            training = recalibrate(
                loaded, labelled, out, sensitivity, guard=guard, device=reading.device, runner=worker, progress=progress
            )
        return report_training(training, json)
    if sensitivity is None:
        raise UsageError("Give labelled slides to recalibrate on, a --sensitivity, or both.")
    point = set_operating_point(loaded, sensitivity, out, guard).card.classifier.operating_point
    assert point is not None
    if json:
        thresholds = dict(zip(loaded.card.classes, point.thresholds, strict=True))
        print_json({"model": out, "classes": loaded.card.classes, **point.model_dump(), "thresholds": thresholds})
    else:
        show(
            f"{out}: on the held-out slides that set this threshold, the sensitivity is {point.sensitivity:.0%} and "
            f"the specificity {point.specificity:.0%}. Confirm both on new slides with `slidelight evaluate`."
        )
    return 0
