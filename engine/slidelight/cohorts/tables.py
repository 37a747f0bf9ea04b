"""The labels that a table gives to the inputs that it names."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slidelight.bags.sources import Source
from slidelight.cohorts.cases import is_normal_tissue
from slidelight.cohorts.cohort import Columns, Sample, identified, label_key, named_cases
from slidelight.cohorts.columns import NO_COLUMN, AmbiguousTableError, TableLayout, find_layout
from slidelight.cohorts.downloads import plain_rows
from slidelight.cohorts.headings import ROLES, rank_of
from slidelight.cohorts.matching import Matcher, form_of, has_extension, is_sample, repeats_name
from slidelight.cohorts.missing import is_missing, known
from slidelight.cohorts.outcomes import Outcomes
from slidelight.cohorts.pairs import HeadedTable, joined
from slidelight.cohorts.problems import Problem, Severity
from slidelight.cohorts.sheets import NOT_UNICODE, UNDECODABLE, Cells, TableRow, read_sheets, require_named_values
from slidelight.cohorts.splits import SPLIT_NAMES
from slidelight.cohorts.table_warnings import doubts, lost_zeros, unmatched
from slidelight.core.errors import CohortError, FileError, UsageError
from slidelight.core.text import listed

if TYPE_CHECKING:
    from slidelight.cohorts.labelling import Labelling


@dataclass(frozen=True)
class TableLabels:
    samples: list[Sample]
    """In the order of the inputs, whatever the order of the rows. A label may be empty, or stand for none."""
    normal_tissue: list[Sample]
    """Slides that have only their patient's label, which is that of a tumour that they do not show."""
    problems: list[Problem]
    columns: Columns
    per_patient: bool
    """The table's rows are patients."""
    event_values: tuple[str, ...]
    unlisted: tuple[str, ...]
    absent: tuple[str, ...]


def read_labels(root: Path, sources: list[Source], labelling: "Labelling") -> TableLabels:
    """Label the `sources` found at `root`. A table of slides names those of the patients in the table of labels."""
    table, slide_table, columns, task = labelling.table, labelling.slide_table, labelling.columns, labelling.task_name
    assert table is not None
    sheet, merged, from_names = labelling.sheet, labelling.merges, labelling.patients_from_names
    matcher = Matcher(root, sources)
    rows, given, slide_columns = plain_rows(_sheet(table, read_sheets(table), sheet, matcher)), dict(columns), None
    if slide_table is not None:
        patients, slides = HeadedTable.of(table, rows), HeadedTable.read(slide_table)
        if patients.has("slide") and not slides.has("slide"):
            patients, slides = slides, patients
        rows, heading = joined(patients, slides, columns.get("patient"))
        given["patient"] = NO_COLUMN if columns.get("patient") == NO_COLUMN else heading
        slide_columns = len(slides.header.cells)
    if (layout := find_layout(table, rows, matcher, given, merged, task, labelling.usual_columns)) is None:
        raise _nothing_matches(slide_table or table, root, rows, sources)
    found = _Matches(table, layout, matcher)
    if not found.rows and not found.vague:
        raise _nothing_matches(slide_table or table, root, [TableRow(0, found.absent)], sources)
    outcomes = Outcomes(table, layout, list(found.used))
    if task == "survival":
        outcomes.read_survival(labelling.event_values, labelling.usual)
    elif task == "regression":
        outcomes.read_numbers()
    elif task == "ordinal":
        outcomes.read_grades((*merged, *labelling.order))
    by_slide = [
        [replace(sample, label=outcomes.labels.get(row, sample.label)) for row, sample in found.rows[source]]
        for source in sources
        if source in found.rows
    ]
    samples, problems = _reconciled(table, by_slide)
    if found.vague:
        names = listed(found.vague)
        message = f"{table.name}: more than one file has the name {names}. Give each one's folder in the table."
        problems.append(Problem(Severity.FATAL, message))
    samples = _with_patients(samples, layout, is_chosen="patient" in given, from_names=from_names)
    of_patients = (
        found.rows if slide_columns and layout.positions.get("label", 0) >= slide_columns else found.by_patient
    )
    labelled = (sample for sample in samples if sample.source in of_patients and not is_missing(sample.label))
    normal = {sample.source: sample for sample in labelled if is_normal_tissue(sample.source.name)}
    samples = [sample for sample in samples if sample.source not in normal]
    unlisted = [source.name for source in sources if source not in found.named]
    problems += unmatched(slide_table or table, found.absent, unlisted)
    problems += outcomes.problems
    problems += doubts(layout, identified(samples, patients_from_names=from_names)) if task else ()
    return TableLabels(
        samples,
        list(normal.values()),
        problems,
        layout.columns,
        bool(of_patients),
        outcomes.event_values,
        tuple(unlisted),
        tuple(found.absent),
    )


class _Matches:
    """The rows that speak of each input. Its own rows outrank its patient's."""

    def __init__(self, table: Path, layout: TableLayout, matcher: Matcher) -> None:
        own: dict[Source, list[tuple[TableRow, Sample]]] = {}
        shared: dict[Source, list[tuple[TableRow, Sample]]] = {}
        absent: dict[str, None] = {}
        self.named: set[Source] = set()
        self.vague: list[str] = []
        for row, (cell, label, patient, site, split) in _records(table, layout, matcher):
            found, of_patient = matcher.slides(cell, label), layout.by_id.get(cell, [])
            self.named.update(found, (s for s in matcher.namesakes(cell) if form_of(s) != form_of(found[0])))
            if len(found) > 1:
                self.vague.append(f"{cell} (which could be {listed(source.name for source in found)})")
                continue
            if not found and (is_sample(cell) or not of_patient):
                of_patient = matcher.of_patient(cell)
            self.named.update(of_patient)
            if not found and not of_patient and not is_missing(label):
                absent[cell] = None
            part = known(SPLIT_NAMES.get(label_key(split), label_key(split)))
            for source in {*found, *matcher.one_form_each(of_patient)}:
                rows = own if source in found or is_sample(cell) else shared
                sample = Sample(source, label, known(patient), known(site), part, columns=Cells(row, layout.titles))
                rows.setdefault(source, []).append((row, sample))
        self.rows, self.by_patient, self.absent = shared | own, shared.keys() - own.keys(), list(absent)
        self.used = sorted({row for rows in self.rows.values() for row, _ in rows}, key=lambda row: row.number)


def _with_patients(samples: list[Sample], layout: TableLayout, *, is_chosen: bool, from_names: bool) -> list[Sample]:
    """Set aside a patient column that only repeats the file names. With none, ids that slides share are patients."""
    if "patient" not in layout.positions:
        ids = {source: cell for cell, slides in layout.by_id.items() for source in slides}
        if max(Counter(ids[m.source] for m in samples if m.source in ids).values(), default=0) < 2:
            return samples
        cases = named_cases(samples, wanted=from_names)
        return [m if case else replace(m, patient=ids.get(m.source)) for m, case in zip(samples, cases, strict=True)]
    given = [(sample.patient, sample.source) for sample in samples if sample.patient]
    if len({patient for patient, _ in given}) < len(given) or not all(repeats_name(*pair) for pair in given):
        return samples
    # A table with no column of slides, for files that are named after their patients, does mean patients.
    is_key = layout.positions["patient"] == layout.positions["slide"]
    lists_patients = is_key and rank_of("patient", layout.columns.chosen["patient"]) == 0
    is_meant = is_chosen or (lists_patients and not any(has_extension(patient) for patient, _ in given))
    cases = named_cases(samples, wanted=from_names)
    return [m if is_meant and not case else replace(m, patient=None) for m, case in zip(samples, cases, strict=True)]


def _sheet(table: Path, sheets: dict[str, list[TableRow]], wanted: str | None, matcher: Matcher) -> list[TableRow]:
    if wanted is not None:
        for name, rows in sheets.items():
            if label_key(name) == label_key(wanted) and rows:
                return rows
        raise UsageError(
            f'{table}: it has no sheet "{wanted}" with rows. Its sheets are {listed(sheets) or "unnamed"}.'
        )
    listing = [name for name, rows in sheets.items() if any(any(map(matcher.knows, row.cells)) for row in rows)]
    if len(listing) > 1:
        raise AmbiguousTableError(f"{table}: more than one sheet lists slides: {listed(listing)}.", "sheet", listing)
    return sheets[listing[0]] if listing else max(sheets.values(), key=len)


def _nothing_matches(table: Path, root: Path, rows: list[TableRow], sources: list[Source]) -> CohortError:
    cells = list(dict.fromkeys(cell for row in rows[:1000] for cell in row.cells if cell))
    names = [source.name for source in sources]
    garbled = next((f' "{cell}" {NOT_UNICODE}' for cell in cells if UNDECODABLE in cell), "")
    return CohortError(
        f"{table}: none of its rows names a slide in {root}. The table has {listed(cell[:60] for cell in cells)}, and "
        f"the slides are called {listed(names)}.{lost_zeros(cells, names)}{garbled} If it lists patients whose "
        "ids are not in those names, add a second table with each slide's patient."
    )


def _records(table: Path, layout: TableLayout, matcher: Matcher) -> Iterator[tuple[TableRow, list[str]]]:
    """Yield each row with its slide, label, patient, site and split."""
    for row in layout.rows:
        record = [row[layout.positions.get(role)] for role in ROLES]
        if layout.header and (record[0] in layout.by_id or any(map(matcher.knows, row.cells))):
            require_named_values(table, layout.header, row)
        if garbled := [cell for cell in record if UNDECODABLE in cell]:
            raise FileError(table, f'"{garbled[0]}" in row {row.number:,} {NOT_UNICODE}')
        if record[0]:
            yield row, record


def _reconciled(table: Path, rows_by_slide: list[list[Sample]]) -> tuple[list[Sample], list[Problem]]:
    """Make one sample of each slide's rows, unless they contradict one another."""
    samples = []
    conflicts: dict[str, dict[str, str]] = {}
    sites: dict[str, str] = {}
    for rows in rows_by_slide:
        name = rows[0].source.name
        facts: dict[str, Any] = {}
        for role in ROLES[1:]:
            values = {label_key(value): value for row in rows if (value := getattr(row, role))}
            stated = [value for value in values.values() if not is_missing(value)]
            facts[role] = next(iter(stated or values.values()), None)
            if len(stated) > 1:
                conflicts.setdefault(role, {})[name] = f"{name} ({' and '.join(stated)})"
        if facts["site"]:
            facts["site"] = sites.setdefault(label_key(facts["site"]), facts["site"])
        if name not in conflicts.get("label", ()):
            own = next((row for row in rows if row.label == facts["label"]), rows[0])
            facts["label"] = facts["label"] or ""
            samples.append(replace(own, **facts))
    problems = [
        Problem(
            Severity.FATAL,
            f"{table.name} gives more than one {role} to {listed(slides.values())}. Keep one row for each slide.",
            tuple(slides),
        )
        for role, slides in conflicts.items()
    ]
    return samples, problems
