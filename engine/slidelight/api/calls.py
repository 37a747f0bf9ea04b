"""What the library's jobs share: their device, model and recipe, and their warnings."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from slidelight.api.arguments import (
    path_of,
    recipe_of,
    require_agreement,
)
from slidelight.api.kinds import AnyEncoder, StrPath
from slidelight.bags.recipe import Recipe
from slidelight.cohorts.problems import Problem, Severity
from slidelight.core.errors import SlidelightError, UsageError
from slidelight.core.progress import Progress
from slidelight.encoders.devices import check_device_name
from slidelight.models import file
from slidelight.models.model import Model
from slidelight.slides.scale import given_scale


def run_of(options: Mapping[str, Any]) -> dict[str, Any]:
    """Check the `RunArguments`, and return those that every workflow takes."""
    check_device_name(device := options.get("device", "auto"))
    if options.get("slide_mpp") is not None:
        given_scale(options["slide_mpp"])
    return {"device": device, "progress": Progress(options.get("progress"))}


def chosen_recipe(given: Recipe | AnyEncoder | None, options: Mapping[str, Any]) -> Recipe:
    if given is not None and options.get("encoder") is not None:
        raise UsageError("`recipe` already names an encoder. Give it or `encoder`, not both.")
    if isinstance(given, Recipe):
        return recipe_of(options, given)
    return recipe_of({**options, "encoder": options.get("encoder") if given is None else given})


def model_of(given: Model | StrPath, options: Mapping[str, Any]) -> Model:
    model = given if isinstance(given, Model) else file.load_model(path_of(given))
    require_agreement(options, model.card.recipe)
    return model


def warn_of(problems: Iterable[Problem], failures: Iterable[SlidelightError]) -> None:
    """Give Python warnings, so that a script that reads only the AUC still learns of doubts and of slides left out."""
    doubts = [problem.message for problem in problems if problem.severity == Severity.WARNING]
    for message in (*doubts, *(f"Left out: {error}" for error in failures)):
        warnings.warn(message, stacklevel=4)
