"""Numbers as people type them in tables."""

import math
import re
from collections.abc import Collection

NUMBER = re.compile(r"[<>≤≥~]?=? ?([-+−]?(?:\d+(?:[.,' ]\d+)*[.,]?|[.,]\d+)(?:[eE][-+]?\d+)?) ?(%?)")
GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
POINTED = re.compile(r"[-+−]?[1-9]\d{0,2}\.\d{3}")


def number_in(cell: str, *, grouped: bool = False) -> float | None:
    """Return a cell's number, or None. One comma is a decimal point, unless it may be `grouped` thousands."""
    if not (match := NUMBER.fullmatch(cell.strip())):
        return None
    text = re.sub(r"[' ](?=\d{3}\b)", "", match[1].replace("−", "-"))
    if GROUPED.fullmatch(text) and (grouped or "." in text or text.count(",") > 1):
        text = text.replace(",", "")
    try:
        number = float(text.replace(".", "").replace(",", ".") if "," in text else text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def groups_thousands(cells: Collection[str]) -> bool | None:
    """Say whether a column's commas group thousands. None where they could as well be decimal points."""
    numbers = [match[1] for cell in cells if (match := NUMBER.fullmatch(cell.strip()))]
    commas = [number for number in numbers if "," in number]
    if not (commas and all(map(GROUPED.fullmatch, commas))):
        return False
    whole = sum(number.isdecimal() and len(number) <= 3 for number in numbers)
    # Numbers with three decimals are hardly ever whole, and those with a point elsewhere do not use a comma for one.
    return True if any("." in own or own.count(",") > 1 for own in numbers) or whole > len(numbers) / 5 else None


def may_point_thousands(cells: Collection[str]) -> bool:
    """Say whether a column's points could group thousands, as in 870 and 1.031."""
    pointed = [cell for cell in cells if "." in cell or "," in cell]
    whole = sum(cell.isdecimal() and len(cell) == 3 for cell in cells)
    return bool(pointed) and all(map(POINTED.fullmatch, pointed)) and whole > len(cells) / 5


def number_text(value: float, uncertainty: float) -> str:
    """Format a number with no more digits than its uncertainty leaves worth reading."""
    if not uncertainty > 0:
        return f"{value:g}"
    return f"{value:z,.{min(max(1 - math.floor(math.log10(uncertainty)), 0), 12)}f}"
