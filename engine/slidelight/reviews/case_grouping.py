"""Which slides make up each case: by their names or folders, and by where reviewers have put them.

A slide is placed in a case when it is moved, or when its case is signed off. A placed slide is known by its
fingerprint, so it stays in its case under any name, in any folder and on any computer.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from slidelight.bags.sources import Source
from slidelight.cohorts.cases import cases_of
from slidelight.core.groups import grouped


class Placement(NamedTuple):
    keys: frozenset[str]
    """Its case's. Two computers that each placed the slide gave the case a key of their own."""
    name: str | None
    """The name that a user typed for the case."""
    is_moved: bool


class Home(NamedTuple):
    """The case that a slide's own name or folder puts it in."""

    key: str
    name: str
    is_case: bool = True
    """False for a name that shows no case, whose slide then stands alone."""


@dataclass(frozen=True)
class CaseGroup:
    name: str
    members: tuple[int, ...]
    """Places in the list of slides that was grouped."""
    absent: tuple[str, ...] = ()
    """The fingerprints of its placed slides that are not in that list."""
    keys: frozenset[str] = frozenset()
    is_case: bool = True


@dataclass(frozen=True)
class Placements:
    by_slide: Mapping[str, Placement]

    @cached_property
    def case_of(self) -> dict[str, Hashable]:
        """One value for all the slides of a case."""
        roots = _joined(placement.keys for placement in self.by_slide.values())
        return {slide: roots[min(placement.keys)] for slide, placement in self.by_slide.items()}

    @cached_property
    def slides_of(self) -> dict[Hashable, list[str]]:
        return grouped((case, slide) for slide, case in self.case_of.items())


NO_PLACEMENTS = Placements({})


def homes_by_name(sources: Sequence[Source]) -> list[Home]:
    """Give the whole list, since the other names help to read each one."""
    pairs = zip(sources, cases_of([source.name for source in sources]), strict=True)
    return [Home((case or source.name).casefold(), case or source.name, case is not None) for source, case in pairs]


def homes_by_folder(sources: Sequence[Source]) -> list[Home]:
    return [Home(str(folder := source.path.absolute().parent), folder.name) for source in sources]


def group_cases(homes: Sequence[Home], fingerprints: Sequence[str | None], placements: Placements) -> list[CaseGroup]:
    """Return the cases, in the order of their first slides. A later slide joins the placed case of its own home."""
    owners = [placements.case_of.get(fingerprint or "") for fingerprint in fingerprints]
    placed = grouped((owner, index) for index, owner in enumerate(owners) if owner is not None)
    own: dict[Hashable, Home] = {}
    for owner, members in placed.items():
        typed = [name for slide in placements.slides_of[owner] if (name := placements.by_slide[slide].name)]
        stayed = Counter(homes[i] for i in members if not placements.by_slide[fingerprints[i] or ""].is_moved)
        if typed:
            own[owner] = Home(typed[0].casefold(), typed[0])
        elif stayed:
            own[owner] = stayed.most_common(1)[0][0]
        else:
            own[owner] = Home(f"/{owner}", f"Moved from {homes[members[0]].name}")
    final = [home if owner is None else own[owner] for home, owner in zip(homes, owners, strict=True)]
    groups = []
    for members in grouped((home.key, index) for index, home in enumerate(final)).values():
        its_owners = dict.fromkeys(owners[index] for index in members if owners[index] is not None)
        slides = [slide for owner in its_owners for slide in placements.slides_of[owner]]
        present, home = {fingerprints[index] for index in members}, final[members[0]]
        absent = tuple(slide for slide in slides if slide not in present)
        keys = frozenset(key for slide in slides for key in placements.by_slide[slide].keys)
        is_case = home.is_case or len(members) + len(absent) > 1
        groups.append(CaseGroup(home.name, tuple(members), absent, keys, is_case))
    return groups


def _joined(sets: Iterable[frozenset[str]]) -> dict[str, str]:
    """Return, for each key, one key that stands for all the sets that overlap with its own."""
    parents: dict[str, str] = {}

    def root(key: str) -> str:
        while parents.setdefault(key, key) != key:
            key = parents[key]
        return key

    for keys in sets:
        roots = set(map(root, keys))
        parents.update(dict.fromkeys(roots, min(roots)))
    return {key: root(key) for key in parents}
