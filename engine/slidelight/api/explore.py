"""The library's look at what a model learnt."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from slidelight.api.arguments import StrPath, guard_of, optional_path, sources_of
from slidelight.api.calls import model_of, run_of, warn_of
from slidelight.api.kinds import Slides
from slidelight.api.labels import CohortArguments, cohort_of
from slidelight.api.teaching_slides import is_labelled
from slidelight.cohorts.cohort import Sample, identified
from slidelight.core.arguments import checked
from slidelight.core.outputs import Guard
from slidelight.evaluation.external_validation import in_classes
from slidelight.learnt.exploration import Exploration
from slidelight.models.model import Model, ModelCard
from slidelight.workflows import explore as exploring


@checked
def explore(
    model: Model | StrPath,
    slides: Slides | None = None,
    out: StrPath | None = None,
    *,
    by: str | Iterable[str] = (),
    seed: int = 0,
    overwrite: bool = False,
    **options: Unpack[CohortArguments],
) -> Exploration:
    """Find the strongest tiles for each answer, and map the tiles and the slides, by default of the model's own cohort.

    With `out`, write the pictures and tables there, with maps coloured `by` more columns of the table.
    """
    run, loaded = run_of(options), model_of(model, options)
    samples, guard = to_explore(slides, options, loaded.card, guard_of(overwrite, model))
    columns = [by] if isinstance(by, str) else list(by)
    found = exploring.explore(loaded, samples, optional_path(out), by=columns, seed=seed, guard=guard, **run)
    warn_of((), found.failures)
    return found


def to_explore(
    slides: Slides | None, given: Mapping[str, Any], card: ModelCard, guard: Guard
) -> tuple[Sequence[Sample] | None, Guard]:
    """Return the slides, with any labels that the `CohortArguments` give them, and a guard of their tables too."""
    has_labels = is_labelled(card, slides, given)
    if slides is None:
        return None, guard
    if has_labels:
        (cohort := in_classes(cohort_of(slides, given, card), card)).require_sound()
        return cohort.samples, guard.with_inputs(cohort.tables)
    samples = [Sample(source, "") for source in sources_of(slides, given.get("slide_mpp"), card)]
    return identified(samples, patients_from_names=given.get("patients_from_names", True)), guard
