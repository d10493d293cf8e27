"""A policy's plan of the pending tasks, and which of them must be begun now to keep to it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling.live.board import Board, is_later
from lightning_magnet.scheduling.live.site import Spot
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem


class Entry(NamedTuple):
    """One robot's part in a planned task. An agenda lists them in order of start."""

    task: str
    robot: str
    start: float
    finish: float


def agenda_of(problem: SchedulingProblem, plan: Schedule) -> list[Entry]:
    tasks, robots = problem.task_names.labels(), problem.robot_names.labels()
    return [Entry(tasks[task], robots[robot], *times) for task, robot, *times in plan.by_start().entries()]


def schedule_of(problem: SchedulingProblem, agenda: Sequence[Entry]) -> Schedule:
    """Less the entries of tasks and robots that the problem no longer has."""
    tasks, robots = (
        {name: at for at, name in enumerate(names.labels())} for names in (problem.task_names, problem.robot_names)
    )
    kept = [entry for entry in agenda if entry.task in tasks and entry.robot in robots]
    return Schedule(
        task=np.array([tasks[entry.task] for entry in kept], np.int64),
        robot=np.array([robots[entry.robot] for entry in kept], np.int64),
        start=np.array([entry.start for entry in kept]),
        finish=np.array([entry.finish for entry in kept]),
    )


def departures(board: Board, agenda: Sequence[Entry]) -> list[tuple[float, str]]:
    """When each robot with no move under way must leave for its first task, and that task.

    Leaving no sooner costs the plan nothing, and keeps the robot free for whatever arrives meanwhile.
    """
    seen = {robot for job in board.under_way.values() for robot in job.team}
    found = []
    for entry in agenda:
        if entry.robot not in seen:
            seen.add(entry.robot)
            robot, spot, free = board.positions[entry.robot]
            leg = board.site.leg(robot, spot, Spot.of(board.pending[entry.task].task))
            found.append((entry.start - leg if is_later(entry.start, free + leg) else free, entry.task))
    return found


def due(board: Board, agenda: Sequence[Entry], now: float) -> dict[str, list[str]]:
    """The teams to send now, in order: those that must leave, and what the plan has before them."""
    teams: dict[str, list[str]] = {}
    for entry in agenda:
        teams.setdefault(entry.task, []).append(entry.robot)
    starts = {entry.task: entry.start for entry in agenda}
    chosen = {
        task for leave, task in departures(board, agenda) if not is_later(leave - now + starts[task], starts[task])
    }
    while chosen and (more := (_before(board, teams, chosen) | _on_the_way_home(board, agenda, chosen)) - chosen):
        chosen |= more
    return {task: teams[task] for task in _respecting_waits(board, [task for task in teams if task in chosen])}


def _before(board: Board, teams: dict[str, list[str]], chosen: set[str]) -> set[str]:
    """The tasks that come before a chosen one: on a robot's route, by a wait, or because they are near."""
    found = {name for task in chosen for name in board.pending[task].awaited if name in teams}
    robots: set[str] = set()
    near: set[str] = set()
    for task in reversed(teams):
        if task in chosen or task in found or task in near or robots.intersection(teams[task]):
            found.add(task)
            robots.update(teams[task])
            near |= board.pending[task].near
    return found


def _on_the_way_home(board: Board, agenda: Sequence[Entry], chosen: set[str]) -> set[str]:
    """In a matrix, a robot may get home in time only by way of its next task."""
    found = set()
    stranded: set[str] = set()
    for entry in agenda if board.site.return_home else ():
        robot = board.positions[entry.robot].robot
        if entry.robot in stranded:
            found.add(entry.task)
            stranded.remove(entry.robot)
        back = entry.finish + board.site.way_home(robot, Spot.of(board.pending[entry.task].task))
        if entry.task in chosen and is_later(back, math.inf if robot.shift_end is None else robot.shift_end):
            stranded.add(entry.robot)
    return found


def _respecting_waits(board: Board, tasks: list[str]) -> list[str]:
    """Tasks that take no time may be listed before one that they wait for."""
    ordered: dict[str, None] = {}
    while len(ordered) < len(tasks):
        for task in tasks:
            if task not in ordered and all(
                name in ordered or name not in tasks for name in board.pending[task].awaited
            ):
                ordered[task] = None
                break
    return list(ordered)
