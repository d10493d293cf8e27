"""A schedule that grows by appending one task at a time to a robot, as early as it can start."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel
from lightning_magnet.scheduling.shop import Shop


class Partial(NamedTuple):
    """Several schedules of one problem, a row each."""

    robot: IntArray  # (rows, tasks) -1 until placed
    start: FloatArray  # (rows, tasks) until placed, the earliest that its placed waits allow
    blockers: IntArray  # (rows, tasks) unplaced tasks that it waits for
    order: IntArray  # (rows, tasks) as placed
    robot_free: FloatArray  # (rows, robots)
    zone_free: FloatArray  # (rows, zones)
    zone_work: FloatArray  # (rows, zones) still to place
    placed: IntArray  # (rows,)
    makespan: FloatArray  # (rows,)
    lateness: FloatArray  # (rows,) summed over missed deadlines

    @classmethod
    def empty(cls, shop: Shop, rows: int = 1) -> "Partial":
        tasks, zones = len(shop.site), len(shop.zone_work)
        row = (np.full(tasks, -1), shop.release, np.diff(shop.before_first), np.zeros(tasks, np.int64))
        tiled = (np.tile(values, (rows, 1)) for values in (*row, shop.available, np.zeros(zones), shop.zone_work))
        return cls._make((*tiled, np.zeros(rows, np.int64), np.zeros(rows), np.zeros(rows)))

    def solution(self, row: int) -> "Solution":
        return Solution(
            float(self.lateness[row]), float(self.makespan[row]), self.order[row], self.robot[row], self.start[row]
        )

    def best(self) -> "Solution":
        return self.solution(int(np.lexsort((self.makespan, self.lateness))[0]))


class Solution(NamedTuple):
    """A whole schedule that may miss deadlines, but breaks nothing else."""

    lateness: float
    makespan: float
    order: IntArray  # (tasks,)
    robot: IntArray  # (tasks,)
    start: FloatArray  # (tasks,)

    @property
    def rank(self) -> tuple[float, float]:
        return self.lateness, self.makespan

    @classmethod
    def of(cls, shop: Shop, order: IntArray, robot: IntArray) -> "Solution":
        return appended(shop, order, robot).solution(0)


def appended(shop: Shop, order: IntArray, robot: IntArray) -> Partial:
    partial = Partial.empty(shop)
    _place_all(shop, partial, order, robot)
    return partial


@kernel
def _place_all(shop: Shop, partial: Partial, order: IntArray, robot: IntArray) -> None:
    for row in range(len(partial.placed)):
        for task in order:
            place(shop, partial, row, task, robot[task])


@inlined
def is_open(partial: Partial, row: int, task: int) -> bool:
    return partial.robot[row, task] < 0 and partial.blockers[row, task] == 0


@inlined
def site_free(shop: Shop, zone_free: FloatArray, site: int) -> float:
    time = 0.0
    for at in range(shop.zone_first[site], shop.zone_first[site + 1]):
        time = max(time, zone_free[shop.zone[at]])
    return time


@inlined
def occupy(shop: Shop, zone_free: FloatArray, site: int, until: float) -> None:
    for at in range(shop.zone_first[site], shop.zone_first[site + 1]):
        zone_free[shop.zone[at]] = until


@inlined
def ready_time(shop: Shop, partial: Partial, row: int, task: int) -> float:
    """When the task could start if a robot were free."""
    return max(partial.start[row, task], site_free(shop, partial.zone_free[row], shop.site[task]))


@kernel
def place(shop: Shop, partial: Partial, row: int, task: int, robot: int) -> None:
    start = max(ready_time(shop, partial, row, task), partial.robot_free[row, robot])
    finish, site = start + shop.duration[task, robot], shop.site[task]
    partial.robot[row, task], partial.start[row, task], partial.robot_free[row, robot] = robot, start, finish
    for at in range(shop.zone_first[site], shop.zone_first[site + 1]):
        partial.zone_free[row, shop.zone[at]] = finish
        partial.zone_work[row, shop.zone[at]] -= shop.shortest[task]
    for at in range(shop.behind_first[task], shop.behind_first[task + 1]):
        waiting = shop.behind[at]
        partial.blockers[row, waiting] -= 1
        partial.start[row, waiting] = max(partial.start[row, waiting], finish + shop.behind_delay[at])
    partial.order[row, partial.placed[row]] = task
    partial.placed[row] += 1
    partial.makespan[row] = max(partial.makespan[row], finish)
    partial.lateness[row] += max(0.0, finish - shop.deadline[task])
