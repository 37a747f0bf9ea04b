"""The library's functions that improve a model."""

from collections.abc import Iterable
from typing import Unpack

from slidelight.api.arguments import RunArguments, StrPath, guard_of, optional_path, path_of, sources_of
from slidelight.api.calls import model_of, run_of, warn_of
from slidelight.api.kinds import Slides
from slidelight.api.labels import CohortArguments, cohort_of
from slidelight.api.teaching_slides import is_labelled
from slidelight.core.arguments import checked
from slidelight.evaluation.outlined_cohort import Annotations
from slidelight.models.model import Model
from slidelight.workflows import suggest as suggesting
from slidelight.workflows import update as updating
from slidelight.workflows.suggest import Suggestions
from slidelight.workflows.update import ModelUpdate


@checked
def update(
    model: Model | StrPath,
    out: StrPath,
    slides: Slides | None = None,
    *,
    annotations: StrPath | None = None,
    lesion: str | Iterable[str] = (),
    complete: bool = False,
    seed: int = 0,
    overwrite: bool = False,
    **options: Unpack[CohortArguments],
) -> ModelUpdate:
    """Save at `out` a new version that has also learnt from the signed slides, the marks and any labels of `slides`."""
    run, loaded = run_of(options), model_of(model, options)
    cohort = cohort_of(slides, options) if is_labelled(loaded.card, slides, options) and slides is not None else None
    done = updating.update(
        loaded,
        path_of(out),
        sources_of(() if slides is None else slides, options.get("slide_mpp"), loaded.card),
        cohort,
        annotations=Annotations.of(optional_path(annotations), lesion),
        complete=complete,
        seed=seed,
        guard=guard_of(overwrite, model),
        **run,
    )
    warn_of(done.problems, done.failures)
    return done


@checked
def suggest(model: Model | StrPath, slides: Slides = (), **options: Unpack[RunArguments]) -> Suggestions:
    """Rank the slides and regions whose answer would teach the most, and the training labels that look wrong."""
    run, loaded = run_of(options), model_of(model, options)
    found = suggesting.suggest(loaded, sources_of(slides, options.get("slide_mpp"), loaded.card), **run)
    warn_of((), found.failures)
    return found
