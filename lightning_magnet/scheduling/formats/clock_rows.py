"""A schedule's rows on the clock, and back in the numbers that the checker takes."""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from lightning_magnet.core.arrays import as_number
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Replanned, Row
from lightning_magnet.core.replanning import Events, Remainder
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.moments import DAY, day_comes_first, is_moment, parse_moment
from lightning_magnet.files.plans.presentation import ExactLength, shown
from lightning_magnet.scheduling import plan
from lightning_magnet.scheduling.arguments import MAKESPAN_ALONE
from lightning_magnet.scheduling.clock import SECONDS, Clock
from lightning_magnet.scheduling.formats.times.time_unit import TimeUnit
from lightning_magnet.scheduling.online.replanning import remainder as replan
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

# The clock cuts times to whole seconds. A task's length is in the problem, but a stop's is known only to the plan.
_CHARGING_TIME = "charging_time"
CONTEXT_KEYS = ("time_unit", "time_origin", _CHARGING_TIME)
_TIMES = ("start", "finish")
_PRECISION = 1.001  # seconds, by which a time on the clock may be short of the true one


def restate(problem: SchedulingProblem, rows: list[Row]) -> list[Row]:
    """On the clock, or else with the unit, since the problem may be in another by the time that they are read."""
    if any("charger" in row for row in rows):
        rows = sorted(rows, key=lambda row: (row["start"], row["finish"], "task" in row))
    if (clock := problem.clock) is not None:
        return [_on_the_clock(clock, row) for row in rows]
    return rows if problem.time_unit is None else [row | {"time_unit": problem.time_unit} for row in rows]


def _on_the_clock(clock: Clock, row: Row) -> Row:
    restated = row | {key: clock.cell(row[key]) for key in _TIMES}
    if "charger" in row:
        length = np.format_float_positional(row["finish"] - row["start"], trim="-")
        restated[_CHARGING_TIME] = ExactLength(f"{length} {clock.unit}")
    return restated


def result_fields(problem: SchedulingProblem, rows: list[Row]) -> dict[str, object]:
    """A result's `schedule` has exact numbers for programs. Its `timetable` is the same on the clock.

    So is `charging_timetable` for its `charging`.
    """
    fields: dict[str, object] = {} if problem.time_unit is None else {"time_unit": problem.time_unit}
    if problem.clock is not None:
        timetable = [row | {key: shown(row[key]) for key in _TIMES} for row in restate(problem, rows)]
        timetable = [row | {key: str(row[key]) for key in row.keys() & {_CHARGING_TIME}} for row in timetable]
        fields |= {"time_origin": problem.time_origin, "timetable": [row for row in timetable if "task" in row]}
        if stops := [row for row in timetable if "charger" in row]:
            fields["charging_timetable"] = stops
    return fields


def objective_words(problem: SchedulingProblem, objective: float) -> str:
    if problem.time_unit is None or problem.objective != MAKESPAN_ALONE:
        return ""
    if (clock := problem.clock) is not None:
        return f" {problem.time_unit}, from {clock.text(0)} to {clock.text(objective)}"
    hours, minutes = divmod(objective * SECONDS[problem.time_unit] / 60, 60)
    in_hours = f" or {hours:.0f}:{minutes:02.0f} h" if problem.time_unit == "min" and hours and minutes % 1 == 0 else ""
    return f" {problem.time_unit}{in_hours}"


def read_time(problem: SchedulingProblem, what: str, text: str, day_first: bool | None = None) -> float:
    """A time from its text: a number, a length such as "45 min" from time 0, or a clock time."""
    clock = problem.clock
    text = text.strip()
    if clock is not None and is_moment(text):
        with located(what):
            moment = parse_moment(text, day_first)
            if moment.zone is not None:
                raise InputError(f"{text!r} has a time zone. Give the local time alone.")
            return clock.time_of(moment)
    if is_moment(text) and (problem.time_unit is None or not units.is_hours_and_minutes(text)):
        raise InputError(
            f"{what} is {text!r}, but the problem has no clock times. Give a number, or add --shift-start."
        )
    return read_span(problem, what, text)


def read_span(problem: SchedulingProblem, what: str, text: str) -> float:
    """A length of time from its text: a number, or one with a unit."""
    unit = problem.time_unit or ""
    if problem.clock is not None and ":" in text:
        raise InputError(f"{what} is {text!r}, which may be a clock time. Write a length, such as '30 min'.")
    if not unit and (units.parse_quantity(text, ".") or (0, ""))[1] in units.TIME:
        raise InputError(f"{what} is {text!r}, but the durations have no unit. Give a number, or add --time-unit.")
    return TimeUnit(unit, unit).cell(text, what)


def read_now(problem: SchedulingProblem, text: str) -> float:
    clock = problem.clock
    if clock is not None and _may_be_on_the_clock(text.strip(), clock):
        raise InputError(f"now is {text!r}, which may be a clock time. Write it as 09:30, or as '90 {clock.unit}'.")
    now = read_time(problem, "now", text)
    if clock is not None and now < 0:
        raise InputError(
            f"the time {text!r} is before work starts at {clock.text(0)}. "
            "If it is the next day, add ' +1d' to it. If work began earlier, give an earlier --shift-start."
        )
    return now


def _may_be_on_the_clock(text: str, clock: Clock) -> bool:
    """As 9.30 and 0930 may, and 1030 if work has started by 10:30."""
    if re.fullmatch(r"\d\d?\.[0-5]\d|0\d{3}", text):
        return True
    match = re.fullmatch(r"(1?\d|2[0-3])([0-5]\d)", text)
    return match is not None and clock.time_of(parse_moment(f"{match[1]}:{match[2]}")) >= 0


def in_numbers(problem: SchedulingProblem, rows: Mapping[str, Row]) -> Mapping[str, Row]:
    """The rows, with their times as numbers from this problem's time 0."""
    texts = [row[key] for row in rows.values() for key in _TIMES if isinstance(row.get(key), str)]
    if not texts and not any(key in row for row in rows.values() for key in CONTEXT_KEYS):
        return rows
    day_first = day_comes_first(texts)
    numeric = {}
    for place, row in rows.items():
        with located(place):
            numeric[place] = _row_in_numbers(problem, row, day_first)
    if problem.clock is not None:
        _restore_fractions(
            problem, [numeric[place] for place, row in rows.items() if isinstance(row.get("start"), str)]
        )
    for row in numeric.values():
        row.pop(_CHARGING_TIME, None)
    return numeric


def _row_in_numbers(problem: SchedulingProblem, row: Row, day_first: bool | None) -> Row:
    numeric = {key: value for key, value in row.items() if key not in CONTEXT_KEYS}
    if _CHARGING_TIME in row and problem.clock is not None:
        numeric[_CHARGING_TIME] = read_span(problem, _CHARGING_TIME, str(row[_CHARGING_TIME]))
    for key in _TIMES:
        if isinstance(row.get(key), str):
            numeric[key] = read_time(problem, key, row[key], day_first)
        elif key in row and row.get("time_unit") is not None and problem.time_unit is not None:
            numeric[key] = _rebased(problem, row, as_number(key, row[key], least=-np.inf))
    return numeric


def _rebased(problem: SchedulingProblem, row: Row, time: float) -> float:
    """A time of a stored result, whose problem may have had another unit or another time 0."""
    unit = str(problem.time_unit)
    stated = str(row["time_unit"])
    time = units.convert(time, units.symbol(stated) or stated, unit)
    clock = problem.clock
    if clock is None or row.get("time_origin") in (None, problem.time_origin):
        return time
    origin = parse_moment(str(row["time_origin"]))
    offset = clock.seconds_of(origin)
    if origin.date is None and offset > DAY / 2:
        offset -= DAY
    return time + offset / SECONDS[unit]


def _restore_fractions(problem: SchedulingProblem, rows: list[Row]) -> None:
    """Clock times are cut to whole seconds. Move each start, within its second, to when the task or stop can begin.

    The rows are changed in place. One that names a task or robot which the problem lacks is left as it is.
    """
    teams: defaultdict[tuple[float, int, int | None], list[tuple[int, Row]]] = defaultdict(list)
    for number, row in enumerate(rows):
        try:
            robot = problem.robot_names.index(row.get("robot"))
            if "charger" in row:
                place = sum(problem.shape) + problem.charger_names.index(row["charger"])
            else:
                place = problem.task_names.index(row.get("task"))
        except InputError:
            continue
        teams[row["start"], place, number if "charger" in row else None].append((robot, row))
    second = _PRECISION / SECONDS[str(problem.time_unit)]
    waits = defaultdict(list)
    for wait in problem.waits:
        waits[wait.task].append(wait)
    finish = np.full(problem.shape[0], -np.inf)
    stop_finishes: defaultdict[int, list[float]] = defaultdict(list)
    free = problem.available.copy()
    at = problem.shape[0] + np.arange(problem.shape[1])
    for (written, place, stop), members in sorted(teams.items(), key=lambda team: team[0][0]):
        robots = np.array([robot for robot, _ in members])
        earliest = list(free[robots] + problem.travel_time(robots, at[robots], place))
        if stop is None:
            ending = np.flatnonzero((finish > written) & (finish < written + second))
            earliest += [problem.release[place], *finish[ending[problem.near(place, ending)]]]
            earliest += [finish[wait.after] + wait.delay for wait in waits[place]]
            length = np.nan_to_num(problem.duration[place, robots], posinf=0).max()
        else:
            length = _length_of_stop(rows[stop], second)
            slots = problem.chargers[place - sum(problem.shape)].slots
            if slots is not None and length > 0 and len(stop_finishes[place]) >= slots:
                earliest.append(stop_finishes[place][-slots])
        start = float(max([written, *(time for time in earliest if time < written + second)]))
        end = float(start + length)
        if stop is None:
            finish[place] = end
        elif length > 0:
            insort(stop_finishes[place], end)
        free[robots] = end
        at[robots] = place
        for _, row in members:
            row["start"] = start
            if isinstance(row.get("finish"), float) and abs(row["finish"] - end) < 2 * second:
                row["finish"] = end


def _length_of_stop(row: Row, second: float) -> float:
    """The exact one, unless the times have been changed since it was written."""
    written = row["finish"] - row["start"] if isinstance(row.get("finish"), float) else 0.0
    exact = row.get(_CHARGING_TIME, written)
    return float(exact if abs(exact - written) < second else written)


def from_rows(problem: SchedulingProblem, rows: Mapping[str, Row]) -> Schedule:
    return plan.from_rows(problem, in_numbers(problem, rows))


def remainder(
    problem: SchedulingProblem, rows: Mapping[str, Row], events: Events
) -> Remainder[SchedulingProblem, Schedule]:
    """As `replan.remainder`, for a plan that may be on the clock."""
    if (replanned := events.earlier.replanned) is not None:
        with located("the time of the last re-plan"):
            events = replace(events, earlier=events.earlier._replace(replanned=_in_own_times(problem, replanned)))
    return replan.remainder(problem, in_numbers(problem, rows), events)


def _in_own_times(problem: SchedulingProblem, replanned: Replanned) -> Replanned:
    if replanned.time_unit is None or problem.time_unit is None:
        return replanned
    context = {"time_unit": replanned.time_unit, "time_origin": replanned.time_origin}
    rebased = partial(_rebased, problem, context)
    detours = tuple(
        detour._replace(
            since=rebased(detour.since),
            until=rebased(detour.until),
            began=None if detour.began is None else rebased(detour.began),
        )
        for detour in replanned.detours
    )
    return Replanned(rebased(replanned.now), problem.time_unit, problem.time_origin, detours, replanned.undelivered)
