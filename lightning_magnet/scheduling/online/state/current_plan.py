"""A policy's plan of the pending tasks, and which of them must be begun now to keep to it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling.online.site import Spot
from lightning_magnet.scheduling.online.state.fleet_state import FleetState, is_later
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem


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


def departures(state: FleetState, current_plan: Sequence[PlannedVisit]) -> list[tuple[float, str]]:
    """When each robot with no move under way must leave for its first task, and that task.

    Leaving no sooner costs the plan nothing, and keeps the robot free for whatever arrives meanwhile.
    """
    seen = {robot for job in state.under_way.values() for robot in job.team}
    found = []
    for entry in current_plan:
        if entry.robot not in seen:
            seen.add(entry.robot)
            robot, spot, free = state.positions[entry.robot]
            leg = state.site.leg(robot, spot, Spot.of(state.pending[entry.task].task))
            found.append((entry.start - leg if is_later(entry.start, free + leg) else free, entry.task))
    return found


def due(state: FleetState, current_plan: Sequence[PlannedVisit], now: float, firm: bool) -> dict[str, list[str]]:
    """The teams to send now, in order: those that must leave and what the plan has before them, or if `firm` all."""
    teams: dict[str, list[str]] = {}
    for entry in current_plan:
        teams.setdefault(entry.task, []).append(entry.robot)
    if firm:
        return {task: teams[task] for task in _respecting_waits(state, list(teams))}
    starts = {entry.task: entry.start for entry in current_plan}
    chosen = {
        task
        for leave, task in departures(state, current_plan)
        if not is_later(leave - now + starts[task], starts[task])
    }
    while chosen and (more := (_before(state, teams, chosen) | _on_the_way_home(state, current_plan, chosen)) - chosen):
        chosen |= more
    return {task: teams[task] for task in _respecting_waits(state, [task for task in teams if task in chosen])}


def _before(state: FleetState, teams: dict[str, list[str]], chosen: set[str]) -> set[str]:
    """The tasks that come before a chosen one: on a robot's route, by a wait, or because they are near."""
    found = {name for task in chosen for name in state.pending[task].predecessors if name in teams}
    robots: set[str] = set()
    near: set[str] = set()
    for task in reversed(teams):
        if task in chosen or task in found or task in near or robots.intersection(teams[task]):
            found.add(task)
            robots.update(teams[task])
            near |= state.pending[task].near
    return found


def _on_the_way_home(state: FleetState, current_plan: Sequence[PlannedVisit], chosen: set[str]) -> set[str]:
    """In a matrix, a robot may get home in time only by way of its next task."""
    found = set()
    stranded: set[str] = set()
    for entry in current_plan if state.site.return_home else ():
        robot = state.positions[entry.robot].robot
        if entry.robot in stranded:
            found.add(entry.task)
            stranded.remove(entry.robot)
        back = entry.finish + state.site.way_home(robot, Spot.of(state.pending[entry.task].task))
        if entry.task in chosen and is_later(back, math.inf if robot.shift_end is None else robot.shift_end):
            stranded.add(entry.robot)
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
