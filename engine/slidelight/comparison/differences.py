"""The paired difference between every two models of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from slidelight.comparison.grid import ComparedModel
from slidelight.core.geometry import Reals
from slidelight.exports.study.figure_tables import in_a_sentence
from slidelight.exports.study.table import Row, Table
from slidelight.tasks.difference import Difference, difference_of, jackknifed, p_text
from slidelight.tasks.task import Task
from slidelight.training.differences import groups_of, inflation_of, scorers
from slidelight.training.patient_answers import headline_slides

MOST_MODELS = 50
"""Past this many, each is set only against the best."""


@dataclass(frozen=True)
class Pair:
    model: str
    """The one with the higher figure."""
    other: str
    difference: Difference
    p_holm: float
    """The p-value, corrected for the number of pairs."""

    def plain(self) -> dict[str, object]:
        return {"model": self.model, "other": self.other, **self.difference.model_dump(), "p_holm": self.p_holm}


def pairs_of(task: Task, rows: Sequence[ComparedModel]) -> tuple[Pair, ...]:
    """Every row has the same slides in the same order."""
    rows, left_out = sorted(rows, key=lambda row: -row.figure), []
    for row in rows:
        repeats = [headline_slides(slides, row.validation.per_patient) for slides in row.scored]
        left_out.append(jackknifed(scorers(task, repeats), groups_of(repeats[0])))
    places = combinations(range(len(rows)), 2) if len(rows) <= MOST_MODELS else ((0, n) for n in range(1, len(rows)))
    found = []
    for first, second in places:
        inflation = inflation_of(rows[first].scored[0], [rows[own].validation.metrics for own in (first, second)])
        if difference := difference_of(left_out[first], left_out[second], inflation):
            found.append((rows[first].name, rows[second].name, difference))
    corrected = holm(np.array([difference.p for *_, difference in found])).tolist()
    return tuple(Pair(*own, p) for own, p in zip(found, corrected, strict=True))


def holm(p: Reals) -> Reals:
    order = np.argsort(p)
    return np.asarray(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)[np.argsort(order)])


def pairs_table(rows: Sequence[ComparedModel], pairs: Sequence[Pair]) -> Table:
    figures = {"difference": f"Difference in {in_a_sentence(rows[0].validation.headline.chief_title)}"}
    corrected = "{} once corrected for the number of pairs"
    lines = [
        Row([own.model, own.other], [own.difference], corrected.format(p_text(own.p_holm)) * (len(pairs) > 1))
        for own in pairs
    ]
    return Table("differences", "Paired differences", {"model": "Model", "other": "Against"}, lines, figures)
