"""Batteries and chargers as kernels read them. Charge is counted from the reserve up, so that it may fall to 0."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.core.jit.ragged_lists import offsets
from lightning_magnet.scheduling.problem import TOLERANCE, SchedulingProblem

BATTERY = np.dtype(
    [
        ("capacity", "f8"),
        ("charge", "f8"),  # at the start
        ("travel_use", "f8"),  # per unit of time on a leg
        ("work_use", "f8"),  # per unit of time at a task
        ("rate", "f8"),  # of charging. It is 1 where the robot cannot charge, so that it can be divided by
        ("rounding", "f8"),  # by which the charge may seem to fall under 0
        ("limits", "?"),  # whether the robot has a battery
        ("charges", "?"),  # whether it can also charge somewhere
    ],
    align=True,
)
# A stop at a charger. It is appended to a schedule that has `turn` tasks, and lasts for `length`.
STOP = np.dtype([("robot", "i8"), ("charger", "i8"), ("turn", "i8"), ("start", "f8"), ("length", "f8")])
NO_STOPS = np.zeros(0, STOP)


class Batteries(NamedTuple):
    of: Records  # (robots,)
    first_slot: IntArray  # (chargers + 1,) a charger at which no robot could ever have to wait has no slots
    first_charger: int  # its number as a place
    chargers: int
    apply: bool  # whether any robot has a battery

    @classmethod
    def of_problem(cls, problem: SchedulingProblem) -> "Batteries":
        """Where there are batteries, a tick is the problem's own unit of time."""
        batteries = np.zeros(problem.shape[1], BATTERY)
        for given in problem.batteries:
            battery = batteries[given.robot]
            speed = 0.0 if problem.speed is None else problem.speed[given.robot]
            battery["capacity"] = given.capacity - given.reserve
            battery["charge"] = given.charge - given.reserve
            battery["travel_use"] = given.per_time + given.per_distance * speed
            battery["work_use"] = given.per_time
            battery["rate"] = given.charge_rate or 1.0
            battery["rounding"] = given.capacity * TOLERANCE / 100
            battery["limits"] = True
            battery["charges"] = given.charge_rate > 0 and len(problem.chargers) > 0
        users = len(problem.batteries)
        slots = [0 if each.slots is None or each.slots >= users else each.slots for each in problem.chargers]
        return cls(batteries, offsets(np.array(slots, np.int64)), sum(problem.shape), len(slots), users > 0)
