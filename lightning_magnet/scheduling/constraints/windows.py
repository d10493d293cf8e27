"""A task runs between its release and its deadline, and a robot works from when it is available to its shift's end.

The ways from and to home count against a robot's window too. In CP-SAT those are legs, and so are in `travel`.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from lightning_magnet.scheduling.arguments import RobotTime, TaskTime
from lightning_magnet.scheduling.constraints.inspection import Inspection
from lightning_magnet.scheduling.constraints.suspects import Suspects
from lightning_magnet.scheduling.problem import SchedulingProblem

if TYPE_CHECKING:
    from lightning_magnet.scheduling.constraints.variables import Variables


def violations(seen: Inspection) -> Iterator[str]:
    problem, plan = seen.problem, seen.judged_entries
    earliest = np.maximum(problem.release[plan.task], problem.available[plan.robot])
    early = plan.start < earliest - seen.slack
    late = plan.finish > problem.deadline[plan.task] + seen.slack
    for at in np.flatnonzero(early | late):
        task = plan.task[at]
        if early[at]:
            cannot = f"{seen.task(task)} cannot start on {seen.robot(plan.robot[at])}"
            start = seen.against(plan.start[at], earliest[at])
            yield f"{cannot} before {seen.time(earliest[at])}, but starts at {start}"
        if late[at]:
            finish = seen.against(plan.finish[at], problem.deadline[task])
            yield f"{problem.describe_deadline(task)} (its deadline), but finishes at {finish}"
    legs = seen.legs
    ends = (legs.due == np.inf) & seen.judged_legs
    done = legs.arrive if seen.complete else legs.leave
    for at in np.flatnonzero(ends & (done > problem.shift_end[legs.robot] + seen.slack)):
        until = seen.against(done[at], problem.shift_end[legs.robot[at]])
        yield f"{problem.describe_shift(legs.robot[at])} (its shift's end), but is not until {until}"


def constrain(variables: "Variables") -> None:
    model, data, grid = variables.model, variables.data, variables.grid
    for task, each in variables.each_task():
        model.add(each.start >= grid.earliest(data.release[task])).only_enforce_if(each.when_done)
        model.add(each.end <= grid.latest(data.deadline[task])).only_enforce_if(each.when_done)
        for robot, chosen in each.robots.items():
            if data.available[robot] > data.release[task]:
                model.add(each.start >= grid.earliest(data.available[robot])).only_enforce_if(chosen)
            if data.shift_end[robot] < data.deadline[task]:
                model.add(each.end <= grid.latest(data.shift_end[robot])).only_enforce_if(chosen)


def suspects(problem: SchedulingProblem) -> list[Suspects]:
    deadline, shift_end = problem.deadline, problem.shift_end
    return [
        Suspects(
            1,
            sorted(np.flatnonzero(deadline < np.inf).tolist(), key=lambda task: -deadline[task]),
            lambda kept: {"deadlines": [TaskTime(task, float(deadline[task])) for task in kept]},
            lambda kept: list(map(problem.describe_deadline, reversed(kept))),
        ),
        Suspects(
            2,
            np.flatnonzero(shift_end < np.inf).tolist(),
            lambda kept: {"shift_ends": [RobotTime(robot, float(shift_end[robot])) for robot in kept]},
            lambda kept: list(map(problem.describe_shift, kept)),
        ),
    ]
