"""What has happened of a schedule by some time."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.jit.ragged_lists import RaggedList
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import TIME_ROUNDING, SchedulingProblem


class Past(NamedTuple):
    kept: Schedule  # with the durations as they now stand
    held_up: list[int]  # tasks that were due to have started, but for an overrun
    interrupted: Schedule  # tasks that had begun, but that a lost robot did not finish


def started(problem: SchedulingProblem, plan: Schedule, now: float, lost: BoolArray) -> Past:
    """The entries that began before `now`, whatever the constraints now say of them.

    Overruns are passed on along the routes, and along the waits and distances that the plan kept to. A task has not
    begun if they put its start at `now` or later, or if its own robot has been busy with one for most of the time
    since it was due. One that a lost robot had not finished counts as not begun.
    """
    tasks = problem.shape[0]
    slack = problem.tolerance + TIME_ROUNDING * now
    plan = plan.by_start()
    entries, bounds = _begun(plan, problem.shape, now, slack)
    begun = plan.select(entries)
    order = begun.task[bounds[:-1]]
    start = np.full(tasks, np.inf)
    start[order] = begun.start[bounds[:-1]]
    length = _lengths(problem, begun)
    # By task. The last place stands for "no task", which is what comes before a robot's first.
    planned_finish = np.full(tasks + 1, -np.inf)
    np.maximum.at(planned_finish, begun.task, begun.finish)
    finish = np.full(tasks + 1, -np.inf)  # from its planned start
    finish[order] = start[order] + length[order]
    delayed_finish = np.full(tasks + 1, -np.inf)

    before = _previous_tasks(begun)
    leg = problem.travel_time(begun.robot, np.where(before < 0, begun.task, before), begun.task)
    leg = np.minimum(leg, np.maximum(0.0, start[begun.task] - planned_finish[before]))
    robot_was_busy = np.bincount(begun.task, finish[before] > start[begun.task] + slack, tasks) > 0
    waits = problem.wait_columns
    waits = waits.select(planned_finish[waits.after] + waits.delay <= start[waits.task] + slack)
    waits_of = RaggedList.grouped(waits.task, tasks, np.arange(len(waits.task)))

    held_up = []
    any_overran = False
    for task, first, last in zip(order.tolist(), bounds.tolist(), bounds[1:].tolist()):
        due = float(start[task])
        delayed = max(due, (delayed_finish[before[first:last]] + leg[first:last]).max())
        if any_overran:
            overrunning = np.flatnonzero((delayed_finish > due + slack) & (planned_finish <= due + slack))
            if len(overrunning):
                delayed = delayed_finish[overrunning[problem.near(task, overrunning)]].max(initial=delayed)
            if len(own := waits_of.of(task)):
                delayed = (delayed_finish[waits.after[own]] + waits.delay[own]).max(initial=delayed)
        delayed_finish[task] = delayed + length[task]
        any_overran = any_overran or delayed_finish[task] > planned_finish[task] + slack
        if delayed > due + slack:
            unfinished = delayed_finish[task] > now + slack
            if delayed >= now or (robot_was_busy[task] and unfinished and delayed - due > now - delayed):
                held_up.append(task)

    cut_short = begun.task[lost[begun.robot] & (finish[begun.task] > now + slack)]
    kept = plan.select(np.sort(entries[~np.isin(begun.task, np.append(cut_short, held_up))]))
    kept = replace(kept, finish=finish[kept.task], past=frozenset(np.unique(kept.task).tolist()))
    return Past(kept, held_up, begun.select(np.isin(begun.task, np.setdiff1d(cut_short, held_up))))


def _begun(plan: Schedule, shape: tuple[int, int], now: float, slack: float) -> tuple[IntArray, IntArray]:
    """The entries of the tasks that start before `now`, a team at a time, and the bounds between the teams.

    `plan` is in order of start. Of a task that is listed more than once, only the first time counts.
    """
    first = np.full(shape[0], len(plan.task))
    np.minimum.at(first, plan.task, np.arange(len(plan.task)))
    team_start = plan.start[first[plan.task]]
    entries = np.flatnonzero((team_start < now) & (plan.start <= team_start + slack))
    entries = entries[np.unique(plan.task[entries] * shape[1] + plan.robot[entries], return_index=True)[1]]
    entries = entries[np.lexsort((entries, first[plan.task[entries]]))]
    return entries, np.append(np.flatnonzero(np.diff(plan.task[entries], prepend=-1)), len(entries))


def _previous_tasks(plan: Schedule) -> IntArray:
    """(entries,) the task that the robot has before each, in the order listed, or -1."""
    by_robot = np.argsort(plan.robot, kind="stable")
    follows = plan.robot[by_robot[1:]] == plan.robot[by_robot[:-1]]
    before = np.full(len(by_robot), -1)
    before[by_robot[1:][follows]] = plan.task[by_robot[:-1][follows]]
    return before


def _lengths(problem: SchedulingProblem, begun: Schedule) -> FloatArray:
    """(tasks,) how long each started task takes. Where a robot can no longer do it, only the plan can say."""
    stated = np.full(problem.shape[0], -np.inf)
    planned = stated.copy()
    np.maximum.at(stated, begun.task, problem.duration[begun.task, begun.robot])
    for task in begun.task[np.isnan(begun.finish)]:
        raise InputError(
            f"{problem.task_names.describe(task)} has started on a robot that has no duration for it. "
            "Give its finish in the plan."
        )
    np.maximum.at(planned, begun.task, begun.finish - begun.start)
    return np.where(stated < np.inf, stated, planned)
