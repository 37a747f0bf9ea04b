"""Cases, for the library and the command line."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from slidelight.api.arguments import RunArguments, StrPath, path_of, sources_of
from slidelight.core.arguments import checked
from slidelight.core.errors import UsageError
from slidelight.core.outputs import Guard
from slidelight.core.progress import Progress
from slidelight.encoders.devices import check_device_name
from slidelight.models.file import load_model
from slidelight.models.model import Model
from slidelight.reviews import case as reviewed
from slidelight.reviews.cases import Findings
from slidelight.reviews.sizes import Bands, Quantity, saved_bands
from slidelight.workflows.case import export_case, read_cases
from slidelight.workflows.export import Analyse, Background
from slidelight.workflows.review import reviewed_result_step


@dataclass(frozen=True)
class Case:
    """The slides of one case, with the reviews that they had when it was read."""

    _case: reviewed.Case
    _analyse: Analyse | None
    _background: Background
    _bands: Bands
    _guard: Guard

    def __repr__(self) -> str:
        return f"<Case {self.name}: {', '.join(self.slides)}>"

    @property
    def name(self) -> str:
        return self._case.name

    @property
    def slides(self) -> list[str]:
        return [slide.name for slide in self._case.slides]

    @property
    def findings(self) -> dict[str, Findings]:
        """Each reviewer's own. They hold no size that the reviewer did not give or confirm."""
        return {reviewer: Findings.by(self._case, reviewer) for reviewer in self._case.reviewers}

    @property
    def model_findings(self) -> Findings | None:
        return Findings.of_model(self._case) if self._background.card else None

    def to_dict(self) -> dict[str, Any]:
        """Return what `slidelight case --json` gives for it."""
        return facts_of(self._case, self._bands, has_model=self._background.card is not None)

    @checked
    def export(self, path: StrPath, *, anonymous: bool = False, overwrite: bool = False) -> Path:
        """Write its report, which is a PDF."""
        guard, out = Guard(self._guard.inputs, overwrite), path_of(path)
        export_case(self._case, out, self._analyse, self._background, self._bands, anonymous=anonymous, guard=guard)
        return out


@checked
def cases(
    slides: StrPath | Iterable[StrPath],
    model: StrPath | Model | None = None,
    *,
    by_folder: bool = False,
    bands: str | Sequence[float] | None = None,
    **run: Unpack[RunArguments],
) -> list[Case]:
    """Group slides into cases as the window does. `bands` are limits in mm or "lymph-nodes", by default the setting."""
    check_device_name(device := run.get("device", "auto"))
    path = None if model is None or isinstance(model, Model) else path_of(model)
    loaded = model if isinstance(model, Model) else load_model(path) if path else None
    card, chosen = loaded.card if loaded else None, bands_of(bands)
    precision = run.get("precision")
    analyse = partial(reviewed_result_step, model=loaded, precision=precision, device=device) if loaded else None
    if not (sources := sources_of(slides, run.get("slide_mpp"), card)):
        raise UsageError("Give at least one slide.")
    found = read_cases(sources, analyse, card, by_folder=by_folder, progress=Progress(run.get("progress")))
    background, guard = Background(card, path.stem if path else ""), Guard.of(path, *(one.path for one in sources))
    return [Case(case, analyse, background, chosen, guard) for case in found]


def bands_of(given: str | Sequence[float] | None) -> Bands:
    return saved_bands() if given is None else Bands.parse(given) if isinstance(given, str) else Bands(tuple(given))


def facts_of(case: reviewed.Case, bands: Bands, *, has_model: bool) -> dict[str, Any]:
    def totals(findings: Findings | None) -> dict[str, Any] | None:
        return asdict(findings) | {"size_band": findings.band(bands)} if findings else None

    def slide_facts(slide: reviewed.CaseSlide) -> dict[str, Any]:
        reviews = {}
        for name in case.reviewers:
            if review := slide.review_by(name):
                sizes = {one.value: slide.value_by(name, one) if case.is_positive(review) else None for one in Quantity}
                reviews[name] = {"label": review.label, **sizes}
        model = slide.prediction and slide.prediction.plain() | asdict(slide.model_sizes)
        known = {"slide": slide.source and slide.name, "tissue_mm2": slide.tissue_mm2, "error": slide.error}
        return known | {"reviewers": reviews, "model": model}

    sign_offs = [
        {name: getattr(review, name) for name in ("reviewer", "decision", "label", "comment", "blinded")}
        | {"time": review.time.isoformat(timespec="seconds"), "changes_since": case.changes_since(review)}
        for review in case.sign_offs.reviews
    ]
    return {
        "case": case.name,
        "sign_offs": sign_offs,
        "disputed": case.is_disputed,
        "reviewers": {name: totals(Findings.by(case, name)) for name in case.reviewers},
        "model": totals(Findings.of_model(case)) if has_model else None,
        "slides": list(map(slide_facts, case.slides)),
    }
