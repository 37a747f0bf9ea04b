"""Agreement as tables of text, for the window and the terminal, and as JSON."""

from collections import Counter
from collections.abc import Mapping
from datetime import date

from slidelight.core.text import counted
from slidelight.reviews.agreement.kappa import Concordance
from slidelight.reviews.agreement.measuring import Agreement, ModelAgreement, ModelReads, Period, QuestionAgreement
from slidelight.reviews.question import Question
from slidelight.reviews.sign_offs import SignOffs

FIGURES = ("Agreed (95% interval)", "Kappa (95% interval)")
PAIR_HEADER = ("Reviewers", "Reads", *FIGURES)
MODEL_HEADER = ("Model", "Reads", *FIGURES, "No call")
DISAGREEMENT_HEADER = ("Slide", "Reads", "Consensus")


def question_title(question: Question) -> str:
    return str(question) or "No class given"


def period_title(first_day: date, period: Period) -> str:
    return f"{first_day:%b %Y}" if period == "month" else f"{first_day.day} {first_day:%b %Y}"


def slide_title(fingerprint: str, names: Mapping[str, str]) -> str:
    """Reviews hold no names, so a slide that is not at hand has only its fingerprint."""
    return names.get(fingerprint) or f"Slide {fingerprint[:8]}"


def model_titles(measured: QuestionAgreement) -> dict[str, str]:
    """Return each model's name, by identity. Models that were saved under one name are told apart."""
    uses = Counter(model.name for model in measured.models)
    return {one.identity: one.name + f" ({one.identity[:6]})" * (uses[one.name] > 1) for one in measured.models}


def read_texts(sign_offs: SignOffs) -> list[str]:
    return [
        review.said + " (blinded)" * review.blinded for review in sorted(sign_offs.reads, key=lambda one: one.reviewer)
    ]


def disagreement_row(title: str, sign_offs: SignOffs) -> list[str]:
    earlier = " and ".join(review.answer for review in sign_offs.reviews if review.is_consensus)
    state = f"Disputed again (was {earlier})" if earlier else "None yet"
    return [title, "; ".join(read_texts(sign_offs)), sign_offs.consensus.answer if sign_offs.consensus else state]


def pair_rows(measured: QuestionAgreement) -> list[list[str]]:
    return [
        [" and ".join(pair.reviewers), kind, one.share_text, one.kappa_text]
        for pair in measured.pairs
        for kind, one in _parts(pair.overall, pair.by_blinding).items()
    ]


def model_rows(measured: QuestionAgreement) -> list[list[str]]:
    titles, rows = model_titles(measured), []
    for model in measured.models:
        kinds = {kind.capitalize(): one for kind, one in model.by_blinding.items() if _has_reads(one)}
        shown = kinds if list(kinds.values()) == [model.overall] else {"All": model.overall} | kinds
        rows += [_model_row(titles[model.identity], kind, one) for kind, one in shown.items()]
    return rows


def period_rows(model: ModelAgreement, period: Period) -> list[list[str]]:
    found = sorted((day, kind) for kind, days in model.over_time.items() for day in days)
    return [_model_row(period_title(day, period), kind.capitalize(), model.over_time[kind][day]) for day, kind in found]


def drift_warnings(measured: QuestionAgreement, period: Period) -> list[str]:
    titles = model_titles(measured)
    return [
        f"The model “{titles[model.identity]}” agreed with {kind} reads clearly less in its latest "
        f"{period} than before."
        for model in measured.models
        for kind in model.fallen
    ]


def uncompared_text(measured: QuestionAgreement) -> str:
    return f"No model’s call is known for {counted(measured.uncompared, 'blinded read')}."


def plain_agreement(agreement: Agreement, names: Mapping[str, str]) -> dict[str, object]:
    return {"period": agreement.period, "questions": [_plain_question(one, names) for one in agreement.questions]}


def _parts(overall: Concordance, parts: Mapping[str, Concordance]) -> dict[str, Concordance]:
    """The whole gets a row only where it is not the same as its only part."""
    named = {kind.replace("_", " ").capitalize(): one for kind, one in parts.items() if one.count}
    return named if list(named.values()) == [overall] else {"All": overall} | named


def _has_reads(reads: ModelReads) -> bool:
    return bool(reads.concordance.count or reads.no_call)


def _model_row(title: str, kind: str, reads: ModelReads) -> list[str]:
    return [title, kind, reads.concordance.share_text, reads.concordance.kappa_text, f"{reads.no_call:,}"]


def _plain_reads(reads: ModelReads) -> dict[str, object]:
    return reads.concordance.plain() | {"no_call": reads.no_call}


def _plain_model(model: ModelAgreement) -> dict[str, object]:
    periods = sorted((day, kind) for kind, days in model.over_time.items() for day in days)
    return {
        "model": model.name,
        "identity": model.identity,
        **_plain_reads(model.overall),
        **{kind: _plain_reads(one) for kind, one in model.by_blinding.items()},
        "over_time": [
            {"start": day.isoformat(), "reads": kind} | _plain_reads(model.over_time[kind][day])
            for day, kind in periods
        ],
        "fallen": list(model.fallen),
    }


def _plain_question(measured: QuestionAgreement, names: Mapping[str, str]) -> dict[str, object]:
    return {
        "target": measured.question.target or None,
        "classes": list(measured.question.classes),
        "slides": measured.slides,
        "reviewers": [
            {"reviewers": list(pair.reviewers)}
            | pair.overall.plain()
            | {kind: one.plain() for kind, one in pair.by_blinding.items()}
            for pair in measured.pairs
        ],
        "models": list(map(_plain_model, measured.models)),
        "blinded_reads_without_model": measured.uncompared,
        "disagreements": [
            {
                "slide": names.get(slide),
                "fingerprint": slide,
                "reads": [
                    {"reviewer": one.reviewer, "answer": one.answer, "blinded": one.blinded} for one in its.reads
                ],
                "consensus": its.consensus and its.consensus.answer,
            }
            for slide, its in measured.disagreements.items()
        ],
    }
