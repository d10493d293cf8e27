"""Clock times and dates, as people write them."""

import datetime
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

from lightning_magnet.core.errors import InputError

DAY = 86_400  # seconds
HOUR = 3_600

_CLOCK = re.compile(
    r"(\d{1,3})[:h]([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?:\s*(?:h|hrs|uhr))?(?:\s*\(?([+-]\d{1,5})\s*(?:d|days?)?\)?)?",
    re.IGNORECASE,
)
_LOOKS_LIKE_ONE = re.compile(
    r"\d:\d\d|\dh\d\d$|\d\s*[ap]\.?m\b|\d{1,4}([-/.])\d{1,2}\1\d{1,4}|\d{8}T\d{4}"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)",
    re.IGNORECASE,
)
_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d{1,2})([-/.])(\d{1,2})\2\d{2}")
_RANGE = re.compile(r"\s+(?:-|to|until|bis)\s+|\s*(?:\u2013|\u2014|\.\.)\s*", re.IGNORECASE)
_WORDS = {"noon": "12:00", "midday": "12:00", "midnight": "00:00"}
# Dateutil fills in what a text leaves out from a default, so two defaults show what was left out.
_DEFAULTS = (datetime.datetime(2000, 1, 1, 0), datetime.datetime(2004, 3, 31, 1))


@dataclass(frozen=True)
class Moment:
    """A time of day, a date, or both."""

    seconds: float | None  # after midnight, or None for a date alone
    date: datetime.date | None = None
    days: int | None = None  # after the first day, as in "06:00 +1d"
    zone: datetime.timedelta | None = None


def is_moment(text: str) -> bool:
    return text.lower() in _WORDS or bool(_LOOKS_LIKE_ONE.search(text))


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """The order of day and month that these texts prove, if they prove exactly one."""
    orders = set()
    for text in texts:
        for match in _DAY_AND_MONTH.finditer(text):
            if int(match[1]) > 12 or int(match[3]) > 12:
                orders.add(int(match[1]) > 12)
    return orders.pop() if len(orders) == 1 else None


def parse_moment(text: str, day_first: bool | None = None) -> Moment:
    """Read "08:30", "8:30 pm", "06:00 +1d", "2027-03-01 08:30", "1 Mar 2027" and their like."""
    text = _WORDS.get(text.lower(), text)
    if match := _CLOCK.fullmatch(text):
        days, seconds = divmod(int(match[1]) * HOUR + int(match[2]) * 60 + float(match[3] or 0), DAY)
        return Moment(seconds, days=int(days) + int(match[4] or 0) if days or match[4] else None)
    first, second = _parsed(text, _is_day_first(text, day_first))
    seconds = first.hour * HOUR + first.minute * 60 + first.second + first.microsecond / 1e6
    is_undated = (first.date(), second.date()) == tuple(default.date() for default in _DEFAULTS)
    if first.date() != second.date() and not is_undated:
        raise InputError(f"{text!r} is not a whole date. Write it as 2027-03-01 08:30.")
    return Moment(
        seconds if first.hour == second.hour else None, None if is_undated else first.date(), None, first.utcoffset()
    )


def _is_day_first(text: str, proved: bool | None) -> bool:
    match = _DAY_AND_MONTH.search(text)
    if match is None:
        return False
    one, other = int(match[1]), int(match[3])
    if max(one, other) > 12 or one == other or match[2] == ".":
        return other <= 12
    if proved is None:
        raise InputError(
            f"{text!r} could be day {one} of month {other}, or day {other} of month {one}. "
            "Write dates with the year first, as 2027-03-01."
        )
    return proved


def _parsed(text: str, day_first: bool) -> list[datetime.datetime]:
    from dateutil import parser

    spelling = re.sub(r"(?<![\d.])(\d{1,2})\.(\d\d\s*[ap]\.?m)", r"\1:\2", text, flags=re.IGNORECASE)
    try:
        with warnings.catch_warnings(action="error"):  # about a time zone that it does not know
            return [parser.parse(spelling, default=default, dayfirst=day_first) for default in _DEFAULTS]
    except (ValueError, OverflowError, Warning):
        raise InputError(f"{text!r} is not a time. Write it as 08:30, or as 2027-03-01 08:30.") from None


def split_window(text: str) -> tuple[str, str]:
    """The two ends of "08:30-10:00", "8 am to 4 pm" or "60-120". Either may be empty."""
    ends = _RANGE.split(text)
    if len(ends) != 2:
        ends = text.split("-") if text.count("-") == 1 else re.split(r"(?<=:\d\d)-", text)
    if len(ends) != 2:
        raise InputError(f"{text!r} is not a window. Write it as 08:30-10:00.")
    start, end = ends[0].strip(), ends[1].strip()
    if re.search(r"[ap]\.?m\.?$", end, re.IGNORECASE) and start[-1:].isdigit():
        raise InputError(f"{text!r} does not say whether it opens before noon. Write am or pm at both ends.")
    return start, end
