"""Teach a new model from marked tissue alone, with no labelled cohort."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from slidelight.bags.inputs import input_fingerprint
from slidelight.bags.recipe import Recipe
from slidelight.bags.sources import Source
from slidelight.core.errors import FileError, UsageError
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.models.file import MODEL, save_model
from slidelight.models.model import Model
from slidelight.reviews.agreement.questions import distinct_questions
from slidelight.reviews.marked_tissue import marked_areas
from slidelight.reviews.marks import Mark, Use
from slidelight.reviews.question import Question
from slidelight.reviews.store import stored_marks
from slidelight.running.batch import each_source
from slidelight.training.tile_classifier import (
    Area,
    Examples,
    TileIndex,
    examples_of,
    model_from_marks,
    usual_background,
)
from slidelight.viewing.live_features import default_recipe

SAMPLED_TILES = 64


def class_areas(marks: Sequence[Mark], question: Question) -> list[Area]:
    """Return the tissue whose class the marks give. A rejected region gives one only where there is one other."""
    areas = []
    for area in marked_areas(marks, question, None):
        possible = [area.label] if area.is_label else [name for name in question.classes if name != area.label]
        if len(possible) == 1:
            areas.append((possible[0], area.shape))
    return areas


def teach(
    sources: Sequence[Source],
    out: Path,
    *,
    classes: Sequence[str] = (),
    background: Sequence[str] | None = None,
    recipe: Recipe | None = None,
    guard: Guard = DEFAULT_GUARD,
    device: str = "auto",
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> Model:
    """Learn from the marks that are kept with these slides' reviews, and save the model.

    The classes are of one question, and by default all of its that are marked. The background is by default any with
    a name such as "normal".
    """
    slides = [source for source in sources if source.kind == "slide"]
    found = each_source(_marks_step, slides, runner, progress.part(0, 0.1))
    marks = {source: outcome.unwrap() for source, outcome in zip(slides, found, strict=True)}
    question = _question_with(classes, (mark for own in marks.values() for mark in own))
    wanted = [question.spelling_of(name) for name in classes]
    areas = {
        source: [area for area in class_areas(own, question) if not wanted or area[0] in wanted]
        for source, own in marks.items()
    }
    marked = {label for own in areas.values() for label, _ in own}
    classes = list(dict.fromkeys(wanted)) or [name for name in question.classes if name in marked]
    if len(marked) < 2:
        raise UsageError("These slides need marks of two classes or more. Open them in the window, and mark some.")
    chosen = usual_background(classes) if background is None else [question.spelling_of(own) for own in background]
    if unknown := [name for name in chosen if name not in classes]:
        raise UsageError(f'No class is named "{unknown[0]}". The classes are {", ".join(classes)}.')
    guard = guard.with_inputs(source.path for source in sources)
    return teach_areas(
        areas, classes, chosen, out, guard, recipe, device, runner=runner, progress=progress.part(0.1, 1)
    )


def teach_areas(
    areas: Mapping[Source, Sequence[Area]],
    classes: Sequence[str],
    background: Collection[str],
    out: Path,
    guard: Guard,
    recipe: Recipe | None = None,
    device: str = "auto",
    *,
    runner: Runner,
    progress: Progress,
) -> Model:
    guard.check_ahead([out], MODEL)
    marked, examples = {source: own for source, own in areas.items() if own}, {}
    recipe = recipe or runner.call(_recipe_step, progress.part(0, 0), list(marked), device)
    for number, (source, own) in enumerate(marked.items()):
        part = progress.part(number / len(marked), (number + 1) / len(marked))
        found = next(each_source(examples_step, [source], runner, part, recipe, own, device)).unwrap()
        examples[found.fingerprint] = found  # A copy of a slide has its marks too.
    model = runner.call(_model_step, progress.part(1, 1), list(examples.values()), classes, background, recipe)
    save_model(model, out, guard)
    return model


def examples_step(
    progress: Progress, source: Source, recipe: Recipe, areas: Sequence[Area], device: str = "auto"
) -> Examples:
    """Return a slide's marked tiles. Unless its features are cached, only those and a small sample are embedded."""
    from slidelight.analysis.corrections import bags_with_added_tissue
    from slidelight.bags.cache import is_cached
    from slidelight.bags.embedding import embed_tiles
    from slidelight.slides.opening import open_slide
    from slidelight.tiling.grid import tile_slide
    from slidelight.tiling.sampling import spread_sample

    content, progress = input_fingerprint(source), progress.without_details()
    marks = stored_marks(content)
    with open_slide(source.path, source.slide_mpp, override=source.overrides_scale) as slide:
        if is_cached(source, recipe, slide.info.scale.mpp) or any(mark.use == Use.INCLUDE for mark in marks):
            (bag,) = bags_with_added_tissue(source, [recipe], marks, device, progress)
        else:
            grid = tile_slide(slide, recipe.tiles)
            wanted = spread_sample(grid.coords, grid.side_px, SAMPLED_TILES)
            wanted[TileIndex(grid.coords, grid.side_px).under(areas)[0]] = True
            bag = embed_tiles(slide, replace(grid, coords=grid.coords[wanted]), recipe, device, progress)
    if not len(bag) or bag.coords is None or not bag.side_px:
        raise FileError(source.path, "its marked tissue cannot be read. Copy or scan it again.")
    return examples_of(content, bag.features, np.ones(len(bag), bool), TileIndex(bag.coords, bag.side_px), areas)


def _question_with(classes: Sequence[str], marks: Iterable[Mark]) -> Question:
    """Return the one marked question that has these classes. "Normal" in one is not "normal" in another."""
    asked = distinct_questions(mark.question for mark in marks if mark.use == Use.CLASS)
    named = Question(tuple(classes))
    fitting = [question for question in asked if question.covers(named)]
    fitting = [question for question in fitting if named.covers(question)] or fitting
    if len(fitting) == 1 or not asked:
        return next(iter(fitting), named)
    listed = "; ".join(f'"{question}"' for question in fitting or asked)
    if not fitting:
        raise UsageError(f"No marks are of a question with the classes {', '.join(classes)}. They are of {listed}.")
    raise UsageError(f"The marks answer several questions: {listed}. Give the classes, or the slides, of only one.")


def _marks_step(_: Progress, source: Source) -> tuple[Mark, ...]:
    return stored_marks(input_fingerprint(source))


def _recipe_step(_: Progress, sources: Sequence[Source], device: str) -> Recipe:
    """Return the default recipe of the coarsest scan, which the others allow too."""
    return max((default_recipe(source, device) for source in sources), key=lambda recipe: recipe.tiles.mpp)


def _model_step(
    _: Progress, examples: Sequence[Examples], classes: Sequence[str], background: Collection[str], recipe: Recipe
) -> Model:
    return model_from_marks(examples, classes, background, recipe)
