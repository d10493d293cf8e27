"""What has happened of a schedule by some time, and where that leaves the robots."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.core import clock
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.scheduling.lists import Lists
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import TIME_ROUNDING, SchedulingProblem


class Past(NamedTuple):
    kept: Schedule  # with the durations as they now stand
    held_up: list[int]  # tasks that were due to have started, but for an overrun


def started(problem: SchedulingProblem, plan: Schedule, now: float, lost: BoolArray) -> Past:
    """The entries that began before `now`, whatever the constraints now say of them.

    Overruns are passed on along the routes, and along the waits and distances that the plan kept to. A task has not
    begun if they put its start at `now` or later, or if its own robot has been busy with one for most of the time
    since it was due. One that a lost robot had not finished counts as not begun.
    """
    plan = plan.by_start()
    tasks, robots = problem.shape
    slack = problem.tolerance + TIME_ROUNDING * now
    entries = Lists.grouped(plan.task, tasks, np.arange(len(plan.task)))
    waits = problem.wait_columns
    waits_of = Lists.grouped(waits.task, tasks, np.arange(len(waits.task)))
    planned_finish = np.full(tasks, np.inf)
    finish = np.full(tasks, -np.inf)  # from its planned start
    delayed_finish = np.full(tasks, -np.inf)
    last_task = np.full(robots, -1)
    kept = np.zeros(len(plan.task), bool)
    held_up = []
    for task in dict.fromkeys(plan.task[plan.start < now].tolist()):
        team_entries = _team_entries(plan, entries.of(task), slack)
        team = plan.robot[team_entries]
        start = plan.start[team_entries[0]]
        length = _length(problem, plan, team_entries)

        overrunning = np.flatnonzero((delayed_finish > start + slack) & (planned_finish <= start + slack))
        delayed = (
            delayed_finish[overrunning[problem.near(task, overrunning)]].max(initial=start)
            if len(overrunning)
            else start
        )
        for at in waits_of.of(task):
            if planned_finish[waits.after[at]] + waits.delay[at] <= start + slack:
                delayed = max(delayed, delayed_finish[waits.after[at]] + waits.delay[at])
        robot_was_busy = False
        for robot in team[last_task[team] >= 0]:
            before = last_task[robot]
            robot_was_busy |= finish[before] > start + slack
            if problem.travels or delayed_finish[before] > start:
                leg = min(float(problem.travel_time(robot, before, task)), max(0.0, start - planned_finish[before]))
                delayed = max(delayed, delayed_finish[before] + leg)

        unfinished = delayed + length > now + slack
        is_late = delayed > start + slack
        if is_late and (delayed >= now or (robot_was_busy and unfinished and delayed - start > now - delayed)):
            held_up.append(task)
        else:
            kept[team_entries] = not (lost[team].any() and start + length > now + slack)
        planned_finish[task] = plan.finish[team_entries].max()
        finish[task] = start + length
        delayed_finish[task] = delayed + length
        last_task[team] = task
    plan = replace(plan, finish=finish[plan.task]).select(kept)
    return Past(replace(plan, past=frozenset(plan.task.tolist())), held_up)


def _team_entries(plan: Schedule, entries: IntArray, slack: float) -> IntArray:
    """Of a task's entries, those of the first time that it is listed."""
    if len(entries) == 1:
        return entries
    together = entries[plan.start[entries] <= plan.start[entries[0]] + slack]
    return together[np.sort(np.unique(plan.robot[together], return_index=True)[1])]


def _length(problem: SchedulingProblem, plan: Schedule, entries: IntArray) -> float:
    """How long a started task takes. Where a robot can no longer do it, only the plan can say."""
    task = plan.task[entries[0]]
    length = problem.duration[task, plan.robot[entries]].max()
    if length == np.inf:
        length = (plan.finish[entries] - plan.start[entries]).max()
        if np.isnan(length):
            raise InputError(
                f"{problem.task_names.describe(task)} has started on a robot that has no duration for it. "
                "Give its finish in the plan."
            )
    return float(length)


class Whereabouts(NamedTuple):
    """Each robot sets out for its next task as soon as it is free, and for home after its last."""

    free: FloatArray  # (robots,) when it can begin something new
    origin: IntArray  # (robots,) the place that it was last at
    target: IntArray  # (robots,) the place that it is on its way to, which may be the same
    gone_for: FloatArray  # (robots,) the time since it set out

    @classmethod
    def of(
        cls, problem: SchedulingProblem, plan: Schedule, kept: Schedule, now: float, unknown: BoolArray
    ) -> "Whereabouts":
        """A robot whose next place is `unknown` needs as long to come back as it has been gone."""
        tasks, robots = problem.shape
        home = tasks + np.arange(robots)
        origin = home.copy()
        origin[kept.robot] = kept.task
        set_out = np.where(origin == home, problem.available, 0.0)
        np.maximum.at(set_out, kept.robot, kept.finish)
        target = np.where(problem.return_home & problem.has_home, home, origin)
        ahead = plan.by_start()
        ahead = ahead.select(np.flatnonzero(~np.isin(ahead.task, kept.task))[::-1])
        target[ahead.robot] = ahead.task
        stays = unknown | (set_out >= now) | ((origin == home) & ~problem.has_home)
        free = np.maximum(np.maximum(set_out, problem.available), now)
        gone_for = np.where((origin == home) & ~problem.has_home, 0.0, np.maximum(0.0, now - set_out))
        return cls(free + unknown * gone_for, origin, np.where(stays, origin, target), gone_for)

    def distances(self, problem: SchedulingProblem, between: FloatArray) -> FloatArray:
        """(robots, places) from where each robot is. In a matrix there is no turning back in the middle of a leg."""
        covered = self.gone_for * (0.0 if problem.speed is None else problem.speed)
        leg = between[self.origin, self.target]
        if problem.distance is not None:
            onward = np.maximum(0.0, leg - covered)[:, None] + between[self.target]
            return np.maximum(onward, between[self.origin] - covered[:, None])
        share = np.divide(covered, leg, out=np.ones(len(leg)), where=leg > covered)[:, None]
        points = (1 - share) * problem.points[self.origin] + share * problem.points[self.target]
        return _straight_lines(points, problem.points)


def all_distances(problem: SchedulingProblem) -> FloatArray:
    """(places, places) with 0 to and from a home that is not given."""
    if problem.distance is None:
        return _straight_lines(problem.points, problem.points)
    between = np.pad(problem.distance, (0, sum(problem.shape) - len(problem.distance)))
    np.fill_diagonal(between, 0)
    return between


def _straight_lines(origins: FloatArray, targets: FloatArray) -> FloatArray:
    with clock.loading():
        from scipy.spatial.distance import cdist
    return np.nan_to_num(cdist(origins, targets), copy=False)
