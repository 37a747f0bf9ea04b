from pathlib import Path

from slidelight.finetuning.tuning import Tuning
from slidelight.models.file import load_model
from slidelight.workflows.finetune import finetune
from slidelight_app.cli.cohort_options import DEFAULT_LABELS, Labels
from slidelight_app.cli.options import DEFAULT_READING, Json, Overwrite, Reading
from slidelight_app.cli.output import print_json, show, show_fields
from slidelight_app.cli.training_options import cohort_job


def command(
    model: Path,
    cohort: Path,
    /,
    *,
    out: Path,
    epochs: int = Tuning.epochs,
    sample: int = Tuning.tiles,
    chunk: int = Tuning.chunk,
    rate: float | None = None,
    hold_out: float = Tuning.test_share,
    seed: int = Tuning.seed,
    labels: Labels = DEFAULT_LABELS,
    reading: Reading = DEFAULT_READING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Train a model on frozen features and then end to end, and compare the two on held-out slides.

    After any interruption, run the same command again to go on.

    Parameters
    ----------
    model
        The model whose encoder, method and settings to use.
    cohort
        A folder with one subfolder of slides for each class or, with --labels, any folder of slides.
    out
        The model file to write. It carries its own encoder.
    epochs
        The number of passes over the slides. The one with the lowest validation loss is kept.
    sample
        The tiles drawn from a slide for each step.
    chunk
        The tiles that go through the encoder at once. It sets the memory needed, and not the result.
    rate
        The learning rate. By default a tenth of the model's own, and for the encoder at most 2e-5.
    hold_out
        The share of patients kept out of both steps, unless the cohort has its own split.
    seed
        The same seed repeats a run.
    """
    tuning = Tuning(epochs=epochs, tiles=sample, chunk=chunk, rate=rate, test_share=hold_out, seed=seed)
    start = load_model(model)
    labelled = labels.cohort(cohort, reading.slide_mpp, start.card)
    reading.require_agreement(start.card.recipe)
    guard = reading.guard(overwrite, model)
    with cohort_job(reading) as (worker, progress):
        done = finetune(
            start,
            labelled,
            out,
            tuning,
            precision=reading.precision,
            guard=guard,
            device=reading.device,
            runner=worker,
            progress=progress,
        )
    training = done.training
    if json:
        print_json(
            {
                "model": out,
                "classes": training.model.card.classes,
                "before": done.before.metrics.slides.plain(),
                "after": done.after.metrics.slides.plain(),
                "held_out": [slide.name for slide in training.held_out],
                "held_out_seen_by_encoder": done.seen_before,
                "problems": [problem.message for problem in training.problems],
                "errors": training.failures,
            }
        )
    else:
        show(f"{out}\n{done.caption()}\n")
        show_fields({title: f"{before:<22}{after}" for title, before, after in done.table()})
    return int(bool(training.failures))
