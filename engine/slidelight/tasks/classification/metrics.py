"""A classifier's metrics."""

from pydantic import BaseModel, Field

from slidelight.tasks.classification.predictive_values import predictive_value
from slidelight.tasks.metrics import Breakdown, Estimate, Metrics, Skill

HEADLINES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}
FINDING_TITLES = {
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "average_precision": "Average precision",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}
STRONG_ACCURACY = 0.8
"""Balanced, and at the lower end of its interval."""


class ClassMetrics(BaseModel, frozen=True):
    """One class against the rest."""

    count: int
    auc: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None
    roc: tuple[tuple[float, float], ...]
    """Points of false and true positive rate."""


class CalibrationBin(BaseModel, frozen=True):
    predicted: float
    observed: float
    count: int


class Finding(BaseModel, frozen=True):
    """What acting on one answer would be worth: a class against the rest, or all the others against the negative."""

    prevalence: float
    """In these slides."""
    sensitivity: Estimate
    specificity: Estimate
    average_precision: Estimate
    calibration_slope: Estimate | None
    """1 is ideal. Under 1, the probabilities are too extreme. None where the classes do not overlap."""
    calibration_intercept: Estimate | None
    """With the slope held at 1. 0 is ideal. Under 0, the probabilities are too high."""
    precision_recall: tuple[tuple[float, float], ...]
    """Points of recall and precision."""
    net_benefit: tuple[tuple[float, float], ...]
    """Points of threshold probability and net benefit: the decision curve."""

    def predictive_values(self, prevalence: float | None = None) -> tuple[Estimate | None, Estimate | None]:
        """Return the positive and the negative one, by default at these slides' own prevalence."""
        share = self.prevalence if prevalence is None else prevalence
        return (
            predictive_value(self.sensitivity, self.specificity, share),
            predictive_value(self.specificity, self.sensitivity, 1 - share),
        )

    def estimates(self, prevalence: float | None = None) -> dict[str, Estimate | None]:
        """By the keys of `FINDING_TITLES`."""
        own = self.average_precision, self.calibration_slope, self.calibration_intercept
        return dict(zip(FINDING_TITLES, (*self.predictive_values(prevalence), *own), strict=True))


class ClassificationMetrics(Metrics, frozen=True):
    """One that needs a class which the set lacks is None."""

    TITLES = HEADLINES
    auc: Estimate | None
    """With more than two classes, the mean of each class against the rest."""
    accuracy: Estimate
    balanced_accuracy: Estimate
    sensitivity: Estimate | None
    """Of all but the negative class. With none: of the second of two classes, or the mean over more."""
    specificity: Estimate | None
    by_class: dict[str, ClassMetrics]
    confusion: tuple[tuple[int, ...], ...]
    """Rows are labels and columns are calls, both in the order of the classes."""
    calibration: tuple[CalibrationBin, ...]
    """Of the second class's probability or, with more than two classes, of the highest."""
    calibration_error: float
    brier: float
    findings: dict[str, Finding] = Field(default_factory=dict)
    """Empty for a site, and in a model from before they were measured."""


class ClassificationBreakdown(Breakdown[ClassificationMetrics], frozen=True):
    classes: tuple[str, ...]
    negative: str | None

    @property
    def skill(self) -> Skill | None:
        """Where a label is the patient's, the patients' metrics may be far the better."""
        if (auc := self.slides.auc) is None:
            return None
        accuracy, unit = self.slides.balanced_accuracy, "slides"
        if self.patients.auc and self.patients.auc.low > auc.value:
            auc, accuracy, unit = self.patients.auc, self.patients.balanced_accuracy, "patients"
        in_words = (
            f"It called {accuracy.value:.0%} of its test {unit} rightly, with each class counting the same; guessing "
            f"gives {1 / len(self.classes):.0%}."
        )
        fewest = min(one.count for one in self.patients.by_class.values())
        return Skill(auc, in_words, accuracy.low >= STRONG_ACCURACY, fewest)

    @property
    def curves(self) -> dict[str, ClassMetrics]:
        """The classes whose ROC curves are worth drawing: with two classes, one curve says it all."""
        findable = [name for name in self.classes if name != (self.negative or self.classes[0])]
        names = findable if len(self.classes) == 2 else self.classes
        return {name: self.slides.by_class[name] for name in names if self.slides.by_class[name].roc}

    @property
    def calibration_axes(self) -> tuple[str, str]:
        if len(self.classes) == 2:
            return f"Predicted probability of {self.classes[1]}", f"Share that are {self.classes[1]}"
        return "Probability of the likeliest class", "Share that are that class"
