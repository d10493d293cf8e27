"""Releases, deadlines and shifts from their cells, which hold either numbers or clock times."""

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.files import units
from lightning_magnet.files.cells import Cell, as_text, parse_number
from lightning_magnet.files.moments import DAY, HOUR, Moment, day_comes_first, is_moment, parse_moment, split_window
from lightning_magnet.scheduling.clock import SECONDS, Clock
from lightning_magnet.scheduling.formats.facts import Fact, Facts
from lightning_magnet.scheduling.formats.time_unit import TimeUnit, time_heading

_WINDOWS = {"window": ("release", "deadline"), "shift": ("available", "shift_end")}
_OPENED_BY = {"deadline": "release", "soft_deadline": "release", "shift_end": "available"}
_KINDS = ("release", "available", *_OPENED_BY)
_YEAR_2000 = 36_526  # as spreadsheets count days
_YEAR_2070 = 62_094
_LONGEST_LULL = 15 * HOUR  # between two times of one day, past which they may as well lie either side of midnight

Span = tuple[Moment, Moment | None]  # when a shift or window opens and closes


@dataclass(frozen=True)
class _Entry:
    """One time that a cell states of a task or robot."""

    fact: Fact
    owner: int
    kind: str
    cell: Cell
    moment: Moment | None = None

    @property
    def closes(self) -> bool:
        return self.kind in _OPENED_BY

    def describe(self) -> str:
        return f"{self.fact.name} is {as_text(self.fact.column[self.fact.row_of(self.owner)])!r}"


@dataclass(frozen=True)
class Timeline:
    """For each of "release", "deadline", "soft_deadline", "available" and "shift_end", the times, with NaN for none."""

    times: dict[str, FloatArray]
    clock: Clock | None


def read_timeline(tasks: Facts, robots: Facts, unit: TimeUnit, start: str | None) -> Timeline:
    entries = [
        entry for facts in (tasks, robots) for fact in facts.among(*_KINDS, *_WINDOWS) for entry in _entries(fact)
    ]
    day_first = day_comes_first([start or "", *(as_text(entry.cell) for entry in entries)])
    entries = [_with_moment(entry, day_first) for entry in entries]
    with located("the start"):
        opening = None if start is None else parse_moment(start.strip(), day_first)
    on_the_clock = [entry for entry in entries if entry.moment is not None]
    if not on_the_clock:
        _refuse_serial_dates(entries)
    clock = None
    if on_the_clock or opening is not None:
        reason = f"{on_the_clock[0].describe()}, a clock time" if on_the_clock else "the start is a clock time"
        clock = _clock(on_the_clock, opening, len(tasks), unit.require(reason))
    times = {kind: np.full(len(robots if kind in _WINDOWS["shift"] else tasks), np.nan) for kind in _KINDS}
    for entry in sorted(entries, key=lambda entry: entry.closes):
        try:
            if clock is None or entry.moment is None:
                time = _elapsed(entry, unit, bool(on_the_clock))
            else:
                opened = times[_OPENED_BY[entry.kind]][entry.owner] if entry.closes else np.nan
                time = _on_the_clock(entry, entry.moment, clock, opened)
        except InputError as error:
            entry.fact.refuse_at(entry.owner, str(error))
        strictest = np.fmin if entry.closes else np.fmax
        times[entry.kind][entry.owner] = strictest(times[entry.kind][entry.owner], time)
    return Timeline(times, clock)


def _entries(fact: Fact) -> Iterator[_Entry]:
    if fact.name not in _WINDOWS:
        for owner, cell in enumerate(fact.read(lambda cell: cell)):
            if cell is not None:
                yield _Entry(fact, owner, fact.name, cell)
        return
    for owner, ends in enumerate(fact.read(lambda cell: split_window(as_text(cell)))):
        for kind, end in zip(_WINDOWS[fact.name], ends or ()):
            if end:
                yield _Entry(fact, owner, kind, end)


def _with_moment(entry: _Entry, day_first: bool | None) -> _Entry:
    if not isinstance(entry.cell, str) or not is_moment(as_text(entry.cell)):
        return entry
    try:
        return replace(entry, moment=parse_moment(as_text(entry.cell), day_first))
    except InputError as error:
        entry.fact.refuse_at(entry.owner, f"{entry.fact.name} {error}")


def _refuse_serial_dates(entries: Sequence[_Entry]) -> None:
    """A spreadsheet's date or time that has lost its format is a number of days, such as 46447.354166667."""
    bare = [entry for entry in entries if not time_heading(entry.fact.column)]
    try:
        days = np.array([parse_number(entry.cell, entry.fact.table.mark) for entry in bare], np.float64)
    except InputError:
        return
    minutes = days * DAY / 60
    are_recent_or_times = ((days > _YEAR_2000) & (days < _YEAR_2070)) | ((days > 0) & (days < 1))
    if not (are_recent_or_times & (np.abs(minutes - minutes.round()) < 1e-3)).all():
        return
    for entry, value in zip(bare, days.tolist()):
        # A plain number is rarely whole minutes of a day to so many decimals.
        if round(value, 5) != value or (value > 1 and (value % 1 or "date" in entry.fact.column.heading.key)):
            entry.fact.refuse_at(
                entry.owner,
                f"{entry.describe()}, which looks like a date or time that has lost its format. "
                "Write it as 2027-03-01 08:30. If it is a plain number, put its unit in the heading.",
            )


def _elapsed(entry: _Entry, unit: TimeUnit, beside_clock_times: bool) -> float:
    fact = entry.fact
    heading = time_heading(fact.column)
    time = unit.cell(entry.cell, fact.name, fact.table.mark, heading)
    _, written = units.parse_quantity(entry.cell, fact.table.mark) or (0, "")
    is_padded = bool(re.fullmatch(r"0\d{3}", as_text(entry.cell)))
    if time and not written and not heading and (beside_clock_times or is_padded or ":" in fact.column.heading.unit):
        raise InputError(f"{entry.describe()}, which may be a clock time. Write it as 08:30, or as '90 min'.")
    return time


def _on_the_clock(entry: _Entry, moment: Moment, clock: Clock, opened: float) -> float:
    """The entry's time. `opened` is when the window or shift that it closes has opened."""
    seconds = clock.seconds_of(moment, entry.closes)
    if moment.date is None and moment.days is None and not np.isnan(opened):
        opened *= SECONDS[clock.unit]
        length = (moment.seconds or 0) - clock.start - opened
        length = length % DAY or (DAY if entry.kind == "shift_end" else 0)
        # A window such as 23:30-00:30 closes the next day. One that would then last nearly a day is a slip.
        if seconds <= opened and (entry.kind == "shift_end" or length <= DAY / 2):
            seconds = round(opened + length, 6)
    if seconds < 0 and entry.closes:
        raise InputError(
            f"{entry.describe()}, before work starts at {clock.text(0)}. If it is on the next day, add ' +1d' to it."
        )
    return max(seconds, 0) / SECONDS[clock.unit]


def _clock(entries: Sequence[_Entry], opening: Moment | None, task_count: int, unit: str) -> Clock:
    """Time 0 is the start that is given, or else the first shift's, or else the first release if all tasks have one."""
    if unit not in SECONDS:
        raise InputError(f"durations in {unit} cannot be put on the clock. Give them in s, min or h.")
    moments = [entry.moment for entry in entries if entry.moment is not None]
    if len({moment.zone for moment in (*moments, opening) if moment is not None} - {None}) > 1:
        raise InputError("the times are in several time zones. Write them all in one.")
    spans = _spans(entries, "available", "shift_end")
    if not spans and opening is None:
        spans = [
            (opens, None if _is_slip(opens, closes) else closes)
            for opens, closes in _spans(entries, "release", "deadline")
        ]
        if len(spans) < task_count:
            raise InputError(
                f"{entries[0].describe()}, but nothing says when work can start. "
                "Add --shift-start 08:00, or give the robots a 'Shift start'."
            )
    first = opening or _first_opening(spans)
    date = first.date or _only_date(moments, spans)
    clock = Clock(first.seconds or 0.0, date, unit)
    return replace(clock, span=_working_time(clock, spans, is_first=opening is None))


def _spans(entries: Sequence[_Entry], opens: str, closes: str) -> list[Span]:
    ends = {entry.owner: entry.moment for entry in entries if entry.kind == closes}
    starts = {entry.owner: entry.moment for entry in entries if entry.kind == opens}
    return [(start, ends.get(owner)) for owner, start in starts.items() if start is not None]


def _length(opens: Moment, closes: Moment | None) -> float:
    if closes is None or closes.seconds is None:
        return 0.0
    return (closes.seconds - (opens.seconds or 0)) % DAY or DAY


def _is_slip(opens: Moment, closes: Moment | None) -> bool:
    """Whether a window closes a little before it opens, which is no sign of work past midnight."""
    length = _length(opens, closes)
    return length > DAY / 2 and (opens.seconds or 0) + length > DAY


def _first_opening(spans: Sequence[Span]) -> Moment:
    starts = [opens for opens, _ in spans]
    if all(start.date is not None for start in starts):
        return min(starts, key=lambda start: (start.date, start.seconds or 0))
    undated = [
        (opens.seconds or 0.0, _length(opens, closes)) for opens, closes in spans if not opens.date and not opens.days
    ]
    if not undated:
        return Moment(0.0)
    if any(start + length >= DAY for start, length in undated):
        # Work goes on past midnight, so it begins where that makes the whole day shortest.
        begins, lengths = np.array(undated).T
        return Moment(min(dict.fromkeys(begins.tolist()), key=lambda first: ((begins - first) % DAY + lengths).max()))
    undated.sort()
    busy_until = np.maximum.accumulate([start + length for start, length in undated])
    if any(start - until > _LONGEST_LULL for (start, _), until in zip(undated[1:], busy_until)):
        raise InputError("the times could lie in one day, or either side of midnight. Add --shift-start 22:00, say.")
    return Moment(undated[0][0])


def _only_date(moments: Sequence[Moment], spans: Sequence[Span]) -> datetime.date | None:
    """The date of a start that has none, where the other times leave no doubt of it."""
    dates = {moment.date for moment in moments if moment.date is not None}
    past_midnight = any((opens.seconds or 0) + _length(opens, closes) > DAY for opens, closes in spans)
    if len(dates) > 1 or (dates and past_midnight):
        raise InputError(f'some times have a date, but the start has none. Add --shift-start "{min(dates)} 08:00".')
    return min(dates, default=None)


def _working_time(clock: Clock, spans: Sequence[Span], is_first: bool) -> float:
    """How long the shifts last from time 0. Unless that `is_first` of them, a shift may be under way by then."""
    ends = [0.0]
    for opens, closes in spans:
        if opens.date is None:
            begins = ((opens.seconds or 0) - clock.start) % DAY
            end = begins + _length(opens, closes)
            has_begun = not is_first and (end > DAY or (closes is None and begins > DAY / 2))
            ends.append(end - DAY if has_begun else end)
    return max(ends)
