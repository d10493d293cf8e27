"""A schedule, its one objective and its one feasibility check."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, IntArray, as_number
from lightning_magnet.core.errors import located, require_keys
from lightning_magnet.core.problem import Row, Verdict
from lightning_magnet.files.table import Layout
from lightning_magnet.scheduling.problem import SchedulingProblem

PLAN_LAYOUT = Layout(required=("task", "robot", "start"), optional=("finish",), text=("task", "robot"))
_MOST_VIOLATIONS = 1000
_ROUNDING = 1e-14


class Schedule(NamedTuple):
    """One entry per task, if the schedule is feasible."""

    task: IntArray  # (entries,)
    robot: IntArray  # (entries,)
    start: FloatArray  # (entries,)
    finish: FloatArray  # (entries,)

    def select(self, entries: np.ndarray) -> "Schedule":
        return Schedule._make(column[entries] for column in self)

    def by_start(self) -> "Schedule":
        return self.select(np.lexsort((self.task, self.finish, self.start)))


def check(problem: SchedulingProblem, plan: Schedule) -> Verdict:
    """The makespan, and every constraint that the schedule breaks."""
    makespan = float(plan.finish.max(initial=0))
    slack = problem.tolerance + _ROUNDING * makespan
    found = chain(_coverage(problem, plan), _timing(problem, plan, slack), _overlaps(problem, plan.by_start(), slack))
    violations = list(islice(found, _MOST_VIOLATIONS + 1))
    if len(violations) > _MOST_VIOLATIONS:
        violations[-1] = "and more"
    return Verdict(makespan, tuple(violations))


def _coverage(problem: SchedulingProblem, plan: Schedule) -> Iterator[str]:
    counts = np.bincount(plan.task, minlength=problem.shape[0])
    for task in np.flatnonzero(counts != 1):
        yield f"{problem.task_names.describe(task)} is " + (
            f"scheduled {counts[task]} times" if counts[task] else "not scheduled"
        )


def _timing(problem: SchedulingProblem, plan: Schedule, slack: float) -> Iterator[str]:
    starts, finishes = {}, {}
    for task, robot, start, finish in zip(*(column.tolist() for column in plan)):
        starts[task], finishes[task] = start, finish
        what, who, needed = (
            problem.task_names.describe(task),
            problem.robot_names.describe(robot),
            problem.duration[task, robot],
        )
        if needed == np.inf:
            yield f"{who} cannot do {what}"
        elif abs(finish - start - needed) > slack:
            yield f"{what} takes {needed:.12g} on {who}, but is given {finish - start:.12g}"
        if start < (earliest := max(problem.release[task], problem.available[robot])) - slack:
            yield f"{what} cannot start on {who} before {earliest:.12g}, but starts at {start:.12g}"
        if finish > problem.deadline[task] + slack:
            yield f"{problem.describe_deadline(task)} (its deadline), but finishes at {finish:.12g}"
    for wait in problem.waits:
        earliest = finishes.get(wait.after, -np.inf) + wait.delay
        if starts.get(wait.task, np.inf) < earliest - slack:
            yield f"{problem.describe_wait(wait)} (a wait until {earliest:.12g}), not at {starts[wait.task]:.12g}"


def _overlaps(problem: SchedulingProblem, plan: Schedule, slack: float) -> Iterator[str]:
    name = problem.task_names.describe
    for at, end in enumerate(np.searchsorted(plan.start, plan.finish - slack)):
        if end <= at + 1:
            continue
        later = np.arange(at + 1, end)
        later = later[plan.finish[later] > plan.start[at] + slack]
        task, others = plan.task[at], plan.task[later]
        for other in others[plan.robot[later] == plan.robot[at]]:
            yield f"{name(task)} and {name(other)} overlap on {problem.robot_names.describe(plan.robot[at])}"
        for other in others[problem.near(task, others)]:
            yield f"{name(task)} and {name(other)} overlap within the safety radius of {problem.safety_radius:.12g}"


def to_rows(problem: SchedulingProblem, plan: Schedule) -> list[Row]:
    return [
        {
            "task": problem.task_names[task],
            "robot": problem.robot_names[robot],
            "start": _plain(start),
            "finish": _plain(finish),
        }
        for task, robot, start, finish in zip(*(column.tolist() for column in plan.by_start()))
    ]


def _plain(time: float) -> float:
    return int(time) if time.is_integer() else time


def from_rows(problem: SchedulingProblem, rows: Mapping[str, Row]) -> Schedule:
    """`rows` is keyed by where each row stands. A finish that is left out follows from the duration."""
    entries = []
    for place, row in rows.items():
        with located(place):
            require_keys(row, PLAN_LAYOUT.required, PLAN_LAYOUT.optional)
            task, robot = problem.task_names.index(row["task"]), problem.robot_names.index(row["robot"])
            start = as_number("start", row["start"], -limits.MAGNITUDE)
            implied = start + np.nan_to_num(problem.duration[task, robot], posinf=0)
            entries.append((task, robot, start, as_number("finish", row.get("finish", implied), -limits.MAGNITUDE)))
    columns = np.reshape(entries, (-1, 4)).T
    return Schedule(columns[0].astype(np.int64), columns[1].astype(np.int64), columns[2], columns[3])
