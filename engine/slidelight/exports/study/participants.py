"""The table that describes those who took part, with a column for the test slides where they are apart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter

import numpy as np

from slidelight.cohorts.cohort import label_key
from slidelight.core.geometry import Reals
from slidelight.core.groups import grouped
from slidelight.exports.study.figure_tables import time_text
from slidelight.exports.study.results import Results
from slidelight.exports.study.table import Row, Table
from slidelight.tasks.survival.metrics import kaplan_meier
from slidelight.tasks.task import Targets, Task
from slidelight.training.study import Member
from slidelight.training.subgroups import NOT_GIVEN, groups_in, numbers_in

Parts = Sequence[list[int]]
"""The positions of those in each column."""


def participants_table(results: Results) -> Table:
    task, used = results.card.task, [member for member in results.study.members if not member.left_out]
    by_part = grouped(("Development" if any(member.folds) else "Test", member) for member in used)
    by_part = dict(sorted(by_part.items())) if len(by_part) > 1 else {"All": used}
    rows = [Row(["Slides", *map(len, by_part.values())])]
    for title, known in {"Patients": attrgetter("patient"), "Sites": attrgetter("site")}.items():
        if any(map(known, used)):
            counts = (len({label_key(known(m)) for m in own if known(m)}) for own in by_part.values())
            rows.append(Row([title, *counts]))
    people = [(part, member) for part, own in by_part.items() for member in _each_once(own, task)]
    parts = list(grouped((part, place) for place, (part, _) in enumerate(people)).values())
    if people:
        rows += _outcomes(task, [member.label for _, member in people], parts)
    for column in dict.fromkeys((*results.covariates, *results.asked.by)) if people else ():
        cells = [member.columns.get(column, "") for _, member in people]
        if (values := numbers_in(cells, column)) is None:
            rows += _shares(column, *groups_in(column, cells, range(len(cells))), parts)
        else:
            rows += _spread(column, values, parts)
    note = "Each patient counts once" + (", or once in each class that they have." if task.classes else ".")
    headings = {"characteristic": ""} | {part.lower(): part for part in by_part}
    return Table("participants", "Those who took part", headings, rows, note=note * any(m.patient for m in used))


def _each_once(members: Sequence[Member], task: Task) -> list[Member]:
    keys = ((label_key(m.patient) if m.patient else m.name, bool(m.patient), task.classes and m.label) for m in members)
    return [own[0] for own in grouped(zip(keys, members, strict=True)).values()]


def _outcomes(task: Task, labels: Sequence[str], parts: Parts) -> Iterator[Row]:
    target = task.target or "Label"
    if task.classes:
        yield from _shares(target, labels, task.classes, parts)
    elif (targets := task.targets(labels)).ndim == 1:
        yield from _spread(target, targets, parts)
    else:
        yield from _shares(
            "Outcome", np.where(targets[:, 1], "event", "censored").tolist(), ["event", "censored"], parts
        )
        yield from _spread(target, targets[:, 0], parts)
        yield Row([f"{target}: median to the event", *(time_text(kaplan_meier(targets[own]).median) for own in parts)])
        yield Row([f"{target}: median follow-up", *(time_text(median_follow_up(targets[own])) for own in parts)])


def median_follow_up(targets: Targets) -> float | None:
    """By the reverse Kaplan-Meier method, in which an event censors the follow-up."""
    return kaplan_meier(np.column_stack([targets[:, 0], 1 - targets[:, 1]])).median


def _shares(name: str, groups: Sequence[str], order: Sequence[str], parts: Parts) -> Iterator[Row]:
    counts = [Counter(groups[place] for place in part) for part in parts]
    for group in order:
        yield Row([f"{name}: {group}", *(f"{own[group]:,} ({own[group] / own.total():.0%})" for own in counts)])


def _spread(name: str, values: Reals, parts: Parts) -> Iterator[Row]:
    known = [own[~np.isnan(own)] for own in (values[part] for part in parts)]
    quartiles = [
        [f"{value:,.5g}" for value in np.quantile(own, [0.5, 0.25, 0.75])] if len(own) else None for own in known
    ]
    yield Row([f"{name}: median (quartiles)", *("{} ({} to {})".format(*own) if own else None for own in quartiles)])
    if np.isnan(values).any():
        yield from _shares(name, np.where(np.isnan(values), NOT_GIVEN, "").tolist(), [NOT_GIVEN], parts)
