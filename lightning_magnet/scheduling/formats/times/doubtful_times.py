"""Times that read in two ways: numbers that are clock times too, hours with no "pm", and times in unlike zones."""

import datetime
import re
import zoneinfo
from collections.abc import Sequence

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.moments import DAY, HOUR, Moment
from lightning_magnet.files.cells.values import as_text, is_number
from lightning_magnet.scheduling.formats.times.time_entries import OPENED_BY, StatedTime
from lightning_magnet.scheduling.formats.times.time_unit import TimeUnit, time_heading

DAWN = 5  # the hour before which a time of day belongs to the night
_HOUR = r"(0?[5-9]|1\d|2[0-4])"
_WITHOUT_COLON = re.compile(rf"{_HOUR}[0-5][05]")
_DOTTED = re.compile(rf"{_HOUR}([.,][0-5]\d?)?")
_PADDED = re.compile(r"0\d[.,]?[0-5]\d")
# A spreadsheet's date or time that has lost its format is a number of days.
_DAYS = re.compile(r"(4[5-9]|5[0-4])\d{3}([.,]\d+)?|0[.,]\d{6,}")
_ZONE = re.compile(r"\b(?:(?:UTC|[A-Z]{1,4}T|MES?Z)\b(?: ?[+-][\d:]+)?|[Ll]ocal\b|[A-Z][a-z]+(?:/[A-Z]\w+)+)")


def _doubt(entries: Sequence[StatedTime], reason: str, seems: str) -> None:
    if entries := [entry for entry in entries if not entry.is_vouched_for]:
        fact = entries[0].fact
        headings = [entry.fact.column.heading.text for entry in entries]
        fact.table.doubt(headings, f"{entries[0].describe()}, {reason}", seems, fact.row_of(entries[0].owner))


def doubt_bare_numbers(entries: Sequence[StatedTime], unit: TimeUnit, duration: FloatArray) -> None:
    """A number with no unit, in its cell or its heading, counts from time 0 unless it could be on the clock."""
    bare = [entry for entry in entries if is_number(entry.cell) and not time_heading(entry.fact.column)]
    bare = [entry for entry in bare if as_text(entry.cell).strip("0.,")]
    texts = [as_text(entry.cell) for entry in bare]
    advice = f"Write a clock time as 08:30, and a time from the start as '90 {unit.symbol or 'min'}'."
    if all(map(_DAYS.fullmatch, texts)) and any(map(_is_whole_minutes, texts)) and unit.symbol != "s":
        _doubt(bare, f"which looks like a date or time that has lost its format. {advice}", "these are plain numbers")
    if any(entry.moment for entry in entries):
        bare += [entry for entry in entries if re.fullmatch(rf"{_HOUR}h", as_text(entry.cell))]
    elif not _read_as_clock_times(bare, texts, unit.symbol, duration):
        bare = [each for each in bare if _PADDED.fullmatch(as_text(each.cell)) or ":" in each.fact.column.heading.unit]
    _doubt(bare, f"which may be a clock time. {advice}", "these are plain numbers")


def _is_whole_minutes(days: str) -> bool:
    minutes = float(days.replace(",", ".")) * DAY / 60
    return abs(minutes - round(minutes)) < 1e-3


def _read_as_clock_times(entries: Sequence[StatedTime], texts: Sequence[str], unit: str, duration: FloatArray) -> bool:
    """Whether all the numbers are times of a working day as well, as 600, 1330 and 8.30 are."""
    shortest = np.nanmin(duration, axis=1)
    if texts and all(map(_WITHOUT_COLON.fullmatch, texts)):
        counts = np.array(texts, np.int64)
        if (counts % 100).any() and not (counts % 60).any():  # 540 and 720 are whole hours, in minutes
            return False
        return unit in ("min", "h") or (not unit and counts.min() > shortest.sum())
    if not texts or not all(map(_DOTTED.fullmatch, texts)):
        return False
    if all(re.search(r"[.,]\d\d", text) for text in texts):
        return unit in ("min", "s") or (unit == "h" and any(text.endswith(("15", "30", "45")) for text in texts))
    # Whole hours, as in a shift of 6-14, show by being over in minutes, or by leaving no time for the work.
    hours = {(entry.kind, entry.owner): float(text.replace(",", ".")) for entry, text in zip(entries, texts)}
    too_short = [
        kind == "shift_end" or hour - hours.get(("release", owner), 0) < shortest[owner]
        for (kind, owner), hour in hours.items()
        if kind in OPENED_BY
    ]
    has_shift = any(kind == "shift_end" for kind, _ in hours)
    return unit in ("min", "s") and (has_shift or (len(hours) > 1 and bool(too_short) and all(too_short)))


def doubt_twelve_hour_times(entries: Sequence[StatedTime], opening: Moment | None) -> None:
    """An hour from 1 to 6 with no "am", "pm" or 0 in front could be either, unless work is known to go on then."""
    hours = {each: each.moment.seconds / HOUR for each in entries if each.moment and each.moment.seconds is not None}
    short = {entry for entry in hours if re.fullmatch(r"[1-6](:\d\d)+", as_text(entry.cell))}
    closers = {(OPENED_BY[each.kind], each.owner): each for each in hours if each.kind in ("deadline", "shift_end")}
    reason = "which may be in the afternoon. Write it as 17:00 or 5:00 pm, or else as 5:00 am."
    worked = set() if opening is None else {((opening.seconds or 0) / HOUR, 12.0)}  # from when, and for how long
    for entry in (entry for entry in hours if not entry.closes):
        start, closer = hours[entry], closers.get((entry.kind, entry.owner))
        end = start + 12 if closer is None else hours[closer]
        is_plain_end = closer is not None and re.fullmatch(r"[\d:]+", as_text(closer.cell))
        if closer and is_plain_end and 1 <= end < start < 13 and (entry.kind == "available" or closer in short):
            _doubt([closer], reason, "it is the next morning")
        # What opens at 4:00 and closes at 12:00 is a morning, but 5:00-6:00 could be either.
        is_early_shift = entry.kind == "available" and start >= DAWN and closer not in short
        if entry not in short or is_early_shift or (is_plain_end and not 0 < end < 7):
            worked.add((start, (end - start) % 24 or 24))
    doubted = {each for each in short if not any((hours[each] - start) % 24 <= length for start, length in worked)}
    reason += "" if worked else " Write a time from the start as '90 min'."
    _doubt([entry for entry in hours if entry in doubted], reason, "it is in the morning")


def require_one_zone(entries: Sequence[StatedTime], opening: Moment | None) -> None:
    """Times are counted on one even clock, so its zone may not change between cells, or its offset between dates."""
    moments = [moment for moment in (opening, *(entry.moment for entry in entries)) if moment is not None]
    headed = {zone.replace("GMT", "UTC") for entry in entries for zone in _ZONE.findall(entry.fact.column.heading.unit)}
    if len(set(map(str.upper, headed))) > 1 or len({moment.zone for moment in moments} - {None}) > 1:
        raise InputError("the times are in several time zones. Write them all in one.")
    dated = [
        datetime.datetime.combine(moment.date, datetime.time()) + datetime.timedelta(seconds=seconds)
        for moment in moments
        if moment.date is not None
        for seconds in ((0, DAY) if moment.seconds is None else (moment.seconds,))
    ]
    for name in headed & zoneinfo.available_timezones() if headed and dated else ():
        if len({zoneinfo.ZoneInfo(name).utcoffset(time) for time in dated}) > 1:
            reason = f"but the clocks change in {name} between {min(dated)} and {max(dated)}. Write all times in UTC."
            _doubt(entries, reason, "the change is allowed for")


def doubt_availability(entries: Sequence[StatedTime], robot_count: int) -> None:
    """Under "Available" alone, numbers may say from when, for how long, or whether a robot is there."""
    plain = [entry for entry in entries if entry.fact.column.heading.key == "available" and entry.moment is None]
    texts = {as_text(entry.cell) for entry in plain}
    are_flags = texts - {"0"} == {"1"}
    none_from_the_start = len(plain) == robot_count and not any(re.fullmatch(r"0[.,0]*\D*", text) for text in texts)
    if plain and (are_flags or none_from_the_start or time_heading(plain[0].fact.column) == "h"):
        reason = (
            "which could say from when, for how long or whether a robot is there. Head it 'Available from' or "
            "'Available until', and leave out the rows of robots that are not."
        )
        _doubt(plain, reason, "it says from when")
