"""The colours of the maps' points, and their key. The window and the saved pictures share them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slidelight.cohorts.cohort import label_key
from slidelight.cohorts.missing import is_missing
from slidelight.core.geometry import Indices, Reals
from slidelight.core.numbers import number_text
from slidelight.learnt.exploration import Exploration, Map
from slidelight.results.colours import SERIES_COLOURS
from slidelight.results.regions import SUSPICIOUS
from slidelight.tasks.prediction import percent
from slidelight.tasks.survival.task import CENSORED_MARK
from slidelight.training.subgroups import NOT_GIVEN, numbers_in

LABEL, PREDICTION, SITE = "Label", "Prediction", "Site"
*DISTINCT, _ = SERIES_COLOURS
GREY = "#b4bac3"
"""For points with no value, and for the groups that are left once each colour is taken."""
RAMP = ("#482878", "#375a8c", "#25848e", "#22a884", "#6ccd5a", "#e5d419")
"""Along viridis, whose lightness rises throughout, so that it reads with any colour vision."""
CLIPPED_SHARE = 0.02
"""At each end of a scale, so that one outlier does not leave all other points the same colour."""
NO_ANSWER, NO_PREDICTION = "No clear answer", "No prediction"
HOLLOW = "A hollow point had no event by that time."
MOST_COLUMNS = 100


@dataclass(frozen=True)
class Colouring:
    title: str
    values: tuple[str, ...]
    """In words, for each point."""
    colours: tuple[str, ...]
    groups: dict[str, str]
    """The colour of each value, in the key's order. Numbers have none."""
    ends: tuple[str, str] | None = None
    """What the two ends of `RAMP` stand for."""
    hollow: tuple[bool, ...] = ()
    """In survival, the points whose patients had no event by then."""

    def at(self, points: Sequence[int]) -> "Colouring":
        return replace(
            self,
            values=tuple(self.values[point] for point in points),
            colours=tuple(self.colours[point] for point in points),
            hollow=tuple(self.hollow[point] for point in points) if self.hollow else (),
        )

    def remark(self, laid: Map, noun: str) -> str:
        return togetherness(self, laid, noun) or HOLLOW * bool(self.hollow)

    def order(self) -> list[int]:
        """Return the points as they are drawn: the grey first, and then mixed, so that no colour covers another."""
        mixed = np.random.default_rng(0).permutation(len(self.colours)).tolist()
        return sorted(mixed, key=lambda point: self.colours[point] != GREY)


def choices(found: Exploration) -> list[str]:
    """Return what the maps can be coloured by. A column that says the same of all, or only names them, is not."""
    samples = [slide.sample for slide in found.slides]
    own = {LABEL: any(one.label for one in samples), PREDICTION: True, SITE: any(one.site for one in samples)}
    offered, patients = [name for name, has in own.items() if has], len({one.patient_key for one in found.slides})
    taken = set(map(label_key, offered))
    for heading in list(dict.fromkeys(heading for one in samples for heading in one.columns))[:MOST_COLUMNS]:
        cells = _cells(found, heading)
        kinds = len({label_key(cell) for cell in cells if not is_missing(cell)})
        if label_key(heading) not in taken and kinds > 1 and (2 * kinds <= patients or numbers_in(cells) is not None):
            offered.append(heading)
    return offered


def colourings(found: Exploration, by: str) -> tuple[Colouring, Colouring]:
    """Return that of the tiles and that of the slides. A tile has its slide's colour, but a prediction of its own."""
    if by == PREDICTION:
        return _tile_answers(found), _predictions(found)
    if by == LABEL:
        slides = _labels(found)
    elif label_key(by) == label_key(SITE) and any(slide.sample.site for slide in found.slides):
        slides = _grouped(SITE, [slide.sample.site or NOT_GIVEN for slide in found.slides])
    elif (numbers := numbers_in(cells := _cells(found, by))) is not None:
        slides = _scaled(by, numbers, cells)
    else:
        spelt = {label_key(cell): cell.strip() for cell in reversed(cells)}
        slides = _grouped(by, [NOT_GIVEN if is_missing(cell) else spelt[label_key(cell)] for cell in cells])
    return replace(slides.at([tile.slide for tile in found.tiles]), title=f"{slides.title}, of its slide"), slides


def togetherness(colouring: Colouring, laid: Map, noun: str) -> str:
    """Say how far groups keep to themselves, which the eye overrates on such a map."""
    groups = np.unique(colouring.values, return_inverse=True)[1]
    known = ~np.isin(colouring.values, (NOT_GIVEN, NO_PREDICTION))
    paired = np.flatnonzero(known & (laid.nearest >= 0) & known[laid.nearest])
    if not (colouring.groups and len(paired) and np.ptp(groups[known])):
        return ""

    def sharing(keys: Indices) -> Indices:
        kinds = np.unique(keys, return_inverse=True)[1]
        return np.bincount(kinds[known], minlength=len(keys))[kinds[paired]]

    alike = sharing(groups) - sharing(groups * len(groups) + laid.patients)
    chance = np.mean(alike / (known.sum() - sharing(laid.patients)))
    same = np.mean(groups[paired] == groups[laid.nearest[paired]])
    return (
        f"{percent(float(same))} of {noun}s share their group with their closest match from another patient. "
        f"Chance would give {percent(float(chance))}."
    )


def ramp_colours(shares: Reals) -> list[str]:
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in RAMP])
    channels = [np.interp(shares, np.linspace(0, 1, len(RAMP)), channel) for channel in stops.T]
    return [f"#{bytes(rgb).hex()}" for rgb in np.column_stack(channels).round().astype(int).tolist()]


def label_text(found: Exploration, label: str) -> str:
    if found.task.kind != "survival" or not label:
        return label
    return f"no event by {label.removesuffix(CENSORED_MARK)}" if label.endswith(CENSORED_MARK) else f"event at {label}"


def _cells(found: Exploration, heading: str) -> list[str]:
    return [slide.sample.columns.get(heading, "") for slide in found.slides]


def _labels(found: Exploration) -> Colouring:
    task, labels = found.task, [slide.sample.label for slide in found.slides]
    if task.classes:
        return _classes(found, task.target or LABEL, [label or NOT_GIVEN for label in labels])
    numbers = np.array([float(label.removesuffix(CENSORED_MARK) or "nan") for label in labels])
    scaled = _scaled(task.target or LABEL, numbers, [label_text(found, label) for label in labels])
    hollow = tuple(label.endswith(CENSORED_MARK) for label in labels)
    return replace(scaled, hollow=hollow if any(hollow) else ())


def _predictions(found: Exploration) -> Colouring:
    answers = [own if (own := slide.prediction) and own.prediction else None for slide in found.slides]
    if found.task.classes:
        return _classes(found, PREDICTION, [(own and own.prediction) or NO_PREDICTION for own in answers])
    words = [own.summary if own else NO_PREDICTION for own in answers]
    numbers = np.array([own and (own.value if own.risk is None else own.risk) for own in answers], float)
    scaled = _scaled(PREDICTION, numbers, words)
    return replace(scaled, ends=("lower risk", "higher risk")) if found.task.kind == "survival" else scaled


def _tile_answers(found: Exploration) -> Colouring:
    columns, title = found.task.columns, "The tile’s own score"
    scores = np.reshape([tile.scores for tile in found.tiles], (-1, len(columns)))
    answers = [columns[int(row.argmax())] if row.max() > SUSPICIOUS else NO_ANSWER for row in scores]
    if found.task.kind == "classification":
        return _classes(found, title, answers)
    colours = ramp_colours((1 + scores[:, 1] - scores[:, 0]) / 2)
    return Colouring(title, tuple(answers), tuple(colours), {}, (columns[0], columns[1]))


def _classes(found: Exploration, title: str, values: Sequence[str]) -> Colouring:
    """A class has the same colour on every map. Grades run along the ramp."""
    classes = found.task.classes
    colours = ramp_colours(np.linspace(0, 1, len(classes))) if found.task.kind == "ordinal" else DISTINCT
    return _grouped(title, values, dict(zip(classes, colours, strict=False)))


def _grouped(title: str, values: Sequence[str], given: dict[str, str] | None = None) -> Colouring:
    """Unless colours are `given`, the largest groups take them."""
    sizes = Counter(values)
    names = sorted(sizes, key=lambda name: (name in (NOT_GIVEN, NO_ANSWER, NO_PREDICTION), -sizes[name], name))
    if given is None:
        largest = [name for name in names if name != NOT_GIVEN]
        given = dict(zip(sorted(largest) if len(largest) <= len(DISTINCT) else largest, DISTINCT, strict=False))
    groups = {name: given.get(name, GREY) for name in (*given, *names) if name in sizes}
    return Colouring(title, tuple(values), tuple(groups[value] for value in values), groups)


def _scaled(title: str, numbers: Reals, words: Sequence[str]) -> Colouring:
    known = ~np.isnan(numbers)
    low, high = np.quantile(numbers[known], [CLIPPED_SHARE, 1 - CLIPPED_SHARE]).tolist() if known.any() else (0, 0)
    ramp = ramp_colours(np.nan_to_num((numbers - low) / ((high - low) or 1)))
    colours = tuple(colour if has else GREY for colour, has in zip(ramp, known, strict=True))
    ends = number_text(low, high - low), number_text(high, high - low)
    return Colouring(title, tuple(word or NOT_GIVEN for word in words), colours, {}, ends)
