"""Read one cohort once for each of several columns of labels."""

from collections.abc import Iterable, Mapping
from typing import Any

from slidelight.api.kinds import Slides
from slidelight.api.labels import cohort_of, names_in
from slidelight.cohorts.cohort import Cohort
from slidelight.core.errors import UsageError


def cohorts_of(slides: Slides, given: Mapping[str, Any]) -> list[Cohort]:
    """`label_column` may be a list or, where no column has such a title, names with commas between them."""
    wanted = given.get("label_column")
    columns = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    cohorts = []
    for column in columns or [None]:
        try:
            cohorts.append(cohort_of(slides, {**given, "label_column": column}))
        except UsageError:
            if len(parts := names_in(column)) < 2:
                raise
            cohorts += [cohort_of(slides, {**given, "label_column": part}) for part in parts]
    return cohorts
