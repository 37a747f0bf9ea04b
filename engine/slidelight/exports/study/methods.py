"""A study in words: its summary, its methods as a paper states them, and its limitations."""

from collections.abc import Iterator
from dataclasses import asdict

from slidelight.core.text import counted
from slidelight.exports.study.figure_tables import difference_words, in_a_sentence, time_text
from slidelight.exports.study.participants import median_follow_up
from slidelight.exports.study.results import Results
from slidelight.exports.study.table import Row, Table, text_of
from slidelight.models.description import reason_for, views_of
from slidelight.models.model import ModelCard
from slidelight.results.result import SYNTHETIC
from slidelight.tasks.bootstrap import RESAMPLES
from slidelight.tasks.metrics import ALONE, Estimate
from slidelight.tasks.prediction import Status
from slidelight.tasks.survival.metrics import SurvivalBreakdown

BASELINES = {
    "classification": "penalised logistic regression",
    "survival": "ridge Cox regression",
    "regression": "ridge regression",
    "ordinal": "ridge regression",
}
LINE = (
    "The calibration slope is that of the true {} on the {}, by least squares, and the intercept is their mean "
    "difference; both have jackknife intervals."
)
MEASURES = {
    "classification": (
        "The calibration slope is that of a logistic regression of the label on the predicted log odds, and the "
        "intercept is fitted with the slope held at 1; both have cluster-robust intervals."
    ),
    "survival": (
        "Discrimination is Harrell’s c-index. Risk groups were cut at the median risk of other patients, and compared "
        "by the log-rank test; the bands of their Kaplan–Meier curves take patients to be independent. Hazard ratios, "
        "and the calibration slope, are from Cox regressions on the predictions, with Breslow’s method for ties and "
        "{variance}. Follow-up is by the reverse Kaplan–Meier method."
    ),
    "regression": (
        "The mean absolute error is in the label’s own units, and has a bootstrap interval on the log scale. "
        + LINE.format("value", "predicted one")
    ),
    "ordinal": (
        "Kappa has quadratic weights, and Spearman’s correlation is that of the expected rank. "
        + LINE.format("rank", "expected one")
    ),
}
JOINED_BASELINE = "The mean-feature baseline is the row of mean features and clinical columns."
UNITS = {"site": "sites", "patient": "patients", "likeness": "groups of look-alike slides"}
PREPARATION = (
    "Tissue was found automatically, without pen marks, and cut into tiles, which an encoder turned into features"
)


def question_of(card: ModelCard) -> str:
    task = card.task
    if task.kind == "survival":
        return task.question
    classes = " or ".join(filter(None, (", ".join(task.classes[:-1]), *task.classes[-1:])))
    return f"{task.target} ({classes})" if task.target and classes else task.target or classes or "a number"


def threshold_words(card: ModelCard) -> str:
    """Say how probabilities become a call. Only classification has a threshold."""
    task = card.clinical.task if card.clinical else card.task
    if task.kind != "classification":
        return ""
    if task.votes:
        return "The call is the majority of the networks, each with its own threshold."
    thresholds = task.thresholds_in_use
    wanted = f"The threshold is set for a sensitivity of {task.sensitivity:.0%}. " if task.sensitivity else ""
    if len(card.classes) == 2 and (task.calibration is not None or card.network_kind.method.exclusive):
        share = thresholds[1] / sum(thresholds)
        return f"{wanted}The call is {card.classes[1]} at a probability of {share:.0%} or more."
    listed = ", ".join(f"{name} {value:.0%}" for name, value in zip(card.classes, thresholds, strict=True))
    return f"{wanted}The call is the class that most exceeds its threshold: {listed}."


def summary_of(results: Results) -> Iterator[str]:
    (key, title), card, metrics = results.chief, results.card, results.metrics
    how = "an outside cohort" if results.evaluation or not card.validation else card.validation.scheme
    if metrics is None or (figure := metrics.slides.headlines()[key]) is None:
        yield f"The slides that could be scored give no {in_a_sentence(title)}. The tables say what became of each."
        return
    both = " of the image and the clinical columns together" * bool(card.clinical)
    yield f"On {_size(results)}, the {in_a_sentence(title)}{both} was {_with_interval(figure)}, from {how}."
    alone = {name.lower(): own.chief for name, own in results.sets.items() if name in ALONE.values()}
    if parts := [f"the {name} gave {text_of(own)}" for name, own in alone.items() if own]:
        yield f"On the same patients, {', and '.join(parts)}."
    yield from (difference_words(metrics, rival, own) for rival, own in results.differences.items())
    if ratio := results.slopes.get("higher_risk"):
        yield f"The higher risk group had a hazard ratio of {_with_interval(ratio)} against the lower."
    if not results.evaluation:
        yield f"Slidelight’s verdict: {card.verdict}"


def _with_interval(figure: Estimate) -> str:
    return text_of(figure).replace("(", "(95% interval ")


def methods_of(results: Results) -> list[str]:
    """Return the paragraphs."""
    parts = _data(results), _model(results), _validation(results), _statistics(results), _software(results)
    return [" ".join(filter(None, sentences)) for sentences in parts]


def _size(results: Results, step: int = -1) -> str:
    own = results.flow[step]
    return counted(own.slides, "slide") + f" of {counted(own.patients, 'patient')}" * (not own.without_patient)


def _data(results: Results) -> Iterator[str]:
    task, study = results.card.task, results.study
    yield f"The model predicts {question_of(results.card)}."
    yield task.description if task.kind == "ordinal" else ""
    yield f"The negative class is {task.negative}." if task.negative else ""
    if study.event:
        yield f"The event was {study.event}, and the other patients were censored."
    elif study.columns:
        yield f"The table’s columns were read as {study.columns}."
    yield f"There were {_size(results, 0)}."
    leaving = [f"{in_a_sentence(step.title)}: {counted(step.slides, 'slide')}" for step in results.flow if step.leaves]
    if leaving:
        yield f"The figures are of {_size(results)}, without the rest ({'; '.join(leaving)})."
    else:
        yield "None was left out."
    if isinstance(metrics := results.metrics, SurvivalBreakdown):
        yield f"They had {counted(metrics.patients.events, 'event')}."
        if follow_up := median_follow_up(task.targets([one.label for one in study.counted[0]])):
            yield f"The median follow-up was {time_text(follow_up)}, in the table’s unit of time."


def _model(results: Results) -> Iterator[str]:
    card, settings = results.card, results.card.settings
    views = "; ".join(view[0].lower() + view[1:] for view in views_of(card))
    yield f"{PREPARATION}: {views}." if card.recipe else f"The slides were given as {views}."
    yield reason_for(card)
    yield f"The tiles were combined by multiple-instance learning, with {card.network_kind.method.title}."
    if settings:
        sample = f"{settings.tile_count:,}" if settings.tile_count else f"{settings.tile_share:.0%}"
        epochs = counted(settings.epochs, "epoch") if settings.epochs else "20 epochs or 300 steps, whichever is more"
        yield (
            f"Each network was trained with {'Adam' if settings.published else 'AdamW'} (learning rate "
            f"{settings.rate:g}, weight decay {settings.decay:g}) for {epochs}, on a fresh sample of {sample} of each "
            "slide’s tiles at every step."
        )
        if settings.patience:
            yield (
                f"It stopped after {counted(settings.patience, 'epoch')} with no gain on slides that are not reported, "
                "and kept its best epoch."
            )
        blend = "" if settings.published else f", blended with {BASELINES[card.task.kind]} on the slide’s mean features"
        yield f"The final model is the mean of {counted(card.folds, 'network')}{blend}."
        yield "It was calibrated on held-out slides."
    if outlined := results.study.outlined:
        yield f"The outlines of {counted(outlined, 'slide')} gave tile targets too, and were taken to be complete."
    yield str(card.lineage or "")
    if card.per_patient:
        yield "A patient’s slides were one bag, and the figures count each patient once."
    if card.clinical:
        yield (
            f"The covariates ({', '.join(card.clinical.names)}) were modelled by {BASELINES[card.task.kind]}, with the "
            "mean in place of a missing value, and joined to the image’s answer by a second calibration."
        )
    yield threshold_words(card)


def _validation(results: Results) -> Iterator[str]:
    if results.evaluation or (validation := results.card.validation) is None:
        yield (
            "The finished model was applied unchanged. Copies of a scan, scans that it trained on and their patients’ "
            "other slides were not counted, nor were slides too unlike its training slides to get a prediction. "
            "Uncertain predictions were counted."
        )
        return
    yield f"Performance was measured by {validation.scheme}."
    if validation.split_by == "site" and not (results.card.settings and results.card.settings.by_site):
        yield "Sites were kept apart because the site alone predicted the outcome."
    if results.study.counted[0][0].fold:
        unit = "site" if validation.split_by == "site" else "patient"
        yield (
            f"Each slide was scored by the one network that had not trained on its {unit}, with any calibration, "
            "threshold or cut fitted on the other folds. Uncertain predictions were counted."
        )
    else:
        yield "Those slides had no part in training or in calibration. Uncertain predictions were counted."
    if validation.repeats:
        yield (
            f"Training was run {len(validation.repeats)} times, with consecutive seeds. Each figure, and each end of "
            "its interval, is the mean over those repeats. The saved model, the plots and the counts are the first’s."
        )
    if validation.baseline:
        joined = ", joined to the covariates in the same way" * bool(results.card.clinical)
        linear = BASELINES[results.card.task.kind]
        yield f"The baseline is {linear} on each slide’s mean features{joined}, in the same folds."


def _statistics(results: Results) -> Iterator[str]:
    study = results.study
    unit = UNITS[study.unit] if study.unit != "patient" or any(m.patient for m in study.members) else "slides"
    in_folds = any(slide.fold for slide in study.scored[0])
    yield (
        f"Intervals are 95%. A figure’s variance is from {RESAMPLES:,} bootstrap resamples of whole {unit}, and its "
        "interval is the binomial one for the number of cases that would vary as much (Korn and Graubard’s method)."
    )
    if results.differences or results.subgroups:
        yield (
            f"Differences were tested by a two-sided t-test, with the variance of a jackknife over {unit} and no "
            "correction for multiple tests. Those between models were paired."
        )
    if in_folds:
        yield (
            "Since the folds train on one another’s slides, variances were multiplied by 3 − 2c, and at most by 2, "
            "where c is the concordance (for classes, the AUC)."
        )
    variance = "a jackknife over sites" if study.unit == "site" else "cluster-robust (Lin–Wei) intervals"
    yield MEASURES[results.card.task.kind].format(variance=variance)
    if results.asked.prevalence:
        yield f"Predictive values at a prevalence of {100 * results.asked.prevalence:g}% follow by Bayes’ rule."
    if results.asked.by:
        yield f"Subgroups were by {', '.join(results.asked.by)}, with any measurement cut into thirds."


def _software(results: Results) -> Iterator[str]:
    versions = dict(results.study.versions)
    own, system = versions.pop("slidelight", ""), versions.pop("system")
    others = ", ".join(f"{name} {version}" for name, version in versions.items())
    yield f"The analysis used Slidelight {own} with seed {results.study.seed}, on {system} ({others})."


def limitations_of(results: Results) -> Iterator[str]:
    card, study = results.card, results.study
    yield from [SYNTHETIC] * card.synthetic
    if not results.evaluation:
        yield "These figures are from the cohort that developed the model. They are no test on an outside cohort."
        yield from [str(card.verdict)] * card.verdict.is_unfavourable
        if card.choice:
            yield "How far to search among encoders and scales was decided on all the folds, which flatters a little."
        if card.validation and card.validation.split_by == "patient" and results.site_sets:
            yield "The same sites trained and tested the model, so it may do worse at a new one."
    elif unfamiliar := results.evaluation.counts[Status.UNFAMILIAR]:
        yield f"The figures leave out {counted(unfamiliar, 'unfamiliar slide')}, and so may flatter the model."
    if not any(member.patient for member in study.members):
        yield "Patients are unknown, so slides that were taken to be independent may be one patient’s."
    if results.metrics and (skill := results.metrics.skill) and skill.fewest_patients < 100:
        yield "There are fewer than 100 patients with the rarest outcome, which is few for a precise estimate."
    if card.task.kind == "survival":
        yield "The model gives a relative risk. It gives no probability of surviving to a stated time."
    yield from (f"Of the model: {warning}" if results.evaluation else warning for warning in card.warnings)


def settings_table(results: Results) -> Table:
    card = results.card
    settings = {name: value for name, value in asdict(card.settings).items() if name != "seed"} if card.settings else {}
    facts = {"model identity": results.identity, "training seed": card.seed, **settings}
    facts |= {f"encoder {own.encoder} (SHA-256)": own.weights_sha256 for own in card.recipes}
    rows = [
        Row([name.replace("_", " "), str(value)])
        for name, value in facts.items()
        if value is not None and value is not False
    ]
    return Table("settings", "The model and its settings", {"setting": "Setting", "value": "Value"}, rows)
