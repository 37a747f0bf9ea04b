"""The flow of slides and patients from those that were found to those that were measured. The counts add up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from slidelight.cohorts.cohort import label_key
from slidelight.core.text import counted
from slidelight.tasks.prediction import Status
from slidelight.training.study import UNLISTED, UNUSABLE, Member, Study

REASONS: dict[str, str] = {
    UNLISTED: "No row in the table",
    "no_label": "No label",
    "normal_tissue": "Normal tissue, with only the patient’s label",
    "by_hand": "Left out by the user",
    UNUSABLE: "Could not be read or analysed",
    Status.DUPLICATE: "A copy of another slide",
    Status.TRAINED_ON: "The model trained on the slide or its patient",
    Status.UNFAMILIAR: "Unlike the training slides, so given no prediction",
}


@dataclass(frozen=True)
class Step:
    title: str
    slides: int
    patients: int
    """A patient leaves with their last slide."""
    without_patient: int
    """How many of the slides have no known patient."""
    leaves: bool = False

    @property
    def size(self) -> str:
        slides = counted(self.slides, "slide")
        if self.without_patient == self.slides:
            return slides
        unknown = f"\n({counted(self.without_patient, 'slide')} of no known patient)" * bool(self.without_patient)
        return f"{slides}, {counted(self.patients, 'patient')}{unknown}"


def reason_for(cause: str) -> str:
    return REASONS.get(cause) or cause.replace("_", " ").capitalize()


def flow_of(study: Study) -> Iterator[Step]:
    staying = list(study.members)
    yield Step("Found", *_sizes(staying))
    for cause in dict.fromkeys(own for member in study.members if (own := member.left_out)):
        before, staying = staying, [member for member in staying if member.left_out != cause]
        yield _leaving(reason_for(cause), before, staying)
    names = {slide.name for slide in study.scored[0]}
    if len(measured := [member for member in staying if member.name in names]) < len(staying):
        yield Step("Usable", *_sizes(staying))
        yield _leaving("Used only to develop the model", staying, measured)
    in_folds = any(fold for member in measured for fold in member.folds)
    yield Step("Cross-validated" if in_folds else "Tested", *_sizes(measured))


def _leaving(title: str, before: Sequence[Member], after: Sequence[Member]) -> Step:
    slides, patients, unknown = (was - now for was, now in zip(_sizes(before), _sizes(after), strict=True))
    return Step(title, slides, patients, unknown, leaves=True)


def _sizes(members: Sequence[Member]) -> tuple[int, int, int]:
    patients = [label_key(member.patient) for member in members if member.patient]
    return len(members), len(set(patients)), len(members) - len(patients)
