"""ScheduleNet's rollout. It steps through time, and can neither wait on purpose nor go back."""

from collections.abc import Generator, Iterable
from typing import NamedTuple

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.solver import Outcome
from lightning_magnet.learning.config import RobotPicker
from lightning_magnet.scheduling.data import precedence
from lightning_magnet.scheduling.features import BASIC
from lightning_magnet.scheduling.fields import Feature
from lightning_magnet.scheduling.learning.schedulenet.temporal import TemporalNetwork
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

SUPPORTED = BASIC - {Feature.SKILLS}


class TaskChoice(NamedTuple):
    """A free robot must take one of these tasks. The network changes once the decision is answered."""

    network: TemporalNetwork
    robot: int
    candidates: IntArray
    now: float


Rollout = Generator[TaskChoice, int, Outcome[Schedule]]


def startable(network: TemporalNetwork, now: float) -> BoolArray:
    """The unplaced tasks that could start now, given a robot."""
    waiting, awaited, _ = network.problem.wait_columns
    unplaced = network.robot < 0
    tasks = unplaced & (network.earliest_start <= now + network.slack)
    tasks[waiting[unplaced[awaited]]] = False
    return tasks


def pick_robot(picker: RobotPicker, network: TemporalNetwork, ready: BoolArray, robots: IntArray) -> int:
    """Which of `robots` has the next turn, where the tasks that are `ready` could start."""
    tasks = network.robot < 0 if picker == "mean-unplaced" else ready
    duration = network.problem.duration[tasks][:, robots]
    if picker == "least-startable":
        return int(robots[duration.min(0, initial=np.inf).argmin()])
    able = duration < np.inf
    means = np.where(able, duration, 0).sum(0) / np.maximum(1, able.sum(0))
    return int(robots[means.argmin()])


def rollout(problem: SchedulingProblem, picker: RobotPicker) -> Rollout:
    """Yields each decision, and is sent the task to take. A decision step is a free robot's turn, used or not."""
    tasks = problem.shape[0]
    able = problem.duration < np.inf
    if len(precedence.ordered(problem.wait_columns, able.sum(1) > 0)) < tasks:
        return Outcome(steps=0)
    if not tasks:
        return Outcome(Schedule(np.arange(0), np.arange(0), np.zeros(0), np.zeros(0)), steps=0)
    limits.require_at_most(tasks, limits.SCHEDULENET_TASKS, "tasks for ScheduleNet")
    network = TemporalNetwork(problem)
    start = np.zeros(tasks)
    free = problem.available.copy()
    now = 0.0
    steps = 0
    while network.consistent and (network.robot < 0).any():
        asked = free > now
        while network.consistent and not asked.all() and (network.robot < 0).any():
            ready = startable(network, now)
            if not ready.any():
                steps += int((~asked).sum())
                break
            robot = pick_robot(picker, network, ready, np.flatnonzero(~asked))
            asked[robot] = True
            steps += 1
            candidates = np.flatnonzero(ready & able[:, robot])
            if len(candidates):
                task = yield TaskChoice(network, robot, candidates, now)
                network.place(task, robot, now)
                start[task] = now
                free[robot] = now + problem.duration[task, robot]
        events = np.concatenate([free, network.earliest_start[network.robot < 0]])
        # With nothing ahead, tasks that took no time have freed their robots for another turn now.
        now = float(events[events > now].min()) if (events > now).any() else now
    finish = start + problem.duration[np.arange(tasks), network.robot]
    return Outcome(
        Schedule(np.arange(tasks), network.robot, start, finish) if network.consistent else None, steps=steps
    )


def shortest(outcomes: Iterable[Outcome[Schedule]]) -> Outcome[Schedule]:
    """The outcome of least makespan. Of equal ones, or if all failed, the first."""
    return min(outcomes, key=lambda each: np.inf if each.plan is None else each.plan.finish.max(initial=0))
