"""The library's function that makes a model from marks alone."""

from collections.abc import Iterable, Sequence
from typing import Unpack

from slidelight.api.arguments import RecipeArguments, StrPath, chooses_recipe, guard_of, path_of, recipe_of, sources_of
from slidelight.core.arguments import checked
from slidelight.core.progress import Progress
from slidelight.encoders.devices import check_device_name
from slidelight.models.model import Model
from slidelight.workflows import teach as teaching


@checked
def teach(
    slides: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    classes: Sequence[str] = (),
    background: Sequence[str] | None = None,
    overwrite: bool = False,
    **options: Unpack[RecipeArguments],
) -> Model:
    """Learn from the classes that were marked on these slides in the window, and save an untested model.

    The `background` classes have nothing to find. With none, a slide is called by the class that covers most of it.
    """
    check_device_name(device := options.get("device", "auto"))
    return teaching.teach(
        sources_of(slides, options.get("slide_mpp")),
        path_of(out),
        classes=classes,
        background=background,
        recipe=recipe_of(options) if chooses_recipe(options) or options.get("precision") else None,
        guard=guard_of(overwrite, options.get("encoder")),
        device=device,
        progress=Progress(options.get("progress")),
    )
