"""A fleet often has many robots that are alike. CP-SAT need try only one way to deal the same routes out to them."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from lightning_magnet.scheduling.data.problem_data import ProblemData

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import IntVar

    from lightning_magnet.scheduling.constraints.variables import Variables


def alike_robots(data: ProblemData) -> list[list[int]]:
    """Only with loads or batteries, which make each robot's part of the model large."""
    if not (data.loads.apply or data.batteries.apply):
        return []
    tasks, robots = data.duration.shape
    travel = data.travel
    homes = slice(tasks, tasks + robots)
    others = np.delete(np.arange(len(travel.points)), homes)
    ways = (
        [travel.matrix[homes, others], travel.matrix.T[homes, others]] if len(travel.matrix) else [travel.points[homes]]
    )
    traits: list[np.ndarray] = [
        data.duration.T,
        data.teams.holds.T,
        data.available,
        data.shift_end,
        data.loads.payload,
        travel.pace,
    ]
    traits += [travel.leaves[homes], data.objective.route_costs(), *ways]
    given = data.objective.given
    traits += [given.pairs.T] if given.pairs.size else []
    traits += [given.legs[homes, others], given.legs.T[homes, others]] if given.legs.size else []
    groups: dict[tuple[object, ...], list[int]] = {}
    for robot, battery in enumerate(data.batteries.of.tolist()):
        groups.setdefault((battery, *(trait[robot].tobytes() for trait in traits)), []).append(robot)
    return [group for group in groups.values() if len(group) > 1]


def without_dear_robots(data: ProblemData, objective: float) -> ProblemData:
    """The same problem for schedules under this objective, which can afford only so many robots of each kind."""
    costs = data.objective.route_costs()
    dear = [robot for group in alike_robots(data) for at, robot in enumerate(group, 1) if at * costs[robot] > objective]
    duration = data.duration.copy()
    duration[:, dear] = np.inf
    return data._replace(duration=duration)


def order_alike_robots(variables: "Variables") -> None:
    """By the lowest number among the tasks of each."""
    for group in alike_robots(variables.data):
        for robot, following in pairwise(group):
            variables.watch_the_clock()
            earlier: list[IntVar] = []
            for each in variables.tasks.values():
                if robot in each.robots:
                    variables.model.add_bool_or(
                        [~each.robots[following], *earlier, *[each.robots[robot]] * (each.most > 1)]
                    )
                    earlier.append(each.robots[robot])
