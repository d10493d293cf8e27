"""As much of a plan with loads, stops or teams of any size as still keeps every constraint, in its own order."""

from dataclasses import replace

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.scheduling.cargo import NO_CARRIER, carriers, in_route_order, on_board, overloads
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.precedence import push
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.energy import charges
from lightning_magnet.scheduling.plan import Schedule, legs
from lightning_magnet.scheduling.problem import TOLERANCE, SchedulingProblem


def is_for_a_fleet(data: ProblemData) -> bool:
    return data.loads.apply or data.batteries.apply or bool((data.visit_count > data.team_size).any())


def what_fits_the_fleet(
    problem: SchedulingProblem, data: ProblemData, plan: Schedule, charged: bool = False
) -> Solution:
    """The stops stay as they are. Unless it is to be `charged`, a route may lack charge, which the search mends."""
    once = np.unique(plan.task * problem.shape[1] + plan.robot, return_index=True)[1]
    plan = plan.select(np.sort(once))
    plan = plan.select(data.duration[plan.task, plan.robot] < np.inf)
    kept = _are_staffed(problem, plan) & ~(data.loads.of["carries"] & (carriers(problem, plan) == NO_CARRIER))
    while True:
        kept = _whole(data, kept)
        part = plan.select(kept[plan.task])
        part = replace(part, charging=part.charging.select(np.isin(part.charging.robot, part.robot)))
        solution = Solution.of_schedule(problem, data, part)
        timed = in_route_order(solution.schedule(data))
        faults = _first_faults(problem, data, timed)
        if charged and not len(faults):
            faults = _first_without_charge(problem, timed)
        if not len(faults):
            return solution
        kept[faults] = False


def _are_staffed(problem: SchedulingProblem, plan: Schedule) -> BoolArray:
    member = np.zeros(problem.shape, bool)
    member[plan.task, plan.robot] = True
    size = member.sum(1)
    staffed = np.where(problem.takes_any_team, size > 0, size == problem.robots_needed)
    for task, needs in enumerate(problem.needs or ()):
        staffed[task] &= all((member[task] & problem.holders(skill)).sum() >= count for skill, count in needs.items())
    return staffed


def _whole(data: ProblemData, kept: BoolArray) -> BoolArray:
    """Less the halves of shipments, and the tasks that wait for one that is missing."""
    while True:
        missing = np.where(data.loads.with_both_ends(~kept), 0.0, -np.inf)
        push(data.successors, data.topological, np.zeros(len(kept)), missing)
        if np.array_equal(missing < 0, kept):
            return kept
        kept = missing < 0


def _first_faults(problem: SchedulingProblem, data: ProblemData, plan: Schedule) -> IntArray:
    """On each route, the first task that is late or has too much on board; or the last, if the shift is overrun."""
    faulty = plan.finish > data.scale.to_time(data.deadline)[plan.task]
    too_much = overloads(problem, on_board(problem, plan, carriers(problem, plan)))
    faulty[too_much] |= data.loads.of["carries"][plan.task[too_much]]
    if not faulty.any():
        trips = legs(problem, plan)
        too_late = trips.robot[(trips.due == np.inf) & (trips.arrive > data.scale.to_time(data.shift_end)[trips.robot])]
        faulty = np.isin(plan.robot, too_late) & (np.diff(plan.robot, append=-1) != 0)
    return plan.task[faulty][np.unique(plan.robot[faulty], return_index=True)[1]]


def _first_without_charge(problem: SchedulingProblem, plan: Schedule) -> IntArray:
    """On each route that runs low, the task at which it does, or else the last one before."""
    trips = legs(problem, plan)
    faults: dict[int, int] = {}
    for charge in charges(problem, trips):
        robot = int(trips.robot[charge.leg])
        battery = problem.cells("battery")[robot]
        if min(charge.on_arrival, charge.when_done) < battery.reserve - TOLERANCE * battery.capacity:
            route = np.flatnonzero(plan.robot == robot)
            begun = int(np.count_nonzero(plan.start[route] <= trips.due[charge.leg]))
            faults.setdefault(robot, int(plan.task[route[max(0, begun - 1)]]))
    return np.array(list(faults.values()), np.int64)
