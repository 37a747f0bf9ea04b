from pathlib import Path
from typing import Literal

from slidelight.comparison.grid import items_of
from slidelight.mil.methods import METHODS
from slidelight.workflows.import_checkpoint import checkpoint_recipes, doubts, import_checkpoint
from slidelight_app.cli.options import DEFAULT_READING, Json, Overwrite, Reading
from slidelight_app.cli.output import job, print_json, say, show_fields
from slidelight_app.cli.training_options import Learning


def command(
    file: Path,
    /,
    *,
    out: Path,
    classes: str,
    negative: str | None = None,
    thresholds: str = "",
    generation: Literal[1, 2, 3] | None = None,
    resize: int | None = None,
    context_mpp: float | None = None,
    context_encoder: str | None = None,
    reading: Reading = DEFAULT_READING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Make a model from a DSMIL or CLAM checkpoint. Give --encoder, --mpp and --tile for it to take slides too.

    Parameters
    ----------
    file
        A DSMIL aggregator of any generation, or a single- or multi-branch CLAM model.
    out
        The model file to write.
    classes
        Their names, in the order of the outputs, as in LUAD,LUSC. With one output, the negative class comes first.
    negative
        The class with nothing to find. By default, the one with a name such as normal, negative, benign or 0.
    thresholds
        One for each output, as its training log gave them. Those of dsmil-wsi's published checkpoints are known.
    generation
        Of DSMIL's code. It matters only for one linear query layer with a value layer, which both 1 and 3 can have.
    resize
        Resize each tile to this side for the encoder. Current CLAM cuts 256 px tiles and resizes them to 224.
    context_mpp
        The coarser scale of a checkpoint that takes two, in microns per pixel.
    context_encoder
        That scale's embedder, if it has its own.
    """
    settings = Learning(context_mpp=context_mpp, context_encoder=context_encoder).settings()
    recipe, context = checkpoint_recipes(vars(reading), reading.recipe(), resize, settings)
    with job() as (worker, progress):
        card = import_checkpoint(
            file,
            out,
            classes.split(","),
            recipe,
            negative,
            context=context,
            thresholds=items_of(thresholds, float),
            generation=generation,
            guard=reading.guard(overwrite, context_encoder),
            runner=worker,
            progress=progress,
        ).card
        for doubt in doubts(file, card, generation, resize, worker):
            say(doubt)
    by_class = dict(zip(card.classes, card.classifier.thresholds, strict=True))
    if json:
        facts = {"method": card.method, "classes": card.classes, "negative": card.negative, "width": card.width}
        print_json({"model": out, **facts, "thresholds": by_class, "encoder": card.recipe and card.recipe.encoder})
    else:
        show_fields(
            {
                "Model": out,
                "Method": METHODS[card.method].title,
                "Thresholds": ", ".join(f"{name} {value:.4g}" for name, value in by_class.items()),
                "Takes": " and ".join(map(str, card.recipes))
                or f"feature files with {card.width} values for each tile",
            }
        )
    return 0
