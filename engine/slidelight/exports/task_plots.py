"""Which plots show a model of each task. The results folder and the model's PDF draw the same ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from matplotlib.axes import Axes

from slidelight.core.groups import grouped
from slidelight.exports import metric_plots, score_plots
from slidelight.tasks.classification.metrics import ClassificationBreakdown
from slidelight.tasks.kinds import AnyBreakdown
from slidelight.tasks.numeric.metrics import OrdinalBreakdown, RegressionBreakdown
from slidelight.tasks.survival.metrics import SurvivalBreakdown, SurvivalMetrics
from slidelight.tasks.task import Task
from slidelight.training.scored_slides import ScoredSlide
from slidelight.training.slopes import exact_curves

REPEATS_NOTE = "Plots are of the first of {} repeats.\nFigures that have intervals are means over all."


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    caption: str
    draw: Callable[[Axes], None]


def plots_of(task: Task, metrics: AnyBreakdown, slides: Sequence[ScoredSlide] = ()) -> list[Plot]:
    """A model file holds no `slides`, and so gives no point for each."""
    match metrics:
        case ClassificationBreakdown():
            return list(_of_classes(metrics))
        case OrdinalBreakdown():
            return [_confusion(metrics.slides.classes, metrics.slides.confusion)]
        case SurvivalBreakdown():
            return [_survival(task, metrics.patients, slides)] if metrics.patients.curves else []
        case RegressionBreakdown():
            points = [(slide.value, float(slide.label)) for slide in slides if slide.value is not None]
            caption = "In black, the mean and the quartiles of the true values among like predictions."
            draw = partial(
                score_plots.draw_values, metrics=metrics.slides, target=task.target or "value", points=points
            )
            return (
                [Plot("predicted_and_true", "Predicted and true", caption, draw)]
                if points or metrics.slides.bins
                else []
            )


def _of_classes(metrics: ClassificationBreakdown) -> Iterator[Plot]:
    def plot(name: str, title: str, caption: str, draw: Callable[[Axes, ClassificationBreakdown], None]) -> Plot:
        return Plot(name, title, caption, lambda axes: draw(axes, metrics))

    yield plot("roc", "ROC", "The dot is the model’s own threshold.", metric_plots.draw_roc)
    yield _confusion(metrics.classes, metrics.slides.confusion)
    caption = "On the diagonal, probabilities can be taken at their word. A point’s area follows its number of slides."
    yield plot("calibration", "Calibration", caption, metric_plots.draw_calibration)
    if metrics.slides.findings:
        caption = "The dashed line is what guessing gives."
        yield plot("precision_recall", "Precision and recall", caption, metric_plots.draw_precision_recall)
        caption = "At this cohort’s prevalence. The model helps at thresholds where it beats acting on all and on none."
        yield plot("decision_curve", "Decision curve", caption, metric_plots.draw_decision_curve)


def _survival(task: Task, metrics: SurvivalMetrics, slides: Sequence[ScoredSlide]) -> Plot:
    pairs = zip(slides, task.targets([one.label for one in slides]).tolist(), strict=True)
    censored = grouped((one.prediction, time) for one, (time, event) in pairs if not event)
    draw = partial(
        score_plots.draw_survival,
        curves=exact_curves(task, slides) if slides else metrics.curves,
        censored=censored,
        log_rank_p=metrics.log_rank_p,
        time=task.target or "Time",
    )
    caption = "By patient, with 95% bands. Each patient’s group was cut at the median risk of other patients."
    return Plot("kaplan_meier", "Kaplan–Meier curves", caption + " Ticks mark censoring." * bool(censored), draw)


def _confusion(classes: Sequence[str], confusion: Sequence[Sequence[int]]) -> Plot:
    draw = partial(metric_plots.draw_confusion, classes=classes, confusion=confusion)
    return Plot("confusion", "Confusion matrix", "Each cell is shaded by its share of its row.", draw)
