"""Times that may not mean what they say: clock times as plain numbers, afternoons with no "pm", and their like."""

import re
from collections.abc import Sequence

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells import as_text, parse_number
from lightning_magnet.files.moments import DAY, HOUR, Moment
from lightning_magnet.scheduling.formats.time_entries import Entry
from lightning_magnet.scheduling.formats.time_unit import TimeUnit, time_heading

_YEAR_2000 = 36_526  # as spreadsheets count days
_YEAR_2070 = 62_094
_DAWN = 5  # the hour from which plain numbers may be those of a working day
_ZONE = re.compile(r"\b(?:(?:UTC|[A-Z]{1,4}T|MES?Z)\b(?: ?[+-][\d:]+)?|[Ll]ocal\b|[A-Z][a-z]{3,}/[A-Z]\w+)")


def refuse_disguised_clock_times(entries: Sequence[Entry], unit: TimeUnit, duration: FloatArray) -> None:
    """For a problem none of whose times is written as on a clock. `duration` is tasks by robots."""
    bare = [entry for entry in entries if not time_heading(entry.fact.column)]
    try:
        numbers = np.array([parse_number(entry.cell, entry.fact.table.mark) for entry in bare], np.float64)
    except InputError:
        return
    _refuse_serial_dates(bare, numbers)
    if len(bare) == 0 or np.isnan(numbers).any():
        return
    shortest = np.nanmin(duration, axis=1)
    if (
        _are_dotted(bare, numbers, unit)
        or _are_hours(bare, numbers, unit, shortest.max())
        or _lack_colons(bare, numbers, unit, shortest.sum(), duration.shape[1])
    ):
        bare[0].refuse(
            "which may be a clock time. Write clock times as 08:30. "
            f"If it is a plain number, put its unit in the heading, as in '({unit.symbol or 'min'})'."
        )


def _refuse_serial_dates(entries: Sequence[Entry], days: FloatArray) -> None:
    """A spreadsheet's date or time that has lost its format is a number of days, such as 46447.354166667."""
    minutes = days * DAY / 60
    are_recent_or_times = ((days > _YEAR_2000) & (days < _YEAR_2070)) | ((days > 0) & (days < 1))
    if not (are_recent_or_times & (np.abs(minutes - minutes.round()) < 1e-3)).all():
        return
    for entry, value in zip(entries, days.tolist()):
        # A plain number is rarely whole minutes of a day to so many decimals.
        if round(value, 5) != value or (value > 1 and (value % 1 or "date" in entry.fact.column.heading.key)):
            entry.refuse(
                "which looks like a date or time that has lost its format. "
                "Write it as 2027-03-01 08:30. If it is a plain number, put its unit in the heading."
            )


def _are_dotted(entries: Sequence[Entry], numbers: FloatArray, unit: TimeUnit) -> bool:
    """As 08.30 is, or 10.15 where the durations are whole minutes."""
    texts = [as_text(entry.cell) for entry in entries]
    if numbers.max() > 24 or not all(re.fullmatch(r"\d\d?[.,][0-5]\d", text) for text in texts):
        return False
    if any(re.match(r"0\d", text) for text in texts):
        return True
    durations = "".join(as_text(cell) for amounts in unit.durations for cell in amounts.column.values)
    return unit.symbol == "min" and len(texts) > 1 and numbers.min() >= _DAWN and not re.search("[.,]", durations)


def _are_hours(entries: Sequence[Entry], numbers: FloatArray, unit: TimeUnit, longest_task: float) -> bool:
    """As in a shift of 6-14, which would be over in minutes, or in windows that would be too short for the work."""
    if unit.symbol not in ("min", "s"):
        return False
    shift_ends = numbers[[entry.kind == "shift_end" for entry in entries]]
    if len(shift_ends) and shift_ends.max() <= 24:
        return True
    has_windows = {"release", "deadline"} <= {entry.kind for entry in entries}
    return has_windows and numbers.min() >= _DAWN and numbers.max() <= 24 and bool(np.ptp(numbers) < longest_task)


def _lack_colons(entries: Sequence[Entry], numbers: FloatArray, unit: TimeUnit, work: float, robots: int) -> bool:
    """As 1330 does. All must be round times of a working day, and as plain numbers lie past all the work."""
    minutes = numbers % 100
    if numbers.min() < 100 * _DAWN or numbers.max() > 2400 or (minutes >= 60).any() or (minutes % 5).any():
        return False
    if not np.ptp(numbers):  # one number is no evidence
        return False
    if not (numbers % 30).any() and (minutes % 30).any():  # 540 and 720 are rounder as minutes
        return False
    opens = not all(entry.closes for entry in entries)
    signs = opens + (unit.symbol in ("min", "h")) + bool(minutes.any())
    return unit.symbol != "s" and signs > 1 and numbers.min() > (work / robots if opens else work)


def refuse_twelve_hour_times(entries: Sequence[Entry], opening: Moment | None) -> None:
    """Where no time is past 12:59, "1:00" among the hours of a morning may be in the afternoon."""
    hours = {entry: entry.moment.seconds / HOUR for entry in entries if entry.moment and entry.moment.seconds}
    open_to_doubt = {entry for entry in hours if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", as_text(entry.cell))}
    starts = {entry.owner: hour for entry, hour in hours.items() if entry.kind == "available"}
    ends = {entry.owner: hour for entry, hour in hours.items() if entry.kind == "shift_end"}
    advice = "which may be in the afternoon. Write times as 17:00, or with am or pm."
    for entry, hour in hours.items():
        if entry.kind == "shift_end" and entry in open_to_doubt and 1 <= hour < starts.get(entry.owner, 0) < 13:
            entry.refuse(f"{advice} If it ends the next day, add ' +1d' to it.")
    if not 7 <= max(hours.values(), default=0) < 13:
        return
    known_starts = [hour for robot, hour in starts.items() if ends.get(robot, 24) >= 7]
    if opening is not None:
        known_starts.append((opening.seconds or 0) / HOUR)
    if max(known_starts, default=0) >= 13:
        return
    for entry, hour in hours.items():
        # A spreadsheet's own times all come as "01:00:00", so only a typed zero in front tells of a 24-hour clock.
        is_padded = re.fullmatch(r"0\d:\d\d", as_text(entry.cell))
        if entry in open_to_doubt and not is_padded and 1 <= hour < min([_DAWN, *known_starts]):
            entry.refuse(advice)


def refuse_several_zones(entries: Sequence[Entry], opening: Moment | None) -> None:
    """Whether in the cells or in their headings."""
    moments = [opening, *(entry.moment for entry in entries)]
    columns = {entry.fact.column for entry in entries}
    headed = {zone.upper().replace("GMT", "UTC") for column in columns for zone in _ZONE.findall(column.heading.unit)}
    if len(headed) > 1 or len({moment.zone for moment in moments if moment is not None} - {None}) > 1:
        raise InputError("the times are in several time zones. Write them all in one.")


def refuse_doubtful_availability(entries: Sequence[Entry], robot_count: int) -> None:
    """Under "Available" alone, numbers may say from when, for how long, or whether a robot is there."""
    plain = [entry for entry in entries if entry.fact.column.heading.key == "available" and entry.moment is None]
    if not plain:
        return
    texts = {as_text(entry.cell) for entry in plain}
    are_flags = texts - {"0"} == {"1"}
    none_from_the_start = len(plain) == robot_count and not any(re.fullmatch(r"0[.,0]*\D*", text) for text in texts)
    if are_flags or none_from_the_start or time_heading(plain[0].fact.column) == "h":
        plain[0].fact.refuse(
            "could say from when, for how long or whether a robot is there. Head it 'Available from' or "
            "'Available until', and leave out the rows of robots that are not."
        )
