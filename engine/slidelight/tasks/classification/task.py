"""Classification: of finding against none where a class is negative, and otherwise of subtypes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from slidelight.core.errors import UsageError
from slidelight.core.geometry import Coords, Floats, Indices, Reals
from slidelight.mil.network import sigmoid, softmax
from slidelight.tasks.bootstrap import Resampling
from slidelight.tasks.classification.calibration import (
    SENSITIVITIES,
    Prior,
    best_thresholds,
    fit_calibration,
    fit_patient_rule,
    operating_point,
)
from slidelight.tasks.classification.decision import Calibration, OperatingPoint, Thresholds, decide, excess, majority
from slidelight.tasks.classification.measuring import mean_auc, measure, patient_answers, weighted_mean_auc
from slidelight.tasks.classification.metrics import ClassificationBreakdown
from slidelight.tasks.classification.objective import CrossEntropy
from slidelight.tasks.classification.patients import PatientRule, patient_label
from slidelight.tasks.classification.tile_scale import TileScale, evidence_summary, fit_tile_scale, tile_evidence
from slidelight.tasks.prediction import Doubt, Prediction, Status, percent
from slidelight.tasks.task import HeldOutScores, NetworkKind, Operation, Task, stacked

BASELINE_PRIOR_VARIANCE = 10.0
"""Of a slide's logit. Shared among the features, it sets the penalty, so there is nothing to tune."""
UNCALIBRATED = (
    "This imported model is not calibrated, and cannot tell when a slide is unlike its training slides. Recalibrate it "
    "on a few labelled slides of your own."
)


class Classification(Task, frozen=True):
    kind: Literal["classification"] = "classification"
    thresholds: Thresholds = ()
    """Those that count a miss in any class the same, which are the classes' shares, or a checkpoint's own."""
    calibration: Calibration | None = None
    operating_points: tuple[OperatingPoint, ...] = ()
    operating_point: OperatingPoint | None = None
    """The one in use, if a sensitivity was asked for."""
    votes: tuple[Thresholds, ...] = ()
    """Each fold's own thresholds, if the call is their majority."""
    patient_rule: PatientRule | None = None
    """None where no patient had several slides to fit it on."""
    tile_scale: TileScale | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.thresholds:  # A cohort's bare question, whose faults its check names.
            return self
        count = len(self.classes)
        if len(set(self.classes)) < max(count, 2) or self.negative not in (None, self.classes[0]):
            raise ValueError("its classes are not two or more distinct ones, with any negative class first")
        by_class = [*self.votes, *([self.operating_point.thresholds] if self.operating_point else [])]
        parts: list[Classification | PatientRule] = [self, *filter(None, [self.patient_rule])]
        for part in parts:
            by_class += [part.thresholds, *(point.thresholds for point in part.operating_points)]
            by_class += [part.calibration.biases] if part.calibration else []
        if any(len(values) != count for values in by_class):
            raise ValueError("its thresholds or calibration do not fit its classes")
        if self.tile_scale and len(self.tile_scale.thresholds) != count - (not self._subtyping):
            raise ValueError("its tile thresholds do not fit its classes")
        return self

    @property
    def _subtyping(self) -> bool:
        return self.negative is None

    @property
    def _has_one_threshold(self) -> bool:
        """Whether the first class stands against all the others, so that one threshold sets the sensitivity."""
        return not self._subtyping or len(self.classes) == 2

    @property
    def description(self) -> str:
        return (
            "No class is negative, so the task is subtyping."
            if self._subtyping
            else f'The negative class is "{self.negative}".'
        )

    @property
    def thresholds_in_use(self) -> Thresholds:
        return self.operating_point.thresholds if self.operating_point else self.thresholds

    @property
    def sensitivity(self) -> float | None:
        """The one that was asked for."""
        return self.operating_point.wanted if self.operating_point else None

    def targets(self, labels: Sequence[str]) -> Indices:
        return np.array([self.classes.index(label) for label in labels], np.int64)

    def strata(self, targets: Indices) -> Indices:
        return targets

    def stratum_names(self, targets: Indices) -> list[str]:
        return [self.classes[number] for number in targets]

    def for_population(self, targets: Indices) -> Self:
        counts = np.bincount(targets)
        return self.model_copy(update={"thresholds": tuple((counts / counts.sum()).tolist())})

    def objective(self, targets: Indices, networks: NetworkKind, train: Indices) -> CrossEntropy:
        return CrossEntropy(targets, len(self.classes), networks, subtyping=self._subtyping)

    def fit_baseline(self, means: Reals, targets: Indices) -> tuple[Reals, Reals]:
        from sklearn.linear_model import LogisticRegression

        regression = LogisticRegression(
            C=BASELINE_PRIOR_VARIANCE / means.shape[1], class_weight="balanced", max_iter=1000
        )
        regression.fit(means, targets)
        return regression.coef_, regression.intercept_

    def concordance(self, logits: Reals, targets: Indices) -> float | None:
        logits = np.pad(logits, ((0, 0), (len(self.classes) - logits.shape[1], 0)))
        return mean_auc(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True), targets)

    def require_possible(self, operation: Operation) -> None:
        if operation.sensitivity and not self._has_one_threshold:
            raise UsageError("A sensitivity can be set only with two classes, or with a negative class.")

    def at_sensitivity(self, sensitivity: float | None) -> Self:
        """Move the threshold to one that the held-out slides gave. None returns to the default."""
        point = None
        if sensitivity is not None:
            self.require_possible(Operation(sensitivity))
            if not self.operating_points or self.votes:
                raise UsageError(
                    "This model has no held-out scores for one threshold. Recalibrate it on labelled slides."
                )
            point = next(point for point in self.operating_points if point.wanted >= sensitivity - 1e-9)
        return self.model_copy(update={"operating_point": point})

    def calibrated(
        self, held_out: Sequence[HeldOutScores], networks: NetworkKind, operation: Operation, *, whole: bool = True
    ) -> Self:
        """A checkpoint's own thresholds are no shares of its classes, so there the classes are taken to be even."""
        logits, labels, patients = stacked(held_out, count := len(self.classes))
        labels, sensitivity = labels.astype(np.int64), operation.sensitivity
        shares = (1 / count,) * count if networks.imported and not self.calibration else self.thresholds
        blend = networks.clinical or not (networks.published or networks.imported)
        calibration = fit_calibration(logits, labels, shares, self._prior(networks), blend)
        chances, rates, point = calibration.probabilities(logits), [], None
        if self._has_one_threshold and 0 < np.count_nonzero(labels) < len(labels):
            rates = SENSITIVITIES if whole else [sensitivity] if sensitivity else []
            point = operating_point(chances, labels, shares, sensitivity) if sensitivity else None
        fitted: dict[str, object] = {
            "thresholds": shares,
            "calibration": calibration,
            "operating_points": tuple(operating_point(chances, labels, shares, rate) for rate in rates),
            "operating_point": point,
            "patient_rule": fit_patient_rule(chances, labels, patients, None if self._subtyping else 0, rates),
            "votes": (),
        }
        if whole:
            summaries = [one.tiles for one in held_out if one.tiles is not None]
            fitted["tile_scale"] = fit_tile_scale(summaries, labels, self._subtyping)
        if whole and operation.vote:  # Each fold gets the thresholds that suit its own validation slides best.
            folds = np.array([one.fold for one in held_out])
            fitted["votes"] = tuple(
                best_thresholds(chances[folds == n], labels[folds == n], shares) for n in np.unique(folds)
            )
        return self.model_copy(update=fitted)

    def _prior(self, networks: NetworkKind) -> Prior:
        """Slidelight's own loss leaves a network nearly calibrated, and a loose fit to a few slides would only add
        noise. With more classes it is timid: the same steps have more to learn, and doubt gathers from each rival.

        A paper's network may be far off, and so may any network in another laboratory.
        """
        if networks.clinical:  # Each is calibrated already, and independent evidence would add up.
            return Prior((1, 1), (0.4, 0.4, 0.25))
        if self.calibration:
            return Prior(self.calibration.weights)
        if networks.published or networks.imported:
            return Prior()
        # A sigmoid for every class states each difference between classes more than once.
        scale = 1 - 1 / len(self.classes) if self._subtyping and not networks.method.exclusive else 1
        if len(self.classes) > 2:
            return Prior((1.5 * scale, 0.25), (1, 0.25, 0.5))
        return Prior((scale, 0.25), (0.4, 0.25, 0.25))

    def baseline(self, held_out: Sequence[HeldOutScores]) -> Self:
        logits, labels, patients = stacked(held_out, count := len(self.classes))
        calibration = Calibration(weights=(0, 1), biases=(0,) * count)
        rule = fit_patient_rule(calibration.probabilities(logits), labels, patients, None if self._subtyping else 0, ())
        return type(self)(
            classes=self.classes,
            negative=self.negative,
            thresholds=(1,) * count,
            calibration=calibration,
            patient_rule=rule,
        )

    def predict(self, logits: Reals, networks: NetworkKind) -> Prediction:
        mean, thresholds = logits.mean(axis=0), self.thresholds_in_use
        chances = self.calibration.probabilities(mean) if self.calibration else _uncalibrated(mean[0], networks)
        if self.votes and self.calibration:
            called, close = majority(self.calibration.probabilities(logits), self.votes)
        else:
            best, near = decide(chances, thresholds)
            called, close = int(best), bool(near)
        if self.calibration is None and not networks.method.exclusive:  # Each class may be found, or none.
            close |= (excess(chances, thresholds) >= 0).sum() != 1
        return self._answer(chances, called, close=close)

    def logits_of(self, prediction: Prediction) -> Reals:
        return excess(self._chances([prediction])[0], self.thresholds)

    def pooled(self, predictions: Sequence[Prediction]) -> Prediction:
        rule = self.patient_rule or PatientRule(scatter=0, thresholds=self.thresholds_in_use)
        rule = rule.at_sensitivity(self.sensitivity)
        chances, called = rule.call(self._chances(predictions), None if self._subtyping else 0)
        return self._answer(chances, called, close=bool(decide(chances, rule.thresholds)[1]))

    def _chances(self, predictions: Sequence[Prediction]) -> Reals:
        return np.array([[own.probabilities[name] for name in self.classes] for own in predictions])

    def _answer(self, chances: Reals, called: int, *, close: bool) -> Prediction:
        return Prediction(
            Status.UNCERTAIN if close else Status.OK,
            self.classes[called],
            dict(zip(self.classes, chances.tolist(), strict=True)),
            self.negative,
            doubt=Doubt.CLOSE if close else None,
        )

    def notes(self, prediction: Prediction) -> Iterator[str]:
        if self.calibration is None:
            yield UNCALIBRATED
        if prediction.prediction != max(self.classes, key=prediction.probabilities.__getitem__):
            if self.votes:
                reason = "the folds vote, each with its own threshold"
            elif self.operating_point:
                reason = f"the threshold is set for a sensitivity of {percent(self.operating_point.wanted)}"
            else:
                reason = (
                    "a rarer class has a lower threshold" if self.calibration else "the model has its own thresholds"
                )
            yield f"The call is not the most probable class, because {reason}."

    def tile_scores(self, logits: Floats, coords: Coords | None, side_px: int | None, networks: NetworkKind) -> Floats:
        if self.tile_scale is None:
            return np.asarray(_uncalibrated(logits, networks), np.float32)
        return self.tile_scale.probabilities(tile_evidence(logits, self._subtyping, coords, side_px), self._subtyping)

    def tile_summary(self, logits: Floats, coords: Coords | None, side_px: int | None) -> Reals:
        return evidence_summary(tile_evidence(logits, self._subtyping, coords, side_px), self._subtyping)

    def findings(self, logits: Floats, target: Any) -> tuple[int, Floats] | None:
        column = int(target) - (not self._subtyping)
        return None if column < 0 else (int(target), tile_evidence(logits, self._subtyping, None, None)[:, column, 1])

    def scorer(self, targets: Indices, predictions: Sequence[Prediction]) -> Callable[[Reals], Reals]:
        return weighted_mean_auc(self._chances(predictions), targets)

    def by_patient(
        self, targets: Indices, predictions: Sequence[Prediction], tasks: Sequence[Self], patients: Indices
    ) -> list[tuple[Indices, Any, Prediction]]:
        chances, negative, thresholds = (
            self._chances(predictions),
            None if self._subtyping else 0,
            tasks[0].thresholds_in_use,
        )
        return [
            (rows, patient_label(targets[rows], negative), self._answer(own, called, close=False))
            for rows, own, called in patient_answers(targets, chances, patients, negative, _rules(tasks), thresholds)
        ]

    def measure(
        self,
        targets: Indices,
        predictions: Sequence[Prediction],
        tasks: Sequence[Self],
        resampling: Resampling,
        sites: Sequence[str | None] = (),
    ) -> ClassificationBreakdown:
        """An unfamiliar slide counts by its likeliest class."""
        chances = self._chances(predictions)
        calls = [
            self.classes.index(own.prediction) if own.prediction else row.argmax()
            for own, row in zip(predictions, chances, strict=True)
        ]
        return measure(
            self.classes,
            self.negative,
            targets,
            chances,
            calls=calls,
            resampling=resampling,
            sites=sites,
            rules=_rules(tasks),
            thresholds=tasks[0].thresholds_in_use,
        )


def _rules(tasks: Sequence[Classification]) -> list[PatientRule | None]:
    return [task.patient_rule and task.patient_rule.at_sensitivity(task.sensitivity) for task in tasks]


def _uncalibrated(logits: Reals | Floats, networks: NetworkKind) -> Reals:
    if networks.method.exclusive:
        return np.asarray(softmax(logits))
    probabilities = sigmoid(logits)
    if not logits[..., 0].any():  # A negative class without an output.
        probabilities[..., 0] = 1 - probabilities[..., 1:].max(axis=-1)
    return np.asarray(probabilities)
