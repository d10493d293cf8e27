"""A plain rule for the stops at chargers in a schedule that grows by appending tasks.

A robot goes straight on while its charge lasts. Otherwise it takes the quickest way through one charger or several,
counting the waits for their slots. It takes just enough to reach the next charger, and fills up at the last.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.scheduling.data.partial_schedule import (
    PartialSchedule,
    arrival,
    charge_needed,
    first_free_slot,
    place_stop,
    travel_time,
)
from lightning_magnet.scheduling.data.problem_data import ProblemData

NO_CHARGER = -1

APPROACH = np.dtype(  # one robot's quickest way to a charger
    [
        ("start", "f8"),  # when it has a slot there; infinite if it cannot get there
        ("charge", "f8"),  # on arrival
        ("previous", "i4"),  # the charger before it on that way
        ("following", "i4"),  # the one after it, on the way that is being placed
        ("settled", "?"),
    ],
    align=True,
)


class Margins(NamedTuple):
    """The charge that a robot keeps after a task. Both are (tasks, robots), or empty without batteries."""

    least: FloatArray  # to get home, perhaps by way of chargers. It is 0 for a robot that does not return
    wanted: FloatArray  # to reach a charger too, so that it can go on working

    @classmethod
    def of(cls, data: ProblemData) -> "Margins":
        tasks, robots = data.duration.shape
        least, wanted = np.zeros((2, tasks, robots) if data.batteries.apply else (2, 0, 0))
        if not data.batteries.apply:
            return cls(least, wanted)
        distance = data.travel.table()
        for robot in np.flatnonzero(data.batteries.of["limits"]).tolist():
            battery = data.batteries.of[robot]
            use = battery["travel_use"] * data.travel.pace[robot]
            chargers = np.arange(tasks + robots, len(distance) if battery["charges"] else 0)
            safe = np.array([tasks + robot])
            while len(nearer := chargers[use * distance[np.ix_(chargers, safe)].min(1) <= battery["capacity"]]):
                safe, chargers = np.append(safe, nearer), np.setdiff1d(chargers, nearer)
            least[:, robot] = use * distance[:tasks, safe].min(1)
            wanted[:, robot] = use * distance[:tasks, safe[1:] if len(safe) > 1 else safe].min(1)
        return cls(least, wanted)


@inlined
def lasts(data: ProblemData, partial: PartialSchedule, row: int, robot: int, target: int, spare: float) -> bool:
    """Whether the robot can go straight to the place, and have so much charge to spare there."""
    needed = charge_needed(data, robot, partial.robot_place[row, robot], target, 0.0) + spare
    return needed <= partial.on_board[row, robot].charge + data.batteries.of[robot].rounding / 2


@inlined
def _slot_time(data: ProblemData, partial: PartialSchedule, row: int, charger: int, arrive: float) -> float:
    slot = first_free_slot(data, partial, row, charger, arrive)
    return arrive if slot < 0 else max(arrive, partial.slot_free[row, slot])


@inlined
def _onward(
    data: ProblemData, robot: int, approaches: Records, charger: int, target: int, spare: float
) -> tuple[float, float]:
    """The time and the charge with which the robot gets from the charger to the place, if it takes just enough."""
    battery, here = data.batteries.of[robot], approaches[charger]
    origin = data.batteries.first_charger + charger
    used = charge_needed(data, robot, origin, target, 0.0)
    if used + spare > battery.capacity + battery.rounding / 2:
        return np.inf, 0.0
    charge = max(here.charge, used + spare)
    return here.start + (charge - here.charge) / battery.rate + travel_time(data, robot, origin, target), charge - used


@subroutine
def find_approaches(data: ProblemData, partial: PartialSchedule, row: int, robot: int, approaches: Records) -> None:
    """Dijkstra's algorithm over the chargers. Charge that is left counts as the time that it would take to gain."""
    battery = data.batteries.of[robot]
    for charger in range(data.batteries.chargers):
        target, direct = data.batteries.first_charger + charger, approaches[charger]
        used = charge_needed(data, robot, partial.robot_place[row, robot], target, 0.0)
        direct.start = np.inf
        direct.charge = max(0.0, partial.on_board[row, robot].charge - used)
        direct.previous = NO_CHARGER
        direct.settled = False
        if battery.charges and lasts(data, partial, row, robot, target, 0.0):
            direct.start = _slot_time(data, partial, row, charger, arrival(data, partial, row, target, robot))
    while True:
        nearest, least = NO_CHARGER, np.inf
        for charger in range(data.batteries.chargers):
            time = approaches[charger].start - approaches[charger].charge / battery.rate
            if not approaches[charger].settled and time < least:
                nearest, least = charger, time
        if nearest == NO_CHARGER:
            return
        approaches[nearest].settled = True
        for charger in range(data.batteries.chargers):
            known = approaches[charger]
            arrive, charge = _onward(data, robot, approaches, nearest, data.batteries.first_charger + charger, 0.0)
            start = _slot_time(data, partial, row, charger, arrive)
            # Rounding must not make a gain of a charger that merely lies on the way.
            gain = known.start - start + (charge - known.charge - battery.rounding) / battery.rate
            if not known.settled and start < np.inf and gain > 0:
                known.start = start
                known.charge = charge
                known.previous = nearest


@subroutine
def last_stop(data: ProblemData, robot: int, approaches: Records, target: int, spare: float) -> tuple[int, float]:
    """The charger from which the robot is soonest at the place with so much to spare, and that time or infinity."""
    best, soonest = NO_CHARGER, np.inf
    for charger in range(data.batteries.chargers):
        arrive = _onward(data, robot, approaches, charger, target, spare)[0]
        if arrive < soonest:
            best, soonest = charger, arrive
    return best, soonest


@subroutine
def place_stops(
    data: ProblemData,
    partial: PartialSchedule,
    row: int,
    robot: int,
    approaches: Records,
    target: int,
    spare: float,
    latest: float,
) -> bool:
    """Append the stops on the way to the place, if there is one. Past `spare`, it charges only while it has time."""
    last = last_stop(data, robot, approaches, target, spare)[0]
    if last == NO_CHARGER:
        return False
    charger = last
    while approaches[charger].previous != NO_CHARGER:
        approaches[approaches[charger].previous].following = charger
        charger = int(approaches[charger].previous)
    battery = data.batteries.of[robot]
    while charger != last:
        following = int(approaches[charger].following)
        first = data.batteries.first_charger
        short = charge_needed(data, robot, first + charger, first + following, 0.0) - approaches[charger].charge
        place_stop(data, partial, row, robot, charger, max(0.0, short) / battery.rate)
        charger = following
    origin, here = data.batteries.first_charger + last, approaches[last]
    enough = max(0.0, charge_needed(data, robot, origin, target, 0.0) + spare - here.charge) / battery.rate
    allowed = latest - travel_time(data, robot, origin, target) - here.start
    place_stop(
        data, partial, row, robot, last, max(enough, min(allowed, (battery.capacity - here.charge) / battery.rate))
    )
    return True
