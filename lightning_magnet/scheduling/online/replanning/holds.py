"""Pinned and frozen tasks, as constraints on what is left to plan, so that every method honours them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.replanning import Remainder
from lightning_magnet.scheduling.arguments import TaskTime
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.jobs import with_ends_for_jobs
from lightning_magnet.scheduling.online.revision.fitting import is_for_a_fleet, what_fits_the_fleet
from lightning_magnet.scheduling.online.revision.short_search import what_fits
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem, all_optional


class Held(NamedTuple):
    problem: SchedulingProblem
    constraints: tuple[str, ...]  # in words, for a conflict
    notes: tuple[str, ...]
    reworded: Mapping[str, str]  # from what a solver says of a frozen task's release or deadline, to what it means

    def conflict(self, found: tuple[str, ...]) -> tuple[str, ...]:
        """A solver's conflict, in terms of the holds and not of the constraints that stand for them."""
        lines = [self.reworded.get(line, line) for line in found]
        return tuple(dict.fromkeys([*lines, *self.constraints]))


def held(
    remainder: Remainder[SchedulingProblem, Schedule], plan: Schedule, pinned: Collection[str | int], until: float
) -> Held:
    """A pinned task keeps its robots and is not dropped. One that was to start before `until` also keeps its start."""
    problem = remainder.problem
    pins = _pinned(remainder, plan, pinned)
    # An anchor has no planned start, and is not frozen.
    due = plan.select(np.isfinite(plan.start) & (plan.start < until))
    if not len(pins.task) and not len(due.task):
        return Held(problem, (), (), {})
    frozen = _as_due(problem, plan, due)
    duration = problem.duration.copy()
    for kept in (pins, frozen):
        duration[kept.task] = np.inf
        duration[kept.task, kept.robot] = problem.duration[kept.task, kept.robot]
    tasks = {*pins.task.tolist(), *frozen.task.tolist()}
    constrained = replace(
        problem,
        duration=duration,
        releases=(*problem.releases, *map(TaskTime, frozen.task.tolist(), frozen.start.tolist())),
        deadlines=(*problem.deadlines, *map(TaskTime, frozen.task.tolist(), frozen.finish.tolist())),
        values=tuple(entry for entry in problem.values if entry.task not in tasks),
    )

    def name(task: int) -> str:
        return remainder.whole.task_names.describe(remainder.whole.task_names.index(problem.task_names[task]))

    constraints = [f"{name(task)} is pinned to its robots" for task in np.unique(pins.task)]
    if len(frozen.task):
        constraints.append(f"the plan is frozen until {problem.describe_time(until)}")
    notes = [
        f"{name(task)} cannot be done as planned, so it is not frozen" for task in np.setdiff1d(due.task, frozen.task)
    ]
    reworded = {}
    for task, _, start, finish in frozen.entries():
        meaning = f"{name(task)} is frozen from {problem.describe_time(start)} to {problem.describe_time(finish)}"
        reworded[constrained.describe_release(task)] = meaning
        reworded[constrained.describe_deadline(task)] = meaning
    return Held(constrained, tuple(constraints), tuple(notes), reworded)


def _pinned(
    remainder: Remainder[SchedulingProblem, Schedule], plan: Schedule, pinned: Collection[str | int]
) -> Schedule:
    """The entries of the pinned tasks. One that has started stays anyway."""
    problem, names = remainder.problem, remainder.whole.task_names
    pending = {label: task for task, label in enumerate(problem.task_names.labels())}
    tasks = []
    for reference in with_ends_for_jobs(remainder.whole, pinned):
        with located("pinned"):
            index = names.index(reference)
        if (task := pending.get(str(names[index]))) is None:
            if index in remainder.left_out:
                raise InputError(
                    f"{names.describe(index)} is pinned, but is cancelled or waits for one that is, "
                    "or its load cannot be brought. Unpin it."
                )
            continue
        team = plan.robot[plan.task == task]
        if not len(team):
            raise InputError(f"{names.describe(index)} is pinned, but is not in the plan. Add its row, or unpin it.")
        for robot in team[problem.duration[task, team] == np.inf]:
            who = remainder.whole.robot_names.describe(robot)
            raise InputError(f"{names.describe(index)} is pinned to {who}, which can no longer do it. Unpin it.")
        tasks.append(task)
    return plan.select(np.isin(plan.task, tasks))


def _as_due(problem: SchedulingProblem, plan: Schedule, due: Schedule) -> Schedule:
    """Those that can still be done in their order, each at its planned start or as soon after it as is possible."""
    releases = (*problem.releases, *map(TaskTime, due.task.tolist(), np.maximum(due.start, 0).tolist()))
    released = all_optional(replace(problem, releases=releases))
    data = ProblemData.of(released)
    assert data is not None
    if not is_for_a_fleet(data):
        return what_fits(data, due).schedule(data)
    # A pickup can be done only if its drop-off can, however much later that is.
    fitting = what_fits_the_fleet(released, data, plan, charged=True).schedule(data)
    return fitting.select(np.isin(fitting.task, due.task))
