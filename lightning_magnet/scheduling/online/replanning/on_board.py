"""The loads that are on board at a re-plan. Each stays on its robot, which alone can drop it off."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.core.errors import located
from lightning_magnet.core.problem import Replanned
from lightning_magnet.scheduling.cargo import NO_CARRIER, carriers
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import TOLERANCE, SchedulingProblem


def recorded_loads(problem: SchedulingProblem, earlier: Replanned | None) -> dict[int, int]:
    """The loads that an earlier re-plan left on board, as from each one's task to its robot."""
    tasks, robots = problem.task_names, problem.robot_names
    with located("the plan's undelivered loads"):
        return {
            tasks.index(task): robots.index(robot)
            for task, robot in (earlier.undelivered if earlier else ())
            if not (tasks.has_left(task) or robots.has_left(robot))
        }


def loads_on_board(
    problem: SchedulingProblem, plan: Schedule, kept: Schedule, has_left: BoolArray, earlier: Replanned | None
) -> dict[int, int]:
    """From the task at which each load is to be left, to its robot. A delivery is on board once that has left home."""
    if not (problem.shipments or problem.deliveries):
        return {}
    carrier = carriers(problem, plan)
    recorded = recorded_loads(problem, earlier)
    found = {task: int(carrier[task]) for task, load in problem.deliveries if load and carrier[task] != NO_CARRIER}
    found = {task: robot for task, robot in found.items() if has_left[robot]}
    for pickup, dropoff, _ in problem.shipments:
        if pickup in kept.past:
            team = kept.robot[kept.task == pickup]
            found[dropoff] = int(carrier[pickup] if carrier[pickup] in team else team[0])
    found |= {task: robot for task, robot in recorded.items() if task in found or problem.cells("delivery")[task]}
    return {task: robot for task, robot in sorted(found.items()) if task not in kept.past}


def weights_on_board(problem: SchedulingProblem, kept: Schedule) -> FloatArray:
    """(tasks,) how much each takes off its robot, if its load is on board."""
    picked_up = np.isin(problem.partner, kept.task)
    return problem.numbers("delivery") + np.where(picked_up, np.maximum(0, -problem.shipment_change), 0.0)


def with_room_for(
    problem: SchedulingProblem, kept: Schedule, on_board: Mapping[int, int]
) -> tuple[SchedulingProblem, list[str]]:
    """The problem in which no robot's payload is under what it has on board, and notes on those that were."""
    if not on_board:
        return problem, []
    payload = problem.numbers("payload")
    carried = np.bincount(list(on_board.values()), weights_on_board(problem, kept)[list(on_board)], len(payload))
    over = carried > payload * (1 + TOLERANCE / 10)
    notes = [
        f"already missed: {problem.describe_payload(robot)}, but has {carried[robot]:.12g} on board"
        for robot in np.flatnonzero(over).tolist()
    ]
    return (replace(problem, payload=np.where(over, carried, payload)) if notes else problem), notes


class TeamLoad(NamedTuple):
    """A load on board for a team's task. The rest of the day has it as a shipment from where its robot is now."""

    task: int
    robot: int
    load: float


class Cargo(NamedTuple):
    """What the loads make of the problem that is left."""

    able: BoolArray  # (tasks, robots)
    delivery: FloatArray  # (tasks,)
    value: FloatArray  # (tasks,)
    payload: FloatArray  # (robots,)
    for_teams: list[TeamLoad]

    @classmethod
    def of(
        cls,
        problem: SchedulingProblem,
        plan: Schedule,
        kept: Schedule,
        wanted: BoolArray,
        on_board: Mapping[int, int],
        has_left: BoolArray,
        insists: bool,
    ) -> "Cargo":
        """A load that may be left on board takes room for the whole day. If the re-plan `insists`, none may be."""
        delivery, value, payload = (problem.numbers(name).copy() for name in ("delivery", "value", "payload"))
        able = np.ones(problem.shape, bool)
        if not (problem.shipments or problem.deliveries):
            return cls(able, delivery, value, payload, [])
        planned = np.zeros(problem.shape, bool)
        planned[plan.task, plan.robot] = True
        able[delivery > 0] = (~has_left | (planned & problem.is_for_a_team[:, None]))[delivery > 0]
        weights = weights_on_board(problem, kept)
        for_teams = []
        for task, robot in on_board.items():
            may_stay = not wanted[task] or (value[task] < np.inf and not insists)
            payload[robot] -= weights[task] * may_stay
            delivery[task] = weights[task] * (not may_stay)
            value[task] = value[task] if may_stay else np.inf
            if not problem.is_for_a_team[task]:
                able[task] = np.arange(len(payload)) == robot
            elif problem.partner[task] >= 0 and problem.partner[task] not in kept.past:
                able[task] = planned[task]  # a task cannot be in two shipments
            elif wanted[task]:
                able[task] = True
                for_teams.append(TeamLoad(task, robot, float(delivery[task])))
                delivery[task] = 0.0
        return cls(able, delivery, value, np.maximum(payload, 0.0), for_teams)


def notes_on_loads_at_home(problem: SchedulingProblem, tasks: list[int], gone: BoolArray) -> list[str]:
    able = problem.duration < np.inf
    delivery = problem.cells("delivery")
    left = [task for task in tasks if delivery[task] and able[task].any() and gone[able[task]].all()]
    if not left:
        return []
    more = f". So it is with {len(left) - 1} more" if len(left) > 1 else ""
    name = problem.task_names.describe(left[0])
    return [f"the load of {name} is at home, and every robot that could bring it has left{more}"]


def notes_on_undelivered(problem: SchedulingProblem, undelivered: Mapping[int, int], lost: BoolArray) -> list[str]:
    return [
        f"{problem.task_names.describe(task)} is not done, and its load stays on {problem.robot_names.describe(robot)}"
        + ", which is lost" * bool(lost[robot])
        for task, robot in undelivered.items()
    ]
