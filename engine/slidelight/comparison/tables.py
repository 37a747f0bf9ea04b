"""A comparison's figures as tables: numbers for a spreadsheet, and text for a paper."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from slidelight.comparison.differences import Pair
from slidelight.comparison.grid import ComparedModel
from slidelight.core.outputs import Guard
from slidelight.core.tables import write_table
from slidelight.exports.study.figure_tables import in_a_sentence
from slidelight.exports.study.table import Row, Table, text_of
from slidelight.tasks.metrics import Estimate

TABLE_NAME, WORKBOOK_NAME, PAIRS_NAME = "comparison.csv", "comparison.xlsx", "comparison_pairs.csv"
BASELINE_TITLE = "Mean-feature baseline"


def write_tables(rows: Sequence[ComparedModel], out: Path, guard: Guard) -> None:
    axes, numbers, texts = list(rows[0].run.choices), [], []
    for row in rows:
        own, choices, figures = row.validation, row.run.choices.values(), row.fold_figures
        estimates = [*own.headline.headlines().values(), own.metrics.patients.chief, baseline_of(row)]
        folds = (statistics.mean(figures), statistics.stdev(figures)) if len(figures) > 1 else None
        numbers.append(
            [row.name, *choices, *(end for estimate in estimates for end in _ends(estimate))]
            + [round(value, 4) if folds else None for value in folds or (0, 0)]
            + [*_ends(against := own.differences.get("baseline")), against and float(f"{against.p:.4g}")]
            + [own.slides, round(row.seconds, 1), row.model.relative_to(out).as_posix()]
        )
        spread = "{:.3f} ± {:.3f}".format(*folds) if folds else ""
        texts.append([*choices, *(text_of(cell) if cell else "" for cell in (*estimates, against)), spread])
    titles = rows[0].validation.headline.TITLES
    key, title = next(iter(titles.items()))
    keys = [f"{own}{end}" for own in (*titles, f"patient_{key}", f"baseline_{key}") for end in ("", "_low", "_high")]
    keys += [
        f"fold_{key}_mean",
        f"fold_{key}_deviation",
        *(f"over_baseline{end}" for end in ("", "_low", "_high", "_p")),
    ]
    header = ["name", *(axis.lower().replace(" ", "_") for axis in axes), *keys, "slides", "seconds", "model"]
    write_table(out / TABLE_NAME, header, numbers, guard)
    headings = [
        *titles.values(),
        f"{title} by patient",
        f"{BASELINE_TITLE} {in_a_sentence(title)}",
        "Over the baseline",
    ]
    header = [*axes, *(f"{heading} (95% CI)" for heading in headings), f"{title} over folds"]
    write_table(out / WORKBOOK_NAME, header, texts, guard)


def models_table(rows: Sequence[ComparedModel]) -> Table:
    lines = [
        Row([row.name], [*row.validation.headline.headlines().values(), row.validation.differences.get("baseline")])
        for row in rows
    ]
    figures = rows[0].validation.headline.TITLES | {"difference": "Against the mean-feature baseline"}
    return Table("models", "With 95% intervals", {"name": "Model"}, lines, figures)


def write_pairs(pairs: Sequence[Pair], out: Path, guard: Guard) -> None:
    rows = [
        [own.model, own.other, *_ends(own.difference), *(float(f"{p:.4g}") for p in (own.difference.p, own.p_holm))]
        for own in pairs
    ]
    header = ["model", "other", "difference", "difference_low", "difference_high", "p", "p_holm"]
    write_table(out / PAIRS_NAME, header, rows, guard)


def baseline_of(row: ComparedModel, key: str | None = None) -> Estimate | None:
    """Return one of the baseline's metrics, by default the chief one."""
    if (baseline := row.validation.baseline) is None:
        return None
    figures = row.validation.headline_of(baseline)
    return figures.headlines()[key] if key else figures.chief


def _ends(estimate: Estimate | None) -> list[float | None]:
    return [round(getattr(estimate, end), 4) if estimate else None for end in ("value", "low", "high")]
