"""Which robot of a schedule carries each load, and what each has on board. No search uses this account."""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import TOLERANCE, SchedulingProblem

NO_CARRIER = -1
_MOST_TRIALS = 20_000  # of carriers, where several robots of a team could be the one


class OnBoard(NamedTuple):
    """What the robots carry. Entries are those of the schedule, robot by robot in order."""

    entries: Schedule
    before: FloatArray  # (entries,) on the way to the task
    after: FloatArray  # (entries,) once it is done


def in_route_order(plan: Schedule) -> Schedule:
    return plan.select(np.lexsort((plan.finish, plan.start, plan.robot)))


def on_board(problem: SchedulingProblem, plan: Schedule, carrier: IntArray) -> OnBoard:
    plan = in_route_order(plan)
    carries = carrier[plan.task] == plan.robot
    delivered = np.where(carries, problem.numbers("delivery")[plan.task], 0.0)
    change = np.where(carries, problem.shipment_change[plan.task], 0.0) - delivered
    after = np.empty(len(change))
    for route in np.split(np.arange(len(change)), np.flatnonzero(np.diff(plan.robot)) + 1):
        after[route] = delivered[route].sum() + np.cumsum(change[route])
    return OnBoard(plan, after - change, after)


def overloads(problem: SchedulingProblem, loads: OnBoard) -> IntArray:
    """The entries before or after which a robot has more than its payload on board."""
    payload = problem.numbers("payload")[loads.entries.robot]
    rounding = TOLERANCE * max(loads.before.max(initial=0), loads.after.max(initial=0))
    return np.flatnonzero(np.maximum(loads.before, loads.after) > payload + rounding)


def carriers(problem: SchedulingProblem, plan: Schedule) -> IntArray:
    """(tasks,) the robot that carries each task's load.

    That is one which does both ends of a shipment. Where teams leave a choice it is the first listed, unless only
    another choice keeps every payload.
    """
    carrier = np.full(problem.shape[0], NO_CARRIER)
    choices = []
    for tasks, robots in _candidates(problem, plan):
        carrier[tasks] = robots[0]
        if len(robots) > 1:
            choices.append((tasks, robots))
    if not choices or not len(overloads(problem, on_board(problem, plan, carrier))):
        return carrier
    trial = carrier.copy()
    for chosen in islice(product(*(robots for _, robots in choices)), _MOST_TRIALS):
        for (tasks, _), robot in zip(choices, chosen):
            trial[tasks] = robot
        if not len(overloads(problem, on_board(problem, plan, trial))):
            return trial
    return carrier


def _candidates(problem: SchedulingProblem, plan: Schedule) -> Iterator[tuple[list[int], list[int]]]:
    """The tasks of each load that is under way, and the robots that could be carrying it."""
    teams: dict[int, list[int]] = {}
    for task, robot in zip(plan.task.tolist(), plan.robot.tolist()):
        teams.setdefault(task, []).append(robot)
    for pickup, dropoff, _ in problem.shipments:
        robots = [robot for robot in teams.get(pickup, ()) if robot in teams.get(dropoff, [robot])]
        if robots:
            yield [pickup, dropoff], robots
    for task, _ in problem.deliveries:
        if task in teams and problem.partner[task] < 0:
            yield [task], teams[task]
