"""When and where a live fleet's robots charge.

A robot that has too little charge for work that it could do makes a stop, for which it queues if it must. One with
nothing to do tops up in a free slot, and that stop yields as soon as the robot or the slot is wanted.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling.online.site import Dock, Spot
from lightning_magnet.scheduling.online.state.charge_needs import can_charge, level_for, levels_needed, rounding
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts
from lightning_magnet.scheduling.online.state.part import Part

_TOP_UP_UNDER = 0.7  # of what a battery holds above its reserve. At a charger, a robot tops up at any level
_WORTH_THE_WAY = 4.0  # times the way there, for which a robot that must charge goes on doing so
_TOP_UP_WORTH = 1.0  # times the way there, that a top-up must be able to last
_LEAST_GAIN = 0.05  # of its capacity, in any top-up


class ChargerStop(NamedTuple):
    dock: Dock
    slot: int | None  # None at a charger that takes any number
    length: float
    charge: float  # of the robot as it sets out
    wanted_for: str | None  # the task that it lacks the charge for, or None if it is topping up


class _Way(NamedTuple):
    """To a charger."""

    dock: Dock
    leg: float
    there: Whereabouts


def slot_name(charger: str, slot: int) -> str:
    return f"slot {slot + 1} of {charger}"


def ways_to_charge(state: FleetState, position: Whereabouts, now: float) -> list[_Way]:
    """Those that keep the reserve, nearest first.

    A robot that events have left with none may draw on its reserve for the nearest. One that joined so may not.
    """
    if not can_charge(state, position):
        return []
    docks = state.site.open_docks
    joined = state.site.joined([position.spot], [dock.spot for dock in docks])[0]
    legs = sorted((state.leg(position.robot, position.spot, docks[at].spot), at) for at in np.flatnonzero(joined))
    ways = [_Way(docks[at], leg, position.after(docks[at].spot, now + leg, leg)) for leg, at in legs]
    ways = [way for way in ways if _leads_home(state, way)]
    levels = level_for(state, position, np.array([way.leg for way in ways]), np.zeros(len(ways)))
    safe = [way for way, level in zip(ways, levels) if level <= position.charge + rounding(position)]
    has_news = position.robot.name in state.in_use or len(state.heard[position.robot.name]) > 1
    has_news |= position.charge < position.robot.pack.reserve
    return safe or [way for way in ways[:1] if has_news and way.there.charge >= 0]


def _leads_home(state: FleetState, way: _Way) -> bool:
    """Whether the robot could get home from there, after as much charging as its shift allows."""
    robot, pack = way.there.robot, way.there.robot.pack
    charge = min(pack.capacity, way.there.charge + pack.charge_rate * max(0.0, _time_left(state, way, way.there.free)))
    home = state.way_home(robot, way.dock.spot)
    return not home or charge - robot.travel_use * home >= pack.reserve - rounding(way.there)


def needed_stop(state: FleetState, position: Whereabouts, jobs: Sequence[OpenTask], now: float) -> ChargerStop | None:
    """The soonest that gives the robot the charge for one of these jobs that it lacks the charge for."""
    robot, pack = position.robot, position.robot.pack
    jobs = [job for job in jobs if job.task.robots_needed > 1 or set(job.task.needs).issubset(robot.skills)]
    duration = Part(state, {job.task.name: job for job in jobs}, {robot.name: position}).durations()
    levels = levels_needed(state, jobs, [position], duration)[:, 0]
    lacking = np.flatnonzero((levels > position.charge + rounding(position)) & (levels < np.inf))
    ways = ways_to_charge(state, position, now) if len(lacking) else []
    if not ways:
        return None
    jobs = [jobs[at] for at in lacking]
    from_docks = levels_needed(state, jobs, [way.there for way in ways], duration[lacking].repeat(len(ways), 1))
    stops = []
    for way, levels in zip(ways, from_docks.T):
        job, level = jobs[int(levels.argmin())], float(levels.min())
        slot, free = first_free_slot(state, way.dock, robot.name, now)
        if level > pack.capacity + rounding(position) or free == math.inf:
            continue
        start = max(way.there.free, free)
        needed = max(0.0, level - way.there.charge) / pack.charge_rate
        length = min(_until_full(way.there), max(needed, _WORTH_THE_WAY * way.leg + job.shortest))
        length = min(length, _time_left(state, way, start))
        if length >= min(needed, _until_full(way.there)) and length + way.leg > 0:
            stop = ChargerStop(way.dock, slot, length, position.charge, job.task.name)
            stops.append((start + needed + way.leg, stop))
    return min(stops, key=lambda stop: stop[0])[1] if stops else None


def top_up(
    state: FleetState, position: Whereabouts, next_visit: tuple[Spot, float] | None, now: float
) -> ChargerStop | None:
    """At the nearest free slot, if that is worth the way. `next_visit` is where and when the plan next needs it."""
    robot, pack = position.robot, position.robot.pack
    if position.charge > pack.capacity * (1 - _LEAST_GAIN):
        return None
    is_low = position.charge < pack.reserve + _TOP_UP_UNDER * (pack.capacity - pack.reserve)
    for way in ways_to_charge(state, position, now):
        length = min(_until_full(way.there), _time_left(state, way, way.there.free))
        if next_visit is not None:
            spot, start = next_visit
            length = min(length, start - state.leg(robot, way.dock.spot, spot) - way.there.free)
        gain = length * pack.charge_rate - 2 * way.leg * robot.travel_use
        is_worth_it = gain >= _LEAST_GAIN * pack.capacity and (is_low or not way.leg)
        is_worth_it &= next_visit is None or length >= _TOP_UP_WORTH * way.leg
        taken = {job.task.place for job in state.under_way.values() if job.charger == way.dock.name}
        for slot in range(way.dock.slots or 1) if is_worth_it else ():
            if slot_name(way.dock.name, slot) not in taken:
                return ChargerStop(way.dock, None if way.dock.slots is None else slot, length, position.charge, None)
    return None


def _until_full(position: Whereabouts) -> float:
    return (position.robot.pack.capacity - position.charge) / position.robot.pack.charge_rate


def _time_left(state: FleetState, way: _Way, start: float) -> float:
    """Of the robot's shift, for charging. A robot that has loads on board stays until they are delivered."""
    robot = way.there.robot
    if robot.shift_end is None or robot.name in state.cargo():
        return math.inf
    return robot.shift_end - state.way_home(robot, way.dock.spot) - start


def first_free_slot(state: FleetState, dock: Dock, robot: str, now: float) -> tuple[int | None, float]:
    """And when it is free of the stops that do not yield. The robot's own comes before an empty one."""
    if dock.slots is None:
        return None, now
    stops = [job for job in state.under_way.values() if job.charger == dock.name]
    finish = state.forecast(now).finish
    ranked = []
    for slot in range(min(dock.slots, len(state.positions))):
        queue = [job for job in stops if job.task.place == slot_name(dock.name, slot)]
        ends = [finish[job.task.name] for job in queue if not job.yields]
        ends += [math.inf for job in queue if job.team[0] in state.paused or (job.stuck and not job.yields)]
        rank = 0 if any(robot in job.team for job in queue) else 2 if queue else 1
        ranked.append((max([now, *ends]), rank, slot))
    free, _, slot = min(ranked)
    return slot, free
