"""DataFrames, Series, dictionaries and lists as tables. They become rows of text, for the one reader of tables."""

import os
from collections.abc import Iterator, Mapping, Sequence, Set
from datetime import timedelta
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_integer_dtype, is_numeric_dtype, is_scalar

from slidelight.api.arrays import as_numpy
from slidelight.bags.sources import Source
from slidelight.cohorts.cohort import label_key
from slidelight.cohorts.headings import names_ids, rank_of
from slidelight.cohorts.matching import bare_name
from slidelight.cohorts.sheets import table_in_memory
from slidelight.core.errors import UsageError
from slidelight.core.in_memory import InMemory
from slidelight.core.text import counted

INDEX, SLIDE, LABEL = "row id", "slide", "label"
"""The headings of an index with no name, of the slides that labels are paired with, and of labels with no name."""


class Frame:
    """A table in any of the forms that a script may hold one in."""

    def __init__(self, keyword: str, given: Any, keys: str = INDEX, lone: str = LABEL) -> None:
        """`keys` and `lone` head the index and a lone column, where they have no names."""
        self._keyword, self._keys = keyword, keys
        self._is_list = not isinstance(given, pd.Series | pd.DataFrame | Mapping)
        try:
            values = _pandas_of(given, keys)
        except (ValueError, TypeError) as error:
            raise UsageError(f"`{keyword}` cannot be read as a table or as one label for each slide: {error}") from None
        self.lone_column: str | None = None
        """The title of the labels, where there is nothing else."""
        if isinstance(values, pd.Series):
            self.lone_column = lone if values.name in (None, values.index.name) else _title(values.name)
            values = values.to_frame(self.lone_column)
        self._frame = values.set_axis(list(map(_title, values.columns)), axis=1)
        self._is_keyed = isinstance(given, Mapping) and self._has_keys
        if values.empty:
            raise UsageError(f"`{keyword}` is empty.")

    @property
    def is_numeric(self) -> bool:
        return all(map(is_numeric_dtype, self._frame.dtypes))

    def slide_names(self, slide_column: object) -> list[str] | None:
        """Return each row's name, if a column of slides or the index gives one. A dictionary's order means nothing."""
        if self._is_keyed:
            return None
        columns = list(self._columns())
        titled = [values for title, values in columns if _is_slide_column(title, slide_column)]
        if not titled and (self._frame.index.nlevels > 1 or not self._has_keys or not self._frame.index.is_unique):
            return None
        return list(map(_text, titled[0] if titled else self._frame.index))

    def column_of_files(self, slide_column: object) -> tuple[str, list[str]]:
        """Return the title and the paths of the column that says where each slide is."""
        for title, values in self._columns():
            paths = list(dict.fromkeys(filter(None, map(_text, values))))
            is_there = any(os.path.exists(os.path.expanduser(path)) for path in paths)  # noqa: PTH110, PTH111
            if is_there and _is_slide_column(title, slide_column):
                return title, paths
        raise UsageError(
            'The DataFrame has no column headed "path" or "slide" whose files exist. Name that column with '
            "`slide_column`, or give the slides first and the DataFrame as `labels`."
        )

    def order(self, label_column: object) -> list[str]:
        """Return the categories of the labels, if they have an order and some slide has them."""
        wanted = label_key(str(label_column or self.lone_column or LABEL))
        for title, values in self._frame.items():
            if label_key(title) == wanted and isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
                return list(map(_text, values.cat.categories))
        return []

    def by_name(self) -> Path:
        return self._table(list(self._columns()))

    def for_slides(
        self, slides: Any, sources: Sequence[Source] | None, slide_column: object
    ) -> tuple[Path, str | None]:
        """Return the table and, where its rows go with the slides in order, the title of the column that says so.

        `sources` are those that were listed, and None for a folder.
        """
        titles = [title for title, _ in self._columns()]
        are_numbered = (
            sources is not None
            and not isinstance(slides, Mapping)
            and all(isinstance(one.path, InMemory) and one.name == str(place) for place, one in enumerate(sources))
        )
        is_aligned = isinstance(slides, pd.Series) and not self._is_list and slides.index.equals(self._frame.index)
        if are_numbered and not self._is_keyed:
            self._require_pairs(slides, sources, is_aligned=is_aligned, are_numbered=are_numbered)
        if self._is_keyed or slide_column is not None or any(_is_slide_column(title, None) for title in titles):
            return self.by_name(), None
        has_ids = self._has_keys or any(names_ids(own) or rank_of("patient", own) is not None for own in titles)
        if has_ids and not (is_aligned or are_numbered):
            return self.by_name(), None
        self._require_pairs(slides, sources, is_aligned=is_aligned, are_numbered=are_numbered)
        assert sources is not None
        return self._table([*self._columns(), (SLIDE, [source.name for source in sources])]), SLIDE

    def _require_pairs(
        self, slides: Any, sources: Sequence[Source] | None, *, is_aligned: bool, are_numbered: bool
    ) -> None:
        """Refuse wherever the order could give a slide another's label."""
        what, index = f"`{self._keyword}`", self._frame.index
        advice = 'Name each slide in a column, as a key, or in an index with a name: rename_axis("slide").'
        if sources is None or isinstance(slides, Set):
            raise UsageError(f"{what} names no slides, and those of a folder or a set have no order. {advice}")
        if len(index) != len(sources):
            raise UsageError(f"There are {counted(len(sources), 'slide')}, but {len(index):,} rows in {what}. {advice}")
        if self._is_list or is_aligned:
            return
        if isinstance(slides, pd.Series):
            raise UsageError(f"The slides and {what} have different indexes, so they may not be in one order. {advice}")
        names, keys = [bare_name(source.name) for source in sources], list(map(_text, index))
        if names != keys and set(names) == set(keys) and not are_numbered:
            raise UsageError(
                f"The index of {what} could be row numbers or the slides' names, which are in another order. {advice} "
                "Or give the labels as a list."
            )

    @property
    def _has_keys(self) -> bool:
        """An index of whole numbers with no name only counts rows."""
        index = self._frame.index
        return any(name is not None for name in index.names) or not is_integer_dtype(index.dtype)

    def _columns(self) -> Iterator[tuple[str, Any]]:
        """Yield the index last, so that a column's number is its place in the DataFrame."""
        yield from ((title, values.array) for title, values in self._frame.items())
        index = self._frame.index
        for level, name in enumerate(index.names if self._has_keys else ()):
            values, title = index.get_level_values(level), self._keys if name is None else _title(name)
            if title not in self._frame and (name is not None or not is_integer_dtype(values.dtype)):
                yield title, values.array

    def _table(self, columns: Sequence[tuple[str, Any]]) -> Path:
        titles, values = zip(*columns, strict=True)
        rows = (list(map(_text, row)) for row in zip(*values, strict=True))
        return table_in_memory(f"<{self._keyword}>", list(titles), rows)


def _pandas_of(given: Any, title: str) -> Any:
    if isinstance(given, pd.Series | pd.DataFrame):
        return given
    if isinstance(given, Mapping):
        keys = pd.Index(list(map(_text, given)), name=title)
        if all(map(_is_one_value, given.values())):
            return pd.Series(list(map(_text, given.values())), keys)
        if all(isinstance(row, Mapping) for row in given.values()):
            return pd.DataFrame(list(given.values()), keys, dtype=object)
        return pd.DataFrame({key: as_numpy(own) if hasattr(own, "detach") else own for key, own in given.items()})
    if isinstance(given, Set):
        raise TypeError("a set has no order.")
    if getattr(getattr(given, "dtype", None), "names", None):
        return pd.DataFrame(given)
    values = as_numpy(given) if hasattr(given, "detach") else given
    if all(isinstance(row, Mapping) for row in values):
        return pd.DataFrame(list(values), dtype=object)
    if not all(map(_is_one_value, values)):
        raise ValueError("some of its items hold several values. Give a DataFrame with a column for each.")
    return pd.Series(values if isinstance(values, pd.Categorical) else list(map(_text, values)))


def _is_one_value(value: Any) -> bool:
    return (
        isinstance(value, str | bytes) or getattr(value, "shape", None) in ((), (1,)) or not hasattr(value, "__len__")
    )


def _is_slide_column(title: str, wanted: object) -> bool:
    return rank_of("slide", title) is not None if wanted is None else label_key(title) == label_key(str(wanted))


def _title(name: object) -> str:
    return " ".join(filter(None, map(_text, name))) if isinstance(name, tuple) else _text(name)


def _text(value: Any) -> str:
    """Return a cell as a spreadsheet shows it: 1.0 as 1, which a gap in its column made a float, and a span in days."""
    if isinstance(value, str):
        return value
    if not is_scalar(value) and getattr(value, "shape", None) in ((), (1,)):
        value = as_numpy(value).flat[0]
    if is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, timedelta):
        value = value / timedelta(days=1)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value).removesuffix(".0") if isinstance(value, Real) else str(value)
