"""A model's figures in each group of patients that a column of the table makes, such as by sex, age or scanner."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from slidelight.cohorts.cohort import label_key
from slidelight.cohorts.missing import is_missing
from slidelight.core.errors import UsageError
from slidelight.core.geometry import Reals
from slidelight.core.numbers import groups_thousands, number_in
from slidelight.tasks.bootstrap import Resampling
from slidelight.tasks.difference import Difference, Scorer, difference_of, jackknifed
from slidelight.tasks.kinds import AnyBreakdown
from slidelight.tasks.metrics import Metrics
from slidelight.tasks.task import Task
from slidelight.training.differences import groups_of, inflation_of, scorers
from slidelight.training.repeats import mean_of
from slidelight.training.study import Study

NOT_GIVEN, OTHERS = "Not given", "All others"
MOST_GROUPS, MOST_NUMBERS, PARTS = 12, 5, 3
"""A column with more numbers than these is cut into parts of equal size."""
FEWEST_PATIENTS, FEW_PATIENTS = 5, 30
CODES = re.compile(r"(?i)(?<![a-z])(site|centre|center|hospital|lab|laboratory|scanner|batch|id|code)(?![a-z])")
"""A heading with one of these words is of names, even where those are numbers."""
PADDED = re.compile(r"0\d+")


@dataclass(frozen=True)
class Subgroup:
    column: str
    name: str
    patients: int
    metrics: Metrics | None
    """None for a group that is too small to have any."""
    against_rest: Difference | None
    """Its chief figure less the mean of the other groups' own, weighted by their patients."""
    remark: str


def columns_named(wanted: Iterable[str], headings: Iterable[str]) -> tuple[str, ...]:
    """Return the headings as the table spells them. One name may be several, with commas between."""
    known = {label_key(heading): heading for heading in headings}
    names = [part for name in wanted for part in ([name] if label_key(name) in known else name.split(","))]
    if unknown := [name for name in names if label_key(name) not in known]:
        advice = f"The columns are {', '.join(known.values())}." if known else "Give a table of labels that has it."
        raise UsageError(f'There is no column "{unknown[0].strip()}" to give figures by. {advice}')
    return tuple(dict.fromkeys(known[label_key(name)] for name in names))


def numbers_in(cells: Sequence[str], column: str = "") -> Reals | None:
    """Return a column of measurements as numbers, with NaN for a gap. Words and codes give None."""
    if CODES.search(column) or any(PADDED.fullmatch(cell.strip()) for cell in cells):
        return None
    grouped = bool(groups_thousands(cells))
    values = np.array([number_in(cell.removesuffix("+"), grouped=grouped) for cell in cells], float)
    known, stated = ~np.isnan(values), sum(not is_missing(cell) for cell in cells)
    return values if len(np.unique(values[known])) > MOST_NUMBERS and known.sum() >= 0.95 * stated else None


def groups_in(column: str, cells: Sequence[str], patients: Sequence[object]) -> tuple[list[str], list[str]]:
    """Return each slide's group, and the groups in the order in which to show them."""
    if (values := numbers_in(cells, column)) is not None:
        known = [value for _, value in set(zip(patients, values.tolist(), strict=True)) if not math.isnan(value)]
        cuts = np.unique(np.quantile(known, np.arange(1, PARTS) / PARTS, method="higher"))
        cuts = cuts[cuts > min(known)] if cuts[-1] > min(known) else np.unique(known)[1:2]
        order = [f"Under {cuts[0]:g}", *(f"{a:g} to under {b:g}" for a, b in pairwise(cuts)), f"{cuts[-1]:g} or more"]
        groups = [NOT_GIVEN if np.isnan(value) else order[np.searchsorted(cuts, value, "right")] for value in values]
    else:
        spelt = {label_key(cell): cell.strip() for cell, _ in reversed(Counter(cells).most_common())}
        groups = [NOT_GIVEN if is_missing(cell) else spelt[label_key(cell)] for cell in cells]
        sizes = Counter(name for name, _ in dict.fromkeys(zip(groups, patients, strict=True)) if name != NOT_GIVEN)
        if len(sizes) > MOST_GROUPS:
            kept = {name for name, size in sizes.most_common(MOST_GROUPS - 1) if size >= FEWEST_PATIENTS} | {NOT_GIVEN}
            groups = [name if name in kept else OTHERS for name in groups]
        order = sorted(set(groups) - {OTHERS, NOT_GIVEN}, key=label_key)
    return groups, [name for name in (*order, OTHERS, NOT_GIVEN) if name in groups]


def grouping_columns(study: Study) -> list[str]:
    """Return the columns that are worth giving figures by: not names, constants or the outcome itself."""
    members, outcome = [member for member in study.members if not member.left_out], set(study.own_columns.values())
    outcome -= {"site", "split"}

    def divides(column: str) -> bool:
        cells = [member.columns.get(column, "") for member in members]
        sizes = Counter(groups_in(column, cells, range(len(cells)))[0])
        large = [name for name, size in sizes.items() if size >= FEWEST_PATIENTS and name not in (OTHERS, NOT_GIVEN)]
        return len(large) > 1 and cells not in ([m.label for m in members], [m.patient for m in members])

    return [own for own in study.headings if own not in outcome and divides(own)]


def subgroups(task: Task, study: Study, metrics: AnyBreakdown, column: str) -> Iterator[Subgroup]:
    """`metrics` are those of all the slides."""
    by_site = study.unit == "site"
    repeats, cells = study.counted, {member.name: member.columns.get(column, "") for member in study.members}
    slides, scores = repeats[0], scorers(task, repeats)
    patients = np.unique([label_key(one.patient or "") or f"\0{one.name}" for one in slides], return_inverse=True)[1]
    targets, units = task.targets([one.label for one in slides]), groups_of(slides)
    groups, order = groups_in(column, [cells[one.name] for one in slides], patients.tolist())
    found, left_out = [], {}
    for name in order:
        rows = np.flatnonzero(inside := np.array(groups) == name)
        if (count := len(np.unique(patients[rows]))) < FEWEST_PATIENTS:
            found.append(Subgroup(column, name, count, None, None, "Too few patients for any figure"))
            continue
        sites = by_site and len(np.unique(units[rows])) > 1
        resampled = units[rows] if sites or not by_site else None
        resampling = Resampling(patients[rows], resampled, sites, slides[0].fold is not None, study.seed)
        own = mean_of(
            [
                task.measure(targets[rows], [each[row] for row in rows], [task] * len(rows), resampling)
                for each in repeats
            ]
        )
        remark = "Its outcomes do not differ enough to rank" if own.skill is None else ""
        if own.skill and (count < FEW_PATIENTS or own.skill.fewest_patients < FEWEST_PATIENTS):
            remark = "Few patients, so rough" if count < FEW_PATIENTS else "Few of one outcome, so rough"
        found.append(Subgroup(column, name, count, own.slides, None, remark))
        if not remark:
            left_out[name] = jackknifed([_among(one, inside * 1.0) for one in scores], units)
    return _with_contrasts(found, left_out, inflation_of(slides, [metrics]))


def _with_contrasts(found: Sequence[Subgroup], left_out: Mapping[str, Reals], inflation: float) -> Iterator[Subgroup]:
    """The other groups are not pooled: young and old together are easier to rank than either, or than the middle."""
    tested = [own for own in found if own.name in left_out and np.isfinite(left_out[own.name]).all()]
    for group in found:
        if group in tested and (others := [own for own in tested if own is not group]):
            rest = np.average([left_out[own.name] for own in others], 0, [own.patients for own in others])
            yield replace(group, against_rest=difference_of(left_out[group.name], rest, inflation))
        else:
            yield group


def _among(score: Scorer, slides: Reals) -> Scorer:
    return lambda weights: score(weights * slides[:, None])
