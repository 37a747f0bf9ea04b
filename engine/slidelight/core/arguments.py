"""Check a call's arguments against its annotations, so that a wrong one gets an error that says what is accepted."""

import difflib
import inspect
import os
import reprlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from enum import Enum, StrEnum
from functools import cache, wraps
from types import NoneType, UnionType
from typing import Any, Literal, NoReturn, Protocol, TypeVar, Union, Unpack, cast, get_args, get_origin, get_type_hints

from slidelight.core.errors import UsageError

F = TypeVar("F", bound=Callable[..., Any])
TYPE_NAMES: dict[Any, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    NoneType: "None",
    os.PathLike: "a path",
    Callable: "a function",
    Hashable: "a name",
    object: "a value",
}


class ArgumentError(UsageError, TypeError, ValueError):
    """A wrong argument. It is also what Python would raise, as a lookup in an enumeration requires."""


class CheckedEnum(StrEnum):
    """An enumeration of names. Any other is refused with the list of them."""

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ArgumentError(f'There is no {cls.__name__.lower()} "{value}". Choose from {", ".join(cls)}.')


def checked(function: F) -> F:
    """Check every call of a function, a method or a class. Its `**keywords` are those of an unpacked TypedDict."""
    if isinstance(function, type):
        function.__init__ = checked(function.__init__)  # type: ignore[misc]
        return cast(F, function)
    caller, signature = function.__qualname__.removesuffix(".__init__"), inspect.signature(function)
    named = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
    positional = [one.name for one in named if one.kind != one.KEYWORD_ONLY]
    required = [one.name for one in named if one.default is one.empty]

    @cache
    def hints() -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, hint in get_type_hints(function).items():
            found |= get_type_hints(get_args(hint)[0]) if get_origin(hint) is Unpack else {name: hint}
        return {name: hint for name, hint in found.items() if name != "return"}

    @wraps(function)
    def call(*values: Any, **keywords: Any) -> Any:
        given = dict(zip(positional, values, strict=False))
        if len(values) > len(positional) or given.keys() & keywords:
            first = ", ".join(name for name in positional if name != "self") or "nothing"
            raise ArgumentError(f"{caller} takes {first} by position, and each argument once. {_accepted(hints())}")
        instance = [given.pop("self")] if "self" in given else []
        given = checked_values(caller, hints(), given | keywords)
        for name in required[len(instance) :]:
            if name not in given:
                raise ArgumentError(f"{caller} needs `{name}`: {_described(hints()[name])}. {_accepted(hints())}")
        return function(*instance, **given)

    return cast(F, call)


def checked_values(caller: str, hints: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments in their annotated types: a NumPy integer as an int, or a generator as a list."""
    values = {}
    for name, value in given.items():
        if name not in hints:
            guess = "".join(f" Did you mean `{close}`?" for close in difflib.get_close_matches(name, hints, 1))
            raise ArgumentError(f"{caller} has no argument `{name}`.{guess} {_accepted(hints)}")
        try:
            values[name] = _converted(value, hints[name])
        except ValueError:
            wrong = reprlib.repr(value)
            raise ArgumentError(f"`{name}` of {caller} must be {_described(hints[name])}, not {wrong}.") from None
    return values


@cache
def _plainly_valid(hint: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Return the types and the literals that need no validator, which keeps pydantic out of start-up and hot loops."""
    types = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    return (*types, int) if float in types else types, get_args(hint) if get_origin(hint) is Literal else ()


@cache
def _validator(hint: Any) -> Callable[[Any], Any]:
    from pydantic import ConfigDict, TypeAdapter

    # A dataclass or a model takes no config of its own, but a tuple that holds one does.
    return TypeAdapter(tuple[hint], config=ConfigDict(arbitrary_types_allowed=True)).validate_python


def _converted(value: Any, hint: Any) -> Any:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    types, literals = _plainly_valid(hint)
    if type(value) in types or (isinstance(value, str) and value in literals):
        return value
    if any(Protocol in getattr(kind, "__bases__", ()) and isinstance(value, kind) for kind in types):
        return value  # pydantic would take an array for a list of its rows.
    if isinstance(value, Mapping) and (mappings := [kind for kind in types if get_origin(kind) is Mapping]):
        hint = mappings[0]  # Or else for a list of its keys.
    (converted,) = _validator(hint)((value,))
    if any(isinstance(value, kind) and not isinstance(converted, kind) for kind in (str, bytes, bool, Mapping)):
        raise ValueError  # pydantic would read "5" as 5, True as 1, and a dictionary as a dataclass.
    return list(converted) if isinstance(converted, Iterator) else converted


def _accepted(hints: Mapping[str, Any]) -> str:
    return f"It accepts {', '.join(hints)}."


def _described(hint: Any) -> str:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return " or ".join(dict.fromkeys(map(_described, parts)))
    if kind is Literal or issubclass(kind, Enum):
        return "one of " + ", ".join(map(repr, parts or map(str, kind)))
    if kind is Mapping:
        return f"a dictionary (from {_described(parts[0])} to {_described(parts[1])})"
    if kind in (Iterable, tuple):
        return f"a list ({'each' if kind is Iterable else f'{len(parts)} items, each'} {_described(parts[0])})"
    return TYPE_NAMES.get(kind, f"{'an' if kind.__name__[0] in 'AEIOU' else 'a'} {kind.__name__}")
