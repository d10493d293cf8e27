"""Releases, deadlines and shifts from their cells, which hold either numbers or clock times."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.files.cells.moments import DAY, HOUR, Moment, day_comes_first, parse_moment
from lightning_magnet.files.cells.values import as_text
from lightning_magnet.scheduling.clock import SECONDS, Clock
from lightning_magnet.scheduling.formats.facts import Facts
from lightning_magnet.scheduling.formats.times import doubtful_times
from lightning_magnet.scheduling.formats.times.time_entries import (
    KINDS,
    OPENED_BY,
    WINDOWS,
    StatedTime,
    entries_of,
    with_moment,
)
from lightning_magnet.scheduling.formats.times.time_unit import TimeUnit, time_heading

_LONGEST_LULL = 15 * HOUR  # between two times of one day, past which they may as well lie either side of midnight

Span = tuple[Moment, Moment | None]  # when a shift or window opens and closes


@dataclass(frozen=True)
class Timeline:
    """For each of "release", "deadline", "soft_deadline", "available" and "shift_end", the times, with NaN for none."""

    times: dict[str, FloatArray]
    clock: Clock | None


def read_timeline(tasks: Facts, robots: Facts, unit: TimeUnit, start: str | None, duration: FloatArray) -> Timeline:
    entries = [
        entry for facts in (tasks, robots) for fact in facts.among(*KINDS, *WINDOWS) for entry in entries_of(fact)
    ]
    day_first = day_comes_first([start or "", *(as_text(entry.cell) for entry in entries)])
    entries = [with_moment(entry, day_first) for entry in entries]
    with located("the start"):
        opening = None if start is None else parse_moment(start.strip(), day_first)
    on_the_clock = [entry for entry in entries if entry.moment is not None]
    doubtful_times.doubt_availability(entries, len(robots))
    doubtful_times.doubt_bare_numbers(entries, unit, duration)
    doubtful_times.doubt_twelve_hour_times(on_the_clock, opening)
    doubtful_times.require_one_zone(on_the_clock, opening)
    clock = None
    if on_the_clock or opening is not None:
        reason = f"{on_the_clock[0].describe()}, a clock time" if on_the_clock else "the start is a clock time"
        clock = _clock(on_the_clock, opening, len(tasks), unit.require(reason))
    times = {kind: np.full(len(robots if kind in WINDOWS["shift"] else tasks), np.nan) for kind in KINDS}
    deadlines = {entry.owner: entry.moment for entry in on_the_clock if entry.kind == "deadline"}
    all_shifts_end = len(_closed_spans(on_the_clock)) == len(robots)
    for entry in sorted(entries, key=lambda entry: entry.closes):
        try:
            if clock is None or entry.moment is None:
                fact = entry.fact
                time = unit.cell(entry.cell, fact.name, fact.table.mark, time_heading(fact.column))
            else:
                opened = times[OPENED_BY[entry.kind]][entry.owner] if entry.closes else np.nan
                moment = _with_day(entry, entry.moment, deadlines.get(entry.owner), clock, all_shifts_end)
                time = _on_the_clock(entry, moment, clock, opened)
        except InputError as error:
            entry.fact.refuse_at(entry.owner, str(error))
        strictest = np.fmin if entry.closes else np.fmax
        times[entry.kind][entry.owner] = strictest(times[entry.kind][entry.owner], time)
    return Timeline(times, clock)


def _with_day(entry: StatedTime, moment: Moment, deadline: Moment | None, clock: Clock, all_shifts_end: bool) -> Moment:
    """A task's time of day that is earlier than time 0, put on the first day where the next would make no sense."""
    if entry.kind in WINDOWS["shift"] or moment.date or moment.days is not None or moment.seconds is None:
        return moment
    if moment.seconds >= clock.start or (entry.closes and moment.seconds == 0):
        return moment
    today = replace(moment, days=0)
    end = clock.start + clock.span
    has_end = all_shifts_end and clock.span > 0
    if entry.closes:
        return today if has_end and end <= DAY else moment
    is_worked_tomorrow = moment.seconds + DAY < end
    if deadline and not deadline.date and (deadline.seconds or 0) + DAY * bool(deadline.days) > clock.start:
        if not is_worked_tomorrow:
            return today
        if not deadline.days or deadline.seconds == 0:
            raise InputError(
                f"{entry.describe()}, so the task could run when work starts or again the next day. "
                "Keep the part that is meant, or leave it empty if any time will do."
            )
    return today if has_end and not is_worked_tomorrow else moment


def _on_the_clock(entry: StatedTime, moment: Moment, clock: Clock, opened: float) -> float:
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


def _clock(entries: Sequence[StatedTime], opening: Moment | None, task_count: int, unit: str) -> Clock:
    """Time 0 is the start that is given, or else the first shift's, or else the first release if all tasks have one."""
    if unit not in SECONDS:
        raise InputError(f"durations in {unit} cannot be put on the clock. Give them in s, min or h.")
    moments = [entry.moment for entry in entries if entry.moment is not None]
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


def _spans(entries: Sequence[StatedTime], opens: str, closes: str) -> list[Span]:
    ends = {entry.owner: entry.moment for entry in entries if entry.kind == closes}
    starts = {entry.owner: entry.moment for entry in entries if entry.kind == opens}
    return [(start, ends.get(owner)) for owner, start in starts.items() if start is not None]


def _closed_spans(entries: Sequence[StatedTime]) -> list[Span]:
    """The shifts that have both a start and an end."""
    return [span for span in _spans(entries, "available", "shift_end") if span[1] is not None]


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
    undated = sorted(
        (opens.seconds or 0.0, _length(opens, closes)) for opens, closes in spans if not opens.date and not opens.days
    )
    if not undated:
        return Moment(0.0)
    begins, lengths = np.array(undated).T
    ends = np.maximum.accumulate(begins + lengths)
    breaks = begins[1:] - ends[:-1]
    carried = ends[-1] - DAY  # how far the last night reaches into the morning
    if carried >= begins[0] and (begins[1:] <= np.maximum(ends[:-1], carried)).all():
        return Moment(undated[0][0])  # work goes on round the clock
    if carried >= 0 and begins[0] < doubtful_times.DAWN * HOUR:
        # The small hours belong to the night before, so work begins where that makes the whole day shortest.
        return Moment(min(begins.tolist(), key=lambda first: ((begins - first) % DAY + lengths).max()))
    if carried > begins[0] or (carried < 0 and breaks.max(initial=0) > _LONGEST_LULL):
        early, late = (Clock(first, None, "s").text(0) for first in begins[[0, breaks.argmax() + 1]].tolist())
        raise InputError(
            "the times could lie in one day, or either side of midnight. "
            f"For one day, add --shift-start {early}. For a night, add --shift-start {late}."
        )
    return Moment(undated[0][0])


def _only_date(moments: Sequence[Moment], spans: Sequence[Span]) -> datetime.date | None:
    """The date of a start that has none, where the other times leave no doubt of it."""
    dates = {moment.date for moment in moments if moment.date is not None}
    past_midnight = any((opens.seconds or 0) + _length(opens, closes) > DAY for opens, closes in spans)
    if len(dates) > 1 or (dates and past_midnight):
        raise InputError('some times have a date, but the start has none. Give it as --shift-start "YYYY-MM-DD HH:MM".')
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
