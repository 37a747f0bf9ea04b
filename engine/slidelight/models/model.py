"""A model: all that it takes to repeat a prediction, and nothing that names a patient or a slide."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from pydantic import BaseModel, PositiveInt, model_validator

from slidelight.bags.recipe import Recipe
from slidelight.cohorts.grouping import SplitBy
from slidelight.core.aliases import aliases_of
from slidelight.core.errors import UsageError
from slidelight.core.geometry import Floats
from slidelight.mil.marked_tiles import MARKS, TILE_CLASSIFIER
from slidelight.mil.methods import METHODS
from slidelight.models.clinical import ClinicalModel
from slidelight.models.lineage import Lineage
from slidelight.models.settings import Settings
from slidelight.tasks.classification.metrics import ClassificationMetrics
from slidelight.tasks.classification.task import Classification
from slidelight.tasks.difference import Difference
from slidelight.tasks.kinds import AnyBreakdown, AnyTask
from slidelight.tasks.metrics import ALONE, Metrics
from slidelight.tasks.prediction import Prediction
from slidelight.tasks.task import NetworkKind
from slidelight.tasks.verdict import Verdict, verdict_on

Weights = Mapping[str, Floats]
NETWORK, REFERENCE, MEMBER = "network", "reference", "member"
UNKNOWN_TRAINING = (
    "Its training slides are unknown. If any of them was among its test slides, its figures are too high."
)


class Validation(BaseModel, frozen=True):
    """Metrics from slides that took no part in the weights, epoch, calibration or threshold that scored them."""

    scheme: str
    """How the slides were held out, as a phrase."""
    metrics: AnyBreakdown
    baseline: AnyBreakdown | None = None
    """Of a linear model of mean features, on the same slides."""
    split_by: SplitBy | None = None
    """What was kept whole when slides were held out. A version 1 model does not say."""
    confounders: tuple[str, ...] = ()
    """Facts, such as the scanner, that give the class away and that the split could not hold out."""
    knows_patients: bool = True
    passed_before: bool = False
    """These are the figures of a recalibration, and the model that it began from made calls."""
    per_patient: bool = False
    """Each slide was given its patient's answer, from one bag of all their slides."""
    image: AnyBreakdown | None = None
    """Of the slides alone, where `metrics` are of slides and covariates together."""
    clinical: AnyBreakdown | None = None
    """Of the covariates alone."""
    differences: dict[str, Difference] = {}
    """The chief metric less that of the "baseline", and of any "image" and "clinical"."""
    repeats: tuple[float, ...] = ()
    """The chief metric in each repeat of the cross-validation."""

    @model_validator(mode="after")
    def _was_measured(self) -> Self:
        if self.metrics.skill is None:
            raise ValueError("its validation has nothing to judge it by")
        return self

    def metric_sets(self, *, sites: bool = True) -> dict[str, Metrics]:
        """Return the figures by slide, by patient where that differs, for the baseline, and by site."""
        sets = self.metrics.own_sets(per_patient=self.per_patient, with_covariates=self.image is not None)
        if not self.knows_patients:
            sets = dict(list(sets.items())[:1])
        return sets | self.rivals | (self.metrics.site_sets if sites else {})

    @property
    def rivals(self) -> dict[str, Metrics]:
        """The headline figures of the simpler models, by title."""
        baseline = "Mean features and clinical columns" if self.image else "Mean-feature baseline"
        rivals = {ALONE["clinical"]: self.clinical, ALONE["image"]: self.image, baseline: self.baseline}
        return {title: self.headline_of(own) for title, own in rivals.items() if own}

    @property
    def verdict(self) -> Verdict:
        """On what the model says of slides. Covariates may add to that, but never vouch for it."""
        verdict = self.verdict_on(self.image or self.metrics)
        if self.image is None:
            return verdict
        is_spoilt = verdict.makes_calls and not self.verdict_on(self.metrics).makes_calls
        spoilt = " With the clinical columns it did worse, so it makes no confident calls from both." * is_spoilt
        return replace(verdict, reason=f"That is from the slides alone. {verdict.reason}{spoilt}")

    def verdict_on(self, metrics: AnyBreakdown) -> Verdict:
        return verdict_on(metrics.skill, self.confounders, self.split_by, passed_before=self.passed_before)

    def headline_of(self, metrics: AnyBreakdown) -> Metrics:
        """Return the figures by patient where the answers are the patients', and otherwise by slide."""
        return metrics.patients if self.per_patient else metrics.slides

    @property
    def headline(self) -> Metrics:
        return self.headline_of(self.metrics)

    @property
    def size(self) -> str:
        patients = f" of {self.metrics.patients.count:,} patients" if self.knows_patients else ""
        return f"{self.slides:,} slides{patients}"

    @property
    def slides(self) -> int:
        return self.metrics.slides.count

    @property
    def auc(self) -> float:
        auc = self._of_classes.auc
        assert auc is not None
        return auc.value

    @property
    def accuracy(self) -> float:
        return self._of_classes.accuracy.value

    @property
    def balanced_accuracy(self) -> float:
        return self._of_classes.balanced_accuracy.value

    @property
    def _of_classes(self) -> ClassificationMetrics:
        if not isinstance(self.metrics.slides, ClassificationMetrics):
            raise AttributeError("Only a classifier has an AUC and an accuracy. See `headline`.")
        return self.metrics.slides


class ModelCard(BaseModel, frozen=True):
    method: str
    task: AnyTask
    width: PositiveInt
    recipe: Recipe | None
    """None for a model of another tool's features, which cannot embed slides."""
    context: Recipe | None = None
    """The coarser scale of a model with two. `width` counts the features of both."""
    members: tuple["ModelCard", ...] = ()
    """Models at other scales, none finer, or with other encoders. Their logits are averaged with this one's."""
    small_lesions: bool = False
    """Its networks are those of `mil.small_lesions`, which need to know where the tiles lie."""
    choice: str = ""
    """Why training settled on these recipes, if it chose them itself."""
    made_by: str | None = None
    """For another tool's features, their encoder and geometry, where its files said."""
    pictures: bool = False
    """It learnt from small pictures, each of them a sample."""
    per_patient: bool = False
    """It learnt from one bag of each patient's slides, and answers for a patient in the same way."""
    clinical: ClinicalModel | None = None
    folds: PositiveInt
    settings: Settings | None = None
    imported: bool = False
    """Another tool's checkpoint. It has no settings, and is scored by its bag logits alone, as its own code does."""
    seed: int | None = None
    validation: Validation | None = None
    training_fingerprints: tuple[str, ...] = ()
    """The slides that had a part in the weights or the calibration."""
    training_aliases: tuple[str, ...] = ()
    """Their other names, such as digests of their features, by which another machine can know them."""
    caveats: tuple[str, ...] = ()
    """What the cohort's check warned of, in words that name nobody."""
    synthetic: bool = False
    """Trained on the demo's drawings, so it says nothing about real tissue."""
    lineage: Lineage | None = None
    """None unless it is an update of another model."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.method not in METHODS and not self.from_marks:
            raise ValueError(f'this version of Slidelight has no method "{self.method}"')
        if any(not (self.recipe and own.recipe) or own.members or own.classes != self.classes for own in self.members):
            raise ValueError("its members do not fit it")
        if self.context and not self.recipe:
            raise ValueError("it has a second scale but no first")
        return self

    @property
    def classes(self) -> tuple[str, ...]:
        return self.task.classes

    @property
    def classifier(self) -> Classification:
        """The task, for a job that only a classifier can do."""
        if not isinstance(self.task, Classification):
            raise UsageError(f"That needs a model of classes in no order, and this one predicts {self.task.question}.")
        return self.task

    @property
    def negative(self) -> str | None:
        return self.task.negative

    @property
    def from_marks(self) -> bool:
        """Whether it was taught by marked tissue alone, so that its network is that of `mil.marked_tiles`."""
        return self.method == MARKS

    @property
    def network_kind(self) -> NetworkKind:
        method = TILE_CLASSIFIER if self.from_marks else METHODS[self.method]
        return NetworkKind(method, bool(self.settings and self.settings.published), self.imported)

    @property
    def verdict(self) -> Verdict:
        return self.validation.verdict if self.validation else verdict_on(None)

    @property
    def makes_calls(self) -> bool:
        return self.verdict.makes_calls

    @property
    def answers_for_patients(self) -> bool:
        """Whether its answer for all a patient's slides matters more than any count of theirs."""
        return self.per_patient or bool(self.task.quantity)

    @property
    def takes_pictures(self) -> bool:
        """Whether a folder's small images are a sample each to it. A model with several scales can take no patches."""
        return self.pictures or len(self.recipes) > 1

    @property
    def learnt_from(self) -> frozenset[str]:
        return frozenset((*self.training_fingerprints, *self.training_aliases))

    def with_covariates(self, image: Prediction, cells: Mapping[str, str]) -> Prediction:
        """Join a patient's row of a table to the answer from their slides, if the model takes covariates."""
        if self.clinical is None:
            return image
        doubt = self.validation.verdict_on(self.validation.metrics).doubt if self.validation else None
        return self.clinical.joined(image, cells, self.task, self.network_kind, doubt)

    def having_learnt(self, fingerprints: Iterable[str]) -> "ModelCard":
        """Return this card with more training slides."""
        scans = tuple(sorted({*self.training_fingerprints, *fingerprints}))
        aliases = tuple(sorted({*self.training_aliases, *aliases_of(scans)}))
        return self.model_copy(update={"training_fingerprints": scans, "training_aliases": aliases})

    @property
    def knows_training_slides(self) -> bool:
        """An imported checkpoint never does, though it knows those that recalibrated it."""
        return not self.imported and bool(self.training_fingerprints)

    @property
    def warnings(self) -> tuple[str, ...]:
        """What has to be said beside the model's figures."""
        return (*self.caveats, *[UNKNOWN_TRAINING] * bool(self.validation and not self.knows_training_slides))

    @property
    def cautions(self) -> tuple[str, ...]:
        """What has to be said beside each of the model's results."""
        is_doubtful = self.verdict.is_unfavourable or (self.from_marks and self.validation is None)
        return (f"This model’s verdict: {self.verdict}",) if is_doubtful else ()

    @property
    def recipes(self) -> tuple[Recipe, ...]:
        """Its own, any second scale's, and then its members'."""
        return tuple(filter(None, (self.recipe, self.context, *(member.recipe for member in self.members))))


@dataclass(frozen=True)
class Model:
    card: ModelCard
    tensors: dict[str, Floats]
    """Named KIND.NUMBER.NAME."""
    stored_card: str | None = None
    """The card as the model's file has it, if the model came from one."""

    @classmethod
    def of(cls, card: ModelCard, networks: Sequence[Weights], references: Sequence[Weights] = ()) -> "Model":
        tensors = {
            f"{kind}.{number}.{name}": value
            for kind, parts in ((NETWORK, networks), (REFERENCE, references))
            for number, part in enumerate(parts)
            for name, value in part.items()
        }
        return cls(card, tensors)

    def __repr__(self) -> str:
        card = self.card
        chief = f", {card.validation.headline.chief_text}" if card.validation else ""
        question = ", ".join(card.classes) or card.task.question
        return f"<Model {card.method} of {question}, on {card.recipe or f'{card.width} features'}{chief}>"

    def with_members(self, members: Sequence["Model"]) -> "Model":
        """A member keeps only what it takes to score a bag."""
        bare = {
            "validation": None,
            "training_fingerprints": (),
            "training_aliases": (),
            "caveats": (),
            "clinical": None,
        }
        card = self.card.model_copy(update={"members": tuple(one.card.model_copy(update=bare) for one in members)})
        tensors = {
            f"{MEMBER}.{number}.{name}": value
            for number, member in enumerate(members)
            for name, value in member.tensors.items()
            if name.startswith(NETWORK)
        }
        return Model(card, self.tensors | tensors)

    @cached_property
    def members(self) -> list["Model"]:
        return [Model(card, dict(own)) for card, own in zip(self.card.members, self._parts(MEMBER), strict=True)]

    def changed(self, **fields: object) -> "Model":
        """Return this model with other values on its card."""
        return Model(self.card.model_copy(update=fields), self.tensors)

    @cached_property
    def networks(self) -> list[Weights]:
        """One for each fold. They take raw features: any standardisation is part of their first layer."""
        return self._parts(NETWORK)

    @cached_property
    def references(self) -> list[Weights]:
        """What familiar tiles look like: in training, and in each laboratory that recalibrated the model."""
        return self._parts(REFERENCE)

    @property
    def card_json(self) -> str:
        """A stored card keeps its own text, so that fields added in later releases leave its identity as it was."""
        return self.stored_card or self.card.model_dump_json()

    @cached_property
    def identity(self) -> str:
        """The same for every copy of the model, and different after any change to it."""
        digest = hashlib.sha256(self.card_json.encode())
        for name in sorted(self.tensors):
            digest.update(self.tensors[name].tobytes())
        return digest.hexdigest()[:32]

    def _parts(self, kind: str) -> list[Weights]:
        parts: dict[int, dict[str, Floats]] = {}
        for key, value in self.tensors.items():
            own_kind, number, name = key.split(".", 2)
            if own_kind == kind:
                parts.setdefault(int(number), {})[name] = value
        return [parts[number] for number in sorted(parts)]
