"""Units, as people spell them in headings and cells. Pint converts them, and loads only when two differ."""

import math
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.values import Cell, as_text, parse_number

if TYPE_CHECKING:
    from pint import UnitRegistry

TIME = {
    "ms": "ms|msecs?|milliseconds?",
    "s": "s|secs?|seconds?",
    "min": "mins?|minutes?|minuten",
    "h": "h|hrs?|hours?|std",
    "d": "d|days?",
}
LENGTH = {
    "mm": "mm|millimet(?:er|re)s?",
    "cm": "cm|centimet(?:er|re)s?",
    "m": "m|met(?:er|re)s?",
    "km": "km|kilomet(?:er|re)s?",
    "in": "in|inch(?:es)?",
    "ft": "ft|feet|foot",
    "yd": "yds?|yards?",
    "mi": "mi|miles?",
    "nmi": "nmi|nautical miles?",
}
_SPEED = {"m/s": "mps", "km/h": "kph|kmh|kmph", "mi/h": "mph", "ft/s": "fps", "nmi/h": "kn|kts?|knots?"}
_OTHER = {"%": "%|percent|pct", "deg": "°|deg|degrees?", "kg": "kg", "Wh": "wh", "kWh": "kwh", "Ah": "ah", "mAh": "mah"}

_AMOUNT = r"[+\-\u2212]?(?:\d[\d.,' ]*|[.,]\d+)"
_WITH_UNIT = re.compile(rf"({_AMOUNT})\s*((?:[^\W\d_]|[°/$€£ ])+)\.?")
_CURRENCY_FIRST = re.compile(rf"([$€£])\s*({_AMOUNT})")
_HOURS_AND_MINUTES = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?:\s*(?:h|hrs?))?", re.IGNORECASE)
_IN_PARTS = re.compile(
    rf"(?:(\d+)\s*(?:{TIME['d']})[\s,]*)?(?:(\d+)\s*(?:{TIME['h']})[\s,]*)?"
    rf"(?:(\d+)\s*(?:m|{TIME['min']}|(?(2)$|(?!)))[\s,]*)?(?:(\d+(?:\.\d+)?)\s*(?:{TIME['s']}))?",
    re.IGNORECASE,
)
_DIGITS = 12  # a converted value that all but ends within these is rounded, so that 0.1 h is 6 min exactly


@lru_cache(maxsize=4096)
def symbol(spelling: str) -> str | None:
    """The usual symbol of a common unit, such as "km/h" for "kilometres per hour"."""
    spelling = spelling.strip().lower().removesuffix(".")
    for name, pattern in (TIME | LENGTH | _SPEED | _OTHER).items():
        if re.fullmatch(f"(?:in )?(?:{pattern})", spelling):
            return name
    parts = re.split(r"\s*/\s*|\s+per\s+", spelling)
    if len(parts) == 2 and symbol(parts[0]) in LENGTH and symbol(parts[1]) in TIME:
        return f"{symbol(parts[0])}/{symbol(parts[1])}"
    return None


def rank(unit: str) -> tuple[int, str]:
    """Sorts units, the finer ones first, so that a choice among them does not hang on the order of rows."""
    order = [*TIME, *LENGTH]
    return order.index(unit) if unit in order else len(order), unit


@cache
def _registry() -> "UnitRegistry":
    from pint import UnitRegistry

    return UnitRegistry()


@cache
def _factor(source: str, target: str) -> float:
    from pint import PintError

    # Pint evaluates expressions, so it is shown nothing but plain names.
    if all(re.fullmatch(r"[A-Za-z]+(/[A-Za-z]+)?", unit) for unit in (source, target)):
        try:
            return float(_registry().Quantity(1.0, source).to(target).magnitude)
        except (PintError, ValueError):
            pass
    raise InputError(f"{source} cannot be converted to {target}. Use one unit for both.")


def convert(value: float, source: str, target: str) -> float:
    if source == target:
        return value
    exact = float(value) * _factor(source, target)
    rounded = float(f"{exact:.{_DIGITS}g}")
    return rounded if math.isclose(rounded, exact, rel_tol=1e-14) else exact


def parse_quantity(cell: Cell, mark: str) -> tuple[float, str] | None:
    """The number and unit of a cell such as "45 min", or None where it holds none. A bare number has the unit ""."""
    if (number := parse_number(cell, mark)) is not None:
        return number, "%" if as_text(cell).endswith("%") else ""
    if match := _WITH_UNIT.fullmatch(as_text(cell)):
        digits, unit = match.groups()
    elif match := _CURRENCY_FIRST.fullmatch(as_text(cell)):
        unit, digits = match.groups()
    else:
        minutes = _minutes(as_text(cell))
        return None if minutes is None else (minutes, "min")
    number = parse_number(digits, mark)
    return None if number is None else (number, symbol(unit) or unit.strip())


def is_hours_and_minutes(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_HOURS_AND_MINUTES.fullmatch(cell.strip()))


def _minutes(text: str) -> float | None:
    """The length of a time that is written in parts, as "1:30", "1h30" or "2 min 15 s"."""
    if match := _HOURS_AND_MINUTES.fullmatch(text):
        parts = ("0", *match.groups("0"))
    elif text and (match := _IN_PARTS.fullmatch(text)):
        parts = match.groups("0")
    else:
        return None
    days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in parts)
    return (24 * days + hours) * 60 + minutes + seconds / 60
