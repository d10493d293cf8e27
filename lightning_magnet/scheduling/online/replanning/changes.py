"""What differs between two plans, in the terms that a crew notices: who does a task, and in which turn."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.ragged_lists import RaggedList
from lightning_magnet.core.problem import Change, ChangeKind, Name
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

Visits = Iterable[tuple[Name, Name]]  # a task and a robot for each entry of a plan, in order of start


class _Numbered(NamedTuple):
    """The same by index."""

    task: IntArray  # (entries,)
    robot: IntArray  # (entries,)


def changes(before: Visits, after: Visits) -> tuple[Change, ...]:
    """One for each task that differs. The reordered ones are the fewest that account for the new order of a route."""
    tasks: dict[Name, int] = {}
    robots: dict[Name, int] = {}

    def numbered(visits: Visits) -> _Numbered:
        pairs = [(tasks.setdefault(task, len(tasks)), robots.setdefault(robot, len(robots))) for task, robot in visits]
        return _Numbered(*np.array(pairs, np.int64).reshape(-1, 2).T)

    old, new = numbered(before), numbered(after)
    return _changes(old, new, list(tasks), list(robots))


def changes_between(problem: SchedulingProblem, before: Schedule, after: Schedule) -> tuple[Change, ...]:
    """Likewise, for two schedules of one problem."""
    old, new = (_Numbered(plan.task, plan.robot) for plan in (before.by_start(), after.by_start()))
    return _changes(old, new, problem.tasks or range(problem.shape[0]), problem.robots or range(problem.shape[1]))


def _changes(old: _Numbered, new: _Numbered, tasks: Sequence[Name], robots: Sequence[Name]) -> tuple[Change, ...]:
    turns = np.full((len(tasks), len(robots)), -1)
    turns[old] = np.arange(len(old.task))
    is_once = turns[old] == np.arange(len(old.task))
    old_teams = RaggedList.grouped(old.task[is_once], len(tasks), old.robot[is_once])
    new_teams = RaggedList.grouped(new.task, len(tasks), new.robot)
    turn = turns[new]
    stayed = turn >= 0
    members_kept = np.bincount(new.task[stayed], minlength=len(tasks))
    moved = (members_kept != np.diff(old_teams.first)) | (members_kept != np.diff(new_teams.first))

    changed = moved.copy()
    routes = RaggedList.grouped(new.robot[stayed], len(robots), turn[stayed])
    route_of = routes.keys()
    steps_back = (np.diff(routes.item) < 0) & (np.diff(route_of) == 0)
    for robot in set(route_of[1:][steps_back].tolist()):
        changed[old.task[_out_of_turn(routes.of(robot).tolist())]] = True

    found = []
    listed = np.concatenate([new.task, old.task])
    for task in dict.fromkeys(listed[changed[listed]].tolist()):
        before = tuple(map(robots.__getitem__, old_teams.of(task).tolist()))
        after = tuple(map(robots.__getitem__, new_teams.of(task).tolist()))
        kind = ChangeKind.MOVED if before and after else ChangeKind.ADDED if after else ChangeKind.DROPPED
        found.append(Change(tasks[task], kind if moved[task] else ChangeKind.REORDERED, before, after))
    return tuple(found)


def disruptions(found: Iterable[Change]) -> int:
    """How many of the changes are to tasks that were planned already."""
    return sum(change.kind is not ChangeKind.ADDED for change in found)


def _out_of_turn(route: Sequence[int]) -> list[int]:
    """The old turns of a route that lie outside a longest rising run of them."""
    ends: list[int] = []
    lengths = []
    for turn in route:
        length = bisect_left(ends, turn)
        ends[length : length + 1] = [turn]
        lengths.append(length)
    wanted = len(ends) - 1
    outside = []
    for turn, length in zip(reversed(route), reversed(lengths)):
        if length == wanted:
            wanted -= 1
        else:
            outside.append(turn)
    return outside
