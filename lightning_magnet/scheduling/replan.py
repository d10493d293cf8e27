"""Keeping what has started of a schedule, and posing the rest as a problem of its own."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lightning_magnet.core.arrays import FloatArray, Names, as_number
from lightning_magnet.core.errors import InputError, located, require_keys
from lightning_magnet.core.problem import Events, Remainder, Row
from lightning_magnet.core.solver import Outcome
from lightning_magnet.scheduling.plan import PLAN_LAYOUT, Schedule, from_rows
from lightning_magnet.scheduling.problem import SchedulingProblem, Wait


def remainder(
    problem: SchedulingProblem, rows: Mapping[str, Row], events: Events
) -> Remainder[SchedulingProblem, Schedule]:
    """A robot is lost if it is in `lost` or no longer in the problem. A task that it had not finished starts again."""
    if events.now is None or events.done:
        raise InputError("a schedule is re-planned from a time: give 'now', and no 'done'.")
    now = as_number("now", events.now)
    for place, row in rows.items():
        with located(place):
            require_keys(row, PLAN_LAYOUT.required, PLAN_LAYOUT.optional)
    current = {place: row for place, row in rows.items() if not problem.task_names.has_left(row["task"])}
    if rows and not current:
        raise InputError("the plan has none of this problem's tasks. Is it the plan of another problem?")
    whole = _with_departed_robots(problem, current)
    gone = [*(whole.robot_names.index(robot) for robot in events.lost), *range(problem.shape[1], whole.shape[1])]
    kept = _started(whole, from_rows(whole, current), now, gone)
    pending = np.setdiff1d(np.arange(whole.shape[0]), kept.task)
    rest = _rest(whole, kept, pending, now, gone)
    missed = tuple(
        f"{whole.describe_deadline(task)}, but it has started and finishes at {finish:.12g}"
        for task, finish in zip(kept.task, kept.finish)
        if finish > whole.deadline[task] + whole.tolerance
    )

    def join(outcome: Outcome[Schedule]) -> Outcome[Schedule]:
        if missed:
            return Outcome(infeasible=True, conflict=missed)
        bound = None if outcome.bound is None else max(outcome.bound, kept.finish.max(initial=0))
        if outcome.plan is None:
            return replace(outcome, bound=bound)
        planned = outcome.plan._replace(task=pending[outcome.plan.task])
        return replace(outcome, plan=Schedule._make(map(np.concatenate, zip(kept, planned))), bound=bound)

    return Remainder(rest, _with_the_past_allowed(whole, kept), join)


def _with_departed_robots(problem: SchedulingProblem, rows: Mapping[str, Row]) -> SchedulingProblem:
    """The problem with a column for each robot that only the plan knows, so that its finished work counts."""
    departed = list(dict.fromkeys(row["robot"] for row in rows.values() if problem.robot_names.has_left(row["robot"])))
    if not departed:
        return problem
    duration = np.pad(problem.duration, ((0, 0), (0, len(departed))), constant_values=np.inf)
    for place, row in rows.items():
        if row["robot"] in departed:
            with located(place):
                taken = as_number("finish", row.get("finish")) - as_number("start", row["start"])
            duration[problem.task_names.index(row["task"]), problem.shape[1] + departed.index(row["robot"])] = taken
    names = Names("robot", [*problem.robot_names.labels(), *departed], duration.shape[1])
    return problem.altered(
        duration=duration, robot_names=names, available=np.pad(problem.available, (0, len(departed)))
    )


def _started(problem: SchedulingProblem, plan: Schedule, now: float, gone: list[int]) -> Schedule:
    """The entries that began before `now`, with the changed durations.

    An entry that an overrun would have held up, or whose robot can no longer do it, did not happen.
    """
    plan = plan._replace(finish=plan.start + problem.duration[plan.task, plan.robot]).by_start()
    slack, finish_of = problem.tolerance + 1e-14 * now, np.full(problem.shape[0], np.inf)
    waits: dict[int, list[Wait]] = {}
    position = {task: at for at, task in enumerate(plan.task.tolist())}
    for wait in problem.waits:
        # A wait for a task that the plan did not have earlier is new, and so held nothing up.
        if position.get(wait.after, np.inf) < position.get(wait.task, -1):
            waits.setdefault(wait.task, []).append(wait)
    kept = np.zeros(len(plan.task), bool)
    for at, (task, robot, start, finish) in enumerate(zip(*plan)):
        running = kept & (plan.finish > start + slack)
        held_up = (
            (plan.robot[running] == robot).any()
            or problem.near(task, plan.task[running]).any()
            or any(start < finish_of[wait.after] + wait.delay - slack for wait in waits.get(task, ()))
        )
        cut_short = finish == np.inf or (robot in gone and finish > now + slack)
        if start < now and not (held_up or cut_short) and finish_of[task] == np.inf:
            kept[at], finish_of[task] = True, finish
    return plan.select(kept)


def _with_the_past_allowed(problem: SchedulingProblem, kept: Schedule) -> SchedulingProblem:
    """Releases, availability and waits that came too late for a started task do not apply to it."""
    release, available = problem.release.copy(), problem.available.copy()
    np.minimum.at(release, kept.task, kept.start)
    np.minimum.at(available, kept.robot, kept.start)
    started = set(kept.task.tolist())
    waits = tuple(wait for wait in problem.waits if wait.task not in started)
    return problem.altered(release=release, available=available, waits=waits)


def _rest(
    problem: SchedulingProblem, kept: Schedule, pending: np.ndarray, now: float, gone: list[int]
) -> SchedulingProblem:
    release, available = np.maximum(problem.release, now), np.maximum(problem.available, now)
    np.maximum.at(available, kept.robot, kept.finish)
    for task, finish in zip(kept.task, kept.finish):
        if finish > now:
            near = problem.near(task, np.arange(problem.shape[0]))
            release[near] = np.maximum(release[near], finish)
    finish_of, labels, waits = dict(zip(kept.task, kept.finish)), problem.task_names.labels(), []
    for task, after, delay in problem.waits:
        if after in finish_of:
            release[task] = max(release[task], finish_of[after] + delay)
        elif task not in finish_of:
            waits.append({"task": labels[task], "after": labels[after], "delay": delay})
    duration = problem.duration[pending]
    duration[:, gone] = np.inf

    def timed(times: FloatArray) -> list[Row]:
        return [{"task": labels[task], "time": times[task]} for task in pending if times[task] < np.inf]

    return SchedulingProblem(
        duration,
        [None if np.isnan(point[0]) else point for point in problem.location[pending].tolist()],
        problem.safety_radius,
        timed(problem.deadline),
        waits,
        [labels[task] for task in pending],
        releases=timed(release),
        available=[{"robot": robot, "time": time} for robot, time in enumerate(available)],
    )
