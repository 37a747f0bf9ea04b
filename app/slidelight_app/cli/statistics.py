"""The options that ask for further statistics, and how those are shown."""

from dataclasses import dataclass

from cyclopts import Group, Parameter

from slidelight.exports.study.figure_tables import difference_words, statistics_tables
from slidelight.exports.study.results import Results, Statistics
from slidelight.exports.study.table import Table
from slidelight.models.settings import share_of
from slidelight_app.cli.cohort_options import Repeated
from slidelight_app.cli.output import show


@Parameter(name="*", group=Group("Statistics"))
@dataclass(frozen=True, kw_only=True)
class Figures:
    by: Repeated = ()
    """Also give the figures by these columns of the table, as in sex,age,scanner. Numbers are cut into thirds."""
    prevalence: str | None = None
    """Also give the predictive values where the finding is this common, as in 5% or 0.05."""

    @property
    def statistics(self) -> Statistics:
        return Statistics(self.by, None if self.prevalence is None else share_of(self.prevalence))


DEFAULT_FIGURES = Figures()


def show_statistics(results: Results) -> None:
    """Show the differences, and the tables that were asked for."""
    if results.metrics and results.differences:
        show("\n".join(["", *(difference_words(results.metrics, *pair) for pair in results.differences.items())]))
    wanted = {
        "repeats",
        "risk_groups",
        "subgroups",
        *(("predictive_values", "probabilities") if results.asked.prevalence else ()),
    }
    for table in statistics_tables(results):
        if table.name in wanted:
            show_table(table.brief())


def show_table(table: Table, most_rows: int | None = None) -> None:
    rows = [table.headings, *table.texts()[:most_rows]]
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    more = [f"And {left:,} more, in the folder."] if (left := len(table.rows) + 1 - len(rows)) else []
    show("\n".join(["", table.title, *("".join(map(str.ljust, row, widths)).rstrip() for row in rows), *more]))
