"""Tell a column of classes from one of measurements or of survival, which a classifier would only seem to learn."""

import re
from collections.abc import Collection, Sequence

from slidelight.cohorts.headings import words_of
from slidelight.core.numbers import number_in

MEASURE = re.compile(r"percent(age)?|pct|fraction|proportion|purity|ratio|age|days?|weeks?|months?|years?|time")
ENDPOINT = r"os|dfs|pfs|dss|rfs|efs|pfi|dfi|bcr|surv|survival"
FOLLOW_UP = re.compile(rf"{ENDPOINT}|days?|weeks?|months?|years|time|futime|duration|follow|followup|fu|tte")
EVENT = re.compile(
    rf"{ENDPOINT}|cens\w*|events?|status|fustat|outcome|vital|died|dead|death|deceased|alive|survived|relapsed?|recurrence|"
    r"recurred|progression|progressed"
)
AROUND_EVENT = re.compile(r"overall|disease|specific|free|is|has|observed|indicator|flag|patient|demographic|\d+")
LAST_SEEN = {"follow", "followup", "contact"}
HIGHEST_GRADE = 10
"""Gleason scores go up to this."""
FEWEST_VALUES = 5
"""Fewer different numbers than this are taken for classes, unless they are said to be a measurement."""
LOWEST_CODE = 1000
"""A few whole numbers from here up that keep recurring are codes, such as those of ICD-O."""


def is_measurement(heading: str, values: Sequence[str]) -> bool:
    """Say whether a column's values, without the missing ones, are amounts and not grades or numbered classes."""
    matches = {value: number for value in set(values) if (number := number_in(value)) is not None}
    numbers, count = set(matches.values()), sum(value in matches for value in values)
    if len(numbers) <= 2 or count < 0.8 * len(values):
        return False
    whole = all(number.is_integer() for number in numbers)
    said = "%" in heading or any(map(MEASURE.fullmatch, words_of(heading)))
    if any("%" in value for value in matches) or (said and not (whole and max(numbers) < FEWEST_VALUES)):
        return True
    recurring = count >= 3 * len(numbers)
    numbered = recurring and max(numbers) <= len(numbers) <= 3 * HIGHEST_GRADE
    coded = recurring and min(numbers) >= LOWEST_CODE and len(numbers) <= HIGHEST_GRADE
    graded = min(numbers) >= -1 and max(numbers) <= HIGHEST_GRADE
    return len(numbers) >= FEWEST_VALUES and not (whole and (graded or numbered or coded))


def is_follow_up(heading: str, values: Sequence[str]) -> bool:
    """Say whether a column holds how long each patient was followed."""
    words = words_of(heading)
    is_time = any(map(FOLLOW_UP.fullmatch, words)) and not {"age", "birth"} & set(words)
    return is_time and is_measurement(f"{heading} time", values)


def is_event(heading: str) -> bool:
    """Say whether a heading can mean how a follow-up ended, as `OS_STATUS` can and `ER status` cannot."""
    words = words_of(heading)
    return any(map(EVENT.fullmatch, words)) and all(EVENT.fullmatch(w) or AROUND_EVENT.fullmatch(w) for w in words)


def death_and_last_seen(headings: Collection[str]) -> tuple[str, str] | None:
    """Return the two columns among which a table splits its follow-up, as the GDC's does."""
    days = {heading: set(words) for heading in headings if "days" in (words := words_of(heading))}
    deaths = [heading for heading, words in days.items() if "death" in words and "last" not in words]
    seen = [
        heading for heading, words in days.items() if "last" in words and words & LAST_SEEN and "death" not in words
    ]
    return (deaths[0], seen[0]) if len(deaths) == 1 and seen else None


def is_censoring(heading: str) -> bool:
    return any(word.startswith("censor") for word in words_of(heading))
