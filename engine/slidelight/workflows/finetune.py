"""Train a model and its encoder end to end, and compare it with the frozen encoder on slides that neither saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from slidelight.bags.cache_size import sparing_cache
from slidelight.bags.recipe import Recipe
from slidelight.cohorts.cohort import Cohort
from slidelight.core.aliases import is_among
from slidelight.core.errors import CohortError, UsageError
from slidelight.core.outputs import DEFAULT_GUARD, Guard
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.core.text import counted
from slidelight.encoders.encoder import Encoder, Precision
from slidelight.encoders.own import install_encoder
from slidelight.finetuning.tuning import Tuning
from slidelight.models.file import MODEL, save_model
from slidelight.models.model import Model, ModelCard, Validation, Weights
from slidelight.models.settings import Settings
from slidelight.tasks.classification.metrics import HEADLINES
from slidelight.training.leakage import require_unlearnt
from slidelight.training.plan import FoldPlan
from slidelight.training.records import Fitted, Training
from slidelight.workflows.embedded_cohort import (
    EmbeddedCohort,
    card_for,
    checked_for_training,
    embed_cohort,
    guarding,
    train_step,
)
from slidelight.workflows.pretrain import checkpoint_path

EPOCH_COST = 4
"""Against that of embedding the cohort."""


@dataclass(frozen=True)
class Finetuning:
    """A fine-tuned model, with its metrics before and after the encoder was trained."""

    training: Training
    before: Validation
    after: Validation
    """On the same held-out slides."""
    seen_before: int
    """How many of those slides the encoder had already been trained on, which flatters both figures."""
    left_behind: str = ""
    """What the given model has that fine-tuning does not keep."""

    def table(self) -> list[tuple[str, str, str]]:
        """Return the comparison as rows of text, with a header."""
        before, after = (each.metrics.slides.headlines() for each in (self.before, self.after))
        rows = [(title, str(before[key] or "–"), str(after[key] or "–")) for key, title in HEADLINES.items()]
        return [("(95% interval)", "Frozen encoder", "End to end"), *rows]

    def caption(self) -> str:
        text = f"On {counted(self.after.slides, 'slide')} that took no part in either step: {self.after.scheme}."
        seen = f" The first encoder had been trained on {self.seen_before:,} of them, so both columns may be too high."
        lost = f" Neither has the given model’s {self.left_behind}, so that model may be better than both."
        return text + (seen if self.seen_before else "") + (lost if self.left_behind else "")


@sparing_cache()
def finetune(
    model: Model,
    cohort: Cohort,
    out: Path,
    tuning: Tuning,
    *,
    precision: Precision | None = None,
    device: str = "auto",
    guard: Guard = DEFAULT_GUARD,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> Finetuning:
    """Take the encoder, method and settings from `model`, and save the fine-tuned model at `out`.

    The network is trained afresh on frozen features first, since that of `model` may know the held-out slides. Called
    again after any interruption, it goes on from the last whole epoch. Of two scales, the coarser stays frozen.
    """
    _require_pixels(model.card, cohort)
    assert model.card.recipe is not None
    recipe, context = model.card.recipe.whole, list(filter(None, [model.card.context]))
    recipe, settings = replace(recipe, precision=precision or recipe.precision), _settings_of(model.card, tuning)
    if cohort.negative is None and model.card.negative in cohort.classes:
        cohort = cohort.with_classes(cohort.classes, model.card.negative)
    guarding(cohort, guard).check_ahead([out], MODEL)
    embedding = 1 / (2 + EPOCH_COST * tuning.epochs)
    check = checked_for_training(cohort, recipe, [settings], tuning.seed, runner, progress.part(0, 0))
    frozen = embed_cohort(check, [recipe, *context], device, runner, progress.part(0, embedding))
    cohort, plan = frozen.cohort, frozen.plan(settings, tuning.seed)
    require_unlearnt(model.card.recipes, frozen.cohort, plan)  # A slide that failed has changed the split.
    plan = replace(plan, folds=plan.folds[:1])

    def fitted(embedded: EmbeddedCohort, at: float, trained: Sequence[Weights] = ()) -> Fitted:
        card, part = card_for(embedded, plan, settings, tuning.seed), progress.part(at, at, "Training")
        return runner.call(train_step, part, embedded.cohort, plan, card, device, trained)

    first = fitted(frozen, embedding).model
    part = progress.part(embedding, 1 - embedding, "End to end")
    encoder, network = runner.call(end_to_end_step, part, first, frozen, plan, tuning, out, device)
    recipe_after = Recipe.of(encoder.id, recipe.tiles, recipe.precision)
    usable = replace(check, cohort=cohort)
    tuned = embed_cohort(usable, [recipe_after, *context], device, runner, progress.part(1 - embedding, 1))
    if tuned.failures:  # Once the slides have been split, none can be left out.
        raise tuned.failures[0]
    last = fitted(tuned, 1, [network])
    training = frozen.training(replace(last, model=last.model.changed(synthetic=model.card.synthetic)), out)
    save_model(second := training.model, out, guard)
    checkpoint_path(out).unlink(missing_ok=True)
    assert first.card.validation is not None
    assert second.card.validation is not None
    assert plan.test is not None
    seen = {fingerprint for scale in model.card.recipes for fingerprint in scale.find_encoder().seen_fingerprints}
    return Finetuning(
        training,
        first.card.validation,
        second.card.validation,
        sum(is_among(cohort.samples[slide].fingerprint, seen) for slide in plan.test),
        _left_behind(model.card),
    )


def _left_behind(card: ModelCard) -> str:
    parts = {
        "network for small lesions": card.small_lesions,
        "other scales and encoders": card.members,
        "covariates": card.clinical,
    }
    return " or its ".join(name for name, present in parts.items() if present)


def _require_pixels(card: ModelCard, cohort: Cohort) -> None:
    if card.task.kind != "classification":
        raise UsageError(
            f"Only a model of classes can be fine-tuned, and this one predicts {card.task.question}. Fine-tune one "
            "of classes, or pretrain an encoder on these slides, and then train with that encoder."
        )
    if card.from_marks:
        raise UsageError("A model that was taught by marks alone cannot be fine-tuned. Train one on this cohort first.")
    if card.recipe is None:
        raise UsageError("The model has no encoder to fine-tune: it was made from another tool's features.")
    if features := [sample.source.path for sample in cohort.samples if sample.source.kind == "features"]:
        raise CohortError(f"{features[0]}: it holds features, and fine-tuning needs pixels. Give the slides instead.")


def _settings_of(card: ModelCard, tuning: Tuning) -> Settings:
    own = card.settings or Settings(method=card.method)
    if card.context:  # The two scales will no longer share an encoder.
        own = replace(own, context_mpp=card.context.tiles.mpp, context_encoder=card.context.encoder)
    return replace(own, test_share=tuning.test_share, by_site=False, vote=False)


def end_to_end_step(
    progress: Progress,
    model: Model,
    frozen: EmbeddedCohort,
    plan: FoldPlan,
    tuning: Tuning,
    out: Path,
    device: str,
) -> tuple[Encoder, Weights]:
    from slidelight.finetuning.loop import EndToEnd

    content, network = EndToEnd(
        model, frozen.cohort.samples, plan, tuning, checkpoint_path(out), device, progress
    ).finish()
    return install_encoder(content, out), network
