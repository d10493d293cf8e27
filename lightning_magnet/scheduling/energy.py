"""The charge of each robot's battery along a schedule. No search uses this account."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling.plan import Legs
from lightning_magnet.scheduling.problem import SchedulingProblem


class Charge(NamedTuple):
    """A battery's charge around one leg, and the task or the stop at its end."""

    leg: int  # its place in the `Legs`
    on_leaving: float
    on_arrival: float
    when_done: float


def charges(problem: SchedulingProblem, trips: Legs) -> Iterator[Charge]:
    """For every leg of a robot with a battery, in order. A charge may fall under 0, where the plan is infeasible."""
    first_charger = sum(problem.shape)
    for battery in problem.batteries:
        speed = 0.0 if problem.speed is None else float(problem.speed[battery.robot])
        charge = battery.charge
        for leg in np.flatnonzero(trips.robot == battery.robot).tolist():
            on_arrival = charge - float(trips.time[leg]) * (battery.per_time + battery.per_distance * speed)
            stay = float(trips.stay[leg])
            if trips.target[leg] >= first_charger:
                when_done = min(battery.capacity, on_arrival + battery.charge_rate * stay)
            else:
                when_done = on_arrival - battery.per_time * stay
            yield Charge(leg, charge, on_arrival, when_done)
            charge = when_done
