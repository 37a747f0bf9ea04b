"""A model's figures on a cohort that it never saw."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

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
from slidelight.tasks.kinds import AnyBreakdown
from slidelight.tasks.prediction import Status
from slidelight.training.leakage import labelled_fingerprints
from slidelight.training.scored_slides import ScoredSlide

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
        return replace(cohort, task=card.task)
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
    check: Check, slides: Sequence[ScoredSlide], statuses: Sequence[Status], seed: int
) -> AnyBreakdown | None:
    """Measure those of the `slides`, one for each usable sample, that have these statuses."""
    rows = [row for row, slide in enumerate(slides) if slide.status in statuses]
    if not rows:
        return None
    task, chosen = check.cohort.task, [slides[row] for row in rows]
    resampling = Resampling(patient_groups(check.cohort.samples)[rows], seed=seed)
    return task.measure(
        check.cohort.targets[rows], chosen, [task] * len(rows), resampling, [slide.site for slide in chosen]
    )
