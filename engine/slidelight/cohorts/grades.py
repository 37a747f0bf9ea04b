"""Put ordered classes in order, from the numbers or the words in their names."""

import re
from collections.abc import Collection

from slidelight.core.numbers import number_in

ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5}
SCALES = (
    "none|no|absent|negative|neg|normal minimal|trace mild|weak|slight moderate marked|severe|strong",
    "none|normal|benign|negative very_low low|lgd intermediate|medium|mid|middle|moderate high|hgd very_high",
    "normal benign|hyperplasia atypia|atypical low high in_situ|insitu|dcis|cis invasive|carcinoma|cancer|malignant",
    "well moderately|moderate poorly|poor undifferentiated|anaplastic",
    "negative|neg|none|normal itc micro|micrometastasis macro|macrometastasis",
    "negative|neg equivocal|low positive|pos",
)
"""Lowest first. Words that mean one step are joined by a bar."""
FILLER = re.compile(r"\b(grade|risk|differentiated|dysplasia|metastas[ei]s)\b")
NOT_ASSESSED = re.compile(r"(?:[cpy]*[gtnmr]|grade |stage )x")


def is_unassessed(label: str) -> bool:
    """Say whether a grade or stage is X, which means that it could not be assessed."""
    return bool(NOT_ASSESSED.fullmatch(label.casefold()))


def in_order(classes: Collection[str]) -> tuple[str, ...] | None:
    """Return the classes lowest first, or None if their names do not show one order."""
    plain = {name: " ".join(re.sub("[-_]", " ", name.casefold()).split()) for name in classes}
    ways = [{name: _numbered(name.casefold()) for name in classes}]
    for scale in SCALES:
        steps = {word: (float(n),) for n, step in enumerate(scale.split()) for word in step.split("|")}
        ways.append({name: steps.get("_".join(FILLER.sub("", own).split())) for name, own in plain.items()})
    for way in ways:
        ranks = {rank: name for name, rank in way.items() if rank is not None}
        if len(ranks) == len(classes):
            return tuple(ranks[rank] for rank in sorted(ranks))
    return None


def _numbered(name: str) -> tuple[float, ...] | None:
    """Gleason's 3+4 comes before 4+3, and both before 4+4. Stage IIA comes before IIB."""
    if (number := number_in(name)) is not None and name[0] not in "<>≤≥":
        return (number,)
    if name in ("negative", "neg", "normal", "benign", "none"):
        return (-float("inf"),)
    if pattern := re.search(r"(\d) ?\+ ?(\d)", name):
        return int(pattern[1]) + int(pattern[2]), int(pattern[1])
    found = re.search(r"(\d+(?:\.\d+)?|\b(?:iv|v|i{1,3}))([a-d]\d?\b)?(?![a-z])", name)
    if not found:
        return None
    side = -1 if "<" in name or "≤" in name else int(">" in name or "≥" in name)
    return ROMAN.get(found[1]) or float(found[1]), side, *map(ord, found[2] or "")
