"""From each slide's result to the answers that use a table's covariates, and to each patient's answer."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from slidelight.analysis.slide_result import bag_for
from slidelight.bags.inputs import input_fingerprint
from slidelight.bags.patient_bag import one_bag
from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import Sample, label_key
from slidelight.cohorts.labelling import Labelling, patients_of
from slidelight.core.errors import Cancelled, FileError
from slidelight.core.groups import grouped
from slidelight.core.progress import SILENT, Progress, Update
from slidelight.core.runner import IN_PROCESS, Runner
from slidelight.core.text import counted, listed
from slidelight.encoders.encoder import Precision
from slidelight.models.compatibility import require_covariates
from slidelight.models.ensemble import answer, score_model
from slidelight.models.model import Model, ModelCard
from slidelight.results.prediction import LEARNT
from slidelight.results.result import Result
from slidelight.reviews.case import Case
from slidelight.running.batch import Outcome
from slidelight.tasks.prediction import Doubt, PatientAnswer, Prediction, Status
from slidelight.workflows.review import marks_of


@dataclass
class Patients:
    """Keeps what the slides alone said, without their tiles, until the patients' answers are asked for."""

    model: Model
    samples: Sequence[Sample]
    precision: Precision | None = None
    runner: Runner = IN_PROCESS
    images: dict[Source, Prediction] = field(default_factory=dict)
    within_outlines: bool = False
    """The reviewers' outlines limit each slide, as they did its own answer."""

    def with_covariates(self, outcomes: Iterable[Outcome[Result]]) -> Iterator[Outcome[Result]]:
        """Pass on each outcome of `predict`, with its patient's covariates joined to it."""
        cells = {sample.source: sample.columns for sample in self.samples}
        for outcome in outcomes:
            if (result := outcome.value) is not None:
                self.images[outcome.source] = image = result.without_tiles()
                both = self.model.card.with_covariates(image, cells[outcome.source])
                outcome = outcome if both is image else replace(outcome, value=result.answering(both))
            yield outcome

    def answers(self, progress: Progress = SILENT) -> list[PatientAnswer]:
        """A slide whose patient is not known stands for one, under its own name."""
        patients = grouped((label_key(one.patient) if one.patient else one.source, one) for one in self.samples)
        return [self.answer(own, progress.part(1, 1)) for own in patients.values()]

    def answer(self, samples: Sequence[Sample], progress: Progress = SILENT) -> PatientAnswer:
        """Answer from one patient's familiar slides: as one bag, if the model learnt so, or else from their answers."""
        card, found = self.model.card, {m.source: self.images[m.source] for m in samples if m.source in self.images}
        used = {source: own for source, own in found.items() if own.status != Status.UNFAMILIAR} or found
        images = list(used.values())
        if len(images) < 2:
            image = images[0] if images else Prediction(Status.FAILED)
        else:
            if card.per_patient:
                image = self.runner.call(
                    one_bag_step, progress, self.model, list(used), self.precision, self.within_outlines
                )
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
            image = card.with_covariates(image, next((m.columns for m in samples if any(m.columns.values())), {}))
            if (
                image.is_negative
                and not image.uncertain
                and (lacking or any(own.doubt == Doubt.UNSEEN for own in images))
            ):
                image = image.doubted(Doubt.UNSEEN)
        names = tuple(sample.source.name for sample in samples)
        return PatientAnswer(**image.prediction_fields(), patient=samples[0].patient or names[0], slides=names)


def reviewed_answer(
    model: Model,
    samples: Sequence[Sample],
    images: Mapping[Source, Prediction],
    *,
    precision: Precision | None = None,
    may_embed: bool = True,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> PatientAnswer:
    """Answer for one patient as the window shows their slides. Unless it `may_embed`, having to cancels it."""

    def give_up(_: Update) -> None:
        raise Cancelled  # Only embedding reports progress.

    patients = Patients(model, samples, precision, runner, dict(images), within_outlines=True)
    return patients.answer(samples, progress if may_embed else Progress(give_up))


def with_patient(
    case: Case,
    model: Model,
    samples: Sequence[Sample] = (),
    *,
    precision: Precision | None = None,
    runner: Runner = IN_PROCESS,
    progress: Progress = SILENT,
) -> Case:
    """Join the `samples`' covariates to a case's slides. If these are all of one patient's, add that one's answer."""
    known = {one.source.path: one for one in samples}
    own = {
        one.source: replace(known.get(one.source.path) or Sample(one.source, ""), source=one.source)
        for one in case.slides
        if one.source
    }
    images = {one.source: one.prediction for one in case.slides if one.source and one.prediction}
    joined = {source: model.card.with_covariates(image, own[source].columns) for source, image in images.items()}
    slides = tuple(replace(one, prediction=joined.get(one.source)) if one.source else one for one in case.slides)
    is_whole = len(slides) > 1 and all(
        one.source and (one.prediction or one.error) and not one.is_hidden for one in slides
    )
    is_one_patient = len({label_key(one.patient) for one in own.values() if one.patient}) < 2
    answer = None
    if model.card.answers_for_patients and images and is_whole and is_one_patient:
        answer = reviewed_answer(
            model, list(own.values()), images, precision=precision, runner=runner, progress=progress
        )
    return replace(case, slides=slides, patient_answer=answer)


def table_step(_: Progress, sources: Sequence[Source], table: Path, card: ModelCard | None) -> list[Sample]:
    """Return the slides with the patients and the cells that a table gives them."""
    root = Path(os.path.commonpath([source.path.parent for source in sources]))
    samples = patients_of(root, list(sources), Labelling(table))
    if card and card.clinical:
        require_covariates(card, samples, table)
        if not any(own.encoded(one.columns) for own in card.clinical.covariates for one in samples):
            raise FileError(table, f"it has no values of {listed(card.clinical.names)} for these slides.")
    return samples


def one_bag_step(
    progress: Progress, model: Model, sources: Sequence[Source], precision: Precision | None, is_outlined: bool
) -> Prediction:
    from slidelight.analysis.corrections import within_outlines

    card, most, bags = model.card, model.card.recipe.most_tiles if model.card.recipe else None, []
    for source in sources:
        marks = (marks_of(input_fingerprint(source)) if is_outlined else None) or ()
        whole = bag_for(model, source, marks=marks, precision=precision, progress=progress)
        bags.append(within_outlines(whole, marks, source.path).sampled(most))
    scores = score_model(model, one_bag(bags))
    return answer(card.task, card.network_kind, scores.logits, scores.members)
