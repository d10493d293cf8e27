"""Why a problem is infeasible: a small set of its constraints that cannot all hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from lightning_magnet.core.solver import Options
from lightning_magnet.scheduling.arguments import RobotTime, TaskTime, Wait
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers.bounds.overload import overload
from lightning_magnet.scheduling.solvers.cp_sat import queries as cp_sat
from lightning_magnet.scheduling.solvers.dispatch import complete

Item = TypeVar("Item")
# In CP-SAT's deterministic seconds. A constraint that is still in doubt when they are spent stays in the set.
_EFFORT_PER_TASK = 0.01
_MOST_EFFORT = 1.0
_EFFORT_PER_PART = 1e-5  # of a model, for building it
_MOST_QUESTIONS = 300


@dataclass(frozen=True)
class _Suspects:
    deadlines: Sequence[int]  # tasks
    shifts: Sequence[int]  # robots
    waits: Sequence[Wait]
    teams: Sequence[int]  # tasks that need skills or several robots
    travel: bool

    def alone(self, problem: SchedulingProblem) -> SchedulingProblem:
        """The problem with no other constraints of these kinds."""
        kept = set(self.teams)
        tasks = range(problem.shape[0])
        return replace(
            problem,
            deadlines=tuple(TaskTime(task, problem.deadline[task]) for task in self.deadlines),
            shift_ends=tuple(RobotTime(robot, problem.shift_end[robot]) for robot in self.shifts),
            waits=tuple(self.waits),
            needs=tuple(problem.needs_of(task) if task in kept else {} for task in tasks),
            team_size=tuple(int(problem.robots_needed[task]) if task in kept else 1 for task in tasks),
            speed=problem.speed if self.travel else None,
        )


def smallest_conflict(problem: SchedulingProblem, options: Options[Schedule]) -> tuple[str, ...]:
    """Drop constraints for as long as what is left is still proved infeasible."""
    effort_left = min(_MOST_EFFORT, _EFFORT_PER_TASK * problem.shape[0] + 0.05)

    def infeasible(suspects: _Suspects) -> bool:
        nonlocal effort_left
        if effort_left <= 0 or options.deadline.passed:
            return False
        relaxed = suspects.alone(problem)
        if (data := ProblemData.of(relaxed)) is None:
            return True
        effort_left -= _EFFORT_PER_PART * cp_sat.model_size(data, cp_sat.deadline_tasks(data))
        if not complete(data, PartialSchedule.empty(data), options.deadline).overdue:
            return False
        if overload(relaxed, data, options.deadline, most_loads=1):
            return True
        answer = cp_sat.meet_deadlines(data, options, max(effort_left / 3, 0.001))
        effort_left -= answer.effort
        return answer.bound == np.inf

    kept = _Suspects(
        # Late deadlines go first, since they are the least likely to matter.
        deadlines=sorted(np.flatnonzero(problem.deadline < np.inf).tolist(), key=lambda task: -problem.deadline[task]),
        shifts=np.flatnonzero(problem.shift_end < np.inf).tolist(),
        waits=problem.waits,
        teams=[task for task in range(problem.shape[0]) if problem.robots_needed[task] > 1 or problem.needs_of(task)],
        travel=problem.travels,
    )
    if kept.travel and infeasible(replace(kept, travel=False)):
        kept = replace(kept, travel=False)
    kept = replace(kept, deadlines=_shrink(kept.deadlines, lambda rest: infeasible(replace(kept, deadlines=rest))))
    kept = replace(kept, shifts=_shrink(kept.shifts, lambda rest: infeasible(replace(kept, shifts=rest))))
    kept = replace(kept, waits=_shrink(kept.waits, lambda rest: infeasible(replace(kept, waits=rest))))
    kept = replace(kept, teams=_shrink(kept.teams, lambda rest: infeasible(replace(kept, teams=rest))))
    return (
        *map(problem.describe_deadline, reversed(kept.deadlines)),
        *map(problem.describe_shift, kept.shifts),
        *map(problem.describe_wait, kept.waits),
        *map(problem.describe_team, kept.teams),
        *(["the robots must travel between the tasks, at their speeds"] if kept.travel else []),
    )


def _shrink(given: Sequence[Item], still_holds: Callable[[list[Item]], bool]) -> list[Item]:
    """Remove runs of items, halving their length, until no single one can go or `_MOST_QUESTIONS` are asked."""
    items = list(given)
    run = len(items)
    at = 0
    for _ in range(_MOST_QUESTIONS):
        if at >= len(items):
            run //= 2
            at = 0
        if not run or not items:
            break
        rest = items[:at] + items[at + run :]
        if still_holds(rest):
            items = rest
        else:
            at += run
    return items
