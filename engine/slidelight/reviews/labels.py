"""Reviews as a table that training accepts as labels."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from slidelight.cohorts.cases import cases_of
from slidelight.core.errors import UsageError
from slidelight.core.outputs import Guard
from slidelight.core.tables import LABELS, write_table
from slidelight.reviews.case_columns import SIZE_COLUMNS
from slidelight.reviews.reporting import review_cells
from slidelight.reviews.sign_offs import SignOffs

REVIEW_COLUMNS = ("reviewer", "reviewed_at", "comment", "disagreement")
CASE_COLUMNS = ("case", *SIZE_COLUMNS)


class LabelCounts(NamedTuple):
    labelled: int
    disputed: int


def write_labels(
    path: Path, slides: Mapping[str, SignOffs], guard: Guard, more: Mapping[str, Mapping[str, object]] | None = None
) -> LabelCounts:
    """Write a row for each named slide that was given a class. Where reviewers disagree, its label is left empty.

    Give the unreviewed slides too, since their names help to tell the patients. `more` has a slide's cells for
    the `CASE_COLUMNS`, each of which is there if any slide has a value.
    """
    _require_one_question(slides)
    patients = dict(zip(slides, cases_of(list(slides)), strict=True))
    signed = {name: SignOffs(one.signed) for name, one in slides.items() if one.label or one.is_disputed}
    if not signed:
        raise UsageError("No slide in the worklist has been signed off yet, so there are no labels to export.")
    header = ["slide", "label", *["patient"] * any(map(patients.get, signed)), *REVIEW_COLUMNS]
    cells = [
        {
            "slide": name,
            "label": one.label,
            "patient": patients[name],
            **review_cells(one),
            **(more or {}).get(name, {}),
        }
        for name, one in signed.items()
    ]
    header += [column for column in CASE_COLUMNS if any(row.get(column) for row in cells)]
    write_table(path, header, [list(map(row.get, header)) for row in cells], guard, LABELS)
    disputed = sum(one.is_disputed for one in signed.values())
    return LabelCounts(len(signed) - disputed, disputed)


def _require_one_question(slides: Mapping[str, SignOffs]) -> None:
    asked = {review.question for one in slides.values() for review in one.signed if review.question.is_complete}
    if classless := next((question for question in asked if question.is_classless), None):
        raise UsageError(
            f"These slides were reviewed beside a model of {classless}, so they have no classes to export."
        )
    for first, other in combinations(sorted(asked, key=str), 2):
        if not first.covers(other):
            raise UsageError(
                f"These slides were signed off on different questions: {first}, and {other}. "
                "Open the model whose question you want, and then export the labels."
            )
