"""A policy's plan of the pending tasks, and which of them must be begun now to keep to it."""

import math
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.jobs import is_later, just_after
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_DEVIATIONS_EARLY = 2.0


class PlannedVisit(NamedTuple):
    """One robot's part in a planned task. The current plan lists them in order of start."""

    task: str
    robot: str
    start: float
    finish: float


def current_plan_of(problem: SchedulingProblem, plan: Schedule) -> list[PlannedVisit]:
    tasks, robots = problem.task_names.labels(), problem.robot_names.labels()
    return [PlannedVisit(tasks[task], robots[robot], *times) for task, robot, *times in plan.by_start().entries()]


def schedule_of(problem: SchedulingProblem, current_plan: Sequence[PlannedVisit]) -> Schedule:
    """Less the entries of tasks and robots that the problem no longer has."""
    tasks, robots = (
        {name: at for at, name in enumerate(names.labels())} for names in (problem.task_names, problem.robot_names)
    )
    kept = [entry for entry in current_plan if entry.task in tasks and entry.robot in robots]
    return Schedule(
        task=np.array([tasks[entry.task] for entry in kept], np.int64),
        robot=np.array([robots[entry.robot] for entry in kept], np.int64),
        start=np.array([entry.start for entry in kept]),
        finish=np.array([entry.finish for entry in kept]),
    )


def departures(
    state: FleetState, current_plan: Sequence[PlannedVisit], now: float
) -> dict[str, tuple[float, PlannedVisit]]:
    """When each robot that is not busy must leave for its first visit, and that visit.

    Leaving no sooner costs the plan nothing, and keeps the robot free for whatever arrives meanwhile. Where legs are
    noisy, it leaves in time to be there for the start on most days.
    """
    resting = state.resting(now) if current_plan else {}
    margin = 1 + _DEVIATIONS_EARLY * state.noise.legs.deviation
    found = {}
    for entry in current_plan:
        if entry.robot in resting:
            position = resting.pop(entry.robot)
            leg = state.leg(position.robot, position.spot, state.pending[entry.task].spot) * margin
            leave = entry.start - leg if is_later(entry.start, position.free + leg) else position.free
            found[entry.robot] = leave, entry
        if not resting:
            break
    return found


def due(state: FleetState, current_plan: Sequence[PlannedVisit], now: float, firm: bool) -> dict[str, list[str]]:
    """The teams to send now, in order: those that must leave and what the plan has before them, or if `firm` all."""
    leaving = [
        entry
        for leave, entry in departures(state, current_plan, now).values()
        if not is_later(leave - now + entry.start, entry.start)
    ]
    if not (firm or _has_curfews(state)):
        last = max((just_after(entry.start) for entry in leaving), default=-math.inf)
        current_plan = list(takewhile(lambda entry: entry.start <= last, current_plan))
    teams: dict[str, list[str]] = {}
    for entry in current_plan if firm or leaving else ():
        teams.setdefault(entry.task, []).append(entry.robot)
    chosen = set(teams) if firm else {entry.task for entry in leaving}
    while chosen and (more := (_before(state, teams, chosen) | _on_the_way_home(state, current_plan, chosen)) - chosen):
        chosen |= more
    return {task: teams[task] for task in _respecting_waits(state, [task for task in teams if task in chosen])}


def _has_curfews(state: FleetState) -> bool:
    return state.site.return_home and any(at.robot.shift_end is not None for at in state.positions.values())


def _before(state: FleetState, teams: dict[str, list[str]], chosen: set[str]) -> set[str]:
    """The tasks that come before a chosen one: on a robot's route, by a wait, or because they are near."""
    found = {name for task in chosen for name in state.pending[task].predecessors if name in teams}
    robots: set[str] = set()
    near: set[str] = set()
    for task in reversed(teams):
        if task in chosen or task in found or task in near or robots.intersection(teams[task]):
            found.add(task)
            robots.update(teams[task])
            near.update(state.near(state.pending[task]))
    return found


def _on_the_way_home(state: FleetState, current_plan: Sequence[PlannedVisit], chosen: set[str]) -> set[str]:
    """In a matrix, a robot may get home in time only by way of its next task."""
    found = set()
    stranded: set[str] = set()
    for entry in current_plan if _has_curfews(state) else ():
        if entry.robot in stranded:
            found.add(entry.task)
            stranded.remove(entry.robot)
        robot = state.positions[entry.robot].robot
        if entry.task in chosen and robot.shift_end is not None:
            back = entry.finish + state.way_home(robot, state.pending[entry.task].spot)
            stranded.update([entry.robot] if is_later(back, robot.shift_end) else [])
    return found


def _respecting_waits(state: FleetState, tasks: list[str]) -> list[str]:
    """Tasks that take no time may be listed before one that they wait for."""
    ordered: dict[str, None] = {}
    while len(ordered) < len(tasks):
        for task in tasks:
            if task not in ordered and all(
                name in ordered or name not in tasks for name in state.pending[task].predecessors
            ):
                ordered[task] = None
                break
    return list(ordered)
