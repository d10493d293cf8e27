"""Making a schedule into a start for the search."""

from dataclasses import dataclass

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.precedence import push
from lightning_magnet.scheduling.data.problem_data import ProblemData


@dataclass(frozen=True)
class Incomplete(Solution):
    """It keeps every limit, but lacks required tasks. So it is no schedule, but a search can go on from it."""

    missing: int = 0

    @property
    def rank(self) -> tuple[float, float, float]:
        return np.inf, self.missing, self.objective


def slots_of(data: ProblemData, stops: Records) -> IntArray:
    """(stops,) a slot that is free for each, as it is timed, or -1 where the charger has no slots."""
    first_slot = data.batteries.first_slot
    slots = np.full(len(stops), -1)
    free = np.full(first_slot[-1], -np.inf)
    for at in np.flatnonzero(np.diff(first_slot)[stops["charger"]] * stops["length"]).tolist() if len(free) else ():
        stop = stops[at]
        own = free[first_slot[stop["charger"]] : first_slot[stop["charger"] + 1]]
        slot = np.where(own <= stop["start"], own, np.nan)
        slots[at] = first_slot[stop["charger"]] + (own.argmin() if (own > stop["start"]).all() else np.nanargmax(slot))
        free[slots[at]] = stop["start"] + stop["length"]
    return slots


def without_tasks(data: ProblemData, start: Solution, robots: IntArray) -> Solution:
    """Less the tasks of these robots, and the optional tasks that cannot be done without those."""
    tasks = len(data.site)
    gone = np.zeros(tasks, bool)
    gone[np.repeat(np.arange(tasks), data.visit_count)[np.isin(start.robot, robots)]] = True
    while True:
        gone = data.loads.with_both_ends(gone)
        marks = np.where(gone & ~data.required, 0.0, -np.inf)
        push(data.successors, data.topological, np.zeros(tasks), marks)
        if gone[marks >= 0].all():
            return start.with_only(~gone)
        gone |= marks >= 0
