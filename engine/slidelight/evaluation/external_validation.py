"""A model's figures on a cohort that it never saw."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

from slidelight.bags.recipe import known_encoders
from slidelight.cohorts.check import Check
from slidelight.cohorts.cohort import Cohort, label_key
from slidelight.cohorts.problems import Problem, Severity, warning
from slidelight.cohorts.splits import patient_groups
from slidelight.core.aliases import is_among
from slidelight.core.errors import FileError, UsageError
from slidelight.core.text import counted, listed
from slidelight.evaluation.localisation import Localised
from slidelight.models.model import ModelCard
from slidelight.tasks.bootstrap import Resampling
from slidelight.tasks.difference import Difference
from slidelight.tasks.kinds import AnyBreakdown, AnyTask
from slidelight.tasks.metrics import ALONE, Metrics
from slidelight.tasks.prediction import Prediction, Status
from slidelight.tasks.task import Task
from slidelight.training.differences import groups_of, rival_differences
from slidelight.training.leakage import labelled_fingerprints
from slidelight.training.patient_answers import headline_slides
from slidelight.training.scored_slides import ScoredSlide
from slidelight.training.study import COUNTED, Study

STATUS_WORDS = {
    Status.OK: "called",
    Status.UNCERTAIN: "uncertain, and counted by the way that they lean",
    Status.UNFAMILIAR: "unfamiliar, and not counted",
    Status.FAILED: "failed",
    Status.TRAINED_ON: "not counted, because the model trained on them or on their patients",
    Status.DUPLICATE: "not counted, as copies of others",
}


@dataclass(frozen=True)
class Evaluation:
    slides: tuple[ScoredSlide, ...]
    metrics: AnyBreakdown | None
    """Of every slide with a prediction, uncertain ones included. None if there is no such slide."""
    confident: AnyBreakdown | None
    """Without the uncertain slides. None if that changes nothing, or leaves nothing."""
    forced: AnyBreakdown | None
    """With the unfamiliar slides too, each given its likeliest class. None if there are none."""
    problems: tuple[Problem, ...]
    failures: tuple[FileError, ...]
    outline_failures: tuple[FileError, ...] = ()
    """Those of the `failures` that concern annotations, and leave their slides' predictions standing."""
    localised: Localised | None = None
    _: KW_ONLY
    card: ModelCard
    identity: str
    study: Study
    paired: Mapping[str, AnyBreakdown] = field(default_factory=dict)
    """Against a second model: the figures of "this" and the "other", on the slides that both could count."""
    alone: Mapping[str, AnyBreakdown] = field(default_factory=dict)
    """With covariates: the figures of the "clinical" columns alone, and of the "image" alone."""
    differences: Mapping[str, Difference] = field(default_factory=dict)
    pairing_notes: tuple[str, ...] = ()

    def metric_sets(self, *, sites: bool = True) -> dict[str, Metrics]:
        """Return the figures by slide, by patient where that differs, of other choices of slides, and by site."""
        metrics, joined = self.metrics, self.card.clinical is not None
        sets = metrics.own_sets(per_patient=self.card.per_patient, with_covariates=joined) if metrics else {}
        others = {title: self.alone.get(name) for name, title in ALONE.items()}
        others |= {"Without the uncertain": self.confident, "With the unfamiliar": self.forced}
        if self.paired and metrics and self.paired["this"].slides.count != metrics.slides.count:
            others["Where both models answer"] = self.paired["this"]
        others["The other model"] = self.paired.get("other")
        sets |= {title: own.patients if self.card.per_patient else own.slides for title, own in others.items() if own}
        return sets | (metrics.site_sets if metrics and sites else {})

    @property
    def counts(self) -> dict[Status, int]:
        statuses = Counter(slide.status for slide in self.slides)
        return {status: statuses[status] for status in STATUS_WORDS}

    @property
    def account(self) -> str:
        """What became of every slide."""
        parts = "; ".join(f"{count:,} {STATUS_WORDS[status]}" for status, count in self.counts.items() if count)
        return f"Of {counted(len(self.slides), 'slide')}: {parts}."

    @property
    def heatmap_scores(self) -> str:
        """How well the heatmaps fit the outlines. Empty if there were none."""
        if self.localised is None:
            return ""
        own = self.localised.figures
        scores = {
            "tile AUC": own.tile_auc,
            "median Dice": own.median_dice,
            "FROC": own.froc.score if own.froc else None,
        }
        shown = ", ".join(f"{name} {score:.3f}" for name, score in scores.items() if score is not None)
        left_out, naming = self.localised.left_out, self.localised.naming
        rest = f" Left out, with no usable outlines or no tile positions: {listed(left_out)}." if left_out else ""
        return f"Heatmaps of {counted(own.slides, 'slide')} against their outlines: {shown}. {naming}{rest}"


def in_classes(cohort: Cohort, card: ModelCard) -> Cohort:
    """Give a cohort a model's classes. Labels that the model does not have are a fatal problem."""
    if not card.classes and cohort.task.kind == card.task.kind:
        own_reading = cohort.task.model_dump(include={"event_column", "event_values"})
        return replace(cohort, task=card.task.model_copy(update=own_reading))
    if not (card.classes and cohort.classes):
        raise UsageError(
            f"{cohort.path}: its labels were read for {cohort.task.kind}, but the model is of {card.task.kind}."
        )
    own = {label_key(name): name for name in card.classes}
    if foreign := [name for name in cohort.classes if label_key(name) not in own]:
        message = (
            f"{cohort.path}: the model has no class {listed(foreign)}. Merge each label into one of its classes, which "
            f"are {', '.join(card.classes)} (--merge CLASS=LABEL on the command line)."
        )
        return replace(cohort, problems=(*cohort.problems, Problem(Severity.FATAL, message)))
    samples = tuple(replace(sample, label=own[label_key(sample.label)]) for sample in cohort.samples)
    return replace(cohort, samples=samples, task=card.task)


def with_overlaps(check: Check, card: ModelCard) -> Check:
    """Add to a check what the model, or its encoder, has seen of the cohort."""
    names, reasons = [sample.source.name for sample in check.cohort.samples], not_to_count(check, card)
    found = []
    if known := tuple(name for name, reason in zip(names, reasons, strict=True) if reason == Status.TRAINED_ON):
        if len(known) < len(names):
            message = f"Not counted, because the model trained on them or on their patients: {listed(known)}."
            found.append(warning(message, known))
        else:
            message = (
                f"{check.cohort.path}: the model trained on all of these slides, or on their patients, so figures from "
                "them would flatter it. Give slides of new patients."
            )
            found.append(Problem(Severity.FATAL, message))
    if not card.knows_training_slides:
        message = "This model does not record its training slides. Make sure that none of these slides was among them."
        found.append(warning(message))
    pretrained = {scan for encoder in known_encoders(card.recipes) for scan in encoder.seen_fingerprints}
    counted_scans = zip(names, (sample.fingerprint for sample in check.cohort.samples), reasons, strict=True)
    if seen := tuple(name for name, scan, reason in counted_scans if is_among(scan, pretrained) and not reason):
        message = f"The encoder was pretrained on {listed(seen)}, without labels, so the figures may be a little high."
        caveat = "Its encoder was pretrained on some of its test slides, so its figures may be a little high."
        found.append(warning(message, seen, caveat))
    return replace(check, problems=(*check.problems, *found))


def not_to_count(check: Check, card: ModelCard) -> list[Status | None]:
    """Return, for each usable sample, why it would flatter the figures or count twice, if it would."""
    groups = patient_groups(check.cohort.samples).tolist()
    scans = [sample.fingerprint for sample in check.cohort.samples]
    trained = {*card.learnt_from, *labelled_fingerprints(card.recipes)}
    known = {group for group, scan in zip(groups, scans, strict=True) if is_among(scan, trained)}
    first = {scan: index for index, scan in reversed(list(enumerate(scans)))}
    return [
        Status.TRAINED_ON if group in known else Status.DUPLICATE if first[scan] != index else None
        for index, (group, scan) in enumerate(zip(groups, scans, strict=True))
    ]


def measure_slides(
    card: ModelCard, slides: Sequence[ScoredSlide], statuses: Sequence[Status], seed: int
) -> AnyBreakdown | None:
    """Measure those of the `slides` that have these statuses."""
    if not (chosen := [slide for slide in slides if slide.status in statuses]):
        return None
    once = {slide.name for slide in headline_slides(chosen, card.per_patient)}
    return _measured(
        answering_task(card), chosen, chosen, seed, [own.site if own.name in once else None for own in chosen]
    )


def _measured(
    task: Task,
    slides: Sequence[ScoredSlide],
    answers: Sequence[Prediction],
    seed: int,
    sites: Sequence[str | None] = (),
) -> AnyBreakdown:
    targets, resampling = task.targets([slide.label for slide in slides]), Resampling(groups_of(slides), seed=seed)
    metrics: AnyBreakdown = task.measure(targets, answers, [task] * len(slides), resampling, sites)
    return metrics


def with_each_alone(evaluation: Evaluation, seed: int) -> Evaluation:
    """Measure the image alone and the covariates alone, whose answers are the counted slides' rivals."""
    card, slides = evaluation.card, [slide for slide in evaluation.slides if slide.status in COUNTED]
    if card.clinical is None or evaluation.metrics is None:
        return evaluation
    tasks = {"clinical": card.clinical.alone, "image": card.task}
    alone = {
        name: _measured(task, slides, [slide.rivals[name] for slide in slides], seed)
        for name, task in tasks.items()
        if task
    }
    differences = rival_differences(card.task, [slides], evaluation.metrics, card.per_patient)
    return replace(evaluation, alone=alone, differences=differences)


def answering_task(card: ModelCard) -> AnyTask:
    return card.clinical.task if card.clinical else card.task


def same_question(card: ModelCard, other: ModelCard) -> bool:
    return (card.task.kind, card.classes) == (other.task.kind, other.classes)


def require_same_question(card: ModelCard, other: ModelCard) -> None:
    if not same_question(card, other):
        asked = " and ".join(f"{own.task.kind} of {own.task.question}" for own in (card, other))
        raise UsageError(f"The two models cannot be compared, because they answer different questions: {asked}.")


def paired_with(evaluation: Evaluation, other: Evaluation, seed: int) -> Evaluation:
    """Pair two models' evaluations of one cohort, on the slides that both could count."""
    theirs = {slide.name: slide for slide in other.slides if slide.status in COUNTED}
    card, counted_by_both = (
        evaluation.card,
        [own for own in evaluation.slides if own.name in theirs and own.status in COUNTED],
    )
    that = measure_slides(other.card, shared := [theirs[own.name] for own in counted_by_both], COUNTED, seed)
    if shared and card.per_patient and not other.card.per_patient:
        theirs |= _as_patients(answering_task(other.card), shared)
    rivals = {name: {"other": own.without_tiles()} for name, own in theirs.items()}
    slides = tuple(replace(own, rivals=own.rivals | rivals.get(own.name, {})) for own in evaluation.slides)
    both = [replace(own, rivals=rivals[own.name]) for own in counted_by_both]
    this = measure_slides(card, both, COUNTED, seed)
    paired = {"this": this, "other": that} if this and that else {}
    differences = rival_differences(card.task, [both], this, card.per_patient) if this else {}
    said = [f"The other model: {own.message}" for own in other.problems if own not in evaluation.problems]
    if lacking := [own.name for own in slides if own.status in COUNTED and own.name not in theirs]:
        said.append(
            f"The other model has no prediction that counts for {listed(lacking)}, so the pairing leaves them out."
        )
    if not differences:
        said.append("The two models share too few patients, or outcomes, for a difference to be tested.")
    study = evaluation.study.model_copy(update={"scored": (slides,), "warnings": (*evaluation.study.warnings, *said)})
    problems = (*evaluation.problems, *map(warning, said))
    return replace(
        evaluation,
        slides=slides,
        paired=paired,
        differences={**evaluation.differences, **differences},
        study=study,
        problems=problems,
        pairing_notes=tuple(said),
    )


def _as_patients(task: Task, slides: Sequence[ScoredSlide]) -> dict[str, ScoredSlide]:
    """Give each slide its patient's answer, by name."""
    patients = task.by_patient(
        task.targets([own.label for own in slides]), slides, [task] * len(slides), groups_of(slides)
    )
    return {
        slides[row].name: replace(slides[row], **answer.prediction_fields())
        for rows, _, answer in patients
        for row in rows
    }
