"""Penalties that a search may add to the objective: for changes to a plan, for robots' time, and for late work."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import Routes, home_visit

OFF_ROUTE = -1  # the turn of a task on a robot that was not to do it


class Penalties(NamedTuple):
    """Times are in ticks. A task's lag is the time from its release to its start."""

    apply: bool
    trades_value: bool  # whether dropped value is one more penalty, and no longer ranks plans first
    change: float  # for each robot that is new to a followed task, and each task that is out of its turn
    followed: BoolArray  # (tasks,) which the plan being followed has
    turn: IntArray  # (tasks, robots) its order on each of that plan's routes; empty if changes are free
    robot_time: FloatArray  # (robots,) per unit of travel and work
    price_growth: float  # added to that price for each unit of lag
    delay: float  # roughly what that makes it cost to hold up a route, per unit of time
    run_ends: IntArray  # (tasks,) scratch

    @classmethod
    def none(cls, data: ProblemData) -> "Penalties":
        tasks, robots = data.duration.shape
        return cls(
            apply=False,
            trades_value=False,
            change=0.0,
            followed=np.zeros(tasks, bool),
            turn=np.zeros((0, 0), np.int64),
            robot_time=np.zeros(robots),
            price_growth=0.0,
            delay=0.0,
            run_ends=np.zeros(tasks, np.int64),
        )


@inlined
def _turn(penalties: Penalties, node: int, robot: int) -> int:
    return penalties.turn[node, robot] if node < len(penalties.turn) else OFF_ROUTE


@inlined
def _visit_penalty(data: ProblemData, penalties: Penalties, task: int, robot: int, start: float, busy: float) -> float:
    """For one robot's part in a task, which keeps it busy for so long."""
    lag = start - data.release[task]
    penalty = busy * (penalties.robot_time[robot] + penalties.price_growth * lag)
    if penalties.followed[task] and _turn(penalties, task, robot) == OFF_ROUTE:
        penalty += penalties.change
    return penalty


@subroutine
def position_penalty(
    data: ProblemData, routes: Routes, penalties: Penalties, task: int, visit: int, start: float, busy: float
) -> float:
    """For putting the task after this visit. Only its two neighbours tell whether it is out of turn."""
    robot = routes.visits[visit].robot
    penalty = _visit_penalty(data, penalties, task, robot, start, busy)
    turn = _turn(penalties, task, robot)
    if turn != OFF_ROUTE:
        previous = _turn(penalties, routes.visits[visit].node, robot)
        following = _turn(penalties, routes.visits[routes.visits[visit].following].node, robot)
        if previous > turn or OFF_ROUTE < following < turn:
            penalty += penalties.change
    return penalty


@subroutine
def total_penalty(data: ProblemData, routes: Routes, penalties: Penalties) -> float:
    """The tasks that are out of turn on a route are those outside its longest rising run of turns."""
    total = 0.0
    for robot in range(len(data.available)):
        home = home_visit(data, robot)
        visit = routes.visits[home].following
        stayed = longest = 0
        while visit != home:
            task = routes.visits[visit].node
            busy = routes.visits[visit].leg + routes.nodes[task].length
            if task < routes.tasks:
                total += _visit_penalty(data, penalties, task, robot, routes.nodes[task].start, busy)
            turn = _turn(penalties, task, robot)
            if turn != OFF_ROUTE:
                length = longest
                while length and penalties.run_ends[length - 1] > turn:
                    length -= 1
                penalties.run_ends[length] = turn
                longest = max(longest, length + 1)
                stayed += 1
            visit = routes.visits[visit].following
        total += penalties.change * (stayed - longest)
    routes.counts[0].work_units += routes.first_slot_visit // 2
    return total
