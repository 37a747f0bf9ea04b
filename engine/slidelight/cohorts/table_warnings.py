"""What the user should know of how a label table was read."""

from collections.abc import Iterator
from pathlib import Path

from slidelight.cohorts.cohort import Sample
from slidelight.cohorts.columns import TableLayout
from slidelight.cohorts.matching import without_zeros
from slidelight.cohorts.missing import is_missing
from slidelight.cohorts.problems import Problem, warning
from slidelight.core.text import counted, listed


def unmatched(table: Path, absent: list[str], unlisted: list[str]) -> Iterator[Problem]:
    if absent:
        found = f"{table.name} has {counted(len(absent), 'row')} with no slide: {listed(absent)}."
        yield warning(found + lost_zeros(absent, unlisted), absent)
    if unlisted:
        count = counted(len(unlisted), "slide")
        yield warning(f"{count} left out, with no row in {table.name}: {listed(unlisted)}.", unlisted)


def doubts(layout: TableLayout, samples: list[Sample]) -> Iterator[Problem]:
    chosen, examples = layout.columns.chosen, layout.columns.examples
    label = chosen["label"]
    if layout.guessed_patients:
        yield warning(
            f'"{chosen["patient"]}" ({examples[chosen["patient"]]}) looks like patients, and is used to split by them.',
            caveat="The table named no patients, so a column of ids that a few slides share was taken for them.",
        )
    if layout.alternatives:
        alternatives = listed(f'"{title}"' for title in layout.alternatives)
        yield warning(f'The labels are from "{label}" ({examples[label]}), and not from {alternatives}.')
    if layout.follow_up:
        yield warning(
            f'The labels from "{label}" take no account of "{layout.follow_up}": a patient who was followed only '
            "briefly counts like one who stayed well for years.",
            caveat="The classes are how each follow-up ended, whatever its length. This is not a survival model.",
        )
    unknown = [sample.source.name for sample in samples if not sample.patient and not is_missing(sample.label)]
    if "patient" in layout.positions and unknown:
        caveat = (
            f"No patient was known for {counted(len(unknown), 'slide')}. If any share one, the figures may be too high."
        )
        if any(sample.patient for sample in samples):
            yield warning(f"No patient is given for {listed(unknown)}.", unknown, caveat)
        else:
            yield warning(
                f'"{chosen["patient"]}" gives no more than the files\' names, so patients are unknown.', (), caveat
            )


def lost_zeros(cells: list[str], names: list[str]) -> str:
    by_value = {without_zeros(name): name for name in names}
    for cell in cells:
        if (name := by_value.get(without_zeros(cell), cell)) != cell:
            return f" A spreadsheet may have turned {name} into {cell}: format the column as text, and type it again."
    return ""
