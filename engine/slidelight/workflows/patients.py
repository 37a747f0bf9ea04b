"""From each slide's result to the answers that use a table's covariates, and to each patient's answer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from slidelight.analysis.slide_result import bag_for
from slidelight.bags.patient_bag import one_bag
from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import Sample, label_key
from slidelight.core.groups import grouped
from slidelight.core.progress import SILENT, Progress
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.core.text import counted
from slidelight.encoders.encoder import Precision
from slidelight.models.ensemble import answer, score_model
from slidelight.models.model import Model
from slidelight.results.prediction import LEARNT
from slidelight.results.result import Result
from slidelight.running.batch import Outcome
from slidelight.tasks.prediction import Doubt, PatientAnswer, Prediction, Status


@dataclass
class Patients:
    """Keeps what the slides alone said, without their tiles, until the patients' answers are asked for."""

    model: Model
    samples: Sequence[Sample]
    precision: Precision | None = None
    runner: Runner = IN_PROCESS
    _images: dict[Source, Prediction] = field(default_factory=dict)

    def with_covariates(self, outcomes: Iterable[Outcome[Result]]) -> Iterator[Outcome[Result]]:
        """Pass on each outcome of `predict`, with its patient's covariates joined to it."""
        cells = {sample.source: sample.columns for sample in self.samples}
        for outcome in outcomes:
            if (result := outcome.value) is not None:
                self._images[outcome.source] = image = result.without_tiles()
                both = self.model.card.with_covariates(image, cells[outcome.source])
                outcome = (
                    outcome if both is image else replace(outcome, value=replace(result, **both.prediction_fields()))
                )
            yield outcome

    def answers(self, progress: Progress = SILENT) -> list[PatientAnswer]:
        """A slide whose patient is not known stands for one, under its own name."""
        patients = grouped((label_key(one.patient) if one.patient else one.source, one) for one in self.samples)
        return [self.answer(own, progress.part(1, 1)) for own in patients.values()]

    def answer(self, samples: Sequence[Sample], progress: Progress = SILENT) -> PatientAnswer:
        """Answer from one patient's familiar slides: as one bag, if the model learnt so, or else from their answers."""
        card, found = self.model.card, {m.source: self._images[m.source] for m in samples if m.source in self._images}
        used = {source: own for source, own in found.items() if own.status != Status.UNFAMILIAR} or found
        images = list(used.values())
        if len(images) < 2:
            image = images[0] if images else Prediction(Status.FAILED)
        else:
            if card.per_patient:
                image = self.runner.call(one_bag_step, progress, self.model, list(used), self.precision)
            else:
                image = card.task.pooled(images)
            said = (*card.cautions, LEARNT, *([card.clinical.image_alone] if card.clinical else []))
            notes = [note for note in said if any(note in own.notes for own in images)]
            image = replace(image, notes=(*notes, *card.task.notes(image))).doubted(card.verdict.doubt)
            if images[0].status == Status.UNFAMILIAR:
                image = replace(image, status=Status.UNFAMILIAR, prediction=None, doubt=None, notes=images[0].notes)
        if images:
            lacking = len(samples) - len(images)
            said = (f"{counted(lacking, 'slide')} of this patient failed or was unfamiliar, and is not part of this.",)
            image = replace(image, notes=image.notes + said * bool(lacking))
            image = card.with_covariates(image, next((m.columns for m in samples if m.columns), {}))
            if (
                image.is_negative
                and not image.uncertain
                and (lacking or any(own.doubt == Doubt.UNSEEN for own in images))
            ):
                image = image.doubted(Doubt.UNSEEN)
        names = tuple(sample.source.name for sample in samples)
        return PatientAnswer(**image.prediction_fields(), patient=samples[0].patient or names[0], slides=names)


def one_bag_step(
    progress: Progress, model: Model, sources: Sequence[Source], precision: Precision | None
) -> Prediction:
    card, most = model.card, model.card.recipe.most_tiles if model.card.recipe else None
    bags = [bag_for(model, source, precision=precision, progress=progress).sampled(most) for source in sources]
    scores = score_model(model, one_bag(bags))
    return answer(card.task, card.network_kind, scores.logits, scores.members)
