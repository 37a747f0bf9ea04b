import re
from collections import Counter
from functools import partial
from pathlib import Path

from slidelight.api.arguments import sources_of
from slidelight.api.case import bands_of, facts_of
from slidelight.api.labels import samples_of
from slidelight.core.errors import UsageError
from slidelight.core.export_mark import EXPORT
from slidelight.core.files import has_suffix
from slidelight.core.text import counted, listed, printable
from slidelight.models.file import MODEL_SUFFIX, load_model
from slidelight.reviews.case import Case
from slidelight.reviews.cases import Findings
from slidelight.reviews.sizes import Bands
from slidelight.workflows.case import anonymised, export_case, read_cases
from slidelight.workflows.export import Background
from slidelight.workflows.patients import with_patient
from slidelight.workflows.review import reviewed_result_step
from slidelight_app.cli.cohort_options import NO_TABLE, PatientTable
from slidelight_app.cli.options import DEFAULT_READING, Json, Overwrite, Reading
from slidelight_app.cli.output import job, print_json, say, show


def command(
    *inputs: Path,
    out: Path | None = None,
    case: str | None = None,
    by_folder: bool = False,
    bands: str | None = None,
    anonymise: bool = False,
    table: PatientTable = NO_TABLE,
    reading: Reading = DEFAULT_READING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Show each case's findings and sign-offs, and write its report.

    Parameters
    ----------
    inputs
        Slides, or folders to search. Give a model file too, for its estimates and heatmaps.
    out
        A file ending in .pdf for one case, or a folder for a report of each.
    case
        Only the case with this name.
    by_folder
        Each folder is a case. By default, the slides' names tell their cases.
    bands
        Size bands: lymph-nodes, none, or limits in mm such as 0.2,2. By default, the window's setting.
    anonymise
        Replace the names of cases and slides with codes, number the reviewers, and leave out comments.
    """
    models = [path for path in inputs if has_suffix(path, (MODEL_SUFFIX,))]
    if not (paths := [path for path in inputs if path not in models]) or len(models) > 1:
        raise UsageError("Give slides or a folder, and at most one model.")
    model, chosen = load_model(models[0]) if models else None, bands_of(bands)
    card, analyse = model.card if model else None, None
    if model is not None:
        reading.require_agreement(model.card.recipe)
        analyse = partial(reviewed_result_step, model=model, precision=reading.precision, device=reading.device)
    sources = sources_of(paths[0] if len(paths) == 1 else paths, reading.slide_mpp, card)
    guard = reading.guard(overwrite, *models, table.labels, table.slide_table).with_inputs(
        source.path for source in sources
    )
    given = table.given | {"slide_mpp": reading.slide_mpp}
    samples = samples_of(paths[0] if len(paths) == 1 else paths, given, card) if card and table != NO_TABLE else []
    is_one_file = out is not None and has_suffix(out, (".pdf",))
    if out is not None and is_one_file:
        guard.check_ahead([out], EXPORT)
    elif out is not None and out.suffix[1:].isalpha() and not out.is_dir():
        raise UsageError(f"{out}: give a name that ends in .pdf, or a folder.")
    with job(reading) as (worker, progress):
        found = read_cases(
            sources,
            analyse,
            card,
            by_folder=by_folder,
            name=case,
            check=partial(_require_one, out) if is_one_file else None,
            runner=worker,
            progress=progress.part(0, 0.7 if out else 1),
        )
        if model is not None:
            found = [with_patient(one, model, samples, precision=reading.precision, runner=worker) for one in found]
        shown = list(map(anonymised, found)) if anonymise else found
        files = [None] * len(found) if out is None else [out] if is_one_file else _files(out, shown)
        guard.check_ahead(filter(None, files), EXPORT)
        background = Background(card, models[0].stem if models else "")
        for number, (one, file) in enumerate(zip(found, files, strict=True)):
            if file is not None:
                part = progress.part(0.7 + 0.3 * number / len(found), 0.7 + 0.3 * (number + 1) / len(found), file.name)
                export_case(
                    one,
                    file,
                    analyse,
                    background,
                    chosen,
                    anonymous=anonymise,
                    guard=guard,
                    runner=worker,
                    progress=part,
                )
    failed = [f"{slide.name}: {slide.error}" for one in found for slide in one.slides if slide.error]
    for message in failed:
        say(printable(message))
    if json:
        facts = (facts_of(one, chosen, has_model=bool(model)) for one in shown)
        print_json({"cases": [one | {"out": file} for one, file in zip(facts, files, strict=True)]})
    else:
        texts = (_text(one, file, chosen, has_model=bool(model)) for one, file in zip(shown, files, strict=True))
        show(printable("\n\n".join(texts)))
    return int(bool(failed))


def _require_one(out: Path | None, names: list[str]) -> None:
    if len(names) > 1:
        raise UsageError(
            f"These slides are {len(names):,} cases ({listed(names)}), and {out} can hold one. Choose it with --case, "
            "give a folder as --out, or add --by-folder if each folder is one case."
        )


def _files(folder: Path, cases: list[Case]) -> list[Path]:
    """A case's name may hold what no file's name can, and two folders may have one name."""
    files, taken = [], Counter[str]()
    for case in cases:
        name = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "-", case.name).lstrip(".") or "case"
        taken[name.casefold()] += 1
        files.append(folder / f"{name}{f' ({count})' if (count := taken[name.casefold()]) > 1 else ''}.pdf")
    return files


def _text(case: Case, file: Path | None, bands: Bands, *, has_model: bool) -> str:
    lines = [f"{case.name}: {counted(len(case.slides), 'slide')}"]
    for review in case.sign_offs.reviews:
        changes = case.changes_since(review)
        lines.append(" ".join([f"  Sign-off by {review.said}.", *["Since then:"] * bool(changes), *changes]))
    lines += [f"  {case.settlement}"] * bool(case.settlement) + ["  The reviewers disagree."] * case.is_disputed
    readers = [(name, Findings.by(case, name)) for name in case.reviewers]
    readers += [("Model's estimates", totals)] if has_model and (totals := Findings.of_model(case)) else []
    for name, findings in readers:
        lines += [f"  {name}", *(f"    {key:<17}{text}" for key, text in findings.lines(bands).items())]
    return "\n".join(
        [*lines, *["  Nobody has signed it off."] * (not case.sign_offs.signed), *[f"  {file}"] * bool(file)]
    )
