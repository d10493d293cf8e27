"""Distances as kernels read them. Places are numbered as in the problem: the tasks, the homes and the chargers."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.core.jit.decorators import inlined, kernel
from lightning_magnet.scheduling.arguments import read_only
from lightning_magnet.scheduling.problem import SchedulingProblem

_MOST_TABULATED = 700  # places, past which a straight line is quicker to work out than to look up


class Travel(NamedTuple):
    points: FloatArray  # (places, 3)
    matrix: FloatArray  # (places, places), or empty for straight lines
    leaves: BoolArray  # (places,) whether a leg from there takes time
    reaches: BoolArray  # (places,) whether a leg to there takes time
    pace: FloatArray  # (robots,) time per distance
    tasks: int
    tabulated: bool  # whether the matrix also has the legs that take no time as 0
    moves: bool  # whether any leg takes time
    straight: bool  # if so, no detour is ever a short cut

    @classmethod
    def of(cls, problem: SchedulingProblem) -> "Travel":
        tasks, robots = problem.shape
        reaches = problem.is_placed & problem.travels
        reaches[tasks : tasks + robots] &= problem.return_home
        travel = cls(
            points=problem.points,
            matrix=read_only(np.zeros((0, 0))),
            leaves=problem.is_placed & problem.travels,
            reaches=reaches,
            pace=np.zeros(robots) if problem.speed is None else 1 / problem.speed,
            tasks=tasks,
            tabulated=False,
            moves=problem.travels,
            straight=problem.distance is None or not problem.travels,
        )
        if not problem.travels:
            return travel
        if problem.place_distance is not None:
            travel = travel._replace(matrix=read_only(np.ascontiguousarray(problem.place_distance)))
        if len(travel.points) <= _MOST_TABULATED:
            return travel._replace(matrix=read_only(travel.table()), tabulated=True)
        return travel

    def by_any_chargers(self) -> "Travel":
        """For bounds: in a matrix, the way through chargers may be shorter than the direct one."""
        chargers = range(self.tasks + len(self.pace), len(self.points))
        if self.straight or not chargers:
            return self
        table = self.table()
        for charger in chargers:
            np.minimum(table, table[:, charger, None] + table[charger], out=table)
        return self._replace(matrix=read_only(table), tabulated=True)

    def to_chargers(self) -> FloatArray:
        """(places, chargers) the distances."""
        first = self.tasks + len(self.pace)
        if len(self.matrix):
            return self.matrix[:, first:] * self.leaves[:, None]
        away = np.linalg.norm(self.points[:, None] - self.points[first:], axis=-1)
        return np.where(self.leaves[:, None], away, 0.0)

    def table(self) -> FloatArray:
        """(places, places) every distance."""
        table = np.empty((len(self.points), len(self.points)))
        _tabulate(self, table)
        return table


@inlined
def distance(travel: Travel, origin: int, target: int) -> float:
    if travel.tabulated:
        return travel.matrix[np.uint32(origin), np.uint32(target)]
    if origin == target or not (travel.leaves[origin] and travel.reaches[target]):
        return 0.0
    if len(travel.matrix):
        return travel.matrix[origin, target]
    x = travel.points[origin, 0] - travel.points[target, 0]
    y = travel.points[origin, 1] - travel.points[target, 1]
    z = travel.points[origin, 2] - travel.points[target, 2]
    return np.sqrt(x * x + y * y + z * z)


@kernel
def _tabulate(travel: Travel, table: FloatArray) -> None:
    for origin in range(len(table)):
        for target in range(len(table)):
            table[origin, target] = distance(travel, origin, target)


@kernel
def nearest_legs(travel: Travel, inward: FloatArray, outward: FloatArray) -> None:
    """Lower `inward` and `outward` to the shortest distance into and out of each task and home."""
    tasks = travel.tasks
    places = tasks + len(travel.pace)
    for origin in range(places):
        least = outward[origin]
        for target in range(places if origin < tasks else tasks):
            if origin != target:
                length = distance(travel, origin, target)
                inward[target] = min(inward[target], length)
                least = min(least, length)
        outward[origin] = least


@kernel
def home_legs(travel: Travel, outward: FloatArray, homeward: FloatArray) -> None:
    """Fill the two with the time from each robot's home straight to each task and back, as tasks by robots."""
    tasks, robots = outward.shape
    for task in range(tasks):
        for robot in range(robots):
            outward[task, robot] = distance(travel, tasks + robot, task) * travel.pace[robot]
            homeward[task, robot] = distance(travel, task, tasks + robot) * travel.pace[robot]
