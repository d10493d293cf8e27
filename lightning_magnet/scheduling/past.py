"""What has happened of a schedule by some time."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.jit.ragged_lists import RaggedList
from lightning_magnet.scheduling.plan import Charging, Schedule
from lightning_magnet.scheduling.problem import TIME_ROUNDING, SchedulingProblem


class Past(NamedTuple):
    kept: Schedule  # with the durations as they now stand, and a stop that is under way cut at that time
    held_up: list[int]  # tasks that were due to have started, but for an overrun
    interrupted: Schedule  # tasks that had begun, but that a lost robot did not finish
    stops_ahead: Charging  # the stops that have not begun, and the rest of those that are under way


def started(problem: SchedulingProblem, plan: Schedule, now: float, lost: BoolArray) -> Past:
    """The entries that began before `now`, whatever the constraints now say of them.

    Overruns are passed on along the routes, and along the waits and distances that the plan kept to. A task has not
    begun if they put its start at `now` or later, or if its own robot has been busy with one for most of the time
    since it was due. One that a lost robot had not finished counts as not begun.
    """
    stops = plan.charging
    plan = _with_stops(problem, plan)
    place = np.append(np.arange(problem.shape[0]), sum(problem.shape) + stops.charger)
    tasks = len(place)
    slack = problem.tolerance + TIME_ROUNDING * now
    plan = plan.by_start()
    entries, bounds = _begun(plan, (tasks, problem.shape[1]), now, slack)
    begun = plan.select(entries)
    order = begun.task[bounds[:-1]]
    start = np.full(tasks, np.inf)
    start[order] = begun.start[bounds[:-1]]
    length = np.append(_lengths(problem, begun.select(begun.task < problem.shape[0])), stops.finish - stops.start)
    # By task. The last place stands for "no task", which is what comes before a robot's first.
    planned_finish = np.full(tasks + 1, -np.inf)
    np.maximum.at(planned_finish, begun.task, begun.finish)
    finish = np.full(tasks + 1, -np.inf)  # from its planned start
    finish[order] = start[order] + length[order]
    delayed_finish = np.full(tasks + 1, -np.inf)

    before = _previous_tasks(begun)
    leg = problem.travel_time(begun.robot, place[np.where(before < 0, begun.task, before)], place[begun.task])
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
        if any_overran and task < problem.shape[0]:
            overrunning = np.flatnonzero((delayed_finish > due + slack) & (planned_finish <= due + slack))
            overrunning = overrunning[overrunning < problem.shape[0]]
            if len(overrunning):
                delayed = delayed_finish[overrunning[problem.near(task, overrunning)]].max(initial=delayed)
            if len(own := waits_of.of(task)):
                delayed = (delayed_finish[waits.after[own]] + waits.delay[own]).max(initial=delayed)
        delayed_finish[task] = delayed + length[task]
        any_overran = any_overran or delayed_finish[task] > planned_finish[task] + slack
        if delayed > due + slack and task < problem.shape[0]:
            unfinished = delayed_finish[task] > now + slack
            if delayed >= now or (robot_was_busy[task] and unfinished and delayed - due > now - delayed):
                held_up.append(task)

    stops_kept, stops_ahead = _split(stops, delayed_finish[problem.shape[0] : tasks], now, slack)
    entries = entries[begun.task < problem.shape[0]]
    begun = plan.select(entries)
    cut_short = begun.task[lost[begun.robot] & (finish[begun.task] > now + slack)]
    kept = plan.select(np.sort(entries[~np.isin(begun.task, np.append(cut_short, held_up))]))
    kept = replace(kept, finish=finish[kept.task], past=frozenset(np.unique(kept.task).tolist()), charging=stops_kept)
    return Past(kept, held_up, begun.select(np.isin(begun.task, np.setdiff1d(cut_short, held_up))), stops_ahead)


def _with_stops(problem: SchedulingProblem, plan: Schedule) -> Schedule:
    """Each stop as a further task."""
    stops = plan.charging
    return Schedule(
        task=np.append(problem.shape[0] + np.arange(len(stops.robot)), plan.task),
        robot=np.append(stops.robot, plan.robot),
        start=np.append(stops.start, plan.start),
        finish=np.append(stops.finish, plan.finish),
    )


def _split(stops: Charging, delayed_finish: FloatArray, now: float, slack: float) -> tuple[Charging, Charging]:
    """The stops before `now` and after it. One that is over keeps its planned times, as a task does."""
    delay = np.maximum(0.0, delayed_finish - stops.finish)
    delay[delay <= slack] = 0.0
    has_begun = stops.start + delay < now
    goes_on = has_begun & (stops.finish + delay > now + slack)
    delay *= goes_on
    kept = stops._replace(start=stops.start + delay, finish=np.minimum(stops.finish + delay, now))
    ahead = stops._replace(start=np.where(goes_on, now, stops.start), finish=stops.finish + delay)
    return kept.select(has_begun), ahead.select(goes_on | ~has_begun)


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
