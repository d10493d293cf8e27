"""The grammar of clock times, dates and windows, which docs/reference/cells.md shows."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from lightning_magnet.core.errors import InputError

DAY = 86_400  # seconds
HOUR = 3_600

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WORDS = {"noon": "12:00", "midday": "12:00", "midnight": "00:00"}
_TIME = re.compile(
    r"(?P<hour>\d{1,3})(?:(?:[:h]|\.(?=\d\d ?[ap]))(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?|h|hrs|uhr)?"
    r" ?(?:(?P<utc>z|utc|gmt)? ?(?P<offset>[+-][01]\d:?[0-5]\d)?|\(?(?P<days>[+-]\d{1,5}) ?(?:d|days?)?\)?)"
)
_DATES = [
    re.compile(rf"(?:(?P<weekday>[a-z]{{3,9}}),? )?{date}(?:(?:t|,? |, ?)(?P<time>.+))?")
    for date in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<one>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ -](?P<month>[a-z]{3,9})[.,]?[ -](?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
_LOOKS_LIKE_ONE = re.compile(
    rf"\d:\d\d|\dh\d\d$|\d\s*[ap]\.?m\b|\d([-/.])\d\d?\1\d|\d{{8}}T|\b({'|'.join(month[:3] for month in _MONTHS)})",
    re.IGNORECASE,
)
_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d{1,2})([-/.])(\d{1,2})\2\d{2}")
_RANGE = re.compile(r"\s+(?:-|to|until|bis)\s+|\s*(?:\u2013|\u2014|\.\.)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Moment:
    """A time of day, a date, or both."""

    seconds: float | None  # after midnight, or None for a date alone
    date: datetime.date | None = None
    days: int | None = None  # after the first day, as in "06:00 +1d"
    zone: datetime.timedelta | None = None


@lru_cache(maxsize=4096)
def is_moment(text: str) -> bool:
    """Whether a text is meant as a clock time or a date, well written or not."""
    return text.lower() in _WORDS or bool(_LOOKS_LIKE_ONE.search(text))


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """The order of day and month that these texts prove, if they prove exactly one."""
    orders = set()
    for text in texts:
        for match in _DAY_AND_MONTH.finditer(text):
            if int(match[1]) > 12 or int(match[3]) > 12:
                orders.add(int(match[1]) > 12)
    return orders.pop() if len(orders) == 1 else None


@lru_cache(maxsize=4096)
def parse_moment(text: str, day_first: bool | None = None) -> Moment:
    """Read "08:30", "8:30 pm", "06:00 +1d", "2027-03-01 08:30", "1 Mar 2027" and their like."""
    plain = " ".join(text.lower().split())
    dated = next(filter(None, (pattern.fullmatch(plain) for pattern in _DATES)), None)
    try:
        if re.fullmatch(r"\d{8}t\d{4}.*", plain):
            return parse_moment(datetime.datetime.fromisoformat(plain.upper()).isoformat())
        if re.search(r"(^| )\d\d?:\d\d ?-\d\d:\d\d$", plain):
            raise InputError(f"{text!r} could be a window, or a time and its zone. Put a window under 'Window'.")
        if dated is None:
            return _time(plain)
        date = _date(dated.groupdict(), text, day_first)
        time = _time(dated["time"]) if dated["time"] else Moment(None)
        return Moment(time.seconds, date + datetime.timedelta(days=time.days or 0), None, time.zone)
    except InputError:
        raise
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a time. Write it as 08:30, or as 2027-03-01 08:30.") from None


def _time(text: str) -> Moment:
    match = _TIME.fullmatch(_WORDS.get(text, text))
    if match is None or not (match["minute"] or match["half"]) or (match["half"] and int(match["hour"]) > 12):
        raise ValueError(text)
    hour = int(match["hour"]) % 12 + 12 * (match["half"] == "p") if match["half"] else int(match["hour"])
    days, seconds = divmod(hour * HOUR + int(match["minute"] or 0) * 60 + float(match["second"] or 0), DAY)
    zone = None
    if match["utc"] or match["offset"]:
        zone = datetime.datetime.strptime(match["offset"] or "Z", "%z").utcoffset()
    return Moment(seconds, None, int(days) + int(match["days"] or 0) if days or match["days"] else None, zone)


def _date(parts: dict[str, str], text: str, day_first: bool | None) -> datetime.date:
    if "one" in parts:
        one, other = int(parts["one"]), int(parts["other"])
        if max(one, other) > 12 or one == other or parts["mark"] == ".":
            day_first = other <= 12
        if day_first is None:
            raise InputError(
                f"{text!r} could be day {one} of month {other}, or day {other} of month {one}. "
                "Write dates with the year first, as 2027-03-01."
            )
        day, month = (one, other) if day_first else (other, one)
    else:
        day = int(parts["day"])
        month = int(parts["month"]) if parts["month"].isdecimal() else _index(parts["month"], _MONTHS) + 1
    date = datetime.date(int(parts["year"]) + 2000 * (len(parts["year"]) == 2), month, day)
    if parts["weekday"] and _index(parts["weekday"], _WEEKDAYS) != date.weekday():
        raise InputError(f"{text!r} is a {_WEEKDAYS[date.weekday()].title()}. Correct the day or the date.")
    return date


def _index(start: str, names: tuple[str, ...]) -> int:
    return [name.startswith(start) for name in names].index(True)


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
    if re.fullmatch(r"[\d.,]+", start) and (unit := re.fullmatch(r"[\d.,]+\s*([A-Za-z]+)", end)):
        start = f"{start} {unit[1]}"  # "1-2 h"
    return start, end
