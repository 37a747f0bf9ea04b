"""Recognise a table's header, and what its headings mean."""

import re
from collections.abc import Callable

from slidelight.cohorts.cohort import label_key
from slidelight.cohorts.sheets import TableRow

ROLES = ("slide", "label", "patient", "site", "split")
SURVIVAL_ROLES = ("time", "event", "censored")
NAMES = {
    "slide": ("slide wsi image img scan file filename filepath path slidefile slidepath imagefile imagepath",),
    "patient": (
        "patient patienten paciente paziente pat pt pid mrn subject participant person donor bcrpatient",
        "case casesubmitter casessubmitter submitter",
    ),
    "site": (
        "center centre hospital institution institute clinic lab laboratory dataprovider",
        "site sourcesite tissuesourcesite",
    ),
    "split": ("split partition datasplit traintest", "fold cvfold kfold", "set subset"),
    "label": (
        "label slidelabel groundtruth truth",
        "class diagnosis dx category target subtype grade outcome classification y",
        "type group status result",
    ),
}
"""The headings of each role, the surest first, without spaces and without an ending such as "id" or "name"."""
RANKS = {role: {name: rank for rank, line in enumerate(NAMES[role]) for name in line.split()} for role in NAMES}
ENDING = re.compile(r"(?<=..)(u?ids?|identifier|names?|number|nummer|num|no|nr|code|barcode)$")
HEADER_WITHIN_ROWS = 100


def words_of(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", label_key(re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)", " ", heading)))


def rank_of(role: str, heading: str) -> float | None:
    """Return how surely a heading names a role, from 0 for the surest, or None if it does not."""
    words = words_of(heading)
    name = "".join(words)
    for form in (name, ENDING.sub("", name), name.removesuffix("s"), name.removesuffix("es")):
        if form in RANKS[role]:
            return RANKS[role][form]
    if role == "patient" and len(words) > 2 and ENDING.search(name):  # As in "anonymised patient id".
        rank = rank_of(role, " ".join(words[-2:]))
        return None if rank is None else rank + 0.5
    if role != "label" or {"predicted", "prediction", "model", "probability"} & set(words):
        return None
    return min((max(1, RANKS[role][word]) for word in words if word in RANKS[role]), default=None)


def names_ids(heading: str) -> bool:
    """Say whether a heading is that of some kind of id, as "Study ID" and "accession" are."""
    name = "".join(words_of(heading))
    return name in ("id", "sample", "specimen", "accession", "pseudonym") or bool(ENDING.search(name))


def known_headings(row: TableRow) -> int:
    return sum(any(rank_of(role, cell) is not None for role in ROLES) for cell in row.cells if cell)


def is_generic_label(heading: str) -> bool:
    """Whether a heading, such as "class", says only that its column holds labels."""
    return ENDING.sub("", "".join(words_of(heading))) in RANKS["label"]


def find_header(rows: list[TableRow], names_a_slide: Callable[[str], bool]) -> TableRow | None:
    """Return the header row, if there is one. Above the first row that names a slide are titles, the header, and rows
    for slides that are absent.
    """
    matched = [row for row in rows if any(map(names_a_slide, row.cells))]
    if matched and sum(rank_of(role, cell) == 0 for role in ROLES for cell in matched[0].cells) > 1:
        matched = matched[1:]  # A file is called "slide".
    values = {(column, label_key(cell)) for row in matched[:1000] for column, cell in enumerate(row.cells) if cell}
    candidates = [
        row
        for row in rows[:HEADER_WITHIN_ROWS]
        if (not matched or row.number < matched[0].number)
        and (known_headings(row) > 1 or not any((at, label_key(cell)) in values for at, cell in enumerate(row.cells)))
    ]
    if any(map(known_headings, candidates)):
        return max(candidates, key=lambda row: (known_headings(row), sum(map(bool, row.cells)), row.number))
    widest = max(candidates, key=lambda row: sum(map(bool, row.cells)), default=None)
    return widest if widest and sum(map(bool, widest.cells)) > 1 else None
