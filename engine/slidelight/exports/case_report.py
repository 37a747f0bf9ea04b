"""The PDF of one case: its sign-offs, the reviewers' findings, the model's, and each slide."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

from slidelight.core.geometry import Region
from slidelight.core.text import counted
from slidelight.exports.captions import legend, notice, scale_bar
from slidelight.exports.drawn_marks import draw_marks
from slidelight.exports.export_input import ExportInput
from slidelight.exports.model_report import describe_model
from slidelight.exports.own_work import View
from slidelight.exports.page import BODY, FAINT, LABEL, POINTS_PER_INCH, RULE, WARNING, Type, typesetting
from slidelight.exports.rendering import Scene
from slidelight.exports.report import DPI, LEFT, NAME_COLUMN, WIDTH, Report
from slidelight.models.meaning import meaning_of, question_text
from slidelight.models.model import ModelCard
from slidelight.results.heatmap import Heatmap
from slidelight.results.overlay import Overlay
from slidelight.reviews.case import Case, CaseSlide
from slidelight.reviews.cases import Findings, model_sizes_text, sizes_by
from slidelight.reviews.marks import Mark
from slidelight.reviews.reporting import WITHHELD
from slidelight.reviews.review import Review
from slidelight.reviews.sizes import Bands

PICTURE_WIDTH, PICTURE_HEIGHT, GAP = 148, 100, 6
TEXT_X = 2 * (PICTURE_WIDTH + GAP) + GAP
BOLD = Type(8.5, bold=True)
BLINDED = "Left out, because the reviewer is blinded to it"
SIZES_KEY = (
    "A size is a deposit's greatest dimension. Each was measured or entered by the reviewer, or is the model's "
    "estimate as they confirmed it. Tissue involved is a share of all the case's tissue, by area."
)


@dataclass(frozen=True)
class SlidePicture:
    area: Region
    mpp: float | None
    marks: tuple[Mark, ...]
    plain: Image.Image | None
    blend: Image.Image | None = None
    key: tuple[Heatmap, Overlay] | None = None

    @classmethod
    def of(cls, subject: ExportInput) -> "SlidePicture":
        area, result = subject.area(None), subject.analysis
        size = area.fitted(max(area.width, area.height) * _scale(area) * DPI / POINTS_PER_INCH)
        plain = Scene(subject.tissue, None, Overlay()).picture(area, size) if subject.tissue else None
        if result is None:
            return cls(area, subject.mpp, subject.marks, plain)
        heatmap, overlay = subject.heatmap(Overlay()), Overlay().for_result(result)
        blend = Scene(subject.tissue, heatmap, overlay).picture(area, size)
        return cls(area, subject.mpp, subject.marks, plain, blend, (_for_key(heatmap), overlay))


def _for_key(heatmap: Heatmap) -> Heatmap:
    """Let go of the result, which the regions are found in."""
    return replace(heatmap, regions=None, halves=tuple(map(_for_key, heatmap.halves)))


def write_case_report(
    case: Case,
    pictures: Mapping[int, SlidePicture],
    model: tuple[ModelCard, str | None, str] | None,
    bands: Bands,
    path: Path,
) -> None:
    """`pictures` are by the slides' places in the case. `model` is its card, identity and name."""
    with typesetting():
        report = Report("Case report", case.name)
        _sign_offs(report, case)
        for reviewer in case.reviewers:
            report.section(
                f"Findings of {reviewer}" + ", after consensus" * bool(case.settled_slides), 4 * BODY.leading
            )
            report.fields(Findings.by(case, reviewer).lines(bands))
        if case.reviewers and case.has_sizes:
            report.y += 4
            report.paragraph(SIZES_KEY + _bands_key(bands), FAINT)
        if model is not None:
            report.section("The model's estimates", 4 * BODY.leading)
            findings = Findings.of_model(case)
            report.fields(findings.lines(bands)) if findings else report.paragraph(f"{BLINDED}.")
            _meaning(report, model[0], case)
        keys = sorted((one.key for one in pictures.values() if one.key), key=lambda key: key[0].unseen is not None)
        report.section(counted(len(case.slides), "slide"), PICTURE_HEIGHT + 40 + 50 * bool(keys))
        for heatmap, overlay in {key[0].title: key for key in keys}.values():
            report.y = legend(report.page, LEFT + PICTURE_WIDTH + GAP, report.y, heatmap, overlay) + 2
        for number, slide in enumerate(case.slides):
            _slide(report, case, slide, pictures.get(number), bands, has_model=model is not None)
        _history(report, case)
        if model is not None and (identity := model[1]):
            report.section("Model", 120)
            describe_model(report, model[0], identity, model[2])
        report.save(path)


def _meaning(report: Report, card: ModelCard, case: Case) -> None:
    """Explain the patient's answer, or that of their only slide, whose notes stand beside its picture."""
    if (answer := case.slides[0].prediction if len(case.slides) == 1 else case.patient_answer) is None:
        return
    fields = {"It predicts": question_text(card, answer), "What that means": meaning_of(card, answer)}
    report.fields({name: text for name, text in fields.items() if text})
    _warn(report, list(answer.notes) if case.patient_answer else [])


def _bands_key(bands: Bands) -> str:
    return f" The size bands are: {'; '.join(bands.names)}." if bands.limits_mm else ""


def _when(review: Review) -> str:
    return f"{review.time.astimezone():%Y-%m-%d %H:%M %Z}"


def _warn(report: Report, sentences: list[str]) -> None:
    for sentence in sentences:
        report.room(WARNING.leading * len(WARNING.wrapped(sentence, WIDTH - 12)) + 12)
        report.y = notice(report.page, LEFT, report.y, WIDTH, [sentence])


def _sign_offs(report: Report, case: Case) -> None:
    report.section("Sign-off of the case")
    if case.is_withheld:
        _warn(report, ["The reviewer has not signed this case off."] * (not case.sign_offs.signed) + [WITHHELD])
    elif not case.sign_offs.signed:
        _warn(report, ["Nobody has signed this case off."])
    if case.settlement:
        report.paragraph(case.settlement, BOLD)
        report.y += 4
    if case.is_disputed:
        _warn(report, [f"The reviewers disagree ({case.sign_offs.answers})."])
    if disputed := [slide.name for slide in case.slides if slide.sign_offs.is_disputed]:
        _warn(report, [f"The reviewers disagree on {', '.join(disputed)}."])
    for review in case.sign_offs.reviews:
        said = f"{review.answer.capitalize() if review.label is None else review.label}"
        report.row([review.reviewer, said], [NAME_COLUMN, WIDTH - NAME_COLUMN], [BOLD, BOLD])
        fields = {"Time": _when(review) + ", after a blinded read" * review.blinded, "Comment": review.comment}
        report.fields({name: value for name, value in fields.items() if value})
        if (changes := case.changes_since(review)) and not case.is_overruled(review):
            _warn(report, [" ".join(["The case has changed since this sign-off.", *changes])])
        report.y += 3


def _scale(area: Region) -> float:
    return min(PICTURE_WIDTH / area.width, PICTURE_HEIGHT / area.height)


def _slide_lines(case: Case, slide: CaseSlide, bands: Bands, *, has_model: bool) -> list[tuple[str, Type]]:
    lines = []
    for review in slide.sign_offs.reviews:
        lines.append((review.said + " (blinded)" * review.blinded, BOLD))
        sizes = [] if review.is_consensus else sizes_by(case, slide, review.reviewer, bands)
        lines += [(text, BODY) for text in (*sizes, review.comment and f"“{review.comment}”") if text]
    lines = lines or [("Not reviewed", BOLD)]
    if slide.source is None:
        return [*lines, ("It belongs to the case, and its file was not given.", LABEL)]
    if has_model or slide.error:
        said = slide.prediction.summary if slide.prediction else BLINDED if slide.is_hidden else "Not analysed"
        lines += [(" ", Type(3)), (slide.error or f"Model: {said}", LABEL)]
        lines += [(text, LABEL) for text in model_sizes_text(slide, bands)]
        lines += [(note, WARNING) for note in (slide.prediction.notes if slide.prediction else ())]
    return lines


def _slide(
    report: Report, case: Case, slide: CaseSlide, picture: SlidePicture | None, bands: Bands, *, has_model: bool
) -> None:
    """Show the slide with the reviewers' outlines, then the heatmap, and beside them who found what."""
    height = picture.area.height * _scale(picture.area) if picture else 0
    report.room(max(height + 14, 4 * BODY.leading) + 15)
    report.paragraph(slide.name, Type(9.5, bold=True))
    page, top = report.page, report.y + 2
    if picture is not None:
        scale = _scale(picture.area)
        for number, image in enumerate(filter(None, (picture.plain, picture.blend))):
            place = Region(LEFT + number * (PICTURE_WIDTH + GAP), top, picture.area.width * scale, height)
            page.image(place, image)
            draw_marks(page, place, View(picture.area), () if number else picture.marks, picture.mpp)
        height = scale_bar(page, LEFT, top + height + 2, picture.mpp and picture.mpp / scale, 60) - top
    else:
        page.line(LEFT, top, "No picture", FAINT)
    x = TEXT_X if has_model else TEXT_X - PICTURE_WIDTH - GAP
    for text, type in _slide_lines(case, slide, bands, has_model=has_model):
        report.row(["", text], [x, WIDTH - x + 8], [type, type], gap=0)
    report.y = (max(report.y, top + height) if report.page is page else report.y) + 3
    report.page.box(Region(LEFT, report.y, WIDTH, 0.3), RULE)
    report.y += 6


def _history(report: Report, case: Case) -> None:
    """The history adds nothing where each reviewer signed once."""
    if len(case.entries) > len(case.sign_offs.reviews):
        report.section("History of the sign-off")
        for entry in case.entries:
            report.fields({_when(entry.review): f"{entry.review.reviewer}: {entry.text}"})
