"""Train with no recipe given: embed and fit one candidate after another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from slidelight.bags.recipe import Recipe
from slidelight.cohorts.check import Check, judge
from slidelight.cohorts.cohort import Cohort
from slidelight.cohorts.problems import Problem, Severity
from slidelight.core.errors import CrashError, EncoderError
from slidelight.core.outputs import Guard
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import Runner
from slidelight.encoders.catalogue import DEFAULT_ENCODER, catalogue
from slidelight.encoders.encoder import Precision
from slidelight.encoders.recommending import at_hand_step
from slidelight.encoders.resolving import download_step, load_step
from slidelight.models.file import save_model
from slidelight.models.settings import Settings
from slidelight.training.picture_tiles import usual_picture_um, within_picture
from slidelight.training.plan import make_plan
from slidelight.training.recipe_choice import Trial, concordance_of, search
from slidelight.training.records import Fitted, Training
from slidelight.training.stages import UNFINISHED, Stage
from slidelight.workflows.check import survey, with_strays
from slidelight.workflows.embedded_cohort import CHECKED, EmbeddedCohort, average_step, embed_cohort, fit_model
from slidelight.workflows.search_check import at_usable_scales, coarsest_recipe

NEARLY_ALL = 0.5
"""Where the samples are on average this empty, the slides have hardly any more tiles to give."""


@dataclass
class RecipeSearch:
    """Trains on each recipe that `search` asks for, and keeps a whole model after each."""

    out: Path
    settings: Settings
    seed: int
    device: str
    guard: Guard
    runner: Runner
    progress: Progress
    synthetic: bool = False
    _candidates: dict[Recipe, tuple[Recipe, Fitted]] = field(default_factory=dict)
    """For each encoder and scale, the largest sample that was tried."""
    _tiles: dict[Recipe, int] = field(default_factory=dict)
    _problems: list[Problem] = field(default_factory=list)
    _done: float = CHECKED

    def run(self, cohort: Cohort, precision: Precision) -> Training:
        self._had_model = self.out.exists()
        self._check, self._scales = self._checked(cohort, precision)
        self._at_hand = self.runner.call(at_hand_step, SILENT, "cpu" if precision == "int8" else self.device)
        choice = search(cohort.task, self._scales, self._at_hand, precision, self._try)
        return self._kept(choice)

    def _checked(self, cohort: Cohort, precision: Precision) -> tuple[Check, list[float]]:
        """A scan that is too coarse for the cohort's finest scale is left out from the start."""
        cohort.require_trainable()
        part = self.progress.part(0, CHECKED)
        found = survey([sample.source for sample in cohort.samples], coarsest_recipe(precision), self.runner, part)
        self._picture_um = usual_picture_um(found.values())
        found, scales = at_usable_scales(cohort, found)
        part(1, "Checked", check := judge(cohort, with_strays(cohort, found, self.runner)))
        check.require_trainable()
        make_plan(check.cohort, self.settings, self.seed)
        return check, scales

    def _try(self, recipes: Sequence[Recipe], until: float) -> list[Trial]:
        part, self._done = self.progress.part(self._done, max(until, self._done)), max(until, self._done)
        recipes = [within_picture(own, self._picture_um) for own in recipes if self._can_have(own, part.part(0, 0))]
        new = [recipe for recipe in recipes if self._candidates.get(recipe.whole, (None,))[0] != recipe]
        if new:
            embedded = self._embedded(new, part)
            if self._candidates and not embedded.bags and (untried := self._untried_encoders(new)):
                self._problems += [_not_tried(encoder, embedded.failures[0]) for encoder in untried]
                return []
            self._fit(new, embedded, part)
            training = self._kept(None)
            tried = " and ".join(map(str, new))
            part(1, detail=Stage(training, sum(self._tiles.values()), tried, is_saved=not self._had_model))
        return [self._trial(recipe) for recipe in recipes]

    def _trial(self, recipe: Recipe) -> Trial:
        cohort, fitted = self._check.cohort, self._candidates[recipe.whole][1]
        estimates = [concordance_of(cohort.task, own.scores) for own in (fitted, fitted.for_small_lesions) if own]
        room = (recipe.most_tiles or math.inf) * len(cohort.samples)
        return Trial(recipe, max(estimates, key=lambda own: own.value), self._tiles[recipe.whole] < room * NEARLY_ALL)

    def _can_have(self, recipe: Recipe, progress: Progress) -> bool:
        try:
            if recipe.encoder in self._at_hand:  # Weights that do not fit their entry lose here.
                self.runner.call(
                    load_step, progress, recipe.encoder, recipe.tiles.input_px, recipe.precision, self.device
                )
            elif recipe.encoder != DEFAULT_ENCODER:
                self.runner.call(download_step, progress, recipe.encoder)
        except (EncoderError, CrashError) as error:
            self._problems.append(_not_tried(recipe.encoder, error))
            return False
        return True

    def _untried_encoders(self, recipes: Sequence[Recipe]) -> list[str]:
        """Where one of these fails on every slide, as for want of memory, the fault is not the slides'."""
        return sorted({own.encoder for own in recipes} - {own.encoder for own in self._candidates})

    def _embedded(self, recipes: Sequence[Recipe], progress: Progress) -> EmbeddedCohort:
        return embed_cohort(self._check, recipes, self.device, self.runner, progress.part(0, 0.85), together=True)

    def _fit(self, recipes: Sequence[Recipe], embedded: EmbeddedCohort, progress: Progress) -> None:
        """All the candidates share the first one's folds. If a slide fails only now, they are all fitted again."""
        if self._candidates and embedded.failures:
            recipes = list(
                {own.whole: own for own in (*(own for own, _ in self._candidates.values()), *recipes)}.values()
            )
            self._candidates.clear()
            self._without_failures(embedded)
            rest = progress.part(0.85, 1)
            return self._fit(recipes, self._embedded(recipes, rest), rest)
        if not self._candidates:
            self._without_failures(embedded)
            self._first = replace(embedded, check=self._check, failures=()).at_scales([0])
        for number, recipe in enumerate(recipes):
            own = replace(embedded, means=self._first.means).at_scales([number])
            part = progress.part(0.85, 1).part(number / len(recipes), (number + 1) / len(recipes), "Training")
            self._candidates[recipe.whole] = (
                recipe,
                fit_model(
                    own,
                    self.settings,
                    self.seed,
                    self.device,
                    self.runner,
                    part,
                    small_lesions=recipe.tiles.mpp == self._scales[-1],
                ),
            )
            self._tiles[recipe.whole] = sum(bags[0].tiles for bags in own.bags)
        return None

    def _without_failures(self, embedded: EmbeddedCohort) -> None:
        self._check = replace(self._check, cohort=embedded.cohort, failures=(*self._check.failures, *embedded.failures))

    def _kept(self, choice: str | None) -> Training:
        """Average the candidates so far. A model from before the job gives way only to the finished one."""
        finest_first = [fitted for _, fitted in sorted(self._candidates.values(), key=lambda own: own[0].tiles.mpp)]
        first, plan = self._first, self._first.plan(self.settings, self.seed)
        fitted = self.runner.call(average_step, SILENT, first.cohort, plan, finest_first)
        card = fitted.model.card
        entries = [catalogue()[name] for name in dict.fromkeys(recipe.encoder for recipe in card.recipes)]
        licences = [f"{own.title} has this licence: {own.licence_text}." for own in entries if own.commercial is False]
        said = " ".join(filter(None, (choice, card.choice, *licences)))
        model = fitted.model.changed(choice=said, caveats=() if choice else (UNFINISHED,), synthetic=self.synthetic)
        fitted = replace(fitted, model=model, problems=(*fitted.problems, *self._problems))
        training = first.training(fitted, self.out, plan)
        if choice or not self._had_model:
            save_model(training.model, self.out, self.guard)
        return training


def _not_tried(encoder: str, error: Exception) -> Problem:
    return Problem(Severity.WARNING, f"{encoder} was not tried. {error}")
